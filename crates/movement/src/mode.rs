//! `Mode` says which kind of movement a character is in: walking, falling and so on.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Mode {
    Walking,
    #[default]
    Falling,
    Swimming,
    Flying,
    /// Nothing moves the character, as when it is a ragdoll or in a cutscene.
    None,
    /// One of the game's own [`crate::CustomModes`].
    Custom(u8),
    /// On a [`crate::Ladder`].
    Climbing,
}

impl Mode {
    pub fn label(self) -> &'static str {
        match self {
            Self::Walking => "walking",
            Self::Falling => "falling",
            Self::Swimming => "swimming",
            Self::Flying => "flying",
            Self::None => "none",
            Self::Custom(_) => "custom",
            Self::Climbing => "climbing",
        }
    }
}
