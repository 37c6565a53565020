//! A bot plays through a real client, and measures what that client experiences.

use super::cheat::{Cheat, CheatKind};
use super::context::BotContext;
use super::move_traces::MoveTracer;
use super::passenger::Passenger;
use super::shooter::Shooter;
use super::watcher::{WATCH_M, Watcher};
use crate::behaviour::scenario::Steering;
use crate::network::link::Link;
use crate::stats::counters::{Measurements, SessionStats, Stats, Track};
use std::net::SocketAddr;
use throng_client::{
    Client, DialError, Disconnect, Event, Input, Options, Reason, TicketError, Transmit, Vec3,
};

/// 30 frames a second, each of which is one move and one packet.
pub(crate) const FRAME_US: u64 = 33_333;
/// A watcher simulates proxies from this far, so that their smoothing has settled when they are
/// measured.
const SIMULATE_M: f64 = WATCH_M + 10.0;
/// Any other bot simulates those that it may touch or sit on, since it moves by where it draws them.
const TOUCH_M: f64 = 5.0;

/// Everything that a worker needs to start a bot.
pub(crate) struct BotSpec {
    pub(crate) character: u64,
    pub(crate) ticket: Vec<u8>,
    pub(crate) steering: Steering,
    pub(crate) cheat: Option<CheatKind>,
    pub(crate) link: Link,
    pub(crate) is_watcher: bool,
    pub(crate) is_shooter: bool,
    pub(crate) is_piled: bool,
    pub(crate) passenger: Option<Passenger>,
    /// When its ticket was due to be asked for.
    pub(crate) asked_at_us: u64,
}

pub(crate) struct Bot {
    character: u64,
    pub(crate) client: Client,
    steering: Steering,
    cheat: Option<Cheat>,
    shooter: Option<Shooter>,
    passenger: Option<Passenger>,
    is_piled: bool,
    /// A watcher simulates its proxies, and compares them with where their owners have been.
    is_watcher: bool,
    asked_at_us: u64,
    /// Where the bot joined. None until it has.
    first_feet: Option<Vec3>,
    snapshot_at_us: Option<u64>,
    pub(crate) needs_new_port: bool,
    /// Why its last WebTransport or WebSocket connection failed.
    pub(crate) connection_failure: Option<String>,
    move_tracer: MoveTracer,
}

fn refusal_label(cause: &Disconnect) -> &'static str {
    match cause {
        Disconnect::NeverConnected(DialError::Denied) => "denied",
        Disconnect::Goodbye(reason) => reason.label(),
        _ => "no_answer",
    }
}

impl Bot {
    pub(crate) fn new(
        now_us: u64,
        spec: BotSpec,
        context: &BotContext,
    ) -> Result<Self, TicketError> {
        let cheat = spec.cheat.map(Cheat::new);
        let mut options = Options::default();
        options.shared_levels = Some(context.pushed_levels.clone());
        options.custom_modes.clone_from(&context.modes);
        options.simulate_proxies =
            spec.is_watcher || spec.passenger.is_some() || context.world().has_contact();
        options.max_visible = context.max_visible.into();
        // A shooter's nearest target may be at any distance, and so may a far proxy.
        if !(spec.is_shooter || spec.is_watcher && context.has_far_proxies) {
            options.simulation_distance_m = if spec.is_watcher { SIMULATE_M } else { TOUCH_M };
        }
        let clock_us = cheat
            .as_ref()
            .map_or(now_us, |cheat| cheat.clock_us(now_us));
        let client = Client::new(context.world(), &spec.ticket, clock_us, &options)?;
        Ok(Self {
            character: spec.character,
            client,
            steering: spec.steering,
            cheat,
            shooter: spec.is_shooter.then(Shooter::default),
            passenger: spec.passenger,
            is_piled: spec.is_piled,
            is_watcher: spec.is_watcher,
            asked_at_us: spec.asked_at_us,
            first_feet: None,
            snapshot_at_us: None,
            needs_new_port: false,
            connection_failure: None,
            move_tracer: MoveTracer::new(),
        })
    }

    fn clock_us(&self, now_us: u64) -> u64 {
        self.cheat
            .as_ref()
            .map_or(now_us, |cheat| cheat.clock_us(now_us))
    }

    /// A cheater causes its own corrections and delays, so they are kept out of the figures.
    fn is_honest(&self) -> bool {
        self.cheat
            .as_ref()
            .is_none_or(|cheat| cheat.kind == CheatKind::Honest)
    }

    pub(crate) fn receive(
        &mut self,
        now_us: u64,
        from: SocketAddr,
        datagram: &mut [u8],
        context: &BotContext,
        stats: &mut Stats,
        transmit: &mut Transmit,
    ) {
        let snapshots = self.client.snapshots();
        // Late repeats of the handshake are the usual reason for the client to reject a datagram.
        _ = self
            .client
            .receive(self.clock_us(now_us), from, datagram, transmit);
        if self.client.snapshots() > snapshots {
            self.measure_gap(now_us, &mut stats.measurements);
            stats.measurements.snapshots += 1;
            stats.measurements.visible += self.client.proxies().len() as u64;
        }
        self.read_events(now_us, context, stats);
    }

    fn measure_gap(&mut self, now_us: u64, measurements: &mut Measurements) {
        if let Some(last_us) = self.snapshot_at_us.replace(now_us) {
            measurements
                .snapshot_gap_ms
                .record(now_us.saturating_sub(last_us));
        }
    }

    /// Runs the frame that was due at `due_us`.
    pub(crate) fn frame(
        &mut self,
        due_us: u64,
        context: &BotContext,
        stats: &mut Stats,
        transmit: &mut Transmit,
    ) {
        let input = self.client.owner().map_or(Input::default(), |owner| {
            self.steering.steer(due_us, self.client.world(), owner)
        });
        if let Some(cheat) = &self.cheat {
            cheat.before_frame(&mut self.client, FRAME_US as f64 / 1e6);
        }
        let moves_before = self.client.moves();
        let clock_us = self.clock_us(due_us);
        let update = |client: &mut Client| client.update(clock_us, input, transmit);
        let traced = self
            .move_tracer
            .frame(&context.tracing, due_us, &mut self.client, update);
        self.read_events(due_us, context, stats);
        if !self.client.is_playing() {
            return;
        }
        let Some(owner) = self.client.owner() else {
            return;
        };
        let measurements = &mut stats.measurements;
        let moves = self.client.moves() - moves_before;
        measurements.moves += moves;
        if owner.platform.is_some() {
            measurements.riding_moves += moves;
        }
        measurements.traced_moves += u64::from(traced.is_some());
        if self.is_honest()
            && let Some(mut history) = context.history(self.character)
        {
            history.push(due_us, owner.feet);
            if let Some(traced) = traced {
                history.unseen.push_back(traced);
            }
        }
        if self.is_watcher {
            let watcher = Watcher {
                now_us: due_us,
                character: self.character,
                eye: owner.feet,
                client: &self.client,
                context,
            };
            watcher.measure(measurements);
        }
        if let Some(passenger) = &mut self.passenger {
            passenger.frame(due_us, self.character, &self.client, context, measurements);
        }
        if let Some(shooter) = &mut self.shooter {
            shooter.frame(due_us, &mut self.client, measurements);
        }
    }

    fn read_events(&mut self, now_us: u64, context: &BotContext, stats: &mut Stats) {
        let Stats {
            sessions,
            measurements,
        } = stats;
        let is_honest = self.is_honest();
        let mut was_corrected = false;
        while let Some(event) = self.client.poll_event() {
            match event {
                Event::Joined => {
                    sessions.playing += 1;
                    sessions
                        .join_ms
                        .record(now_us.saturating_sub(self.asked_at_us));
                    self.first_feet = self.client.confirmed_feet();
                }
                Event::Disconnected(cause) if self.first_feet.is_none() => {
                    let text = match (&cause, &self.connection_failure) {
                        (Disconnect::NeverConnected(DialError::NoAnswer(_)), Some(failure)) => {
                            failure.clone()
                        }
                        _ => cause.to_string(),
                    };
                    sessions.record_refusal(refusal_label(&cause), text);
                }
                Event::Disconnected(cause) => {
                    *sessions.failures.entry(cause.to_string()).or_default() += 1;
                    sessions.playing -= 1;
                    sessions.disconnects += 1;
                }
                Event::Corrected {
                    reason: Reason::Respawn,
                    ..
                } => measurements.respawns += 1,
                Event::Corrected { .. } if !is_honest => was_corrected = true,
                Event::Corrected { reason, from, to }
                    if !reason.is_relocation() || reason == Reason::Level =>
                {
                    *measurements
                        .corrections
                        .entry(reason.label().to_owned())
                        .or_default() += 1;
                    measurements.rollback_m_max =
                        measurements.rollback_m_max.max(from.distance(to));
                }
                Event::Answered { sent_at_us } => {
                    if is_honest {
                        measurements
                            .ack_ms
                            .record(now_us.saturating_sub(sent_at_us));
                    }
                    self.move_tracer
                        .answered(&context.tracing, now_us, self.character, sent_at_us);
                }
                Event::LinkMeasured(quality) if is_honest => {
                    measurements.rtt_ms.record(quality.round_trip_us.into())
                }
                Event::Message(message) => {
                    if let Some(shooter) = &mut self.shooter {
                        shooter.on_message(now_us, &message, measurements);
                    }
                }
                Event::LevelChanged { .. } => {
                    if let Some(level) = self.client.level() {
                        context.set_world(level.clone());
                    }
                    if self.client.world().has_contact() {
                        self.client.start_simulating_proxies();
                    }
                }
                Event::Disappeared { .. } => measurements.disappearances += 1,
                Event::HandedOff => measurements.handoffs += 1,
                Event::Resumed => measurements.resumes += 1,
                Event::NeedsNewPort => self.needs_new_port = true,
                _ => {}
            }
        }
        if let Some(cheat) = &mut self.cheat {
            cheat.measure(now_us, &self.client, was_corrected, measurements);
        }
    }

    /// Returns the bot's first and last position, if it was playing.
    pub(crate) fn log_out(
        mut self,
        now_us: u64,
        context: &BotContext,
        stats: &mut Stats,
        transmit: &mut Transmit,
    ) -> Option<Track> {
        self.move_tracer
            .give_up(&context.tracing, now_us, self.character);
        if let Some(mut history) = context.history(self.character) {
            history.clear();
        }
        let carrier = self.client.seat().map(|seat| seat.carrier);
        let visible = self.client.proxies().len();
        let was_playing = self.client.is_playing();
        self.client.disconnect(self.clock_us(now_us), transmit);
        if !was_playing {
            return None;
        }
        // A gap that is still open would otherwise go unreported.
        self.measure_gap(now_us, &mut stats.measurements);
        let [first, last] = [self.first_feet?, self.client.owner()?.feet]
            .map(|feet| ((feet * 1e3).round() / 1e3).to_array());
        Some(Track {
            character: self.character,
            first,
            last,
            carrier,
            visible,
            is_piled: self.is_piled,
        })
    }

    /// Counts the bot as refused, if it is still waiting to join.
    pub(crate) fn give_up_joining(&self, sessions: &mut SessionStats) {
        let gateways = self.client.gateways();
        if self.first_feet.is_none() && !gateways.is_empty() {
            sessions.record_refusal(
                "unfinished",
                format!("it had not joined through {gateways:?} by the end"),
            );
        }
    }
}
