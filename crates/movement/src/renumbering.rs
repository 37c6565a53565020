//! `Renumbering` gives profiles, clips, abilities and custom modes the numbers that their names have
//! under other settings.

use crate::{Effect, Influence, InfluenceKind, Mode, Names};

#[derive(Clone, Copy)]
pub struct Renumbering<'a> {
    from: &'a Names,
    to: &'a Names,
}

impl<'a> Renumbering<'a> {
    pub fn new(from: &'a Names, to: &'a Names) -> Self {
        Self { from, to }
    }

    /// A profile that is gone becomes the usual one.
    pub fn profile(self, profile: u8) -> u8 {
        let name = self.from.profiles.name(profile);
        self.to.profiles.number(&name).unwrap_or(0)
    }

    /// A character whose custom mode is gone falls.
    pub fn mode(self, mode: Mode) -> Mode {
        let Mode::Custom(index) = mode else {
            return mode;
        };
        let name = self.from.custom_modes.name(index);
        let index = self.to.custom_modes.number(&name);
        index.map_or(Mode::Falling, Mode::Custom)
    }

    pub(crate) fn ability(self, flag: u8) -> Option<u8> {
        self.to.abilities.number(&self.from.abilities.name(flag))
    }

    /// Takes and returns input flags.
    pub fn abilities(self, flags: u8) -> u8 {
        self.to.flags_of(&self.from.abilities_in(flags))
    }

    fn key(self, key: u32) -> Option<u32> {
        match self.from.ability_with_key(key) {
            Some(ability) => self.to.key_of_ability(&ability),
            None => Some(key),
        }
    }

    /// None if its ability or its clip is gone.
    pub(crate) fn influence(self, mut influence: Influence) -> Option<Influence> {
        influence.key = self.key(influence.key)?;
        if let InfluenceKind::Clip(clip) = &mut influence.kind {
            *clip = self.to.clips.number(&self.from.clips.name(*clip))?;
        }
        Some(influence)
    }

    /// None if its ability or its clip is gone.
    pub fn effect(self, effect: Effect) -> Option<Effect> {
        Some(match effect {
            Effect::SetMode(mode) => Effect::SetMode(self.mode(mode)),
            Effect::SetProfile(profile) => Effect::SetProfile(self.profile(profile)),
            Effect::SetAbilities(flags) => Effect::SetAbilities(self.abilities(flags)),
            Effect::Begin(influence) => Effect::Begin(self.influence(influence)?),
            Effect::Cancel(key) => Effect::Cancel(self.key(key)?),
            other => other,
        })
    }
}
