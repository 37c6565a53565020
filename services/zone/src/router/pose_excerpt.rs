//! Answers one query from the part of the pose history that concerns it.

use super::ghosts;
use super::pose_index::{IndexedPublication, Sample, corners_cm, is_inside};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use std::sync::Arc;
use throng_domain::messages::{PoseAnswer, PoseQuery, PoseSample};
use throng_domain::{CharacterId, Duration, WorldTime, ZoneId, prefetch};
use throng_movement::Bounds;
use throng_replication::PackedPose;

/// Every character is published within this time of any moment, unless its tick is late or it is
/// changing zones.
pub(super) const WINDOW: Duration = Duration::from_millis(450);

/// It shares the publications by reference, so it is quick to take and can be read on another
/// thread.
pub struct PoseExcerpt {
    pub(super) query: PoseQuery,
    pub(super) time: WorldTime,
    pub(super) area: Bounds,
    /// Those that the query names, and those with a last pose in its area.
    pub(super) characters: BTreeSet<CharacterId>,
    /// The zones whose characters may be in the area.
    pub(super) zones_near: BTreeSet<ZoneId>,
    /// Those of `zones_near`, and of each zone that has lately had one of `characters`.
    pub(super) publications: Vec<Arc<IndexedPublication>>,
    /// Those of `characters`.
    pub(super) last_poses: Vec<Sample<PackedPose>>,
}

/// What has been found of one character.
#[derive(Default)]
struct Bracket<'a> {
    /// The samples on either side of the query's time, within the window.
    before: Option<Sample<&'a PackedPose>>,
    after: Option<Sample<&'a PackedPose>>,
    /// The newest sample outside the window.
    stale: Option<Sample<&'a PackedPose>>,
}

impl<'a> Bracket<'a> {
    fn offer_stale(&mut self, sample: Sample<&'a PackedPose>) {
        if self.stale.is_none_or(|held| sample.is_newer_than(held)) {
            self.stale = Some(sample);
        }
    }
}

impl PoseExcerpt {
    pub fn read(&self) -> PoseAnswer {
        let mut open = self.empty_brackets();
        let mut samples = Vec::new();
        let mut by_time = Vec::from_iter(&self.publications);
        by_time.sort_by_key(|indexed| indexed.published_at);
        // Newest first, so a character is done with at its first sample from before the time.
        for indexed in by_time.into_iter().rev() {
            if open.is_empty() {
                break;
            }
            for sample in samples_of(indexed, &open) {
                let character = sample.packed.character;
                let Some(bracket) = open.get_mut(&character) else {
                    continue;
                };
                self.offer(bracket, sample);
                if let Some(before) = bracket.before {
                    samples.push(before);
                    samples.extend(bracket.after);
                    open.remove(&character);
                }
            }
        }
        for last in &self.last_poses {
            if let Some(bracket) = open.get_mut(&last.packed.character) {
                bracket.offer_stale(last.as_ref());
            }
        }

        let mut stale_samples = Vec::new();
        for bracket in open.into_values() {
            match bracket.after {
                Some(after) => samples.push(after),
                None => stale_samples.extend(bracket.stale.filter(|&last| self.is_asked_for(last))),
            }
        }
        PoseAnswer {
            samples: encode(samples, self.query.omits_attributes),
            stale_samples: encode(stale_samples, self.query.omits_attributes),
        }
    }

    /// Anyone who has been in the area at any time gets a bracket, so that an old pose inside it
    /// never stands for a character that has left since.
    fn empty_brackets(&self) -> FxHashMap<CharacterId, Bracket<'_>> {
        let mut brackets = FxHashMap::default();
        let mut add = |character| {
            brackets.entry(character).or_default();
        };
        self.characters.iter().copied().for_each(&mut add);
        let corners_cm = corners_cm(&self.area);
        let publications = self.publications.iter();
        let near = publications.filter(|it| self.zones_near.contains(&it.publication.source));
        let runs = near.flat_map(|indexed| indexed.grid().near(corners_cm));
        let runs: Vec<_> = runs.inspect(|&run| prefetch(run)).collect();
        for place in runs.into_iter().flatten() {
            if place.is_between(corners_cm) {
                add(place.character);
            }
        }
        brackets
    }

    fn offer<'a>(&self, bracket: &mut Bracket<'a>, sample: Sample<&'a PackedPose>) {
        if sample.published_at.abs_diff(self.time) > WINDOW {
            bracket.offer_stale(sample);
        } else if self.shown_at(sample) <= self.time {
            bracket.before = Some(sample);
        } else {
            bracket.after = Some(sample);
        }
    }

    /// A rewind goes by what clients drew. They draw a pose at its stamp, but drop a character as
    /// soon as they hear that it has gone.
    fn shown_at(&self, sample: Sample<&PackedPose>) -> WorldTime {
        if self.query.time.is_some() && !sample.packed.is_gone {
            WorldTime::from_micros(sample.packed.pose.stamp.time_us())
        } else {
            sample.published_at
        }
    }

    fn is_asked_for(&self, sample: Sample<&PackedPose>) -> bool {
        let named = &self.query.characters;
        named.binary_search(&sample.packed.character).is_ok()
            || (sample.source.world == self.query.world && is_inside(sample.packed, &self.area))
    }
}

/// The publication's samples of `wanted` characters, newest first. It goes through whichever of the
/// two is shorter.
fn samples_of<'a>(
    indexed: &'a IndexedPublication,
    wanted: &FxHashMap<CharacterId, Bracket>,
) -> Vec<Sample<&'a PackedPose>> {
    if wanted.len() < indexed.len() {
        let found = wanted.keys().filter_map(|&id| indexed.find(id));
        return found.inspect(|sample| prefetch(sample.packed)).collect();
    }
    let all = indexed.samples().rev();
    all.filter(|sample| wanted.contains_key(&sample.packed.character))
        .collect()
}

fn encode(samples: Vec<Sample<&PackedPose>>, omits_attributes: bool) -> Vec<PoseSample> {
    let packed_poses: Vec<_> = samples.iter().map(|sample| sample.packed).collect();
    let pairs = ghosts::encode(&packed_poses, omits_attributes)
        .into_iter()
        .zip(samples);
    pairs
        .map(|(ghost, sample)| PoseSample {
            ghost,
            source: sample.source,
            published_at: sample.published_at,
        })
        .collect()
}
