//! `Dialer` runs the client's side of the handshake, trying the ticket's gateways in turn.

use crate::connection::{Connection, Transmit, US_PER_S};
use crate::packet::{Dropped, EXPIRED, Header, Kind, Opener, Sealer};
use crate::ticket::{ConnectInfo, TicketError, read_ticket};
use std::net::SocketAddr;

const RESEND_US: u64 = 100_000;
/// How long one gateway is asked before the next is tried. A late answer from an earlier one still
/// counts.
const TURN_US: u64 = 1_000_000;
const RESUME_TURN_US: u64 = 300_000;
/// How long a challenge is answered before its gateway is taken for dead.
const CHALLENGE_US: u64 = 1_500_000;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DialError {
    #[error("no gateway answered at {0:?}: they are unreachable, or the ticket is used")]
    NoAnswer(Vec<SocketAddr>),
    #[error("every gateway is full, or cannot take players now")]
    Denied,
    #[error("the ticket has expired")]
    Expired,
}

pub struct Dialer {
    request: Vec<u8>,
    connect_info: ConnectInfo,
    /// The sealer moves into the connection, so that the sequence never restarts under the same
    /// key.
    sealer: Option<Sealer>,
    /// The gateway that sent a challenge, and the bytes to send back.
    challenge: Option<(SocketAddr, Vec<u8>)>,
    /// Before any challenge, a keep-alive can only be from an earlier connection with this ticket.
    was_ever_challenged: bool,
    is_resuming: bool,
    has_expired: bool,
    /// How many gateways have had their turn.
    turns: usize,
    started_at_us: u64,
    send_at_us: u64,
    next_turn_at_us: u64,
}

impl Dialer {
    pub fn new(now_us: u64, ticket: &[u8]) -> Result<Self, TicketError> {
        let (request, connect_info) = read_ticket(ticket)?;
        Ok(Self {
            sealer: Some(Sealer::new(&connect_info.client_key, 0)),
            request,
            connect_info,
            challenge: None,
            was_ever_challenged: false,
            is_resuming: false,
            has_expired: false,
            turns: 0,
            started_at_us: now_us,
            send_at_us: now_us,
            next_turn_at_us: now_us + TURN_US,
        })
    }

    /// For a ticket that has been dialled `earlier` times: numbers this attempt's packets apart
    /// from those of the earlier attempts, so that no nonce repeats.
    pub fn after_attempts(mut self, earlier: u16) -> Self {
        self.sealer = Some(Sealer::new(
            &self.connect_info.client_key,
            u64::from(earlier) << 40,
        ));
        self
    }

    /// Goes through the gateways faster, leaves out `except`, and asks again those that deny it.
    pub fn resuming(mut self, except: Option<SocketAddr>) -> Self {
        self.connect_info
            .gateways
            .retain(|&gateway| Some(gateway) != except);
        self.is_resuming = true;
        self.next_turn_at_us = self.started_at_us + RESUME_TURN_US;
        self
    }

    /// The gateways that the dialer may still ask.
    pub fn gateways(&self) -> &[SocketAddr] {
        &self.connect_info.gateways
    }

    /// Whether the dialer is answering a gateway's challenge.
    pub fn is_challenged(&self) -> bool {
        self.challenge.is_some()
    }

    /// How long the ticket allows a connection to be silent.
    pub fn timeout_us(&self) -> u64 {
        u64::from(self.connect_info.timeout_s) * US_PER_S
    }

    /// Sends what is due, or gives up.
    pub fn poll(&mut self, now_us: u64, transmit: &mut Transmit) -> Result<(), DialError> {
        let gateways = &self.connect_info.gateways;
        if self.has_expired {
            return Err(DialError::Expired);
        } else if gateways.is_empty() {
            return Err(DialError::Denied);
        } else if now_us.saturating_sub(self.started_at_us) >= self.timeout_us() {
            return Err(DialError::NoAnswer(gateways.clone()));
        } else if now_us >= self.next_turn_at_us {
            self.turns += 1;
            self.challenge = None;
            self.send_at_us = now_us;
            let turn_us = if self.is_resuming {
                RESUME_TURN_US
            } else {
                TURN_US
            };
            self.next_turn_at_us = now_us + turn_us;
        }
        if now_us >= self.send_at_us
            && let Some(sealer) = &mut self.sealer
        {
            self.send_at_us = now_us + RESEND_US;
            match &self.challenge {
                Some((gateway, challenge)) => {
                    sealer.seal(Kind::Response, &[challenge], |datagram| {
                        transmit(*gateway, datagram)
                    });
                }
                None => transmit(gateways[self.turns % gateways.len()], &self.request),
            }
        }
        Ok(())
    }

    /// Takes a datagram, and returns the connection if it completes the handshake.
    pub fn receive(
        &mut self,
        now_us: u64,
        from: SocketAddr,
        datagram: &mut [u8],
    ) -> Result<Option<Connection>, Dropped> {
        if !self.connect_info.gateways.contains(&from) {
            return Err(Dropped::UnknownSender);
        }
        let header = Header::read(datagram)?;
        let mut opener = Opener::new(&self.connect_info.gateway_key);
        let body = opener.open(header, datagram)?;
        match header.kind {
            Kind::Challenge if self.challenge.is_none() => {
                self.challenge = Some((from, body.to_vec()));
                self.was_ever_challenged = true;
                self.send_at_us = now_us;
                self.next_turn_at_us = now_us + CHALLENGE_US;
            }
            Kind::Denied if body == EXPIRED && !self.is_resuming => self.has_expired = true,
            Kind::Denied => self.handle_denial(now_us, from),
            Kind::KeepAlive if self.was_ever_challenged => {
                let connect = |sealer| {
                    Connection::new(now_us, from, sealer, opener, self.connect_info.timeout_s)
                };
                return Ok(self.sealer.take().map(connect));
            }
            _ => return Err(Dropped::Unexpected),
        }
        Ok(None)
    }

    fn handle_denial(&mut self, now_us: u64, from: SocketAddr) {
        let gateways = &mut self.connect_info.gateways;
        let asked = self
            .challenge
            .as_ref()
            .map_or(gateways[self.turns % gateways.len()], |(gateway, _)| {
                *gateway
            });
        if !self.is_resuming {
            gateways.retain(|&gateway| gateway != from);
            if asked == from {
                self.challenge = None;
            }
            self.send_at_us = now_us;
        } else if asked == from {
            self.next_turn_at_us = self.send_at_us;
        }
    }
}
