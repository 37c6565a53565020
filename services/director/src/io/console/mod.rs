//! The director serves its console and its playground over HTTP, and tickets and levels for
//! backends without gRPC.

mod access;
mod error;
mod files;
mod navmesh;
mod play;
mod rest;
mod routes;
mod solids;
mod views;
mod worlds;

pub use access::Access;
pub use error::HttpError;
pub use routes::routes;
