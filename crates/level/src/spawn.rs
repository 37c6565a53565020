//! This search chooses a spawn point for a level that sets none.
//!
//! Vertical lines through the level give candidates, and what each line meets above and below tells
//! a floor from a roof or from the inside of a solid. The movement rules have the last word on
//! whether a character can stand there.

use crate::triangles::{self, Triangle, area_vector};
use throng_collision::{Bounds, Geometry, Vec3};
use throng_movement::{Cache, World, standing_spot};

/// How many lines are cast of each of the two kinds. See `lines`.
const LINES: usize = 256;
/// Bounds the memory that stacked triangles can take.
const MAX_CROSSINGS: usize = 256;
/// This many of the best candidates are tried, and as many again from all the rest. Queries are
/// slow in dense levels.
const TRIED: usize = 48;
/// The most candidates to compare, of those where a character can stand.
const MAX_COMPARED: usize = 16;
const GOLDEN_ANGLE_RAD: f64 = 2.399_963;
/// Surfaces nearer than this are one, such as the ground and the bottom of a crate.
const SAME_SURFACE_M: f64 = 0.01;
/// A good place has ground this far away on every side.
const CLEARANCE_M: f64 = 1.5;

// Each flaw of a candidate costs as much as this much distance from the middle. The large costs
// outweigh any distance.
const RAISED_COST_M: f64 = 20.0;
const CRAMPED_SIDE_COST_M: f64 = 10.0;
const ROOF_COST_M: f64 = 200.0;
const UNDER_WATER_COST_M: f64 = 1e5;
const BURIED_COST_M: f64 = 2e5;
const FACE_DOWN_COST_M: f64 = 4e5;

#[derive(Clone, Copy)]
struct Crossing {
    y: f64,
    /// The upward component of the triangle's unit normal.
    normal_y: f64,
}

impl Crossing {
    fn faces_up(&self) -> bool {
        self.normal_y > 0.0
    }
}

struct Line {
    /// Where the line is at height zero.
    foot: Vec3,
    crossings: Vec<Crossing>,
}

pub(crate) fn find(world: &World, geometry: &Geometry) -> Option<Vec3> {
    let middle = world.bounds().min.midpoint(world.bounds().max).with_y(0.0);
    let tunables = &world.rules().movement;
    let mut candidates = Vec::new();
    for line in lines(geometry, middle, world.bounds()) {
        let costs_m = line.costs_m(2.0 * tunables.half_height_m);
        for (crossing, cost_m) in
            costs_m.filter(|(crossing, _)| crossing.normal_y.abs() >= tunables.walkable_normal_y)
        {
            let point = line.foot.with_y(crossing.y);
            let is_wet = world.touches_water(&Bounds::around([point]));
            candidates.push((
                point.with_y(0.0).distance(middle) + cost_m + cost_if(is_wet, UNDER_WATER_COST_M),
                point,
            ));
        }
    }
    candidates.sort_by(|a, b| a.0.total_cmp(&b.0));
    candidates.dedup();

    let mut cache = Cache::default();
    let mut best_cost_m = f64::INFINITY;
    let mut best_feet = None;
    let mut compared = 0;
    let (nearest, rest) = candidates.split_at(TRIED.min(candidates.len()));
    for &(cost_m, point) in nearest
        .iter()
        .chain(rest.iter().step_by(1 + rest.len() / TRIED))
    {
        if cost_m >= best_cost_m || compared == MAX_COMPARED {
            break;
        }
        let Some(feet) = spot_near(world, &mut cache, point, 0.0) else {
            continue;
        };
        compared += 1;
        let sides =
            [Vec3::X, Vec3::Z, Vec3::NEG_X, Vec3::NEG_Z].map(|side| point + side * CLEARANCE_M);
        let cramped = sides
            .iter()
            .filter(|&&side| spot_near(world, &mut cache, side, CLEARANCE_M / 2.0).is_none());
        let cost_m = cost_m + cramped.count() as f64 * CRAMPED_SIDE_COST_M;
        if cost_m < best_cost_m {
            best_cost_m = cost_m;
            best_feet = Some(feet);
        }
    }
    best_feet
}

fn cost_if(is_flawed: bool, cost_m: f64) -> f64 {
    if is_flawed { cost_m } else { 0.0 }
}

/// Where a character would stand at `point`, or up to `slack_m` above or below it.
fn spot_near(world: &World, cache: &mut Cache, point: Vec3, slack_m: f64) -> Option<Vec3> {
    if !world
        .bounds()
        .grown(Vec3::splat(SAME_SURFACE_M))
        .contains(&Bounds::around([point]))
    {
        return None;
    }
    // On a walkable slope, a capsule's feet are less than half its radius over the ground below
    // them.
    let lift_m = world.rules().movement.radius_m / 2.0 + slack_m;
    standing_spot(world, cache, point + Vec3::Y * lift_m, 2.0 * lift_m)
        .filter(|&feet| world.is_in_bounds(feet))
}

/// The vertical lines, with their crossings. Half are dense about the middle. The rest are spread
/// by area, to find ground however scattered it is.
fn lines(geometry: &Geometry, middle: Vec3, bounds: Bounds) -> Vec<Line> {
    let radius_m = (bounds.max - middle).with_y(0.0).length();
    let spiral = (0..LINES).map(|index| {
        let (sin, cos) = libm::sincos(index as f64 * GOLDEN_ANGLE_RAD);
        let share = index as f64 / LINES as f64;
        middle + Vec3::new(cos, 0.0, sin) * radius_m * share * share
    });
    let mut feet: Vec<_> = spiral.collect();
    let shadow_m2 = |triangle| area_vector(triangle).y.abs();
    let spacing_m2 = triangles::of_geometry(geometry).map(shadow_m2).sum::<f64>() / LINES as f64;
    let mut passed_m2 = spacing_m2 / 2.0;
    for triangle in triangles::of_geometry(geometry) {
        passed_m2 += shadow_m2(triangle);
        if passed_m2 > spacing_m2 {
            passed_m2 %= spacing_m2;
            feet.push(triangle.iter().sum::<Vec3>().with_y(0.0) / 3.0);
        }
    }

    feet.sort_by(|a, b| a.x.total_cmp(&b.x));
    let mut lines: Vec<_> = feet
        .iter()
        .map(|&foot| Line {
            foot,
            crossings: Vec::new(),
        })
        .collect();
    for triangle in triangles::of_geometry(geometry) {
        let Bounds { min, max } = Bounds::around(triangle);
        let near = lines[feet.partition_point(|foot| foot.x < min.x)..].iter_mut();
        let near = near
            .take_while(|line| line.foot.x <= max.x)
            .filter(|line| (min.z..=max.z).contains(&line.foot.z));
        for line in near {
            if line.crossings.len() < MAX_CROSSINGS {
                line.cross(triangle);
            }
        }
    }
    for line in &mut lines {
        line.crossings.sort_by(|a, b| a.y.total_cmp(&b.y));
    }
    lines
}

impl Line {
    fn cross(&mut self, triangle @ [a, b, c]: Triangle) {
        let shadow_m2 = area_vector(triangle).y;
        let weights = [[b, c], [c, a], [a, b]]
            .map(|[from, to]| area_vector([self.foot, from, to]).y / shadow_m2);
        if weights
            .iter()
            .all(|weight| (-1e-9..=1.0 + 1e-9).contains(weight))
        {
            let y = Vec3::from(weights).dot(Vec3::new(a.y, b.y, c.y));
            self.crossings.push(Crossing {
                y,
                normal_y: area_vector(triangle).normalize().y,
            });
        }
    }

    /// The crossings that have `height_m` clear above them, from the lowest up, with the cost of
    /// their flaws.
    fn costs_m(&self, height_m: f64) -> impl Iterator<Item = (Crossing, f64)> {
        let mut ground_y = f64::INFINITY;
        let mut is_over_a_room = false;
        self.crossings.iter().filter_map(move |&crossing| {
            let above = self.crossings.get(
                self.crossings
                    .partition_point(|c| c.y <= crossing.y + SAME_SURFACE_M),
            );
            let has_head_room = above.is_none_or(|above| above.y - crossing.y >= height_m);
            // A face above that looks up is the top of a solid, or the land over a sea bed.
            let is_buried = above.is_some_and(Crossing::faces_up);
            let cost_m = cost_if(crossing.y > ground_y + height_m / 2.0, RAISED_COST_M)
                + cost_if(is_over_a_room, ROOF_COST_M)
                + cost_if(is_buried, BURIED_COST_M)
                + cost_if(!crossing.faces_up(), FACE_DOWN_COST_M);
            if crossing.faces_up() {
                ground_y = ground_y.min(crossing.y);
                is_over_a_room |= above.is_some() && has_head_room && !is_buried;
            }
            has_head_room.then_some((crossing, cost_m))
        })
    }
}
