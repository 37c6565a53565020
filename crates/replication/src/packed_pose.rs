//! A packed pose: one character at one tick, packed once for every viewer and every zone.

use std::sync::Arc;
use throng_domain::{CharacterId, Epoch};
use throng_grid::Point;
use throng_protocol::{Appearance, AppearanceRef, Pose, ShortPose};

pub(crate) fn point_of(pose: &Pose) -> Point {
    pose.feet_cm.map(|axis| axis as f32)
}

#[derive(Clone, Debug)]
pub struct PackedPose {
    pub character: CharacterId,
    pub epoch: Epoch,
    pub pose: Pose,
    /// The character has logged out, or has been teleported to another world.
    pub is_gone: bool,
    /// The pose in its compact encoding, if it fits that.
    pub(crate) short: Option<ShortPose>,
    /// The encoded appearance, or None for the default one.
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

    #[inline]
    pub(crate) fn appearance_ref(&self) -> AppearanceRef<'_> {
        AppearanceRef(self.appearance.as_deref().unwrap_or_default())
    }

    pub fn appearance_without_attributes(&self) -> Appearance {
        self.appearance_ref().split().unwrap_or_default().0
    }

    #[inline]
    pub(crate) fn is_visible_to(&self, viewers_team: u32) -> bool {
        self.appearance_ref().is_visible_to(viewers_team)
    }
}
