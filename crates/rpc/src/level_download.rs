//! Downloads a level from a director. A level is too large for one message, so it comes in parts.

use crate::v1::{GetWorldResponse, WorldInfo};
use tonic::{Status, Streaming};

/// Joins the parts of a world into its description and its baked level.
pub async fn collect_world(
    mut stream: Streaming<GetWorldResponse>,
) -> Result<(WorldInfo, Vec<u8>), Status> {
    let mut info = None;
    let mut baked = Vec::new();
    while let Some(part) = stream.message().await? {
        info = info.or(part.info);
        baked.extend_from_slice(&part.chunk);
        if info.is_none_or(|info| baked.len() as u64 > info.baked_level_bytes) {
            break;
        }
    }
    match info {
        Some(info) if baked.len() as u64 == info.baked_level_bytes => Ok((info, baked)),
        _ => Err(Status::data_loss(
            "the level's length is not what the director announced",
        )),
    }
}
