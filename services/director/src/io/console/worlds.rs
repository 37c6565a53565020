//! This handler lists the worlds and their levels' versions. `Shown` is the one that a page draws.

use super::error::HttpError;
use crate::io::cluster_view::ClusterView;
use crate::io::director::Director;
use axum::Json;
use axum::extract::State;
use serde::Deserialize;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use throng_domain::WorldId;
use throng_runtime::now;

/// The `world` of a query. Without one, it is the main world.
#[derive(Deserialize)]
pub(super) struct Shown {
    #[serde(default)]
    world: u32,
}

impl Shown {
    pub(super) fn id(&self) -> WorldId {
        WorldId(self.world)
    }
}

/// As `throng level list` prints it. JavaScript's numbers cannot hold a hash.
pub(super) fn version(hash: u64) -> Option<String> {
    (hash != 0).then(|| format!("{hash:016x}"))
}

pub(super) async fn list(State(view): State<ClusterView>) -> Result<Json<Value>, HttpError> {
    let list = |director: Director| async move {
        Ok(director.with_game(|game| (game.list_worlds().worlds, game.list_levels(now()).levels)))
    };
    let (worlds, levels) = view.on_director(list).await?;
    let levels = levels.into_iter();
    let coming = BTreeMap::from_iter(levels.map(|level| (level.name, level.coming_hash)));
    let worlds = worlds.into_iter().map(|world| {
        json!({
            "id": world.world,
            "version": version(world.hash),
            "coming_version": coming.get(&world.level).and_then(|&hash| version(hash)),
            "level": world.level,
            "players": world.players,
            "npcs": world.npcs,
        })
    });
    Ok(Json(worlds.collect()))
}
