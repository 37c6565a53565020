//! The shell around the game API's logic: gateways' streams, the store, and the waiting of calls.

mod bots;
mod cluster;
mod erasing;
mod keeping;
mod public;

use crate::{Call, Found, Game, Issuer, Metrics, Outcome, Overseer, SearchStep};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use throng_rpc::NodeId;
use throng_rpc::cluster::{AttendResponse, LocateRequest, Trace};
use throng_rpc::v1::{IssueTicketRequest, IssueTicketResponse};
use throng_runtime::{Span, now_us, timed};
use throng_store::{Store, StoreError, call_span};
use tokio::sync::{mpsc, watch};
use tonic::{Code, Status};

/// How long a call waits for gateways that have yet to report, as when this director has just started.
const STARTING_PATIENCE: Duration = Duration::from_secs(3);
/// Several times the interval at which services list themselves, and read the list.
const LISTING_PATIENCE: Duration = Duration::from_secs(2);
const SEARCH_AGAIN_AFTER: Duration = Duration::from_millis(25);

type GatewayStream = mpsc::Sender<Result<AttendResponse, Status>>;

struct Wiring {
    game: Game,
    gateways: BTreeMap<NodeId, GatewayStream>,
}

#[derive(Clone)]
pub(crate) struct Api {
    overseer: Overseer,
    wiring: Arc<Mutex<Wiring>>,
    /// Raised whenever a call or a watcher may have got further.
    news: watch::Sender<()>,
    /// Held while facts are read from the store, or written to it.
    tally: Arc<tokio::sync::Mutex<keeping::Tally>>,
    issuer: Arc<Mutex<Issuer>>,
    store: Arc<dyn Store>,
    metrics: Metrics,
}

fn unavailable(error: StoreError) -> Status {
    Status::unavailable(error.to_string())
}

impl Api {
    pub(crate) fn new(
        id: NodeId,
        overseer: Overseer,
        issuer: Issuer,
        store: Arc<dyn Store>,
        metrics: Metrics,
    ) -> Self {
        let wiring = Wiring {
            game: Game::new(id, overseer.definition.clone(), rand::random()),
            gateways: BTreeMap::new(),
        };
        let (wiring, issuer) = (Arc::new(Mutex::new(wiring)), Arc::new(Mutex::new(issuer)));
        Self {
            overseer,
            wiring,
            news: watch::Sender::new(()),
            tally: Arc::default(),
            issuer,
            store,
            metrics,
        }
    }

    /// Calls the logic, and sends gateways what results. One that has stopped reading loses its stream.
    fn with_game<T>(&self, call: impl FnOnce(&mut Game) -> T) -> T {
        let Wiring { game, gateways } = &mut *self.wiring.lock().expect("no holder panics");
        let result = call(game);
        for (gateway, batch) in game.take_batches() {
            if gateways
                .get(&gateway)
                .is_some_and(|stream| stream.try_send(Ok(batch)).is_err())
            {
                tracing::warn!(gateway, "a gateway has stopped reading its stream");
                gateways.remove(&gateway);
                game.link_closed(now_us(), gateway);
            }
        }
        result
    }

    async fn until<T>(&self, mut has_come: impl FnMut(&mut Game) -> Option<T>) -> T {
        let mut news = self.news.subscribe();
        loop {
            if let Some(result) = self.with_game(&mut has_come) {
                return result;
            }
            news.changed().await.expect("this holds the sender");
        }
    }

    async fn until_all_have_reported(&self) {
        _ = tokio::time::timeout(
            STARTING_PATIENCE,
            self.until(|game| game.has_heard_all().then_some(())),
        )
        .await;
    }

    /// Tries `plan` again if it may have failed only because this director is behind the store or a gateway.
    pub(crate) async fn plan<T>(
        &self,
        plan: impl Fn(&mut Game, u64) -> Result<T, Status>,
    ) -> Result<T, Status> {
        match self.with_game(|game| plan(game, now_us())) {
            Err(status)
                if matches!(
                    status.code(),
                    Code::NotFound | Code::AlreadyExists | Code::Unavailable
                ) =>
            {
                if let Err(error) = self.catch_up(&mut *self.tally.lock().await).await {
                    tracing::debug!(%error, "planning a call without the newest facts");
                }
                self.until_all_have_reported().await;
                self.with_game(|game| plan(game, now_us()))
            }
            planned => planned,
        }
    }

    pub(crate) fn authorities(&self) -> BTreeSet<NodeId> {
        self.with_game(|game| game.authorities())
    }

    async fn search(&self, request: &LocateRequest, allows_partial: bool) -> Result<Found, Status> {
        let mut search =
            self.with_game(|game| game.begin_search(now_us(), request.clone(), allows_partial));
        loop {
            let answers = self
                .overseer
                .locate(&search.request, &search.authorities)
                .await;
            match self.with_game(|game| game.advance_search(now_us(), &mut search, answers))? {
                SearchStep::Done(found) => return Ok(found),
                SearchStep::AskNow => {}
                SearchStep::AskLater => tokio::time::sleep(SEARCH_AGAIN_AFTER).await,
            }
        }
    }

    async fn finish(&self, mut call: Call) -> Result<Outcome, Status> {
        self.until(|game| game.progress(now_us(), &mut call)).await
    }

    /// A write that needs no store.
    async fn command(
        &self,
        plan: impl Fn(&mut Game, u64) -> Result<Call, Status>,
    ) -> Result<Outcome, Status> {
        self.finish(self.plan(plan).await?).await
    }

    /// A write that changes the facts. It is planned on the store's, so that directors see each other's writes.
    async fn decree<T>(
        &self,
        plan: impl FnOnce(&mut Game, u64) -> Result<(Call, T), Status>,
    ) -> Result<(Outcome, T), Status> {
        self.until_all_have_reported().await;
        let mut tally = self.tally.lock().await;
        self.catch_up(&mut tally).await.map_err(unavailable)?;
        let (mut call, more) = self.with_game(|game| plan(game, now_us()))?;
        self.store.merge(&call.facts).await.map_err(unavailable)?;
        let facts = std::mem::take(&mut call.facts);
        self.with_game(|game| game.learn(now_us(), facts.clone()));
        drop(tally);
        let outcome = self.finish(call).await?;
        self.store.erase(&facts).await.map_err(unavailable)?;
        Ok((outcome, more))
    }

    pub(crate) async fn ticket(
        &self,
        request: IssueTicketRequest,
    ) -> Result<IssueTicketResponse, Status> {
        let (mut applicant, world) = (
            self.plan(|game, now_us| game.admit(now_us, &request))
                .await?,
            request.world,
        );
        // A gateway that has only just become ready is not in this director's list yet.
        _ = tokio::time::timeout(LISTING_PATIENCE, self.overseer.until_a_gateway_is_listed()).await;
        self.look_up_bot(&mut applicant).await?;
        let character = applicant.character;
        let (record, session) = tokio::join!(
            timed(self.store.record(world, character)),
            timed(self.store.session(world, character))
        );
        let issued = match (&record.1, &session.1) {
            (Err(error), _) | (_, Err(error)) => Err(unavailable(error.clone())),
            (Ok(record), Ok(session)) => {
                applicant.last_login = applicant
                    .last_login
                    .max(record.as_ref().map_or(0, |record| record.epoch().login));
                applicant.playing_on = session.map(|epoch| epoch.gateway);
                let gateways = self.overseer.topology.borrow().gateways();
                self.issuer
                    .lock()
                    .expect("no holder panics")
                    .issue(now_us(), &applicant, &gateways)
            }
        };
        self.metrics.tickets.inc_by(issued.is_ok().into());
        let trace = Trace::of_login(
            character,
            issued
                .as_ref()
                .map_or_else(|_| rand::random(), |&(_, login)| login),
        );
        let failure = issued.as_ref().err().map(Status::message);
        tracing::debug!(
            character,
            failure,
            trace_id = trace.id(),
            "asked for a ticket"
        );
        let spans = [
            Span::root(trace, "login", record.0.start..now_us())
                .about(character)
                .failing(failure),
            call_span(&*self.store, trace, "record", &record),
            call_span(&*self.store, trace, "session", &session),
        ];
        spans
            .into_iter()
            .for_each(|span| _ = self.metrics.tracer.emit(span));
        issued.map(|(ticket, _)| ticket)
    }
}
