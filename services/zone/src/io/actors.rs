//! The host's actors: one for the router, and a supervised one for each zone.
//!
//! Each actor owns its logic, and they share nothing but messages. The router's actor runs on the
//! service's own thread, and the zones' actors on a pool of arbiters, which are actix's threads.

use super::levels::LevelReader;
use super::mailbox::start_supervised;
use super::other_hosts::OtherHosts;
use super::pathfinder::Pathfinder;
use super::requests::{
    Drain, GatewayBatches, GatewayConnected, GatewayDisconnected, GatewayStream, Ghosts,
    HandoffFailed, HandoffOffered, Inspect, LevelLoaded, Locate, SetTopology, StartTrace, Survey,
    TickOutputs,
};
use crate::router::{Router, RouterAction, ZONE_MAILBOX_CAPACITY};
use crate::state::messages::{
    Attach, Command, Detach, Inputs, Recall, SetPlacement, SetWorld, Tick, ZoneMessage,
};
use crate::state::metrics::Metrics;
use crate::state::output::TickOutput;
use crate::tick::Zone;
use actix::{
    Actor, ActorContext, Addr, ArbiterHandle, AsyncContext, Context, Handler, Message,
    MessageResult, SpawnHandle, Supervised,
};
use rustc_hash::FxHashMap;
use throng_domain::messages::HostToGateway;
use throng_domain::{GatewayId, Member, WorldTime, ZoneId};
use throng_rpc::Batch;
use throng_runtime::now;
use tokio::sync::{mpsc, watch};

pub(super) struct RouterActor {
    router: Router,
    arbiters: Vec<ArbiterHandle>,
    /// For each arbiter, where its zones leave their output.
    outputs: Vec<mpsc::UnboundedSender<TickOutput>>,
    /// Each zone's address, and the index of its arbiter.
    zones: FxHashMap<ZoneId, (Addr<ZoneActor>, usize)>,
    gateways: FxHashMap<GatewayId, GatewayStream>,
    other_hosts: OtherHosts,
    pathfinder: Pathfinder,
    levels: LevelReader,
    /// The timer that is set for the next tick, and its time.
    tick_timer: Option<(WorldTime, SpawnHandle)>,
    /// Where the host's entry in the list of members is read from.
    member: watch::Sender<Option<Member>>,
    metrics: Metrics,
}

impl Actor for RouterActor {
    type Context = Context<Self>;

    fn started(&mut self, context: &mut Context<Self>) {
        for arbiter in &self.arbiters {
            let (sender, outputs) = mpsc::unbounded_channel();
            arbiter.spawn(pass_outputs(outputs, context.address()));
            self.outputs.push(sender);
        }
    }
}

/// Runs on an arbiter, and so only after the zones there that were due. Their outputs then wake the
/// router once. A zone has at most one output on its way, so the queues need no bound.
async fn pass_outputs(mut queued: mpsc::UnboundedReceiver<TickOutput>, router: Addr<RouterActor>) {
    let mut outputs = Vec::new();
    while queued.recv_many(&mut outputs, usize::MAX).await > 0 {
        router.do_send(TickOutputs(std::mem::take(&mut outputs)));
    }
}

impl Handler<GatewayBatches> for RouterActor {
    type Result = ();

    fn handle(
        &mut self,
        GatewayBatches(gateway, batches): GatewayBatches,
        context: &mut Context<Self>,
    ) {
        for batch in batches {
            self.router.receive_batch(now(), gateway, batch);
        }
        self.perform_actions(context);
    }
}

impl Handler<TickOutputs> for RouterActor {
    type Result = ();

    fn handle(&mut self, TickOutputs(outputs): TickOutputs, context: &mut Context<Self>) {
        for output in outputs {
            self.router.ticked(now(), output);
        }
        self.perform_actions(context);
    }
}

impl RouterActor {
    pub(super) fn new(
        router: Router,
        arbiters: Vec<ArbiterHandle>,
        other_hosts: OtherHosts,
        pathfinder: Pathfinder,
        levels: LevelReader,
        member: watch::Sender<Option<Member>>,
        metrics: Metrics,
    ) -> Self {
        member.send_replace(Some(router.member()));
        Self {
            router,
            arbiters,
            outputs: Vec::new(),
            zones: FxHashMap::default(),
            gateways: FxHashMap::default(),
            other_hosts,
            pathfinder,
            levels,
            tick_timer: None,
            member,
            metrics,
        }
    }

    /// Starts the ticks that are due, carries out what the router has decided, and sets the timer
    /// for the next tick. actix runs no timer while the mailbox is busy, so every handler does
    /// this.
    fn perform_actions(&mut self, context: &mut Context<Self>) {
        self.router.poll(now());
        for action in self.router.take_actions() {
            match action {
                RouterAction::SendToZone(zone, message) => self.send_to_zone(zone, message),
                RouterAction::SendToGateway(gateway, batch) => self.send_to_gateway(gateway, batch),
                RouterAction::StartZone(id, zone) => self.start_zone(id, *zone),
                RouterAction::StopZone(zone) => {
                    // An actor ends when its last address is dropped.
                    self.zones.remove(&zone);
                }
                RouterAction::SendGhosts(host, batch) => {
                    let shed = self.other_hosts.send_ghosts(host, batch);
                    self.metrics.shed.add("ghosts", shed);
                }
                RouterAction::LoadLevel(job) => {
                    self.levels.start(*job, context.address().recipient())
                }
                RouterAction::FindPaths(jobs) => self.pathfinder.send(jobs),
                RouterAction::OfferHandoff(host, record) => {
                    self.other_hosts
                        .offer_handoff(host, record, context.address().recipient());
                }
            }
        }
        self.set_tick_timer(context);
    }

    fn set_tick_timer(&mut self, context: &mut Context<Self>) {
        let Some(due_at) = self.router.next_poll_at() else {
            return;
        };
        if let Some((set_for, timer)) = self.tick_timer {
            if set_for == due_at {
                return;
            }
            context.cancel_future(timer);
        }
        let timer = context.run_later(due_at - now(), move |actor, context| {
            // A timer that has just been cancelled may still fire, and must leave its successor
            // alone.
            actor
                .tick_timer
                .take_if(|&mut (set_for, _)| set_for == due_at);
            actor.perform_actions(context);
        });
        self.tick_timer = Some((due_at, timer));
    }

    fn send_to_zone(&self, zone: ZoneId, message: ZoneMessage) {
        let (address, _) = &self.zones[&zone];
        // Only `try_send` respects the mailbox's bound. Ticks and inputs ignore it, since the
        // router bounds them itself: to one tick at a time, and to so many inputs for each tick.
        let is_sent = match message {
            ZoneMessage::Tick(tick) => {
                address.do_send(tick);
                true
            }
            ZoneMessage::Inputs(inputs) => {
                address.do_send(inputs);
                true
            }
            ZoneMessage::Command(command) => address.try_send(command).is_ok(),
            ZoneMessage::Attach(attach) => address.try_send(attach).is_ok(),
            ZoneMessage::Detach(detach) => address.try_send(detach).is_ok(),
            ZoneMessage::Recall(recall) => address.try_send(recall).is_ok(),
            ZoneMessage::SetWorld(world) => address.try_send(world).is_ok(),
            ZoneMessage::SetPlacement(placement) => address.try_send(placement).is_ok(),
        };
        if !is_sent {
            self.metrics.shed.add("command", 1);
        }
    }

    /// Gateways time out whatever they wait for, so a shed batch delays a player but loses nobody.
    fn send_to_gateway(&self, gateway: GatewayId, batch: HostToGateway) {
        let stream = self.gateways.get(&gateway);
        for message in batch.into_messages() {
            if stream.is_none_or(|stream| stream.try_send(Ok(message)).is_err()) {
                self.metrics.shed.add("gateway_batch", 1);
            }
        }
    }

    /// Starts a zone on the arbiter with the fewest actors of the same square, since those are
    /// there to use different cores, and then with the fewest actors of all.
    fn start_zone(&mut self, id: ZoneId, zone: Zone) {
        let mut loads = vec![(0, 0); self.arbiters.len()];
        for (other, &(_, arbiter)) in &self.zones {
            loads[arbiter].0 += usize::from(id.all_actors().contains(other));
            loads[arbiter].1 += 1;
        }
        let arbiter = (0..loads.len())
            .min_by_key(|&arbiter| loads[arbiter])
            .expect("there is an arbiter");
        let outputs = self.outputs[arbiter].clone();
        let actor = ZoneActor { zone, outputs };
        let address = start_supervised(&self.arbiters[arbiter], ZONE_MAILBOX_CAPACITY, actor);
        self.zones.insert(id, (address, arbiter));
    }
}

struct ZoneActor {
    zone: Zone,
    outputs: mpsc::UnboundedSender<TickOutput>,
}

impl Actor for ZoneActor {
    type Context = Context<Self>;
}

/// The supervisor restarts a stopped actor at the same address, with the rest of its mailbox.
impl Supervised for ZoneActor {
    fn restarting(&mut self, _: &mut Context<Self>) {
        self.zone.restart();
    }
}

impl ZoneActor {
    fn stop_after_panic(&self, context: &mut Context<Self>) {
        if self.zone.has_panicked() {
            context.stop();
        }
    }
}

impl Message for Tick {
    type Result = ();
}

impl Handler<Tick> for ZoneActor {
    type Result = ();

    fn handle(&mut self, tick: Tick, context: &mut Context<Self>) {
        let output = self.zone.tick(&mut now, tick);
        // It fails only while the host is stopping.
        let _ = self.outputs.send(output);
        self.stop_after_panic(context);
    }
}

/// Makes each type a message of the zone's actor, which passes it to the method that is named.
macro_rules! zone_handlers {
    ($($message:ty => $method:path,)+) => {$(
        impl Message for $message {
            type Result = ();
        }

        impl Handler<$message> for ZoneActor {
            type Result = ();

            fn handle(&mut self, message: $message, context: &mut Context<Self>) {
                $method(&mut self.zone, &mut now, message);
                self.stop_after_panic(context);
            }
        }
    )+};
}

zone_handlers! {
    Inputs => Zone::inputs,
    Command => Zone::command,
    Attach => Zone::attach,
    Detach => Zone::detach,
    Recall => Zone::recall,
    SetWorld => Zone::set_world,
    SetPlacement => Zone::set_placement,
}

impl Handler<GatewayConnected> for RouterActor {
    type Result = ();

    fn handle(
        &mut self,
        GatewayConnected(gateway, stream): GatewayConnected,
        _: &mut Context<Self>,
    ) {
        self.gateways.insert(gateway, stream);
        self.router.gateway_connected(now(), gateway);
    }
}

impl Handler<GatewayDisconnected> for RouterActor {
    type Result = ();

    fn handle(
        &mut self,
        GatewayDisconnected(gateway, stream): GatewayDisconnected,
        _: &mut Context<Self>,
    ) {
        // The gateway may have opened another stream since.
        let open = self.gateways.get(&gateway);
        if open.is_some_and(|open| open.same_channel(&stream)) {
            self.gateways.remove(&gateway);
            self.router.gateway_disconnected(gateway);
        }
    }
}

impl Handler<LevelLoaded> for RouterActor {
    type Result = ();

    fn handle(&mut self, LevelLoaded(hash, world): LevelLoaded, context: &mut Context<Self>) {
        self.router.level_loaded(now(), hash, world.map(|it| *it));
        self.perform_actions(context);
    }
}

impl Handler<Ghosts> for RouterActor {
    type Result = ();

    fn handle(&mut self, Ghosts(batches): Ghosts, context: &mut Context<Self>) {
        for batch in batches {
            self.router.receive_ghosts(now(), batch);
        }
        self.perform_actions(context);
    }
}

impl Handler<HandoffOffered> for RouterActor {
    type Result = bool;

    fn handle(
        &mut self,
        HandoffOffered(record): HandoffOffered,
        context: &mut Context<Self>,
    ) -> bool {
        let is_accepted = self.router.accept_handoff(now(), record);
        self.perform_actions(context);
        is_accepted
    }
}

impl Handler<HandoffFailed> for RouterActor {
    type Result = ();

    fn handle(&mut self, HandoffFailed(record): HandoffFailed, context: &mut Context<Self>) {
        self.router.handoff_failed(now(), record);
        self.perform_actions(context);
    }
}

impl Handler<Locate> for RouterActor {
    type Result = MessageResult<Locate>;

    fn handle(&mut self, Locate(query): Locate, _: &mut Context<Self>) -> Self::Result {
        MessageResult(self.router.locate(now(), query))
    }
}

impl Handler<Survey> for RouterActor {
    type Result = MessageResult<Survey>;

    fn handle(&mut self, Survey(world): Survey, _: &mut Context<Self>) -> Self::Result {
        MessageResult(self.router.survey(now(), world))
    }
}

impl Handler<Inspect> for RouterActor {
    type Result = MessageResult<Inspect>;

    fn handle(&mut self, Inspect(character): Inspect, _: &mut Context<Self>) -> Self::Result {
        MessageResult(self.router.inspect(now(), character))
    }
}

impl Handler<StartTrace> for RouterActor {
    type Result = bool;

    fn handle(&mut self, StartTrace(request): StartTrace, context: &mut Context<Self>) -> bool {
        let is_asked = self.router.start_trace(now(), request);
        self.perform_actions(context);
        is_asked
    }
}

impl Handler<SetTopology> for RouterActor {
    type Result = ();

    fn handle(&mut self, SetTopology(topology): SetTopology, context: &mut Context<Self>) {
        self.other_hosts.set_topology(&topology);
        self.router.set_topology(now(), &topology);
        self.member.send_replace(Some(self.router.member()));
        self.perform_actions(context);
    }
}

impl Handler<Drain> for RouterActor {
    type Result = bool;

    fn handle(&mut self, _: Drain, context: &mut Context<Self>) -> bool {
        self.router.drain(now());
        self.member.send_replace(Some(self.router.member()));
        self.perform_actions(context);
        self.router.is_drained(now())
    }
}
