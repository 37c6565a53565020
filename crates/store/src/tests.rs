//! One suite of tests runs in memory and against Redis, Valkey and a Redis Cluster.

mod cluster;
mod connections;
mod erasing;
mod fixtures;
mod repair;
mod server;
mod versions;

use crate::store::{ENTRIES_PER_PAGE, Store};
use erasing::*;
use fixtures::{CHARACTER, LONG, SHORT, checkpoint, entry, eventually};
use throng_domain::registry::{Bookmark, RegistryKey};
use throng_domain::{
    Assignment, CharacterId, Checkpoint, DirectorId, HostId, LevelPart, LoginId, Member, NodeId,
    ObjectId, Record, WorldId, WorldTime, ZoneId,
};

async fn only_later_records_replace_stored_ones(store: &dyn Store, world: WorldId) {
    assert_eq!(store.record(world, CHARACTER).await.unwrap(), None);
    let ranks = [
        ([1, 9, 9, 9], 9),
        ([2, 0, 9, 9], 9),
        ([2, 1, 0, 9], 9),
        ([2, 1, 1, 9], 9),
        ([2, 1, 1, 10], 9),
        ([2, 1, 1, 10], 10),
    ];
    let rising = ranks.map(|(epoch, sequence)| checkpoint(world, epoch, sequence, true));
    for (index, newest) in rising.iter().enumerate() {
        let newest_first: Vec<_> = rising[..=index].iter().rev().cloned().collect();
        store.save(&newest_first, LONG).await.unwrap();
        assert_eq!(
            store.record(world, CHARACTER).await.unwrap().as_ref(),
            Some(&newest.record)
        );
    }
    assert_eq!(
        store.record(WorldId(world.0 ^ 1), CHARACTER).await.unwrap(),
        None
    );
}

async fn a_session_ends_at_its_own_logout_or_by_expiring(store: &dyn Store, world: WorldId) {
    let session = async || store.session(world, CHARACTER).await.unwrap();
    let playing = checkpoint(world, [2, 0, 0, 1], 1, true);
    store
        .save(
            &[playing.clone(), checkpoint(world, [1, 0, 0, 1], 1, false)],
            LONG,
        )
        .await
        .unwrap();
    assert_eq!(session().await, Some(playing.record.epoch));
    store
        .save(
            &[Checkpoint {
                is_playing: false,
                ..playing.clone()
            }],
            LONG,
        )
        .await
        .unwrap();
    assert_eq!(session().await, None);

    store
        .save(std::slice::from_ref(&playing), SHORT)
        .await
        .unwrap();
    eventually(async || session().await.is_none()).await;
    assert_eq!(
        store.record(world, CHARACTER).await.unwrap(),
        Some(playing.record)
    );
}

async fn a_large_batch_is_saved_whole(store: &dyn Store, world: WorldId) {
    let template = checkpoint(world, [1; 4], 1, false);
    let of = |character| Checkpoint {
        record: Record {
            character: CharacterId(character),
            ..template.record.clone()
        },
        is_playing: false,
    };
    store
        .save(&(0..1234).map(of).collect::<Vec<_>>(), LONG)
        .await
        .unwrap();
    for character in [0, 499, 500, 1233] {
        assert_eq!(
            store.record(world, CharacterId(character)).await.unwrap(),
            Some(of(character).record)
        );
    }
}

async fn a_logins_attributes_are_kept_for_their_life(store: &dyn Store, _: WorldId) {
    let read = async |login| store.ticket_attributes(CHARACTER, LoginId(login)).await;
    for (login, life) in [(1, SHORT), (2, LONG)] {
        store
            .save_ticket_attributes(CHARACTER, LoginId(login), &[login as u8; 1200], life)
            .await
            .unwrap();
    }
    eventually(async || read(1).await.unwrap().is_none()).await;
    assert_eq!(read(2).await.unwrap().unwrap(), vec![2; 1200]);
    assert_eq!(read(3).await.unwrap(), None);
}

async fn members_are_listed_until_they_leave_or_expire(store: &dyn Store, _: WorldId) {
    let first_id = 4;
    let member = |nth: u32| Member {
        id: NodeId(first_id + nth),
        address: format!("host{nth}:1"),
        ..Member::default()
    };
    let listed = async || {
        store
            .members()
            .await
            .unwrap()
            .into_iter()
            .filter(|member| member.id.0 / 4 == first_id / 4)
            .collect::<Vec<_>>()
    };
    store.join(&member(1), LONG).await.unwrap();
    store.join(&member(0), LONG).await.unwrap();
    assert_eq!(listed().await, [member(0), member(1)]);
    store.leave(NodeId(first_id)).await.unwrap();
    assert_eq!(listed().await, [member(1)]);
    store.join(&member(1), SHORT).await.unwrap();
    eventually(async || listed().await.is_empty()).await;
}

async fn one_director_leads_until_its_lease_expires(store: &dyn Store, world: WorldId) {
    assert!(
        store.lead(world, DirectorId(1), LONG).await.unwrap()
            && !store.lead(world, DirectorId(2), LONG).await.unwrap()
    );
    assert!(store.lead(world, DirectorId(1), SHORT).await.unwrap());
    eventually(async || store.lead(world, DirectorId(2), LONG).await.unwrap()).await;
    assert!(!store.lead(world, DirectorId(1), LONG).await.unwrap());
}

async fn assignments_are_replaced_whole(store: &dyn Store, world: WorldId) {
    let stored = async || {
        let reading = store.topology(world, None).await.unwrap();
        reading.unwrap().topology.assignments
    };
    assert_eq!(stored().await, []);
    for hosts in [&[1, 2][..], &[3], &[]] {
        let assignments: Vec<_> = hosts
            .iter()
            .map(|&host| Assignment {
                zone: ZoneId {
                    world,
                    x: 0,
                    z: -1,
                    actor: 0,
                },
                host: HostId(host),
                resting_rounds: 0,
            })
            .collect();

        store.assign(world, &assignments).await.unwrap();
        assert_eq!(stored().await, assignments);
    }
}

async fn entries_are_read_in_pages_and_only_later_ones_replace_or_delete(
    store: &dyn Store,
    world: WorldId,
) {
    let entry = |id, version: u64| {
        let key = RegistryKey::Object(world, ObjectId(id));
        entry(key, (1 << 60) + version, None)
    };
    let all: Vec<_> = (0..700).map(|id| entry(id, 9)).collect();
    store.merge(&all).await.unwrap();
    let of_another_store = Bookmark {
        store_began_at: WorldTime::from_micros(7),
        change: u64::MAX / 2,
    };
    let first = store.registry_page(of_another_store).await.unwrap();
    let second = store.registry_page(first.bookmark).await.unwrap();
    assert_eq!(first.entries.len(), ENTRIES_PER_PAGE);
    assert_eq!([first.is_last, second.is_last], [false, true]);
    assert_eq!([first.entries, second.entries].concat(), all);
    store
        .merge(&[
            entry(1, 8),
            entry(2, 9),
            entry(3, 10),
            entry(4, 10),
            entry(5, 10),
        ])
        .await
        .unwrap();
    store.forget(&[entry(3, 9), entry(4, 10)]).await.unwrap();
    assert_eq!(
        store.registry_page(second.bookmark).await.unwrap().entries,
        [entry(3, 10), entry(5, 10)]
    );
}

async fn a_levels_part_is_read_whole_until_it_is_deleted(store: &dyn Store, _: WorldId) {
    // Several chunks, no two of them alike, and a short last one.
    let bytes = bytes::Bytes::from_iter((0..700_001).map(|index| (index % 251) as u8));
    let part = LevelPart {
        hash: u64::MAX - 1,
        bytes: 700_001,
    };
    assert!(store.level_part(part).await.is_err());
    for _ in 0..2 {
        let saved = store.save_level_part(part.hash, bytes.clone());
        saved.await.unwrap();
    }
    let listed = store.level_parts().await.unwrap();
    assert!(matches!(&listed[..], [only] if only.part == part && only.is_whole));
    assert!(store.level_part(part).await.unwrap() == bytes);

    store.delete_level_part(part.hash).await.unwrap();
    assert!(store.level_parts().await.unwrap().is_empty());
    assert!(store.level_part(part).await.is_err());
}

macro_rules! on_every_store {
    ($($case:ident),*) => {
        mod in_memory {
            $(#[tokio::test]
            async fn $case() {
                super::$case(&crate::memory::MemoryStore::default(), super::WorldId(4)).await;
            })*
        }
        mod in_redis {
            $(#[tokio::test]
            #[ignore = "needs redis-server"]
            async fn $case() {
                let server = super::server::Server::start("redis-server").await;
                super::$case(&server.store(), super::WorldId(4)).await;
            })*
        }
        mod in_valkey {
            $(#[tokio::test]
            #[ignore = "needs valkey-server"]
            async fn $case() {
                let server = super::server::Server::start("valkey-server").await;
                super::$case(&server.store(), super::WorldId(4)).await;
            })*
        }
        #[tokio::test]
        #[ignore = "needs redis-server"]
        async fn every_case_holds_in_a_redis_cluster() {
            let mut cluster = cluster::Cluster::start().await;
            $($case(&cluster.store(stringify!($case)), WorldId(4)).await;)*
            cluster.records_spread_evenly_and_a_scan_finds_them_all().await;
            cluster.forgotten_deletions_leave_nothing().await;
            cluster.one_evicting_primary_is_refused().await;
            cluster.a_restart_counts_as_a_new_connection().await;
        }
    };
}

on_every_store!(
    only_later_records_replace_stored_ones,
    a_session_ends_at_its_own_logout_or_by_expiring,
    a_large_batch_is_saved_whole,
    a_logins_attributes_are_kept_for_their_life,
    members_are_listed_until_they_leave_or_expire,
    one_director_leads_until_its_lease_expires,
    assignments_are_replaced_whole,
    a_levels_part_is_read_whole_until_it_is_deleted,
    entries_are_read_in_pages_and_only_later_ones_replace_or_delete,
    erasing_a_world_leaves_the_others_and_its_next_instance,
    erasing_a_character_covers_every_world_and_refuses_late_checkpoints,
    only_idle_bots_expire,
    the_horizon_follows_the_newest_forgotten_tombstone
);
