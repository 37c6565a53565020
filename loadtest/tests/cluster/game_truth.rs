//! Events, worlds and query answers under the faults of `chaos`, checked against what the game has set up.
//!
//! An even seed must match exactly. An odd one can return a character to its checkpoint, so it need only recover.

use crate::backend::{at, block, npc, place_of};
use crate::chaos::{Fault, Run, assert_every_seed_passes, failures_of};
use crate::sim::{Begun, Cluster, Sabotage};
use std::cell::RefCell;
use std::rc::Rc;
use throng_director::{Inquiry, Search, Selection, Watcher};
use throng_ownership::NodeId;
use throng_rpc::v1::object::Kind;
use throng_rpc::v1::query_request::Choice;
use throng_rpc::v1::{
    Destination, Event, EventKind, QueryRequest, Sphere, Steering, TeleportRequest, Vector3,
    WatchRequest,
};
use tonic::Code;

const PLAYERS: [u64; 5] = [1, 2, 3, 4, 5];
/// Each circles the corner of four zones. Players see the first, and nobody the second.
const PATROLS: [(u64, f64); 2] = [(101, 0.0), (102, 200.0)];
const SLEEPER: u64 = 103;
/// It is sent from world to world, and within each by a teleport that names none.
const TRAVELLER: u64 = 104;
const OTHER_WORLD: u32 = 7;
/// A patrol crosses a trigger 2 m past each border, which is where it is handed off.
const SHEETS: [(f64, f64); 4] = [(-2.0, 6.0), (-6.0, -2.0), (2.0, -6.0), (6.0, 2.0)];
const HOME_Z: f64 = 50.0;

fn first_sheet(patrol: u64) -> u32 {
    (patrol - PATROLS[0].0) as u32 * 4 + 1
}

fn set_up(cluster: &mut Cluster) {
    cluster.create_world(OTHER_WORLD, "").unwrap();
    for (patrol, centre_x) in PATROLS {
        for (id, (x, z)) in (first_sheet(patrol)..).zip(SHEETS) {
            let size = if x.abs() < z.abs() {
                at(0.05, 10.0, 5.0)
            } else {
                at(5.0, 10.0, 0.05)
            };
            cluster
                .set_object(
                    0,
                    id,
                    Some(Kind::Trigger(block(at(centre_x + x, 1.0, z), size))),
                )
                .unwrap();
        }
        cluster
            .spawn(vec![npc(patrol, at(centre_x + 6.0, 0.0, 6.0))])
            .unwrap();
    }
    cluster
        .spawn(vec![
            npc(SLEEPER, at(150.0, 0.0, 50.0)),
            npc(TRAVELLER, at(-50.0, 0.0, HOME_Z)),
        ])
        .unwrap();
    cluster.run(0.6);
}

fn start_patrols(cluster: &mut Cluster) {
    for (character_id, centre_x) in PATROLS {
        let corners = [(-6.0, 6.0), (-6.0, -6.0), (6.0, -6.0), (6.0, 6.0)];
        let waypoints = corners
            .map(|(x, z)| Vector3 {
                x: centre_x + x,
                y: 0.0,
                z,
            })
            .into();
        cluster
            .steer(Steering {
                character_id,
                waypoints,
                is_loop: true,
                ..Default::default()
            })
            .unwrap();
    }
}

#[derive(Default)]
struct Backend {
    is_strict: bool,
    is_winding_down: bool,
    watcher: Option<(NodeId, Watcher)>,
    cursor: Vec<u8>,
    events: Vec<Event>,
    /// How many of the traveller's teleports have been answered.
    teleports: u32,
    is_travelling: bool,
    teleport: Option<Begun>,
    query: Option<(NodeId, Inquiry<Selection>, Search)>,
    answers: u32,
}

/// Where the traveller is after so many teleports. Every other one changes its world, and the rest its host.
fn destination(teleports: u32) -> (u32, f64) {
    let world = if teleports.div_ceil(2) % 2 == 1 {
        OTHER_WORLD
    } else {
        0
    };
    (
        world,
        if teleports.is_multiple_of(2) {
            -50.0
        } else {
            50.0
        },
    )
}

impl Backend {
    fn poll(&mut self, cluster: &mut Cluster) {
        self.watch(cluster);
        self.travel(cluster);
        self.query(cluster);
    }

    fn watch(&mut self, cluster: &mut Cluster) {
        let Some(director) = &mut cluster.director.running else {
            return;
        };
        self.watcher.take_if(|(id, _)| *id != director.id);
        let request = WatchRequest {
            cursor: self.cursor.clone().into(),
            kinds: Vec::new(),
        };
        let (_, watcher) = self
            .watcher
            .get_or_insert_with(|| (director.id, director.game.watch(&request).unwrap()));
        while let Some(response) = director.game.read(watcher) {
            self.cursor = response.cursor.into();
            self.events.extend(response.events);
        }
    }

    fn travel(&mut self, cluster: &mut Cluster) {
        if let Some(outcome) = self
            .teleport
            .as_mut()
            .and_then(|begun| cluster.progress(begun))
        {
            self.teleport = None;
            self.is_travelling = outcome.is_err();
            self.teleports += u32::from(outcome.is_ok());
        }
        if self.teleport.is_some() || (self.is_winding_down && !self.is_travelling) {
            return;
        }
        let (world, x) = destination(self.teleports + 1);
        let world = (world != destination(self.teleports).0).then_some(world);
        let destinations = vec![Destination {
            character_id: TRAVELLER,
            world,
            position: at(x, 0.0, HOME_Z),
        }];
        let idempotency_key = self.teleports.to_string();
        let request = TeleportRequest {
            destinations,
            idempotency_key,
            ..Default::default()
        };
        self.teleport = cluster
            .begin(|game, now_us| game.teleport(now_us, &request))
            .ok();
        self.is_travelling = true;
    }

    fn query(&mut self, cluster: &mut Cluster) {
        let Some(director) = cluster.director.running.as_ref().map(|running| running.id) else {
            return;
        };
        self.query.take_if(|(id, ..)| *id != director);
        if self.query.is_none() {
            // It leaves the traveller out.
            let sphere = Sphere {
                centre: at(500.0, 0.0, -500.0),
                radius_m: 735.0,
            };
            let request = QueryRequest {
                choice: Some(Choice::Sphere(sphere)),
                ..Default::default()
            };
            let inquiry = cluster
                .with_game(|game, now_us| game.query(now_us, &request))
                .unwrap();
            let search = cluster.begin_search(&inquiry, false).unwrap();
            self.query = Some((director, inquiry, search));
        }
        let (_, inquiry, search) = self.query.as_mut().unwrap();
        match cluster.advance(search) {
            Ok(None) => return,
            Ok(Some(found)) => {
                let characters = inquiry.answer(found.sightings).unwrap().characters;
                let ids = characters.iter().map(|character| character.character_id);
                let mut ids: Vec<_> = ids.filter(|&id| id != TRAVELLER).collect();
                ids.sort_unstable();
                let all = [&PLAYERS[..], &PATROLS.map(|(id, _)| id), &[SLEEPER]].concat();
                assert!(
                    !self.is_strict || ids == all,
                    "a query was short at {} µs: {ids:?}",
                    cluster.now_us()
                );
                self.answers += u32::from(ids == all);
            }
            Err(status) => assert!(
                !self.is_strict && status.code() == Code::Unavailable,
                "a query failed: {status}"
            ),
        }
        self.query = None;
    }

    fn crossings(&self, character: u64) -> Vec<(u32, EventKind)> {
        let own = self
            .events
            .iter()
            .filter(|event| event.character_id == character && event.object_id != 0);
        own.map(|event| (event.object_id, event.kind())).collect()
    }

    fn judge_events(&self, seconds: f64) {
        for (patrol, _) in PATROLS {
            let lap = (first_sheet(patrol)..).take(SHEETS.len());
            let laps = lap
                .flat_map(|id| {
                    [
                        (id, EventKind::EnteredTrigger),
                        (id, EventKind::ExitedTrigger),
                    ]
                })
                .cycle();
            let crossings = self.crossings(patrol);
            // A lap of 48 m takes under 10 s, and each of three faults may stop it for 5 s.
            assert!(
                crossings.len() as f64 >= 8.0 * ((seconds - 15.0) / 10.0).floor(),
                "{patrol} has stopped"
            );
            assert!(
                crossings.iter().copied().eq(laps.take(crossings.len())),
                "{patrol}'s events were {crossings:?}"
            );
        }
        for player in PLAYERS {
            for sheet in 1..=4 {
                let crossings = self
                    .crossings(player)
                    .into_iter()
                    .filter(|&(id, _)| id == sheet);
                let kinds: Vec<_> = crossings.map(|(_, kind)| kind).collect();
                assert!(
                    kinds.windows(2).all(|pair| pair[0] != pair[1]),
                    "{player}'s events were {kinds:?}"
                );
            }
        }
    }
}

fn play(run: &mut Run) {
    run.faults[0].retain(|fault| !matches!(fault, Fault::LogIn | Fault::LogOut));
    set_up(&mut run.cluster);
    let backend = Rc::new(RefCell::new(Backend {
        is_strict: !run.is_harsh,
        ..Backend::default()
    }));
    backend.borrow_mut().watch(&mut run.cluster);
    start_patrols(&mut run.cluster);
    let began_us = run.cluster.now_us();
    let polled = backend.clone();
    run.backend = Box::new(move |cluster| polled.borrow_mut().poll(cluster));
    run.play();
    backend.borrow_mut().is_winding_down = true;
    backend.borrow_mut().answers = 0;
    run.roam(3.0);

    let backend = backend.borrow();
    let has_lost_every_copy = run.cluster.store.facts.birth(SLEEPER).is_none();
    assert!(
        backend.answers > 0 || (run.is_harsh && has_lost_every_copy),
        "queries never became whole again"
    );
    if backend.is_strict {
        backend.judge_events((run.cluster.now_us() - began_us) as f64 / 1e6);
        let traveller = run.cluster.find(TRAVELLER).unwrap();
        let place = (traveller.world, place_of(traveller.position).x);
        assert!(
            backend.teleports > 4 && !backend.is_travelling,
            "teleports never ended"
        );
        assert_eq!(
            place,
            destination(backend.teleports),
            "after {} teleports",
            backend.teleports
        );
    }
}

#[test]
fn events_worlds_and_queries_are_true_under_every_seed() {
    assert_every_seed_passes("0..120", play);
}

#[test]
fn events_that_a_claim_overtakes_are_missed_and_that_is_caught() {
    assert!(
        failures_of(0..100, Some(Sabotage::Claiming), play)
            .any(|failure| failure.contains("events were"))
    );
}

#[test]
fn a_short_query_is_caught() {
    assert!(
        failures_of(0..100, Some(Sabotage::Locating), play)
            .any(|failure| failure.contains("a query was short"))
    );
}
