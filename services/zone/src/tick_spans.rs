//! The spans of one tick's traced moves.

use std::ops::Range;
use throng_authority::Finding;
use throng_ownership::ZoneId;
use throng_rpc::cluster::{self, Trace};
use throng_runtime::{Span, Tracer};

const SIMULATION: &str = "simulation";

#[derive(Default)]
pub(crate) struct TickSpans(Vec<Span>);

impl TickSpans {
    /// Notes a packet that waited until `time_us`, and was applied in it. It has no `finding` if it brought no news.
    pub(crate) fn applied(
        &mut self,
        character: u64,
        trace: Trace,
        time_us: Range<u64>,
        moves: u64,
        finding: Option<Finding>,
    ) {
        let span = |name, time_us| Span::child(trace, name, time_us).about(character);
        let verdict = span("verdict", time_us.end..time_us.end);
        let verdict = match finding {
            Some(Finding {
                error_m,
                verdict: word,
            }) => verdict
                .with("throng.verdict", word)
                .with("throng.error_m", (error_m * 1e3).round() / 1e3),
            None => verdict.with("throng.verdict", "stale"),
        };
        let queue = span("queue", trace.queued_us..time_us.start);
        self.0.extend([
            queue,
            span(SIMULATION, time_us).with("throng.moves", moves as i64),
            verdict,
        ]);
    }

    pub(crate) fn attached(&mut self, character: u64, trace: Trace, end_us: u64, inputs: usize) {
        let span = Span::child(trace, "attach", trace.queued_us..end_us).about(character);
        self.0
            .push(span.with("throng.replayed_inputs", inputs as i64));
    }

    pub(crate) fn answered(&mut self, character: u64, traces: &[Trace], time_us: Range<u64>) {
        self.0.extend(
            traces
                .iter()
                .map(|&trace| Span::child(trace, "snapshot", time_us.clone()).about(character)),
        );
    }

    /// Emits them, with a trace of the tick that they link to. Returns those for the host to keep.
    pub(crate) fn emit(
        self,
        tracer: &Tracer,
        zone: ZoneId,
        time_us: Range<u64>,
        events: usize,
        characters: usize,
    ) -> Vec<cluster::Span> {
        let Some(first) = self.0.first() else {
            return Vec::new();
        };
        let (tick, name) = (
            Trace::seeded([first.id, time_us.start]),
            format!("{},{}", zone.x, zone.z),
        );
        let root = Span::root(tick, "tick", time_us).with("throng.zone", name.clone());
        tracer.emit(
            root.with("throng.events", events as i64)
                .with("throng.characters", characters as i64),
        );
        let place = |span: Span| match &*span.name {
            SIMULATION | "attach" => Span {
                link: Some(tick),
                ..span
            }
            .with("throng.zone", name.clone()),
            _ => span,
        };
        self.0
            .into_iter()
            .filter_map(|span| tracer.emit(place(span)))
            .collect()
    }
}
