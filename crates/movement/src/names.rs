//! `Names` maps the numbers of profiles, clips, abilities and custom modes to their names. The
//! numbers change with the settings, so stored records hold only names.

use crate::ability::FIRST_ABILITY_KEY;
use crate::{Effect, Influence, InfluenceKind, Input, Mode, Rules};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct NameTable(BTreeMap<u8, String>);

impl NameTable {
    fn in_order<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        Self(
            (0..=u8::MAX)
                .zip(names.into_iter().map(str::to_owned))
                .collect(),
        )
    }

    fn copy_from(&mut self, all: &Self, number: u8) {
        if let Some(name) = all.0.get(&number) {
            self.0.insert(number, name.clone());
        }
    }

    /// A number that has no name is written as `#7`.
    pub fn name(&self, number: u8) -> String {
        self.0
            .get(&number)
            .cloned()
            .unwrap_or_else(|| format!("#{number}"))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.values().map(String::as_str)
    }

    pub fn number(&self, name: &str) -> Option<u8> {
        self.0
            .iter()
            .find(|(_, other)| *other == name)
            .map(|(&number, _)| number)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Names {
    /// The default profile is number 0, and has the empty name.
    pub profiles: NameTable,
    pub clips: NameTable,
    /// Numbered by spare flag.
    pub abilities: NameTable,
    pub custom_modes: NameTable,
}

impl Names {
    pub fn new(rules: &Rules, custom_modes: &[String]) -> Self {
        Self {
            profiles: NameTable::in_order(
                std::iter::once("").chain(rules.profiles.keys().map(String::as_str)),
            ),
            clips: NameTable::in_order(rules.clips.keys().map(String::as_str)),
            abilities: NameTable(
                rules
                    .abilities
                    .iter()
                    .map(|(name, ability)| (ability.flag, name.clone()))
                    .collect(),
            ),
            custom_modes: NameTable::in_order(custom_modes.iter().map(String::as_str)),
        }
    }

    /// Only the names that `effects` have the numbers of. They travel with a command or a ticket,
    /// since the settings may change while that is on its way.
    pub fn used_by(&self, effects: impl IntoIterator<Item = Effect>) -> Self {
        let mut used = Self::default();
        for effect in effects {
            match effect {
                Effect::SetProfile(profile) => used.profiles.copy_from(&self.profiles, profile),
                Effect::SetMode(Mode::Custom(mode)) => {
                    used.custom_modes.copy_from(&self.custom_modes, mode);
                }
                Effect::SetAbilities(_) => used.abilities.clone_from(&self.abilities),
                Effect::Begin(Influence {
                    kind: InfluenceKind::Clip(clip),
                    ..
                }) => used.clips.copy_from(&self.clips, clip),
                _ => {}
            }
        }
        used
    }

    /// The ability whose dash or clip has this influence key.
    pub fn ability_with_key(&self, key: u32) -> Option<String> {
        let flag = key.checked_sub(FIRST_ABILITY_KEY)?;
        self.abilities.0.get(&(flag as u8)).cloned()
    }

    /// The abilities whose input flags are among `flags`.
    pub fn abilities_in(&self, flags: u8) -> Vec<String> {
        let all = self.abilities.0.iter();
        all.filter(|&(&flag, _)| flags & Input::spare(flag) != 0)
            .map(|(_, name)| name.clone())
            .collect()
    }

    /// The input flags of those of `abilities` that exist.
    pub fn flags_of(&self, abilities: &[String]) -> u8 {
        let numbers = abilities.iter();
        numbers
            .filter_map(|name| self.abilities.number(name))
            .fold(0, |flags, flag| flags | Input::spare(flag))
    }

    pub fn key_of_ability(&self, name: &str) -> Option<u32> {
        self.abilities
            .number(name)
            .map(|flag| FIRST_ABILITY_KEY + u32::from(flag))
    }
}
