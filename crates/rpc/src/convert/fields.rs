//! Helpers for the fields that many messages have.

use throng_domain::WorldTime;

/// A message lacks a field that it must have, or holds a value that this release does not know.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a message has no valid {0}")]
pub struct Malformed(pub &'static str);

/// Converts a message field, taking a missing one for the default, as protobuf does for numbers.
pub(super) fn or_default<W: Into<D>, D: Default>(field: Option<W>) -> D {
    field.map(Into::into).unwrap_or_default()
}

pub(super) fn list<A: Into<B>, B>(items: Vec<A>) -> Vec<B> {
    items.into_iter().map(Into::into).collect()
}

/// Converts the items that are well formed, and logs the others.
pub(super) fn valid_list<W: TryInto<D, Error = Malformed>, D>(items: Vec<W>) -> Vec<D> {
    let mut valid = Vec::with_capacity(items.len());
    for item in items {
        match item.try_into() {
            Ok(item) => valid.push(item),
            Err(error) => tracing::warn!(%error, "ignoring part of a message"),
        }
    }
    valid
}

/// The wire says "no time" with 0.
pub(super) fn optional_time(time_us: u64) -> Option<WorldTime> {
    (time_us != 0).then_some(WorldTime::from_micros(time_us))
}

pub(super) fn micros_or_zero(time: Option<WorldTime>) -> u64 {
    time.map_or(0, WorldTime::as_micros)
}
