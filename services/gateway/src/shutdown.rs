//! The shutdown rules say how long a stopping gateway waits, and for what.

use throng_domain::{Duration, WorldTime};

/// How long a gateway that logs everyone out waits for their last moves to be applied.
const LOG_OUT_TIMEOUT: Duration = Duration::from_millis(1500);
/// How long a draining gateway waits for its clients to leave. The rest resume once it is silent.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(6);
/// How long it waits if it knows of no other gateway. A replacement that has only just become
/// ready shows in the store within this time.
const DISCOVERY_TIMEOUT: Duration = Duration::from_millis(1500);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ShutdownMode {
    /// Clients are asked to resume on other gateways.
    Drain,
    /// The whole cluster is stopping, so clients are logged out.
    LogOut,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ShutdownStage {
    #[default]
    Running,
    /// Some clients have yet to be asked to leave.
    AskingClients,
    WaitingForSessions,
    /// Nothing more is worth waiting for: abandon the remaining sessions, and exit.
    Finished,
}

/// The state of the gateway that a shutdown depends on.
#[derive(Clone, Copy)]
pub(crate) struct Remaining {
    pub(crate) has_unasked_clients: bool,
    /// Connections or players' sessions.
    pub(crate) has_players: bool,
    /// Players' or NPCs' sessions.
    pub(crate) has_sessions: bool,
    pub(crate) knows_other_gateway: bool,
}

#[derive(Default)]
pub(crate) struct Shutdown {
    started: Option<(ShutdownMode, WorldTime)>,
    stage: ShutdownStage,
}

impl Shutdown {
    /// A second call changes nothing.
    pub(crate) fn start(&mut self, now: WorldTime, mode: ShutdownMode) {
        if self.started.is_none() {
            self.started = Some((mode, now));
            self.stage = match mode {
                ShutdownMode::Drain => ShutdownStage::AskingClients,
                ShutdownMode::LogOut => ShutdownStage::WaitingForSessions,
            };
        }
    }

    pub(crate) fn has_started(&self) -> bool {
        self.started.is_some()
    }

    pub(crate) fn advance(&mut self, now: WorldTime, remaining: Remaining) -> ShutdownStage {
        let Some((mode, started_at)) = self.started else {
            return self.stage;
        };
        let (timeout, must_wait) = match mode {
            ShutdownMode::LogOut => (LOG_OUT_TIMEOUT, remaining.has_players),
            ShutdownMode::Drain if remaining.knows_other_gateway => {
                (DRAIN_TIMEOUT, remaining.has_sessions)
            }
            ShutdownMode::Drain => (DISCOVERY_TIMEOUT, remaining.has_sessions),
        };
        if self.stage == ShutdownStage::AskingClients && !remaining.has_unasked_clients {
            self.stage = ShutdownStage::WaitingForSessions;
        }
        let is_empty = self.stage == ShutdownStage::WaitingForSessions && !must_wait;
        if is_empty || now >= started_at + timeout {
            self.stage = ShutdownStage::Finished;
        }
        self.stage
    }
}

#[cfg(test)]
mod tests {
    use super::ShutdownMode::{Drain, LogOut};
    use super::ShutdownStage::{AskingClients, Finished, WaitingForSessions};
    use super::*;

    const BUSY: Remaining = Remaining {
        has_unasked_clients: true,
        has_players: true,
        has_sessions: true,
        knows_other_gateway: true,
    };

    fn stage_after(ms: u64, mode: ShutdownMode, remaining: Remaining) -> ShutdownStage {
        let mut shutdown = Shutdown::default();
        shutdown.start(WorldTime::ZERO, mode);
        shutdown.advance(WorldTime::ZERO + Duration::from_millis(ms), remaining)
    }

    #[test]
    fn a_drain_waits_six_seconds_or_less_if_clients_have_nowhere_to_go() {
        assert_eq!(stage_after(5999, Drain, BUSY), AskingClients);
        assert_eq!(stage_after(6000, Drain, BUSY), Finished);
        let alone = Remaining {
            knows_other_gateway: false,
            ..BUSY
        };
        assert_eq!(stage_after(1499, Drain, alone), AskingClients);
        assert_eq!(stage_after(1500, Drain, alone), Finished);
    }

    #[test]
    fn npcs_hold_up_a_drain_but_not_a_logout() {
        let only_npcs = Remaining {
            has_unasked_clients: false,
            has_players: false,
            ..BUSY
        };
        assert_eq!(stage_after(0, Drain, only_npcs), WaitingForSessions);
        assert_eq!(stage_after(0, LogOut, only_npcs), Finished);
        assert_eq!(stage_after(1499, LogOut, BUSY), WaitingForSessions);
    }
}
