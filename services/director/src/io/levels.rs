//! A director keeps the parts of levels in the store, and loads the versions that are in use.

use super::director::Director;
use crate::level::Level;
use crate::timing::{CHECK_PARTS_EVERY, UNUSED_PART_LIFE};
use bytes::Bytes;
use throng_domain::{LevelPart, LevelVersion};
use throng_movement::CustomModes;
use throng_runtime::{Readiness, in_background, now};
use throng_store::{LevelParts, StoreError};

/// What a director's readiness waits for until it has the main world's level.
pub(super) const LEVEL_NEED: &str = "its level";

pub(super) struct LevelFiles {
    pub(super) modes: CustomModes,
    /// The parts of the levels that came by flag, which may have to be pushed at any time.
    pub(super) of_flags: Vec<LevelPart>,
    pub(super) parts: tokio::sync::Mutex<LevelParts>,
}

impl Director {
    /// A version's settings and geometry.
    pub(super) async fn read_parts(&self, version: LevelVersion) -> Result<[Bytes; 2], StoreError> {
        let mut parts = self.levels.parts.lock().await;
        Ok([
            parts.get(&*self.store, version.settings).await?,
            parts.get(&*self.store, version.geometry).await?,
        ])
    }

    /// Gives the store the parts in use that it lacks, and frees those that are no longer in use.
    pub(super) async fn save_parts_in_use(&self) -> Result<(), StoreError> {
        let mut parts = self.levels.parts.lock().await;
        let in_use = self.with_game(|game| game.registry().parts_in_use(now()));
        parts.keep_only(&[&in_use[..], &self.levels.of_flags].concat());
        parts.save_missing(&*self.store, &in_use).await
    }

    /// Deletes the parts of versions that are no longer kept, and of pushes that were cut off.
    async fn delete_unused_parts(&self) -> Result<(), StoreError> {
        let stored = self.store.level_parts().await?;
        self.read_registry(&mut *self.sync.lock().await).await?;
        let kept = self.with_game(|game| {
            let versions = game.registry().levels().flat_map(|(.., it)| it.versions());
            Vec::from_iter(versions.flat_map(LevelVersion::parts))
        });
        for stored in stored {
            if !kept.contains(&stored.part) && now() >= stored.saved_at + UNUSED_PART_LIFE {
                self.store.delete_level_part(stored.part.hash).await?;
            }
        }
        Ok(())
    }

    pub(super) async fn keep_parts(self) {
        loop {
            tokio::time::sleep(CHECK_PARTS_EVERY).await;
            let saved = self.save_parts_in_use().await;
            if let Err(error) = saved.and(self.delete_unused_parts().await) {
                tracing::debug!(%error, "could not check the stored levels");
            }
        }
    }

    async fn load(&self, name: String, version: LevelVersion) -> anyhow::Result<Level> {
        let parts = self.read_parts(version).await?;
        // Hosts are waiting for them, if this director has just pushed its flags.
        self.save_parts_in_use().await?;
        let modes = self.levels.modes.clone();
        Ok(in_background(move || Level::from_parts(&name, version, parts, &modes)).await?)
    }

    pub(super) async fn keep_loading(self) {
        let mut logged_hash = None;
        loop {
            let (name, version) = self.until(|game| game.take_load_job(now())).await;
            match self.load(name.clone(), version).await {
                Ok(level) => self.with_game(|game| game.add_level(now(), &level)),
                Err(error) => {
                    let hash = version.hash;
                    let is_lost = !matches!(error.downcast_ref(), Some(StoreError::Redis { .. }));
                    self.with_game(|game| game.load_failed(now(), &name, hash, is_lost));
                    if logged_hash.replace(hash) != Some(hash) {
                        let version = format!("{hash:016x}");
                        tracing::warn!(%error, name, version, "cannot load a level yet");
                    }
                }
            }
            self.changed.send_replace(());
        }
    }

    pub(super) async fn become_ready(self, readiness: Readiness) {
        self.until(|game| match game.awaited_level(now()) {
            Some(cause) => {
                readiness.wait_for(LEVEL_NEED, cause);
                None
            }
            None => Some(()),
        })
        .await;
        readiness.has(LEVEL_NEED);
    }
}
