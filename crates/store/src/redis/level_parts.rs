//! The parts of levels are kept in Redis in chunks, so that no call holds up the checkpoints for
//! long. An index lists the parts.

use super::client::RedisStore;
use crate::error::StoreError;
use crate::store::StoredPart;
use bytes::Bytes;
use prost::Message;
use redis::Cmd;
use throng_domain::{LevelPart, WorldTime};
use throng_rpc::cluster as wire;

const CHUNK_BYTES: usize = 256 << 10;
const CALL: &str = "level_part";

impl RedisStore {
    pub(super) async fn list_parts(&self) -> Result<Vec<StoredPart>, StoreError> {
        let command = Cmd::hvals(self.keys.level_parts());
        let encoded: Vec<Vec<u8>> = self.query(CALL, command).await?;
        let listed = self.decode_all::<wire::StoredPart>(CALL, &encoded)?;
        let describe = |listed: wire::StoredPart| StoredPart {
            part: LevelPart {
                hash: listed.hash,
                bytes: listed.bytes,
            },
            saved_at: WorldTime::from_micros(listed.saved_at_us),
            is_whole: listed.is_whole,
        };
        Ok(listed.into_iter().map(describe).collect())
    }

    async fn list_part(&self, hash: u64, bytes: &[u8], is_whole: bool) -> Result<(), StoreError> {
        let listed = wire::StoredPart {
            hash,
            bytes: bytes.len() as u32,
            saved_at_us: throng_runtime::now().as_micros(),
            is_whole,
        };
        let command = Cmd::hset(self.keys.level_parts(), hash, listed.encode_to_vec());
        self.query(CALL, command).await
    }

    /// The part is listed first, so that what is left of a save that is cut off gets deleted.
    pub(super) async fn write_part(&self, hash: u64, bytes: &[u8]) -> Result<(), StoreError> {
        let command = Cmd::hget(self.keys.level_parts(), hash);
        let listed: Option<wire::StoredPart> = self.fetch(CALL, command).await?;
        if !listed.is_some_and(|listed| listed.is_whole) {
            self.list_part(hash, bytes, false).await?;
            for (index, chunk) in bytes.chunks(CHUNK_BYTES).enumerate() {
                let command = Cmd::hset(self.keys.level_part(hash), index, chunk);
                self.query::<()>(CALL, command).await?;
            }
        }
        self.list_part(hash, bytes, true).await
    }

    pub(super) async fn read_part(&self, part: LevelPart) -> Result<Bytes, StoreError> {
        let mut bytes = Vec::with_capacity(part.bytes as usize);
        for index in 0..(part.bytes as usize).div_ceil(CHUNK_BYTES) {
            let command = Cmd::hget(self.keys.level_part(part.hash), index);
            let chunk: Option<Vec<u8>> = self.query(CALL, command).await?;
            let Some(chunk) = chunk else {
                self.unlist_if_whole(part.hash).await?;
                return Err(StoreError::MissingPart(part.hash));
            };
            bytes.extend(chunk);
        }
        Ok(bytes.into())
    }

    /// Has a part whose key has been lost saved again, by whoever holds it.
    async fn unlist_if_whole(&self, hash: u64) -> Result<(), StoreError> {
        let command = Cmd::hget(self.keys.level_parts(), hash);
        let listed: Option<wire::StoredPart> = self.fetch(CALL, command).await?;
        if listed.is_some_and(|listed| listed.is_whole) {
            let command = Cmd::hdel(self.keys.level_parts(), hash);
            self.query::<()>(CALL, command).await?;
        }
        Ok(())
    }

    pub(super) async fn delete_part(&self, hash: u64) -> Result<(), StoreError> {
        self.query::<()>(CALL, Cmd::del(self.keys.level_part(hash)))
            .await?;
        self.query(CALL, Cmd::hdel(self.keys.level_parts(), hash))
            .await
    }
}
