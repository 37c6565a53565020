//! Exports spans from their queue to the collector, in batches.

use crate::environment::variable;
use crate::losses::{Losses, Warning};
use crate::resource::resource;
use crate::transport::Transport;
use opentelemetry::trace::{Link, SpanContext, SpanKind, Status, TraceFlags, TraceState};
use opentelemetry::{InstrumentationScope, KeyValue};
use opentelemetry_sdk::trace::{SpanData, SpanExporter, SpanLinks};
use std::collections::BTreeMap;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, SystemTime};
use throng_domain::{Trace, WorldTime};
use throng_runtime::Span;
use throng_runtime::metrics::Counter;
use tokio::runtime::Handle;

/// Keeps a request well under the 4 MiB that collectors take.
const BATCH_SPANS: usize = 4096;

pub(crate) struct BatchExporter {
    exporter: opentelemetry_otlp::SpanExporter,
    delay: Duration,
    losses: Losses,
}

impl BatchExporter {
    pub(crate) fn new(
        transport: &Transport,
        runtime: &Handle,
        dropped: Counter,
    ) -> anyhow::Result<Self> {
        let builder = opentelemetry_otlp::SpanExporter::builder();
        let exporter = if transport.is_grpc() {
            let _inside = runtime.enter();
            transport.set_up_grpc(builder.with_tonic()).build()?
        } else {
            transport.set_up_http(builder.with_http())?.build()?
        };
        let delay_ms = variable("OTEL_BSP_SCHEDULE_DELAY")
            .and_then(|delay| delay.parse().ok())
            .unwrap_or(1000);
        Ok(Self {
            exporter,
            delay: Duration::from_millis(delay_ms),
            losses: Losses::new(transport, dropped),
        })
    }

    /// Exports until `stop` closes, and then what is left.
    pub(crate) fn run(mut self, queue: &Receiver<(&'static str, Span)>, stop: &Receiver<()>) {
        let mut is_last = false;
        while !is_last {
            is_last = stop.recv_timeout(self.delay) != Err(RecvTimeoutError::Timeout);
            while self.export(queue) == BATCH_SPANS {}
        }
    }

    /// Exports one batch, and returns how many spans it took from the queue.
    fn export(&mut self, queue: &Receiver<(&'static str, Span)>) -> usize {
        let mut by_service = BTreeMap::<_, Vec<_>>::new();
        let scope = InstrumentationScope::builder("throng").build();
        for (service, span) in queue.try_iter().take(BATCH_SPANS) {
            by_service
                .entry(service)
                .or_default()
                .push(span_data(span, &scope));
        }
        let count = by_service.values().map(Vec::len).sum();
        for (service, batch) in by_service {
            self.exporter.set_resource(&resource(service));
            futures_executor::block_on(
                self.losses
                    .track(batch.len() as u64, self.exporter.export(batch)),
            );
        }
        match self.losses.due_warning() {
            Some(Warning { dropped: 0, cause }) => {
                tracing::warn!(cause, "the OTLP collector warns about spans")
            }
            Some(Warning { dropped, cause }) => {
                tracing::warn!(
                    spans = dropped,
                    cause,
                    "the OTLP collector has missed spans"
                );
            }
            None => {}
        }
        count
    }
}

fn context(trace: Trace) -> SpanContext {
    let id = u128::from(trace.high) << 64 | u128::from(trace.low);
    SpanContext::new(
        id.into(),
        trace.parent.into(),
        TraceFlags::SAMPLED,
        false,
        TraceState::NONE,
    )
}

fn span_data(mut span: Span, scope: &InstrumentationScope) -> SpanData {
    let time = |time: WorldTime| SystemTime::UNIX_EPOCH + (time - WorldTime::ZERO);
    if let Some(id) = span.character {
        // The id is sent as text, since it may not fit a signed number.
        span.attributes
            .push(KeyValue::new("throng.character", id.to_string()));
    }
    let mut links = SpanLinks::default();
    if let Some(linked) = span.link {
        links.links.push(Link::with_context(context(linked)));
    }
    let calls_store = span
        .attributes
        .first()
        .is_some_and(|first| first.key.as_str().starts_with("db."));
    SpanData {
        span_context: context(span.inside()),
        parent_span_id: span.trace.parent.into(),
        parent_span_is_remote: false,
        span_kind: if calls_store {
            SpanKind::Client
        } else {
            SpanKind::Internal
        },
        name: span.name,
        start_time: time(span.time.start),
        end_time: time(span.time.end.max(span.time.start)),
        attributes: span.attributes,
        dropped_attributes_count: 0,
        events: Default::default(),
        links,
        status: span.failure.map_or(Status::Unset, Status::error),
        instrumentation_scope: scope.clone(),
    }
}
