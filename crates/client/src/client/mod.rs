//! [`Client`] holds the state of one session, and runs the work of each frame in order. The
//! handling of incoming datagrams is in `receive.rs`, that of new levels in `level_changes.rs`, and
//! that of pages in `far_proxies.rs`.

mod far_proxies;
mod level_changes;
mod receive;

use crate::actions::{ActionError, ActionQueue};
use crate::contacts::Others;
use crate::event::{Disconnect, Event, Events, Stats};
use crate::far::PageStream;
use crate::fetching::Fetcher;
use crate::frame::Frame;
use crate::gateway_connection::GatewayConnection;
use crate::levels::LoadedLevels;
use crate::messages::MessageDeduplicator;
use crate::owner::Owner;
use crate::pacing::Pacing;
use crate::proxy::Proxy;
use crate::proxy_table::ProxyTable;
use crate::view_clock::ViewClock;
use crate::world_clock::WorldClock;
use crate::{DialError, Options, SmoothingMode};
use level_changes::LevelWork;
use std::net::SocketAddr;
use std::sync::Arc;
use throng_movement::{Input, State, Vec3, World, angle_rad};
use throng_netcode::{Action, TicketError, TraceContext, Transmit, WebAccess};
use throng_protocol::{MovePacket, Seat, WorldRef};

/// A session without a socket or a clock, for a game that brings its own. Most games want a
/// [`crate::Session`].
///
/// Each frame, pass it the datagrams that arrived, then call [`Client::update`]. Times are
/// microseconds on any clock that never steps back.
pub struct Client {
    levels: LoadedLevels,
    /// The world that the character is in, while the client lacks that world's level.
    missing_level: Option<WorldRef>,
    fetcher: Fetcher,
    level_work: LevelWork,
    /// Since when a relocation has been waiting for the doors and platforms at its end.
    awaits_objects_since_us: Option<u64>,
    /// The last correction whose given facing the game has been told.
    turned_by: Option<(u8, u16)>,
    messages: MessageDeduplicator,
    actions: ActionQueue,
    options: Options,
    ignores_corrections: bool,
    ignores_contact: bool,
    /// None once the session has ended.
    gateway: Option<GatewayConnection>,
    disconnect_reason: Option<Disconnect>,
    /// The ticket has expired by this machine's clock. That clock may be wrong, so the ticket is
    /// tried all the same.
    pub(crate) is_ticket_expired: bool,
    pacing: Pacing,
    character: Option<u64>,
    owner: Option<Owner>,
    proxies: ProxyTable,
    pages: PageStream,
    world_clock: WorldClock,
    view_clock: ViewClock,
    updated_at_us: u64,
    snapshots: u64,
    trace: Option<TraceContext>,
    events: Events,
}

impl Client {
    /// Starts to connect with a ticket from the director, and fetches the level.
    pub fn join(ticket: &[u8], now_us: u64, options: &Options) -> Result<Self, TicketError> {
        Self::new(Arc::new(World::empty()), ticket, now_us, options)
    }

    /// Like [`Self::join`], for a game that has a level. If the cluster has another, that is fetched.
    pub fn new(
        world: Arc<World>,
        ticket: &[u8],
        now_us: u64,
        options: &Options,
    ) -> Result<Self, TicketError> {
        Ok(Self {
            levels: LoadedLevels::new(world),
            missing_level: None,
            fetcher: Fetcher::new(&options.level_cache, options.shared_levels.clone()),
            level_work: LevelWork::default(),
            awaits_objects_since_us: None,
            turned_by: None,
            messages: MessageDeduplicator::default(),
            actions: ActionQueue::default(),
            gateway: Some(GatewayConnection::new(now_us, ticket)?),
            disconnect_reason: None,
            is_ticket_expired: false,
            options: options.clone(),
            ignores_corrections: false,
            ignores_contact: false,
            pacing: Pacing::default(),
            character: None,
            owner: None,
            proxies: ProxyTable::new(
                options.steady_updates || options.smoothing.mode == SmoothingMode::Buffered,
                options.limit_on_visible(),
            ),
            pages: PageStream::default(),
            world_clock: WorldClock::default(),
            view_clock: ViewClock::default(),
            updated_at_us: now_us,
            snapshots: 0,
            trace: None,
            events: Events::default(),
        })
    }

    /// Runs one frame: moves the owner by `input` up to `now_us`, sends what is due, and advances
    /// the proxies.
    pub fn update(&mut self, now_us: u64, input: Input, transmit: &mut Transmit) {
        if let Some(gateway) = &mut self.gateway {
            if let Some(connection) = gateway.connection() {
                self.actions.send(connection);
            }
            let polled = gateway.poll(now_us, &mut self.events, transmit);
            match polled.and_then(|()| self.fetch_levels(now_us, transmit)) {
                Ok(()) if self.missing_level.is_some() => {}
                Ok(()) => self.play(now_us, input, transmit),
                Err(reason) => self.close(now_us, reason, transmit),
            }
        }
        self.greet_if_due(now_us, transmit);
        self.updated_at_us = self.updated_at_us.max(now_us);
    }

    /// Predicts the owner, sends its moves if they are due, and advances the proxies.
    fn play(&mut self, now_us: u64, input: Input, transmit: &mut Transmit) {
        let step_s = now_us.saturating_sub(self.updated_at_us) as f64 / 1e6;
        if self.owner.is_some() {
            self.predict(now_us, input);
        }
        if let Some(owner) = &mut self.owner {
            owner.smooth(&self.options.smoothing, step_s);
            self.view_clock.advance(
                now_us,
                step_s,
                &self.options.smoothing,
                self.proxies.longest_wait_s(),
            );
            let visible = self.proxies.near().len();
            self.pacing.set_interval(
                &self.levels.world.rules().network,
                &self.options,
                owner.has_moved,
                visible,
            );
            if self.pacing.is_due(now_us) || owner.has_a_full_packet() {
                self.flush(now_us, transmit);
            }
        }
        self.follow_pages(now_us, transmit);
        if self.options.simulate_proxies
            && let Some(&State {
                time_us, feet: eye, ..
            }) = self.owner()
            && let Some(view_time_us) = self.view_time_us()
        {
            self.proxies.advance(&Frame {
                world: &self.levels.world,
                smoothing: &self.options.smoothing,
                time_us,
                view_time_us,
                arrival_time_us: self.view_clock.arrival_time_us(),
                step_s,
                eye,
                simulation_distance_m: self.options.simulation_distance_m,
            });
        }
        self.place_passengers();
    }

    fn predict(&mut self, now_us: u64, input: Input) {
        let world_us = self.world_clock.read(now_us);
        let has_level = self.has_level_for(world_us);
        let Some(owner) = self.owner.as_mut().filter(|_| has_level) else {
            return;
        };
        let others = Others {
            proxies: &self.proxies,
            own_character: self.character.unwrap_or_default(),
            view_time_us: self.view_clock.view_time_us().unwrap_or(world_us),
        };
        owner.predict(
            now_us,
            world_us,
            input,
            self.options.combine_moves,
            (!self.ignores_contact).then_some(others),
            &mut self.events,
        );
        let level_hash = owner.level_hash();
        self.follow_owner_to(level_hash);
    }

    fn place_passengers(&mut self) {
        let (Some(owner), Some(character)) = (&mut self.owner, self.character) else {
            return;
        };
        if let Some(seat) = owner.seat
            && let Some(carrier) = self.proxies.get(seat.carrier)
        {
            owner.sit_at(carrier.feet_in(seat), carrier.velocity());
        }
        let yaw_rad = angle_rad(owner.state().yaw);
        self.proxies
            .place_passengers((character, owner.drawn_feet(), yaw_rad));
    }

    /// Whom the player's own character is a passenger of, and where on that carrier.
    pub fn seat(&self) -> Option<Seat> {
        self.owner.as_ref()?.seat
    }

    /// Sends the moves that are waiting for the send interval, if there are any.
    pub fn flush(&mut self, now_us: u64, transmit: &mut Transmit) {
        let (Some(gateway), Some(owner), Some(acks)) =
            (&mut self.gateway, &mut self.owner, self.proxies.acks())
        else {
            return;
        };
        if gateway.connection().is_none() {
            return;
        }
        let previous_moves = gateway
            .previous_connection()
            .and_then(|_| owner.moves_for_previous_gateway());
        let Some(mut packet) = owner.packet(now_us, acks, &mut self.events) else {
            return;
        };
        self.pacing.record_send(now_us);
        if self.pacing.drops_for_testing(now_us, &self.options) {
            return;
        }
        // The old gateway has the character until the new one has recalled it.
        if let Some(previous) = gateway.previous_connection()
            && let Some(moves) = previous_moves
        {
            let copy = MovePacket { moves, ..packet };
            previous.send_unreliable(now_us, &copy.encode(), transmit);
        }
        if gateway.is_resuming() {
            packet.acks = self.proxies.acks_of_no_view();
        }
        if let Some(connection) = gateway.connection() {
            match self.trace.take() {
                Some(context) => {
                    connection.send_traced(now_us, &context, &packet.encode(), transmit)
                }
                None => connection.send_unreliable(now_us, &packet.encode(), transmit),
            }
        }
    }

    /// Has the cluster trace the next packet of moves, under a span of the game's own. Gateways
    /// accept ten such packets a second.
    pub fn trace_next_packet(&mut self, context: TraceContext) {
        self.trace = Some(context);
    }

    /// Logs out. The character is saved where it is.
    pub fn disconnect(&mut self, now_us: u64, transmit: &mut Transmit) {
        self.flush(now_us, transmit);
        self.close(now_us, Disconnect::LoggedOut, transmit);
    }

    fn close(&mut self, now_us: u64, reason: Disconnect, transmit: &mut Transmit) {
        if let Some(gateway) = self.gateway.take() {
            gateway.close(now_us, transmit);
            self.fetcher.stop();
            self.forget_far_proxies();
            self.proxies.forget_all(&mut self.events);
            let reason = match reason {
                Disconnect::NeverConnected(DialError::NoAnswer(_)) if self.is_ticket_expired => {
                    Disconnect::TicketExpired
                }
                Disconnect::NeverConnected(DialError::Expired) => Disconnect::TicketExpired,
                reason => reason,
            };
            self.disconnect_reason = Some(reason.clone());
            self.events.push(Event::Disconnected(reason));
        }
    }

    /// While this is set, the owner keeps its own prediction whatever the authority says. Other
    /// players still see the authority's version.
    pub fn set_ignores_corrections(&mut self, ignores: bool) {
        self.ignores_corrections = ignores;
    }

    /// Moves the owner without a move, as a cheat would.
    #[doc(hidden)]
    pub fn displace(&mut self, offset: Vec3) {
        if let Some(owner) = &mut self.owner {
            owner.displace(offset);
        }
    }

    /// Sends `payload` to the game's backend, with the time that is being drawn. The action goes
    /// out with the next update, and arrives once and in order. Returns the action's number.
    pub fn act(&mut self, payload: &[u8]) -> Result<u32, ActionError> {
        let owner = self
            .owner
            .as_ref()
            .filter(|_| self.gateway.is_some())
            .ok_or(ActionError::NotPlaying)?;
        let platform_time_us = owner.state().time_us;
        let action = Action {
            number: 0,
            move_number: owner.last_move(),
            view_time_us: self.view_time_us().unwrap_or(platform_time_us),
            platform_time_us,
            payload: payload.to_vec(),
        };
        self.actions.queue(self.updated_at_us, action)
    }

    /// Sets [`Options::simulate_proxies`], which contact needs.
    #[doc(hidden)]
    pub fn start_simulating_proxies(&mut self) {
        self.options.simulate_proxies = true;
    }

    /// Has the owner walk through other characters, as a cheat would.
    #[doc(hidden)]
    pub fn ignore_contact(&mut self) {
        self.ignores_contact = true;
    }

    /// The level that the character is in, with the game's doors and platforms around it. It is
    /// empty until a client that was given no level has fetched one.
    pub fn world(&self) -> &Arc<World> {
        &self.levels.world
    }

    /// The id of the world that the character is in.
    pub fn world_id(&self) -> u32 {
        self.levels.world_ref.world
    }

    /// The time for [`World::platform_pose`] that matches the owner and the proxies.
    pub fn world_time_us(&self) -> Option<u64> {
        self.owner().map(|owner| owner.time_us)
    }

    /// The world time at which the last frame drew other characters, and to which an action is
    /// rewound.
    pub fn view_time_us(&self) -> Option<u64> {
        self.view_clock.view_time_us()
    }

    /// While resuming, removes any [`Event::NeedsNewPort`] and returns whether there was one.
    pub(crate) fn take_new_port_request(&mut self) -> bool {
        self.is_resuming() && self.events.remove_all(&Event::NeedsNewPort)
    }

    /// Takes the oldest unread event.
    pub fn poll_event(&mut self) -> Option<Event> {
        self.events.pop()
    }

    /// The link's quality, and counts of what has happened. Only a [`crate::Session`] counts bytes.
    pub fn stats(&self) -> Stats {
        self.events.stats
    }

    /// Whether the character has joined, and the session has not ended.
    pub fn is_playing(&self) -> bool {
        self.owner.is_some() && self.gateway.is_some()
    }

    /// Why the session has ended, if it has.
    pub fn disconnect_reason(&self) -> Option<&Disconnect> {
        self.disconnect_reason.as_ref()
    }

    /// Whether the client is replacing its connection. The owner goes on moving meanwhile.
    pub fn is_resuming(&self) -> bool {
        self.gateway
            .as_ref()
            .is_some_and(GatewayConnection::is_resuming)
    }

    /// The gateways that the client is trying, or the one that it is connected to. The socket must
    /// be of their IP version.
    pub fn gateways(&self) -> Vec<SocketAddr> {
        self.gateway
            .as_ref()
            .map(GatewayConnection::gateways)
            .unwrap_or_default()
    }

    /// How to reach a gateway that the client sends to, for a game that cannot send UDP. None if
    /// that gateway takes no browsers.
    pub fn web_access(&self, gateway: SocketAddr) -> Option<WebAccess> {
        self.gateway.as_ref()?.web_access(gateway)
    }

    /// The id that the ticket was issued for, once the gateway has said so.
    pub fn character(&self) -> Option<u64> {
        self.character
    }

    /// The predicted state of the player's own character, once it has joined.
    pub fn owner(&self) -> Option<&State> {
        self.owner.as_ref().map(Owner::state)
    }

    /// The input flags of the abilities that the character may use now. There are none before
    /// joining.
    pub fn granted_abilities(&self) -> u8 {
        let rules = self.world().rules();
        self.owner().map_or(0, |owner| owner.ability_flags(rules))
    }

    /// Where to draw the owner's feet: as predicted, but easing out of corrections instead of
    /// jumping.
    pub fn drawn_feet(&self) -> Option<Vec3> {
        self.owner.as_ref().map(Owner::drawn_feet)
    }

    /// For debugging: where the owner's feet were after the last move that the authority has
    /// answered.
    pub fn confirmed_feet(&self) -> Option<Vec3> {
        self.owner.as_ref().map(Owner::confirmed_feet)
    }

    /// Every other character in sight, by id, the near ones first.
    pub fn proxies(&self) -> impl ExactSizeIterator<Item = (u64, &Proxy)> {
        self.proxies.iter()
    }

    pub fn proxy(&self, character: u64) -> Option<&Proxy> {
        self.proxies.get(character)
    }

    /// How many snapshots have been applied. One that arrives after a later one is not counted.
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
