//! A `Client` is one accepted connection, as its task and its shard share it. It lasts only while
//! the gateway has a use for it.

use crate::clients::Inbox;
use crate::metrics::Metrics;
use crate::outbox::Outbox;
use bytes::Bytes;
use std::net::{IpAddr, SocketAddr, SocketAddrV6};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};

/// A connection is closed once the gateway has had no client on it for this long.
const UNUSED_TIMEOUT: Duration = Duration::from_secs(5);
/// A handshake that is repeated for all of that time takes 50.
const MAX_PACKETS_BEFORE_ADMISSION: u32 = 100;
/// A connection is read no faster than this, so that it cannot crowd others out of the inbox. The
/// gateway's own limit is far lower.
const PACKETS_PER_PERIOD: u32 = 100;
const PERIOD: Duration = Duration::from_millis(100);
/// No network interface has this index, so no datagram comes from an address with it.
const WEB_SCOPE: u32 = u32::MAX;

/// Whether an address stands for a connection of this crate's, and not for a UDP socket.
#[inline]
pub fn is_web_address(address: SocketAddr) -> bool {
    matches!(address, SocketAddr::V6(address) if address.scope_id() == WEB_SCOPE)
}

pub struct Arrival {
    pub(crate) client: Arc<Client>,
    pub(crate) packet: Bytes,
}

pub(crate) struct Client {
    /// Its peer's, made unique with a serial number.
    pub(crate) address: SocketAddr,
    pub(crate) outbox: Outbox,
    inbox: Inbox,
    state: Mutex<State>,
    /// Why it is closed, once it is.
    closed: watch::Sender<Option<&'static str>>,
    metrics: Metrics,
}

struct State {
    /// It has shown a good ticket.
    is_admitted: bool,
    expires_at: Instant,
    packets: u32,
    period_ends_at: Instant,
}

impl Client {
    pub(crate) fn new(peer: SocketAddr, serial: u32, inbox: Inbox, metrics: Metrics) -> Arc<Self> {
        let ip = match peer.ip() {
            IpAddr::V4(ip) => ip.to_ipv6_mapped(),
            IpAddr::V6(ip) => ip,
        };
        let now = Instant::now();
        Arc::new(Self {
            address: SocketAddrV6::new(ip, peer.port(), serial, WEB_SCOPE).into(),
            outbox: Outbox::default(),
            inbox,
            state: Mutex::new(State {
                is_admitted: false,
                expires_at: now + UNUSED_TIMEOUT,
                packets: 0,
                period_ends_at: now,
            }),
            closed: watch::Sender::new(None),
            metrics,
        })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no holder panics")
    }

    /// Notes that the gateway has a client on this connection.
    pub(crate) fn keep_open(&self) {
        let mut state = self.state();
        state.is_admitted = true;
        state.expires_at = Instant::now() + UNUSED_TIMEOUT;
    }

    pub(crate) fn is_admitted(&self) -> bool {
        self.state().is_admitted
    }

    pub(crate) fn close(&self, reason: &'static str) {
        self.closed.send_if_modified(|closed| {
            let was_open = closed.is_none();
            closed.get_or_insert(reason);
            was_open
        });
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.closed.borrow().is_some()
    }

    /// Passes a packet to the shard.
    pub(crate) async fn deliver(self: &Arc<Self>, packet: Bytes) {
        if let Some(pause_until) = self.count_packet() {
            sleep_until(pause_until).await;
        }
        if packet.is_empty() {
            return;
        }
        let client = self.clone();
        if self.inbox.try_send(Arrival { client, packet }).is_err() {
            self.metrics.dropped.add("overloaded", 1);
        }
    }

    /// Returns until when reading must pause, if it must.
    fn count_packet(&self) -> Option<Instant> {
        let mut state = self.state();
        state.packets = state.packets.wrapping_add(1);
        if !state.is_admitted && state.packets >= MAX_PACKETS_BEFORE_ADMISSION {
            self.close("no_ticket");
        }
        if !state.packets.is_multiple_of(PACKETS_PER_PERIOD) {
            return None;
        }
        let pause_until = state.period_ends_at.max(Instant::now());
        state.period_ends_at = pause_until + PERIOD;
        Some(pause_until)
    }

    /// Runs the connection's `work`, until that ends or the connection is to be closed.
    pub(crate) async fn run(&self, work: impl Future<Output = anyhow::Result<()>>) {
        self.metrics.connections.inc();
        let _counted = Running(self);
        let mut closed = self.closed.subscribe();
        tokio::select! {
            result = work => {
                if let Err(error) = result {
                    tracing::debug!(%error, "a browser's connection has ended");
                }
                self.close("by_peer");
            }
            reason = self.until_expired() => self.close(reason),
            _ = closed.wait_for(Option::is_some) => {}
        }
    }

    async fn until_expired(&self) -> &'static str {
        loop {
            let expires_at = self.state().expires_at;
            if Instant::now() >= expires_at {
                return if self.is_admitted() {
                    "unused"
                } else {
                    "no_ticket"
                };
            }
            sleep_until(expires_at).await;
        }
    }
}

/// Ends a connection however its task ends, so that a panic in a decoder leaks nothing.
struct Running<'a>(&'a Client);

impl Drop for Running<'_> {
    fn drop(&mut self) {
        let Self(client) = self;
        client.close("aborted");
        let reason = client.closed.borrow().expect("it has been closed");
        client.metrics.closed.add(reason, 1);
        client.metrics.connections.dec();
    }
}
