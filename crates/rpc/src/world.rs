//! Receiving a world, whose level is too large for one message.

use crate::v1::{GetWorldResponse, WorldInfo};
use tonic::{Status, Streaming};

/// The world that a director is started with.
pub const MAIN_WORLD: u32 = 0;

/// Joins the parts of a world into its description and its baked level.
pub async fn collect_world<T>(
    mut stream: Streaming<T>,
    part_of: impl Fn(T) -> GetWorldResponse,
) -> Result<(WorldInfo, Vec<u8>), Status> {
    let (mut info, mut baked) = (None, Vec::new());
    while let Some(part) = stream.message().await?.map(&part_of) {
        info = info.or(part.info);
        baked.extend_from_slice(&part.chunk);
        if info.is_none_or(|info| baked.len() as u64 > info.baked_level_bytes) {
            break;
        }
    }
    let whole = info.filter(|info| baked.len() as u64 == info.baked_level_bytes);
    Ok((whole.ok_or_else(|| Status::data_loss("the level's length is not what the director announced"))?, baked))
}
