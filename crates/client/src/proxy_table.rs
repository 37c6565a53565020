//! Tracks the characters in sight, and the slots by which the current view names the near ones. A
//! view is one zone's stream of snapshots; each handoff or resume starts a new one.

use crate::Vec3;
use crate::attribute_patches::AttributePatches;
use crate::event::{Event, Events};
use crate::far::{FarProxies, Outlook};
use crate::frame::Frame;
use crate::proxy::Proxy;
use rustc_hash::FxHashMap;
use throng_netcode::{Acks, MAX_NEAR};
use throng_protocol::{
    Announcement, Attributes, Coverage, Details, Entry, Fragment, Header, Pose, ViewAcks,
    apply_patch, attributes_checksum,
};

/// A new view's zone takes a moment to hear of distant characters, perhaps from other hosts. The
/// client keeps those that were pinned for this long.
const PINNED_GRACE_US: u64 = 2_000_000;
/// A moving character's poses come more often than this, while a view tracks it.
const STALE_AFTER_US: u64 = 700_000;

struct Tracked {
    character: u64,
    proxy: Proxy,
    /// None for a character of an earlier view that the current view has yet to announce.
    slot: Option<u8>,
    /// It is seen because of its party or its view range.
    is_pinned: bool,
}

/// How a snapshot relates to those applied before it.
#[derive(PartialEq, Eq)]
pub(crate) enum SnapshotOrder {
    Stale,
    Next,
    NewView,
}

pub(crate) struct ProxyTable {
    acks: Option<ViewAcks>,
    wants_steady_updates: bool,
    /// The most characters that the game wants to see, and the most that it will.
    wanted: u16,
    max_visible: u16,
    is_complete: bool,
    /// The world time until which the pinned characters of earlier views are kept.
    keeps_pinned_until_us: Option<u64>,
    view_radius_m: f64,
    patches: AttributePatches,
    /// The characters that the snapshot being read has brought into sight.
    newcomers: Vec<u64>,
    /// The longest of the proxies' waits for a pose, as of the last frame.
    longest_wait_s: f64,
    /// Some proxy may be a passenger.
    has_passengers: bool,
    tracked: Vec<Tracked>,
    /// Indices into `tracked`, by slot. Updates are most of a client's work, so they use this array
    /// and not the map.
    slots: Box<[Option<u32>; 256]>,
    /// Indices into `tracked`, by character.
    indices: FxHashMap<u64, u32>,
    /// It shows no character that `tracked` has.
    pub(crate) far: FarProxies,
}

impl ProxyTable {
    pub(crate) fn new(wants_steady_updates: bool, wanted: u16) -> Self {
        Self {
            acks: None,
            wants_steady_updates,
            wanted,
            max_visible: 0,
            is_complete: false,
            keeps_pinned_until_us: None,
            view_radius_m: f64::INFINITY,
            patches: AttributePatches::default(),
            newcomers: Vec::new(),
            longest_wait_s: 0.0,
            has_passengers: false,
            tracked: Vec::new(),
            slots: Box::new([None; 256]),
            indices: FxHashMap::default(),
            far: FarProxies::default(),
        }
    }

    pub(crate) fn set_limits(&mut self, wanted: u16, allowed: u16) {
        self.wanted = wanted;
        self.max_visible = wanted.min(allowed);
    }

    fn room_for_far(&self) -> usize {
        match self.max_visible {
            ..=MAX_NEAR => 0,
            most => usize::from(most).saturating_sub(self.tracked.len()),
        }
    }

    pub(crate) fn choose_far(&mut self, outlook: &Outlook, events: &mut Events) {
        let room = self.room_for_far();
        let is_near = |character| self.indices.contains_key(&character);
        self.far.choose_shown(outlook, room, is_near, events);
        self.fit_far(events);
    }

    fn fit_far(&mut self, events: &mut Events) {
        let room = self.room_for_far();
        let is_near = |character| self.indices.contains_key(&character);
        self.far.fit(room, is_near, events);
    }

    pub(crate) fn acks(&self) -> Option<ViewAcks> {
        Some(ViewAcks {
            lacks_attributes: self.patches.lacking(),
            unwanted_slots: self.acks_of_no_view().unwanted_slots,
            ..self.acks?
        })
    }

    /// What to acknowledge on a new connection, whose views count from 1, until its first snapshot.
    pub(crate) fn acks_of_no_view(&self) -> ViewAcks {
        ViewAcks {
            view: 0,
            snapshots: Acks::starting_at(0),
            wants_steady_updates: self.wants_steady_updates,
            unwanted_slots: MAX_NEAR.saturating_sub(self.wanted) as u8,
            lacks_attributes: None,
        }
    }

    /// Makes the next snapshot start a view, whatever its number.
    pub(crate) fn reset_for_new_connection(&mut self) {
        self.acks = None;
    }

    /// Acknowledges a snapshot, unless a later one has been applied.
    pub(crate) fn acknowledge(&mut self, header: &Header) -> SnapshotOrder {
        match &mut self.acks {
            Some(acks) if acks.view == header.view => {
                if acks.snapshots.take(header.sequence) {
                    SnapshotOrder::Next
                } else {
                    SnapshotOrder::Stale
                }
            }
            Some(acks) if header.view.wrapping_sub(acks.view).cast_signed() < 0 => {
                SnapshotOrder::Stale
            }
            _ => {
                self.acks = Some(ViewAcks {
                    view: header.view,
                    snapshots: Acks::starting_at(header.sequence),
                    ..self.acks_of_no_view()
                });
                self.is_complete = false;
                let world_us = header.anchor.stamp.time_us();
                self.keeps_pinned_until_us = Some(world_us.saturating_add(PINNED_GRACE_US));
                self.clear_slots();
                SnapshotOrder::NewView
            }
        }
    }

    /// Pulls the proxies in these slots into the CPU cache. The reads of this short loop overlap,
    /// whereas each update would wait for its own cache miss.
    pub(crate) fn prefetch(&self, slots: impl Iterator<Item = u8>) {
        let indices = slots.filter_map(|slot| self.slots[usize::from(slot)]);
        for index in indices {
            self.tracked[index as usize].proxy.prefetch();
        }
    }

    pub(crate) fn apply(&mut self, entry: Entry, events: &mut Events) {
        match entry {
            Entry::Update { slot, pose } => {
                // The slot is empty while its announcement is lost.
                if let Some(index) = self.slots[usize::from(slot)] {
                    self.tracked[index as usize].proxy.receive(pose, None);
                }
            }
            Entry::DetailedUpdate {
                slot,
                details,
                pose,
            } => self.apply_details(slot, details, pose, events),
            Entry::Attributes { slot, fragment } => self.apply_fragment(slot, fragment, events),
            Entry::Remove { slot } => self.vacate(slot, events),
        }
    }

    fn apply_details(&mut self, slot: u8, mut details: Details, pose: Pose, events: &mut Events) {
        if let Some(announcement) = details.announcement {
            self.announce(slot, announcement, pose, events);
            details.pitch.get_or_insert(0);
            details.status.get_or_insert_default();
        }
        let Some(index) = self.slots[usize::from(slot)] else {
            return;
        };
        let tracked = &mut self.tracked[index as usize];
        let character = tracked.character;
        tracked.proxy.receive(pose, details.pitch);
        if let Some(status) = details.status {
            tracked.is_pinned = status.is_pinned;
            self.has_passengers |= status.seat.is_some();
            if tracked.proxy.set_status(status) && !self.newcomers.contains(&character) {
                events.push(Event::AnimationChanged { character });
            }
        }
    }

    fn announce(&mut self, slot: u8, announcement: Announcement, pose: Pose, events: &mut Events) {
        let character = announcement.character;
        if self.slots[usize::from(slot)]
            .is_some_and(|index| self.tracked[index as usize].character != character)
        {
            self.vacate(slot, events);
        }
        let index = *self.indices.entry(character).or_insert_with(|| {
            let mut proxy = Proxy::new(pose);
            if !self.far.give_way_to(character, &mut proxy) {
                events.push(Event::Appeared { character });
                self.newcomers.push(character);
            }
            self.tracked.push(Tracked {
                character,
                proxy,
                slot: None,
                is_pinned: false,
            });
            self.tracked.len() as u32 - 1
        });
        let tracked = &mut self.tracked[index as usize];
        if let Some(old_slot) = tracked.slot.replace(slot) {
            self.slots[usize::from(old_slot)] = None;
            self.patches.reset(old_slot, false);
        }
        self.slots[usize::from(slot)] = Some(index);
        let is_lacking = |checksum| checksum != attributes_checksum(tracked.proxy.attributes());
        let checksum = announcement.attributes_checksum;
        self.patches.reset(slot, checksum.is_some_and(is_lacking));
        if checksum.is_none() {
            self.set_attributes(index, Attributes::new(), events);
        }
    }

    fn apply_fragment(&mut self, slot: u8, fragment: Fragment, events: &mut Events) {
        if let Some(index) = self.slots[usize::from(slot)]
            && let Some(patch) = self.patches.add(slot, fragment)
            && let Ok(patched) =
                apply_patch(self.tracked[index as usize].proxy.attributes(), &patch)
        {
            self.set_attributes(index, patched, events);
        }
    }

    fn set_attributes(&mut self, index: u32, attributes: Attributes, events: &mut Events) {
        let tracked = &mut self.tracked[index as usize];
        let character = tracked.character;
        if tracked.proxy.set_attributes(attributes) && !self.newcomers.contains(&character) {
            events.push(Event::AttributesChanged { character });
        }
    }

    fn vacate(&mut self, slot: u8, events: &mut Events) {
        self.patches.reset(slot, false);
        if let Some(index) = self.slots[usize::from(slot)].take() {
            self.forget(index, events);
        }
    }

    /// Drops a character that no slot names, unless it carries on as a far proxy.
    fn forget(&mut self, index: u32, events: &mut Events) {
        let Tracked {
            character,
            mut proxy,
            ..
        } = self.tracked.swap_remove(index as usize);
        self.indices.remove(&character);
        if !self.far.take_over(character, &mut proxy, events) {
            events.push(Event::Disappeared { character });
        }
        if let Some(moved) = self.tracked.get(index as usize) {
            self.indices.insert(moved.character, index);
            if let Some(slot) = moved.slot {
                self.slots[usize::from(slot)] = Some(index);
            }
        }
    }

    /// Drops the characters of earlier views that this view will not announce. Call it after the
    /// entries of a snapshot that was made at `world_us`. `eye` is where the owner is.
    pub(crate) fn finish_snapshot(
        &mut self,
        coverage: Coverage,
        world_us: u64,
        eye: Option<Vec3>,
        events: &mut Events,
    ) {
        self.newcomers.clear();
        match coverage {
            // Those that are too far ever to be announced go at once, before they are extrapolated
            // astray.
            Coverage::Partial { radius_m } => {
                let radius_m = f64::from(radius_m);
                self.view_radius_m = radius_m;
                let is_beyond = |feet: Vec3| eye.is_some_and(|eye| feet.distance(eye) > radius_m);
                // In a crowd the new view may have no slot for them, and pages know better by now.
                let is_stale = |proxy: &Proxy| {
                    proxy.velocity() != Vec3::ZERO
                        && world_us > proxy.received_time_us().saturating_add(STALE_AFTER_US)
                };
                let is_meant = |it: &Tracked, far: &FarProxies| {
                    !it.is_pinned
                        && (is_beyond(it.proxy.feet())
                            || (is_stale(&it.proxy) && far.can_show(it.character)))
                };
                self.forget_unannounced_if(is_meant, events);
            }
            Coverage::Complete => {
                if !std::mem::replace(&mut self.is_complete, true) {
                    self.forget_unannounced_if(|tracked, _| !tracked.is_pinned, events);
                }
                let is_over = |until_us: &mut u64| world_us >= *until_us;
                if self.keeps_pinned_until_us.take_if(is_over).is_some() {
                    self.forget_unannounced(events);
                }
            }
        }
        self.fit_far(events);
    }

    pub(crate) fn forget_all(&mut self, events: &mut Events) {
        self.clear_slots();
        self.forget_unannounced(events);
    }

    fn clear_slots(&mut self) {
        self.slots.fill(None);
        self.patches = AttributePatches::default();
        for tracked in &mut self.tracked {
            tracked.slot = None;
        }
    }

    pub(crate) fn forget_unannounced(&mut self, events: &mut Events) {
        self.forget_unannounced_if(|_, _| true, events);
    }

    fn forget_unannounced_if(
        &mut self,
        is_meant: impl Fn(&Tracked, &FarProxies) -> bool,
        events: &mut Events,
    ) {
        for index in (0..self.tracked.len()).rev() {
            let tracked = &self.tracked[index];
            if tracked.slot.is_none() && is_meant(tracked, &self.far) {
                self.forget(index as u32, events);
            }
        }
    }

    pub(crate) fn advance(&mut self, frame: &Frame) {
        self.far.advance(frame);
        self.longest_wait_s = 0.0;
        for tracked in &mut self.tracked {
            tracked.proxy.advance(frame);
            // A distant character's rare updates must not hold back everyone near.
            let distance_m = || tracked.proxy.received_feet().distance(frame.eye);
            if !tracked.is_pinned || distance_m() <= self.view_radius_m {
                self.longest_wait_s = self.longest_wait_s.max(tracked.proxy.wait_s());
            }
        }
    }

    /// Puts each passenger on its carrier as that is drawn, so that the two never part. `own` is
    /// the owner's character, with its drawn feet and its yaw.
    pub(crate) fn place_passengers(&mut self, own: (u64, Vec3, f64)) {
        let has_near_passengers = std::mem::take(&mut self.has_passengers);
        let count = match (self.far.has_passengers(), has_near_passengers) {
            (true, _) => self.iter().len(),
            (false, true) => self.tracked.len(),
            (false, false) => return,
        };
        let (own_character, own_feet, own_yaw_rad) = own;
        for nth in 0..count {
            let Some(seat) = self.nth(nth).1.seat() else {
                continue;
            };
            let feet = if seat.carrier == own_character {
                Some(seat.feet(own_feet, own_yaw_rad))
            } else {
                self.get(seat.carrier).map(|carrier| carrier.feet_in(seat))
            };
            match nth.checked_sub(self.tracked.len()) {
                Some(nth_far) => self.far.nth_mut(nth_far).set_seated_feet(feet),
                None => self.tracked[nth].proxy.set_seated_feet(feet),
            }
            self.has_passengers = true;
        }
    }

    pub(crate) fn longest_wait_s(&self) -> f64 {
        self.longest_wait_s
    }

    #[inline]
    fn nth(&self, nth: usize) -> (u64, &Proxy) {
        match self.tracked.get(nth) {
            Some(tracked) => (tracked.character, &tracked.proxy),
            None => self.far.nth(nth - self.tracked.len()),
        }
    }

    /// The near ones come first.
    pub(crate) fn iter(&self) -> impl ExactSizeIterator<Item = (u64, &Proxy)> {
        (0..self.tracked.len() + self.far.len()).map(|nth| self.nth(nth))
    }

    pub(crate) fn near(&self) -> impl ExactSizeIterator<Item = (u64, &Proxy)> {
        self.iter().take(self.tracked.len())
    }

    pub(crate) fn get(&self, character: u64) -> Option<&Proxy> {
        match self.indices.get(&character) {
            Some(&index) => Some(&self.tracked[index as usize].proxy),
            None => self.far.get(character),
        }
    }
}
