//! Spans of traces, as plain records. Logic fills in the times that it already has, and another
//! thread exports them.

use crate::clock::now;
use crate::metrics::Counter;
use opentelemetry::{KeyValue, Value};
use std::borrow::Cow;
use std::ops::Range;
use std::sync::mpsc::SyncSender;
use throng_domain::{CharacterId, SpanRecord, Trace, WorldTime};

#[derive(Clone, Debug)]
pub struct Span {
    /// The trace's `parent` is zero for a root span.
    pub trace: Trace,
    pub id: u64,
    pub name: Cow<'static, str>,
    pub time: Range<WorldTime>,
    pub character: Option<CharacterId>,
    pub attributes: Vec<KeyValue>,
    /// A span of another trace.
    pub link: Option<Trace>,
    pub failure: Option<String>,
}

impl Span {
    pub fn child(trace: Trace, name: impl Into<Cow<'static, str>>, time: Range<WorldTime>) -> Self {
        let name = name.into();
        let id = trace.child_id(&name, time.start);
        Self {
            trace,
            id,
            name,
            time,
            character: None,
            attributes: Vec::new(),
            link: None,
            failure: None,
        }
    }

    /// The span that `trace` names as its parent.
    pub fn root(trace: Trace, name: &'static str, time: Range<WorldTime>) -> Self {
        Self {
            id: trace.parent,
            ..Self::child(Trace { parent: 0, ..trace }, name, time)
        }
    }

    /// The context for this span's children.
    pub fn inside(&self) -> Trace {
        Trace {
            parent: self.id,
            ..self.trace
        }
    }

    pub fn about(self, character: CharacterId) -> Self {
        Self {
            character: Some(character),
            ..self
        }
    }

    pub fn with(mut self, key: &'static str, value: impl Into<Value>) -> Self {
        self.attributes.push(KeyValue::new(key, value));
        self
    }

    pub fn ending(self, end: WorldTime) -> Self {
        Self {
            time: self.time.start..end,
            ..self
        }
    }

    pub fn failing(self, cause: Option<impl ToString>) -> Self {
        Self {
            failure: cause.map(|cause| cause.to_string()),
            ..self
        }
    }
}

/// Where one service's spans go. It never waits: a span that finds the queue full is counted and
/// dropped.
#[derive(Clone, Default)]
pub struct Tracer {
    pub(crate) service: &'static str,
    pub(crate) queue: Option<SyncSender<(&'static str, Span)>>,
    pub(crate) dropped: Counter,
}

impl Tracer {
    pub fn is_exporting(&self) -> bool {
        self.queue.is_some()
    }

    /// Returns a copy for a host to keep, if the span is of a watched character.
    pub fn emit(&self, span: Span) -> Option<SpanRecord> {
        let attribute = |pair: &KeyValue| {
            (
                pair.key.as_str().trim_start_matches("throng.").into(),
                pair.value.to_string(),
            )
        };
        let kept = span
            .character
            .filter(|_| span.trace.is_watched)
            .map(|character| SpanRecord {
                character,
                trace: span.trace,
                id: span.id,
                service: self.service.to_owned(),
                name: span.name.to_string(),
                start: span.time.start,
                end: span.time.end,
                attributes: span.attributes.iter().map(attribute).collect(),
            });
        if self
            .queue
            .as_ref()
            .is_some_and(|queue| queue.try_send((self.service, span)).is_err())
        {
            self.dropped.inc();
        }
        kept
    }
}

/// Awaits `call`, and also says when it began and ended.
pub async fn timed<T>(call: impl Future<Output = T>) -> (Range<WorldTime>, T) {
    let start = now();
    let result = call.await;
    (start..now(), result)
}
