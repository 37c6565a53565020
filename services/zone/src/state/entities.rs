//! The table of a zone's entities, which every stage of a tick walks through.
//!
//! Most ticks have nothing to do for an NPC. It then sleeps, and the stages skip its row without
//! touching the entity's memory. Any change from outside the tick wakes it.

use super::entity::Entity;
use rustc_hash::FxHashMap;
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
}

impl Entities {
    pub(crate) fn len(&self) -> usize {
        self.rows.len()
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
        self.rows.push(Row {
            wake_tick: 0,
            entity: Box::new(entity),
        });
    }

    pub(crate) fn remove(&mut self, id: CharacterId) -> Option<Box<Entity>> {
        let index = self.row_of.remove(&id)?;
        let removed = self.rows.swap_remove(index);
        if let Some(moved) = self.rows.get(index) {
            self.row_of.insert(moved.entity.id, index);
        }
        debug_assert_eq!(removed.entity.id, id);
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
        self.rows
            .iter_mut()
            .filter(move |row| row.wake_tick <= tick)
            .map(|row| &mut *row.entity)
    }

    /// Wakes nobody.
    pub(crate) fn iter_mut(&mut self) -> impl Iterator<Item = &mut Entity> {
        self.rows.iter_mut().map(|row| &mut *row.entity)
    }

    pub(crate) fn wake_all(&mut self) -> impl Iterator<Item = &mut Entity> {
        self.rows.iter_mut().map(Row::wake)
    }

    /// Asks `wake_tick_of` until when each awake entity may sleep. None keeps it awake.
    pub(crate) fn put_to_sleep(
        &mut self,
        tick: u64,
        wake_tick_of: impl Fn(&Entity) -> Option<u64>,
    ) {
        for row in &mut self.rows {
            if row.wake_tick <= tick {
                row.wake_tick = wake_tick_of(&row.entity).unwrap_or(0);
            }
        }
    }
}
