//! The store's tests share these values and helpers.

use crate::store::Store;
use std::time::Duration;
use throng_domain::registry::{Erasure, RegistryEntry, RegistryKey};
use throng_domain::{
    CharacterId, Checkpoint, Epoch, GatewayId, LoginId, Record, WorldId, WorldTime, ZoneId,
};

pub(super) const LONG: Duration = Duration::from_secs(600);
pub(super) const SHORT: Duration = Duration::from_millis(20);
/// A time in 2027 in microseconds, as logins and versions are.
pub(super) const TIME: u64 = 1_800_000_000_000_000;
pub(super) const CHARACTER: CharacterId = CharacterId(u64::MAX);

/// A checkpoint of [`CHARACTER`].
pub(super) fn checkpoint(
    world: WorldId,
    [login, resume, gateway, hop]: [u32; 4],
    sequence: u64,
    is_playing: bool,
) -> Checkpoint {
    let epoch = Epoch {
        // Above 2^53, so that a script which reads it as a double loses digits.
        login: LoginId((1 << 60) + u64::from(login)),
        resume,
        gateway: GatewayId(gateway),
        hop,
    };
    let record = Record {
        character: CHARACTER,
        epoch,
        zone: ZoneId {
            world,
            x: -1,
            z: 2,
            actor: 0,
        },
        sequence,
        state: vec![0, 255, 13, 10].into(),
        ..Record::default()
    };
    Checkpoint { record, is_playing }
}

pub(super) fn playing(world: u32, character: u64, login: u64) -> Checkpoint {
    let mut record = Record {
        character: CharacterId(character),
        ..Record::default()
    };
    record.epoch.login = LoginId(login);
    record.zone.world = WorldId(world);
    Checkpoint {
        record,
        is_playing: true,
    }
}

pub(super) fn bot_login(time_us: u64) -> u64 {
    LoginId::bot(WorldTime::from_micros(time_us)).0
}

pub(super) fn entry(key: RegistryKey, version: u64, erases_before: Option<u64>) -> RegistryEntry {
    RegistryEntry {
        key,
        version,
        request: 0,
        expires_at: None,
        body: None,
        erasure: erases_before.map(|before| Erasure { first: 0, before }),
    }
}

/// Whether each pair of a world and a character has a record.
pub(super) async fn held(store: &dyn Store, ids: &[(u32, u64)]) -> Vec<bool> {
    let mut held = Vec::new();
    for &(world, character) in ids {
        let record = store.record(WorldId(world), CharacterId(character)).await;
        held.push(record.unwrap().is_some());
    }
    held
}

pub(super) async fn eventually(mut holds: impl AsyncFnMut() -> bool) {
    let wait = async {
        while !holds().await {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(30), wait)
        .await
        .expect("the condition never held");
}
