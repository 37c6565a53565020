//! The tickets with which clients continue their sessions on another connection.

use crate::peer::Peer;
use rand::SeedableRng;
use rand::rngs::StdRng;
use std::net::SocketAddr;
use throng_netcode::{Admission, GatewayMessage, TicketKey, TicketTerms, Transmit};

const TICKET_LIFE_S: u64 = 120;
/// Besides this gateway. A client gets through all of them in a quarter of its timeout.
const OTHER_GATEWAYS: usize = 7;
const US_PER_S: u64 = 1_000_000;

pub(crate) struct ResumeTickets {
    key: TicketKey,
    own: SocketAddr,
    others: Vec<SocketAddr>,
    /// Counts the changes of `others`.
    edition: u32,
    rng: StdRng,
}

impl ResumeTickets {
    pub(crate) fn new(key: TicketKey, own: SocketAddr, seed: [u8; 32]) -> Self {
        Self { key, own, others: Vec::new(), edition: 0, rng: StdRng::from_seed(seed) }
    }

    pub(crate) fn set_gateways(&mut self, gateways: impl Iterator<Item = SocketAddr>) {
        // A client's socket speaks one version of IP.
        let mut others: Vec<_> =
            gateways.filter(|other| *other != self.own && other.is_ipv4() == self.own.is_ipv4()).collect();
        others.sort_unstable();
        others.dedup();
        if others != self.others {
            (self.others, self.edition) = (others, self.edition.wrapping_add(1));
        }
    }

    pub(crate) fn has_alternative(&self) -> bool {
        !self.others.is_empty()
    }

    pub(crate) fn is_due(&self, now_us: u64, peer: &Peer) -> bool {
        now_us >= peer.renew_ticket_at_us || peer.ticket_edition != self.edition
    }

    pub(crate) fn renew(&mut self, now_us: u64, peer: &mut Peer, transmit: &mut Transmit) {
        self.send(now_us, peer, now_us / US_PER_S + TICKET_LIFE_S, transmit);
    }

    pub(crate) fn send(&mut self, now_us: u64, peer: &mut Peer, expires_unix_s: u64, transmit: &mut Transmit) {
        let admission =
            Admission { resume: peer.grant.admission.resume.saturating_add(1), ..peer.grant.admission.clone() };
        // Each client starts at another gateway, so that all of them share what this one loses.
        let first = (peer.grant.ticket_id % self.others.len().max(1) as u64) as usize;
        let others = self.others[first..].iter().chain(&self.others[..first]).take(OTHER_GATEWAYS);
        let gateways = others.chain([&self.own]).copied().collect();
        let (issued_unix_s, timeout_s) = (now_us / US_PER_S, peer.grant.timeout_s);
        let terms = TicketTerms { admission, gateways, issued_unix_s, expires_unix_s, timeout_s };
        let Ok(mut ticket) = self.key.issue(&terms, &mut self.rng) else { return };
        ticket.truncate(ticket.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1));
        peer.say(now_us, &GatewayMessage::ResumeTicket(ticket), transmit);
        (peer.renew_ticket_at_us, peer.ticket_edition) =
            (now_us.midpoint(expires_unix_s.saturating_mul(US_PER_S)), self.edition);
    }
}
