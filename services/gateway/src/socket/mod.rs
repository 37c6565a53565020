//! The gateway's UDP socket: datagrams in batches, and each reply from the address that its client dialled.

mod buffers;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
mod portable;

pub(crate) use buffers::enlarge_buffers;
#[cfg(target_os = "linux")]
pub(crate) use linux::SystemWire;
#[cfg(not(target_os = "linux"))]
pub(crate) use portable::SystemWire;

use crate::Metrics;
use rustc_hash::FxHashMap;
use std::io::{self, ErrorKind};
use std::net::{IpAddr, SocketAddr};
use std::ops::Range;
use throng_netcode::{MAX_DATAGRAM_BYTES, Transmit};

const BATCH: usize = 64;
/// Bounds one turn, so that a flood cannot keep snapshots from going out.
const BATCHES_PER_TURN: usize = 64;
/// Longer than a connection may be silent.
const FORGET_US: u64 = 15_000_000;

/// One byte more than is legal, so that a longer datagram is seen to be too long.
pub(crate) type Buffer = [u8; MAX_DATAGRAM_BYTES + 1];

pub(crate) struct Arrival {
    pub(crate) from: SocketAddr,
    /// The local address that it was sent to, if the socket is bound to all of them.
    pub(crate) to: Option<IpAddr>,
    pub(crate) length: usize,
}

pub(crate) struct Departure {
    pub(crate) from: Option<IpAddr>,
    pub(crate) to: SocketAddr,
    pub(crate) bytes: Range<usize>,
}

/// The system's calls.
pub(crate) trait Wire {
    /// A call that leaves a buffer unused has emptied the socket.
    const FILLS_BATCHES: bool = false;

    /// Fills the first buffers, and adds an arrival for each.
    fn receive(&mut self, buffers: &mut [Buffer], arrivals: &mut Vec<Arrival>) -> io::Result<()>;
    /// Sends the first datagrams, and returns how many. An error is that of the very first.
    fn send(&mut self, departures: &[Departure], bytes: &[u8]) -> io::Result<usize>;
}

#[derive(Default)]
struct Outbox {
    departures: Vec<Departure>,
    bytes: Vec<u8>,
    /// The local address that each client uses. Those not heard from lately age into the second table, and out.
    dialled: [FxHashMap<SocketAddr, IpAddr>; 2],
}

impl Outbox {
    fn push(&mut self, from: Option<IpAddr>, to: SocketAddr, datagram: &[u8]) {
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
    wire: W,
    buffers: Vec<Buffer>,
    arrivals: Vec<Arrival>,
    outbox: Outbox,
    forget_at_us: u64,
    metrics: Metrics,
}

impl<W: Wire> Socket<W> {
    pub(crate) fn new(wire: W, metrics: Metrics) -> Self {
        let (arrivals, outbox) = Default::default();
        Self {
            wire,
            buffers: vec![[0; _]; BATCH],
            arrivals,
            outbox,
            forget_at_us: 0,
            metrics,
        }
    }

    /// Passes what has arrived to `take`, which returns whether it was good.
    pub(crate) fn receive(
        &mut self,
        now_us: u64,
        mut take: impl FnMut(SocketAddr, &mut [u8], &mut Transmit) -> bool,
    ) {
        if now_us >= self.forget_at_us {
            self.forget_at_us = now_us + FORGET_US;
            self.outbox.dialled[1] = std::mem::take(&mut self.outbox.dialled[0]);
        }
        for _ in 0..BATCHES_PER_TURN {
            match self.wire.receive(&mut self.buffers, &mut self.arrivals) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                // Windows reports here that an earlier datagram found its client gone.
                Err(_) => self.metrics.datagrams_dropped.add("socket_error", 1),
                Ok(()) => {}
            }
            self.metrics.received_bytes.inc_by(
                self.arrivals
                    .iter()
                    .map(|arrival| arrival.length as u64)
                    .sum(),
            );
            let is_drained = (1..BATCH).contains(&self.arrivals.len()) && W::FILLS_BATCHES;
            for (
                Arrival {
                    from,
                    to: local,
                    length,
                },
                buffer,
            ) in self.arrivals.drain(..).zip(&mut self.buffers)
            {
                let reply = &mut |to, datagram: &[u8]| {
                    self.outbox.push(local.filter(|_| to == from), to, datagram)
                };
                // A forged datagram must not change where a client's replies come from.
                if take(from, &mut buffer[..length], reply) {
                    self.outbox.dialled[0].extend(local.map(|local| (from, local)));
                }
            }
            if is_drained {
                break;
            }
        }
    }

    /// Queues a datagram for [`Self::flush`].
    pub(crate) fn transmit(&mut self) -> impl FnMut(SocketAddr, &[u8]) {
        |to, datagram| self.outbox.push(None, to, datagram)
    }

    pub(crate) fn flush(&mut self) {
        let mut unsent = &self.outbox.departures[..];
        while !unsent.is_empty() {
            let done = match self.wire.send(unsent, &self.outbox.bytes) {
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

    /// Clients on odd ports are dead: each causes an error where its datagram would be.
    #[derive(Default)]
    struct HalfDead {
        waiting: Range<u16>,
        delivered: Vec<u16>,
    }

    impl Wire for HalfDead {
        fn receive(&mut self, _: &mut [Buffer], arrivals: &mut Vec<Arrival>) -> io::Result<()> {
            let port = self.waiting.next().ok_or(ErrorKind::WouldBlock)?;
            (port % 2 == 0)
                .then_some(())
                .ok_or(ErrorKind::ConnectionReset)?;
            arrivals.push(Arrival {
                from: ([127, 0, 0, 1], port).into(),
                to: None,
                length: 1,
            });
            Ok(())
        }

        fn send(&mut self, departures: &[Departure], _: &[u8]) -> io::Result<usize> {
            let port = departures[0].to.port();
            port.is_multiple_of(2)
                .then_some(())
                .ok_or(ErrorKind::ConnectionRefused)?;
            self.delivered.push(port);
            Ok(1)
        }
    }

    #[test]
    fn errors_from_dead_clients_hold_up_nobody_else() {
        let (metrics, mut heard) = (Metrics::register(&Default::default()), Vec::new());
        let mut socket = Socket::new(
            HalfDead {
                waiting: 0..20,
                ..HalfDead::default()
            },
            metrics.clone(),
        );
        socket.receive(0, |from, _, _| {
            heard.push(from.port());
            true
        });
        (0..20).for_each(|port| socket.transmit()(([127, 0, 0, 1], port).into(), b"snapshot"));
        socket.flush();
        let living: Vec<_> = (0..20).step_by(2).collect();
        assert_eq!([&heard, &socket.wire.delivered], [&living; 2]);
        assert_eq!(
            [
                metrics.datagrams_dropped.get("socket_error"),
                metrics.shed.get("unsent_datagram")
            ],
            [10, 10]
        );
    }
}
