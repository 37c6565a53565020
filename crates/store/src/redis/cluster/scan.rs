//! A scan of a cluster goes through its primaries in the order of their slots.

use super::primaries::{Primaries, ask_primary};
use redis::cluster_async::ClusterConnection;
use redis::{Cmd, RedisResult};

/// A cursor has a primary's own cursor in this many low bits, and its first slot in the other 14.
const NODE_CURSOR_BITS: u32 = 50;

/// Answers as `SCAN` does on one server. `command` makes that command for a node's cursor. Keys
/// whose slots move meanwhile may be missed.
pub(in crate::redis) async fn scan(
    mut cluster: ClusterConnection,
    cursor: u64,
    command: impl FnOnce(u64) -> Cmd,
) -> RedisResult<(u64, Vec<String>)> {
    let cursor_at = |slot: u16| u64::from(slot) << NODE_CURSOR_BITS;
    let slot = (cursor >> NODE_CURSOR_BITS) as u16;
    let command = command(cursor - cursor_at(slot));
    let answer = ask_primary(cluster.clone(), slot, command).await?;
    let (node_cursor, keys): (u64, _) = redis::from_redis_value(answer)?;
    if node_cursor != 0 {
        return Ok((cursor_at(slot) + node_cursor, keys));
    }
    let first_slots = Primaries::ask(&mut cluster).await?.first_slots();
    let next = first_slots.into_iter().find(|&first| first > slot);
    Ok((next.map_or(0, cursor_at), keys))
}
