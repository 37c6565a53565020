//! All bots of one generator share this context, across threads.

use super::move_traces::TraceSettings;
use super::position_history::{PositionHistories, PositionHistory};
use crate::ids::BotIds;
use crate::options::Options;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;
use throng_client::{SharedLevels, World};
use throng_movement::CustomModes;
use throng_netcode::MAX_NEAR;
use throng_rpc::v1::WorldInfo;

pub(crate) struct BotContext {
    /// The level as the run began, or the version that a bot has changed to last.
    world: Mutex<Arc<World>>,
    /// Later versions, each of which one bot fetches for all.
    pub(super) pushed_levels: SharedLevels,
    pub(super) modes: CustomModes,
    /// What bots ask for, and whether they then get far proxies.
    pub(super) max_visible: u16,
    pub(super) has_far_proxies: bool,
    pub(crate) ids: BotIds,
    pub(super) tracing: TraceSettings,
    histories: PositionHistories,
    /// The carrier of each passenger that is waiting for the backend to seat it.
    seat_requests: Mutex<BTreeMap<u64, u64>>,
    started: Instant,
}

impl BotContext {
    pub(crate) fn new(options: &Options, world: Arc<World>, info: &WorldInfo) -> Self {
        let share = if options.tracer.is_exporting() {
            options.traced_share
        } else {
            0.0
        };
        let tracing = TraceSettings {
            tracer: options.tracer.clone(),
            share,
            started_unix_us: throng_runtime::now().as_micros(),
        };
        let started = Instant::now();
        let bots = options.plan.peak();
        Self {
            world: Mutex::new(world),
            pushed_levels: SharedLevels::default(),
            modes: options.modes.clone(),
            max_visible: options.max_visible,
            has_far_proxies: info.max_visible.min(options.max_visible.into()) > MAX_NEAR.into(),
            ids: BotIds::new(options.first_character, bots),
            tracing,
            histories: PositionHistories::new(options.first_character, bots),
            seat_requests: Mutex::default(),
            started,
        }
    }

    pub(crate) fn world(&self) -> Arc<World> {
        self.world.lock().expect("no holder panics").clone()
    }

    pub(super) fn set_world(&self, world: Arc<World>) {
        *self.world.lock().expect("no holder panics") = world;
    }

    /// None for a character that is not one of this generator's bots.
    pub(super) fn history(&self, character: u64) -> Option<MutexGuard<'_, PositionHistory>> {
        self.histories.of(self.ids.first_choice(character)?)
    }

    /// Whether `character` is an honest bot of this generator that has joined.
    pub(super) fn is_playing(&self, character: u64) -> bool {
        self.history(character)
            .is_some_and(|history| !history.is_empty())
    }

    pub(super) fn request_seat(&self, passenger: u64, carrier: u64) {
        let mut requests = self.seat_requests.lock().expect("no holder panics");
        requests.insert(passenger, carrier);
    }

    pub(crate) fn take_seat_requests(&self) -> BTreeMap<u64, u64> {
        std::mem::take(&mut self.seat_requests.lock().expect("no holder panics"))
    }

    /// The run's clock, which starts at zero.
    pub(crate) fn now_us(&self) -> u64 {
        self.started.elapsed().as_micros() as u64
    }
}
