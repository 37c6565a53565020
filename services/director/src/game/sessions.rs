//! The session directory says who is playing, and on which gateway.

use super::locations::Locations;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use throng_domain::messages::SessionUpdate;
use throng_domain::registry::Registry;
use throng_domain::{CharacterId, Duration, Epoch, GatewayId, Record, WorldId, WorldTime};

/// A disconnected player is lost after this time, which is longer than a client tries to resume.
const LOST_AFTER: Duration = Duration::from_secs(15);
/// How long an ended session is remembered, so that a late update cannot bring it back.
const ENDED_MEMORY: Duration = Duration::from_secs(30);

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum SessionState {
    /// The gateway in the session's epoch has the character.
    Connected,
    /// A player may yet resume, and an NPC may yet be adopted.
    Disconnected,
    /// The character will not be back, and its checkpoint is being fetched.
    Lost,
    /// The character has left, with this last record.
    Ended(Option<Box<Record>>),
}

#[derive(Clone)]
pub(crate) struct Session {
    pub(crate) epoch: Epoch,
    pub(crate) world: WorldId,
    pub(crate) is_npc: bool,
    /// A zone has had the character, in this session or in one that this continues or replaces.
    pub(crate) has_played: bool,
    /// A zone has had the character in this session.
    is_served: bool,
    pub(crate) state: SessionState,
}

impl Session {
    fn is_connected(&self) -> bool {
        self.state == SessionState::Connected
    }

    fn has_ended(&self) -> bool {
        matches!(self.state, SessionState::Ended(_))
    }
}

#[derive(Default)]
pub(crate) struct SessionDirectory {
    sessions: FxHashMap<CharacterId, Session>,
    /// The sessions that are not connected, each with the time since when.
    away_since: BTreeMap<CharacterId, WorldTime>,
    /// NPCs that a second gateway serves under a lower epoch, each with that gateway.
    ///
    /// The second gateway's clock may be behind the first one's. If every record was lost too,
    /// nothing tells it to count higher.
    outranked: BTreeMap<CharacterId, (GatewayId, SessionUpdate)>,
    /// A session that has yet to be attached keeps the location of the one before.
    pub(crate) locations: Locations,
}

impl SessionDirectory {
    pub(crate) fn get(&self, character: CharacterId) -> Option<&Session> {
        self.sessions.get(&character)
    }

    /// The session of a character that is in a world, or may be back in a moment.
    pub(crate) fn live(&self, character: CharacterId) -> Option<&Session> {
        self.get(character).filter(|session| !session.has_ended())
    }

    pub(crate) fn gateway_of(&self, character: CharacterId) -> Option<GatewayId> {
        let session = self.get(character)?;
        session.is_connected().then_some(session.epoch.gateway)
    }

    pub(super) fn is_served(&self, character: CharacterId) -> bool {
        self.get(character)
            .is_some_and(|session| session.is_served && session.is_connected())
    }

    pub(crate) fn characters_in(&self, world: WorldId) -> Vec<CharacterId> {
        self.sessions
            .iter()
            .filter(|(_, session)| session.world == world && !session.has_ended())
            .map(|(&character, _)| character)
            .collect()
    }

    /// How many players and how many NPCs each world has.
    pub(crate) fn populations(&self) -> BTreeMap<WorldId, [u32; 2]> {
        let mut populations = BTreeMap::<_, [u32; 2]>::new();
        for session in self.sessions.values() {
            if session.has_played && !session.has_ended() {
                populations.entry(session.world).or_default()[usize::from(session.is_npc)] += 1;
            }
        }
        populations
    }

    /// Applies a gateway's update. Returns whether there is a new route to the character.
    pub(super) fn update(
        &mut self,
        now: WorldTime,
        gateway: GatewayId,
        update: SessionUpdate,
    ) -> bool {
        let character = update.character;
        let epoch = Epoch {
            gateway,
            ..update.epoch
        };
        self.note_outranked(gateway, epoch, &update);
        let before = self.get(character);
        // Until a zone has the character, its gateway knows only what the ticket says.
        let better_known =
            before.filter(|before| !update.is_served && before.epoch.login == epoch.login);
        if before.is_some_and(|before| before.epoch > epoch)
            || better_known.is_some_and(Session::has_ended)
        {
            return false;
        }
        let is_new = before.is_none_or(|before| before.epoch != epoch || !before.is_connected());
        let has_played =
            update.is_served || self.live(character).is_some_and(|before| before.has_played);
        let state = match update.record {
            _ if !update.is_gone => SessionState::Connected,
            None if has_played => SessionState::Disconnected,
            last => SessionState::Ended(last.map(|record| Box::new(record.deep_copy()))),
        };
        let session = Session {
            epoch,
            world: better_known.map_or(update.world, |before| before.world),
            is_npc: update.is_npc,
            has_played,
            is_served: update.is_served,
            state,
        };
        if update.location.is_some() {
            self.locations.set(now, character, update.location);
        }
        if session.has_ended() {
            self.locations.set(now, character, None);
        }
        self.sessions.insert(character, session);
        if update.is_gone {
            self.away_since.insert(character, now);
        } else {
            self.away_since.remove(&character);
        }
        is_new && !update.is_gone
    }

    fn note_outranked(&mut self, gateway: GatewayId, epoch: Epoch, update: &SessionUpdate) {
        let character = update.character;
        let is_outranked = self.get(character).is_some_and(|held| held.epoch > epoch);
        if is_outranked && update.is_npc && update.is_served && !update.is_gone {
            self.outranked.insert(character, (gateway, update.clone()));
        } else if let Some(&(holder, _)) = self.outranked.get(&character)
            && holder == gateway
        {
            self.outranked.remove(&character);
        }
    }

    /// Returns the outranked updates whose rivals have gone, which [`Self::update`] then accepts.
    pub(super) fn take_successors(&mut self) -> Vec<(GatewayId, SessionUpdate)> {
        let mut successors = Vec::new();
        self.outranked.retain(|character, (gateway, update)| {
            let epoch = Epoch {
                gateway: *gateway,
                ..update.epoch
            };
            let held = self.sessions.get_mut(character);
            let Some(held) = held.filter(|held| held.epoch.login == epoch.login) else {
                return false;
            };
            if held.state == SessionState::Disconnected {
                held.epoch = epoch;
                successors.push((*gateway, update.clone()));
            }
            held.is_connected()
        });
        successors
    }

    pub(super) fn lose_gateway(&mut self, now: WorldTime, gateway: GatewayId) {
        self.outranked.retain(|_, (holder, _)| *holder != gateway);
        for (&character, session) in &mut self.sessions {
            if session.epoch.gateway == gateway && session.is_connected() {
                session.state = SessionState::Disconnected;
                self.away_since.insert(character, now);
            }
        }
    }

    /// Returns the characters that have just been lost, each with its world.
    pub(super) fn poll(
        &mut self,
        now: WorldTime,
        registry: &Registry,
    ) -> Vec<(WorldId, CharacterId)> {
        let mut lost = Vec::new();
        self.away_since.retain(|&character, &mut since| {
            let session = self
                .sessions
                .get_mut(&character)
                .expect("whoever is away has a session");
            if session.state == SessionState::Disconnected {
                let is_overdue = !session.is_npc && now >= since + LOST_AFTER;
                if is_overdue || registry.removal(character, session.epoch.login).is_some() {
                    session.state = SessionState::Lost;
                    lost.push((session.world, character));
                }
            } else if session.has_ended() && now >= since + ENDED_MEMORY {
                self.sessions.remove(&character);
                return false;
            }
            true
        });
        lost
    }

    /// Ends a session that is still lost. Returns the session if its character had played.
    pub(super) fn end_lost(
        &mut self,
        now: WorldTime,
        character: CharacterId,
        last: Option<Record>,
    ) -> Option<Session> {
        let session = self.sessions.get_mut(&character)?;
        if session.state != SessionState::Lost {
            return None;
        }
        session.state = SessionState::Ended(last.map(Box::new));
        self.locations.set(now, character, None);
        self.away_since.insert(character, now);
        session.has_played.then(|| session.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use throng_domain::LoginId;

    const NOW: WorldTime = WorldTime::ZERO;
    const NPC: CharacterId = CharacterId(7);
    const AHEAD: GatewayId = GatewayId(1);
    const BEHIND: GatewayId = GatewayId(2);

    fn served(resume: u32) -> SessionUpdate {
        let epoch = Epoch {
            login: LoginId(100),
            resume,
            ..Epoch::default()
        };
        SessionUpdate {
            character: NPC,
            epoch,
            is_npc: true,
            is_served: true,
            ..SessionUpdate::default()
        }
    }

    fn served_twice() -> SessionDirectory {
        let mut sessions = SessionDirectory::default();
        sessions.update(NOW, AHEAD, served(8));
        sessions.update(NOW, BEHIND, served(3));
        sessions
    }

    fn gateway_after_succession(mut sessions: SessionDirectory) -> Option<GatewayId> {
        for (gateway, update) in sessions.take_successors() {
            sessions.update(NOW, gateway, update);
        }
        sessions.gateway_of(NPC)
    }

    #[test]
    fn an_npc_under_a_lower_epoch_is_reached_once_the_higher_one_has_gone() {
        assert_eq!(gateway_after_succession(served_twice()), Some(AHEAD));
        let mut sessions = served_twice();
        assert!(sessions.take_successors().is_empty());
        sessions.lose_gateway(NOW, AHEAD);
        assert_eq!(gateway_after_succession(sessions), Some(BEHIND));
    }

    #[test]
    fn a_gateway_that_has_given_an_npc_up_does_not_succeed_to_it() {
        let mut sessions = served_twice();
        let gone = SessionUpdate {
            is_gone: true,
            ..served(3)
        };
        sessions.update(NOW, BEHIND, gone);
        sessions.lose_gateway(NOW, AHEAD);
        assert_eq!(gateway_after_succession(sessions), None);
    }
}
