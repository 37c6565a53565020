//! What a gateway tells directors: who plays here and on which hosts, which errands are done, and what has happened.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use throng_ownership::NodeId;
use throng_rpc::BatchSize;
use throng_rpc::cluster::{AttendRequest, Authorities, Fact, Notice, Receipt, Seat};

/// For a director that has just started, or has been cut off. One that is linked gets all, however many come at once.
const KEPT_NOTICES: usize = 16_384;

#[derive(Default)]
struct Link {
    seats: VecDeque<Seat>,
    receipts: VecDeque<Receipt>,
    facts: VecDeque<Fact>,
    /// The last notice that it has been sent.
    told: u64,
    told_authorities: Option<BTreeSet<NodeId>>,
    has_listed_all: bool,
}

#[derive(Default)]
pub(super) struct Reports {
    links: BTreeMap<NodeId, Link>,
    notices: VecDeque<Notice>,
    last_notice: u64,
    /// The last notice that any director has had.
    pub(super) heard: u64,
    /// The hosts that know where its characters are.
    pub(super) authorities: BTreeSet<NodeId>,
}

impl Reports {
    pub(super) fn open(&mut self, director: NodeId, seats: VecDeque<Seat>, facts: VecDeque<Fact>) {
        self.links.insert(
            director,
            Link {
                seats,
                facts,
                ..Link::default()
            },
        );
    }

    pub(super) fn close(&mut self, director: NodeId) {
        self.links.remove(&director);
    }

    pub(super) fn hand_back(&mut self, facts: &[Fact]) {
        for link in self.links.values_mut() {
            link.facts.extend(facts.iter().cloned());
        }
    }

    pub(super) fn seat(&mut self, seat: &Seat) {
        self.links
            .values_mut()
            .for_each(|link| link.seats.push_back(seat.clone()));
    }

    pub(super) fn receipt(&mut self, receipt: &Receipt) {
        self.links
            .values_mut()
            .for_each(|link| link.receipts.push_back(receipt.clone()));
    }

    /// Returns the number that it gives the notice.
    pub(super) fn notice(&mut self, notice: Notice) -> u64 {
        self.last_notice += 1;
        self.notices.push_back(Notice {
            number: self.last_notice,
            ..notice
        });
        self.last_notice
    }

    pub(super) fn take_batches(&mut self) -> Vec<(NodeId, AttendRequest)> {
        let mut batches = Vec::new();
        for (&director, link) in &mut self.links {
            let first_untold = self
                .notices
                .len()
                .saturating_sub((self.last_notice - link.told) as usize);
            let mut untold = self.notices.range(first_untold..).cloned();
            link.told = self.last_notice;
            while let Some(batch) = link.next_batch(&self.authorities, &mut untold) {
                batches.push((director, batch));
            }
        }
        self.notices
            .drain(..self.notices.len().saturating_sub(KEPT_NOTICES));
        self.notices.shrink_to(2 * KEPT_NOTICES);
        batches
    }
}

impl Link {
    fn next_batch(
        &mut self,
        authorities: &BTreeSet<NodeId>,
        notices: &mut impl Iterator<Item = Notice>,
    ) -> Option<AttendRequest> {
        let mut batch = AttendRequest::default();
        if self.told_authorities.as_ref() != Some(authorities) {
            self.told_authorities = Some(authorities.clone());
            batch.authorities = Some(Authorities {
                hosts: authorities.iter().copied().collect(),
            });
        }
        // Seats come first, so that a director knows a character's world before a call on it returns.
        let mut size = BatchSize::default();
        batch.seats = size.fill(|| self.seats.pop_front());
        batch.receipts = size.fill(|| self.receipts.pop_front());
        batch.notices = size.fill(|| notices.next());
        batch.facts = size.fill(|| self.facts.pop_front());
        batch.has_listed_all =
            !size.is_full() && !std::mem::replace(&mut self.has_listed_all, true);
        (batch != AttendRequest::default()).then_some(batch)
    }
}
