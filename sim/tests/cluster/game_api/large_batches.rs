//! These scenarios cause bursts that are many times gRPC's limit on a message. The simulator
//! enforces that limit on every stream.

use std::collections::BTreeSet;
use throng_rpc::v1::object::Kind;
use throng_rpc::v1::*;
use throng_sim::{Cluster, Setup, at, block, npc, v};

/// So large a cluster is too slow to check at every frame.
fn without_invariant_checks() -> Cluster {
    Cluster::new(Setup {
        is_benchmark: true,
        ..Setup::default()
    })
}

/// Enlarges the characters' records, which remember the ids of recent commands.
fn send_commands(cluster: &mut Cluster, characters: &[u64], count: u32) {
    let changes: Vec<_> = characters
        .iter()
        .map(|&character_id| Change {
            character_id,
            ..Default::default()
        })
        .collect();
    for _ in 0..count {
        let request = UpdateRequest {
            changes: changes.clone(),
            ..Default::default()
        };
        cluster
            .call(|game, now| game.update(now, &request))
            .unwrap();
    }
}

#[test]
fn deleting_a_world_of_npcs_with_large_records_reports_each_leaving_once() {
    let mut cluster = without_invariant_checks();
    cluster.kill(cluster.gateways()[0]);
    cluster.run(5.0);
    cluster.create_world(7, "").unwrap();
    let npcs = Vec::from_iter(1..=2000);
    for part in npcs.chunks(1000) {
        cluster
            .spawn(
                part.iter()
                    .map(|&id| Npc {
                        world: 7,
                        ..npc(id, at(50.0, 0.0, 50.0))
                    })
                    .collect(),
            )
            .unwrap();
        let waypoints = vec![
            Vector3 {
                x: 90.0,
                y: 0.0,
                z: 90.0
            };
            64
        ];
        let steering = Steering {
            waypoints,
            speed_m_s: 0.1,
            ..Default::default()
        };
        let steerings = part
            .iter()
            .map(|&character_id| Steering {
                character_id,
                ..steering.clone()
            })
            .collect();
        let request = SteerRequest {
            steerings,
            ..Default::default()
        };
        cluster.call(|game, now| game.steer(now, &request)).unwrap();
        send_commands(&mut cluster, part, 40);
    }
    let mut watcher = cluster.watch_events(&[EventKind::Left]);
    cluster.delete_world(7).unwrap();
    cluster.run(2.0);
    let mut left: Vec<_> = cluster
        .take_events(&mut watcher)
        .iter()
        .map(|event| event.character_id)
        .collect();
    left.sort_unstable();
    assert_eq!(left, npcs);
}

#[test]
fn a_new_director_gets_thousands_of_actions_of_players_with_large_records() {
    let mut cluster = without_invariant_checks();
    cluster.kill(cluster.gateways()[0]);
    cluster.run(5.0);
    let players = Vec::from_iter(1..=30);
    for &character in &players {
        cluster.join(character, v(10.0 * character as f64, 0.0, 50.0));
    }
    send_commands(&mut cluster, &players, 120);
    let mut watcher = cluster.watch_events(&[]);
    let cursor = cluster
        .with_game(|game, _| Ok(game.read(&mut watcher)))
        .unwrap()
        .unwrap()
        .cursor;
    for _ in 0..80 {
        for player in &mut cluster.players {
            player.client.act(&[7; 1000]).unwrap();
        }
        cluster.run(0.05);
    }
    for is_down in [true, false] {
        cluster.director.is_down = is_down;
        cluster.run(1.0);
    }
    let request = WatchRequest {
        cursor,
        kinds: vec![EventKind::Action.into()],
    };
    let mut watcher = cluster.with_game(|game, _| game.watch(&request)).unwrap();
    assert_eq!(cluster.take_events(&mut watcher).len(), 30 * 80);
}

#[test]
fn a_crowd_that_enters_hundreds_of_triggers_at_once_reports_each_entry_once() {
    let mut cluster = without_invariant_checks();
    cluster
        .spawn((1..=500).map(|id| npc(id, at(50.0, 0.0, 50.0))).collect())
        .unwrap();
    let mut watcher = cluster.watch_events(&[EventKind::EnteredTrigger]);
    let kind = Some(Kind::Trigger(block(
        at(50.0, 1.0, 50.0),
        at(10.0, 10.0, 10.0),
    )));
    let objects = (1..=400)
        .map(|object_id| Object {
            object_id,
            kind: kind.clone(),
        })
        .collect();
    let request = SetObjectRequest {
        objects,
        ..Default::default()
    };
    cluster
        .call(|game, now| Ok(game.set_object(now, &request)?.0))
        .unwrap();
    cluster.run(2.0);
    let events = cluster.take_events(&mut watcher);
    let distinct: BTreeSet<_> = events
        .iter()
        .map(|event| (event.character_id, event.object_id))
        .collect();
    assert_eq!([events.len(), distinct.len()], [500 * 400; 2]);
}

#[test]
fn the_largest_objects_reach_a_gateway_and_a_host_that_start_later() {
    let mut cluster = without_invariant_checks();
    let waypoints: Vec<_> = (1..=16)
        .map(|x| Vector3 {
            x: x.into(),
            y: 90.0,
            z: 0.5,
        })
        .collect();
    let deck = Some(block(at(0.0, 90.0, 0.0), at(1.0, 1.0, 1.0)));
    let kind = Some(Kind::Platform(Platform {
        block: deck,
        waypoints,
        speed_m_s: 1.0,
        ..Default::default()
    }));
    let objects = (1..=300)
        .map(|object_id| Object {
            object_id,
            kind: kind.clone(),
        })
        .collect();
    let request = SetObjectRequest {
        objects,
        ..Default::default()
    };
    for _ in 0..15 {
        cluster
            .call(|game, now| Ok(game.set_object(now, &request)?.0))
            .unwrap();
        cluster.run(0.01);
    }
    let earlier = cluster.servers();
    cluster.start_host();
    cluster.start_gateway();
    for server in earlier {
        cluster.kill(server);
    }
    cluster.run(5.0);
    cluster.spawn(vec![npc(9, at(50.0, 0.0, 50.0))]).unwrap();
    assert_eq!(cluster.find(9).unwrap().character_id, 9);
}
