//! One player's view: which characters it is being told about, and the writing of its snapshots.

mod search;

use crate::attribute_transfers::{AttributeTransfers, SMALL_BYTES};
use crate::context::ViewContext;
use crate::delivery::Delivery;
use crate::packed_pose::{PackedPose, point_of};
use crate::scene::{Entry, Scene};
use crate::sent_details::SentDetails;
use crate::update_schedule::{TIERS, dirty_bit};
use std::cmp::Reverse;
use throng_domain::{CharacterId, Duration, WorldTime};
use throng_grid::{Point, distance_squared};
use throng_netcode::{Acks, MAX_NEAR, MIN_VISIBLE};
use throng_protocol::{
    Anchor, Announcement, Coverage, Details, Header, Pose, Reply, ScheduledEffect, SnapshotWriter,
    Status, ViewAcks,
};

/// A snapshot names each tracked character by a slot of one byte.
const SLOTS: usize = MAX_NEAR as usize;
/// A new zone's ghosts take a moment to arrive, resting NPCs up to 0.4 s. Until then the view must
/// not say that it is complete.
const MIN_COMPLETE_AGE: Duration = Duration::from_millis(500);
/// In a crowd somebody is always being announced, so the wait for all announcements is bounded.
const MAX_INCOMPLETE_AGE: Duration = Duration::from_secs(2);
/// An update's usual size, with its slot.
const UPDATE_BYTES: usize = 12;
/// The most that an announcement usually adds to an update.
const ANNOUNCEMENT_BYTES: usize = 11;
/// The most that an entry with all its details takes, with the start of a fragment after it.
const MAX_DETAILED_BYTES: usize = 128;
/// Poses leave this much of a snapshot to attributes that are waiting, which a crowd would starve.
const ATTRIBUTES_SHARE_BYTES: usize = 256;
/// No pose has this pitch.
const LOST_PITCH: i8 = i8::MIN;
/// Every view wraps its sequence number in its first seconds, so that a bug in that shows early.
const FIRST_SEQUENCE: u16 = u16::MAX - 100;

/// The player whose snapshot is being written.
pub struct Viewer {
    pub character: CharacterId,
    pub pose: Pose,
    pub team: u32,
    pub party: u64,
    /// A passenger always sees its carrier, on which it is drawn.
    pub carrier: Option<CharacterId>,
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
    /// The most characters that the client has asked for.
    wanted: usize,
    sight: Sight,
    party: u64,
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
    sent_details: SentDetails,
    attributes: AttributeTransfers,
}

/// What decides whether a hidden character is shown to the player.
#[derive(Clone, Copy, Default, PartialEq)]
struct Sight {
    team: u32,
    carrier: Option<CharacterId>,
}

impl Sight {
    #[inline]
    fn reveals(&self, entry: &Entry) -> bool {
        entry.is_visible_to(self.team) || Some(entry.packed.character) == self.carrier
    }
}

/// A character that the client is being told about.
struct Tracked {
    /// Its entry in the scene.
    index: u32,
    generation: u16,
    /// The snapshot that last had its pose.
    sent_in: u16,
    announcement: Delivery,
    /// The last version of its appearance that the view has looked at.
    appearance_version: u8,
    slot: u8,
    tier: u8,
    /// Above zero while it is owed an update, and growing.
    priority: u8,
    /// The one that the client was last sent.
    pitch: i8,
    is_pinned: bool,
    /// Its status must be compared with the one that was sent.
    may_lack_status: bool,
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
            wanted: SLOTS,
            sight: Sight::default(),
            party: 0,
            acks: None,
            repaired_to: FIRST_SEQUENCE,
            contested_squared_cm: f32::INFINITY,
            tracked: Vec::new(),
            removals: Vec::new(),
            free_slots: (0..=u8::MAX).rev().collect(),
            sent_details: SentDetails::default(),
            attributes: AttributeTransfers::default(),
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
    pub fn acknowledge(&mut self, acks: &ViewAcks) {
        self.is_steady = acks.wants_steady_updates;
        self.wanted = (SLOTS - usize::from(acks.unwanted_slots)).max(MIN_VISIBLE.into());
        // Packets may arrive out of order.
        let is_newer = self
            .acks
            .is_none_or(|known| acks.snapshots.is_later_than(known));
        if acks.view == self.number && is_newer {
            self.acks = Some(acks.snapshots);
            if !self.attributes.is_idle() {
                self.attributes.apply_acks(acks.snapshots);
            }
            if let Some(lacking) = &acks.lacks_attributes {
                self.attributes.supply(lacking);
            }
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
        self.set_sight(Sight {
            team: viewer.team,
            carrier: viewer.carrier,
        });
        self.party = viewer.party;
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
        if self.attributes.has_any_due() {
            writer.reserve(ATTRIBUTES_SHARE_BYTES);
        }
        if wanted_bytes > writer.room_bytes() {
            let priority = |row: u8| self.tracked[usize::from(row)].priority;
            context.due.sort_by_key(|&row| Reverse(priority(row)));
        }
        self.write_poses(scene, context, &mut writer);
        writer.reserve(0);
        self.attributes.write(&mut writer, self.sequence);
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
                    let (had_pitch, had_status) = self.sent_details.lose(tracked.slot, next);
                    if had_pitch {
                        tracked.pitch = LOST_PITCH;
                    }
                    tracked.may_lack_status |= had_status;
                    tracked.priority |=
                        u8::from(tracked.sent_in == next || had_pitch || had_status);
                }
            }
        }
    }

    /// After a change, every tracked character's visibility must be checked again.
    fn set_sight(&mut self, sight: Sight) {
        if self.sight != sight {
            self.sight = sight;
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
            let is_unannounced = tracked.announcement == Delivery::Due;
            let squared_cm = distance_squared(point_of(&entry.packed.pose), viewer_position);
            let is_too_far = squared_cm > context.leave_cm * context.leave_cm && !tracked.is_pinned;
            let has_left = entry.generation != tracked.generation;
            if has_left || is_too_far || !self.sight.reveals(entry) {
                gone.push(row);
                continue;
            }
            if tracked.appearance_version != entry.appearance_version {
                tracked.appearance_version = entry.appearance_version;
                tracked.may_lack_status = true;
                if !is_unannounced {
                    let appearance = entry.packed.appearance.clone();
                    self.attributes.change(tracked.slot, appearance);
                }
            }
            if is_unannounced || tracked.priority > 0 {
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
            self.attributes.forget(*slot);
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
            let is_plain = tracked.announcement != Delivery::Due
                && tracked.pitch == packed.pose.pitch
                && !tracked.may_lack_status;
            let fits = if is_plain {
                writer.pose(tracked.slot, None, &packed.pose, packed.short.as_ref())
            } else {
                self.write_details(row.into(), packed, writer)
            };
            if !fits {
                context.deferred += (context.due.len() - written) as u64;
                return;
            }
            let tracked = &mut self.tracked[usize::from(row)];
            tracked.priority = 0;
            tracked.sent_in = self.sequence;
        }
    }

    /// Writes a pose with its announcement, pitch or status. Returns false if it does not fit.
    fn write_details(
        &mut self,
        row: usize,
        packed: &PackedPose,
        writer: &mut SnapshotWriter,
    ) -> bool {
        let tracked = &mut self.tracked[row];
        let slot = tracked.slot;
        let pitch = packed.pose.pitch;
        let (appearance, attributes) = packed.appearance_ref().split().unwrap_or_default();
        let status = Status {
            is_pinned: tracked.is_pinned,
            ..Status::of(&appearance)
        };
        let mut details = Details::default();
        if tracked.announcement == Delivery::Due {
            let size = attributes.0.len();
            if (1..=SMALL_BYTES).contains(&size) && writer.room_bytes() < size + MAX_DETAILED_BYTES
            {
                return false;
            }
            details.announcement = Some(Announcement {
                character: packed.character.0,
                attributes_checksum: (size > 0).then(|| attributes.checksum()),
            });
            details.pitch = (pitch != 0).then_some(pitch);
            details.status = (status != Status::default()).then_some(status);
        } else {
            details.pitch = (pitch != tracked.pitch).then_some(pitch);
            let lacks_status = tracked.may_lack_status && !self.sent_details.has(slot, status);
            details.status = lacks_status.then_some(status);
        }
        if !writer.pose(slot, Some(&details), &packed.pose, packed.short.as_ref()) {
            return false;
        }
        tracked.pitch = pitch;
        tracked.may_lack_status = false;
        self.sent_details.note(slot, &details, self.sequence);
        if details.announcement.is_some() {
            tracked.announcement = Delivery::SentIn(self.sequence);
            // Until the view is complete, the client keeps the characters of the one before.
            let may_have = self.has_predecessor && (!self.is_complete || tracked.is_pinned);
            self.attributes.begin(slot, packed, may_have);
            self.attributes.write_if_small(slot, writer, self.sequence);
        }
        true
    }
}
