//! Joins neighbouring polygons wherever the result is convex, since a search takes time for each.
//! `rerecast` would do so only within a region, and regions are thin.

use glam::U16Vec3;
use rerecast::{AreaType, RegionId};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;

pub(super) struct Outline {
    /// Indices of vertices, with the inside to the left. Empty once it has been joined to another.
    pub(super) corners: Vec<u16>,
    pub(super) area_type: AreaType,
    /// Those whose cells it covers.
    pub(super) regions: Vec<RegionId>,
}

impl Outline {
    pub(super) fn edges(&self) -> impl Iterator<Item = [u16; 2]> {
        let next = self.corners.iter().cycle().skip(1);
        self.corners.iter().zip(next).map(|(&from, &to)| [from, to])
    }

    /// The corners from `first` all the way round.
    fn starting_at(&self, first: u16) -> Vec<u16> {
        let mut corners = self.corners.clone();
        let at = corners.iter().position(|&corner| corner == first);
        corners.rotate_left(at.unwrap_or_default());
        corners
    }
}

fn offset(vertices: &[U16Vec3], [from, to]: [u16; 2]) -> [i32; 2] {
    let [from, to] = [from, to].map(|corner| vertices[usize::from(corner)].as_ivec3());
    [to.x - from.x, to.z - from.z]
}

/// Whether a walk through the three corners turns left or goes straight on.
fn is_convex(vertices: &[U16Vec3], [before, corner, after]: [u16; 3]) -> bool {
    let [ax, az] = offset(vertices, [before, corner]);
    let [bx, bz] = offset(vertices, [corner, after]);
    let turn = ax * bz - az * bx;
    turn > 0 || (turn == 0 && ax * bx + az * bz > 0)
}

pub(super) fn merge(mut outlines: Vec<Outline>, vertices: &[U16Vec3]) -> Vec<Outline> {
    let mut owners = FxHashMap::default();
    let mut edges = Vec::new();
    for (index, outline) in outlines.iter().enumerate() {
        owners.extend(outline.edges().map(|edge| (edge, index)));
        edges.extend(outline.edges().filter(|[from, to]| from < to));
    }
    // Taking out the longest edges first leaves the roundest polygons.
    edges
        .sort_by_key(|&edge| Reverse(offset(vertices, edge).map(|it| it * it).iter().sum::<i32>()));
    for [from, to] in edges {
        let (Some(&own), Some(&other)) = (owners.get(&[from, to]), owners.get(&[to, from])) else {
            continue;
        };
        let Ok([kept, joined]) = outlines.get_disjoint_mut([own, other]) else {
            continue;
        };
        let first = kept.starting_at(to);
        let second = joined.starting_at(from);
        let stays_convex = is_convex(vertices, [first[first.len() - 2], from, second[1]])
            && is_convex(vertices, [second[second.len() - 2], to, first[1]]);
        if kept.area_type == joined.area_type && stays_convex {
            owners.extend(joined.edges().map(|edge| (edge, own)));
            kept.corners = [&first[..], &second[1..second.len() - 1]].concat();
            kept.regions.append(&mut joined.regions);
            joined.corners.clear();
        }
    }
    outlines.retain(|outline| !outline.corners.is_empty());
    outlines
}
