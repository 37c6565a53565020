//! A packed pose: one character at one tick, packed once for every viewer and every zone.

use std::sync::Arc;
use throng_domain::{CharacterId, Epoch};
use throng_protocol::{AppearanceRef, Pose, ShortPose, Visibility};

#[derive(Clone, Debug)]
pub struct PackedPose {
    pub character: CharacterId,
    pub epoch: Epoch,
    pub pose: Pose,
    /// The character has logged out, or has been teleported to another world.
    pub is_gone: bool,
    /// The pose in its compact encoding, if it fits that.
    pub(crate) short: Option<ShortPose>,
    /// The encoded attributes and visibility, or None for the default ones.
    pub appearance: Option<Arc<[u8]>>,
}

impl PackedPose {
    pub fn new(character: CharacterId, epoch: Epoch, pose: Pose, is_gone: bool) -> Self {
        Self {
            character,
            epoch,
            pose,
            is_gone,
            short: ShortPose::of(&pose),
            appearance: None,
        }
    }

    /// An appearance that cannot be decoded hides the character.
    #[inline]
    pub fn appearance_ref(&self) -> AppearanceRef<'_> {
        let hidden = AppearanceRef {
            visibility: Visibility::Nobody,
            ..AppearanceRef::default()
        };
        AppearanceRef::decode(self.appearance.as_deref().unwrap_or_default()).unwrap_or(hidden)
    }

    #[inline]
    pub(crate) fn is_visible_to(&self, viewers_team: u32) -> bool {
        let appearance = self.appearance_ref();
        appearance.visibility.admits(appearance.team, viewers_team)
    }
}
