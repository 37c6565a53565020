//! The game's own traffic: messages from its backend, and actions for it.

use crate::event::{Event, Events};
use std::collections::VecDeque;
use throng_netcode::{
    ACTIONS_PER_S, Action, ClientMessage, Connection, GameMessage, MAX_ACTION_BYTES,
};

/// More than may be waiting for a client, or be repeated by a backend that has had no answer.
const REMEMBERED_LETTERS: usize = 1024;
const MAX_UNTAKEN_ACTIONS: usize = 2 * ACTIONS_PER_S as usize;

/// Why an action was not sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ActionError {
    #[error("the character is not in the world")]
    NotPlaying,
    #[error("an action holds at most {MAX_ACTION_BYTES} bytes, not {0}")]
    TooLong(usize),
    #[error(
        "there may be {ACTIONS_PER_S} actions a second, and {MAX_UNTAKEN_ACTIONS} on their way"
    )]
    TooMany,
}

#[derive(Default)]
pub(crate) struct Mail {
    letters: VecDeque<u64>,
    untaken: VecDeque<Action>,
    last_action: u32,
    /// The last that the present connection has been given.
    sent_action: u32,
    /// When the actions so far would have been due at the permitted rate.
    paced_to_us: u64,
}

impl Mail {
    pub(crate) fn receive(&mut self, letters: Vec<GameMessage>, events: &mut Events) {
        for GameMessage { id, payload } in letters {
            if !self.letters.contains(&id) {
                self.letters
                    .drain(..self.letters.len().saturating_sub(REMEMBERED_LETTERS - 1));
                self.letters.push_back(id);
                events.push(Event::Message(payload));
            }
        }
    }

    /// Gives `action` its number, and returns that.
    pub(crate) fn queue(&mut self, now_us: u64, action: Action) -> Result<u32, ActionError> {
        if action.payload.len() > MAX_ACTION_BYTES {
            return Err(ActionError::TooLong(action.payload.len()));
        } else if self.untaken.len() >= MAX_UNTAKEN_ACTIONS
            || self.paced_to_us >= now_us + 1_000_000
        {
            return Err(ActionError::TooMany);
        }
        (self.last_action, self.paced_to_us) = (
            self.last_action + 1,
            self.paced_to_us.max(now_us) + 1_000_000 / ACTIONS_PER_S + 1,
        );
        self.untaken.push_back(Action {
            number: self.last_action,
            ..action
        });
        Ok(self.last_action)
    }

    pub(crate) fn taken(&mut self, number: u32) {
        self.untaken.retain(|action| action.number > number);
    }

    pub(crate) fn start_over(&mut self) {
        self.sent_action = 0;
    }

    pub(crate) fn send(&mut self, connection: &mut Connection) {
        let sent = self.sent_action;
        for action in self.untaken.iter().filter(|action| action.number > sent) {
            if connection
                .queue_message(&ClientMessage::Action(action.clone()).encode())
                .is_err()
            {
                return;
            }
            self.sent_action = action.number;
        }
    }
}
