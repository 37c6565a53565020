//! `OutageGrace` gives members time to list themselves again after the store has been down.
//!
//! In a long outage every listing expires. Services find the new primary at different moments, and
//! the first to do so must not take the others for dead.

use std::time::{Duration, Instant};
use throng_domain::{MEMBER_LIFE, Member};

const GRACE: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(crate) struct OutageGrace {
    refreshed_at: Option<Instant>,
    has_failed: bool,
    ends_at: Option<Instant>,
}

impl OutageGrace {
    pub(crate) fn refresh_failed(&mut self) {
        self.has_failed = true;
    }

    /// Notes a refresh that has listed `shown`. During the grace, adds those of `known` that are
    /// missing.
    pub(crate) fn refreshed(&mut self, now: Instant, shown: &mut Vec<Member>, known: &[Member]) {
        let has_expired = self.refreshed_at.is_some_and(|at| now >= at + MEMBER_LIFE);
        if self.has_failed && has_expired {
            self.ends_at = Some(now + GRACE);
        }
        self.has_failed = false;
        self.refreshed_at = Some(now);
        if self.ends_at.is_none_or(|end| now >= end) {
            return;
        }
        for member in known {
            if shown.iter().all(|listed| listed.id != member.id) {
                shown.push(member.clone());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_member_is_kept_only_just_after_an_outage_that_expired_it() {
        let start = Instant::now();
        let mut grace = OutageGrace::default();
        let refreshes = [
            (0, false, 0),
            (2999, true, 0),
            (6000, false, 0),
            (9000, true, 1),
            (10_999, false, 1),
            (11_000, false, 0),
        ];
        for (at_ms, follows_a_failure, kept) in refreshes {
            if follows_a_failure {
                grace.refresh_failed();
            }
            let mut shown = Vec::new();
            let now = start + Duration::from_millis(at_ms);
            grace.refreshed(now, &mut shown, &[Member::default()]);
            assert_eq!(shown.len(), kept, "at {at_ms} ms");
        }
    }
}
