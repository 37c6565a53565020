//! The router: passes gateways' inputs to this host's zones, and the zones' output back out.
//!
//! It also checks epochs, starts and stops zones, exchanges ghosts and handoffs with other hosts,
//! and answers queries from what the zones have published. It simulates nothing itself.

mod action;
mod diagnostics;
mod directory;
mod far_exchange;
mod ghosts;
mod last_poses;
mod levels;
mod liveness;
mod outbox;
mod pose_excerpt;
mod pose_grid;
mod pose_history;
mod pose_index;
mod recent;
#[cfg(test)]
mod tests;
mod zones;

pub use action::{HANDOFF_TIMEOUT, LevelJob, RouterAction};
pub use pose_excerpt::PoseExcerpt;
pub use zones::ZONE_MAILBOX_CAPACITY;

use crate::ghosts::ReceivedGhosts;
use crate::state::messages::{self, Destination, Leased, ZoneMessage};
use crate::state::metrics::Metrics;
use crate::state::output::{FinishedRecall, TickOutput};
use crate::state::publication::Publication;
use crate::state::settings::ZoneSettings;
use diagnostics::Diagnostics;
use directory::{AttachCheck, Authority, Directory};
use far_exchange::FarExchange;
use ghosts::GhostExchange;
use liveness::Liveness;
use outbox::Outbox;
use pose_history::PoseHistory;
use std::sync::Arc;
use throng_authority::CharacterCommand;
use throng_domain::messages::{
    AddressedInput, Attach, Detach, GatewayToHost, HostStatus, HostToGateway, InputItem,
    Inspection, PoseQuery, Recall, RefusalReason, TraceRequest, ZoneSurvey,
};
use throng_domain::{
    CharacterId, Duration, GatewayId, HostId, Input, InputContent, Layout, Member, Placement,
    Record, Role, Topology, WorldId, WorldTime,
};
use throng_movement::Names;
use throng_worlds::Worlds;
use zones::RunningZones;

/// An input lets its character be published until this long after the host clock that its gateway
/// echoed. Gateways wait longer than this for a silent host, so a host that wakes from a pause
/// never publishes a character that another host has taken over.
const LEASE: Duration = Duration::from_millis(350);
/// A draining host stops after this long, and gateways fail over whoever is left on it.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(5);
const EXPIRE_EVERY: Duration = Duration::from_secs(5);

pub struct Router {
    id: HostId,
    settings: ZoneSettings,
    worlds: Worlds,
    zones: RunningZones,
    /// Which zone has each character, and under which epoch.
    directory: Directory,
    liveness: Liveness,
    /// `placement.hosts` comes from gateways' pings, and not from the store.
    placement: Placement,
    ghosts: GhostExchange,
    far: FarExchange,
    poses: PoseHistory,
    diagnostics: Diagnostics,
    /// Set once the host is draining.
    drain_deadline: Option<WorldTime>,
    expire_at: WorldTime,
    outbox: Outbox,
    /// What is to be sent to gateways and other hosts.
    outgoing: Vec<RouterAction>,
    metrics: Metrics,
}

impl Router {
    pub fn new(id: HostId, worlds: Worlds, layout: Layout, metrics: Metrics) -> Self {
        let settings = ZoneSettings { layout };
        Self {
            id,
            settings,
            worlds,
            zones: RunningZones::new(layout, metrics.clone()),
            directory: Directory::default(),
            liveness: Liveness::default(),
            placement: Placement::default(),
            ghosts: GhostExchange::new(id, settings),
            far: FarExchange::new(id),
            poses: PoseHistory::new(settings),
            diagnostics: Diagnostics::default(),
            drain_deadline: None,
            expire_at: WorldTime::ZERO,
            outbox: Outbox::default(),
            outgoing: Vec::new(),
            metrics,
        }
    }

    /// What the shell must do, in this order. Call it after every other method.
    pub fn take_actions(&mut self) -> Vec<RouterAction> {
        let mut actions = self.zones.take_actions();
        actions.append(&mut self.outgoing);
        actions
    }

    /// Takes a gateway's batch, and passes each item to the zone that it is for.
    pub fn receive_batch(&mut self, now: WorldTime, gateway: GatewayId, batch: GatewayToHost) {
        let leased_until = batch.clock_echo + LEASE;
        self.learn(now, batch.entries);
        for attach in batch.attaches {
            self.attach(now, attach, leased_until);
        }
        for input in batch.inputs {
            match input {
                // The zone checks each one's epoch.
                InputItem::Packed(ref items) => {
                    self.zones.queue_input(
                        items.zone,
                        Leased {
                            input,
                            leased_until,
                        },
                    );
                }
                InputItem::Single(addressed) => self.route_input(now, addressed, leased_until),
            }
        }
        let mut must_answer = false;
        for recall in batch.recalls {
            must_answer |= self.recall(now, recall);
        }
        for detach in batch.detaches {
            if let Some(zone) = self.directory.zone_of(detach.character, detach.epoch) {
                self.zones
                    .send(zone, ZoneMessage::Detach(messages::Detach(detach)));
            }
        }
        if let Some(ping) = batch.ping {
            if ping.sent_at.is_some() {
                let answer = self.outbox.replies.for_gateway(gateway);
                answer.pong = ping.sent_at;
                answer.levels = Some(self.worlds.loaded());
                must_answer = true;
            }
            self.liveness.pinged(now, gateway, ping);
            if self.update_healthy_hosts(now) {
                self.follow_placement();
            }
        }
        self.diagnostics.keep_spans(batch.spans);
        if must_answer {
            self.send_to_gateway(now, gateway);
        }
    }

    /// Queues moves for their zone's next tick. A command or a logout goes to the zone at once.
    fn route_input(
        &mut self,
        now: WorldTime,
        mut addressed: AddressedInput,
        leased_until: WorldTime,
    ) {
        // An input with a stale epoch is dropped. The gateway has sent it again with its attach.
        let Some(zone) = self.directory.zone_of(addressed.character, addressed.epoch) else {
            return;
        };
        let mut must_deliver = false;
        let mut destination = None;
        if let Some(input) = &mut addressed.input {
            must_deliver = !input.may_be_shed();
            destination = self.prepare_input(now, input);
            self.directory.set_link(addressed.character, input.link);
        }
        if must_deliver {
            let input = Leased {
                input: addressed,
                leased_until,
            };
            self.zones.send(
                zone,
                ZoneMessage::Command(messages::Command { input, destination }),
            );
        } else {
            let input = InputItem::Single(addressed);
            self.zones.queue_input(
                zone,
                Leased {
                    input,
                    leased_until,
                },
            );
        }
    }

    /// Stamps a traced input, and returns the world that a teleport leads to.
    fn prepare_input(&mut self, now: WorldTime, input: &mut Input) -> Option<Destination> {
        if let Some(trace) = &mut input.trace {
            trace.queued_at = now;
        }
        let InputContent::Command(_, bytes) = &input.content else {
            return None;
        };
        let id = CharacterCommand::decode(bytes, &Names::default())
            .ok()??
            .destination()?;
        let world = self.worlds.get(id)?;
        Some(Destination { id, world })
    }

    /// When [`Self::poll`] should next be called. None if nothing is waiting for its time.
    pub fn next_poll_at(&self) -> Option<WorldTime> {
        let times = [self.zones.next_tick_at(), self.outbox.due_at()];
        times.into_iter().flatten().min()
    }

    /// Sends a tick, with its queued moves and ghosts, to each zone that is due. Also sends the
    /// output that has waited too long for a slow zone's.
    pub fn poll(&mut self, now: WorldTime) {
        self.follow_levels(now);
        if self.outbox.due_at().is_some_and(|due_at| now >= due_at) {
            self.flush(now);
        }
        for (world, poses) in self.far.take_arrived() {
            self.zones.queue_far_poses(world, &poses.into());
        }
        self.zones
            .start_due_ticks(now, |zone| self.ghosts.targets(now, zone, &self.placement));
    }

    /// Takes the output of a zone's tick, and shares its publication. Snapshots, ghosts and
    /// handoffs leave once the other zones have ticked too.
    pub fn ticked(&mut self, now: WorldTime, output: TickOutput) {
        self.zones.tick_ended(now, &output);
        self.poses.keep_tick(now, &output);
        self.diagnostics.count_tick(output.busy);
        self.diagnostics.keep_corrections(now, &output.corrections);
        self.diagnostics.keep_spans(output.spans);
        self.diagnostics.keep_paths(output.new_paths);
        if !output.path_jobs.is_empty() {
            self.outgoing
                .push(RouterAction::FindPaths(output.path_jobs));
        }
        for record in &output.released {
            self.directory.release(now, record);
        }
        let replies = &mut self.outbox.replies;
        for (gateway, item) in output.results {
            replies.for_gateway(gateway).results.push(item);
        }
        replies.merge(output.replies);
        for FinishedRecall { recall, leased_by } in output.recalls {
            let record = self.directory.last_record(recall.character).cloned();
            // A gateway whose stream has closed does not wait for its lease to end.
            let was_authority =
                leased_by.is_some_and(|gateway| self.liveness.is_live(now, gateway));
            replies.answer_recall(recall, record, was_authority);
        }
        for (host, ghosts) in output.ghosts {
            self.outbox.for_host(host).zones.push(ghosts);
        }
        if !output.far_poses.is_empty() {
            let world = output.publication.source.world;
            let hosts = &self.placement.hosts;
            self.far
                .publish(now, world, output.far_poses, hosts, &mut self.outbox);
        }
        for record in output.handoffs {
            self.hand_off(now, record);
        }
        if !output.publication.packed_poses.is_empty() {
            self.share_with_zones(now, self.id, output.publication);
        }
        if self.zones.is_any_ticking() {
            self.outbox.start_timer(now);
        } else {
            self.flush(now);
        }
    }

    fn flush(&mut self, now: WorldTime) {
        let status = self.status(now);
        self.outbox.flush(self.id, status, &mut self.outgoing);
    }

    /// Sends all that is waiting for one gateway at once.
    fn send_to_gateway(&mut self, now: WorldTime, gateway: GatewayId) {
        if let Some(mut batch) = self.outbox.replies.take(gateway) {
            batch.status = self.status(now);
            self.outgoing
                .push(RouterAction::SendToGateway(gateway, batch));
        }
    }

    fn status(&self, now: WorldTime) -> HostStatus {
        HostStatus {
            clock: now,
            tick_period: self.settings.tick_period(),
            is_draining: self.is_draining(),
        }
    }

    fn refuse(&mut self, now: WorldTime, attach: &Attach, reason: RefusalReason) {
        self.outbox
            .replies
            .refuse(attach.record.character, attach.epoch, reason);
        self.outbox.start_timer(now);
    }

    fn attach(&mut self, now: WorldTime, mut attach: Attach, leased_until: WorldTime) {
        let character = attach.record.character;
        let zone = attach.record.zone;
        let epoch = attach.epoch;
        // A new world or level may still be on its way here. The gateway attaches again if it hears
        // nothing.
        let world = self.worlds.get(zone.world);
        let Some(world) = world.filter(|_| self.worlds.is_up_to_date(zone.world)) else {
            return;
        };
        match self.directory.check_attach(now, character, epoch) {
            AttachCheck::Current => {}
            AttachCheck::Late => return,
            AttachCheck::Superseded => {
                self.refuse(now, &attach, RefusalReason::Superseded);
                return;
            }
        }
        let earlier = self
            .directory
            .set_authority(character, Authority { epoch, zone });
        if let Some(earlier) = earlier.filter(|earlier| earlier.zone != zone) {
            self.poses.keep_last_pose(earlier.zone, character);
            let detach = Detach {
                character,
                epoch: earlier.epoch,
                is_logout: false,
            };
            self.zones
                .send(earlier.zone, ZoneMessage::Detach(messages::Detach(detach)));
        }
        let has_started = self.zones.occupy(now, zone, world);
        if has_started {
            self.zones.follow_placement(zone, &self.placement, self.id);
            for publication in self.ghosts.recent_near(now, zone) {
                self.zones.queue_ghosts(zone, publication.clone());
            }
        }
        self.directory.set_link(character, attach.link);
        if let Some(trace) = &mut attach.trace {
            trace.queued_at = now;
        }
        let mut destinations = Vec::new();
        for input in &mut attach.inputs {
            destinations.extend(self.prepare_input(now, input));
        }
        self.zones.send(
            zone,
            ZoneMessage::Attach(messages::Attach {
                attach: Box::new(attach),
                leased_until,
                destinations,
            }),
        );
    }

    /// Returns whether the answer is ready. If not, it comes with the next tick of the character's
    /// zone.
    fn recall(&mut self, now: WorldTime, recall: Recall) -> bool {
        self.directory.fence(now, recall.character, recall.epoch);
        match self.directory.authority(recall.character) {
            Some(Authority { zone, .. }) if self.zones.is_running(zone) => {
                self.zones
                    .send(zone, ZoneMessage::Recall(messages::Recall(recall)));
                false
            }
            _ => {
                let record = self.directory.last_record(recall.character).cloned();
                self.outbox.replies.answer_recall(recall, record, false);
                true
            }
        }
    }

    /// Offers a frozen character to the host of its next zone.
    fn hand_off(&mut self, now: WorldTime, mut record: Record) {
        record.zone = self.placement.actor_for_record(&record);
        match self.placement.host_of(record.zone) {
            Some(host) if host != self.id => {
                self.metrics.handoffs.add("another_host", 1);
                self.outbox.add_handoff(host, record);
            }
            _ => {
                self.metrics.handoffs.add("this_host", 1);
                let gateway = record.epoch.gateway;
                if self.liveness.is_live(now, gateway) {
                    self.outbox.replies.for_gateway(gateway).claims.push(record);
                }
            }
        }
    }

    /// Takes another host's offer of a character. Returns false if that host should keep it.
    pub fn accept_handoff(&mut self, now: WorldTime, record: Record) -> bool {
        self.worlds.is_up_to_date(record.zone.world)
            && !self.zones.is_stalled(now, record.zone)
            && !self.is_draining()
            && self.claim(now, record)
    }

    /// Takes back a character that another host refused or did not answer for. This host then runs
    /// the character's next zone itself.
    pub fn handoff_failed(&mut self, now: WorldTime, record: Record) {
        self.metrics.failed_handoffs.inc();
        self.claim(now, record);
    }

    /// Asks a frozen character's gateway to attach it here. Returns false if it cannot be reached.
    fn claim(&mut self, now: WorldTime, record: Record) -> bool {
        let gateway = record.epoch.gateway;
        self.send_if_live(now, gateway, |batch| batch.claims.push(record))
    }

    /// Has `fill` add to a gateway's batch, which leaves with the output of a tick under way, or
    /// else at once.
    fn send_if_live(
        &mut self,
        now: WorldTime,
        gateway: GatewayId,
        fill: impl FnOnce(&mut HostToGateway),
    ) -> bool {
        if !self.liveness.is_live(now, gateway) {
            return false;
        }
        fill(self.outbox.replies.for_gateway(gateway));
        if self.zones.is_any_ticking() {
            self.outbox.start_timer(now);
        } else {
            self.send_to_gateway(now, gateway);
        }
        true
    }

    pub fn receive_ghosts(&mut self, now: WorldTime, ghosts: ReceivedGhosts) {
        for publication in ghosts.publications {
            self.share_with_zones(now, ghosts.sender, publication);
        }
        self.far.subscribe(now, ghosts.sender, ghosts.subscriptions);
        for (world, poses) in ghosts.far {
            // Without a zone there is no tick to take them.
            if !self.zones.in_world(world).is_empty() {
                self.far.receive(world, poses);
            }
        }
    }

    /// Queues a publication for each running zone near its source, except the one that made it.
    fn share_with_zones(&mut self, now: WorldTime, maker: HostId, publication: Arc<Publication>) {
        let own_zone = (maker == self.id).then_some(publication.source);
        for square in self.settings.neighbourhood(publication.source) {
            self.zones
                .queue_ghosts_in_square(square, own_zone, &publication);
        }
        self.ghosts.remember(now, maker, publication);
    }

    pub fn gateway_connected(&mut self, now: WorldTime, gateway: GatewayId) {
        self.liveness.connected(now, gateway);
    }

    /// The gateway's characters are held for a while, and dropped unless it attaches them again.
    pub fn gateway_disconnected(&mut self, gateway: GatewayId) {
        self.liveness.disconnected(gateway);
    }

    /// Takes the store's picture of the cluster, and expires old state. Call it a few times a
    /// second.
    pub fn set_topology(&mut self, now: WorldTime, topology: &Topology) {
        self.placement.assigned = topology.placement().assigned;
        self.update_placement(now);
        if now >= self.expire_at {
            self.expire_at = now + EXPIRE_EVERY;
            self.poses.expire(now);
            self.worlds.expire(now);
            self.directory
                .expire(now, |zone| self.zones.is_running(zone));
            self.ghosts.expire(now);
            self.far.expire(now);
            self.diagnostics.forget_finished_paths();
        }
        self.start_loading(now);
    }

    fn update_placement(&mut self, now: WorldTime) {
        self.update_healthy_hosts(now);
        self.follow_placement();
    }

    /// Returns whether they have changed.
    fn update_healthy_hosts(&mut self, now: WorldTime) -> bool {
        let mut hosts = self.liveness.healthy_hosts(now);
        if self.is_draining() {
            hosts.remove(&self.id);
        }
        let has_changed = !hosts.iter().eq(&self.placement.hosts);
        self.placement.hosts = hosts.into_iter().collect();
        has_changed
    }

    fn follow_placement(&mut self) {
        for zone in self.zones.ids() {
            self.zones.follow_placement(zone, &self.placement, self.id);
        }
    }

    /// From now on the host hands its characters off, and takes new ones only if no other host can.
    pub fn drain(&mut self, now: WorldTime) {
        self.drain_deadline.get_or_insert(now + DRAIN_TIMEOUT);
        self.update_placement(now);
    }

    fn is_draining(&self) -> bool {
        self.drain_deadline.is_some()
    }

    /// Whether the host is draining and may stop: it has no character left, nobody to hand one to,
    /// or no more time.
    pub fn is_drained(&self, now: WorldTime) -> bool {
        let is_empty = || self.zones.loads().all(|load| load.characters == 0);
        self.drain_deadline.is_some_and(|deadline| {
            now >= deadline || self.placement.hosts.is_empty() || is_empty()
        })
    }

    /// What the host lists about itself in the store. The shell adds its address and its threads.
    pub fn member(&self) -> Member {
        Member {
            id: self.id.into(),
            role: Role::ZoneHost,
            zones: self.zones.loads().collect(),
            ticks_by_time: self.diagnostics.ticks_by_time().to_vec(),
            is_closing: self.is_draining(),
            ..Member::default()
        }
    }

    /// Takes the part of the pose history that answers `query`, to be read elsewhere.
    pub fn locate(&self, now: WorldTime, query: PoseQuery) -> PoseExcerpt {
        self.poses.excerpt(now, &self.directory, query)
    }

    pub fn survey(&self, now: WorldTime, world: WorldId) -> Vec<ZoneSurvey> {
        let loads = self.zones.loads().filter(|load| load.zone.world == world);
        diagnostics::survey(now, loads, &self.poses, &self.directory)
    }

    pub fn inspect(&self, now: WorldTime, character: CharacterId) -> Inspection {
        self.diagnostics
            .inspect(now, character, &self.poses, &self.directory)
    }

    /// Passes the request to the character's gateway. Returns false if this host knows of none.
    pub fn start_trace(&mut self, now: WorldTime, request: TraceRequest) -> bool {
        let Some(authority) = self.directory.authority(request.character) else {
            return false;
        };
        self.send_if_live(now, authority.epoch.gateway, |batch| {
            batch.trace_requests.push(request)
        })
    }

    /// How many characters the router remembers in any way.
    pub fn footprint(&self) -> usize {
        self.directory.len()
    }
}
