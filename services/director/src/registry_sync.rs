//! `RegistrySync` decides what a director reads from the store's registry, what it writes back, and
//! which stored records it then deletes. The caller makes the calls to the store.
//!
//! A store that has failed, has begun afresh, or is on a new connection may have lost writes, so
//! everything is read and written again. A failover fails no call: the old primary goes on
//! answering, and then discards what it took.

use crate::game::{Game, StoreReading};
use std::collections::{BTreeSet, VecDeque};
use std::mem;
use throng_domain::registry::{Bookmark, RegistryEntry, RegistryKey, RegistryPage};
use throng_domain::{Duration, WorldTime};

/// Gives directors time to read the last position of a character that was removed while its gateway
/// was dead.
const ERASE_AFTER: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct RegistrySync {
    /// The store's count of connections at the last restart.
    connections: u64,
    bookmark: Bookmark,
    /// The last change of the director's registry that the store has been given.
    written_change: u64,
    /// Entries whose erased records may still be stored, each with the time at which it was
    /// written.
    unerased: VecDeque<(WorldTime, RegistryEntry)>,
    /// Tombstones that the store has yet to forget.
    expired: Vec<RegistryEntry>,
}

/// A read of the store's registry that is under way.
pub struct RegistryRead {
    began_at: WorldTime,
    /// The keys read so far, if the read began at the store's first entry.
    keys: Option<BTreeSet<RegistryKey>>,
}

/// Entries to merge into the store.
pub struct WriteBack {
    pub entries: Vec<RegistryEntry>,
    last_change: u64,
}

/// What is due to be deleted from the store: first the records, and then the tombstones.
///
/// A call erases before it answers. Every director also erases for every entry that it learns, in
/// case that call was cut short or a failover undid it.
pub struct Cleanup {
    due: Vec<(WorldTime, RegistryEntry)>,
    /// The tombstones that the store is to forget.
    pub expired: Vec<RegistryEntry>,
}

impl Cleanup {
    /// The entries whose erasures the store is to apply.
    pub fn to_erase(&self) -> Vec<RegistryEntry> {
        let due = self.due.iter().map(|(_, entry)| entry);
        due.chain(&self.expired).cloned().collect()
    }
}

impl RegistrySync {
    /// Reads and writes everything again. Call it when the store fails to give a page.
    pub fn restart(&mut self, connections: u64) {
        *self = Self {
            connections,
            expired: mem::take(&mut self.expired),
            ..Self::default()
        };
    }

    /// Where the next page begins.
    pub fn bookmark(&self) -> Bookmark {
        self.bookmark
    }

    /// `connections` is how many connections the store has opened.
    pub fn begin_read(&mut self, now: WorldTime, game: &Game, connections: u64) -> RegistryRead {
        if game.is_outdated(now) {
            self.restart(connections);
        }
        RegistryRead {
            began_at: now,
            keys: None,
        }
    }

    /// Takes the page after [`Self::bookmark`]. Returns whether the read needs no more pages.
    pub fn receive_page(
        &mut self,
        now: WorldTime,
        game: &mut Game,
        read: &mut RegistryRead,
        page: RegistryPage,
        connections: u64,
    ) -> bool {
        if connections != self.connections {
            self.restart(connections);
            return false;
        }
        if page.bookmark.store_began_at != self.bookmark.store_began_at {
            self.restart(connections);
            read.keys = Some(BTreeSet::new());
        }
        self.bookmark = page.bookmark;
        if let Some(keys) = &mut read.keys {
            keys.extend(page.entries.iter().map(|entry| entry.key));
        }
        game.learn(now, page.entries);
        page.is_last
    }

    /// Ends a read with the store's `horizon`, which must be fetched after the last page.
    pub fn finish_read(
        &self,
        now: WorldTime,
        game: &mut Game,
        read: RegistryRead,
        horizon: WorldTime,
    ) {
        let reading = StoreReading {
            began_at: read.began_at,
            store_began_at: self.bookmark.store_began_at,
            horizon,
            keys: read.keys,
        };
        game.reconcile(now, reading);
    }

    /// Returns what the store has not been given yet.
    pub fn begin_write(&mut self, game: &mut Game) -> WriteBack {
        self.expired.extend(game.take_expired());
        let changed = game.registry().since(self.written_change);
        WriteBack {
            entries: changed.map(|(entry, _)| entry.clone()).collect(),
            last_change: game.registry().last_change(),
        }
    }

    /// Notes that the store has merged the entries.
    pub fn finish_write(&mut self, now: WorldTime, write: WriteBack) {
        self.written_change = write.last_change;
        for entry in write.entries {
            if entry.erasure.is_some() {
                self.unerased.push_back((now, entry));
            }
        }
    }

    pub fn take_cleanup(&mut self, now: WorldTime) -> Cleanup {
        let count = self
            .unerased
            .partition_point(|&(written_at, _)| now - written_at >= ERASE_AFTER);
        Cleanup {
            due: self.unerased.drain(..count).collect(),
            expired: mem::take(&mut self.expired),
        }
    }

    /// Takes back a cleanup that the store has failed, so that it is tried again.
    pub fn retry_cleanup(&mut self, cleanup: Cleanup) {
        for due in cleanup.due.into_iter().rev() {
            self.unerased.push_front(due);
        }
        self.expired.extend(cleanup.expired);
    }

    /// Whether [`Game::is_orphan`] can be trusted. Gateways may hold NPCs that the store has lost.
    pub fn may_sweep(&self, game: &Game) -> bool {
        self.bookmark != Bookmark::default() && game.has_heard_all()
    }
}
