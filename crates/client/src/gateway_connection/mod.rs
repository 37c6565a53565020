//! Keeps the client connected to a gateway: it makes the first connection, and resumes the session
//! on a new one when the gateway falls silent or asks the client to leave.
//!
//! The client connects before it leaves. Only its greeting (`Hello` or `Resume`) moves the session,
//! and it sends that only after the new gateway has given it a resume ticket. So it always holds a
//! ticket that outranks every connection of its own that the cluster has heard of.

mod attempt;
mod silence;

use crate::event::{Disconnect, Event, Events};
use attempt::Attempt;
use silence::Silence;
use std::net::SocketAddr;
use throng_netcode::{
    Chunk, ClientMessage, Connection, Dialer, Dropped, GatewayMessage, Goodbye, Incoming, Quality,
    TICKET_BYTES, TicketError, Transmit, WebAccess,
};

/// During an unusual silence, gateways are asked for a sign of life this often.
const PROBE_US: u64 = 50_000;
/// A silent gateway is left this long after another has answered. If the link was at fault, the
/// first gateway is heard again sooner than that.
const GRACE_US: u64 = 100_000;
/// A gateway that says nothing for this long is given up, even with no other in reach.
const MAX_SILENCE_US: u64 = 1_000_000;
/// A connection made for a false alarm is kept this long, since silences often come together.
const SPARE_US: u64 = 1_000_000;
/// An attempt to connect starts afresh, from a new port, after this long.
const ATTEMPT_US: u64 = 2_000_000;
/// A cluster that could not resume the session is asked again after this long.
const RETRY_US: u64 = 500_000;
/// A longer frame is a stall in the game, and must not count as silence from the gateway.
const MAX_COUNTED_FRAME_US: u64 = 250_000;
const PING_US: u64 = 5_000_000;

/// What the client must act on after a datagram.
pub(crate) enum Received<'a> {
    Nothing,
    Snapshot(&'a [u8]),
    /// A snapshot that ends a resume. See [`GatewayConnection::finish_resume`].
    FirstSnapshot(&'a [u8]),
    Chunk(Chunk<'a>),
    Pages(&'a [u8]),
    Measured(Quality),
    Ended(Disconnect),
}

pub(crate) struct GatewayConnection {
    /// The player's character, once a gateway's `Welcome` has named it.
    pub(crate) character: Option<u64>,
    /// Control messages that concern the game rather than the connection. The client drains them.
    pub(crate) game_inbox: Vec<GatewayMessage>,
    /// The connection that was greeted last.
    active: Option<Box<Connection>>,
    /// The connection before `active`. It carries moves and snapshots until `active` has brought a
    /// snapshot, so that the greeting's round trip is no pause.
    previous: Option<Box<Connection>>,
    /// The next connection. It exists beside `active` when that is silent or is to be left.
    attempt: Option<Attempt>,
    /// The active gateway has asked the client to go elsewhere.
    is_leaving: bool,
    ticket: Vec<u8>,
    dials_with_ticket: u16,
    timeout_us: u64,
    has_greeted: bool,
    /// How long the client has been without a working session. None while it has one, and before
    /// the first.
    outage_us: Option<u64>,
    /// That of the active connection.
    silence: Silence,
    polled_at_us: u64,
    probe_at_us: u64,
    ping_at_us: u64,
}

impl GatewayConnection {
    pub(crate) fn new(now_us: u64, ticket: &[u8]) -> Result<Self, TicketError> {
        let dialer = Dialer::new(now_us, ticket)?;
        Ok(Self {
            character: None,
            game_inbox: Vec::new(),
            active: None,
            previous: None,
            timeout_us: dialer.timeout_us(),
            attempt: Some(Attempt::new(dialer, now_us, false)),
            is_leaving: false,
            ticket: ticket.to_vec(),
            dials_with_ticket: 1,
            has_greeted: false,
            outage_us: None,
            silence: Silence::default(),
            polled_at_us: now_us,
            probe_at_us: now_us,
            ping_at_us: now_us + PING_US / 10,
        })
    }

    pub(crate) fn connection(&mut self) -> Option<&mut Connection> {
        self.active.as_deref_mut()
    }

    pub(crate) fn previous_connection(&mut self) -> Option<&mut Connection> {
        self.previous.as_deref_mut()
    }

    pub(crate) fn gateways(&self) -> Vec<SocketAddr> {
        match (&self.active, &self.attempt) {
            (Some(connection), _) => vec![connection.peer()],
            (None, Some(attempt)) => attempt.gateways(),
            (None, None) => Vec::new(),
        }
    }

    pub(crate) fn web_access(&self, gateway: SocketAddr) -> Option<WebAccess> {
        WebAccess::in_ticket(&self.ticket, gateway)
    }

    pub(crate) fn is_resuming(&self) -> bool {
        self.outage_us.is_some()
    }

    /// Notes that the session works on the active connection. The one before is dropped silently,
    /// since a disconnect packet would log the character out.
    pub(crate) fn finish_resume(&mut self) {
        self.outage_us = None;
        self.previous = None;
    }

    pub(crate) fn receive<'a>(
        &mut self,
        now_us: u64,
        from: SocketAddr,
        datagram: &'a mut [u8],
        transmit: &mut Transmit,
    ) -> Result<Received<'a>, Dropped> {
        match (&mut self.active, &mut self.previous) {
            (Some(active), _) if active.peer() == from => {
                let incoming = active.receive(now_us, datagram, transmit)?;
                Ok(self.read_from_active(now_us, incoming, transmit))
            }
            // Its control messages get no acknowledgement, so the new gateway sends them again.
            (_, Some(previous)) if previous.peer() == from => {
                Ok(match previous.receive(now_us, datagram, &mut |_, _| ())? {
                    Incoming::Unreliable(snapshot) => Received::Snapshot(snapshot),
                    Incoming::Pages(pages) => Received::Pages(pages),
                    _ => Received::Nothing,
                })
            }
            _ => self.receive_for_attempt(now_us, from, datagram, transmit),
        }
    }

    fn read_from_active<'a>(
        &mut self,
        now_us: u64,
        incoming: Incoming<'a>,
        transmit: &mut Transmit,
    ) -> Received<'a> {
        self.silence.end(now_us);
        if let Some(attempt) = &mut self.attempt {
            attempt.answered_at_us = None;
        }
        match incoming {
            Incoming::Unreliable(snapshot) if self.is_resuming() => {
                Received::FirstSnapshot(snapshot)
            }
            Incoming::Unreliable(snapshot) => Received::Snapshot(snapshot),
            Incoming::Chunk(chunk) => Received::Chunk(chunk),
            Incoming::Pages(pages) => Received::Pages(pages),
            Incoming::Pong(quality) => Received::Measured(quality),
            Incoming::Disconnect => Received::Ended(Disconnect::Closed),
            Incoming::Messages(messages) => {
                for bytes in &messages {
                    if let Some(message) = GatewayMessage::decode(bytes)
                        && let Some(reason) = self.read_message(now_us, message, transmit)
                    {
                        return Received::Ended(reason);
                    }
                }
                Received::Nothing
            }
            _ => Received::Nothing,
        }
    }

    /// Returns why the session has ended, if the message ends it.
    fn read_message(
        &mut self,
        now_us: u64,
        message: GatewayMessage,
        transmit: &mut Transmit,
    ) -> Option<Disconnect> {
        match message {
            GatewayMessage::Welcome { character } => self.character = Some(character),
            GatewayMessage::ResumeTicket(ticket) => self.set_ticket(ticket),
            GatewayMessage::GoElsewhere => {
                // A ticket that is newer than the attempt may name another gateway to try first.
                if self.attempt.is_none() || self.dials_with_ticket == 0 {
                    self.dial(now_us, now_us, transmit);
                }
                self.is_leaving = true;
            }
            GatewayMessage::Goodbye(Goodbye::Unavailable) if self.is_resuming() => {
                self.active = None;
                self.dial(now_us, now_us + RETRY_US, transmit);
            }
            GatewayMessage::Goodbye(reason) => return Some(Disconnect::Goodbye(reason)),
            GatewayMessage::Kicked(reason) => return Some(Disconnect::Kicked(reason)),
            GatewayMessage::GameMessages(_)
            | GatewayMessage::Objects { .. }
            | GatewayMessage::Level(_)
            | GatewayMessage::Pages { .. }
            | GatewayMessage::ActionsTaken(_) => self.game_inbox.push(message),
        }
        None
    }

    fn set_ticket(&mut self, mut ticket: Vec<u8>) {
        ticket.resize(TICKET_BYTES, 0);
        self.ticket = ticket;
        self.dials_with_ticket = 0;
    }

    fn receive_for_attempt(
        &mut self,
        now_us: u64,
        from: SocketAddr,
        datagram: &mut [u8],
        transmit: &mut Transmit,
    ) -> Result<Received<'static>, Dropped> {
        let attempt = self.attempt.as_mut().ok_or(Dropped::UnknownSender)?;
        let goodbye = attempt.receive(now_us, from, datagram, transmit)?;
        if attempt.has_found_gateway() && self.silence.is_unusual() {
            attempt.answered_at_us.get_or_insert(now_us);
        }
        match goodbye {
            Some(reason) if self.active.is_none() => {
                return Ok(Received::Ended(Disconnect::Goodbye(reason)));
            }
            Some(_) => self.close_attempt(now_us, transmit),
            None => {}
        }
        Ok(Received::Nothing)
    }

    /// Whether a new connection is ready and needed, so that the client should call [`Self::greet`].
    pub(crate) fn should_greet(&self) -> bool {
        let Some(attempt) = self.attempt.as_ref().filter(|attempt| attempt.can_greet()) else {
            return false;
        };
        let is_grace_over = attempt
            .answered_at_us
            .is_some_and(|answered_at_us| self.polled_at_us >= answered_at_us + GRACE_US);
        self.active.is_none() || self.is_leaving || is_grace_over
    }

    /// Sends the greeting on the new connection, and makes that the active one. `greeting` is told
    /// whether this is a resume.
    pub(crate) fn greet(
        &mut self,
        now_us: u64,
        greeting: impl FnOnce(bool) -> ClientMessage,
        transmit: &mut Transmit,
    ) {
        let Some((mut connection, ticket)) = self.attempt.take().and_then(Attempt::finish) else {
            return;
        };
        self.set_ticket(ticket);
        let is_resume = self.has_greeted;
        connection
            .queue_message(&greeting(is_resume).encode())
            .expect("the channel is empty, and a greeting fits");
        connection.poll(now_us, transmit);
        // A connection that has brought no snapshot has no view to keep up.
        let has_view = !self.is_resuming();
        self.previous = self.active.replace(connection).filter(|_| has_view);
        self.has_greeted = true;
        self.is_leaving = false;
        self.outage_us = is_resume.then_some(self.outage_us.unwrap_or(0));
        self.silence.restart(now_us);
    }

    /// Replaces any attempt with one that sends nothing before `starts_at_us`.
    fn dial(&mut self, now_us: u64, starts_at_us: u64, transmit: &mut Transmit) {
        self.close_attempt(now_us, transmit);
        // The attempt may reach the same gateway, whose datagrams must then go to the attempt.
        self.previous = None;
        let skipped = self.active.as_ref().map(|connection| connection.peer());
        if let Ok(dialer) = Dialer::new(starts_at_us, &self.ticket)
            && self.dials_with_ticket < u16::MAX
        {
            let dialer = dialer
                .after_attempts(self.dials_with_ticket)
                .resuming(skipped);
            self.attempt = Some(Attempt::new(dialer, starts_at_us, skipped.is_some()));
            self.dials_with_ticket += 1;
        }
    }

    fn dial_from_new_port(&mut self, now_us: u64, events: &mut Events, transmit: &mut Transmit) {
        events.push(Event::NeedsNewPort);
        // Dial only in the next frame, so that the game can open the new port first.
        self.dial(now_us, now_us + 1, transmit);
    }

    fn close_attempt(&mut self, now_us: u64, transmit: &mut Transmit) {
        self.is_leaving = false;
        if let Some(attempt) = self.attempt.take() {
            attempt.close(now_us, transmit);
        }
    }

    /// Sends what is due, and looks for another gateway if this one has fallen silent.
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
        self.silence.advance(now_us, frame_us);
        if let Some(attempt) = &mut self.attempt {
            attempt.stage_us += frame_us;
        }
        if let Some(outage_us) = &mut self.outage_us {
            *outage_us += frame_us;
            if *outage_us >= self.timeout_us {
                return Err(Disconnect::TimedOut);
            }
        }
        if self.active.is_some() && self.silence.length_us() >= MAX_SILENCE_US {
            self.give_up_active(now_us, events, transmit);
        }
        if self.active.is_none() {
            return self.poll_only_attempt(now_us, events, transmit);
        }
        self.poll_active(now_us, transmit);
        self.poll_spare_attempt(now_us, transmit);
        Ok(())
    }

    fn give_up_active(&mut self, now_us: u64, events: &mut Events, transmit: &mut Transmit) {
        self.active = None;
        self.outage_us.get_or_insert(self.silence.length_us());
        let is_port_working = self
            .attempt
            .as_ref()
            .is_some_and(|attempt| attempt.answered_at_us.is_some());
        if !is_port_working {
            self.dial_from_new_port(now_us, events, transmit);
        }
    }

    fn poll_active(&mut self, now_us: u64, transmit: &mut Transmit) {
        let Some(connection) = &mut self.active else {
            return;
        };
        connection.poll(now_us, transmit);
        if now_us >= self.ping_at_us {
            self.ping_at_us = now_us + PING_US;
            connection.ping(now_us, transmit);
        }
        if self.silence.is_unusual() && now_us >= self.probe_at_us {
            self.probe_at_us = now_us + PROBE_US;
            connection.probe(now_us, transmit);
            match &mut self.attempt {
                Some(attempt) => attempt.probe(now_us, transmit),
                None => self.dial(now_us, now_us, transmit),
            }
        }
    }

    /// Runs an attempt beside the active connection. If it fails, the client plays on where it is.
    fn poll_spare_attempt(&mut self, now_us: u64, transmit: &mut Transmit) {
        let Some(attempt) = &mut self.attempt else {
            return;
        };
        let is_needed = self.is_leaving || self.silence.is_unusual();
        let is_kept = match (attempt.is_dialing(), is_needed) {
            (true, true) => true,
            (true, false) => attempt.has_found_gateway(),
            (false, true) => attempt.stage_us < ATTEMPT_US,
            (false, false) => attempt.stage_us < SPARE_US,
        };
        if !is_kept || attempt.poll(now_us, transmit).is_err() {
            self.close_attempt(now_us, transmit);
        }
    }

    /// Runs the attempt of a client that has no connection.
    fn poll_only_attempt(
        &mut self,
        now_us: u64,
        events: &mut Events,
        transmit: &mut Transmit,
    ) -> Result<(), Disconnect> {
        let attempt = self.attempt.as_mut().ok_or(Disconnect::TimedOut)?;
        let is_stale = attempt.stage_us >= ATTEMPT_US;
        if is_stale && !attempt.is_dialing() {
            // A resume has the timeout of its outage.
            let tried_us = u64::from(self.dials_with_ticket) * ATTEMPT_US;
            if !self.has_greeted && tried_us >= self.timeout_us {
                return Err(Disconnect::TimedOut);
            }
            self.dial(now_us, now_us, transmit);
        } else if is_stale && attempt.skips_a_gateway {
            self.dial_from_new_port(now_us, events, transmit);
        } else if is_stale && self.has_greeted {
            // The same dialer goes on, so that it gets to the end of a long list of gateways.
            attempt.stage_us = 0;
            events.push(Event::NeedsNewPort);
        } else if let Err(error) = attempt.poll(now_us, transmit) {
            return Err(if self.has_greeted {
                Disconnect::TimedOut
            } else {
                Disconnect::NeverConnected(error)
            });
        }
        Ok(())
    }

    pub(crate) fn close(mut self, now_us: u64, transmit: &mut Transmit) {
        self.close_attempt(now_us, transmit);
        if let Some(connection) = self.active {
            connection.disconnect(now_us, transmit);
        }
    }
}
