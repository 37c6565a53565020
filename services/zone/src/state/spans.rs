//! Collects the spans of the traced moves and attaches that one tick answers.

use std::ops::Range;
use throng_authority::CheckResult;
use throng_domain::{CharacterId, SpanRecord, Trace, WorldTime, ZoneId};
use throng_runtime::{Span, Tracer};

const SIMULATION: &str = "simulation";
const ATTACH: &str = "attach";

#[derive(Default)]
pub(crate) struct TickSpans(Vec<Span>);

impl TickSpans {
    /// Notes a packet of moves that was applied during `time`. It has no `check` if all of its
    /// moves had been applied before.
    pub(crate) fn applied(
        &mut self,
        character: CharacterId,
        trace: Trace,
        time: Range<WorldTime>,
        moves: u64,
        check: Option<CheckResult>,
    ) {
        let span = |name, time| Span::child(trace, name, time).about(character);
        let verdict = span("verdict", time.end..time.end);
        let verdict = match check {
            Some(check) => verdict
                .with("throng.verdict", check.verdict)
                .with("throng.error_m", (check.error_m * 1e3).round() / 1e3),
            None => verdict.with("throng.verdict", "stale"),
        };
        self.0.push(span("queue", trace.queued_at..time.start));
        self.0
            .push(span(SIMULATION, time).with("throng.moves", moves as i64));
        self.0.push(verdict);
    }

    pub(crate) fn attached(
        &mut self,
        character: CharacterId,
        trace: Trace,
        end: WorldTime,
        replayed_inputs: usize,
    ) {
        let span = Span::child(trace, ATTACH, trace.queued_at..end).about(character);
        self.0
            .push(span.with("throng.replayed_inputs", replayed_inputs as i64));
    }

    /// Notes that the snapshot which answers these moves was written during `time`.
    pub(crate) fn answered(
        &mut self,
        character: CharacterId,
        traces: &[Trace],
        time: Range<WorldTime>,
    ) {
        for &trace in traces {
            self.0
                .push(Span::child(trace, "snapshot", time.clone()).about(character));
        }
    }

    /// Emits the spans, and a trace of the tick that they link to. Returns those of watched
    /// characters, for the host to keep.
    pub(crate) fn emit(
        self,
        tracer: &Tracer,
        zone: ZoneId,
        time: Range<WorldTime>,
        messages: usize,
        characters: usize,
    ) -> Vec<SpanRecord> {
        let Some(first) = self.0.first() else {
            return Vec::new();
        };
        let tick_trace = Trace::seeded([first.id, time.start.as_micros()]);
        let zone_name = format!("{},{}", zone.x, zone.z);
        let tick_span = Span::root(tick_trace, "tick", time)
            .with("throng.zone", zone_name.clone())
            .with("throng.events", messages as i64)
            .with("throng.characters", characters as i64);
        tracer.emit(tick_span);

        let mut watched = Vec::new();
        for mut span in self.0 {
            if span.name == SIMULATION || span.name == ATTACH {
                span.link = Some(tick_trace);
                span = span.with("throng.zone", zone_name.clone());
            }
            if let Some(record) = tracer.emit(span) {
                watched.push(record);
            }
        }
        watched
    }
}
