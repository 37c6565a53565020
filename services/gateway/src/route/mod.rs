//! A route leads from one session to its character's authority. It holds the epoch, the newest
//! record, and the log of the inputs that came after that record.
//!
//! The gateway alone decides which zone is the authority: an [`Attach`] with the record and the log
//! is the only way to become one. Records and inputs are opaque bytes here.

mod input_log;
mod reports;
mod search;
#[cfg(test)]
mod tests;

use crate::hosts::HostLinks;
use crate::session_start::SessionStart;
use input_log::InputLog;
use reports::{NumberedReport, take_new_reports};
use search::RecordSearch;
use throng_domain::messages::{AddressedInput, Attach, Detach, Recall};
use throng_domain::{
    Duration, Epoch, HostId, Input, InputContent, LinkQuality, Record, Trace, WorldId, WorldTime,
};

/// How long a new session waits for hosts to return their copies of the character.
const RECALL_TIMEOUT: Duration = Duration::from_millis(500);
/// How long it waits for the store. Going on without the store would lose the character's place.
const STORE_TIMEOUT: Duration = Duration::from_secs(3);
/// An authority that sends no snapshot for this long is replaced. With less, a busy host would lose
/// its players.
const FAILOVER_AFTER: Duration = Duration::from_millis(750);
/// The same for an NPC, whose authority answers only its heartbeats.
const NPC_FAILOVER_AFTER: Duration = Duration::from_secs(2);
/// A session that no host has served for this long is given up.
const GIVE_UP_AFTER: Duration = Duration::from_secs(10);

pub(crate) struct Route {
    start: SessionStart,
    epoch: Epoch,
    phase: Phase,
    /// The newest record. It is from an earlier session until a zone has answered this one.
    record: Record,
    log: InputLog,
    /// When the last snapshot came, or else when the session began.
    served_at: WorldTime,
    /// The host that made the newest record.
    record_host: Option<HostId>,
    /// The reports that came with records, and have yet to be passed on.
    reports: Vec<NumberedReport>,
    /// Goes with each attach while it is set.
    trace: Option<Trace>,
}

enum Phase {
    /// The session has just begun, and is looking for the character's newest record.
    Searching(Box<RecordSearch>),
    Attached {
        host: HostId,
        heard_at: WorldTime,
    },
    /// No host is reachable.
    Unattached,
}

/// What a call to [`Route::poll`] did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Progress {
    Nothing,
    Attached,
    FailedOver,
}

/// Why a session cannot go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RouteError {
    /// A later login has played the character.
    Superseded,
    /// The login that the session would resume is over.
    Ended,
    /// Every host serves other levels.
    WrongWorld,
    Unavailable,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum EndKind {
    /// Other players see the character leave, and no ticket can resume its login.
    Logout,
    /// Another session has the character, or may yet take it.
    Resumable,
}

impl Route {
    /// Logs an input and forwards it to the authority. Returns false if the log was full, so that
    /// this input or an older one was shed.
    pub(crate) fn submit(
        &mut self,
        now: WorldTime,
        content: InputContent,
        trace: Option<Trace>,
        hosts: &mut HostLinks,
    ) -> bool {
        let had_room = !self.log.is_full();
        if let Some(input) = self.log.append(now, content, trace) {
            self.forward(Some(input), hosts);
        }
        had_room
    }

    /// Adds an input to the batch that goes to the authority's host at the end of the turn.
    fn forward(&self, input: Option<Input>, hosts: &mut HostLinks) {
        if let Some(host) = self.host()
            && let Some(batch) = hosts.batch_for(host)
        {
            batch.inputs.push(AddressedInput {
                character: self.start.character,
                epoch: self.epoch,
                input,
                acknowledged_reports: self.record.report_count,
            });
        }
    }

    /// Takes the record that came with a snapshot. Returns false if the snapshot is from an earlier
    /// authority, and must be dropped.
    pub(crate) fn accept_record(
        &mut self,
        now: WorldTime,
        mut record: Record,
        hosts: &mut HostLinks,
    ) -> bool {
        let Phase::Attached { host, heard_at } = &mut self.phase else {
            return false;
        };
        if record.epoch != self.epoch {
            return false;
        }
        *heard_at = now;
        self.served_at = now;
        self.record_host = Some(*host);
        if record.sequence >= self.record.sequence
            && record.report_count >= self.record.report_count
        {
            self.log.acknowledge(record.sequence);
            let has_reports = !record.reports.is_empty();
            self.reports
                .extend(take_new_reports(&mut record, self.record.report_count));
            self.record = record;
            // A player's next move acknowledges reports. An NPC's heartbeat may be a second away.
            if has_reports && self.start.is_npc {
                self.forward(None, hosts);
            }
        }
        true
    }

    /// Moves the character to `host`, which was handed its frozen record. Returns false if the
    /// claim is out of date.
    pub(crate) fn claim(
        &mut self,
        now: WorldTime,
        host: HostId,
        record: Record,
        hosts: &mut HostLinks,
    ) -> bool {
        let is_current = self.accept_record(now, record, hosts);
        if is_current {
            self.attach(now, host, hosts);
        }
        is_current
    }

    fn attach(&mut self, now: WorldTime, host: HostId, hosts: &mut HostLinks) {
        self.detach(false, hosts);
        self.epoch.hop += 1;
        self.phase = Phase::Attached {
            host,
            heard_at: now,
        };
        let attach = Attach {
            epoch: self.epoch,
            record: self.record.clone(),
            inputs: self.log.to_vec(),
            spawn: self.start.spawn.clone(),
            world_hash: self.start.world_hash,
            session_time: self.log.session_time(now),
            trace: self.trace,
            link: self.log.link(),
        };
        if let Some(batch) = hosts.batch_for(host) {
            batch.attaches.push(attach);
        }
    }

    fn detach(&self, is_logout: bool, hosts: &mut HostLinks) {
        if let Some(host) = self.host() {
            let detach = Detach {
                character: self.start.character,
                epoch: self.epoch,
                is_logout,
            };
            if let Some(batch) = hosts.batch_for(host) {
                batch.detaches.push(detach);
            }
        }
    }

    /// Announces a new session to every host. The caller reads the store, and passes the result to
    /// [`Self::receive_stored`].
    pub(crate) fn begin(now: WorldTime, start: SessionStart, hosts: &mut HostLinks) -> Self {
        let mut route = Self {
            epoch: start.epoch,
            phase: Phase::Searching(Box::default()),
            record: Record {
                character: start.character,
                zone: start.zone,
                ..Record::default()
            },
            log: InputLog::new(now),
            served_at: now,
            record_host: None,
            reports: Vec::new(),
            trace: None,
            start,
        };
        for host in hosts.ids() {
            route.recall_from(host, hosts);
        }
        route
    }

    /// Has `host` give up any earlier session of the character, and refuse it from then on.
    pub(crate) fn recall_from(&mut self, host: HostId, hosts: &mut HostLinks) {
        let recall = Recall {
            character: self.start.character,
            epoch: self.start.epoch,
        };
        if let Some(batch) = hosts.batch_for(host) {
            batch.recalls.push(recall);
        }
        if let Phase::Searching(search) = &mut self.phase {
            search.await_host(host);
        }
    }

    /// Takes a record of an earlier session as the one to start from, if it is the newest yet.
    pub(crate) fn offer_record(&mut self, earlier: Option<Record>) {
        if let Phase::Searching(search) = &mut self.phase
            && let Some(earlier) = earlier
        {
            search.consider(earlier, &self.start, &mut self.record);
        }
    }

    pub(crate) fn receive_stored(&mut self, stored: Option<Record>) {
        self.offer_record(stored);
        if let Phase::Searching(search) = &mut self.phase {
            search.note_store_answer();
        }
    }

    /// Takes a host's answer to [`Self::recall_from`].
    pub(crate) fn receive_recalled(&mut self, host: HostId, copy: Option<Record>) {
        self.offer_record(copy);
        if let Phase::Searching(search) = &mut self.phase {
            search.note_host_answer(host);
        }
    }

    /// Finds the character an authority if it needs one. A failover that has no trace yet asks
    /// `trace_failover` for one, passing the time at which the lost host was last heard.
    pub(crate) fn poll(
        &mut self,
        now: WorldTime,
        hosts: &mut HostLinks,
        trace_failover: impl FnOnce(WorldTime) -> Option<Trace>,
    ) -> Result<Progress, RouteError> {
        if self.is_searching() {
            if !self.finish_search(now, hosts)? {
                return Ok(Progress::Nothing);
            }
            return Ok(self.attach_to_best_host(now, None, hosts));
        }
        if now >= self.served_at + GIVE_UP_AFTER {
            return Err(if hosts.all_refuse(self.start.world_hash) {
                RouteError::WrongWorld
            } else {
                RouteError::Unavailable
            });
        }
        let Phase::Attached { host, heard_at } = self.phase else {
            return Ok(self.attach_to_best_host(now, None, hosts));
        };
        let timeout = if self.start.is_npc {
            NPC_FAILOVER_AFTER
        } else {
            FAILOVER_AFTER
        };
        if hosts.is_open(host) && now < heard_at + timeout {
            return Ok(Progress::Nothing);
        }
        if self.trace.is_none() {
            self.trace = trace_failover(heard_at);
        }
        Ok(self.attach_to_best_host(now, Some(host), hosts))
    }

    /// Returns whether the search is over, so that the record is the one to start from.
    fn finish_search(&mut self, now: WorldTime, hosts: &HostLinks) -> Result<bool, RouteError> {
        let Phase::Searching(search) = &mut self.phase else {
            return Ok(true);
        };
        if self.record.epoch > self.epoch {
            return Err(RouteError::Superseded);
        }
        let waited = now - self.served_at;
        let is_own_login = self.record.epoch.login == self.epoch.login;
        // A resume that has found its own record needs no store.
        if !search.has_store_answered() && !is_own_login {
            if waited >= STORE_TIMEOUT {
                return Err(RouteError::Unavailable);
            }
            return Ok(false);
        }
        if waited < RECALL_TIMEOUT && search.awaits_open_host(hosts) {
            return Ok(false);
        }
        // This check must wait for the hosts. A login has also ended in each world that it has
        // left, and a host may have its record in the next.
        if is_own_login && self.record.has_ended {
            return Err(RouteError::Ended);
        }
        self.reports
            .extend(search.take_inherited_reports(&mut self.record));
        // Sequence numbers belong to a session.
        self.record.sequence = 0;
        Ok(true)
    }

    /// `failed` is the host that the character is failing over from.
    fn attach_to_best_host(
        &mut self,
        now: WorldTime,
        failed: Option<HostId>,
        hosts: &mut HostLinks,
    ) -> Progress {
        self.record.zone = hosts
            .placement()
            .actor_of(self.start.character, self.record.zone);
        let Some(host) = hosts.choose(now, self.record.zone, self.start.world_hash, failed) else {
            self.detach(false, hosts);
            self.phase = Phase::Unattached;
            return Progress::Nothing;
        };
        self.attach(now, host, hosts);
        if failed.is_some() {
            Progress::FailedOver
        } else {
            Progress::Attached
        }
    }

    /// Tells the authority that the character is about to leave. Returns false if the log is full,
    /// and the call must be repeated.
    pub(crate) fn log_out(&mut self, now: WorldTime, hosts: &mut HostLinks) -> bool {
        !self.log.is_full() && self.submit(now, InputContent::Logout, None, hosts)
    }

    /// Detaches the character, and returns the record to store.
    pub(crate) fn end(self, kind: EndKind, hosts: &mut HostLinks) -> Option<Record> {
        self.detach(kind == EndKind::Logout, hosts);
        let record = self.record()?.deep_copy();
        Some(match kind {
            EndKind::Logout => record.ended(),
            EndKind::Resumable => record,
        })
    }

    /// Returns each report of the character's zones once, in order. Call it after
    /// [`Self::accept_record`], [`Self::claim`] and [`Self::poll`].
    pub(crate) fn take_reports(&mut self) -> Vec<NumberedReport> {
        std::mem::take(&mut self.reports)
    }

    pub(crate) fn credit_stall(&mut self, stall: Duration) {
        self.log.credit_stall(stall);
    }

    pub(crate) fn set_link(&mut self, link: LinkQuality) {
        self.log.set_link(link);
    }

    pub(crate) fn set_trace(&mut self, trace: Option<Trace>) {
        self.trace = trace;
    }

    pub(crate) fn start(&self) -> &SessionStart {
        &self.start
    }

    pub(crate) fn epoch(&self) -> Epoch {
        self.epoch
    }

    /// The host that inputs go to.
    pub(crate) fn host(&self) -> Option<HostId> {
        match self.phase {
            Phase::Attached { host, .. } => Some(host),
            _ => None,
        }
    }

    /// The host that knows where the character is. After an attach, this stays the old host until
    /// the new one has answered.
    pub(crate) fn record_host(&self) -> Option<HostId> {
        self.record_host
    }

    /// The newest record that this session has produced.
    pub(crate) fn record(&self) -> Option<&Record> {
        (!self.is_searching() && self.record.epoch > self.start.epoch).then_some(&self.record)
    }

    /// A copy of the newest record from any session, without its reports.
    pub(crate) fn copy_record(&self) -> Record {
        Record {
            reports: Vec::new(),
            ..self.record.deep_copy()
        }
    }

    pub(crate) fn world(&self) -> WorldId {
        self.record.zone.world
    }

    pub(crate) fn unanswered_inputs(&self) -> usize {
        self.log.len()
    }

    pub(crate) fn is_searching(&self) -> bool {
        matches!(self.phase, Phase::Searching(_))
    }

    /// Whether the session has a record of its own that includes every input. Only then can a
    /// logout be stored.
    pub(crate) fn is_settled(&self) -> bool {
        self.log.len() == 0 && self.record().is_some()
    }
}
