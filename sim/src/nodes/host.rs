//! A [`HostNode`] stands in for a zone host's shell: it carries out the actions of the real router.

use super::context::Context;
use super::zone::ZoneActor;
use crate::event::{CallId, GatewayWork, HostWork, Work};
use crate::network::Network;
use crate::setup::PlantedBug;
use rand::RngExt;
use std::collections::BTreeMap;
use std::sync::LazyLock;
use throng_domain::messages::{GatewayToHost, GhostBatch, HostToGateway};
use throng_domain::{
    Duration, GatewayId, HostId, Member, NodeId, Record, TopologyCache, WorldTime, ZoneId,
};
use throng_navigation::Navigator;
use throng_rpc::Batch;
use throng_rpc::cluster::HandoffRequest;
use throng_zone::{HANDOFF_TIMEOUT, Metrics, Router, RouterAction};

/// How many threads each host says that it has. The director balances zones by it.
const THREADS: u32 = 2;
/// A search takes up to this long, or with [`BAKING_SHARE`] as long as one that bakes its tiles.
const SEARCH_US: u64 = 2_000;
const BAKING_US: u64 = 250_000;
const BAKING_SHARE: f64 = 0.02;
/// Loading a level takes up to this long.
const LOADING_TIME: Duration = Duration::from_millis(600);

/// No path depends on what is cached, so all hosts of all clusters share their tiles.
pub(crate) static NAVIGATOR: LazyLock<Navigator> = LazyLock::new(Navigator::default);

pub(crate) struct HostNode {
    id: HostId,
    pub(crate) router: Router,
    actors: BTreeMap<ZoneId, ZoneActor>,
    topology: TopologyCache,
    /// The handoffs that this host has offered, and not yet had an answer to.
    offers: BTreeMap<CallId, Record>,
    /// When the earliest timer for the router fires, on the host's clock.
    poll_at: WorldTime,
    metrics: Metrics,
}

impl HostNode {
    pub(crate) fn new(id: HostId, router: Router, metrics: Metrics) -> Self {
        Self {
            id,
            router,
            actors: BTreeMap::new(),
            topology: TopologyCache::default(),
            offers: BTreeMap::new(),
            poll_at: WorldTime::NEVER,
            metrics,
        }
    }

    pub(crate) fn handle(&mut self, context: &mut Context, from: NodeId, work: HostWork) {
        let now = context.network.clock(self.id);
        match work {
            HostWork::FromGateway(stream, message) => {
                if context.network.stream(self.id, from) == Some(stream) {
                    self.receive_batch(
                        context,
                        GatewayId(from.0),
                        GatewayToHost::from_message(message),
                    );
                }
            }
            HostWork::Ghosts(message) => {
                let batch = GhostBatch::from_message(message);
                context
                    .meter
                    .time_routing(|| self.router.receive_ghosts(now, batch.into()));
            }
            HostWork::Handoff(call, request) => {
                let is_accepted = self
                    .router
                    .accept_handoff(now, request.record.unwrap().into());
                context.network.send(
                    self.id,
                    from,
                    Work::Host(HostWork::HandoffEnded { call, is_accepted }),
                );
            }
            HostWork::HandoffEnded { call, is_accepted } => {
                if let Some(record) = self.offers.remove(&call)
                    && !is_accepted
                {
                    self.router.handoff_failed(now, record);
                }
            }
            HostWork::PollRouter => {
                if now >= self.poll_at {
                    self.poll_at = WorldTime::NEVER;
                }
                context.meter.time_routing(|| self.router.poll(now));
            }
            HostWork::FindPaths(jobs) => {
                for job in jobs {
                    job.run(&NAVIGATOR);
                }
            }
            HostWork::LoadLevel(job) => {
                let version = job.load.version;
                let parts = context.store.read_version(self.id, version);
                let world = parts.and_then(|[settings, geometry]| {
                    job.run(&settings, geometry.into(), &context.setup.modes)
                        .ok()
                });
                self.router.level_loaded(now, version.hash, world);
            }
            HostWork::ResumeZone(zone) => {
                // The zone may have been stopped since.
                if let Some(actor) = self.actors.get_mut(&zone) {
                    actor.is_busy = false;
                    self.run_actor(context, zone);
                }
            }
        }
        self.perform_actions(context);
    }

    fn receive_batch(
        &mut self,
        context: &mut Context,
        gateway: GatewayId,
        mut batch: GatewayToHost,
    ) {
        match context.setup.planted_bug {
            Some(PlantedBug::EndlessLeases) => batch.clock_echo = WorldTime::NEVER,
            Some(PlantedBug::AttachWithoutInputs) => {
                for attach in &mut batch.attaches {
                    attach.inputs.clear();
                }
            }
            _ => {}
        }
        let now = context.network.clock(self.id);
        context
            .meter
            .time_routing(|| self.router.receive_batch(now, gateway, batch));
    }

    /// Carries out all that the router has decided, and sets the timer for the next tick.
    fn perform_actions(&mut self, context: &mut Context) {
        loop {
            // A tick that takes no time ends at once, and the router then has more actions.
            let actions = self.router.take_actions();
            if actions.is_empty() {
                break;
            }
            for action in actions {
                self.perform(context, action);
            }
        }
        if let Some(due_at) = self.router.next_poll_at()
            && due_at < self.poll_at
        {
            self.poll_at = due_at;
            let delay = due_at - context.network.clock(self.id);
            context
                .network
                .schedule(delay, self.id, Work::Host(HostWork::PollRouter));
        }
    }

    fn perform(&mut self, context: &mut Context, action: RouterAction) {
        match action {
            RouterAction::StartZone(id, zone) => {
                self.actors.insert(id, ZoneActor::new(id, *zone));
            }
            RouterAction::StopZone(zone) => {
                self.actors.remove(&zone);
            }
            RouterAction::SendToZone(zone, message) => {
                let actor = self.actors.get_mut(&zone).unwrap();
                actor.send(message, &self.metrics);
                self.run_actor(context, zone);
            }
            RouterAction::SendToGateway(gateway, batch) => {
                self.send_to_gateway(context, gateway, batch)
            }
            RouterAction::SendGhosts(host, batch) => {
                for message in batch.into_messages() {
                    context
                        .network
                        .send(self.id, host, Work::Host(HostWork::Ghosts(message)));
                }
            }
            RouterAction::FindPaths(jobs) => {
                let network = &mut *context.network;
                let bakes = network.rng.random_bool(BAKING_SHARE);
                let longest_us = if bakes { BAKING_US } else { SEARCH_US };
                let delay = Duration::from_micros(network.rng.random_range(0..longest_us));
                network.schedule(delay, self.id, Work::Host(HostWork::FindPaths(jobs)));
            }
            RouterAction::LoadLevel(job) => {
                let delay = context.network.random_delay(LOADING_TIME);
                let work = Work::Host(HostWork::LoadLevel(job));
                context.network.schedule(delay, self.id, work);
            }
            RouterAction::OfferHandoff(host, record) => {
                self.offer_handoff(context.network, host, record)
            }
        }
    }

    /// Lets a zone handle its messages, until it has none left or one of them takes time.
    fn run_actor(&mut self, context: &mut Context, zone: ZoneId) {
        let now = context.network.clock(self.id);
        let actor = self.actors.get_mut(&zone).unwrap();
        while !actor.is_busy {
            if let Some(output) = actor.output.take() {
                context
                    .meter
                    .time_routing(|| self.router.ticked(now, output));
            }
            let busy_for = if context.zone_timing.stalled_zone == Some(zone) {
                context.setup.layout.tick_period()
            } else if let Some(message) = actor.mailbox.pop_front() {
                actor.handle(now, message, context.zone_timing, context.meter)
            } else {
                return;
            };
            if let Some(output) = &actor.output
                && !context.setup.is_benchmark
            {
                for packed in output.published() {
                    context
                        .invariants
                        .check_published(context.network.now(), packed);
                }
                for character in output.answered() {
                    // A zone that has panicked has been emptied.
                    if let Some(record) = actor.zone.record(character) {
                        check_record(context, self.id, &record);
                    }
                }
            }
            if !busy_for.is_zero() {
                actor.is_busy = true;
                context
                    .network
                    .schedule(busy_for, self.id, Work::Host(HostWork::ResumeZone(zone)));
            }
        }
    }

    fn send_to_gateway(&self, context: &mut Context, gateway: GatewayId, mut batch: HostToGateway) {
        if context.setup.planted_bug == Some(PlantedBug::ClaimWithoutEvents) {
            for claim in &mut batch.claims {
                claim.reports.clear();
            }
        }
        let Some(stream) = context.network.stream(self.id, gateway) else {
            return;
        };
        for message in batch.into_messages() {
            context.network.send(
                self.id,
                gateway,
                Work::Gateway(GatewayWork::FromHost(stream, message)),
            );
        }
    }

    fn offer_handoff(&mut self, network: &mut Network, host: HostId, record: Record) {
        let call = CallId(network.rng.random());
        self.offers.insert(call, record.clone());
        let request = HandoffRequest {
            record: Some(record.into()),
        };
        network.send(self.id, host, Work::Host(HostWork::Handoff(call, request)));
        // The machine of a killed process refuses the connection within a round trip.
        let is_refused = !network.is_alive(host) && !network.is_silent(self.id, host);
        let fails_after = if is_refused {
            2 * network.delay
        } else {
            HANDOFF_TIMEOUT
        };
        let failure = HostWork::HandoffEnded {
            call,
            is_accepted: false,
        };
        network.schedule(fails_after, self.id, Work::Host(failure));
    }

    pub(crate) fn check_streams(&mut self, network: &mut Network) {
        for peer in network.close_broken_streams(self.id) {
            self.router.gateway_disconnected(GatewayId(peer.0));
        }
    }

    /// Lists the host in the store, and gives the router what the store shows.
    pub(crate) fn refresh(&mut self, context: &mut Context) {
        let member = Member {
            threads: THREADS,
            ..self.router.member()
        };
        if let Some(shown) =
            context
                .store
                .refresh(context.network.now(), self.id.into(), Some(member))
        {
            self.router.set_topology(
                context.network.clock(self.id),
                &self.topology.refresh(shown),
            );
        }
        self.perform_actions(context);
    }

    pub(crate) fn drain(&mut self, context: &mut Context) {
        self.router.drain(context.network.clock(self.id));
        self.perform_actions(context);
    }

    /// For each running zone, how many copies of characters it holds in any form.
    pub(crate) fn zone_footprints(&self) -> impl Iterator<Item = usize> {
        self.actors.values().map(|actor| actor.zone.footprint())
    }
}

/// Checks the state that a snapshot shows, and tells it to the players of that character.
fn check_record(context: &mut Context, host: HostId, record: &Record) {
    let Some(character) = context.invariants.check_record(context.world, host, record) else {
        return;
    };
    for player in context.players.iter_mut() {
        if player.character == record.character.0 {
            player.authority = Some((character.last_move(), character.state().clone()));
        }
    }
}
