//! A zone attaches a character from its saved bytes, or spawns it for a new login, and saves it
//! again for a handoff or a checkpoint.

use crate::budget::Budget;
use crate::character::Character;
use crate::correction::Disruptions;
use crate::data::{CharacterData, CorrectionState, SessionId};
use crate::free_spots::spawn_spot;
use crate::replay::MoveHistory;
use crate::spawn::SpawnOptions;
use crate::suspicion::Suspicion;
use std::collections::VecDeque;
use throng_domain::{CharacterId, Duration, EventKind, LoginId, WorldTime};
use throng_movement::{Cache, Mode, State, Vec3, World, free_spot_for};
use throng_protocol::{Appearance, WorldRef};
use throng_stored::Unreadable;

impl Character {
    /// Continues from `saved`, which is empty for a new character. A new `login` starts as `spawn`
    /// says, which is encoded or stored [`SpawnOptions`].
    pub fn attach(
        world: &World,
        id: CharacterId,
        login: LoginId,
        saved: &[u8],
        spawn: &[u8],
        now: WorldTime,
    ) -> Result<Self, Unreadable> {
        let saved = if saved.is_empty() {
            None
        } else {
            Some(CharacterData::restore(saved, world, id, login)?)
        };
        let mut events = Vec::new();
        let data = match saved {
            Some(data) if data.login == login => data,
            earlier => {
                // An earlier login that ended without a logout is still in its triggers.
                if let Some(earlier) = &earlier {
                    for &trigger in &earlier.triggers {
                        events.push((EventKind::ExitedTrigger(trigger), earlier.state.feet));
                    }
                }
                let data = begin_login(world, id, login, earlier, spawn, now)?;
                events.push((EventKind::Joined, data.state.feet));
                data
            }
        };
        Ok(Self {
            id,
            ignores_triggers: data.state.is_spectator
                || data.body.as_ref().is_some_and(|body| body.has_expired()),
            data,
            cache: Cache::default(),
            history: MoveHistory::default(),
            disruptions: Disruptions::default(),
            acknowledged_at: WorldTime::ZERO,
            session_began_at: None,
            events,
            departure: None,
            is_resting: false,
            is_under_way: false,
            progress: None,
            is_in_physics: false,
            carrier_missed_since: None,
        })
    }

    /// Replaces the contents of `out` with the bytes that [`Self::attach`] continues from.
    pub fn save(&self, out: &mut Vec<u8>) {
        self.data.encode(out);
    }

    /// Like [`Self::save`], but leaves out the end, which only a command can change. Returns how
    /// many bytes that is.
    pub fn save_hot_part(&self, out: &mut Vec<u8>) -> usize {
        self.data.encode_hot_part(out);
        self.data.cold_bytes()
    }

    /// Reads a `saved` character's state and appearance without attaching it.
    pub fn peek(saved: &[u8], world: &World) -> Result<(State, Appearance), Unreadable> {
        let data = CharacterData::decode(saved, world)?;
        Ok((data.state, data.appearance))
    }
}

/// Makes the data of a new login, from its spawn options and what an `earlier` login left.
fn begin_login(
    world: &World,
    id: CharacterId,
    login: LoginId,
    earlier: Option<CharacterData>,
    spawn: &[u8],
    now: WorldTime,
) -> Result<CharacterData, Unreadable> {
    let (mut spawn, missing_profile) = SpawnOptions::restore(spawn, world, id)?;
    let mut applied_commands = VecDeque::new();
    let mut earlier_state = None;
    if let Some(earlier) = earlier {
        applied_commands = earlier.applied_commands;
        if !spawn.relocate {
            earlier_state = Some(earlier.state);
        }
    }
    let centre = spawn.feet.filter(|_| spawn.body.is_some());
    let feet = centre.unwrap_or_else(|| login_spot(world, id, earlier_state.as_ref(), &spawn, now));
    // Logging out must not be a way to shed a root or a cooldown.
    let mut state = earlier_state.unwrap_or_default();
    state.teleport(feet);
    state.velocity = spawn.velocity;
    spawn.appearance.body = spawn.body.as_ref().map(|body| body.settings.shape);
    let is_spectator = spawn.appearance.is_spectator;
    state.mode = match spawn.mode {
        Some(Mode::None) => Mode::None,
        _ if is_spectator => Mode::Flying,
        // Walking needs a floor, and a fall finds one.
        Some(Mode::Walking) | None => Mode::Falling,
        Some(mode) => mode,
    };
    state.is_spectator = is_spectator;
    state.is_crouched &= !is_spectator;
    state.abilities = spawn.appearance.abilities;
    if let Some(yaw) = spawn.yaw {
        state.yaw = yaw;
        // A player keeps this facing until its view first leaves zero, where a new client's starts.
        state.view_yaw = if spawn.appearance.is_npc { yaw } else { 0 };
    }
    state.time_us = now.as_micros();
    state.profile = spawn.profile;
    Ok(CharacterData {
        state,
        login,
        connection: SessionId::default(),
        heard_at: now,
        last_move: None,
        budget: Budget::full(&world.rules().network),
        forced_time: Duration::ZERO,
        skipped_air_time: Duration::ZERO,
        effects: Vec::new(),
        effect_deadlines: Vec::new(),
        corrections: CorrectionState::at_spawn(spawn.yaw),
        world_ref: WorldRef {
            world: spawn.world.0,
            level_hash: world.hash(),
        },
        appearance: spawn.appearance,
        applied_commands,
        triggers: Vec::new(),
        suspicion: Suspicion::default(),
        steering: None,
        body: spawn.body,
        passenger: None,
        missing_profile,
        names: world.names().clone(),
    })
}

/// Picks the first place that has room: where the character left, where `spawn` says, or a spawn
/// point. Both the level and the character's size may have changed since it left.
fn login_spot(
    world: &World,
    id: CharacterId,
    earlier: Option<&State>,
    spawn: &SpawnOptions,
    now: WorldTime,
) -> Vec3 {
    let tunables = world.tunables(spawn.profile);
    let standing = tunables.capsule(false);
    let room_at = |capsule, feet| free_spot_for(world, now.as_micros(), capsule, feet);
    earlier
        .and_then(|state| room_at(tunables.capsule(state.is_crouched), state.feet))
        .or_else(|| room_at(standing, spawn.feet?))
        .unwrap_or_else(|| spawn_spot(world, now, standing, id))
}
