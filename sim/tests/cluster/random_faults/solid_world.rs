//! These scenarios check that guards, bodies, passengers and ships last through random faults.

use super::event_feed::EventFeed;
use super::run::{Run, assert_every_seed_passes};
use crate::solid_world::{TOUCHING_M, a_crate, ball, helm, position, ship};
use std::cell::RefCell;
use std::rc::Rc;
use throng_client::{Input, PlatformPose, Vec3};
use throng_rpc::v1::{
    Body, EventKind, IssueTicketRequest, Npc, Object, SetObjectRequest, Steering,
};
use throng_sim::{Cluster, at, door, link, login, npc, v};

const RUNNER: u64 = 6;
const PASSENGER: u64 = 7;
const SAILOR: u64 = 8;
const GUARD: u64 = 10;
const HORSE: u64 = 11;
const SHOT: u64 = 12;
const CRATES: [u64; 3] = [20, 21, 22];
const SHIP: u32 = 1;
const DOOR: u32 = 2;
/// The scenario is along this line, out of the roamers' sight. It crosses the border at x = 0.
const Z: f64 = 350.0;

/// The runner pushes against a guard for the whole run.
fn set_up_guard(cluster: &mut Cluster) -> usize {
    let guard = Npc {
        profile: "solid".into(),
        ..npc(GUARD, at(0.3, 0.02, Z))
    };
    cluster.spawn(vec![guard]).unwrap();
    let runner = cluster.join_as(&IssueTicketRequest {
        profile: "solid".into(),
        ..login(RUNNER, at(-3.0, 0.02, Z))
    });
    cluster.run(1.0);
    cluster[runner].input = Input::towards(Vec3::X);
    runner
}

fn set_up_horse(cluster: &mut Cluster) -> usize {
    let ends = [at(-6.0, 0.02, Z + 10.0), at(6.0, 0.02, Z + 10.0)];
    cluster.spawn(vec![npc(HORSE, ends[0])]).unwrap();
    let patrol = Steering {
        character_id: HORSE,
        waypoints: ends.into_iter().flatten().collect(),
        is_loop: true,
        ..Steering::default()
    };
    cluster.steer(patrol).unwrap();
    let passenger = cluster.join(PASSENGER, v(5.0, 0.02, Z + 5.0));
    cluster.seat(PASSENGER, HORSE, at(0.0, 1.0, 0.0)).unwrap();
    passenger
}

/// The stack comes to rest at once. The slow shot crosses the border, and meets a door after 12 s.
fn set_up_bodies(cluster: &mut Cluster) {
    cluster.set_objects([(DOOR, door(6.0, Z - 20.0))]);
    let stack = (0..)
        .zip(CRATES)
        .map(|(nth, id)| a_crate(id, v(3.0, 0.5 + f64::from(nth), Z - 10.0)));
    let shot = Body {
        velocity: at(1.5, 0.0, 0.0),
        gravity_scale: Some(0.0),
        expires_on_hit: true,
        ..ball(SHOT, v(-22.0, 1.0, Z - 20.0), 0.025)
    };
    cluster.spawn_bodies(stack.chain([shot]).collect()).unwrap();
}

/// The ship circles over the border. A call that fails is not repeated, as the next is 0.1 s away.
fn steer(cluster: &mut Cluster) {
    let turn_deg_s = 20.0 + (cluster.now_us() / 100_000 % 7) as f64;
    let request = SetObjectRequest {
        objects: vec![Object {
            object_id: SHIP,
            kind: Some(helm(3.0, turn_deg_s)),
        }],
        ..SetObjectRequest::default()
    };
    _ = cluster.begin_call(|game, now| Ok(game.set_object(now, &request)?.0));
}

fn play(run: &mut Run) {
    run.forbid_logins_and_logouts();
    let cluster = &mut run.cluster;
    cluster.set_objects([(SHIP, ship(-7.0, Z + 40.0, 0.0))]);
    // Clocks may be 4 s apart, and the ship must have appeared by every one of them.
    cluster.run(5.0);
    let sailor = cluster.join(SAILOR, v(-7.0, 3.05, Z + 42.0));
    let runner = set_up_guard(cluster);
    let passenger = set_up_horse(cluster);
    for player in [sailor, runner, passenger] {
        cluster[player].link = link(100, 0, 0.0);
    }
    set_up_bodies(cluster);
    let feed = Rc::new(RefCell::new(EventFeed::default()));
    feed.borrow_mut().read_all(cluster);
    let backends_feed = feed.clone();
    let mut steered_at_us = 0;
    run.backend = Box::new(move |cluster| {
        backends_feed.borrow_mut().read_all(cluster);
        if cluster.now_us() >= steered_at_us + 100_000 {
            steered_at_us = cluster.now_us();
            steer(cluster);
        }
    });
    if run.is_harsh {
        // What loses its gateway and its host together goes on from its checkpoint.
        run.forbid_store_and_director_faults();
    }
    run.roam(12.0);
    run.play();
    run.roam(25.0);

    let cluster = &mut run.cluster;
    // In a harsh run the guard may be without a zone for a while.
    let stopped_x = cluster[runner].authority_feet().x;
    assert!(
        run.is_harsh || (stopped_x - (0.3 - TOUCHING_M)).abs() < 0.01,
        "{stopped_x}"
    );
    for (nth, id) in (0..).zip(CRATES) {
        let expected = v(3.0, 0.5 + f64::from(nth), Z - 10.0);
        let found = position(cluster, id);
        // Overlapping faults can keep a crate away for longer than the others are held still.
        let shift_m = if run.is_harsh { 0.4 } else { 0.03 };
        assert!(found.distance(expected) < shift_m, "{id} is at {found}");
    }
    let client = &cluster[passenger].client;
    let seat = client.pose_of(HORSE).unwrap().feet + Vec3::Y;
    assert!(client.own_pose().unwrap().feet.distance(seat) < 0.01);
    let ship = cluster[sailor].client.objects().next().unwrap();
    let on_deck = PlatformPose::new(ship.centre, ship.yaw_rad).to_local(cluster[sailor].feet());
    // A helm that reaches a host late moves the deck under the sailor.
    let slip_m = if run.is_harsh { 4.0 } else { 0.5 };
    assert!(on_deck.distance(v(0.0, 0.52, 2.0)) < slip_m, "{on_deck}");

    let events = &feed.borrow().events;
    let kinds = [EventKind::Hit, EventKind::Unseated];
    let news = events.iter().filter(|it| kinds.contains(&it.kind()));
    let mut told = Vec::from_iter(news.map(|it| (it.character_id, it.object_id)));
    if run.is_harsh {
        told.retain(|(body, _)| !CRATES.contains(body));
        told.dedup();
    }
    assert_eq!(told, [(SHOT, DOOR)]);
    assert!(!cluster.has_stored_npc(SHOT));
}

#[test]
fn every_seed_keeps_the_guard_the_stack_the_passenger_and_the_sailor_in_place() {
    assert_every_seed_passes("0..20", play);
}
