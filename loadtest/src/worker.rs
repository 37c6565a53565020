//! One thread's bots: their sockets, their frames, and the packets on their simulated links.

use crate::bot::{Bot, Trails};
use crate::tally::{Tally, wire_bytes};
use crate::traces::{Sampler, Sampling};
use crate::{LinkProfile, Roamer, any_address_like};
use anyhow::Context;
use mio::net::UdpSocket;
use mio::{Events, Interest, Poll, Token};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io::ErrorKind;
use std::net::SocketAddr;
use std::sync::mpsc::{Receiver, TryRecvError};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use throng_client::{Client, MAX_DATAGRAM_BYTES, Options, World};

/// 30 frames a second, each of which is one move and one packet.
const FRAME_US: u64 = 33_333;
/// The thread sleeps this long between turns, instead of waking for each packet. It is the resolution of all times.
const PACE: Duration = Duration::from_millis(1);
/// Late frames are made up, so that they count from when they were due, but not further back than this.
const MAX_BACKLOG_US: u64 = 1_000_000;
/// One bot in this many simulates its proxies.
const WATCHER_EVERY: u64 = 50;

/// A bot that is ready to connect.
pub(crate) struct Recruit {
    pub(crate) character: u64,
    pub(crate) ticket: Vec<u8>,
    pub(crate) roamer: Roamer,
}

/// What the threads of one run share.
pub(crate) struct Shared {
    pub(crate) world: Arc<World>,
    pub(crate) link: LinkProfile,
    pub(crate) trails: Trails,
    pub(crate) started: Instant,
    pub(crate) sampling: Arc<Sampling>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct InFlight {
    due_us: u64,
    bot: usize,
    is_upward: bool,
    gateway: SocketAddr,
    datagram: Vec<u8>,
}

/// The sockets, and the simulated links between them and the bots.
struct Wires {
    sockets: Vec<UdpSocket>,
    link: LinkProfile,
    rng: SmallRng,
    in_flight: BinaryHeap<Reverse<InFlight>>,
    up_bytes: u64,
}

impl Wires {
    /// Returns true if the datagram passes at once. Otherwise it is lost, or queued.
    fn passes(&mut self, now_us: u64, bot: usize, is_upward: bool, gateway: SocketAddr, datagram: &[u8]) -> bool {
        let delay_us = self.link.delay_us(&mut self.rng);
        if let Some(delay_us @ 1..) = delay_us {
            let datagram = datagram.to_vec();
            self.in_flight.push(Reverse(InFlight { due_us: now_us + delay_us, bot, is_upward, gateway, datagram }));
        }
        delay_us == Some(0)
    }

    fn send(&mut self, now_us: u64, bot: usize, gateway: SocketAddr, datagram: &[u8]) {
        self.up_bytes += wire_bytes(datagram);
        if self.passes(now_us, bot, true, gateway, datagram) {
            self.send_now(bot, gateway, datagram);
        }
    }

    fn send_now(&self, bot: usize, gateway: SocketAddr, datagram: &[u8]) {
        // A datagram that cannot be sent is one more that is lost.
        _ = self.sockets[bot].send_to(datagram, gateway);
    }
}

fn open_socket(poll: &Poll, bot: usize, like: SocketAddr) -> anyhow::Result<UdpSocket> {
    let mut socket = UdpSocket::bind(any_address_like(like)).context("cannot open a socket for a bot")?;
    poll.registry().register(&mut socket, Token(bot), Interest::READABLE)?;
    Ok(socket)
}

pub(crate) struct Worker {
    shared: Arc<Shared>,
    poll: Poll,
    events: Events,
    wires: Wires,
    bots: Vec<Bot>,
    /// When each bot's next frame is due.
    frames: BinaryHeap<Reverse<(u64, usize)>>,
}

impl Worker {
    pub(crate) fn new(shared: Arc<Shared>, seed: u64) -> std::io::Result<Self> {
        let (rng, in_flight) = (SmallRng::seed_from_u64(seed), BinaryHeap::new());
        let wires = Wires { sockets: Vec::new(), link: shared.link, rng, in_flight, up_bytes: 0 };
        Ok(Self {
            shared,
            poll: Poll::new()?,
            events: Events::with_capacity(4096),
            wires,
            bots: Vec::new(),
            frames: BinaryHeap::new(),
        })
    }

    fn now_us(&self) -> u64 {
        self.shared.started.elapsed().as_micros() as u64
    }

    /// Plays until `recruits` closes, and then logs every bot out.
    pub(crate) fn run(mut self, recruits: &Receiver<Recruit>, tally: &Mutex<Tally>) -> anyhow::Result<()> {
        loop {
            match recruits.try_recv() {
                Ok(recruit) => self.enlist(recruit)?,
                Err(TryRecvError::Empty) => {
                    std::thread::sleep(PACE);
                    self.turn(&mut tally.lock().expect("no holder panics"))?;
                }
                Err(TryRecvError::Disconnected) => break,
            }
        }
        let (now_us, mut tally) = (self.now_us(), tally.lock().expect("no holder panics"));
        self.bots.iter_mut().for_each(|bot| bot.sampler.give_up(&bot.sampling, now_us, bot.character));
        for (index, bot) in self.bots.iter_mut().enumerate().filter(|(_, bot)| bot.client.is_playing()) {
            // A gap that is still open would otherwise go unreported.
            bot.measure_gap(now_us, &mut tally);
            bot.client.disconnect(now_us, &mut |to, datagram| self.wires.send_now(index, to, datagram));
        }
        Ok(())
    }

    fn enlist(&mut self, Recruit { character, ticket, roamer }: Recruit) -> anyhow::Result<()> {
        let (now_us, index) = (self.now_us(), self.bots.len());
        let mut options = Options::default();
        options.simulate_proxies = (character - self.shared.trails.first_character).is_multiple_of(WATCHER_EVERY);
        let client = Client::new(self.shared.world.clone(), &ticket, now_us, &options)?;
        self.wires.sockets.push(open_socket(&self.poll, index, client.gateways()[0])?);
        let is_watcher = options.simulate_proxies;
        self.bots.push(Bot {
            character,
            client,
            roamer,
            is_watcher,
            snapshot_at_us: None,
            needs_new_port: false,
            sampling: self.shared.sampling.clone(),
            sampler: Sampler::new(),
        });
        self.frames.push(Reverse((now_us + self.wires.rng.random_range(0..FRAME_US), index)));
        Ok(())
    }

    fn turn(&mut self, tally: &mut Tally) -> anyhow::Result<()> {
        self.read_sockets(tally)?;
        let now_us = self.now_us();
        while self.wires.in_flight.peek().is_some_and(|next| next.0.due_us <= now_us) {
            let Reverse(InFlight { bot, is_upward, gateway, mut datagram, .. }) =
                self.wires.in_flight.pop().expect("it was seen");
            if is_upward {
                self.wires.send_now(bot, gateway, &datagram);
            } else {
                self.deliver(bot, gateway, &mut datagram, tally);
            }
        }
        while let Some(mut next) = self.frames.peek_mut().filter(|next| next.0.0 <= now_us) {
            let Reverse((due_us, index)) = *next;
            next.0.0 = (due_us + FRAME_US).max(now_us.saturating_sub(MAX_BACKLOG_US));
            let transmit = &mut |to, datagram: &[u8]| self.wires.send(now_us, index, to, datagram);
            self.bots[index].frame(due_us, &self.shared.trails, tally, transmit);
            if std::mem::take(&mut self.bots[index].needs_new_port) {
                let socket = &mut self.wires.sockets[index];
                *socket = open_socket(&self.poll, index, socket.local_addr()?)?;
            }
        }
        tally.measures.up_bytes += std::mem::take(&mut self.wires.up_bytes);
        Ok(())
    }

    fn read_sockets(&mut self, tally: &mut Tally) -> anyhow::Result<()> {
        match self.poll.poll(&mut self.events, Some(Duration::ZERO)) {
            Err(error) if error.kind() != ErrorKind::Interrupted => {
                return Err(error).context("cannot poll the bots' sockets");
            }
            _ => {}
        }
        let (now_us, mut buffer) = (self.now_us(), [0; MAX_DATAGRAM_BYTES]);
        for index in self.events.iter().map(|event| event.token().0).collect::<Vec<_>>() {
            while let Ok((length, from)) = self.wires.sockets[index].recv_from(&mut buffer) {
                tally.measures.down_bytes += wire_bytes(&buffer[..length]);
                if self.wires.passes(now_us, index, false, from, &buffer[..length]) {
                    self.deliver(index, from, &mut buffer[..length], tally);
                }
            }
        }
        Ok(())
    }

    fn deliver(&mut self, index: usize, from: SocketAddr, datagram: &mut [u8], tally: &mut Tally) {
        let now_us = self.now_us();
        self.bots[index]
            .receive(now_us, from, datagram, tally, &mut |to, reply| self.wires.send(now_us, index, to, reply));
    }
}
