//! Takes spans from their queue to the collector, in batches.

use crate::environment::{Transport, variable};
use opentelemetry::trace::{Link, SpanContext, SpanKind, Status, TraceFlags, TraceState};
use opentelemetry::{InstrumentationScope, KeyValue};
use opentelemetry_otlp::WithTonicConfig;
use opentelemetry_sdk::trace::{SpanData, SpanExporter, SpanLinks};
use std::collections::BTreeMap;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant, SystemTime};
use throng_rpc::cluster::Trace;
use throng_runtime::Span;
use throng_runtime::metrics::Counter;
use tokio::runtime::Handle;

/// Keeps a request well under the 4 MiB that collectors take.
const BATCH_SPANS: usize = 4096;
const WARN_EVERY: Duration = Duration::from_secs(10);

pub(crate) struct Courier {
    exporter: opentelemetry_otlp::SpanExporter,
    delay: Duration,
    dropped: Counter,
    /// When it last warned, and how many spans had been dropped by then.
    warned: Option<(Instant, u64)>,
}

impl Courier {
    pub(crate) fn new(transport: Transport, runtime: &Handle, dropped: Counter) -> anyhow::Result<Self> {
        let builder = opentelemetry_otlp::SpanExporter::builder();
        let exporter = match transport {
            Transport::Http => builder.with_http().build()?,
            Transport::Grpc(tls) => {
                let _inside = runtime.enter();
                tls.into_iter().fold(builder.with_tonic(), WithTonicConfig::with_tls_config).build()?
            }
        };
        let delay_ms = variable("OTEL_BSP_SCHEDULE_DELAY").and_then(|delay| delay.parse().ok()).unwrap_or(1000);
        Ok(Self { exporter, delay: Duration::from_millis(delay_ms), dropped, warned: None })
    }

    /// Exports until `stop` closes, and then what is left.
    pub(crate) fn run(mut self, queue: &Receiver<(&'static str, Span)>, stop: &Receiver<()>) {
        let mut is_last = false;
        while !is_last {
            is_last = stop.recv_timeout(self.delay) != Err(RecvTimeoutError::Timeout);
            while self.export(queue) == BATCH_SPANS {}
        }
    }

    /// Returns how many spans it took.
    fn export(&mut self, queue: &Receiver<(&'static str, Span)>) -> usize {
        let (mut by_service, scope) = (BTreeMap::<_, Vec<_>>::new(), InstrumentationScope::builder("throng").build());
        for (service, span) in queue.try_iter().take(BATCH_SPANS) {
            by_service.entry(service).or_default().push(span_data(span, &scope));
        }
        let (count, mut cause) = (by_service.values().map(Vec::len).sum(), None);
        for (service, batch) in by_service {
            self.exporter.set_resource(&crate::resource(service));
            let spans = batch.len() as u64;
            if let Err(error) = futures_executor::block_on(self.exporter.export(batch)) {
                self.dropped.inc_by(spans);
                cause = Some(error.to_string());
            }
        }
        let (total, before) = (self.dropped.get(), self.warned.map_or(0, |(_, total)| total));
        if total > before && self.warned.is_none_or(|(at, _)| at.elapsed() >= WARN_EVERY) {
            let cause = cause.as_deref().unwrap_or("it is too slow");
            tracing::warn!(spans = total - before, cause, "the OTLP collector has missed spans");
            self.warned = Some((Instant::now(), total));
        }
        count
    }
}

fn context(trace: Trace) -> SpanContext {
    let id = u128::from(trace.high) << 64 | u128::from(trace.low);
    SpanContext::new(id.into(), trace.parent.into(), TraceFlags::SAMPLED, false, TraceState::NONE)
}

fn span_data(mut span: Span, scope: &InstrumentationScope) -> SpanData {
    let time = |time_us| SystemTime::UNIX_EPOCH + Duration::from_micros(time_us);
    // As text, since an id may not fit a signed number.
    span.attributes.extend(span.character.map(|id| KeyValue::new("throng.character", id.to_string())));
    let mut links = SpanLinks::default();
    links.links.extend(span.link.map(context).map(Link::with_context));
    let calls_store = span.attributes.first().is_some_and(|first| first.key.as_str().starts_with("db."));
    SpanData {
        span_context: context(span.inside()),
        parent_span_id: span.trace.parent.into(),
        parent_span_is_remote: false,
        span_kind: if calls_store { SpanKind::Client } else { SpanKind::Internal },
        name: span.name,
        start_time: time(span.time_us.start),
        end_time: time(span.time_us.end.max(span.time_us.start)),
        attributes: span.attributes,
        dropped_attributes_count: 0,
        events: Default::default(),
        links,
        status: span.failure.map_or(Status::Unset, Status::error),
        instrumentation_scope: scope.clone(),
    }
}
