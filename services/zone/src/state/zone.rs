//! Everything that one zone keeps from tick to tick.

use super::bodies::Bodies;
use super::door_changes::DoorChanges;
use super::entities::Entities;
use super::entity::Entity;
use super::messages::ZonePlacement;
use super::metrics::Metrics;
use super::npc_turns::NpcTurns;
use super::objects::NearObjects;
use super::output::{Pending, TickOutput};
use super::overload::Overload;
use super::pages::Pages;
use super::publication::{Publication, ground_point};
use super::results::Results;
use super::scene::LazyScene;
use super::settings::ZoneSettings;
use std::ops::Range;
use std::sync::Arc;
use throng_authority::{ContactHistory, Crowd};
use throng_domain::{CharacterId, Duration, ObjectId, WorldTime, ZoneId};
use throng_movement::{Object, Rect, World};
use throng_netcode::MAX_NEAR;
use throng_protocol::Move;
use throng_replication::ViewContext;

pub(crate) struct ZoneState {
    pub(crate) id: ZoneId,
    pub(crate) settings: ZoneSettings,
    /// The level, with its doors, platforms and triggers.
    pub(crate) world: Arc<World>,
    /// The characters that have yet to be taken over to the level's version.
    pub(crate) behind_level: Vec<CharacterId>,
    pub(crate) placement: ZonePlacement,
    /// The characters that this zone is the authority over.
    pub(crate) entities: Entities,
    /// The poses of everyone that the zone's players might see.
    pub(crate) scene: LazyScene,
    pub(crate) view_context: ViewContext,
    /// None unless players may see more characters than a view holds.
    pub(crate) pages: Option<Pages>,
    pub(crate) near_objects: NearObjects,
    pub(crate) door_changes: DoorChanges,
    /// The scene, indexed for NPCs.
    pub(crate) crowd: Crowd,
    /// None in a world where nobody pushes or blocks.
    pub(crate) contacts: Option<ContactHistory>,
    /// None while the zone has no rigid body.
    pub(crate) bodies: Option<Box<Bodies>>,
    pub(crate) ticks: u64,
    /// How many packed poses the last tick published, as a guess at the next one's.
    pub(crate) last_pose_count: usize,
    /// What goes out at the end of the next tick.
    pub(crate) pending: Pending,
    pub(crate) results: Results,
    /// These are kept only for their memory.
    pub(crate) scratch: Vec<u8>,
    pub(crate) hot_state: Vec<u8>,
    pub(crate) moves: Vec<Move>,
    pub(crate) overload: Overload,
    pub(crate) metrics: Metrics,
}

fn has_contact(world: &World) -> bool {
    world.versions().any(World::has_contact)
}

fn contact_history(world: &World, area: Rect) -> Option<ContactHistory> {
    has_contact(world).then(|| ContactHistory::new(area))
}

impl ZoneState {
    pub(crate) fn new(
        id: ZoneId,
        settings: ZoneSettings,
        world: Arc<World>,
        metrics: Metrics,
    ) -> Self {
        let layout = settings.layout;
        let area = settings.character_area(id);
        let mut door_changes = DoorChanges::default();
        door_changes.follow(&world, world.objects_near(area).into_iter().map(ObjectId));
        Self {
            id,
            settings,
            behind_level: Vec::new(),
            placement: ZonePlacement::default(),
            entities: Entities::default(),
            scene: LazyScene::new(id, settings),
            view_context: ViewContext::new(
                layout.view_radius_m,
                layout.max_visible,
                layout.tick_hz,
            ),
            pages: (layout.max_visible > MAX_NEAR).then(Pages::default),
            near_objects: NearObjects::new(&world, area),
            door_changes,
            crowd: Crowd::new(area),
            contacts: contact_history(&world, area),
            bodies: None,
            world,
            ticks: 0,
            last_pose_count: 0,
            pending: Pending::default(),
            results: Results::default(),
            scratch: Vec::new(),
            hot_state: Vec::new(),
            moves: Vec::new(),
            overload: Overload::default(),
            metrics,
        }
    }

    /// Forgets every character. What is waiting to be sent was made before, and is kept.
    pub(crate) fn clear(&mut self) {
        let forgotten = self.entities.iter_mut().map(|entity| entity.id);
        self.pending.unpublished.extend(forgotten);
        *self = Self {
            placement: self.placement,
            pending: std::mem::take(&mut self.pending),
            ..Self::new(
                self.id,
                self.settings,
                self.world.clone(),
                self.metrics.clone(),
            )
        };
    }

    pub(crate) fn set_world(&mut self, now: WorldTime, world: Arc<World>, changed: &[ObjectId]) {
        // A ship is steered many times a second, which must not wake the whole zone.
        let (steered, changed): (Vec<_>, Vec<_>) = changed.iter().partition(|ObjectId(id)| {
            let versions = world.object(*id).zip(self.world.object(*id));
            versions.is_some_and(|(new, old)| new.continues_course_of(old))
        });
        for ObjectId(id) in steered {
            self.wake_within(world.object(id).and_then(Object::reach).unwrap_or_default());
            self.door_changes.follow_course(&self.world, &world, id);
        }
        let is_near = self.near_objects.follow(&self.world, &world, &changed);
        self.door_changes.follow(&world, changed.into_iter());
        if is_near {
            for entity in self.entities.wake_all() {
                entity.character.wake();
                entity.expedite_record();
            }
        }
        if has_contact(&world) != self.contacts.is_some() {
            self.contacts = contact_history(&world, self.settings.character_area(self.id));
        }
        let old = std::mem::replace(&mut self.world, world);
        if !(old.versions().map(World::hash)).eq(self.world.versions().map(World::hash)) {
            self.note_level_change(now, &old);
        }
    }

    fn note_level_change(&mut self, now: WorldTime, old: &World) {
        if old.geometry_hash() != self.world.geometry_hash() {
            self.bodies = None;
        }
        self.behind_level.clear();
        for entity in self.entities.iter_mut() {
            if entity.is_simulated() && entity.character.is_behind(&self.world, now) {
                entity.next_move_tick = u64::MAX;
                self.behind_level.push(entity.id);
            }
        }
    }

    fn wake_within(&mut self, reach: Rect) {
        if !reach.touches(self.settings.character_area(self.id)) {
            return;
        }
        let is_within = |entity: &Entity| {
            !entity.is_body() && reach.touches(Rect::at(ground_point(&entity.pose)))
        };
        for entity in self.entities.wake_if(is_within) {
            entity.character.wake();
        }
    }

    pub(crate) fn set_placement(&mut self, placement: ZonePlacement) {
        self.placement = placement;
        for entity in self.entities.wake_all() {
            entity.belongs_here = placement.wants(entity, self.id);
        }
    }

    pub(crate) fn npc_turns(&self, now: WorldTime) -> NpcTurns {
        self.npc_turns_if(self.scene.is_seen(now))
    }

    pub(crate) fn npc_turns_if(&self, is_seen: bool) -> NpcTurns {
        NpcTurns::new(
            self.id,
            self.ticks,
            self.settings.tick_period(),
            self.entities.len(),
            is_seen,
        )
    }

    /// Accounts for a tick that ran during `time`, and hands over what is pending. There is no
    /// `publication` if the tick panicked.
    pub(crate) fn finish_tick(
        &mut self,
        time: Range<WorldTime>,
        publication: Option<Arc<Publication>>,
    ) -> TickOutput {
        let mut pending = std::mem::take(&mut self.pending);
        let characters = if publication.is_some() {
            self.entities.len()
        } else {
            0
        };
        let publication = publication.unwrap_or_else(|| {
            Arc::new(Publication {
                source: self.id,
                packed_poses: std::mem::take(&mut pending.packed_poses),
                ..Publication::default()
            })
        });

        let busy = pending.busy + (time.end - time.start);
        let has_shed = pending.shed_inputs > 0;
        let period = self.settings.tick_period();
        let is_late = self
            .overload
            .record_tick(time.start, period, busy, characters, has_shed);
        self.view_context.is_throttled = self.overload.throttles_views();
        self.count(&pending, busy, is_late);

        let tick_cost_us = self.overload.tick_cost_us(characters) as u32;
        TickOutput {
            results: self.results.take(self.id),
            replies: pending.replies,
            ghosts: pending.ghosts,
            far_poses: pending.far_poses,
            publication,
            handoffs: pending.handoffs,
            released: pending.released,
            unpublished: pending.unpublished,
            recalls: pending.recalls,
            path_jobs: pending.path_jobs,
            new_paths: pending.new_paths,
            corrections: pending.stats.corrections,
            spans: pending.spans.emit(
                &self.metrics.tracer,
                self.id,
                time.clone(),
                pending.messages,
                characters,
            ),
            characters,
            busy_us_per_s: tick_cost_us * self.settings.layout.tick_hz,
            busy,
        }
    }

    fn count(&mut self, pending: &Pending, busy: Duration, is_late: bool) {
        let metrics = &self.metrics;
        let stats = &pending.stats;
        metrics.moves.add("simulated", stats.simulated);
        metrics.moves.add("lost", stats.lost);
        metrics.moves.add("retired", stats.retired);
        metrics.moves.add("over_budget", stats.over_budget);
        for correction in &stats.corrections {
            metrics.corrections.add(correction.reason.label(), 1);
            if !correction.reason.is_relocation() {
                metrics
                    .correction_meters
                    .observe(correction.from.distance(correction.to));
            }
        }
        metrics.forced_updates.inc_by(stats.forced_updates);
        metrics.stuck_moves.inc_by(stats.stuck);
        let deferred_updates = std::mem::take(&mut self.view_context.deferred);
        metrics.shed.add("deferred_update", deferred_updates);
        metrics
            .shed
            .add("unreadable_input", pending.unreadable_inputs);
        metrics.shed.add("input", pending.shed_inputs);
        metrics.shed.add("event", pending.shed_reports);
        metrics.tick_seconds.observe_duration(busy);
        metrics.late_ticks.inc_by(is_late.into());
        metrics.queue_depth.observe(pending.messages as f64);
    }
}
