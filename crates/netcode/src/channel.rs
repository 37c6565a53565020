//! The control channel delivers bounded messages once and in order. It cuts them into fragments,
//! and resends each fragment until it is acknowledged.

use crate::acks::is_newer_u16;
use crate::packet::Dropped;
use std::collections::VecDeque;
use std::ops::Range;

pub const MAX_MESSAGE_BYTES: usize = 64 * 1024;
const FRAGMENT_BYTES: usize = 1024;
/// The most fragments in flight, and so also the most that a receiver holds out of order.
const WINDOW: usize = 32;
const MAX_QUEUED_FRAGMENTS: usize = 256;
const RESEND_US: u64 = 200_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SendError {
    #[error("a control message holds at most {MAX_MESSAGE_BYTES} bytes, not {0}")]
    TooLong(usize),
    #[error("the control channel is full: the peer is not acknowledging")]
    Full,
}

#[derive(Clone)]
pub(crate) struct Fragment {
    pub(crate) ends_message: bool,
    pub(crate) bytes: Vec<u8>,
}

struct Unacknowledged {
    fragment: Fragment,
    /// When to send the fragment next. None once the receiver holds it and waits only for earlier
    /// ones.
    due_us: Option<u64>,
}

#[derive(Default)]
pub(crate) struct Sender {
    first_number: u16,
    /// How many fragments have been acknowledged in all.
    delivered: u64,
    queue: VecDeque<Unacknowledged>,
}

impl Sender {
    pub(crate) fn push(&mut self, message: &[u8]) -> Result<(), SendError> {
        if message.len() > MAX_MESSAGE_BYTES {
            return Err(SendError::TooLong(message.len()));
        }
        let count = message.len().div_ceil(FRAGMENT_BYTES).max(1);
        if self.queue.len() + count > MAX_QUEUED_FRAGMENTS {
            return Err(SendError::Full);
        }
        let mut chunks = message.chunks(FRAGMENT_BYTES);
        for nth in 1..=count {
            let fragment = Fragment {
                ends_message: nth == count,
                bytes: chunks.next().unwrap_or_default().to_vec(),
            };
            self.queue.push_back(Unacknowledged {
                fragment,
                due_us: Some(0),
            });
        }
        Ok(())
    }

    pub(crate) fn undelivered(&self) -> Range<u64> {
        self.delivered..self.delivered + self.queue.len() as u64
    }

    pub(crate) fn send_due(&mut self, now_us: u64, mut send: impl FnMut(u16, &Fragment)) {
        for (offset, waiting) in (0..).zip(self.queue.iter_mut().take(WINDOW)) {
            if waiting.due_us.is_some_and(|due_us| due_us <= now_us) {
                waiting.due_us = Some(now_us + RESEND_US);
                send(self.first_number.wrapping_add(offset), &waiting.fragment);
            }
        }
    }

    /// Applies what [`Receiver::acknowledgement`] reported.
    pub(crate) fn acknowledge(&mut self, next_number: u16, held: u32) {
        let delivered = usize::from(next_number.wrapping_sub(self.first_number));
        if delivered > self.queue.len() {
            return;
        }
        self.queue.drain(..delivered);
        self.delivered += delivered as u64;
        self.first_number = next_number;
        for (offset, waiting) in self.queue.iter_mut().take(WINDOW).enumerate() {
            if held >> offset & 1 == 1 {
                waiting.due_us = None;
            }
        }
    }
}

#[derive(Default)]
pub(crate) struct Receiver {
    next_number: u16,
    /// Fragments from `next_number` on.
    held: VecDeque<Option<Fragment>>,
    partial: Vec<u8>,
    /// The message under way passed the limit, and is being skipped to its end.
    is_overlong: bool,
}

impl Receiver {
    /// Takes a fragment and returns the messages that it completes.
    pub(crate) fn receive(
        &mut self,
        number: u16,
        fragment: Fragment,
    ) -> Result<Vec<Vec<u8>>, Dropped> {
        let mut messages = Vec::new();
        if is_newer_u16(self.next_number, number) {
            return Ok(messages);
        }
        let offset = usize::from(number.wrapping_sub(self.next_number));
        if offset >= WINDOW || fragment.bytes.len() > FRAGMENT_BYTES {
            return Err(Dropped::Malformed);
        }
        self.held
            .resize_with(self.held.len().max(offset + 1), || None);
        self.held[offset] = Some(fragment);
        while let Some(Some(fragment)) = self.held.pop_front_if(|first| first.is_some()) {
            self.next_number = self.next_number.wrapping_add(1);
            self.is_overlong |= self.partial.len() + fragment.bytes.len() > MAX_MESSAGE_BYTES;
            if !self.is_overlong {
                self.partial.extend(fragment.bytes);
            }
            if fragment.ends_message {
                let message = std::mem::take(&mut self.partial);
                if !self.is_overlong {
                    messages.push(message);
                }
                self.is_overlong = false;
            }
        }
        Ok(messages)
    }

    /// The first fragment still missing, and a bit for it and each later one that is held.
    pub(crate) fn acknowledgement(&self) -> (u16, u32) {
        let held = self
            .held
            .iter()
            .enumerate()
            .map(|(offset, fragment)| u32::from(fragment.is_some()) << offset);
        (self.next_number, held.sum())
    }
}
