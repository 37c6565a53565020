//! These methods store and load a whole [`CharacterData`].

use super::names::NameResolver;
use super::{body, effect, movement, parts, passenger};
use crate::data::{AppliedCommand, CharacterData, LastMove, SessionId};
use crate::free_spots::surface_over;
use crate::suspicion::Suspicion;
use throng_domain::{CharacterId, CommandId, Duration, LoginId, ObjectId, WorldTime, micros};
use throng_movement::{Effect, Mode, World};
use throng_protocol::{Appearance, Attributes, ScheduledEffect, WorldRef};
use throng_stored::{self as stored, Unreadable, required};

/// The number of the field `attributes` in `Character`.
const ATTRIBUTES_FIELD: u32 = 11;

impl CharacterData {
    /// Replaces the contents of `out`.
    pub(crate) fn encode(&self, out: &mut Vec<u8>) {
        self.encode_hot_part(out);
        append_attributes(&self.appearance.attributes, out);
    }

    /// How many bytes [`Self::encode`] writes after the hot part.
    pub(crate) fn cold_bytes(&self) -> usize {
        use prost::encoding::string::encoded_len;
        let attributes = &self.appearance.attributes;
        prost::encoding::btree_map::encoded_len(
            encoded_len,
            encoded_len,
            ATTRIBUTES_FIELD,
            attributes,
        )
    }

    /// Replaces the contents of `out` with all but the attributes. This runs a few times a second
    /// for every player, so it allocates only for lists and names that are set.
    pub(crate) fn encode_hot_part(&self, out: &mut Vec<u8>) {
        let Self {
            state,
            login,
            connection,
            heard_at,
            last_move,
            budget,
            forced_time,
            skipped_air_time,
            effects,
            effect_deadlines,
            corrections,
            world_ref,
            appearance,
            applied_commands,
            triggers,
            suspicion,
            steering,
            body,
            passenger,
            missing_profile,
            names,
        } = self;
        let mut state = movement::store(state, names);
        if let Some(name) = missing_profile {
            state.profile.clone_from(name);
        }
        let mut stored_effects = Vec::with_capacity(effects.len());
        for (scheduled, &deadline) in effects.iter().zip(effect_deadlines) {
            stored_effects.push(stored::ScheduledEffect {
                effect: Some(effect::store(scheduled.effect, names)),
                at_us: scheduled.at_us,
                deadline_us: micros(deadline),
            });
        }
        let character = stored::Character {
            state: Some(state),
            login: login.0,
            connection: connection.0,
            heard_at_us: heard_at.as_micros(),
            last_move: last_move
                .map(|LastMove { number, clock_us }| stored::LastMove { number, clock_us }),
            budget: Some(parts::store_budget(budget)),
            corrections: Some(parts::store_corrections(corrections)),
            world: world_ref.world,
            level_hash: world_ref.level_hash,
            appearance: Some(parts::store_appearance(appearance, names)),
            attributes: Attributes::new(),
            applied_commands: applied_commands
                .iter()
                .map(|applied| stored::AppliedCommand {
                    id: applied.id.0,
                    unix_s: applied.unix_s,
                })
                .collect(),
            triggers: triggers.iter().map(|id| id.0).collect(),
            steering: steering.as_deref().map(super::steering::store),
            body: body.as_deref().map(body::store),
            passenger: Option::zip(appearance.seat, passenger.as_deref())
                .map(|(seat, passenger)| passenger::store(seat, passenger, names)),
            forced_us: micros(*forced_time),
            hung_us: micros(*skipped_air_time),
            effects: stored_effects,
            suspicion_clear_at_us: suspicion.clear_at.as_micros(),
            is_profile_missing: missing_profile.is_some(),
        };
        stored::encode_into(&character, out);
    }

    pub(crate) fn decode(bytes: &[u8], world: &World) -> Result<Self, Unreadable> {
        Self::load(stored::decode(bytes)?, &mut NameResolver::new(world))
    }

    /// Decodes for the zone that attaches `character` under `login`, and logs the names that the
    /// settings no longer have. The same login stays in its version of the level, if `world` has it.
    pub(crate) fn restore(
        bytes: &[u8],
        world: &World,
        character: CharacterId,
        login: LoginId,
    ) -> Result<Self, Unreadable> {
        let saved: stored::Character = stored::decode(bytes)?;
        let is_same_login = saved.login == login.0;
        let version = world.version(saved.level_hash).filter(|_| is_same_login);
        let mut resolver = NameResolver::new(version.unwrap_or(world));
        let mut data = Self::load(saved, &mut resolver)?;
        // Another login brings a profile of its own.
        if is_same_login {
            resolver.log_missing(character);
        } else if data.world_ref.level_hash != world.hash() {
            let state = &mut data.state;
            state.adapt_to(world);
            if state.mode == Mode::Walking {
                state.feet = surface_over(world, state.feet).unwrap_or(state.feet);
            }
        }
        Ok(data)
    }

    /// Decodes what has just been encoded, for another version of the level.
    pub(crate) fn renumbered(bytes: &[u8], world: &World, character: CharacterId) -> Self {
        let mut resolver = NameResolver::new(world);
        let loaded = stored::decode(bytes).and_then(|saved| Self::load(saved, &mut resolver));
        let mut data = loaded.expect("it has just been encoded");
        resolver.log_missing(character);
        data.world_ref.level_hash = world.hash();
        data
    }

    fn load(character: stored::Character, resolver: &mut NameResolver) -> Result<Self, Unreadable> {
        let state = required(character.state)?;
        let (profile, missing_profile) =
            resolver.own_profile(&state.profile, character.is_profile_missing);
        let mut effects = Vec::new();
        let mut effect_deadlines = Vec::new();
        for scheduled in character.effects {
            if let Some(effect) = effect::load(required(scheduled.effect)?, resolver)? {
                effects.push(ScheduledEffect {
                    at_us: scheduled.at_us,
                    effect,
                });
                effect_deadlines.push(Duration::from_micros(scheduled.deadline_us));
            }
        }
        let has_new_profile = effects
            .iter()
            .any(|scheduled| matches!(scheduled.effect, Effect::SetProfile(_)));
        let body = character.body.map(body::load).transpose()?;
        let seated = character.passenger.map(|it| passenger::load(it, resolver));
        let (seat, passenger) = seated.transpose()?.unzip();
        let appearance = Appearance {
            body: body.as_ref().map(|body| body.settings.shape),
            seat,
            ..parts::load_appearance(
                required(character.appearance)?,
                character.attributes,
                resolver.names,
            )?
        };
        Ok(Self {
            body,
            passenger,
            state: movement::load(state, profile, resolver)?,
            login: LoginId(character.login),
            connection: SessionId(character.connection),
            heard_at: WorldTime::from_micros(character.heard_at_us),
            last_move: character.last_move.map(|last| LastMove {
                number: last.number,
                clock_us: last.clock_us,
            }),
            budget: parts::load_budget(required(character.budget)?),
            forced_time: Duration::from_micros(character.forced_us),
            skipped_air_time: Duration::from_micros(character.hung_us),
            effects,
            effect_deadlines,
            corrections: parts::load_corrections(required(character.corrections)?)?,
            world_ref: WorldRef {
                world: character.world,
                level_hash: character.level_hash,
            },
            appearance,
            applied_commands: character
                .applied_commands
                .iter()
                .map(|applied| AppliedCommand {
                    id: CommandId(applied.id),
                    unix_s: applied.unix_s,
                })
                .collect(),
            triggers: character.triggers.into_iter().map(ObjectId).collect(),
            suspicion: Suspicion {
                clear_at: WorldTime::from_micros(character.suspicion_clear_at_us),
            },
            steering: character
                .steering
                .map(super::steering::load)
                .transpose()?
                .map(Box::new),
            missing_profile: missing_profile.filter(|_| !has_new_profile),
            names: resolver.names.clone(),
        })
    }
}

/// Writes the attributes after the message, which protobuf allows since fields may come in any
/// order. They change only by a command, so they need not travel with each update of a record.
fn append_attributes(attributes: &Attributes, out: &mut Vec<u8>) {
    use prost::encoding::btree_map;
    use prost::encoding::string::{encode, encoded_len};
    btree_map::encode(
        encode,
        encoded_len,
        encode,
        encoded_len,
        ATTRIBUTES_FIELD,
        attributes,
        out,
    );
}
