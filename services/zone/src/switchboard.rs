//! Carries out what the host's logic decides: starts actors, fills inboxes and feeds streams.

use crate::actor::ZoneActor;
use crate::peers::Peers;
use crate::{Action, Host, Inbox, Metrics, Terms, Zone};
use actix::{Actor, ArbiterHandle};
use rustc_hash::FxHashMap;
use std::sync::{Arc, Mutex, MutexGuard};
use throng_ownership::{NodeId, ZoneId};
use throng_rpc::cluster::LinkResponse;
use throng_runtime::now_us;
use throng_store::Topology;
use tokio::sync::mpsc;
use tonic::Status;

/// Zones are spread over this many moments of the tick period.
const PHASES: u64 = 4;

pub(crate) type GatewayStream = mpsc::Sender<Result<LinkResponse, Status>>;

struct Running {
    inbox: Arc<Mutex<Inbox>>,
    arbiter: usize,
}

struct Wiring {
    host: Host,
    arbiters: Vec<ArbiterHandle>,
    zones: FxHashMap<ZoneId, Running>,
    gateways: FxHashMap<NodeId, GatewayStream>,
    peers: Peers,
    metrics: Metrics,
}

/// Shared by the actors and the gRPC tasks. Nothing waits while it holds the lock.
#[derive(Clone)]
pub(crate) struct Switchboard(Arc<Mutex<Wiring>>);

impl Switchboard {
    pub(crate) fn new(
        host: Host,
        arbiters: Vec<ArbiterHandle>,
        peers: Peers,
        metrics: Metrics,
    ) -> Self {
        let (zones, gateways) = Default::default();
        Self(Arc::new(Mutex::new(Wiring {
            host,
            arbiters,
            zones,
            gateways,
            peers,
            metrics,
        })))
    }

    fn wiring(&self) -> MutexGuard<'_, Wiring> {
        self.0.lock().expect("no holder panics")
    }

    /// Calls the host's logic, and carries out the actions that result.
    pub(crate) fn with_host<T>(&self, call: impl FnOnce(&mut Host) -> T) -> T {
        let mut wiring = self.wiring();
        let result = call(&mut wiring.host);
        for action in wiring.host.take_actions() {
            wiring.perform(action, self);
        }
        result
    }

    pub(crate) fn follow(&self, topology: &Topology) {
        self.wiring().peers.follow(topology);
        self.with_host(|host| host.follow(now_us(), topology));
    }

    pub(crate) fn link_opened(&self, gateway: NodeId, stream: GatewayStream) {
        let mut wiring = self.wiring();
        wiring.gateways.insert(gateway, stream);
        wiring.host.link_opened(now_us(), gateway);
    }

    /// Does nothing if the gateway has opened another stream since.
    pub(crate) fn link_closed(&self, gateway: NodeId, stream: &GatewayStream) {
        let mut wiring = self.wiring();
        if wiring
            .gateways
            .get(&gateway)
            .is_some_and(|open| open.same_channel(stream))
        {
            wiring.gateways.remove(&gateway);
            wiring.host.link_closed(gateway);
        }
    }
}

impl Wiring {
    fn perform(&mut self, action: Action, switchboard: &Switchboard) {
        match action {
            Action::Start(zone, terms) => self.start(zone, terms, switchboard.clone()),
            Action::Stop(zone) => drop(self.zones.remove(&zone)),
            Action::Deliver(zone, event) => {
                if let Some(running) = self.zones.get(&zone) {
                    running
                        .inbox
                        .lock()
                        .expect("no holder panics")
                        .push(event, &self.metrics);
                }
            }
            // Gateways time out whatever they wait for, so a batch that is shed delays a player but loses nobody.
            Action::Reply(gateway, batch) => {
                if self
                    .gateways
                    .get(&gateway)
                    .is_none_or(|stream| stream.try_send(Ok(batch)).is_err())
                {
                    self.metrics.shed.add("gateway_batch", 1);
                }
            }
            Action::Mirror(host, request) => {
                if !self.peers.mirror(host, request) {
                    self.metrics.shed.add("ghosts", 1);
                }
            }
            Action::Handoff(host, record) => {
                let switchboard = switchboard.clone();
                let failures = self.metrics.failed_handoffs.clone();
                self.peers.hand_off(host, record, move |record| {
                    failures.inc();
                    switchboard.with_host(|host| host.claim(now_us(), record));
                });
            }
        }
    }

    fn start(&mut self, zone: ZoneId, terms: Terms, switchboard: Switchboard) {
        // The actors of one zone are there to use different cores.
        let zones_on = |arbiter: &usize| {
            let there = self
                .zones
                .iter()
                .filter(|(_, running)| running.arbiter == *arbiter);
            (
                there
                    .clone()
                    .filter(|(other, _)| zone.all_actors().contains(other))
                    .count(),
                there.count(),
            )
        };
        let arbiter = (0..self.arbiters.len())
            .min_by_key(zones_on)
            .expect("there is an arbiter");
        let (inbox, tick_us) = (Arc::default(), terms.tick_us());
        // The four zones around any corner each get a phase of their own.
        let phase = (((zone.x & 1) + 2 * (zone.z & 1)) as u64 + u64::from(zone.actor)) % PHASES;
        let actor = ZoneActor {
            zone: Zone::new(zone, terms, self.metrics.clone()),
            inbox: Arc::downgrade(&inbox),
            switchboard,
            tick_us,
            phase_us: phase * tick_us / PHASES,
        };
        ZoneActor::start_in_arbiter(&self.arbiters[arbiter], |_| actor);
        self.zones.insert(zone, Running { inbox, arbiter });
    }
}
