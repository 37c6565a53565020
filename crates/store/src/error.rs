//! The ways in which a call to the store can fail.

#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    #[error("Redis at {address}: {cause}")]
    Redis { address: String, cause: String },
    #[error("{0}")]
    Settings(String),
    #[error("the store holds something unreadable: {0}")]
    Corrupt(#[from] prost::DecodeError),
    #[error("the store's format is {0:?}, which is not a number")]
    UnknownFormat(String),
    #[error("a copy into this Redis Cluster has not finished; run throng copy-store again")]
    UnfinishedCopy,
    #[error("the store lacks the level part {0:016x}")]
    MissingPart(u64),
}
