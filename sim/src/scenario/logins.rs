//! These methods issue tickets, and start and stop players. A player is named by its index.

use crate::cluster::Cluster;
use crate::event::Datagram;
use crate::nodes::player::Player;
use std::net::SocketAddr;
use std::sync::Arc;
use throng_client::{Client, Options, Transmit, Vec3, World};
use throng_domain::{CharacterId, Duration, GatewayId, WorldId};
use throng_rpc::v1::IssueTicketRequest;
use tonic::Status;

impl Cluster {
    /// Starts a client, and runs until its character has stood for a moment.
    pub fn join(&mut self, character: u64, feet: Vec3) -> usize {
        self.join_with(character, feet, |_| ())
    }

    /// Like `join`, with the client's options as `choose` leaves them.
    pub fn join_with(
        &mut self,
        character: u64,
        feet: Vec3,
        choose: impl FnOnce(&mut Options),
    ) -> usize {
        let mut options = Options::default();
        choose(&mut options);
        let world = self.definition.world.clone();
        let player = self.dial(character, feet + Vec3::Y * 0.02, world, &options);
        self.run_until(2.0, |cluster| cluster[player].client.is_playing());
        self.run(0.5);
        player
    }

    /// Like `join`, with a ticket that is issued for `request`.
    pub fn join_as(&mut self, request: &IssueTicketRequest) -> usize {
        let ticket = self.ticket(request).unwrap();
        let world = self.definition.world.clone();
        let player = self.dial_with(request.character_id, &ticket, world, &Options::default());
        self.run_until(2.0, |cluster| cluster[player].client.is_playing());
        self.run(0.5);
        player
    }

    /// Starts a client with a new ticket, and does not wait. `feet` is where a new character
    /// starts.
    pub fn dial(
        &mut self,
        character: u64,
        feet: Vec3,
        world: Arc<World>,
        options: &Options,
    ) -> usize {
        let request = IssueTicketRequest {
            character_id: character,
            position: Some(feet.to_array().into()),
            ..Default::default()
        };
        let ticket = self.ticket(&request).unwrap();
        self.dial_with(character, &ticket, world, options)
    }

    pub fn dial_with(
        &mut self,
        character: u64,
        ticket: &[u8],
        world: Arc<World>,
        options: &Options,
    ) -> usize {
        let client = Client::new(world, ticket, 0, options).unwrap();
        let index = self.players.len();
        self.players
            .push(Player::start(&mut self.network, index, character, client));
        index
    }

    pub fn ticket(&mut self, request: &IssueTicketRequest) -> Result<Vec<u8>, Status> {
        let mut pending = self.with_game(|game, now| game.admit(now, request))?;
        let stored = self.store.record(WorldId(request.world), pending.character);
        pending.note_stored(stored, None);
        let issued = self.issuer.issue(self.network.now(), &pending)?;
        if let Some(attributes) = issued.attributes {
            let key = (pending.character, issued.login);
            self.store.ticket_attributes.insert(key, attributes);
        }
        Ok(issued.response.ticket.into())
    }

    pub fn can_issue_tickets(&self) -> bool {
        let has_director = !self.director.is_down && self.director.running.is_some();
        has_director && !self.store.is_down && !self.director.topology.gateways().is_empty()
    }

    /// Has a player's gateway send it to another. Returns false if the gateway refuses.
    pub fn move_player(&mut self, player: usize, to: GatewayId) -> bool {
        let character = CharacterId(self[player].character);
        let from = self.gateway_of(player);
        let gateway = self.gateways.get_mut(&from).unwrap();
        gateway.logic.move_player(character, to)
    }

    pub fn log_out(&mut self, player: usize) {
        self.with_client(player, |client, now_us, transmit| {
            client.disconnect(now_us, transmit)
        });
    }

    /// Calls a player's client with its own time, and sends what it transmits.
    pub fn with_client(
        &mut self,
        player: usize,
        call: impl FnOnce(&mut Client, u64, &mut Transmit),
    ) {
        self.players[player].with_client(&mut self.network, call);
    }

    /// Delivers a datagram at once, past any player's link.
    pub fn send_to_gateway(&mut self, from: SocketAddr, to: SocketAddr, bytes: Vec<u8>) {
        self.network
            .send_to_gateway(Duration::ZERO, Datagram { from, to, bytes });
    }
}
