//! A `Polygon` is a convex piece of ground. Searches see it flat, and it knows its own heights.

use crate::plane::{Portal, Vec2, ground, leftness, nearest_on_segment, raised};
use std::ops::Range;
use throng_movement::{Bounds, Vec3};

/// Height samples are at most this far apart.
const SAMPLE_SPACING_M: f64 = 1.6;
const LEAST_SIZE_M: f64 = 1e-6;

/// What lies beyond an edge.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Across {
    Wall,
    /// Another polygon of the tile.
    Polygon(u16),
    /// The tile on this side, as an index of [`crate::tile::SIDES`].
    Side(u8),
}

pub(crate) struct Edge {
    pub(crate) start: Vec2,
    pub(crate) across: Across,
}

pub(crate) struct Polygon {
    /// The inside is to the left of each.
    pub(crate) edges: Box<[Edge]>,
    /// The edges that lead to other polygons of the tile, each with that polygon's index.
    pub(crate) exits: Box<[(Portal, u16)]>,
    /// The edges on the tile's sides, each with its side.
    pub(crate) side_exits: Box<[(Portal, u8)]>,
    /// Of one metre.
    pub(crate) cost: f64,
    /// Those of the tile's links that start here.
    pub(crate) links: Range<usize>,
    pub(crate) bounds: Bounds,
    /// A grid over `bounds`, with x varying fastest. Empty if the polygon is level.
    heights_m: Box<[f32]>,
    cells: [u16; 2],
}

impl Polygon {
    /// `ground_y` gives the height at any point of the polygon.
    pub(crate) fn new(edges: Box<[Edge]>, cost: f64, ground_y: impl Fn(Vec2) -> f64) -> Self {
        let bounds = Bounds::around(edges.iter().map(|edge| raised(edge.start, 0.0)));
        let mut polygon = Self {
            edges,
            exits: Box::default(),
            side_exits: Box::default(),
            cost,
            links: 0..0,
            bounds,
            heights_m: Box::default(),
            cells: [0; 2],
        };
        polygon.list_exits();
        let (corner, size) = polygon.footprint();
        let cells = (size / SAMPLE_SPACING_M).ceil();
        polygon.cells = cells.to_array().map(|count| count as u16);
        let mut heights_m = Vec::new();
        for row in 0..=polygon.cells[1] {
            for column in 0..=polygon.cells[0] {
                let point = corner + Vec2::new(column.into(), row.into()) / cells * size;
                heights_m.push(ground_y(polygon.nearest(point)));
            }
        }
        polygon.bounds.min.y = heights_m.iter().copied().fold(f64::INFINITY, f64::min);
        polygon.bounds.max.y = heights_m.iter().copied().fold(f64::MIN, f64::max);
        if polygon.bounds.min.y < polygon.bounds.max.y {
            polygon.heights_m = heights_m.iter().map(|&y| y as f32).collect();
        }
        polygon
    }

    fn list_exits(&mut self) {
        let mut exits = Vec::new();
        let mut side_exits = Vec::new();
        for (portal, across) in self.portals() {
            match across {
                Across::Wall => {}
                Across::Polygon(index) => exits.push((portal, index)),
                Across::Side(side) => side_exits.push((portal, side)),
            }
        }
        self.exits = exits.into();
        self.side_exits = side_exits.into();
    }

    /// Whether whoever comes in has at most one way on, which stays in the tile.
    pub(crate) fn is_passage(&self) -> bool {
        self.exits.len() <= 2 && self.side_exits.is_empty() && self.links.is_empty()
    }

    /// The least corner of its bounds, and their size.
    fn footprint(&self) -> (Vec2, Vec2) {
        let Bounds { min, max } = self.bounds;
        // A smoothed outline can leave a polygon with no width.
        (
            ground(min),
            ground(max - min).max(Vec2::splat(LEAST_SIZE_M)),
        )
    }

    /// Each edge as someone inside sees it.
    pub(crate) fn portals(&self) -> impl Iterator<Item = (Portal, Across)> {
        let mut last = &self.edges[self.edges.len() - 1];
        self.edges.iter().map(move |next| {
            let edge = std::mem::replace(&mut last, next);
            let portal = Portal {
                right: edge.start,
                left: next.start,
            };
            (portal, edge.across)
        })
    }

    pub(crate) fn contains(&self, point: Vec2) -> bool {
        self.portals()
            .all(|(edge, _)| leftness(edge.right, edge.left, point) >= 0.0)
    }

    /// The point of the polygon that is nearest to `point`.
    pub(crate) fn nearest(&self, point: Vec2) -> Vec2 {
        let mut nearest = point;
        let mut least_m2 = f64::INFINITY;
        for (Portal { left, right }, _) in self.portals() {
            if leftness(right, left, point) < 0.0 {
                let candidate = nearest_on_segment(right, left, point);
                if candidate.distance_squared(point) < least_m2 {
                    least_m2 = candidate.distance_squared(point);
                    nearest = candidate;
                }
            }
        }
        nearest
    }

    /// The ground at `point`, which is in the polygon.
    #[inline]
    pub(crate) fn lift(&self, point: Vec2) -> Vec3 {
        if self.heights_m.is_empty() {
            raised(point, self.bounds.min.y)
        } else {
            self.interpolate(point)
        }
    }

    fn interpolate(&self, point: Vec2) -> Vec3 {
        let (corner, size) = self.footprint();
        let cells = Vec2::from(self.cells.map(f64::from));
        let at = (point - corner) / size * cells;
        let column = (at.x as usize).min(usize::from(self.cells[0]) - 1);
        let row = (at.y as usize).min(usize::from(self.cells[1]) - 1);
        let [near_y, far_y] = [row, row + 1].map(|row| {
            let first = row * (usize::from(self.cells[0]) + 1) + column;
            let [from_y, to_y] = [first, first + 1].map(|at| f64::from(self.heights_m[at]));
            from_y + (to_y - from_y) * (at.x - column as f64)
        });
        raised(point, near_y + (far_y - near_y) * (at.y - row as f64))
    }

    pub(crate) fn bytes(&self) -> usize {
        let exits = size_of_val(&*self.exits) + size_of_val(&*self.side_exits);
        size_of::<Self>() + exits + size_of_val(&*self.edges) + size_of_val(&*self.heights_m)
    }
}
