//! Implements `throng dev --watch`, which pushes a level whenever one of its files is saved.

use crate::config;
use crate::flags::{LevelFlags, WorldFlags};
use crate::level_baker::LevelBaker;
use crate::level_push::{self, describe_level};
use anyhow::{anyhow, ensure};
use std::collections::{BTreeMap, BTreeSet};
use std::io::{Write, stdout};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};
use throng_rpc::v1::{PushLevelRequest, PushLevelResponse};
use throng_rpc::{Authorized, Tokens};
use tokio_util::sync::CancellationToken;

/// Files are polled, since editors replace them in many ways, and mounted folders send no events.
/// One counts as saved once it has stayed the same for this long.
const POLL_EVERY: Duration = Duration::from_millis(75);
/// How often a level that could not be read is tried again, though none of its known files changes.
const RETRY_EVERY: Duration = Duration::from_secs(2);
/// A client that is stopped in a debugger must not hold a push up for long.
const PLAYERS_WAIT_S: f64 = 30.0;

/// Each file's time and length. None for one that is missing.
type Stamps = BTreeMap<PathBuf, Option<(SystemTime, u64)>>;

fn stamps(paths: impl IntoIterator<Item = PathBuf>) -> Stamps {
    let stamp = |path: &PathBuf| {
        let metadata = path.metadata().ok()?;
        Some((metadata.modified().ok()?, metadata.len()))
    };
    let stamped = paths.into_iter().map(|path| (path.clone(), stamp(&path)));
    stamped.collect()
}

/// A program that empties a file first may take a while to write it.
fn is_just_emptied(stamp: &Option<(SystemTime, u64)>) -> bool {
    matches!(stamp, Some((time, 0)) if time.elapsed().is_ok_and(|age| age < RETRY_EVERY))
}

struct WatchedLevel {
    name: String,
    flags: LevelFlags,
    /// As the files were when they were last read, and at the last poll.
    read: Stamps,
    polled: Stamps,
    /// The last read failed, perhaps for a file that is not among those yet.
    failure: Option<(String, Instant)>,
}

impl WatchedLevel {
    fn is_due(&mut self) -> bool {
        let now = stamps(self.read.keys().cloned());
        let has_settled = now == self.polled && !now.values().any(is_just_emptied);
        self.polled = now;
        let may_retry = self
            .failure
            .as_ref()
            .is_some_and(|(_, at)| at.elapsed() >= RETRY_EVERY);
        has_settled && (self.polled != self.read || may_retry)
    }
}

pub(super) struct Watcher {
    baker: LevelBaker,
    least_side_m: u32,
    levels: Vec<WatchedLevel>,
}

impl Watcher {
    /// `sources` are the files of each level in `world`.
    pub(super) fn new(
        baker: &LevelBaker,
        world: &WorldFlags,
        least_side_m: u32,
        sources: Vec<BTreeSet<PathBuf>>,
    ) -> anyhow::Result<Self> {
        let mut levels = Vec::new();
        for ((name, flags), sources) in world.all_levels().zip(sources) {
            let given = flags.level.iter().chain(&baker.config).cloned();
            let read = stamps(given.chain(sources));
            levels.push(WatchedLevel {
                name,
                flags,
                polled: read.clone(),
                read,
                failure: None,
            });
        }
        ensure!(
            levels.iter().any(|level| !level.read.is_empty()),
            "--watch needs a file to watch: give --level, --levels or --config"
        );
        Ok(Self {
            baker: baker.clone(),
            least_side_m,
            levels,
        })
    }

    pub(super) fn run(
        mut self,
        api: SocketAddr,
        tokens: &Tokens,
        stop: &CancellationToken,
    ) -> anyhow::Result<()> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        let watch = async {
            let channel = throng_rpc::connect_lazily(&api.to_string(), tokens)?;
            loop {
                tokio::time::sleep(POLL_EVERY).await;
                for index in 0..self.levels.len() {
                    if self.levels[index].is_due() {
                        self.push_and_tell(index, channel.clone()).await;
                    }
                }
            }
        };
        runtime
            .block_on(stop.run_until_cancelled(watch))
            .unwrap_or(Ok(()))
    }

    /// A level that cannot be pushed leaves the old one running.
    async fn push_and_tell(&mut self, index: usize, channel: Authorized) {
        let started = Instant::now();
        let was_saved = self.levels[index].polled != self.levels[index].read;
        let outcome = self.push(index, channel).await;
        let level = &mut self.levels[index];
        let name = describe_level(&level.name);
        let earlier = level.failure.take().filter(|_| !was_saved);
        match outcome {
            Ok(done) if done.hash == done.previous_hash => {
                _ = writeln!(stdout(), "\rThat save changes nothing in {name}.");
            }
            Ok(PushLevelResponse { hash, .. }) => {
                let seconds = started.elapsed().as_secs_f64();
                _ = writeln!(
                    stdout(),
                    "\rPushed {name} as version {hash:016x}, in {seconds:.1} s."
                );
            }
            Err(error) => {
                let cause = format!("{error:#}");
                if earlier.is_none_or(|(earlier, _)| earlier != cause) {
                    eprintln!("\rerror: {cause}\nKept {name} as it was.");
                }
                level.failure = Some((cause, Instant::now()));
            }
        }
    }

    async fn push(
        &mut self,
        index: usize,
        channel: Authorized,
    ) -> anyhow::Result<PushLevelResponse> {
        let level = &mut self.levels[index];
        level.read.clone_from(&level.polled);
        if let Some(path) = &self.baker.config {
            self.baker.rules = config::reread_rules(path)?;
        }
        let read = self.baker.read(&level.flags, self.least_side_m)?;
        for (path, stamp) in stamps(read.sources) {
            level.read.entry(path).or_insert(stamp);
        }
        let first = PushLevelRequest {
            name: level.name.clone(),
            wait_s: Some(PLAYERS_WAIT_S),
            ..PushLevelRequest::default()
        };
        let done = level_push::send(channel, first, read.data.bake().into(), |_| ()).await;
        done.map_err(|status| anyhow!(throng_rpc::explain(&status)))
    }
}
