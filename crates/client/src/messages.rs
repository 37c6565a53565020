//! Turns messages from the game's backend into events, and drops those that arrive twice.

use crate::event::{Event, Events};
use std::collections::VecDeque;
use throng_netcode::GameMessage;

/// Exceeds the number of messages that may be waiting for a client, or be repeated by a backend
/// that has had no answer.
const REMEMBERED_IDS: usize = 1024;

#[derive(Default)]
pub(crate) struct MessageDeduplicator {
    /// Oldest first.
    recent_ids: VecDeque<u64>,
}

impl MessageDeduplicator {
    pub(crate) fn receive(&mut self, messages: Vec<GameMessage>, events: &mut Events) {
        for GameMessage { id, payload } in messages {
            if self.recent_ids.contains(&id) {
                continue;
            }
            if self.recent_ids.len() == REMEMBERED_IDS {
                self.recent_ids.pop_front();
            }
            self.recent_ids.push_back(id);
            events.push(Event::Message(payload));
        }
    }
}
