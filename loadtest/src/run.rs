//! The course of a run: fetch the world, let the bots join, measure, and report.

use crate::bot::Trails;
use crate::tally::{Measures, Tally};
use crate::traces::Sampling;
use crate::worker::{Recruit, Shared, Worker};
use crate::{Area, LinkProfile, Progress, Report, Roamer};
use anyhow::{Context, anyhow, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use std::num::NonZero;
use std::sync::{Arc, Mutex, mpsc};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};
use throng_movement::{CustomModes, World};
use throng_rpc::v1::game_service_client::GameServiceClient;
use throng_rpc::v1::{GetWorldRequest, IssueTicketRequest, Vector3, WorldInfo};
use throng_rpc::{Authorized, MAIN_WORLD, Tokens};
use throng_runtime::{Tracer, now_us};
use tokio::time::{self, sleep};
use tokio_util::sync::CancellationToken;
use tonic::{Code, Status};

const JOINS_PER_S: f64 = 500.0;
const TICKETS_AT_ONCE: usize = 32;
/// How long a cluster that is still starting is waited for.
const UNAVAILABLE_PATIENCE: Duration = Duration::from_secs(8);
/// How long the last bots have to join, once all have their tickets.
const JOIN_TIMEOUT: Duration = Duration::from_secs(15);
const CHECK_EVERY: Duration = Duration::from_millis(50);
const PROGRESS_EVERY: Duration = Duration::from_secs(1);
/// Open files that the process needs besides its bots' sockets.
const SPARE_FILES: u64 = 256;

pub struct Options {
    /// The director's API, as a URL or `host:port`.
    pub api: String,
    pub api_tokens: Tokens,
    pub bots: usize,
    /// The bots are this character and those that follow it.
    pub first_character: u64,
    /// None runs until stopped.
    pub duration: Option<Duration>,
    pub link: LinkProfile,
    /// Returning bots continue where they left, instead of being spread afresh.
    pub keep_positions: bool,
    pub seed: u64,
    pub modes: CustomModes,
    pub threads: NonZero<usize>,
    pub tracer: Tracer,
    /// Of moves.
    pub traced_share: f64,
}

struct Crew {
    recruits: Vec<mpsc::Sender<Recruit>>,
    tallies: Vec<Arc<Mutex<Tally>>>,
    threads: Vec<JoinHandle<anyhow::Result<()>>>,
}

impl Crew {
    fn start(options: &Options, world: Arc<World>) -> anyhow::Result<Self> {
        let trails = (0..options.bots).map(|_| Mutex::default()).collect();
        let trails = Trails { first_character: options.first_character, trails };
        let share = if options.tracer.is_exporting() { options.traced_share } else { 0.0 };
        let sampling = Arc::new(Sampling { tracer: options.tracer.clone(), share, epoch_us: now_us() });
        let shared = Arc::new(Shared { world, link: options.link, trails, started: Instant::now(), sampling });
        let mut crew = Self { recruits: Vec::new(), tallies: Vec::new(), threads: Vec::new() };
        for index in 0..options.threads.get() as u64 {
            let (worker, (sender, recruits)) = (Worker::new(shared.clone(), options.seed ^ index)?, mpsc::channel());
            let tally = Arc::<Mutex<Tally>>::default();
            crew.recruits.push(sender);
            crew.tallies.push(tally.clone());
            crew.threads.push(thread::Builder::new().name("bots".into()).spawn(move || worker.run(&recruits, &tally))?);
        }
        Ok(crew)
    }

    fn total(&self) -> Tally {
        let mut total = Tally::default();
        self.tallies.iter().for_each(|tally| total.add(&tally.lock().expect("no holder panics")));
        total
    }

    /// How many bots have joined or failed to.
    fn settled(&self) -> usize {
        let roll = self.total().roll;
        roll.playing + roll.disconnects + roll.never_joined
    }

    fn has_failed(&self) -> bool {
        self.threads.iter().any(JoinHandle::is_finished)
    }

    fn finish(mut self) -> anyhow::Result<Tally> {
        self.recruits.clear();
        self.threads.drain(..).try_for_each(|thread| thread.join().map_err(|_| anyhow!("a bot panicked"))?)?;
        Ok(self.total())
    }
}

/// Plays until the duration is over or `stop`, on this thread and `options.threads` more.
pub fn run(options: &Options, stop: &CancellationToken, show: impl FnMut(&Progress)) -> anyhow::Result<Report> {
    let files = options.bots as u64 + SPARE_FILES;
    let limit = rlimit::increase_nofile_limit(files)?;
    ensure!(
        limit >= files,
        "{} bots need {files} open files, but the limit is {limit}: raise `ulimit -Hn`",
        options.bots
    );
    let has_ids = options.first_character > 0 && options.first_character.checked_add(options.bots as u64).is_some();
    ensure!(has_ids, "--first-character must be above 0, and leave room for the other bots");
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(conduct(options, stop, show))
}

async fn conduct(
    options: &Options,
    stop: &CancellationToken,
    mut show: impl FnMut(&Progress),
) -> anyhow::Result<Report> {
    let failed = |status: Status| anyhow!("the API at {}: {}", options.api, throng_rpc::explain(&status));
    let api = GameServiceClient::new(throng_rpc::connect_lazily(&options.api, &options.api_tokens).map_err(failed)?);
    let download = patiently(async || {
        let parts = api.clone().get_world(GetWorldRequest { world: MAIN_WORLD }).await?.into_inner();
        throng_rpc::collect_world(parts, |part| part).await
    });
    let Some(downloaded) = stop.run_until_cancelled(download).await else {
        return Ok(Report::new(options.bots, Duration::ZERO, Tally::default()));
    };
    let (info, baked) = downloaded.map_err(failed)?;
    let world = Arc::new(World::load_with(&baked, &options.modes)?);
    drop(baked);

    let crew = Crew::start(options, world.clone())?;
    let measuring_since = std::cell::Cell::new(None::<Instant>);
    let measured = || measuring_since.get().map_or(Duration::ZERO, |since| since.elapsed());
    let play = async {
        recruit(options, &api, &world, &info, &crew)
            .await
            .map_err(|error| error.downcast().map_or_else(|other| other, failed))?;
        let all_settled = async {
            while crew.settled() < options.bots {
                sleep(CHECK_EVERY).await;
            }
        };
        // Those that have not joined by then show in the report.
        _ = time::timeout(JOIN_TIMEOUT, all_settled).await;
        if crew.total().roll.playing > 0 {
            crew.tallies
                .iter()
                .for_each(|tally| tally.lock().expect("no holder panics").measures = Measures::default());
            measuring_since.set(Some(Instant::now()));
            sleep(options.duration.unwrap_or(Duration::MAX)).await;
        }
        anyhow::Ok(())
    };
    let watch = async {
        let mut updates = time::interval(PROGRESS_EVERY);
        while !crew.has_failed() {
            updates.tick().await;
            let so_far = Report::new(options.bots, measured(), crew.total());
            show(&Progress { is_measuring: measuring_since.get().is_some(), so_far });
        }
    };
    let played = tokio::select! {
        played = play => played,
        () = watch => Ok(()),
        () = stop.cancelled() => Ok(()),
    };
    let duration = measured();
    let tally = crew.finish()?;
    played.map(|()| Report::new(options.bots, duration, tally))
}

/// Finds each bot a place, gets its ticket and passes it to a thread.
async fn recruit(
    options: &Options,
    api: &GameServiceClient<Authorized>,
    world: &World,
    info: &WorldInfo,
    crew: &Crew,
) -> anyhow::Result<()> {
    let (area, started) = (Area::for_bots(options.bots, world, info), time::Instant::now());
    let recruit_one = async |index: usize| {
        time::sleep_until(started + Duration::from_secs_f64(index as f64 / JOINS_PER_S)).await;
        let character = options.first_character + index as u64;
        let mut roamer = Roamer::new(area, options.seed.rotate_left(32) ^ character);
        let feet = roamer.find_spawn(world).context("the bots found no walkable ground in the level")?;
        let position = Some(Vector3 { x: feet.x, y: feet.y, z: feet.z });
        let request = IssueTicketRequest {
            character_id: character,
            world: MAIN_WORLD,
            position,
            relocate: !options.keep_positions,
            ..IssueTicketRequest::default()
        };
        let ticket =
            patiently(async || api.clone().issue_ticket(request.clone()).await).await?.into_inner().ticket.into();
        // A thread that has stopped reports why when it is joined.
        _ = crew.recruits[index % crew.recruits.len()].send(Recruit { character, ticket, roamer });
        anyhow::Ok(())
    };
    stream::iter(0..options.bots).map(&recruit_one).buffer_unordered(TICKETS_AT_ONCE).try_collect().await
}

/// Repeats a call for a while if the cluster is not ready for it.
async fn patiently<T>(call: impl AsyncFn() -> Result<T, Status>) -> Result<T, Status> {
    let started = Instant::now();
    loop {
        match call().await {
            Err(status) if status.code() == Code::Unavailable && started.elapsed() < UNAVAILABLE_PATIENCE => {
                sleep(CHECK_EVERY).await
            }
            result => return result,
        }
    }
}
