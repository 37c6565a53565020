//! One thread's sockets, and the simulated links between them and its bots.

use crate::mailbox::Mailbox;
use crate::tally::{Measures, wire_bytes};
use crate::{Link, any_address_like};
use anyhow::Context;
use rand::SeedableRng;
use rand::rngs::SmallRng;
use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};
use std::io::ErrorKind;
use std::net::{SocketAddr, UdpSocket};

/// For each gateway, the address in tickets and the one to use in its place.
pub(crate) type Detours = Vec<[SocketAddr; 2]>;

/// The other address of the pair that has `address` on this `side`.
fn detour(detours: &Detours, address: SocketAddr, side: usize) -> SocketAddr {
    detours
        .iter()
        .find(|pair| pair[side] == address)
        .map_or(address, |pair| pair[1 - side])
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct InFlight {
    pub(crate) due_us: u64,
    seat: usize,
    pub(crate) gateway: SocketAddr,
    pub(crate) datagram: Vec<u8>,
}

/// Earliest first.
#[derive(Default)]
struct Queue(BinaryHeap<Reverse<InFlight>>);

impl Queue {
    fn push(&mut self, due_us: u64, seat: usize, gateway: SocketAddr, datagram: &[u8]) {
        self.0.push(Reverse(InFlight {
            due_us,
            seat,
            gateway,
            datagram: datagram.to_vec(),
        }));
    }

    fn pop_due(&mut self, now_us: u64) -> Option<InFlight> {
        self.0.peek().filter(|next| next.0.due_us <= now_us)?;
        self.0.pop().map(|next| next.0)
    }
}

struct Wire {
    socket: UdpSocket,
    link: Link,
    burst_at_us: u64,
    read_at_us: u64,
    downward: Queue,
}

pub(crate) struct Wires {
    /// By seat.
    wires: Vec<Option<Wire>>,
    rng: SmallRng,
    upward: Queue,
    pub(crate) detours: Detours,
    /// Bytes up and down, datagrams sent, and those that the system refused.
    counts: [u64; 4],
}

impl Wires {
    pub(crate) fn new(seed: u64) -> Self {
        let (wires, upward, detours, counts) = Default::default();
        Self {
            wires,
            rng: SmallRng::seed_from_u64(seed),
            upward,
            detours,
            counts,
        }
    }

    /// Replaces any socket that the seat has. `gateway` decides the version of IP.
    pub(crate) fn open(
        &mut self,
        seat: usize,
        link: Link,
        gateway: SocketAddr,
    ) -> anyhow::Result<()> {
        let socket = UdpSocket::bind(any_address_like(detour(&self.detours, gateway, 0)))
            .context("cannot open a socket for a bot")?;
        socket
            .set_nonblocking(true)
            .and_then(|()| Mailbox::prepare(&socket))?;
        self.wires
            .resize_with(self.wires.len().max(seat + 1), || None);
        self.wires[seat] = Some(Wire {
            socket,
            link,
            burst_at_us: 0,
            read_at_us: 0,
            downward: Queue::default(),
        });
        Ok(())
    }

    pub(crate) fn reopen(&mut self, seat: usize) -> anyhow::Result<()> {
        let Some(wire) = &self.wires[seat] else {
            return Ok(());
        };
        self.open(seat, wire.link, wire.socket.local_addr()?)
    }

    pub(crate) fn close(&mut self, seat: usize) {
        self.wires[seat] = None;
    }

    pub(crate) fn send(&mut self, now_us: u64, seat: usize, gateway: SocketAddr, datagram: &[u8]) {
        self.counts[0] += wire_bytes(datagram);
        self.counts[2] += 1;
        match self.wires[seat].as_mut().and_then(|wire| {
            wire.link
                .delay_us(now_us, &mut wire.burst_at_us, &mut self.rng)
        }) {
            Some(0) => self.send_now(seat, gateway, datagram),
            Some(delay_us) => self.upward.push(now_us + delay_us, seat, gateway, datagram),
            None => {}
        }
    }

    pub(crate) fn send_now(&mut self, seat: usize, gateway: SocketAddr, datagram: &[u8]) {
        let sent = self.wires[seat].as_ref().map(|wire| {
            wire.socket
                .send_to(datagram, detour(&self.detours, gateway, 0))
        });
        self.counts[3] +=
            u64::from(matches!(sent, Some(Err(error)) if error.kind() == ErrorKind::WouldBlock));
    }

    /// Sends what has spent its time on a link.
    pub(crate) fn release(&mut self, now_us: u64) {
        while let Some(InFlight {
            seat,
            gateway,
            datagram,
            ..
        }) = self.upward.pop_due(now_us)
        {
            self.send_now(seat, gateway, &datagram);
        }
    }

    /// Puts what waits on a seat's socket on its link, as of when each arrived.
    pub(crate) fn read(&mut self, now_us: u64, seat: usize, mailbox: &mut Mailbox) {
        let Some(Wire {
            socket,
            link,
            burst_at_us,
            read_at_us,
            downward,
        }) = &mut self.wires[seat]
        else {
            return;
        };
        mailbox.empty(socket, |from, age_us, datagram| {
            self.counts[1] += wire_bytes(datagram);
            // Ages go by the system's clock, which may step.
            *read_at_us = now_us.saturating_sub(age_us).max(*read_at_us);
            if let Some(delay_us) = link.delay_us(*read_at_us, burst_at_us, &mut self.rng) {
                downward.push(
                    *read_at_us + delay_us,
                    seat,
                    detour(&self.detours, from, 1),
                    datagram,
                );
            }
        });
        *read_at_us = now_us;
    }

    /// The next datagram that has reached a seat's bot by `now_us`.
    pub(crate) fn receive(&mut self, now_us: u64, seat: usize) -> Option<InFlight> {
        self.wires[seat].as_mut()?.downward.pop_due(now_us)
    }

    /// Sends at once what bots have sent and their links still hold, so that a logout does not overtake it.
    pub(crate) fn hurry(&mut self, is_leaving: impl Fn(usize) -> bool) {
        let (mut held, rest): (Vec<_>, Vec<_>) = self
            .upward
            .0
            .drain()
            .partition(|next| is_leaving(next.0.seat));
        self.upward.0 = rest.into();
        held.sort_unstable();
        held.iter()
            .rev()
            .for_each(|Reverse(next)| self.send_now(next.seat, next.gateway, &next.datagram));
    }

    pub(crate) fn hand_in(&mut self, measures: &mut Measures) {
        let sums = [
            &mut measures.up_bytes,
            &mut measures.down_bytes,
            &mut measures.packets_sent,
            &mut measures.socket_drops,
        ];
        sums.into_iter()
            .zip(std::mem::take(&mut self.counts))
            .for_each(|(sum, count)| *sum += count);
    }

    /// Datagrams that found the buffer of a socket full that is still open. Only Linux tells.
    pub(crate) fn overflows(&self) -> u64 {
        let port = |wire: &Wire| wire.socket.local_addr().ok().map(|address| address.port());
        let ports: BTreeSet<_> = self.wires.iter().flatten().filter_map(port).collect();
        let drops = |line: &str| {
            let port = u16::from_str_radix(line.split_whitespace().nth(1)?.rsplit(':').next()?, 16)
                .ok()?;
            line.split_whitespace()
                .last()?
                .parse::<u64>()
                .ok()
                .filter(|_| ports.contains(&port))
        };
        let tables = ["/proc/net/udp", "/proc/net/udp6"]
            .map(|path| std::fs::read_to_string(path).unwrap_or_default());
        tables
            .iter()
            .flat_map(|table| table.lines())
            .filter_map(drops)
            .sum()
    }
}
