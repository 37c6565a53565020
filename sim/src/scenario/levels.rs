//! These methods push levels, as a director's gRPC service does, and show who has which version.

use crate::cluster::Cluster;
use throng_director::{Definition, Level, Push};
use throng_domain::{DirectorId, Duration, LevelId};
use throng_movement::LevelData;
use throng_rpc::v1::{PushLevelResponse, PushStage};
use tonic::Status;

/// A push that a director has staged, and not yet finished.
pub struct PendingPush {
    director: DirectorId,
    push: Push,
}

impl Cluster {
    /// Pushes a level, and runs until its worlds have changed over. Returns its hash.
    pub fn push_level(&mut self, name: &str, level: LevelData) -> u64 {
        let pending = self.begin_push(name, level, 600.0).unwrap();
        self.finish_push(&pending).unwrap().hash
    }

    /// Stores and stages a level. The push waits up to `wait_s` for players.
    pub fn begin_push(
        &mut self,
        name: &str,
        level: LevelData,
        wait_s: f64,
    ) -> Result<PendingPush, Status> {
        let level = Level::new(name, level, &self.setup.modes).unwrap();
        let director = self.director.running.as_mut();
        let Some(director) = director.filter(|it| self.store.is_reached_by(it.id)) else {
            return Err(Status::unavailable("the director or the store is down"));
        };
        self.store.level_parts.extend(level.parts());
        director.level_parts.extend(level.parts());
        director.sync_registry(&mut self.network, &mut self.store);
        let push = director.with_game(&mut self.network, |game, now| {
            let wait = Duration::from_secs_f64(wait_s);
            let (entry, push) = game.push_level(now, name, level.version, wait)?;
            self.store.registry.merge(entry.clone());
            game.learn(now, vec![entry]);
            game.add_level(now, &level);
            Ok::<_, Status>(push)
        })?;
        Ok(PendingPush {
            director: director.id,
            push,
        })
    }

    /// It fails if its director has crashed.
    pub fn poll_push(&mut self, pending: &PendingPush) -> Result<PushLevelResponse, Status> {
        if self.director.id() != Some(pending.director) {
            return Err(Status::unavailable("the director has crashed"));
        }
        self.with_game(|game, now| game.follow_push(now, &pending.push))
    }

    /// Runs until the push is done.
    pub fn finish_push(&mut self, pending: &PendingPush) -> Result<PushLevelResponse, Status> {
        loop {
            let progress = self.poll_push(pending)?;
            if progress.stage() == PushStage::Done {
                return Ok(progress);
            }
            self.run(0.01);
        }
    }

    /// Cuts a push off, as a caller that goes away does.
    pub fn cancel_push(&mut self, pending: &PendingPush) {
        _ = self.with_game(|game, now| {
            game.withdraw(now, &pending.push);
            Ok(())
        });
    }

    /// Replaces the director with one whose flags give this main level.
    pub fn restart_director_with(&mut self, level: LevelData) {
        let mut definition = Definition::new(level, self.setup.layout, &self.setup.modes).unwrap();
        definition.levels.extend(self.definition.levels.drain(1..));
        self.definition = definition;
        self.director.is_down = true;
        self.run_until(1.0, |cluster| cluster.director.running.is_none());
        self.director.is_down = false;
    }

    /// The hash of a level's version in force, by the store.
    pub fn stored_hash(&self, name: &str) -> Option<u64> {
        let level = self.store.registry.level(LevelId::of(name))?;
        Some(level.in_force(self.network.now())?.hash)
    }

    /// For each host, the hashes of the versions that it has in memory.
    pub fn hosts_levels(&self) -> Vec<Vec<u64>> {
        let hosts = self.hosts.values();
        hosts.map(|host| host.router.loaded_levels()).collect()
    }
}
