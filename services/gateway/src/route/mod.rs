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

use crate::hosts::{HostLinks, SILENT_AFTER, Urgency};
use crate::session_start::SessionStart;
use input_log::{InputLog, moves_or_silence};
use reports::{NumberedReport, take_new_reports};
use search::RecordSearch;
use throng_domain::messages::{
    AddressedInput, Attach, Detach, Location, PackedInput, PackedResult, Recall, RecordUpdate,
};
use throng_domain::{
    ASLEEP_HEARTBEAT, Duration, Epoch, HostId, Input, InputContent, LinkQuality, Record, Trace,
    WorldId, WorldTime, ZoneId,
};

/// How long a new session waits for hosts to return their copies of the character.
const RECALL_TIMEOUT: Duration = Duration::from_millis(500);
/// How long it waits for the store. Going on without the store would lose the character's place.
const STORE_TIMEOUT: Duration = Duration::from_secs(3);
/// An authority that sends no snapshot for this long is replaced, even if its host still answers.
/// With less, a busy host would lose its players.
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
    /// The last input that a snapshot has answered.
    answered_sequence: u64,
    /// Where the last snapshot had the character. The record may be older.
    feet: Option<[f64; 3]>,
    /// When the last snapshot came, or else when the session began.
    served_at: WorldTime,
    /// Until then a sleeping body gets no heartbeat, and so its zone owes no answer.
    quiet_until: WorldTime,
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
        zone: ZoneId,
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
    /// Logs a packet of moves, or silence if it is empty, and forwards it to the authority. Returns
    /// false if the log was full, so that this input or an older one was shed.
    pub(crate) fn submit_moves(
        &mut self,
        now: WorldTime,
        packet: &[u8],
        trace: Option<Trace>,
        hosts: &mut HostLinks,
    ) -> bool {
        if trace.is_some() || self.log.has_news() {
            return self.submit(now, moves_or_silence(packet), trace, hosts);
        }
        let had_room = !self.log.is_full();
        let input = PackedInput {
            character: self.start.character,
            epoch: self.epoch,
            acknowledged_reports: self.acknowledged_reports(),
            moves: packet,
            ..PackedInput::default()
        };
        if let Some(packed) = self.log.append_packed(now, input)
            && let Phase::Attached { host, zone, .. } = self.phase
        {
            hosts.send_packed(host, zone, packed);
        }
        had_room
    }

    /// The same for an input of any kind.
    pub(crate) fn submit(
        &mut self,
        now: WorldTime,
        content: InputContent,
        trace: Option<Trace>,
        hosts: &mut HostLinks,
    ) -> bool {
        let had_room = !self.log.is_full();
        self.end_quiet(now);
        if let Some(input) = self.log.append(now, content, trace) {
            self.forward(Some(input), hosts);
        }
        had_room
    }

    pub(crate) fn is_quiet(&self, now: WorldTime) -> bool {
        now < self.quiet_until
    }

    /// The host of a quiet body. Polling has nothing to do for the route while that host is there.
    pub(crate) fn quiet_host(&self, now: WorldTime) -> Option<HostId> {
        self.record_host
            .filter(|&host| self.is_quiet(now) && self.host() == Some(host))
    }

    /// The timeouts of a body that has been quiet count from now.
    fn end_quiet(&mut self, now: WorldTime) {
        self.quiet_until = self.quiet_until.min(now);
    }

    fn forward(&self, input: Option<Input>, hosts: &mut HostLinks) {
        if let Phase::Attached { host, zone, .. } = self.phase {
            let addressed = AddressedInput {
                character: self.start.character,
                epoch: self.epoch,
                input,
                acknowledged_reports: self.acknowledged_reports(),
            };
            hosts.send_input(host, zone, addressed);
        }
    }

    fn acknowledged_reports(&self) -> Option<u64> {
        (self.record.epoch == self.epoch).then_some(self.record.report_count)
    }

    /// Takes what came with a snapshot. Returns false if the snapshot is from an earlier authority,
    /// and must be dropped.
    pub(crate) fn accept_result(&mut self, now: WorldTime, result: &PackedResult) -> bool {
        if !self.hear(now, result.epoch, result.sequence) {
            return false;
        }
        self.feet = Some(result.feet);
        if let Some(update) = result.record {
            self.update_record(result.sequence, update);
        }
        true
    }

    /// Returns whether `epoch` is that of the present authority.
    fn hear(&mut self, now: WorldTime, epoch: Epoch, sequence: u64) -> bool {
        let Phase::Attached { host, heard_at, .. } = &mut self.phase else {
            return false;
        };
        if epoch != self.epoch {
            return false;
        }
        *heard_at = now;
        self.served_at = now;
        self.record_host = Some(*host);
        self.answered_sequence = sequence;
        true
    }

    fn update_record(&mut self, sequence: u64, update: RecordUpdate) {
        let record = &mut self.record;
        let cold_start = record.state.len().checked_sub(update.cold_bytes as usize);
        if let Some(cold_start) = cold_start
            && record.epoch == self.epoch
            && sequence >= record.sequence
        {
            record.state = [update.hot_state, &record.state[cold_start..]]
                .concat()
                .into();
            record.sequence = sequence;
            record.pose_time = update.pose_time;
            self.log.acknowledge(sequence);
        }
    }

    /// Takes a whole record. Returns false if it is from an earlier authority.
    pub(crate) fn accept_record(
        &mut self,
        now: WorldTime,
        mut record: Record,
        hosts: &mut HostLinks,
    ) -> bool {
        if !self.hear(now, record.epoch, record.sequence) {
            return false;
        }
        if record.sequence >= self.record.sequence
            && record.report_count >= self.record.report_count
        {
            self.log.acknowledge(record.sequence);
            let has_reports = !record.reports.is_empty();
            self.reports
                .extend(take_new_reports(&mut record, self.record.report_count));
            self.record = record.deep_copy();
            self.quiet_until = if record.is_asleep && self.log.len() == 0 {
                now + ASLEEP_HEARTBEAT
            } else {
                WorldTime::ZERO
            };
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
        self.end_quiet(now);
        self.epoch.hop += 1;
        self.phase = Phase::Attached {
            host,
            zone: self.record.zone,
            heard_at: now,
        };
        let attach = Attach {
            epoch: self.epoch,
            record: self.record.clone(),
            inputs: self.log.to_vec(),
            spawn: self.start.spawn.clone(),
            session_time: self.log.session_time(now),
            trace: self.trace,
            link: self.log.link(),
        };
        if let Some(batch) = hosts.batch_for(host, Urgency::NextTick) {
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
            if let Some(batch) = hosts.batch_for(host, Urgency::NextTick) {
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
            answered_sequence: 0,
            feet: None,
            served_at: now,
            quiet_until: WorldTime::ZERO,
            record_host: None,
            reports: Vec::new(),
            trace: None,
            start,
        };
        for host in hosts.ids() {
            // A session that resumes has most likely come to where its neighbours are.
            let urgency = if route.epoch.resume == 0 || hosts.is_in_use(now, host) {
                Urgency::Now
            } else {
                Urgency::Eventually
            };
            route.recall_from(host, urgency, hosts);
        }
        route
    }

    /// Has `host` give up any earlier session of the character, and refuse it from then on.
    pub(crate) fn recall_from(&mut self, host: HostId, urgency: Urgency, hosts: &mut HostLinks) {
        let recall = Recall {
            character: self.start.character,
            epoch: self.start.epoch,
        };
        if let Some(batch) = hosts.batch_for(host, urgency) {
            batch.recalls.push(recall);
        }
        if let Phase::Searching(search) = &mut self.phase {
            search.await_host(host, urgency);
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

    /// Completes the ticket's spawn options with the attributes that the store had for it.
    pub(crate) fn receive_attributes(&mut self, attributes: &[u8]) {
        self.start.spawn = [&self.start.spawn, attributes].concat().into();
    }

    /// Takes a host's answer to [`Self::recall_from`].
    pub(crate) fn receive_recalled(
        &mut self,
        host: HostId,
        copy: Option<Record>,
        was_authority: bool,
    ) {
        let was_authority = was_authority && copy.is_some();
        self.offer_record(copy);
        if let Phase::Searching(search) = &mut self.phase {
            search.note_host_answer(host, was_authority);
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
        if now >= self.served_at.max(self.quiet_until) + GIVE_UP_AFTER {
            return Err(RouteError::Unavailable);
        }
        let Phase::Attached { host, heard_at, .. } = self.phase else {
            return Ok(self.attach_to_best_host(now, None, hosts));
        };
        let timeout = if self.start.is_npc {
            NPC_FAILOVER_AFTER
        } else {
            FAILOVER_AFTER
        };
        let is_lost = now >= heard_at + SILENT_AFTER && hosts.is_lost(now, host);
        if hosts.is_open(host) && !is_lost && now < heard_at.max(self.quiet_until) + timeout {
            return Ok(Progress::Nothing);
        }
        if self.trace.is_none() {
            self.trace = trace_failover(heard_at);
        }
        Ok(self.attach_to_best_host(now, Some(host), hosts))
    }

    /// Returns whether the search is over, so that the record is the one to start from.
    fn finish_search(&mut self, now: WorldTime, hosts: &mut HostLinks) -> Result<bool, RouteError> {
        let Phase::Searching(search) = &mut self.phase else {
            return Ok(true);
        };
        if self.record.epoch > self.epoch {
            return Err(RouteError::Superseded);
        }
        let waited = now - self.served_at;
        let awaits_hosts = search.awaits_hosts(waited, hosts);
        let is_own_login = self.record.epoch.login == self.epoch.login;
        // A resume that has found its own record needs no store.
        if !search.has_store_answered() && !is_own_login {
            if waited >= STORE_TIMEOUT {
                return Err(RouteError::Unavailable);
            }
            return Ok(false);
        }
        if waited < RECALL_TIMEOUT && awaits_hosts {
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
        self.record.zone = hosts.placement().actor_for_record(&self.record);
        let Some(host) = hosts.choose(now, self.record.zone, failed) else {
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

    pub(crate) fn prefetch_log(&self) {
        self.log.prefetch_next();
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

    pub(crate) fn location(&self) -> Option<Location> {
        Some(Location {
            host: self.record_host.or(self.host())?,
            square: self.record.zone.with_actor(0),
        })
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

    pub(crate) fn feet(&self) -> Option<[f64; 3]> {
        self.feet
    }

    pub(crate) fn set_feet(&mut self, feet: [f64; 3]) {
        self.feet = Some(feet);
    }

    pub(crate) fn unanswered_inputs(&self) -> usize {
        let unanswered = self
            .log
            .last_sequence()
            .saturating_sub(self.answered_sequence);
        self.log.len().min(unanswered as usize)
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
