//! A message queue holds what the game has for one client's reliable channel: its messages, the
//! objects of the client's world, and confirmations of the client's actions.

use crate::directors::DirectorLinks;
use std::collections::VecDeque;
use throng_domain::registry::{EntryBody, RegistryEntry, RegistryKey};
use throng_domain::{CharacterId, CommandAck, CommandId, WorldId};
use throng_netcode::{GameMessage, GatewayMessage};

/// How much of the objects, and how much of the messages, may be in flight at once. A client
/// acknowledges fragments one by one, and those packets count towards its rate limit.
const WINDOW_BYTES: usize = 8192;
const ITEM_OVERHEAD_BYTES: usize = 12;
const MAX_WAITING_MESSAGES: usize = 256;

#[derive(Default)]
pub(super) struct MessageQueue {
    waiting: VecDeque<GameMessage>,
    /// The commands whose messages are on their way.
    in_flight: Vec<CommandId>,
    /// The world whose objects the client has, and up to which change of the registry.
    known_objects: Option<(WorldId, u64)>,
    /// The number of the last action that is not yet confirmed, and the number of its event.
    unconfirmed_action: Option<(u32, u64)>,
}

impl MessageQueue {
    /// Queues a message, or refuses its command if too many are waiting.
    pub(super) fn push(
        &mut self,
        character: CharacterId,
        message: GameMessage,
        directors: &mut DirectorLinks,
    ) {
        if self.waiting.len() < MAX_WAITING_MESSAGES {
            self.waiting.push_back(message);
        } else {
            directors.send_ack(&CommandAck {
                character,
                command: CommandId(message.id),
                refusal: Some("too many messages are waiting for its client".into()),
            });
        }
    }

    /// Has the client told that its action was taken, once a director has acknowledged the event.
    pub(super) fn confirm_action_after(&mut self, action: u32, event: u64) {
        self.unconfirmed_action = Some((action, event));
    }

    /// Returns what to send next. Call it only once the client has acknowledged all that was sent
    /// before, because this acknowledges those messages' commands.
    pub(super) fn take_next(
        &mut self,
        character: CharacterId,
        world: WorldId,
        directors: &mut DirectorLinks,
    ) -> Vec<GatewayMessage> {
        for command in self.in_flight.drain(..) {
            directors.send_ack(&CommandAck {
                character,
                command,
                refusal: None,
            });
        }
        let mut next = Vec::new();
        if let Some((action, event)) = self.unconfirmed_action
            && event <= directors.acknowledged_events()
        {
            self.unconfirmed_action = None;
            next.push(GatewayMessage::ActionsTaken(action));
        }
        if let Some(objects) = self.take_objects(world, directors) {
            next.push(objects);
        }
        if !self.waiting.is_empty() {
            let count = count_in_window(self.waiting.iter().map(|message| message.payload.len()));
            let messages: Vec<_> = self.waiting.drain(..count).collect();
            self.in_flight
                .extend(messages.iter().map(|message| CommandId(message.id)));
            next.push(GatewayMessage::GameMessages(messages));
        }
        next
    }

    /// The oldest changes to the objects of `world` that the client lacks.
    fn take_objects(
        &mut self,
        world: WorldId,
        directors: &DirectorLinks,
    ) -> Option<GatewayMessage> {
        let last_change = directors.last_object_change();
        let (known_change, has_changed_world) = match self.known_objects {
            Some(known) if known == (world, last_change) => return None,
            Some((known_world, change)) if known_world == world => (change, false),
            Some(_) => (0, true),
            None => (0, false),
        };
        let all = directors.registry().objects(world);
        let mut changed: Vec<_> = all.filter(|(_, change)| *change > known_change).collect();
        changed.sort_unstable_by_key(|&(_, change)| change);
        let count = count_in_window(changed.iter().map(|(entry, _)| for_clients(entry).len()));
        let reached = changed
            .get(count)
            .map_or(last_change, |(_, change)| change - 1);
        self.known_objects = Some((world, reached));
        if count == 0 && !has_changed_world {
            return None;
        }
        let mut objects = Vec::with_capacity(count);
        for (entry, _) in &changed[..count] {
            if let RegistryKey::Object(_, id) = entry.key {
                objects.push((id.0, for_clients(entry).to_vec()));
            }
        }
        Some(GatewayMessage::Objects {
            world: world.0,
            objects,
        })
    }
}

/// How many items of these sizes fill the window. The last may overflow it.
fn count_in_window(sizes: impl Iterator<Item = usize>) -> usize {
    let mut count = 0;
    let mut total_bytes = 0;
    for bytes in sizes {
        if total_bytes >= WINDOW_BYTES {
            break;
        }
        count += 1;
        total_bytes += bytes + ITEM_OVERHEAD_BYTES;
    }
    count
}

/// An object in the clients' protocol. A deleted one is empty.
fn for_clients(entry: &RegistryEntry) -> &[u8] {
    match &entry.body {
        Some(EntryBody::Object(object)) => &object.for_clients,
        _ => &[],
    }
}
