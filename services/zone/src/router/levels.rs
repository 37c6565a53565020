//! The router follows the registry: it has new versions of levels loaded, tells gateways which it
//! has, and gives each zone its world as that changes.

use super::{LevelJob, Router, RouterAction};
use crate::state::messages::{SetWorld, ZoneMessage};
use std::sync::Arc;
use throng_domain::registry::RegistryEntry;
use throng_domain::{ObjectId, WorldTime, ZoneId};
use throng_movement::World;

impl Router {
    pub(super) fn learn(&mut self, now: WorldTime, entries: Vec<RegistryEntry>) {
        for (world, changed) in self.worlds.merge(entries) {
            let changed = Arc::<[_]>::from(changed);
            for zone in self.zones.in_world(world) {
                self.send_world(zone, changed.clone());
            }
        }
        self.follow_levels(now);
    }

    fn send_world(&mut self, zone: ZoneId, changed: Arc<[ObjectId]>) {
        if let Some(world) = self.worlds.get(zone.world) {
            let message = ZoneMessage::SetWorld(SetWorld { world, changed });
            self.zones.send(zone, message);
        }
    }

    pub(super) fn follow_levels(&mut self, now: WorldTime) {
        let Some(changed) = self.worlds.follow_levels(now) else {
            return;
        };
        for zone in self.zones.ids() {
            let level = self.worlds.registry().level_of(zone.world);
            if level.is_some_and(|level| changed.contains(&level)) {
                self.send_world(zone, Arc::default());
            }
        }
        self.start_loading(now);
    }

    pub(super) fn start_loading(&mut self, now: WorldTime) {
        let Some(load) = self.worlds.take_load_job(now) else {
            return;
        };
        let mut areas = Vec::new();
        for zone in self.zones.ids() {
            if self.worlds.registry().level_of(zone.world) == Some(load.level) {
                areas.push(self.settings.character_area(zone));
            }
        }
        self.outgoing
            .push(RouterAction::LoadLevel(Box::new(LevelJob { load, areas })));
    }

    /// Takes the outcome of a [`RouterAction::LoadLevel`]. A failed load is tried again.
    pub fn level_loaded(&mut self, now: WorldTime, hash: u64, world: Option<World>) {
        let Some(world) = world else {
            self.worlds.load_failed(now, hash);
            return self.start_loading(now);
        };
        self.worlds.add_version(Arc::new(world));
        self.follow_levels(now);
        for gateway in self.liveness.gateways() {
            let levels = self.worlds.loaded();
            self.send_if_live(now, gateway, |batch| batch.levels = Some(levels));
        }
    }

    /// The hashes of the versions that the host has in memory.
    pub fn loaded_levels(&self) -> Vec<u64> {
        self.worlds.loaded()
    }
}
