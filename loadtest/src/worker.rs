//! One thread's bots, and their frames.

use crate::Link;
use crate::bot::Bot;
use crate::cheat::Trick;
use crate::ids::BotIds;
use crate::mailbox::Mailbox;
use crate::scenario::Steering;
use crate::tally::Tally;
use crate::traces::Sampling;
use crate::trail::{Trail, Trails};
use crate::wires::{Detours, Wires};
use cpu_time::ThreadTime;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::mpsc::{Receiver, TryRecvError};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};
use throng_client::World;

/// 30 frames a second, each of which is one move and one packet.
pub(crate) const FRAME_US: u64 = 33_333;
/// The thread takes a turn this often, instead of waking for each frame.
const PACE_US: u64 = 1000;
/// Late frames are made up, so that they count from when they were due, but not further back than this. A second of
/// frames with no socket read between them would look to a client like a dead gateway.
const MAX_BACKLOG_US: u64 = 500_000;
const READ_CPU_EVERY_US: u64 = 100_000;

/// A bot that is ready to connect.
pub(crate) struct Recruit {
    pub(crate) character: u64,
    pub(crate) ticket: Vec<u8>,
    pub(crate) steering: Steering,
    pub(crate) trick: Option<Trick>,
    pub(crate) link: Link,
    pub(crate) is_watcher: bool,
    pub(crate) is_armed: bool,
    /// When its ticket was due to be asked for.
    pub(crate) asked_at_us: u64,
}

pub(crate) enum Command {
    /// Empties a seat, and fills it if there is a recruit. Of several for one seat, the highest `turn` stands.
    Seat {
        seat: usize,
        turn: u32,
        recruit: Option<Box<Recruit>>,
    },
    Detour(Detours),
    Finish,
}

/// What the threads of one run share.
pub(crate) struct Shared {
    pub(crate) world: Arc<World>,
    pub(crate) ids: BotIds,
    pub(crate) trails: Trails,
    pub(crate) started: Instant,
    pub(crate) sampling: Sampling,
}

impl Shared {
    /// None for a character that is not one of this generator's bots.
    pub(crate) fn trail(&self, character: u64) -> Option<MutexGuard<'_, Trail>> {
        self.trails.of(self.ids.first_choice(character)?)
    }

    pub(crate) fn now_us(&self) -> u64 {
        self.started.elapsed().as_micros() as u64
    }
}

#[derive(Default)]
struct Seat {
    turn: u32,
    bot: Option<Bot>,
}

pub(crate) struct Worker {
    shared: Arc<Shared>,
    wires: Wires,
    seats: Vec<Seat>,
    /// When each seat's next frame is due.
    frames: BinaryHeap<Reverse<(u64, usize)>>,
    turned_at_us: u64,
    cpu_read: (u64, Duration),
}

impl Worker {
    pub(crate) fn new(shared: Arc<Shared>, seed: u64) -> Self {
        let (seats, frames, cpu_read) = Default::default();
        Self {
            wires: Wires::new(seed),
            seats,
            frames,
            turned_at_us: shared.now_us(),
            cpu_read,
            shared,
        }
    }

    /// Plays until it is told to finish, and then logs every bot out.
    pub(crate) fn run(
        mut self,
        commands: &Receiver<Command>,
        tally: &Mutex<Tally>,
    ) -> anyhow::Result<()> {
        let (tally, mut mailbox) = (|| tally.lock().expect("no holder panics"), Mailbox::new());
        loop {
            match commands.try_recv() {
                Ok(Command::Seat {
                    seat,
                    turn,
                    recruit,
                }) => self.reseat(seat, turn, recruit, &mut tally())?,
                Ok(Command::Detour(detours)) => self.wires.detours = detours,
                Ok(Command::Finish) | Err(TryRecvError::Disconnected) => break,
                Err(TryRecvError::Empty) => {
                    let rest_us =
                        (self.turned_at_us + PACE_US).saturating_sub(self.shared.now_us());
                    // Never none, so that the tally's reader gets its lock.
                    std::thread::sleep(Duration::from_micros(rest_us.max(1)));
                    self.turn(&mut mailbox, &mut tally())?;
                }
            }
        }
        let (now_us, mut tally) = (self.shared.now_us(), tally());
        tally.measures.socket_drops += self.wires.overflows();
        self.wires.hurry(|_| true);
        for (seat, bot) in self
            .seats
            .into_iter()
            .enumerate()
            .filter_map(|(seat, held)| Some((seat, held.bot?)))
        {
            bot.give_up_joining(&mut tally.roll);
            let track = bot.log_out(now_us, &self.shared, &mut tally, &mut |to, last| {
                self.wires.send_now(seat, to, last)
            });
            tally.roll.tracks.extend(track);
        }
        Ok(())
    }

    fn reseat(
        &mut self,
        seat: usize,
        turn: u32,
        recruit: Option<Box<Recruit>>,
        tally: &mut Tally,
    ) -> anyhow::Result<()> {
        let now_us = self.shared.now_us();
        for new in self.seats.len()..=seat {
            // Evenly over the period, whatever their number.
            let phase_us =
                ((new as f64 * std::f64::consts::GOLDEN_RATIO).fract() * FRAME_US as f64) as u64;
            self.frames
                .push(Reverse((now_us.next_multiple_of(FRAME_US) + phase_us, new)));
            self.seats.push(Seat::default());
        }
        let held = &mut self.seats[seat];
        if turn < held.turn {
            return Ok(());
        }
        held.turn = turn;
        if let Some(bot) = held.bot.take() {
            self.wires.hurry(|other| other == seat);
            let track = bot.log_out(now_us, &self.shared, tally, &mut |to, last| {
                self.wires.send_now(seat, to, last)
            });
            tally.roll.playing -= u64::from(track.is_some());
            self.wires.close(seat);
        }
        if let Some(recruit) = recruit {
            let link = recruit.link;
            self.wires.open(
                seat,
                link,
                held.bot
                    .insert(Bot::new(now_us, *recruit, &self.shared)?)
                    .client
                    .gateways()[0],
            )?;
        }
        Ok(())
    }

    fn turn(&mut self, mailbox: &mut Mailbox, tally: &mut Tally) -> anyhow::Result<()> {
        let now_us = self.shared.now_us();
        self.wires.release(now_us);
        self.run_frames(now_us, mailbox, tally)?;
        tally.measures.played_us +=
            tally.roll.playing * (now_us - std::mem::replace(&mut self.turned_at_us, now_us));
        self.wires.hand_in(&mut tally.measures);
        if now_us >= self.cpu_read.0 + READ_CPU_EVERY_US {
            let (_, before) = std::mem::replace(
                &mut self.cpu_read,
                (now_us, ThreadTime::try_now()?.as_duration()),
            );
            tally.measures.busy_us += (self.cpu_read.1 - before).as_micros() as u64;
        }
        Ok(())
    }

    fn run_frames(
        &mut self,
        until_us: u64,
        mailbox: &mut Mailbox,
        tally: &mut Tally,
    ) -> anyhow::Result<()> {
        while let Some(mut next) = self.frames.peek_mut().filter(|next| next.0.0 <= until_us) {
            let (Reverse((due_us, seat)), now_us) = (*next, self.shared.now_us());
            let skipped = (now_us - due_us).saturating_sub(MAX_BACKLOG_US) / FRAME_US;
            next.0.0 = due_us + (1 + skipped) * FRAME_US;
            let Some(bot) = &mut self.seats[seat].bot else {
                continue;
            };
            tally
                .measures
                .lateness_ms
                .record_many(now_us - due_us, 1 + skipped);
            tally.measures.late_frames += u64::from(now_us - due_us > FRAME_US) + skipped;
            self.wires.read(now_us, seat, mailbox);
            while let Some(mut arrival) = self.wires.receive(now_us, seat) {
                let reply = &mut |to, datagram: &[u8]| self.wires.send(now_us, seat, to, datagram);
                bot.receive(
                    arrival.due_us,
                    arrival.gateway,
                    &mut arrival.datagram,
                    &self.shared,
                    tally,
                    reply,
                );
            }
            bot.frame(due_us, &self.shared, tally, &mut |to, datagram| {
                self.wires.send(now_us, seat, to, datagram)
            });
            if std::mem::take(&mut bot.needs_new_port) {
                self.wires.reopen(seat)?;
            }
        }
        Ok(())
    }
}
