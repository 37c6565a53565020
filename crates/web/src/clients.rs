//! `Clients` are one shard's connections. The shard reads and writes them as it does its socket.

use crate::client::{Arrival, Client};
use crate::metrics::Metrics;
use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::mpsc;
use tokio::time::Instant;

/// Several turns of the packets of a full gateway.
const MAX_WAITING_PACKETS: usize = 16_384;
/// Bounds one turn, so that a flood cannot keep snapshots from going out.
const PACKETS_PER_TURN: usize = 4096;
const SWEEP_INTERVAL: Duration = Duration::from_secs(1);

/// Where a shard's packets arrive.
pub type Inbox = mpsc::Sender<Arrival>;

pub struct Clients {
    inbox: Inbox,
    arrivals: mpsc::Receiver<Arrival>,
    /// Taken from `arrivals`, but not yet passed on.
    taken: Vec<Arrival>,
    by_address: HashMap<SocketAddr, Arc<Client>>,
    /// Those that have sent a packet since the last check, and have not been admitted.
    newcomers: Vec<Arc<Client>>,
    sweep_at: Instant,
    metrics: Metrics,
}

impl Clients {
    pub fn new(metrics: Metrics) -> Self {
        let (inbox, arrivals) = mpsc::channel(MAX_WAITING_PACKETS);
        Self {
            inbox,
            arrivals,
            taken: Vec::new(),
            by_address: HashMap::new(),
            newcomers: Vec::new(),
            sweep_at: Instant::now(),
            metrics,
        }
    }

    pub fn inbox(&self) -> Inbox {
        self.inbox.clone()
    }

    /// Waits until there is a packet to receive. Cancelling this loses none.
    pub async fn wait_for_packet(&mut self) {
        self.arrivals.recv_many(&mut self.taken, 1).await;
    }

    /// The packets that have arrived, each with the address of its connection.
    pub fn receive(&mut self) -> Vec<(SocketAddr, Vec<u8>)> {
        let waiting = std::iter::from_fn(|| self.arrivals.try_recv().ok());
        self.taken.extend(waiting.take(PACKETS_PER_TURN));
        let mut packets = Vec::with_capacity(self.taken.len());
        for Arrival { client, packet } in self.taken.drain(..) {
            packets.push((client.address, packet.into()));
            if !client.is_admitted() {
                self.by_address.insert(client.address, client.clone());
                self.newcomers.push(client);
            }
        }
        packets
    }

    pub fn send(&self, to: SocketAddr, packet: &[u8]) {
        if let Some(client) = self.by_address.get(&to) {
            let dropped = client.outbox.push(packet);
            self.metrics.dropped.add("stale", dropped);
        }
    }

    /// Keeps open the connections that are `in_use`. Call it after each [`Self::receive`].
    pub fn keep_open(&mut self, in_use: impl Fn(SocketAddr) -> bool) {
        let keep_if_in_use = |client: &Client| {
            if in_use(client.address) {
                client.keep_open();
            }
        };
        for client in self.newcomers.drain(..) {
            keep_if_in_use(&client);
        }
        if self.by_address.is_empty() || Instant::now() < self.sweep_at {
            return;
        }
        self.sweep_at = Instant::now() + SWEEP_INTERVAL;
        self.by_address.retain(|_, client| {
            keep_if_in_use(client);
            !client.is_closed()
        });
    }
}
