//! What a director asks a zone host about its characters, and the answers.

use super::ghosts::Ghost;
use super::host_stream::LinkQuality;
use crate::ids::{CharacterId, WorldId};
use crate::time::WorldTime;
use crate::trace::SpanRecord;
use crate::zone::{SquareRange, ZoneGrid, ZoneId};
use bytes::Bytes;
use std::time::Duration;

/// A character's last pose stands for it this long, which outlasts a failover, a resume and the
/// move of an NPC to another gateway.
pub const LAST_POSE_LIFE: Duration = Duration::from_secs(6);
/// Covers how far a character strays from its zone before its handoff.
const STRAY_M: f64 = 16.0;

/// Asks what a host published of some characters around a moment of the last second.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PoseQuery {
    /// Characters to find in any world, in rising order.
    pub characters: Vec<CharacterId>,
    /// The world that `area` is in.
    pub world: WorldId,
    /// Also finds whoever has its feet between these two corners.
    pub area: Option<[[f64; 3]; 2]>,
    /// A past time, which goes by the poses' stamps. None is now.
    pub time: Option<WorldTime>,
    /// The asker has no use for attributes, which can be most of an answer.
    pub omits_attributes: bool,
}

impl PoseQuery {
    /// The squares whose characters may be in the area, if there is one.
    pub fn squares(&self, grid: ZoneGrid) -> Option<SquareRange> {
        let [[min_x, _, min_z], [max_x, _, max_z]] = self.area?;
        let min = [min_x - STRAY_M, min_z - STRAY_M];
        let max = [max_x + STRAY_M, max_z + STRAY_M];
        Some(grid.squares_between(self.world, min, max))
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PoseAnswer {
    /// For each character, its last pose up to the time and its first pose after it.
    pub samples: Vec<PoseSample>,
    /// The newest pose of each character that the host has not published around that time. Such a
    /// character may have moved on to another host.
    pub stale_samples: Vec<PoseSample>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PoseSample {
    pub ghost: Ghost,
    pub source: ZoneId,
    pub published_at: WorldTime,
}

/// Where one zone's characters are, for the console's map.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ZoneSurvey {
    pub zone: ZoneId,
    pub busy_us_per_s: u32,
    /// Each character, with the position of its feet in centimetres.
    pub characters: Vec<(CharacterId, [i32; 3])>,
}

/// What a host knows of one character, whether or not it still has it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Inspection {
    /// Set only while the host has the character.
    pub ghost: Option<Ghost>,
    /// Set only while the host has the character.
    pub zone: Option<ZoneId>,
    pub link: Option<LinkQuality>,
    pub corrections: Vec<CorrectionRecord>,
    pub spans: Vec<SpanRecord>,
    pub path: Option<PathRecord>,
}

/// The path that an NPC is on, from where it was planned.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PathRecord {
    pub points: Vec<[f64; 3]>,
    /// Empty if the path is complete.
    pub reason: String,
}

/// One correction of a client, as `throng explain` shows it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CorrectionRecord {
    pub time: WorldTime,
    pub reason: String,
    pub explanation: String,
    /// Where the client said that its feet were.
    pub from: [f64; 3],
    /// Where the authority put them.
    pub to: [f64; 3],
    /// The encoded moves that led to a large correction. Empty for a small one.
    pub replay: Bytes,
}
