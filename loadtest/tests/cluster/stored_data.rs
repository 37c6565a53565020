//! What is stored of characters, what is deleted, and what stays deleted.

use crate::backend::{at, block, npc, place_of};
use crate::sim::{Cluster, Setup, v};
use throng_authority::Character;
use throng_client::{Disconnect, Vec3};
use throng_rpc::cluster::FactKey;
use throng_rpc::v1::object::Kind;
use throng_rpc::v1::{
    DeleteWorldRequest, Destination, Door, EventKind, Npc, RemoveRequest, TeleportRequest,
};
use tonic::Code;

/// Over the ten minutes for which a removal is remembered, and the half minute in which everyone then forgets it.
const LONG_S: f64 = 660.0;

impl Cluster {
    /// By world and character.
    fn stored(&self) -> Vec<(u32, u64)> {
        self.store.records.keys().copied().collect()
    }

    pub(crate) fn stored_feet(&self, world: u32, character: u64) -> Vec3 {
        Character::peek(
            &self.store.records[&(world, character)].state,
            &self.definition.world,
        )
        .unwrap()
        .0
        .feet
    }

    fn delete_world(&mut self, world: u32) {
        self.call(|game, now_us| {
            game.delete_world(
                now_us,
                &DeleteWorldRequest {
                    world,
                    ..Default::default()
                },
            )
        })
        .unwrap();
    }

    /// NPCs 1 to 8 in world 0, and world 5 with a door and NPC 9.
    fn populated() -> Self {
        let mut cluster = Self::new(Setup::default());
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

    fn npcs(&mut self) -> Vec<u64> {
        (1..=9).filter(|&id| self.find(id).is_ok()).collect()
    }

    #[track_caller]
    fn keeps_only_npcs(&mut self, kept: &[u64]) {
        assert_eq!(self.npcs(), kept);
        assert_eq!(self.gateway_metrics.npcs.get(), kept.len() as i64);
        assert_eq!(
            self.stored(),
            Vec::from_iter(kept.iter().map(|&id| (0, id)))
        );
        let live = self
            .store
            .facts
            .since(0)
            .filter(|(fact, _)| fact.expires_us == 0)
            .map(|(fact, _)| fact.key().id);
        assert_eq!(
            Vec::from_iter(live.collect::<std::collections::BTreeSet<_>>()),
            kept
        );
    }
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
        },
        Destination {
            character_id: 1,
            world: Some(5),
            position: None,
        },
    ];
    cluster
        .call(|game, now_us| {
            game.teleport(
                now_us,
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
    let mut cluster = Cluster::populated();
    for character in 1..=8 {
        cluster.teleport(character, Some(5), None).unwrap();
    }
    cluster.run(1.0);
    assert_eq!(cluster.stored().len(), 2 * 8 + 1);
    cluster.unplug(cluster.gateways()[0]);
    let request = RemoveRequest {
        character_ids: (1..=8).collect(),
        ..Default::default()
    };
    cluster
        .call(|game, now_us| game.remove(now_us, &request))
        .unwrap();
    cluster.run(1.0);
    assert_eq!(cluster.stored(), [(5, 9)]);
}

#[test]
fn removing_an_npc_spares_what_a_player_of_its_id_stored_in_another_world() {
    let mut cluster = Cluster::populated();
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
    assert!(cluster.stored().contains(&(0, 20)) && !cluster.stored().contains(&(5, 20)));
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
    assert_eq!(cluster.stored(), [(0, 1), (5, 1)]);
    let request = RemoveRequest {
        character_ids: vec![1, 2],
        delete_data: true,
        ..Default::default()
    };
    assert_eq!(
        cluster
            .call(|game, now_us| game.remove(now_us, &request))
            .unwrap()
            .missed,
        [2]
    );
    cluster.run(1.0);
    assert!(matches!(
        cluster[player].disconnect(),
        Some(Disconnect::Kicked(_))
    ));
    assert_eq!(cluster.stored(), []);
    // Its last host still has a copy.
    cluster.join(1, v(30.0, 0.0, 30.0));
    assert_eq!(
        place_of(cluster.find(1).unwrap().position).round(),
        v(30.0, 0.0, 30.0)
    );
    assert_eq!(cluster.stored(), [(0, 1)]);
}

#[test]
fn a_gateway_that_was_cut_off_for_over_ten_minutes_brings_nothing_back() {
    for is_paused in [true, false] {
        let mut cluster = Cluster::populated();
        let gateway = cluster.gateways()[0];
        if is_paused {
            cluster.pause(gateway, LONG_S + 15.0);
        } else {
            cluster.store.cut_off.insert(gateway);
            for peer in cluster
                .hosts()
                .into_iter()
                .chain(cluster.director.running.as_ref().map(|running| running.id))
            {
                cluster.partition(gateway, peer);
            }
        }
        cluster.run(10.0);
        for character in 1..=6 {
            cluster.remove(character, "").unwrap();
        }
        cluster.delete_world(5);
        cluster.run(LONG_S);
        assert_eq!(cluster.store.facts.get(FactKey::character(1)), None);

        let mut joins = cluster.listen(&[EventKind::Joined]);
        cluster.store.cut_off.clear();
        cluster.heal_partitions();
        cluster.run(30.0);
        cluster.keeps_only_npcs(&[7, 8]);
        assert!(
            cluster
                .events(&mut joins)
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
    let mut cluster = Cluster::populated();
    // The simulator runs one director at a time, so this one stands aside while another does the removing.
    let stale = cluster.director.running.take().unwrap();
    cluster.kill(stale.id);
    cluster.run(2.0);
    for character in 1..=6 {
        cluster.remove(character, "").unwrap();
    }
    cluster.delete_world(5);
    cluster.run(LONG_S);
    assert_eq!(cluster.store.facts.get(FactKey::character(1)), None);

    let other = cluster.director.running.replace(stale).unwrap();
    cluster.kill(other.id);
    cluster.run(30.0);
    cluster.keeps_only_npcs(&[7, 8]);
}

#[test]
fn a_long_outage_in_which_the_store_loses_everything_discards_nothing() {
    let mut cluster = Cluster::populated();
    cluster.remove(8, "").unwrap();
    cluster.director.is_down = true;
    cluster.run(LONG_S);
    cluster.store = Default::default();
    cluster.director.is_down = false;
    cluster.run(30.0);
    assert_eq!(cluster.npcs(), [1, 2, 3, 4, 5, 6, 7, 9]);
    assert_eq!(
        cluster
            .store
            .facts
            .objects(5)
            .filter(|(fact, _)| fact.expires_us == 0)
            .count(),
        1
    );
}
