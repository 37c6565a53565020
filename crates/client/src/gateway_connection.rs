//! Keeps the client connected to a gateway: it makes the first connection, and resumes the session
//! on a new one when the gateway falls silent or asks the client to leave.
//!
//! A client sends its greeting (`Hello` or `Resume`) only after the gateway has given it a resume
//! ticket. So the client always holds a ticket that outranks every connection of its own that the
//! cluster has heard of.

use crate::event::{Disconnect, Event, Events};
use std::net::SocketAddr;
use throng_netcode::{
    ClientMessage, Connection, Dialer, Dropped, GatewayMessage, Goodbye, Incoming, Quality,
    TICKET_BYTES, TicketError, Transmit,
};

/// A gateway that says nothing for this long is given up.
const SILENCE_US: u64 = 1_000_000;
/// An attempt to connect starts afresh, from a new port, after this long.
const ATTEMPT_US: u64 = 2_000_000;
/// A cluster that could not resume the session is asked again after this long.
const RETRY_US: u64 = 500_000;
/// A longer frame is a stall in the game, and must not count as silence from the gateway.
const MAX_COUNTED_FRAME_US: u64 = 250_000;
const PING_US: u64 = 5_000_000;

/// A new connection that is not yet in use.
enum Attempt {
    Dialing(Box<Dialer>),
    AwaitingTicket(Box<Connection>),
}

/// What the client must act on after a datagram.
pub(crate) enum Received<'a> {
    Nothing,
    Snapshot(&'a [u8]),
    Measured(Quality),
    /// A new connection is ready for [`GatewayConnection::greet`].
    ReadyToGreet,
    Ended(Disconnect),
}

pub(crate) struct GatewayConnection {
    /// The player's character, once a gateway's `Welcome` has named it.
    pub(crate) character: Option<u64>,
    /// Control messages that concern the game rather than the connection. The client drains them.
    pub(crate) game_inbox: Vec<GatewayMessage>,
    /// The connection that moves and snapshots travel on.
    active: Option<Box<Connection>>,
    /// The next connection. It exists beside `active` when a gateway has asked the client to leave.
    attempt: Option<Attempt>,
    ticket: Vec<u8>,
    dials_with_ticket: u16,
    timeout_us: u64,
    has_greeted: bool,
    /// How long the client has been without a working session. None while it has one, and before
    /// the first.
    outage_us: Option<u64>,
    /// How long the active connection has been silent.
    silent_us: u64,
    /// How long the current step of `attempt` has taken.
    attempt_us: u64,
    polled_at_us: u64,
    dial_at_us: u64,
    ping_at_us: u64,
}

impl GatewayConnection {
    pub(crate) fn new(now_us: u64, ticket: &[u8]) -> Result<Self, TicketError> {
        let dialer = Dialer::new(now_us, ticket)?;
        Ok(Self {
            character: None,
            game_inbox: Vec::new(),
            active: None,
            timeout_us: dialer.timeout_us(),
            attempt: Some(Attempt::Dialing(Box::new(dialer))),
            ticket: ticket.to_vec(),
            dials_with_ticket: 1,
            has_greeted: false,
            outage_us: None,
            silent_us: 0,
            attempt_us: 0,
            polled_at_us: now_us,
            dial_at_us: now_us,
            ping_at_us: now_us + PING_US / 10,
        })
    }

    pub(crate) fn connection(&mut self) -> Option<&mut Connection> {
        self.active.as_deref_mut()
    }

    pub(crate) fn gateways(&self) -> Vec<SocketAddr> {
        match (&self.active, &self.attempt) {
            (Some(connection), _) | (None, Some(Attempt::AwaitingTicket(connection))) => {
                vec![connection.peer()]
            }
            (None, Some(Attempt::Dialing(dialer))) => dialer.gateways().to_vec(),
            (None, None) => Vec::new(),
        }
    }

    pub(crate) fn is_resuming(&self) -> bool {
        self.outage_us.is_some()
    }

    /// Notes that the session works. Returns whether that ends a resume.
    pub(crate) fn finish_resume(&mut self) -> bool {
        self.outage_us.take().is_some()
    }

    pub(crate) fn receive<'a>(
        &mut self,
        now_us: u64,
        from: SocketAddr,
        datagram: &'a mut [u8],
        transmit: &mut Transmit,
    ) -> Result<Received<'a>, Dropped> {
        let (connection, is_active) = match (&mut self.active, &mut self.attempt) {
            (Some(connection), _) if connection.peer() == from => (connection, true),
            (_, Some(Attempt::AwaitingTicket(connection))) if connection.peer() == from => {
                (connection, false)
            }
            (_, Some(Attempt::Dialing(dialer))) => {
                if let Some(connection) = dialer.receive(now_us, from, datagram)? {
                    self.attempt = Some(Attempt::AwaitingTicket(Box::new(connection)));
                    self.attempt_us = 0;
                }
                return Ok(Received::Nothing);
            }
            _ => return Err(Dropped::UnknownSender),
        };
        let incoming = connection.receive(now_us, datagram, transmit)?;
        if is_active {
            self.silent_us = 0;
        }
        Ok(match incoming {
            Incoming::Unreliable(snapshot) if is_active => Received::Snapshot(snapshot),
            Incoming::Pong(quality) => Received::Measured(quality),
            Incoming::Disconnect if is_active => Received::Ended(Disconnect::Closed),
            Incoming::Messages(messages) => {
                // The last result wins: a goodbye is the last message, and makes those before it
                // moot.
                let mut received = Received::Nothing;
                for bytes in &messages {
                    if let Some(message) = GatewayMessage::decode(bytes)
                        && let Some(latest) = self.read_message(now_us, message, is_active)
                    {
                        received = latest;
                    }
                }
                received
            }
            _ => Received::Nothing,
        })
    }

    fn read_message<'a>(
        &mut self,
        now_us: u64,
        message: GatewayMessage,
        is_active: bool,
    ) -> Option<Received<'a>> {
        match message {
            GatewayMessage::Welcome { character } => self.character = Some(character),
            GatewayMessage::ResumeTicket(mut ticket) => {
                ticket.resize(TICKET_BYTES, 0);
                self.ticket = ticket;
                self.dials_with_ticket = 0;
                if !is_active {
                    return Some(Received::ReadyToGreet);
                }
            }
            GatewayMessage::GoElsewhere if self.attempt.is_none() => self.dial(now_us),
            GatewayMessage::GoElsewhere => {}
            GatewayMessage::Goodbye(Goodbye::Unavailable) if self.is_resuming() => {
                self.active = None;
                self.dial(now_us + RETRY_US);
            }
            GatewayMessage::Goodbye(reason) => {
                return Some(Received::Ended(Disconnect::Goodbye(reason)));
            }
            GatewayMessage::Kicked(reason) => {
                return Some(Received::Ended(Disconnect::Kicked(reason)));
            }
            GatewayMessage::GameMessages(_)
            | GatewayMessage::Objects { .. }
            | GatewayMessage::ActionsTaken(_) => {
                self.game_inbox.push(message);
            }
        }
        None
    }

    /// Sends the greeting on the new connection, and makes that the active one. The old connection
    /// is dropped silently, since a disconnect packet would log the character out. `greeting` is
    /// told whether this is a resume.
    pub(crate) fn greet(
        &mut self,
        now_us: u64,
        greeting: impl FnOnce(bool) -> ClientMessage,
        transmit: &mut Transmit,
    ) {
        let Some(Attempt::AwaitingTicket(mut connection)) = self.attempt.take() else {
            return;
        };
        let is_resume = self.has_greeted;
        self.has_greeted = true;
        self.outage_us = is_resume.then_some(self.outage_us.unwrap_or(0));
        connection
            .queue_message(&greeting(is_resume).encode())
            .expect("the channel is empty, and a greeting fits");
        connection.poll(now_us, transmit);
        self.active = Some(connection);
        self.silent_us = 0;
    }

    /// Starts an attempt that sends nothing before `at_us`.
    fn dial(&mut self, at_us: u64) {
        let leaving = self.active.as_ref().map(|connection| connection.peer());
        self.attempt = match Dialer::new(at_us, &self.ticket) {
            Ok(dialer) if self.dials_with_ticket < u16::MAX => {
                let dialer = dialer
                    .after_attempts(self.dials_with_ticket)
                    .resuming(leaving);
                Some(Attempt::Dialing(Box::new(dialer)))
            }
            _ => None,
        };
        self.dials_with_ticket = self.dials_with_ticket.saturating_add(1);
        self.attempt_us = 0;
        self.dial_at_us = at_us;
    }

    /// Sends what is due, and replaces a connection that has fallen silent.
    pub(crate) fn poll(
        &mut self,
        now_us: u64,
        events: &mut Events,
        transmit: &mut Transmit,
    ) -> Result<(), Disconnect> {
        let frame_us = now_us
            .saturating_sub(self.polled_at_us)
            .min(MAX_COUNTED_FRAME_US);
        self.polled_at_us = now_us;
        self.silent_us += frame_us;
        self.attempt_us += frame_us;
        self.outage_us = self.outage_us.map(|outage_us| outage_us + frame_us);
        if self
            .outage_us
            .is_some_and(|outage_us| outage_us >= self.timeout_us)
        {
            return Err(Disconnect::TimedOut);
        }
        if self.silent_us >= SILENCE_US && self.active.is_some() {
            self.active = None;
            self.outage_us.get_or_insert(self.silent_us);
            events.push(Event::NeedsNewPort);
            // Dial only in the next frame, so that the game can open the new port first.
            self.dial(now_us + 1);
        }
        if let Some(connection) = &mut self.active {
            connection.poll(now_us, transmit);
            if now_us >= self.ping_at_us {
                self.ping_at_us = now_us + PING_US;
                connection.ping(now_us, transmit);
            }
        }
        self.poll_attempt(now_us, events, transmit)
    }

    fn poll_attempt(
        &mut self,
        now_us: u64,
        events: &mut Events,
        transmit: &mut Transmit,
    ) -> Result<(), Disconnect> {
        let is_stale = self.attempt_us >= ATTEMPT_US;
        match &mut self.attempt {
            Some(Attempt::Dialing(_)) if now_us < self.dial_at_us => {}
            Some(Attempt::Dialing(_)) if is_stale && self.has_greeted && self.active.is_none() => {
                self.attempt_us = 0;
                events.push(Event::NeedsNewPort);
            }
            Some(Attempt::Dialing(dialer)) => match dialer.poll(now_us, transmit) {
                Ok(()) => {}
                Err(_) if self.active.is_some() => self.attempt = None,
                Err(_) if self.has_greeted => return Err(Disconnect::TimedOut),
                Err(error) => return Err(Disconnect::NeverConnected(error)),
            },
            Some(Attempt::AwaitingTicket(connection)) if !is_stale => {
                connection.poll(now_us, transmit)
            }
            Some(Attempt::AwaitingTicket(_))
                if u64::from(self.dials_with_ticket) * ATTEMPT_US < self.timeout_us =>
            {
                self.dial(now_us);
            }
            _ if self.active.is_some() => self.attempt = None,
            _ => return Err(Disconnect::TimedOut),
        }
        Ok(())
    }

    pub(crate) fn close(self, now_us: u64, transmit: &mut Transmit) {
        if let Some(connection) = self.active {
            connection.disconnect(now_us, transmit);
        }
    }
}
