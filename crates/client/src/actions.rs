//! Queues the player's actions for the game's backend, limits their rate, and sends them again on
//! each new connection until they are acknowledged.

use std::collections::VecDeque;
use throng_netcode::{ACTIONS_PER_S, Action, ClientMessage, Connection, MAX_ACTION_BYTES};

const MAX_UNACKNOWLEDGED: usize = 2 * ACTIONS_PER_S as usize;

/// Why an action was not sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ActionError {
    #[error("the character is not in the world")]
    NotPlaying,
    #[error("an action holds at most {MAX_ACTION_BYTES} bytes, not {0}")]
    TooLong(usize),
    #[error("there may be {ACTIONS_PER_S} actions a second, and {MAX_UNACKNOWLEDGED} on their way")]
    TooMany,
}

#[derive(Default)]
pub(crate) struct ActionQueue {
    unacknowledged: VecDeque<Action>,
    last_number: u32,
    /// The number of the last action that was queued on the current connection.
    sent_number: u32,
    /// When the actions so far would have been due at the permitted rate.
    paced_to_us: u64,
}

impl ActionQueue {
    /// Numbers and queues `action`, and returns its number.
    pub(crate) fn queue(&mut self, now_us: u64, action: Action) -> Result<u32, ActionError> {
        if action.payload.len() > MAX_ACTION_BYTES {
            return Err(ActionError::TooLong(action.payload.len()));
        } else if self.unacknowledged.len() >= MAX_UNACKNOWLEDGED
            || self.paced_to_us >= now_us + 1_000_000
        {
            return Err(ActionError::TooMany);
        }
        self.last_number += 1;
        self.paced_to_us = self.paced_to_us.max(now_us) + 1_000_000 / ACTIONS_PER_S + 1;
        self.unacknowledged.push_back(Action {
            number: self.last_number,
            ..action
        });
        Ok(self.last_number)
    }

    /// Forgets the actions up to `number`, which have reached a director.
    pub(crate) fn acknowledge(&mut self, number: u32) {
        self.unacknowledged.retain(|action| action.number > number);
    }

    pub(crate) fn reset_for_new_connection(&mut self) {
        self.sent_number = 0;
    }

    pub(crate) fn send(&mut self, connection: &mut Connection) {
        let sent = self.sent_number;
        for action in self
            .unacknowledged
            .iter()
            .filter(|action| action.number > sent)
        {
            if connection
                .queue_message(&ClientMessage::Action(action.clone()).encode())
                .is_err()
            {
                return;
            }
            self.sent_number = action.number;
        }
    }
}
