//! These scenarios have NPCs wander, notice players, chase them and give up.

use super::*;
use throng_client::Input;
use throng_rpc::v1::{Change, IssueTicketRequest, Visibility, Wander, object};
use throng_sim::{change, door, login, v};

fn wanderer(character_id: u64, radius_m: f64) -> Steering {
    Steering {
        character_id,
        wander: Some(Wander {
            radius_m,
            speed_m_s: 2.0,
            ..Wander::default()
        }),
        ..Steering::default()
    }
}

fn sentry(character_id: u64) -> Steering {
    Steering {
        character_id,
        sense_radius_m: 15.0,
        ..Steering::default()
    }
}

#[test]
fn a_wanderer_covers_its_circle_over_a_border_at_its_pace_and_says_nothing() {
    let mut cluster = Cluster::with_level(|level| add_walls(level, &[[2.0, 48.0, 4.0, 52.0]]));
    let mut events = cluster.watch_events(&NEWS);
    let mut steering = wanderer(9, 8.0);
    steering.wander.as_mut().unwrap().centre = at(0.0, 0.0, 50.0);
    send(&mut cluster, [-30.0, 50.0], steering);
    cluster.run(6.0);
    let mut quarters = std::collections::BTreeSet::new();
    for _ in 0..240 {
        cluster.run(0.5);
        let offset = feet(&mut cluster, 9) - v(0.0, 0.0, 50.0);
        assert!(offset.length() < 8.5, "{offset}");
        assert!(cluster.newest_state(9).velocity.length() < 2.01);
        quarters.insert([offset.x > 0.0, offset.z > 0.0]);
    }
    assert_eq!(quarters.len(), 4);
    assert_eq!(cluster.take_events(&mut events), []);
}

#[test]
fn a_sentry_notices_a_player_once_for_each_approach_also_from_another_host() {
    let mut cluster = Cluster::with_level(|_| ());
    let mut events = cluster.watch_events(&NEWS);
    send(&mut cluster, [-5.0, 50.0], sentry(9));
    cluster.run(5.0);
    let player = cluster.join(1, v(22.0, 0.0, 50.0));
    cluster.run(2.0);
    assert_eq!(cluster.take_events(&mut events), []);
    for _ in 0..2 {
        for (seconds, way) in [(2.5, Vec3::NEG_X), (3.0, Vec3::ZERO), (2.5, Vec3::X)] {
            cluster[player].input = Input::towards(way);
            cluster.run(seconds);
            // Being told the same again brings no second notice.
            cluster.steer(sentry(9)).unwrap();
        }
        let noticed = cluster.take_events(&mut events);
        assert_eq!(gist(&noticed), [(EventKind::Noticed, "", 1)]);
    }
}

#[test]
fn a_sentry_notices_nobody_behind_a_door_or_hidden_from_it() {
    let mut cluster = Cluster::with_level(add_room);
    cluster.set_objects([(1, door(10.0, 50.0))]);
    let mut events = cluster.watch_events(&NEWS);
    cluster.join(1, v(15.0, 0.0, 50.0));
    for (id, visibility, is_spectator) in [
        (2, Visibility::Nobody, false),
        (3, Visibility::Team, false),
        (4, Visibility::Everyone, true),
    ] {
        cluster.join_as(&IssueTicketRequest {
            visibility: visibility.into(),
            team: 7,
            is_spectator,
            ..login(id, at(3.0, 0.0, 50.0))
        });
    }
    cluster.spawn(vec![npc(8, at(4.0, 0.0, 52.0))]).unwrap();
    send(&mut cluster, [5.0, 50.0], sentry(9));
    cluster.run(3.0);
    assert_eq!(cluster.take_events(&mut events), []);
    cluster.set_objects([(1, object::Kind::IsOpen(true))]);
    cluster.run(1.0);
    let noticed = cluster.take_events(&mut events);
    assert_eq!(gist(&noticed), [(EventKind::Noticed, "", 1)]);
}

#[test]
fn a_chaser_goes_home_at_the_end_of_its_leash_even_if_it_is_told_again() {
    let mut cluster = Cluster::with_level(|_| ());
    let mut events = cluster.watch_events(&NEWS);
    cluster.join(1, v(20.0, 0.0, 50.0));
    let leashed = Steering {
        leash_m: 20.0,
        ..chase(9, 1)
    };
    send(&mut cluster, [-10.0, 50.0], leashed.clone());
    cluster.run(2.0);
    cluster.steer(leashed).unwrap();
    cluster.run(7.0);
    let events = cluster.take_events(&mut events);
    let expected = [
        (EventKind::Leashed, "too_far", 1),
        (EventKind::Arrived, "", 0),
    ];
    assert_eq!(gist(&events), expected);
    // One move is 0.6 m.
    assert!((10.0..10.7).contains(&to_vec3(events[0].position).x));
    assert!(to_vec3(events[1].position).distance(v(-10.0, 0.0, 50.0)) <= 0.5);
}

#[test]
fn a_monster_hunts_by_itself_and_wanders_again_when_its_prey_is_gone() {
    let mut cluster = Cluster::with_level(|_| ());
    let mut events = cluster.watch_events(&NEWS);
    let monster = Steering {
        sense_radius_m: 20.0,
        leash_m: 30.0,
        chases_noticed: true,
        ..wanderer(9, 3.0)
    };
    send(&mut cluster, [-5.0, 50.0], monster);
    let player = cluster.join(1, v(10.0, 0.0, 50.0));
    cluster.run(6.0);
    cluster.log_out(player);
    cluster.run(8.0);
    let expected = [
        (EventKind::Noticed, "", 1),
        (EventKind::Arrived, "", 1),
        (EventKind::Leashed, "lost", 1),
    ];
    assert_eq!(gist(&cluster.take_events(&mut events)), expected);
    let back = feet(&mut cluster, 9);
    assert!(back.distance(v(-5.0, 0.0, 50.0)) < 3.5);
    cluster.run(5.0);
    assert_ne!(feet(&mut cluster, 9), back);
}

#[test]
fn a_monster_gives_up_on_prey_that_hides_or_that_it_cannot_reach() {
    let mut cluster = Cluster::with_level(|level| {
        let rock = between([19.0, 0.0, 49.0], [21.0, 2.0, 51.0]);
        level.geometry.meshes[0].push_box(rock);
    });
    let mut events = cluster.watch_events(&NEWS);
    let monster = Steering {
        leash_m: 30.0,
        chases_noticed: true,
        ..sentry(9)
    };
    send(&mut cluster, [10.0, 50.0], monster);
    cluster.join(1, v(20.0, 2.0, 50.0));
    cluster.run(16.0);
    let hide = Change {
        visibility: Visibility::Nobody.into(),
        ..change(1)
    };
    cluster.update(hide).unwrap();
    cluster.run(8.0);
    let events = cluster.take_events(&mut events);
    let events = gist(&events);
    let first_round = [
        (EventKind::Noticed, "", 1),
        (EventKind::Blocked, "unreachable", 1),
        (EventKind::Leashed, "blocked", 1),
        (EventKind::Arrived, "", 0),
        (EventKind::Noticed, "", 1),
    ];
    assert!(events.starts_with(&first_round), "{events:?}");
    let ending = [(EventKind::Leashed, "lost", 1), (EventKind::Arrived, "", 0)];
    assert!(events.ends_with(&ending), "{events:?}");
}

#[test]
fn a_chaser_says_once_that_it_is_blocked_and_goes_on_when_the_door_opens() {
    let mut cluster = Cluster::with_level(add_room);
    cluster.set_objects([(1, door(10.0, 50.0))]);
    let mut events = cluster.watch_events(&NEWS);
    let player = cluster.join(1, v(13.0, 0.0, 50.0));
    send(&mut cluster, [-5.0, 50.0], chase(9, 1));
    for way in [Vec3::ZERO, Vec3::Z, Vec3::ZERO, Vec3::NEG_Z, Vec3::ZERO] {
        cluster[player].input = Input::towards(way * 0.3);
        cluster.run(3.5);
    }
    let blocked = cluster.take_events(&mut events);
    assert_eq!(gist(&blocked), [(EventKind::Blocked, "closed_door", 1)]);
    cluster.set_objects([(1, object::Kind::IsOpen(true))]);
    cluster.run(2.0);
    let arrived = cluster.take_events(&mut events);
    assert_eq!(gist(&arrived), [(EventKind::Arrived, "", 1)]);
}
