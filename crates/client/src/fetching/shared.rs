//! `SharedLevels` lets the clients of one process fetch each level once, and hold one copy of it.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, Weak};
use throng_movement::World;

/// While a client holds this, the others wait for it to fetch the level.
pub(super) struct Claim {
    _token: Arc<()>,
}

pub(super) enum Shared {
    Loaded(Arc<World>),
    Claimed(Claim),
}

#[derive(Debug, Default)]
struct Slot {
    world: Weak<World>,
    claim: Weak<()>,
}

/// Clones share their levels. A level is freed with the last client that has it.
#[derive(Clone, Debug, Default)]
pub struct SharedLevels(Arc<Mutex<BTreeMap<u64, Slot>>>);

impl SharedLevels {
    /// None while another client is fetching it.
    pub(super) fn get_or_claim(&self, hash: u64) -> Option<Shared> {
        let mut slots = self.0.lock().expect("no holder panics");
        let slot = slots.entry(hash).or_default();
        if let Some(world) = slot.world.upgrade() {
            return Some(Shared::Loaded(world));
        }
        (slot.claim.strong_count() == 0).then(|| {
            let token = Arc::new(());
            slot.claim = Arc::downgrade(&token);
            Shared::Claimed(Claim { _token: token })
        })
    }

    pub(super) fn insert(&self, world: &Arc<World>) {
        let mut slots = self.0.lock().expect("no holder panics");
        slots.retain(|_, slot| slot.world.strong_count() + slot.claim.strong_count() > 0);
        slots.entry(world.hash()).or_default().world = Arc::downgrade(world);
    }
}
