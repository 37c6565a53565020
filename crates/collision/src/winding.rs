//! The enclosure tests decide whether a point is inside triangles that face outward.
//!
//! The winding number is counted along rays: up by one where a ray leaves through the back of a
//! face, and down by one where it enters through the front. A sum over the whole level would not
//! do, since levels are not closed: an open floor takes a half off everything above it, and a room
//! that faces inward cancels every pillar in it. So each ray asks only whether its count ever
//! passes zero, and the rays vote.

use crate::scalar::min;
use crate::triangle::Triangle;
use crate::{Bounds, Level, Vec3};

/// Walls farther off than this enclose nothing.
const REACH_M: f64 = 512.0;
/// A ray is cast in legs of this length, so that each leg selects only the triangles along its way.
const LEG_M: f64 = 4.0;
/// When two faces are this close together, the front-facing one counts first, so that a sheet with
/// a face on each side encloses nothing.
const COINCIDENT_M: f64 = 1e-3;
/// A face whose normal is more upward than this is ground.
const GROUND_NORMAL_Y: f64 = 0.5;
const HORIZONTAL_RAYS: u32 = 32;
const UPWARD_RAYS: u32 = 8;
/// Horizontal rays rise a little, so that none runs along the top of a box.
const HORIZONTAL_RISE: f64 = 1e-4;
/// The cosine and sine of the golden angle. Turning by it spreads any number of rays evenly, and
/// misses the axes.
const TURN: [f64; 2] = [-0.737_368_878_078_319_7, 0.675_490_294_261_523_8];

#[derive(Clone, Copy, PartialEq)]
enum MoveResult {
    /// The ray left more solids than it had entered, so it started inside one.
    Leaves,
    /// The ray ran into rising ground first. That proves nothing, since a building need have no
    /// walls below the ground.
    MeetsGround,
    /// The ray met faces, but did not start inside any solid.
    Passes,
    MeetsNothing,
}

struct Crossing {
    distance_m: f64,
    /// 1 through the back of a face, and -1 through its front.
    winding: i32,
    is_ground: bool,
}

/// `count` directions all round, each of which rises by `rise` over its run.
fn fan(count: u32, rise: f64) -> impl Iterator<Item = Vec3> {
    let [cos, sin] = TURN;
    let turned = move |&[x, z]: &[f64; 2]| Some([x * cos - z * sin, x * sin + z * cos]);
    let headings = std::iter::successors(Some(TURN), turned).take(count as usize);
    headings.map(move |[x, z]| Vec3::new(x, rise, z).normalize())
}

fn upward_rays() -> impl Iterator<Item = Vec3> {
    fan(UPWARD_RAYS, 2.0)
}

fn horizontal_rays() -> impl Iterator<Item = Vec3> {
    fan(HORIZONTAL_RAYS, HORIZONTAL_RISE)
}

fn crossing(triangle: &Triangle, from: Vec3, direction: Vec3) -> Option<Crossing> {
    let facing = triangle.normal.dot(direction);
    let distance_m = triangle.normal.dot(triangle.corners[0] - from) / facing;
    let is_ahead = (0.0..=REACH_M).contains(&distance_m);
    if !is_ahead || !triangle.covers(&triangle.edges_from(from), direction * distance_m) {
        return None;
    }
    Some(if facing > 0.0 {
        Crossing {
            distance_m: distance_m + COINCIDENT_M,
            winding: 1,
            is_ground: false,
        }
    } else {
        Crossing {
            distance_m,
            winding: -1,
            is_ground: triangle.normal.y > GROUND_NORMAL_Y,
        }
    })
}

impl Level {
    /// Whether outward-facing faces surround `point` and something covers it. The enclosure needs
    /// no bottom, and may have small gaps. A room whose faces look inward encloses nothing, and
    /// neither does a room with thick walls.
    pub fn encloses(&self, point: Vec3) -> bool {
        if !self.bounds().contains(&Bounds::around([point])) {
            return false;
        }
        let mut open_to_sky =
            upward_rays().filter(|&ray| self.cast_ray(point, ray) == MoveResult::MeetsNothing);
        if open_to_sky.nth(UPWARD_RAYS as usize / 4).is_some() {
            return false;
        }
        let mut leaving = 0;
        let mut dissenting = 0;
        for ray in horizontal_rays() {
            match self.cast_ray(point, ray) {
                MoveResult::Leaves => leaving += 1,
                MoveResult::MeetsGround => {}
                MoveResult::Passes | MoveResult::MeetsNothing => dissenting += 1,
            }
            if dissenting > HORIZONTAL_RAYS / 8 {
                return false;
            }
        }
        leaving >= HORIZONTAL_RAYS / 4 && leaving >= 7 * dissenting
    }

    /// Whether outward-facing faces surround and cover `point` with no gap. A negative answer costs
    /// about one ray.
    pub fn encloses_without_gaps(&self, point: Vec3) -> bool {
        self.bounds().contains(&Bounds::around([point]))
            && upward_rays()
                .chain(horizontal_rays())
                .all(|ray| self.cast_ray(point, ray) == MoveResult::Leaves)
    }

    /// Whether `point` is under a face that looks up, with nothing at all below it.
    pub fn is_underground(&self, point: Vec3) -> bool {
        let up = Vec3::new(TURN[0], 1000.0, TURN[1]).normalize();
        self.cast_ray(point, up) == MoveResult::Leaves
            && self.cast_ray(point, -up) == MoveResult::MeetsNothing
    }

    /// Casts one ray and counts its crossings. No component of `direction` may be zero.
    fn cast_ray(&self, from: Vec3, direction: Vec3) -> MoveResult {
        let Bounds {
            min: least,
            max: greatest,
        } = self.bounds().grown(Vec3::ONE);
        let to_far_sides_m = ((least - from) / direction).max((greatest - from) / direction);
        let length_m = min(to_far_sides_m.min_element(), REACH_M);
        let mut outcome = MoveResult::MeetsNothing;
        let mut winding = 0;
        let mut crossings = Vec::new();
        let mut start_m = 0.0;
        while start_m < length_m {
            let leg_m = start_m..start_m + LEG_M;
            let leg =
                Bounds::around([from + direction * leg_m.start, from + direction * leg_m.end]);
            let leg = leg.grown(Vec3::splat(2.0 * COINCIDENT_M));
            self.select(&leg, |_, corners| {
                if Bounds::around(corners).touches(&leg)
                    && let Some(triangle) = Triangle::new(corners)
                    && let Some(found) = crossing(&triangle, from, direction)
                    && leg_m.contains(&found.distance_m)
                {
                    crossings.push(found);
                }
            });
            let order = |found: &Crossing| {
                (
                    found.distance_m.abs().to_bits(),
                    found.winding,
                    found.is_ground,
                )
            };
            crossings.sort_unstable_by_key(order);
            for crossing in crossings.drain(..) {
                winding += crossing.winding;
                if winding > 0 {
                    return MoveResult::Leaves;
                } else if crossing.is_ground && outcome == MoveResult::MeetsNothing {
                    return MoveResult::MeetsGround;
                }
                outcome = MoveResult::Passes;
            }
            start_m = leg_m.end;
        }
        outcome
    }
}
