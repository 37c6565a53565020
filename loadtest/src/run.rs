//! This file drives a run from start to end: fetch the world, let the bots join, measure, and
//! report.

use crate::backend::Backend;
use crate::logins::LoginScheduler;
use crate::network::direct_addresses::DirectAddresses;
use crate::options::Options;
use crate::report::schema::{Part, Report};
use crate::report::text::Progress;
use crate::retry::retry_while_unavailable;
use crate::server_usage::UsageSampler;
use crate::workers::pool::WorkerPool;
use anyhow::{anyhow, ensure};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};
use throng_domain::WorldId;
use throng_movement::World;
use throng_rpc::Authorized;
use throng_rpc::cluster::operator_service_client::OperatorServiceClient;
use throng_rpc::cluster::{ListMembersRequest, Member};
use throng_rpc::v1::GetWorldRequest;
use throng_rpc::v1::game_service_client::GameServiceClient;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tonic::Status;

/// How long the last bots have to join, once all have asked for their tickets.
const JOIN_TIMEOUT_US: u64 = 15_000_000;
const STEP: Duration = Duration::from_millis(10);
const SAMPLE_EVERY: Duration = Duration::from_secs(1);
/// Open files that the process needs besides its bots' sockets.
const SPARE_FILES: u64 = 256;

/// Plays until the plan is over or `stop` is cancelled, on this thread and `options.threads` more.
pub fn run(
    options: &Options,
    stop: &CancellationToken,
    show: impl FnMut(&Progress),
) -> anyhow::Result<Report> {
    let bots = options.shard.part_of(options.plan.peak());
    ensure!(
        bots > 0,
        "this shard has no bots: there are more shards than bots"
    );
    // A bot that changes its gateway has a connection to each for a moment.
    let files_per_bot = if options.web_transport.is_some() {
        3
    } else {
        1
    };
    let files = bots as u64 * files_per_bot + SPARE_FILES;
    let limit = rlimit::increase_nofile_limit(files)?;
    ensure!(
        limit >= files,
        "{bots} bots need {files} open files, but the limit is {limit}: raise `ulimit -Hn`"
    );
    let has_ids = options.first_character > 0
        && options
            .first_character
            .checked_add(options.plan.peak() as u64)
            .is_some();
    ensure!(
        has_ids,
        "--first-character must be above 0, and leave room for the other bots"
    );
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let part = Part {
        first_character: options.first_character,
        shard: options.shard,
    };
    let mut report = Report::new(options.plan.describe(), part, bots, options.threads.get());
    let explain_status = |status: Status| {
        anyhow!(
            "the API at {}: {}",
            options.api,
            throng_rpc::explain(&status)
        )
    };
    runtime
        .block_on(run_async(options, stop, &mut report, show))
        .map_err(|error| error.downcast().map_or_else(|other| other, explain_status))?;
    runtime.shutdown_background();
    report.judge(&options.plan.thresholds);
    Ok(report)
}

async fn run_async(
    options: &Options,
    stop: &CancellationToken,
    report: &mut Report,
    mut show: impl FnMut(&Progress),
) -> anyhow::Result<()> {
    let api = throng_rpc::connect_lazily(&options.api, &options.api_tokens)?;
    let download = async {
        let mut members = OperatorServiceClient::new(api.clone());
        let open = || async {
            GameServiceClient::new(api.clone())
                .get_world(GetWorldRequest {
                    world: WorldId::MAIN.0,
                })
                .await
        };
        let parts = retry_while_unavailable(open).await?.into_inner();
        let world = throng_rpc::collect_world(parts).await?;
        let listed = members.list_members(ListMembersRequest {}).await?;
        Ok::<_, Status>((world, listed.into_inner().members))
    };
    let Some(((info, baked), members)) = stop.run_until_cancelled(download).await.transpose()?
    else {
        return Ok(());
    };
    let world = World::load_with(&baked, &options.modes)?;
    for group in &options.plan.groups {
        group.scenario.check(&world)?;
    }
    let mut workers = WorkerPool::start(options, Arc::new(world), &info)?;
    drop(baked);
    report.begin(&info);
    let (sender, mut members) = watch::channel(members);
    members.mark_changed();
    tokio::spawn(poll_members(api.clone(), sender));

    let mut backend = Backend::new(api.clone());
    let mut runner = Runner {
        backend: &mut backend,
        options,
        workers: &workers,
        members,
        usage_sampler: UsageSampler::default(),
        sampled_at: Instant::now(),
        report,
    };
    let play = async {
        runner
            .backend
            .prepare(options, &workers.context, &info)
            .await?;
        let fleet = runner.backend.fleet.clone();
        let mut logins = LoginScheduler::new(options, &workers, api, &info, fleet);
        let has_players = runner.wait_for_joins(&mut logins, &mut show).await?;
        runner.start_measuring(has_players);
        if has_players {
            runner.measure(&mut logins, &mut show).await
        } else {
            Ok(())
        }
    };
    let played = stop.run_until_cancelled(play).await.unwrap_or(Ok(()));
    runner.sample();
    workers.finish()?;
    report.end(workers.sessions(), &workers.take_measurements());
    played.and(backend.clean_up().await.map_err(Into::into))
}

async fn poll_members(api: Authorized, members: watch::Sender<Vec<Member>>) {
    let mut api = OperatorServiceClient::new(api);
    loop {
        sleep(SAMPLE_EVERY / 2).await;
        let answer = timeout(SAMPLE_EVERY, api.list_members(ListMembersRequest {})).await;
        let listed = match answer {
            Ok(Ok(response)) => response.into_inner().members,
            _ => Vec::new(),
        };
        members.send_replace(listed);
    }
}

/// The main thread's state while bots play.
struct Runner<'a> {
    options: &'a Options,
    workers: &'a WorkerPool,
    backend: &'a mut Backend,
    /// Empty while the director does not answer.
    members: watch::Receiver<Vec<Member>>,
    usage_sampler: UsageSampler,
    sampled_at: Instant,
    report: &'a mut Report,
}

impl Runner<'_> {
    /// Moves towards `bots` bots and sleeps for one `STEP`. Returns whether it took a sample.
    async fn step(&mut self, logins: &mut LoginScheduler<'_>, bots: usize) -> anyhow::Result<bool> {
        if self.options.is_direct
            && self.members.has_changed()?
            && !self.members.borrow_and_update().is_empty()
        {
            self.workers
                .set_direct_addresses(&DirectAddresses::of(&self.members.borrow()));
        }
        ensure!(!self.workers.has_failed(), "a thread of bots has stopped");
        self.backend.check()?;
        logins.update(bots)?;
        sleep(STEP).await;
        let is_sample_due = self.sampled_at.elapsed() >= SAMPLE_EVERY;
        if is_sample_due {
            self.sample();
        }
        Ok(is_sample_due)
    }

    fn sample(&mut self) {
        let now = Instant::now();
        let seconds = (now - self.sampled_at).as_secs_f64();
        self.sampled_at = now;
        let servers = self.usage_sampler.read(&self.members.borrow(), seconds);
        self.report.sample(
            seconds,
            self.workers.sessions(),
            &self.workers.take_measurements(),
            servers,
        );
    }

    /// Lets the bots that the plan starts with join. Returns false if none could.
    async fn wait_for_joins(
        &mut self,
        logins: &mut LoginScheduler<'_>,
        show: &mut impl FnMut(&Progress),
    ) -> anyhow::Result<bool> {
        loop {
            if self
                .step(logins, self.options.plan.bots_at(Duration::ZERO))
                .await?
            {
                show(&Progress(self.report));
            }
            let sessions = self.workers.sessions();
            let is_late = self.workers.context.now_us() > logins.last_join_us() + JOIN_TIMEOUT_US;
            let has_players = sessions.join_ms.count() > 0 || logins.wanted == 0;
            let is_time = self
                .options
                .start_at
                .is_none_or(|at| at <= SystemTime::now());
            if (is_late || sessions.finished_logins() >= logins.wanted as u64)
                && (is_time || !has_players)
            {
                return Ok(has_players);
            }
        }
    }

    fn start_measuring(&mut self, has_players: bool) {
        self.sample();
        self.report.started_unix_s =
            has_players.then(|| throng_runtime::now().as_micros() as f64 / 1e6);
    }

    async fn measure(
        &mut self,
        logins: &mut LoginScheduler<'_>,
        show: &mut impl FnMut(&Progress),
    ) -> anyhow::Result<()> {
        let plan = &self.options.plan;
        self.backend.set_sail();
        let started = Instant::now();
        while started.elapsed() < plan.duration() {
            if self.step(logins, plan.bots_at(started.elapsed())).await? {
                show(&Progress(self.report));
            }
        }
        Ok(())
    }
}
