//! These scenarios check that NPCs get where they were sent through random faults, and say so once.

use super::event_feed::EventFeed;
use super::run::{Run, assert_every_seed_passes};
use crate::navigation::{NEWS, chase, go_to, send};
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;
use throng_rpc::v1::{EventKind, Steering, Wander};
use throng_sim::{at, door, to_vec3, v};

const PREY: u64 = 6;
const TRAVELLER: u64 = 10;
const CHASER: u64 = 11;
const LEASHED: u64 = 12;
const WANDERER: u64 = 13;
const SENTRY: u64 = 14;
/// The scenario is along this line, out of the roamers' sight. It crosses the border at x = 0.
const Z: f64 = 350.0;

fn slowly(steering: Steering) -> Steering {
    Steering {
        speed_m_s: 2.0,
        ..steering
    }
}

fn play(run: &mut Run) {
    run.forbid_logins_and_logouts();
    let cluster = &mut run.cluster;
    // A wall 12 m wide, which every path has to go round.
    cluster.set_objects([1, 2, 3].map(|id| (id, door(5.0, Z + 4.0 * (f64::from(id) - 2.0)))));
    cluster.join(PREY, v(15.0, 0.02, Z));
    let feed = Rc::new(RefCell::new(EventFeed::default()));
    feed.borrow_mut().read_all(cluster);
    let backends_feed = feed.clone();
    run.backend = Box::new(move |cluster| backends_feed.borrow_mut().read_all(cluster));
    send(cluster, [-20.0, Z], slowly(go_to(TRAVELLER, 10.0, Z)));
    send(cluster, [-15.0, Z], slowly(chase(CHASER, PREY)));
    let leashed = Steering {
        leash_m: 12.0,
        ..chase(LEASHED, PREY)
    };
    send(cluster, [-8.0, Z + 1.0], slowly(leashed));
    let wanderer = Steering {
        character_id: WANDERER,
        wander: Some(Wander {
            centre: at(0.0, 0.0, Z + 20.0),
            radius_m: 6.0,
            ..Wander::default()
        }),
        ..Steering::default()
    };
    send(cluster, [0.0, Z + 20.0], slowly(wanderer));
    let sentry = Steering {
        character_id: SENTRY,
        sense_radius_m: 30.0,
        ..Steering::default()
    };
    send(cluster, [3.0, Z - 20.0], sentry);
    if run.is_harsh {
        // An NPC that loses its gateway and its host together goes on from its checkpoint.
        run.forbid_store_and_director_faults();
        run.roam(11.0);
    }
    run.play();
    run.roam(12.0);

    let cluster = &mut run.cluster;
    let mut distance_m =
        |id, x, z| to_vec3(cluster.find(id).unwrap().position).distance(v(x, 0.0, z));
    assert!(distance_m(TRAVELLER, 10.0, Z) < 0.6);
    assert!(distance_m(CHASER, 15.0, Z) < 1.6);
    assert!(distance_m(LEASHED, -8.0, Z + 1.0) < 0.6);
    assert!(distance_m(WANDERER, 0.0, Z + 20.0) < 6.5);
    let before = cluster.newest_state(WANDERER).feet;
    cluster.run_until(15.0, |it| it.newest_state(WANDERER).feet != before);

    let events = &feed.borrow().events;
    let news = events.iter().filter(|it| NEWS.contains(&it.kind()));
    let mut told = Vec::from_iter(news.map(|it| (it.character_id, it.kind())));
    told.sort();
    if run.is_harsh {
        told = Vec::from_iter(BTreeSet::from_iter(told));
    }
    let expected = [
        (TRAVELLER, EventKind::Arrived),
        (CHASER, EventKind::Arrived),
        (LEASHED, EventKind::Arrived),
        (LEASHED, EventKind::Leashed),
        (SENTRY, EventKind::Noticed),
    ];
    assert_eq!(told, expected);
}

#[test]
fn every_seed_brings_each_npc_where_it_was_sent() {
    assert_every_seed_passes("0..20", play);
}
