//! Each worker thread keeps its bots' sockets here, with the datagrams that their simulated links
//! are delaying.

use super::direct_addresses::DirectAddresses;
use super::link::Link;
use super::reader::DatagramReader;
use super::web::{WebConnections, WebDialer};
use crate::stats::counters::Measurements;
use anyhow::Context;
use rand::SeedableRng;
use rand::rngs::SmallRng;
use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};
use std::io::ErrorKind;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::sync::Arc;
use throng_client::Client;

/// Counted for every datagram: an IPv4 header and a UDP header.
const HEADER_BYTES: u64 = 28;

fn wire_bytes(datagram: &[u8]) -> u64 {
    datagram.len() as u64 + HEADER_BYTES
}

/// What to bind a socket to, so that it gets a free port and can reach `peer`.
pub fn any_address_like(peer: SocketAddr) -> SocketAddr {
    let any: IpAddr = if peer.is_ipv4() {
        Ipv4Addr::UNSPECIFIED.into()
    } else {
        Ipv6Addr::UNSPECIFIED.into()
    };
    (any, 0).into()
}

/// A datagram that a link is delaying.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct InFlight {
    pub(crate) due_us: u64,
    slot: usize,
    pub(crate) gateway: SocketAddr,
    pub(crate) datagram: Vec<u8>,
}

/// Delayed datagrams, earliest first.
#[derive(Default)]
struct DelayQueue(BinaryHeap<Reverse<InFlight>>);

impl DelayQueue {
    fn push(&mut self, due_us: u64, slot: usize, gateway: SocketAddr, datagram: Vec<u8>) {
        self.0.push(Reverse(InFlight {
            due_us,
            slot,
            gateway,
            datagram,
        }));
    }

    fn pop_due(&mut self, now_us: u64) -> Option<InFlight> {
        if self.0.peek()?.0.due_us > now_us {
            return None;
        }
        self.0.pop().map(|next| next.0)
    }
}

/// Buffers of datagrams that have been dealt with. The last one in is reused first, while it is
/// still in the CPU cache.
#[derive(Default)]
struct BufferPool(Vec<Vec<u8>>);

impl BufferPool {
    const MAX_BUFFERS: usize = 256;

    fn copy(&mut self, datagram: &[u8]) -> Vec<u8> {
        let mut buffer = self.0.pop().unwrap_or_default();
        datagram.clone_into(&mut buffer);
        buffer
    }

    fn recycle(&mut self, buffer: Vec<u8>) {
        if self.0.len() < Self::MAX_BUFFERS {
            self.0.push(buffer);
        }
    }
}

enum Socket {
    Udp(UdpSocket),
    Web(Box<WebConnections>),
}

struct BotSocket {
    socket: Socket,
    /// Decides the version of IP.
    first_gateway: SocketAddr,
    link: Link,
    /// See [`Link::delay_us`].
    burst_at_us: u64,
    /// No datagram that is still unread counts as having arrived before this.
    read_at_us: u64,
    downward: DelayQueue,
}

#[derive(Default)]
struct Traffic {
    up_bytes: u64,
    down_bytes: u64,
    packets_sent: u64,
    /// Datagrams that the operating system refused to send.
    socket_drops: u64,
}

pub(crate) struct BotSockets {
    /// Indexed by slot.
    sockets: Vec<Option<BotSocket>>,
    /// Without one, bots use UDP.
    web_dialer: Option<Arc<WebDialer>>,
    rng: SmallRng,
    upward: DelayQueue,
    /// Datagrams with no delay, in the order sent. They wait for [`Self::send_due`].
    undelayed: Vec<InFlight>,
    buffers: BufferPool,
    pub(crate) direct_addresses: DirectAddresses,
    traffic: Traffic,
}

impl BotSockets {
    pub(crate) fn new(seed: u64, web_dialer: Option<Arc<WebDialer>>) -> Self {
        Self {
            sockets: Vec::new(),
            web_dialer,
            rng: SmallRng::seed_from_u64(seed),
            upward: DelayQueue::default(),
            undelayed: Vec::new(),
            buffers: BufferPool::default(),
            direct_addresses: DirectAddresses::default(),
            traffic: Traffic::default(),
        }
    }

    /// Replaces any socket that the slot has. `gateway` decides the version of IP.
    pub(crate) fn open(
        &mut self,
        slot: usize,
        link: Link,
        gateway: SocketAddr,
    ) -> anyhow::Result<()> {
        let socket = match &self.web_dialer {
            Some(dialer) => Socket::Web(Box::new(WebConnections::new(dialer.clone()))),
            None => {
                let address = any_address_like(self.direct_addresses.to_private(gateway));
                let socket = UdpSocket::bind(address).context("cannot open a socket for a bot")?;
                socket.set_nonblocking(true)?;
                DatagramReader::prepare(&socket)?;
                Socket::Udp(socket)
            }
        };
        if self.sockets.len() <= slot {
            self.sockets.resize_with(slot + 1, || None);
        }
        self.sockets[slot] = Some(BotSocket {
            socket,
            first_gateway: gateway,
            link,
            burst_at_us: 0,
            read_at_us: 0,
            downward: DelayQueue::default(),
        });
        Ok(())
    }

    /// Moves a bot to a new port.
    pub(crate) fn reopen(&mut self, slot: usize) -> anyhow::Result<()> {
        let Some(bot) = &self.sockets[slot] else {
            return Ok(());
        };
        self.open(slot, bot.link, bot.first_gateway)
    }

    /// Opens the connections that a bot without UDP needs. Returns why the last one failed.
    pub(crate) fn dial(&mut self, slot: usize, client: &Client) -> Option<String> {
        let Socket::Web(connections) = &mut self.sockets[slot].as_mut()?.socket else {
            return None;
        };
        connections.dial(|gateway| {
            let direct = self.direct_addresses.web_access(gateway);
            direct.or_else(|| client.web_access(gateway))
        });
        connections.failure.take()
    }

    pub(crate) fn close(&mut self, slot: usize) {
        self.sockets[slot] = None;
    }

    /// Puts a datagram on the slot's link, which may delay or lose it.
    pub(crate) fn send(&mut self, now_us: u64, slot: usize, gateway: SocketAddr, datagram: &[u8]) {
        self.traffic.up_bytes += wire_bytes(datagram);
        self.traffic.packets_sent += 1;
        let Some(bot) = &mut self.sockets[slot] else {
            return;
        };
        let Some(delay_us) = bot
            .link
            .delay_us(now_us, &mut bot.burst_at_us, &mut self.rng)
        else {
            return;
        };
        let datagram = self.buffers.copy(datagram);
        if delay_us > 0 {
            self.upward.push(now_us + delay_us, slot, gateway, datagram);
        } else {
            self.undelayed.push(InFlight {
                due_us: now_us,
                slot,
                gateway,
                datagram,
            });
        }
    }

    /// Sends a datagram at once, bypassing the link.
    pub(crate) fn send_now(&mut self, slot: usize, gateway: SocketAddr, datagram: &[u8]) {
        let socket = match self.sockets[slot].as_mut().map(|bot| &mut bot.socket) {
            Some(Socket::Udp(socket)) => socket,
            Some(Socket::Web(connections)) => return connections.send(gateway, datagram),
            None => return,
        };
        let to = self.direct_addresses.to_private(gateway);
        if let Err(error) = socket.send_to(datagram, to)
            && error.kind() == ErrorKind::WouldBlock
        {
            self.traffic.socket_drops += 1;
        }
    }

    /// Sends the datagrams whose delay is over.
    pub(crate) fn send_due(&mut self, now_us: u64) {
        let mut due = std::mem::take(&mut self.undelayed);
        due.extend(std::iter::from_fn(|| self.upward.pop_due(now_us)));
        for next in due.drain(..) {
            self.send_now(next.slot, next.gateway, &next.datagram);
            self.recycle(next);
        }
        self.undelayed = due;
    }

    /// Whether a link is holding back a datagram on its way up.
    pub(crate) fn is_delaying(&self) -> bool {
        !self.upward.0.is_empty()
    }

    /// Takes back a datagram that has been dealt with, for its buffer.
    pub(crate) fn recycle(&mut self, done: InFlight) {
        self.buffers.recycle(done.datagram);
    }

    /// Moves the datagrams on a slot's socket onto its link. Each delay counts from the arrival.
    pub(crate) fn read(&mut self, now_us: u64, slot: usize, reader: &mut DatagramReader) {
        let Some(BotSocket {
            socket,
            link,
            burst_at_us,
            read_at_us,
            downward,
            ..
        }) = &mut self.sockets[slot]
        else {
            return;
        };
        let take = |from, age_us, datagram: &[u8]| {
            self.traffic.down_bytes += wire_bytes(datagram);
            // Ages go by the system's clock, which may step.
            *read_at_us = now_us.saturating_sub(age_us).max(*read_at_us);
            if let Some(delay_us) = link.delay_us(*read_at_us, burst_at_us, &mut self.rng) {
                downward.push(
                    *read_at_us + delay_us,
                    slot,
                    self.direct_addresses.to_public(from),
                    self.buffers.copy(datagram),
                );
            }
        };
        match socket {
            Socket::Udp(socket) => reader.drain(socket, take),
            Socket::Web(connections) => connections.drain(take),
        }
        *read_at_us = now_us;
    }

    /// The next datagram that has reached a slot's bot by `now_us`.
    pub(crate) fn receive(&mut self, now_us: u64, slot: usize) -> Option<InFlight> {
        self.sockets[slot].as_mut()?.downward.pop_due(now_us)
    }

    /// Sends the delayed datagrams of leaving bots at once, so that their logouts do not overtake
    /// them.
    pub(crate) fn flush(&mut self, is_leaving: impl Fn(usize) -> bool) {
        let (mut held, rest): (Vec<_>, Vec<_>) = self
            .upward
            .0
            .drain()
            .partition(|next| is_leaving(next.0.slot));
        self.upward.0 = rest.into();
        held.sort_unstable();
        for Reverse(next) in held.iter().rev() {
            self.send_now(next.slot, next.gateway, &next.datagram);
        }
    }

    /// Adds the traffic since the last call to `measurements`.
    pub(crate) fn record_traffic(&mut self, measurements: &mut Measurements) {
        let traffic = std::mem::take(&mut self.traffic);
        measurements.up_bytes += traffic.up_bytes;
        measurements.down_bytes += traffic.down_bytes;
        measurements.packets_sent += traffic.packets_sent;
        measurements.socket_drops += traffic.socket_drops;
    }

    /// Counts the datagrams that the open sockets dropped because a receive buffer was full. Only
    /// Linux reports them.
    pub(crate) fn overflows(&self) -> u64 {
        let port = |bot: &BotSocket| match &bot.socket {
            Socket::Udp(socket) => socket.local_addr().ok().map(|address| address.port()),
            Socket::Web(_) => None,
        };
        let ports: BTreeSet<_> = self.sockets.iter().flatten().filter_map(port).collect();
        let drops = |line: &str| {
            let port = u16::from_str_radix(line.split_whitespace().nth(1)?.rsplit(':').next()?, 16)
                .ok()?;
            if !ports.contains(&port) {
                return None;
            }
            line.split_whitespace().last()?.parse::<u64>().ok()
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
