//! Encodes whom a move meets, as the difference from the move before.

use crate::codec::Malformed;
use serde::{Deserialize, Serialize};
use throng_movement::{CharacterContacts, MAX_BLOCKERS, OtherCapsule};

#[derive(Clone, Copy, Serialize, Deserialize)]
enum BlockerDelta {
    None,
    /// The blocker at `index` in the move before.
    Moved {
        index: u8,
        by_cm: [i32; 3],
    },
    New(OtherCapsule),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct ContactsDelta {
    push: [i8; 2],
    blockers: [BlockerDelta; MAX_BLOCKERS],
}

impl ContactsDelta {
    pub(crate) fn between(previous: &CharacterContacts, next: &CharacterContacts) -> Self {
        let delta = |new: OtherCapsule| {
            let identity = |it: &OtherCapsule| (it.character, it.profile, it.is_crouched);
            let mut numbered = (0..).zip(&previous.blockers);
            let same = numbered.find_map(|(index, old)| {
                Some((index, old.filter(|old| identity(old) == identity(&new))?))
            });
            same.map_or(BlockerDelta::New(new), |(index, old)| BlockerDelta::Moved {
                index,
                by_cm: [0, 1, 2].map(|axis| new.feet_cm[axis].wrapping_sub(old.feet_cm[axis])),
            })
        };
        Self {
            push: next.push,
            blockers: next.blockers.map(|it| it.map_or(BlockerDelta::None, delta)),
        }
    }

    pub(crate) fn after(
        &self,
        previous: &CharacterContacts,
    ) -> Result<CharacterContacts, Malformed> {
        let mut contacts = CharacterContacts {
            push: self.push,
            ..CharacterContacts::NONE
        };
        for (blocker, delta) in contacts.blockers.iter_mut().zip(self.blockers) {
            *blocker = match delta {
                BlockerDelta::None => break,
                BlockerDelta::New(new) => Some(new),
                BlockerDelta::Moved { index, by_cm } => {
                    let old = previous.blockers().nth(index.into()).ok_or(Malformed)?;
                    let feet_cm = [0, 1, 2].map(|axis| old.feet_cm[axis].wrapping_add(by_cm[axis]));
                    Some(OtherCapsule { feet_cm, ..*old })
                }
            };
        }
        Ok(contacts)
    }
}
