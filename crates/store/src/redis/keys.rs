//! `Keys` names every key that Throng uses in Redis.

use throng_domain::{CharacterId, WorldId};

const LAYOUT_VERSION: u32 = 1;

pub(super) struct Keys {
    /// Starts every key.
    root: String,
}

impl Keys {
    pub(super) fn new(prefix: &str) -> Self {
        Self {
            root: format!("{prefix}:v{LAYOUT_VERSION}"),
        }
    }

    pub(super) fn format(&self) -> String {
        format!("{}:format", self.root)
    }

    /// What the keys of every world start with.
    pub(super) fn world_prefix(&self) -> String {
        format!("{}:world:", self.root)
    }

    pub(super) fn record(&self, world: WorldId, character: CharacterId) -> String {
        format!("{}:world:{world}:character:{character}", self.root)
    }

    pub(super) fn session(&self, world: WorldId, character: CharacterId) -> String {
        format!("{}:world:{world}:session:{character}", self.root)
    }

    /// The worlds, besides the main one, in which a character has a record.
    pub(super) fn worlds_of(&self, character: CharacterId) -> String {
        format!("{}:worlds-of:{character}", self.root)
    }

    /// The characters that have a record in a world.
    pub(super) fn characters_of(&self, world: WorldId) -> String {
        format!("{}:world:{world}:characters", self.root)
    }

    /// When each bot's record was last saved.
    pub(super) fn bot_saves(&self) -> String {
        format!("{}:bot-saves", self.root)
    }

    pub(super) fn leader(&self, world: WorldId) -> String {
        format!("{}:world:{world}:leader", self.root)
    }

    pub(super) fn placement(&self, world: WorldId) -> String {
        format!("{}:world:{world}:placement", self.root)
    }

    pub(super) fn members(&self) -> String {
        format!("{}:members", self.root)
    }

    pub(super) fn member_deadlines(&self) -> String {
        format!("{}:member-deadlines", self.root)
    }

    /// The registry's three keys, and its metric label, say "fact" for an entry. They keep these
    /// names because existing stores and dashboards have them.
    pub(super) fn entries(&self) -> String {
        format!("{}:facts", self.root)
    }

    pub(super) fn entry_ranks(&self) -> String {
        format!("{}:fact-ranks", self.root)
    }

    pub(super) fn entry_changes(&self) -> String {
        format!("{}:fact-changes", self.root)
    }
}
