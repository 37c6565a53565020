//! A session is one character's time on this gateway: its route, its client, and its timers for
//! checkpoints, silence and logout.

use super::checkpoint_timer::CheckpointTimer;
use super::types::{EndedSession, Outputs, SessionEnd};
use crate::hosts::HostLinks;
use crate::metrics::Metrics;
use crate::route::{EndKind, Progress, Route, RouteError};
use crate::timers::UPKEEP_INTERVAL;
use crate::traces::Traces;
use std::net::SocketAddr;
use throng_domain::messages::{Location, SessionUpdate};
use throng_domain::{
    CharacterId, Duration, Event, EventKind, HostId, Report, Trace, WorldId, WorldTime, ZoneId,
    micros,
};
use throng_netcode::Goodbye;
use throng_runtime::Span;

/// A client is reported silent after this long, which is more than the slowest send interval.
const SILENT_AFTER: Duration = Duration::from_millis(220);
/// An NPC's authority hears from the gateway this often.
const NPC_HEARTBEAT_INTERVAL: Duration = Duration::from_secs(1);

/// The span of a traced login, handoff or failover. The next authority's first snapshot ends it.
struct AttachSpan {
    span: Span,
    /// The epoch's hop when the span began.
    hop: u32,
}

pub(super) struct Session {
    pub(super) route: Route,
    client: Option<SocketAddr>,
    /// When the character logs out, once its client has gone.
    leaves_at: WorldTime,
    leave_reason: &'static str,
    /// The logout is in the input log.
    is_logging_out: bool,
    report_silence_at: WorldTime,
    /// Until then the client may be on its way to another gateway.
    silence_excused_until: WorldTime,
    pub(super) checkpoints: CheckpointTimer,
    /// Until then every move is traced.
    watched_until: WorldTime,
    /// The world in which directors know the character to be served.
    served_in: Option<WorldId>,
    /// Where directors know to look for the character.
    reported_location: Option<Location>,
    attach_span: Option<Box<AttachSpan>>,
}

impl Session {
    pub(super) fn new(now: WorldTime, route: Route, client: Option<SocketAddr>) -> Self {
        Self {
            checkpoints: CheckpointTimer::new(route.start().is_npc),
            route,
            client,
            leaves_at: WorldTime::NEVER,
            leave_reason: "",
            is_logging_out: false,
            report_silence_at: now + SILENT_AFTER,
            silence_excused_until: WorldTime::ZERO,
            watched_until: WorldTime::ZERO,
            served_in: None,
            reported_location: None,
            attach_span: None,
        }
    }

    fn character(&self) -> CharacterId {
        self.route.start().character
    }

    pub(super) fn client(&self) -> Option<SocketAddr> {
        self.client
    }

    pub(super) fn has_left(&self, now: WorldTime) -> bool {
        now >= self.leaves_at
    }

    pub(super) fn note_moves(&mut self, now: WorldTime) {
        self.report_silence_at = now + SILENT_AFTER;
    }

    pub(super) fn excuse_silence(&mut self, until: WorldTime) {
        self.silence_excused_until = until;
    }

    pub(super) fn start_tracing(&mut self, until: WorldTime) {
        self.watched_until = until;
    }

    pub(super) fn is_watched(&self, now: WorldTime) -> bool {
        now < self.watched_until
    }

    pub(super) fn describe(&self) -> SessionUpdate {
        let start = self.route.start();
        SessionUpdate {
            character: start.character,
            epoch: start.epoch,
            world: self.route.world(),
            is_npc: start.is_npc,
            is_served: self.route.record().is_some(),
            is_gone: false,
            record: None,
            location: self.route.location(),
        }
    }

    /// Passes on what is new in the route's record, whether that came from a snapshot, a claim or a
    /// recall.
    pub(super) fn report_changes(&mut self, outputs: &mut Outputs) {
        let served_in = self.route.record().map(|record| record.zone.world);
        let has_changed_world = self.served_in != served_in;
        if has_changed_world {
            self.served_in = served_in;
            self.checkpoints.expedite();
        }
        let location = self.route.location();
        if has_changed_world || self.reported_location != location {
            self.reported_location = location;
            outputs.directors.send_session(&self.describe());
        }
        if let Some(host) = self.route.record_host() {
            outputs.directors.add_authority(host);
        }
        let login = self.route.epoch().login;
        for (number, report) in self.route.take_reports() {
            match report {
                Report::Event(event) => outputs.directors.send_zone_event(event, login, number),
                Report::CommandAck(ack) => outputs.directors.send_ack(&ack),
                // A ticket for the world that the character has left must not bring it back there.
                Report::Departure(record) => outputs.store.save_last(record.ended()),
            }
        }
    }

    /// Records the spans of a snapshot that the route has accepted.
    pub(super) fn trace_snapshot(
        &mut self,
        now: WorldTime,
        answered: &[Trace],
        payload_bytes: usize,
        is_frozen: bool,
        traces: &mut Traces,
    ) {
        let character = self.character();
        let hop = self.route.epoch().hop;
        if let Some(attach) = self.attach_span.take_if(|attach| hop > attach.hop) {
            self.route.set_trace(None);
            traces.finish(attach.span);
        }
        for &trace in answered {
            traces.note_delivery(now, character, trace, payload_bytes);
        }
        if is_frozen
            && self.attach_span.is_none()
            && let Some(&trace) = answered.last()
        {
            self.trace_attach(Span::child(trace, "handoff", now..now).about(character));
        }
    }

    /// Keeps `span` open until the next authority's first snapshot. Returns its children's trace.
    pub(super) fn trace_attach(&mut self, span: Span) -> Trace {
        let trace = span.inside();
        let hop = self.route.epoch().hop;
        self.route.set_trace(Some(trace));
        self.attach_span = Some(Box::new(AttachSpan { span, hop }));
        trace
    }

    /// The host of a sleeping body none of whose timers is due.
    pub(super) fn idle_host(&self, now: WorldTime) -> Option<HostId> {
        let host = self.route.quiet_host(now)?;
        (!self.has_left(now) && !self.checkpoints.is_due(now)).then_some(host)
    }

    /// Runs the session's timers. Returns how the session must end, if it must.
    pub(super) fn poll(
        &mut self,
        now: WorldTime,
        all_excused_until: WorldTime,
        outputs: &mut Outputs,
        metrics: &Metrics,
    ) -> Option<SessionEnd> {
        if self.has_left(now) && !self.is_logging_out {
            self.is_logging_out = self.route.log_out(now, outputs.hosts);
        }
        if self.is_logging_out && self.route.is_settled() {
            return Some(SessionEnd {
                character: self.character(),
                reason: Goodbye::Ended,
                kind: EndKind::Logout,
            });
        }
        let polled = self.poll_route(now, outputs, metrics);
        self.report_changes(outputs);
        if let Err(reason) = polled {
            return Some(self.forced_end(now, reason));
        }
        let record = self.route.record()?;
        let zone = record.zone;
        if self.checkpoints.poll(now, record, self.route.feet()) {
            outputs.store.save(record.clone());
        }
        self.report_silence(now, zone, all_excused_until, outputs.hosts);
        None
    }

    /// Finds the character an authority if it needs one.
    pub(super) fn poll_route(
        &mut self,
        now: WorldTime,
        outputs: &mut Outputs,
        metrics: &Metrics,
    ) -> Result<(), Goodbye> {
        let character = self.character();
        let hop = self.route.epoch().hop;
        let trace_failover = |heard_at| {
            let span = outputs.traces.failover_span(now, character, heard_at)?;
            let trace = span.inside();
            self.attach_span = Some(Box::new(AttachSpan { span, hop }));
            Some(trace)
        };
        let polled = self.route.poll(now, outputs.hosts, trace_failover);
        let progress = polled.map_err(|error| match error {
            RouteError::Superseded => Goodbye::Replaced,
            RouteError::Ended => Goodbye::Ended,
            RouteError::Unavailable => Goodbye::Unavailable,
        })?;
        if progress == Progress::FailedOver {
            metrics.failovers.inc();
        }
        Ok(())
    }

    /// Tells the zone, when it is due, that no moves have come. For an NPC this is the heartbeat.
    fn report_silence(
        &mut self,
        now: WorldTime,
        zone: ZoneId,
        all_excused_until: WorldTime,
        hosts: &mut HostLinks,
    ) {
        if self.has_left(now) || now < self.report_silence_at || self.route.is_quiet(now) {
            return;
        }
        if self.route.start().is_npc {
            self.report_silence_at = next_heartbeat(now, zone);
        } else if now < self.silence_excused_until.max(all_excused_until) {
            return;
        } else {
            self.report_silence_at = now;
        }
        self.route.submit_moves(now, &[], None, hosts);
    }

    /// Parts the character from its client. It stays until `leaves_at`, and until its moves have
    /// been applied.
    pub(super) fn disconnect(
        &mut self,
        leaves_at: WorldTime,
        reason: &'static str,
        metrics: &Metrics,
    ) {
        self.client = None;
        self.leaves_at = leaves_at;
        self.leave_reason = reason;
        let is_player = !self.route.start().is_npc;
        metrics.sessions_ended.add(reason, is_player.into());
    }

    /// How the session ends if it cannot wait for its zone.
    pub(super) fn forced_end(&self, now: WorldTime, reason: Goodbye) -> SessionEnd {
        let kind = if self.has_left(now) {
            EndKind::Logout
        } else {
            EndKind::Resumable
        };
        SessionEnd {
            character: self.character(),
            reason,
            kind,
        }
    }

    /// Detaches the character, tells the directors, and saves its last record.
    pub(super) fn end(
        self,
        now: WorldTime,
        end: SessionEnd,
        outputs: &mut Outputs,
    ) -> EndedSession {
        let mut update = self.describe();
        if let Some(attach) = self.attach_span {
            outputs.traces.finish(attach.span.failing(Some(end.reason)));
        }
        let record = self.route.end(end.kind, outputs.hosts);
        update.is_gone = true;
        update.record = record.clone().filter(|record| record.has_ended);
        if update.record.is_some() {
            let event = Event {
                kind: EventKind::Left {
                    reason: self.leave_reason.into(),
                },
                character: update.character,
                world: update.world,
                time: now,
                position: None,
                is_npc: update.is_npc,
            };
            outputs
                .directors
                .send_own_event(event, update.record.clone(), update.epoch.login);
        }
        outputs.directors.send_session(&update);
        if let Some(record) = &record {
            outputs.store.save_last(record.clone());
        }
        EndedSession {
            client: self.client,
            record,
            may_free_npc: update.is_npc || self.leave_reason == Goodbye::Removed.label(),
        }
    }
}

/// A zone's NPCs share the moment of their heartbeat, so that the zone answers them in one batch
/// and not in twenty.
fn next_heartbeat(now: WorldTime, zone: ZoneId) -> WorldTime {
    let slot = (3 * zone.x + 7 * zone.z).unsigned_abs() + zone.actor + zone.world.0 % 64;
    let shifted = now + UPKEEP_INTERVAL * slot;
    let elapsed = Duration::from_micros(shifted.as_micros() % micros(NPC_HEARTBEAT_INTERVAL));
    now + NPC_HEARTBEAT_INTERVAL - elapsed
}
