//! Bots trace a share of their moves. This file emits the client-side spans: the move, its answer,
//! and its arrival at a watcher.

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use std::collections::VecDeque;
use std::ops::Range;
use throng_client::Client;
use throng_domain::{CharacterId, Trace, WorldTime};
use throng_runtime::{Span, Tracer};

/// A move that is neither answered nor seen within this time is given up.
const TIMEOUT_US: u64 = 5_000_000;
/// Slack for poses, whose position is rounded to a centimetre and taken back by up to 4 ms.
const ROUNDING_US: u64 = 8192;

/// Where spans go, and how many moves are traced. All methods take times on the run's clock.
#[derive(Clone)]
pub(crate) struct TraceSettings {
    pub(crate) tracer: Tracer,
    pub(crate) share: f64,
    /// The Unix time at which the run's clock stood at zero.
    pub(crate) started_unix_us: u64,
}

impl TraceSettings {
    fn emit(&self, span: Span, character: u64) {
        self.tracer.emit(span.about(CharacterId(character)));
    }

    fn world_time(&self, run_time_us: Range<u64>) -> Range<WorldTime> {
        let convert = |time_us| WorldTime::from_micros(self.started_unix_us + time_us);
        convert(run_time_us.start)..convert(run_time_us.end)
    }

    /// Emits a span for each move in `unseen` that `watcher` has now received. Its pose of
    /// `character` is stamped `world_us`, and shows where that bot was at `placed_us`. The stamp
    /// alone would not do: it is later than the pose's last move, by the owner's round trip.
    pub(crate) fn seen(
        &self,
        now_us: u64,
        watcher: u64,
        character: u64,
        world_us: u64,
        placed_us: u64,
        unseen: &mut VecDeque<TracedMove>,
    ) {
        let is_shown = |traced: &mut TracedMove| {
            traced.world_us < world_us + ROUNDING_US && traced.due_us < placed_us + ROUNDING_US
        };
        while let Some(traced) = unseen.pop_front_if(is_shown) {
            let span = Span::child(
                traced.trace,
                "watcher",
                self.world_time(traced.due_us..now_us),
            );
            self.emit(span.with("throng.watcher", watcher.to_string()), character);
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct TracedMove {
    trace: Trace,
    due_us: u64,
    world_us: u64,
}

impl TracedMove {
    pub(crate) fn is_stale(&self, now_us: u64) -> bool {
        now_us > self.due_us + TIMEOUT_US
    }
}

/// One bot's traced moves.
pub(crate) struct MoveTracer {
    rng: SmallRng,
    unanswered: VecDeque<TracedMove>,
}

impl MoveTracer {
    pub(crate) fn new() -> Self {
        // Not from the run's seed: two runs must not share trace ids.
        Self {
            rng: SmallRng::from_rng(&mut rand::rng()),
            unanswered: VecDeque::new(),
        }
    }

    /// Runs a frame of `client` by `update`, and traces its packet now and then.
    pub(crate) fn frame(
        &mut self,
        tracing: &TraceSettings,
        due_us: u64,
        client: &mut Client,
        update: impl FnOnce(&mut Client),
    ) -> Option<TracedMove> {
        let is_traced =
            tracing.share > 0.0 && client.is_playing() && self.rng.random_bool(tracing.share);
        let trace = is_traced.then(|| Trace::seeded(self.rng.random()));
        if let Some(trace) = trace {
            client.trace_next_packet(trace.to_context());
        }
        update(client);
        let traced = TracedMove {
            trace: trace?,
            due_us,
            world_us: client.world_time_us()?,
        };
        self.unanswered.push_back(traced);
        Some(traced)
    }

    pub(crate) fn answered(
        &mut self,
        tracing: &TraceSettings,
        now_us: u64,
        character: u64,
        sent_at_us: u64,
    ) {
        while let Some(TracedMove { trace, .. }) = self
            .unanswered
            .pop_front_if(|traced| traced.due_us <= sent_at_us)
        {
            tracing.emit(
                Span::root(trace, "move", tracing.world_time(sent_at_us..now_us)),
                character,
            );
            tracing.emit(
                Span::child(trace, "answer", tracing.world_time(now_us..now_us)),
                character,
            );
        }
    }

    /// The cluster's spans of a move need their root even if no answer comes.
    pub(crate) fn give_up(&mut self, tracing: &TraceSettings, now_us: u64, character: u64) {
        for TracedMove { trace, due_us, .. } in self.unanswered.drain(..) {
            let span = Span::root(trace, "move", tracing.world_time(due_us..now_us));
            tracing.emit(
                span.failing(Some("the session ended before the answer came")),
                character,
            );
        }
    }
}
