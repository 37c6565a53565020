//! What a zone keeps while it has rigid bodies.

use rustc_hash::FxHashMap;
use throng_domain::{CharacterId, Duration, Rect, WorldTime};
use throng_physics::Physics;

/// A slow body that has been recalled, as when its gateway has died, stays in the physics for this
/// long. What lies on it would otherwise fall before it is attached again.
const LINGER: Duration = Duration::from_secs(10);
const MAX_LINGERING_M_S: f64 = 1.0;

pub(crate) struct Bodies {
    pub(crate) physics: Physics,
    pub(crate) advanced_to: WorldTime,
    /// The bodies that are no longer entities, and until when each stays.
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

    /// Notes that these bodies are no longer entities. They may be attached again soon.
    pub(crate) fn dismiss(&mut self, now: WorldTime, removed: Vec<CharacterId>) {
        for id in removed {
            let motion = self.physics.motion_of(id.0);
            if motion.is_some_and(|motion| motion.velocity.length() < MAX_LINGERING_M_S) {
                self.lingering.insert(id, now + LINGER);
            } else {
                self.physics.remove_body(id.0);
            }
        }
    }

    /// Takes out the awake ones of those that are being handed off. A zone that moves to another
    /// host hands off its sleepers over several ticks, so they stay to hold up the rest.
    pub(crate) fn hand_off(&mut self, leavers: Vec<CharacterId>) {
        for CharacterId(id) in leavers {
            if self.physics.motion_of(id).is_some_and(|it| !it.is_asleep) {
                self.physics.remove_body(id);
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
