//! These constants set how often a director does its periodic work, and how long its calls wait.

use std::time::Duration;

/// How often the game's timers run, and the registry is exchanged with the store.
pub const POLL_EVERY: Duration = Duration::from_millis(250);

/// How often zones are rebalanced. The last round's move has finished by then, and shows in the
/// hosts' loads.
pub const PLACE_EVERY: Duration = Duration::from_secs(2);
/// How long one director keeps the lease on placing zones without renewing it.
pub const PLACEMENT_LEASE: Duration = Duration::from_secs(5);

/// How often the stored records that nobody needs are deleted.
pub const CLEAN_UP_EVERY: Duration = Duration::from_millis(500);
/// Long enough for a load test to go on where the last one stopped, even across a restart of the
/// cluster.
pub const BOT_RECORD_LIFE: Duration = Duration::from_secs(600);
/// Gateways save the characters that have left a world within this time.
pub const LAST_CHECKPOINTS_WITHIN: Duration = Duration::from_millis(600);

/// How long a call waits for gateways that have yet to report, as when this director has just
/// started.
pub const GATEWAY_REPORT_TIMEOUT: Duration = Duration::from_secs(3);
/// How long a ticket waits for a gateway to be listed. It is several times the interval at which
/// services list themselves, and read the list.
pub const GATEWAY_LISTING_TIMEOUT: Duration = Duration::from_secs(2);

pub const HOST_ANSWER_TIMEOUT: Duration = Duration::from_millis(700);
/// Applies to a host that has no character at present, and can add only its recent past.
pub const IDLE_HOST_ANSWER_TIMEOUT: Duration = Duration::from_millis(100);
/// How long a search pauses while something is failing over.
pub const SEARCH_AGAIN_AFTER: Duration = Duration::from_millis(25);
/// How often a query is tried. The attempts together outlast the login of a character that it
/// names.
pub const QUERY_ATTEMPTS: usize = 6;
pub const QUERY_AGAIN_AFTER: Duration = Duration::from_millis(200);

/// How often the store is checked for parts of levels that it has lost, or that nobody needs.
pub const CHECK_PARTS_EVERY: Duration = Duration::from_secs(2);
/// A push names its parts in the registry within this time of saving them.
pub const UNUSED_PART_LIFE: Duration = Duration::from_secs(15);
/// A push fails if nothing more of its level comes for this long.
pub const UPLOAD_SILENCE_TIMEOUT: Duration = Duration::from_secs(30);
