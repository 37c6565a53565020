//! What stands in for the director's shell, and for a game's backend that calls it.

use super::agenda::{Happening, Work};
use super::gateways::AtGateway;
use super::network::REFRESH_US;
use super::{Cluster, Sabotage};
use rand::RngExt;
use std::collections::BTreeMap;
use throng_authority::Order;
use throng_director::{Call, Found, Game, Inquiry, Outcome, Reading, Search, SearchStep, place};
use throng_ownership::NodeId;
use throng_rpc::cluster::{AttendRequest, Sighting};
use throng_store::{Recollection, Topology};
use tonic::Status;

const REFRESHES_PER_ROUND: u32 = 8;

#[derive(Default)]
pub(crate) struct Director {
    /// It crashes at its next refresh, and a new one starts when this is cleared.
    pub(crate) is_down: bool,
    pub(crate) running: Option<Running>,
    recollection: Recollection,
    pub(super) topology: Topology,
    refreshes: u32,
}

pub(crate) struct Running {
    pub(crate) id: NodeId,
    pub(crate) game: Game,
    /// Which store it has read, how far, and how far it has written its own facts to that.
    store: u64,
    read: u64,
    written: u64,
}

/// A call that a director has begun.
pub(crate) struct Begun(NodeId, Call);

fn is_down<T>() -> Result<T, Status> {
    Err(Status::unavailable("the director or the store is down"))
}

impl Cluster {
    pub(crate) fn can_issue_tickets(&self) -> bool {
        let is_up =
            !self.store.is_down && !self.director.is_down && self.director.running.is_some();
        is_up && !self.director.topology.gateways().is_empty()
    }

    /// Whether the store, the director or any running gateway has ever learned a fact.
    pub(crate) fn has_any_facts(&self) -> bool {
        let of_director = self
            .director
            .running
            .iter()
            .map(|running| running.game.facts());
        let of_gateways = self
            .gateways()
            .into_iter()
            .map(|id| self.gateways[&id].logic.facts());
        of_director
            .chain(of_gateways)
            .chain([&self.store.facts])
            .any(|facts| facts.changes() > 0)
    }

    pub(super) fn director_id(&self) -> Option<NodeId> {
        self.director.running.as_ref().map(|running| running.id)
    }

    pub(crate) fn with_game<T>(
        &mut self,
        call: impl FnOnce(&mut Game, u64) -> Result<T, Status>,
    ) -> Result<T, Status> {
        let Some((id, now_us)) = self.director_id().map(|id| (id, self.clock_us(id))) else {
            return is_down();
        };
        let game = &mut self.director.running.as_mut().unwrap().game;
        let result = call(game, now_us);
        for (gateway, batch) in game.take_batches() {
            if let Some(stream) = self.network.stream(id, gateway) {
                self.post(
                    id,
                    gateway,
                    Work::Gateway(AtGateway::Errands(stream, batch)),
                );
            }
        }
        result
    }

    fn tell_game(&mut self, call: impl FnOnce(&mut Game, u64)) {
        _ = self.with_game(|game, now_us| {
            call(game, now_us);
            Ok(())
        });
    }

    pub(super) fn refresh_director(&mut self) {
        self.agenda.after(REFRESH_US, Happening::AtDirector);
        match (self.director_id(), self.director.is_down) {
            (None, true) => return,
            (Some(id), true) => {
                self.director.running = None;
                return self.kill(id);
            }
            (None, false) => {
                let id = self.new_server();
                let game = Game::new(id, self.definition.clone(), self.rng.random());
                self.director.running = Some(Running {
                    id,
                    game,
                    store: 0,
                    read: 0,
                    written: 0,
                });
            }
            (Some(_), false) => self.check_director_streams(),
        }
        self.exchange_facts();
        for (world, character) in self
            .with_game(|game, now_us| Ok(game.poll(now_us)))
            .unwrap()
        {
            let checkpoint = self.store.records.get(&(world, character)).cloned();
            self.tell_game(|game, now_us| game.mourn(now_us, character, checkpoint));
        }
        self.store.erase();
        let director = &mut self.director;
        let Some(shown) = self.store.refresh(self.agenda.now_us(), 0, None) else {
            return;
        };
        (director.topology, director.refreshes) =
            (director.recollection.refresh(shown), director.refreshes + 1);
        director
            .running
            .as_mut()
            .unwrap()
            .game
            .follow(&director.topology);
        if self.setup.places_zones && director.refreshes.is_multiple_of(REFRESHES_PER_ROUND) {
            self.store.assignments = place(&director.topology);
        }
    }

    fn exchange_facts(&mut self) {
        let Some(id) = self
            .director_id()
            .filter(|&id| self.store.is_reached_by(id))
        else {
            return;
        };
        let began_at_us = self.clock_us(id);
        let running = self.director.running.as_mut().unwrap();
        let store = &mut self.store;
        let name = *store.name.get_or_insert(self.agenda.now_us());
        if std::mem::replace(&mut running.store, name) != name
            || running.game.is_outdated(began_at_us)
        {
            (running.read, running.written) = (0, 0);
        }
        let read = std::mem::replace(&mut running.read, store.facts.changes());
        let news: Vec<_> = store
            .facts
            .since(read)
            .map(|(fact, _)| fact.clone())
            .collect();
        let keys = (read == 0).then(|| news.iter().map(|fact| fact.key()).collect());
        running.game.learn(began_at_us, news);
        running.game.reconcile(
            began_at_us,
            Reading {
                began_at_us,
                store_began_at_us: name,
                horizon_us: store.horizon_us,
                keys,
            },
        );
        let written = std::mem::replace(&mut running.written, running.game.facts().changes());
        running
            .game
            .facts()
            .since(written)
            .for_each(|(fact, _)| _ = store.facts.merge(fact.clone()));
        running
            .game
            .take_expired()
            .iter()
            .for_each(|fact| store.forget(fact));
        self.tell_game(|_, _| ());
    }

    pub(super) fn check_director_streams(&mut self) {
        for gateway in self
            .network
            .close_broken_streams(self.now_us(), self.director_id().unwrap())
        {
            self.tell_game(|game, now_us| game.link_closed(now_us, gateway));
        }
    }

    pub(super) fn link_to_director(&mut self, gateway: NodeId) {
        if let Some(id) = self
            .director_id()
            .filter(|&id| self.network.stream(gateway, id).is_none())
        {
            self.network.open_stream(gateway, id, self.rng.random());
            self.gateways
                .get_mut(&gateway)
                .unwrap()
                .logic
                .director_opened(id);
            self.tell_game(|game, now_us| game.link_opened(now_us, gateway));
        }
    }

    pub(super) fn report(
        &mut self,
        id: NodeId,
        gateway: NodeId,
        stream: u64,
        batch: AttendRequest,
    ) {
        if self.network.stream(id, gateway) == Some(stream) {
            self.tell_game(|game, now_us| game.receive(now_us, gateway, batch));
        }
    }

    pub(crate) fn begin(
        &mut self,
        plan: impl FnOnce(&mut Game, u64) -> Result<Call, Status>,
    ) -> Result<Begun, Status> {
        self.exchange_facts();
        let mut call = self.with_game(plan)?;
        if !call.facts.is_empty() && self.store.is_down {
            return is_down();
        }
        std::mem::take(&mut call.facts)
            .into_iter()
            .for_each(|fact| _ = self.store.facts.merge(fact));
        self.exchange_facts();
        Ok(Begun(self.director_id().unwrap(), call))
    }

    pub(crate) fn progress(
        &mut self,
        Begun(id, call): &mut Begun,
    ) -> Option<Result<Outcome, Status>> {
        let is_same = self.director_id() == Some(*id);
        self.with_game(|game, now_us| {
            if is_same {
                game.progress(now_us, call).transpose()
            } else {
                is_down()
            }
        })
        .transpose()
    }

    /// Makes a write, and runs until it has ended.
    pub(crate) fn call(
        &mut self,
        plan: impl FnOnce(&mut Game, u64) -> Result<Call, Status>,
    ) -> Result<Outcome, Status> {
        let mut begun = self.begin(plan)?;
        loop {
            match self.progress(&mut begun) {
                Some(outcome) => return outcome,
                None => self.run(0.002),
            }
        }
    }

    /// Does to a character what the game's backend might, without waiting.
    pub(crate) fn order(&mut self, character: u64, order: &Order) {
        self.begin(|game, now_us| game.order(now_us, character, order))
            .unwrap();
    }

    /// Asks the hosts that the director can reach. None if the search must go on later.
    pub(crate) fn advance(&mut self, search: &mut Search) -> Result<Option<Found>, Status> {
        let Some(director) = self.director_id() else {
            return is_down();
        };
        loop {
            let mut answers = BTreeMap::new();
            for (&id, host) in self
                .hosts
                .iter()
                .filter(|&(&id, _)| !self.network.is_silent(director, id))
            {
                let mut answer = host
                    .logic
                    .locate(self.clock_us(id), search.request.clone())
                    .read();
                if let Some(Sabotage::Locating) = self.setup.sabotage {
                    answer.distant_sightings.clear();
                }
                answers.insert(id, answer);
            }
            match self.with_game(|game, now_us| game.advance_search(now_us, search, answers))? {
                SearchStep::Done(found) => return Ok(Some(found)),
                SearchStep::AskNow => {}
                SearchStep::AskLater => return Ok(None),
            }
        }
    }

    pub(crate) fn begin_search<T>(
        &mut self,
        inquiry: &Inquiry<T>,
        allows_partial: bool,
    ) -> Result<Search, Status> {
        self.with_game(|game, now_us| {
            Ok(game.begin_search(now_us, inquiry.locate.clone(), allows_partial))
        })
    }

    /// Runs until the hosts' answers are whole, and also returns those.
    pub(crate) fn inquire<T>(
        &mut self,
        plan: impl FnOnce(&mut Game, u64) -> Result<Inquiry<T>, Status>,
    ) -> Result<(Inquiry<T>, Vec<Sighting>), Status> {
        let inquiry = self.with_game(plan)?;
        let mut search = self.begin_search(&inquiry, false)?;
        loop {
            match self.advance(&mut search)? {
                Some(found) => return Ok((inquiry, found.sightings)),
                None => self.run(0.025),
            }
        }
    }
}
