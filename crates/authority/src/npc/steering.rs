//! [`Steering`] says where an NPC is going, what it faces and what it looks out for.

use crate::encoding;
use serde::{Deserialize, Serialize};
use throng_domain::CharacterId;
use throng_movement::Vec3;
use throng_navigation::Leg;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Goal {
    Waypoints {
        /// The points that remain, the next one first.
        points: Vec<Vec3>,
        is_loop: bool,
    },
    Chase {
        #[serde(with = "encoding::character_id")]
        character: CharacterId,
        has_arrived: bool,
        /// The game has been told that there is no way to the character.
        is_blocked: bool,
    },
    Destination(Vec3),
    /// It walks to this point of its territory, or pauses.
    Wander(Option<Vec3>),
    /// It goes home, and notices nobody on the way.
    Return,
    #[default]
    Stand,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Facing {
    Character(#[serde(with = "encoding::character_id")] CharacterId),
    Yaw(u16),
}

/// How an NPC roams around its home.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Wander {
    pub radius_m: f64,
    pub speed_m_s: f64,
    /// The longest pause between two walks.
    pub pause_s: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Steering {
    pub goal: Goal,
    pub arrival_radius_m: f64,
    /// Infinity means as fast as the NPC can go.
    pub speed_m_s: f64,
    /// By default it faces the way that it goes.
    pub facing: Option<Facing>,
    /// The centre of its wandering and its leash. A command without one leaves it to the zone.
    pub home: Option<Vec3>,
    pub wander: Option<Wander>,
    /// Zero is none.
    pub leash_m: f64,
    /// Zero is none.
    pub sense_radius_m: f64,
    pub chases_noticed: bool,
    /// The players that it has noticed, and that have stayed near since.
    #[serde(skip)]
    pub noticed: Vec<CharacterId>,
    #[serde(skip)]
    pub route: Route,
}

/// The rest of the path that an NPC is on.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Route {
    /// Where the present leg began.
    pub from: Vec3,
    /// The present leg is last.
    pub legs: Vec<Leg>,
}

impl Steering {
    /// Whether the NPC has nowhere to go, nobody to keep facing and nobody to look out for.
    pub fn is_over(&self) -> bool {
        self.goal == Goal::Stand && !self.watches_someone() && self.sense_radius_m == 0.0
    }

    /// Whether it needs to see others even where no player does: whom it chases or faces, or those
    /// in the way to its destination.
    pub(crate) fn watches_someone(&self) -> bool {
        matches!(self.goal, Goal::Chase { .. } | Goal::Destination(_))
            || matches!(self.facing, Some(Facing::Character(_)))
    }

    pub(crate) fn minds_others(&self) -> bool {
        !matches!(self.goal, Goal::Waypoints { .. } | Goal::Stand) || self.sense_radius_m > 0.0
    }

    pub(crate) fn chased(&self) -> Option<CharacterId> {
        match self.goal {
            Goal::Chase { character, .. } => Some(character),
            _ => None,
        }
    }

    /// Whether both lead to the same character or place, so that a path for one serves the other.
    pub(crate) fn has_goal_of(&self, other: &Self) -> bool {
        match (&self.goal, &other.goal) {
            (Goal::Destination(_), Goal::Destination(_)) => self.goal == other.goal,
            _ => self.chased().is_some() && self.chased() == other.chased(),
        }
    }

    /// Fills in what a command leaves to the zone, for an NPC at `feet` that had the steering `old`.
    pub(crate) fn take_over(&mut self, old: Option<Self>, feet: Vec3) {
        let mut old = old.unwrap_or_default();
        if self.has_goal_of(&old) {
            self.route = std::mem::take(&mut old.route);
        }
        // A game that repeats a chase must not drag the leash along.
        let is_away = matches!(old.goal, Goal::Chase { .. } | Goal::Return);
        let keeps_home = self.chased().is_some() && (is_away || self.wander.is_some());
        let old_home = old.home.filter(|_| keeps_home);
        if self.wander.is_some() || self.leash_m > 0.0 {
            self.home = self.home.or(old_home).or(Some(feet));
        }
        // Nor must its answer to one notice bring on the same again.
        if self.sense_radius_m > 0.0 && !self.chases_noticed {
            self.noticed = old.noticed;
        }
    }
}

impl Goal {
    pub fn chase(character: CharacterId) -> Self {
        Self::Chase {
            character,
            has_arrived: false,
            is_blocked: false,
        }
    }
}
