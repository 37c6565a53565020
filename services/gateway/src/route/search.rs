//! A new session searches the store and the hosts for its character's newest record.

use super::reports::{NumberedReport, take_new_reports};
use crate::hosts::{HostLinks, Urgency};
use crate::session_start::SessionStart;
use throng_domain::{Duration, HostId, Record, Report};

/// A host answers with its next tick. After this long, the others are asked in any case.
const LIKELY_HOSTS_TIMEOUT: Duration = Duration::from_millis(100);

#[derive(Default)]
pub(super) struct RecordSearch {
    awaited_hosts: Vec<HostId>,
    /// The hosts whose recall waits for their next ping, since they are unlikely to have a copy.
    deferred_hosts: Vec<HostId>,
    /// The character's authority has given it up, so no other host has a newer copy.
    has_found_authority: bool,
    has_store_answered: bool,
    /// The newest record of an earlier login in another world, which this login ends.
    displaced: Option<Record>,
}

impl RecordSearch {
    pub(super) fn await_host(&mut self, host: HostId, urgency: Urgency) {
        if urgency == Urgency::Now {
            self.awaited_hosts.push(host);
        } else {
            self.deferred_hosts.push(host);
        }
    }

    pub(super) fn note_host_answer(&mut self, host: HostId, was_authority: bool) {
        self.awaited_hosts.retain(|&other| other != host);
        self.deferred_hosts.retain(|&other| other != host);
        self.has_found_authority |= was_authority;
    }

    /// Whether some host may yet return a newer copy. If the likely hosts have not had the
    /// authority, this sends the others their recalls at once.
    pub(super) fn awaits_hosts(&mut self, waited: Duration, hosts: &mut HostLinks) -> bool {
        if self.has_found_authority {
            return false;
        }
        if waited >= LIKELY_HOSTS_TIMEOUT || !self.awaits_open_host(hosts) {
            for host in self.deferred_hosts.drain(..) {
                hosts.batch_for(host, Urgency::Now);
                self.awaited_hosts.push(host);
            }
        }
        self.awaits_open_host(hosts)
    }

    fn awaits_open_host(&self, hosts: &HostLinks) -> bool {
        self.awaited_hosts.iter().any(|&host| hosts.is_open(host))
    }

    pub(super) fn note_store_answer(&mut self) {
        self.has_store_answered = true;
    }

    pub(super) fn has_store_answered(&self) -> bool {
        self.has_store_answered
    }

    /// Replaces `best` with `found`, if `login` should rather start from that.
    pub(super) fn consider(&mut self, found: Record, login: &SessionStart, best: &mut Record) {
        // A real character does not start where a bot with its id has left.
        if found.epoch.login.is_bot() && !login.epoch.login.is_bot() {
            return;
        }
        // Where an earlier login was in another world says nothing of where this one starts.
        if found.zone.world != login.zone.world && found.epoch.login < login.epoch.login {
            let displaced = self.displaced.as_ref();
            if displaced.is_none_or(|held| recency(&found) >= recency(held)) {
                self.displaced = Some(found);
            }
        } else if recency(&found) > recency(best) {
            *best = found;
        }
    }

    /// Takes the reports that the session before may not have passed on. Directors know a repeat.
    pub(super) fn take_inherited_reports(&mut self, best: &mut Record) -> Vec<NumberedReport> {
        let mut reports = Vec::new();
        if let Some(mut displaced) = self.displaced.take()
            && !displaced.has_ended
            && displaced.rank() > best.rank()
        {
            reports.extend(take_new_reports(&mut displaced, 0));
            reports.push((0, Report::Departure(displaced)));
        }
        let unreported = take_new_reports(best, 0);
        if !best.has_ended {
            reports.extend(unreported);
        }
        reports
    }
}

/// Orders the records of one character. An NPC moves on without inputs, so rank alone would tie.
fn recency(record: &Record) -> impl Ord + use<> {
    (record.rank(), record.report_count, record.reports.len())
}
