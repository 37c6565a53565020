//! A level's entry in the registry: which version holds, which have held, and which comes next.

use crate::time::WorldTime;
use std::time::Duration;
use throng_netcode::{EARLIER_VERSION_LIFE_US, LevelVersion};

const EARLIER_VERSION_LIFE: Duration = Duration::from_micros(EARLIER_VERSION_LIFE_US);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct LevelEntry {
    /// Empty for the main world's level.
    pub name: String,
    /// None until a new level's first version has been loaded, and once it has been removed.
    pub current: Option<LevelVersion>,
    /// When `current` takes effect. It is announced ahead.
    pub since: WorldTime,
    /// The versions that can be pushed back, newest first.
    pub history: Vec<PastVersion>,
    pub staged: Option<StagedVersion>,
    /// The checksum of the last version that came by a director's flags, if any has.
    pub flags_checksum: Option<[u8; 32]>,
    /// That director's `--revision`.
    pub flags_revision: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PastVersion {
    pub version: LevelVersion,
    pub until: WorldTime,
}

/// A version that hosts, gateways and clients load while play goes on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct StagedVersion {
    pub version: LevelVersion,
    /// It does not wait for players beyond this time.
    pub deadline: WorldTime,
}

impl LevelEntry {
    /// The version before `current`, while moves may still be made in it.
    pub fn earlier(&self, now: WorldTime) -> Option<&LevelVersion> {
        let past = self.history.first()?;
        (now < self.since + EARLIER_VERSION_LIFE).then_some(&past.version)
    }

    pub fn in_force(&self, now: WorldTime) -> Option<&LevelVersion> {
        let earlier = self.earlier(now).filter(|_| now < self.since);
        earlier.or(self.current.as_ref())
    }

    /// The versions that services must have loaded.
    pub fn in_use(&self, now: WorldTime) -> impl Iterator<Item = &LevelVersion> {
        let staged = self.staged.as_ref().map(|staged| &staged.version);
        self.current.iter().chain(staged).chain(self.earlier(now))
    }

    /// The versions that the store must keep.
    pub fn versions(&self) -> impl Iterator<Item = &LevelVersion> {
        let staged = self.staged.as_ref().map(|staged| &staged.version);
        let history = self.history.iter().map(|past| &past.version);
        self.current.iter().chain(staged).chain(history)
    }

    pub fn versions_mut(&mut self) -> impl Iterator<Item = &mut LevelVersion> {
        let staged = self.staged.as_mut().map(|staged| &mut staged.version);
        let history = self.history.iter_mut().map(|past| &mut past.version);
        self.current.iter_mut().chain(staged).chain(history)
    }

    /// When [`Self::in_force`] or [`Self::in_use`] next changes.
    pub fn next_change_at(&self, now: WorldTime) -> WorldTime {
        let mut times = [self.since, self.since + EARLIER_VERSION_LIFE].into_iter();
        times.find(|&time| now < time).unwrap_or(WorldTime::NEVER)
    }
}
