use crate::influences::Active;
use crate::{Bounds, Input, Vec3, World};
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
    /// Nothing moves it, as when it is a ragdoll or in a cutscene.
    None,
    /// One of the game's own [`crate::CustomModes`].
    Custom(u8),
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
        }
    }
}

/// What a walking character stands on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Footing {
    pub normal: Vec3,
    /// The height of the contact over the feet: negative on flat ground, positive when perched on an edge.
    pub contact_rise_m: f64,
}

/// Everything about a character that the step reads. A correction carries all of it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct State {
    /// The capsule's lowest point. A walker's hovers just over the floor.
    pub feet: Vec3,
    /// A walker's is relative to its platform.
    pub velocity: Vec3,
    pub mode: Mode,
    pub footing: Footing,
    /// Where it faces, as in [`crate::Input::yaw`]: the view, and since that last changed, the turn of its platform.
    pub yaw: u16,
    /// The world time at the end of the last move, in microseconds of Unix time.
    pub time_us: u64,
    /// The platform that it stands on, or has just left and is still falling near.
    pub platform: Option<u16>,
    pub is_crouched: bool,
    /// An index from [`crate::Rules::profile_index`].
    pub profile: u8,
    /// Until the ability on each spare flag may be used again.
    pub cooldowns_us: [u32; 6],
    /// For the game's own modes to use as they like.
    pub custom_memory: u64,
    /// Counts effects, and wraps. By it the authority knows that the owner has missed one.
    pub effects_taken: u8,
    /// Of the last move's input.
    #[doc(hidden)]
    pub view_yaw: u16,
    #[doc(hidden)]
    pub held_flags: u8,
    /// Since it last stood.
    #[doc(hidden)]
    pub jumps: u8,
    /// How much longer holding the flag keeps up the jump's speed.
    #[doc(hidden)]
    pub jump_hold_us: u32,
    #[doc(hidden)]
    pub influences: Vec<Active>,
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

    /// Puts it at rest at `feet`. It keeps its facing, profile, cooldowns and speed changes, and goes on flying.
    pub fn teleport(&mut self, feet: Vec3) {
        (self.feet, self.velocity, self.footing, self.platform) =
            (feet, Vec3::ZERO, Footing::default(), None);
        if !matches!(self.mode, Mode::Flying | Mode::None) {
            self.mode = Mode::Falling;
        }
        self.influences
            .retain(|active| matches!(active.influence.kind, crate::InfluenceKind::SpeedScale(_)));
    }

    /// Call it on a state that was saved under another level or other settings, whose numbers may have changed.
    #[doc(hidden)]
    pub fn adapt_to(&mut self, world: &World) {
        self.held_flags &= Input::JUMP | Input::CROUCH;
        // An object's platform numbers come from its id, and stay.
        if let Some(saved) = self
            .platform
            .filter(|&platform| crate::object::object_of(platform).is_none())
        {
            let mut platforms = std::iter::once(saved).chain(0..world.platform_count());
            self.platform = platforms.find(|&platform| self.is_at_platform(world, platform));
        }
    }

    fn is_at_platform(&self, world: &World, platform: u16) -> bool {
        let Some(mover) = world.mover(Some(platform)) else {
            return false;
        };
        let tunables = world.tunables(self.profile);
        let reach = mover
            .level
            .bounds()
            .grown(Vec3::splat(tunables.radius_m + tunables.max_hover_m));
        reach.touches(&Bounds::around([mover
            .pose(self.time_us)
            .to_local(self.feet)]))
    }

    /// Of every bit of it. Equal hashes on two machines show that they have simulated alike.
    pub fn hash(&self) -> u64 {
        let bytes = postcard::to_stdvec(self).expect("a vector grows as needed");
        let digest = ring::digest::digest(&ring::digest::SHA256, &bytes);
        u64::from_le_bytes(
            *digest
                .as_ref()
                .first_chunk()
                .expect("a digest has 32 bytes"),
        )
    }

    /// The input that asks for nothing: no motion, no flags and no turn.
    pub fn neutral_input(&self) -> Input {
        Input {
            yaw: self.view_yaw,
            ..crate::Input::default()
        }
    }
}
