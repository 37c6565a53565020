//! A peer is one client's connection, with its stage, its rate limits and its timers.

use super::messages::MessageQueue;
use super::nearby_objects::NearbyObjects;
use super::page_choice::Sight;
use super::page_stream::PageStream;
use super::peer_level::PeerLevel;
use crate::directors::DirectorLinks;
use crate::levels::Levels;
use crate::pages::Pages;
use crate::rate_limit::{Rate, RateLimiter};
use crate::session_start::SessionStart;
use crate::sessions::{Disconnect, Sessions};
use throng_domain::{
    CharacterId, Duration, Epoch, Event, EventKind, GatewayId, LoginId, Record, WorldId, WorldTime,
    ZoneId,
};
use throng_netcode::{
    ACTIONS_PER_S, AcceptedTicket, Action, Connection, GameMessage, GatewayMessage, Goodbye,
    MAX_ACTION_BYTES, MAX_NEAR, PageRequest, Transmit,
};

/// A client may keep up 150 packets a second, a little over the fastest send rate.
const PACKET_INTERVAL: Duration = Duration::from_micros(1_000_000 / 150);
/// The burst allows for a stall of the client's network or of this gateway.
const PACKET_RATE: Rate = Rate::new(PACKET_INTERVAL, 150);
/// A client that exceeds this rate is dismissed.
const FLOOD_RATE: Rate = Rate::new(PACKET_INTERVAL, 1500);
/// Besides what a client allows itself, the burst covers the actions that it repeats on a new
/// connection, and those that a stall holds up.
const ACTION_RATE: Rate = Rate::new(
    Duration::from_micros(900_000 / ACTIONS_PER_S),
    4 * ACTIONS_PER_S as u32,
);
const TRACE_RATE: Rate = Rate::new(Duration::from_millis(100), 20);
/// How long a connection may hold a place, and its ticket, without a greeting.
const GREETING_TIMEOUT: Duration = Duration::from_secs(3);
/// Four of a client's keep-alives.
const MUTE_AFTER: Duration = Duration::from_secs(1);
/// A client that sends moves is heard more often than this.
const IN_USE_WITHIN: Duration = Duration::from_millis(250);
/// How long a goodbye is repeated for a client that does not hang up.
const GOODBYE_TIMEOUT: Duration = Duration::from_secs(1);
/// A ship's next helm must not wait for the last to be acknowledged, or it would come too late over
/// a slow link.
const MAX_UNDELIVERED_FRAGMENTS: usize = 6;
const FIRST_PING_AFTER: Duration = Duration::from_millis(300);
const PING_INTERVAL: Duration = Duration::from_secs(5);
/// A client that is still here after this long is asked to leave again.
pub(super) const ASK_AGAIN_AFTER: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stage {
    /// Connected, but yet to greet.
    Greeting {
        until: WorldTime,
    },
    Playing,
    Dismissed {
        until: WorldTime,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Traffic {
    Usual,
    /// Over the rate limit, so moves are dropped.
    Excess,
    /// So far over the limit that the client is dismissed.
    Flood,
}

pub(super) struct Peer {
    pub(super) connection: Connection,
    /// The ticket that the client came with, except that its world follows the character.
    pub(super) ticket: AcceptedTicket,
    pub(super) renew_ticket_at: WorldTime,
    /// Which list of gateways the client's resume ticket has.
    pub(super) ticket_edition: u32,
    /// The gateway that the client has yet to be asked to move to.
    pub(super) destination: Option<GatewayId>,
    stage: Stage,
    asked_to_leave_at: Option<WorldTime>,
    ping_at: WorldTime,
    messages: MessageQueue,
    /// The last of those has arrived once this many fragments have.
    messages_end: u64,
    objects: NearbyObjects,
    pub(super) level: PeerLevel,
    /// The most characters and the view radius that the client has been told, if it may have pages.
    page_limits: Option<(u16, f64)>,
    /// None until the client asks for pages, which most never do.
    page_stream: Option<Box<PageStream>>,
    packet_limit: RateLimiter,
    flood_limit: RateLimiter,
    action_limit: RateLimiter,
    trace_limit: RateLimiter,
}

impl Peer {
    pub(super) fn new(now: WorldTime, connection: Connection, ticket: AcceptedTicket) -> Self {
        Self {
            connection,
            objects: NearbyObjects::new(ticket.admission.resume > 0),
            level: PeerLevel::new(now),
            page_limits: None,
            page_stream: None,
            ticket,
            renew_ticket_at: WorldTime::ZERO,
            ticket_edition: 0,
            destination: None,
            stage: Stage::Greeting {
                until: now + GREETING_TIMEOUT,
            },
            asked_to_leave_at: None,
            ping_at: now + FIRST_PING_AFTER,
            messages: MessageQueue::default(),
            messages_end: 0,
            packet_limit: RateLimiter::default(),
            flood_limit: RateLimiter::default(),
            action_limit: RateLimiter::default(),
            trace_limit: RateLimiter::default(),
        }
    }

    pub(super) fn character(&self) -> CharacterId {
        CharacterId(self.ticket.admission.character)
    }

    fn world(&self) -> WorldId {
        WorldId(self.ticket.admission.world)
    }

    /// A change of world makes a new resume ticket due.
    pub(super) fn set_world(&mut self, world: WorldId) {
        if self.world() != world {
            self.ticket.admission.world = world.0;
            self.renew_ticket_at = WorldTime::ZERO;
        }
    }

    pub(super) fn login(&self, gateway: GatewayId) -> SessionStart {
        let admission = &self.ticket.admission;
        let [x, z] = admission.zone;
        SessionStart {
            character: self.character(),
            epoch: Epoch {
                login: LoginId(admission.login),
                resume: admission.resume,
                gateway,
                hop: 0,
            },
            zone: ZoneId {
                world: self.world(),
                x,
                z,
                actor: 0,
            },
            spawn: admission.spawn.clone().into(),
            has_stored_attributes: admission.has_stored_attributes,
            is_npc: false,
        }
    }

    pub(super) fn stage(&self) -> Stage {
        self.stage
    }

    pub(super) fn is_playing(&self) -> bool {
        self.stage == Stage::Playing
    }

    /// Whether a player may be sent more reliable messages. One that does not acknowledge them gets
    /// no more, which bounds its channel.
    pub(super) fn is_ready(&self) -> bool {
        self.is_playing()
            && self.connection.undelivered_fragments().count() < MAX_UNDELIVERED_FRAGMENTS
    }

    /// A player that is not heard is sent nothing. If only its path to the gateway is broken, the
    /// silence makes it open a new port.
    pub(super) fn is_muted(&self, now: WorldTime) -> bool {
        self.is_playing() && self.silence(now) >= MUTE_AFTER
    }

    /// Whether a client is playing on this connection at the moment.
    pub(super) fn is_in_use(&self, now: WorldTime) -> bool {
        self.is_playing() && self.silence(now) < IN_USE_WITHIN
    }

    fn silence(&self, now: WorldTime) -> Duration {
        Duration::from_micros(self.connection.silence_us(now.as_micros()))
    }

    pub(super) fn has_expired(&self, now: WorldTime) -> bool {
        match self.stage {
            Stage::Greeting { until } | Stage::Dismissed { until } => now >= until,
            Stage::Playing => self.connection.has_timed_out(now.as_micros()),
        }
    }

    pub(super) fn count_packet(&mut self, now: WorldTime) -> Traffic {
        if !self.flood_limit.allows(now, FLOOD_RATE) {
            Traffic::Flood
        } else if self.packet_limit.allows(now, PACKET_RATE) {
            Traffic::Usual
        } else {
            Traffic::Excess
        }
    }

    pub(super) fn may_trace(&mut self, now: WorldTime) -> bool {
        self.trace_limit.allows(now, TRACE_RATE)
    }

    pub(super) fn may_act(&mut self, now: WorldTime, action: &Action) -> bool {
        action.payload.len() <= MAX_ACTION_BYTES && self.action_limit.allows(now, ACTION_RATE)
    }

    /// Sends an action to the directors as an event. `record` is the character's newest, and `feet` is
    /// where its last snapshot had it.
    pub(super) fn report_action(
        &mut self,
        now: WorldTime,
        action: Action,
        record: Option<Record>,
        feet: Option<[f64; 3]>,
        directors: &mut DirectorLinks,
    ) {
        let number = action.number;
        let event = Event {
            kind: EventKind::Action(throng_domain::Action {
                payload: action.payload.into(),
                number,
                move_number: action.move_number,
                view_time: WorldTime::from_micros(action.view_time_us),
                platform_time: WorldTime::from_micros(action.platform_time_us),
            }),
            character: self.character(),
            // The character may have been teleported since its ticket was made.
            world: record
                .as_ref()
                .map_or(self.world(), |record| record.zone.world),
            time: now,
            position: feet,
            is_npc: false,
        };
        let login = LoginId(self.ticket.admission.login);
        let record = record.filter(|_| feet.is_none());
        let event_number = directors.send_own_event(event, record, login);
        self.messages.confirm_action_after(number, event_number);
    }

    pub(super) fn queue_message(&mut self, message: GameMessage, directors: &mut DirectorLinks) {
        self.messages.push(self.character(), message, directors);
    }

    /// Call it only when the peer [`Self::is_ready`].
    pub(super) fn send_queued(
        &mut self,
        now: WorldTime,
        sessions: &Sessions,
        levels: &Levels,
        directors: &mut DirectorLinks,
        transmit: &mut Transmit,
    ) {
        let registry = directors.registry();
        if let Some(schedule) = self.level.take_message(now, self.world(), levels, registry) {
            self.send(now, &schedule, transmit);
        }
        self.send_page_limits(now, directors, transmit);
        let character = self.character();
        let feet = || sessions.feet(character);
        if let Some(objects) = self.objects.take_next(now, self.world(), feet, directors) {
            self.send(now, &objects, transmit);
        }
        if self.connection.undelivered_fragments().start < self.messages_end {
            return;
        }
        for message in self.messages.take_next(character, directors) {
            self.send(now, &message, transmit);
            self.messages_end = self.connection.undelivered_fragments().end;
        }
    }

    fn send_page_limits(
        &mut self,
        now: WorldTime,
        directors: &DirectorLinks,
        transmit: &mut Transmit,
    ) {
        let limits @ (max_visible, view_radius_m) =
            (directors.max_visible(), directors.view_radius_m());
        let is_news = self
            .page_limits
            .map_or(max_visible > MAX_NEAR, |told| told != limits);
        if is_news {
            self.page_limits = Some(limits);
            let message = GatewayMessage::Pages {
                max_visible,
                view_radius_m,
            };
            self.send(now, &message, transmit);
        }
    }

    pub(super) fn request_pages(&mut self, now: WorldTime, request: PageRequest) {
        let start = || Box::new(PageStream::new(request));
        let stream = self.page_stream.get_or_insert_with(start);
        stream.receive(now, request);
    }

    /// Returns how many bytes of pages it has sent.
    pub(super) fn send_pages(
        &mut self,
        now: WorldTime,
        pages: &Pages,
        eye: [f64; 3],
        transmit: &mut Transmit,
    ) -> u64 {
        let world = self.world();
        let (Some(stream), Some((max_visible, radius_m))) =
            (&mut self.page_stream, self.page_limits)
        else {
            return 0;
        };
        let sight = Sight {
            world,
            eye,
            radius_m,
            max_visible,
        };
        let mut sent_bytes = 0;
        stream.send_due(now, pages, sight, |body| {
            sent_bytes += body.len() as u64;
            self.connection.send_pages(now.as_micros(), body, transmit);
        });
        sent_bytes
    }

    /// Sends a reliable message.
    pub(super) fn send(
        &mut self,
        now: WorldTime,
        message: &GatewayMessage,
        transmit: &mut Transmit,
    ) {
        self.connection
            .queue_message(&message.encode())
            .expect("only a few messages are ever unacknowledged");
        self.connection.poll(now.as_micros(), transmit);
    }

    /// Sends the repeats, the keep-alive and the ping that are due.
    pub(super) fn poll(&mut self, now: WorldTime, transmit: &mut Transmit) {
        if self.is_muted(now) {
            return;
        }
        self.connection.poll(now.as_micros(), transmit);
        if self.is_playing() && now >= self.ping_at {
            self.ping_at = now + PING_INTERVAL;
            self.connection.ping(now.as_micros(), transmit);
        }
    }

    pub(super) fn welcome(&mut self, now: WorldTime, transmit: &mut Transmit) {
        self.stage = Stage::Playing;
        let character = self.character().0;
        self.send(now, &GatewayMessage::Welcome { character }, transmit);
    }

    pub(super) fn was_asked_to_leave(&self) -> bool {
        self.asked_to_leave_at.is_some()
    }

    pub(super) fn may_be_asked_to_leave(&self, now: WorldTime) -> bool {
        self.asked_to_leave_at
            .is_none_or(|asked_at| now >= asked_at + ASK_AGAIN_AFTER)
    }

    pub(super) fn ask_to_leave(&mut self, now: WorldTime, transmit: &mut Transmit) {
        self.asked_to_leave_at = Some(now);
        self.destination = None;
        self.send(now, &GatewayMessage::GoElsewhere, transmit);
    }

    /// What to tell the character's session when this connection is lost.
    pub(super) fn disconnect(&self, leaves_at: WorldTime, reason: &'static str) -> Disconnect {
        Disconnect {
            character: self.character(),
            leaves_at,
            reason,
        }
    }

    pub(super) fn dismiss_for_flooding(
        &mut self,
        now: WorldTime,
        transmit: &mut Transmit,
    ) -> Disconnect {
        self.dismiss(now, Goodbye::Flooding, transmit);
        self.disconnect(now, Goodbye::Flooding.label())
    }

    pub(super) fn dismiss(&mut self, now: WorldTime, reason: Goodbye, transmit: &mut Transmit) {
        self.send_last(now, &GatewayMessage::Goodbye(reason), transmit);
    }

    pub(super) fn kick(&mut self, now: WorldTime, reason: &str, transmit: &mut Transmit) {
        self.send_last(now, &GatewayMessage::Kicked(reason.into()), transmit);
    }

    fn send_last(&mut self, now: WorldTime, message: &GatewayMessage, transmit: &mut Transmit) {
        if !matches!(self.stage, Stage::Dismissed { .. }) {
            self.stage = Stage::Dismissed {
                until: now + GOODBYE_TIMEOUT,
            };
            self.send(now, message, transmit);
        }
    }
}
