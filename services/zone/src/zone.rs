//! One zone's tick: apply what has arrived, publish its characters, answer its players, hand on those who left.

use crate::mirror::{Publication, ground_point};
use crate::resident::Resident;
use crate::terms::HANDOFF_MARGIN_M;
use crate::{Event, Metrics, Terms};
use bytes::{Bytes, BytesMut};
use rustc_hash::FxHashMap;
use std::sync::Arc;
use throng_authority::{Character, Tally};
use throng_ownership::{Epoch, NodeId, Record, ZoneId};
use throng_protocol::Pose;
use throng_replication::{Frame, Scene, Sight, View, Viewer};
use throng_rpc::cluster::{Attach, Detach, LinkResponse, Recall, Recalled, Refusal, Snapshot, refusal};

/// A character is dropped after this long frozen, or with no word from its gateway.
const HOLD_US: u64 = 3_000_000;
/// A zone on the wrong host keeps a newcomer for this long, so that hosts which disagree do not play ball with it.
const MIN_STAY_US: u64 = 1_000_000;
/// Spreads the handing over of a whole zone across ticks.
const MAX_EVICTIONS_PER_TICK: usize = 64;
/// Keeps a batch well under gRPC's limit of 4 MiB.
const SNAPSHOTS_PER_BATCH: usize = 512;
const BLOCK_BYTES: usize = 64 * 1024;

/// Batches for gateways, in the order to send them.
#[derive(Default)]
pub(crate) struct Replies(pub(crate) Vec<(NodeId, LinkResponse)>);

impl Replies {
    pub(crate) fn to(&mut self, gateway: NodeId) -> &mut LinkResponse {
        let last = self.0.iter().rposition(|(to, _)| *to == gateway);
        let index = last.filter(|&index| self.0[index].1.snapshots.len() < SNAPSHOTS_PER_BATCH).unwrap_or_else(|| {
            self.0.push((gateway, LinkResponse::default()));
            self.0.len() - 1
        });
        &mut self.0[index].1
    }

    pub(crate) fn refuse(&mut self, character: u64, epoch: Epoch, reason: refusal::Reason) {
        self.to(epoch.gateway).refusals.push(Refusal { character, epoch: Some(epoch), reason: reason.into() });
    }

    pub(crate) fn answer(&mut self, Recall { character, epoch }: Recall, record: Option<Record>) {
        self.to(epoch.unwrap_or_default().gateway).recalled.push(Recalled { character, epoch, record });
    }
}

pub struct TickOutput {
    pub(crate) replies: Replies,
    pub(crate) publication: Arc<Publication>,
    /// Frozen characters, each naming the zone that should have it.
    pub(crate) handoffs: Vec<Record>,
    /// Copies that the zone no longer holds.
    pub(crate) vacated: Vec<(u64, Epoch)>,
    pub(crate) characters: usize,
}

/// What a tick has produced so far.
#[derive(Default)]
struct Work {
    replies: Replies,
    frames: Vec<(Frame, [f64; 2])>,
    handoffs: Vec<Record>,
    vacated: Vec<(u64, Epoch)>,
    tally: Tally,
    unreadable: u64,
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

    fn record(&mut self, resident: &Resident) -> Record {
        resident.record(self.write(|out| resident.character.save(out)))
    }
}

pub struct Zone {
    id: ZoneId,
    terms: Terms,
    is_placed_here: bool,
    residents: FxHashMap<u64, Box<Resident>>,
    scene: Scene,
    sight: Sight,
    arena: Arena,
    metrics: Metrics,
}

impl Zone {
    pub fn new(id: ZoneId, terms: Terms, metrics: Metrics) -> Self {
        let (reach_m, radius_m) = (terms.ghost_reach_m(), terms.info.view_radius_m);
        let corner_m = terms.grid().corner(id).map(|axis| axis - reach_m);
        Self {
            id,
            is_placed_here: true,
            residents: FxHashMap::default(),
            scene: Scene::new(corner_m, terms.info.zone_size_m + 2.0 * reach_m, radius_m),
            sight: Sight::new(radius_m, terms.info.tick_hz),
            arena: Arena::default(),
            terms,
            metrics,
        }
    }

    /// How many characters it holds in any form: its own, frozen or not, and ghosts.
    pub fn footprint(&self) -> usize {
        self.residents.len() + self.scene.characters()
    }

    pub fn tick(&mut self, now_us: u64, events: Vec<Event>) -> TickOutput {
        let mut work = Work::default();
        events.into_iter().for_each(|event| self.handle(now_us, event, &mut work));
        self.publish(now_us, &mut work);
        self.answer_players(now_us, &mut work);
        self.count(&work);
        let Work { replies, frames, handoffs, vacated, .. } = work;
        let publication = Arc::new(Publication { source: self.id, frames });
        TickOutput { replies, publication, handoffs, vacated, characters: self.residents.len() }
    }

    fn handle(&mut self, now_us: u64, event: Event, work: &mut Work) {
        match event {
            Event::Attach(attach) => self.attach(now_us, *attach, work),
            Event::Input(forward) => {
                let resident =
                    self.residents.get_mut(&forward.character).filter(|held| Some(held.epoch) == forward.epoch);
                if let Some((resident, input)) = resident.zip(forward.input) {
                    work.unreadable += u64::from(!resident.apply(now_us, &self.terms, input, &mut work.tally));
                }
            }
            Event::Recall(recall) => self.recall(now_us, recall, work),
            Event::Detach(detach) => self.detach(now_us, detach, work),
            Event::Ghosts(publication) => {
                let (grid, reach_m) = (self.terms.grid(), self.terms.ghost_reach_m());
                for (frame, _) in &publication.frames {
                    self.scene.publish(now_us, frame, || grid.is_near(self.id, ground_point(&frame.pose), reach_m));
                }
            }
            Event::Placed(is_here) => self.is_placed_here = is_here,
        }
    }

    fn attach(&mut self, now_us: u64, attach: Attach, work: &mut Work) {
        let (epoch, record) = (attach.epoch.unwrap_or_default(), attach.record.unwrap_or_default());
        let (id, world) = (record.character, &self.terms.world);
        if self.residents.get(&id).is_some_and(|held| held.epoch >= epoch) {
            return;
        }
        let character = match Character::attach(world, id, epoch.login, &record.state, &attach.arrival, now_us) {
            Ok(character) => character,
            Err(error) => {
                tracing::error!(character = id, %error, "cannot read a character's record");
                work.vacated.push((id, epoch));
                return work.replies.refuse(id, epoch, refusal::Reason::UnreadableRecord);
            }
        };
        let mut resident = Box::new(Resident {
            id,
            epoch,
            view: View::new(now_us, epoch.hop as u8),
            zone: self.id,
            is_frozen: false,
            attached_at_us: now_us,
            active_at_us: now_us,
            sequence: record.sequence,
            pose: Pose::of(character.state(), world),
            character,
        });
        for input in attach.inputs {
            work.unreadable += u64::from(!resident.apply(now_us, &self.terms, input, &mut work.tally));
        }
        self.residents.insert(id, resident);
    }

    fn recall(&mut self, now_us: u64, recall: Recall, work: &mut Work) {
        let older = self.residents.get_mut(&recall.character).filter(|held| Some(held.epoch) < recall.epoch);
        let record = older.map(|resident| {
            resident.freeze(now_us);
            work.replies.refuse(resident.id, resident.epoch, refusal::Reason::Superseded);
            self.arena.record(resident)
        });
        work.replies.answer(recall, record);
    }

    fn detach(&mut self, now_us: u64, detach: Detach, work: &mut Work) {
        let held = self.residents.get_mut(&detach.character);
        let Some(resident) = held.filter(|held| Some(held.epoch) == detach.epoch) else { return };
        if detach.is_logout {
            // The copy stays for a while, in case the character logs in again before its checkpoint is written.
            work.frames.push(resident.publish(&self.terms.world, true));
            resident.freeze(now_us);
        } else {
            work.vacated.push((resident.id, resident.epoch));
            self.residents.remove(&detach.character);
        }
    }

    fn publish(&mut self, now_us: u64, work: &mut Work) {
        self.residents.retain(|&id, resident| {
            let is_held = now_us < resident.active_at_us + HOLD_US;
            if !resident.is_frozen {
                work.frames.push(resident.publish(&self.terms.world, !is_held));
            }
            if !is_held {
                work.vacated.push((id, resident.epoch));
            }
            is_held
        });
        work.frames.iter().for_each(|(frame, _)| self.scene.publish(now_us, frame, || true));
        self.scene.prepare(now_us);
    }

    fn answer_players(&mut self, now_us: u64, work: &mut Work) {
        let grid = self.terms.grid();
        for resident in self.residents.values_mut().filter(|resident| !resident.is_frozen) {
            let point = ground_point(&resident.pose);
            let has_left = !grid.is_near(self.id, point, HANDOFF_MARGIN_M);
            let is_evicted = !self.is_placed_here
                && now_us >= resident.attached_at_us + MIN_STAY_US
                && work.handoffs.len() < MAX_EVICTIONS_PER_TICK;
            if has_left {
                resident.zone = grid.zone_at(self.id.world, point);
            }
            let reply = resident.character.reply(&self.terms.world, now_us);
            let effects = resident.character.coming_effects().to_vec();
            let viewer = Viewer { character: resident.id, pose: resident.pose, reply, effects };
            let payload =
                self.arena.write(|out| resident.view.write(now_us, &self.scene, &mut self.sight, viewer, out));
            let record = self.arena.record(resident);
            if has_left || is_evicted {
                resident.freeze(now_us);
                work.handoffs.push(record.clone());
            }
            work.replies.to(resident.epoch.gateway).snapshots.push(Snapshot { record: Some(record), payload });
        }
    }

    fn count(&mut self, work: &Work) {
        let Tally { simulated, lost, retired, over_budget, forced_updates, stuck, refused_effects, ref corrections } =
            work.tally;
        let outcomes = [("simulated", simulated), ("lost", lost), ("retired", retired), ("over_budget", over_budget)];
        outcomes.into_iter().for_each(|(outcome, count)| self.metrics.moves.add(outcome, count));
        corrections.iter().for_each(|reason| self.metrics.corrections.add(reason.label(), 1));
        self.metrics.forced_updates.inc_by(forced_updates);
        self.metrics.stuck_moves.inc_by(stuck);
        self.metrics.shed.add("effect", refused_effects);
        self.metrics.shed.add("unreadable_input", work.unreadable);
        self.metrics.shed.add("deferred_update", std::mem::take(&mut self.sight.deferred));
        self.metrics.ticks.inc();
    }
}
