//! [`Character`] is one character on the server. This file has its fields and accessors; each of
//! its jobs, such as moves, commands and triggers, has a file of its own.

use crate::correction::Disruptions;
use crate::data::CharacterData;
use crate::npc::Progress;
use crate::replay::MoveHistory;
use throng_domain::{CharacterId, EventKind, WorldId, WorldTime};
use throng_movement::{Cache, State, Vec3, World};
use throng_protocol::{Appearance, Destination, Orientation, Pose};

/// A player's character, an NPC or a body. Only `data` survives a handoff.
pub struct Character {
    pub(crate) id: CharacterId,
    pub(crate) data: CharacterData,
    pub(crate) cache: Cache,
    pub(crate) history: MoveHistory,
    pub(crate) disruptions: Disruptions,
    /// When a snapshot last acknowledged a move.
    pub(crate) acknowledged_at: WorldTime,
    /// The world time at which session time was zero.
    pub(crate) session_began_at: Option<WorldTime>,
    /// Events for the game, each with where the feet were.
    pub(crate) events: Vec<(EventKind, Vec3)>,
    /// The character is a spectator, or is on its way out of its world.
    pub(crate) ignores_triggers: bool,
    /// The character as it was saved just before it left for another world.
    pub(crate) departure: Option<Vec<u8>>,
    /// An NPC stands on the level, with nothing to move it.
    pub(crate) is_resting: bool,
    /// An NPC was in motion when this zone last moved it, and so is owed all the time since.
    pub(crate) is_under_way: bool,
    /// How an NPC is getting on with its steering. It starts afresh in each zone.
    pub(crate) progress: Option<Box<Progress>>,
    /// The zone's physics has been told a body's present motion.
    pub(crate) is_in_physics: bool,
    /// Since when the zone has had no pose of a passenger's carrier.
    pub(crate) carrier_missed_since: Option<WorldTime>,
}

impl Character {
    pub fn state(&self) -> &State {
        &self.data.state
    }

    /// Starts to load what the next move reads outside this struct.
    pub fn prefetch(&self) {
        for range in self.cache.memory() {
            throng_domain::prefetch_range(range);
        }
        self.history.prefetch_next();
        if let Some(steering) = &self.data.steering {
            throng_domain::prefetch(&**steering);
        }
        if let Some(progress) = &self.progress {
            throng_domain::prefetch(&**progress);
        }
    }

    pub fn appearance(&self) -> &Appearance {
        &self.data.appearance
    }

    /// The pose that shows the present state at `time`.
    pub fn pose(&self, world: &World, time: WorldTime) -> Pose {
        Pose {
            orientation: self.body().map(|body| Orientation::new(body.rotation)),
            ..Pose::at(&self.data.state, self.own_version(world), time.as_micros())
        }
    }

    /// Where it is, for the passengers that it has left behind in another world.
    pub fn destination(&self) -> Destination {
        Destination::new(self.data.world_ref, self.data.state.feet)
    }

    pub fn world(&self) -> WorldId {
        WorldId(self.data.world_ref.world)
    }

    /// The number of the last move that was applied or retired.
    pub fn last_move(&self) -> Option<u32> {
        self.data.last_move.map(|last| last.number)
    }

    /// The move clock at the end of the last move, or of a forced update since.
    pub fn move_clock_us(&self) -> Option<u32> {
        self.data.last_move.map(|last| last.clock_us)
    }

    /// Returns the events since the last call, each with where the feet were.
    pub fn take_events(&mut self) -> Vec<(EventKind, Vec3)> {
        std::mem::take(&mut self.events)
    }

    pub(crate) fn emit(&mut self, event: EventKind) {
        self.events.push((event, self.data.state.feet));
    }
}
