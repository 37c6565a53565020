//! These tests cover keys that Redis has lost or may evict, and keys that an earlier version wrote.

use super::fixtures::{LONG, TIME, bot_login, entry, eventually, held, playing};
use super::server::Server;
use crate::store::Store;
use prost::Message;
use redis::Cmd;
use std::time::Duration;
use throng_domain::registry::{Bookmark, RegistryKey};
use throng_domain::{CharacterId, Member, NodeId, Record, WorldId};
use throng_rpc::cluster as wire;

#[tokio::test]
#[ignore = "needs redis-server"]
async fn any_one_lost_key_of_the_registry_is_noticed_and_what_is_left_is_kept() {
    let old: Vec<_> = (1..=3)
        .map(|world| entry(RegistryKey::World(WorldId(world)), TIME, None))
        .collect();
    let new = entry(RegistryKey::World(WorldId(4)), TIME, None);
    for key in ["facts", "fact-ranks", "fact-changes"] {
        for is_written_first in [false, true] {
            let server = Server::start("redis-server").await;
            let store = server.store();
            store.merge(&old).await.unwrap();
            let before = store.registry_page(Bookmark::default()).await.unwrap();
            server.ask::<()>(Cmd::del(format!("throng:v1:{key}")));
            if is_written_first {
                store.merge(std::slice::from_ref(&new)).await.unwrap();
            }
            let after = store.registry_page(before.bookmark).await.unwrap();
            assert_ne!(
                after.bookmark.store_began_at, before.bookmark.store_began_at,
                "{key}"
            );
            assert_eq!(
                after.entries.len(),
                if key == "facts" { 0 } else { 3 } + usize::from(is_written_first),
                "{key}"
            );

            // As a director does, when the store has begun afresh.
            store.merge(&old).await.unwrap();
            let all = store.registry_page(Bookmark::default()).await.unwrap();
            assert!(
                old.iter().all(|entry| all.entries.contains(entry)),
                "{key}: {all:?}"
            );
        }
    }
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn a_dead_member_is_not_listed_for_ever_when_the_deadlines_are_lost() {
    let server = Server::start("redis-server").await;
    let store = server.store();
    let [dead, alive] = [1, 2].map(|id| Member {
        id: NodeId(id),
        ..Member::default()
    });
    store.join(&dead, LONG).await.unwrap();
    server.ask::<()>(Cmd::del("throng:v1:member-deadlines"));
    store.join(&alive, LONG).await.unwrap();
    assert_eq!(store.members().await.unwrap(), [alive]);
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn an_allkeys_policy_is_refused_by_name_wherever_it_can_be_seen() {
    for permission in ["+info", "+config|get"] {
        let server = Server::with_permission(permission).await;
        let store = server.store();
        for policy in [
            "volatile-lru",
            "allkeys-lru",
            "noeviction",
            "allkeys-lfu",
            "volatile-ttl",
            "allkeys-random",
        ] {
            server.ask::<()>(
                redis::cmd("CONFIG")
                    .arg(&["SET", "maxmemory-policy", policy])
                    .clone(),
            );
            let is_right = async |store: &dyn Store| match store.members().await {
                Ok(_) => !policy.starts_with("allkeys"),
                Err(error) => policy.starts_with("allkeys") && error.to_string().contains(policy),
            };
            assert!(
                is_right(&server.store()).await,
                "{policy} with {permission}"
            );
            eventually(async || is_right(&store).await).await;
        }
    }
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn records_that_no_list_names_are_found_and_nothing_is_left_of_them() {
    let server = Server::start("redis-server").await;
    let store = server.store();
    let ids = [(0, 1), (5, 1), (6, 2), (0, 3), (5, 3)];
    store
        .merge(&[entry(RegistryKey::World(WorldId(6)), TIME, None)])
        .await
        .unwrap();
    for (world, character) in ids {
        let fields = [
            ("rank", format!("{TIME:020}{:050}", 0).into_bytes()),
            (
                "record",
                wire::Record::from(playing(world, character, TIME).record).encode_to_vec(),
            ),
        ];
        server.ask::<()>(Cmd::hset_multiple(
            format!("throng:v1:world:{world}:character:{character}"),
            &fields,
        ));
    }
    assert_eq!(store.sweep_once(&|_| None).await.unwrap(), 0);
    assert_eq!(
        store
            .sweep_once(&|record: &Record| Some(record.character == CharacterId(3)))
            .await
            .unwrap(),
        2
    );
    assert_eq!(store.sweep_once(&|_| Some(true)).await.unwrap(), 0);
    assert_eq!(held(&store, &ids).await, [true, true, true, false, false]);

    store
        .save(&[playing(5, 4, bot_login(TIME))], LONG)
        .await
        .unwrap();
    store.expire_bots(Duration::ZERO).await.unwrap();
    let deletions = [
        RegistryKey::Character(CharacterId(1)),
        RegistryKey::World(WorldId(6)),
    ]
    .map(|key| entry(key, TIME + 1, Some(TIME + 2)));
    store.erase(&deletions).await.unwrap();
    let mut keys: Vec<String> = server.ask(Cmd::keys("*"));
    keys.sort();
    assert_eq!(
        keys,
        [
            "throng:v1:fact-changes",
            "throng:v1:fact-ranks",
            "throng:v1:facts"
        ]
    );
}
