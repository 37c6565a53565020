//! `WebConnections` stand in for the UDP socket of a bot that plays as a browser does. There is
//! one for each gateway that the bot sends to.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::{Duration, Instant};
use throng_client::WebAccess;
use throng_web::{Dialer, OutgoingConnection, Transport};

/// Several seconds of snapshots.
const MAX_UNREAD_PACKETS: usize = 512;
/// A connection that has failed is dialled again no sooner than this.
const REDIAL_AFTER: Duration = Duration::from_millis(250);

/// Shared by all bots of a generator.
pub(crate) struct WebDialer {
    pub(crate) dialer: Dialer,
    pub(crate) transport: Transport,
}

struct Arrival {
    gateway: SocketAddr,
    at: Instant,
    packet: Vec<u8>,
}

pub(super) struct WebConnections {
    dialer: Arc<WebDialer>,
    by_gateway: BTreeMap<SocketAddr, (Instant, OutgoingConnection)>,
    /// Gateways that a packet was for, but to which there is no connection.
    wanted: BTreeMap<SocketAddr, Vec<u8>>,
    inbox: SyncSender<Arrival>,
    arrivals: Receiver<Arrival>,
    /// Why the last connection that failed did so.
    pub(super) failure: Option<String>,
}

impl WebConnections {
    pub(super) fn new(dialer: Arc<WebDialer>) -> Self {
        let (inbox, arrivals) = sync_channel(MAX_UNREAD_PACKETS);
        Self {
            dialer,
            by_gateway: BTreeMap::new(),
            wanted: BTreeMap::new(),
            inbox,
            arrivals,
            failure: None,
        }
    }

    pub(super) fn send(&mut self, gateway: SocketAddr, packet: &[u8]) {
        if let Some((dialled_at, connection)) = self.by_gateway.get(&gateway) {
            let Some(failure) = connection.failure() else {
                return connection.send(packet);
            };
            self.failure = Some(failure.to_owned());
            if dialled_at.elapsed() < REDIAL_AFTER {
                return;
            }
        }
        self.wanted.insert(gateway, packet.to_vec());
    }

    /// Connects to the gateways that packets are waiting for.
    pub(super) fn dial(&mut self, find: impl Fn(SocketAddr) -> Option<WebAccess>) {
        while let Some((gateway, packet)) = self.wanted.pop_first() {
            let inbox = self.inbox.clone();
            let deliver = move |packet: bytes::Bytes| {
                _ = inbox.try_send(Arrival {
                    gateway,
                    at: Instant::now(),
                    packet: packet.into(),
                });
            };
            let WebDialer { dialer, transport } = &*self.dialer;
            let connection = dialer.dial(*transport, find(gateway).unwrap_or_default(), deliver);
            connection.send(&packet);
            let dialled = (Instant::now(), connection);
            self.by_gateway.insert(gateway, dialled);
        }
    }

    /// Passes each packet to `take`, with its gateway and its age in microseconds.
    pub(super) fn drain(&self, mut take: impl FnMut(SocketAddr, u64, &[u8])) {
        for arrival in self.arrivals.try_iter() {
            let age_us = arrival.at.elapsed().as_micros() as u64;
            take(arrival.gateway, age_us, &arrival.packet);
        }
    }
}
