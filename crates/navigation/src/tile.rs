//! A `Tile` is one square of a navmesh. It knows nothing of its neighbours, so each can be baked,
//! replaced and dropped alone.

use crate::path::Traversal;
use crate::plane::ground;
use crate::polygon::Polygon;
use glam::Vec4;
use std::ops::Range;
use throng_movement::{Bounds, Vec3};

/// The way to the neighbour on each side. Side `n ^ 2` is opposite side `n`.
pub(crate) const SIDES: [[i32; 2]; 4] = [[-1, 0], [0, 1], [1, 0], [0, -1]];
/// Ground over a point seems this many times as far, since whoever is in the air will come down.
const OVERHEAD_WEIGHT: f64 = 3.0;

/// A point this near to a polygon's height is on it.
const ON_GROUND_M: f64 = 0.2;

/// An edge that lies on a side of the tile.
pub(crate) struct SideEdge {
    pub(crate) polygon: u16,
    /// Its extent along the side.
    pub(crate) span_m: Range<f64>,
}

/// A one-way passage from a polygon to any point. A search looks up what is there.
#[derive(Clone, Copy)]
pub(crate) struct TileLink {
    pub(crate) polygon: u16,
    pub(crate) from: Vec3,
    pub(crate) to: Vec3,
    pub(crate) traversal: Traversal,
}

#[derive(Default)]
pub(crate) struct Tile {
    pub(crate) polygons: Vec<Polygon>,
    /// Around each polygon, in a form that is quick to scan.
    boxes: Vec<[Vec4; 2]>,
    pub(crate) sides: [Vec<SideEdge>; 4],
    pub(crate) links: Vec<TileLink>,
}

/// The axis of the ground plane that a side runs along.
pub(crate) fn axis_along(side: u8) -> usize {
    usize::from(side.is_multiple_of(2))
}

/// How far `spot` on the mesh seems from `point`, squared.
pub(crate) fn remoteness_m2(point: Vec3, spot: Vec3) -> f64 {
    let mut offset = spot - point;
    offset.y = offset.y.max(offset.y * OVERHEAD_WEIGHT).abs();
    offset.length_squared()
}

/// The spot of `polygon` for `point`, if it is less remote than `least_m2`, which it then lowers.
#[inline]
pub(crate) fn nearer_spot(polygon: &Polygon, point: Vec3, least_m2: &mut f64) -> Option<Vec3> {
    let at_best = point.max(polygon.bounds.min).min(polygon.bounds.max);
    if remoteness_m2(point, at_best) >= *least_m2 {
        return None;
    }
    let spot = polygon.lift(polygon.nearest(ground(point)));
    let found_m2 = remoteness_m2(point, spot);
    (found_m2 < *least_m2).then(|| {
        *least_m2 = found_m2;
        spot
    })
}

impl Tile {
    pub(crate) fn new(polygons: Vec<Polygon>) -> Self {
        let mut sides: [Vec<SideEdge>; 4] = Default::default();
        for (index, polygon) in (0..).zip(&polygons) {
            for &(portal, side) in &polygon.side_exits {
                let [a, b] = [portal.left, portal.right].map(|end| end[axis_along(side)]);
                sides[usize::from(side)].push(SideEdge {
                    polygon: index,
                    span_m: a.min(b)..a.max(b),
                });
            }
        }
        let boxes = polygons.iter().map(|polygon| {
            let Bounds { min, max } = polygon.bounds.grown(Vec3::Y * ON_GROUND_M);
            [min, max].map(|corner| Vec4::from((corner.as_vec3(), 0.0)))
        });
        Self {
            boxes: boxes.collect(),
            polygons,
            sides,
            links: Vec::new(),
        }
    }

    pub(crate) fn set_links(&mut self, mut links: Vec<TileLink>) {
        links.sort_by_key(|link| link.polygon);
        links.shrink_to_fit();
        for (index, polygon) in (0..).zip(&mut self.polygons) {
            let first = links.partition_point(|link| link.polygon < index);
            polygon.links = first..links.partition_point(|link| link.polygon <= index);
        }
        self.links = links;
    }

    /// The polygon and the spot for `point`, if one is less remote than `least_m2`.
    pub(crate) fn nearest(&self, point: Vec3, least_m2: &mut f64) -> Option<(u16, Vec3)> {
        if let Some((index, spot)) = self.under_feet(point) {
            *least_m2 = 0.0;
            return Some((index, spot));
        }
        let mut nearest = None;
        for (index, polygon) in (0..).zip(&self.polygons) {
            if let Some(spot) = nearer_spot(polygon, point, least_m2) {
                nearest = Some((index, spot));
            }
        }
        nearest
    }

    /// The usual case, which needs no distances: `point` is on a polygon.
    fn under_feet(&self, point: Vec3) -> Option<(u16, Vec3)> {
        let at = Vec4::from((point.as_vec3(), 0.0));
        let boxes = (0..).zip(&self.boxes);
        let mut candidates = boxes.filter(|(_, [min, max])| (min.cmple(at) & at.cmple(*max)).all());
        candidates.find_map(|(index, _)| {
            let polygon = &self.polygons[usize::from(index)];
            let spot = polygon
                .contains(ground(point))
                .then(|| polygon.lift(ground(point)))?;
            ((spot.y - point.y).abs() <= ON_GROUND_M).then_some((index, spot))
        })
    }

    pub(crate) fn bytes(&self) -> usize {
        let polygons: usize = self.polygons.iter().map(Polygon::bytes).sum();
        let sides: usize = self.sides.iter().map(|side| size_of_val(&**side)).sum();
        size_of::<Self>() + polygons + sides + size_of_val(&*self.links) + size_of_val(&*self.boxes)
    }
}
