//! A message queue holds what the game has for one client's reliable channel: its messages, and
//! confirmations of the client's actions.

use super::window::Window;
use crate::directors::DirectorLinks;
use std::collections::VecDeque;
use throng_domain::{CharacterId, CommandAck, CommandId};
use throng_netcode::{GameMessage, GatewayMessage};

const MAX_WAITING_MESSAGES: usize = 256;

#[derive(Default)]
pub(super) struct MessageQueue {
    waiting: VecDeque<GameMessage>,
    /// The commands whose messages are on their way.
    in_flight: Vec<CommandId>,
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
        let mut messages = Vec::new();
        let mut window = Window::default();
        while window.has_room()
            && let Some(message) = self.waiting.pop_front()
        {
            window.add(message.payload.len());
            self.in_flight.push(CommandId(message.id));
            messages.push(message);
        }
        if !messages.is_empty() {
            next.push(GatewayMessage::GameMessages(messages));
        }
        next
    }
}
