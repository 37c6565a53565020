//! The way to a gateway: the first connection, and each one that replaces it.
//!
//! A client greets a gateway only once that has given it a resume ticket. So whatever the cluster has heard of it, it
//! always holds a ticket that outranks that.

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
/// A longer frame is the game's own stall, and says nothing of the gateway.
const MAX_COUNTED_FRAME_US: u64 = 250_000;
const PING_US: u64 = 5_000_000;

enum Attempt {
    Dialing(Box<Dialer>),
    AwaitingTicket(Box<Connection>),
}

/// What a datagram meant.
pub(crate) enum News<'a> {
    Nothing,
    Snapshot(&'a [u8]),
    Measured(Quality),
    /// A new connection is ready for [`Link::greet`].
    MustGreet,
    Ended(Disconnect),
}

pub(crate) struct Link {
    /// Once a gateway has named it.
    pub(crate) character: Option<u64>,
    /// Those that are for the game, and not about the link.
    pub(crate) inbox: Vec<GatewayMessage>,
    playing: Option<Box<Connection>>,
    /// It runs beside `playing` when a gateway has asked to be left.
    attempt: Option<Attempt>,
    ticket: Vec<u8>,
    dials_with_ticket: u16,
    timeout_us: u64,
    has_greeted: bool,
    /// How long it has been without a working session. None while it has one, and before the first.
    lost_us: Option<u64>,
    silent_us: u64,
    attempt_us: u64,
    polled_at_us: u64,
    dial_at_us: u64,
    ping_at_us: u64,
}

impl Link {
    pub(crate) fn new(now_us: u64, ticket: &[u8]) -> Result<Self, TicketError> {
        let dialer = Dialer::new(now_us, ticket)?;
        Ok(Self {
            character: None,
            inbox: Vec::new(),
            playing: None,
            timeout_us: dialer.timeout_us(),
            attempt: Some(Attempt::Dialing(Box::new(dialer))),
            ticket: ticket.to_vec(),
            dials_with_ticket: 1,
            has_greeted: false,
            lost_us: None,
            silent_us: 0,
            attempt_us: 0,
            polled_at_us: now_us,
            dial_at_us: now_us,
            ping_at_us: now_us + PING_US / 10,
        })
    }

    pub(crate) fn connection(&mut self) -> Option<&mut Connection> {
        self.playing.as_deref_mut()
    }

    pub(crate) fn gateways(&self) -> Vec<SocketAddr> {
        match (&self.playing, &self.attempt) {
            (Some(connection), _) | (None, Some(Attempt::AwaitingTicket(connection))) => {
                vec![connection.peer()]
            }
            (None, Some(Attempt::Dialing(dialer))) => dialer.gateways().to_vec(),
            (None, None) => Vec::new(),
        }
    }

    pub(crate) fn is_resuming(&self) -> bool {
        self.lost_us.is_some()
    }

    /// Notes that the session works. Returns whether that ends a resume.
    pub(crate) fn settle(&mut self) -> bool {
        self.lost_us.take().is_some()
    }

    pub(crate) fn receive<'a>(
        &mut self,
        now_us: u64,
        from: SocketAddr,
        datagram: &'a mut [u8],
        transmit: &mut Transmit,
    ) -> Result<News<'a>, Dropped> {
        let (connection, is_playing) = match (&mut self.playing, &mut self.attempt) {
            (Some(connection), _) if connection.peer() == from => (connection, true),
            (_, Some(Attempt::AwaitingTicket(connection))) if connection.peer() == from => {
                (connection, false)
            }
            (_, Some(Attempt::Dialing(dialer))) => {
                if let Some(connection) = dialer.receive(now_us, from, datagram)? {
                    (self.attempt, self.attempt_us) =
                        (Some(Attempt::AwaitingTicket(Box::new(connection))), 0);
                }
                return Ok(News::Nothing);
            }
            _ => return Err(Dropped::UnknownSender),
        };
        let incoming = connection.receive(now_us, datagram, transmit)?;
        if is_playing {
            self.silent_us = 0;
        }
        Ok(match incoming {
            Incoming::Unreliable(snapshot) if is_playing => News::Snapshot(snapshot),
            Incoming::Pong(quality) => News::Measured(quality),
            Incoming::Disconnect if is_playing => News::Ended(Disconnect::Closed),
            Incoming::Messages(messages) => {
                let messages = messages
                    .iter()
                    .filter_map(|bytes| GatewayMessage::decode(bytes));
                let news = messages.filter_map(|message| self.read(now_us, message, is_playing));
                // A goodbye is the last message, and makes those before it moot.
                news.fold(News::Nothing, |_, later| later)
            }
            _ => News::Nothing,
        })
    }

    fn read<'a>(
        &mut self,
        now_us: u64,
        message: GatewayMessage,
        is_playing: bool,
    ) -> Option<News<'a>> {
        match message {
            GatewayMessage::Welcome { character } => self.character = Some(character),
            GatewayMessage::ResumeTicket(mut ticket) => {
                ticket.resize(TICKET_BYTES, 0);
                (self.ticket, self.dials_with_ticket) = (ticket, 0);
                if !is_playing {
                    return Some(News::MustGreet);
                }
            }
            GatewayMessage::GoElsewhere if self.attempt.is_none() => self.dial(now_us),
            GatewayMessage::GoElsewhere => {}
            GatewayMessage::Goodbye(Goodbye::Unavailable) if self.is_resuming() => {
                self.playing = None;
                self.dial(now_us + RETRY_US);
            }
            GatewayMessage::Goodbye(reason) => {
                return Some(News::Ended(Disconnect::Goodbye(reason)));
            }
            GatewayMessage::Kicked(reason) => return Some(News::Ended(Disconnect::Kicked(reason))),
            GatewayMessage::GameMessages(_)
            | GatewayMessage::Objects { .. }
            | GatewayMessage::ActionsTaken(_) => {
                self.inbox.push(message);
            }
        }
        None
    }

    /// Moves to the new connection. The old one is left without a word, since a goodbye would log the character out.
    pub(crate) fn greet(
        &mut self,
        now_us: u64,
        greeting: impl FnOnce(bool) -> ClientMessage,
        transmit: &mut Transmit,
    ) {
        let Some(Attempt::AwaitingTicket(mut connection)) = self.attempt.take() else {
            return;
        };
        let is_resume = std::mem::replace(&mut self.has_greeted, true);
        self.lost_us = is_resume.then_some(self.lost_us.unwrap_or(0));
        connection
            .queue_message(&greeting(is_resume).encode())
            .expect("the channel is empty, and a greeting fits");
        connection.poll(now_us, transmit);
        (self.playing, self.silent_us) = (Some(connection), 0);
    }

    /// Starts an attempt that sends nothing before `at_us`.
    fn dial(&mut self, at_us: u64) {
        let leaving = self.playing.as_ref().map(|connection| connection.peer());
        let dialer = Dialer::new(at_us, &self.ticket)
            .ok()
            .filter(|_| self.dials_with_ticket < u16::MAX);
        let dialer = dialer.map(|dialer| dialer.after_attempts(self.dials_with_ticket));
        self.attempt = dialer.map(|dialer| Attempt::Dialing(Box::new(dialer.resuming(leaving))));
        (self.dials_with_ticket, self.attempt_us, self.dial_at_us) =
            (self.dials_with_ticket.saturating_add(1), 0, at_us);
    }

    /// Sends what is due, and replaces a connection that has fallen silent.
    pub(crate) fn poll(
        &mut self,
        now_us: u64,
        events: &mut Events,
        transmit: &mut Transmit,
    ) -> Result<(), Disconnect> {
        let frame_us = now_us.saturating_sub(std::mem::replace(&mut self.polled_at_us, now_us));
        let frame_us = frame_us.min(MAX_COUNTED_FRAME_US);
        (self.silent_us, self.attempt_us) = (self.silent_us + frame_us, self.attempt_us + frame_us);
        self.lost_us = self.lost_us.map(|lost_us| lost_us + frame_us);
        if self
            .lost_us
            .is_some_and(|lost_us| lost_us >= self.timeout_us)
        {
            return Err(Disconnect::TimedOut);
        }
        if self.silent_us >= SILENCE_US && self.playing.take().is_some() {
            self.lost_us.get_or_insert(self.silent_us);
            events.push(Event::NeedsNewPort);
            // Not within this frame, so that the game can open the port first.
            self.dial(now_us + 1);
        }
        if let Some(connection) = &mut self.playing {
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
            Some(Attempt::Dialing(_)) if is_stale && self.has_greeted && self.playing.is_none() => {
                self.attempt_us = 0;
                events.push(Event::NeedsNewPort);
            }
            Some(Attempt::Dialing(dialer)) => match dialer.poll(now_us, transmit) {
                Ok(()) => {}
                Err(_) if self.playing.is_some() => self.attempt = None,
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
            _ if self.playing.is_some() => self.attempt = None,
            _ => return Err(Disconnect::TimedOut),
        }
        Ok(())
    }

    pub(crate) fn close(self, now_us: u64, transmit: &mut Transmit) {
        if let Some(connection) = self.playing {
            connection.disconnect(now_us, transmit);
        }
    }
}
