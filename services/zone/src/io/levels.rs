//! Downloads the cluster's levels from a director, which a host does once, at its start.

use anyhow::{anyhow, ensure};
use std::sync::Arc;
use throng_domain::{Layout, Member, Topology};
use throng_movement::{CustomModes, World};
use throng_rpc::Tokens;
use throng_rpc::cluster::director_service_client::DirectorServiceClient;
use throng_rpc::cluster::{FetchWorldRequest, FetchWorldResponse};
use throng_rpc::v1::WorldInfo;
use throng_runtime::Readiness;
use throng_worlds::NamedLevel;
use tokio::sync::watch;
use tonic::Status;

/// What the host's readiness waits for until it has the directors' levels.
pub(super) const WORLD_NEED: &str = "the world";

/// One level as a director sends it.
struct Download {
    name: String,
    info: WorldInfo,
    baked: Vec<u8>,
    /// How many levels the director has.
    level_count: usize,
}

/// Tries every director at each refresh of the topology, until one has given all its levels.
pub(super) async fn wait_for_levels(
    topology: &mut watch::Receiver<Topology>,
    tokens: &Tokens,
    modes: &CustomModes,
    readiness: &Readiness,
) -> (Vec<NamedLevel>, Layout) {
    while topology.changed().await.is_ok() {
        let topology = topology.borrow_and_update().clone();
        let mut cause = "no director is running".to_owned();
        for (_, director) in topology.directors() {
            match fetch_levels(director, tokens, modes).await {
                Ok(levels) => return levels,
                Err(error) => cause = format!("the director at {}: {error}", director.address),
            }
        }
        readiness.wait_for(WORLD_NEED, cause);
    }
    // The host is stopping.
    std::future::pending().await
}

async fn fetch_levels(
    director: &Member,
    tokens: &Tokens,
    modes: &CustomModes,
) -> anyhow::Result<(Vec<NamedLevel>, Layout)> {
    let mut levels = Vec::new();
    loop {
        let Download {
            name,
            info,
            baked,
            level_count,
        } = download(director, tokens, levels.len())
            .await
            .map_err(|status| anyhow!(throng_rpc::explain(&status)))?;
        let modes = modes.clone();
        let world = tokio::task::spawn_blocking(move || World::load_with(&baked, &modes)).await??;
        ensure!(
            world.hash() == info.hash,
            "it runs another version of the movement step"
        );
        levels.push(NamedLevel {
            name,
            world: Arc::new(world),
        });
        if levels.len() >= level_count {
            // All of a director's levels have the same layout.
            let layout = Layout {
                zone_size_m: info.zone_size_m,
                view_radius_m: info.view_radius_m,
                tick_hz: info.tick_hz,
            };
            return Ok((levels, layout));
        }
    }
}

async fn download(director: &Member, tokens: &Tokens, index: usize) -> Result<Download, Status> {
    let channel = throng_rpc::connect_to_peer(director.id, &director.address, tokens)?;
    let request = FetchWorldRequest {
        level: index as u32,
    };
    let parts = DirectorServiceClient::new(channel)
        .fetch_world(request)
        .await?
        .into_inner();
    let mut name = String::new();
    let mut level_count = 0;
    let (info, baked) = throng_rpc::collect_world(parts, |response: FetchWorldResponse| {
        name = response.name;
        level_count = response.levels as usize;
        response.part.unwrap_or_default()
    })
    .await?;
    Ok(Download {
        name,
        info,
        baked,
        level_count,
    })
}
