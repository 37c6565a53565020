//! `PendingCommands` holds the commands that are on their way to characters. Each is repeated until
//! it is acknowledged, and takes effect once.

use super::sessions::SessionDirectory;
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, VecDeque};
use std::fmt;
use throng_domain::messages::{Command, CommandContent};
use throng_domain::registry::Registry;
use throng_domain::{CharacterId, CommandAck, CommandId, Duration, GatewayId, WorldTime};

/// Longer than any resume, and well within the time for which records and clients remember ids.
const GIVE_UP_AFTER: Duration = Duration::from_secs(20);
/// Only commands for zones are repeated by time, since their acknowledgement is lost with its
/// snapshot. A message's acknowledgement is lost only with its stream.
const REPEAT_EVERY: Duration = Duration::from_secs(1);
/// How long calls can find a command's result.
const RESULT_MEMORY: Duration = Duration::from_secs(5);
const MAX_PER_CHARACTER: usize = 64;
const MAX_TOTAL: usize = 500_000;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum CommandResult {
    Done,
    Refused(String),
    /// The character left first.
    Missed,
    /// The command may or may not have been applied.
    TimedOut,
}

/// There is no room for more commands to this character.
pub(crate) struct TooManyCommands(CharacterId);

impl fmt::Display for TooManyCommands {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let character = self.0;
        write!(
            formatter,
            "character {character} may have {MAX_PER_CHARACTER} writes and messages on their way at once"
        )
    }
}

struct Pending {
    command: Command,
    added_at: WorldTime,
    sent_at: WorldTime,
}

#[derive(Default)]
pub(crate) struct PendingCommands {
    /// Each character's commands, oldest first.
    pending: BTreeMap<CharacterId, VecDeque<Pending>>,
    total: usize,
    /// Each result, with the time at which it came.
    results: FxHashMap<(CharacterId, CommandId), (CommandResult, WorldTime)>,
    outboxes: BTreeMap<GatewayId, Vec<Command>>,
}

impl PendingCommands {
    /// Checks that all of these commands can be added. Repeats take no room.
    pub(crate) fn check_room(
        &self,
        commands: impl IntoIterator<Item = (CharacterId, CommandId)>,
    ) -> Result<(), TooManyCommands> {
        let mut new_counts = BTreeMap::<CharacterId, usize>::new();
        for (character, id) in commands {
            if !self.is_repeat(character, id) {
                *new_counts.entry(character).or_default() += 1;
            }
        }
        for (character, new_count) in new_counts {
            let count = self.pending.get(&character).map_or(0, VecDeque::len);
            if self.total >= MAX_TOTAL || count + new_count > MAX_PER_CHARACTER {
                return Err(TooManyCommands(character));
            }
        }
        Ok(())
    }

    fn is_repeat(&self, character: CharacterId, id: CommandId) -> bool {
        let mut queue = self.pending.get(&character).into_iter().flatten();
        queue.any(|pending| pending.command.id == id)
            || self.result(character, id) == Some(&CommandResult::Done)
    }

    pub(crate) fn result(&self, character: CharacterId, id: CommandId) -> Option<&CommandResult> {
        self.results.get(&(character, id)).map(|(result, _)| result)
    }

    /// Sends a command to the character's `gateway`, or holds it until there is one.
    pub(crate) fn add(&mut self, now: WorldTime, command: Command, gateway: Option<GatewayId>) {
        if self.is_repeat(command.character, command.id) {
            return;
        }
        self.results.remove(&(command.character, command.id));
        if let Some(gateway) = gateway {
            let outbox = self.outboxes.entry(gateway).or_default();
            outbox.push(command.clone());
        }
        self.total += 1;
        let queue = self.pending.entry(command.character).or_default();
        queue.push_back(Pending {
            command,
            added_at: now,
            sent_at: now,
        });
    }

    pub(super) fn send_again(
        &mut self,
        now: WorldTime,
        character: CharacterId,
        gateway: GatewayId,
    ) {
        for pending in self.pending.get_mut(&character).into_iter().flatten() {
            pending.sent_at = now;
            let outbox = self.outboxes.entry(gateway).or_default();
            outbox.push(pending.command.clone());
        }
    }

    pub(super) fn has_outbox(&self, gateway: GatewayId) -> bool {
        self.outboxes.contains_key(&gateway)
    }

    pub(super) fn take_outbox(&mut self, gateway: GatewayId) -> Vec<Command> {
        self.outboxes.remove(&gateway).unwrap_or_default()
    }

    pub(super) fn acknowledge(&mut self, now: WorldTime, ack: CommandAck) {
        let Some(queue) = self.pending.get_mut(&ack.character) else {
            return;
        };
        let Some(index) = queue
            .iter()
            .position(|pending| pending.command.id == ack.command)
        else {
            return;
        };
        queue.remove(index);
        self.total -= 1;
        let result = ack
            .refusal
            .map_or(CommandResult::Done, CommandResult::Refused);
        self.results
            .insert((ack.character, ack.command), (result, now));
    }

    pub(super) fn poll(
        &mut self,
        now: WorldTime,
        sessions: &SessionDirectory,
        registry: &Registry,
    ) {
        self.results
            .retain(|_, (_, came_at)| now < *came_at + RESULT_MEMORY);
        for (&character, queue) in &mut self.pending {
            let has_left = sessions.live(character).is_none() && registry.npc(character).is_none();
            while let Some(given_up) =
                queue.pop_front_if(|oldest| has_left || now >= oldest.added_at + GIVE_UP_AFTER)
            {
                self.total -= 1;
                let result = if has_left {
                    CommandResult::Missed
                } else {
                    CommandResult::TimedOut
                };
                self.results
                    .insert((character, given_up.command.id), (result, now));
            }
            let Some(gateway) = sessions.gateway_of(character) else {
                continue;
            };
            for pending in queue {
                let is_for_zone = matches!(pending.command.content, CommandContent::ForZone(_));
                if is_for_zone && now >= pending.sent_at + REPEAT_EVERY {
                    pending.sent_at = now;
                    let outbox = self.outboxes.entry(gateway).or_default();
                    outbox.push(pending.command.clone());
                }
            }
        }
        self.pending.retain(|_, queue| !queue.is_empty());
    }
}
