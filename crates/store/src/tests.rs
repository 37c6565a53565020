//! One suite, run in memory and against Redis and Valkey.

mod connections;
mod erasing;
mod repair;
mod server;

use crate::*;
use erasing::*;
use throng_rpc::cluster::{Assignment, FactKey, ZoneId};

const LONG: Duration = Duration::from_secs(600);
const SHORT: Duration = Duration::from_millis(20);

fn checkpoint(
    world: u32,
    [login, resume, gateway, hop]: [u32; 4],
    sequence: u64,
    is_playing: bool,
) -> Checkpoint {
    // Logins are times in microseconds, and beyond what a double holds exactly when they reach 2⁵³.
    let epoch = Some(Epoch {
        login: (1 << 60) + u64::from(login),
        resume,
        gateway,
        hop,
    });
    let zone = Some(ZoneId {
        world,
        x: -1,
        z: 2,
        actor: 0,
    });
    let record = Record {
        character: u64::MAX,
        epoch,
        zone,
        sequence,
        state: vec![0, 255, 13, 10].into(),
        ..Record::default()
    };
    Checkpoint { record, is_playing }
}

async fn eventually(mut holds: impl AsyncFnMut() -> bool) {
    let wait = async {
        while !holds().await {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(30), wait)
        .await
        .expect("the condition never held");
}

async fn only_later_records_replace_stored_ones(store: &dyn Store, world: u32) {
    assert_eq!(store.record(world, u64::MAX).await.unwrap(), None);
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
            store.record(world, u64::MAX).await.unwrap().as_ref(),
            Some(&newest.record)
        );
    }
    assert_eq!(store.record(world ^ 1, u64::MAX).await.unwrap(), None);
}

async fn a_session_ends_at_its_own_logout_or_by_expiring(store: &dyn Store, world: u32) {
    let session = async || store.session(world, u64::MAX).await.unwrap();
    let playing = checkpoint(world, [2, 0, 0, 1], 1, true);
    store
        .save(
            &[playing.clone(), checkpoint(world, [1, 0, 0, 1], 1, false)],
            LONG,
        )
        .await
        .unwrap();
    assert_eq!(session().await, playing.record.epoch);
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
        store.record(world, u64::MAX).await.unwrap(),
        Some(playing.record)
    );
}

async fn a_large_batch_is_saved_whole(store: &dyn Store, world: u32) {
    let template = checkpoint(world, [1; 4], 1, false);
    let of = |character| Checkpoint {
        record: Record {
            character,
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
            store.record(world, character).await.unwrap(),
            Some(of(character).record)
        );
    }
}

async fn members_are_listed_until_they_leave_or_expire(store: &dyn Store, first_id: u32) {
    let member = |nth: u32| Member {
        id: first_id + nth,
        address: format!("host{nth}:1"),
        ..Member::default()
    };
    let listed = async || {
        store
            .members()
            .await
            .unwrap()
            .into_iter()
            .filter(|m| m.id / 4 == first_id / 4)
            .collect::<Vec<_>>()
    };
    store.join(&member(1), LONG).await.unwrap();
    store.join(&member(0), LONG).await.unwrap();
    assert_eq!(listed().await, [member(0), member(1)]);
    store.leave(first_id).await.unwrap();
    assert_eq!(listed().await, [member(1)]);
    store.join(&member(1), SHORT).await.unwrap();
    eventually(async || listed().await.is_empty()).await;
}

async fn one_director_leads_until_its_lease_expires(store: &dyn Store, world: u32) {
    assert!(
        store.lead(world, 1, LONG).await.unwrap() && !store.lead(world, 2, LONG).await.unwrap()
    );
    assert!(store.lead(world, 1, SHORT).await.unwrap());
    eventually(async || store.lead(world, 2, LONG).await.unwrap()).await;
    assert!(!store.lead(world, 1, LONG).await.unwrap());
}

async fn assignments_are_replaced_whole(store: &dyn Store, world: u32) {
    assert_eq!(
        store.assignments(world).await.unwrap(),
        Assignments::default()
    );
    for hosts in [&[1, 2][..], &[3], &[]] {
        let zones = hosts
            .iter()
            .map(|&host| Assignment {
                zone: Some(ZoneId {
                    world,
                    x: 0,
                    z: -1,
                    actor: 0,
                }),
                host,
                resting_rounds: 0,
            })
            .collect();
        let assignments = Assignments { zones };
        store.assign(world, &assignments).await.unwrap();
        assert_eq!(store.assignments(world).await.unwrap(), assignments);
    }
}

async fn facts_are_read_in_pages_and_only_later_ones_replace_or_delete(
    store: &dyn Store,
    world: u32,
) {
    let fact = |id, version: u64| Fact {
        key: Some(FactKey::object(world, id)),
        version: (1 << 60) + version,
        ..Fact::default()
    };
    let all: Vec<_> = (0..700).map(|id| fact(id, 9)).collect();
    store.merge(&all).await.unwrap();
    let (first, halfway) = store
        .facts(Bookmark {
            store: 7,
            change: u64::MAX / 2,
        })
        .await
        .unwrap();
    let (second, end) = store.facts(halfway).await.unwrap();
    assert_eq!(
        (first.len(), [first, second].concat()),
        (FACTS_PER_PAGE, all)
    );
    store
        .merge(&[
            fact(1, 8),
            fact(2, 9),
            fact(3, 10),
            fact(4, 10),
            fact(5, 10),
        ])
        .await
        .unwrap();
    store.forget(&[fact(3, 9), fact(4, 10)]).await.unwrap();
    assert_eq!(
        store.facts(end).await.unwrap().0,
        [fact(3, 10), fact(5, 10)]
    );
}

macro_rules! on_every_store {
    ($($case:ident),*) => {
        mod in_memory {
            $(#[tokio::test]
            async fn $case() {
                super::$case(&crate::MemoryStore::default(), 4).await;
            })*
        }
        mod in_redis {
            $(#[tokio::test]
            #[ignore = "needs redis-server"]
            async fn $case() {
                let server = super::server::Server::start("redis-server").await;
                super::$case(&server.store(), 4).await;
            })*
        }
        mod in_valkey {
            $(#[tokio::test]
            #[ignore = "needs valkey-server"]
            async fn $case() {
                let server = super::server::Server::start("valkey-server").await;
                super::$case(&server.store(), 4).await;
            })*
        }
    };
}

on_every_store!(
    only_later_records_replace_stored_ones,
    a_session_ends_at_its_own_logout_or_by_expiring,
    a_large_batch_is_saved_whole,
    members_are_listed_until_they_leave_or_expire,
    one_director_leads_until_its_lease_expires,
    assignments_are_replaced_whole,
    facts_are_read_in_pages_and_only_later_ones_replace_or_delete,
    erasing_a_world_leaves_the_others_and_its_next_instance,
    erasing_a_character_covers_every_world_and_refuses_late_checkpoints,
    only_idle_bots_expire,
    the_horizon_follows_the_newest_forgotten_tombstone
);
