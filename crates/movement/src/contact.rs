//! Contact between characters. Whoever makes a move says whom the character meets in it, and the
//! step takes that as given, so it stays a pure function.

use crate::{Capsule, Mode, State, Vec3, World, seconds};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::fmt;
use throng_collision::scalar::{max, min};

pub const MAX_BLOCKERS: usize = 4;
/// The unit of [`CharacterContacts::push`].
const PUSH_STEP_M_S: f64 = 0.02;
const MAX_PUSH_M_S: f64 = 2.0;
/// The push of the slightest overlap. It grows with the depth.
const MIN_PUSH_M_S: f64 = 0.3;
/// A move names the blockers within this distance beyond where it could end.
const REACH_MARGIN_M: f64 = 0.25;
/// A blocker that overlaps by more than this share of the two radii is no wall, so that characters
/// who start inside each other can part in any direction.
pub(crate) const DEEP_SHARE: f64 = 0.5;

/// What happens when two characters meet. A pair follows the weaker rule of its two.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum ContactRule {
    #[default]
    Pass,
    /// Characters that overlap drift apart.
    Push,
    /// Each is a wall to the other.
    Block,
}

impl ContactRule {
    pub(crate) const ALL: [Self; 3] = [Self::Pass, Self::Push, Self::Block];
}

impl fmt::Display for ContactRule {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::Pass => "pass",
            Self::Push => "push",
            Self::Block => "block",
        })
    }
}

/// In a binary format it takes no bytes. A baked level has its rules at the end, so that a level
/// without contact keeps its format and its hash.
impl Serialize for ContactRule {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        if out.is_human_readable() {
            out.collect_str(self)
        } else {
            out.serialize_unit()
        }
    }
}

impl<'de> Deserialize<'de> for ContactRule {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        if !input.is_human_readable() {
            return Ok(Self::default());
        }
        let name = String::deserialize(input)?;
        let is_named = |rule: &Self| rule.to_string().eq_ignore_ascii_case(name.trim());
        let found = Self::ALL.into_iter().find(is_named);
        found.ok_or_else(|| serde::de::Error::unknown_variant(&name, &["pass", "push", "block"]))
    }
}

/// Another character, where the maker of a move sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OtherCapsule {
    pub character: u64,
    pub feet_cm: [i32; 3],
    pub profile: u8,
    pub is_crouched: bool,
}

impl OtherCapsule {
    pub fn feet(&self) -> Vec3 {
        Vec3::from(self.feet_cm.map(f64::from)) / 100.0
    }

    pub fn at(self, feet: Vec3) -> Self {
        Self {
            feet_cm: feet.to_array().map(|m| libm::round(m * 100.0) as i32),
            ..self
        }
    }

    pub fn capsule(&self, world: &World) -> Capsule {
        world.tunables(self.profile).capsule(self.is_crouched)
    }
}

/// What other characters do to a character in one move.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CharacterContacts {
    /// A velocity along x and z, in steps of 2 cm/s.
    pub push: [i8; 2],
    /// Nearest first.
    pub blockers: [Option<OtherCapsule>; MAX_BLOCKERS],
}

impl CharacterContacts {
    pub const NONE: Self = Self {
        push: [0; 2],
        blockers: [None; MAX_BLOCKERS],
    };

    pub fn is_pushed(&self) -> bool {
        self.push != [0; 2]
    }

    /// No faster than the limit, whatever a client sent.
    pub fn push_m_s(&self) -> Vec3 {
        let [x, z] = self.push.map(f64::from);
        (Vec3::new(x, 0.0, z) * PUSH_STEP_M_S).clamp_length_max(MAX_PUSH_M_S)
    }

    pub fn blockers(&self) -> impl Iterator<Item = &OtherCapsule> {
        self.blockers.iter().flatten()
    }
}

/// Finds whom one character meets in its next move.
pub struct ContactSearch<'a> {
    pub world: &'a World,
    pub character: u64,
    /// Where the move starts, once the character's platform has carried it.
    pub feet: Vec3,
    capsule: Capsule,
    rule: ContactRule,
    /// A blocker with a wider gap is out of the move's reach.
    pub reach_m: f64,
}

impl<'a> ContactSearch<'a> {
    /// For a move that ends at `time_us`. None if the character meets nobody.
    #[inline]
    pub fn new(
        world: &'a World,
        character: u64,
        state: &State,
        duration_us: u32,
        time_us: u64,
    ) -> Option<Self> {
        let tunables = world.tunables(state.profile);
        if tunables.contact == ContactRule::Pass || state.is_spectator || state.mode == Mode::None {
            return None;
        }
        let speed_m_s = max(state.velocity.length(), tunables.walk_speed_m_s);
        Some(Self {
            world,
            character,
            feet: world.carried(state.platform, state.feet, state.time_us..time_us),
            capsule: tunables.capsule(state.is_crouched),
            rule: tunables.contact,
            reach_m: speed_m_s * seconds(duration_us) + REACH_MARGIN_M,
        })
    }

    /// Nobody whose feet are farther off along the ground is met.
    pub fn radius_m(&self) -> f64 {
        self.capsule.radius_m + self.world.widest_contact_radius_m() + self.reach_m
    }

    pub fn rule_with(&self, other: &OtherCapsule) -> ContactRule {
        self.rule.min(self.world.tunables(other.profile).contact)
    }

    /// The distance between the two axes at which the capsules touch.
    pub fn touching_m(&self, other: &OtherCapsule) -> f64 {
        self.capsule.radius_m + self.world.tunables(other.profile).radius_m
    }

    /// Along the ground. It is negative for an overlap.
    pub fn gap_m(&self, other: &OtherCapsule) -> f64 {
        (other.feet() - self.feet).with_y(0.0).length() - self.touching_m(other)
    }

    /// A blocker with a lower gap than this does not block.
    pub fn deepest_gap_m(&self, other: &OtherCapsule) -> f64 {
        -DEEP_SHARE * self.touching_m(other)
    }

    /// How much of their heights the two share. It is negative if one is over the other.
    pub fn shared_height_m(&self, other: &OtherCapsule) -> f64 {
        let rise_m = other.feet().y - self.feet.y;
        let other_height_m = 2.0 * other.capsule(self.world).half_height_m;
        min(
            2.0 * self.capsule.half_height_m - rise_m,
            other_height_m + rise_m,
        )
    }

    pub fn contacts(&self, others: impl IntoIterator<Item = OtherCapsule>) -> CharacterContacts {
        let mut blockers = Vec::new();
        let mut push = Vec3::ZERO;
        let mut deepest_share = 0.0;
        for other in others {
            let gap_m = self.gap_m(&other);
            if gap_m > self.reach_m || self.shared_height_m(&other) <= 0.0 {
                continue;
            }
            match self.rule_with(&other) {
                ContactRule::Block if gap_m >= self.deepest_gap_m(&other) => blockers.push(other),
                ContactRule::Push if gap_m < 0.0 => {
                    let share = -gap_m / self.touching_m(&other);
                    push += self.way_from(&other) * share;
                    deepest_share = max(deepest_share, share);
                }
                _ => {}
            }
        }
        // A character that is pushed evenly from all sides stays.
        let strength = min(2.0 * min(push.length(), deepest_share), 1.0);
        let speed_m_s = MIN_PUSH_M_S + (MAX_PUSH_M_S - MIN_PUSH_M_S) * strength;
        let steps = push.normalize_or_zero() * (speed_m_s / PUSH_STEP_M_S);
        CharacterContacts {
            push: [steps.x, steps.z].map(|axis| axis as i8),
            blockers: self.nearest(blockers),
        }
    }

    pub fn nearest(&self, mut others: Vec<OtherCapsule>) -> [Option<OtherCapsule>; MAX_BLOCKERS] {
        others.sort_by(|a, b| self.gap_m(a).total_cmp(&self.gap_m(b)));
        std::array::from_fn(|nth| others.get(nth).copied())
    }

    /// Two characters in the very same spot part in opposite directions, which their ids choose.
    fn way_from(&self, other: &OtherCapsule) -> Vec3 {
        let own = other.at(self.feet).feet();
        (own - other.feet())
            .with_y(0.0)
            .try_normalize()
            .unwrap_or_else(|| {
                let sum = self.character.wrapping_add(other.character);
                let (x, z) = libm::sincos(f64::from(sum as u16));
                let is_first = self.character < other.character;
                Vec3::new(x, 0.0, z) * if is_first { 1.0 } else { -1.0 }
            })
    }
}
