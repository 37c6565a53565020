//! These methods carry any call of the game API through its steps, as a director's gRPC service
//! does. `backend.rs` has a short form for each usual call.

use crate::cluster::Cluster;
use crate::nodes::director::{PendingCall, RunningDirector};
use crate::setup::PlantedBug;
use crate::traffic::Link;
use std::collections::BTreeMap;
use throng_director::timing::SEARCH_AGAIN_AFTER;
use throng_director::{Call, Found, Game, Outcome, PendingQuery, Search, SearchStep};
use throng_domain::messages::{PoseAnswer, PoseSample};
use throng_domain::{DirectorId, HostId, WorldTime};
use throng_rpc::cluster::{LocateRequest, LocateResponse};
use throng_rpc::{MAX_MESSAGE_BYTES, Message};
use tonic::Status;

fn unavailable() -> Status {
    Status::unavailable("the director or the store is down")
}

fn require(director: &mut Option<RunningDirector>) -> Result<&mut RunningDirector, Status> {
    director.as_mut().ok_or_else(unavailable)
}

/// Writes.
impl Cluster {
    /// Calls the director's game with the director's own time. Fails if no director runs.
    pub fn with_game<T>(
        &mut self,
        call: impl FnOnce(&mut Game, WorldTime) -> Result<T, Status>,
    ) -> Result<T, Status> {
        require(&mut self.director.running)?.with_game(&mut self.network, call)
    }

    /// Makes a write, and runs until it has been answered.
    pub fn call(
        &mut self,
        plan: impl FnOnce(&mut Game, WorldTime) -> Result<Call, Status>,
    ) -> Result<Outcome, Status> {
        let mut pending = self.begin_call(plan)?;
        loop {
            match self.poll_call(&mut pending) {
                Some(outcome) => return outcome,
                None => self.run(0.002),
            }
        }
    }

    /// Makes a write, and does not wait for its answer.
    pub fn begin_call(
        &mut self,
        plan: impl FnOnce(&mut Game, WorldTime) -> Result<Call, Status>,
    ) -> Result<PendingCall, Status> {
        let director = require(&mut self.director.running)?;
        director.sync_registry(&mut self.network, &mut self.store);
        let mut call = director.with_game(&mut self.network, plan)?;
        if !call.entries.is_empty() && self.store.is_down {
            return Err(unavailable());
        }
        for entry in call.entries.drain(..) {
            self.store.registry.merge(entry);
        }
        director.sync_registry(&mut self.network, &mut self.store);
        Ok(PendingCall {
            director: director.id,
            call,
        })
    }

    /// None while the call goes on. It fails if its director has crashed.
    pub fn poll_call(&mut self, pending: &mut PendingCall) -> Option<Result<Outcome, Status>> {
        if self.director.id() != Some(pending.director) {
            return Some(Err(unavailable()));
        }
        self.with_game(|game, now| game.progress(now, &mut pending.call).transpose())
            .transpose()
    }
}

/// Queries and casts.
impl Cluster {
    /// Begins a query or a cast, and runs until the hosts have given all the poses that it needs.
    pub fn gather_poses<T>(
        &mut self,
        plan: impl FnOnce(&mut Game, WorldTime) -> Result<PendingQuery<T>, Status>,
    ) -> Result<(PendingQuery<T>, Vec<PoseSample>), Status> {
        let query = self.with_game(plan)?;
        let mut search = self.begin_search(&query, false)?;
        loop {
            match self.advance_search(&mut search)? {
                Some(found) => return Ok((query, found.samples)),
                None => self.run(SEARCH_AGAIN_AFTER.as_secs_f64()),
            }
        }
    }

    pub fn begin_search<T>(
        &mut self,
        query: &PendingQuery<T>,
        allows_partial: bool,
    ) -> Result<Search, Status> {
        self.with_game(|game, now| Ok(game.begin_search(now, query.poses.clone(), allows_partial)))
    }

    /// None if the search must go on later.
    pub fn advance_search(&mut self, search: &mut Search) -> Result<Option<Found>, Status> {
        let director = self.director.id().ok_or_else(unavailable)?;
        loop {
            let answers = self.ask_hosts(director, search);
            match self.with_game(|game, now| game.advance_search(now, search, answers))? {
                SearchStep::Done(found) => return Ok(Some(found)),
                SearchStep::AskNow => {}
                SearchStep::AskLater => return Ok(None),
            }
        }
    }

    /// Each host that the director asks, and can reach, answers at once.
    fn ask_hosts(&mut self, director: DirectorId, search: &Search) -> BTreeMap<HostId, PoseAnswer> {
        let mut answers = BTreeMap::new();
        for &id in &search.hosts {
            let Some(host) = self.hosts.get(&id) else {
                continue;
            };
            if self.network.is_silent(director, id) {
                continue;
            }
            let request = LocateRequest::from(search.request.clone());
            let now = self.network.clock(id);
            let traffic = &mut self.network.traffic;
            traffic.count(Link::DirectorToHost, request.encoded_len());
            let excerpt = host.router.locate(now, request.into());
            let response = LocateResponse::from(excerpt.read());
            let bytes = response.encoded_len();
            assert!(bytes <= MAX_MESSAGE_BYTES);
            traffic.count(Link::HostToDirector, bytes);
            let mut answer = PoseAnswer::from(response);
            if self.setup.planted_bug == Some(PlantedBug::NoStalePoses) {
                answer.stale_samples.clear();
            }
            answers.insert(id, answer);
        }
        answers
    }
}
