//! Checks the contacts that an owner has put in a move. What an honest client may have seen is kept
//! as it is. The rest is put right, and the owner is corrected if that changes where the move ends.

use super::history::{ContactHistory, Track};
use throng_domain::{Duration, WorldTime};
use throng_movement::{
    Bounds, CharacterContacts, ContactRule, ContactSearch, MAX_BLOCKERS, OtherCapsule, Vec3,
};
use throng_protocol::Move;

/// A move is judged as if its owner's view were no older than this.
const MAX_VIEW_AGE: Duration = Duration::from_millis(1500);
/// Owner and authority may differ by this much on a gap, without a correction.
const SLACK_M: f64 = 0.03;
/// A blocker that has gone farther than this since it was drawn is not insisted on.
const BLOCKER_MARGIN_M: f64 = 1.5;
/// Whoever pushed is looked for nearby, and then as far off as it may have run since.
const PUSHER_MARGINS_M: [f64; 2] = [0.5, 24.0];

/// One move that is being checked.
struct Check<'a> {
    history: &'a ContactHistory,
    search: &'a ContactSearch<'a>,
    team: u32,
    view_time: WorldTime,
    time_us: u64,
    is_history_short: bool,
}

impl ContactHistory {
    /// The contacts to run a move of a player of `team` with.
    pub(crate) fn check(
        &self,
        search: &ContactSearch,
        team: u32,
        claimed: &Move,
        now: WorldTime,
    ) -> CharacterContacts {
        let view_us = claimed
            .world_time_us
            .saturating_sub(claimed.view_lag.as_micros());
        let check = Check {
            history: self,
            search,
            team,
            view_time: WorldTime::from_micros(view_us).clamp(now - MAX_VIEW_AGE, now),
            time_us: claimed.world_time_us,
            is_history_short: self.is_short(now),
        };
        let is_push_real =
            claimed.contacts.is_pushed() && check.has_pusher(claimed.contacts.push_m_s());
        CharacterContacts {
            push: if is_push_real {
                claimed.contacts.push
            } else {
                [0; 2]
            },
            blockers: check.blockers(&claimed.contacts),
        }
    }
}

/// The corners of a box on the ground, at the height of its middle.
fn corners(Bounds { min, max }: Bounds) -> [Vec3; 4] {
    [min, max, min.with_x(max.x), max.with_x(min.x)].map(|it| it.with_y((min.y + max.y) / 2.0))
}

impl Check<'_> {
    fn drawn_within(&self, track: &Track) -> Bounds {
        track.drawn_within(self.search.world, self.view_time, self.time_us)
    }

    /// The character at the place in `bounds` that is nearest to the owner.
    fn nearest_in(&self, track: &Track, bounds: Bounds) -> OtherCapsule {
        let feet = self.search.feet.clamp(bounds.min, bounds.max);
        track.latest().capsule_of(track.character).at(feet)
    }

    /// Whether somebody may have overlapped the owner, on the side that the push comes from.
    fn has_pusher(&self, push: Vec3) -> bool {
        let search = self.search;
        let pushes = |track: &Track| {
            let bounds = self.drawn_within(track).grown(Vec3::splat(SLACK_M));
            let nearest = self.nearest_in(track, bounds);
            let is_behind = |corner: &Vec3| (search.feet - corner).dot(push) > 0.0;
            let may_overlap =
                search.gap_m(&nearest) < 0.0 && search.shared_height_m(&nearest) > 0.0;
            search.rule_with(&nearest) == ContactRule::Push
                && (!track.covers(self.view_time)
                    || (may_overlap && corners(bounds).iter().any(is_behind)))
        };
        self.is_history_short
            || PUSHER_MARGINS_M.into_iter().any(|margin_m| {
                let mut is_found = false;
                self.history.near(search, self.team, margin_m, |track| {
                    is_found = is_found || pushes(track);
                });
                is_found
            })
            || self.history.departed().any(pushes)
    }

    fn blockers(&self, claimed: &CharacterContacts) -> [Option<OtherCapsule>; MAX_BLOCKERS] {
        let search = self.search;
        let mut blockers: Vec<OtherCapsule> = Vec::new();
        let has = |blockers: &[OtherCapsule], id| blockers.iter().any(|it| it.character == id);
        for named in claimed.blockers() {
            if named.character != search.character && !has(&blockers, named.character) {
                blockers.extend(self.vetted(*named));
            }
        }
        let named = blockers.len();
        let mut widest_gap_m = search.reach_m;
        if named == MAX_BLOCKERS {
            let gaps_m = blockers.iter().map(|blocker| search.gap_m(blocker));
            widest_gap_m = widest_gap_m.min(gaps_m.fold(f64::MIN, f64::max));
        }
        self.history
            .near(search, self.team, BLOCKER_MARGIN_M, |track| {
                if !has(&blockers, track.character) {
                    blockers.extend(self.left_out(track, widest_gap_m));
                }
            });
        if blockers.len() > named {
            return search.nearest(blockers);
        }
        std::array::from_fn(|nth| blockers.get(nth).copied())
    }

    /// A named blocker at the nearest place where it may have been drawn. None if it is invented.
    fn vetted(&self, named: OtherCapsule) -> Option<OtherCapsule> {
        let Some(track) = self.history.track_of(named.character) else {
            return self.is_history_short.then_some(named);
        };
        let mut blocker = named;
        if !track.poses.iter().any(|pose| pose.profile == named.profile) {
            blocker.profile = track.latest().profile;
        }
        if track.covers(self.view_time) {
            let bounds = self.drawn_within(track);
            blocker = blocker.at(named.feet().clamp(bounds.min, bounds.max));
        }
        let blocks = self.search.rule_with(&blocker) == ContactRule::Block
            && self.search.shared_height_m(&blocker) > -SLACK_M;
        let is_visible = track.is_visible_to(self.team) || !track.covers(self.view_time);
        (blocks && is_visible).then_some(blocker)
    }

    /// A blocker that the owner must have named wherever it drew it, since its gap is under
    /// `widest_gap_m`.
    fn left_out(&self, track: &Track, widest_gap_m: f64) -> Option<OtherCapsule> {
        let search = self.search;
        let latest = track.latest().capsule_of(track.character);
        if search.rule_with(&latest) != ContactRule::Block || !track.covers(self.view_time) {
            return None;
        }
        let bounds = self.drawn_within(track);
        let is_in_reach = |feet| search.gap_m(&latest.at(feet)) + SLACK_M < widest_gap_m;
        let is_level = |feet| search.shared_height_m(&latest.at(feet)) > SLACK_M;
        let nearest = self.nearest_in(track, bounds);
        let is_certain = corners(bounds).into_iter().all(is_in_reach)
            && [bounds.min, bounds.max].into_iter().all(is_level)
            && search.gap_m(&nearest) - SLACK_M > search.deepest_gap_m(&nearest);
        is_certain.then(|| latest.at((bounds.min + bounds.max) / 2.0))
    }
}
