//! `Delivery` follows something that must reach the client, and is repeated until it has.

use throng_netcode::Acks;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Delivery {
    Due,
    /// It is in the snapshot with this sequence number.
    SentIn(u16),
    Arrived,
}

impl Delivery {
    pub(crate) fn apply_acks(&mut self, acks: Option<Acks>) {
        if let Self::SentIn(sequence) = *self
            && let Some(has_arrived) = acks.and_then(|acks| acks.arrived(sequence))
        {
            *self = if has_arrived {
                Self::Arrived
            } else {
                Self::Due
            };
        }
    }
}
