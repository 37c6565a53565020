//! Resume tickets let clients continue their sessions on another connection or gateway.

use super::peer::Peer;
use rand::SeedableRng;
use rand::rngs::StdRng;
use std::net::SocketAddr;
use throng_domain::{Duration, GatewayId, WorldTime};
use throng_netcode::{
    Admission, GatewayMessage, MAX_TICKET_ADDRESSES, TicketClaims, TicketKey, Transmit, WebAccess,
    WebDirectory, interleave_addresses, list_web_access,
};

const TICKET_LIFE: Duration = Duration::from_secs(120);
/// How many other gateways a ticket lists. A client tries all their addresses in half its timeout.
const OTHER_GATEWAYS: usize = 7;

pub(super) struct ResumeTickets {
    key: TicketKey,
    /// This gateway's addresses. Never empty.
    own: Vec<SocketAddr>,
    /// Each other gateway and its addresses, in the order of those.
    others: Vec<(GatewayId, Vec<SocketAddr>)>,
    own_web_access: WebAccess,
    /// Of all gateways, this one included.
    web_directory: WebDirectory,
    /// Counts the changes of what tickets list.
    edition: u32,
    rng: StdRng,
}

impl ResumeTickets {
    pub(super) fn new(key: TicketKey, own: SocketAddr, seed: [u8; 32]) -> Self {
        Self {
            key,
            own: vec![own],
            others: Vec::new(),
            own_web_access: WebAccess::default(),
            web_directory: WebDirectory::new(),
            edition: 0,
            rng: StdRng::from_seed(seed),
        }
    }

    pub(super) fn own_addresses(&self) -> &[SocketAddr] {
        &self.own
    }

    pub(super) fn set_own_addresses(&mut self, addresses: &[SocketAddr]) {
        assert!(!addresses.is_empty(), "a gateway has an address");
        if addresses != self.own {
            self.own = addresses.to_vec();
            self.edition = self.edition.wrapping_add(1);
            let others = self.others.clone();
            self.set_gateways(others.into_iter());
            self.set_web_directory(self.web_directory.clone());
        }
    }

    pub(super) fn own_web_access(&self) -> &WebAccess {
        &self.own_web_access
    }

    pub(super) fn set_own_web_access(&mut self, access: WebAccess) {
        self.own_web_access = access;
        self.set_web_directory(self.web_directory.clone());
    }

    /// The store's listing of this gateway may be out of date, or missing while it drains.
    pub(super) fn set_web_directory(&mut self, mut directory: WebDirectory) {
        for &address in &self.own {
            directory.insert(address, self.own_web_access.clone());
        }
        directory.retain(|_, access| !access.is_empty());
        if directory != self.web_directory {
            self.web_directory = directory;
            self.edition = self.edition.wrapping_add(1);
        }
    }

    /// Takes the addresses of each other gateway. An earlier process at this gateway's address may
    /// still be among them.
    pub(super) fn set_gateways(
        &mut self,
        gateways: impl Iterator<Item = (GatewayId, Vec<SocketAddr>)>,
    ) {
        let mut others = Vec::new();
        for (id, mut addresses) in gateways {
            // A client's socket speaks one version of IP.
            addresses.retain(|other| {
                !self.own.contains(other) && other.is_ipv4() == self.own[0].is_ipv4()
            });
            if !addresses.is_empty() {
                others.push((id, addresses));
            }
        }
        others.sort_unstable_by(|a, b| (&a.1, a.0).cmp(&(&b.1, b.0)));
        others.dedup_by(|a, b| a.1 == b.1);
        if others != self.others {
            self.others = others;
            self.edition = self.edition.wrapping_add(1);
        }
    }

    pub(super) fn knows_other_gateway(&self) -> bool {
        !self.others.is_empty()
    }

    pub(super) fn lists(&self, gateway: GatewayId) -> bool {
        self.position(gateway).is_some()
    }

    fn position(&self, gateway: GatewayId) -> Option<usize> {
        self.others.iter().position(|(id, _)| *id == gateway)
    }

    pub(super) fn is_due(&self, now: WorldTime, peer: &Peer) -> bool {
        now >= peer.renew_ticket_at || peer.ticket_edition != self.edition
    }

    /// A connection's first resume ticket expires with the ticket that the client came with, so
    /// that tickets alone cannot be renewed for ever.
    pub(super) fn send_first(&mut self, now: WorldTime, peer: &mut Peer, transmit: &mut Transmit) {
        let expires_unix_s = peer.ticket.expires_unix_s;
        self.send(now, peer, expires_unix_s, transmit);
    }

    pub(super) fn renew(&mut self, now: WorldTime, peer: &mut Peer, transmit: &mut Transmit) {
        self.send(now, peer, (now + TICKET_LIFE).as_unix_secs(), transmit);
    }

    fn send(
        &mut self,
        now: WorldTime,
        peer: &mut Peer,
        expires_unix_s: u64,
        transmit: &mut Transmit,
    ) {
        let claims = TicketClaims {
            admission: Admission {
                resume: peer.ticket.admission.resume.saturating_add(1),
                ..peer.ticket.admission.clone()
            },
            gateways: self.choose_addresses(peer.ticket.ticket_id as usize, peer.destination),
            issued_unix_s: now.as_unix_secs(),
            expires_unix_s,
            timeout_s: peer.ticket.timeout_s,
        };
        let Ok(mut ticket) = self.key.issue(&claims, &mut self.rng) else {
            return;
        };
        list_web_access(&mut ticket, &self.web_directory);
        // The client restores the trailing zeros.
        let last_nonzero = ticket.iter().rposition(|&byte| byte != 0);
        ticket.truncate(last_nonzero.map_or(0, |last| last + 1));
        peer.send(now, &GatewayMessage::ResumeTicket(ticket), transmit);
        let expires_at = WorldTime::from_unix_secs(expires_unix_s);
        let halfway_us = now.as_micros().midpoint(expires_at.as_micros());
        peer.renew_ticket_at = WorldTime::from_micros(halfway_us);
        peer.ticket_edition = self.edition;
    }

    /// Unless one is to be `first`, each client's list starts at a different gateway, so that the
    /// others share the clients that this gateway loses. This gateway comes last.
    fn choose_addresses(&self, turn: usize, first: Option<GatewayId>) -> Vec<SocketAddr> {
        let count = self.others.len().max(1);
        let start = first.and_then(|first| self.position(first));
        let (before, after) = self.others.split_at(start.unwrap_or(turn % count));
        let others: Vec<_> = after
            .iter()
            .chain(before)
            .take(OTHER_GATEWAYS)
            .map(|(_, addresses)| addresses.as_slice())
            .collect();
        let mut addresses = interleave_addresses(&others, turn / count);
        let mut own = interleave_addresses(&[self.own.as_slice()], turn / count);
        own.truncate(MAX_TICKET_ADDRESSES - addresses.len().min(MAX_TICKET_ADDRESSES / 2));
        addresses.truncate(MAX_TICKET_ADDRESSES - own.len());
        addresses.extend(own);
        addresses
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::ops::Range;

    fn at(ports: Range<u16>) -> Vec<SocketAddr> {
        ports
            .map(|port| SocketAddr::from(([127, 0, 0, 1], port)))
            .collect()
    }

    fn tickets(own: Range<u16>, others: &[Vec<SocketAddr>]) -> ResumeTickets {
        let mut tickets = ResumeTickets::new([1; 32].into(), at(1..2)[0], [0; 32]);
        tickets.set_gateways((1..).map(GatewayId).zip(others.iter().cloned()));
        tickets.set_own_addresses(&at(own));
        tickets
    }

    #[test]
    fn a_resume_ticket_lists_every_address_of_the_others_and_then_its_own() {
        let tickets = tickets(10..13, &[at(20..23), at(23..25), at(10..13)]);
        for turn in 0..12 {
            let mut listed = tickets.choose_addresses(turn, None);
            listed[..5].sort();
            listed[5..].sort();
            assert_eq!(listed, [at(20..25), at(10..13)].concat());
        }
    }

    #[test]
    fn too_many_addresses_leave_room_for_both_this_gateway_and_the_others() {
        let listed = tickets(100..120, &[at(200..220)]).choose_addresses(0, None);
        assert_eq!(listed, [at(200..208), at(100..108)].concat());
        assert_eq!(
            tickets(100..120, &[]).choose_addresses(0, None),
            at(100..116)
        );
    }

    #[test]
    fn only_a_change_of_addresses_makes_tickets_due() {
        let mut tickets = tickets(10..12, &[at(10..12)]);
        assert!(!tickets.knows_other_gateway());
        let edition = tickets.edition;
        tickets.set_own_addresses(&at(10..12));
        assert_eq!(tickets.edition, edition);
        tickets.set_own_addresses(&at(11..13));
        assert_ne!(tickets.edition, edition);
    }

    #[test]
    fn a_new_certificate_makes_tickets_due_and_an_old_listing_of_this_gateway_does_not() {
        let access = |hash| WebAccess {
            webtransport_url: "https://{ip}:1".into(),
            certificate_hashes: vec![[hash; 32]],
            ..WebAccess::default()
        };
        let [own, other] = [10, 20].map(|port| at(port..port + 1)[0]);
        let mut tickets = tickets(10..11, &[vec![other]]);
        tickets.set_own_web_access(access(1));
        tickets.set_web_directory([(other, access(2))].into());
        let edition = tickets.edition;
        tickets.set_web_directory([(own, access(0)), (other, access(2))].into());
        assert_eq!(tickets.edition, edition);
        tickets.set_web_directory([(other, access(3))].into());
        assert_ne!(tickets.edition, edition);
        assert_eq!(
            tickets.web_directory,
            [(own, access(1)), (other, access(3))].into()
        );
    }
}
