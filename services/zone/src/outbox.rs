//! A character's reports, kept until its gateway has acknowledged them.

use std::collections::VecDeque;
use throng_rpc::cluster::Report;
use throng_rpc::cluster::report::Content;

/// They all travel with the record, and this many keep that within one gRPC message.
const MAX_UNACKNOWLEDGED: usize = 32_768;

pub(crate) struct Outbox {
    unacknowledged: VecDeque<Report>,
    /// How many the character has had, in all its zones.
    count: u64,
    /// The count when its gateway was last sent a record.
    sent_count: u64,
    shed: u64,
}

impl Outbox {
    /// Continues after the `count` that the gateway has.
    pub(crate) fn after(count: u64) -> Self {
        Self {
            unacknowledged: VecDeque::new(),
            count,
            sent_count: count,
            shed: 0,
        }
    }

    pub(crate) fn push(&mut self, content: Content) {
        if self.unacknowledged.len() == MAX_UNACKNOWLEDGED {
            self.unacknowledged.pop_front();
            self.shed += 1;
        }
        self.unacknowledged.push_back(Report {
            content: Some(content),
        });
        self.count += 1;
    }

    pub(crate) fn acknowledge(&mut self, count: u64) {
        let waiting = self.count.saturating_sub(count) as usize;
        self.unacknowledged
            .drain(..self.unacknowledged.len().saturating_sub(waiting));
        if self.unacknowledged.is_empty() {
            self.unacknowledged.shrink_to_fit();
        }
    }

    pub(crate) fn count(&self) -> u64 {
        self.count
    }

    pub(crate) fn unacknowledged(&self) -> Vec<Report> {
        self.unacknowledged.iter().cloned().collect()
    }

    /// Whether any is new since the last call.
    pub(crate) fn take_news(&mut self) -> bool {
        std::mem::replace(&mut self.sent_count, self.count) != self.count
    }

    /// How many have been dropped since the last call.
    pub(crate) fn take_shed(&mut self) -> u64 {
        std::mem::take(&mut self.shed)
    }
}
