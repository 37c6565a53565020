//! These cases of the suite delete records.

use super::fixtures::{LONG, TIME, bot_login, entry, held, playing};
use crate::store::Store;
use std::time::Duration;
use throng_domain::registry::{RegistryEntry, RegistryKey, TOMBSTONE_LIFE};
use throng_domain::{CharacterId, LoginId, WorldId, WorldTime};

pub(super) async fn erasing_a_world_leaves_the_others_and_its_next_instance(
    store: &dyn Store,
    WorldId(world): WorldId,
) {
    let key = RegistryKey::World(WorldId(world));
    store.merge(&[entry(key, TIME, None)]).await.unwrap();
    let crowd: Vec<_> = (1..=1234)
        .map(|character| playing(world, character, TIME + 50))
        .collect();
    store.save(&crowd, LONG).await.unwrap();
    store
        .save(&[playing(world * 10, 1, TIME)], LONG)
        .await
        .unwrap();

    store
        .merge(&[entry(key, TIME + 10, Some(TIME + 11))])
        .await
        .unwrap();
    store
        .save(&[playing(world, 2000, TIME + 50)], LONG)
        .await
        .unwrap();
    assert_eq!(held(store, &[(world, 2000)]).await, [false]);

    let created_again = [entry(key, TIME + 20, Some(TIME + 11))];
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
    WorldId(world): WorldId,
) {
    let before = [
        playing(0, 1, TIME),
        playing(world, 1, TIME + 1),
        playing(9, 1, TIME + 5),
        playing(0, 2, TIME),
    ];
    store.save(&before, LONG).await.unwrap();
    assert_eq!(
        store
            .last_logins(&[1, 2, 3].map(CharacterId))
            .await
            .unwrap(),
        [TIME + 5, TIME, 0].map(LoginId)
    );
    let deletion = [entry(
        RegistryKey::Character(CharacterId(1)),
        TIME + 5,
        Some(TIME + 5),
    )];
    store.merge(&deletion).await.unwrap();
    store.erase(&deletion).await.unwrap();
    store.save(&before, LONG).await.unwrap();
    assert_eq!(
        held(store, &[(0, 1), (world, 1), (9, 1), (0, 2)]).await,
        [false, false, true, true]
    );
    assert_eq!(
        store.session(WorldId(world), CharacterId(1)).await.unwrap(),
        None
    );
}

pub(super) async fn only_idle_bots_expire(store: &dyn Store, WorldId(world): WorldId) {
    let bot = bot_login(TIME + 99);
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
        store
            .last_logins(&[1, 2, 3].map(CharacterId))
            .await
            .unwrap(),
        [bot, TIME, TIME].map(LoginId)
    );
    store.expire_bots(Duration::ZERO).await.unwrap();
    assert_eq!(
        store
            .last_logins(&[1, 2, 3].map(CharacterId))
            .await
            .unwrap(),
        [0, TIME, TIME].map(LoginId)
    );
}

pub(super) async fn the_horizon_follows_the_newest_forgotten_tombstone(
    store: &dyn Store,
    WorldId(world): WorldId,
) {
    assert_eq!(store.horizon().await.unwrap().as_micros(), 0);
    for written_us in [TIME + 2, TIME + 1] {
        let tombstone = RegistryEntry {
            expires_at: Some(WorldTime::from_micros(written_us) + TOMBSTONE_LIFE),
            ..entry(RegistryKey::World(WorldId(world)), written_us, None)
        };
        store.forget(&[tombstone]).await.unwrap();
        assert_eq!(store.horizon().await.unwrap().as_micros(), TIME + 2);
    }
}
