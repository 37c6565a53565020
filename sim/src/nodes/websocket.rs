//! `WebSockets` model a browser's connections. They take time to open, lose nothing, and hold back
//! all that follows a packet which has to be sent again.

use super::player::Direction;
use crate::network::Network;
use std::collections::BTreeMap;
use std::net::SocketAddr;
use throng_domain::{Duration, WorldTime};
use throng_loadtest::LinkProfile;

/// One for TCP, and one for the HTTP upgrade.
const OPENING_ROUND_TRIPS: u32 = 2;
/// A loss shows only once a later packet has been acknowledged.
const LOSS_DETECTION: Duration = Duration::from_millis(50);

pub(crate) struct WebSockets {
    /// When the last packet arrives, up and down, by the player's address and the gateway's.
    last_arrivals: BTreeMap<(SocketAddr, SocketAddr), [WorldTime; 2]>,
}

impl WebSockets {
    pub(crate) fn connected(ends: (SocketAddr, SocketAddr)) -> Self {
        Self {
            last_arrivals: [(ends, [WorldTime::ZERO; 2])].into(),
        }
    }

    /// None if there is no connection, and the ticket has no URL by which to open one.
    pub(crate) fn delay(
        &mut self,
        network: &mut Network,
        link: LinkProfile,
        ends: (SocketAddr, SocketAddr),
        direction: Direction,
        is_listed: bool,
    ) -> Option<Duration> {
        if !is_listed && !self.last_arrivals.contains_key(&ends) {
            return None;
        }
        let now = network.now();
        let round_trip = Duration::from_micros(link.round_trip_us);
        let opens_at = now + round_trip * OPENING_ROUND_TRIPS + round_trip / 2;
        let last_arrivals = self.last_arrivals.entry(ends).or_insert([opens_at; 2]);
        let mut sent_at = now;
        let delay_us = loop {
            match link.delay_us(&mut network.rng) {
                Some(delay_us) => break delay_us,
                None => sent_at = sent_at + round_trip + LOSS_DETECTION,
            }
        };
        let last_arrival = &mut last_arrivals[direction as usize];
        *last_arrival = (sent_at + Duration::from_micros(delay_us)).max(*last_arrival);
        Some(*last_arrival - now)
    }
}
