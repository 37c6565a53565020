//! The course of a run: fetch the world, let the bots join, measure, and report.

use crate::backend::Backend;
use crate::crew::Crew;
use crate::roster::Roster;
use crate::servers::{Census, detours};
use crate::{Plan, Progress, Report, Scenario, Shard};
use anyhow::{anyhow, ensure};
use std::num::NonZero;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};
use throng_movement::{CustomModes, World};
use throng_rpc::cluster::operator_service_client::OperatorServiceClient;
use throng_rpc::cluster::{ListMembersRequest, Member};
use throng_rpc::v1::GetWorldRequest;
use throng_rpc::v1::game_service_client::GameServiceClient;
use throng_rpc::{Authorized, MAIN_WORLD, Tokens};
use throng_runtime::Tracer;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tonic::{Code, Status};

/// How long a cluster that is still starting is waited for.
const UNAVAILABLE_PATIENCE: Duration = Duration::from_secs(6);
/// How long the last bots have to join, once all have asked for their tickets.
const JOIN_TIMEOUT_US: u64 = 15_000_000;
const STEP: Duration = Duration::from_millis(10);
const SAMPLE_EVERY: Duration = Duration::from_secs(1);
/// Open files that the process needs besides its bots' sockets.
const SPARE_FILES: u64 = 256;

#[derive(Clone)]
pub struct Options {
    /// The director's API, as a URL or `host:port`.
    pub api: String,
    pub api_tokens: Tokens,
    pub plan: Plan,
    pub shard: Shard,
    /// Measuring starts no sooner.
    pub start_at: Option<SystemTime>,
    /// The run's bots are this character and those that follow it.
    pub first_character: u64,
    /// Returning bots continue where they left, instead of being spread afresh.
    pub keep_positions: bool,
    /// Every bot has a name, as those of `game` always do.
    pub has_names: bool,
    /// How many NPCs walk about, and how many stand, over all shards.
    pub npcs: usize,
    pub idle_npcs: usize,
    /// Bots reach gateways at their addresses inside the cluster.
    pub is_direct: bool,
    pub modes: CustomModes,
    pub threads: NonZero<usize>,
    pub tracer: Tracer,
    /// Of moves.
    pub traced_share: f64,
}

/// Plays until the plan is over or `stop`, on this thread and `options.threads` more.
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
    let files = bots as u64 + SPARE_FILES;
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
    let mut report = Report::of(options);
    let named = |status: Status| {
        anyhow!(
            "the API at {}: {}",
            options.api,
            throng_rpc::explain(&status)
        )
    };
    runtime
        .block_on(conduct(options, stop, &mut report, show))
        .map_err(|error| error.downcast().map_or_else(|other| other, named))?;
    runtime.shutdown_background();
    report.judge(&options.plan.thresholds);
    Ok(report)
}

async fn conduct(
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
                .get_world(GetWorldRequest { world: MAIN_WORLD })
                .await
        };
        let world =
            throng_rpc::collect_world(patiently(open).await?.into_inner(), |part| part).await?;
        Ok::<_, Status>((
            world,
            members
                .list_members(ListMembersRequest {})
                .await?
                .into_inner()
                .members,
        ))
    };
    let Some(((info, baked), members)) = stop.run_until_cancelled(download).await.transpose()?
    else {
        return Ok(());
    };
    let mut crew = Crew::start(options, Arc::new(World::load_with(&baked, &options.modes)?))?;
    drop(baked);
    report.begin(&info);
    let (sender, mut members) = watch::channel(members);
    members.mark_changed();
    tokio::spawn(keep_listing(api.clone(), sender));

    let mut course = Course {
        options,
        crew: &crew,
        members,
        census: Census::default(),
        sampled_at: Instant::now(),
        report,
    };
    let backend = Backend::new(api.clone());
    if options
        .plan
        .groups
        .iter()
        .any(|group| group.scenario == Scenario::Game)
    {
        tokio::spawn(backend.clone().referee(crew.shared.clone()));
    }
    let mut roster = Roster::new(options, &crew, api, &info);
    let play = async {
        backend.populate(options, &crew.shared.world, &info).await?;
        let has_players = course.gather(&mut roster, &mut show).await?;
        course.start_measuring(has_players);
        if has_players {
            course.measure(&mut roster, &mut show).await
        } else {
            Ok(())
        }
    };
    let played = stop.run_until_cancelled(play).await.unwrap_or(Ok(()));
    course.sample();
    drop(roster);
    crew.finish()?;
    report.end(crew.roll(), &crew.take_measures());
    played.and(backend.clear().await.map_err(Into::into))
}

async fn keep_listing(api: Authorized, members: watch::Sender<Vec<Member>>) {
    let mut api = OperatorServiceClient::new(api);
    loop {
        sleep(SAMPLE_EVERY / 2).await;
        let answer = timeout(SAMPLE_EVERY, api.list_members(ListMembersRequest {})).await;
        members.send_replace(
            answer
                .ok()
                .and_then(Result::ok)
                .map(|answer| answer.into_inner().members)
                .unwrap_or_default(),
        );
    }
}

struct Course<'a> {
    options: &'a Options,
    crew: &'a Crew,
    /// Empty while the director does not answer.
    members: watch::Receiver<Vec<Member>>,
    census: Census,
    sampled_at: Instant,
    report: &'a mut Report,
}

impl Course<'_> {
    /// Returns whether a second has passed, and been sampled.
    async fn step(&mut self, roster: &mut Roster<'_>, bots: usize) -> anyhow::Result<bool> {
        if self.options.is_direct
            && self.members.has_changed()?
            && !self.members.borrow_and_update().is_empty()
        {
            self.crew.detour(&detours(&self.members.borrow()));
        }
        ensure!(!self.crew.has_failed(), "a thread of bots has stopped");
        roster.keep(bots)?;
        sleep(STEP).await;
        Ok((self.sampled_at.elapsed() >= SAMPLE_EVERY)
            .then(|| self.sample())
            .is_some())
    }

    fn sample(&mut self) {
        let seconds = std::mem::replace(&mut self.sampled_at, Instant::now())
            .elapsed()
            .as_secs_f64();
        let servers = self.census.read(&self.members.borrow(), seconds);
        self.report.sample(
            seconds,
            self.crew.roll(),
            &self.crew.take_measures(),
            servers,
        );
    }

    /// Lets the bots that the plan starts with join. Returns false if none could.
    async fn gather(
        &mut self,
        roster: &mut Roster<'_>,
        show: &mut impl FnMut(&Progress),
    ) -> anyhow::Result<bool> {
        loop {
            if self
                .step(roster, self.options.plan.bots_at(Duration::ZERO))
                .await?
            {
                show(&Progress(self.report));
            }
            let (roll, is_late) = (
                self.crew.roll(),
                self.crew.shared.now_us() > roster.last_join_us() + JOIN_TIMEOUT_US,
            );
            let has_players = roll.join_ms.count() > 0 || roster.wanted == 0;
            let is_time = self
                .options
                .start_at
                .is_none_or(|at| at <= SystemTime::now());
            if (is_late || roll.settled() >= roster.wanted as u64) && (is_time || !has_players) {
                return Ok(has_players);
            }
        }
    }

    fn start_measuring(&mut self, has_players: bool) {
        self.sample();
        self.report.started_unix_s = has_players.then(|| throng_runtime::now_us() as f64 / 1e6);
    }

    async fn measure(
        &mut self,
        roster: &mut Roster<'_>,
        show: &mut impl FnMut(&Progress),
    ) -> anyhow::Result<()> {
        let (plan, started) = (&self.options.plan, Instant::now());
        while started.elapsed() < plan.duration() {
            if self.step(roster, plan.bots_at(started.elapsed())).await? {
                show(&Progress(self.report));
            }
        }
        Ok(())
    }
}

/// Repeats a call for a while if the cluster is not ready for it.
pub(crate) async fn patiently<T, F: Future<Output = Result<T, Status>>>(
    call: impl Fn() -> F,
) -> Result<T, Status> {
    let started = Instant::now();
    loop {
        match timeout(UNAVAILABLE_PATIENCE, call())
            .await
            .unwrap_or(Err(Status::unavailable("it does not answer")))
        {
            Err(status)
                if status.code() == Code::Unavailable
                    && started.elapsed() < UNAVAILABLE_PATIENCE =>
            {
                sleep(5 * STEP).await
            }
            result => return result,
        }
    }
}
