//! The calls of the game API are methods of `Game`. Each checks its `throng.v1` request, turns it
//! into domain types, and applies it.
//!
//! A write returns a [`Call`], which ends when gateways have confirmed it. A query returns a
//! [`PendingQuery`], which a [`Search`] of the zone hosts answers.

mod bodies;
mod call;
mod cast;
mod characters;
mod checks;
mod commands;
mod effects;
mod gateway_choice;
mod levels;
mod lists;
mod lookup;
mod messages;
mod objects;
mod paths;
mod query;
mod responses;
mod search;
mod seats;
mod steering;
mod tickets;
mod watch;
mod worlds;

pub use call::{Call, Outcome};
pub use cast::Sweep;
pub(crate) use characters::{leave_out_real_characters, spawned_ids};
pub(crate) use checks::profile;
pub use levels::Push;
pub(crate) use levels::check_push;
pub(crate) use lookup::may_be_for_lack_of_news;
pub(crate) use messages::{check_sphere_count, players_in, sphere_query};
pub use paths::PathSearch;
pub use query::{PendingQuery, Selection};
pub(crate) use responses::{character, fit_in_one_message};
pub use search::{Found, Search, SearchStep};
pub use seats::carriers_query;
pub use tickets::{IssuedTicket, Issuer, PendingTicket};
pub use watch::Watcher;
