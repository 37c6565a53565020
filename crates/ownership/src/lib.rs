//! Who owns a character: the zone grid, placement, and the gateway's custody of each session.
//!
//! A player's gateway decides its owner. It keeps the newest record and every later input, and [`Attach`] with those
//! is the only way to become an owner. Records and inputs are opaque bytes here.
//!
//! [`Attach`]: throng_rpc::cluster::Attach

mod custody;
mod grid;
mod links;
mod placement;
#[cfg(test)]
mod tests;

pub use custody::{Custody, Ending, Login, NumberedReport, Parting, Progress};
pub use grid::ZoneGrid;
pub use links::Links;
pub use placement::{Placement, actor_of, keeper_of};
pub use throng_rpc::NodeId;
pub use throng_rpc::cluster::{Epoch, Record, ZoneId};
