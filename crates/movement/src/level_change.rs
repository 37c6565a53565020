//! One version of a level replaces another at an announced world time. A character changes over
//! with its first move that ends at or after that time, so owner and authority do so together.

use crate::{Names, Renumbering, State, World};
use std::sync::Arc;

/// Links a world to the version before it or after it.
#[derive(Clone)]
pub(crate) struct LevelChange {
    pub(crate) other: Arc<World>,
    is_other_later: bool,
    at_us: u64,
}

#[doc(hidden)]
impl World {
    /// This world, which `later` replaces at `at_us`.
    pub fn followed_by(&self, later: Arc<Self>, at_us: u64) -> Self {
        self.linked(later, true, at_us)
    }

    /// This world, which replaces `earlier` at `at_us`.
    pub fn preceded_by(&self, earlier: Arc<Self>, at_us: u64) -> Self {
        self.linked(earlier, false, at_us)
    }

    fn linked(&self, other: Arc<Self>, is_other_later: bool, at_us: u64) -> Self {
        let mut world = self.clone();
        world.change = Some(LevelChange {
            other,
            is_other_later,
            at_us,
        });
        world
    }

    /// This version, and the one that it is linked to.
    pub fn versions(&self) -> impl Iterator<Item = &Self> {
        let other = self.change.as_ref().map(|change| &*change.other);
        std::iter::once(self).chain(other)
    }

    pub fn version(&self, hash: u64) -> Option<&Self> {
        self.versions().find(|version| version.hash() == hash)
    }

    /// The version for a move that ends at `time_us`, by a character whose state is of the version
    /// `hash`. One that has changed over stays so, even if its clock goes back.
    #[inline]
    pub fn version_for(&self, hash: u64, time_us: u64) -> &Self {
        let Some(change) = &self.change else {
            return self;
        };
        let (earlier, later) = if change.is_other_later {
            (self, &*change.other)
        } else {
            (&*change.other, self)
        };
        if time_us < change.at_us && hash != later.hash() {
            earlier
        } else {
            later
        }
    }
}

impl State {
    /// Takes a state whose numbers stand for `names` over to another version of its level.
    #[doc(hidden)]
    pub fn change_level(&mut self, names: &Names, world: &World) {
        let renumbering = Renumbering::new(names, world.names());
        self.profile = renumbering.profile(self.profile);
        self.mode = renumbering.mode(self.mode);
        self.abilities = self.abilities.map(|flags| renumbering.abilities(flags));
        for (flag, remaining_us) in (0..).zip(std::mem::take(&mut self.cooldowns_us)) {
            if let Some(flag) = renumbering.ability(flag) {
                self.cooldowns_us[usize::from(flag)] = remaining_us;
            }
        }
        self.influences.retain_mut(|active| {
            let renumbered = renumbering.influence(active.influence);
            active.influence = renumbered.unwrap_or(active.influence);
            renumbered.is_some()
        });
        self.find_platform_again(world);
    }
}
