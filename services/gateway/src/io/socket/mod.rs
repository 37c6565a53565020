//! The gateway's UDP socket moves datagrams in batches, and sends each reply from the address that
//! its client dialled. Packets on browsers' connections come and go through the same calls.

mod buffers;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
mod portable;
mod sharing;
mod wire;

pub(crate) use buffers::enlarge_buffers;
#[cfg(target_os = "linux")]
pub(crate) use linux::SystemWire;
#[cfg(not(target_os = "linux"))]
pub(crate) use portable::SystemWire;
pub(crate) use sharing::{Forwarder, bind_beside};

use crate::metrics::Metrics;
use rustc_hash::{FxHashMap, FxHashSet};
use sharing::Forwarded;
use std::io::ErrorKind;
use std::net::{IpAddr, SocketAddr};
use std::sync::mpsc::Receiver;
use throng_domain::{Duration, PREFETCH_BATCH, WorldTime};
use throng_netcode::Transmit;
use throng_web::{Clients, is_web_address};
use wire::{Arrival, BATCH, Buffer, Departure, Wire};

/// Bounds one turn, so that a flood cannot keep snapshots from going out.
const BATCHES_PER_TURN: usize = 64;
/// How often dialled addresses age. This is longer than a connection may be silent.
const FORGET_INTERVAL: Duration = Duration::from_secs(15);

struct Outbox {
    web_clients: Clients,
    /// Sent to those since the last flush.
    web_bytes: u64,
    departures: Vec<Departure>,
    bytes: Vec<u8>,
    /// The local address that each client uses. A client that is not heard ages into the second
    /// table, and then out of it.
    dialled: [FxHashMap<SocketAddr, IpAddr>; 2],
}

impl Outbox {
    fn push(&mut self, from: Option<IpAddr>, to: SocketAddr, datagram: &[u8]) {
        if is_web_address(to) {
            self.web_bytes += datagram.len() as u64;
            self.web_clients.send(to, datagram);
            return;
        }
        let from = from.or_else(|| {
            self.dialled
                .iter()
                .find_map(|table| table.get(&to).copied())
        });
        self.departures.push(Departure {
            from,
            to,
            bytes: self.bytes.len()..self.bytes.len() + datagram.len(),
        });
        self.bytes.extend_from_slice(datagram);
    }
}

pub(crate) struct Socket<W> {
    /// None in a further shard, until the port is shared.
    wire: Option<W>,
    /// In the first shard, while the others start: who has sent a good datagram.
    senders: Option<FxHashSet<SocketAddr>>,
    /// In the first shard, once the port is shared.
    forwarded: Option<Receiver<Forwarded>>,
    /// In a further shard.
    forwarder: Option<Forwarder>,
    buffers: Vec<Buffer>,
    arrivals: Vec<Arrival>,
    outbox: Outbox,
    forget_at: WorldTime,
    metrics: Metrics,
}

impl Socket<SystemWire> {
    /// Waits for a datagram. The socket is watched only meanwhile, since each datagram for a
    /// watched socket wakes the thread.
    pub(crate) async fn wait_for_datagram(&mut self) {
        let watched = self
            .wire
            .as_ref()
            .map(|wire| tokio::net::UdpSocket::from_std(wire.socket().try_clone()?));
        let readable = async {
            match watched {
                // Reading the socket reports any error.
                Some(Ok(socket)) => drop(socket.readable().await),
                _ => std::future::pending().await,
            }
        };
        tokio::select! {
            () = readable => {}
            () = self.outbox.web_clients.wait_for_packet() => {}
        }
    }

    /// Passes on the first shard's datagrams, and drops all others. Never returns.
    pub(crate) async fn keep_forwarding(mut self) {
        loop {
            self.receive(throng_runtime::now(), |_| (), |_, _, _| false);
            self.web_clients().keep_open(|_| false);
            self.wait_for_datagram().await;
        }
    }
}

impl<W: Wire> Socket<W> {
    pub(crate) fn new(wire: Option<W>, metrics: Metrics) -> Self {
        Self {
            wire,
            senders: None,
            forwarded: None,
            forwarder: None,
            buffers: vec![[0; _]; BATCH],
            arrivals: Vec::new(),
            outbox: Outbox {
                web_clients: Clients::new(metrics.web.clone()),
                web_bytes: 0,
                departures: Vec::new(),
                bytes: Vec::new(),
                dialled: Default::default(),
            },
            forget_at: WorldTime::ZERO,
            metrics,
        }
    }

    /// Passes each waiting datagram to `take`, which returns whether the datagram was good.
    /// `announce` is shown them beforehand, a few at a time.
    pub(crate) fn receive(
        &mut self,
        now: WorldTime,
        announce: impl Fn(&[Arrival]),
        mut take: impl FnMut(SocketAddr, &mut [u8], &mut Transmit) -> bool,
    ) {
        if now >= self.forget_at {
            self.forget_at = now + FORGET_INTERVAL;
            self.outbox.dialled[1] = std::mem::take(&mut self.outbox.dialled[0]);
            if let Some(forwarder) = &mut self.forwarder {
                forwarder.expire(now);
            }
        }
        for _ in 0..BATCHES_PER_TURN {
            let Some(wire) = &mut self.wire else {
                break;
            };
            match wire.receive(&mut self.buffers, &mut self.arrivals) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                // Windows reports here that an earlier datagram found its client gone.
                Err(_) => self.metrics.datagrams_dropped.add("socket_error", 1),
                Ok(()) => {}
            }
            let lengths = self.arrivals.iter().map(|arrival| arrival.length as u64);
            self.metrics.received_bytes.inc_by(lengths.sum());
            let is_drained = (1..BATCH).contains(&self.arrivals.len()) && W::FILLS_BATCHES;
            self.pass_arrivals(now, &announce, &mut take);
            if is_drained {
                break;
            }
        }
        for _ in 0..BATCHES_PER_TURN * BATCH {
            let Some(Ok(forwarded)) = self.forwarded.as_ref().map(Receiver::try_recv) else {
                break;
            };
            self.arrivals.push(forwarded.copy_to(&mut self.buffers[0]));
            self.pass_arrivals(now, &announce, &mut take);
        }
        for (from, mut packet) in self.outbox.web_clients.receive() {
            self.metrics.received_bytes.inc_by(packet.len() as u64);
            take(from, &mut packet, &mut self.transmit());
        }
    }

    pub(crate) fn web_clients(&mut self) -> &mut Clients {
        &mut self.outbox.web_clients
    }

    fn pass_arrivals(
        &mut self,
        now: WorldTime,
        announce: &impl Fn(&[Arrival]),
        take: &mut impl FnMut(SocketAddr, &mut [u8], &mut Transmit) -> bool,
    ) {
        for (index, (&arrival, buffer)) in self.arrivals.iter().zip(&mut self.buffers).enumerate() {
            if index.is_multiple_of(PREFETCH_BATCH) {
                announce(&self.arrivals[index..]);
            }
            let Arrival {
                from,
                to: local,
                length,
            } = arrival;
            let datagram = &mut buffer[..length];
            if let Some(forwarder) = &mut self.forwarder
                && let Some(is_queued) = forwarder.forward(now, arrival, datagram)
            {
                self.metrics
                    .datagrams_dropped
                    .add("overloaded", (!is_queued).into());
                continue;
            }
            let reply = &mut |to, datagram: &[u8]| {
                self.outbox.push(local.filter(|_| to == from), to, datagram)
            };
            // A forged datagram must not change where a client's replies come from.
            if take(from, datagram, reply) {
                if let Some(local) = local {
                    self.outbox.dialled[0].insert(from, local);
                }
                if let Some(senders) = &mut self.senders {
                    senders.insert(from);
                }
            }
        }
        self.arrivals.clear();
    }

    pub(crate) fn start_noting_senders(&mut self) {
        self.senders = Some(FxHashSet::default());
    }

    /// Returns what the other shards need to leave this one its `clients`, and the noted senders.
    pub(crate) fn start_sharing(
        &mut self,
        now: WorldTime,
        clients: impl Iterator<Item = SocketAddr>,
    ) -> Forwarder {
        let senders = self.senders.take().into_iter().flatten();
        let (forwarder, forwarded) = Forwarder::new(now, clients.chain(senders));
        self.forwarded = Some(forwarded);
        forwarder
    }

    /// Gives a further shard its share of the port.
    pub(crate) fn join(&mut self, wire: W, forwarder: Forwarder) {
        self.wire = Some(wire);
        self.forwarder = Some(forwarder);
    }

    /// Queues a datagram for [`Self::flush`].
    pub(crate) fn transmit(&mut self) -> impl FnMut(SocketAddr, &[u8]) {
        |to, datagram| self.outbox.push(None, to, datagram)
    }

    pub(crate) fn flush(&mut self) {
        if self.outbox.web_bytes > 0 {
            let web_bytes = std::mem::take(&mut self.outbox.web_bytes);
            self.metrics.sent_bytes.inc_by(web_bytes);
        }
        let mut unsent = &self.outbox.departures[..];
        while !unsent.is_empty()
            && let Some(wire) = &mut self.wire
        {
            let done = match wire.send(unsent, &self.outbox.bytes) {
                Ok(count @ 1..) => {
                    self.metrics.sent_bytes.inc_by(
                        unsent[..count]
                            .iter()
                            .map(|sent| sent.bytes.len() as u64)
                            .sum(),
                    );
                    count
                }
                _ => {
                    self.metrics.shed.add("unsent_datagram", 1);
                    1
                }
            };
            unsent = &unsent[done..];
        }
        self.outbox.departures.clear();
        self.outbox.bytes.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::io;
    use std::ops::Range;

    /// Clients on odd ports are dead: each causes an error where its datagram would be.
    #[derive(Default)]
    struct HalfDead {
        waiting: Range<u16>,
        delivered: Vec<u16>,
    }

    impl Wire for HalfDead {
        fn receive(&mut self, _: &mut [Buffer], arrivals: &mut Vec<Arrival>) -> io::Result<()> {
            let port = self.waiting.next().ok_or(ErrorKind::WouldBlock)?;
            if !port.is_multiple_of(2) {
                return Err(ErrorKind::ConnectionReset.into());
            }
            arrivals.push(Arrival {
                from: ([127, 0, 0, 1], port).into(),
                to: None,
                length: 1,
            });
            Ok(())
        }

        fn send(&mut self, departures: &[Departure], _: &[u8]) -> io::Result<usize> {
            let port = departures[0].to.port();
            if !port.is_multiple_of(2) {
                return Err(ErrorKind::ConnectionRefused.into());
            }
            self.delivered.push(port);
            Ok(1)
        }
    }

    #[test]
    fn errors_from_dead_clients_hold_up_nobody_else() {
        let metrics = Metrics::register(&Default::default());
        let mut heard = Vec::new();
        let mut socket = Socket::new(
            Some(HalfDead {
                waiting: 0..20,
                ..HalfDead::default()
            }),
            metrics.clone(),
        );
        socket.receive(
            WorldTime::ZERO,
            |_| (),
            |from, _, _| {
                heard.push(from.port());
                true
            },
        );
        for port in 0..20 {
            socket.transmit()(([127, 0, 0, 1], port).into(), b"snapshot");
        }
        socket.flush();
        let living: Vec<_> = (0..20).step_by(2).collect();
        assert_eq!([&heard, &socket.wire.unwrap().delivered], [&living; 2]);
        assert_eq!(
            [
                metrics.datagrams_dropped.get("socket_error"),
                metrics.shed.get("unsent_datagram")
            ],
            [10, 10]
        );
    }

    #[test]
    fn clients_from_before_the_port_was_shared_stay_with_the_first_shard() {
        let metrics = Metrics::register(&Default::default());
        let wire = |waiting| HalfDead {
            waiting,
            ..HalfDead::default()
        };
        let ports_heard = |socket: &mut Socket<HalfDead>| {
            let mut ports = Vec::new();
            socket.receive(
                WorldTime::ZERO,
                |_| (),
                |from, _, _| {
                    ports.push(from.port());
                    from.port() != 2
                },
            );
            ports
        };
        let mut first = Socket::new(Some(wire(0..3)), metrics.clone());
        first.start_noting_senders();
        assert_eq!(ports_heard(&mut first), [0, 2]);
        let connected = ([127, 0, 0, 1], 4).into();
        let forwarder = first.start_sharing(WorldTime::ZERO, [connected].into_iter());
        let mut second = Socket::new(None, metrics);
        second.join(wire(0..7), forwarder);
        assert_eq!(ports_heard(&mut second), [2, 6]);
        assert_eq!(ports_heard(&mut first), [0, 4]);
    }
}
