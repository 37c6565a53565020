//! What one player is being told about, and the writing of its snapshots.

use crate::grid::{Point, distance_squared};
use crate::news::{TIERS, interest};
use crate::scene::{Entry, point_of};
use crate::{Scene, Sight};
use std::cmp::Reverse;
use throng_netcode::Acks;
use throng_protocol::{Anchor, Coverage, Header, Pose, Reply, ScheduledEffect, SnapshotWriter, ViewAcks};

const SLOTS: usize = 256;
/// In a full view, a newcomer displaces only a character whose squared distance is this many times its own.
const DISPLACE_RATIO: f32 = 1.5;
/// In one search. A dense crowd would otherwise fill its snapshots with comings and goings.
const MAX_DISPLACED: usize = 24;
/// A new zone's ghosts take a moment to arrive, resting NPCs up to 0.4 s.
/// Until then the view must not say that it is complete.
const SETTLE_US: u64 = 500_000;
/// An update's usual size with its slot, and the most that an announcement usually adds.
const UPDATE_BYTES: usize = 12;
const ANNOUNCEMENT_BYTES: usize = 11;
/// Close to the wrap, so that every view crosses it in its first seconds.
const FIRST_SEQUENCE: u16 = u16::MAX - 100;

/// The progress of an announcement or a removal, which must arrive.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Notice {
    Due,
    SentIn(u16),
    Arrived,
}

impl Notice {
    fn settle(&mut self, acks: Option<Acks>) {
        if let Self::SentIn(sequence) = *self
            && let Some(arrived) = acks.and_then(|acks| acks.arrived(sequence))
        {
            *self = if arrived { Self::Arrived } else { Self::Due };
        }
    }
}

struct Tracked {
    index: u32,
    generation: u16,
    /// The snapshot that last had its pose.
    sent_in: u16,
    announcement: Notice,
    /// Of the looks that were announced.
    edition: u8,
    slot: u8,
    tier: u8,
    /// Above zero while it is owed an update, and growing.
    priority: u8,
}

impl Tracked {
    /// One that has come nearer may be out by more than its new tier allows.
    fn measure(&mut self, squared_cm: f32) {
        let tier = TIERS
            .iter()
            .map(|tier| u8::from(squared_cm > tier.within_cm * tier.within_cm))
            .sum();
        self.priority |= u8::from(tier < std::mem::replace(&mut self.tier, tier));
    }
}

/// The player whose snapshot is being written.
pub struct Viewer {
    pub character: u64,
    pub pose: Pose,
    pub team: u32,
    pub reply: Reply,
    pub effects: Vec<ScheduledEffect>,
}

pub struct View {
    number: u8,
    sequence: u16,
    ticks: u32,
    started_at_us: u64,
    is_complete: bool,
    /// The client may still be drawing characters of an earlier view, out to the distance at which they are dropped.
    has_predecessor: bool,
    is_steady: bool,
    team: u32,
    acks: Option<Acks>,
    /// Every snapshot up to this one has arrived, or been made good.
    repaired_to: u16,
    /// In a crowd, no newcomer beyond this squared distance has a chance.
    contested_squared_cm: f32,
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

    /// For a player whose client already has characters, as after a handoff.
    pub fn continuing(now_us: u64, number: u8) -> Self {
        Self {
            has_predecessor: true,
            ..Self::new(now_us, number)
        }
    }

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

    /// Replaces the contents of `out` with this tick's snapshot.
    pub fn write(
        &mut self,
        now_us: u64,
        scene: &Scene,
        sight: &mut Sight,
        viewer: Viewer,
        out: &mut Vec<u8>,
    ) {
        let eye = point_of(&viewer.pose);
        self.repair_losses();
        if std::mem::replace(&mut self.team, viewer.team) != viewer.team {
            self.tracked
                .iter_mut()
                .for_each(|tracked| tracked.priority |= 1);
        }
        // Views take turns, by their character's id.
        if self.ticks == 0
            || u64::from(self.ticks)
                .wrapping_add(viewer.character)
                .is_multiple_of(sight.ticks_per_search)
        {
            self.search(scene, sight, eye, scene.index_of(viewer.character));
            let all_arrived = || {
                self.tracked
                    .iter()
                    .all(|tracked| tracked.announcement == Notice::Arrived)
            };
            // In a crowd somebody is always being announced, so the wait for that is bounded.
            let age_us = now_us.saturating_sub(self.started_at_us);
            self.is_complete = self.is_complete
                || (age_us >= SETTLE_US && (all_arrived() || age_us >= 4 * SETTLE_US));
        }
        self.ticks = self.ticks.wrapping_add(1);
        self.sequence = self.sequence.wrapping_add(1);
        let radius_m = (sight.enter_cm / 100.0) as u32;
        let header = Header {
            view: self.number,
            sequence: self.sequence,
            coverage: if self.is_complete {
                Coverage::Complete
            } else {
                Coverage::Partial { radius_m }
            },
            anchor: Anchor::new(now_us, &viewer.pose),
            reply: viewer.reply,
            effects: viewer.effects,
        };
        let mut writer = SnapshotWriter::new(out, &header);
        let wanted_bytes = self.find_due(scene, sight, eye);
        self.write_removals(&mut writer);
        if wanted_bytes > writer.room_bytes() {
            sight
                .due
                .sort_by_key(|&position| Reverse(self.tracked[usize::from(position)].priority));
        }
        self.write_poses(scene, sight, &mut writer);
    }

    /// No later update may be coming for a character whose last one was lost.
    fn repair_losses(&mut self) {
        while self.repaired_to != self.sequence
            && let Some(arrived) = self
                .acks
                .and_then(|acks| acks.arrived(self.repaired_to.wrapping_add(1)))
        {
            self.repaired_to = self.repaired_to.wrapping_add(1);
            if !arrived {
                self.tracked.iter_mut().for_each(|tracked| {
                    tracked.priority |= u8::from(tracked.sent_in == self.repaired_to)
                });
            }
        }
    }

    /// Lists the characters that are owed an update, and drops those of them that are out of sight.
    /// Returns about how many bytes the list needs.
    fn find_due(&mut self, scene: &Scene, sight: &mut Sight, eye: Point) -> usize {
        // With no branch, since which of them have news is beyond prediction.
        let (mut candidates, mut count) = ([0; SLOTS + 1], 0);
        for (position, tracked) in self.tracked.iter_mut().enumerate() {
            let has_news = scene.news[tracked.index as usize]
                & interest(tracked.tier.into(), self.is_steady)
                != 0;
            tracked.priority |= u8::from(has_news);
            candidates[count] = position as u8;
            count +=
                usize::from((tracked.priority > 0) | (tracked.announcement != Notice::Arrived));
        }
        let (mut announcements, mut gone) = (0, Vec::new());
        sight.due.clear();
        for &position in &candidates[..count] {
            let tracked = &mut self.tracked[usize::from(position)];
            tracked.announcement.settle(self.acks);
            let entry = &scene.entries[tracked.index as usize];
            if std::mem::replace(&mut tracked.edition, entry.edition) != entry.edition {
                tracked.announcement = Notice::Due;
            }
            let is_unannounced = tracked.announcement == Notice::Due;
            let squared_cm = distance_squared(point_of(&entry.frame.pose), eye);
            let is_beyond = squared_cm > sight.leave_cm * sight.leave_cm;
            if entry.generation != tracked.generation
                || is_beyond
                || !entry.frame.is_visible_to(self.team)
            {
                gone.push(position);
            } else if is_unannounced || tracked.priority > 0 {
                tracked.priority = tracked
                    .priority
                    .saturating_add(TIERS[usize::from(tracked.tier)].urgency);
                announcements += usize::from(is_unannounced);
                sight.due.push(position - gone.len() as u8);
            }
        }
        gone.iter().rev().for_each(|&position| {
            self.removals
                .push((self.tracked.remove(position.into()).slot, Notice::Due))
        });
        sight.due.len() * UPDATE_BYTES + announcements * ANNOUNCEMENT_BYTES
    }

    fn write_removals(&mut self, writer: &mut SnapshotWriter) {
        self.removals.retain_mut(|(slot, notice)| {
            notice.settle(self.acks);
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
            let tracked = &mut self.tracked[usize::from(position)];
            let frame = &scene.entries[tracked.index as usize].frame;
            let announced = (tracked.announcement == Notice::Due)
                .then(|| (frame.character, frame.appearance_ref().attributes));
            if !writer.pose(tracked.slot, announced, &frame.pose, frame.short.as_ref()) {
                sight.deferred += (sight.due.len() - written) as u64;
                return;
            }
            (tracked.priority, tracked.sent_in) = (0, self.sequence);
            if announced.is_some() {
                tracked.announcement = Notice::SentIn(self.sequence);
            }
        }
    }

    /// Measures those that it tracks, and starts to track whoever has come into range, nearest first.
    fn search(&mut self, scene: &Scene, sight: &mut Sight, eye: Point, own_index: Option<u32>) {
        let Sight {
            positions,
            distances,
            newcomers,
            ..
        } = sight;
        positions.resize(scene.entries.len(), 0);
        (1..)
            .zip(&self.tracked)
            .for_each(|(position, tracked)| positions[tracked.index as usize] = position);
        distances.clear();
        distances.resize(self.tracked.len() + 1, f32::INFINITY);
        newcomers.clear();
        let reach_cm = if self.has_predecessor && !self.is_complete {
            sight.leave_cm
        } else {
            sight.enter_cm
        };
        let reach_squared_cm = self.contested_squared_cm.min(reach_cm * reach_cm);
        scene.grid.within(eye, sight.leave_cm, |index, squared_cm| {
            let position = positions[index as usize];
            distances[usize::from(position)] = squared_cm;
            if (position == 0) & (squared_cm <= reach_squared_cm) && Some(index) != own_index {
                newcomers.push((squared_cm, index));
            }
        });
        self.tracked
            .iter()
            .for_each(|tracked| positions[tracked.index as usize] = 0);
        newcomers
            .retain(|&(_, index)| scene.entries[index as usize].frame.is_visible_to(self.team));

        let nearest_first =
            |a: &(f32, u32), b: &(f32, u32)| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1));
        // Slots that are being removed will be free by a later search, so nobody is displaced for their sake.
        let room = SLOTS - self.tracked.len();
        self.contested_squared_cm = f32::INFINITY;
        if newcomers.len() > room + MAX_DISPLACED {
            self.contested_squared_cm = 2.0
                * newcomers
                    .select_nth_unstable_by(room + MAX_DISPLACED, nearest_first)
                    .1
                    .0;
            newcomers.truncate(room + MAX_DISPLACED);
        }
        newcomers.sort_unstable_by(nearest_first);
        displace(
            &mut distances[1..],
            newcomers.get(room..).unwrap_or_default(),
        );
        let mut distances = distances[1..].iter();
        self.tracked.retain_mut(|tracked| {
            let squared_cm = distances
                .next()
                .copied()
                .filter(|squared_cm| squared_cm.is_finite());
            match squared_cm {
                Some(squared_cm) => tracked.measure(squared_cm),
                None => self.removals.push((tracked.slot, Notice::Due)),
            }
            squared_cm.is_some()
        });
        for &(squared_cm, index) in &*newcomers {
            let Some(slot) = self.free_slots.pop() else {
                break;
            };
            let (
                &Entry {
                    generation,
                    edition,
                    ..
                },
                sent_in,
            ) = (&scene.entries[index as usize], self.sequence);
            let tracked = Tracked {
                index,
                generation,
                edition,
                sent_in,
                announcement: Notice::Due,
                slot,
                tier: 0,
                priority: 0,
            };
            self.tracked.push_mut(tracked).measure(squared_cm);
        }
    }
}

/// Puts the farthest characters out of reach for as long as those `left_out`, nearest first, are clearly nearer.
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
    let clearly_farther = farthest
        .into_iter()
        .zip(left_out)
        .take_while(|(old, new)| **old > new.0 * DISPLACE_RATIO);
    clearly_farther.for_each(|(old, _)| *old = f32::INFINITY);
}
