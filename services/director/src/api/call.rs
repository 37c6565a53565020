//! A `Call` is a write that is under way. It ends when everything that it waits for has happened.

use super::checks::{at_most, digest};
use super::responses;
use crate::game::Game;
use crate::game::commands::CommandResult;
use crate::game::entries::CallContext;
use crate::game::sessions::SessionState;
use rand::RngExt;
use std::mem;
use throng_authority::Character;
use throng_domain::messages::{Command, CommandContent};
use throng_domain::registry::RegistryEntry;
use throng_domain::{CharacterId, CommandId, Duration, LoginId, WorldId, WorldTime};
use throng_protocol::Pose;
use throng_rpc::v1;
use tonic::Status;

const CALL_TIMEOUT: Duration = Duration::from_secs(20);

/// What a call waits for, of one character.
#[derive(Clone, Copy)]
pub(super) enum Wait {
    /// The command has a result.
    Command(CommandId),
    /// The character plays under this login.
    Playing(LoginId),
    /// No login before this one is left.
    Gone(LoginId),
    /// The character is not in this world.
    Outside(WorldId),
}

/// The fields of a write's response.
#[derive(Debug, Default)]
pub struct Outcome {
    /// The ids of the characters that the call did not reach.
    pub missed: Vec<u64>,
    /// The last state of each character that was removed.
    pub characters: Vec<v1::Character>,
}

/// Store the call's entries, pass them to [`Game::learn`], and then ask for [`Game::progress`]
/// until the call has ended.
pub struct Call {
    pub entries: Vec<RegistryEntry>,
    pub(super) context: CallContext,
    pub(super) waits: Vec<(CharacterId, Wait)>,
    outcome: Outcome,
    failure: Option<Status>,
}

impl Call {
    pub(super) fn new(context: CallContext) -> Self {
        Self {
            entries: Vec::new(),
            context,
            waits: Vec::new(),
            outcome: Outcome::default(),
            failure: None,
        }
    }

    pub(super) fn miss(&mut self, character: CharacterId) {
        self.outcome.missed.push(character.0);
    }
}

/// One character that a call has a command for.
pub(super) struct PlannedCommand {
    pub(super) character: CharacterId,
    pub(super) id: CommandId,
    /// None if the character is skipped.
    pub(super) content: Option<CommandContent>,
}

impl Game {
    pub(super) fn begin_call(
        &mut self,
        now: WorldTime,
        method: &str,
        idempotency_key: &str,
        bots_only: bool,
    ) -> Result<CallContext, Status> {
        at_most("idempotency_key", idempotency_key.len(), 256, "bytes")?;
        let id = if idempotency_key.is_empty() {
            self.rng.random()
        } else {
            digest(&[method, idempotency_key])
        };
        Ok(CallContext {
            id,
            began_at: now,
            bots_only,
        })
    }

    /// Sends all of the commands, or none if there is no room for one of them.
    pub(super) fn dispatch(
        &mut self,
        context: CallContext,
        deliveries: Vec<PlannedCommand>,
    ) -> Result<Call, Status> {
        let ids = deliveries
            .iter()
            .map(|delivery| (delivery.character, delivery.id));
        if let Err(cause) = self.commands.check_room(ids) {
            return Err(Status::resource_exhausted(cause.to_string()));
        }
        let mut call = Call::new(context);
        for PlannedCommand {
            character,
            id,
            content,
        } in deliveries
        {
            let Some(content) = content else {
                call.miss(character);
                continue;
            };
            let command = Command {
                character,
                id,
                content,
                bots_only: context.bots_only,
            };
            let gateway = self.sessions.gateway_of(character);
            self.commands.add(context.began_at, command, gateway);
            call.waits.push((character, Wait::Command(id)));
        }
        Ok(call)
    }

    /// None while the call goes on.
    pub fn progress(&self, now: WorldTime, call: &mut Call) -> Option<Result<Outcome, Status>> {
        let mut waits = mem::take(&mut call.waits);
        waits.retain(|&(character, wait)| !self.try_finish_wait(character, wait, call));
        if let Some(&(character, _)) = waits.first() {
            if now >= call.context.began_at + CALL_TIMEOUT {
                return Some(Err(unanswered(character)));
            }
            call.waits = waits;
            return None;
        }
        Some(match call.failure.take() {
            Some(failure) => Err(failure),
            None => Ok(mem::take(&mut call.outcome)),
        })
    }

    /// Returns whether the wait is over, and if so notes its result in `call`.
    fn try_finish_wait(&self, character: CharacterId, wait: Wait, call: &mut Call) -> bool {
        let session = self.sessions.live(character);
        match wait {
            Wait::Command(id) => {
                match self.commands.result(character, id) {
                    None => return false,
                    Some(CommandResult::Done) => {}
                    Some(CommandResult::Missed) => call.miss(character),
                    Some(CommandResult::TimedOut) => call.failure = Some(unanswered(character)),
                    Some(CommandResult::Refused(cause)) => {
                        call.failure.get_or_insert(refused(character, cause));
                    }
                }
                true
            }
            Wait::Playing(login) => {
                let is_removed = self.registry().removal(character, login).is_some();
                is_removed
                    || session
                        .is_some_and(|session| session.has_played && session.epoch.login == login)
            }
            Wait::Outside(world) => session.is_none_or(|session| session.world != world),
            Wait::Gone(login) => {
                if session.is_some_and(|session| session.epoch.login < login) {
                    return false;
                }
                match self.last_state(character) {
                    Some(last) => call.outcome.characters.push(last),
                    None => call.miss(character),
                }
                true
            }
        }
    }

    fn last_state(&self, character: CharacterId) -> Option<v1::Character> {
        let session = self.sessions.get(character)?;
        let SessionState::Ended(Some(record)) = &session.state else {
            return None;
        };
        let level = self.level_for_names(session.world);
        let (state, appearance) = Character::peek(&record.state, level).ok()?;
        let pose = Pose {
            base: None,
            ..Pose::of(&state, level)
        };
        Some(responses::character(
            character,
            session.world,
            &pose,
            appearance,
            level,
        ))
    }
}

fn unanswered(character: CharacterId) -> Status {
    Status::unavailable(format!(
        "there is no word of character {character}; call again with the same idempotency_key"
    ))
}

fn refused(character: CharacterId, cause: &str) -> Status {
    Status::failed_precondition(format!(
        "character {character} was not changed, but any others were: {cause}"
    ))
}
