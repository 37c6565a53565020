//! `LevelParts` holds the parts of levels that a service uses, and gives them back to a store that
//! has lost them.

use crate::error::StoreError;
use crate::store::Store;
use bytes::Bytes;
use std::collections::BTreeMap;
use throng_domain::LevelPart;

#[derive(Clone, Default)]
pub struct LevelParts(BTreeMap<u64, Bytes>);

impl LevelParts {
    /// The parts, by their hashes.
    pub fn held(&self) -> &BTreeMap<u64, Bytes> {
        &self.0
    }

    pub fn hold(&mut self, hash: u64, bytes: Bytes) {
        self.0.insert(hash, bytes);
    }

    pub fn keep_only(&mut self, parts: &[LevelPart]) {
        self.0
            .retain(|&hash, _| parts.iter().any(|part| part.hash == hash));
    }

    /// Reads a part from the store, unless it is held, and holds it.
    pub async fn get(&mut self, store: &dyn Store, part: LevelPart) -> Result<Bytes, StoreError> {
        if !self.0.contains_key(&part.hash) {
            self.hold(part.hash, store.level_part(part).await?);
        }
        Ok(self.0[&part.hash].clone())
    }

    /// Saves those of `parts` that are held here, and that the store lacks.
    pub async fn save_missing(
        &self,
        store: &dyn Store,
        parts: &[LevelPart],
    ) -> Result<(), StoreError> {
        let stored = store.level_parts().await?;
        for part in parts {
            let is_stored = stored.iter().any(|it| it.is_whole && it.part == *part);
            if let Some(bytes) = self.0.get(&part.hash).filter(|_| !is_stored) {
                store.save_level_part(part.hash, bytes.clone()).await?;
            }
        }
        Ok(())
    }
}
