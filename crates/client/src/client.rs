//! One session: the connection, and the order of work within a frame.

use crate::event::{Disconnect, Event, Events};
use crate::link::{Link, News};
use crate::mail::{ActionError, Mail};
use crate::owner::Owner;
use crate::pacing::Pacing;
use crate::proxy::{Frame, Proxy};
use crate::scenery::Scenery;
use crate::sight::{Order, Sight};
use crate::view_clock::ViewClock;
use crate::world_clock::WorldClock;
use crate::{DialError, Options, SmoothingMode};
use std::net::SocketAddr;
use std::sync::Arc;
use throng_movement::{Input, Object, State, Vec3, World};
use throng_netcode::{
    Action, ClientMessage, Dropped, GatewayMessage, PROTOCOL_VERSION, TicketError, TraceContext,
    Transmit,
};
use throng_protocol::{Coverage, Malformed, Reply, WorldRef, read_snapshot};

/// A login without a socket or a clock, for a game that brings its own. Most want a [`crate::Session`].
///
/// Each frame, pass it the datagrams that arrived, then call [`Client::update`]. Times are microseconds on any clock that
/// never steps back.
pub struct Client {
    scenery: Scenery,
    /// Where the character is, while the client lacks that level.
    awaited: Option<WorldRef>,
    mail: Mail,
    options: Options,
    ignores_corrections: bool,
    /// None once the session has ended.
    link: Option<Link>,
    ending: Option<Disconnect>,
    /// A player's clock may be wrong, so such a ticket is tried all the same.
    pub(crate) has_old_ticket: bool,
    pacing: Pacing,
    character: Option<u64>,
    owner: Option<Owner>,
    sight: Sight,
    clock: WorldClock,
    view_clock: ViewClock,
    updated_at_us: u64,
    snapshots: u64,
    trace: Option<TraceContext>,
    pub(crate) events: Events,
}

impl Client {
    /// Starts to connect with a ticket from the director.
    pub fn new(
        world: Arc<World>,
        ticket: &[u8],
        now_us: u64,
        options: &Options,
    ) -> Result<Self, TicketError> {
        Ok(Self {
            scenery: Scenery::new(world),
            awaited: None,
            mail: Mail::default(),
            link: Some(Link::new(now_us, ticket)?),
            ending: None,
            has_old_ticket: false,
            options: options.clone(),
            ignores_corrections: false,
            pacing: Pacing::default(),
            character: None,
            owner: None,
            sight: Sight::new(
                options.steady_updates || options.smoothing.mode == SmoothingMode::Buffered,
            ),
            clock: WorldClock::default(),
            view_clock: ViewClock::default(),
            updated_at_us: now_us,
            snapshots: 0,
            trace: None,
            events: Events::default(),
        })
    }

    /// Takes one datagram. An error says why it was ignored, and is no reason to stop.
    pub fn receive(
        &mut self,
        now_us: u64,
        from: SocketAddr,
        datagram: &mut [u8],
        transmit: &mut Transmit,
    ) -> Result<(), Dropped> {
        let link = self.link.as_mut().ok_or(Dropped::UnknownSender)?;
        let news = link.receive(now_us, from, datagram, transmit)?;
        self.character = link.character;
        std::mem::take(&mut link.inbox)
            .into_iter()
            .for_each(|message| self.read_message(message));
        match news {
            News::Nothing => {}
            News::Snapshot(snapshot) => self
                .read_snapshot(now_us, snapshot)
                .or(Err(Dropped::Malformed))?,
            News::Measured(quality) => self.events.push(Event::LinkMeasured(quality)),
            News::MustGreet => self.greet(now_us, transmit),
            News::Ended(reason) => self.close(now_us, reason, transmit),
        }
        Ok(())
    }

    fn read_message(&mut self, message: GatewayMessage) {
        match message {
            GatewayMessage::GameMessages(letters) => self.mail.receive(letters, &mut self.events),
            GatewayMessage::ActionsTaken(number) => self.mail.taken(number),
            GatewayMessage::Objects { world, objects } => {
                self.scenery.expect(world);
                for (id, bytes) in objects
                    .into_iter()
                    .filter(|&(id, _)| id <= throng_movement::MAX_OBJECT_ID)
                {
                    if self.scenery.set_object(
                        world,
                        id,
                        Object::decode(&bytes).unwrap_or_default(),
                    ) {
                        self.events.push(Event::ObjectChanged { object: id });
                    }
                }
                self.owner
                    .iter_mut()
                    .for_each(|owner| owner.set_world(self.scenery.world.clone()));
            }
            _ => {}
        }
    }

    /// Returns false if the client lacks the level.
    fn enter(&mut self, world_ref: WorldRef) -> bool {
        let WorldRef { world, level_hash } = world_ref;
        if world_ref != self.scenery.world_ref {
            if !self.scenery.enter(world_ref) {
                if self.awaited.replace(world_ref) != Some(world_ref) {
                    self.events.push(Event::NeedsLevel { world, level_hash });
                }
                return false;
            }
            self.sight.forget_unannounced(&mut self.events);
            if let Some(owner) = &mut self.owner {
                owner.set_world(self.scenery.world.clone());
                self.events.push(Event::EnteredWorld { world });
            }
        }
        self.awaited = None;
        true
    }

    fn greet(&mut self, now_us: u64, transmit: &mut Transmit) {
        let (version, world_hash) = (PROTOCOL_VERSION, self.scenery.world.hash());
        self.mail.start_over();
        let greeting = |is_resume: bool| {
            if !is_resume {
                return ClientMessage::Hello {
                    version,
                    world_hash,
                };
            }
            let acks = self.sight.start_over();
            let packet = self
                .owner
                .as_mut()
                .and_then(|owner| owner.unanswered(now_us, acks, &mut self.events));
            let unanswered = packet.map(|packet| packet.encode()).unwrap_or_default();
            ClientMessage::Resume {
                version,
                world_hash,
                unanswered,
            }
        };
        if let Some(link) = &mut self.link {
            link.greet(now_us, greeting, transmit);
        }
    }

    fn read_snapshot(&mut self, now_us: u64, snapshot: &[u8]) -> Result<(), Malformed> {
        let (header, entries) = read_snapshot(snapshot)?;
        let order = self.sight.take(&header);
        if order == Order::Stale {
            return Ok(());
        }
        self.snapshots += 1;
        self.clock.observe(
            now_us,
            header.anchor.stamp.time_us(),
            order == Order::NewView,
        );
        self.view_clock
            .observe(now_us, header.anchor.stamp.time_us());
        if self.link.as_mut().is_some_and(Link::settle) {
            self.events.push(Event::Resumed);
        } else if order == Order::NewView && self.owner.is_some() {
            self.events.push(Event::HandedOff);
        }
        let is_lost = matches!(&header.reply, Reply::Correction(correction) if !self.enter(correction.world_ref));
        match (&mut self.owner, header.reply) {
            _ if is_lost => {}
            (Some(owner), Reply::Correction(ignored)) if self.ignores_corrections => {
                owner.receive(
                    ignored.after_move.map_or(Reply::None, Reply::Ack),
                    header.effects,
                    &mut self.events,
                );
            }
            (Some(owner), reply) => owner.receive(reply, header.effects, &mut self.events),
            (None, Reply::Correction(first)) => {
                self.owner = Some(Owner::new(self.scenery.world.clone(), now_us, *first));
                self.events.push(Event::Joined);
            }
            (None, _) => {}
        }
        self.sight.prefetch();
        for entry in entries {
            self.sight.apply(entry?, &mut self.events);
        }
        match (header.coverage, &self.owner) {
            (Coverage::Complete, _) => self.sight.complete(&mut self.events),
            (Coverage::Partial { radius_m }, Some(owner)) => {
                self.sight.forget_unannounced_beyond(
                    owner.state().feet,
                    radius_m.into(),
                    &mut self.events,
                );
            }
            (Coverage::Partial { .. }, None) => {}
        }
        Ok(())
    }

    /// Runs one frame: moves the owner by `input` up to `now_us`, sends what is due, and advances the proxies.
    pub fn update(&mut self, now_us: u64, input: Input, transmit: &mut Transmit) {
        self.link
            .as_mut()
            .and_then(Link::connection)
            .into_iter()
            .for_each(|connection| self.mail.send(connection));
        match self
            .link
            .as_mut()
            .map(|link| link.poll(now_us, &mut self.events, transmit))
        {
            Some(Ok(())) if self.awaited.is_some() => self
                .owner
                .iter_mut()
                .for_each(|owner| owner.skip_to(now_us)),
            Some(Ok(())) => self.play(now_us, input, transmit),
            Some(Err(reason)) => self.close(now_us, reason, transmit),
            None => {}
        }
        self.updated_at_us = self.updated_at_us.max(now_us);
    }

    fn play(&mut self, now_us: u64, input: Input, transmit: &mut Transmit) {
        let step_s = now_us.saturating_sub(self.updated_at_us) as f64 / 1e6;
        if let Some(owner) = &mut self.owner {
            owner.frame(
                now_us,
                self.clock.read(now_us),
                input,
                self.options.combine_moves,
                &mut self.events,
            );
            owner.smooth(&self.options.smoothing, step_s);
            self.view_clock.advance(
                now_us,
                step_s,
                &self.options.smoothing,
                self.sight.longest_wait_s(),
            );
            let visible = self.sight.proxies().len();
            self.pacing.set_interval(
                &self.scenery.world.rules().network,
                &self.options,
                owner.has_news,
                visible,
            );
            if self.pacing.is_due(now_us) || owner.has_a_full_packet() {
                self.flush(now_us, transmit);
            }
        }
        if let Some(&State {
            time_us, feet: eye, ..
        }) = self.owner().filter(|_| self.options.simulate_proxies)
            && let Some(view_time_us) = self.view_time_us()
        {
            self.sight.advance(&Frame {
                world: &self.scenery.world,
                smoothing: &self.options.smoothing,
                time_us,
                view_time_us,
                arrival_time_us: self.view_clock.arrival_time_us(),
                step_s,
                eye,
            });
        }
    }

    /// Sends the moves that are waiting for the send interval, if there are any.
    pub fn flush(&mut self, now_us: u64, transmit: &mut Transmit) {
        if let (Some(connection), Some(owner), Some(acks)) = (
            self.link.as_mut().and_then(Link::connection),
            &mut self.owner,
            self.sight.acks(),
        ) && let Some(packet) = owner.packet(now_us, acks, &mut self.events)
            && self.pacing.send(now_us, &self.options)
        {
            match self.trace.take() {
                Some(context) => {
                    connection.send_traced(now_us, &context, &packet.encode(), transmit)
                }
                None => connection.send_unreliable(now_us, &packet.encode(), transmit),
            }
        }
    }

    /// Has the cluster trace the next packet of moves, under a span of the game's own. Gateways take ten a second.
    pub fn trace_next_packet(&mut self, context: TraceContext) {
        self.trace = Some(context);
    }

    /// Logs out. The character is saved where it is.
    pub fn disconnect(&mut self, now_us: u64, transmit: &mut Transmit) {
        self.flush(now_us, transmit);
        self.close(now_us, Disconnect::LoggedOut, transmit);
    }

    fn close(&mut self, now_us: u64, reason: Disconnect, transmit: &mut Transmit) {
        if let Some(link) = self.link.take() {
            link.close(now_us, transmit);
            self.sight.forget_all(&mut self.events);
            let reason = match reason {
                Disconnect::NeverConnected(DialError::NoAnswer(_)) if self.has_old_ticket => {
                    Disconnect::TicketExpired
                }
                reason => reason,
            };
            self.events
                .push(Event::Disconnected(self.ending.insert(reason).clone()));
        }
    }

    /// While this is set, the owner keeps its own prediction whatever the authority says. Others do not see that.
    pub fn set_ignores_corrections(&mut self, ignores: bool) {
        self.ignores_corrections = ignores;
    }

    /// Moves the owner without a move, as a cheat would.
    #[doc(hidden)]
    pub fn displace(&mut self, offset: Vec3) {
        self.owner
            .iter_mut()
            .for_each(|owner| owner.displace(offset));
    }

    /// Sends the game's backend `payload`, with the time that is being drawn. It goes with the next update, and arrives
    /// once and in order. Returns its number.
    pub fn act(&mut self, payload: &[u8]) -> Result<u32, ActionError> {
        let owner = self
            .owner
            .as_ref()
            .filter(|_| self.link.is_some())
            .ok_or(ActionError::NotPlaying)?;
        let platform_time_us = owner.state().time_us;
        let action = Action {
            number: 0,
            move_number: owner.last_move(),
            view_time_us: self.view_time_us().unwrap_or(platform_time_us),
            platform_time_us,
            payload: payload.to_vec(),
        };
        self.mail.queue(self.updated_at_us, action)
    }

    /// Gives it a level that the character may be teleported to.
    pub fn add_level(&mut self, level: Arc<World>) {
        self.scenery.add_level(level);
    }

    /// The level that the character is in, with the doors and platforms that the game has set.
    pub fn world(&self) -> &Arc<World> {
        &self.scenery.world
    }

    /// The id of the world that the character is in.
    pub fn world_id(&self) -> u32 {
        self.scenery.world_ref.world
    }

    /// The time for [`World::platform_pose`] that matches the owner and the proxies.
    pub fn world_time_us(&self) -> Option<u64> {
        self.owner().map(|owner| owner.time_us)
    }

    /// The world time at which the last frame drew other characters, and to which an action is rewound.
    pub fn view_time_us(&self) -> Option<u64> {
        self.view_clock.view_time_us()
    }

    pub(crate) fn take_need_of_a_new_port(&mut self) -> bool {
        self.is_resuming() && self.events.remove_all(&Event::NeedsNewPort)
    }

    /// The next thing that has happened.
    pub fn poll_event(&mut self) -> Option<Event> {
        self.events.pop()
    }

    /// Whether the character has joined, and the session has not ended.
    pub fn is_playing(&self) -> bool {
        self.owner.is_some() && self.link.is_some()
    }

    /// Why the session has ended, if it has.
    pub fn disconnect_reason(&self) -> Option<&Disconnect> {
        self.ending.as_ref()
    }

    /// Whether it is replacing its connection. The owner goes on moving meanwhile.
    pub fn is_resuming(&self) -> bool {
        self.link.as_ref().is_some_and(Link::is_resuming)
    }

    /// The gateways that it is trying, or the one that it is connected to. The socket must be of their IP version.
    pub fn gateways(&self) -> Vec<SocketAddr> {
        self.link.as_ref().map(Link::gateways).unwrap_or_default()
    }

    /// The id that the ticket was issued for, once the gateway has said so.
    pub fn character(&self) -> Option<u64> {
        self.character
    }

    /// The predicted state of the player's own character, once it has joined.
    pub fn owner(&self) -> Option<&State> {
        self.owner.as_ref().map(Owner::state)
    }

    /// Where to draw the owner's feet: as predicted, but easing out of corrections instead of jumping.
    pub fn drawn_feet(&self) -> Option<Vec3> {
        self.owner.as_ref().map(Owner::drawn_feet)
    }

    /// For debugging: where the owner's feet were after the last move that the authority has answered.
    pub fn confirmed_feet(&self) -> Option<Vec3> {
        self.owner.as_ref().map(Owner::confirmed_feet)
    }

    /// Every other character in sight, by id, in no particular order.
    pub fn proxies(&self) -> impl ExactSizeIterator<Item = (u64, &Proxy)> {
        self.sight.proxies()
    }

    pub fn proxy(&self, character: u64) -> Option<&Proxy> {
        self.sight.proxy(character)
    }

    /// How many snapshots it has taken. One that arrives after a later one is not.
    #[doc(hidden)]
    pub fn snapshots(&self) -> u64 {
        self.snapshots
    }

    /// How many moves the owner has made.
    #[doc(hidden)]
    pub fn moves(&self) -> u64 {
        self.owner.as_ref().map_or(0, Owner::moves)
    }
}
