//! An attempt is a new connection up to its greeting. Until then the cluster knows nothing of it,
//! so it can be given up at no cost.

use std::net::SocketAddr;
use throng_netcode::{
    Connection, DialError, Dialer, Dropped, GatewayMessage, Goodbye, Incoming, Transmit,
};

enum Stage {
    Dialing(Box<Dialer>),
    Connected(Box<Connection>),
}

pub(super) struct Attempt {
    stage: Stage,
    /// The resume ticket that the new gateway has sent.
    next_ticket: Option<Vec<u8>>,
    starts_at_us: u64,
    /// How long the present stage has taken.
    pub(super) stage_us: u64,
    /// The dialer leaves out the gateway that the client was playing on.
    pub(super) skips_a_gateway: bool,
    /// When the new gateway first answered, during an unusual silence of the old one.
    pub(super) answered_at_us: Option<u64>,
}

impl Attempt {
    /// The attempt sends nothing before `starts_at_us`.
    pub(super) fn new(dialer: Dialer, starts_at_us: u64, skips_a_gateway: bool) -> Self {
        Self {
            stage: Stage::Dialing(Box::new(dialer)),
            next_ticket: None,
            starts_at_us,
            stage_us: 0,
            skips_a_gateway,
            answered_at_us: None,
        }
    }

    pub(super) fn gateways(&self) -> Vec<SocketAddr> {
        match &self.stage {
            Stage::Dialing(dialer) => dialer.gateways().to_vec(),
            Stage::Connected(connection) => vec![connection.peer()],
        }
    }

    pub(super) fn is_dialing(&self) -> bool {
        matches!(self.stage, Stage::Dialing(_))
    }

    /// Whether a gateway has taken the ticket, or is about to. It then refuses that ticket until
    /// this attempt is closed.
    pub(super) fn has_found_gateway(&self) -> bool {
        match &self.stage {
            Stage::Dialing(dialer) => dialer.is_challenged(),
            Stage::Connected(_) => true,
        }
    }

    pub(super) fn can_greet(&self) -> bool {
        self.next_ticket.is_some()
    }

    /// Returns the gateway's goodbye, if the datagram holds one.
    pub(super) fn receive(
        &mut self,
        now_us: u64,
        from: SocketAddr,
        datagram: &mut [u8],
        transmit: &mut Transmit,
    ) -> Result<Option<Goodbye>, Dropped> {
        match &mut self.stage {
            Stage::Dialing(dialer) => {
                if let Some(connection) = dialer.receive(now_us, from, datagram)? {
                    self.stage = Stage::Connected(Box::new(connection));
                    self.stage_us = 0;
                }
            }
            Stage::Connected(connection) if connection.peer() == from => {
                let Incoming::Messages(messages) =
                    connection.receive(now_us, datagram, transmit)?
                else {
                    return Ok(None);
                };
                for bytes in &messages {
                    match GatewayMessage::decode(bytes) {
                        Some(GatewayMessage::ResumeTicket(ticket)) => {
                            self.next_ticket = Some(ticket)
                        }
                        Some(GatewayMessage::Goodbye(reason)) => return Ok(Some(reason)),
                        _ => {}
                    }
                }
            }
            Stage::Connected(_) => return Err(Dropped::UnknownSender),
        }
        Ok(None)
    }

    /// Sends what is due.
    pub(super) fn poll(&mut self, now_us: u64, transmit: &mut Transmit) -> Result<(), DialError> {
        match &mut self.stage {
            Stage::Dialing(_) if now_us < self.starts_at_us => {}
            Stage::Dialing(dialer) => dialer.poll(now_us, transmit)?,
            Stage::Connected(connection) => connection.poll(now_us, transmit),
        }
        Ok(())
    }

    pub(super) fn probe(&mut self, now_us: u64, transmit: &mut Transmit) {
        if let Stage::Connected(connection) = &mut self.stage {
            connection.probe(now_us, transmit);
        }
    }

    /// The connection and its resume ticket, if the attempt [`Self::can_greet`].
    pub(super) fn finish(self) -> Option<(Box<Connection>, Vec<u8>)> {
        match self.stage {
            Stage::Dialing(_) => None,
            Stage::Connected(connection) => Some((connection, self.next_ticket?)),
        }
    }

    /// Hangs up, so that the gateway takes the same ticket again.
    pub(super) fn close(self, now_us: u64, transmit: &mut Transmit) {
        if let Stage::Connected(connection) = self.stage {
            connection.disconnect(now_us, transmit);
        }
    }
}
