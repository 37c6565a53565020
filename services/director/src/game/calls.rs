//! A write that is under way, and how it ends.

use super::Game;
use super::checks::{at_most, digest};
use super::errands::{Fate, MAX_PENDING};
use super::inquiries::describe;
use super::roll::Standing;
use rand::RngExt;
use std::collections::BTreeMap;
use throng_authority::Character;
use throng_protocol::Pose;
use throng_rpc::cluster::errand::Content;
use throng_rpc::cluster::fact::Body;
use throng_rpc::cluster::fact_key::Kind;
use throng_rpc::cluster::{Erasure, Errand, Fact, FactKey};
use throng_rpc::{TOMBSTONE_US, bot_login, v1};
use tonic::Status;

const PATIENCE_US: u64 = 20_000_000;
/// How far a fact outranks the one before, at the least. Updating an NPC's world adds 1.
pub(super) const VERSION_STEP: u64 = 1000;

#[derive(Clone, Copy)]
pub(super) enum Wait {
    Errand(u64),
    /// Under this login.
    Playing(u64),
    /// No login before this one is left.
    Gone(u64),
    Outside(u32),
}

#[derive(Debug, Default)]
pub struct Outcome {
    pub missed: Vec<u64>,
    /// Those that were removed.
    pub characters: Vec<v1::Character>,
}

/// Store its facts, pass them to [`Game::learn`], and then ask for its [`Game::progress`] until it has ended.
#[derive(Default)]
pub struct Call {
    pub facts: Vec<Fact>,
    /// Each with its character.
    pub(super) waits: Vec<(u64, Wait)>,
    pub(super) outcome: Outcome,
    /// Stands for the idempotency key.
    pub(super) id: u64,
    pub(super) began_at_us: u64,
    /// It leaves alone every character that is not a bot.
    pub(super) bots_only: bool,
    failure: Option<Status>,
}

impl Call {
    pub(super) fn of(began_at_us: u64, id: u64) -> Self {
        Self {
            id,
            began_at_us,
            ..Self::default()
        }
    }

    pub(super) fn only_for_bots(self, bots_only: bool) -> Self {
        Self { bots_only, ..self }
    }

    /// Its time, as logins and versions count it. Those of bots rank below all others.
    pub(super) fn version(&self) -> u64 {
        if self.bots_only {
            bot_login(self.began_at_us)
        } else {
            self.began_at_us
        }
    }
}

impl Game {
    pub(super) fn begin(
        &mut self,
        now_us: u64,
        method: &str,
        idempotency_key: &str,
    ) -> Result<Call, Status> {
        at_most("idempotency_key", idempotency_key.len(), 256, "bytes")?;
        let id = if idempotency_key.is_empty() {
            self.rng.random()
        } else {
            digest(&[method, idempotency_key])
        };
        Ok(Call::of(now_us, id))
    }

    /// The fact that `call` has written under `key` before, if it is a repeat.
    pub(super) fn written_by(&self, call: &Call, key: FactKey) -> Option<&Fact> {
        self.facts().get(key).filter(|fact| fact.request == call.id)
    }

    /// A fact that outranks the present one.
    pub(super) fn fact(&self, call: &Call, key: FactKey, body: Body, is_tombstone: bool) -> Fact {
        let held = self.facts().get(key);
        let mut erasure = held.and_then(|held| held.erasure);
        let least = held
            .map_or(0, |held| held.version + VERSION_STEP)
            .max(erasure.map_or(0, |erasure| erasure.before));
        let version = call.version().max(least);
        if is_tombstone && key.kind() == Kind::World {
            erasure = Some(Erasure {
                first: 0,
                before: version + 1,
            });
        }
        let expires_us = if is_tombstone {
            version.max(call.began_at_us) + TOMBSTONE_US
        } else {
            0
        };
        Fact {
            key: Some(key),
            version,
            request: call.id,
            expires_us,
            body: Some(body),
            erasure,
        }
    }

    /// Starts an errand for each character that has content, or none of them. The others are missed.
    pub(super) fn dispatch(
        &mut self,
        mut call: Call,
        items: Vec<(u64, u64, Option<Content>)>,
    ) -> Result<Call, Status> {
        let mut counts = BTreeMap::new();
        for (character, index, _) in &items {
            *counts.entry(*character).or_default() += usize::from(
                !self
                    .errands
                    .is_known(*character, call.id.wrapping_add(*index)),
            );
        }
        if let Some((character, _)) = counts
            .into_iter()
            .find(|&(character, more)| more > 0 && !self.errands.has_room(character, more))
        {
            let cause = format!(
                "character {character} may have {MAX_PENDING} writes and messages on their way at once"
            );
            return Err(Status::resource_exhausted(cause));
        }
        for (character, index, content) in items {
            let id = call.id.wrapping_add(index);
            if content.is_some() {
                let errand = Errand {
                    character,
                    id,
                    content,
                    bots_only: call.bots_only,
                };
                self.errands
                    .add(call.began_at_us, errand, self.roll.gateway_of(character));
                call.waits.push((character, Wait::Errand(id)));
            } else {
                call.outcome.missed.push(character);
            }
        }
        Ok(call)
    }

    pub fn progress(&self, now_us: u64, call: &mut Call) -> Option<Result<Outcome, Status>> {
        let mut waits = std::mem::take(&mut call.waits);
        waits.retain(|&(character, wait)| !self.is_over(character, wait, call));
        if let Some((character, _)) = waits
            .first()
            .filter(|_| now_us >= call.began_at_us + PATIENCE_US)
        {
            return Some(Err(unanswered(*character)));
        }
        call.waits = waits;
        call.waits.is_empty().then(|| {
            call.failure
                .take()
                .map_or_else(|| Ok(std::mem::take(&mut call.outcome)), Err)
        })
    }

    fn is_over(&self, character: u64, wait: Wait, call: &mut Call) -> bool {
        let living = self.roll.living(character);
        match wait {
            Wait::Errand(id) => match self.errands.fate(character, id) {
                None => return false,
                Some(Fate::Done) => {}
                Some(Fate::Missed) => call.outcome.missed.push(character),
                Some(Fate::Unknown) => call.failure = Some(unanswered(character)),
                Some(Fate::Refused(cause)) => {
                    let cause = format!(
                        "character {character} was not changed, but any others were: {cause}"
                    );
                    call.failure
                        .get_or_insert(Status::failed_precondition(cause));
                }
            },
            Wait::Playing(login) => {
                let is_removed = self.facts().removal(character, login).is_some();
                return is_removed
                    || living
                        .is_some_and(|seated| seated.has_played && seated.epoch.login == login);
            }
            Wait::Outside(world) => return living.is_none_or(|seated| seated.world != world),
            Wait::Gone(login) if living.is_some_and(|seated| seated.epoch.login < login) => {
                return false;
            }
            Wait::Gone(_) => match self.last_state(character) {
                Some(last) => call.outcome.characters.push(last),
                None => call.outcome.missed.push(character),
            },
        }
        true
    }

    fn last_state(&self, character: u64) -> Option<v1::Character> {
        let seated = self.roll.get(character)?;
        let Standing::Left(Some(record)) = &seated.standing else {
            return None;
        };
        let level = &self.definition.world;
        let (state, appearance) = Character::peek(&record.state, level).ok()?;
        let pose = Pose {
            base: None,
            ..Pose::of(&state, level)
        };
        Some(describe(character, seated.world, &pose, appearance, level))
    }
}

fn unanswered(character: u64) -> Status {
    Status::unavailable(format!(
        "there is no word of character {character}; call again with the same idempotency_key"
    ))
}
