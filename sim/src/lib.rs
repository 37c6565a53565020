//! The simulator runs a whole cluster in one thread: the real logic of clients, gateways, zone
//! hosts and a director, on a virtual clock and network. A seed decides a whole run.
//!
//! Everything that happens is an `event` in one `event_queue`, which the `network` owns.
//! [`Cluster`] takes each event in turn and gives it to one of the `nodes`. A node stands in for a
//! service's I/O shell: it calls the service's logic, and hands the output to the network or the
//! `store`. Meanwhile `invariants` checks all that zones publish.
//!
//! A scenario drives a [`Cluster`] with the methods in `scenario`: it joins players, calls the game
//! API and injects faults. The scenarios are in `tests/cluster`.

mod cluster;
mod event;
mod event_queue;
mod invariants;
mod lone_npc;
mod meter;
mod network;
mod nodes;
mod scenario;
mod setup;
mod store;
mod traffic;

pub use cluster::Cluster;
pub use lone_npc::{Walk, random_pairs, walk_alone};
pub use nodes::director::PendingCall;
pub use nodes::player::{Direction, Filter, Player};
pub use scenario::levels::PendingPush;
pub use scenario::roamers::Roamers;
pub use scenario::values::{
    CHEST, SECOND_US, SMOOTHING_MODES, abilities, at, block, change, door, effect, link, login,
    npc, ray, to_vec3, v,
};
pub use setup::{PlantedBug, Setup, flat_level};
pub use traffic::{Flow, Link, Traffic};
