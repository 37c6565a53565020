//! `RedisStore` keeps the store in Redis or Valkey, on one primary that sentinels may replace.
//!
//! `store` implements the traits, with `records` and `registry` for the larger parts. They run
//! their commands through `client`, on the one connection that `connection` keeps open.

mod client;
mod connection;
mod eviction;
mod keys;
mod records;
mod registry;
mod sentinels;
mod server;
mod settings;
mod store;

pub use client::RedisStore;
pub use settings::RedisOptions;
