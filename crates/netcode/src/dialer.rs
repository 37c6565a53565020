//! The client's side of the handshake.

use crate::connection::Connection;
use crate::packet::{Dropped, Header, Kind, Opener, Sealer};
use crate::ticket::{Route, TicketError, read_ticket};
use crate::{Transmit, US_PER_S};
use std::net::SocketAddr;

const RESEND_US: u64 = 100_000;
/// How long one gateway is asked before the next is tried. A late answer from an earlier one still counts.
const PATIENCE_US: u64 = 1_000_000;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DialError {
    #[error("no gateway answered at {0:?}: they are unreachable, or the ticket is used or has expired")]
    NoAnswer(Vec<SocketAddr>),
    #[error("every gateway is full")]
    Denied,
}

pub struct Dialer {
    request: Vec<u8>,
    route: Route,
    /// Moves into the connection, so that the sequence never restarts under the same key.
    sealer: Option<Sealer>,
    /// The gateway that challenged us, and with what.
    challenge: Option<(SocketAddr, Vec<u8>)>,
    started_at_us: u64,
    send_at_us: u64,
}

impl Dialer {
    pub fn new(now_us: u64, ticket: &[u8]) -> Result<Self, TicketError> {
        let (request, route) = read_ticket(ticket)?;
        let sealer = Some(Sealer::new(&route.client_key, 0));
        Ok(Self { request, route, sealer, challenge: None, started_at_us: now_us, send_at_us: now_us })
    }

    /// The gateways that the ticket lists, less those that have denied it.
    pub fn gateways(&self) -> &[SocketAddr] {
        &self.route.gateways
    }

    /// Sends what is due, or gives up.
    pub fn poll(&mut self, now_us: u64, transmit: &mut Transmit) -> Result<(), DialError> {
        let (waited_us, gateways) = (now_us.saturating_sub(self.started_at_us), &self.route.gateways);
        if gateways.is_empty() {
            return Err(DialError::Denied);
        }
        if waited_us >= u64::from(self.route.timeout_s) * US_PER_S {
            return Err(DialError::NoAnswer(gateways.clone()));
        }
        if let Some(sealer) = self.sealer.as_mut().filter(|_| now_us >= self.send_at_us) {
            self.send_at_us = now_us + RESEND_US;
            match &self.challenge {
                Some((gateway, challenge)) => {
                    sealer.seal(Kind::Response, &[challenge], |datagram| transmit(*gateway, datagram));
                }
                None => transmit(gateways[(waited_us / PATIENCE_US) as usize % gateways.len()], &self.request),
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
        if !self.route.gateways.contains(&from) {
            return Err(Dropped::UnknownSender);
        }
        let header = Header::read(datagram)?;
        let mut opener = Opener::new(&self.route.gateway_key);
        let body = opener.open(header, datagram)?;
        let is_challenger = self.challenge.as_ref().is_some_and(|(gateway, _)| *gateway == from);
        match header.kind {
            Kind::Challenge if self.challenge.is_none() => self.challenge = Some((from, body.to_vec())),
            Kind::Denied => {
                self.route.gateways.retain(|gateway| *gateway != from);
                self.challenge.take_if(|_| is_challenger);
            }
            Kind::KeepAlive if is_challenger => {
                let connect = |sealer| Connection::new(now_us, from, sealer, opener, self.route.timeout_s);
                return Ok(self.sealer.take().map(connect));
            }
            _ => return Err(Dropped::Unexpected),
        }
        self.send_at_us = 0;
        Ok(None)
    }
}
