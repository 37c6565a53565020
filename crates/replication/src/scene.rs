//! The scene: everyone that one zone's players might see, both its own characters and ghosts.

use crate::context::ViewContext;
use crate::packed_pose::{PackedPose, point_of};
use crate::pins::Pinnable;
use crate::update_schedule::{DIRTY_FOR_EVERYONE, DirtyBits, LastSent};
use rustc_hash::FxHashMap;
use throng_domain::{CharacterId, Duration, WorldTime};
use throng_grid::PointGrid;
use throng_protocol::Pose;

/// A character that nobody has published for this long is dropped. It outlasts a failover or a
/// resume.
const EXPIRY: Duration = Duration::from_secs(3);
/// An NPC whose gateway dies in its handoff is not published until another gateway has adopted it.
const NPC_EXPIRY: Duration = Duration::from_secs(5);

pub(crate) struct Entry {
    pub(crate) packed: PackedPose,
    /// Raised when the character leaves, so that views can tell that their index is stale.
    pub(crate) generation: u16,
    /// Raised when the character's appearance changes, so that views send what is new.
    pub(crate) appearance_version: u8,
    /// Never, while the entry is free.
    expires_at: WorldTime,
    /// The character has left or changed its appearance, and every view has yet to hear of it.
    is_dirty_for_everyone: bool,
    is_pinnable: bool,
    is_npc: bool,
    /// Every team sees the character, so a view need not read its appearance.
    is_public: bool,
}

pub struct Scene {
    pub(crate) entries: Vec<Entry>,
    /// One for each entry. A view reads many of these and few entries, so they are kept apart.
    pub(crate) dirty: Vec<DirtyBits>,
    /// One for each entry.
    last_sent: Vec<LastSent>,
    ticks: usize,
    pub(crate) grid: PointGrid,
    pub(crate) pinnable: Pinnable,
    indices: FxHashMap<CharacterId, u32>,
    free_indices: Vec<u32>,
}

impl Scene {
    /// The square on the ground plane should hold most of what will be published.
    pub fn new(corner_m: [f64; 2], side_m: f64, view_radius_m: f64) -> Self {
        let cm = |metres: f64| (metres * 100.0) as f32;
        Self {
            entries: Vec::new(),
            dirty: Vec::new(),
            last_sent: Vec::new(),
            ticks: 0,
            grid: PointGrid::new(corner_m.map(cm), cm(side_m), cm(view_radius_m / 2.0)),
            pinnable: Pinnable::default(),
            indices: FxHashMap::default(),
            free_indices: Vec::new(),
        }
    }

    /// How many characters it holds, counting those that have just left.
    pub fn characters(&self) -> usize {
        self.indices.len()
    }

    pub fn pose_of(&self, character: CharacterId) -> Option<&Pose> {
        let packed = &self.entries[self.index_of(character)? as usize].packed;
        (!packed.is_gone).then_some(&packed.pose)
    }

    /// A character's last pose, even if it has just left.
    pub fn last_of(&self, character: CharacterId) -> Option<&PackedPose> {
        Some(&self.entries[self.index_of(character)? as usize].packed)
    }

    /// Everyone who has not left, and whether each is an NPC.
    pub fn present(&self) -> impl Iterator<Item = (&PackedPose, bool)> {
        let present = self.entries.iter().filter(|entry| !entry.packed.is_gone);
        present.map(|entry| (&entry.packed, entry.is_npc))
    }

    pub(crate) fn index_of(&self, character: CharacterId) -> Option<u32> {
        self.indices.get(&character).copied()
    }

    /// Starts to load what [`Self::publish`] reads of a character.
    pub fn prefetch(&self, character: CharacterId) {
        if let Some(index) = self.index_of(character) {
            throng_domain::prefetch(&self.entries[index as usize]);
        }
    }

    /// Takes `packed` unless a newer one is held. A new character is added only if `is_wanted`.
    pub fn publish(
        &mut self,
        now: WorldTime,
        packed: &PackedPose,
        is_wanted: impl FnOnce() -> bool,
    ) {
        match self.index_of(packed.character) {
            Some(index) => {
                self.entries[index as usize].update(now, packed, index, &mut self.pinnable)
            }
            None if is_wanted() => self.add(now, packed),
            None => {}
        }
    }

    fn add(&mut self, now: WorldTime, packed: &PackedPose) {
        let last_sent = LastSent::new(now, packed.pose);
        if let Some(index) = self.free_indices.pop() {
            let entry = &mut self.entries[index as usize];
            entry.packed = packed.clone();
            entry.is_pinnable = self.pinnable.insert(index, packed);
            entry.note_appearance();
            entry.renew(now);
            self.last_sent[index as usize] = last_sent;
            self.indices.insert(packed.character, index);
        } else {
            let index = self.entries.len() as u32;
            self.indices.insert(packed.character, index);
            self.last_sent.push(last_sent);
            let mut entry = Entry {
                packed: packed.clone(),
                generation: 0,
                appearance_version: 0,
                expires_at: now,
                is_dirty_for_everyone: false,
                is_pinnable: self.pinnable.insert(index, packed),
                is_npc: false,
                is_public: false,
            };
            entry.note_appearance();
            entry.renew(now);
            self.entries.push(entry);
        }
    }

    /// Expires silent characters, decides who needs an update, and rebuilds the grid. Call it once
    /// a tick, after publishing and before any view is written.
    pub fn prepare(&mut self, now: WorldTime, context: &ViewContext) {
        self.ticks += 1;
        self.dirty.clear();
        let turns = context.cadence().at(self.ticks);
        let characters = self.entries.iter_mut().zip(&mut self.last_sent).zip(turns);
        for (index, ((entry, last_sent), turns)) in (0..).zip(characters) {
            if now >= entry.expires_at {
                entry.expire();
                self.pinnable.remove(index, &entry.packed);
                self.indices.remove(&entry.packed.character);
                self.free_indices.push(index);
            }
            let mut dirty = 0;
            if !entry.packed.is_gone {
                dirty = last_sent.update(now, &entry.packed.pose, turns, entry.is_pinnable);
            }
            if entry.is_dirty_for_everyone {
                entry.is_dirty_for_everyone = false;
                dirty = DIRTY_FOR_EVERYONE;
            }
            self.dirty.push(dirty);
        }
        let present = self
            .entries
            .iter()
            .zip(0..)
            .filter(|(entry, _)| !entry.packed.is_gone);
        self.grid
            .rebuild(present.map(|(entry, index)| (point_of(&entry.packed.pose), index)));
    }
}

impl Entry {
    fn update(&mut self, now: WorldTime, packed: &PackedPose, index: u32, pinnable: &mut Pinnable) {
        let rank = |packed: &PackedPose| (packed.epoch, packed.is_gone, packed.pose.stamp);
        if rank(packed) < rank(&self.packed) {
            return;
        }
        // A character that has left keeps its entry until that expires, so that late packed poses
        // cannot bring it back.
        if packed.is_gone {
            self.generation = self.generation.wrapping_add(1);
            self.is_dirty_for_everyone = true;
        }
        // The zones of one host share an appearance, which spares most comparisons and copies.
        let address = |packed: &PackedPose| packed.appearance.as_deref().map(<[u8]>::as_ptr);
        if address(&self.packed) != address(packed) && self.packed.appearance != packed.appearance {
            pinnable.remove(index, &self.packed);
            self.is_pinnable = pinnable.insert(index, packed);
            self.appearance_version = self.appearance_version.wrapping_add(1);
            self.is_dirty_for_everyone = true;
            self.packed.appearance.clone_from(&packed.appearance);
            self.note_appearance();
        }
        self.packed = PackedPose {
            appearance: self.packed.appearance.take(),
            ..*packed
        };
        self.renew(now);
    }

    fn renew(&mut self, now: WorldTime) {
        let is_present_npc = self.is_npc && !self.packed.is_gone;
        self.expires_at = now + if is_present_npc { NPC_EXPIRY } else { EXPIRY };
    }

    fn note_appearance(&mut self) {
        let Ok((appearance, _)) = self.packed.appearance_ref().split() else {
            self.is_public = false;
            return;
        };
        self.is_npc = appearance.is_npc;
        self.is_public = appearance.is_public();
    }

    #[inline]
    pub(crate) fn is_visible_to(&self, viewers_team: u32) -> bool {
        self.is_public || self.packed.is_visible_to(viewers_team)
    }

    fn expire(&mut self) {
        self.packed.is_gone = true;
        self.is_dirty_for_everyone = true;
        self.expires_at = WorldTime::NEVER;
        self.generation = self.generation.wrapping_add(1);
    }
}
