//! [`CharacterData`] is all of a character that is handed between zones and stored. Its encoding,
//! which `stored` defines, is the opaque state in a [`throng_domain::Record`].

use crate::body::Body;
use crate::budget::Budget;
use crate::npc::Steering;
use crate::passenger::Passenger;
use crate::suspicion::Suspicion;
use std::collections::VecDeque;
use std::sync::Arc;
use throng_domain::{CommandId, Duration, Epoch, LoginId, ObjectId, WorldTime};
use throng_movement::{Names, State};
use throng_protocol::{Appearance, Reason, ScheduledEffect, WorldRef};

/// The id of the correction that gives an owner its first state.
pub(crate) const FIRST_CORRECTION: u8 = 1;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct CharacterData {
    pub(crate) state: State,
    /// The login that this data belongs to. A later login keeps only the place, cooldowns, speed
    /// changes and applied commands.
    pub(crate) login: LoginId,
    /// The connection that the session times in this data belong to.
    pub(crate) connection: SessionId,
    /// When the last input was applied.
    pub(crate) heard_at: WorldTime,
    pub(crate) last_move: Option<LastMove>,
    pub(crate) budget: Budget,
    /// How long the present run of forced updates has lasted.
    pub(crate) forced_time: Duration,
    /// Time that the owner has let pass unsimulated during its present fall.
    pub(crate) skipped_air_time: Duration,
    /// Effects that have yet to start, earliest first.
    pub(crate) effects: Vec<ScheduledEffect>,
    /// For each effect, the session time at which it starts whatever the move clock says. An NPC
    /// has no session, so its deadlines count from [`WorldTime::ZERO`].
    pub(crate) effect_deadlines: Vec<Duration>,
    pub(crate) corrections: CorrectionState,
    pub(crate) world_ref: WorldRef,
    pub(crate) appearance: Appearance,
    /// Recent commands, oldest first, so that a repeat is not applied again.
    pub(crate) applied_commands: VecDeque<AppliedCommand>,
    /// The triggers that the character is in, sorted.
    pub(crate) triggers: Vec<ObjectId>,
    pub(crate) suspicion: Suspicion,
    pub(crate) steering: Option<Box<Steering>>,
    pub(crate) body: Option<Box<Body>>,
    /// Set along with the appearance's seat.
    pub(crate) passenger: Option<Box<Passenger>>,
    /// The character's profile, if the settings no longer have it. The name stays stored, so that
    /// the profile returns if it is added again.
    pub(crate) missing_profile: Option<String>,
    /// What the numbers in the state and the effects stand for.
    pub(crate) names: Arc<Names>,
}

/// Tells apart the connections of one login.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct SessionId(pub(crate) u64);

impl SessionId {
    pub(crate) fn of(epoch: Epoch) -> Self {
        Self(u64::from(epoch.resume) << 32 | u64::from(epoch.gateway.0))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct LastMove {
    pub(crate) number: u32,
    /// The move clock as far as it has been accounted for, forced updates included.
    pub(crate) clock_us: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct AppliedCommand {
    pub(crate) id: CommandId,
    /// When the command was applied, in whole seconds to keep records small.
    pub(crate) unix_s: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct CorrectionState {
    /// The id of the latest correction. Ids wrap.
    pub(crate) latest_id: u8,
    /// The reason for the latest correction, until the owner confirms it.
    pub(crate) pending: Option<Reason>,
    /// What has happened since the last check that would explain a failure of the next.
    pub(crate) likely_cause: Option<Reason>,
    /// The owner has confirmed a correction, and so has a state to move from.
    pub(crate) owner_has_state: bool,
    /// The session time of the last check that failed.
    pub(crate) corrected_at: Option<Duration>,
    /// The facing that the game gave with the pending spawn or teleport.
    pub(crate) given_yaw: Option<u16>,
}

impl CorrectionState {
    pub(crate) fn at_spawn(given_yaw: Option<u16>) -> Self {
        Self {
            latest_id: FIRST_CORRECTION,
            pending: Some(Reason::Spawn),
            likely_cause: None,
            owner_has_state: false,
            corrected_at: None,
            given_yaw,
        }
    }
}
