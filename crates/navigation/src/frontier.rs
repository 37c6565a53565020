//! The `Frontier` holds the nodes of a search, and ranks those that have yet to be expanded.
//!
//! Each node carries a funnel, so its cost is that of a taut line, and not of one through the middle
//! of each edge. On open ground a search then keeps close to the straight line, and loads few tiles.

use crate::funnel::Funnel;
use crate::mesh::{Mesh, PolygonId};
use crate::plane::{Portal, Vec2, ground};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Leans the search towards the goal, for paths that are at most this much longer.
const GREED: f64 = 1.02;
/// In [`Frontier::estimates_m`], for a polygon that has been reached for good.
const CLOSED: f32 = -1.0;
/// Enough for most searches.
const USUAL_NODES: usize = 256;

#[derive(Clone, Copy)]
pub(crate) enum Entry {
    Edge(Portal),
    /// The parent polygon's link with this index. Until its end has been looked up, the node has
    /// the parent's polygon.
    Link(u16),
    /// The parent polygon's side exit with this index, which leads to a tile that is loaded only if
    /// the node comes up. The node has the parent's polygon and funnel, and is on no path.
    Side(u16),
}

#[derive(Clone, Copy)]
pub(crate) struct Node {
    pub(crate) polygon: PolygonId,
    pub(crate) parent: u32,
    pub(crate) entry: Entry,
    pub(crate) is_closed: bool,
}

pub(crate) struct Frontier {
    goal: Vec2,
    goal_polygon: Option<PolygonId>,
    max_cost_m: f64,
    /// The first is the start.
    pub(crate) nodes: Vec<Node>,
    /// The bits of each estimate, which sort as the number does, above an index of `waiting`.
    open: BinaryHeap<Reverse<u64>>,
    /// The index and the funnel of each node that has been ranked.
    waiting: Vec<(u32, Funnel)>,
    /// The least estimate so far, by polygon number.
    estimates_m: Vec<f32>,
}

impl Frontier {
    pub(crate) fn new(goal: Vec2, goal_polygon: Option<PolygonId>, max_cost_m: f64) -> Self {
        Self {
            goal,
            goal_polygon,
            max_cost_m,
            nodes: Vec::with_capacity(USUAL_NODES),
            open: BinaryHeap::with_capacity(USUAL_NODES / 4),
            waiting: Vec::with_capacity(USUAL_NODES / 2),
            estimates_m: Vec::with_capacity(2 * USUAL_NODES),
        }
    }

    /// Call it when `mesh` may have loaded a tile.
    pub(crate) fn cover(&mut self, mesh: &Mesh) {
        self.estimates_m.resize(mesh.polygon_count(), f32::INFINITY);
    }

    #[inline]
    pub(crate) fn offer(&mut self, node: Node, funnel: Funnel, estimate_m: f64) {
        if estimate_m <= self.max_cost_m {
            let rank = u64::from((estimate_m as f32).to_bits());
            let key = rank << 32 | self.waiting.len() as u64;
            self.open.push(Reverse(key));
            self.waiting.push((self.nodes.len() as u32, funnel));
            self.nodes.push(node);
        }
    }

    /// The most promising node's index and funnel.
    pub(crate) fn pop(&mut self) -> Option<(u32, Funnel)> {
        let Reverse(key) = self.open.pop()?;
        Some(self.waiting[key as u32 as usize])
    }

    /// Returns false if a better node has closed the node's polygon already.
    pub(crate) fn close(&mut self, mesh: &Mesh, index: u32) -> bool {
        let node = &mut self.nodes[index as usize];
        let number = mesh.first_number(node.polygon.slot) + usize::from(node.polygon.index);
        node.is_closed = std::mem::replace(&mut self.estimates_m[number], CLOSED) != CLOSED;
        node.is_closed
    }

    /// Goes from the node `parent`, in whose polygon a metre costs `cost`, through `portal`.
    #[inline(always)]
    pub(crate) fn cross(
        &mut self,
        mesh: &Mesh,
        (mut parent, funnel): (u32, &Funnel),
        cost: f64,
        (mut polygon, mut portal): (PolygonId, Portal),
    ) {
        let first = mesh.first_number(polygon.slot);
        if self.estimates_m[first + usize::from(polygon.index)] == CLOSED {
            return;
        }
        let polygons = &mesh.tile(polygon.slot).polygons;
        let mut funnel = funnel.through(portal, cost);
        loop {
            let next = &polygons[usize::from(polygon.index)];
            let is_last = Some(polygon) == self.goal_polygon;
            let is_passage = next.is_passage() && !is_last && next.cost == cost;
            let node = Node {
                polygon,
                parent,
                entry: Entry::Edge(portal),
                is_closed: is_passage,
            };
            let least_m = &mut self.estimates_m[first + usize::from(polygon.index)];
            if !is_passage {
                let (crossing, cost_m) = funnel.crossing(portal, self.goal, cost);
                let rest_cost = if is_last { next.cost } else { GREED };
                let estimate_m = cost_m + rest_cost * crossing.distance(self.goal);
                if (estimate_m as f32) < *least_m {
                    *least_m = estimate_m as f32;
                    if next.cost != cost {
                        funnel = Funnel::new(crossing, cost_m);
                    }
                    self.offer(node, funnel, estimate_m);
                }
                return;
            }
            // A passage offers no choice, so it is followed to its end without being ranked.
            *least_m = CLOSED;
            parent = self.nodes.len() as u32;
            self.nodes.push(node);
            let is_open =
                |exit: &&(_, u16)| self.estimates_m[first + usize::from(exit.1)] != CLOSED;
            let Some(exit) = next.exits.iter().find(is_open) else {
                return;
            };
            (portal, polygon.index) = *exit;
            funnel = funnel.through(portal, cost);
        }
    }

    /// Ranks a side exit of the node `parent`, without looking at what is beyond.
    pub(crate) fn put_off(&mut self, mesh: &Mesh, (parent, funnel): (u32, &Funnel), exit: usize) {
        let id = self.nodes[parent as usize].polygon;
        let polygon = mesh.polygon(id);
        let (portal, _) = polygon.side_exits[exit];
        let beyond = funnel.through(portal, polygon.cost);
        let (crossing, cost_m) = beyond.crossing(portal, self.goal, polygon.cost);
        let node = Node {
            polygon: id,
            parent,
            entry: Entry::Side(exit as u16),
            is_closed: false,
        };
        self.offer(node, *funnel, cost_m + GREED * crossing.distance(self.goal));
    }

    /// Goes from the node `parent` over each link of its polygon.
    pub(crate) fn take_links(&mut self, mesh: &Mesh, (parent, funnel): (u32, &Funnel), cost: f64) {
        let polygon = self.nodes[parent as usize].polygon;
        for (index, link) in (0..).zip(mesh.links(polygon)) {
            let cost_m =
                funnel.cost_to(ground(link.from), cost) + link.traversal.cost_m(link.from, link.to);
            let beyond = Node {
                polygon,
                parent,
                entry: Entry::Link(index),
                is_closed: false,
            };
            let landing = ground(link.to);
            let estimate_m = cost_m + GREED * landing.distance(self.goal);
            self.offer(beyond, Funnel::new(landing, cost_m), estimate_m);
        }
    }
}
