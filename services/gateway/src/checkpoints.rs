//! The checkpoint queue decides which checkpoints are written, which are dropped, and which are
//! written again after an error or a failover of the store.

use crate::metrics::Metrics;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::VecDeque;
use throng_domain::registry::{Registry, RegistryKey, is_outdated, may_have_missed};
use throng_domain::{CharacterId, Checkpoint, Duration, WorldId, WorldTime};

/// How many checkpoints may wait for a store that is down. As many again are kept for a failover.
const MAX_CHECKPOINTS: usize = 200_000;
/// For how long a primary may take writes that its successor lacks. Sentinel usually gives it 30 s.
const KEEP_FOR_FAILOVER: Duration = Duration::from_secs(300);

#[derive(Clone)]
pub struct QueuedCheckpoint {
    pub checkpoint: Checkpoint,
    /// When the registry that the checkpoint was checked against was last known to be complete.
    pub(crate) registry_synced_at: Option<WorldTime>,
}

impl QueuedCheckpoint {
    /// Whether [`Self::may_be_deleted`] depends on the store's horizon. If not, it is false.
    pub fn needs_horizon(&self, now: WorldTime) -> bool {
        self.registry_synced_at
            .is_some_and(|synced_at| is_outdated(synced_at, now))
    }

    /// Whether the store may have forgotten a deletion of this record, of which the gateway never
    /// heard. The checkpoint may then update a stored record, but must not create one.
    pub fn may_be_deleted(&self, now: WorldTime, horizon: WorldTime) -> bool {
        self.needs_horizon(now)
            && self.checkpoint.record.epoch.login.0 < horizon.as_micros()
            && self
                .registry_synced_at
                .is_some_and(|synced_at| may_have_missed(synced_at, horizon))
    }

    fn rank(&self) -> impl Ord + use<> {
        (self.checkpoint.record.rank(), !self.checkpoint.is_playing)
    }
}

/// A gateway fills the queue, and a writer empties it at the store's own pace.
pub struct CheckpointQueue {
    /// The newest checkpoint for each world and character, as the store keeps them.
    waiting: FxHashMap<(WorldId, CharacterId), QueuedCheckpoint>,
    writing: Vec<QueuedCheckpoint>,
    /// Sessions' last checkpoints, with when they were written. If a failover loses one, no later
    /// checkpoint makes up for it.
    written_last: VecDeque<(WorldTime, QueuedCheckpoint)>,
    /// The store's count of connections, at the last batch.
    connections: u64,
    /// The count has changed, and the sessions have yet to hear of it.
    pub(crate) has_reconnected: bool,
    /// The last change of the registry that has been checked for deletions.
    seen_change: u64,
    /// How many checkpoints were given up for lack of room, and are not in the metrics yet.
    shed: u64,
    metrics: Metrics,
}

impl CheckpointQueue {
    /// How often a batch is written, and how long the writer pauses after an error.
    pub const WRITE_INTERVAL: Duration = Duration::from_millis(250);
    /// How long the store lists a session after its last checkpoint. A resting player has one
    /// every 10 s.
    pub const SESSION_LIFE: Duration = Duration::from_secs(15);

    pub fn new(metrics: Metrics) -> Self {
        Self {
            waiting: FxHashMap::default(),
            writing: Vec::new(),
            written_last: VecDeque::new(),
            connections: 0,
            has_reconnected: false,
            seen_change: 0,
            shed: 0,
            metrics,
        }
    }

    /// Queues the checkpoints that the game has not deleted. Returns whether any of them is the
    /// last of a session.
    pub(crate) fn extend(
        &mut self,
        checkpoints: Vec<Checkpoint>,
        registry: &Registry,
        registry_synced_at: Option<WorldTime>,
    ) -> bool {
        self.drop_erased(registry);
        let mut has_last = false;
        for checkpoint in checkpoints {
            if !registry.has_erased(&checkpoint.record) {
                has_last |= !checkpoint.is_playing;
                self.add(QueuedCheckpoint {
                    checkpoint,
                    registry_synced_at,
                });
            }
        }
        self.metrics.shed.add("checkpoint", self.shed);
        self.shed = 0;
        has_last
    }

    fn add(&mut self, queued: QueuedCheckpoint) {
        let record = &queued.checkpoint.record;
        let key = (record.zone.world, record.character);
        match self.waiting.get(&key) {
            Some(held) if held.rank() > queued.rank() => {}
            None if self.waiting.len() >= MAX_CHECKPOINTS => self.shed += 1,
            _ => {
                self.waiting.insert(key, queued);
            }
        }
    }

    /// Drops the checkpoints of deleted characters and worlds. The store refuses them too, but only
    /// until it forgets the tombstone or the world is created again.
    fn drop_erased(&mut self, registry: &Registry) {
        let mut has_erasure = false;
        let mut deleted_worlds = FxHashSet::default();
        for (entry, _) in registry.since(self.seen_change) {
            if entry.erasure.is_some() {
                has_erasure = true;
                if let RegistryKey::World(world) = entry.key
                    && entry.expires_at.is_some()
                {
                    deleted_worlds.insert(world);
                }
            }
        }
        self.seen_change = registry.last_change();
        if has_erasure {
            self.waiting
                .retain(|_, queued| !registry.has_erased(&queued.checkpoint.record));
            self.writing
                .retain(|queued| !registry.has_erased(&queued.checkpoint.record));
        }
        // Written checkpoints are many, and a character's tombstone outlasts them, so only the
        // deletion of a world is worth a pass over them.
        if !deleted_worlds.is_empty() {
            self.written_last.retain(|(_, queued)| {
                !deleted_worlds.contains(&queued.checkpoint.record.zone.world)
            });
        }
    }

    /// Takes the checkpoints to write. `connections` is how many connections the store has opened.
    /// Either [`Self::written`] or [`Self::failed`] must follow.
    pub fn take_batch(&mut self, now: WorldTime, connections: u64) -> Vec<QueuedCheckpoint> {
        // A new connection may lead to a new primary, which lacks the latest writes.
        if connections != self.connections {
            self.connections = connections;
            self.has_reconnected = true;
            for (_, queued) in std::mem::take(&mut self.written_last) {
                self.add(queued);
            }
        }
        while let Some((written_at, _)) = self.written_last.front()
            && now >= *written_at + KEEP_FOR_FAILOVER
        {
            self.written_last.pop_front();
        }
        self.writing = self.waiting.drain().map(|(_, queued)| queued).collect();
        self.writing.clone()
    }

    pub fn written(&mut self, now: WorldTime) {
        for queued in self.writing.drain(..) {
            if !queued.checkpoint.is_playing {
                self.written_last.push_back((now, queued));
            }
        }
        let excess = self.written_last.len().saturating_sub(MAX_CHECKPOINTS);
        self.written_last.drain(..excess);
    }

    /// Queues the batch again, except where a newer checkpoint has come meanwhile.
    pub fn failed(&mut self) {
        for queued in std::mem::take(&mut self.writing) {
            self.add(queued);
        }
    }

    pub fn waiting(&self) -> usize {
        self.waiting.len()
    }

    /// Whether nothing is waiting, and nothing would need writing again after a failover.
    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty() && self.written_last.is_empty()
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;
    use throng_domain::registry::{Erasure, RegistryEntry, TOMBSTONE_LIFE};
    use throng_domain::{Epoch, LoginId, Record, ZoneId};

    pub(crate) const LOGIN: LoginId = LoginId::FIRST_REAL;

    pub(crate) fn queued(
        world: u32,
        character: u64,
        sequence: u64,
        is_playing: bool,
    ) -> QueuedCheckpoint {
        let record = Record {
            character: CharacterId(character),
            epoch: Epoch {
                login: LOGIN,
                ..Epoch::default()
            },
            zone: ZoneId {
                world: WorldId(world),
                ..ZoneId::default()
            },
            sequence,
            ..Record::default()
        };
        QueuedCheckpoint {
            checkpoint: Checkpoint { record, is_playing },
            registry_synced_at: Some(LOGIN.time()),
        }
    }

    fn new_queue() -> CheckpointQueue {
        CheckpointQueue::new(Metrics::register(&Default::default()))
    }

    /// Writes a batch, and returns the world, character and sequence of each checkpoint in it.
    fn write(queue: &mut CheckpointQueue, now_s: u64, connections: u64) -> Vec<(u32, u64, u64)> {
        let now = WorldTime::from_unix_secs(now_s);
        let batch = queue.take_batch(now, connections);
        queue.written(now);
        let records = batch.into_iter().map(|queued| queued.checkpoint.record);
        let mut written: Vec<_> = records
            .map(|record| (record.zone.world.0, record.character.0, record.sequence))
            .collect();
        written.sort_unstable();
        written
    }

    #[test]
    fn the_newest_checkpoint_in_each_world_is_written_even_after_a_failure() {
        let mut queue = new_queue();
        queue.add(queued(0, 1, 1, true));
        queue.add(queued(0, 1, 2, false));
        queue.add(queued(5, 1, 3, true));
        queue.take_batch(WorldTime::ZERO, 0);
        queue.add(queued(5, 1, 4, true));
        queue.failed();
        assert_eq!(write(&mut queue, 1, 0), [(0, 1, 2), (5, 1, 4)]);
    }

    #[test]
    fn recent_last_checkpoints_are_written_again_on_a_new_connection() {
        let mut queue = new_queue();
        queue.add(queued(0, 1, 1, false));
        write(&mut queue, 0, 1);
        queue.add(queued(0, 2, 1, false));
        queue.add(queued(0, 3, 1, true));
        write(&mut queue, 1000, 1);
        assert_eq!(write(&mut queue, 1001, 1), []);
        assert_eq!(write(&mut queue, 1040, 2), [(0, 2, 1)]);
        assert_eq!(write(&mut queue, 1041, 2), []);
    }

    #[test]
    fn checkpoints_of_a_deleted_world_or_character_are_not_written_again() {
        let mut queue = new_queue();
        for (world, character) in [(5, 1), (0, 3)] {
            queue.add(queued(world, character, 1, false));
        }
        write(&mut queue, 0, 1);
        queue.add(queued(0, 2, 1, false));
        let mut registry = Registry::default();
        for key in [
            RegistryKey::World(WorldId(5)),
            RegistryKey::Character(CharacterId(2)),
        ] {
            registry.merge(RegistryEntry {
                key,
                version: LOGIN.0 + 1,
                request: 0,
                expires_at: Some(LOGIN.time() + TOMBSTONE_LIFE),
                body: None,
                erasure: Some(Erasure {
                    first: 0,
                    before: LOGIN.0 + 2,
                }),
            });
        }
        queue.drop_erased(&registry);
        assert_eq!(write(&mut queue, 1, 2), [(0, 3, 1)]);
    }
}
