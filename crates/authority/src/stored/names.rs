//! Profiles, clips and custom modes are stored by name. [`NameResolver`] turns those names into the
//! numbers that they have under the present settings.

use std::sync::Arc;
use throng_domain::CharacterId;
use throng_movement::{Names, World};

const USUAL_PROFILE: u8 = 0;

pub(super) struct NameResolver<'a> {
    pub(super) names: &'a Arc<Names>,
    /// A warning and a name, for each name that the settings do not have.
    missing: Vec<(&'static str, String)>,
}

impl<'a> NameResolver<'a> {
    pub(super) fn new(world: &'a World) -> Self {
        Self {
            names: world.names(),
            missing: Vec::new(),
        }
    }

    fn note_if_missing(
        &mut self,
        number: Option<u8>,
        name: &str,
        consequence: &'static str,
    ) -> Option<u8> {
        if number.is_none() {
            self.missing.push((consequence, name.to_owned()));
        }
        number
    }

    pub(super) fn profile(&mut self, name: &str) -> u8 {
        let consequence = "a character's profile is not in the settings, so it has the usual one";
        self.note_if_missing(self.names.profiles.number(name), name, consequence)
            .unwrap_or(USUAL_PROFILE)
    }

    /// Resolves the character's present profile, and also returns its name if that is missing.
    /// `was_missing` keeps the warning from being logged again at every handoff.
    pub(super) fn own_profile(&mut self, name: &str, was_missing: bool) -> (u8, Option<String>) {
        match self.names.profiles.number(name) {
            Some(profile) => (profile, None),
            None if was_missing => (USUAL_PROFILE, Some(name.to_owned())),
            None => (self.profile(name), Some(name.to_owned())),
        }
    }

    pub(super) fn clip(&mut self, name: &str) -> Option<u8> {
        self.note_if_missing(
            self.names.clips.number(name),
            name,
            "a character's clip is not in the settings, so it ends",
        )
    }

    pub(super) fn custom_mode(&mut self, name: &str) -> Option<u8> {
        self.note_if_missing(
            self.names.custom_modes.number(name),
            name,
            "a character's mode is not in this game, so it falls",
        )
    }

    pub(super) fn log_missing(&self, character: CharacterId) {
        for (consequence, name) in &self.missing {
            tracing::warn!(character = character.0, name, "{consequence}");
        }
    }
}
