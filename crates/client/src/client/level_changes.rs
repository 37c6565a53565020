//! The half of [`Client`] that keeps up with its level: it has new versions fetched, and changes the
//! world as the owner reaches them.

use super::Client;
use crate::LevelProgress;
use crate::event::{Disconnect, Event};
use std::sync::Arc;
use throng_movement::World;
use throng_netcode::{ClientMessage, LevelSchedule, LevelVersion, Transmit};
use throng_protocol::WorldRef;

/// What the client has to do about the gateway's last schedule.
#[derive(Default)]
pub(super) struct LevelWork {
    /// Set whenever there may be something to fetch or to report.
    is_due: bool,
    has_reported_ready: bool,
    /// The last version that could not be loaded, and why.
    failure: Option<(u64, String)>,
    /// The last level that the game has been told that it needs.
    needed: Option<WorldRef>,
}

impl Client {
    /// Adds a level that the character may be teleported to, so that it need not be fetched.
    pub fn add_level(&mut self, level: Arc<World>) {
        self.levels.add_level(level, false);
        self.note_levels_changed();
    }

    /// The level that the character is in, without the game's objects. None until the first has been
    /// fetched.
    pub fn level(&self) -> Option<&Arc<World>> {
        let hash = self.levels.world_ref.level_hash;
        self.levels.loaded(hash).filter(|_| hash != 0)
    }

    /// Set while a level is being fetched: the first, one that the character has been teleported to,
    /// or a patch, which comes while play goes on.
    pub fn level_progress(&self) -> Option<LevelProgress> {
        self.fetcher.progress()
    }

    pub(super) fn read_schedule(&mut self, schedule: Box<LevelSchedule>) {
        self.levels.set_schedule(schedule);
        self.level_work.has_reported_ready = false;
        self.note_levels_changed();
    }

    fn note_levels_changed(&mut self) {
        self.level_work.is_due = true;
        if let Some(owner) = &mut self.owner {
            owner.set_world(self.levels.world.clone());
        }
    }

    /// Notes that the character cannot move without this level.
    pub(super) fn need_level(&mut self, world_ref: WorldRef) {
        if self.level_work.needed.replace(world_ref) != Some(world_ref) {
            let WorldRef { world, level_hash } = world_ref;
            self.events.push(Event::NeedsLevel { world, level_hash });
            self.level_work.is_due = true;
        }
    }

    /// Whether the owner has its level for a move at `world_us`.
    pub(super) fn has_level_for(&mut self, world_us: u64) -> bool {
        if self.levels.expire_earlier(world_us) {
            self.note_levels_changed();
        }
        let overdue = self.levels.overdue(world_us);
        match overdue {
            Some(world_ref) => self.need_level(world_ref),
            None => self.level_work.needed = None,
        }
        overdue.is_none()
    }

    /// Makes `world` the current one.
    pub(super) fn enter(&mut self, world_ref: WorldRef, world: Arc<World>) {
        let left = self.levels.world_ref;
        self.levels.enter(world_ref, world);
        if let Some(owner) = &mut self.owner {
            owner.set_world(self.levels.world.clone());
        }
        if left.world != world_ref.world {
            self.forget_far_proxies();
            self.proxies.forget_unannounced(&mut self.events);
            if self.owner.is_some() {
                let world = world_ref.world;
                self.events.push(Event::EnteredWorld { world });
            }
        }
        if left.level_hash != world_ref.level_hash {
            let level_hash = world_ref.level_hash;
            self.events.push(Event::LevelChanged { level_hash });
        }
    }

    /// Follows an owner whose last move has taken it to the next version.
    pub(super) fn follow_owner_to(&mut self, level_hash: u64) {
        let world_ref = WorldRef {
            level_hash,
            ..self.levels.world_ref
        };
        if world_ref != self.levels.world_ref
            && let Some(world) = self.levels.build(world_ref)
        {
            self.enter(world_ref, world);
        }
    }

    /// The most urgent version that the client lacks.
    fn wanted_version(&self) -> Option<LevelVersion> {
        let schedule = self
            .levels
            .schedule()
            .filter(|_| self.options.fetches_levels)?;
        let is_missing = |version: &&LevelVersion| {
            self.missing_level
                .is_some_and(|missing| missing.level_hash == version.hash)
        };
        let has_failed =
            |hash| matches!(self.level_work.failure, Some((failed, _)) if failed == hash);
        let earlier = schedule.earlier.as_ref().filter(is_missing);
        let mut versions = earlier
            .into_iter()
            .chain([&schedule.current])
            .chain(&schedule.staged);
        let wanted = versions.find(|it| !self.levels.has(it.hash) && !has_failed(it.hash));
        wanted.copied()
    }

    /// Does one update's work on fetching. Fails if a level that the owner needs cannot be loaded.
    pub(super) fn fetch_levels(
        &mut self,
        now_us: u64,
        transmit: &mut Transmit,
    ) -> Result<(), Disconnect> {
        if !self.level_work.is_due {
            return Ok(());
        }
        if let Some((hash, cause)) = &self.level_work.failure
            && self
                .level_work
                .needed
                .is_some_and(|it| it.level_hash == *hash)
            && !self.levels.has(*hash)
        {
            return Err(Disconnect::UnusableLevel(cause.clone()));
        }
        match self.wanted_version() {
            Some(version) => self.fetch(version, now_us, transmit),
            None => {
                self.fetcher.stop();
                self.level_work.is_due = false;
                self.report_ready();
            }
        }
        Ok(())
    }

    fn fetch(&mut self, version: LevelVersion, now_us: u64, transmit: &mut Transmit) {
        if self.fetcher.target() != Some(version.hash) {
            let same_geometry = self.levels.with_geometry_of(&version);
            self.fetcher.start(version, same_geometry);
        }
        let mut modes = self.levels.custom_modes();
        modes.extend(self.options.custom_modes.iter().cloned());
        match self.fetcher.advance(&modes) {
            Some(Ok(world)) => {
                self.levels.add_level(world, true);
                self.note_levels_changed();
            }
            Some(Err(error)) => self.level_work.failure = Some((version.hash, error.to_string())),
            None => {}
        }
        if let Some(connection) = self.gateway.as_mut().and_then(|it| it.connection())
            && let Some(request) = self.fetcher.request(now_us)
        {
            connection.request_chunks(now_us, &request, transmit);
        }
    }

    /// Tells the gateway that a push need not wait for this client.
    fn report_ready(&mut self) {
        if let Some(staged) = self.levels.schedule().and_then(|schedule| schedule.staged)
            && let Some(connection) = self.gateway.as_mut().and_then(|it| it.connection())
            && !self.level_work.has_reported_ready
        {
            let message = ClientMessage::LevelReady { hash: staged.hash };
            self.level_work.has_reported_ready =
                connection.queue_message(&message.encode()).is_ok();
        }
    }
}
