//! `Listener` runs the gateway's side of the handshake, and lets each ticket connect only once.

use crate::admission::Admission;
use crate::connection::{Connection, Transmit, US_PER_S};
use crate::packet::{
    CHALLENGE_BYTES, Dropped, EXPIRED, Header, Kind, Opener, REQUEST_PREFIX, Sealer,
};
use crate::ticket::{Request, TicketKey};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rustc_hash::FxHashMap;
use std::net::SocketAddr;

const MAX_HANDSHAKES: usize = 16_384;
const HANDSHAKE_US: u64 = 5_000_000;
const MAX_REMEMBERED_TICKETS: usize = 1 << 20;
/// Keeps handshake packets' sequence numbers apart from a connection's, which share their key.
const HANDSHAKE_SEQUENCE_BIT: u64 = 1 << 63;
/// A client that has opened a new port may start its handshake again after this long.
const ADDRESS_HOLD_US: u64 = 250_000;
/// Far more than a load balancer goes through in the life of a ticket.
const MAX_PUBLIC_ADDRESSES: usize = 256;

/// Which kinds of connection a gateway has capacity for.
#[derive(Clone, Copy)]
pub struct Capacity {
    pub for_logins: bool,
    pub for_resumes: bool,
    /// For a resume whose ticket lists no other gateway.
    pub for_stranded_resumes: bool,
}

impl Capacity {
    fn fits(self, request: &Request, own_addresses: &[SocketAddr]) -> bool {
        if request.admission.resume == 0 {
            return self.for_logins;
        }
        let mut listed = request.connect_info.gateways.iter();
        self.for_resumes
            || (self.for_stranded_resumes && listed.all(|address| own_addresses.contains(address)))
    }
}

/// What the ticket of a new connection said.
#[derive(Clone, Debug)]
pub struct AcceptedTicket {
    /// Random, and different for each ticket.
    pub ticket_id: u64,
    pub admission: Admission,
    pub expires_unix_s: u64,
    pub timeout_s: u32,
}

struct Handshake {
    request: Request,
    /// Random bytes that only a client that receives at its address can send back.
    challenge: [u8; CHALLENGE_BYTES],
    gives_up_at_us: u64,
}

struct SeenTicket {
    expires_unix_s: u64,
    /// The only address that may continue the ticket's handshake, and until when. None once the
    /// ticket has connected.
    holder: Option<(SocketAddr, u64)>,
}

pub struct Listener {
    keys: Vec<TicketKey>,
    /// The gateway's current addresses, and then its former ones, newest first.
    public_addresses: Vec<SocketAddr>,
    rng: StdRng,
    handshakes: FxHashMap<SocketAddr, Handshake>,
    tickets: FxHashMap<u64, SeenTicket>,
}

impl Listener {
    /// `seed` must be secret and never reused: sequence numbers and challenges are drawn from it.
    pub fn new(keys: Vec<TicketKey>, public_address: SocketAddr, seed: [u8; 32]) -> Self {
        Self {
            keys,
            public_addresses: vec![public_address],
            rng: StdRng::from_seed(seed),
            handshakes: FxHashMap::default(),
            tickets: FxHashMap::default(),
        }
    }

    /// Accepts tickets that list any of `addresses`. Tickets that list a former address stay valid,
    /// since clients still hold them.
    pub fn add_public_addresses(&mut self, addresses: &[SocketAddr]) {
        self.public_addresses
            .retain(|former| !addresses.contains(former));
        self.public_addresses = [addresses, &self.public_addresses].concat();
        self.public_addresses.truncate(MAX_PUBLIC_ADDRESSES);
    }

    /// Whether a datagram is for [`Self::receive`], even if its sender has a connection.
    pub fn is_handshake(datagram: &[u8]) -> bool {
        datagram.first().is_some_and(|&prefix| {
            prefix == REQUEST_PREFIX || prefix & 0x0f == Kind::Response as u8
        })
    }

    /// Takes a datagram that belongs to no connection. `now_us` is Unix time.
    /// The holder of a valid ticket for which there is no `capacity` is told that it is denied,
    /// and that of an expired one that it has expired.
    pub fn receive(
        &mut self,
        now_us: u64,
        from: SocketAddr,
        datagram: &mut [u8],
        capacity: Capacity,
        transmit: &mut Transmit,
    ) -> Result<Option<(Connection, AcceptedTicket)>, Dropped> {
        if datagram.first() == Some(&REQUEST_PREFIX) {
            let request = Request::open(datagram, &self.keys)?;
            if request.expires_unix_s <= now_us / US_PER_S {
                self.reply(from, &request, Kind::Denied, EXPIRED, transmit);
                return Err(Dropped::Expired);
            }
            self.challenge(now_us, from, request, capacity, transmit)?;
            return Ok(None);
        }
        let header = Header::read(datagram)?;
        let handshake = self.handshakes.get(&from).ok_or(Dropped::UnknownSender)?;
        if header.kind != Kind::Response {
            return Err(Dropped::Unexpected);
        }
        let mut opener = Opener::new(&handshake.request.connect_info.client_key);
        if opener.open(header, datagram)? != handshake.challenge {
            return Err(Dropped::Forged);
        }
        let Handshake { request, .. } = self.handshakes.remove(&from).expect("it was just found");
        if self
            .tickets
            .get(&request.client_id)
            .is_some_and(|seen| seen.holder.is_none())
        {
            return Err(Dropped::Replayed);
        } else if !capacity.fits(&request, &self.public_addresses) {
            self.reply(from, &request, Kind::Denied, &[], transmit);
            return Ok(None);
        }
        self.tickets.insert(
            request.client_id,
            SeenTicket {
                expires_unix_s: request.expires_unix_s,
                holder: None,
            },
        );
        let sealer = Sealer::new(&request.connect_info.gateway_key, self.random_sequence());
        let mut connection =
            Connection::new(now_us, from, sealer, opener, request.connect_info.timeout_s);
        connection.confirm(now_us, transmit);
        let grant = AcceptedTicket {
            ticket_id: request.client_id,
            admission: request.admission,
            expires_unix_s: request.expires_unix_s,
            timeout_s: request.connect_info.timeout_s,
        };
        Ok(Some((connection, grant)))
    }

    /// Lets a ticket connect again, because nothing came of its connection.
    pub fn release(&mut self, ticket_id: u64) {
        self.tickets.remove(&ticket_id);
    }

    /// Answers a connection request with a challenge, or with a denial if there is no room.
    fn challenge(
        &mut self,
        now_us: u64,
        from: SocketAddr,
        request: Request,
        capacity: Capacity,
        transmit: &mut Transmit,
    ) -> Result<(), Dropped> {
        if !request
            .connect_info
            .gateways
            .iter()
            .any(|listed| self.public_addresses.contains(listed))
        {
            return Err(Dropped::WrongGateway);
        }
        let is_taken = |seen: &SeenTicket| {
            seen.holder
                .is_none_or(|(holder, until_us)| holder != from && now_us < until_us)
        };
        if self.tickets.get(&request.client_id).is_some_and(is_taken) {
            return Err(Dropped::Replayed);
        }
        let under_way = self
            .handshakes
            .get(&from)
            .filter(|old| old.request.client_id == request.client_id);
        if under_way.is_none()
            && (self.handshakes.len() >= MAX_HANDSHAKES
                || self.tickets.len() >= MAX_REMEMBERED_TICKETS)
        {
            return Err(Dropped::Overloaded);
        }
        let challenge =
            under_way.map_or_else(|| self.rng.random(), |handshake| handshake.challenge);
        let seen = SeenTicket {
            expires_unix_s: request.expires_unix_s,
            holder: Some((from, now_us + ADDRESS_HOLD_US)),
        };
        let earlier = self
            .tickets
            .insert(request.client_id, seen)
            .and_then(|seen| seen.holder);
        // A ticket has one handshake at a time, from however many addresses it is shown.
        if let Some((holder, _)) = earlier.filter(|&(holder, _)| holder != from)
            && self
                .handshakes
                .get(&holder)
                .is_some_and(|old| old.request.client_id == request.client_id)
        {
            self.handshakes.remove(&holder);
        }
        if capacity.fits(&request, &self.public_addresses) {
            self.reply(from, &request, Kind::Challenge, &challenge, transmit);
            let gives_up_at_us = now_us + HANDSHAKE_US;
            self.handshakes.insert(
                from,
                Handshake {
                    request,
                    challenge,
                    gives_up_at_us,
                },
            );
        } else {
            self.reply(from, &request, Kind::Denied, &[], transmit);
        }
        Ok(())
    }

    fn reply(
        &mut self,
        to: SocketAddr,
        request: &Request,
        kind: Kind,
        body: &[u8],
        transmit: &mut Transmit,
    ) {
        let mut sealer = Sealer::new(
            &request.connect_info.gateway_key,
            self.random_sequence() | HANDSHAKE_SEQUENCE_BIT,
        );
        sealer.seal(kind, &[body], |datagram| transmit(to, datagram));
    }

    /// Every gateway that a ticket lists has its keys, so a fixed first sequence number would reuse
    /// nonces.
    fn random_sequence(&mut self) -> u64 {
        self.rng.random::<u64>() >> 2
    }

    /// Forgets abandoned handshakes and expired tickets. Call it about once a second.
    pub fn expire(&mut self, now_us: u64) {
        self.handshakes
            .retain(|_, handshake| now_us < handshake.gives_up_at_us);
        self.tickets
            .retain(|_, seen| now_us / US_PER_S < seen.expires_unix_s);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Dialer, TicketClaims};

    #[test]
    fn a_ticket_may_list_any_present_or_former_address_but_no_other() {
        let at = |port| SocketAddr::from(([127, 0, 0, 1], port));
        let key = TicketKey::from([1; 32]);
        let mut listener = Listener::new(vec![key.clone()], at(1), [0; 32]);
        listener.add_public_addresses(&[at(2), at(3)]);
        listener.add_public_addresses(&[at(3), at(4)]);
        for port in 1..=5 {
            let claims = TicketClaims {
                admission: Admission::default(),
                gateways: vec![at(port)],
                issued_unix_s: 0,
                expires_unix_s: 30,
                timeout_s: 10,
            };
            let ticket = key
                .issue(&claims, &mut StdRng::seed_from_u64(port.into()))
                .unwrap();
            let mut request = Vec::new();
            Dialer::new(0, &ticket)
                .unwrap()
                .poll(0, &mut |_, datagram| request = datagram.to_vec())
                .unwrap();
            let room = Capacity {
                for_logins: true,
                for_resumes: true,
                for_stranded_resumes: false,
            };
            let refusal = listener
                .receive(0, at(9), &mut request, room, &mut |_, _| {})
                .err();
            assert_eq!(refusal, (port == 5).then_some(Dropped::WrongGateway));
        }
    }
}
