//! `RedisStore` keeps the store in Redis or Valkey: on one primary that sentinels may replace, or
//! in a Redis Cluster.
//!
//! `store` implements the traits, with `records`, `registry` and `topology` for the larger parts.
//! They run their commands through `client`, on the connections that `connection` keeps open.

mod client;
mod cluster;
mod connection;
mod copy;
mod eviction;
mod fences;
mod keys;
mod level_parts;
mod link;
mod records;
mod registry;
mod sentinels;
mod server;
mod settings;
mod store;
mod topology;

pub use client::RedisStore;
pub use copy::{Copied, CopyError, copy_to_cluster};
pub use settings::RedisOptions;
