//! Orders and messages on their way to characters. Each is repeated until it has a receipt, and takes effect once.

use super::roll::Roll;
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, VecDeque};
use throng_ownership::NodeId;
use throng_rpc::Facts;
use throng_rpc::cluster::errand::Content;
use throng_rpc::cluster::{Errand, Receipt};

/// Longer than any resume, and well within what records and clients remember.
const PATIENCE_US: u64 = 20_000_000;
/// A receipt is lost with its snapshot. One for a message is lost only with its stream.
const REPEAT_ORDER_US: u64 = 1_000_000;
/// For how long calls can find an errand's fate.
const MEMORY_US: u64 = 5_000_000;
/// For one character, and for all.
pub(super) const MAX_PENDING: usize = 64;
const MAX_TOTAL: usize = 500_000;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Fate {
    Done,
    Refused(String),
    Missed,
    Unknown,
}

struct Pending {
    errand: Errand,
    asked_at_us: u64,
    sent_at_us: u64,
}

#[derive(Default)]
pub(super) struct Errands {
    /// By character, oldest first.
    pending: BTreeMap<u64, VecDeque<Pending>>,
    total: usize,
    /// By character and id, each with its time.
    fates: FxHashMap<(u64, u64), (Fate, u64)>,
    pub(super) outboxes: BTreeMap<NodeId, VecDeque<Errand>>,
}

impl Errands {
    pub(super) fn has_room(&self, character: u64, more: usize) -> bool {
        self.total < MAX_TOTAL
            && self.pending.get(&character).map_or(0, VecDeque::len) + more <= MAX_PENDING
    }

    pub(super) fn is_known(&self, character: u64, id: u64) -> bool {
        let is_pending = self
            .pending
            .get(&character)
            .is_some_and(|all| all.iter().any(|one| one.errand.id == id));
        is_pending || self.fate(character, id) == Some(&Fate::Done)
    }

    pub(super) fn fate(&self, character: u64, id: u64) -> Option<&Fate> {
        self.fates.get(&(character, id)).map(|(fate, _)| fate)
    }

    pub(super) fn add(&mut self, now_us: u64, errand: Errand, gateway: Option<NodeId>) {
        if !self.is_known(errand.character, errand.id) {
            self.fates.remove(&(errand.character, errand.id));
            gateway.into_iter().for_each(|gateway| {
                self.outboxes
                    .entry(gateway)
                    .or_default()
                    .push_back(errand.clone())
            });
            self.total += 1;
            self.pending
                .entry(errand.character)
                .or_default()
                .push_back(Pending {
                    errand,
                    asked_at_us: now_us,
                    sent_at_us: now_us,
                });
        }
    }

    pub(super) fn send_again(&mut self, now_us: u64, character: u64, gateway: NodeId) {
        for pending in self.pending.get_mut(&character).into_iter().flatten() {
            pending.sent_at_us = now_us;
            self.outboxes
                .entry(gateway)
                .or_default()
                .push_back(pending.errand.clone());
        }
    }

    pub(super) fn settle(
        &mut self,
        now_us: u64,
        Receipt {
            character,
            errand,
            refusal,
        }: Receipt,
    ) {
        let Some(all) = self.pending.get_mut(&character) else {
            return;
        };
        if all
            .iter()
            .position(|one| one.errand.id == errand)
            .and_then(|index| all.remove(index))
            .is_some()
        {
            self.total -= 1;
            let fate = if refusal.is_empty() {
                Fate::Done
            } else {
                Fate::Refused(refusal)
            };
            self.fates.insert((character, errand), (fate, now_us));
        }
    }

    pub(super) fn poll(&mut self, now_us: u64, roll: &Roll, facts: &Facts) {
        self.fates
            .retain(|_, (_, at_us)| now_us < *at_us + MEMORY_US);
        self.pending.retain(|&character, all| {
            let has_left = roll.living(character).is_none() && facts.birth(character).is_none();
            while let Some(given_up) =
                all.pop_front_if(|oldest| has_left || now_us >= oldest.asked_at_us + PATIENCE_US)
            {
                self.total -= 1;
                self.fates.insert(
                    (character, given_up.errand.id),
                    (
                        if has_left {
                            Fate::Missed
                        } else {
                            Fate::Unknown
                        },
                        now_us,
                    ),
                );
            }
            for pending in all
                .iter_mut()
                .filter(|pending| matches!(pending.errand.content, Some(Content::Order(_))))
            {
                if let Some(gateway) = roll
                    .gateway_of(character)
                    .filter(|_| now_us >= pending.sent_at_us + REPEAT_ORDER_US)
                {
                    pending.sent_at_us = now_us;
                    self.outboxes
                        .entry(gateway)
                        .or_default()
                        .push_back(pending.errand.clone());
                }
            }
            !all.is_empty()
        });
    }
}
