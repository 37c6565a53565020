//! What a gateway tells directors: who plays here, which errands are done, and what has happened.

use std::collections::{BTreeMap, VecDeque};
use throng_ownership::{NodeId, Record};
use throng_rpc::cluster::{AttendRequest, Fact, Notice, Receipt, Seat};
use throng_rpc::v1::Event;

/// For a director that has just started, or has been cut off.
const KEPT_NOTICES: usize = 16_384;
/// Of each kind. It keeps a batch under gRPC's limit of 4 MiB.
const ENTRIES_PER_BATCH: usize = 2048;
const FACTS_PER_BATCH: usize = 200;

#[derive(Default)]
struct Link {
    seats: VecDeque<Seat>,
    receipts: VecDeque<Receipt>,
    facts: VecDeque<Fact>,
    /// The last notice that it has been sent.
    told: u64,
    has_listed_all: bool,
}

#[derive(Default)]
pub(super) struct Reports {
    links: BTreeMap<NodeId, Link>,
    notices: VecDeque<Notice>,
    last_notice: u64,
    /// The last notice that any director has had.
    pub(super) heard: u64,
}

fn part<T>(queue: &mut VecDeque<T>) -> Vec<T> {
    queue.drain(..queue.len().min(ENTRIES_PER_BATCH)).collect()
}

impl Reports {
    pub(super) fn open(&mut self, director: NodeId, seats: VecDeque<Seat>, facts: VecDeque<Fact>) {
        self.links.insert(director, Link { seats, facts, ..Link::default() });
    }

    pub(super) fn close(&mut self, director: NodeId) {
        self.links.remove(&director);
    }

    pub(super) fn seat(&mut self, seat: &Seat) {
        self.links.values_mut().for_each(|link| link.seats.push_back(seat.clone()));
    }

    pub(super) fn receipt(&mut self, receipt: &Receipt) {
        self.links.values_mut().for_each(|link| link.receipts.push_back(receipt.clone()));
    }

    /// Returns its number.
    pub(super) fn notice(&mut self, event: Event, record: Option<Record>, login: u64) -> u64 {
        self.last_notice += 1;
        self.notices.drain(..self.notices.len().saturating_sub(KEPT_NOTICES - 1));
        self.notices.push_back(Notice { number: self.last_notice, event: Some(event), record, login });
        self.last_notice
    }

    pub(super) fn take_batches(&mut self) -> Vec<(NodeId, AttendRequest)> {
        let batch = |(&director, link): (&NodeId, &mut Link)| {
            let (seats, receipts) = (part(&mut link.seats), part(&mut link.receipts));
            // A notice never comes before the seat of its character.
            let room = if link.seats.is_empty() { ENTRIES_PER_BATCH } else { 0 };
            let untold = self.notices.len().saturating_sub((self.last_notice - link.told) as usize);
            let notices: Vec<_> = self.notices.range(untold..).take(room).cloned().collect();
            link.told = notices.last().map_or(link.told, |last| last.number);
            let facts = link.facts.drain(..link.facts.len().min(FACTS_PER_BATCH)).collect();
            let has_listed_all = link.seats.is_empty()
                && link.facts.is_empty()
                && link.told == self.last_notice
                && !std::mem::replace(&mut link.has_listed_all, true);
            let batch = AttendRequest { gateway: 0, seats, receipts, notices, facts, has_listed_all };
            (batch != AttendRequest::default()).then_some((director, batch))
        };
        self.links.iter_mut().filter_map(batch).collect()
    }
}
