//! Splits the batches of streams into messages that stay under gRPC's size limit.

use prost::Message;

/// The largest message that a gRPC peer accepts by default.
pub const MAX_MESSAGE_BYTES: usize = 4 << 20;
/// A message is closed once it holds this much. Its last item may go over, so no item may be as
/// large as 3 MiB.
const FULL_BYTES: usize = 1 << 20;
/// The most that the tag and the length before an item take.
const ITEM_HEADER_BYTES: usize = 6;

/// A domain type that is sent on a stream.
pub trait Batch: Sized {
    type Message: Message;

    /// One message, or several if the batch is large. Handling them in order has the same effect
    /// as handling the batch whole.
    fn into_messages(self) -> Vec<Self::Message>;

    /// Leaves out any item that lacks a required field.
    fn from_message(message: Self::Message) -> Self;
}

/// Fills messages with the items of one batch, in order.
pub(crate) struct Splitter<M> {
    /// The fields that every message has.
    template: M,
    messages: Vec<M>,
    last_bytes: usize,
}

impl<M: Clone> Splitter<M> {
    pub(crate) fn new(template: M) -> Self {
        Self {
            messages: vec![template.clone()],
            template,
            last_bytes: 0,
        }
    }

    /// The message that is being filled.
    pub(crate) fn last(&mut self) -> &mut M {
        self.messages.last_mut().expect("there is a message")
    }

    /// Converts `items` and appends them to the list that `field` picks.
    pub(crate) fn extend<T: Message>(
        &mut self,
        items: Vec<impl Into<T>>,
        field: impl Fn(&mut M) -> &mut Vec<T>,
    ) {
        field(self.last()).reserve(items.len());
        for item in items {
            if self.last_bytes >= FULL_BYTES {
                self.messages.push(self.template.clone());
                self.last_bytes = 0;
            }
            let item = item.into();
            self.last_bytes += item.encoded_len() + ITEM_HEADER_BYTES;
            field(self.last()).push(item);
        }
    }

    pub(crate) fn finish(self) -> Vec<M> {
        self.messages
    }
}
