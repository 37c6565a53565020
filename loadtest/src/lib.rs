//! Bots: real predicting clients over real UDP, each with a simulated link, and the report of what they saw.

mod backend;
mod bot;
mod capacity;
mod cheat;
mod crew;
mod gun;
mod ids;
mod link;
mod mailbox;
mod plan;
mod report;
mod roam;
mod roster;
mod run;
mod samples;
mod scenario;
mod servers;
mod tally;
mod threshold;
mod traces;
mod trail;
mod wires;
mod words;
mod worker;

pub use capacity::find_capacity;
pub use ids::bot_ticket;
pub use link::{Link, LinkProfile, any_address_like};
pub use plan::{MAX_BOTS, Plan};
pub use report::{Progress, Report, comparison, html};
pub use roam::{Area, Roamer};
pub use roster::Shard;
pub use run::{Options, run};
pub use scenario::Scenario;
pub use threshold::Threshold;
pub use words::{link_time, percentage};
