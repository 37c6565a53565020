//! The spawner creates NPCs and bodies as bots, and removes them at the end of the run.

use super::{Api, BATCH};
use crate::ids::{MAX_SUBSTITUTES, no_free_id, substitute};
use crate::retry::retry_while_unavailable;
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use throng_rpc::v1::{Body, Npc, RemoveRequest, SpawnRequest};
use tonic::Status;

/// An NPC or a body.
pub(super) trait Spawnable {
    fn id_mut(&mut self) -> &mut u64;
    fn add_to(&self, request: &mut SpawnRequest);
}

impl Spawnable for Npc {
    fn id_mut(&mut self) -> &mut u64 {
        &mut self.character_id
    }

    fn add_to(&self, request: &mut SpawnRequest) {
        request.npcs.push(self.clone());
    }
}

impl Spawnable for Body {
    fn id_mut(&mut self) -> &mut u64 {
        &mut self.character_id
    }

    fn add_to(&self, request: &mut SpawnRequest) {
        request.bodies.push(self.clone());
    }
}

#[derive(Clone)]
pub(super) struct Spawner {
    pub(super) api: Api,
    /// All that it may have spawned.
    ids: Arc<Mutex<BTreeSet<u64>>>,
}

impl Spawner {
    pub(super) fn new(api: Api) -> Self {
        Self {
            api,
            ids: Arc::default(),
        }
    }

    /// Spawns one batch. An item whose id belongs to a real character is given a substitute id.
    pub(super) async fn spawn<T: Spawnable>(&self, mut waiting: Vec<&mut T>) -> Result<(), Status> {
        for _ in 0..=MAX_SUBSTITUTES {
            let ids = Vec::from_iter(waiting.iter_mut().map(|item| *item.id_mut()));
            // An earlier run may have been killed before it removed its own.
            self.remove(&ids).await?;
            self.ids.lock().expect("no holder panics").extend(ids);
            let mut request = SpawnRequest {
                idempotency_key: rand::random::<u128>().to_string(),
                are_bots: true,
                ..SpawnRequest::default()
            };
            for item in &waiting {
                item.add_to(&mut request);
            }
            let spawn = || async { self.api.clone().spawn(request.clone()).await };
            let spawned = retry_while_unavailable(spawn).await?;
            let taken = BTreeSet::from_iter(spawned.into_inner().missed);
            waiting.retain_mut(|item| taken.contains(item.id_mut()));
            if waiting.is_empty() {
                return Ok(());
            }
            for item in &mut waiting {
                let id = item.id_mut();
                *id = substitute(*id);
            }
        }
        Err(no_free_id())
    }

    async fn remove(&self, ids: &[u64]) -> Result<(), Status> {
        for part in ids.chunks(BATCH) {
            let character_ids = part.into();
            let request = RemoveRequest {
                character_ids,
                skip_missing: true,
                bots_only: true,
                ..Default::default()
            };
            retry_while_unavailable(|| async { self.api.clone().remove(request.clone()).await })
                .await?;
        }
        Ok(())
    }

    pub(super) async fn remove_all(&self) -> Result<(), Status> {
        let ids = std::mem::take(&mut *self.ids.lock().expect("no holder panics"));
        self.remove(&Vec::from_iter(ids)).await
    }
}
