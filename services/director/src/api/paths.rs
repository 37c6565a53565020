//! `FindPath` searches the navmesh of a world, away from the director's lock.

use super::checks::{self, at_most, batch};
use crate::game::Game;
use std::sync::Arc;
use throng_domain::{WorldId, WorldTime};
use throng_movement::World;
use throng_navigation::{Path, PathQuery, ground};
use throng_rpc::v1::{self, FindPathRequest, FindPathResponse};
use tonic::Status;

/// Of all of a call's routes together, as the crow flies.
const MAX_ROUTES_M: usize = 200_000;
/// This many fit in one gRPC message.
const MAX_POINTS: usize = 100_000;

pub struct PathSearch {
    world: Arc<World>,
    time: WorldTime,
    queries: Vec<PathQuery>,
}

impl Game {
    pub fn find_path(
        &mut self,
        now: WorldTime,
        request: &FindPathRequest,
    ) -> Result<PathSearch, Status> {
        let level = self.level_for_names(WorldId(request.world));
        let profile = checks::profile(level, &request.profile)?;
        let queries = batch("routes", &request.routes, |route| {
            let from = checks::point("from", route.from)?;
            let to = checks::point("to", route.to)?;
            Ok(PathQuery::new(profile, from, to))
        })?;
        let lengths_m = queries.iter().map(|it| ground(it.to - it.from).length());
        let length_m = lengths_m.sum::<f64>() as usize;
        at_most("routes", length_m, MAX_ROUTES_M, "metres")?;
        Ok(PathSearch {
            world: self.world(WorldId(request.world))?,
            time: now,
            queries,
        })
    }
}

impl PathSearch {
    /// `find` answers one query in the world at a time in microseconds, or ends the call.
    pub fn answer(
        &self,
        find: impl Fn(&World, u64, &PathQuery) -> Result<Path, Status>,
    ) -> Result<FindPathResponse, Status> {
        let mut paths = Vec::new();
        let mut points = 0;
        for query in &self.queries {
            let path = find(&self.world, self.time.as_micros(), query)?;
            points += path.legs.len() + 1;
            paths.push(describe_path(&path));
            if points > MAX_POINTS {
                let what = format!("the paths have over {MAX_POINTS} points; ask for fewer");
                return Err(Status::resource_exhausted(what));
            }
        }
        Ok(FindPathResponse { paths })
    }
}

fn describe_path(path: &Path) -> v1::Path {
    let link = |(point, kind): (usize, &str)| v1::PathLink {
        point: point as u32,
        kind: kind.to_owned(),
    };
    v1::Path {
        points: path.points().map(|point| point.to_array().into()).collect(),
        length_m: path.length_m(),
        is_complete: path.failure.is_none(),
        reason: path.reason().to_owned(),
        links: path.links().map(link).collect(),
    }
}
