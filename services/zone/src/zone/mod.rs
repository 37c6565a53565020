//! One zone's tick: apply what has arrived, publish its characters, answer its players, hand on those who left.

mod output;
mod residents;
mod stage;

use crate::mirror::Publication;
use crate::outbox::Outbox;
use crate::pose_clock::PoseClock;
use crate::replies::Replies;
use crate::resident::Resident;
use crate::strain::Strain;
use crate::tick_spans::TickSpans;
use crate::{Event, Metrics, Post, Terms};
use bytes::{Bytes, BytesMut};
use residents::Residents;
use stage::Stage;
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use throng_authority::{Character, Incident, Moment, Tally};
use throng_movement::{Bounds, Triggers, Vec3, World};
use throng_ownership::{Epoch, Record, ZoneId, actor_of};
use throng_protocol::Pose;
use throng_replication::{Frame, Sight, View};
use throng_rpc::cluster::{self, Attach, Detach, Forward, Recall, refusal};

const EVENTS_PER_CLOCK_READ: usize = 64;
/// Covers the largest capsule, and how far one strays before it is handed off.
const TRIGGER_REACH_M: f64 = 16.0;
/// Longer than the time between two moves of an NPC.
const SETTLE_US: u64 = 500_000;
const BLOCK_BYTES: usize = 64 * 1024;

pub struct TickOutput {
    pub(crate) replies: Replies,
    pub(crate) publication: Arc<Publication>,
    /// Frozen characters, each naming the zone that should have it.
    pub(crate) handoffs: Vec<Record>,
    /// The last records of characters that the zone no longer holds.
    pub(crate) vacated: Vec<Record>,
    /// To be answered, now that the zone has given up what they ask for.
    pub(crate) recalls: Vec<Recall>,
    pub(crate) characters: usize,
    pub(crate) busy_us_per_s: u32,
    pub(crate) spent_us: u64,
    pub(crate) incidents: Vec<Incident>,
    /// Of watched characters.
    pub(crate) spans: Vec<cluster::Span>,
}

impl TickOutput {
    /// The characters that the tick shows to others.
    pub fn published(&self) -> impl Iterator<Item = &Frame> {
        self.publication.frames.iter().map(|(frame, _)| frame)
    }
}

/// What a tick has produced so far.
struct Work<'a> {
    clock: &'a mut dyn FnMut() -> u64,
    spans: TickSpans,
    replies: Replies,
    frames: Vec<(Frame, [f64; 2])>,
    handoffs: Vec<Record>,
    vacated: Vec<Record>,
    recalls: Vec<Recall>,
    destinations: BTreeMap<u32, Arc<World>>,
    tally: Tally,
    unreadable: u64,
    shed: u64,
    shed_reports: u64,
}

impl<'a> Work<'a> {
    fn new(clock: &'a mut dyn FnMut() -> u64) -> Self {
        let (spans, replies, frames, handoffs, vacated, recalls, tally) = Default::default();
        Self {
            clock,
            spans,
            replies,
            frames,
            handoffs,
            vacated,
            recalls,
            destinations: BTreeMap::new(),
            tally,
            unreadable: 0,
            shed: 0,
            shed_reports: 0,
        }
    }

    /// Gives up an ownership of which there is no state to keep.
    fn forget(&mut self, character: u64, epoch: Option<Epoch>) {
        self.vacated.push(Record {
            character,
            epoch,
            ..Record::default()
        });
    }
}

/// Turns many small writes into slices of a few large allocations.
#[derive(Default)]
struct Arena {
    scratch: Vec<u8>,
    block: BytesMut,
}

impl Arena {
    fn write(&mut self, fill: impl FnOnce(&mut Vec<u8>)) -> Bytes {
        fill(&mut self.scratch);
        if self.block.capacity() < self.scratch.len() {
            self.block = BytesMut::with_capacity(BLOCK_BYTES);
        }
        self.block.extend_from_slice(&self.scratch);
        self.block.split().freeze()
    }

    fn record(&mut self, now_us: u64, resident: &mut Resident) -> Record {
        resident.report_happenings(now_us);
        resident.record(self.write(|out| resident.character.save(out)))
    }
}

fn belongs(character: u64, zone: ZoneId, post: Post) -> bool {
    post.is_here && actor_of(character, post.actors) == zone.actor
}

pub struct Zone {
    id: ZoneId,
    terms: Terms,
    post: Post,
    residents: Residents,
    stage: Stage,
    sight: Sight,
    arena: Arena,
    strain: Strain,
    ticks: u64,
    triggers: Arc<Triggers>,
    /// When one of them next changes.
    triggers_expire_us: u64,
    /// Resting NPCs stay awake until then, since an object is about to change.
    restless_until_us: u64,
    metrics: Metrics,
}

impl Zone {
    pub fn new(id: ZoneId, terms: Terms, metrics: Metrics) -> Self {
        let mut zone = Self {
            id,
            ticks: 0,
            triggers: Arc::default(),
            triggers_expire_us: 0,
            restless_until_us: 0,
            post: Post::default(),
            residents: Residents::default(),
            stage: Stage::new(id, &terms),
            sight: Sight::new(terms.info.view_radius_m, terms.info.tick_hz),
            arena: Arena::default(),
            strain: Strain::default(),
            terms,
            metrics,
        };
        zone.furnish(zone.terms.world.clone());
        zone
    }

    fn furnish(&mut self, world: Arc<World>) {
        self.triggers_expire_us = 0;
        self.restless_until_us = world
            .objects()
            .map(|(_, object)| object.changes_at_us() + SETTLE_US)
            .max()
            .unwrap_or(0);
        self.residents
            .all_mut()
            .for_each(|resident| resident.character.wake());
        self.terms.world = world;
    }

    fn refresh_triggers(&mut self, now_us: u64) {
        if now_us < self.triggers_expire_us {
            return;
        }
        let world = &self.terms.world;
        let changes_us = world
            .objects()
            .filter_map(|(_, object)| object.next_change_us(now_us));
        self.triggers_expire_us = changes_us.min().unwrap_or(u64::MAX);
        let [x, z] = self.terms.grid().corner(self.id);
        let size_m = self.terms.info.zone_size_m;
        let square = Bounds::around([
            Vec3::new(x, f64::MIN, z),
            Vec3::new(x + size_m, f64::MAX, z + size_m),
        ]);
        self.triggers = Arc::new(Triggers::new(
            world,
            now_us,
            square.grown(Vec3::splat(TRIGGER_REACH_M)),
        ));
        for resident in self.residents.all_mut() {
            resident.character.set_triggers(&self.triggers);
            resident.has_stirred = true;
        }
    }

    /// How many characters it holds in any form: its own, frozen or not, and ghosts.
    pub fn footprint(&self) -> usize {
        self.residents.len() + self.stage.scene.characters()
    }

    /// `clock` gives the time, which bounds the work. After a panic the zone is empty, and gateways fail over.
    pub fn tick(&mut self, events: Vec<Event>, mut clock: impl FnMut() -> u64) -> TickOutput {
        let (now_us, depth, mut work) = (clock(), events.len(), Work::new(&mut clock));
        let ticked = catch_unwind(AssertUnwindSafe(|| {
            self.refresh_triggers(now_us);
            self.handle_all(now_us, events, &mut work);
            let publication = self.publish(now_us, &mut work);
            self.answer_players(now_us, &mut work);
            publication
        }));
        let publication = ticked.unwrap_or_else(|_| {
            self.metrics.panics.inc();
            *self = Self {
                post: self.post,
                ..Self::new(self.id, self.terms.clone(), self.metrics.clone())
            };
            let frames = std::mem::take(&mut work.frames);
            Arc::new(Publication {
                source: self.id,
                frames,
                watchers: Default::default(),
                is_unseen: false,
            })
        });
        let (spent_us, characters) = ((work.clock)() - now_us, self.residents.len());
        let is_late = self.strain.ticked(
            now_us,
            self.terms.tick_us(),
            spent_us,
            characters,
            work.shed > 0,
        );
        self.sight.is_thinned = self.strain.thins_views();
        self.count(&work);
        self.metrics.tick_seconds.observe_us(spent_us);
        self.metrics.late_ticks.inc_by(is_late.into());
        self.metrics.queue_depth.observe(depth as f64);
        let Work {
            replies,
            handoffs,
            vacated,
            recalls,
            spans,
            tally,
            ..
        } = work;
        let spans = spans.emit(
            &self.metrics.tracer,
            self.id,
            now_us..now_us + spent_us,
            depth,
            characters,
        );
        let busy_us_per_s = self.strain.tick_cost_us(characters) as u32 * self.terms.info.tick_hz;
        TickOutput {
            replies,
            publication,
            handoffs,
            vacated,
            recalls,
            characters,
            busy_us_per_s,
            spent_us,
            incidents: tally.corrections,
            spans,
        }
    }

    fn handle_all(&mut self, now_us: u64, events: Vec<Event>, work: &mut Work) {
        let (deadline_us, mut is_late) = (now_us + self.terms.tick_us(), false);
        for (count, event) in (1_usize..).zip(events) {
            is_late = is_late
                || (count.is_multiple_of(EVENTS_PER_CLOCK_READ) && (work.clock)() >= deadline_us);
            let is_shed = is_late && event.is_packet();
            match event {
                Event::Input(forward, leased_until_us) if is_shed => {
                    work.shed += 1;
                    self.apply(
                        now_us,
                        Forward {
                            input: None,
                            ..forward
                        },
                        leased_until_us,
                        work,
                    );
                }
                event => self.handle(now_us, event, work),
            }
        }
    }

    fn apply(&mut self, now_us: u64, forward: Forward, leased_until_us: u64, work: &mut Work) {
        let held = self.residents.get_mut(forward.character);
        let Some(resident) =
            held.filter(|held| Some(held.epoch) == forward.epoch && !held.is_frozen)
        else {
            return;
        };
        (resident.active_at_us, resident.leased_until_us) = (now_us, leased_until_us);
        resident.outbox.acknowledge(forward.acknowledged_reports);
        let Some(mut input) = forward.input else {
            return;
        };
        let (traced, simulated) = (
            input.trace.take().map(|trace| (*trace, (work.clock)())),
            work.tally.simulated,
        );
        // A panic that one character's input causes would recur wherever it goes, and must not take others along.
        match catch_unwind(AssertUnwindSafe(|| {
            resident.apply(
                now_us,
                &self.terms,
                &work.destinations,
                input,
                &mut work.tally,
            )
        })) {
            Ok(applied) => {
                work.unreadable += u64::from(applied.is_err());
                if let Some((trace, start_us)) = traced {
                    let (time_us, moves) =
                        (start_us..(work.clock)(), work.tally.simulated - simulated);
                    work.spans.applied(
                        resident.id,
                        trace,
                        time_us,
                        moves,
                        applied.unwrap_or_default(),
                    );
                    resident.traces.push(trace);
                }
            }
            Err(_) => {
                self.metrics.panics.inc();
                self.residents.remove(forward.character);
                work.forget(forward.character, forward.epoch);
            }
        }
    }

    fn handle(&mut self, now_us: u64, event: Event, work: &mut Work) {
        match event {
            Event::Attach(attach, leased_until_us) => {
                self.attach(now_us, *attach, leased_until_us, work)
            }
            Event::Input(forward, leased_until_us) => {
                self.apply(now_us, forward, leased_until_us, work)
            }
            Event::Recall(recall) => self.recall(now_us, recall, work),
            Event::Detach(detach) => self.detach(now_us, detach, work),
            Event::Ghosts(publication) => self.stage.show(now_us, &self.terms, publication),
            Event::World(world) => self.furnish(world),
            Event::Destination(id, world) => _ = work.destinations.insert(id, world),
            Event::Placed(post) => {
                self.post = post;
                self.residents.all_mut().for_each(|resident| {
                    resident.belongs_here = belongs(resident.id, self.id, post)
                });
            }
        }
    }

    fn attach(&mut self, now_us: u64, attach: Attach, leased_until_us: u64, work: &mut Work) {
        let (epoch, record) = (
            attach.epoch.unwrap_or_default(),
            attach.record.unwrap_or_default(),
        );
        let (id, world) = (record.character, &self.terms.world);
        if self
            .residents
            .get(id)
            .is_some_and(|held| held.epoch >= epoch)
        {
            return;
        }
        let is_login = record.epoch().login != epoch.login;
        let attached = match Character::attach(
            world,
            id,
            epoch.login,
            &record.state,
            &attach.arrival,
            now_us,
        ) {
            Ok(_) if is_login && self.strain.refuses_logins() => Err(refusal::Reason::Overloaded),
            Ok(character) => Ok(character),
            Err(error) => {
                tracing::error!(character = id, %error, "cannot read a character's record");
                Err(refusal::Reason::UnreadableRecord)
            }
        };
        let mut character = match attached {
            Ok(character) => character,
            Err(reason) => {
                work.forget(id, Some(epoch));
                return work.replies.refuse(id, epoch, reason);
            }
        };
        let moment = Moment {
            session_us: attach.session_us,
            world_us: now_us,
            answer_us: self.terms.answer_us(),
        };
        character.set_triggers(&self.triggers);
        character.connect(
            world,
            u64::from(epoch.resume) << 32 | u64::from(epoch.gateway),
            moment,
            &mut work.tally,
        );
        let start_view = if is_login {
            View::new
        } else {
            View::continuing
        };
        let mut resident = Resident {
            id,
            epoch,
            view: (!character.appearance().is_npc).then(|| start_view(now_us, epoch.hop as u8)),
            appearance: None,
            outbox: Outbox::after(record.report_count),
            has_input: true,
            has_stirred: true,
            move_tick: 0,
            refresh_tick: 0,
            zone: self.id,
            is_frozen: false,
            belongs_here: belongs(id, self.id, self.post),
            attached_at_us: now_us,
            active_at_us: now_us,
            leased_until_us,
            has_been_published: false,
            sequence: record.sequence,
            pose: Pose::of(character.state(), world),
            pose_clock: PoseClock::new(
                now_us,
                record.pose_time_us,
                character.move_clock_us(),
                character.state(),
            ),
            character,
            traces: Vec::new(),
        };
        resident.encode_appearance();
        self.residents.insert(resident);
        let inputs = attach.inputs.len();
        for input in attach.inputs {
            self.apply(
                now_us,
                Forward {
                    character: id,
                    epoch: Some(epoch),
                    input: Some(input),
                    acknowledged_reports: 0,
                },
                leased_until_us,
                work,
            );
        }
        if let Some(trace) = attach.trace {
            work.spans.attached(id, trace, (work.clock)(), inputs);
        }
    }

    fn take_resident(
        &mut self,
        character: u64,
        is_meant: impl FnOnce(Epoch) -> bool,
    ) -> Option<Box<Resident>> {
        self.residents
            .get(character)
            .filter(|held| is_meant(held.epoch))?;
        self.residents.remove(character)
    }

    fn recall(&mut self, now_us: u64, recall: Recall, work: &mut Work) {
        if let Some(mut older) =
            self.take_resident(recall.character, |epoch| Some(epoch) < recall.epoch)
        {
            work.replies
                .refuse(older.id, older.epoch, refusal::Reason::Superseded);
            // The new login may be in another world.
            if older.epoch.login < recall.epoch.unwrap_or_default().login {
                older.character.leave_triggers();
            }
            work.vacated.push(self.arena.record(now_us, &mut older));
        }
        work.recalls.push(recall);
    }

    fn detach(
        &mut self,
        now_us: u64,
        Detach {
            character,
            epoch,
            is_logout,
        }: Detach,
        work: &mut Work,
    ) {
        match self.take_resident(character, |held| Some(held) == epoch) {
            None => work.forget(character, epoch),
            Some(mut resident) if is_logout => {
                work.frames
                    .push(resident.publish(now_us, &self.terms.world, true));
                work.vacated
                    .push(self.arena.record(now_us, &mut resident).ended());
            }
            Some(mut resident) => work.vacated.push(self.arena.record(now_us, &mut resident)),
        }
    }

    fn count(&mut self, work: &Work) {
        let Tally {
            simulated,
            lost,
            retired,
            over_budget,
            forced_updates,
            stuck,
            ref corrections,
        } = work.tally;
        let outcomes = [
            ("simulated", simulated),
            ("lost", lost),
            ("retired", retired),
            ("over_budget", over_budget),
        ];
        outcomes
            .into_iter()
            .for_each(|(outcome, count)| self.metrics.moves.add(outcome, count));
        for Incident {
            reason, from, to, ..
        } in corrections
        {
            self.metrics.corrections.add(reason.label(), 1);
            if !reason.is_relocation() {
                self.metrics.correction_meters.observe(from.distance(*to));
            }
        }
        self.metrics.forced_updates.inc_by(forced_updates);
        self.metrics.stuck_moves.inc_by(stuck);
        self.metrics.shed.add("unreadable_input", work.unreadable);
        self.metrics
            .shed
            .add("deferred_update", std::mem::take(&mut self.sight.deferred));
        self.metrics.shed.add("input", work.shed);
        self.metrics.shed.add("event", work.shed_reports);
    }
}
