//! A character's whole state, as it is handed between zones and stored.
//!
//! To add a field, give it a new number in `Character` in `proto/throng/stored/v1/character.proto`. The compiler then
//! asks for it in [`Record::encode`] and [`Record::load`]. Records that were stored without it read as its default.

mod arrival;
mod effect;
mod loader;
mod parts;
mod state;

use crate::budget::Budget;
use crate::character::free_from_level;
use crate::conduct::Conduct;
use crate::verdict::Verdicts;
use crate::{Course, Unreadable};
use loader::Loader;
use std::collections::VecDeque;
use std::sync::Arc;
use throng_movement::{Effect, Names, State, World};
use throng_protocol::{Appearance, Attributes, ScheduledEffect, WorldRef};
use throng_rpc::stored::{self, narrow, required};

/// The number of the field `attributes` in `Character`.
const ATTRIBUTES_FIELD: u32 = 11;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct LastMove {
    pub(crate) number: u32,
    /// The owner's clock as far as it has been accounted for, forced time included.
    pub(crate) clock_us: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Record {
    pub(crate) state: State,
    /// The login that the rest belongs to. Another keeps only the place, cooldowns, speed changes and errands.
    pub(crate) login: u64,
    /// The connection whose session times it holds.
    pub(crate) connection: u64,
    /// The world time at which its last input was applied.
    pub(crate) heard_at_us: u64,
    pub(crate) last_move: Option<LastMove>,
    pub(crate) budget: Budget,
    /// How long the present run of forced updates has lasted.
    pub(crate) forced_us: u64,
    /// Time that the owner has let pass unsimulated during its present fall.
    pub(crate) hung_us: u64,
    /// Earliest first.
    pub(crate) effects: Vec<ScheduledEffect>,
    /// For each effect, the session time at which it applies whatever the owner's clock says.
    pub(crate) effect_deadlines_us: Vec<u64>,
    pub(crate) verdicts: Verdicts,
    pub(crate) world_ref: WorldRef,
    pub(crate) appearance: Appearance,
    /// The errands that it has carried out lately, oldest first.
    pub(crate) errands: VecDeque<Done>,
    /// The triggers that it is in, by id.
    pub(crate) triggers: Vec<u16>,
    pub(crate) conduct: Conduct,
    pub(crate) course: Option<Box<Course>>,
    /// A profile that the settings no longer have. It stays stored, so that it returns if it is added again.
    pub(crate) missing_profile: Option<String>,
    /// What the numbers in its state and effects stand for.
    pub(crate) names: Arc<Names>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Done {
    pub(crate) errand: u64,
    pub(crate) unix_s: u32,
}

impl Record {
    /// Replaces the contents of `out`. It runs for every snapshot, and allocates only for lists and names that are set.
    pub(crate) fn encode(&self, out: &mut Vec<u8>) {
        let Self {
            state,
            login,
            connection,
            heard_at_us,
            last_move,
            budget,
            forced_us,
            hung_us,
            effects,
            effect_deadlines_us,
            verdicts,
            world_ref,
            appearance,
            errands,
            triggers,
            conduct,
            course,
            missing_profile,
            names,
        } = self;
        let mut state = state::store(state, names);
        if let Some(name) = missing_profile {
            state.profile.clone_from(name);
        }
        let scheduled = |(scheduled, &deadline_us): (&ScheduledEffect, &u64)| stored::ScheduledEffect {
            effect: Some(effect::store(scheduled.effect, names)),
            at_us: scheduled.at_us,
            deadline_us,
        };
        let character = stored::Character {
            state: Some(state),
            login: *login,
            connection: *connection,
            heard_at_us: *heard_at_us,
            last_move: last_move
                .map(|LastMove { number, clock_us }| stored::LastMove { number, clock_us }),
            budget: Some(budget.store()),
            verdicts: Some(parts::store_verdicts(verdicts)),
            world: world_ref.world,
            level_hash: world_ref.level_hash,
            appearance: Some(parts::store_appearance(appearance)),
            attributes: Attributes::new(),
            errands: errands
                .iter()
                .map(|done| stored::Errand {
                    id: done.errand,
                    unix_s: done.unix_s,
                })
                .collect(),
            triggers: triggers.iter().map(|&id| id.into()).collect(),
            course: course.as_deref().map(parts::store_course),
            forced_us: *forced_us,
            hung_us: *hung_us,
            effects: effects
                .iter()
                .zip(effect_deadlines_us)
                .map(scheduled)
                .collect(),
            conduct_clear_at_us: conduct.clear_at_us,
            is_profile_missing: missing_profile.is_some(),
        };
        stored::encode_into(&character, out);
        append_attributes(&appearance.attributes, out);
    }

    pub(crate) fn decode(bytes: &[u8], world: &World) -> Result<Self, Unreadable> {
        Self::load(stored::decode(bytes)?, &mut Loader::new(world))
    }

    /// For the zone that takes `character` on under `login`. It logs the names that the settings no longer have.
    pub(crate) fn restore(
        bytes: &[u8],
        world: &World,
        character: u64,
        login: u64,
    ) -> Result<Self, Unreadable> {
        let mut loader = Loader::new(world);
        let mut record = Self::load(stored::decode(bytes)?, &mut loader)?;
        let is_same_login = record.login == login;
        // Another login brings a profile of its own.
        if is_same_login {
            loader.log_missing(character);
        }
        // A player's login never outlasts its level. Its record has another hash only on its way to another world.
        if record.world_ref.level_hash != world.hash()
            && (record.appearance.is_npc || !is_same_login)
        {
            record.world_ref.level_hash = world.hash();
            record.state.adapt_to(world);
            if is_same_login {
                free_from_level(world, &mut record.state, character);
            }
        }
        Ok(record)
    }

    fn load(character: stored::Character, loader: &mut Loader) -> Result<Self, Unreadable> {
        let state = required(character.state)?;
        let (profile, missing_profile) =
            loader.own_profile(&state.profile, character.is_profile_missing);
        let mut effects = Vec::new();
        let mut effect_deadlines_us = Vec::new();
        for scheduled in character.effects {
            if let Some(effect) = effect::load(required(scheduled.effect)?, loader)? {
                effects.push(ScheduledEffect {
                    at_us: scheduled.at_us,
                    effect,
                });
                effect_deadlines_us.push(scheduled.deadline_us);
            }
        }
        let is_replaced = effects
            .iter()
            .any(|scheduled| matches!(scheduled.effect, Effect::SetProfile(_)));
        Ok(Self {
            state: state::load(state, profile, loader)?,
            login: character.login,
            connection: character.connection,
            heard_at_us: character.heard_at_us,
            last_move: character.last_move.map(|last| LastMove {
                number: last.number,
                clock_us: last.clock_us,
            }),
            budget: Budget::load(required(character.budget)?),
            forced_us: character.forced_us,
            hung_us: character.hung_us,
            effects,
            effect_deadlines_us,
            verdicts: parts::load_verdicts(required(character.verdicts)?)?,
            world_ref: WorldRef {
                world: character.world,
                level_hash: character.level_hash,
            },
            appearance: parts::load_appearance(
                required(character.appearance)?,
                character.attributes,
            )?,
            errands: character
                .errands
                .iter()
                .map(|done| Done {
                    errand: done.id,
                    unix_s: done.unix_s,
                })
                .collect(),
            triggers: character
                .triggers
                .into_iter()
                .map(narrow)
                .collect::<Result<_, _>>()?,
            conduct: Conduct {
                clear_at_us: character.conduct_clear_at_us,
            },
            course: character
                .course
                .map(parts::load_course)
                .transpose()?
                .map(Box::new),
            missing_profile: missing_profile.filter(|_| !is_replaced),
            names: loader.names.clone(),
        })
    }
}

/// Fields may come in any order. Putting these in the message would copy each of their strings for every snapshot.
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
