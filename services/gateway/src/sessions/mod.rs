//! Sessions are the characters that this gateway holds, players and NPCs alike. This file passes
//! what clients, hosts, directors and the store say to the right session.

mod checkpoint_timer;
mod session;
#[cfg(test)]
mod tests;
mod types;

pub(crate) use types::{Disconnect, EndedSession, OutgoingSnapshot, Outputs, SessionEnd};

use crate::hosts::{HostLinks, Urgency};
use crate::metrics::Metrics;
use crate::route::Route;
use crate::session_start::SessionStart;
use crate::store_requests::{Lookup, Stored};
use bytes::Bytes;
use rustc_hash::FxHashMap;
use session::Session;
use std::net::SocketAddr;
use throng_domain::messages::{
    Command, CommandContent, PackedResult, Recalled, Refusal, RefusalReason, SessionUpdate,
    TickResult, TraceRequest,
};
use throng_domain::registry::Registry;
use throng_domain::{
    CharacterId, CommandAck, Duration, Epoch, HostId, InputContent, LinkQuality, PREFETCH_BATCH,
    Record, Trace, WorldTime, prefetch,
};
use throng_netcode::{GameMessage, Goodbye, MAX_BODY_BYTES, TraceContext};

/// After the gateway has stalled this long, its clients may be resuming elsewhere.
const LONG_STALL: Duration = Duration::from_millis(700);
/// For how long their silence is then not reported.
const RESUME_GRACE: Duration = Duration::from_secs(2);

pub(crate) struct Sessions {
    by_character: FxHashMap<CharacterId, Session>,
    player_count: usize,
    /// This shard's part of the gauge.
    unanswered_inputs: usize,
    /// Until then no player is reported silent.
    silence_excused_until: WorldTime,
    metrics: Metrics,
}

impl Sessions {
    /// Sends a client's packet of moves on its character's route. `asked` is the trace that the
    /// client asks for.
    pub(crate) fn submit_moves(
        &mut self,
        now: WorldTime,
        character: CharacterId,
        packet: &[u8],
        asked: Option<&TraceContext>,
        outputs: &mut Outputs,
    ) {
        let Some(session) = self.by_character.get_mut(&character) else {
            return;
        };
        session.note_moves(now);
        let trace = outputs
            .traces
            .sample_packet(now, character, asked, session.is_watched(now));
        if !session
            .route
            .submit_moves(now, packet, trace, outputs.hosts)
        {
            self.metrics.shed.add("input", 1);
        }
    }

    /// Returns a result's snapshot for the client. Drops a result that is not from the character's
    /// present authority.
    pub(crate) fn receive_packed_result<'a>(
        &mut self,
        now: WorldTime,
        result: PackedResult<'a>,
    ) -> Option<OutgoingSnapshot<'a>> {
        if result.snapshot.len() <= MAX_BODY_BYTES
            && let Some(session) = self.by_character.get_mut(&result.character)
            && session.route.accept_result(now, &result)
        {
            return Some(OutgoingSnapshot {
                client: session.client()?,
                world: session.route.world(),
                feet: result.feet,
                payload: result.snapshot,
            });
        }
        self.metrics.shed.add("stale_snapshot", 1);
        None
    }

    /// The same for a result with a whole record, which this takes out of it.
    pub(crate) fn receive_tick_result<'a>(
        &mut self,
        now: WorldTime,
        result: &'a mut TickResult,
        outputs: &mut Outputs,
    ) -> Option<OutgoingSnapshot<'a>> {
        let record = std::mem::take(&mut result.record);
        let snapshot = &result.snapshot;
        let world = record.zone.world;
        if snapshot.len() <= MAX_BODY_BYTES
            && let Some(session) = self.by_character.get_mut(&record.character)
            && session.route.accept_record(now, record, outputs.hosts)
        {
            session.report_changes(outputs);
            session.route.set_feet(result.feet);
            session.trace_snapshot(
                now,
                &result.traces,
                snapshot.len(),
                result.is_frozen,
                outputs.traces,
            );
            let client = session.client()?;
            return Some(OutgoingSnapshot {
                client,
                world,
                feet: result.feet,
                payload: snapshot,
            });
        }
        self.metrics.shed.add("stale_snapshot", 1);
        None
    }

    /// Completes a handoff: `host` has been given the character's record, and asks for authority.
    pub(crate) fn receive_claim(
        &mut self,
        now: WorldTime,
        host: HostId,
        record: Record,
        outputs: &mut Outputs,
    ) {
        if let Some(session) = self.by_character.get_mut(&record.character)
            && session.route.claim(now, host, record, outputs.hosts)
        {
            session.report_changes(outputs);
            self.metrics.handoffs.inc();
        }
    }

    /// Starts to load the first [`PREFETCH_BATCH`] of these characters' sessions. Returns their
    /// clients.
    pub(crate) fn prefetch(
        &self,
        characters: impl Iterator<Item = CharacterId>,
    ) -> impl Iterator<Item = SocketAddr> {
        let mut sessions = [None; PREFETCH_BATCH];
        for (slot, character) in sessions.iter_mut().zip(characters) {
            *slot = self.by_character.get(&character);
        }
        for session in sessions.into_iter().flatten() {
            prefetch(session);
        }
        for session in sessions.into_iter().flatten() {
            session.route.prefetch_log();
        }
        sessions.into_iter().flatten().filter_map(Session::client)
    }

    pub(crate) fn new(metrics: Metrics) -> Self {
        Self {
            by_character: FxHashMap::default(),
            player_count: 0,
            unanswered_inputs: 0,
            silence_excused_until: WorldTime::ZERO,
            metrics,
        }
    }

    /// `earlier` is the last record of the session that this one replaces on this gateway.
    pub(crate) fn begin_player(
        &mut self,
        now: WorldTime,
        start: SessionStart,
        client: SocketAddr,
        earlier: Option<Record>,
        outputs: &mut Outputs,
    ) {
        let character = start.character;
        let epoch = start.epoch;
        let mut session = Session::new(now, Route::begin(now, start, outputs.hosts), Some(client));
        session.route.offer_record(earlier);
        let mut trace = None;
        if let Some(span) = outputs.traces.session_span(now, character, epoch) {
            trace = Some(session.trace_attach(span));
        }
        tracing::debug!(
            character = character.0,
            resume = epoch.resume,
            trace_id = trace.map(|trace| trace.id()),
            "a session begins"
        );
        self.insert(session, trace, outputs);
        self.player_count += 1;
        self.metrics.players.inc();
        if epoch.resume == 0 {
            self.metrics.logins.inc();
        } else {
            self.metrics.resumes.inc();
        }
    }

    /// Does nothing if the character already has a session.
    pub(crate) fn begin_npc(&mut self, now: WorldTime, start: SessionStart, outputs: &mut Outputs) {
        if !self.by_character.contains_key(&start.character) {
            let route = Route::begin(now, start, outputs.hosts);
            self.insert(Session::new(now, route, None), None, outputs);
            self.metrics.npcs.inc();
        }
    }

    fn insert(&mut self, session: Session, trace: Option<Trace>, outputs: &mut Outputs) {
        outputs.directors.send_session(&session.describe());
        let start = session.route.start();
        outputs.store.look_up(start, trace);
        let replaced = self.by_character.insert(start.character, session);
        debug_assert!(replaced.is_none(), "a character has one session");
    }

    /// The session that began with `epoch`, unless it has ended.
    fn find(&mut self, character: CharacterId, epoch: Epoch) -> Option<&mut Session> {
        let session = self.by_character.get_mut(&character)?;
        (session.route.start().epoch == epoch).then_some(session)
    }

    /// Takes the store's answer for a new session. Returns how the session must end, if it must.
    pub(crate) fn finish_lookup<E>(
        &mut self,
        now: WorldTime,
        lookup: Lookup,
        answer: Result<Stored, E>,
        outputs: &mut Outputs,
    ) -> Option<SessionEnd> {
        let session = self.find(lookup.character, lookup.epoch)?;
        let is_new_login = lookup.epoch.resume == 0;
        match answer {
            // The store has lost them. A new ticket is better than a character without its name.
            Ok(Stored {
                attributes: None, ..
            }) if is_new_login && lookup.attributes_of.is_some() => Some(SessionEnd::resumable(
                lookup.character,
                Goodbye::Unavailable,
            )),
            Ok(Stored { record, attributes }) => {
                if let Some(attributes) = attributes {
                    session.route.receive_attributes(&attributes);
                }
                session
                    .route
                    .receive_stored(outputs.directors.unless_erased(record));
                self.try_first_attach(now, lookup.character, outputs)
            }
            // A host may still have the record of a session that resumes.
            Err(_) if !is_new_login => None,
            Err(_) => Some(SessionEnd::resumable(
                lookup.character,
                Goodbye::Unavailable,
            )),
        }
    }

    /// Takes a host's answer for a new session. Returns how the session must end, if it must.
    pub(crate) fn receive_recalled(
        &mut self,
        now: WorldTime,
        host: HostId,
        answer: Recalled,
        outputs: &mut Outputs,
    ) -> Option<SessionEnd> {
        let session = self.find(answer.character, answer.epoch)?;
        let copy = outputs.directors.unless_erased(answer.record);
        session
            .route
            .receive_recalled(host, copy, answer.was_authority);
        self.try_first_attach(now, answer.character, outputs)
    }

    fn try_first_attach(
        &mut self,
        now: WorldTime,
        character: CharacterId,
        outputs: &mut Outputs,
    ) -> Option<SessionEnd> {
        let session = self.by_character.get_mut(&character)?;
        if !session.route.is_searching() {
            return None;
        }
        if let Err(reason) = session.poll_route(now, outputs, &self.metrics) {
            return Some(SessionEnd::resumable(character, reason));
        }
        session.report_changes(outputs);
        None
    }

    /// Returns how the refused session must end, unless it already has.
    pub(crate) fn receive_refusal(&mut self, refusal: Refusal) -> Option<SessionEnd> {
        // The epoch's hop is ignored: a refusal ends the whole session, even after a handoff.
        self.find(refusal.character, refusal.epoch.session())?;
        let reason = match refusal.reason {
            RefusalReason::Superseded => Goodbye::Replaced,
            RefusalReason::UnreadableRecord => Goodbye::UnreadableRecord,
            RefusalReason::Overloaded => Goodbye::Overloaded,
            RefusalReason::Unknown => Goodbye::Unavailable,
        };
        Some(SessionEnd::resumable(refusal.character, reason))
    }

    /// Routes a command to its character's zone, or returns its message and the client to send it
    /// to. A command for a character that is not here is dropped, because its director sends it
    /// again to wherever the character turns up.
    pub(crate) fn receive_command(
        &mut self,
        now: WorldTime,
        command: Command,
        outputs: &mut Outputs,
    ) -> Option<(SocketAddr, GameMessage)> {
        let session = self.by_character.get_mut(&command.character)?;
        if session.has_left(now) {
            return None;
        }
        if command.bots_only && !session.route.epoch().login.is_bot() {
            outputs.directors.send_ack(&CommandAck {
                character: command.character,
                command: command.id,
                refusal: Some("it is not a bot".into()),
            });
            return None;
        }
        match command.content {
            CommandContent::ForZone(encoded) => {
                // The log would otherwise keep the director's whole batch in memory.
                let content = InputContent::Command(command.id, Bytes::copy_from_slice(&encoded));
                if !session.route.submit(now, content, None, outputs.hosts) {
                    self.metrics.shed.add("input", 1);
                }
                None
            }
            CommandContent::ForClient(payload) => {
                let client = session.client()?;
                let message = GameMessage {
                    id: command.id.0,
                    payload: payload.into(),
                };
                Some((client, message))
            }
        }
    }

    /// Logs a character out if the game has removed it. Returns the client to kick, and the reason.
    pub(crate) fn apply_removal<'a>(
        &mut self,
        now: WorldTime,
        character: CharacterId,
        registry: &'a Registry,
    ) -> Option<(SocketAddr, &'a str)> {
        let session = self.by_character.get_mut(&character)?;
        let reason = registry.removal(character, session.route.epoch().login)?;
        let client = session.client();
        session.disconnect(now, Goodbye::Removed.label(), &self.metrics);
        Some((client?, reason))
    }

    pub(crate) fn disconnect(&mut self, disconnect: Disconnect) {
        if let Some(session) = self.by_character.get_mut(&disconnect.character) {
            session.disconnect(disconnect.leaves_at, disconnect.reason, &self.metrics);
        }
    }

    /// Logs every connected player out. Each goes once its last moves have been applied.
    pub(crate) fn disconnect_all(&mut self, now: WorldTime) {
        for session in self.by_character.values_mut() {
            if session.client().is_some() {
                session.disconnect(now, Goodbye::ShuttingDown.label(), &self.metrics);
            }
        }
    }

    /// Runs every session's timers, and returns the sessions that must end.
    pub(crate) fn poll(&mut self, now: WorldTime, outputs: &mut Outputs) -> Vec<SessionEnd> {
        let mut ends = Vec::new();
        outputs.directors.clear_authorities();
        // One sleeping body is polled for each healthy host, which lists it as an authority.
        let mut healthy_hosts = Vec::new();
        for session in self.by_character.values_mut() {
            if let Some(host) = session.idle_host(now) {
                if healthy_hosts.contains(&host) {
                    continue;
                }
                if outputs.hosts.is_open(host) && !outputs.hosts.is_lost(now, host) {
                    healthy_hosts.push(host);
                }
            }
            if let Some(end) = session.poll(now, self.silence_excused_until, outputs, &self.metrics)
            {
                ends.push(end);
            }
        }
        ends
    }

    pub(crate) fn ends_for_shutdown(&self, now: WorldTime) -> Vec<SessionEnd> {
        let sessions = self.by_character.values();
        sessions
            .map(|session| session.forced_end(now, Goodbye::ShuttingDown))
            .collect()
    }

    /// Gives a character up and saves it. Returns None if it has no session.
    pub(crate) fn end(
        &mut self,
        now: WorldTime,
        end: SessionEnd,
        outputs: &mut Outputs,
    ) -> Option<EndedSession> {
        let session = self.by_character.remove(&end.character)?;
        if session.route.start().is_npc {
            self.metrics.npcs.dec();
        } else {
            self.player_count -= 1;
            self.metrics.players.dec();
        }
        Some(session.end(now, end, outputs))
    }

    /// Announces every session to a host whose stream has just opened.
    pub(crate) fn recall_all_from(&mut self, host: HostId, hosts: &mut HostLinks) {
        for session in self.by_character.values_mut() {
            session.route.recall_from(host, Urgency::Now, hosts);
        }
    }

    /// Has even the unchanged characters saved again, since the store may have lost them.
    pub(crate) fn forget_checkpoints(&mut self) {
        for session in self.by_character.values_mut() {
            session.checkpoints.forget();
        }
    }

    /// Notes that the gateway stood still, so that no client is blamed for it.
    pub(crate) fn credit_stall(&mut self, now: WorldTime, stall: Duration) {
        for session in self.by_character.values_mut() {
            session.route.credit_stall(stall);
        }
        if stall >= LONG_STALL {
            self.silence_excused_until = now + RESUME_GRACE;
        }
    }

    /// Stops a client being reported silent while it may be on its way to another gateway.
    pub(crate) fn excuse_silence(&mut self, character: CharacterId, until: WorldTime) {
        if let Some(session) = self.by_character.get_mut(&character) {
            session.excuse_silence(until);
        }
    }

    pub(crate) fn set_link(&mut self, character: CharacterId, link: LinkQuality) {
        if let Some(session) = self.by_character.get_mut(&character) {
            session.route.set_link(link);
        }
    }

    /// Traces all of a character's moves for a while.
    pub(crate) fn start_tracing(&mut self, now: WorldTime, request: TraceRequest) {
        if let Some(session) = self.by_character.get_mut(&request.character) {
            session.start_tracing(now + request.duration);
        }
    }

    pub(crate) fn update_gauges(&mut self) {
        let sessions = self.by_character.values();
        let unanswered: usize = sessions
            .map(|session| session.route.unanswered_inputs())
            .sum();
        let growth = unanswered as i64 - self.unanswered_inputs as i64;
        self.metrics.unanswered_inputs.inc_by(growth);
        self.unanswered_inputs = unanswered;
    }

    /// Describes every session, for a director whose stream has just opened.
    pub(crate) fn list(&self) -> Vec<SessionUpdate> {
        self.by_character.values().map(Session::describe).collect()
    }

    /// Each connected player that a zone has taken, and that zone's host.
    pub(crate) fn players(&self) -> impl Iterator<Item = (CharacterId, HostId)> {
        let sessions = self.by_character.iter();
        sessions
            .filter(|(_, session)| session.client().is_some())
            .filter_map(|(&character, session)| Some((character, session.route.record_host()?)))
    }

    pub(crate) fn count(&self) -> usize {
        self.by_character.len()
    }

    pub(crate) fn player_count(&self) -> usize {
        self.player_count
    }

    fn route(&self, character: CharacterId) -> Option<&Route> {
        self.by_character
            .get(&character)
            .map(|session| &session.route)
    }

    pub(crate) fn epoch(&self, character: CharacterId) -> Option<Epoch> {
        self.route(character).map(Route::epoch)
    }

    pub(crate) fn client(&self, character: CharacterId) -> Option<SocketAddr> {
        self.by_character.get(&character)?.client()
    }

    pub(crate) fn host(&self, character: CharacterId) -> Option<HostId> {
        self.route(character)?.host()
    }

    /// Whether a zone has taken the character in its present session.
    pub(crate) fn is_served(&self, character: CharacterId) -> bool {
        self.route(character).and_then(Route::record).is_some()
    }

    pub(crate) fn feet(&self, character: CharacterId) -> Option<[f64; 3]> {
        self.route(character)?.feet()
    }

    pub(crate) fn copy_record(&self, character: CharacterId) -> Option<Record> {
        self.route(character).map(Route::copy_record)
    }
}
