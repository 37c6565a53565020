//! `Search` is A* over polygons, which knows when to give up.

use crate::enclosure::is_enclosed;
use crate::frontier::{Entry, Frontier, Node};
use crate::funnel::{Funnel, pull_taut};
use crate::mesh::{Mesh, PolygonId, Spot, Unbaked};
use crate::path::{Failure, Leg, Traversal};
use crate::plane::{Portal, Vec2, ground};
use crate::tile::nearer_spot;
use throng_movement::Vec3;

const MAX_TILES: usize = 768;
const MAX_POLYGONS: usize = 200_000;
/// The tiles that a search may load near its ends before it counts as being lost.
const SPARE_TILES: usize = 12;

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

pub(crate) struct Search<'m, 'a> {
    mesh: &'m mut Mesh<'a>,
    start: Spot,
    goal: Goal,
    takes_links: bool,
    frontier: Frontier,
    /// Kept only for its memory.
    beyond: Vec<(PolygonId, Portal)>,
}

impl<'m, 'a> Search<'m, 'a> {
    pub(crate) fn new(mesh: &'m mut Mesh<'a>, start: Spot, goal: Goal, limits: Limits) -> Self {
        Self {
            mesh,
            start,
            frontier: Frontier::new(ground(goal.point), goal.polygon, limits.max_cost_m),
            goal,
            takes_links: limits.takes_links,
            beyond: Vec::new(),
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
            is_closed: false,
        };
        self.frontier.offer(first, Funnel::new(start, 0.0), 0.0);
        self.frontier.cover(self.mesh);
        let distance_m = start.distance(ground(self.goal.point));
        let mut lost_at_tiles =
            SPARE_TILES + (2.5 * distance_m / self.mesh.agent.tile_m()) as usize;
        while let Some((index, funnel)) = self.frontier.pop() {
            let node = self.frontier.nodes[index as usize];
            if let Entry::Side(exit) = node.entry {
                self.cross_side((node.parent, &funnel), node.polygon, exit.into())?;
                continue;
            }
            let Some(polygon) = self.enter(index)? else {
                continue;
            };
            if Some(polygon) == self.goal.polygon {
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
                self.frontier.cover(self.mesh);
            }
            self.expand((index, &funnel), polygon)?;
        }
        Ok(Err(Failure::Unreachable))
    }

    /// Closes a node's polygon. None if a better node has done so, or if it is a link to nowhere.
    fn enter(&mut self, index: u32) -> Result<Option<PolygonId>, Unbaked> {
        let node = &mut self.frontier.nodes[index as usize];
        if let Entry::Link(link) = node.entry {
            let link = self.mesh.links(node.polygon)[usize::from(link)];
            let Some(landing) = self.mesh.landing(&link)? else {
                return Ok(None);
            };
            node.polygon = landing.polygon;
            self.frontier.cover(self.mesh);
        }
        let polygon = self.frontier.nodes[index as usize].polygon;
        Ok(self.frontier.close(self.mesh, index).then_some(polygon))
    }

    fn expand(&mut self, from: (u32, &Funnel), id: PolygonId) -> Result<(), Unbaked> {
        let mesh = &*self.mesh;
        let polygon = mesh.polygon(id);
        for &(portal, index) in &polygon.exits {
            let exit = (PolygonId { index, ..id }, portal);
            self.frontier.cross(mesh, from, polygon.cost, exit);
        }
        if self.takes_links && !polygon.links.is_empty() {
            self.frontier.take_links(mesh, from, polygon.cost);
        }
        for exit in 0..polygon.side_exits.len() {
            let (_, side) = self.mesh.polygon(id).side_exits[exit];
            if self.mesh.knows_beyond(id.slot, side) {
                self.cross_side(from, id, exit)?;
            } else {
                self.frontier.put_off(self.mesh, from, exit);
            }
        }
        Ok(())
    }

    fn cross_side(
        &mut self,
        from: (u32, &Funnel),
        id: PolygonId,
        exit: usize,
    ) -> Result<(), Unbaked> {
        self.beyond.clear();
        self.mesh.neighbours_beyond(id, exit, &mut self.beyond)?;
        self.frontier.cover(self.mesh);
        let cost = self.mesh.polygon(id).cost;
        for &exit in &self.beyond {
            self.frontier.cross(self.mesh, from, cost, exit);
        }
        Ok(())
    }

    fn nearest_reached(&self) -> (u32, Vec3) {
        let mut nearest = (0, self.start.point);
        let mut least_m2 = f64::INFINITY;
        let nodes = (0..).zip(&self.frontier.nodes);
        for (index, node) in nodes.filter(|(_, node)| node.is_closed) {
            let polygon = self.mesh.polygon(node.polygon);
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
            index = self.frontier.nodes[index as usize].parent;
        }
        let mut walk = Walk::from(ground(self.start.point));
        let mut legs = Vec::with_capacity(16);
        for &index in corridor.iter().rev() {
            let node = self.frontier.nodes[index as usize];
            match node.entry {
                Entry::Edge(portal) => walk.cross(portal, node.polygon),
                Entry::Side(_) => unreachable!("it is the parent of no node"),
                Entry::Link(link) => {
                    let behind = self.frontier.nodes[node.parent as usize].polygon;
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
