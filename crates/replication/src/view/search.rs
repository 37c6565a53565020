//! A view's search, which decides a few times a second whom it tracks.

use super::{SLOTS, Tracked, View};
use crate::context::ViewContext;
use crate::delivery::Delivery;
use crate::packed_pose::point_of;
use crate::scene::Scene;
use crate::update_schedule::TIERS;
use throng_grid::{Point, distance_squared};

/// In a full view, a newcomer displaces only a character whose squared distance is this many times
/// its own.
const DISPLACE_RATIO: f32 = 1.5;
/// The most that one search displaces. A dense crowd would otherwise fill its snapshots with
/// announcements and removals.
const MAX_DISPLACED: usize = 24;
/// A view of full size pins this many characters at most, which leaves slots for those next to the
/// viewer.
const MAX_PINNED: usize = 200;

impl View {
    /// Measures the distance to each tracked character, drops those that are too far, and starts
    /// to track whoever has come into range, nearest first.
    pub(super) fn search(
        &mut self,
        scene: &Scene,
        context: &mut ViewContext,
        viewer_position: Point,
        own_index: Option<u32>,
    ) {
        self.measure_surroundings(scene, context, viewer_position, own_index);
        let capacity = self.capacity(context);
        let newcomers = &mut context.newcomers;
        let distances = &mut context.distances[1..];
        drop_all_but_nearest(distances, capacity);

        let nearest_first =
            |a: &(f32, u32), b: &(f32, u32)| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1));
        // Slots that are being removed will be free by a later search, so they count as room.
        let room = capacity.saturating_sub(self.tracked.len());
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
        for &(squared_cm, index) in newcomers.iter().take(capacity - self.tracked.len()) {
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
                pitch: 0,
                is_pinned: false,
                may_lack_status: false,
            };
            tracked.set_distance(squared_cm);
            self.tracked.push(tracked);
        }
        debug_assert_eq!(
            self.tracked.len() + self.removals.len() + self.free_slots.len(),
            SLOTS
        );
    }

    fn capacity(&self, context: &ViewContext) -> usize {
        self.wanted.min(context.capacity)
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
        if !scene.pinnable.is_empty() || self.sight.carrier.is_some() {
            self.pin(scene, context, viewer_position, own_index);
        }
        for tracked in &self.tracked {
            context.rows[tracked.index as usize] = 0;
        }
        context
            .newcomers
            .retain(|&(_, index)| self.sight.reveals(&scene.entries[index as usize]));
    }

    /// Ranks the viewer's carrier and party, and then those within their view range, ahead of all others.
    fn pin(
        &self,
        scene: &Scene,
        context: &mut ViewContext,
        viewer_position: Point,
        own_index: Option<u32>,
    ) {
        let members = scene.pinnable.members_of(self.party);
        let carrier = self.sight.carrier.and_then(|id| scene.index_of(id));
        let members = members.chain(carrier).map(|index| (index, f32::INFINITY));
        let mut pinned = Vec::new();
        for (index, mut range_cm) in members.chain(scene.pinnable.ranged_outside(self.party)) {
            let entry = &scene.entries[index as usize];
            let packed = &entry.packed;
            let squared_cm = distance_squared(point_of(&packed.pose), viewer_position);
            // One that is tracked has a margin and a head start, so that it does not flicker.
            let mut rank = squared_cm;
            if context.rows[index as usize] != 0 {
                range_cm += context.leave_cm - context.enter_cm;
                rank /= DISPLACE_RATIO;
            }
            let is_shown = !packed.is_gone && self.sight.reveals(entry);
            if is_shown && squared_cm <= range_cm * range_cm && Some(index) != own_index {
                let is_stranger = range_cm.is_finite();
                pinned.push(((is_stranger, rank.to_bits()), index, squared_cm));
            }
        }
        let most = MAX_PINNED * self.capacity(context) / SLOTS;
        if pinned.len() > most {
            pinned.select_nth_unstable_by_key(most, |&(rank, index, _)| (rank, index));
            pinned.truncate(most);
        }
        pinned.sort_unstable_by_key(|&(_, index, _)| index);
        pinned.dedup_by_key(|&mut (_, index, _)| index);
        context.newcomers.retain(|&(_, newcomer)| {
            let found = pinned.binary_search_by_key(&newcomer, |&(_, index, _)| index);
            found.is_err()
        });
        for (_, index, squared_cm) in pinned {
            match context.rows[index as usize] {
                0 => context.newcomers.push((-squared_cm, index)),
                row => context.distances[usize::from(row)] = -squared_cm,
            }
        }
    }
}

impl Tracked {
    /// A character that moves to a nearer tier gets an update, since that tier allows less error.
    fn set_distance(&mut self, signed_squared_cm: f32) {
        let is_pinned = signed_squared_cm.is_sign_negative();
        if is_pinned != self.is_pinned {
            self.is_pinned = is_pinned;
            self.may_lack_status = true;
            self.priority |= 1;
        }
        let squared_cm = signed_squared_cm.abs();
        let tier = TIERS
            .iter()
            .map(|tier| u8::from(squared_cm > tier.within_cm * tier.within_cm))
            .sum();
        self.priority |= u8::from(tier < self.tier);
        self.tier = tier;
    }
}

/// For a client that has just asked for fewer than are tracked.
fn drop_all_but_nearest(distances: &mut [f32], capacity: usize) {
    if distances.len() > capacity {
        let mut nearest: Vec<_> = distances.iter_mut().collect();
        nearest.select_nth_unstable_by(capacity, |a, b| a.total_cmp(b));
        for squared_cm in nearest.drain(capacity..) {
            *squared_cm = f32::INFINITY;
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
