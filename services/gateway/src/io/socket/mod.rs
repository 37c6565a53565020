//! The gateway's UDP socket moves datagrams in batches, and sends each reply from the address that
//! its client dialled.

mod buffers;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
mod portable;
mod wire;

pub(crate) use buffers::enlarge_buffers;
#[cfg(target_os = "linux")]
pub(crate) use linux::SystemWire;
#[cfg(not(target_os = "linux"))]
pub(crate) use portable::SystemWire;

use crate::metrics::Metrics;
use rustc_hash::FxHashMap;
use std::io::ErrorKind;
use std::net::{IpAddr, SocketAddr};
use throng_domain::{Duration, WorldTime};
use throng_netcode::Transmit;
use wire::{Arrival, BATCH, Buffer, Departure, Wire};

/// Bounds one turn, so that a flood cannot keep snapshots from going out.
const BATCHES_PER_TURN: usize = 64;
/// How often dialled addresses age. This is longer than a connection may be silent.
const FORGET_INTERVAL: Duration = Duration::from_secs(15);

#[derive(Default)]
struct Outbox {
    departures: Vec<Departure>,
    bytes: Vec<u8>,
    /// The local address that each client uses. A client that is not heard ages into the second
    /// table, and then out of it.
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
    forget_at: WorldTime,
    metrics: Metrics,
}

impl<W: Wire> Socket<W> {
    pub(crate) fn new(wire: W, metrics: Metrics) -> Self {
        Self {
            wire,
            buffers: vec![[0; _]; BATCH],
            arrivals: Vec::new(),
            outbox: Outbox::default(),
            forget_at: WorldTime::ZERO,
            metrics,
        }
    }

    /// Passes each waiting datagram to `take`, which returns whether the datagram was good.
    pub(crate) fn receive(
        &mut self,
        now: WorldTime,
        mut take: impl FnMut(SocketAddr, &mut [u8], &mut Transmit) -> bool,
    ) {
        if now >= self.forget_at {
            self.forget_at = now + FORGET_INTERVAL;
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
            for (arrival, buffer) in self.arrivals.drain(..).zip(&mut self.buffers) {
                let Arrival {
                    from,
                    to: local,
                    length,
                } = arrival;
                let reply = &mut |to, datagram: &[u8]| {
                    self.outbox.push(local.filter(|_| to == from), to, datagram)
                };
                // A forged datagram must not change where a client's replies come from.
                let is_good = take(from, &mut buffer[..length], reply);
                if is_good && let Some(local) = local {
                    self.outbox.dialled[0].insert(from, local);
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
            HalfDead {
                waiting: 0..20,
                ..HalfDead::default()
            },
            metrics.clone(),
        );
        socket.receive(WorldTime::ZERO, |from, _, _| {
            heard.push(from.port());
            true
        });
        for port in 0..20 {
            socket.transmit()(([127, 0, 0, 1], port).into(), b"snapshot");
        }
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
