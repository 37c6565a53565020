//! A `PathQueue` orders the searches that zones ask for, so that one with many tiles to bake holds
//! up no other for longer than a bake or two.

use crate::navigator::{Navigator, PathQuery};
use crate::path::Path;
use std::collections::VecDeque;
use std::sync::{Arc, OnceLock, Weak};
use throng_movement::World;

/// How many tiles a search may bake before the next has its turn.
const BAKES_PER_TURN: usize = 2;
const MAX_WAITING: usize = 131_072;

type Slot = OnceLock<Arc<Path>>;

/// Where a path will arrive. Dropping it cancels the search.
#[derive(Clone, Debug)]
pub struct PathAnswer(Arc<Slot>);

pub struct PathRequest {
    query: PathQuery,
    answer: Weak<Slot>,
}

pub struct PathJob {
    pub world: Arc<World>,
    pub time_us: u64,
    pub request: PathRequest,
}

impl PathRequest {
    pub fn new(query: PathQuery) -> (Self, PathAnswer) {
        let slot = Arc::default();
        let answer = Arc::downgrade(&slot);
        (Self { query, answer }, PathAnswer(slot))
    }
}

impl PathJob {
    /// Does the search at once, however much there is to bake.
    pub fn run(self, navigator: &Navigator) {
        self.attempt(navigator, usize::MAX, &mut |_| ());
    }

    /// Returns false if the job needs more bakes.
    fn attempt(
        &self,
        navigator: &Navigator,
        max_bakes: usize,
        answered: &mut impl FnMut(&Path),
    ) -> bool {
        let Some(slot) = self.request.answer.upgrade() else {
            return true;
        };
        let query = &self.request.query;
        let Some(path) = navigator.try_find_path(&self.world, self.time_us, query, max_bakes)
        else {
            return false;
        };
        answered(slot.get_or_init(|| Arc::new(path)));
        true
    }
}

impl PathAnswer {
    pub fn path(&self) -> Option<&Arc<Path>> {
        self.0.get()
    }

    /// Whether the request was dropped, so that no path will come.
    pub fn is_abandoned(&self) -> bool {
        Arc::weak_count(&self.0) == 0 && self.path().is_none()
    }
}

#[derive(Default)]
pub struct PathQueue {
    /// These are tried on the tiles that there are.
    fresh: VecDeque<PathJob>,
    baking: VecDeque<PathJob>,
}

impl PathQueue {
    /// Returns false if the queue is full, and has dropped the job.
    pub fn push(&mut self, job: PathJob) -> bool {
        let has_room = self.len() < MAX_WAITING;
        if has_room {
            self.fresh.push_back(job);
        }
        has_room
    }

    pub fn len(&self) -> usize {
        self.fresh.len() + self.baking.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Tries each fresh job, and then gives one of the others a turn at baking. Calls `answered`
    /// with each path that it finds.
    pub fn work(&mut self, navigator: &Navigator, mut answered: impl FnMut(&Path)) {
        while let Some(job) = self.fresh.pop_front() {
            if !job.attempt(navigator, 0, &mut answered) {
                self.baking.push_back(job);
            }
        }
        if let Some(job) = self.baking.pop_front()
            && !job.attempt(navigator, BAKES_PER_TURN, &mut answered)
        {
            self.baking.push_back(job);
        }
    }
}
