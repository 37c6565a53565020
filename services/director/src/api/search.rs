//! A `Search` gathers the hosts' answers to a pose query until they are complete.
//!
//! Gateways say which hosts know where their characters are, and name a dead or silent host until
//! its last character has another. So the answers are complete once those hosts have all answered,
//! and a search that meets a failure waits for the failover.
//!
//! Only the hosts that have lately had the query's characters or squares are asked. All are asked
//! while that is in doubt.

use crate::game::Game;
use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use throng_domain::messages::{PoseAnswer, PoseQuery, PoseSample};
use throng_domain::{CharacterId, Duration, Epoch, HostId, WorldTime};
use tonic::Status;

/// Outlasts an NPC's failover, and a dead gateway's stay in the list of members.
const SEARCH_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Search {
    /// What to ask next.
    pub request: PoseQuery,
    /// The hosts to ask.
    pub hosts: BTreeSet<HostId>,
    /// Those of them to wait for.
    pub authorities: BTreeSet<HostId>,
    /// A character was not where its gateway had said, so every host is asked from now on.
    asks_all: bool,
    first_request: PoseQuery,
    allows_partial: bool,
    /// Whether stored NPCs had yet to return to their zones when the hosts were asked.
    is_early: bool,
    gives_up_at: WorldTime,
    /// What the first round found, once a second round is needed.
    first_round: Option<Found>,
    /// Each host's first answer about the past, which it may have forgotten by the end of a
    /// failover.
    past: BTreeMap<HostId, Vec<PoseSample>>,
}

#[derive(Default)]
pub struct Found {
    pub samples: Vec<PoseSample>,
    pub is_partial: bool,
}

pub enum SearchStep {
    Done(Found),
    AskNow,
    /// Something is failing over. Ask again after [`crate::timing::SEARCH_AGAIN_AFTER`].
    AskLater,
}

/// The characters that were in a world before `time`, but have samples only from after it.
fn without_a_past(samples: &[PoseSample], time: WorldTime) -> BTreeSet<CharacterId> {
    let mut characters: BTreeSet<_> = samples
        .iter()
        .filter(|sample| sample.ghost.epoch.follows_a_zone())
        .map(|sample| sample.ghost.character)
        .collect();
    for sample in samples {
        if sample.published_at <= time {
            characters.remove(&sample.ghost.character);
        }
    }
    characters
}

impl Game {
    pub fn begin_search(&self, now: WorldTime, request: PoseQuery, allows_partial: bool) -> Search {
        let mut search = Search {
            first_request: request.clone(),
            request,
            hosts: BTreeSet::new(),
            authorities: BTreeSet::new(),
            asks_all: false,
            allows_partial,
            is_early: self.awaits_stored_npcs(),
            gives_up_at: now + SEARCH_TIMEOUT,
            first_round: None,
            past: BTreeMap::new(),
        };
        self.choose_hosts(now, &mut search);
        search
    }

    /// Chooses whom to ask for `search.request`, as things stand now.
    fn choose_hosts(&self, now: WorldTime, search: &mut Search) {
        if search.asks_all || !self.knows_all_locations(now) {
            search.authorities = self.authorities();
            search.hosts = search.authorities.clone();
            search.hosts.extend(&self.hosts);
            return;
        }
        let locations = &self.sessions.locations;
        let squares = search.request.squares(self.layout.grid());
        search.hosts = squares.map_or_else(BTreeSet::new, |all| locations.hosts_in(now, all));
        for &character in &search.request.characters {
            search.hosts.extend(locations.hosts_of(now, character));
        }
        let hosts = search.hosts.iter().copied();
        search.authorities = hosts.filter(|&host| self.is_authority(host)).collect();
    }

    /// Whether a character that the request names is in a world, but no host that was asked has
    /// published it around the time.
    fn misses_someone(&self, search: &Search, answers: &BTreeMap<HostId, PoseAnswer>) -> bool {
        let samples = answers.values().flat_map(|answer| &answer.samples);
        let found: BTreeSet<_> = samples.map(|sample| sample.ghost.character).collect();
        let mut named = search.request.characters.iter();
        named.any(|&id| !found.contains(&id) && self.sessions.live(id).is_some())
    }

    /// Takes the answers to `search.request`, of the hosts that gave one.
    pub fn advance_search(
        &self,
        now: WorldTime,
        search: &mut Search,
        answers: BTreeMap<HostId, PoseAnswer>,
    ) -> Result<SearchStep, Status> {
        let awaited = mem::take(&mut search.authorities);
        let asked = mem::take(&mut search.hosts);
        self.choose_hosts(now, search);
        let is_answered = awaited
            .union(&search.authorities)
            .all(|host| answers.contains_key(host));
        let is_complete = is_answered && self.has_heard_all() && !search.is_early;
        search.is_early = self.awaits_stored_npcs();
        let first_round = search.first_round.take();
        let is_first_round = first_round.is_none();
        if !is_complete && !search.allows_partial {
            if now >= search.gives_up_at {
                let culprit = if is_answered && !self.hosts.is_empty() {
                    "a gateway"
                } else {
                    "a zone host"
                };
                return Err(Status::unavailable(format!(
                    "{culprit} does not answer, so characters may be missing"
                )));
            }
            if search.request.time.is_some() && is_first_round {
                for (host, answer) in answers {
                    search.past.entry(host).or_insert(answer.samples);
                }
            }
            search.request = search.first_request.clone();
            self.choose_hosts(now, search);
            return Ok(SearchStep::AskLater);
        }
        let has_asked_all = || self.hosts.iter().all(|host| asked.contains(host));
        if !search.asks_all && self.misses_someone(search, &answers) && !has_asked_all() {
            search.asks_all = true;
            search.first_round = first_round;
            self.choose_hosts(now, search);
            return Ok(SearchStep::AskNow);
        }

        let mut found = first_round.unwrap_or_default();
        found.is_partial |= !is_complete;
        if is_first_round {
            found
                .samples
                .extend(search.past.values().flatten().cloned());
        }
        let mut stale = Vec::new();
        for answer in answers.into_values() {
            found.samples.extend(answer.samples);
            stale.extend(answer.stale_samples);
        }
        self.drop_superseded(&mut stale, &found.samples);
        let mut unsure: BTreeSet<_> = stale.iter().map(|sample| sample.ghost.character).collect();
        if let Some(time) = search.request.time {
            unsure.extend(without_a_past(&found.samples, time));
        }
        for named in &search.request.characters {
            unsure.remove(named);
        }
        if is_first_round && !unsure.is_empty() {
            // Another host may have these characters outside the area. Asked by id, it will say so.
            unsure.extend(&search.request.characters);
            search.request.characters = Vec::from_iter(unsure);
            search.request.area = None;
            search.first_round = Some(found);
            self.choose_hosts(now, search);
            return Ok(SearchStep::AskNow);
        }
        found.samples.extend(stale);
        Ok(SearchStep::Done(found))
    }

    /// Keeps a stale sample only if its character is still in a world, and `samples` has none of
    /// that character from the same epoch or a later one.
    fn drop_superseded(&self, stale: &mut Vec<PoseSample>, samples: &[PoseSample]) {
        if stale.is_empty() {
            return;
        }
        let mut newest = BTreeMap::<CharacterId, Epoch>::new();
        for PoseSample { ghost, .. } in samples {
            let epoch = newest.entry(ghost.character).or_default();
            *epoch = ghost.epoch.max(*epoch);
        }
        stale.retain(|PoseSample { ghost, .. }| {
            let newest = newest.get(&ghost.character);
            self.sessions.live(ghost.character).is_some()
                && newest.is_none_or(|&epoch| epoch < ghost.epoch)
        });
    }
}
