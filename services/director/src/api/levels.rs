//! `PushLevel` and `ListLevels` change and list the versions of levels.

use super::checks::{at_most, number, wrong};
use crate::game::Game;
use crate::game::levels::{WITHDRAWAL_STEP, level_entry, stage};
use throng_domain::registry::{EntryBody, LevelEntry, RegistryEntry, RegistryKey};
use throng_domain::{Duration, LevelId, LevelVersion, WorldTime};
use throng_movement::{MAX_LEVEL_BYTES, normalize_name};
use throng_rpc::v1::{
    EarlierVersion, ListLevelsResponse, ListedLevel, PushLevelRequest, PushLevelResponse, PushStage,
};
use tonic::Status;

/// Every service has every level in memory.
const MAX_LEVELS: usize = 256;
const MAX_NAME_BYTES: usize = 64;
const USUAL_WAIT_S: f64 = 600.0;
const MAX_WAIT_S: f64 = 3600.0;
/// A push fails if a zone host has not loaded it by then.
const HOSTS_TIMEOUT: Duration = Duration::from_secs(120);

/// A push that has been staged.
#[derive(Clone, Copy)]
pub struct Push {
    level: LevelId,
    entry_version: u64,
    began_at: WorldTime,
    hash: u64,
    previous_hash: u64,
    download_bytes: u64,
}

/// Checks the first message of a push. Returns the level's name, and how long to wait for players.
pub(crate) fn check_push(request: &PushLevelRequest) -> Result<(String, Duration), Status> {
    at_most("name", request.name.len(), MAX_NAME_BYTES, "bytes")?;
    if request.name.contains(char::is_control) {
        return Err(wrong("name", "has a control character"));
    }
    let bytes = usize::try_from(request.baked_level_bytes).unwrap_or(usize::MAX);
    at_most("baked_level_bytes", bytes, MAX_LEVEL_BYTES, "bytes")?;
    if request.hash.is_some() == (bytes > 0) {
        return Err(wrong(
            "baked_level_bytes",
            "or hash must be set, and not both",
        ));
    }
    let wait_s = number(
        "wait_s",
        request.wait_s.unwrap_or(USUAL_WAIT_S),
        0.0..=MAX_WAIT_S,
    )?;
    Ok((
        normalize_name(request.name.trim()),
        Duration::from_secs_f64(wait_s),
    ))
}

fn download_bytes(version: &LevelVersion, previous: Option<LevelVersion>) -> u64 {
    let has_geometry = previous.is_some_and(|it| it.geometry_hash == version.geometry_hash);
    let geometry_bytes = if has_geometry {
        0
    } else {
        version.geometry.bytes
    };
    u64::from(version.settings.bytes) + u64::from(geometry_bytes)
}

impl Game {
    /// The version of a level that has this `hash`, or else its current one.
    pub fn stored_version(&self, name: &str, hash: Option<u64>) -> Result<LevelVersion, Status> {
        let level = self.registry().level(LevelId::of(name));
        let Some(level) = level.filter(|level| level.current.is_some()) else {
            return Err(Status::not_found(format!(
                "name is {name:?}, and the cluster has no such level"
            )));
        };
        let mut versions = level.versions();
        let found = versions.find(|version| hash.is_none_or(|hash| version.hash == hash));
        found.copied().ok_or_else(|| {
            let hash = hash.unwrap_or_default();
            Status::not_found(format!(
                "hash is {hash:016x}, and the level has no such version"
            ))
        })
    }

    /// Returns the entry that stages a version whose parts the store has. Store it, and then pass
    /// it to [`Self::learn`].
    pub fn push_level(
        &mut self,
        now: WorldTime,
        name: &str,
        version: LevelVersion,
        players_wait: Duration,
    ) -> Result<(RegistryEntry, Push), Status> {
        let context = self.begin_call(now, "PushLevel", "", false)?;
        let id = LevelId::of(name);
        let registry = self.registry();
        let others = registry
            .levels()
            .filter(|(other, _, level)| *other != id && level.versions().next().is_some());
        if others.count() >= MAX_LEVELS {
            return Err(Status::resource_exhausted(format!(
                "name would be one more level than the limit of {MAX_LEVELS}"
            )));
        }
        let mut level = registry.level(id).cloned().unwrap_or(LevelEntry {
            name: name.to_owned(),
            ..LevelEntry::default()
        });
        let previous = level.current;
        stage(&mut level, version, now + players_wait);
        let body = EntryBody::Level(Box::new(level));
        let entry = context.entry(registry, RegistryKey::Level(id), body);
        let push = Push {
            level: id,
            entry_version: entry.version,
            began_at: now,
            hash: version.hash,
            previous_hash: previous.map_or(0, |previous| previous.hash),
            download_bytes: download_bytes(&version, previous),
        };
        Ok((entry, push))
    }

    /// How far a push has got. After an error, [`Self::withdraw`] it.
    pub fn follow_push(
        &mut self,
        now: WorldTime,
        push: &Push,
    ) -> Result<PushLevelResponse, Status> {
        self.follow_levels(now);
        let replaced = || Status::aborted("another push of the level has taken this one's place");
        let entry = self.registry().get(RegistryKey::Level(push.level));
        let (entry, level) = entry
            .and_then(|it| Some((it, it.level()?)))
            .ok_or_else(replaced)?;
        let mut response = PushLevelResponse {
            hash: push.hash,
            previous_hash: push.previous_hash,
            download_bytes: push.download_bytes,
            ..PushLevelResponse::default()
        };
        if level
            .current
            .is_some_and(|current| current.hash == push.hash)
        {
            response.time_us = level.since.as_micros();
            response.set_stage(if now < level.since {
                PushStage::Announced
            } else {
                PushStage::Done
            });
        } else if level
            .staged
            .is_some_and(|staged| staged.version.hash == push.hash)
        {
            let (progress, _) = self.push_progress(entry);
            if progress.loading_hosts > 0 && now >= push.began_at + HOSTS_TIMEOUT {
                return Err(Status::deadline_exceeded(
                    "a zone host has not loaded the level, so nothing has changed; its log has the cause",
                ));
            }
            response.loading_hosts = progress.loading_hosts;
            response.players = progress.players;
            response.loading_players = progress.loading_players;
            response.set_stage(PushStage::Loading);
        } else {
            return Err(replaced());
        }
        Ok(response)
    }

    /// Takes a push back, unless it has been announced or replaced.
    pub fn withdraw(&mut self, now: WorldTime, push: &Push) {
        if let Some(entry) = self.registry().get(RegistryKey::Level(push.level))
            && let Some(level) = entry.level().filter(|level| level.staged.is_some())
            && entry.version == push.entry_version
        {
            let level = LevelEntry {
                staged: None,
                ..level.clone()
            };
            self.learn(
                now,
                vec![level_entry(entry.version + WITHDRAWAL_STEP, 0, level)],
            );
        }
    }

    pub fn list_levels(&self, now: WorldTime) -> ListLevelsResponse {
        let mut levels = Vec::new();
        for (_, _, level) in self.registry().levels() {
            let in_force = level.in_force(now).copied();
            let announced = level.current.filter(|&current| Some(current) != in_force);
            let coming = level.staged.map(|staged| staged.version).or(announced);
            let earlier = level.history.iter().filter(|past| past.until <= now);
            let earlier = earlier.map(|past| EarlierVersion {
                hash: past.version.hash,
                until_us: past.until.as_micros(),
            });
            if in_force.or(coming).is_some() {
                levels.push(ListedLevel {
                    name: level.name.clone(),
                    hash: in_force.map_or(0, |version| version.hash),
                    download_bytes: in_force.map_or(0, |version| download_bytes(&version, None)),
                    coming_hash: coming.map_or(0, |version| version.hash),
                    earlier: earlier.collect(),
                });
            }
        }
        levels.sort_by(|a, b| a.name.cmp(&b.name));
        ListLevelsResponse { levels }
    }
}
