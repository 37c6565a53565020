//! This file assigns character ids to bots. A bot whose id belongs to a real character takes a
//! substitute id.

use crate::retry::retry_while_unavailable;
use std::sync::atomic::{AtomicU64, Ordering};
use throng_rpc::Authorized;
use throng_rpc::v1::IssueTicketRequest;
use throng_rpc::v1::game_service_client::GameServiceClient;
use tonic::{Code, Status};

/// The ids of NPCs and of bodies are this far above those of the bots.
pub(crate) const NPC_OFFSET: u64 = 1 << 40;
pub(crate) const BODY_OFFSET: u64 = 3 << 39;
/// Far beyond any run's own ids, those of NPCs and bodies included. It is fixed, so that the next
/// run finds the same bots again.
const SUBSTITUTE_STEP: u64 = 1 << 41;
pub(crate) const MAX_SUBSTITUTES: usize = 16;

/// The id to try when `character` is taken.
pub(crate) fn substitute(character: u64) -> u64 {
    match character.wrapping_add(SUBSTITUTE_STEP) {
        0 => SUBSTITUTE_STEP,
        next => next,
    }
}

pub(crate) fn no_free_id() -> Status {
    Status::already_exists(
        "a bot's id and all its substitutes belong to other characters; change --first-character",
    )
}

/// Returns the id that the bot has been given, and its ticket.
pub async fn bot_ticket(
    api: GameServiceClient<Authorized>,
    mut request: IssueTicketRequest,
) -> Result<(u64, Vec<u8>), Status> {
    request.is_bot = true;
    for _ in 0..=MAX_SUBSTITUTES {
        let ask = || {
            let mut api = api.clone();
            let request = request.clone();
            async move { api.issue_ticket(request).await }
        };
        match retry_while_unavailable(ask).await {
            Ok(response) => return Ok((request.character_id, response.into_inner().ticket.into())),
            Err(status) if status.code() == Code::AlreadyExists => {
                request.character_id = substitute(request.character_id);
            }
            // A push has just built over the place, so the bot starts at a spawn point.
            Err(status)
                if status.code() == Code::FailedPrecondition && request.position.is_some() =>
            {
                request.position = None;
            }
            Err(status) => return Err(status),
        }
    }
    Err(no_free_id())
}

/// The ids under which this generator's bots have logged in.
pub(crate) struct BotIds {
    first_character: u64,
    /// By index in the whole run. 0 for a bot of another shard, or one that has not logged in.
    current: Vec<AtomicU64>,
}

impl BotIds {
    pub(crate) fn new(first_character: u64, bots: usize) -> Self {
        Self {
            first_character,
            current: (0..bots).map(|_| AtomicU64::new(0)).collect(),
        }
    }

    pub(crate) fn set(&self, bot: usize, character: u64) {
        self.current[bot].store(character, Ordering::Relaxed);
    }

    /// 0 if the bot has not logged in.
    pub(crate) fn current(&self, bot: usize) -> u64 {
        self.current[bot].load(Ordering::Relaxed)
    }

    /// The id that the bot now called `character` asked for first. None if it is not one of this
    /// generator's bots.
    pub(crate) fn first_choice(&self, character: u64) -> Option<u64> {
        let bot = character.wrapping_sub(self.first_character) % SUBSTITUTE_STEP;
        let current = self.current.get(usize::try_from(bot).ok()?)?;
        (current.load(Ordering::Relaxed) == character).then(|| self.first_character + bot)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_substitute_is_known_for_its_bot_and_the_id_that_it_gave_up_is_not() {
        for first in [1, 2_000_000, u64::MAX - 10] {
            let ids = BotIds::new(first, 3);
            let moved = substitute(substitute(first + 1));
            ids.set(0, first);
            ids.set(1, moved);
            let found = [first, moved, first + 1, first + 2, first + 3]
                .map(|character| ids.first_choice(character));
            assert_eq!(found, [Some(first), Some(first + 1), None, None, None]);
        }
    }
}
