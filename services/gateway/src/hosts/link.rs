//! The link to one host: when its batch leaves, and whether it still answers.

use super::batch::BatchBuilder;
use super::host_clock::HostClock;
use throng_domain::messages::{GatewayToHost, HostStatus, Ping};
use throng_domain::{Duration, WorldTime};

/// How often a host that has characters of this gateway is pinged.
pub(super) const PING_INTERVAL: Duration = Duration::from_millis(200);
/// A host that has been asked to answer is silent once it has said nothing for this long. It must
/// be longer than a host's lease.
pub(crate) const SILENT_AFTER: Duration = Duration::from_millis(375);
/// A ping asks for an answer if the host has said nothing for this long.
const QUIET_AFTER: Duration = Duration::from_millis(75);
/// It also does this often in any case, to measure the host's clock.
const MEASURE_INTERVAL: Duration = Duration::from_secs(1);
/// A host has at least this long to answer.
const ANSWER_TIME: Duration = Duration::from_millis(125);
/// An answer is overdue after this long.
const OVERDUE_AFTER: Duration = Duration::from_millis(40);
/// What a host said longer ago than this no longer shows that it is healthy.
const FRESH_FOR: Duration = Duration::from_millis(600);
/// A link is idle once it has carried no input for this long, which is two of an NPC's heartbeats.
const IDLE_AFTER: Duration = Duration::from_secs(2);
/// A turn does what is due within this time too, so that one wake-up serves all links.
const TURN_SLACK: Duration = Duration::from_millis(1);
/// Upkeeps are not evenly spaced, and a ping must not miss the one that is meant for it.
const PING_SLACK: Duration = Duration::from_millis(20);

/// How soon something must reach the host.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Urgency {
    /// With the next ping, if nothing goes before.
    #[default]
    Eventually,
    NextTick,
    /// At the end of this turn.
    Now,
}

#[derive(Default)]
pub(super) struct HostLink {
    builder: BatchBuilder,
    /// That of the most urgent item in the batch.
    urgency: Urgency,
    send_at: WorldTime,
    /// None until the host's first answer.
    pub(super) status: Option<HostStatus>,
    pub(super) clock: HostClock,
    heard_at: WorldTime,
    pinged_at: Option<WorldTime>,
    measure_at: WorldTime,
    /// When the host was first asked to answer, since it last said anything.
    asked_at: Option<WorldTime>,
    in_use_until: WorldTime,
    /// The last change of the registry that the host has been sent.
    pub(super) sent_change: u64,
    /// The hashes of the versions of levels that the host has loaded.
    pub(super) levels: Vec<u64>,
}

impl HostLink {
    pub(super) fn new(now: WorldTime) -> Self {
        Self {
            heard_at: now,
            ..Self::default()
        }
    }

    /// The batch, for an item of this urgency.
    pub(super) fn builder(&mut self, urgency: Urgency) -> &mut BatchBuilder {
        self.urgency = self.urgency.max(urgency);
        &mut self.builder
    }

    /// Takes the batch if it is due.
    pub(super) fn take_batch(&mut self, now: WorldTime) -> Option<GatewayToHost> {
        let mut needed = Urgency::Now;
        if self.is_before_tick(now) {
            let tick_period = self.status.unwrap_or_default().tick_period;
            self.send_at = self.clock.next_send_at(now + 2 * TURN_SLACK, tick_period);
            needed = Urgency::NextTick;
        }
        if self.urgency < needed {
            return None;
        }
        self.urgency = Urgency::Eventually;
        let mut batch = self.builder.take();
        batch.clock_echo = self.status.map_or(WorldTime::ZERO, |status| status.clock);
        if !batch.inputs.is_empty() || !batch.attaches.is_empty() {
            self.in_use_until = now + IDLE_AFTER;
        }
        Some(batch)
    }

    /// Whether this is the last turn before the host's next tick.
    pub(super) fn is_before_tick(&self, now: WorldTime) -> bool {
        now + TURN_SLACK >= self.send_at
    }

    /// When the batch for the next tick should leave, if there is likely to be one.
    pub(super) fn send_at(&self, now: WorldTime) -> Option<WorldTime> {
        (self.is_in_use(now) || self.urgency > Urgency::Eventually).then_some(self.send_at)
    }

    /// `pong` is the time of the ping that the host answers.
    pub(super) fn hear(&mut self, now: WorldTime, status: HostStatus, pong: Option<WorldTime>) {
        self.heard_at = now;
        self.asked_at = None;
        self.status = Some(status);
        if let Some(sent_at) = pong {
            self.clock.measure(sent_at, status.clock, now);
        }
    }

    pub(super) fn is_ping_due(&self, now: WorldTime, interval: Duration) -> bool {
        self.pinged_at
            .is_none_or(|pinged_at| now + PING_SLACK >= pinged_at + interval)
    }

    /// A host that sends snapshots need not answer too.
    pub(super) fn ping(&mut self, now: WorldTime, mut ping: Ping) {
        if now >= self.heard_at + QUIET_AFTER || now >= self.measure_at {
            ping.sent_at = Some(now);
            self.measure_at = now + MEASURE_INTERVAL;
            self.asked_at.get_or_insert(now);
        }
        self.pinged_at = Some(now);
        self.builder(Urgency::Now).batch.ping = Some(ping);
    }

    pub(super) fn is_in_use(&self, now: WorldTime) -> bool {
        now < self.in_use_until
    }

    pub(super) fn is_overdue(&self, now: WorldTime) -> bool {
        self.asked_at
            .is_some_and(|asked_at| now >= asked_at + OVERDUE_AFTER)
    }

    pub(super) fn is_silent(&self, now: WorldTime) -> bool {
        let Some(asked_at) = self.asked_at else {
            return false;
        };
        // The time before the ping counts only for a host that had reason to speak in it.
        let quiet_since = if asked_at + ANSWER_TIME <= self.heard_at + SILENT_AFTER {
            self.heard_at
        } else {
            asked_at
        };
        now >= quiet_since + SILENT_AFTER
    }

    pub(super) fn was_heard_lately(&self, now: WorldTime) -> bool {
        now < self.heard_at + FRESH_FOR
    }

    pub(super) fn is_draining(&self) -> bool {
        self.status.is_some_and(|status| status.is_draining)
    }
}
