//! One player's view: which characters it is being told about, and the writing of its snapshots.

use crate::context::ViewContext;
use crate::grid::{Point, distance_squared, point_of};
use crate::scene::Scene;
use crate::update_schedule::{TIERS, dirty_bit};
use std::cmp::Reverse;
use throng_domain::{CharacterId, Duration, WorldTime};
use throng_netcode::Acks;
use throng_protocol::{
    Anchor, Coverage, Header, Pose, Reply, ScheduledEffect, SnapshotWriter, ViewAcks,
};

/// A snapshot names each tracked character by a slot of one byte.
const SLOTS: usize = 256;
/// In a full view, a newcomer displaces only a character whose squared distance is this many times
/// its own.
const DISPLACE_RATIO: f32 = 1.5;
/// The most that one search displaces. A dense crowd would otherwise fill its snapshots with
/// announcements and removals.
const MAX_DISPLACED: usize = 24;
/// A new zone's ghosts take a moment to arrive, resting NPCs up to 0.4 s. Until then the view must
/// not say that it is complete.
const MIN_COMPLETE_AGE: Duration = Duration::from_millis(500);
/// In a crowd somebody is always being announced, so the wait for all announcements is bounded.
const MAX_INCOMPLETE_AGE: Duration = Duration::from_secs(2);
/// An update's usual size, with its slot.
const UPDATE_BYTES: usize = 12;
/// The most that an announcement usually adds to an update.
const ANNOUNCEMENT_BYTES: usize = 11;
/// Every view wraps its sequence number in its first seconds, so that a bug in that shows early.
const FIRST_SEQUENCE: u16 = u16::MAX - 100;

/// The player whose snapshot is being written.
pub struct Viewer {
    pub character: CharacterId,
    pub pose: Pose,
    pub team: u32,
    /// The acknowledgement or the correction of the player's moves.
    pub reply: Reply,
    pub effects: Vec<ScheduledEffect>,
}

pub struct View {
    number: u8,
    /// The sequence number of the last snapshot.
    sequence: u16,
    ticks: u32,
    started_at: WorldTime,
    /// The client has been told of everyone in sight, and may drop any others that it still draws.
    is_complete: bool,
    /// The client may still be drawing the characters of an earlier view, out to the distance at
    /// which they are dropped.
    has_predecessor: bool,
    /// The client has asked for updates at the full rate.
    is_steady: bool,
    team: u32,
    acks: Option<Acks>,
    /// Every snapshot up to this one has arrived, or its updates have been queued again.
    repaired_to: u16,
    /// In a crowd, a newcomer beyond this squared distance has no chance of a slot.
    contested_squared_cm: f32,
    tracked: Vec<Tracked>,
    removals: Vec<(u8, Delivery)>,
    /// A slot is reused only once its removal has arrived, so an update never reaches the wrong
    /// character.
    free_slots: Vec<u8>,
}

/// A character that the client is being told about.
struct Tracked {
    /// Its entry in the scene.
    index: u32,
    generation: u16,
    /// The snapshot that last had its pose.
    sent_in: u16,
    announcement: Delivery,
    /// The version of its appearance that was announced.
    appearance_version: u8,
    slot: u8,
    tier: u8,
    /// Above zero while it is owed an update, and growing.
    priority: u8,
}

/// The progress of an announcement, which introduces a character to the client, or of a removal.
/// Both are repeated until they arrive.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Delivery {
    Due,
    SentIn(u16),
    Arrived,
}

impl View {
    /// `number` must be higher, on a counter that wraps, than that of the player's last view.
    pub fn new(now: WorldTime, number: u8) -> Self {
        Self {
            number,
            sequence: FIRST_SEQUENCE,
            ticks: 0,
            started_at: now,
            is_complete: false,
            has_predecessor: false,
            is_steady: false,
            team: 0,
            acks: None,
            repaired_to: FIRST_SEQUENCE,
            contested_squared_cm: f32::INFINITY,
            tracked: Vec::new(),
            removals: Vec::new(),
            free_slots: (0..=u8::MAX).rev().collect(),
        }
    }

    /// A view for a player whose client already draws characters, as after a handoff.
    pub fn continuing(now: WorldTime, number: u8) -> Self {
        Self {
            has_predecessor: true,
            ..Self::new(now, number)
        }
    }

    /// Starts to load what the next snapshot reads outside this struct.
    pub fn prefetch(&self) {
        throng_domain::prefetch(&self.tracked[..]);
    }

    /// Takes the client's word on which snapshots have arrived.
    pub fn acknowledge(&mut self, acks: ViewAcks) {
        self.is_steady = acks.wants_steady_updates;
        // Packets may arrive out of order.
        let is_newer = self
            .acks
            .is_none_or(|known| acks.snapshots.is_later_than(known));
        if acks.view == self.number && is_newer {
            self.acks = Some(acks.snapshots);
        }
    }

    /// Replaces the contents of `out` with this tick's snapshot: the answer to the player's own
    /// moves, and then as many updates of others as fit one datagram.
    pub fn write_snapshot(
        &mut self,
        now: WorldTime,
        scene: &Scene,
        context: &mut ViewContext,
        viewer: Viewer,
        out: &mut Vec<u8>,
    ) {
        let viewer_position = point_of(&viewer.pose);
        self.repair_losses();
        self.set_team(viewer.team);
        // Views search at different ticks, by their character's id.
        let search_phase = u64::from(self.ticks).wrapping_add(viewer.character.0);
        if self.ticks == 0 || search_phase.is_multiple_of(context.ticks_per_search) {
            self.search(
                scene,
                context,
                viewer_position,
                scene.index_of(viewer.character),
            );
            self.is_complete = self.is_complete || self.has_become_complete(now);
        }
        self.ticks = self.ticks.wrapping_add(1);
        self.sequence = self.sequence.wrapping_add(1);
        let radius_m = (context.enter_cm / 100.0) as u32;
        let header = Header {
            view: self.number,
            sequence: self.sequence,
            coverage: if self.is_complete {
                Coverage::Complete
            } else {
                Coverage::Partial { radius_m }
            },
            anchor: Anchor::new(now.as_micros(), &viewer.pose),
            reply: viewer.reply,
            effects: viewer.effects,
        };
        let mut writer = SnapshotWriter::new(out, &header);
        let wanted_bytes = self.find_due(scene, context, viewer_position);
        self.write_removals(&mut writer);
        if wanted_bytes > writer.room_bytes() {
            let priority = |row: u8| self.tracked[usize::from(row)].priority;
            context.due.sort_by_key(|&row| Reverse(priority(row)));
        }
        self.write_poses(scene, context, &mut writer);
    }

    /// Queues an update for each character whose last one was lost, since no other may be coming.
    fn repair_losses(&mut self) {
        while self.repaired_to != self.sequence {
            let next = self.repaired_to.wrapping_add(1);
            let Some(has_arrived) = self.acks.and_then(|acks| acks.arrived(next)) else {
                return;
            };
            self.repaired_to = next;
            if !has_arrived {
                for tracked in &mut self.tracked {
                    tracked.priority |= u8::from(tracked.sent_in == next);
                }
            }
        }
    }

    /// After a change of team, every tracked character's visibility must be checked again.
    fn set_team(&mut self, team: u32) {
        if self.team != team {
            self.team = team;
            for tracked in &mut self.tracked {
                tracked.priority |= 1;
            }
        }
    }

    fn has_become_complete(&self, now: WorldTime) -> bool {
        let age = now - self.started_at;
        let is_announced = |tracked: &Tracked| tracked.announcement == Delivery::Arrived;
        age >= MAX_INCOMPLETE_AGE
            || (age >= MIN_COMPLETE_AGE && self.tracked.iter().all(is_announced))
    }

    /// Lists the characters that are owed an update in `context.due`, and drops those of them that
    /// are out of sight. Returns about how many bytes the list needs.
    fn find_due(
        &mut self,
        scene: &Scene,
        context: &mut ViewContext,
        viewer_position: Point,
    ) -> usize {
        // This loop has no branch, because the CPU cannot predict which characters are dirty.
        let mut candidates = [0; SLOTS + 1];
        let mut count = 0;
        for (row, tracked) in self.tracked.iter_mut().enumerate() {
            let bit = dirty_bit(tracked.tier.into(), self.is_steady);
            tracked.priority |= u8::from(scene.dirty[tracked.index as usize] & bit != 0);
            candidates[count] = row as u8;
            count +=
                usize::from((tracked.priority > 0) | (tracked.announcement != Delivery::Arrived));
        }
        let mut announcements = 0;
        let mut gone = Vec::new();
        context.due.clear();
        for &row in &candidates[..count] {
            let tracked = &mut self.tracked[usize::from(row)];
            tracked.announcement.apply_acks(self.acks);
            let entry = &scene.entries[tracked.index as usize];
            if tracked.appearance_version != entry.appearance_version {
                tracked.appearance_version = entry.appearance_version;
                tracked.announcement = Delivery::Due;
            }
            let is_unannounced = tracked.announcement == Delivery::Due;
            let squared_cm = distance_squared(point_of(&entry.packed.pose), viewer_position);
            let is_too_far = squared_cm > context.leave_cm * context.leave_cm;
            let has_left = entry.generation != tracked.generation;
            if has_left || is_too_far || !entry.packed.is_visible_to(self.team) {
                gone.push(row);
            } else if is_unannounced || tracked.priority > 0 {
                let urgency = TIERS[usize::from(tracked.tier)].urgency;
                tracked.priority = tracked.priority.saturating_add(urgency);
                announcements += usize::from(is_unannounced);
                // Its row once those before it have been removed.
                context.due.push(row - gone.len() as u8);
            }
        }
        for &row in gone.iter().rev() {
            let removed = self.tracked.remove(row.into());
            self.removals.push((removed.slot, Delivery::Due));
        }
        context.due.len() * UPDATE_BYTES + announcements * ANNOUNCEMENT_BYTES
    }

    fn write_removals(&mut self, writer: &mut SnapshotWriter) {
        self.removals.retain_mut(|(slot, delivery)| {
            delivery.apply_acks(self.acks);
            match delivery {
                Delivery::Due if writer.remove(*slot) => {
                    *delivery = Delivery::SentIn(self.sequence)
                }
                Delivery::Arrived => self.free_slots.push(*slot),
                _ => {}
            }
            *delivery != Delivery::Arrived
        });
    }

    fn write_poses(
        &mut self,
        scene: &Scene,
        context: &mut ViewContext,
        writer: &mut SnapshotWriter,
    ) {
        for (written, &row) in context.due.iter().enumerate() {
            let tracked = &mut self.tracked[usize::from(row)];
            let packed = &scene.entries[tracked.index as usize].packed;
            let announcement = (tracked.announcement == Delivery::Due)
                .then(|| (packed.character.0, packed.appearance_ref().attributes));
            if !writer.pose(
                tracked.slot,
                announcement,
                &packed.pose,
                packed.short.as_ref(),
            ) {
                context.deferred += (context.due.len() - written) as u64;
                return;
            }
            tracked.priority = 0;
            tracked.sent_in = self.sequence;
            if announcement.is_some() {
                tracked.announcement = Delivery::SentIn(self.sequence);
            }
        }
    }

    /// Measures the distance to each tracked character, drops those that are too far, and starts
    /// to track whoever has come into range, nearest first.
    fn search(
        &mut self,
        scene: &Scene,
        context: &mut ViewContext,
        viewer_position: Point,
        own_index: Option<u32>,
    ) {
        self.measure_surroundings(scene, context, viewer_position, own_index);
        let newcomers = &mut context.newcomers;
        let distances = &mut context.distances[1..];

        let nearest_first =
            |a: &(f32, u32), b: &(f32, u32)| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1));
        // Slots that are being removed will be free by a later search, so they count as room.
        let room = SLOTS - self.tracked.len();
        let most = room + MAX_DISPLACED;
        self.contested_squared_cm = f32::INFINITY;
        if newcomers.len() > most {
            let (_, first_left_out, _) = newcomers.select_nth_unstable_by(most, nearest_first);
            self.contested_squared_cm = 2.0 * first_left_out.0;
            newcomers.truncate(most);
        }
        newcomers.sort_unstable_by(nearest_first);
        displace(distances, newcomers.get(room..).unwrap_or_default());

        let mut distances = distances.iter();
        self.tracked.retain_mut(|tracked| {
            let squared_cm = distances.next().filter(|squared_cm| squared_cm.is_finite());
            match squared_cm {
                Some(&squared_cm) => tracked.set_distance(squared_cm),
                None => self.removals.push((tracked.slot, Delivery::Due)),
            }
            squared_cm.is_some()
        });
        for &(squared_cm, index) in &*newcomers {
            let Some(slot) = self.free_slots.pop() else {
                break;
            };
            let entry = &scene.entries[index as usize];
            let mut tracked = Tracked {
                index,
                generation: entry.generation,
                appearance_version: entry.appearance_version,
                sent_in: self.sequence,
                announcement: Delivery::Due,
                slot,
                tier: 0,
                priority: 0,
            };
            tracked.set_distance(squared_cm);
            self.tracked.push(tracked);
        }
        debug_assert_eq!(
            self.tracked.len() + self.removals.len() + self.free_slots.len(),
            SLOTS
        );
    }

    /// Fills `context.distances` and `context.newcomers`. A tracked character that is out of range
    /// gets an infinite distance. Index 0 takes the distances of untracked ones, to save a branch.
    fn measure_surroundings(
        &self,
        scene: &Scene,
        context: &mut ViewContext,
        viewer_position: Point,
        own_index: Option<u32>,
    ) {
        let ViewContext {
            rows,
            distances,
            newcomers,
            ..
        } = context;
        rows.resize(scene.entries.len(), 0);
        for (row, tracked) in (1..).zip(&self.tracked) {
            rows[tracked.index as usize] = row;
        }
        distances.clear();
        distances.resize(self.tracked.len() + 1, f32::INFINITY);
        newcomers.clear();
        let reach_cm = if self.has_predecessor && !self.is_complete {
            context.leave_cm
        } else {
            context.enter_cm
        };
        let reach_squared_cm = self.contested_squared_cm.min(reach_cm * reach_cm);
        scene
            .grid
            .within(viewer_position, context.leave_cm, |index, squared_cm| {
                let row = rows[index as usize];
                distances[usize::from(row)] = squared_cm;
                if (row == 0) & (squared_cm <= reach_squared_cm) && Some(index) != own_index {
                    newcomers.push((squared_cm, index));
                }
            });
        for tracked in &self.tracked {
            rows[tracked.index as usize] = 0;
        }
        newcomers.retain(|&(_, index)| {
            scene.entries[index as usize]
                .packed
                .is_visible_to(self.team)
        });
    }
}

impl Tracked {
    /// A character that moves to a nearer tier gets an update, since that tier allows less error.
    fn set_distance(&mut self, squared_cm: f32) {
        let tier = TIERS
            .iter()
            .map(|tier| u8::from(squared_cm > tier.within_cm * tier.within_cm))
            .sum();
        self.priority |= u8::from(tier < self.tier);
        self.tier = tier;
    }
}

impl Delivery {
    fn apply_acks(&mut self, acks: Option<Acks>) {
        if let Self::SentIn(sequence) = *self
            && let Some(has_arrived) = acks.and_then(|acks| acks.arrived(sequence))
        {
            *self = if has_arrived {
                Self::Arrived
            } else {
                Self::Due
            };
        }
    }
}

/// Gives the farthest tracked characters an infinite distance, which drops them, for as long as the
/// newcomers that found no slot are clearly nearer. `left_out` is sorted nearest first.
fn displace(distances: &mut [f32], left_out: &[(f32, u32)]) {
    if left_out.is_empty() {
        return;
    }
    let mut farthest: Vec<_> = distances.iter_mut().collect();
    let farthest_first = |a: &&mut f32, b: &&mut f32| b.total_cmp(a);
    if farthest.len() > left_out.len() {
        farthest.select_nth_unstable_by(left_out.len(), farthest_first);
        farthest.truncate(left_out.len());
    }
    farthest.sort_unstable_by(farthest_first);
    for (tracked_squared_cm, (newcomer_squared_cm, _)) in farthest.into_iter().zip(left_out) {
        if *tracked_squared_cm <= newcomer_squared_cm * DISPLACE_RATIO {
            break;
        }
        *tracked_squared_cm = f32::INFINITY;
    }
}
