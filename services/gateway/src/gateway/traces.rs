//! Which moves and changes of owner are traced, and the gateway's spans of them.

use super::Gateway;
use crate::peer::Pace;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use throng_netcode::TraceContext;
use throng_ownership::Epoch;
use throng_rpc::cluster::Trace;
use throng_runtime::{Span, Tracer};

/// All clients together get 2,000 traces a second.
const US_PER_ASKED_TRACE: u64 = 500;
const ASKED_BURST: u64 = 2000;
/// A host that dies fails over thousands at once, and a few of them tell the story.
const US_PER_FAILOVER: u64 = 100_000;
const FAILOVER_BURST: u64 = 20;

pub(super) struct Traces {
    pub(super) tracer: Tracer,
    share: f64,
    rng: SmallRng,
    asked: Pace,
    failovers: Pace,
    /// They end when the shell has sent what they are about.
    open: Vec<Span>,
}

impl Traces {
    pub(super) fn new(tracer: Tracer, share: f64, seed: u64) -> Self {
        let (share, (asked, failovers, open)) = (
            if tracer.is_exporting() { share } else { 0.0 },
            Default::default(),
        );
        Self {
            tracer,
            share,
            rng: SmallRng::seed_from_u64(seed),
            asked,
            failovers,
            open,
        }
    }

    fn begin(&mut self) -> Trace {
        Trace::seeded(self.rng.random())
    }

    /// The trace of a packet of moves, if it is to have one. `asked` is its client's wish.
    pub(super) fn of_packet(
        &mut self,
        now_us: u64,
        character: u64,
        asked: Option<&TraceContext>,
        is_watched: bool,
    ) -> Option<Trace> {
        let asked = asked
            .map(Trace::from_context)
            .filter(|trace| trace.high | trace.low != 0 && trace.parent != 0);
        // The console needs the root span, and a client keeps its own to itself.
        let trace = match asked {
            Some(trace)
                if !is_watched && self.asked.allows(now_us, US_PER_ASKED_TRACE, ASKED_BURST) =>
            {
                trace
            }
            _ if is_watched || (self.share > 0.0 && self.rng.random_bool(self.share)) => Trace {
                is_watched,
                began_us: now_us,
                ..self.begin()
            },
            _ => return None,
        };
        self.open
            .push(Span::child(trace, "gateway", now_us..now_us).about(character));
        Some(trace)
    }

    /// Notes that the answer to a traced move is on its way to the client.
    pub(super) fn delivered(&mut self, now_us: u64, character: u64, trace: Trace, bytes: usize) {
        self.open.push(
            Span::child(trace, "deliver", now_us..now_us)
                .about(character)
                .with("throng.bytes", bytes as i64),
        );
        if trace.began_us > 0 {
            self.open
                .push(Span::root(trace, "move", trace.began_us..now_us).about(character));
        }
    }

    /// The span that lasts from a greeting to the first snapshot.
    pub(super) fn of_session(&mut self, now_us: u64, character: u64, epoch: Epoch) -> Option<Span> {
        let span = match epoch.resume {
            _ if !self.tracer.is_exporting() => return None,
            0 => Span::child(
                Trace::of_login(character, epoch.login),
                "admit",
                now_us..now_us,
            ),
            resumes => Span::root(self.begin(), "resume", now_us..now_us)
                .with("throng.resumes", i64::from(resumes)),
        };
        Some(span.about(character))
    }

    /// The span that lasts from the lost host's last snapshot to the next host's first.
    pub(super) fn of_failover(
        &mut self,
        now_us: u64,
        character: u64,
        heard_at_us: u64,
    ) -> Option<Span> {
        self.failovers
            .allows(now_us, US_PER_FAILOVER, FAILOVER_BURST)
            .then_some(())?;
        let span = Span::root(self.begin(), "failover", heard_at_us..now_us).about(character);
        let silent_ms = now_us.saturating_sub(heard_at_us) / 1000;
        tracing::info!(
            character,
            silent_ms,
            trace_id = span.trace.id(),
            "failing a character over"
        );
        self.tracer
            .emit(Span::child(span.inside(), "silence", heard_at_us..now_us).about(character));
        Some(span)
    }

    pub(super) fn finish(&mut self, span: Span) {
        self.open.push(span);
    }
}

impl Gateway {
    /// Call it once datagrams and batches have been sent.
    pub fn end_spans(&mut self, clock: impl Fn() -> u64) {
        for span in self.traces.open.drain(..) {
            if let Some(kept) = self.traces.tracer.emit(span.ending(clock()))
                && let Some(host) = self
                    .sessions
                    .get(&kept.character)
                    .and_then(|session| session.custody.host())
            {
                self.links.send_span(host, kept);
            }
        }
    }
}
