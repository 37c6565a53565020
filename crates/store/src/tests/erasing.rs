//! The part of the suite that deletes records.

use super::LONG;
use crate::{Checkpoint, Store};
use std::time::Duration;
use throng_rpc::TOMBSTONE_US;
use throng_rpc::cluster::{Epoch, Erasure, Fact, FactKey, Record, ZoneId};

/// A time in 2027, as logins and versions are.
pub(super) const TIME: u64 = 1_800_000_000_000_000;

pub(super) fn playing(world: u32, character: u64, login: u64) -> Checkpoint {
    let epoch = Some(Epoch {
        login,
        ..Epoch::default()
    });
    let zone = Some(ZoneId {
        world,
        ..ZoneId::default()
    });
    Checkpoint {
        record: Record {
            character,
            epoch,
            zone,
            ..Record::default()
        },
        is_playing: true,
    }
}

pub(super) fn fact(key: FactKey, version: u64, erases_before: Option<u64>) -> Fact {
    let erasure = erases_before.map(|before| Erasure { first: 0, before });
    Fact {
        key: Some(key),
        version,
        erasure,
        ..Fact::default()
    }
}

/// Whether each world and character has a record.
pub(super) async fn held(store: &dyn Store, ids: &[(u32, u64)]) -> Vec<bool> {
    let mut held = Vec::new();
    for &(world, character) in ids {
        held.push(store.record(world, character).await.unwrap().is_some());
    }
    held
}

pub(super) async fn erasing_a_world_leaves_the_others_and_its_next_instance(
    store: &dyn Store,
    world: u32,
) {
    let key = FactKey::world(world);
    store.merge(&[fact(key, TIME, None)]).await.unwrap();
    let crowd: Vec<_> = (1..=1234)
        .map(|character| playing(world, character, TIME + 50))
        .collect();
    store.save(&crowd, LONG).await.unwrap();
    store
        .save(&[playing(world * 10, 1, TIME)], LONG)
        .await
        .unwrap();

    store
        .merge(&[fact(key, TIME + 10, Some(TIME + 11))])
        .await
        .unwrap();
    store
        .save(&[playing(world, 2000, TIME + 50)], LONG)
        .await
        .unwrap();
    assert_eq!(held(store, &[(world, 2000)]).await, [false]);

    let created_again = [fact(key, TIME + 20, Some(TIME + 11))];
    store.merge(&created_again).await.unwrap();
    store
        .save(&[playing(world, 7, TIME + 50)], LONG)
        .await
        .unwrap();
    store.erase(&created_again).await.unwrap();
    let ids: Vec<_> = (1..=1234).map(|character| (world, character)).collect();
    assert_eq!(
        held(store, &ids).await,
        Vec::from_iter((1..=1234).map(|character| character == 7))
    );
    assert_eq!(held(store, &[(world * 10, 1)]).await, [true]);
}

pub(super) async fn erasing_a_character_covers_every_world_and_refuses_late_checkpoints(
    store: &dyn Store,
    world: u32,
) {
    let before = [
        playing(0, 1, TIME),
        playing(world, 1, TIME + 1),
        playing(9, 1, TIME + 5),
        playing(0, 2, TIME),
    ];
    store.save(&before, LONG).await.unwrap();
    assert_eq!(
        store.last_logins(&[1, 2, 3]).await.unwrap(),
        [TIME + 5, TIME, 0]
    );
    let deletion = [fact(FactKey::character(1), TIME + 5, Some(TIME + 5))];
    store.merge(&deletion).await.unwrap();
    store.erase(&deletion).await.unwrap();
    store.save(&before, LONG).await.unwrap();
    assert_eq!(
        held(store, &[(0, 1), (world, 1), (9, 1), (0, 2)]).await,
        [false, false, true, true]
    );
    assert_eq!(store.session(world, 1).await.unwrap(), None);
}

pub(super) async fn only_idle_bots_expire(store: &dyn Store, world: u32) {
    let bot = throng_rpc::bot_login(TIME + 99);
    let saves = [
        playing(world, 1, bot),
        playing(0, 2, bot),
        playing(0, 2, TIME),
        playing(0, 3, TIME),
        playing(0, 3, bot),
    ];
    store.save(&saves, LONG).await.unwrap();
    store.expire_bots(LONG).await.unwrap();
    assert_eq!(
        store.last_logins(&[1, 2, 3]).await.unwrap(),
        [bot, TIME, TIME]
    );
    store.expire_bots(Duration::ZERO).await.unwrap();
    assert_eq!(
        store.last_logins(&[1, 2, 3]).await.unwrap(),
        [0, TIME, TIME]
    );
}

pub(super) async fn the_horizon_follows_the_newest_forgotten_tombstone(
    store: &dyn Store,
    world: u32,
) {
    assert_eq!(store.horizon_us().await.unwrap(), 0);
    for written_us in [TIME + 2, TIME + 1] {
        let tombstone = Fact {
            expires_us: written_us + TOMBSTONE_US,
            ..fact(FactKey::world(world), written_us, None)
        };
        store.forget(&[tombstone]).await.unwrap();
        assert_eq!(store.horizon_us().await.unwrap(), TIME + 2);
    }
}
