//! The load tester runs bots against a cluster and reports what they measured. A bot is a real
//! predicting client on a real socket, behind a simulated link.
//!
//! One process is a "generator". [`run`] drives it: `logins` gets as many tickets as the [`Plan`]
//! asks for, `workers` run each `bot` on its `network`, the bots record `stats`, and `report` adds
//! those up. `backend` does what a game's own server would. Several generators share a run by taking
//! a [`Shard`] each.

mod backend;
mod behaviour;
mod bot;
mod capacity;
mod ids;
mod logins;
mod network;
mod options;
mod parse;
mod plan;
mod plan_file;
mod report;
mod retry;
mod run;
mod server_usage;
mod shard;
mod stats;
mod workers;

pub use behaviour::area::Area;
pub use behaviour::roamer::Roamer;
pub use behaviour::scenario::Scenario;
pub use behaviour::siege::SIEGE_CHARACTERS;
pub use capacity::find_capacity;
pub use ids::bot_ticket;
pub use network::link::{Link, LinkProfile};
pub use network::sockets::any_address_like;
pub use options::Options;
pub use parse::{link_time, percentage};
pub use plan::{MAX_BOTS, Plan};
pub use report::html::html;
pub use report::schema::Report;
pub use report::text::{Progress, comparison};
pub use report::threshold::Threshold;
pub use run::run;
pub use shard::Shard;
