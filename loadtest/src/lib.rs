//! Bots: real predicting clients over real UDP, each with a simulated link, and the report of what they saw.

mod bot;
mod link;
mod report;
mod roam;
mod run;
mod tally;
mod traces;
mod trail;
mod worker;

pub use link::{LinkProfile, any_address_like};
pub use report::{Progress, Report, Spread};
pub use roam::{Area, Roamer};
pub use run::{Options, run};
