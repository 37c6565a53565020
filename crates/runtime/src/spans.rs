//! Spans as plain records. Logic fills in times that it already has, and another thread exports them.

use crate::metrics::Counter;
use crate::now_us;
use opentelemetry::{KeyValue, Value};
use std::borrow::Cow;
use std::ops::Range;
use std::sync::mpsc::SyncSender;
use throng_rpc::cluster::{self, Trace};

#[derive(Clone, Debug)]
pub struct Span {
    /// Its `parent` is zero for a root.
    pub trace: Trace,
    pub id: u64,
    pub name: Cow<'static, str>,
    pub time_us: Range<u64>,
    pub character: Option<u64>,
    pub attributes: Vec<KeyValue>,
    /// A span of another trace.
    pub link: Option<Trace>,
    pub failure: Option<String>,
}

impl Span {
    pub fn child(trace: Trace, name: impl Into<Cow<'static, str>>, time_us: Range<u64>) -> Self {
        let name = name.into();
        let id = trace.child_id(&name, time_us.start);
        Self {
            trace,
            id,
            name,
            time_us,
            character: None,
            attributes: Vec::new(),
            link: None,
            failure: None,
        }
    }

    /// The span that `trace` names as its parent.
    pub fn root(trace: Trace, name: &'static str, time_us: Range<u64>) -> Self {
        Self {
            id: trace.parent,
            ..Self::child(Trace { parent: 0, ..trace }, name, time_us)
        }
    }

    /// What its children are made from.
    pub fn inside(&self) -> Trace {
        Trace {
            parent: self.id,
            ..self.trace
        }
    }

    pub fn about(self, character: u64) -> Self {
        Self {
            character: Some(character),
            ..self
        }
    }

    pub fn with(mut self, key: &'static str, value: impl Into<Value>) -> Self {
        self.attributes.push(KeyValue::new(key, value));
        self
    }

    pub fn ending(self, end_us: u64) -> Self {
        Self {
            time_us: self.time_us.start..end_us,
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

/// Where one service's spans go. It never waits: a span that finds the queue full is counted and dropped.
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
    pub fn emit(&self, span: Span) -> Option<cluster::Span> {
        let attribute = |pair: &KeyValue| {
            (
                pair.key.as_str().trim_start_matches("throng.").into(),
                pair.value.to_string(),
            )
        };
        let kept = span
            .character
            .filter(|_| span.trace.is_watched)
            .map(|character| cluster::Span {
                character,
                trace: Some(span.trace),
                id: span.id,
                service: self.service.to_owned(),
                name: span.name.to_string(),
                start_us: span.time_us.start,
                end_us: span.time_us.end,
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
pub async fn timed<T>(call: impl Future<Output = T>) -> (Range<u64>, T) {
    let start_us = now_us();
    let result = call.await;
    (start_us..now_us(), result)
}
