//! This file decides which moves, logins and failovers are traced, and makes the gateway's spans.

use crate::rate_limit::{Rate, RateLimiter};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use throng_domain::{CharacterId, Duration, Epoch, SpanRecord, Trace, WorldTime, micros};
use throng_netcode::TraceContext;
use throng_runtime::{Span, Tracer};

/// All clients together may ask for 2,000 traces a second.
const ASKED_RATE: Rate = Rate::new(Duration::from_micros(500), 2000);
/// A host that dies fails over thousands of characters at once, and a few of them tell the story.
const FAILOVER_RATE: Rate = Rate::new(Duration::from_millis(100), 20);

pub(crate) struct Traces {
    tracer: Tracer,
    /// The share of packets to trace unasked.
    share: f64,
    rng: SmallRng,
    asked_limit: RateLimiter,
    failover_limit: RateLimiter,
    /// These spans end once the shell has sent what they are about.
    open: Vec<Span>,
}

impl Traces {
    pub(crate) fn new(tracer: Tracer, share: f64, seed: u64) -> Self {
        Self {
            share: if tracer.is_exporting() { share } else { 0.0 },
            tracer,
            rng: SmallRng::seed_from_u64(seed),
            asked_limit: RateLimiter::default(),
            failover_limit: RateLimiter::default(),
            open: Vec::new(),
        }
    }

    fn new_trace(&mut self) -> Trace {
        Trace::seeded(self.rng.random())
    }

    /// The trace of a packet of moves, if it is to have one. `asked` is its client's wish.
    pub(crate) fn sample_packet(
        &mut self,
        now: WorldTime,
        character: CharacterId,
        asked: Option<&TraceContext>,
        is_watched: bool,
    ) -> Option<Trace> {
        let asked = asked
            .map(Trace::from_context)
            .filter(|trace| trace.high | trace.low != 0 && trace.parent != 0);
        // A watched character gets the gateway's own trace, because the console needs the root
        // span, and a client does not send its root span here.
        let trace = match asked {
            Some(trace) if !is_watched && self.asked_limit.allows(now, ASKED_RATE) => trace,
            _ if is_watched || (self.share > 0.0 && self.rng.random_bool(self.share)) => Trace {
                is_watched,
                began_at: Some(now),
                ..self.new_trace()
            },
            _ => return None,
        };
        self.finish(Span::child(trace, "gateway", now..now).about(character));
        Some(trace)
    }

    /// Notes that the answer to a traced move is on its way to the client.
    pub(crate) fn note_delivery(
        &mut self,
        now: WorldTime,
        character: CharacterId,
        trace: Trace,
        bytes: usize,
    ) {
        let deliver = Span::child(trace, "deliver", now..now).about(character);
        self.finish(deliver.with("throng.bytes", bytes as i64));
        if let Some(began_at) = trace.began_at {
            self.finish(Span::root(trace, "move", began_at..now).about(character));
        }
    }

    /// The span that lasts from a greeting to the first snapshot.
    pub(crate) fn session_span(
        &mut self,
        now: WorldTime,
        character: CharacterId,
        epoch: Epoch,
    ) -> Option<Span> {
        if !self.tracer.is_exporting() {
            return None;
        }
        let span = match epoch.resume {
            0 => Span::child(Trace::of_login(character, epoch.login), "admit", now..now),
            resumes => Span::root(self.new_trace(), "resume", now..now)
                .with("throng.resumes", i64::from(resumes)),
        };
        Some(span.about(character))
    }

    /// The span that lasts from the lost host's last snapshot to the next host's first.
    pub(crate) fn failover_span(
        &mut self,
        now: WorldTime,
        character: CharacterId,
        heard_at: WorldTime,
    ) -> Option<Span> {
        if !self.failover_limit.allows(now, FAILOVER_RATE) {
            return None;
        }
        let span = Span::root(self.new_trace(), "failover", heard_at..now).about(character);
        tracing::info!(
            character = character.0,
            silent_ms = micros(now - heard_at) / 1000,
            trace_id = span.trace.id(),
            "failing a character over"
        );
        let silence = Span::child(span.inside(), "silence", heard_at..now);
        self.tracer.emit(silence.about(character));
        Some(span)
    }

    /// Has `span` end at the next call to [`Self::end_spans`].
    pub(crate) fn finish(&mut self, span: Span) {
        self.open.push(span);
    }

    /// Ends and exports the open spans. Those of watched characters are also passed to `keep`.
    pub(crate) fn end_spans(
        &mut self,
        clock: impl Fn() -> WorldTime,
        mut keep: impl FnMut(SpanRecord),
    ) {
        for span in self.open.drain(..) {
            if let Some(record) = self.tracer.emit(span.ending(clock())) {
                keep(record);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: WorldTime = WorldTime::from_unix_secs(100);
    const CHARACTER: CharacterId = CharacterId(1);

    #[test]
    fn clients_get_2000_traces_at_once() {
        let mut traces = Traces::new(Tracer::default(), 0.0, 0);
        let asked = Trace::seeded([1, 2]).to_context();
        let sampled =
            (0..3000).filter_map(|_| traces.sample_packet(NOW, CHARACTER, Some(&asked), false));
        assert_eq!(sampled.count(), 2000);
    }

    #[test]
    fn a_watched_move_has_its_spans_kept_with_the_root() {
        let mut traces = Traces::new(Tracer::default(), 0.0, 0);
        let trace = traces.sample_packet(NOW, CHARACTER, None, true).unwrap();
        traces.note_delivery(NOW, CHARACTER, trace, 10);
        let mut names = Vec::new();
        traces.end_spans(|| NOW, |span| names.push(span.name));
        assert_eq!(names, ["gateway", "deliver", "move"]);
    }
}
