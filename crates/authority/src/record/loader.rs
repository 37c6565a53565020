//! Turns stored names into the numbers that they have under the present settings.

use std::sync::Arc;
use throng_movement::{Names, World};

const USUAL_PROFILE: u8 = 0;

pub(super) struct Loader<'a> {
    pub(super) names: &'a Arc<Names>,
    /// Each name that the settings do not have, after what is to be said of it.
    missing: Vec<(&'static str, String)>,
}

impl<'a> Loader<'a> {
    pub(super) fn new(world: &'a World) -> Self {
        Self {
            names: world.names(),
            missing: Vec::new(),
        }
    }

    fn note(&mut self, number: Option<u8>, name: &str, consequence: &'static str) -> Option<u8> {
        if number.is_none() {
            self.missing.push((consequence, name.to_owned()));
        }
        number
    }

    pub(super) fn profile(&mut self, name: &str) -> u8 {
        let consequence = "a character's profile is not in the settings, so it has the usual one";
        self.note(self.names.profiles.number(name), name, consequence)
            .unwrap_or(USUAL_PROFILE)
    }

    /// Also returns the name if it is missing. That is logged only once, and not at every handoff.
    pub(super) fn own_profile(&mut self, name: &str, was_missing: bool) -> (u8, Option<String>) {
        match self.names.profiles.number(name) {
            Some(profile) => (profile, None),
            None if was_missing => (USUAL_PROFILE, Some(name.to_owned())),
            None => (self.profile(name), Some(name.to_owned())),
        }
    }

    pub(super) fn clip(&mut self, name: &str) -> Option<u8> {
        self.note(
            self.names.clips.number(name),
            name,
            "a character's clip is not in the settings, so it ends",
        )
    }

    pub(super) fn custom_mode(&mut self, name: &str) -> Option<u8> {
        self.note(
            self.names.custom_modes.number(name),
            name,
            "a character's mode is not in this game, so it falls",
        )
    }

    pub(super) fn log_missing(&self, character: u64) {
        for (consequence, name) in &self.missing {
            tracing::warn!(character, name, "{consequence}");
        }
    }
}
