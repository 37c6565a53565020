//! `Send` delivers messages to the clients of players, which it names by id or by a sphere.

use super::call::{Call, PlannedCommand};
use super::checks::{at_most, batch_size, inside};
use crate::game::Game;
use std::collections::BTreeSet;
use throng_domain::messages::CommandContent;
use throng_domain::{CharacterId, WorldTime};
use throng_rpc::v1::query_request::Choice;
use throng_rpc::v1::{Message, QueryRequest, QueryResponse, SendRequest};
use tonic::Status;

const MAX_MESSAGE_BYTES: usize = 4096;
const MAX_RECIPIENTS: usize = 100_000;
/// Each sphere is a question to the hosts around it.
const MAX_SPHERES: usize = 100;

pub(crate) fn check_sphere_count(request: &SendRequest) -> Result<(), Status> {
    let spheres = request.messages.iter().filter_map(|message| message.within);
    if spheres.count() > MAX_SPHERES {
        return Err(Status::invalid_argument(format!(
            "messages may have {MAX_SPHERES} with `within`"
        )));
    }
    Ok(())
}

/// The query that finds who is in a message's sphere, if the message has one.
pub(crate) fn sphere_query(message: &Message) -> Option<QueryRequest> {
    Some(QueryRequest {
        choice: Some(Choice::Sphere(message.within?)),
        world: message.world,
        include_spectators: true,
        ..QueryRequest::default()
    })
}

/// The players in the answer to the [`sphere_query`] of the message at `index`.
pub(crate) fn players_in(
    index: usize,
    answer: Result<QueryResponse, Status>,
) -> Result<Vec<CharacterId>, Status> {
    let failure = match answer {
        Ok(found) if !found.is_truncated => {
            let players = found
                .characters
                .iter()
                .filter(|character| !character.is_npc);
            return Ok(players
                .map(|player| CharacterId(player.character_id))
                .collect());
        }
        Ok(_) => Status::resource_exhausted("sphere holds more characters than a query lists"),
        Err(failure) => failure,
    };
    let cause = failure.message().replacen("sphere", "within", 1);
    Err(Status::new(
        failure.code(),
        format!("messages[{index}].{cause}"),
    ))
}

impl Game {
    /// `nearby` has, for each message, the players that its sphere touches.
    pub fn send(
        &mut self,
        now: WorldTime,
        request: &SendRequest,
        nearby: &[Vec<CharacterId>],
    ) -> Result<Call, Status> {
        let context = self.begin_call(now, "Send", &request.idempotency_key, request.bots_only)?;
        batch_size("messages", request.messages.len())?;
        let mut deliveries = Vec::new();
        for (index, message) in request.messages.iter().enumerate() {
            let near = nearby.get(index).map_or(&[][..], Vec::as_slice);
            let mut add_recipients = || {
                at_most("payload", message.payload.len(), MAX_MESSAGE_BYTES, "bytes")?;
                let total = deliveries.len() + message.character_ids.len() + near.len();
                at_most("character_ids", total, MAX_RECIPIENTS, "recipients in all")?;
                let named = message.character_ids.iter().copied().map(CharacterId);
                let near = BTreeSet::from_iter(near.iter().copied());
                for character in BTreeSet::from_iter(named.chain(near.iter().copied())) {
                    let may_skip = request.skip_missing || near.contains(&character);
                    let target = self.find_for(context, "character_ids", character, may_skip)?;
                    if target.as_ref().is_some_and(|target| target.is_npc) {
                        return Err(Status::failed_precondition(format!(
                            "character_ids has {character}, which is an NPC"
                        )));
                    }
                    deliveries.push(PlannedCommand {
                        character,
                        id: context.command_id(index),
                        content: target.map(|_| CommandContent::ForClient(message.payload.clone())),
                    });
                }
                Ok(())
            };
            add_recipients().map_err(inside(format!("messages[{index}]")))?;
        }
        let mut call = self.dispatch(context, deliveries)?;
        if request.without_waiting {
            call.waits.clear();
        }
        Ok(call)
    }
}
