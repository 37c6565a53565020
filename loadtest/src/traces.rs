//! The ends of a traced move: its sending, its answer, and its arrival at a watcher.

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use std::collections::VecDeque;
use throng_client::Client;
use throng_rpc::cluster::Trace;
use throng_runtime::{Span, Tracer};

/// A move that is neither answered nor seen within this time is given up.
const PATIENCE_US: u64 = 5_000_000;
/// A pose's place is rounded to a centimetre, and taken back by up to 4 ms.
const ROUNDING_US: u64 = 8192;

/// Times are on the run's own clock.
#[derive(Clone)]
pub(crate) struct Sampling {
    pub(crate) tracer: Tracer,
    pub(crate) share: f64,
    /// The Unix time at which that clock stood at zero.
    pub(crate) epoch_us: u64,
}

impl Sampling {
    fn emit(&self, mut span: Span, character: u64) {
        span.time_us = self.epoch_us + span.time_us.start..self.epoch_us + span.time_us.end;
        self.tracer.emit(span.about(character));
    }

    /// Notes that `watcher` has a pose of `character` with the time `world_us`, in the place that it had at `placed_us`.
    /// The time alone would not do: it is later than that of the pose's last move, by the owner's round trip.
    pub(crate) fn seen(
        &self,
        now_us: u64,
        watcher: u64,
        character: u64,
        world_us: u64,
        placed_us: u64,
        unseen: &mut VecDeque<Sampled>,
    ) {
        let is_shown = |sampled: &mut Sampled| {
            sampled.world_us < world_us + ROUNDING_US && sampled.due_us < placed_us + ROUNDING_US
        };
        while let Some(sampled) = unseen.pop_front_if(is_shown) {
            let span = Span::child(sampled.trace, "watcher", sampled.due_us..now_us);
            self.emit(span.with("throng.watcher", watcher.to_string()), character);
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Sampled {
    trace: Trace,
    due_us: u64,
    world_us: u64,
}

impl Sampled {
    pub(crate) fn is_stale(&self, now_us: u64) -> bool {
        now_us > self.due_us + PATIENCE_US
    }
}

/// One bot's traced moves.
pub(crate) struct Sampler {
    rng: SmallRng,
    unanswered: VecDeque<Sampled>,
}

impl Sampler {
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
        sampling: &Sampling,
        due_us: u64,
        client: &mut Client,
        update: impl FnOnce(&mut Client),
    ) -> Option<Sampled> {
        let is_sampled =
            sampling.share > 0.0 && client.is_playing() && self.rng.random_bool(sampling.share);
        let trace = is_sampled.then(|| Trace::seeded(self.rng.random()));
        trace.inspect(|trace| client.trace_next_packet(trace.to_context()));
        update(client);
        let sampled = Sampled {
            trace: trace?,
            due_us,
            world_us: client.world_time_us()?,
        };
        Some(*self.unanswered.push_back_mut(sampled))
    }

    pub(crate) fn answered(
        &mut self,
        sampling: &Sampling,
        now_us: u64,
        character: u64,
        sent_at_us: u64,
    ) {
        while let Some(Sampled { trace, .. }) = self
            .unanswered
            .pop_front_if(|sampled| sampled.due_us <= sent_at_us)
        {
            sampling.emit(Span::root(trace, "move", sent_at_us..now_us), character);
            sampling.emit(Span::child(trace, "answer", now_us..now_us), character);
        }
    }

    /// The cluster's spans of a move need their root even if no answer comes.
    pub(crate) fn give_up(&mut self, sampling: &Sampling, now_us: u64, character: u64) {
        for Sampled { trace, due_us, .. } in self.unanswered.drain(..) {
            let span = Span::root(trace, "move", due_us..now_us);
            sampling.emit(
                span.failing(Some("the session ended before the answer came")),
                character,
            );
        }
    }
}
