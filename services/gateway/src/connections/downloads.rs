//! `Downloads` shares one budget of bytes among the clients that are fetching levels, so that they
//! never take the time or the bandwidth that play needs.

use super::peer::Peer;
use crate::levels::Levels;
use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use std::net::SocketAddr;
use throng_domain::{Duration, WorldTime};
use throng_netcode::{MAX_DATAGRAM_BYTES, MAX_REQUESTED_CHUNKS, Transmit};

/// A late turn makes up for no more than this, which bounds its length.
const MAX_BURST: Duration = Duration::from_millis(15);
/// What a client gets before the next has its share.
const CHUNKS_PER_SHARE: usize = 4;

pub(super) struct Downloads {
    bytes_per_s: f64,
    budget_bytes: f64,
    filled_at: WorldTime,
    /// The clients that have asked for chunks, in the order of their next share.
    clients: VecDeque<SocketAddr>,
}

impl Downloads {
    pub(super) fn new(bytes_per_s: f64) -> Self {
        Self {
            bytes_per_s,
            budget_bytes: 0.0,
            filled_at: WorldTime::ZERO,
            clients: VecDeque::new(),
        }
    }

    pub(super) fn add(&mut self, client: SocketAddr) {
        self.clients.push_back(client);
    }

    /// Sends this turn's chunks, and returns how many bytes those were.
    pub(super) fn send(
        &mut self,
        now: WorldTime,
        peers: &mut FxHashMap<SocketAddr, Peer>,
        levels: &Levels,
        transmit: &mut Transmit,
    ) -> u64 {
        if self.clients.is_empty() {
            return 0;
        }
        let elapsed = (now - self.filled_at).min(MAX_BURST);
        self.filled_at = now;
        self.budget_bytes = self.budget_bytes.min(0.0) + self.bytes_per_s * elapsed.as_secs_f64();
        let mut sent_bytes = 0;
        // More at once would overflow a client's socket, and snapshots would be lost with them.
        for _ in 0..self.clients.len() * MAX_REQUESTED_CHUNKS / CHUNKS_PER_SHARE {
            let Some(client) = self.clients.pop_front_if(|_| self.budget_bytes > 0.0) else {
                break;
            };
            let Some(peer) = peers.get_mut(&client) else {
                continue;
            };
            let requested = std::iter::from_fn(|| peer.level.take_requested());
            for (part, index) in requested.take(CHUNKS_PER_SHARE) {
                // A chunk that does not exist costs time too.
                self.budget_bytes -= MAX_DATAGRAM_BYTES as f64;
                if let Some(chunk) = levels.chunk(part, index) {
                    sent_bytes += chunk.bytes.len() as u64;
                    peer.connection.send_chunk(now.as_micros(), chunk, transmit);
                }
            }
            if peer.level.has_requested() {
                self.clients.push_back(client);
            }
        }
        sent_bytes
    }
}
