//! A publication: the packed poses that one zone made of its own characters in one tick.

use throng_domain::ZoneId;
use throng_movement::Bounds;
use throng_protocol::Pose;
use throng_replication::PackedPose;

/// The zones of one host share a publication by reference.
#[derive(Default)]
pub(crate) struct Publication {
    pub(crate) source: ZoneId,
    pub(crate) packed_poses: Vec<PublishedPose>,
    /// The box around the source's players and chasing NPCs.
    pub(crate) observers: Bounds,
    /// Nobody is near enough to see these characters, so other hosts need no ghosts of them.
    pub(crate) is_unseen: bool,
}

pub(crate) struct PublishedPose {
    pub(crate) packed: PackedPose,
    /// Where the character was published before. Whoever saw it there must learn where it went.
    pub(crate) previous_point: [f64; 2],
}

impl PublishedPose {
    pub(crate) fn may_be_moving(&self) -> bool {
        let pose = &self.packed.pose;
        pose.velocity_cm_s != [0; 3]
            || pose.base.is_some()
            || self.packed.is_gone
            || ground_point(pose) != self.previous_point
    }
}

impl Publication {
    pub(crate) fn packed_poses(&self) -> impl Iterator<Item = &PackedPose> {
        self.packed_poses.iter().map(|published| &published.packed)
    }
}

/// A pose's x and z, in metres.
pub(crate) fn ground_point(pose: &Pose) -> [f64; 2] {
    [pose.feet_cm[0], pose.feet_cm[2]].map(|axis| f64::from(axis) / 100.0)
}
