//! Recognises an event that comes a second time, through another gateway or from a client that has resumed.

use rustc_hash::FxHashSet;
use std::collections::VecDeque;
use throng_rpc::v1::Event;

/// This many are remembered however old they are.
const FEWEST: usize = 65_536;
/// A burst can come between an event and its repeat, so more are remembered for longer than any resume takes.
const MEMORY_US: u64 = 30_000_000;
const MOST: usize = 1 << 20;

/// Tells an event from all others, where it may come by two ways.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Identity {
    /// A client repeats it after a resume.
    Action {
        character: u64,
        login: u64,
        number: u32,
    },
    /// A zone repeats it to the next gateway. Its number alone would recur after a return to a checkpoint.
    Report {
        character: u64,
        time_us: u64,
        number: u64,
    },
    /// A director reports it for a gateway that is silent, and may yet speak.
    Removal { character: u64, login: u64 },
}

impl Identity {
    pub(super) fn of(event: &Event, login: u64, report: u64) -> Option<Self> {
        let character = event.character_id;
        if let Some(action) = &event.action {
            Some(Self::Action {
                character,
                login,
                number: action.number,
            })
        } else if report > 0 {
            Some(Self::Report {
                character,
                time_us: event.time_us,
                number: report,
            })
        } else {
            (event.reason == "removed").then_some(Self::Removal { character, login })
        }
    }
}

#[derive(Default)]
pub(super) struct Repeats {
    seen: FxHashSet<Identity>,
    /// The same, each with when it first came.
    oldest_first: VecDeque<(u64, Identity)>,
}

impl Repeats {
    /// Returns whether it is new.
    pub(super) fn note(&mut self, now_us: u64, identity: Identity) -> bool {
        if !self.seen.insert(identity) {
            return false;
        }
        if self.oldest_first.len() == MOST {
            self.forget_oldest();
        }
        self.oldest_first.push_back((now_us, identity));
        true
    }

    pub(super) fn expire(&mut self, now_us: u64) {
        while self.oldest_first.len() > FEWEST && now_us >= self.oldest_first[0].0 + MEMORY_US {
            self.forget_oldest();
        }
        self.oldest_first.shrink_to(2 * self.oldest_first.len());
        self.seen.shrink_to(2 * self.seen.len());
    }

    fn forget_oldest(&mut self) {
        if let Some((_, identity)) = self.oldest_first.pop_front() {
            self.seen.remove(&identity);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn report(number: u64) -> Identity {
        Identity::Report {
            character: 1,
            time_us: 0,
            number,
        }
    }

    fn after_burst(count: u64) -> Repeats {
        let mut repeats = Repeats::default();
        assert!((1..=count).all(|number| repeats.note(0, report(number))));
        repeats
    }

    #[test]
    fn a_repeat_is_known_across_a_burst_until_it_is_both_old_and_far_back() {
        let mut repeats = after_burst(200_000);
        repeats.expire(MEMORY_US - 1);
        assert!(!repeats.note(MEMORY_US - 1, report(1)));
        repeats.expire(MEMORY_US);
        assert!(!repeats.note(MEMORY_US, report(200_001 - 65_536)));
        assert!(repeats.note(MEMORY_US, report(200_000 - 65_536)));
    }

    #[test]
    fn an_endless_burst_takes_bounded_memory() {
        let repeats = after_burst(MOST as u64 + 10);
        assert_eq!(
            (repeats.seen.len(), repeats.oldest_first.len()),
            (MOST, MOST)
        );
    }
}
