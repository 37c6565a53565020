//! Keeps a character's reports, such as its events, until its gateway has acknowledged them.

use std::collections::VecDeque;
use throng_domain::Report;

/// All of them travel with each record, and this many keep that within one gRPC message.
const MAX_UNACKNOWLEDGED: usize = 32_768;

pub(crate) struct Outbox {
    unacknowledged: VecDeque<Report>,
    /// How many reports the character has had, in all its zones.
    count: u64,
    /// The count when the gateway was last sent a snapshot.
    sent_count: u64,
    /// The gateway has a record from this zone.
    has_gateway_answered: bool,
    shed: u64,
}

impl Outbox {
    /// Continues after the `count` reports that the gateway already has.
    pub(crate) fn after(count: u64) -> Self {
        Self {
            unacknowledged: VecDeque::new(),
            count,
            sent_count: count,
            has_gateway_answered: false,
            shed: 0,
        }
    }

    pub(crate) fn push(&mut self, report: Report) {
        if self.unacknowledged.len() == MAX_UNACKNOWLEDGED {
            self.unacknowledged.pop_front();
            self.shed += 1;
        }
        self.unacknowledged.push_back(report);
        self.count += 1;
    }

    /// Drops the reports up to number `count`, which the gateway has in a record from this zone.
    pub(crate) fn acknowledge(&mut self, count: u64) {
        self.has_gateway_answered = true;
        if self.unacknowledged.is_empty() {
            return;
        }
        let still_waiting = self.count.saturating_sub(count) as usize;
        let acknowledged = self.unacknowledged.len().saturating_sub(still_waiting);
        self.unacknowledged.drain(..acknowledged);
        if self.unacknowledged.is_empty() {
            self.unacknowledged.shrink_to_fit();
        }
    }

    /// Whether the gateway has a record from this zone, and every report.
    pub(crate) fn is_acknowledged(&self) -> bool {
        self.has_gateway_answered && self.unacknowledged.is_empty()
    }

    pub(crate) fn count(&self) -> u64 {
        self.count
    }

    pub(crate) fn unacknowledged(&self) -> Vec<Report> {
        self.unacknowledged.iter().cloned().collect()
    }

    pub(crate) fn has_unsent(&self) -> bool {
        self.sent_count != self.count
    }

    pub(crate) fn mark_sent(&mut self) {
        self.sent_count = self.count;
    }

    /// How many reports have been dropped for lack of room since the last call.
    pub(crate) fn take_shed(&mut self) -> u64 {
        std::mem::take(&mut self.shed)
    }
}
