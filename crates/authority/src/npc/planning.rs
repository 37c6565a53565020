//! A `Planner` keeps an NPC's route fresh. It asks for a path when the goal, a door or the NPC's
//! place has changed, and the NPC stays on its old route until the answer comes.

use super::situation::Situation;
use super::steering::Route;
use std::sync::Arc;
use throng_domain::{Duration, WorldTime};
use throng_movement::{Mode, Rect, Vec3};
use throng_navigation::{
    Failure, Leg, Path, PathAnswer, PathQuery, PathRequest, Traversal, ground,
};

/// A path is searched again once its goal has moved by this, or by [`GOAL_SLACK_SHARE`] of its
/// distance if that is more.
const GOAL_SLACK_M: f64 = 0.5;
const GOAL_SLACK_SHARE: f64 = 0.25;
/// Searches that fail are the dear ones, so a moving goal brings on no more than one in this time.
const RETRY_AFTER: Duration = Duration::from_millis(500);
/// An answer that starts farther from the NPC than this has come too late to be trusted.
const LATE_M: f64 = 3.0;
const SAME_FLOOR_M: f64 = 0.5;

struct Plan {
    query: PathQuery,
    path: Arc<Path>,
    /// The path's, which every move reads.
    failure: Option<Failure>,
}

#[derive(Default)]
pub(crate) struct Planner {
    plan: Option<Plan>,
    awaited: Option<(PathQuery, PathAnswer)>,
    is_stale: bool,
    asked_at: WorldTime,
    /// For the zone to take.
    pub(super) request: Option<PathRequest>,
    /// For the zone to take, which shows it to operators.
    pub(super) new_path: Option<Arc<Path>>,
}

impl Route {
    pub(super) fn is_on_link(&self) -> bool {
        let present = self.legs.last();
        present.is_some_and(|leg| leg.traversal != Traversal::Walk)
    }
}

impl Planner {
    /// Takes an answer that has come, and asks `query` if the route no longer answers it.
    pub(super) fn update(&mut self, route: &mut Route, situation: &Situation, query: PathQuery) {
        // A path from the middle of a link would start in the air.
        if route.is_on_link() {
            self.is_stale |= self.awaited.take().is_some();
            return;
        }
        if let Some((asked, answer)) = self.awaited.take() {
            if let Some(path) = answer.path() {
                self.adopt(route, situation.state.feet, asked, path.clone());
            } else if answer.is_abandoned() {
                self.is_stale = true;
            } else {
                self.awaited = Some((asked, answer));
                return;
            }
        }
        let may_set_off = situation.has_footing() || situation.state.mode == Mode::Climbing;
        if may_set_off && self.is_due(situation.now, &query, route) {
            // Only a path that has run out needs to say why.
            let explains = query.explains && route.legs.is_empty() && self.failure().is_some();
            let query = PathQuery { explains, ..query };
            let (request, answer) = PathRequest::new(query);
            self.request = Some(request);
            self.awaited = Some((query, answer));
            self.asked_at = situation.now;
            self.is_stale = false;
        }
    }

    fn adopt(&mut self, route: &mut Route, feet: Vec3, query: PathQuery, path: Arc<Path>) {
        route.from = path.start;
        route.legs.clear();
        route.legs.extend(path.legs.iter().rev());
        if path.failure == Some(Failure::StartOffMesh) && !path.legs.is_empty() {
            route.from = query.from;
            route.legs.push(Leg {
                to: path.start,
                traversal: Traversal::Walk,
            });
        }
        self.is_stale |= ground(query.from - feet).length() > LATE_M;
        self.new_path = Some(path.clone());
        self.plan = Some(Plan {
            query,
            failure: path.failure,
            path,
        });
    }

    fn is_due(&self, now: WorldTime, query: &PathQuery, route: &Route) -> bool {
        let Some(plan) = self.plan.as_ref().filter(|_| !self.is_stale) else {
            return true;
        };
        let has_failed = plan.failure.is_some();
        if has_failed && route.legs.is_empty() && query.explains && !self.is_final() {
            return true;
        }
        // One step may bring a goal that was out of reach within it.
        let slack_m = if has_failed {
            GOAL_SLACK_M / 2.0
        } else {
            GOAL_SLACK_M.max(GOAL_SLACK_SHARE * query.from.distance(query.to))
        };
        let has_changed =
            plan.query.to.distance(query.to) > slack_m || plan.query.profile != query.profile;
        has_changed && (!has_failed || now >= self.asked_at + RETRY_AFTER)
    }

    /// Whether a search from the end of a failed path has found no way on.
    pub(super) fn is_final(&self) -> bool {
        self.plan.as_ref().is_some_and(|Plan { query, path, .. }| {
            let gain_m = query.from.distance(query.to) - path.end().distance(query.to);
            query.explains && gain_m < GOAL_SLACK_M
        })
    }

    /// Whether the last search found no mesh at the NPC's feet.
    pub(super) fn starts_elsewhere(&self) -> bool {
        self.plan.as_ref().is_some_and(|plan| {
            let is_level = (plan.path.start.y - plan.query.from.y).abs() <= SAME_FLOOR_M;
            plan.failure == Some(Failure::StartOffMesh) || !is_level
        })
    }

    pub(super) fn failure(&self) -> Option<Failure> {
        self.plan.as_ref()?.failure
    }

    /// Whether the route is the whole answer to the last query, and no other is on its way.
    pub(super) fn is_settled(&self) -> bool {
        self.plan.is_some() && self.awaited.is_none() && !self.is_stale
    }

    /// Whether the route leads all the way to the goal, as it was when last planned.
    pub(super) fn is_complete(&self) -> bool {
        self.plan.is_some() && self.failure().is_none()
    }

    pub(super) fn replan(&mut self) {
        self.is_stale = true;
    }

    /// A door has opened or closed in `area`.
    pub(super) fn note_change(&mut self, area: Rect) {
        let is_affected = |plan: &Plan| plan.path.searched.touches(area);
        self.is_stale |= self.awaited.is_some() || self.plan.as_ref().is_some_and(is_affected);
    }
}
