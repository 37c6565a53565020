//! A publication: the frames that one zone made of its own characters in one tick.

use throng_domain::ZoneId;
use throng_movement::Bounds;
use throng_protocol::Pose;
use throng_replication::Frame;

/// The zones of one host share a publication by reference.
#[derive(Default)]
pub(crate) struct Publication {
    pub(crate) source: ZoneId,
    pub(crate) frames: Vec<PublishedFrame>,
    /// The box around the source's players and chasing NPCs.
    pub(crate) observers: Bounds,
    /// Nobody is near enough to see these characters, so other hosts need no ghosts of them.
    pub(crate) is_unseen: bool,
}

pub(crate) struct PublishedFrame {
    pub(crate) frame: Frame,
    /// Where the character's frame before was. Whoever saw it there must learn where it went.
    pub(crate) previous_point: [f64; 2],
}

impl Publication {
    pub(crate) fn frames(&self) -> impl Iterator<Item = &Frame> {
        self.frames.iter().map(|published| &published.frame)
    }
}

/// A pose's x and z, in metres.
pub(crate) fn ground_point(pose: &Pose) -> [f64; 2] {
    [pose.feet_cm[0], pose.feet_cm[2]].map(|axis| f64::from(axis) / 100.0)
}
