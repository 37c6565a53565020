//! `DuplicateFilter` recognises an event that comes a second time, through another gateway or from
//! a client that has resumed.

use rustc_hash::FxHashSet;
use std::collections::VecDeque;
use throng_domain::{CharacterId, Duration, Event, EventKind, LoginId, WorldTime};

/// This many keys are remembered however old they are.
const MIN_KEYS: usize = 65_536;
/// A burst can come between an event and its duplicate, so more keys are remembered for longer than
/// any resume takes.
const MEMORY: Duration = Duration::from_secs(30);
const MAX_KEYS: usize = 1 << 20;

/// Identifies an event that may come by two routes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum EventKey {
    /// A client repeats an action after a resume.
    Action {
        character: CharacterId,
        login: LoginId,
        number: u32,
    },
    /// A zone repeats a report to the next gateway. The number alone would recur after a return to
    /// a checkpoint.
    Report {
        character: CharacterId,
        time: WorldTime,
        number: u64,
    },
    /// A director reports a removal for a gateway that is silent, and may yet speak.
    Removal {
        character: CharacterId,
        login: LoginId,
    },
}

impl EventKey {
    /// `report` is the event's number among its character's reports, or 0 if no zone made it.
    pub(super) fn of(event: &Event, login: LoginId, report: u64) -> Option<Self> {
        let character = event.character;
        match &event.kind {
            EventKind::Action(action) => Some(Self::Action {
                character,
                login,
                number: action.number,
            }),
            _ if report > 0 => Some(Self::Report {
                character,
                time: event.time,
                number: report,
            }),
            EventKind::Left { reason } if reason == "removed" => {
                Some(Self::Removal { character, login })
            }
            _ => None,
        }
    }
}

#[derive(Default)]
pub(super) struct DuplicateFilter {
    seen: FxHashSet<EventKey>,
    /// The same keys, each with the time at which it first came.
    oldest_first: VecDeque<(WorldTime, EventKey)>,
}

impl DuplicateFilter {
    /// Returns whether the key is new.
    pub(super) fn insert(&mut self, now: WorldTime, key: EventKey) -> bool {
        if !self.seen.insert(key) {
            return false;
        }
        if self.oldest_first.len() == MAX_KEYS {
            self.forget_oldest();
        }
        self.oldest_first.push_back((now, key));
        true
    }

    pub(super) fn expire(&mut self, now: WorldTime) {
        while self.oldest_first.len() > MIN_KEYS && now >= self.oldest_first[0].0 + MEMORY {
            self.forget_oldest();
        }
        self.oldest_first.shrink_to(2 * self.oldest_first.len());
        self.seen.shrink_to(2 * self.seen.len());
    }

    fn forget_oldest(&mut self) {
        if let Some((_, key)) = self.oldest_first.pop_front() {
            self.seen.remove(&key);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn report(number: u64) -> EventKey {
        EventKey::Report {
            character: CharacterId(1),
            time: WorldTime::ZERO,
            number,
        }
    }

    fn after_burst(count: u64) -> DuplicateFilter {
        let mut filter = DuplicateFilter::default();
        assert!((1..=count).all(|number| filter.insert(WorldTime::ZERO, report(number))));
        filter
    }

    #[test]
    fn a_duplicate_is_known_across_a_burst_until_it_is_both_old_and_far_back() {
        let mut filter = after_burst(200_000);
        let expiry = WorldTime::ZERO + MEMORY;
        let just_before = expiry - Duration::from_micros(1);
        filter.expire(just_before);
        assert!(!filter.insert(just_before, report(1)));
        filter.expire(expiry);
        assert!(!filter.insert(expiry, report(200_001 - 65_536)));
        assert!(filter.insert(expiry, report(200_000 - 65_536)));
    }

    #[test]
    fn an_endless_burst_takes_bounded_memory() {
        let filter = after_burst(MAX_KEYS as u64 + 10);
        assert_eq!(
            (filter.seen.len(), filter.oldest_first.len()),
            (MAX_KEYS, MAX_KEYS)
        );
    }
}
