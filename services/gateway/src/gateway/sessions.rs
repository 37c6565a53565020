//! Characters' sessions, and what hosts and the store say of them.

use super::reports::Reports;
use super::traces::Traces;
use super::{Gateway, Lookup};
use crate::Metrics;
use std::net::SocketAddr;
use throng_netcode::{Goodbye, MAX_BODY_BYTES, TraceContext, Transmit};
use throng_ownership::{
    Custody, Ending, Epoch, Links, NodeId, NumberedReport, Parting, Progress, Record,
};
use throng_rpc::cluster::input::Content;
use throng_rpc::cluster::report::Content as Report;
use throng_rpc::cluster::{LinkResponse, Notice, Refusal, Seat, Snapshot, Trace, refusal};
use throng_rpc::v1::{Event, EventKind};
use throng_runtime::Span;
use throng_store::Checkpoint;

/// A client is reported silent after this long, which is more than the slowest send interval.
const SILENCE_US: u64 = 220_000;

/// One character's time on this gateway.
pub(super) struct Session {
    pub(super) custody: Custody,
    pub(super) client: Option<SocketAddr>,
    /// When it logs out, once its client has gone and its last moves have been applied.
    pub(super) leaves_at_us: u64,
    pub(super) leaves_for: &'static str,
    /// Its zone has been told that it leaves.
    pub(super) is_logging_out: bool,
    pub(super) report_silence_at_us: u64,
    /// Until then its client may be on its way to another gateway.
    pub(super) moving_until_us: u64,
    pub(super) checkpoint_at_us: u64,
    /// Until then every move is traced.
    watched_until_us: u64,
    /// The world that directors know it to be served in.
    served_in: Option<u32>,
    /// A traced change of owner, and the hop at which it began.
    passage: Option<Box<(Span, u32)>>,
}

impl Session {
    pub(super) fn new(now_us: u64, custody: Custody, client: Option<SocketAddr>) -> Self {
        let report_silence_at_us = now_us + SILENCE_US;
        Self {
            custody,
            client,
            leaves_for: "",
            leaves_at_us: u64::MAX,
            report_silence_at_us,
            moving_until_us: 0,
            checkpoint_at_us: 0,
            is_logging_out: false,
            watched_until_us: 0,
            served_in: None,
            passage: None,
        }
    }

    pub(super) fn seat(&self, character: u64) -> Seat {
        let (epoch, is_served) = (
            Some(self.custody.login_epoch()),
            self.custody.record().is_some(),
        );
        Seat {
            character,
            epoch,
            world: self.custody.world(),
            is_npc: self.custody.is_npc(),
            is_served,
            ..Seat::default()
        }
    }

    /// Passes on what is new in the record that it has taken, whether from a snapshot, a claim or a recall.
    pub(super) fn report(
        &mut self,
        character: u64,
        reports: &mut Reports,
        checkpoints: &mut Vec<Checkpoint>,
    ) {
        let served_in = self.custody.record().map(|record| record.zone().world);
        if std::mem::replace(&mut self.served_in, served_in) != served_in {
            reports.seat(&self.seat(character));
            self.checkpoint_at_us = 0;
        }
        reports.authorities.extend(self.custody.authority());
        for NumberedReport { number, report } in self.custody.take_reports() {
            match report {
                Report::Event(event) => {
                    reports.notice(Notice {
                        event: Some(event),
                        report: number,
                        ..Notice::default()
                    });
                }
                Report::Receipt(receipt) => reports.receipt(&receipt),
                // A ticket that names the world that it has left must not bring it back there.
                Report::Departure(record) => checkpoints.push(Checkpoint {
                    record: record.ended(),
                    is_playing: false,
                }),
            }
        }
    }

    /// Keeps `span` open until the next owner's first snapshot. Returns the trace for its children.
    pub(super) fn begin_passage(&mut self, span: Span) -> Trace {
        let trace = *self.custody.trace.insert(span.inside());
        self.passage = Some(Box::new((span, self.custody.epoch().hop)));
        trace
    }

    /// Finds the character an owner if it needs one.
    pub(super) fn poll(
        &mut self,
        now_us: u64,
        character: u64,
        links: &mut Links,
        traces: &mut Traces,
        metrics: &Metrics,
    ) -> Result<(), Goodbye> {
        let hop = self.custody.epoch().hop;
        let trace_failover = |heard_at_us| {
            let span = traces.of_failover(now_us, character, heard_at_us)?;
            Some(self.passage.insert(Box::new((span, hop))).0.inside())
        };
        match self.custody.poll(now_us, links, trace_failover) {
            Ok(Progress::FailedOver) => _ = metrics.failovers.inc(),
            Ok(Progress::Nothing | Progress::Attached) => {}
            Err(Ending::Superseded) => return Err(Goodbye::Replaced),
            Err(Ending::Ended) => return Err(Goodbye::Ended),
            Err(Ending::WrongWorld) => return Err(Goodbye::WrongWorld),
            Err(Ending::Unavailable) => return Err(Goodbye::Unavailable),
        }
        Ok(())
    }
}

impl Gateway {
    pub fn link_opened(&mut self, now_us: u64, host: NodeId) {
        self.links.open(now_us, host);
        self.links.tell(&self.facts);
        self.is_cut_off = false;
        self.sessions
            .values_mut()
            .for_each(|session| session.custody.announce(host, &mut self.links));
    }

    /// Moves the host's characters to others at once.
    pub fn link_closed(&mut self, now_us: u64, host: NodeId, transmit: &mut Transmit) {
        self.notice_stall(now_us);
        self.links.close(host);
        self.tend_sessions(now_us, transmit);
    }

    pub(super) fn submit(
        &mut self,
        now_us: u64,
        character: u64,
        content: Content,
        asked: Option<&TraceContext>,
    ) {
        let Some(session) = self.sessions.get_mut(&character) else {
            return;
        };
        let mut trace = None;
        if matches!(content, Content::Packet(_)) {
            trace =
                self.traces
                    .of_packet(now_us, character, asked, now_us < session.watched_until_us);
            session.report_silence_at_us = now_us + SILENCE_US;
        }
        if !session
            .custody
            .submit(now_us, Some(content), trace, &mut self.links)
        {
            self.metrics.shed.add("input", 1);
        }
    }

    pub(super) fn begin_session(&mut self, character: u64, session: Session, lookup: Lookup) {
        if session.custody.is_npc() {
            &self.metrics.npcs
        } else {
            &self.metrics.players
        }
        .inc();
        self.reports.seat(&session.seat(character));
        self.sessions.insert(character, session);
        self.lookups.push(lookup);
    }

    /// Gives a character up and saves it. Its client, if it still has one, is told `reason`.
    pub(super) fn end_session(
        &mut self,
        now_us: u64,
        character: u64,
        reason: Goodbye,
        parting: Parting,
        transmit: &mut Transmit,
    ) -> Option<Record> {
        let session = self.sessions.remove(&character)?;
        let seat = Seat {
            is_gone: true,
            ..session.seat(character)
        };
        if seat.is_npc {
            &self.metrics.npcs
        } else {
            &self.metrics.players
        }
        .dec();
        self.must_count_npcs |= seat.is_npc || session.leaves_for == Goodbye::Removed.label();
        if let Some(passage) = session.passage {
            self.traces.finish(passage.0.failing(Some(reason)));
        }
        if let Some(peer) = session
            .client
            .and_then(|address| self.peers.get_mut(&address))
        {
            tracing::debug!(character, %reason, "ending a session");
            self.metrics.sessions_ended.add(reason.label(), 1);
            peer.dismiss(now_us, reason, transmit);
        }
        let record = session
            .custody
            .end(parting, &mut self.links)
            .map(|record| record.detached());
        let Seat { world, is_npc, .. } = seat;
        let last = record.clone().filter(|record| record.has_ended);
        if last.is_some() {
            let (kind, reason) = (EventKind::Left.into(), session.leaves_for.into());
            let event = Event {
                kind,
                character_id: character,
                world,
                time_us: now_us,
                is_npc,
                reason,
                ..Event::default()
            };
            let login = seat.epoch.unwrap_or_default().login;
            self.reports.notice(Notice {
                event: Some(event),
                record: last.clone(),
                login,
                ..Notice::default()
            });
        }
        self.reports.seat(&Seat {
            record: last,
            ..seat
        });
        let record = record?;
        self.checkpoints.push(Checkpoint {
            record: record.clone(),
            is_playing: false,
        });
        Some(record)
    }

    /// Takes the store's answer: the record if there is one, or an error if the store failed.
    pub fn looked_up<E>(
        &mut self,
        now_us: u64,
        lookup: Lookup,
        answer: Result<Option<Record>, E>,
        transmit: &mut Transmit,
    ) {
        let answer = answer.map(|record| record.filter(|record| !self.facts.has_erased(record)));
        let Some(custody) = self.login(lookup.character, lookup.epoch) else {
            return;
        };
        match answer {
            Ok(checkpoint) => {
                custody.restore(checkpoint);
                self.find_owner(now_us, lookup.character, transmit);
            }
            // A host may still have its record.
            Err(_) if lookup.epoch.resume > 0 => {}
            Err(_) => {
                _ = self.end_session(
                    now_us,
                    lookup.character,
                    Goodbye::Unavailable,
                    Parting::Handover,
                    transmit,
                )
            }
        }
    }

    /// The session that began with `epoch`.
    fn login(&mut self, character: u64, epoch: Epoch) -> Option<&mut Custody> {
        self.sessions
            .get_mut(&character)
            .map(|held| &mut held.custody)
            .filter(|held| held.login_epoch() == epoch)
    }

    fn find_owner(&mut self, now_us: u64, character: u64, transmit: &mut Transmit) {
        let Some(session) = self
            .sessions
            .get_mut(&character)
            .filter(|session| session.custody.is_locating())
        else {
            return;
        };
        match session.poll(
            now_us,
            character,
            &mut self.links,
            &mut self.traces,
            &self.metrics,
        ) {
            Ok(()) => session.report(character, &mut self.reports, &mut self.checkpoints),
            Err(reason) => {
                _ = self.end_session(now_us, character, reason, Parting::Handover, transmit)
            }
        }
    }

    pub fn receive_batch(
        &mut self,
        now_us: u64,
        host: NodeId,
        batch: LinkResponse,
        transmit: &mut Transmit,
    ) {
        self.notice_stall(now_us);
        self.links.heard(now_us, host, batch.pulse);
        if batch.pinged_us > 0 {
            self.metrics.host_round_trip.observe_us(self.links.ponged(
                now_us,
                host,
                batch.pinged_us,
            ));
        }
        for snapshot in batch.snapshots {
            if self.forward_snapshot(now_us, snapshot, transmit).is_none() {
                self.metrics.shed.add("stale_snapshot", 1);
            }
        }
        for record in batch.claims {
            let character = record.character;
            if let Some(session) = self.sessions.get_mut(&character)
                && session.custody.claim(now_us, host, record, &mut self.links)
            {
                session.report(character, &mut self.reports, &mut self.checkpoints);
                self.metrics.handoffs.inc();
            }
        }
        for answer in batch.recalled {
            let copy = answer
                .record
                .filter(|record| !self.facts.has_erased(record));
            if let Some(custody) = self.login(answer.character, answer.epoch.unwrap_or_default()) {
                custody.recalled(host, copy);
                self.find_owner(now_us, answer.character, transmit);
            }
        }
        batch
            .refusals
            .into_iter()
            .for_each(|refusal| self.refused(now_us, refusal, transmit));
        for watch in batch.watches {
            if let Some(session) = self.sessions.get_mut(&watch.character) {
                session.watched_until_us = now_us.saturating_add(watch.duration_us);
            }
        }
    }

    /// None if it is not from the character's present owner.
    fn forward_snapshot(
        &mut self,
        now_us: u64,
        snapshot: Snapshot,
        transmit: &mut Transmit,
    ) -> Option<()> {
        let record = snapshot
            .record
            .filter(|_| snapshot.payload.len() <= MAX_BODY_BYTES)?;
        let (character, hop) = (record.character, record.epoch().hop);
        let session = self.sessions.get_mut(&character)?;
        let world = record.zone().world;
        session
            .custody
            .update(now_us, record, &mut self.links)
            .then_some(())?;
        session.report(character, &mut self.reports, &mut self.checkpoints);
        if let Some(passage) = session.passage.take_if(|passage| hop > passage.1) {
            session.custody.trace = None;
            self.traces.finish(passage.0);
        }
        for &trace in &snapshot.traces {
            self.traces
                .delivered(now_us, character, trace, snapshot.payload.len());
        }
        if let Some(&trace) = snapshot
            .traces
            .last()
            .filter(|_| snapshot.is_frozen && session.passage.is_none())
        {
            session.begin_passage(Span::child(trace, "handoff", now_us..now_us).about(character));
        }
        if let Some(peer) = session
            .client
            .and_then(|address| self.peers.get_mut(&address))
        {
            if std::mem::replace(&mut peer.grant.admission.world, world) != world {
                peer.renew_ticket_at_us = 0;
            }
            if !peer.is_muted(now_us) && !snapshot.payload.is_empty() {
                peer.connection
                    .send_unreliable(now_us, &snapshot.payload, transmit);
            }
        }
        Some(())
    }

    fn refused(&mut self, now_us: u64, refusal: Refusal, transmit: &mut Transmit) {
        // Any hop will do: the refusal is of the session, and may have crossed a handoff.
        if self
            .login(
                refusal.character,
                Epoch {
                    hop: 0,
                    ..refusal.epoch.unwrap_or_default()
                },
            )
            .is_some()
        {
            let reason = match refusal.reason() {
                refusal::Reason::Superseded => Goodbye::Replaced,
                refusal::Reason::WrongWorld => Goodbye::WrongWorld,
                refusal::Reason::UnreadableRecord => Goodbye::UnreadableRecord,
                refusal::Reason::Overloaded => Goodbye::Overloaded,
                refusal::Reason::Unspecified => Goodbye::Unavailable,
            };
            self.end_session(
                now_us,
                refusal.character,
                reason,
                Parting::Handover,
                transmit,
            );
        }
    }
}
