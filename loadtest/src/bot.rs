//! One bot: a real client, its steering, and what it measures.

use crate::cheat::{Cheat, Trick};
use crate::gun::Gun;
use crate::report::Track;
use crate::scenario::Steering;
use crate::tally::{Measures, Roll, Tally};
use crate::traces::Sampler;
use crate::worker::{FRAME_US, Recruit, Shared};
use std::net::SocketAddr;
use throng_client::{
    Client, DialError, Disconnect, Event, Input, Options, Reason, TicketError, Transmit, Vec3,
};

/// Proxies are judged within this distance of a watching bot.
const WATCH_M: f64 = 30.0;

pub(crate) struct Bot {
    character: u64,
    pub(crate) client: Client,
    steering: Steering,
    cheat: Option<Cheat>,
    gun: Option<Gun>,
    /// It simulates its proxies, and compares them with their owners' trails.
    is_watcher: bool,
    asked_at_us: u64,
    first_feet: Option<Vec3>,
    snapshot_at_us: Option<u64>,
    pub(crate) needs_new_port: bool,
    sampler: Sampler,
}

fn refusal(cause: &Disconnect) -> &'static str {
    match cause {
        Disconnect::NeverConnected(DialError::Denied) => "denied",
        Disconnect::Goodbye(reason) => reason.label(),
        _ => "no_answer",
    }
}

impl Bot {
    pub(crate) fn new(now_us: u64, recruit: Recruit, shared: &Shared) -> Result<Self, TicketError> {
        let Recruit {
            character,
            ticket,
            steering,
            trick,
            is_watcher,
            asked_at_us,
            ..
        } = recruit;
        let (cheat, mut options) = (trick.map(Cheat::new), Options::default());
        options.simulate_proxies = is_watcher;
        let clock_us = cheat
            .as_ref()
            .map_or(now_us, |cheat| cheat.clock_us(now_us));
        let (client, sampler) = (
            Client::new(shared.world.clone(), &ticket, clock_us, &options)?,
            Sampler::new(),
        );
        let (first_feet, snapshot_at_us, needs_new_port) = Default::default();
        Ok(Self {
            character,
            client,
            steering,
            cheat,
            gun: recruit.is_armed.then(Gun::default),
            is_watcher,
            asked_at_us,
            first_feet,
            snapshot_at_us,
            needs_new_port,
            sampler,
        })
    }

    fn clock_us(&self, now_us: u64) -> u64 {
        self.cheat
            .as_ref()
            .map_or(now_us, |cheat| cheat.clock_us(now_us))
    }

    /// What a cheat feels is its own doing, and is kept out of the figures.
    fn is_honest(&self) -> bool {
        self.cheat
            .as_ref()
            .is_none_or(|cheat| cheat.trick == Trick::Honest)
    }

    pub(crate) fn receive(
        &mut self,
        now_us: u64,
        from: SocketAddr,
        datagram: &mut [u8],
        shared: &Shared,
        tally: &mut Tally,
        transmit: &mut Transmit,
    ) {
        let snapshots = self.client.snapshots();
        // Late repeats of the handshake are the usual reason to ignore one.
        _ = self
            .client
            .receive(self.clock_us(now_us), from, datagram, transmit);
        if self.client.snapshots() > snapshots {
            self.measure_gap(now_us, &mut tally.measures);
            tally.measures.snapshots += 1;
            tally.measures.visible += self.client.proxies().len() as u64;
        }
        self.read_events(now_us, shared, tally);
    }

    fn measure_gap(&mut self, now_us: u64, measures: &mut Measures) {
        if let Some(last_us) = self.snapshot_at_us.replace(now_us) {
            measures
                .snapshot_gap_ms
                .record(now_us.saturating_sub(last_us));
        }
    }

    /// Runs the frame that was due at `due_us`.
    pub(crate) fn frame(
        &mut self,
        due_us: u64,
        shared: &Shared,
        tally: &mut Tally,
        transmit: &mut Transmit,
    ) {
        let input = self.client.owner().map_or(Input::default(), |owner| {
            self.steering.steer(due_us, &shared.world, owner)
        });
        self.cheat
            .as_ref()
            .inspect(|cheat| cheat.before_frame(&mut self.client, FRAME_US as f64 / 1e6));
        let (moves, clock_us) = (self.client.moves(), self.clock_us(due_us));
        let update = |client: &mut Client| client.update(clock_us, input, transmit);
        let sampled = self
            .sampler
            .frame(&shared.sampling, due_us, &mut self.client, update);
        self.read_events(due_us, shared, tally);
        let Some(owner) = self.client.owner().filter(|_| self.client.is_playing()) else {
            return;
        };
        let (measures, moves) = (&mut tally.measures, self.client.moves() - moves);
        measures.moves += moves;
        measures.riding_moves += if owner.platform.is_some() { moves } else { 0 };
        measures.traced_moves += u64::from(sampled.is_some());
        if let Some(mut trail) = shared.trail(self.character).filter(|_| self.is_honest()) {
            trail.push(due_us, owner.feet);
            trail.unseen.extend(sampled);
        }
        if self.is_watcher {
            self.judge_proxies(due_us, owner.feet, shared, measures);
        }
        self.gun
            .iter_mut()
            .for_each(|gun| gun.frame(due_us, &mut self.client, measures));
    }

    fn judge_proxies(&self, now_us: u64, eye: Vec3, shared: &Shared, measures: &mut Measures) {
        for (character, proxy) in self.client.proxies() {
            let is_near = proxy.feet().distance(eye) <= WATCH_M;
            let is_wanted = is_near || shared.sampling.share > 0.0;
            let Some(mut trail) = is_wanted.then(|| shared.trail(character)).flatten() else {
                continue;
            };
            if !trail.unseen.is_empty()
                && let Some((_, placed_us)) = trail.nearest(proxy.received_feet())
            {
                let world_us = proxy.received_time_us();
                shared.sampling.seen(
                    now_us,
                    self.character,
                    character,
                    world_us,
                    placed_us,
                    &mut trail.unseen,
                );
            }
            if let Some((error_m, at_us)) = is_near.then(|| trail.nearest(proxy.feet())).flatten() {
                measures.proxy_error_m.record((error_m * 1e6) as u64);
                measures.proxy_delay_ms.record(now_us.saturating_sub(at_us));
            }
        }
    }

    fn read_events(&mut self, now_us: u64, shared: &Shared, Tally { roll, measures }: &mut Tally) {
        let (is_honest, mut was_corrected) = (self.is_honest(), false);
        while let Some(event) = self.client.poll_event() {
            match event {
                Event::Joined => {
                    roll.playing += 1;
                    roll.join_ms.record(now_us.saturating_sub(self.asked_at_us));
                    self.first_feet = self.client.confirmed_feet();
                }
                Event::Disconnected(cause) if self.first_feet.is_none() => {
                    roll.refuse(refusal(&cause), cause.to_string())
                }
                Event::Disconnected(cause) => {
                    *roll.failures.entry(cause.to_string()).or_default() += 1;
                    (roll.playing, roll.disconnects) = (roll.playing - 1, roll.disconnects + 1);
                }
                Event::Corrected {
                    reason: Reason::Respawn,
                    ..
                } => measures.respawns += 1,
                Event::Corrected { .. } if !is_honest => was_corrected = true,
                Event::Corrected { reason, from, to } if !reason.is_relocation() => {
                    *measures
                        .corrections
                        .entry(reason.label().to_owned())
                        .or_default() += 1;
                    measures.rollback_m_max = measures.rollback_m_max.max(from.distance(to));
                }
                Event::Answered { sent_at_us } => {
                    measures
                        .ack_ms
                        .record_many(now_us.saturating_sub(sent_at_us), is_honest.into());
                    self.sampler
                        .answered(&shared.sampling, now_us, self.character, sent_at_us);
                }
                Event::LinkMeasured(quality) if is_honest => {
                    measures.rtt_ms.record(quality.round_trip_us.into())
                }
                Event::Message(message) => self
                    .gun
                    .iter_mut()
                    .for_each(|gun| gun.hear(now_us, &message, measures)),
                Event::HandedOff => measures.handoffs += 1,
                Event::Resumed => measures.resumes += 1,
                Event::NeedsNewPort => self.needs_new_port = true,
                _ => {}
            }
        }
        self.cheat
            .iter_mut()
            .for_each(|cheat| cheat.measure(now_us, &self.client, was_corrected, measures));
    }

    /// Returns where it has been, if it was playing.
    pub(crate) fn log_out(
        mut self,
        now_us: u64,
        shared: &Shared,
        tally: &mut Tally,
        transmit: &mut Transmit,
    ) -> Option<Track> {
        self.sampler
            .give_up(&shared.sampling, now_us, self.character);
        shared
            .trail(self.character)
            .into_iter()
            .for_each(|mut trail| *trail = Default::default());
        let was_playing = self.client.is_playing();
        self.client.disconnect(self.clock_us(now_us), transmit);
        was_playing.then_some(())?;
        // A gap that is still open would otherwise go unreported.
        self.measure_gap(now_us, &mut tally.measures);
        let [first, last] = [self.first_feet?, self.client.owner()?.feet]
            .map(|feet| ((feet * 1e3).round() / 1e3).to_array());
        Some(Track {
            character: self.character,
            first,
            last,
        })
    }

    /// Counts it as refused, if it is still waiting to join.
    pub(crate) fn give_up_joining(&self, roll: &mut Roll) {
        let gateways = self.client.gateways();
        if self.first_feet.is_none() && !gateways.is_empty() {
            roll.refuse(
                "unfinished",
                format!("it had not joined through {gateways:?} by the end"),
            );
        }
    }
}
