//! A push has two steps. A version is *staged*, and everyone loads it while play goes on. Then any
//! director *announces* the time at which it takes effect.

use super::Game;
use crate::level::Level;
use std::collections::BTreeSet;
use throng_domain::messages::PushProgress;
use throng_domain::registry::{
    EntryBody, LevelEntry, PastVersion, RegistryEntry, RegistryKey, StagedVersion,
};
use throng_domain::{Duration, LevelId, LevelVersion, WorldTime};
use throng_worlds::LoadJob;

/// A change is announced this far ahead, which lets a client miss one copy of the news.
const LEAD: Duration = Duration::from_millis(500);
/// Moves that were made before one change have arrived before the next is announced.
const MIN_GAP: Duration = Duration::from_millis(500);
/// A push waits this long for a gateway that says nothing of it.
const GATEWAY_TIMEOUT: Duration = Duration::from_secs(30);
/// How many earlier versions can be pushed back.
const MAX_HISTORY: usize = 10;
/// The last other geometry is always kept. Older ones are, while they fit in this together.
const MAX_OLDER_GEOMETRY_BYTES: u64 = 8 << 20;

/// What each entry that follows a staging adds to its version. An announcement beats a withdrawal
/// that another director makes meanwhile, and any later call beats both.
pub(crate) const WITHDRAWAL_STEP: u64 = 1;
const ANNOUNCEMENT_STEP: u64 = 2;

pub(crate) fn level_entry(version: u64, request: u64, level: LevelEntry) -> RegistryEntry {
    RegistryEntry {
        key: RegistryKey::Level(LevelId::of(&level.name)),
        version,
        request,
        expires_at: None,
        body: Some(EntryBody::Level(Box::new(level))),
        erasure: None,
    }
}

/// Stages `version`, in place of any other. One that is current already needs no change.
pub(crate) fn stage(level: &mut LevelEntry, version: LevelVersion, deadline: WorldTime) {
    let is_current = level.current.is_some_and(|it| it.hash == version.hash);
    level.staged = (!is_current).then_some(StagedVersion { version, deadline });
}

/// Makes `version` the current one from `since` on, and keeps as many earlier ones as fit.
fn put_in_force(level: &mut LevelEntry, version: LevelVersion, since: WorldTime) {
    if let Some(replaced) = level.current.replace(version) {
        let past = PastVersion {
            version: replaced,
            until: since,
        };
        level.history.insert(0, past);
    }
    level.since = since;
    level.staged = None;
    let mut geometries = BTreeSet::from([version.geometry.hash]);
    let mut older_bytes = 0;
    level.history.retain(|past| {
        let geometry = past.version.geometry;
        if geometries.insert(geometry.hash) && geometries.len() > 2 {
            older_bytes += u64::from(geometry.bytes);
        }
        past.version.hash != version.hash && older_bytes <= MAX_OLDER_GEOMETRY_BYTES
    });
    level.history.truncate(MAX_HISTORY);
}

impl Game {
    /// Takes a version that has been loaded. It is dropped unless the registry has it in use.
    pub fn add_level(&mut self, now: WorldTime, level: &Level) {
        self.baked.insert(level.version.hash, level.baked.clone());
        self.worlds.add_version(level.world.clone());
        self.flag_levels.note_loaded(LevelId::of(&level.name));
        self.follow_levels(now);
        self.announce_loaded_levels(now);
    }

    /// The next version to load, and its level's name. Answer with [`Self::add_level`] or
    /// [`Self::load_failed`].
    pub fn take_load_job(&mut self, now: WorldTime) -> Option<(String, LevelVersion)> {
        let LoadJob { level, version, .. } = self.worlds.take_load_job(now)?;
        Some((self.registry().level(level)?.name.clone(), version))
    }

    /// It is tried again. One that `is_lost` will not load unless someone saves its parts again.
    pub fn load_failed(&mut self, now: WorldTime, name: &str, hash: u64, is_lost: bool) {
        self.worlds.load_failed(now, hash);
        let id = LevelId::of(name);
        let current = self.registry().level(id).and_then(|level| level.current);
        if is_lost && current.is_some_and(|current| current.hash == hash) {
            self.flag_levels.note_lost(now, id);
        }
    }

    /// Puts in force the versions whose time has come.
    pub fn follow_levels(&mut self, now: WorldTime) {
        if self.worlds.follow_levels(now).is_some() {
            let loaded = self.worlds.loaded();
            self.baked.retain(|hash, _| loaded.contains(hash));
        }
    }

    /// The sum of what gateways have said of a staged version, and whether all of them have it.
    pub(crate) fn push_progress(&self, entry: &RegistryEntry) -> (PushProgress, bool) {
        let mut total = PushProgress::default();
        let mut have_all = self.gateways.have_all_reported();
        for stream in self.gateways.streams.values() {
            let is_of_entry = |it: &&PushProgress| {
                RegistryKey::Level(it.level) == entry.key && it.entry_version == entry.version
            };
            let progress = stream.push_progress.iter().find(is_of_entry);
            let progress = progress.copied().unwrap_or_default();
            have_all &= progress.has_parts;
            total.loading_hosts = total.loading_hosts.max(progress.loading_hosts);
            total.players += progress.players;
            total.loading_players += progress.loading_players;
        }
        (total, have_all)
    }

    /// Announces each staged version that everyone has loaded.
    pub(super) fn announce_loaded_levels(&mut self, now: WorldTime) {
        let mut announcements = Vec::new();
        for (_, entry, level) in self.registry().levels() {
            let Some(StagedVersion { version, deadline }) = level.staged else {
                continue;
            };
            let (progress, have_all_gateways) = self.push_progress(entry);
            let staged_at = WorldTime::from_micros(entry.version);
            let is_ready = self.baked.contains_key(&version.hash)
                && (have_all_gateways || now >= staged_at + GATEWAY_TIMEOUT)
                && progress.loading_hosts == 0
                && (progress.loading_players == 0 || now >= deadline)
                && now >= level.since + MIN_GAP;
            if is_ready {
                let since = now + LEAD;
                let mut level = level.clone();
                put_in_force(&mut level, version, since);
                // Of several directors' announcements, the earliest holds.
                let request = u64::MAX - since.as_micros();
                announcements.push(level_entry(
                    entry.version + ANNOUNCEMENT_STEP,
                    request,
                    level,
                ));
                tracing::info!(
                    level = entry.level().map(|level| &level.name),
                    version = format!("{:016x}", version.hash),
                    late_players = progress.loading_players,
                    "a new version of a level takes effect"
                );
            }
        }
        if !announcements.is_empty() {
            self.learn(now, announcements);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use throng_domain::LevelPart;

    fn history_after(pushes: &[(u64, u64)], geometry_mb: u32) -> Vec<u64> {
        let mut level = LevelEntry::default();
        for &(hash, geometry_hash) in pushes {
            let version = LevelVersion {
                hash,
                geometry: LevelPart {
                    hash: geometry_hash,
                    bytes: geometry_mb << 20,
                },
                ..LevelVersion::default()
            };
            put_in_force(&mut level, version, WorldTime::ZERO);
        }
        level.history.iter().map(|past| past.version.hash).collect()
    }

    #[test]
    fn history_has_ten_versions_once_each_and_at_least_the_last_other_geometry() {
        let settings = Vec::from_iter((1..=12).map(|hash| (hash, 0)));
        assert!(history_after(&settings, 100).into_iter().eq((2..=11).rev()));
        let geometries = Vec::from_iter((1..=12).map(|hash| (hash, hash)));
        assert_eq!(history_after(&geometries, 100), [11]);
        // 8 MB hold two more of 3 MB.
        assert_eq!(history_after(&geometries, 3), [11, 10, 9]);
        assert_eq!(history_after(&[(1, 1), (2, 2), (1, 1)], 1), [2]);
    }
}
