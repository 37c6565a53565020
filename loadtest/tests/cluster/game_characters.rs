//! NPCs, attributes, visibility, effects, kicks and events, through the game API.

use crate::backend::{at, effect, npc, place_of};
use crate::sim::{Cluster, Setup, link, v};
use throng_client::{ActionError, Disconnect, Event, Input, Options, Reason, Vec3};
use throng_rpc::v1::effect::Kind;
use throng_rpc::v1::query_request::Choice;
use throng_rpc::v1::{
    self as api, Change, EventKind, IssueTicketRequest, Sphere, Steering, Visibility,
};
use tonic::Code;

fn attributes(pairs: &[(&str, &str)]) -> throng_client::Attributes {
    pairs
        .iter()
        .map(|&(name, value)| (name.into(), value.into()))
        .collect()
}

#[test]
fn an_npc_walks_its_waypoints_across_borders_at_its_speed_and_says_when_it_has_arrived() {
    let mut cluster = Cluster::new(Setup::default());
    let (watcher, mut events) = (cluster.join(1, v(5.0, 0.0, 5.0)), cluster.listen(&[]));
    cluster.spawn(vec![npc(9, at(-10.0, 0.0, 10.0))]).unwrap();
    let waypoints = [at(10.0, 0.0, 10.0), at(10.0, 0.0, -10.0)]
        .map(Option::unwrap)
        .into();
    cluster
        .steer(Steering {
            character_id: 9,
            waypoints,
            speed_m_s: 4.0,
            ..Default::default()
        })
        .unwrap();
    cluster.run(13.0);
    let [joined, arrived] = &cluster.events(&mut events)[..] else {
        panic!("it joins and arrives")
    };
    assert_eq!(
        [joined, arrived].map(|event| (event.kind(), event.is_npc)),
        [(EventKind::Joined, true), (EventKind::Arrived, true)]
    );
    // 40 m, less half a metre at each end of the second leg.
    assert!(
        (9.6..10.6).contains(&((arrived.time_us - joined.time_us) as f64 / 1e6)),
        "{arrived:?} after {joined:?}"
    );
    let feet = place_of(cluster.find(9).unwrap().position);
    assert!(
        feet.distance(v(10.0, 0.0, -10.0)) < 0.5
            && cluster[watcher]
                .client
                .proxy(9)
                .unwrap()
                .feet()
                .distance(feet)
                < 0.05
    );
    assert_eq!(
        (
            cluster[watcher].count(&Event::Appeared { character: 9 }),
            cluster.gateway_metrics.handoffs.get()
        ),
        (1, 2)
    );

    assert!(place_of(cluster.remove(9, "").unwrap().position).distance(feet) < 0.01);
    cluster.run(0.3);
    assert_eq!(
        (
            cluster.find(9).unwrap_err().code(),
            cluster[watcher].client.proxies().len()
        ),
        (Code::NotFound, 0)
    );
    assert_eq!(
        cluster
            .events(&mut events)
            .iter()
            .map(|event| &*event.reason)
            .collect::<Vec<_>>(),
        ["removed"]
    );
    cluster.spawn(vec![npc(9, at(20.0, 0.0, 20.0))]).unwrap();
    assert!(place_of(cluster.find(9).unwrap().position).distance(v(20.0, 0.0, 20.0)) < 0.1);
}

#[test]
fn a_chaser_catches_up_over_a_border_each_time_that_its_prey_stops() {
    let mut cluster = Cluster::new(Setup::default());
    let (prey, mut events) = (
        cluster.join(1, v(10.0, 0.0, 50.0)),
        cluster.listen(&[EventKind::Arrived]),
    );
    cluster.spawn(vec![npc(9, at(-20.0, 0.0, 50.0))]).unwrap();
    cluster
        .steer(Steering {
            character_id: 9,
            chase_character_id: 1,
            ..Default::default()
        })
        .unwrap();
    for (seconds, direction) in [(7.0, Vec3::ZERO), (12.0, Vec3::Z), (3.0, Vec3::ZERO)] {
        cluster[prey].input = Input::towards(direction);
        cluster.run(seconds);
    }
    assert_eq!(
        cluster
            .events(&mut events)
            .iter()
            .map(|event| event.target_id)
            .collect::<Vec<_>>(),
        [1, 1]
    );
    assert!(place_of(cluster.find(9).unwrap().position).distance(cluster[prey].feet()) <= 1.5);
}

#[test]
fn npcs_that_nobody_sees_keep_their_pace_chase_each_other_and_are_there_for_a_newcomer() {
    let mut cluster = Cluster::new(Setup::default());
    cluster
        .spawn(
            [(7, -50.0), (8, 5.0), (9, -30.0)]
                .map(|(id, x)| npc(id, at(x, 0.0, 50.0)))
                .into(),
        )
        .unwrap();
    let x_of = |cluster: &mut Cluster, id| place_of(cluster.find(id).unwrap().position).x;
    let waypoints = Vec::from_iter(at(-100.0, 0.0, 50.0));
    cluster
        .steer(Steering {
            character_id: 7,
            waypoints,
            speed_m_s: 2.0,
            ..Default::default()
        })
        .unwrap();
    cluster.run(2.0);
    let before_m = x_of(&mut cluster, 7);
    cluster.run(8.0);
    assert!((before_m - x_of(&mut cluster, 7) - 16.0).abs() < 0.1);

    cluster
        .steer(Steering {
            character_id: 8,
            chase_character_id: 9,
            ..Default::default()
        })
        .unwrap();
    cluster.run(8.0);
    assert!(x_of(&mut cluster, 8) < -28.0);
    cluster.remove(8, "").unwrap();
    cluster.run(5.0);
    let player = cluster.join(1, v(5.0, 0.0, 50.0));
    cluster.run(0.8);
    assert!(cluster[player].client.proxy(9).is_some() && cluster[player].client.proxy(8).is_none());
}

#[test]
fn a_resting_npc_sets_off_without_a_leap_and_an_effect_waits_for_its_lead() {
    let mut cluster = Cluster::new(Setup::default());
    cluster.join(1, v(40.0, 0.0, 50.0));
    cluster
        .spawn(vec![
            npc(8, at(50.0, 0.0, 50.0)),
            npc(9, at(50.0, 0.0, 60.0)),
        ])
        .unwrap();
    cluster.run(3.0);
    let (waypoints, began_us) = (Vec::from_iter(at(90.0, 0.0, 50.0)), cluster.now_us());
    cluster
        .steer(Steering {
            character_id: 8,
            waypoints,
            ..Default::default()
        })
        .unwrap();
    cluster.run(0.1);
    // At 6 m/s, and one move's head start.
    let reach_m = 6.0 * ((cluster.now_us() - began_us) as f64 / 1e6 + 0.125);
    assert!((50.1..50.0 + reach_m).contains(&place_of(cluster.find(8).unwrap().position).x));

    let launch = Kind::Launch(api::Launch {
        velocity: at(0.0, 9.8, 0.0),
        ..Default::default()
    });
    cluster
        .affect(api::Effect {
            lead_s: 1.0,
            ..effect(9, launch)
        })
        .unwrap();
    let modes = [0.7, 0.6].map(|seconds| {
        cluster.run(seconds);
        cluster.find(9).unwrap().mode
    });
    assert_eq!(modes, ["walking", "falling"]);
}

#[test]
fn watchers_get_attributes_from_the_ticket_and_each_change_on_a_bad_link_and_over_a_border() {
    let mut cluster = Cluster::new(Setup::default());
    let watcher = cluster.join(1, v(5.0, 0.0, 50.0));
    cluster[watcher].link = link(100, 20, 0.3);
    let longest = "x".repeat(128 - 17);
    let given = attributes(&[("name", "Åsa"), ("hp", "100"), ("long", &longest)]);
    let request = IssueTicketRequest {
        character_id: u64::MAX,
        position: at(-5.0, 0.0, 50.0),
        attributes: given.clone(),
        ..Default::default()
    };
    let (ticket, world) = (
        cluster.ticket(&request).unwrap(),
        cluster.definition.world.clone(),
    );
    cluster.dial_with(u64::MAX, &ticket, world, &Options::default());
    cluster.run(3.0);
    assert_eq!(
        cluster[watcher]
            .client
            .proxy(u64::MAX)
            .unwrap()
            .attributes(),
        &given
    );
    let change = |pairs| Change {
        character_id: u64::MAX,
        attributes: attributes(pairs),
        ..Default::default()
    };
    assert_eq!(
        cluster.update(change(&[("more", "x")])).unwrap_err().code(),
        Code::FailedPrecondition
    );
    cluster
        .update(change(&[("hp", "7"), ("long", "")]))
        .unwrap();
    cluster.run(2.0);
    assert_eq!(
        cluster[watcher]
            .client
            .proxy(u64::MAX)
            .unwrap()
            .attributes(),
        &attributes(&[("name", "Åsa"), ("hp", "7")])
    );
    assert_eq!(
        cluster[watcher].count(&Event::AttributesChanged {
            character: u64::MAX
        }),
        1
    );
}

#[test]
fn a_hidden_character_is_sent_only_to_its_team() {
    let mut cluster = Cluster::new(Setup::default());
    let [friend, foe] = [1, 2].map(|character| cluster.join(character, v(5.0, 0.0, 50.0)));
    cluster
        .update(Change {
            character_id: 1,
            team: Some(7),
            ..Default::default()
        })
        .unwrap();
    cluster
        .spawn(vec![api::Npc {
            visibility: Visibility::Team.into(),
            team: 7,
            ..npc(9, at(-5.0, 0.0, 50.0))
        }])
        .unwrap();
    let seen_after = |cluster: &mut Cluster, change: Change| {
        cluster.update(change).unwrap();
        cluster.run(0.6);
        [friend, foe].map(|player| cluster[player].client.proxy(9).is_some())
    };
    assert_eq!(
        seen_after(
            &mut cluster,
            Change {
                character_id: 9,
                ..Default::default()
            }
        ),
        [true, false]
    );
    assert_eq!(
        seen_after(
            &mut cluster,
            Change {
                character_id: 1,
                team: Some(8),
                ..Default::default()
            }
        ),
        [false, false]
    );
    assert_eq!(cluster[foe].count(&Event::Appeared { character: 9 }), 0);
    for (visibility, is_seen) in [(Visibility::Everyone, true), (Visibility::Nobody, false)] {
        assert_eq!(
            seen_after(
                &mut cluster,
                Change {
                    character_id: 9,
                    visibility: visibility.into(),
                    ..Default::default()
                }
            ),
            [is_seen; 2]
        );
    }
    let near = cluster
        .query(Choice::Sphere(Sphere {
            centre: at(-6.0, 1.0, 50.0),
            radius_m: 0.7,
        }))
        .unwrap();
    assert_eq!(
        near.iter()
            .map(|found| (found.character_id, found.visibility()))
            .collect::<Vec<_>>(),
        [(9, Visibility::Nobody)]
    );
}

#[test]
fn keyed_effects_replace_each_other_expire_and_are_cancelled() {
    let mut cluster = Cluster::new(Setup::default());
    let player = cluster.join(1, v(-5.0, 0.0, 50.0));
    (cluster[player].link, cluster[player].input) = (link(100, 0, 0.0), Input::towards(Vec3::X));
    let mut speed_after = |key: &str, kind, duration_s, seconds| {
        cluster
            .affect(api::Effect {
                key: key.into(),
                duration_s,
                lead_s: 0.15,
                ..effect(1, kind)
            })
            .unwrap();
        cluster.run(seconds);
        (cluster[player].client.owner().unwrap().velocity.x * 100.0).round() / 100.0
    };
    assert_eq!(speed_after("mud", Kind::SpeedScale(0.5), 60.0, 1.0), 3.0);
    assert_eq!(speed_after("mud", Kind::SpeedScale(0.25), 60.0, 1.0), 1.5);
    assert_eq!(speed_after("net", Kind::Root(true), 2.0, 1.0), 0.0);
    assert_eq!(speed_after("mud", Kind::Cancel(true), 0.0, 2.0), 6.0);
    assert_eq!(cluster[player].corrections(), []);
}

#[test]
fn a_launched_npc_reports_its_landing() {
    let mut cluster = Cluster::new(Setup::default());
    cluster.spawn(vec![npc(9, at(50.0, 0.0, 50.0))]).unwrap();
    cluster.run(2.0);
    let mut events = cluster.listen(&[EventKind::Landed]);
    cluster
        .affect(effect(
            9,
            Kind::Launch(api::Launch {
                velocity: at(3.0, 9.8, 0.0),
                ..Default::default()
            }),
        ))
        .unwrap();
    cluster.run(3.0);
    let [landed] = &cluster.events(&mut events)[..] else {
        panic!("it lands once")
    };
    // Two seconds in the air, and the speed at the start of its last move.
    assert!(
        (8.7..=9.8 + 1e-9).contains(&landed.speed_m_s)
            && (55.9..56.4).contains(&place_of(landed.position).x),
        "{landed:?}"
    );
}

#[test]
fn a_kick_tells_the_player_why_and_no_earlier_ticket_works() {
    let mut cluster = Cluster::new(Setup::default());
    let (player, world) = (
        cluster.join(1, v(50.0, 0.0, 50.0)),
        cluster.definition.world.clone(),
    );
    let spare = cluster
        .ticket(&IssueTicketRequest {
            character_id: 1,
            ..Default::default()
        })
        .unwrap();
    assert!(
        place_of(cluster.remove(1, "No wallhacks").unwrap().position)
            .distance(cluster[player].feet())
            < 0.01
    );
    let again = cluster.dial_with(1, &spare, world, &Options::default());
    cluster.run(1.0);
    assert_eq!(
        [player, again].map(|player| cluster[player].disconnect()),
        [Some(&Disconnect::Kicked("No wallhacks".into())); 2]
    );
    let later = cluster.join(1, v(0.0, 0.0, 0.0));
    assert!(cluster[later].feet().distance(cluster[player].feet()) < 0.01);
}

#[test]
fn a_player_that_is_kicked_while_its_gateway_is_dead_cannot_resume() {
    let mut cluster = Cluster::new(Setup::default());
    let player = cluster.join(1, v(50.0, 0.0, 50.0));
    cluster.kill(cluster.gateway_of(player));
    cluster.remove(1, "Bye").unwrap();
    cluster.run(3.0);
    assert_eq!(
        cluster[player].disconnect(),
        Some(&Disconnect::Kicked("Bye".into()))
    );
}

#[test]
fn every_way_of_leaving_is_reported_with_the_last_position() {
    let mut cluster = Cluster::new(Setup::default());
    let players =
        [1, 2, 3].map(|character| cluster.join(character, v(10.0 * character as f64, 0.0, 50.0)));
    let mut events = cluster.listen(&[EventKind::Left]);
    cluster.log_out(players[0]);
    cluster[players[1]].frozen_until_us = u64::MAX / 2;
    cluster.run(12.0);
    cluster[players[2]].frozen_until_us = u64::MAX / 2;
    cluster.kill(cluster.gateway_of(players[2]));
    cluster.run(17.0);
    let left = cluster
        .events(&mut events)
        .into_iter()
        .map(|event| (event.character_id, place_of(event.position).x, event.reason));
    assert_eq!(
        left.collect::<Vec<_>>(),
        [
            (1, 10.0, "logged_out".into()),
            (2, 20.0, "timed_out".into()),
            (3, 30.0, "lost".into())
        ]
    );
}

#[test]
fn a_fast_clock_is_suspected_and_a_bad_link_is_not() {
    let mut cluster = Cluster::new(Setup::default());
    let [cheat, honest] = [1, 2].map(|character| cluster.join(character, v(50.0, 0.0, 50.0)));
    let mut events = cluster.listen(&[EventKind::Suspected]);
    (cluster[cheat].clock_rate, cluster[honest].link) = (1.5, link(250, 100, 0.3));
    [cheat, honest]
        .into_iter()
        .for_each(|player| cluster[player].input = Input::towards(Vec3::X));
    cluster.run(30.0);
    let events = cluster.events(&mut events);
    assert!(cluster[cheat].corrections().contains(&Reason::Budget) && !events.is_empty());
    assert!(
        events
            .iter()
            .all(|event| (event.character_id, &*event.reason) == (1, "fast_clock")),
        "{events:?}"
    );
}

#[test]
fn a_client_keeps_its_actions_within_the_limits_and_is_not_dismissed() {
    let mut cluster = Cluster::new(Setup::default());
    let (player, mut events) = (
        cluster.join(1, v(50.0, 0.0, 50.0)),
        cluster.listen(&[EventKind::Action]),
    );
    assert_eq!(
        cluster[player].client.act(&[0; 1001]),
        Err(ActionError::TooLong(1001))
    );
    let mut sent = 0;
    cluster.watch(10.0, |player, _| {
        sent += (0..5)
            .filter(|_| player.client.act(&[7; 1000]).is_ok())
            .count() as u32
    });
    cluster.run(0.5);
    assert!(
        (325..=330).contains(&sent) && cluster[player].client.is_playing(),
        "{sent} were sent"
    );
    assert!(
        cluster
            .events(&mut events)
            .into_iter()
            .map(|event| event.action.unwrap().number)
            .eq(1..=sent)
    );
}
