//! A worker is one thread's loop. It keeps its bots in numbered slots and runs their frames on
//! time.

use crate::bot::context::BotContext;
use crate::bot::player::{Bot, BotSpec, FRAME_US};
use crate::network::direct_addresses::DirectAddresses;
use crate::network::reader::DatagramReader;
use crate::network::sockets::BotSockets;
use crate::network::web::WebDialer;
use crate::stats::counters::Stats;
use cpu_time::ThreadTime;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::mpsc::{Receiver, TryRecvError};
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// The thread wakes this often, instead of waking for each frame.
const PACE_US: u64 = 2000;
/// The pace while links are delaying datagrams, whose delays it would otherwise lengthen.
const DELAYING_PACE_US: u64 = 1000;
/// A batch takes about half a millisecond, and its bots fit the CPU's cache.
const BATCH_FRAMES: usize = 32;
/// Late frames are made up, so that they count from when they were due, but not further back than
/// this.
const MAX_BACKLOG_US: u64 = 500_000;
const READ_CPU_EVERY_US: u64 = 100_000;

pub(crate) enum Command {
    /// Logs out the slot's bot, and starts a new one if there is a `spec`. Tickets can arrive late,
    /// so a command of an older `generation` than the slot's is ignored.
    SetSlot {
        slot: usize,
        generation: u32,
        spec: Option<Box<BotSpec>>,
    },
    SetDirectAddresses(DirectAddresses),
    Finish,
}

#[derive(Default)]
struct Slot {
    generation: u32,
    bot: Option<Bot>,
}

pub(crate) struct Worker {
    context: Arc<BotContext>,
    sockets: BotSockets,
    slots: Vec<Slot>,
    /// When each slot's next frame is due.
    frames: BinaryHeap<Reverse<(u64, usize)>>,
    stepped_at_us: u64,
    cpu_read_at_us: u64,
    /// The thread's CPU time at `cpu_read_at_us`.
    cpu_time: Duration,
}

impl Worker {
    pub(crate) fn new(
        context: Arc<BotContext>,
        seed: u64,
        web_dialer: Option<Arc<WebDialer>>,
    ) -> Self {
        Self {
            sockets: BotSockets::new(seed, web_dialer),
            slots: Vec::new(),
            frames: BinaryHeap::new(),
            stepped_at_us: context.now_us(),
            cpu_read_at_us: 0,
            cpu_time: Duration::ZERO,
            context,
        }
    }

    /// Plays until it is told to finish, and then logs every bot out.
    pub(crate) fn run(
        mut self,
        commands: &Receiver<Command>,
        stats: &Mutex<Stats>,
    ) -> anyhow::Result<()> {
        let lock_stats = || stats.lock().expect("no holder panics");
        let mut reader = DatagramReader::new();
        loop {
            match commands.try_recv() {
                Ok(Command::SetSlot {
                    slot,
                    generation,
                    spec,
                }) => self.set_slot(slot, generation, spec, &mut lock_stats())?,
                Ok(Command::SetDirectAddresses(direct_addresses)) => {
                    self.sockets.direct_addresses = direct_addresses
                }
                Ok(Command::Finish) | Err(TryRecvError::Disconnected) => break,
                Err(TryRecvError::Empty) => {
                    let pace_us = if self.sockets.is_delaying() {
                        DELAYING_PACE_US
                    } else {
                        PACE_US
                    };
                    let rest_us =
                        (self.stepped_at_us + pace_us).saturating_sub(self.context.now_us());
                    // Always sleep a little, so that the main thread can lock the stats.
                    std::thread::sleep(Duration::from_micros(rest_us.max(1)));
                    self.step(&mut reader, &mut lock_stats())?;
                }
            }
        }
        self.log_out_all(&mut lock_stats());
        Ok(())
    }

    fn log_out_all(mut self, stats: &mut Stats) {
        let now_us = self.context.now_us();
        stats.measurements.socket_drops += self.sockets.overflows();
        self.sockets.flush(|_| true);
        for (slot, held) in self.slots.into_iter().enumerate() {
            let Some(bot) = held.bot else {
                continue;
            };
            bot.give_up_joining(&mut stats.sessions);
            let transmit = &mut |to, datagram: &[u8]| self.sockets.send_now(slot, to, datagram);
            if let Some(track) = bot.log_out(now_us, &self.context, stats, transmit) {
                stats.sessions.tracks.push(track);
            }
        }
    }

    fn set_slot(
        &mut self,
        slot: usize,
        generation: u32,
        spec: Option<Box<BotSpec>>,
        stats: &mut Stats,
    ) -> anyhow::Result<()> {
        let now_us = self.context.now_us();
        for new in self.slots.len()..=slot {
            // The golden ratio spreads any number of slots evenly over the frame period.
            let phase_us =
                ((new as f64 * std::f64::consts::GOLDEN_RATIO).fract() * FRAME_US as f64) as u64;
            self.frames
                .push(Reverse((now_us.next_multiple_of(FRAME_US) + phase_us, new)));
            self.slots.push(Slot::default());
        }
        let held = &mut self.slots[slot];
        if generation < held.generation {
            return Ok(());
        }
        held.generation = generation;
        if let Some(bot) = held.bot.take() {
            self.sockets.flush(|other| other == slot);
            let track = bot.log_out(now_us, &self.context, stats, &mut |to, last| {
                self.sockets.send_now(slot, to, last)
            });
            stats.sessions.playing -= u64::from(track.is_some());
            self.sockets.close(slot);
        }
        if let Some(spec) = spec {
            let link = spec.link;
            let bot = held.bot.insert(Bot::new(now_us, *spec, &self.context)?);
            self.sockets.open(slot, link, bot.client.gateways()[0])?;
        }
        Ok(())
    }

    fn step(&mut self, reader: &mut DatagramReader, stats: &mut Stats) -> anyhow::Result<()> {
        let now_us = self.context.now_us();
        self.sockets.send_due(now_us);
        self.run_frames(now_us, reader, stats)?;
        stats.measurements.played_us += stats.sessions.playing * (now_us - self.stepped_at_us);
        self.stepped_at_us = now_us;
        self.sockets.record_traffic(&mut stats.measurements);
        if now_us >= self.cpu_read_at_us + READ_CPU_EVERY_US {
            let cpu_time = ThreadTime::try_now()?.as_duration();
            stats.measurements.busy_us += (cpu_time - self.cpu_time).as_micros() as u64;
            self.cpu_time = cpu_time;
            self.cpu_read_at_us = now_us;
        }
        Ok(())
    }

    /// Runs the frames that are due, a batch at a time: all its reads, all its frames, and then all
    /// its sends. Each kind of work then finds its code in the CPU's caches.
    fn run_frames(
        &mut self,
        until_us: u64,
        reader: &mut DatagramReader,
        stats: &mut Stats,
    ) -> anyhow::Result<()> {
        let mut batch = Vec::with_capacity(BATCH_FRAMES);
        loop {
            let now_us = self.context.now_us();
            let due = std::iter::from_fn(|| self.take_due_frame(until_us, now_us, stats));
            batch.extend(due.take(BATCH_FRAMES));
            if batch.is_empty() {
                return Ok(());
            }
            for &(_, slot) in &batch {
                self.sockets.read(self.context.now_us(), slot, reader);
            }
            let now_us = self.context.now_us();
            for (due_us, slot) in batch.drain(..) {
                self.run_frame(now_us, due_us, slot, stats)?;
            }
            self.sockets.send_due(now_us);
        }
    }

    /// The time and the slot of the next frame up to `until_us` that has a bot.
    fn take_due_frame(
        &mut self,
        until_us: u64,
        now_us: u64,
        stats: &mut Stats,
    ) -> Option<(u64, usize)> {
        loop {
            let mut next = self.frames.peek_mut().filter(|next| next.0.0 <= until_us)?;
            let Reverse((due_us, slot)) = *next;
            let late_us = now_us - due_us;
            let skipped = late_us.saturating_sub(MAX_BACKLOG_US) / FRAME_US;
            *next = Reverse((due_us + (1 + skipped) * FRAME_US, slot));
            if self.slots[slot].bot.is_some() {
                let measurements = &mut stats.measurements;
                measurements.lateness_ms.record_many(late_us, 1 + skipped);
                measurements.late_frames += u64::from(late_us > FRAME_US) + skipped;
                return Some((due_us, slot));
            }
        }
    }

    fn run_frame(
        &mut self,
        now_us: u64,
        due_us: u64,
        slot: usize,
        stats: &mut Stats,
    ) -> anyhow::Result<()> {
        let Some(bot) = &mut self.slots[slot].bot else {
            return Ok(());
        };
        while let Some(mut arrival) = self.sockets.receive(now_us, slot) {
            let reply = &mut |to, datagram: &[u8]| self.sockets.send(now_us, slot, to, datagram);
            bot.receive(
                arrival.due_us,
                arrival.gateway,
                &mut arrival.datagram,
                &self.context,
                stats,
                reply,
            );
            self.sockets.recycle(arrival);
        }
        bot.frame(due_us, &self.context, stats, &mut |to, datagram| {
            self.sockets.send(now_us, slot, to, datagram)
        });
        if bot.needs_new_port {
            bot.needs_new_port = false;
            self.sockets.send_due(now_us);
            self.sockets.reopen(slot)?;
        }
        if let Some(failure) = self.sockets.dial(slot, &bot.client) {
            bot.connection_failure = Some(failure);
        }
        Ok(())
    }
}
