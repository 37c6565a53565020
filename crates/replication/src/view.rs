//! What one player is being told about, and the writing of its snapshots.

use crate::Scene;
use crate::grid::{Point, distance_squared};
use crate::scene::point_of;
use std::cmp::Reverse;
use throng_netcode::Acks;
use throng_protocol::{Anchor, Header, Pose, Reply, Scheduled, SnapshotWriter, ViewAcks};

const SLOTS: usize = 256;
/// Updates a second for characters within each distance, and then for the rest.
const RATES: [(f32, u32); 2] = [(3_000.0, 20), (6_000.0, 10)];
const FAR_RATE_HZ: u32 = 5;
/// For all but the nearest, in an overloaded zone.
const THINNED_RATE_HZ: u32 = 2;
/// How often a view looks for characters that have come into range.
const SEARCH_HZ: u32 = 4;
/// A character is dropped only this far beyond the view radius, so that one on the edge does not flicker.
const LEAVE_MARGIN_M: f64 = 2.0;
/// In a full view, a newcomer displaces only a character whose squared distance is this many times its own.
const DISPLACE_RATIO: f32 = 1.2;
/// A new zone's ghosts take a moment to arrive. Until then the view must not say that it is complete.
const SETTLE_US: u64 = 400_000;
/// An update's usual size with its slot, and the most that an announcement usually adds.
const UPDATE_BYTES: usize = 12;
const ANNOUNCEMENT_BYTES: usize = 11;
/// Close to the wrap, so that every view crosses it in its first seconds.
const FIRST_SEQUENCE: u16 = u16::MAX - 100;

/// How one zone's players see, and working space that its views share.
pub struct Sight {
    enter_cm: f32,
    leave_cm: f32,
    tick_hz: u32,
    /// By entry of the scene: the number of the last search that found it already tracked.
    marks: Vec<u64>,
    searches: u64,
    newcomers: Vec<(f32, u32)>,
    due: Vec<usize>,
    /// Updates that were due but did not fit their snapshot.
    pub deferred: u64,
    /// Saves work by updating distant characters less often.
    pub is_thinned: bool,
}

impl Sight {
    pub fn new(radius_m: f64, tick_hz: u32) -> Self {
        let [enter_cm, leave_cm] = [radius_m, Self::farthest_m(radius_m)].map(|metres| (metres * 100.0) as f32);
        let (marks, newcomers, due) = Default::default();
        Self { enter_cm, leave_cm, tick_hz, marks, searches: 0, newcomers, due, deferred: 0, is_thinned: false }
    }

    /// The greatest distance at which a character may still be shown.
    pub fn farthest_m(radius_m: f64) -> f64 {
        radius_m + LEAVE_MARGIN_M
    }

    fn rate_hz(&self, squared_cm: f32) -> u32 {
        let (rates, far_hz) = if self.is_thinned { (&RATES[..1], THINNED_RATE_HZ) } else { (&RATES[..], FAR_RATE_HZ) };
        rates.iter().find(|(within_cm, _)| squared_cm <= within_cm * within_cm).map_or(far_hz, |&(_, hz)| hz)
    }
}

/// The progress of an announcement or a removal, which must arrive.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Notice {
    Due,
    SentIn(u16),
    Arrived,
}

impl Notice {
    fn settle(&mut self, acks: Acks) {
        if let Self::SentIn(sequence) = *self
            && let Some(arrived) = acks.arrived(sequence)
        {
            *self = if arrived { Self::Arrived } else { Self::Due };
        }
    }
}

struct Tracked {
    index: u32,
    generation: u32,
    /// Grows by the rate each tick. An update is due when it reaches the tick rate.
    priority: u32,
    rate_hz: u32,
    announcement: Notice,
    slot: u8,
}

/// The player whose snapshot is being written.
pub struct Viewer {
    pub character: u64,
    pub pose: Pose,
    pub reply: Reply,
    pub effects: Vec<Scheduled>,
}

pub struct View {
    number: u8,
    sequence: u16,
    ticks: u32,
    started_at_us: u64,
    is_complete: bool,
    acks: Option<Acks>,
    tracked: Vec<Tracked>,
    removals: Vec<(u8, Notice)>,
    /// A slot is reused only once its removal has arrived, so an update never reaches the wrong character.
    free_slots: Vec<u8>,
}

impl View {
    /// `number` must be higher, on a counter that wraps, than that of the player's last view.
    pub fn new(now_us: u64, number: u8) -> Self {
        Self {
            number,
            sequence: FIRST_SEQUENCE,
            ticks: 0,
            started_at_us: now_us,
            is_complete: false,
            acks: None,
            tracked: Vec::new(),
            removals: Vec::new(),
            free_slots: (0..=u8::MAX).rev().collect(),
        }
    }

    pub fn acknowledge(&mut self, acks: ViewAcks) {
        // Packets may arrive out of order.
        let is_newer = self.acks.is_none_or(|known| acks.snapshots.is_later_than(known));
        if acks.view == self.number && is_newer {
            self.acks = Some(acks.snapshots);
        }
    }

    /// Replaces the contents of `out` with this tick's snapshot.
    pub fn write(&mut self, now_us: u64, scene: &Scene, sight: &mut Sight, viewer: Viewer, out: &mut Vec<u8>) {
        let eye = point_of(&viewer.pose);
        // Views take turns, by their character's id.
        let turn = u64::from(self.ticks).wrapping_add(viewer.character);
        if self.ticks == 0 || turn.is_multiple_of((sight.tick_hz / SEARCH_HZ).max(1).into()) {
            self.search(scene, sight, eye, scene.index_of(viewer.character));
            let all_arrived = || self.tracked.iter().all(|tracked| tracked.announcement == Notice::Arrived);
            // In a crowd somebody is always being announced, so the wait for that is bounded.
            let age_us = now_us.saturating_sub(self.started_at_us);
            self.is_complete = self.is_complete || (age_us >= SETTLE_US && (all_arrived() || age_us >= 5 * SETTLE_US));
        }
        self.ticks = self.ticks.wrapping_add(1);
        self.sequence = self.sequence.wrapping_add(1);
        let (view, sequence, anchor) = (self.number, self.sequence, Anchor::new(now_us, &viewer.pose));
        let header = Header {
            view,
            sequence,
            is_complete: self.is_complete,
            anchor,
            reply: viewer.reply,
            effects: viewer.effects,
        };
        let mut writer = SnapshotWriter::new(out, &header);
        let wanted_bytes = self.find_due(scene, sight, eye);
        self.write_removals(&mut writer);
        if wanted_bytes > writer.room_bytes() {
            sight.due.sort_by_key(|&position| Reverse(self.tracked[position].priority));
        }
        self.write_poses(scene, sight, &mut writer);
    }

    /// Raises priorities, lists the characters that are due and drops those of them that are out of sight.
    /// Returns about how many bytes the list needs.
    fn find_due(&mut self, scene: &Scene, sight: &mut Sight, eye: Point) -> usize {
        sight.due.clear();
        let (mut position, mut announcements) = (0, 0);
        while let Some(tracked) = self.tracked.get_mut(position) {
            tracked.priority = tracked.priority.saturating_add(tracked.rate_hz);
            if tracked.announcement != Notice::Arrived {
                self.acks.inspect(|&acks| tracked.announcement.settle(acks));
                if tracked.announcement == Notice::Due {
                    tracked.priority = tracked.priority.max(sight.tick_hz);
                    announcements += 1;
                }
            }
            if tracked.priority >= sight.tick_hz {
                let entry = &scene.entries[tracked.index as usize];
                let squared_cm = distance_squared(point_of(&entry.frame.pose), eye);
                if entry.generation != tracked.generation || squared_cm > sight.leave_cm * sight.leave_cm {
                    self.untrack(position);
                    continue;
                }
                tracked.rate_hz = sight.rate_hz(squared_cm);
                sight.due.push(position);
            }
            position += 1;
        }
        sight.due.len() * UPDATE_BYTES + announcements * ANNOUNCEMENT_BYTES
    }

    fn untrack(&mut self, position: usize) {
        self.removals.push((self.tracked.swap_remove(position).slot, Notice::Due));
    }

    fn write_removals(&mut self, writer: &mut SnapshotWriter) {
        self.removals.retain_mut(|(slot, notice)| {
            self.acks.inspect(|&acks| notice.settle(acks));
            match notice {
                Notice::Due if writer.remove(*slot) => *notice = Notice::SentIn(self.sequence),
                Notice::Arrived => self.free_slots.push(*slot),
                _ => {}
            }
            *notice != Notice::Arrived
        });
    }

    fn write_poses(&mut self, scene: &Scene, sight: &mut Sight, writer: &mut SnapshotWriter) {
        for (written, &position) in sight.due.iter().enumerate() {
            let tracked = &mut self.tracked[position];
            let frame = &scene.entries[tracked.index as usize].frame;
            let announced = (tracked.announcement == Notice::Due).then_some(frame.character);
            if !writer.pose(tracked.slot, announced, &frame.pose, frame.short.as_ref()) {
                sight.deferred += (sight.due.len() - written) as u64;
                return;
            }
            if announced.is_some() {
                tracked.announcement = Notice::SentIn(self.sequence);
                // Spreads later updates over the ticks, so that snapshots are of even size.
                tracked.priority = u32::from(tracked.slot) * FAR_RATE_HZ % sight.tick_hz;
            } else {
                // The remainder keeps the mean rate right; time spent waiting for room is not made up.
                tracked.priority = (tracked.priority - sight.tick_hz).min(sight.tick_hz - 1);
            }
        }
    }

    /// Starts to track whoever has come into range, nearest first.
    fn search(&mut self, scene: &Scene, sight: &mut Sight, eye: Point, own_index: Option<u32>) {
        sight.searches += 1;
        sight.marks.resize(scene.entries.len(), 0);
        let current = self.tracked.iter().filter(|old| scene.entries[old.index as usize].generation == old.generation);
        for index in current.map(|tracked| tracked.index).chain(own_index) {
            sight.marks[index as usize] = sight.searches;
        }
        sight.newcomers.clear();
        scene.grid.within(eye, sight.enter_cm, |index, squared_cm| {
            if sight.marks[index as usize] != sight.searches {
                sight.newcomers.push((squared_cm, index));
            }
        });
        let nearest_first = |a: &(f32, u32), b: &(f32, u32)| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1));
        if sight.newcomers.len() > SLOTS {
            sight.newcomers.select_nth_unstable_by(SLOTS, nearest_first);
            sight.newcomers.truncate(SLOTS);
        }
        sight.newcomers.sort_unstable_by(nearest_first);

        // Slots that are being removed will be free by a later search, so nobody is displaced for their sake.
        if let Some(left_out) = sight.newcomers.get(SLOTS - self.tracked.len()..) {
            self.make_room(scene, eye, left_out);
        }
        for &(squared_cm, index) in &sight.newcomers {
            let Some(slot) = self.free_slots.pop() else { break };
            let (generation, rate_hz) = (scene.entries[index as usize].generation, sight.rate_hz(squared_cm));
            self.tracked.push(Tracked { index, generation, priority: 0, rate_hz, announcement: Notice::Due, slot });
        }
    }

    /// Drops the farthest characters for as long as those `left_out`, nearest first, are clearly nearer.
    fn make_room(&mut self, scene: &Scene, eye: Point, left_out: &[(f32, u32)]) {
        if left_out.is_empty() {
            return;
        }
        let squared_cm = |old: &Tracked| distance_squared(point_of(&scene.entries[old.index as usize].frame.pose), eye);
        self.tracked.sort_by_cached_key(|tracked| squared_cm(tracked).to_bits());
        for &(newcomer_squared_cm, _) in left_out {
            if self.tracked.last().is_none_or(|farthest| squared_cm(farthest) <= newcomer_squared_cm * DISPLACE_RATIO) {
                break;
            }
            self.untrack(self.tracked.len() - 1);
        }
    }
}
