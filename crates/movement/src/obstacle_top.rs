//! This search finds the top of an obstacle whose edge is bevelled, rounded or sloped.
//!
//! A capsule meets such an edge on a face that is too steep to stand on. Whether that is a step or
//! a wall depends on how high the face goes, so a small ball follows it uphill.

use crate::Vec3;
use crate::body::Body;
use crate::surroundings::Hit;
use throng_collision::Capsule;
use throng_collision::scalar::{max, min};

/// The ball's radius, as a share of the step height. A smaller ball needs more hops, and a larger
/// one meets the next stair.
const BALL_SHARE: f64 = 1.0 / 6.0;
const MAX_HOPS: usize = 32;
/// Extra hops after the slope becomes walkable, in case the ball is only partway over a rounded
/// edge.
const ROUNDING_HOPS: usize = 3;
/// A face whose normal is more upward than this counts as horizontal.
const HORIZONTAL_NORMAL_Y: f64 = 0.9999;
/// A ridge between steep faces counts as a top if it is within 15° of horizontal. A steeper ridge
/// would be a way up a pyramid.
const RIDGE_NORMAL_Y: f64 = 0.966;

#[derive(Clone, Copy)]
pub(crate) struct ObstacleTop {
    pub(crate) y: f64,
    pub(crate) normal: Vec3,
}

impl Body<'_> {
    /// The top of the obstacle that the capsule's lower cap touches at `feet`, unless the top is
    /// above `highest_y`.
    pub(crate) fn obstacle_top(
        &mut self,
        feet: Vec3,
        hit: &Hit,
        highest_y: f64,
    ) -> Option<ObstacleTop> {
        let contact = feet + (Vec3::Y - hit.normal) * self.capsule.radius_m;
        let mut top = self.as_top(hit, contact.y);
        if contact.y > highest_y {
            return None;
        } else if hit.upward_face.y > HORIZONTAL_NORMAL_Y {
            return top;
        }

        let radius_m = min(
            self.capsule.radius_m,
            max(self.capsule.radius_m, self.tunables.step_height_m) * BALL_SHARE,
        );
        let ball = Capsule {
            radius_m,
            half_height_m: radius_m,
        };
        let mut above = contact + (hit.normal - Vec3::Y) * radius_m;
        let rise_m = highest_y + radius_m - above.y;
        above.y += rise_m
            * self
                .sweep_shape(ball, above, Vec3::Y * rise_m)
                .map_or(1.0, |roof| roof.fraction);

        let mut normal = hit.normal;
        let mut contact_y = contact.y;
        let mut rounding_hops = 0;
        for _ in 0..MAX_HOPS {
            // Each hop puts the ball straight over its last contact.
            let hop = normal.with_y(0.0) * -radius_m;
            if self.sweep_shape(ball, above, hop).is_some() {
                break;
            }
            above += hop;
            let drop_m = above.y - contact_y + radius_m;
            let Some(next) = self.sweep_shape(ball, above, Vec3::NEG_Y * drop_m) else {
                break;
            };
            let next_y = above.y - drop_m * next.fraction + radius_m * (1.0 - next.normal.y);
            let found = self.as_top(&next, next_y);
            match top {
                None if next_y > highest_y => break,
                None => top = found,
                // A rise this large means that the ball has reached the next stair.
                Some(_) if next_y - contact_y > radius_m => break,
                Some(old) => {
                    top = found
                        .filter(|new| new.y > old.y && new.normal.y > old.normal.y + 1e-4)
                        .or(top);
                    rounding_hops += 1;
                }
            }
            if rounding_hops == ROUNDING_HOPS
                || top.is_some_and(|top| top.normal.y > HORIZONTAL_NORMAL_Y)
            {
                break;
            }
            normal = next.normal;
            contact_y = next_y;
        }
        top.filter(|top| top.y <= highest_y)
    }

    fn as_top(&self, hit: &Hit, y: f64) -> Option<ObstacleTop> {
        if self.is_walkable(hit.upward_face) {
            return Some(ObstacleTop {
                y,
                normal: hit.upward_face,
            });
        }
        let is_ridge = hit.normal.y >= RIDGE_NORMAL_Y && self.is_walkable(hit.normal);
        is_ridge.then_some(ObstacleTop { y, normal: Vec3::Y })
    }
}
