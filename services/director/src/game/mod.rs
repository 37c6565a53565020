//! The logic of the game API. Requests, gateways' reports and the time go in; facts and errands for gateways come out.

mod calls;
mod characters;
mod checks;
mod cold_start;
mod effects;
mod errands;
mod freshness;
mod inquiries;
mod journal;
mod repeats;
mod roll;
mod scenery;
mod search;
mod sightings;
mod view_log;

pub use calls::{Call, Outcome};
pub use freshness::Reading;
pub use inquiries::{Inquiry, Selection, Sweep};
pub use journal::Watcher;
pub use search::{Found, Search, SearchStep};

use crate::Definition;
use cold_start::ColdStart;
use errands::Errands;
use journal::Journal;
use rand::SeedableRng;
use rand::rngs::StdRng;
use repeats::Identity;
use roll::Roll;
use std::collections::{BTreeMap, BTreeSet};
use throng_authority::Character;
use throng_ownership::{NodeId, Record};
use throng_rpc::cluster::fact_key::Kind;
use throng_rpc::cluster::{AttendRequest, AttendResponse, Fact, Notice, Role, Seat};
use throng_rpc::v1::{Event, EventKind, WatchRequest, WatchResponse};
use throng_rpc::{BatchSize, Facts};
use throng_store::Topology;
use throng_worlds::Worlds;
use tonic::Status;
use view_log::ViewLog;

const EXPIRE_US: u64 = 10_000_000;

#[derive(Default)]
struct Link {
    /// The last change of the facts that it has been sent.
    told: u64,
    /// The last notice that it has sent, if it waits to hear so.
    unacknowledged: Option<u64>,
}

pub struct Game {
    id: NodeId,
    definition: Definition,
    worlds: Worlds,
    roll: Roll,
    errands: Errands,
    journal: Journal,
    views: ViewLog,
    links: BTreeMap<NodeId, Link>,
    /// The gateways that the store lists, once it has answered.
    listed: Option<Vec<NodeId>>,
    /// Those that have said who plays on them.
    heard: BTreeSet<NodeId>,
    /// By gateway, the hosts that know where its characters are.
    authorities: BTreeMap<NodeId, Vec<NodeId>>,
    /// Whether the store lists any.
    has_hosts: bool,
    cold_start: Option<ColdStart>,
    expire_at_us: u64,
    expired: Vec<Fact>,
    freshness: freshness::Freshness,
    rng: StdRng,
}

impl Game {
    pub fn new(id: NodeId, definition: Definition, seed: [u8; 32]) -> Self {
        let (roll, errands, links, listed, heard, expire_at_us, expired) = Default::default();
        let (worlds, journal, rng) = (
            Worlds::new(definition.named_levels()),
            Journal::new(id),
            StdRng::from_seed(seed),
        );
        Self {
            id,
            definition,
            worlds,
            roll,
            errands,
            journal,
            views: ViewLog::default(),
            links,
            listed,
            heard,
            authorities: BTreeMap::new(),
            has_hosts: false,
            cold_start: Some(ColdStart::BEGUN),
            expire_at_us,
            expired,
            freshness: Default::default(),
            rng,
        }
    }

    pub fn follow(&mut self, topology: &Topology) {
        let listed: Vec<_> = topology
            .gateways()
            .into_iter()
            .map(|(gateway, _)| gateway)
            .collect();
        let is_known =
            |gateway: &NodeId| listed.contains(gateway) || self.links.contains_key(gateway);
        self.heard.retain(is_known);
        self.authorities.retain(|gateway, _| is_known(gateway));
        self.listed = Some(listed);
        self.has_hosts = topology.with_role(Role::ZoneHost).next().is_some();
    }

    /// Whether it knows of everyone who is playing.
    pub fn has_heard_all(&self) -> bool {
        self.listed
            .as_ref()
            .is_some_and(|listed| listed.iter().all(|gateway| self.heard.contains(gateway)))
    }

    pub fn facts(&self) -> &Facts {
        self.worlds.facts()
    }

    /// Takes facts that the store or a gateway holds.
    pub fn learn(&mut self, now_us: u64, mut facts: Vec<Fact>) {
        for fact in &mut facts {
            scenery::encode_for_clients(fact);
        }
        let ends = |fact: &&Fact| fact.key().kind() == Kind::World && fact.expires_us > 0;
        let ended: Vec<_> = facts
            .iter()
            .filter(ends)
            .map(|fact| fact.key().world)
            .collect();
        self.worlds.learn(facts);
        for character in ended
            .into_iter()
            .flat_map(|world| self.roll.inhabitants(world))
            .collect::<Vec<_>>()
        {
            self.keep_in_a_world(now_us, character);
        }
    }

    /// Facts that the store should delete.
    pub fn take_expired(&mut self) -> Vec<Fact> {
        std::mem::take(&mut self.expired)
    }

    pub fn link_opened(&mut self, now_us: u64, gateway: NodeId) {
        self.link_closed(now_us, gateway);
        self.links.insert(
            gateway,
            Link {
                told: self.withheld_changes(now_us),
                ..Link::default()
            },
        );
    }

    pub fn link_closed(&mut self, now_us: u64, gateway: NodeId) {
        self.links.remove(&gateway);
        if self.links.is_empty() {
            self.cold_start = Some(ColdStart::BEGUN);
        }
        self.freshness.forget_gateway(gateway);
        self.roll.lose_gateway(now_us, gateway);
        self.errands.outboxes.remove(&gateway);
    }

    pub fn receive(&mut self, now_us: u64, gateway: NodeId, mut batch: AttendRequest) {
        self.take_handed_back(now_us, gateway, &mut batch);
        self.authorities.extend(
            batch
                .authorities
                .map(|authorities| (gateway, authorities.hosts)),
        );
        batch
            .receipts
            .into_iter()
            .for_each(|receipt| self.errands.settle(now_us, receipt));
        for seat in batch.seats {
            self.take_seat(now_us, gateway, seat);
        }
        for Notice {
            number,
            event,
            record,
            login,
            report,
        } in batch.notices
        {
            let event = placed(event.unwrap_or_default(), record.as_ref(), &self.definition);
            if let Some(action) = &event.action {
                self.views.note(now_us, event.character_id, action);
                self.links
                    .entry(gateway)
                    .and_modify(|link| link.unacknowledged = Some(number));
            }
            self.journal.add(
                now_us,
                gateway,
                number,
                Identity::of(&event, login, report),
                event,
            );
        }
        self.heard.extend(batch.has_listed_all.then_some(gateway));
    }

    fn take_seat(&mut self, now_us: u64, gateway: NodeId, seat: Seat) {
        let character = seat.character;
        if self.roll.seat(now_us, gateway, seat) {
            self.errands.send_again(now_us, character, gateway);
        }
        self.keep_in_a_world(now_us, character);
    }

    /// Runs the timers. Returns the characters that have been lost, by world and id. Each needs [`Self::mourn`].
    pub fn poll(&mut self, now_us: u64) -> Vec<(u32, u64)> {
        if now_us >= self.expire_at_us {
            self.expire_at_us = now_us + EXPIRE_US;
            self.expire_facts(now_us);
            self.views.expire(now_us);
            self.journal
                .expire(now_us, |gateway| self.links.contains_key(&gateway));
        }
        for (gateway, seat) in self.roll.take_successors() {
            self.take_seat(now_us, gateway, seat);
        }
        self.poll_cold_start(now_us);
        self.errands.poll(now_us, &self.roll, self.worlds.facts());
        self.roll.poll(now_us, self.worlds.facts())
    }

    /// Reports the leaving of a character that no gateway could report, with the checkpoint that the store has.
    pub fn mourn(&mut self, now_us: u64, character: u64, checkpoint: Option<Record>) {
        let Some(seated) = self.roll.bury(now_us, character, checkpoint.clone()) else {
            return;
        };
        let is_removed = self
            .facts()
            .removal(character, seated.epoch.login)
            .is_some();
        let (kind, reason) = (
            EventKind::Left.into(),
            if is_removed { "removed" } else { "lost" }.into(),
        );
        let (world, is_npc) = (seated.world, seated.is_npc);
        let event = Event {
            kind,
            character_id: character,
            world,
            time_us: now_us,
            is_npc,
            reason,
            ..Event::default()
        };
        let identity = Identity::of(&event, seated.epoch.login, 0);
        self.journal.add(
            now_us,
            self.id,
            self.journal.last(self.id) + 1,
            identity,
            placed(event, checkpoint.as_ref(), &self.definition),
        );
    }

    pub fn take_batches(&mut self) -> Vec<(NodeId, AttendResponse)> {
        let (mut batches, world_hash) = (Vec::new(), self.definition.hash());
        for (&gateway, link) in &mut self.links {
            loop {
                let mut size = BatchSize::default();
                let mut news = self.worlds.facts().since(link.told);
                let facts = size.fill(|| {
                    let (fact, change) = news.next()?;
                    link.told = change;
                    Some(fact.clone())
                });
                // After the facts, since an errand may name a world that a fact creates.
                let errands = size.fill(|| self.errands.outboxes.get_mut(&gateway)?.pop_front());
                let heard = link.unacknowledged.take().unwrap_or(0);
                if facts.is_empty() && errands.is_empty() && heard == 0 {
                    break;
                }
                batches.push((
                    gateway,
                    AttendResponse {
                        facts,
                        errands,
                        heard,
                        world_hash,
                        facts_read_at_us: 0,
                    },
                ));
            }
        }
        batches.extend(self.take_confirmations());
        batches
    }

    pub fn watch(&mut self, request: &WatchRequest) -> Result<Watcher, Status> {
        self.journal.open(request)
    }

    /// None if it has nothing new for `watcher`.
    pub fn read(&self, watcher: &mut Watcher) -> Option<WatchResponse> {
        self.journal.read(watcher)
    }
}

fn placed(event: Event, record: Option<&Record>, definition: &Definition) -> Event {
    let state = record.and_then(|record| Character::peek(&record.state, &definition.world).ok());
    Event {
        position: event
            .position
            .or(state.map(|(state, _)| state.feet.to_array().into())),
        ..event
    }
}
