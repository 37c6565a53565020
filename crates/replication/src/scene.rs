//! Everyone that one zone's players might see: its own characters and the ghosts of its neighbours'.

use crate::Sight;
use crate::grid::{Grid, Point};
use crate::news::{FOR_EVERYONE, News, Told};
use rustc_hash::FxHashMap;
use std::sync::Arc;
use throng_ownership::Epoch;
use throng_protocol::{AppearanceRef, Pose, ShortPose, Visibility};

/// A character that nobody has published for this long is dropped. It outlasts a failover or a resume.
const EXPIRY_US: u64 = 3_000_000;

/// One character at one tick. It is the same for every viewer and every zone.
#[derive(Clone, Debug)]
pub struct Frame {
    pub character: u64,
    pub epoch: Epoch,
    pub pose: Pose,
    /// It has left the world.
    pub is_gone: bool,
    pub(crate) short: Option<ShortPose>,
    /// Encoded, or none for the usual ones.
    pub appearance: Option<Arc<[u8]>>,
}

impl Frame {
    pub fn new(character: u64, epoch: Epoch, pose: Pose, is_gone: bool) -> Self {
        Self {
            character,
            epoch,
            pose,
            is_gone,
            short: ShortPose::of(&pose),
            appearance: None,
        }
    }

    /// Looks that cannot be read hide it.
    #[inline]
    pub fn appearance_ref(&self) -> AppearanceRef<'_> {
        let hidden = AppearanceRef {
            visibility: Visibility::Nobody,
            ..AppearanceRef::default()
        };
        AppearanceRef::decode(self.appearance.as_deref().unwrap_or_default()).unwrap_or(hidden)
    }

    #[inline]
    pub(crate) fn is_visible_to(&self, team: u32) -> bool {
        let AppearanceRef {
            visibility,
            team: own_team,
            ..
        } = self.appearance_ref();
        visibility.admits(own_team, team)
    }
}

pub(crate) fn point_of(pose: &Pose) -> Point {
    pose.feet_cm.map(|axis| axis as f32)
}

pub(crate) struct Entry {
    pub(crate) frame: Frame,
    /// Raised when the character leaves, so that views can tell that their index is stale.
    pub(crate) generation: u16,
    published_at_us: u64,
    /// Raised when its looks change.
    pub(crate) edition: u8,
    /// Views have yet to hear of that, or that it has left.
    concerns_everyone: bool,
}

pub struct Scene {
    pub(crate) entries: Vec<Entry>,
    /// By entry. Views read all of this and few of those, so it is kept small and apart.
    pub(crate) news: Vec<News>,
    told: Vec<Told>,
    ticks: usize,
    pub(crate) grid: Grid,
    indices: FxHashMap<u64, u32>,
    free: Vec<u32>,
}

impl Scene {
    /// For a square of the ground plane that holds most of what will be published.
    pub fn new(corner_m: [f64; 2], side_m: f64, view_radius_m: f64) -> Self {
        let cm = |metres: f64| (metres * 100.0) as f32;
        let grid = Grid::new(corner_m.map(cm), cm(side_m), cm(view_radius_m / 2.0));
        let (entries, news, told, indices, free) = Default::default();
        Self {
            entries,
            news,
            told,
            ticks: 0,
            grid,
            indices,
            free,
        }
    }

    /// How many characters it holds, counting those that have just left.
    pub fn characters(&self) -> usize {
        self.indices.len()
    }

    pub fn pose_of(&self, character: u64) -> Option<&Pose> {
        let frame = &self.entries[self.index_of(character)? as usize].frame;
        (!frame.is_gone).then_some(&frame.pose)
    }

    pub(crate) fn index_of(&self, character: u64) -> Option<u32> {
        self.indices.get(&character).copied()
    }

    /// Takes `frame` unless a newer one is held. A character that is not held yet is added only if `is_wanted`.
    pub fn publish(&mut self, now_us: u64, frame: &Frame, is_wanted: impl FnOnce() -> bool) {
        if let Some(index) = self.index_of(frame.character) {
            let entry = &mut self.entries[index as usize];
            let rank = |frame: &Frame| (frame.epoch, frame.is_gone, frame.pose.stamp);
            if rank(frame) >= rank(&entry.frame) {
                // One that has left keeps its entry until that expires, so that late frames cannot bring it back.
                entry.generation = entry.generation.wrapping_add(frame.is_gone.into());
                let appearance_differs = entry.frame.appearance != frame.appearance;
                entry.edition = entry.edition.wrapping_add(appearance_differs.into());
                entry.concerns_everyone |= frame.is_gone || appearance_differs;
                (entry.frame, entry.published_at_us) = (frame.clone(), now_us);
            }
        } else if is_wanted() {
            let index = self.free.pop().unwrap_or(self.entries.len() as u32);
            match self.entries.get_mut(index as usize) {
                Some(entry) => (entry.frame, entry.published_at_us) = (frame.clone(), now_us),
                None => self.entries.push(Entry {
                    frame: frame.clone(),
                    edition: 0,
                    generation: 0,
                    published_at_us: now_us,
                    concerns_everyone: false,
                }),
            }
            match self.told.get_mut(index as usize) {
                Some(told) => *told = Told::new(now_us, frame.pose),
                None => self.told.push(Told::new(now_us, frame.pose)),
            }
            self.indices.insert(frame.character, index);
        }
    }

    /// Call once a tick, after publishing and before any view is written.
    pub fn prepare(&mut self, now_us: u64, sight: &Sight) {
        self.ticks += 1;
        self.news.clear();
        let all = self
            .entries
            .iter_mut()
            .zip(&mut self.told)
            .zip(sight.cadence().at(self.ticks));
        for (index, ((entry, told), turns)) in (0..).zip(all) {
            if now_us >= entry.published_at_us.saturating_add(EXPIRY_US) {
                (
                    entry.frame.is_gone,
                    entry.concerns_everyone,
                    entry.published_at_us,
                ) = (true, true, u64::MAX);
                entry.generation = entry.generation.wrapping_add(1);
                self.indices.remove(&entry.frame.character);
                self.free.push(index);
            }
            let news = if entry.frame.is_gone {
                0
            } else {
                told.news(now_us, &entry.frame.pose, turns)
            };
            self.news
                .push(if std::mem::take(&mut entry.concerns_everyone) {
                    FOR_EVERYONE
                } else {
                    news
                });
        }
        let present = self
            .entries
            .iter()
            .zip(0..)
            .filter(|(entry, _)| !entry.frame.is_gone);
        self.grid
            .rebuild(present.map(|(entry, index)| (point_of(&entry.frame.pose), index)));
    }
}
