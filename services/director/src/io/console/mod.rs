//! The director serves its console over HTTP, and tickets and levels for backends without gRPC.

mod access;
mod error;
mod navmesh;
mod rest;
mod routes;
mod solids;
mod views;
mod worlds;

pub use access::Access;
pub use error::HttpError;
pub use routes::routes;
