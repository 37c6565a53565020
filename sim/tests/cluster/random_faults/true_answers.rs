//! These scenarios check events, worlds and query answers under random faults, against what the
//! game has set up.
//!
//! An even seed must match exactly. An odd seed can return a character to its checkpoint, so it
//! need only recover.

use super::event_feed::EventFeed;
use super::run::{Run, assert_every_seed_passes, failures_of};
use std::cell::RefCell;
use std::rc::Rc;
use throng_director::{PendingQuery, Search, Selection};
use throng_domain::DirectorId;
use throng_rpc::v1::object::Kind;
use throng_rpc::v1::query_request::Choice;
use throng_rpc::v1::{
    Destination, EventKind, QueryRequest, Sphere, Steering, TeleportRequest, Vector3,
};
use throng_sim::{Cluster, PendingCall, PlantedBug, at, block, npc, to_vec3};
use tonic::Code;

const PLAYERS: [u64; 5] = [1, 2, 3, 4, 5];
/// Two NPCs, each with the x of its centre. Each circles the corner of four zones. Players see the
/// first, and nobody the second.
const PATROLS: [(u64, f64); 2] = [(101, 0.0), (102, 200.0)];
const IDLE_NPC: u64 = 103;
/// This NPC is sent from world to world, and within each by a teleport that names none.
const TRAVELLER: u64 = 104;
const OTHER_WORLD: u32 = 7;
/// A patrol crosses a trigger 2 m past each border, which is where it is handed off.
const TRIGGERS: [(f64, f64); 4] = [(-2.0, 6.0), (-6.0, -2.0), (2.0, -6.0), (6.0, 2.0)];
const HOME_Z: f64 = 50.0;

fn first_trigger(patrol: u64) -> u32 {
    (patrol - PATROLS[0].0) as u32 * 4 + 1
}

fn set_up(cluster: &mut Cluster) {
    cluster.create_world(OTHER_WORLD, "").unwrap();
    for (patrol, centre_x) in PATROLS {
        for (id, (x, z)) in (first_trigger(patrol)..).zip(TRIGGERS) {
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
            npc(IDLE_NPC, at(150.0, 0.0, 50.0)),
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
    /// The run has one fault at a time, so every answer must be exact.
    is_strict: bool,
    is_winding_down: bool,
    feed: EventFeed,
    /// How many of the traveller's teleports have been answered.
    teleports: u32,
    is_travelling: bool,
    teleport: Option<PendingCall>,
    query: Option<(DirectorId, PendingQuery<Selection>, Search)>,
    /// How many queries have found everyone.
    answers: u32,
}

/// Where the traveller is after so many teleports. Every other teleport changes its world, and the
/// rest its host.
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
        self.feed.read_all(cluster);
        self.travel(cluster);
        self.query(cluster);
    }

    fn travel(&mut self, cluster: &mut Cluster) {
        if let Some(outcome) = self
            .teleport
            .as_mut()
            .and_then(|pending| cluster.poll_call(pending))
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
            yaw_deg: None,
        }];
        let idempotency_key = self.teleports.to_string();
        let request = TeleportRequest {
            destinations,
            idempotency_key,
            ..Default::default()
        };
        self.teleport = cluster
            .begin_call(|game, now| game.teleport(now, &request))
            .ok();
        self.is_travelling = true;
    }

    fn query(&mut self, cluster: &mut Cluster) {
        let Some(director) = cluster.director.id() else {
            return;
        };
        self.query.take_if(|(id, ..)| *id != director);
        if self.query.is_none() {
            // The sphere leaves the traveller out.
            let sphere = Sphere {
                centre: at(500.0, 0.0, -500.0),
                radius_m: 735.0,
            };
            let request = QueryRequest {
                choice: Some(Choice::Sphere(sphere)),
                ..Default::default()
            };
            let query = cluster
                .with_game(|game, now| game.query(now, &request))
                .unwrap();
            let search = cluster.begin_search(&query, false).unwrap();
            self.query = Some((director, query, search));
        }
        let (_, query, search) = self.query.as_mut().unwrap();
        match cluster.advance_search(search) {
            Ok(None) => return,
            Ok(Some(found)) => {
                let characters = query.answer(found.samples).unwrap().characters;
                let ids = characters.iter().map(|character| character.character_id);
                let mut ids: Vec<_> = ids.filter(|&id| id != TRAVELLER).collect();
                ids.sort_unstable();
                let all = [&PLAYERS[..], &PATROLS.map(|(id, _)| id), &[IDLE_NPC]].concat();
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
            .feed
            .events
            .iter()
            .filter(|event| event.character_id == character && event.object_id != 0);
        own.map(|event| (event.object_id, event.kind())).collect()
    }

    fn assert_events_are_true(&self, seconds: f64) {
        for (patrol, _) in PATROLS {
            let lap = (first_trigger(patrol)..).take(TRIGGERS.len());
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
            for trigger in 1..=4 {
                let crossings = self
                    .crossings(player)
                    .into_iter()
                    .filter(|&(id, _)| id == trigger);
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
    run.forbid_logins_and_logouts();
    set_up(&mut run.cluster);
    let backend = Rc::new(RefCell::new(Backend {
        is_strict: !run.is_harsh,
        ..Backend::default()
    }));
    backend.borrow_mut().feed.read_all(&mut run.cluster);
    start_patrols(&mut run.cluster);
    let began_us = run.cluster.now_us();
    let polled = backend.clone();
    run.backend = Box::new(move |cluster| polled.borrow_mut().poll(cluster));
    run.play();
    backend.borrow_mut().is_winding_down = true;
    backend.borrow_mut().answers = 0;
    run.roam(3.0);

    let backend = backend.borrow();
    let has_lost_every_copy = !run.cluster.has_stored_npc(IDLE_NPC);
    assert!(
        backend.answers > 0 || (run.is_harsh && has_lost_every_copy),
        "queries never became whole again"
    );
    if backend.is_strict {
        backend.assert_events_are_true((run.cluster.now_us() - began_us) as f64 / 1e6);
        let traveller = run.cluster.find(TRAVELLER).unwrap();
        let place = (traveller.world, to_vec3(traveller.position).x);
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
        failures_of(0..100, Some(PlantedBug::ClaimWithoutEvents), play)
            .any(|failure| failure.contains("events were"))
    );
}

#[test]
fn a_short_query_is_caught() {
    assert!(
        failures_of(0..100, Some(PlantedBug::NoStalePoses), play)
            .any(|failure| failure.contains("a query was short"))
    );
}
