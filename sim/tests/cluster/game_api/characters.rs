//! These scenarios test attributes, visibility, effects, kicks and actions through the game API.

use throng_client::{ActionError, Disconnect, Event, Input, Options, Reason, Vec3};
use throng_rpc::v1::effect::Kind;
use throng_rpc::v1::query_request::Choice;
use throng_rpc::v1::{self as api, Change, EventKind, IssueTicketRequest, Sphere, Visibility};
use throng_sim::{Cluster, Setup, at, effect, link, npc, to_vec3, v};
use tonic::Code;

fn attributes(pairs: &[(&str, &str)]) -> throng_client::Attributes {
    pairs
        .iter()
        .map(|&(name, value)| (name.into(), value.into()))
        .collect()
}

#[test]
fn watchers_get_attributes_from_the_ticket_and_each_change_on_a_bad_link_and_over_a_border() {
    let mut cluster = Cluster::new(Setup::default());
    let watcher = cluster.join(1, v(5.0, 0.0, 50.0));
    cluster[watcher].link = link(100, 20, 0.3);
    let longest = "x".repeat(1024 - 17);
    let given = attributes(&[("name", "Åsa"), ("hp", "100"), ("long", &longest)]);
    let request = IssueTicketRequest {
        character_id: u64::MAX,
        position: at(-5.0, 0.0, 50.0),
        attributes: given.clone(),
        ..Default::default()
    };
    let ticket = cluster.ticket(&request).unwrap();
    let world = cluster.definition.world.clone();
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
    cluster[player].link = link(100, 0, 0.0);
    cluster[player].input = Input::towards(Vec3::X);
    let mut speed_after = |key: &str, kind, duration_s, seconds| {
        cluster
            .apply_effect(api::Effect {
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
fn a_kick_tells_the_player_why_and_no_earlier_ticket_works() {
    let mut cluster = Cluster::new(Setup::default());
    let player = cluster.join(1, v(50.0, 0.0, 50.0));
    let world = cluster.definition.world.clone();
    let spare = cluster
        .ticket(&IssueTicketRequest {
            character_id: 1,
            ..Default::default()
        })
        .unwrap();
    assert!(
        to_vec3(cluster.remove(1, "No wallhacks").unwrap().position)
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
    let mut events = cluster.watch_events(&[EventKind::Left]);
    cluster.log_out(players[0]);
    cluster[players[1]].frozen_until_us = u64::MAX / 2;
    cluster.run(12.0);
    cluster[players[2]].frozen_until_us = u64::MAX / 2;
    cluster.kill(cluster.gateway_of(players[2]));
    cluster.run(17.0);
    let left = cluster
        .take_events(&mut events)
        .into_iter()
        .map(|event| (event.character_id, to_vec3(event.position).x, event.reason));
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
    let mut events = cluster.watch_events(&[EventKind::Suspected]);
    cluster[cheat].clock_rate = 1.5;
    cluster[honest].link = link(250, 100, 0.3);
    for player in [cheat, honest] {
        cluster[player].input = Input::towards(Vec3::X);
    }
    cluster.run(30.0);
    let events = cluster.take_events(&mut events);
    assert!(cluster[cheat].corrections().contains(&Reason::Budget));
    assert!(!events.is_empty());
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
    let player = cluster.join(1, v(50.0, 0.0, 50.0));
    let mut events = cluster.watch_events(&[EventKind::Action]);
    assert_eq!(
        cluster[player].client.act(&[0; 1001]),
        Err(ActionError::TooLong(1001))
    );
    let mut sent = 0;
    cluster.run_with_frames(10.0, |player, _| {
        sent += (0..5)
            .filter(|_| player.client.act(&[7; 1000]).is_ok())
            .count() as u32
    });
    cluster.run(0.5);
    assert!((325..=330).contains(&sent), "{sent} were sent");
    assert!(cluster[player].client.is_playing(), "{sent} were sent");
    assert!(
        cluster
            .take_events(&mut events)
            .into_iter()
            .map(|event| event.action.unwrap().number)
            .eq(1..=sent)
    );
}
