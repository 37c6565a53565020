//! Keeps what this host's zones have published lately, to answer `Query` and `Cast` and to rewind.

use super::ghosts;
use crate::state::publication::Publication;
use crate::state::settings::ZoneSettings;
use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use std::sync::Arc;
use throng_domain::messages::{PoseAnswer, PoseQuery, PoseSample};
use throng_domain::{CharacterId, Duration, WorldTime, ZoneId};
use throng_movement::Bounds;
use throng_replication::PackedPose;

/// A second of rewind, and the window before that.
const PUBLICATION_LIFE: Duration = Duration::from_millis(1500);
/// Every character is published within this time of any moment, unless its tick is late or it is
/// changing zones.
const WINDOW: Duration = Duration::from_millis(450);
/// A character's last packed pose stands for it this long, which outlasts a failover, a resume and
/// the move of an NPC to another gateway.
const LAST_POSE_LIFE: Duration = Duration::from_secs(6);

/// A packed pose, owned or borrowed, with where and when it was published.
#[derive(Clone, Copy)]
struct Sample<F> {
    packed: F,
    source: ZoneId,
    published_at: WorldTime,
}

#[derive(Default)]
pub(super) struct PoseHistory {
    /// Oldest first, each with its time.
    publications: VecDeque<(WorldTime, Arc<Publication>)>,
    last_poses: FxHashMap<CharacterId, Sample<PackedPose>>,
}

/// The part of the history that can answer one query. It shares the publications by reference, so
/// it is quick to take and can be read on another thread.
pub struct PoseExcerpt {
    query: PoseQuery,
    time: WorldTime,
    area: Bounds,
    publications: Vec<(WorldTime, Arc<Publication>)>,
    /// The last packed poses that match the query, but are too far from its time to be in
    /// `publications`.
    stale_poses: Vec<Sample<PackedPose>>,
}

impl PoseHistory {
    pub(super) fn keep(&mut self, now: WorldTime, publication: Arc<Publication>) {
        self.expire_publications(now);
        for packed in publication.packed_poses() {
            let last = self.last_poses.get(&packed.character);
            if last.is_none_or(|last| last.packed.epoch <= packed.epoch) {
                let sample = Sample {
                    packed: packed.clone(),
                    source: publication.source,
                    published_at: now,
                };
                self.last_poses.insert(packed.character, sample);
            }
        }
        self.publications.push_back((now, publication));
    }

    fn expire_publications(&mut self, now: WorldTime) {
        while self
            .publications
            .front()
            .is_some_and(|(time, _)| *time + PUBLICATION_LIFE < now)
        {
            self.publications.pop_front();
        }
    }

    pub(super) fn expire(&mut self, now: WorldTime) {
        self.expire_publications(now);
        self.last_poses
            .retain(|_, last| now < last.published_at + LAST_POSE_LIFE);
    }

    /// The packed poses that `zone` has published in the last moments, newest first.
    pub(super) fn latest_poses(
        &self,
        now: WorldTime,
        zone: ZoneId,
    ) -> impl Iterator<Item = &PackedPose> {
        self.publications
            .iter()
            .rev()
            .take_while(move |(time, _)| *time + WINDOW >= now)
            .filter(move |(_, publication)| publication.source == zone)
            .flat_map(|(_, publication)| publication.packed_poses())
    }

    pub(super) fn excerpt(
        &self,
        now: WorldTime,
        settings: ZoneSettings,
        query: PoseQuery,
    ) -> PoseExcerpt {
        let time = query.time.unwrap_or(now);
        let area = Bounds::around(query.area.into_iter().flatten().map(Into::into));

        let mut publications = Vec::new();
        for (published_at, publication) in &self.publications {
            let source = publication.source;
            let is_near =
                || source.world == query.world && settings.character_bounds(source).touches(&area);
            if published_at.abs_diff(time) <= WINDOW && (!query.characters.is_empty() || is_near())
            {
                publications.push((*published_at, publication.clone()));
            }
        }

        let is_stale = |last: &&Sample<PackedPose>| {
            last.published_at.abs_diff(time) > WINDOW && now < last.published_at + LAST_POSE_LIFE
        };
        let is_in_area = |last: &&Sample<PackedPose>| {
            last.source.world == query.world && is_inside(&last.packed, &area)
        };
        let in_area = self.last_poses.values().filter(is_stale).filter(is_in_area);
        let named = query
            .characters
            .iter()
            .filter_map(|character| self.last_poses.get(character))
            .filter(is_stale);
        PoseExcerpt {
            stale_poses: in_area.chain(named).cloned().collect(),
            query,
            time,
            area,
            publications,
        }
    }
}

/// One character's samples on either side of the query's time.
#[derive(Default)]
struct Bracket<'a> {
    before: Option<Sample<&'a PackedPose>>,
    after: Option<Sample<&'a PackedPose>>,
}

impl PoseExcerpt {
    pub fn read(&self) -> PoseAnswer {
        let mut brackets = FxHashMap::<CharacterId, Bracket>::default();
        // Anyone who has been in the area at any time gets a bracket, so that an old pose inside it
        // never stands for a character that has left since.
        for sample in self.samples() {
            if sample.source.world == self.query.world && is_inside(sample.packed, &self.area) {
                brackets.entry(sample.packed.character).or_default();
            }
        }
        for &character in &self.query.characters {
            brackets.entry(character).or_default();
        }
        for stale in &self.stale_poses {
            brackets.entry(stale.packed.character).or_default();
        }

        for sample in self.samples() {
            let Some(bracket) = brackets.get_mut(&sample.packed.character) else {
                continue;
            };
            if self.shown_at(sample) <= self.time {
                bracket.before = Some(sample);
            } else if bracket.after.is_none() {
                bracket.after = Some(sample);
            }
        }

        let mut stale_samples = Vec::new();
        for stale in &self.stale_poses {
            let bracket = &brackets[&stale.packed.character];
            if bracket.before.is_none() && bracket.after.is_none() {
                stale_samples.push(Sample {
                    packed: &stale.packed,
                    source: stale.source,
                    published_at: stale.published_at,
                });
            }
        }
        let samples = brackets
            .into_values()
            .flat_map(|bracket| [bracket.before, bracket.after])
            .flatten();
        PoseAnswer {
            samples: encode(samples.collect()),
            stale_samples: encode(stale_samples),
        }
    }

    /// Oldest first.
    fn samples(&self) -> impl Iterator<Item = Sample<&PackedPose>> {
        self.publications
            .iter()
            .flat_map(|(published_at, publication)| {
                publication.packed_poses().map(|packed| Sample {
                    packed,
                    source: publication.source,
                    published_at: *published_at,
                })
            })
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
}

fn is_inside(packed: &PackedPose, area: &Bounds) -> bool {
    area.touches(&Bounds::around([packed.pose.feet()]))
}

fn encode(samples: Vec<Sample<&PackedPose>>) -> Vec<PoseSample> {
    let packed_poses: Vec<_> = samples.iter().map(|sample| sample.packed).collect();
    let pairs = ghosts::encode(&packed_poses).into_iter().zip(samples);
    pairs
        .map(|(ghost, sample)| PoseSample {
            ghost,
            source: sample.source,
            published_at: sample.published_at,
        })
        .collect()
}
