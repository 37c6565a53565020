//! A deck is a model in a level, which the game can give to a platform in place of its box.

use crate::platform::level_of;
use crate::{Vec3, World, WorldError, normalize_name};
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use throng_collision::{Level, Mesh};

const MAX_DECKS: usize = 256;
const MAX_NAME_BYTES: usize = 32;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Deck {
    pub name: String,
    /// With the platform's pivot at the origin, and +Z ahead.
    pub mesh: Mesh,
}

/// A level's decks, ready for collision queries.
#[derive(Clone, Default)]
pub(crate) struct Decks(Arc<[(String, Arc<Level>)]>);

impl Decks {
    pub(crate) fn load(decks: Vec<Deck>) -> Result<Self, WorldError> {
        let mut loaded: Vec<(String, _)> = Vec::new();
        for Deck { name, mesh } in decks {
            let name = normalize_name(&name);
            let refusal = |cause: String| WorldError::Deck(name.clone(), cause);
            if loaded.len() == MAX_DECKS {
                return Err(refusal(format!("a level may have {MAX_DECKS} decks")));
            } else if !(1..=MAX_NAME_BYTES).contains(&name.len()) {
                let cause = format!("its name must have 1 to {MAX_NAME_BYTES} bytes");
                return Err(refusal(cause));
            } else if mesh.triangles.is_empty() {
                return Err(refusal("it has no triangles".into()));
            } else if loaded.iter().any(|(other, _)| *other == name) {
                return Err(refusal("another deck has the same name".into()));
            }
            let level = level_of(mesh).map_err(|error| refusal(error.to_string()))?;
            loaded.push((name, level));
        }
        Ok(Self(loaded.into()))
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Arc<Level>> {
        let (_, level) = self.0.iter().find(|(other, _)| other == name)?;
        Some(level)
    }
}

impl World {
    /// The names of the level's decks, which are numbered from 0 in this order.
    pub fn deck_names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.objects.decks.0.iter().map(|(name, _)| name.as_str())
    }

    /// For drawing: a deck's triangles, around its platform's centre.
    pub fn deck_triangles(&self, deck: u16) -> Option<Vec<[Vec3; 3]>> {
        let (_, level) = self.objects.decks.0.get(usize::from(deck))?;
        Some(level.triangles(&level.bounds()))
    }

    /// The size of the least box about the pivot that holds a deck.
    #[doc(hidden)]
    pub fn deck_size(&self, name: &str) -> Option<Vec3> {
        let bounds = self.objects.decks.get(name)?.bounds();
        Some(2.0 * bounds.min.abs().max(bounds.max.abs()))
    }
}
