//! Gives each of a pack its place around a target.
//!
//! Places follow from where the members are, and keep their order. So members in different zones
//! agree without a word, none has to cross another's way, and a pack in place stays there.

use crate::avoidance::Disc;
use crate::plane::Vec2;
use std::f64::consts::TAU;

/// Members may stand this much closer than their width, which fits twenty within 1.5 m.
const PACKING: f64 = 0.95;
/// Neighbours in a ring spread no farther apart than this, so archers do not circle their target.
const MAX_SPREAD_M: f64 = 3.0;
const SECTORS: usize = 24;
const SECTOR_RAD: f64 = TAU / SECTORS as f64;

/// How far the nearest wall is from a target, in each sector around it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Clearance([f64; SECTORS]);

impl Clearance {
    pub const OPEN: Self = Self([f64::INFINITY; SECTORS]);

    /// `wall_m` gives the distance in a direction.
    pub fn measure(mut wall_m: impl FnMut(Vec2) -> f64) -> Self {
        let middle = |sector| Vec2::from_angle((sector as f64 + 0.5) * SECTOR_RAD);
        Self(std::array::from_fn(|sector| wall_m(middle(sector))))
    }

    /// The sectors that are free out to `radius_m`, starting after a wall. All, if none is.
    fn free_sectors(&self, radius_m: f64) -> Vec<usize> {
        let is_free = |sector: &usize| self.0[*sector] >= radius_m;
        let first = (0..SECTORS).find(|it| !is_free(it)).unwrap_or_default();
        let sectors = (first..first + SECTORS).map(|sector| sector % SECTORS);
        let free = Vec::from_iter(sectors.clone().filter(is_free));
        if free.is_empty() {
            sectors.collect()
        } else {
            free
        }
    }
}

struct Ring {
    radius_m: f64,
    /// Laid end to end, they make the arc that members are spread over.
    free_sectors: Vec<usize>,
    members: usize,
    /// The most room between two neighbours.
    spread_m: f64,
}

/// Returns the place of each of `pack`, in the same order. The first ring has the radius `ring_m`.
/// When that is full, rings inside it fill, and then rings outside.
pub fn surround(target: &Disc, clearance: &Clearance, ring_m: f64, pack: &[Disc]) -> Vec<Vec2> {
    let offsets = pack.iter().map(|member| member.centre - target.centre);
    let mut members = Vec::from_iter(offsets.enumerate());
    members.sort_by(|(a, from_a), (b, from_b)| {
        let by_distance = from_a.length_squared().total_cmp(&from_b.length_squared());
        by_distance.then(pack[*a].id.cmp(&pack[*b].id))
    });
    let mut places = vec![Vec2::ZERO; pack.len()];
    let mut rest = &members[..];
    for ring in rings(target, clearance, ring_m, pack) {
        let (inner, outer) = rest.split_at(ring.members);
        rest = outer;
        for (index, angle_rad) in ring.spread(inner) {
            places[index] = target.centre + Vec2::from_angle(angle_rad) * ring.radius_m;
        }
    }
    places
}

/// From the inside out.
fn rings(target: &Disc, clearance: &Clearance, first_m: f64, pack: &[Disc]) -> Vec<Ring> {
    let widest_m = pack.iter().map(|it| it.radius_m).fold(0.0, f64::max);
    let spacing_m = 2.0 * widest_m * PACKING;
    let innermost_m = first_m.min(target.radius_m + widest_m);
    let inward = (0..).map(|ring| first_m - f64::from(ring) * spacing_m);
    let inward = inward.take_while(|&radius_m| radius_m >= innermost_m);
    let outward = (1..).map(|ring| first_m + f64::from(ring) * spacing_m);
    let mut rings = Vec::new();
    let mut left = pack.len();
    for radius_m in inward.chain(outward) {
        if left == 0 {
            break;
        }
        let free_sectors = clearance.free_sectors(radius_m + widest_m);
        let arc_m = free_sectors.len() as f64 * SECTOR_RAD * radius_m;
        let members = ((arc_m / spacing_m) as usize).clamp(1, left);
        left -= members;
        rings.push(Ring {
            radius_m,
            free_sectors,
            members,
            spread_m: MAX_SPREAD_M.max(2.0 * spacing_m),
        });
    }
    rings.sort_by(|a, b| a.radius_m.total_cmp(&b.radius_m));
    rings
}

impl Ring {
    /// How far along the arc the direction of `offset` is, or the free sector nearest to it.
    fn along_rad(&self, offset: Vec2) -> f64 {
        let at = offset.to_angle().rem_euclid(TAU) / SECTOR_RAD;
        let half = SECTORS as f64 / 2.0;
        let past_middle =
            |sector: usize| (at - sector as f64 - 0.5 + half).rem_euclid(2.0 * half) - half;
        let sectors = self
            .free_sectors
            .iter()
            .map(|&it| past_middle(it))
            .enumerate();
        let nearest = sectors.min_by(|a, b| a.1.abs().total_cmp(&b.1.abs()));
        let (rank, past) = nearest.unwrap_or_default();
        (rank as f64 + 0.5 + past.clamp(-0.5, 0.5)) * SECTOR_RAD
    }

    fn angle_rad(&self, along_rad: f64) -> f64 {
        let at = (along_rad / SECTOR_RAD).rem_euclid(self.free_sectors.len() as f64);
        let rank = (at as usize).min(self.free_sectors.len() - 1);
        (self.free_sectors[rank] as f64 + at - rank as f64) * SECTOR_RAD
    }

    /// Even angles for `members`, in their present order and as near as can be to where they are.
    fn spread(&self, members: &[(usize, Vec2)]) -> Vec<(usize, f64)> {
        let mut order = Vec::from_iter(members.iter().map(|&(it, at)| (it, self.along_rad(at))));
        order.sort_by(|a, b| a.1.total_cmp(&b.1));
        let is_closed = self.free_sectors.len() == SECTORS;
        if is_closed {
            start_after_widest_gap(&mut order);
        }
        let count = order.len() as f64;
        let arc_rad = self.free_sectors.len() as f64 * SECTOR_RAD;
        let step_rad = (arc_rad / count).min(self.spread_m / self.radius_m);
        let half_span_rad = step_rad * count / 2.0;
        let mut middle_rad = order.iter().map(|(_, along_rad)| along_rad).sum::<f64>() / count;
        if !is_closed {
            middle_rad = middle_rad.max(half_span_rad).min(arc_rad - half_span_rad);
        }
        for (rank, (_, angle_rad)) in order.iter_mut().enumerate() {
            *angle_rad =
                self.angle_rad(middle_rad - half_span_rad + step_rad * (rank as f64 + 0.5));
        }
        order
    }
}

/// Turns a list that is sorted by angle, and unwraps the angles so that they still rise.
fn start_after_widest_gap(order: &mut [(usize, f64)]) {
    let count = order.len();
    let gap_before = |at: usize| (order[at].1 - order[(at + count - 1) % count].1).rem_euclid(TAU);
    let first = (0..count).max_by(|&a, &b| gap_before(a).total_cmp(&gap_before(b)));
    let first = first.unwrap_or_default();
    for (_, angle_rad) in &mut order[..first] {
        *angle_rad += TAU;
    }
    order.rotate_left(first);
}
