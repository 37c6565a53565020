//! The zones that run on this host: starts and stops them, queues their input and times their
//! ticks.

use super::action::RouterAction;
use crate::state::messages::{
    GhostTarget, Inputs, Leased, SetPlacement, Tick, ZoneMessage, ZonePlacement,
};
use crate::state::metrics::Metrics;
use crate::state::output::TickOutput;
use crate::state::publication::Publication;
use crate::tick::Zone;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use throng_domain::messages::InputItem;
use throng_domain::{Duration, HostId, Layout, Placement, WorldId, WorldTime, ZoneId, ZoneLoad};
use throng_movement::World;
use throng_replication::PackedPose;

/// An empty zone is stopped after this long.
const LINGER: Duration = Duration::from_secs(2);
/// A zone that has not ticked for this long accepts no handoffs.
const STALLED_AFTER: Duration = Duration::from_millis(400);
/// A tick that runs past the next one's moment is followed this soon, since that one's inputs are
/// waiting already.
const PAUSE_AFTER_OVERRUN: Duration = Duration::from_millis(1);
/// Several ticks of input for the busiest zone that one core can serve.
const MAX_INPUTS_PER_TICK: usize = 32_768;
const MAX_PUBLICATIONS_PER_TICK: usize = 1024;
/// Room for 65,536 attaches, commands and the like, and for one `Inputs` message for each input.
/// Only a zone that has stalled for long gets so many, and its gateways then fail over.
pub const ZONE_MAILBOX_CAPACITY: usize = 65_536 + MAX_INPUTS_PER_TICK;

struct RunningZone {
    inbox: Inbox,
    /// What the zone was last told about its placement.
    placement: ZonePlacement,
    characters: usize,
    busy_us_per_s: u32,
    occupied_at: WorldTime,
    ticked_at: WorldTime,
    tick_started_at: WorldTime,
}

pub(super) struct RunningZones {
    layout: Layout,
    zones: BTreeMap<ZoneId, RunningZone>,
    /// When each zone next ticks. A zone is left out while its tick is under way.
    schedule: BTreeSet<(WorldTime, ZoneId)>,
    actions: Vec<RouterAction>,
    metrics: Metrics,
}

impl RunningZones {
    pub(super) fn new(layout: Layout, metrics: Metrics) -> Self {
        Self {
            layout,
            zones: BTreeMap::new(),
            schedule: BTreeSet::new(),
            actions: Vec::new(),
            metrics,
        }
    }

    pub(super) fn take_actions(&mut self) -> Vec<RouterAction> {
        std::mem::take(&mut self.actions)
    }

    /// Holds moves until the zone's next tick, so that they need not wake its thread.
    pub(super) fn queue_input(&mut self, zone: ZoneId, input: Leased<InputItem>) {
        if let Some(running) = self.zones.get_mut(&zone) {
            running.inbox.push_input(input, &self.metrics);
        }
    }

    pub(super) fn queue_ghosts(&mut self, zone: ZoneId, publication: Arc<Publication>) {
        if let Some(running) = self.zones.get_mut(&zone) {
            running.inbox.push_ghosts(publication, &self.metrics);
        }
    }

    /// Queues ghosts for every running actor of a square, but for `except`.
    pub(super) fn queue_ghosts_in_square(
        &mut self,
        square: ZoneId,
        except: Option<ZoneId>,
        publication: &Arc<Publication>,
    ) {
        for (&zone, running) in self.zones.range_mut(square.all_actors()) {
            if Some(zone) != except {
                running
                    .inbox
                    .push_ghosts(publication.clone(), &self.metrics);
            }
        }
    }

    /// Queues far poses for every running zone of their world.
    pub(super) fn queue_far_poses(&mut self, world: WorldId, poses: &Arc<[PackedPose]>) {
        for (_, running) in self.zones.range_mut(ZoneId::all_in(world)) {
            if running.inbox.far_poses.len() < MAX_PUBLICATIONS_PER_TICK {
                running.inbox.far_poses.push(poses.clone());
            } else {
                self.metrics.shed.add("ghosts", 1);
            }
        }
    }

    /// Sends a message at once. The moves that arrived before it go first.
    pub(super) fn send(&mut self, zone: ZoneId, message: ZoneMessage) {
        let Some(running) = self.zones.get_mut(&zone) else {
            return;
        };
        if let Some(inputs) = running.inbox.take_inputs() {
            self.actions
                .push(RouterAction::SendToZone(zone, ZoneMessage::Inputs(inputs)));
        }
        self.actions.push(RouterAction::SendToZone(zone, message));
    }

    pub(super) fn next_tick_at(&self) -> Option<WorldTime> {
        self.schedule.first().map(|&(time, _)| time)
    }

    /// Whether some zone's tick has started, and its output has yet to come.
    pub(super) fn is_any_ticking(&self) -> bool {
        self.schedule.len() < self.zones.len()
    }

    pub(super) fn start_due_ticks(
        &mut self,
        now: WorldTime,
        ghost_targets: impl Fn(ZoneId) -> Vec<GhostTarget>,
    ) {
        while let Some(&(time, zone)) = self.schedule.first()
            && time <= now
        {
            self.schedule.pop_first();
            let running = self.zones.get_mut(&zone).expect("a scheduled zone runs");
            running.tick_started_at = now;
            let tick = ZoneMessage::Tick(running.inbox.take_tick(ghost_targets(zone)));
            self.actions.push(RouterAction::SendToZone(zone, tick));
        }
    }

    /// Schedules the zone's next tick, or stops the zone if it has long been empty.
    pub(super) fn tick_ended(&mut self, now: WorldTime, output: &TickOutput) {
        let zone = output.publication.source;
        let running = self
            .zones
            .get_mut(&zone)
            .expect("a zone is stopped only between ticks");
        let growth = output.characters as i64 - running.characters as i64;
        self.metrics.characters.inc_by(growth);
        running.characters = output.characters;
        running.busy_us_per_s = output.busy_us_per_s;
        running.ticked_at = now;
        let started_at = running.tick_started_at;
        if output.characters > 0 {
            running.occupied_at = now;
        }
        if now >= running.occupied_at + LINGER {
            self.zones.remove(&zone);
            self.metrics.zones.dec();
            self.actions.push(RouterAction::StopZone(zone));
        } else if now >= self.next_moment(started_at) {
            self.schedule.insert((now + PAUSE_AFTER_OVERRUN, zone));
        } else {
            self.schedule.insert((self.next_moment(now), zone));
        }
    }

    /// All zones tick at the same moments, so that one message carries the inputs or the snapshots
    /// of all. Missed moments are skipped: a tick applies all that has arrived.
    fn next_moment(&self, now: WorldTime) -> WorldTime {
        now.next_multiple_of(self.layout.tick_period())
    }

    /// Notes that a character is being attached, and returns whether the zone had to be started.
    pub(super) fn occupy(&mut self, now: WorldTime, zone: ZoneId, world: Arc<World>) -> bool {
        if let Some(running) = self.zones.get_mut(&zone) {
            running.occupied_at = now;
            return false;
        }
        let running = RunningZone {
            inbox: Inbox::default(),
            placement: ZonePlacement::default(),
            characters: 0,
            busy_us_per_s: 0,
            occupied_at: now,
            ticked_at: now,
            tick_started_at: now,
        };
        self.zones.insert(zone, running);
        self.schedule.insert((self.next_moment(now), zone));
        self.metrics.zones.inc();
        let logic = Zone::new(zone, self.layout, world, self.metrics.clone());
        self.actions
            .push(RouterAction::StartZone(zone, Box::new(logic)));
        true
    }

    /// Tells a zone what `placement` says about it, if that has changed.
    pub(super) fn follow_placement(
        &mut self,
        zone: ZoneId,
        placement: &Placement,
        this_host: HostId,
    ) {
        let wanted = ZonePlacement {
            is_on_its_host: placement.host_of(zone).is_none_or(|host| host == this_host),
            actors: placement.actors(zone),
        };
        if let Some(running) = self.zones.get_mut(&zone)
            && running.placement != wanted
        {
            running.placement = wanted;
            self.send(zone, ZoneMessage::SetPlacement(SetPlacement(wanted)));
        }
    }

    pub(super) fn is_running(&self, zone: ZoneId) -> bool {
        self.zones.contains_key(&zone)
    }

    pub(super) fn is_stalled(&self, now: WorldTime, zone: ZoneId) -> bool {
        self.zones
            .get(&zone)
            .is_some_and(|running| now > running.ticked_at + STALLED_AFTER)
    }

    pub(super) fn ids(&self) -> Vec<ZoneId> {
        self.zones.keys().copied().collect()
    }

    pub(super) fn in_world(&self, world: WorldId) -> Vec<ZoneId> {
        let zones = self.zones.range(ZoneId::all_in(world));
        zones.map(|(&zone, _)| zone).collect()
    }

    pub(super) fn loads(&self) -> impl Iterator<Item = ZoneLoad> {
        self.zones.iter().map(|(&zone, running)| ZoneLoad {
            zone,
            characters: running.characters as u32,
            busy_us_per_s: running.busy_us_per_s,
        })
    }
}

/// The moves and ghosts that wait for one zone's next tick. Each kind has a limit of its own, and
/// other messages do not wait here, so a flood of moves never crowds out a login or a handoff.
#[derive(Default)]
struct Inbox {
    inputs: Vec<Leased<InputItem>>,
    /// Includes those that have been sent ahead of the tick.
    inputs_since_tick: usize,
    ghosts: Vec<Arc<Publication>>,
    far_poses: Vec<Arc<[PackedPose]>>,
}

impl Inbox {
    fn push_input(&mut self, input: Leased<InputItem>, metrics: &Metrics) {
        let count = match &input.input {
            InputItem::Packed(items) => items.count as usize,
            InputItem::Single(_) => 1,
        };
        if self.inputs_since_tick < MAX_INPUTS_PER_TICK {
            self.inputs_since_tick += count;
            self.inputs.push(input);
        } else {
            metrics.shed.add("input", count as u64);
        }
    }

    fn push_ghosts(&mut self, publication: Arc<Publication>, metrics: &Metrics) {
        if self.ghosts.len() < MAX_PUBLICATIONS_PER_TICK {
            self.ghosts.push(publication);
        } else {
            metrics.shed.add("ghosts", 1);
        }
    }

    /// Takes the waiting inputs ahead of the tick, if there are any.
    fn take_inputs(&mut self) -> Option<Inputs> {
        if self.inputs.is_empty() {
            return None;
        }
        Some(Inputs(std::mem::take(&mut self.inputs)))
    }

    fn take_tick(&mut self, ghost_targets: Vec<GhostTarget>) -> Tick {
        self.inputs_since_tick = 0;
        Tick {
            inputs: Inputs(std::mem::take(&mut self.inputs)),
            ghosts: std::mem::take(&mut self.ghosts),
            far_poses: std::mem::take(&mut self.far_poses),
            ghost_targets,
        }
    }
}

/// Hosts that share a process share their gauges, so each takes its part back when it ends.
impl Drop for RunningZones {
    fn drop(&mut self) {
        for running in self.zones.values() {
            self.metrics.zones.dec();
            self.metrics.characters.dec_by(running.characters as i64);
        }
    }
}
