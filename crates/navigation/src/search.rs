//! `Search` is A* over polygons.
//!
//! Each node carries a funnel, so its cost is that of a taut line, and not of one through the middle
//! of each edge. On open ground the search then keeps close to the straight line, and loads few tiles.

use crate::enclosure::is_enclosed;
use crate::funnel::{Funnel, pull_taut};
use crate::mesh::{Mesh, PolygonId, Spot, Unbaked};
use crate::path::{Failure, Leg, Traversal};
use crate::plane::{Portal, Vec2, ground};
use crate::tile::{TileLink, nearer_spot};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use throng_movement::Vec3;

const MAX_TILES: usize = 768;
const MAX_POLYGONS: usize = 200_000;
/// Leans the search towards the goal, for paths that are at most this much longer.
const GREED: f64 = 1.01;
/// The tiles that a search may load near its ends before it counts as being lost.
const SPARE_TILES: usize = 12;
/// In [`Search::estimates_m`], for a polygon that has been expanded.
const CLOSED: f32 = -1.0;

pub(crate) struct Goal {
    pub(crate) point: Vec3,
    /// None if the search is only to get near.
    pub(crate) polygon: Option<PolygonId>,
}

#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub(crate) max_cost_m: f64,
    pub(crate) takes_links: bool,
}

#[derive(Clone, Copy)]
enum Entry {
    Edge(Portal),
    /// The parent polygon's link with this index. Until its end has been looked up, the node has
    /// the parent's polygon.
    Link(u16),
}

#[derive(Clone, Copy)]
struct Node {
    polygon: PolygonId,
    parent: u32,
    entry: Entry,
    funnel: Funnel,
}

pub(crate) struct Search<'m, 'a> {
    mesh: &'m mut Mesh<'a>,
    start: Spot,
    goal: Goal,
    limits: Limits,
    /// The first is the start.
    nodes: Vec<Node>,
    /// The bits of each node's estimate, which sort as the number does, above its index.
    open: BinaryHeap<Reverse<u64>>,
    /// The least estimate so far, by polygon number.
    estimates_m: Vec<f32>,
    expanded: Vec<u32>,
}

impl<'m, 'a> Search<'m, 'a> {
    pub(crate) fn new(mesh: &'m mut Mesh<'a>, start: Spot, goal: Goal, limits: Limits) -> Self {
        Self {
            mesh,
            start,
            goal,
            limits,
            nodes: Vec::with_capacity(256),
            open: BinaryHeap::with_capacity(64),
            estimates_m: Vec::new(),
            expanded: Vec::with_capacity(256),
        }
    }

    /// The legs to the goal, or else to the nearest point that was reached.
    pub(crate) fn run(mut self) -> Result<(Vec<Leg>, Option<Failure>), Unbaked> {
        let (node, end, failure) = match self.explore()? {
            Ok(node) => (node, self.goal.point, None),
            Err(failure) => {
                let (node, end) = self.nearest_reached();
                (node, end, Some(failure))
            }
        };
        Ok((self.legs(node, end)?, failure))
    }

    /// Returns the goal's node.
    fn explore(&mut self) -> Result<Result<u32, Failure>, Unbaked> {
        let start = ground(self.start.point);
        let first = Node {
            polygon: self.start.polygon,
            parent: 0,
            entry: Entry::Edge(Portal::at(start)),
            funnel: Funnel::new(start, 0.0),
        };
        self.offer(first, 0.0);
        let distance_m = start.distance(ground(self.goal.point));
        let mut lost_at_tiles =
            SPARE_TILES + (4.0 * distance_m / self.mesh.agent.tile_m()) as usize;
        let mut neighbours = Vec::with_capacity(16);
        while let Some(Reverse(key)) = self.open.pop() {
            let index = key as u32;
            let Some(node) = self.enter(index)? else {
                continue;
            };
            if Some(node.polygon) == self.goal.polygon {
                return Ok(Ok(index));
            }
            let tiles = self.mesh.tile_count();
            if tiles > MAX_TILES || self.mesh.polygon_count() > MAX_POLYGONS {
                return Ok(Err(Failure::TooFar));
            }
            // A goal on top of a rock must not send the search over the whole level.
            if tiles > lost_at_tiles {
                let Some(goal) = self.goal.polygon else {
                    break;
                };
                if is_enclosed(self.mesh, goal, self.start.polygon, tiles / 2 + SPARE_TILES)? {
                    break;
                }
                lost_at_tiles = self.mesh.tile_count() * 3 / 2;
            }
            self.mesh.neighbours(node.polygon, &mut neighbours)?;
            self.expand(index, &node, &neighbours);
        }
        Ok(Err(Failure::Unreachable))
    }

    fn estimate_m(&mut self, polygon: PolygonId) -> &mut f32 {
        let number = self.mesh.number(polygon);
        if number >= self.estimates_m.len() {
            self.estimates_m
                .resize(self.mesh.polygon_count(), f32::INFINITY);
        }
        &mut self.estimates_m[number]
    }

    /// Closes a node's polygon. None if a better node has done so, or if it is a link to nowhere.
    fn enter(&mut self, index: u32) -> Result<Option<Node>, Unbaked> {
        let mut node = self.nodes[index as usize];
        if let Entry::Link(link) = node.entry {
            let link = self.mesh.links(node.polygon)[usize::from(link)];
            let Some(landing) = self.mesh.landing(&link)? else {
                return Ok(None);
            };
            node.polygon = landing.polygon;
            self.nodes[index as usize] = node;
        }
        if std::mem::replace(self.estimate_m(node.polygon), CLOSED) == CLOSED {
            return Ok(None);
        }
        self.expanded.push(index);
        Ok(Some(node))
    }

    fn expand(&mut self, parent: u32, node: &Node, neighbours: &[(PolygonId, Portal)]) {
        let goal = ground(self.goal.point);
        let cost = self.mesh.polygon(node.polygon).cost;
        for &(polygon, portal) in neighbours {
            if *self.estimate_m(polygon) == CLOSED {
                continue;
            }
            let mut funnel = node.funnel.through(portal, cost);
            let (crossing, cost_m) = funnel.crossing(portal, goal, cost);
            let next_cost = self.mesh.polygon(polygon).cost;
            if next_cost != cost {
                funnel = Funnel::new(crossing, cost_m);
            }
            let is_last = Some(polygon) == self.goal.polygon;
            let rest_cost = if is_last { next_cost } else { GREED };
            let estimate_m = cost_m + rest_cost * crossing.distance(goal);
            let least_m = self.estimate_m(polygon);
            if (estimate_m as f32) < *least_m {
                *least_m = estimate_m as f32;
                let node = Node {
                    polygon,
                    parent,
                    entry: Entry::Edge(portal),
                    funnel,
                };
                self.offer(node, estimate_m);
            }
        }
        if self.limits.takes_links {
            self.expand_links(parent, node, cost);
        }
    }

    fn expand_links(&mut self, parent: u32, node: &Node, cost: f64) {
        for index in 0..self.mesh.links(node.polygon).len() {
            let TileLink {
                from,
                to,
                traversal,
                ..
            } = self.mesh.links(node.polygon)[index];
            let cost_m = node.funnel.cost_to(ground(from), cost) + traversal.cost_m(from, to);
            let beyond = Node {
                polygon: node.polygon,
                parent,
                entry: Entry::Link(index as u16),
                funnel: Funnel::new(ground(to), cost_m),
            };
            self.offer(
                beyond,
                cost_m + GREED * ground(to - self.goal.point).length(),
            );
        }
    }

    fn offer(&mut self, node: Node, estimate_m: f64) {
        if estimate_m <= self.limits.max_cost_m {
            let rank = u64::from((estimate_m as f32).to_bits());
            self.open
                .push(Reverse(rank << 32 | self.nodes.len() as u64));
            self.nodes.push(node);
        }
    }

    fn nearest_reached(&self) -> (u32, Vec3) {
        let mut nearest = (0, self.start.point);
        let mut least_m2 = f64::INFINITY;
        for &index in &self.expanded {
            let polygon = self.mesh.polygon(self.nodes[index as usize].polygon);
            if let Some(point) = nearer_spot(polygon, self.goal.point, &mut least_m2) {
                nearest = (index, point);
            }
        }
        nearest
    }

    fn legs(&mut self, last: u32, end: Vec3) -> Result<Vec<Leg>, Unbaked> {
        let mut corridor = Vec::with_capacity(64);
        let mut index = last;
        while index != 0 {
            corridor.push(index);
            index = self.nodes[index as usize].parent;
        }
        let mut walk = Walk::from(ground(self.start.point));
        let mut legs = Vec::with_capacity(16);
        for &index in corridor.iter().rev() {
            let node = self.nodes[index as usize];
            match node.entry {
                Entry::Edge(portal) => walk.cross(portal, node.polygon),
                Entry::Link(link) => {
                    let behind = self.nodes[node.parent as usize].polygon;
                    let link = self.mesh.links(behind)[usize::from(link)];
                    let to = self.mesh.landing(&link)?.map_or(link.to, |spot| spot.point);
                    walk.finish(self.mesh, link.from, &mut legs);
                    let traversal = link.traversal;
                    legs.push(Leg { to, traversal });
                    walk = Walk::from(ground(to));
                }
            }
        }
        walk.finish(self.mesh, end, &mut legs);
        Ok(legs)
    }
}

/// A part of a path between two links.
struct Walk {
    start: Vec2,
    portals: Vec<Portal>,
    /// The one behind each portal.
    polygons: Vec<PolygonId>,
}

impl Walk {
    fn from(start: Vec2) -> Self {
        Self {
            start,
            portals: Vec::with_capacity(64),
            polygons: Vec::with_capacity(64),
        }
    }

    fn cross(&mut self, portal: Portal, polygon: PolygonId) {
        self.portals.push(portal);
        self.polygons.push(polygon);
    }

    fn finish(mut self, mesh: &Mesh, end: Vec3, legs: &mut Vec<Leg>) {
        let traversal = Traversal::Walk;
        self.portals.push(Portal::at(ground(end)));
        pull_taut(self.start, &self.portals, |portal, corner| {
            let to = mesh.polygon(self.polygons[portal]).lift(corner);
            legs.push(Leg { to, traversal });
        });
        if legs.last().is_none_or(|last| last.to != end) {
            legs.push(Leg { to: end, traversal });
        }
    }
}
