//! The ways in which a call to the store can fail.

#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    #[error("Redis at {address}: {cause}")]
    Redis { address: String, cause: String },
    #[error("{0}")]
    Settings(String),
    #[error("the store holds something unreadable: {0}")]
    Corrupt(#[from] prost::DecodeError),
}
