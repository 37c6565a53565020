//! These scenarios check what is stored of characters, and that what is deleted stays deleted.

use std::collections::BTreeSet;
use throng_client::Disconnect;
use throng_domain::{CharacterId, WorldId};
use throng_domain::{ObjectId, registry::RegistryKey};
use throng_rpc::v1::object::Kind;
use throng_rpc::v1::{Destination, Door, EventKind, Npc, RemoveRequest, TeleportRequest};
use throng_sim::{Cluster, Setup, at, block, npc, to_vec3, v};
use tonic::Code;

/// Longer than the ten minutes for which a removal is remembered, and the half minute in which
/// everyone then forgets it.
const LONG_S: f64 = 660.0;

/// Spawns NPCs 1 to 8 in world 0, and creates world 5 with a door and NPC 9.
fn populated() -> Cluster {
    let mut cluster = Cluster::new(Setup::default());
    cluster.create_world(5, "").unwrap();
    let door = Door {
        block: Some(block(at(5.0, 2.0, 50.0), at(1.0, 4.0, 4.0))),
        is_open: false,
    };
    cluster.set_object(5, 1, Some(Kind::Door(door))).unwrap();
    cluster
        .spawn(
            (1..=8)
                .map(|id| npc(id, None))
                .chain([Npc {
                    world: 5,
                    ..npc(9, None)
                }])
                .collect(),
        )
        .unwrap();
    cluster.run(1.0);
    cluster
}

/// The NPCs that a query finds.
fn live_npcs(cluster: &mut Cluster) -> Vec<u64> {
    (1..=9).filter(|&id| cluster.find(id).is_ok()).collect()
}

/// Checks queries, gateways, stored records and the stored registry.
#[track_caller]
fn assert_only_npcs_remain(cluster: &mut Cluster, kept: &[u64]) {
    assert_eq!(live_npcs(cluster), kept);
    assert_eq!(cluster.gateway_metrics.npcs.get(), kept.len() as i64);
    assert_eq!(
        cluster.stored_keys(),
        Vec::from_iter(kept.iter().map(|&id| (0, id)))
    );
    let live_keys: BTreeSet<_> = cluster
        .store
        .registry
        .since(0)
        .filter(|(entry, _)| entry.expires_at.is_none())
        .map(|(entry, _)| entry.key)
        .filter(|key| !matches!(key, RegistryKey::Level(_)))
        .collect();
    assert_eq!(live_keys, kept.iter().copied().map(registry_key).collect());
}

fn registry_key(character: u64) -> RegistryKey {
    RegistryKey::Character(CharacterId(character))
}

#[test]
fn a_world_remembers_a_teleport_made_in_the_tick_in_which_the_character_left_it() {
    let mut cluster = Cluster::new(Setup::default());
    cluster.create_world(5, "").unwrap();
    cluster.join(1, v(50.0, 0.0, 50.0));
    let destinations = vec![
        Destination {
            character_id: 1,
            world: None,
            position: at(250.0, 0.0, 50.0),
            yaw_deg: None,
        },
        Destination {
            character_id: 1,
            world: Some(5),
            position: None,
            yaw_deg: None,
        },
    ];
    cluster
        .call(|game, now| {
            game.teleport(
                now,
                &TeleportRequest {
                    destinations,
                    ..Default::default()
                },
            )
        })
        .unwrap();
    cluster.run(1.0);
    assert_eq!(cluster.stored_feet(0, 1).round(), v(250.0, 0.0, 50.0));
}

#[test]
fn a_removed_npc_leaves_no_record_in_any_world_even_if_its_gateway_is_dead() {
    let mut cluster = populated();
    for character in 1..=8 {
        cluster.teleport(character, Some(5), None).unwrap();
    }
    cluster.run(1.0);
    assert_eq!(cluster.stored_keys().len(), 2 * 8 + 1);
    cluster.unplug(cluster.gateways()[0]);
    let request = RemoveRequest {
        character_ids: (1..=8).collect(),
        ..Default::default()
    };
    cluster
        .call(|game, now| game.remove(now, &request))
        .unwrap();
    cluster.run(1.0);
    assert_eq!(cluster.stored_keys(), [(5, 9)]);
}

#[test]
fn removing_an_npc_spares_what_a_player_of_its_id_stored_in_another_world() {
    let mut cluster = populated();
    let player = cluster.join(20, v(7.0, 0.0, 7.0));
    cluster.log_out(player);
    cluster.run(1.0);
    cluster
        .spawn(vec![Npc {
            world: 5,
            ..npc(20, None)
        }])
        .unwrap();
    cluster.remove(20, "").unwrap();
    cluster.run(1.0);
    assert!(cluster.stored_keys().contains(&(0, 20)));
    assert!(!cluster.stored_keys().contains(&(5, 20)));
}

#[test]
fn deleting_a_players_data_kicks_it_and_its_next_login_starts_afresh() {
    let mut cluster = Cluster::new(Setup::default());
    cluster.create_world(5, "").unwrap();
    let player = cluster.join(1, v(7.0, 0.0, 7.0));
    cluster.teleport(1, Some(5), None).unwrap();
    cluster.run(1.0);
    cluster.teleport(1, Some(0), at(9.0, 0.0, 9.0)).unwrap();
    cluster.run(1.0);
    assert_eq!(cluster.stored_keys(), [(0, 1), (5, 1)]);
    let request = RemoveRequest {
        character_ids: vec![1, 2],
        delete_data: true,
        ..Default::default()
    };
    assert_eq!(
        cluster
            .call(|game, now| game.remove(now, &request))
            .unwrap()
            .missed,
        [2]
    );
    cluster.run(1.0);
    assert!(matches!(
        cluster[player].disconnect(),
        Some(Disconnect::Kicked(_))
    ));
    assert_eq!(cluster.stored_keys(), []);
    // The character's last host still has a copy.
    cluster.join(1, v(30.0, 0.0, 30.0));
    assert_eq!(
        to_vec3(cluster.find(1).unwrap().position).round(),
        v(30.0, 0.0, 30.0)
    );
    assert_eq!(cluster.stored_keys(), [(0, 1)]);
}

#[test]
fn a_gateway_that_was_cut_off_for_over_ten_minutes_brings_nothing_back() {
    for is_paused in [true, false] {
        let mut cluster = populated();
        let gateway = cluster.gateways()[0];
        if is_paused {
            cluster.pause(gateway, LONG_S + 15.0);
        } else {
            cluster.store.cut_off.insert(gateway.into());
            for host in cluster.hosts() {
                cluster.partition(gateway, host);
            }
            cluster.partition(gateway, cluster.director.id().unwrap());
        }
        cluster.run(10.0);
        for character in 1..=6 {
            cluster.remove(character, "").unwrap();
        }
        cluster.delete_world(5).unwrap();
        cluster.run(LONG_S);
        assert_eq!(cluster.store.registry.get(registry_key(1)), None);

        let mut joins = cluster.watch_events(&[EventKind::Joined]);
        cluster.store.cut_off.clear();
        cluster.heal_partitions();
        cluster.run(30.0);
        assert_only_npcs_remain(&mut cluster, &[7, 8]);
        assert!(
            cluster
                .take_events(&mut joins)
                .iter()
                .all(|event| event.character_id >= 7)
        );
        assert_eq!(
            cluster.teleport(7, Some(5), None).unwrap_err().code(),
            Code::NotFound
        );
        cluster
            .spawn((1..=6).map(|id| npc(id, None)).collect())
            .unwrap();
    }
}

#[test]
fn a_director_that_was_cut_off_from_the_store_for_over_ten_minutes_brings_nothing_back() {
    let mut cluster = populated();
    // The simulator runs one director at a time, so the stale one stands aside while another
    // does the removing.
    let stale = cluster.director.running.take().unwrap();
    cluster.kill(stale.id);
    cluster.run(2.0);
    for character in 1..=6 {
        cluster.remove(character, "").unwrap();
    }
    cluster.delete_world(5).unwrap();
    cluster.run(LONG_S);
    assert_eq!(cluster.store.registry.get(registry_key(1)), None);

    let other = cluster.director.running.replace(stale).unwrap();
    cluster.kill(other.id);
    cluster.run(30.0);
    assert_only_npcs_remain(&mut cluster, &[7, 8]);
}

#[test]
fn a_long_outage_in_which_the_store_loses_everything_discards_nothing() {
    let mut cluster = populated();
    cluster.remove(8, "").unwrap();
    cluster.director.is_down = true;
    cluster.run(LONG_S);
    cluster.store.lose_everything();
    cluster.director.is_down = false;
    cluster.run(30.0);
    assert_eq!(live_npcs(&mut cluster), [1, 2, 3, 4, 5, 6, 7, 9]);
    assert_eq!(
        cluster
            .store
            .registry
            .objects(WorldId(5), ObjectId(1))
            .filter(|entry| entry.expires_at.is_none())
            .count(),
        1
    );
}
