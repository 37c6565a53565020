//! What a zone keeps while it has rigid bodies.

use rustc_hash::FxHashMap;
use throng_domain::{CharacterId, Duration, Rect, WorldTime};
use throng_physics::Physics;

/// A sleeping body that has been recalled, as when its gateway has died, stays in the physics for
/// this long. What lies on it would otherwise fall before it is attached again.
const LINGER: Duration = Duration::from_secs(3);

pub(crate) struct Bodies {
    pub(crate) physics: Physics,
    pub(crate) advanced_to: WorldTime,
    /// The sleeping bodies that are no longer entities, and until when each stays.
    lingering: FxHashMap<CharacterId, WorldTime>,
}

impl Bodies {
    pub(crate) fn new(area: Rect, now: WorldTime) -> Self {
        Self {
            physics: Physics::new(area),
            advanced_to: now,
            lingering: FxHashMap::default(),
        }
    }

    /// Notes that the zone is no longer the authority over these bodies.
    pub(crate) fn dismiss(
        &mut self,
        now: WorldTime,
        removed: impl IntoIterator<Item = CharacterId>,
    ) {
        for id in removed {
            if self.physics.is_asleep(id.0) {
                self.lingering.insert(id, now + LINGER);
            } else {
                self.physics.remove_body(id.0);
            }
        }
    }

    /// Takes out the lingering bodies whose time is up, unless one `has_returned`.
    pub(crate) fn drop_lingering(
        &mut self,
        now: WorldTime,
        has_returned: impl Fn(CharacterId) -> bool,
    ) {
        for (id, _) in self.lingering.extract_if(|_, until| now >= *until) {
            if !has_returned(id) {
                self.physics.remove_body_and_wake(id.0);
            }
        }
    }
}
