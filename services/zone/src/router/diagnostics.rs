//! What a host keeps for operators: recent corrections and spans, the times of ticks, and the
//! answers for the console's map and its page on one character.

use super::directory::Directory;
use super::ghosts;
use super::pose_history::PoseHistory;
use super::recent::RecentPerCharacter;
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Weak;
use throng_authority::CorrectionDetail;
use throng_domain::messages::{CorrectionRecord, Inspection, PathRecord, ZoneSurvey};
use throng_domain::{CharacterId, Duration, SpanRecord, WorldTime, ZoneId, ZoneLoad, micros};
use throng_navigation::Path;
use throng_replication::PackedPose;

const CORRECTIONS_PER_CHARACTER: usize = 16;
const MAX_CORRECTIONS: usize = 8192;
const SPANS_PER_CHARACTER: usize = 256;
const MAX_SPANS: usize = 4096;

/// Corrections and spans stay here after their character has left the host.
pub(super) struct Diagnostics {
    corrections: RecentPerCharacter<CorrectionRecord>,
    spans: RecentPerCharacter<SpanRecord>,
    paths: FxHashMap<CharacterId, Weak<Path>>,
    ticks_by_time: Vec<u64>,
}

impl Default for Diagnostics {
    fn default() -> Self {
        Self {
            corrections: RecentPerCharacter::new(CORRECTIONS_PER_CHARACTER, MAX_CORRECTIONS),
            spans: RecentPerCharacter::new(SPANS_PER_CHARACTER, MAX_SPANS),
            paths: FxHashMap::default(),
            ticks_by_time: Vec::new(),
        }
    }
}

impl Diagnostics {
    pub(super) fn keep_corrections(&mut self, now: WorldTime, corrections: &[CorrectionDetail]) {
        for correction in corrections {
            let replay = correction.replay.as_ref().map(|replay| replay.encode());
            let record = CorrectionRecord {
                time: now,
                reason: correction.reason.label().to_owned(),
                explanation: correction.explanation(),
                from: correction.from.to_array(),
                to: correction.to.to_array(),
                replay: replay.unwrap_or_default().into(),
            };
            self.corrections.push(correction.character, record);
        }
    }

    pub(super) fn keep_spans(&mut self, spans: Vec<SpanRecord>) {
        for span in spans {
            self.spans.push(span.character, span);
        }
    }

    pub(super) fn keep_paths(&mut self, paths: Vec<(CharacterId, Weak<Path>)>) {
        self.paths.extend(paths);
    }

    pub(super) fn forget_finished_paths(&mut self) {
        self.paths.retain(|_, path| path.strong_count() > 0);
    }

    pub(super) fn count_tick(&mut self, busy: Duration) {
        let index = ((micros(busy) as f64).log2() * 8.0).round() as usize;
        if self.ticks_by_time.len() <= index {
            self.ticks_by_time.resize(index + 1, 0);
        }
        self.ticks_by_time[index] += 1;
    }

    /// At each index i, how many ticks have taken about 2^(i/8) microseconds.
    pub(super) fn ticks_by_time(&self) -> &[u64] {
        &self.ticks_by_time
    }

    pub(super) fn inspect(
        &self,
        now: WorldTime,
        character: CharacterId,
        poses: &PoseHistory,
        directory: &Directory,
    ) -> Inspection {
        let zone = directory
            .authority(character)
            .map(|authority| authority.zone);
        let packed = zone.and_then(|zone| {
            present_poses(now, zone, poses, directory).find(|packed| packed.character == character)
        });
        let path = self.paths.get(&character).and_then(Weak::upgrade);
        let path = path.filter(|_| zone.is_some()).map(|path| PathRecord {
            points: path.points().map(|point| point.to_array()).collect(),
            reason: path.reason().to_owned(),
        });
        Inspection {
            path,
            ghost: ghosts::encode(packed.as_slice(), false).pop(),
            zone,
            link: directory.link(character),
            corrections: self.corrections.of(character).cloned().collect(),
            spans: self.spans.of(character).cloned().collect(),
        }
    }
}

/// Where the characters in the main world's occupied zones are.
pub(super) fn survey(
    now: WorldTime,
    loads: impl Iterator<Item = ZoneLoad>,
    poses: &PoseHistory,
    directory: &Directory,
) -> Vec<ZoneSurvey> {
    let occupied = loads.filter(|load| load.characters > 0);
    let surveys = occupied.map(|load| ZoneSurvey {
        zone: load.zone,
        busy_us_per_s: load.busy_us_per_s,
        characters: present_poses(now, load.zone, poses, directory)
            .map(|packed| (packed.character, packed.pose.feet_cm))
            .collect(),
    });
    surveys.collect()
}

/// The newest packed pose of each character that `zone` still has.
fn present_poses<'a>(
    now: WorldTime,
    zone: ZoneId,
    poses: &'a PoseHistory,
    directory: &'a Directory,
) -> impl Iterator<Item = &'a PackedPose> {
    let mut seen = FxHashSet::default();
    poses.latest_poses(now, zone).filter(move |packed| {
        let is_newest = seen.insert(packed.character);
        let authority = directory.authority(packed.character);
        is_newest && !packed.is_gone && authority.is_some_and(|authority| authority.zone == zone)
    })
}
