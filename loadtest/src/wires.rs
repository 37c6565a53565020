//! One thread's sockets, and the simulated links between them and its bots.

use crate::tally::{Measures, wire_bytes};
use crate::{Link, any_address_like};
use anyhow::Context;
use mio::net::UdpSocket;
use mio::{Events, Interest, Poll, Token};
use rand::SeedableRng;
use rand::rngs::SmallRng;
use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};
use std::io::ErrorKind;
use std::net::SocketAddr;
use std::time::Duration;
use throng_client::MAX_DATAGRAM_BYTES;

/// For each gateway, the address in tickets and the one to use in its place.
pub(crate) type Detours = Vec<[SocketAddr; 2]>;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct InFlight {
    due_us: u64,
    seat: usize,
    is_upward: bool,
    gateway: SocketAddr,
    datagram: Vec<u8>,
}

struct Wire {
    socket: UdpSocket,
    link: Link,
    burst_at_us: u64,
}

pub(crate) struct Wires {
    poll: Poll,
    events: Events,
    /// By seat.
    wires: Vec<Option<Wire>>,
    rng: SmallRng,
    in_flight: BinaryHeap<Reverse<InFlight>>,
    pub(crate) detours: Detours,
    /// Seats whose sockets may have more to read.
    readable: Vec<usize>,
    /// Bytes up and down, datagrams sent, and those that the system refused.
    counts: [u64; 4],
}

impl Wires {
    pub(crate) fn new(seed: u64) -> std::io::Result<Self> {
        let (wires, in_flight, detours, readable, counts) = Default::default();
        let (events, rng) = (Events::with_capacity(4096), SmallRng::seed_from_u64(seed));
        Ok(Self { poll: Poll::new()?, events, wires, rng, in_flight, detours, readable, counts })
    }

    /// Replaces any socket that the seat has. `gateway` decides the version of IP.
    pub(crate) fn open(&mut self, seat: usize, link: Link, gateway: SocketAddr) -> anyhow::Result<()> {
        let mut socket =
            UdpSocket::bind(any_address_like(self.detour(gateway, 0))).context("cannot open a socket for a bot")?;
        self.poll.registry().register(&mut socket, Token(seat), Interest::READABLE)?;
        self.wires.resize_with(self.wires.len().max(seat + 1), || None);
        self.wires[seat] = Some(Wire { socket, link, burst_at_us: 0 });
        Ok(())
    }

    pub(crate) fn reopen(&mut self, seat: usize) -> anyhow::Result<()> {
        let Some(wire) = &self.wires[seat] else { return Ok(()) };
        self.open(seat, wire.link, wire.socket.local_addr()?)
    }

    pub(crate) fn close(&mut self, seat: usize) {
        self.wires[seat] = None;
    }

    /// The other address of the pair that has `address` on this `side`.
    fn detour(&self, address: SocketAddr, side: usize) -> SocketAddr {
        self.detours.iter().find(|pair| pair[side] == address).map_or(address, |pair| pair[1 - side])
    }

    /// Returns true if the datagram passes at once. Otherwise it is lost, or queued.
    fn passes(&mut self, now_us: u64, seat: usize, is_upward: bool, gateway: SocketAddr, datagram: &[u8]) -> bool {
        let delay_us =
            self.wires[seat].as_mut().and_then(|wire| wire.link.delay_us(now_us, &mut wire.burst_at_us, &mut self.rng));
        if let Some(delay_us @ 1..) = delay_us {
            let datagram = datagram.to_vec();
            self.in_flight.push(Reverse(InFlight { due_us: now_us + delay_us, seat, is_upward, gateway, datagram }));
        }
        delay_us == Some(0)
    }

    pub(crate) fn send(&mut self, now_us: u64, seat: usize, gateway: SocketAddr, datagram: &[u8]) {
        self.counts[0] += wire_bytes(datagram);
        self.counts[2] += 1;
        if self.passes(now_us, seat, true, gateway, datagram) {
            self.send_now(seat, gateway, datagram);
        }
    }

    pub(crate) fn send_now(&mut self, seat: usize, gateway: SocketAddr, datagram: &[u8]) {
        let sent = self.wires[seat].as_ref().map(|wire| wire.socket.send_to(datagram, self.detour(gateway, 0)));
        self.counts[3] += u64::from(matches!(sent, Some(Err(error)) if error.kind() == ErrorKind::WouldBlock));
    }

    /// Finds the sockets for [`Self::receive`] to read.
    pub(crate) fn poll(&mut self) -> anyhow::Result<()> {
        match self.poll.poll(&mut self.events, Some(Duration::ZERO)) {
            Err(error) if error.kind() != ErrorKind::Interrupted => {
                return Err(error).context("cannot poll the bots' sockets");
            }
            _ => self.readable.extend(self.events.iter().map(|event| event.token().0)),
        }
        Ok(())
    }

    /// Moves on what is due. Returns the next datagram for a bot: its seat, its sender, and its length in `buffer`.
    pub(crate) fn receive(
        &mut self,
        now_us: u64,
        buffer: &mut [u8; MAX_DATAGRAM_BYTES],
    ) -> Option<(usize, SocketAddr, usize)> {
        while let Some(&seat) = self.readable.last() {
            let Some(Ok((length, from))) = self.wires[seat].as_ref().map(|wire| wire.socket.recv_from(buffer)) else {
                self.readable.pop();
                continue;
            };
            self.counts[1] += wire_bytes(&buffer[..length]);
            let gateway = self.detour(from, 1);
            if self.passes(now_us, seat, false, gateway, &buffer[..length]) {
                return Some((seat, gateway, length));
            }
        }
        while self.in_flight.peek()?.0.due_us <= now_us {
            let Reverse(InFlight { seat, is_upward, gateway, datagram, .. }) = self.in_flight.pop()?;
            if !is_upward {
                buffer[..datagram.len()].copy_from_slice(&datagram);
                return Some((seat, gateway, datagram.len()));
            }
            self.send_now(seat, gateway, &datagram);
        }
        None
    }

    /// Sends at once what bots have sent and their links still hold, so that a logout does not overtake it.
    pub(crate) fn hurry(&mut self, is_leaving: impl Fn(usize) -> bool) {
        let is_meant = |next: &Reverse<InFlight>| next.0.is_upward && is_leaving(next.0.seat);
        let (mut held, rest): (Vec<_>, Vec<_>) = self.in_flight.drain().partition(is_meant);
        self.in_flight = rest.into();
        held.sort_unstable();
        held.iter().rev().for_each(|Reverse(next)| self.send_now(next.seat, next.gateway, &next.datagram));
    }

    pub(crate) fn hand_in(&mut self, measures: &mut Measures) {
        let sums =
            [&mut measures.up_bytes, &mut measures.down_bytes, &mut measures.packets_sent, &mut measures.socket_drops];
        sums.into_iter().zip(std::mem::take(&mut self.counts)).for_each(|(sum, count)| *sum += count);
    }

    /// Datagrams that found the buffer of a socket full that is still open. Only Linux tells.
    pub(crate) fn overflows(&self) -> u64 {
        let port = |wire: &Wire| wire.socket.local_addr().ok().map(|address| address.port());
        let ports: BTreeSet<_> = self.wires.iter().flatten().filter_map(port).collect();
        let drops = |line: &str| {
            let port = u16::from_str_radix(line.split_whitespace().nth(1)?.rsplit(':').next()?, 16).ok()?;
            line.split_whitespace().last()?.parse::<u64>().ok().filter(|_| ports.contains(&port))
        };
        let tables = ["/proc/net/udp", "/proc/net/udp6"].map(|path| std::fs::read_to_string(path).unwrap_or_default());
        tables.iter().flat_map(|table| table.lines()).filter_map(drops).sum()
    }
}
