//! The pathfinder is the thread that bakes tiles and runs searches, so that no tick waits for either.

use crate::state::metrics::Metrics;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::time::Duration;
use throng_navigation::{Failure, Navigator, PathJob, PathQueue};
use throng_runtime::now;

/// Each zone sends at most one batch a tick.
const MAX_BATCHES: usize = 4096;
/// An idle pathfinder wakes this often, to drop the tiles that nobody uses.
const IDLE_WAKE: Duration = Duration::from_secs(30);

/// The thread ends when this is dropped.
pub(super) struct Pathfinder {
    batches: SyncSender<Vec<PathJob>>,
    metrics: Metrics,
}

impl Pathfinder {
    pub(super) fn start(metrics: Metrics) -> std::io::Result<Self> {
        let (batches, received) = mpsc::sync_channel(MAX_BATCHES);
        let mut worker = Worker {
            navigator: Navigator::default(),
            queue: PathQueue::default(),
            reported: [0; 2],
            metrics: metrics.clone(),
        };
        let thread = std::thread::Builder::new().name("pathfinder".to_owned());
        thread.spawn(move || worker.run(&received))?;
        Ok(Self { batches, metrics })
    }

    /// An NPC whose search is shed asks again.
    pub(super) fn send(&self, jobs: Vec<PathJob>) {
        let count = jobs.len() as u64;
        if self.batches.try_send(jobs).is_err() {
            self.metrics.shed.add("path", count);
        }
    }
}

struct Worker {
    navigator: Navigator,
    queue: PathQueue,
    /// This host's part of the two gauges, which hosts in one process share.
    reported: [usize; 2],
    metrics: Metrics,
}

impl Worker {
    fn run(&mut self, batches: &Receiver<Vec<PathJob>>) {
        loop {
            let patience = if self.queue.is_empty() {
                IDLE_WAKE
            } else {
                Duration::ZERO
            };
            let first = match batches.recv_timeout(patience) {
                Err(RecvTimeoutError::Disconnected) => return self.report([0; 2]),
                received => received.ok(),
            };
            for job in first.into_iter().chain(batches.try_iter()).flatten() {
                if !self.queue.push(job) {
                    self.metrics.shed.add("path", 1);
                }
            }
            self.work();
            self.navigator.expire(now().as_micros());
            self.report([self.queue.len(), self.navigator.bytes()]);
        }
    }

    fn work(&mut self) {
        let work = || {
            self.queue.work(&self.navigator, |path| {
                let result = path.failure.map_or("complete", Failure::label);
                self.metrics.paths.add(result, 1);
            });
        };
        if catch_unwind(AssertUnwindSafe(work)).is_err() {
            self.metrics.panics.inc();
        }
    }

    fn report(&mut self, values: [usize; 2]) {
        let gauges = [&self.metrics.waiting_paths, &self.metrics.navmesh_bytes];
        for ((gauge, value), old) in gauges.into_iter().zip(values).zip(self.reported) {
            gauge.inc_by(value as i64 - old as i64);
        }
        self.reported = values;
    }
}
