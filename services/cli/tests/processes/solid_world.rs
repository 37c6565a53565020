//! Tests guards, rigid bodies and passengers on real processes, with players at a round trip of
//! 100 ms. The border at x = 0 is between two zones.

use crate::game_backend::Backend;
use crate::game_events::Deployment;
use crate::lagged_player::LaggedPlayer;
use crate::process::{ANY_PORT, Process, eventually};
use rustix::process::Signal;
use std::sync::mpsc::Receiver;
use throng_client::{Event as ClientEvent, Input, Reason, Vec3};
use throng_rpc::v1::*;

/// A floor, and a wall of no thickness along x = 1, with a doorway of 1 m at z = 8.
const YARD: &str = "v -60 0 -60\nv -60 0 60\nv 60 0 60\nv 60 0 -60\nf 1 2 3 4\n\
    v 1 0 0\nv 1 0 7.5\nv 1 3 7.5\nv 1 3 0\nf 5 6 7 8\n\
    v 1 0 8.5\nv 1 0 16\nv 1 3 16\nv 1 3 8.5\nf 9 10 11 12\n";
const WORLD: &str = "version = 1\nspawn_points = [[5, 0, 8]]\nmodels = [{ file = 'yard.obj' }]\n";
const CONFIG: &str = "[movement]\ncontact = 'Block'\n";
const TOUCHING_M: f64 = 2.0 * 0.34;
const GRAVITY: f64 = 9.8;

fn at(x: f64, y: f64, z: f64) -> Option<Vector3> {
    Some(Vector3 { x, y, z })
}

struct Yard {
    backend: Backend,
    services: Vec<Process>,
    _deployment: Deployment,
}

impl Yard {
    fn new() -> Self {
        let files = [
            ("yard.obj", YARD),
            ("world.toml", WORLD),
            ("config.toml", CONFIG),
        ];
        let deployment = Deployment::with_files(&files);
        let services = deployment.start_all(&[ANY_PORT, ANY_PORT]);
        Self {
            backend: Backend::with_secrets(&services[0], &deployment.secrets),
            services,
            _deployment: deployment,
        }
    }

    fn spawn(&self, npcs: &[(u64, Option<Vector3>)], bodies: Vec<Body>) {
        let npc = |&(character_id, position)| Npc {
            character_id,
            position,
            ..Npc::default()
        };
        let request = SpawnRequest {
            idempotency_key: format!("{npcs:?} {:?}", bodies.first().map(|it| it.character_id)),
            npcs: npcs.iter().map(npc).collect(),
            bodies,
            ..Default::default()
        };
        self.backend
            .call(async |api| api.spawn(request.clone()).await);
    }

    fn join(&self, character_id: u64, position: Option<Vector3>) -> LaggedPlayer {
        let request = IssueTicketRequest {
            character_id,
            position,
            ..Default::default()
        };
        let issued = self
            .backend
            .call(async |api| api.issue_ticket(request.clone()).await);
        LaggedPlayer::connect(self.backend.level(0), &issued.ticket)
    }

    fn position(&self, character: u64) -> Vec3 {
        Vec3::from(self.backend.find(character).position.unwrap().to_array())
    }

    fn kill_busiest_host(&self) {
        let characters = |host: &&Process| host.metric("throng_zone_characters") as u64;
        let busiest = self.services[2..].iter().max_by_key(characters);
        busiest.unwrap().signal(Signal::KILL);
    }
}

fn play_until(
    players: &mut [&mut LaggedPlayer],
    mut holds: impl FnMut(&[&mut LaggedPlayer]) -> bool,
) {
    let is_done = || {
        players.iter_mut().for_each(|player| player.run_frame());
        holds(players).then_some(())
    };
    eventually(is_done, || "the players never got there".into());
}

/// Plays until the first player has had this many more snapshots, of which there are 20 a second.
fn play_for(
    snapshots: u64,
    players: &mut [&mut LaggedPlayer],
    mut check: impl FnMut(&[&mut LaggedPlayer]),
) {
    let until = players[0].client.snapshots() + snapshots;
    play_until(players, |players| {
        check(players);
        players[0].client.snapshots() >= until
    });
}

/// Leaves out those that a starved machine causes.
fn mispredictions(player: &LaggedPlayer) -> usize {
    let is_misprediction = |event: &&ClientEvent| {
        matches!(
            event,
            ClientEvent::Corrected {
                reason: Reason::Position | Reason::Velocity,
                ..
            }
        )
    };
    player.events.iter().filter(is_misprediction).count()
}

fn next_hit(hits: &Receiver<Event>) -> Event {
    eventually(|| hits.try_recv().ok(), || "no hit came".into())
}

fn ball(character_id: u64, position: Option<Vector3>, radius_m: f64) -> Body {
    Body {
        character_id,
        position,
        shape: Some(body::Shape::SphereRadiusM(radius_m)),
        ..Body::default()
    }
}

#[test]
#[ignore = "needs redis-server"]
fn a_guard_stops_an_honest_runner_uncorrected_and_a_client_that_names_no_blockers() {
    let yard = Yard::new();
    yard.spawn(&[(9, at(1.0, 0.02, 8.0))], vec![]);
    let mut runner = yard.join(1, at(-6.0, 0.02, 8.0));
    play_for(60, &mut [&mut runner], |_| ());
    runner.input = Input::towards(Vec3::X);
    let is_at_guard = |feet: Vec3| (feet.x - (1.0 - TOUCHING_M)).abs() < 0.003;
    play_until(&mut [&mut runner], |it| {
        it[0].client.confirmed_feet().is_some_and(is_at_guard)
    });
    play_for(20, &mut [&mut runner], |it| {
        assert!(is_at_guard(it[0].client.drawn_feet().unwrap()))
    });
    assert_eq!(mispredictions(&runner), 0);

    runner.client.ignore_contact();
    play_for(60, &mut [&mut runner], |_| ());
    assert!(mispredictions(&runner) > 0);
    assert!((yard.position(1).x - (1.0 - TOUCHING_M)).abs() < 0.011);
}

#[test]
#[ignore = "needs redis-server"]
fn balls_fly_by_arithmetic_shots_hit_once_over_a_border_and_a_stack_outlasts_its_host() {
    let yard = Yard::new();
    let hits = yard.backend.watch(&[EventKind::Hit]);
    let dropped = Body {
        restitution: 0.8,
        ..ball(10, at(-8.0, 2.25, -8.0), 0.25)
    };
    yard.spawn(&[], vec![dropped]);
    for bounces in 0..3 {
        let height_m = next_hit(&hits).speed_m_s.powi(2) / (2.0 * GRAVITY);
        assert!(
            (height_m / (2.0 * 0.64f64.powi(bounces)) - 1.0).abs() < 0.02,
            "{height_m}"
        );
    }
    yard.backend.remove(&[10], false);

    let thrown = Body {
        velocity: at(10.0, 10.0, 0.0),
        expires_on_hit: true,
        ..ball(11, at(-10.0, 0.11, -8.0), 0.11)
    };
    yard.spawn(&[(9, at(1.5, 0.02, 24.0))], vec![thrown]);
    let landing = std::iter::repeat_with(|| next_hit(&hits)).find(|it| it.character_id == 11);
    let range_m = landing.unwrap().position.unwrap().x + 10.0;
    assert!(
        (range_m / (200.0 / GRAVITY) - 1.0).abs() < 0.02,
        "{range_m}"
    );

    let shot = |id: u64, z| Body {
        velocity: at(100.0, 0.0, 0.0),
        gravity_scale: Some(0.0),
        ..ball(id, at(-3.0 - (id % 10) as f64 * 1.1, 1.0, z), 0.025)
    };
    let mut shots = Vec::from_iter((20..30).map(|id| shot(id, 1.0 + (id % 10) as f64 * 0.5)));
    shots.push(shot(35, 24.0));
    yard.spawn(&[], shots);
    let mut told = [(); 11]
        .map(|()| next_hit(&hits))
        .map(|it| (it.character_id, it.target_id));
    told.sort();
    assert!(
        told.into_iter()
            .eq((20..30).map(|id| (id, 0)).chain([(35, 9)])),
        "{told:?}"
    );

    let ids = [40, 41, 42, 43];
    let a_crate = |id: u64| Body {
        shape: at(1.0, 1.0, 1.0).map(body::Shape::BoxSize),
        ..ball(id, at(8.0, id as f64 - 39.5, 8.0), 0.0)
    };
    yard.spawn(&[], ids.map(a_crate).into());
    let mut watcher = yard.join(1, at(9.5, 0.02, 8.0));
    play_for(60, &mut [&mut watcher], |_| ());
    yard.kill_busiest_host();
    play_for(80, &mut [&mut watcher], |it| {
        for id in ids {
            let centre = it[0].client.proxy(id).unwrap().body().unwrap().centre;
            assert!(
                centre.distance(Vec3::new(8.0, id as f64 - 39.5, 8.0)) < 0.03,
                "{centre}"
            );
        }
    });
    assert!((yard.position(43).y - 3.5).abs() < 0.03);
    assert_eq!(hits.try_recv().ok(), None);
}

#[test]
#[ignore = "needs redis-server"]
fn a_passenger_is_drawn_in_its_seat_over_borders_and_through_a_killed_host() {
    let yard = Yard::new();
    let mut carrier = yard.join(1, at(-2.0, 0.02, -8.0));
    let mut passenger = yard.join(2, at(40.0, 0.02, 40.0));
    let mut watcher = yard.join(3, at(0.0, 0.02, -14.0));
    let players = &mut [&mut carrier, &mut passenger, &mut watcher];
    play_until(players, |it| {
        it.iter().all(|player| player.client.is_playing())
    });
    let offset = Vec3::new(0.0, 1.2, -0.5);
    let request = SeatRequest {
        seatings: vec![Seating {
            character_id: 2,
            carrier_id: 1,
            offset: Some(offset.to_array().into()),
        }],
        ..Default::default()
    };
    yard.backend
        .call(async |api| api.seat(request.clone()).await);
    let seat_error_m = |player: &LaggedPlayer| {
        let mount = player.client.pose_of(1)?;
        let rider = player
            .client
            .pose_of(2)
            .filter(|it| it.carrier == Some(1))?;
        Some(
            rider
                .feet
                .distance(mount.feet + offset.rotate_y(mount.yaw_rad)),
        )
    };
    play_until(players, |it| {
        it.iter().all(|player| seat_error_m(player).is_some())
    });
    for (lap, way) in [1.0, -1.0, 1.0, -1.0].into_iter().enumerate() {
        players[0].input = Input::towards(Vec3::X * way).looking(way * 1.5, 0.0);
        if lap == 2 {
            yard.kill_busiest_host();
        }
        play_until(players, |it| {
            for player in it {
                assert!(seat_error_m(player).unwrap() < 0.05);
            }
            it[0].client.drawn_feet().unwrap().x * way > 4.0
        });
    }
    assert_eq!(yard.backend.find(2).carrier_id, 1);
}
