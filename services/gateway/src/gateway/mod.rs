//! The gateway's logic. Datagrams, batches and the time go in; datagrams, batches and store requests come out.

mod clients;
mod game;
mod mail;
mod reports;
mod sessions;
mod traces;
mod upkeep;

pub(crate) use mail::Mailbox;

use crate::Metrics;
use crate::peer::{Pace, Peer};
use crate::resume::ResumeTickets;
use bytes::BytesMut;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rustc_hash::FxHashMap;
use sessions::Session;
use std::net::SocketAddr;
use throng_netcode::{Listener, TicketKey};
use throng_ownership::{Epoch, Links, NodeId};
use throng_rpc::Facts;
use throng_rpc::cluster::{LinkRequest, Role, Trace};
use throng_store::{Checkpoint, Topology};

pub struct Settings {
    pub id: NodeId,
    /// Any of them admits, and the first seals resume tickets.
    pub ticket_keys: Vec<TicketKey>,
    /// As tickets list it.
    pub public_address: SocketAddr,
    pub max_players: usize,
    /// Of the packets whose clients ask for no trace.
    pub traced_share: f64,
    /// Secret, and new at every start.
    pub seed: [u8; 32],
}

/// A request for a character's stored record.
#[derive(Clone, Copy, Debug)]
pub struct Lookup {
    pub world: u32,
    pub character: u64,
    pub trace: Option<Trace>,
    epoch: Epoch,
}

pub struct Gateway {
    id: NodeId,
    max_players: usize,
    listener: Listener,
    tickets: ResumeTickets,
    peers: FxHashMap<SocketAddr, Peer>,
    /// How fast each character has been connecting lately.
    connects: FxHashMap<u64, Pace>,
    sessions: FxHashMap<u64, Session>,
    links: Links,
    packets: BytesMut,
    lookups: Vec<Lookup>,
    checkpoints: Vec<Checkpoint>,
    is_draining: bool,
    /// No host has answered for a while, so clients are better off on another gateway.
    is_cut_off: bool,
    timers: upkeep::Timers,
    traces: traces::Traces,
    reports: reports::Reports,
    facts: Facts,
    freshness: game::Freshness,
    /// The last change of the facts that was to an object.
    objects_changed: u64,
    /// As the last director to speak has it.
    world_hash: u64,
    /// The gateways that share the NPCs.
    keepers: Vec<NodeId>,
    /// NPCs that it may have to adopt.
    strays: Vec<u64>,
    must_count_npcs: bool,
    count_npcs_at_us: u64,
    metrics: Metrics,
}

impl Gateway {
    pub fn new(settings: Settings, metrics: Metrics) -> Self {
        let Settings {
            id,
            ticket_keys,
            public_address,
            max_players,
            traced_share,
            seed,
        } = settings;
        metrics.max_players.set(max_players as i64);
        let mut rng = StdRng::from_seed(seed);
        Self {
            id,
            max_players,
            tickets: ResumeTickets::new(ticket_keys[0].clone(), public_address, rng.random()),
            listener: Listener::new(ticket_keys, public_address, rng.random()),
            peers: FxHashMap::default(),
            connects: FxHashMap::default(),
            sessions: FxHashMap::default(),
            links: Links::default(),
            packets: BytesMut::new(),
            lookups: Vec::new(),
            checkpoints: Vec::new(),
            is_draining: false,
            is_cut_off: false,
            reports: Default::default(),
            facts: Facts::default(),
            freshness: Default::default(),
            objects_changed: 0,
            world_hash: 0,
            keepers: Vec::new(),
            strays: Vec::new(),
            must_count_npcs: false,
            count_npcs_at_us: 0,
            timers: upkeep::Timers::default(),
            traces: traces::Traces::new(metrics.tracer.clone(), traced_share, rng.random()),
            metrics,
        }
    }

    /// How many connections and how many characters it holds.
    pub fn footprint(&self) -> (usize, usize) {
        (self.peers.len(), self.sessions.len())
    }

    pub fn has_players(&self) -> bool {
        !self.peers.is_empty()
            || self
                .sessions
                .values()
                .any(|session| !session.custody.is_npc())
    }

    pub fn linked_hosts(&self) -> usize {
        self.links.hosts().len()
    }

    pub fn follow(&mut self, topology: &Topology) {
        self.links.placement = topology.placement();
        self.freshness.is_director_listed = topology.with_role(Role::Director).next().is_some();
        let keepers: Vec<_> = topology
            .gateways()
            .into_iter()
            .map(|(gateway, _)| gateway)
            .collect();
        self.must_count_npcs |= std::mem::replace(&mut self.keepers, keepers) != self.keepers;
        let others = topology
            .gateways()
            .into_iter()
            .filter(|(gateway, _)| *gateway != self.id);
        self.tickets
            .set_gateways(others.map(|(_, addresses)| addresses));
    }

    /// Replaces [`Settings::public_address`] with one address or more.
    pub fn set_public_addresses(&mut self, addresses: &[SocketAddr]) {
        self.listener.add_public_addresses(addresses);
        self.tickets.set_own_addresses(addresses);
    }

    pub fn take_batches(&mut self) -> impl Iterator<Item = (NodeId, LinkRequest)> {
        self.links.take_batches()
    }

    /// Each must be answered by [`Self::looked_up`].
    pub fn take_lookups(&mut self) -> Vec<Lookup> {
        std::mem::take(&mut self.lookups)
    }

    pub fn take_checkpoints(&mut self) -> Vec<Checkpoint> {
        std::mem::take(&mut self.checkpoints)
    }
}
