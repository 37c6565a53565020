//! Receiving a world, whose level is too large for one message.

use crate::v1::{GetWorldResponse, WorldInfo};
use tonic::{Status, Streaming};

/// The world that a director is started with.
pub const MAIN_WORLD: u32 = 0;

/// Joins the parts of a world into its description and its baked level.
pub async fn collect_world<T>(
    mut stream: Streaming<T>,
    mut part_of: impl FnMut(T) -> GetWorldResponse,
) -> Result<(WorldInfo, Vec<u8>), Status> {
    let (mut info, mut baked) = (None, Vec::new());
    while let Some(part) = stream.message().await?.map(&mut part_of) {
        info = info.or(part.info);
        baked.extend_from_slice(&part.chunk);
        if info.is_none_or(|info| baked.len() as u64 > info.baked_level_bytes) {
            break;
        }
    }
    let whole = info.filter(|info| baked.len() as u64 == info.baked_level_bytes);
    Ok((
        whole.ok_or_else(|| {
            Status::data_loss("the level's length is not what the director announced")
        })?,
        baked,
    ))
}

/// What directors and hosts must agree on: their levels' names and hashes, that of world 0 first. With one level it is
/// that one's hash.
pub fn library_hash<'a>(levels: impl IntoIterator<Item = (&'a str, u64)>) -> u64 {
    const FNV_PRIME: u64 = 0x100_0000_01b3;
    let mut all = 0u64;
    for (name, hash) in levels {
        for byte in name.bytes() {
            all = (all ^ u64::from(byte)).wrapping_mul(FNV_PRIME);
        }
        all = all.rotate_left(7) ^ hash;
    }
    all
}
