//! The `Pathfinder` runs the director's searches on threads of their own. They take turns to bake,
//! so that baking never has more than two cores.

use crate::api::PathSearch;
use std::sync::Arc;
use std::time::{Duration, Instant};
use throng_movement::{Rect, Vec3, World};
use throng_navigation::{Navigator, Path, PathQuery};
use throng_rpc::v1::FindPathResponse;
use throng_runtime::now;
use tokio::sync::{Mutex, Semaphore};
use tokio_util::sync::CancellationToken;
use tonic::Status;

/// Beyond this many at once, calls are refused.
const MAX_CALLS: usize = 256;
const MAX_CALL_TIME: Duration = Duration::from_secs(20);
const BAKES_PER_TURN: usize = 8;
/// The tiles of a longer route are baked from both of its ends at once.
const LONG_ROUTE_M: f64 = 500.0;

#[derive(Clone)]
pub(super) struct Pathfinder {
    navigator: Arc<Navigator>,
    calls: Arc<Semaphore>,
    /// Held while a call bakes. It is given out in the order that it was asked for.
    baking: Arc<Mutex<()>>,
}

impl Default for Pathfinder {
    fn default() -> Self {
        Self {
            navigator: Arc::default(),
            calls: Arc::new(Semaphore::new(MAX_CALLS)),
            baking: Arc::default(),
        }
    }
}

impl Pathfinder {
    pub(super) fn drop_unused_tiles(&self) {
        self.navigator.expire(now().as_micros());
    }

    async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> Result<T, Status> + Send + 'static,
    ) -> Result<T, Status> {
        let permit = self.calls.clone().try_acquire_owned().map_err(|_| {
            Status::resource_exhausted(format!("{MAX_CALLS} calls are finding paths already"))
        })?;
        let pathfinder = self.clone();
        let task = tokio::task::spawn_blocking(move || {
            let _permit = permit;
            work(&pathfinder)
        });
        task.await
            .map_err(|error| Status::internal(error.to_string()))?
    }

    /// The search stops if its caller goes away.
    pub(super) async fn answer(&self, search: PathSearch) -> Result<FindPathResponse, Status> {
        let abandoned = CancellationToken::new();
        let _guard = abandoned.clone().drop_guard();
        let deadline = Instant::now() + MAX_CALL_TIME;
        let goes_on = move || !abandoned.is_cancelled() && Instant::now() < deadline;
        let work = move |pathfinder: &Self| {
            search.answer(|world, time_us, query| pathfinder.find(world, time_us, query, &goes_on))
        };
        self.run(work).await
    }

    fn find(
        &self,
        world: &World,
        time_us: u64,
        query: &PathQuery,
        goes_on: impl Fn() -> bool,
    ) -> Result<Path, Status> {
        let mut has_tried = false;
        while goes_on() {
            // A search among tiles that are baked waits for nobody.
            let path = if has_tried {
                self.take_turn(world, time_us, query)
            } else {
                self.navigator.try_find_path(world, time_us, query, 0)
            };
            if let Some(path) = path {
                return Ok(path);
            }
            has_tried = true;
        }
        Err(Status::deadline_exceeded(format!(
            "the paths took over {} s; what has been baked is kept, so call again",
            MAX_CALL_TIME.as_secs()
        )))
    }

    /// Bakes a few more of the tiles that `query` needs, and returns its path if those were the last.
    fn take_turn(&self, world: &World, time_us: u64, query: &PathQuery) -> Option<Path> {
        let _turn = self.baking.blocking_lock();
        let navigator = &self.navigator;
        let attempt = |query| navigator.try_find_path(world, time_us, query, BAKES_PER_TURN);
        let way_back = PathQuery {
            from: query.to,
            to: query.from,
            explains: false,
            ..*query
        };
        std::thread::scope(|scope| {
            if query.from.distance(query.to) > LONG_ROUTE_M {
                // Only its tiles are wanted, most of which the way there needs too.
                scope.spawn(|| attempt(&way_back));
            }
            attempt(query)
        })
    }

    /// As [`Navigator::polygons`].
    pub(super) async fn polygons(
        &self,
        world: Arc<World>,
        profile: u8,
        area: Rect,
    ) -> Result<Vec<(Vec<Vec3>, f64)>, Status> {
        let work = move |pathfinder: &Self| {
            let _turn = pathfinder.baking.blocking_lock();
            let time_us = now().as_micros();
            Ok(pathfinder
                .navigator
                .polygons(&world, time_us, profile, area))
        };
        self.run(work).await
    }
}
