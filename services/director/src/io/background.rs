//! These loops run for as long as a director does: the game's timers, the exchange of the registry
//! with the store, the loading of levels, the deletion of records that nobody needs, and the placing of zones.

use super::director::Director;
use crate::balancer::place;
use crate::timing::{BOT_RECORD_LIFE, CLEAN_UP_EVERY, PLACE_EVERY, PLACEMENT_LEASE, POLL_EVERY};
use throng_domain::{CharacterId, DirectorId, WorldId};
use throng_runtime::{now, until_multiple_of};
use throng_store::StoreError;
use tokio::time::{sleep, timeout};

impl Director {
    pub(super) fn spawn_loops(&self, id: DirectorId) {
        tokio::spawn(self.clone().keep_placing(id));
        tokio::spawn(self.clone().keep_polling());
        tokio::spawn(self.clone().keep_syncing());
        tokio::spawn(self.clone().keep_cleaning_up());
        tokio::spawn(self.clone().keep_loading());
        tokio::spawn(self.clone().keep_parts());
    }

    async fn keep_placing(self, id: DirectorId) {
        loop {
            sleep(until_multiple_of(PLACE_EVERY)).await;
            if let Err(error) = self.place_if_leading(id).await {
                tracing::debug!(%error, "skipped a round of placement");
            }
        }
    }

    async fn place_if_leading(&self, id: DirectorId) -> Result<(), StoreError> {
        let assignments = place(&self.topology.borrow());
        if self.store.lead(WorldId::MAIN, id, PLACEMENT_LEASE).await? {
            self.store.assign(WorldId::MAIN, &assignments).await?;
        }
        Ok(())
    }

    async fn keep_polling(self) {
        let mut topology = self.topology.clone();
        loop {
            // While the store answers, its refreshes set the pace.
            if timeout(POLL_EVERY + POLL_EVERY / 5, topology.changed())
                .await
                .is_ok()
            {
                self.with_game(|game| game.follow(&topology.borrow_and_update()));
                self.hosts.follow(self.authorities());
            }
            for (world, character) in self.with_game(|game| game.poll(now())) {
                tokio::spawn(self.clone().report_lost(world, character));
            }
            self.changed.send_replace(());
        }
    }

    async fn report_lost(self, world: WorldId, character: CharacterId) {
        let record = match self.store.record(world, character).await {
            Ok(record) => record,
            Err(error) => {
                let character = character.0;
                tracing::warn!(%error, character, "reporting a lost character without its last position");
                None
            }
        };
        self.with_game(|game| game.report_lost(now(), character, record));
    }

    async fn keep_syncing(self) {
        loop {
            if let Err(error) = self.sync_registry().await {
                tracing::debug!(%error, "could not bring the registry up to date");
            }
            sleep(until_multiple_of(POLL_EVERY)).await;
        }
    }

    pub(super) async fn sync_registry(&self) -> Result<(), StoreError> {
        let mut sync = self.sync.lock().await;
        self.read_registry(&mut sync).await?;
        let write = self.with_game(|game| sync.begin_write(game));
        self.store.merge(&write.entries).await?;
        sync.finish_write(now(), write);
        Ok(())
    }

    async fn keep_cleaning_up(self) {
        let mut has_swept = false;
        loop {
            sleep(until_multiple_of(CLEAN_UP_EVERY)).await;
            self.pathfinder.drop_unused_tiles();
            if let Err(error) = self.clean_up().await {
                tracing::debug!(%error, "could not delete records; it will be tried again");
            }
            if !has_swept && self.may_sweep().await {
                has_swept = self.sweep().await;
            }
        }
    }

    /// Deletes the records of removed NPCs, deleted players and worlds, and idle bots.
    async fn clean_up(&self) -> Result<(), StoreError> {
        let cleanup = self.sync.lock().await.take_cleanup(now());
        let erase_and_forget = async {
            self.store.erase(&cleanup.to_erase()).await?;
            self.store.forget(&cleanup.expired).await
        };
        if let Err(error) = erase_and_forget.await {
            self.sync.lock().await.retry_cleanup(cleanup);
            return Err(error);
        }
        self.store.expire_bots(BOT_RECORD_LIFE).await
    }

    async fn may_sweep(&self) -> bool {
        let sync = self.sync.lock().await;
        self.with_game(|game| sync.may_sweep(game))
    }

    /// Deletes the records that removed NPCs left under releases whose removals erased nothing.
    /// Returns whether the sweep got through.
    async fn sweep(&self) -> bool {
        let swept = self
            .store
            .sweep_once(&|record| self.with_game(|game| game.is_orphan(record)))
            .await;
        match &swept {
            Ok(0) => {}
            Ok(records) => tracing::info!(
                records,
                "deleted the stored records of NPCs that were removed"
            ),
            Err(error) => tracing::debug!(%error, "could not look for the records of removed NPCs"),
        }
        swept.is_ok()
    }
}
