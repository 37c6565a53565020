//! A gateway's hold on one character: its epoch, its newest record and the inputs after that.

use crate::{Epoch, Links, NodeId, Record, ZoneId};
use bytes::Bytes;
use std::collections::VecDeque;
use throng_rpc::cluster::input::Content;
use throng_rpc::cluster::report::Content as Report;
use throng_rpc::cluster::{Attach, Detach, Forward, Input, LinkQuality, Recall, Trace};
use throng_rpc::is_bot_login;

/// How long a login waits for hosts to return older copies.
const RECALL_US: u64 = 500_000;
/// How long it waits for the store. Going on without that would lose the character's place.
const STORE_US: u64 = 3_000_000;
/// An owner that sends no snapshot for this long is replaced. Shorter, and a busy host loses its players.
const OWNER_SILENCE_US: u64 = 750_000;
/// The same for an NPC, whose owner answers only its heartbeats.
const NPC_OWNER_SILENCE_US: u64 = 2_000_000;
/// A session that no host has served for this long is given up.
const ABANDON_US: u64 = 10_000_000;
/// Over ten seconds of ordinary play. Past it, the oldest packets are shed.
const MAX_LOG_INPUTS: usize = 512;

/// What a ticket says of a session.
pub struct Login {
    pub character: u64,
    /// With a hop of zero.
    pub epoch: Epoch,
    /// Where a character with no record starts.
    pub zone: ZoneId,
    pub arrival: Bytes,
    pub world_hash: u64,
    pub is_npc: bool,
}

/// Why a session cannot go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// A later login has played the character.
    Superseded,
    /// The login that it would resume is over.
    Ended,
    /// Every host now serves another level.
    WrongWorld,
    Unavailable,
}

/// How a session ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parting {
    /// Watchers see the character leave, and no ticket can resume it.
    Logout,
    /// Another session has the character, or may yet take it.
    Handover,
}

/// What a call to [`Custody::poll`] did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    Nothing,
    Attached,
    FailedOver,
}

/// A zone's report, with its number among those of its character.
pub struct NumberedReport {
    pub number: u64,
    pub report: Report,
}

/// Empties the reports of `record`, and returns those that come after the first `known`.
fn take_new_reports(
    record: &mut Record,
    known: u64,
) -> impl Iterator<Item = NumberedReport> + use<> {
    let reports = std::mem::take(&mut record.reports);
    let first_number = (record.report_count + 1).saturating_sub(reports.len() as u64);
    let new = (first_number..)
        .zip(reports)
        .filter(move |&(number, _)| number > known);
    new.filter_map(|(number, report)| {
        Some(NumberedReport {
            number,
            report: report.content?,
        })
    })
}

/// Orders the records of one character. An NPC moves on without inputs, so rank alone would tie.
fn recency(record: &Record) -> impl Ord + use<> {
    (record.rank(), record.report_count, record.reports.len())
}

enum Phase {
    /// Looking for the character's newest record.
    Locating {
        unanswered: Vec<NodeId>,
        has_checkpoint: bool,
    },
    Owned {
        host: NodeId,
        heard_at_us: u64,
    },
    /// No host is reachable.
    Orphaned,
}

pub struct Custody {
    login: Login,
    epoch: Epoch,
    started_at_us: u64,
    served_at_us: u64,
    phase: Phase,
    record: Record,
    /// The newest record of an earlier login in another world, which this one ends.
    displaced: Option<Record>,
    /// Those that have come with the records that it took, and have yet to be passed on.
    reports: Vec<NumberedReport>,
    /// The host that made its newest record.
    authority: Option<NodeId>,
    log: VecDeque<Input>,
    last_sequence: u64,
    /// Time in which the gateway stood still, that no input has reported yet.
    held_us: u32,
    link: Option<LinkQuality>,
    is_link_reported: bool,
    /// Goes with each attach while it is set.
    pub trace: Option<Trace>,
}

impl Custody {
    /// Announces the session to every host. The caller reads the store, and passes the result to [`Self::restore`].
    pub fn begin(now_us: u64, login: Login, links: &mut Links) -> Self {
        let mut custody = Self {
            epoch: login.epoch,
            started_at_us: now_us,
            served_at_us: now_us,
            phase: Phase::Locating {
                unanswered: Vec::new(),
                has_checkpoint: false,
            },
            record: Record {
                character: login.character,
                zone: Some(login.zone),
                ..Record::default()
            },
            displaced: None,
            reports: Vec::new(),
            authority: None,
            log: VecDeque::new(),
            last_sequence: 0,
            held_us: 0,
            link: None,
            is_link_reported: false,
            trace: None,
            login,
        };
        links
            .hosts()
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|host| custody.announce(host, links));
        custody
    }

    /// Has `host` give up, and refuse from now on, any earlier session of the character.
    pub fn announce(&mut self, host: NodeId, links: &mut Links) {
        let recall = Recall {
            character: self.login.character,
            epoch: Some(self.login.epoch),
        };
        links.send(host, recall, |batch, recall| batch.recalls.push(recall));
        if let Phase::Locating { unanswered, .. } = &mut self.phase {
            unanswered.push(host);
        }
    }

    /// Notes that the gateway stood still, so that the client is not blamed for the moves that then come at once.
    pub fn excuse(&mut self, held_us: u64) {
        self.held_us = self
            .held_us
            .saturating_add(held_us.try_into().unwrap_or(u32::MAX));
    }

    /// The owner hears of it with the next input.
    pub fn measured(&mut self, link: LinkQuality) {
        (self.link, self.is_link_reported) = (Some(link), false);
    }

    pub fn host(&self) -> Option<NodeId> {
        if let Phase::Owned { host, .. } = self.phase {
            Some(host)
        } else {
            None
        }
    }

    /// The host that knows where the character is. It stays the old owner until a new one has answered.
    pub fn authority(&self) -> Option<NodeId> {
        self.authority
    }

    pub fn unanswered_inputs(&self) -> usize {
        self.log.len()
    }

    pub fn epoch(&self) -> Epoch {
        self.epoch
    }

    /// The epoch with which the session began.
    pub fn login_epoch(&self) -> Epoch {
        self.login.epoch
    }

    /// The newest record that this session has produced.
    pub fn record(&self) -> Option<&Record> {
        (!self.is_locating() && self.record.epoch() > self.login.epoch).then_some(&self.record)
    }

    /// A copy of the newest record that it knows of, from any session.
    pub fn latest(&self) -> Record {
        Record {
            reports: Vec::new(),
            ..self.record.detached()
        }
    }

    pub fn is_npc(&self) -> bool {
        self.login.is_npc
    }

    pub fn world(&self) -> u32 {
        self.record.zone().world
    }

    pub fn is_locating(&self) -> bool {
        matches!(self.phase, Phase::Locating { .. })
    }

    /// Whether it has a record of its own, which includes every input. Only then can a logout be remembered.
    pub fn is_settled(&self) -> bool {
        self.log.is_empty() && self.record().is_some()
    }

    /// Takes a record from an earlier session as the one to start from, if it is the newest yet.
    pub fn consider(&mut self, earlier: Option<Record>) {
        let Some(record) = earlier.filter(|_| self.is_locating()) else {
            return;
        };
        // A real character does not start where a bot with its id has left.
        if is_bot_login(record.epoch().login) && !is_bot_login(self.epoch.login) {
            return;
        }
        // Where an earlier login was in another world says nothing of where this one starts.
        if record.zone().world != self.login.zone.world && record.epoch().login < self.epoch.login {
            self.displaced = self
                .displaced
                .take()
                .into_iter()
                .chain([record])
                .max_by_key(recency);
        } else if recency(&record) > recency(&self.record) {
            self.record = record;
        }
    }

    /// Passes on what the session before this one may not have. Directors know a repeat.
    fn take_over_reports(&mut self) {
        let displaced = self
            .displaced
            .take()
            .filter(|record| !record.has_ended && record.rank() > self.record.rank());
        if let Some(mut record) = displaced {
            self.reports.extend(take_new_reports(&mut record, 0));
            self.reports.push(NumberedReport {
                number: 0,
                report: Report::Departure(record),
            });
        }
        let unreported = take_new_reports(&mut self.record, 0);
        if !self.record.has_ended {
            self.reports.extend(unreported);
        }
    }

    /// Each report of its zones once, in order. Call it after [`Self::update`] and [`Self::poll`].
    pub fn take_reports(&mut self) -> Vec<NumberedReport> {
        std::mem::take(&mut self.reports)
    }

    /// Takes what the store holds.
    pub fn restore(&mut self, checkpoint: Option<Record>) {
        self.consider(checkpoint);
        if let Phase::Locating { has_checkpoint, .. } = &mut self.phase {
            *has_checkpoint = true;
        }
    }

    /// Takes a host's answer to the announcement.
    pub fn recalled(&mut self, host: NodeId, copy: Option<Record>) {
        self.consider(copy);
        if let Phase::Locating { unanswered, .. } = &mut self.phase {
            unanswered.retain(|&other| other != host);
        }
    }

    /// Logs an input and forwards it to the owner. Returns false if the log was full, and a packet was shed.
    pub fn submit(
        &mut self,
        now_us: u64,
        content: Option<Content>,
        trace: Option<Trace>,
        links: &mut Links,
    ) -> bool {
        self.append(
            now_us,
            Input {
                content,
                trace: trace.map(Box::new),
                ..Input::default()
            },
            links,
        )
    }

    /// The same for the order of an errand.
    pub fn order(&mut self, now_us: u64, errand: u64, order: Bytes, links: &mut Links) -> bool {
        self.append(
            now_us,
            Input {
                content: Some(Content::Effect(order)),
                errand,
                ..Input::default()
            },
            links,
        )
    }

    /// Tells the owner that the character is about to leave. Returns false if that must be tried again.
    pub fn log_out(&mut self, now_us: u64, links: &mut Links) -> bool {
        self.log.len() < MAX_LOG_INPUTS
            && self.submit(now_us, Some(Content::Logout(true)), None, links)
    }

    fn append(&mut self, now_us: u64, input: Input, links: &mut Links) -> bool {
        let is_full = self.log.len() >= MAX_LOG_INPUTS;
        if is_full {
            let oldest_packet = self.log.iter().position(Input::may_be_shed);
            let Some(index) = oldest_packet else {
                return false;
            };
            self.log.remove(index);
        }
        self.last_sequence += 1;
        let (session_us, held_us) = (
            now_us.saturating_sub(self.started_at_us),
            std::mem::take(&mut self.held_us),
        );
        let link = self
            .link
            .filter(|_| !std::mem::replace(&mut self.is_link_reported, true));
        let input = Input {
            sequence: self.last_sequence,
            session_us,
            held_us,
            link,
            ..input
        };
        self.forward(Some(input.clone()), links);
        self.log.push_back(input);
        !is_full
    }

    fn forward(&self, input: Option<Input>, links: &mut Links) {
        if let Phase::Owned { host, .. } = self.phase {
            let acknowledged_reports = self.record.report_count;
            let forward = Forward {
                character: self.login.character,
                epoch: Some(self.epoch),
                input,
                acknowledged_reports,
            };
            links.send(host, forward, |batch, forward| batch.inputs.push(forward));
        }
    }

    /// Takes the record that came with a snapshot. Returns false if that is from an earlier owner, and must be dropped.
    pub fn update(&mut self, now_us: u64, mut record: Record, links: &mut Links) -> bool {
        let Phase::Owned { host, heard_at_us } = &mut self.phase else {
            return false;
        };
        if record.epoch() != self.epoch {
            return false;
        }
        (*heard_at_us, self.served_at_us) = (now_us, now_us);
        self.authority = Some(*host);
        if record.sequence >= self.record.sequence
            && record.report_count >= self.record.report_count
        {
            while self
                .log
                .pop_front_if(|input| input.sequence <= record.sequence)
                .is_some()
            {}
            let has_reports = !record.reports.is_empty();
            self.reports
                .extend(take_new_reports(&mut record, self.record.report_count));
            self.record = record;
            // A player's next move acknowledges them. An NPC's next heartbeat may be a second away.
            if has_reports && self.login.is_npc {
                self.forward(None, links);
            }
        }
        true
    }

    /// Moves the character to `host`, which was handed its frozen record. Returns false if the claim is out of date.
    pub fn claim(&mut self, now_us: u64, host: NodeId, record: Record, links: &mut Links) -> bool {
        let is_current = self.update(now_us, record, links);
        if is_current {
            self.attach(now_us, host, links);
        }
        is_current
    }

    /// Finds the character an owner if it needs one. A failover first asks `trace` for one, given when the host was last heard.
    pub fn poll(
        &mut self,
        now_us: u64,
        links: &mut Links,
        trace: impl FnOnce(u64) -> Option<Trace>,
    ) -> Result<Progress, Ending> {
        let waited_us = now_us.saturating_sub(self.served_at_us);
        let is_own_login = self.record.epoch().login == self.epoch.login;
        let patience_us = if self.login.is_npc {
            NPC_OWNER_SILENCE_US
        } else {
            OWNER_SILENCE_US
        };
        let (progress, suspect) = match self.phase {
            Phase::Locating { .. } if self.record.epoch() > self.epoch => {
                return Err(Ending::Superseded);
            }
            // A resume that has found its own record needs no store.
            Phase::Locating {
                has_checkpoint: false,
                ..
            } if !is_own_login => {
                return if waited_us >= STORE_US {
                    Err(Ending::Unavailable)
                } else {
                    Ok(Progress::Nothing)
                };
            }
            Phase::Locating { ref unanswered, .. }
                if waited_us >= RECALL_US
                    || !unanswered.iter().any(|&host| links.is_open(host)) =>
            {
                // Only now: a login has also ended in each world that it has left, and a host may know of the next.
                if is_own_login && self.record.has_ended {
                    return Err(Ending::Ended);
                }
                self.take_over_reports();
                // Sequence numbers belong to a session.
                self.record.sequence = 0;
                (Progress::Attached, None)
            }
            Phase::Locating { .. } => return Ok(Progress::Nothing),
            _ if waited_us >= ABANDON_US && links.all_refuse(self.login.world_hash) => {
                return Err(Ending::WrongWorld);
            }
            _ if waited_us >= ABANDON_US => return Err(Ending::Unavailable),
            Phase::Owned { host, heard_at_us }
                if links.is_open(host) && now_us < heard_at_us + patience_us =>
            {
                return Ok(Progress::Nothing);
            }
            Phase::Owned { host, heard_at_us } => {
                self.trace = self.trace.or_else(|| trace(heard_at_us));
                (Progress::FailedOver, Some(host))
            }
            Phase::Orphaned => (Progress::Attached, None),
        };
        self.record.zone = Some(
            links
                .placement
                .home_of(self.login.character, self.record.zone()),
        );
        match links.choose(now_us, self.record.zone(), self.login.world_hash, suspect) {
            Some(host) => self.attach(now_us, host, links),
            None => {
                self.detach(false, links);
                self.phase = Phase::Orphaned;
                return Ok(Progress::Nothing);
            }
        }
        Ok(progress)
    }

    fn attach(&mut self, now_us: u64, host: NodeId, links: &mut Links) {
        self.detach(false, links);
        self.epoch.hop += 1;
        self.phase = Phase::Owned {
            host,
            heard_at_us: now_us,
        };
        let attach = Attach {
            epoch: Some(self.epoch),
            record: Some(self.record.clone()),
            inputs: self.log.iter().cloned().collect(),
            arrival: self.login.arrival.clone(),
            world_hash: self.login.world_hash,
            session_us: now_us.saturating_sub(self.started_at_us),
            trace: self.trace,
            link: self.link,
        };
        links.send(host, attach, |batch, attach| batch.attaches.push(attach));
    }

    fn detach(&self, is_logout: bool, links: &mut Links) {
        if let Phase::Owned { host, .. } = self.phase {
            let detach = Detach {
                character: self.login.character,
                epoch: Some(self.epoch),
                is_logout,
            };
            links.send(host, detach, |batch, detach| batch.detaches.push(detach));
        }
    }

    /// Returns the record to store.
    pub fn end(self, parting: Parting, links: &mut Links) -> Option<Record> {
        self.detach(parting == Parting::Logout, links);
        self.record().cloned().map(|record| {
            if parting == Parting::Logout {
                record.ended()
            } else {
                record
            }
        })
    }
}
