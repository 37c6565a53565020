//! The table of a zone's entities, which every stage of a tick walks through.
//!
//! Most ticks have nothing to do for an NPC. It then sleeps, and the stages skip its row without
//! touching the entity's memory. Any change from outside the tick wakes it.

use super::entity::Entity;
use rustc_hash::FxHashMap;
use throng_authority::Chasing;
use throng_domain::CharacterId;

struct Row {
    /// The first tick that must look at the entity.
    wake_tick: u64,
    entity: Box<Entity>,
}

impl Row {
    fn wake(&mut self) -> &mut Entity {
        self.wake_tick = 0;
        &mut self.entity
    }
}

#[derive(Default)]
pub(crate) struct Entities {
    rows: Vec<Row>,
    row_of: FxHashMap<CharacterId, usize>,
    /// Whom the NPC in each row chased at the end of its last tick.
    chased: Vec<Option<CharacterId>>,
    body_count: usize,
    /// The bodies that the physics has yet to let go of.
    removed_bodies: Vec<CharacterId>,
}

/// Tells whom each NPC chases, while the entities themselves are being changed.
pub(crate) struct Chases<'a> {
    row_of: &'a FxHashMap<CharacterId, usize>,
    chased: &'a [Option<CharacterId>],
}

impl Chases<'_> {
    pub(crate) fn of(&self, npc: CharacterId) -> Chasing {
        match self.row_of.get(&npc) {
            Some(&row) => self.chased[row].map_or(Chasing::Nobody, Chasing::Character),
            None => Chasing::Unknown,
        }
    }
}

impl Entities {
    pub(crate) fn len(&self) -> usize {
        self.rows.len()
    }

    pub(crate) fn has_bodies(&self) -> bool {
        self.body_count > 0
    }

    /// Whether there are bodies, and characters that could run into them.
    pub(crate) fn has_bodies_and_others(&self) -> bool {
        (1..self.len()).contains(&self.body_count)
    }

    pub(crate) fn take_removed_bodies(&mut self) -> Vec<CharacterId> {
        std::mem::take(&mut self.removed_bodies)
    }

    pub(crate) fn get(&self, id: CharacterId) -> Option<&Entity> {
        Some(&self.rows[*self.row_of.get(&id)?].entity)
    }

    /// Wakes the entity.
    pub(crate) fn get_mut(&mut self, id: CharacterId) -> Option<&mut Entity> {
        Some(self.rows[*self.row_of.get(&id)?].wake())
    }

    /// Replaces any entity with the same id.
    pub(crate) fn insert(&mut self, entity: Entity) {
        self.remove(entity.id);
        self.row_of.insert(entity.id, self.rows.len());
        self.body_count += usize::from(entity.is_body());
        self.chased.push(entity.character.chased());
        self.rows.push(Row {
            wake_tick: 0,
            entity: Box::new(entity),
        });
    }

    pub(crate) fn remove(&mut self, id: CharacterId) -> Option<Box<Entity>> {
        let index = self.row_of.remove(&id)?;
        let removed = self.rows.swap_remove(index);
        self.chased.swap_remove(index);
        if let Some(moved) = self.rows.get(index) {
            self.row_of.insert(moved.entity.id, index);
        }
        debug_assert_eq!(removed.entity.id, id);
        if removed.entity.is_body() {
            self.body_count -= 1;
            self.removed_bodies.push(id);
        }
        Some(removed.entity)
    }

    pub(crate) fn remove_if(
        &mut self,
        id: CharacterId,
        is_meant: impl FnOnce(&Entity) -> bool,
    ) -> Option<Box<Entity>> {
        if is_meant(self.get(id)?) {
            self.remove(id)
        } else {
            None
        }
    }

    pub(crate) fn awake(&mut self, tick: u64) -> impl Iterator<Item = &mut Entity> {
        self.awake_with_chases(tick).0
    }

    pub(crate) fn awake_with_chases(
        &mut self,
        tick: u64,
    ) -> (impl Iterator<Item = &mut Entity>, Chases<'_>) {
        let awake = self.rows.iter_mut().filter(move |it| it.wake_tick <= tick);
        let chases = Chases {
            row_of: &self.row_of,
            chased: &self.chased,
        };
        (awake.map(|row| &mut *row.entity), chases)
    }

    /// Wakes nobody.
    pub(crate) fn iter_mut(&mut self) -> impl Iterator<Item = &mut Entity> {
        self.rows.iter_mut().map(|row| &mut *row.entity)
    }

    pub(crate) fn wake_all(&mut self) -> impl Iterator<Item = &mut Entity> {
        self.wake_if(|_| true)
    }

    pub(crate) fn wake_if(
        &mut self,
        is_meant: impl Fn(&Entity) -> bool,
    ) -> impl Iterator<Item = &mut Entity> {
        let rows = self.rows.iter_mut();
        rows.filter(move |row| is_meant(&row.entity)).map(Row::wake)
    }

    /// Asks `wake_tick_of` until when each awake entity may sleep. None keeps it awake.
    pub(crate) fn put_to_sleep(
        &mut self,
        tick: u64,
        wake_tick_of: impl Fn(&Entity) -> Option<u64>,
    ) {
        for (row, chased) in self.rows.iter_mut().zip(&mut self.chased) {
            if row.wake_tick <= tick {
                if row.entity.is_npc() {
                    *chased = row.entity.character.chased();
                }
                row.wake_tick = wake_tick_of(&row.entity).unwrap_or(0);
            }
        }
    }
}
