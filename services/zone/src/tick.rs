//! One zone: its tick, which runs the stages in order, and its handlers for the other messages.

use crate::state::ZoneState;
use crate::state::messages::{
    Attach, Command, Detach, Inputs, Recall, SetPlacement, SetWorld, Tick,
};
use crate::state::metrics::Metrics;
use crate::state::output::{Clock, TickOutput};
use crate::state::publication::Publication;
use crate::state::settings::ZoneSettings;
use crate::{
    bodies, contact, ghosts, handoffs, inputs, levels, npcs, pages, passengers, publish, snapshots,
    triggers,
};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use throng_domain::{CharacterId, Layout, Record, WorldTime, ZoneId};
use throng_movement::World;

/// The stages of a tick. They all work on the zone's table of entities, and leave what is to be
/// sent in `zone.pending`.
fn run_stages(zone: &mut ZoneState, now: WorldTime, clock: Clock, tick: Tick) -> Arc<Publication> {
    zone.ticks += 1;
    inputs::apply_batch(zone, now, clock, zone.settings.tick_period(), tick.inputs);
    publish::receive_far_poses(zone, now, &tick.far_poses);
    pages::note_viewers(zone, now, &tick.ghosts);
    publish::receive_ghosts(zone, now, tick.ghosts);
    handoffs::drop_abandoned(zone, now);
    levels::catch_up(zone, now, clock);
    npcs::move_npcs(zone, now);
    passengers::follow_carriers(zone, now);
    bodies::move_bodies(zone, now);
    triggers::detect_crossings(zone, now);
    let publication = publish::publish_poses(zone, now);
    contact::note_poses(zone, now);
    ghosts::pack_ghosts(zone, &publication, &tick.ghost_targets);
    pages::write_pages(zone, now, &publication);
    handoffs::find_leavers(zone, now);
    snapshots::write_snapshots(zone, now, clock);
    npcs::put_to_sleep(zone, now);
    publication
}

/// The authority over the characters in one square of a world.
///
/// Each handler acts at once, and whatever it has to send goes out with the next tick. `clock`
/// gives the time, and is read again during long work so that an overloaded zone can shed some.
pub struct Zone {
    state: ZoneState,
    has_panicked: bool,
}

impl Zone {
    pub fn new(id: ZoneId, layout: Layout, world: Arc<World>, metrics: Metrics) -> Self {
        Self {
            state: ZoneState::new(id, ZoneSettings { layout }, world, metrics),
            has_panicked: false,
        }
    }

    /// Runs the stages, and returns all that the zone has to send since the last tick.
    pub fn tick(&mut self, clock: Clock, tick: Tick) -> TickOutput {
        let now = clock();
        let publication = self.catch_panic(|zone| run_stages(zone, now, clock, tick));
        self.state.finish_tick(now..clock(), publication)
    }

    /// Applies moves ahead of the tick, because a message that must follow them has come.
    pub fn inputs(&mut self, clock: Clock, inputs: Inputs) {
        self.handle(clock, |zone, now, clock| {
            // The tick is held up meanwhile, and may follow one that took a whole period.
            let budget = zone.settings.tick_period() / 2;
            inputs::apply_batch(zone, now, clock, budget, inputs)
        });
    }

    pub fn command(&mut self, clock: Clock, command: Command) {
        self.handle(clock, |zone, now, clock| {
            inputs::apply_command(zone, now, clock, command)
        });
    }

    pub fn attach(&mut self, clock: Clock, attach: Attach) {
        self.handle(clock, |zone, now, clock| {
            handoffs::attach(zone, now, clock, attach)
        });
    }

    pub fn detach(&mut self, clock: Clock, Detach(detach): Detach) {
        self.handle(clock, |zone, now, _| handoffs::detach(zone, now, detach));
    }

    pub fn recall(&mut self, clock: Clock, Recall(recall): Recall) {
        self.handle(clock, |zone, now, _| handoffs::recall(zone, now, recall));
    }

    pub fn set_world(&mut self, clock: Clock, SetWorld { world, changed }: SetWorld) {
        self.handle(clock, |zone, now, _| zone.set_world(now, world, &changed));
    }

    pub fn set_placement(&mut self, clock: Clock, SetPlacement(placement): SetPlacement) {
        self.handle(clock, |zone, _, _| zone.set_placement(placement));
    }

    /// Runs a handler, and charges its time to the next tick.
    fn handle(&mut self, clock: Clock, handler: impl FnOnce(&mut ZoneState, WorldTime, Clock)) {
        let now = clock();
        self.catch_panic(|zone| handler(zone, now, clock));
        self.state.pending.messages += 1;
        self.state.pending.busy += clock() - now;
    }

    /// An actix supervisor catches no panic, and one would end every zone on the thread.
    fn catch_panic<T>(&mut self, work: impl FnOnce(&mut ZoneState) -> T) -> Option<T> {
        debug_assert!(
            !self.has_panicked,
            "a zone that has panicked is restarted first"
        );
        let result = catch_unwind(AssertUnwindSafe(|| work(&mut self.state)));
        if result.is_err() {
            self.has_panicked = true;
            self.state.metrics.panics.inc();
        }
        result.ok()
    }

    /// Whether the last message ended in a panic, so that the zone's state cannot be trusted.
    pub fn has_panicked(&self) -> bool {
        self.has_panicked
    }

    /// Starts again with no characters. Their gateways notice the silence, and attach them anew.
    pub fn restart(&mut self) {
        self.state.clear();
        self.has_panicked = false;
    }

    /// A character's present record, for the simulator's checks.
    pub fn record(&self, character: CharacterId) -> Option<Record> {
        Some(self.state.entities.get(character)?.peek_record())
    }

    /// How many characters the zone holds in any form: its own, frozen or not, and ghosts.
    pub fn footprint(&self) -> usize {
        self.state.entities.len() + self.state.scene.get().characters()
    }
}
