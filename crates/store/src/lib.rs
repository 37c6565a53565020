//! The store keeps records, sessions, members, placement, levels and the registry, in Redis or in memory.
//!
//! The store is never on the path of a move. Callers use domain types, and protobuf appears only
//! where bytes go to and from Redis.

mod error;
mod level_parts;
mod memory;
mod metrics;
mod outage;
mod presence;
mod redis;
mod store;
#[cfg(test)]
mod tests;

pub use self::redis::{Copied, CopyError, RedisOptions, RedisStore, copy_to_cluster};
pub use error::StoreError;
pub use level_parts::LevelParts;
pub use memory::MemoryStore;
pub use metrics::{Metrics, call_span};
pub use presence::{Presence, STORE_NEED};
pub use store::{
    OrphanCheck, RecordPage, Store, StoredPart, TopologyReading, TopologyVersion, Versioned,
};
