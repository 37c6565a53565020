//! A funnel is what can be seen from the last corner of a path, through the edges crossed since.
//! A search carries one along to rank its polygons, and [`pull_taut`] finds the final corners.

use crate::plane::{Portal, Vec2, leftness};

#[derive(Clone, Copy)]
pub(crate) struct Funnel {
    apex: Vec2,
    /// Of the path up to the apex.
    cost_m: f64,
    /// The ends of edges that bound the view. They equal the apex before the first edge.
    view: Portal,
}

impl Funnel {
    pub(crate) fn new(apex: Vec2, cost_m: f64) -> Self {
        Self {
            apex,
            cost_m,
            view: Portal::at(apex),
        }
    }

    /// Looks on through `portal`, from a new corner if it is out of sight. A metre costs `cost`.
    pub(crate) fn through(&self, portal: Portal, cost: f64) -> Self {
        let Self { apex, view, .. } = *self;
        let turned_at = |corner: Vec2| Self {
            apex: corner,
            cost_m: self.cost_m + cost * apex.distance(corner),
            view: portal,
        };
        if leftness(apex, view.left, portal.right) > 0.0 {
            return turned_at(view.left);
        } else if leftness(apex, view.right, portal.left) < 0.0 {
            return turned_at(view.right);
        }
        let mut narrowed = *self;
        if leftness(apex, view.left, portal.left) <= 0.0 {
            narrowed.view.left = portal.left;
        }
        if leftness(apex, view.right, portal.right) >= 0.0 {
            narrowed.view.right = portal.right;
        }
        narrowed
    }

    /// Where a path to `point` last turns, and the length from the apex to there.
    fn last_corner(&self, point: Vec2) -> (Vec2, f64) {
        let Self { apex, view, .. } = *self;
        let is_left = leftness(apex, view.left, point) > 0.0;
        let is_right = leftness(apex, view.right, point) < 0.0;
        let via = |corner: Vec2| apex.distance(corner) + corner.distance(point);
        let corner = match (is_left, is_right) {
            (false, false) => return (apex, 0.0),
            (true, false) => view.left,
            (true, true) if via(view.left) < via(view.right) => view.left,
            (_, true) => view.right,
        };
        (corner, apex.distance(corner))
    }

    /// The cost of the path to `point`, which is in the polygon that the funnel has entered.
    pub(crate) fn cost_to(&self, point: Vec2, cost: f64) -> f64 {
        let (corner, length_m) = self.last_corner(point);
        self.cost_m + cost * (length_m + corner.distance(point))
    }

    /// Where the shortest way to `goal` crosses `portal`, the last edge that the funnel went
    /// through, and the cost up to there.
    #[inline]
    pub(crate) fn crossing(&self, portal: Portal, goal: Vec2, cost: f64) -> (Vec2, f64) {
        let Portal { left, right } = portal;
        let along = left - right;
        let aim = aim_beyond(portal, goal);
        let (corner, length_m) = self.last_corner(aim);
        let heading = aim - corner;
        let share = (corner - right).perp_dot(heading) / along.perp_dot(heading);
        // A heading along the edge gives NaN, which counts as 0.
        let point = right + along * if share > 0.0 { share.min(1.0) } else { 0.0 };
        (
            point,
            self.cost_m + cost * (length_m + corner.distance(point)),
        )
    }
}

/// A path to a goal on the near side of an edge touches the edge where one to its mirror image would.
#[inline]
fn aim_beyond(Portal { left, right }: Portal, goal: Vec2) -> Vec2 {
    let along = left - right;
    let behind = leftness(right, left, goal).max(0.0);
    goal - along.perp() * (2.0 * behind / along.length_squared())
}

/// Visits the corners of the shortest line from `start` through `portals`, each with the index of
/// its portal. The last portal is the end, which is not visited.
pub(crate) fn pull_taut(start: Vec2, portals: &[Portal], mut visit: impl FnMut(usize, Vec2)) {
    let mut apex = start;
    let mut left = (0, start);
    let mut right = (0, start);
    let mut next = 0;
    while let Some(portal) = portals.get(next) {
        let corner = if leftness(apex, left.1, portal.right) > 0.0 {
            left
        } else if leftness(apex, right.1, portal.left) < 0.0 {
            right
        } else {
            if leftness(apex, left.1, portal.left) <= 0.0 {
                left = (next, portal.left);
            }
            if leftness(apex, right.1, portal.right) >= 0.0 {
                right = (next, portal.right);
            }
            next += 1;
            continue;
        };
        visit(corner.0, corner.1);
        apex = corner.1;
        [left, right] = [corner; 2];
        next = corner.0 + 1;
    }
}
