//! Converts traces, spans and measurements of links.

use super::fields::{micros_or_zero, optional_time, or_default};
use crate::generated::cluster::v1 as wire;
use throng_domain::{CharacterId, LinkQuality, SpanRecord, Trace, WorldTime};

impl From<Trace> for wire::Trace {
    fn from(trace: Trace) -> Self {
        Self {
            high: trace.high,
            low: trace.low,
            parent: trace.parent,
            is_watched: trace.is_watched,
            began_us: micros_or_zero(trace.began_at),
            queued_us: trace.queued_at.as_micros(),
        }
    }
}

impl From<wire::Trace> for Trace {
    fn from(message: wire::Trace) -> Self {
        Self {
            high: message.high,
            low: message.low,
            parent: message.parent,
            is_watched: message.is_watched,
            began_at: optional_time(message.began_us),
            queued_at: WorldTime::from_micros(message.queued_us),
        }
    }
}

impl From<SpanRecord> for wire::Span {
    fn from(span: SpanRecord) -> Self {
        Self {
            character: span.character.0,
            trace: Some(span.trace.into()),
            id: span.id,
            service: span.service,
            name: span.name,
            start_us: span.start.as_micros(),
            end_us: span.end.as_micros(),
            attributes: span.attributes,
        }
    }
}

impl From<wire::Span> for SpanRecord {
    fn from(message: wire::Span) -> Self {
        Self {
            character: CharacterId(message.character),
            trace: or_default(message.trace),
            id: message.id,
            service: message.service,
            name: message.name,
            start: WorldTime::from_micros(message.start_us),
            end: WorldTime::from_micros(message.end_us),
            attributes: message.attributes,
        }
    }
}

impl From<LinkQuality> for wire::LinkQuality {
    fn from(link: LinkQuality) -> Self {
        Self {
            round_trip_us: link.round_trip_us,
            loss: link.loss,
        }
    }
}

impl From<wire::LinkQuality> for LinkQuality {
    fn from(message: wire::LinkQuality) -> Self {
        Self {
            round_trip_us: message.round_trip_us,
            loss: message.loss,
        }
    }
}
