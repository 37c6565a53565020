//! `State` is everything about a character that the step reads and writes.

use crate::effect::ActiveInfluence;
use crate::{Input, Mode, Vec3};
use serde::{Deserialize, Serialize};

/// What a walking character stands on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FloorContact {
    pub normal: Vec3,
    /// The height of the contact over the feet: negative on flat ground, positive when perched on
    /// an edge.
    pub contact_rise_m: f64,
}

/// Everything about a character that the step reads. A correction carries all of it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct State {
    /// The capsule's lowest point. While walking, the feet hover just over the floor.
    pub feet: Vec3,
    /// While walking, the velocity is relative to the character's platform.
    pub velocity: Vec3,
    pub mode: Mode,
    pub footing: FloorContact,
    /// The facing, in the units of [`crate::Input::yaw`]: the view, plus any turn of the platform
    /// since the view last changed.
    pub yaw: u16,
    /// The world time at the end of the last move, in microseconds of Unix time.
    pub time_us: u64,
    /// The platform that the character stands on, or has just left and is still falling near.
    /// [`crate::World::base_pose`] says where it is.
    pub platform: Option<u32>,
    pub is_crouched: bool,
    /// An index from [`crate::Rules::profile_index`].
    pub profile: u8,
    /// For each spare flag, the time until its ability may be used again.
    pub cooldowns_us: [u32; 6],
    /// For the game's own modes to use as they like.
    pub custom_memory: u64,
    /// A wrapping count of effects, from which the authority can tell that the owner has missed
    /// one.
    pub effects_taken: u8,
    /// The yaw of the last move's input.
    #[doc(hidden)]
    pub view_yaw: u16,
    /// The flags of the last move's input.
    #[doc(hidden)]
    pub held_flags: u8,
    /// The number of jumps since the character last stood.
    #[doc(hidden)]
    pub jumps: u8,
    /// How much longer holding the flag keeps up the jump's speed.
    #[doc(hidden)]
    pub jump_hold_us: u32,
    #[doc(hidden)]
    pub influences: Vec<ActiveInfluence>,
    /// The pitch of the last move's input.
    #[serde(default)]
    pub pitch: u16,
    /// The input flags of the abilities that the character may use. None is all of them.
    #[serde(default)]
    pub abilities: Option<u8>,
    /// A spectator flies through everything.
    #[serde(default)]
    pub is_spectator: bool,
}

impl State {
    /// A character let go at `feet`. It settles on the ground in its first moves.
    pub fn dropped_at(feet: Vec3, time_us: u64) -> Self {
        Self {
            feet,
            time_us,
            ..Self::default()
        }
    }

    /// Puts the character at rest at `feet`. It keeps its facing, profile, cooldowns and speed
    /// changes, and a flyer goes on flying.
    pub fn teleport(&mut self, feet: Vec3) {
        self.feet = feet;
        self.velocity = Vec3::ZERO;
        self.footing = FloorContact::default();
        self.platform = None;
        if !matches!(self.mode, Mode::Flying | Mode::None) {
            self.mode = Mode::Falling;
        }
        self.influences
            .retain(|active| matches!(active.influence.kind, crate::InfluenceKind::SpeedScale(_)));
    }

    /// A hash of every bit of the state. Equal hashes on two machines show that they have simulated
    /// alike.
    pub fn hash(&self) -> u64 {
        let bytes = postcard::to_stdvec(self).expect("a vector grows as needed");
        crate::short_hash(&[&bytes])
    }

    /// The input that asks for nothing: no motion, no flags and no turn.
    pub fn neutral_input(&self) -> Input {
        Input {
            yaw: self.view_yaw,
            pitch: self.pitch,
            ..Input::default()
        }
    }
}
