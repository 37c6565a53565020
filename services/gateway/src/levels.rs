//! `Levels` holds the parts of levels that clients download, and follows how far each push has got.

use crate::hosts::HostLinks;
use bytes::Bytes;
use std::collections::BTreeMap;
use throng_domain::messages::PushProgress;
use throng_domain::registry::Registry;
use throng_domain::{Duration, LevelId, LevelPart, LevelVersion, WorldId, WorldTime};
use throng_netcode::{CHUNK_BYTES, Chunk, LevelSchedule};

/// Players who came after a push began are waited for until this long after the others. Under steady
/// logins, somebody is always loading.
const LATECOMERS_WAIT: Duration = Duration::from_secs(10);

/// A player in a world whose level has a staged version.
pub(crate) struct Waiter {
    pub(crate) level: LevelId,
    pub(crate) connected_at: WorldTime,
    pub(crate) is_loading: bool,
}

struct Push {
    entry_version: u64,
    began_at: WorldTime,
    /// When a player who was here as it began was last found loading.
    held_up_at: WorldTime,
}

#[derive(Default)]
pub(crate) struct Levels {
    /// By their hashes.
    parts: BTreeMap<u64, Bytes>,
    /// Counts the changes after which clients may need a new schedule.
    edition: u32,
    /// When the parts in use next change.
    review_at: WorldTime,
    pushes: BTreeMap<LevelId, Push>,
}

impl Levels {
    pub(crate) fn edition(&self) -> u32 {
        self.edition
    }

    /// Notes that a level's entry in the registry is new.
    pub(crate) fn note_entry(&mut self, now: WorldTime, registry: &Registry) {
        self.edition = self.edition.wrapping_add(1);
        self.review_at = now;
        let mut earlier = std::mem::take(&mut self.pushes);
        for (id, entry, _) in registry.levels().filter(|(.., it)| it.staged.is_some()) {
            let known = earlier.remove(&id);
            let known = known.filter(|push| push.entry_version == entry.version);
            let push = known.unwrap_or(Push {
                entry_version: entry.version,
                began_at: now,
                held_up_at: now,
            });
            self.pushes.insert(id, push);
        }
    }

    /// The parts that the gateway should hold, if they may have changed since the last call.
    pub(crate) fn take_wanted(
        &mut self,
        now: WorldTime,
        registry: &Registry,
    ) -> Option<Vec<LevelPart>> {
        if now < self.review_at {
            return None;
        }
        let changes = registry.levels().map(|(.., it)| it.next_change_at(now));
        self.review_at = changes.min().unwrap_or(WorldTime::NEVER);
        Some(registry.parts_in_use(now))
    }

    pub(crate) fn set_parts(&mut self, parts: BTreeMap<u64, Bytes>) {
        self.parts = parts;
        self.edition = self.edition.wrapping_add(1);
    }

    fn has(&self, version: &LevelVersion) -> bool {
        let mut parts = version.parts().into_iter();
        parts.all(|part| self.parts.contains_key(&part.hash))
    }

    /// What to tell a client in `world`. It hears of a staged version once it can download that.
    pub(crate) fn schedule(
        &self,
        now: WorldTime,
        registry: &Registry,
        world: WorldId,
    ) -> Option<LevelSchedule> {
        let id = registry.level_of(world)?;
        let level = registry.level(id)?;
        let staged = level.staged.map(|staged| staged.version);
        Some(LevelSchedule {
            world: world.0,
            level: id.0,
            current: level.current?,
            since_us: level.since.as_micros(),
            earlier: level.earlier(now).copied(),
            staged: staged.filter(|version| self.has(version)),
        })
    }

    pub(crate) fn chunk(&self, part: u64, index: u32) -> Option<Chunk<'_>> {
        let mut chunks = self.parts.get(&part)?.chunks(CHUNK_BYTES);
        let bytes = chunks.nth(index as usize)?;
        Some(Chunk { part, index, bytes })
    }

    /// Who has yet to load each staged version.
    pub(crate) fn progress(
        &mut self,
        now: WorldTime,
        registry: &Registry,
        hosts: &HostLinks,
        waiters: impl Iterator<Item = Waiter>,
    ) -> Vec<PushProgress> {
        if self.pushes.is_empty() {
            return Vec::new();
        }
        let mut progress = BTreeMap::new();
        for (id, entry, level) in registry.levels() {
            if let Some(staged) = level.staged {
                let of_level = PushProgress {
                    level: id,
                    entry_version: entry.version,
                    has_parts: self.has(&staged.version),
                    loading_hosts: hosts.count_lacking(now, staged.version.hash) as u32,
                    ..PushProgress::default()
                };
                progress.insert(id, of_level);
            }
        }
        for waiter in waiters {
            let push = self.pushes.get_mut(&waiter.level);
            let Some((push, progress)) = push.zip(progress.get_mut(&waiter.level)) else {
                continue;
            };
            if waiter.is_loading && waiter.connected_at <= push.began_at {
                push.held_up_at = now;
            }
            let is_awaited = waiter.is_loading && now < push.held_up_at + LATECOMERS_WAIT;
            progress.players += 1;
            progress.loading_players += u32::from(is_awaited);
        }
        progress.into_values().collect()
    }
}
