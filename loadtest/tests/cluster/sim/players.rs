//! Clients, and the links between them and the gateways.

use super::Cluster;
use super::agenda::{Happening, Work};
use super::gateways::AtGateway;
use rand::RngExt;
use std::net::{Ipv4Addr, SocketAddr};
use std::ops::{Index, IndexMut};
use std::sync::Arc;
use throng_client::{
    Client, Disconnect, Event, Input, Options, Reason, State, Transmit, Vec3, World,
};
use throng_loadtest::LinkProfile;
use throng_rpc::v1::IssueTicketRequest;
use tonic::Status;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Way {
    Up,
    Down,
}

pub(crate) type Filter = dyn FnMut(Way, &[u8]) -> bool;

pub(crate) struct Player {
    pub(crate) character: u64,
    pub(crate) client: Client,
    /// Held from frame to frame, except that a jump is pressed for one.
    pub(crate) input: Input,
    pub(crate) fps: u64,
    /// It runs no frame, and reads no datagram, before this time.
    pub(crate) frozen_until_us: u64,
    /// How long the newest answered move waited.
    pub(crate) answered_in_us: u64,
    pub(crate) link: LinkProfile,
    /// As gateways see it. The last three bytes of its IP address are the player's index.
    pub(crate) address: SocketAddr,
    /// All that it sends from this port is lost.
    pub(crate) dead_port: Option<u16>,
    /// It ignores requests for a new port.
    pub(crate) keeps_port: bool,
    pub(crate) longest_snapshot_gap_us: u64,
    snapshot_at_us: Option<u64>,
    /// Says whether a datagram passes, before the link has its say.
    pub(crate) filter: Box<Filter>,
    /// All that the client has reported, but answers.
    pub(crate) events: Vec<Event>,
    /// The last move and the state in the newest snapshot that a zone made.
    pub(crate) authority: Option<(Option<u32>, State)>,
    /// Microseconds of the client's clock in one of the cluster's.
    pub(crate) clock_rate: f64,
    clock_us: f64,
    clock_read_at_us: u64,
    frames: u64,
}

impl Player {
    pub(crate) fn feet(&self) -> Vec3 {
        self.client.owner().unwrap().feet
    }

    pub(crate) fn authority_feet(&self) -> Vec3 {
        self.authority.as_ref().unwrap().1.feet
    }

    pub(crate) fn count(&self, event: &Event) -> usize {
        self.events.iter().filter(|&other| other == event).count()
    }

    pub(crate) fn corrections(&self) -> Vec<Reason> {
        let reason = |event: &Event| {
            if let Event::Corrected { reason, .. } = event {
                Some(*reason)
            } else {
                None
            }
        };
        self.events.iter().filter_map(reason).collect()
    }

    /// How far the largest correction moved it.
    pub(crate) fn rollback_m(&self) -> f64 {
        let moved = |event: &Event| {
            if let Event::Corrected { from, to, .. } = event {
                from.distance(*to)
            } else {
                0.0
            }
        };
        self.events.iter().map(moved).fold(0.0, f64::max)
    }

    pub(crate) fn disconnect(&self) -> Option<&Disconnect> {
        self.events.iter().find_map(|event| {
            if let Event::Disconnected(cause) = event {
                Some(cause)
            } else {
                None
            }
        })
    }

    fn read_clock_us(&mut self, now_us: u64) -> u64 {
        self.clock_us += (now_us - std::mem::replace(&mut self.clock_read_at_us, now_us)) as f64
            * self.clock_rate;
        self.clock_us as u64
    }
}

impl Index<usize> for Cluster {
    type Output = Player;

    fn index(&self, player: usize) -> &Player {
        &self.players[player]
    }
}

impl IndexMut<usize> for Cluster {
    fn index_mut(&mut self, player: usize) -> &mut Player {
        &mut self.players[player]
    }
}

fn player_at(address: SocketAddr) -> usize {
    let SocketAddr::V4(address) = address else {
        unreachable!()
    };
    (address.ip().to_bits() & 0xff_ffff) as usize
}

impl Cluster {
    /// Starts a client, and returns its index. `feet` is where a new character starts.
    pub(crate) fn dial(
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

    pub(crate) fn ticket(&mut self, request: &IssueTicketRequest) -> Result<Vec<u8>, Status> {
        let mut applicant = self.with_game(|game, now_us| game.admit(now_us, request))?;
        let stored = self
            .store
            .records
            .get(&(request.world, request.character_id));
        applicant.last_login = applicant
            .last_login
            .max(stored.map_or(0, |record| record.epoch().login));
        Ok(self
            .issuer
            .issue(
                self.agenda.now_us(),
                &applicant,
                &self.director.topology.gateways(),
            )?
            .0
            .ticket
            .into())
    }

    pub(crate) fn dial_with(
        &mut self,
        character: u64,
        ticket: &[u8],
        world: Arc<World>,
        options: &Options,
    ) -> usize {
        let now_us = self.now_us();
        self.players.push(Player {
            character,
            client: Client::new(world, ticket, 0, options).unwrap(),
            input: Input::default(),
            fps: 60,
            frozen_until_us: 0,
            answered_in_us: 0,
            link: LinkProfile {
                round_trip_us: 2_000,
                ..LinkProfile::default()
            },
            address: (Ipv4Addr::from_bits(self.players.len() as u32), 1).into(),
            dead_port: None,
            keeps_port: false,
            longest_snapshot_gap_us: 0,
            snapshot_at_us: None,
            filter: Box::new(|_, _| true),
            events: Vec::new(),
            authority: None,
            clock_rate: 1.0,
            clock_us: 0.0,
            clock_read_at_us: now_us,
            frames: 0,
        });
        let player = self.players.len() - 1;
        self.agenda
            .after(self.rng.random_range(0..16_000), Happening::Frame(player));
        player
    }

    /// Starts a client, and runs until its character has stood for a moment.
    pub(crate) fn join(&mut self, character: u64, feet: Vec3) -> usize {
        self.join_with(character, feet, |_| ())
    }

    pub(crate) fn join_with(
        &mut self,
        character: u64,
        feet: Vec3,
        choose: impl FnOnce(&mut Options),
    ) -> usize {
        let mut options = Options::default();
        choose(&mut options);
        let player = self.dial(
            character,
            feet + Vec3::Y * 0.02,
            self.definition.world.clone(),
            &options,
        );
        self.run_until(2.0, |cluster| cluster[player].client.is_playing());
        self.run(0.5);
        player
    }

    pub(crate) fn log_out(&mut self, player: usize) {
        self.with_client(player, |client, now_us, transmit| {
            client.disconnect(now_us, transmit)
        });
    }

    pub(crate) fn with_client(
        &mut self,
        index: usize,
        call: impl FnOnce(&mut Client, u64, &mut Transmit),
    ) {
        let (player, mut datagrams) = (&mut self.players[index], Vec::new());
        let now_us = player.read_clock_us(self.agenda.now_us());
        let (address, snapshots) = (player.address, player.client.snapshots());
        call(&mut player.client, now_us, &mut |to, datagram| {
            datagrams.push((to, datagram.to_vec()))
        });
        if player.client.snapshots() > snapshots {
            let gap_us = player
                .snapshot_at_us
                .replace(now_us)
                .map_or(0, |last_us| now_us - last_us);
            player.longest_snapshot_gap_us = player.longest_snapshot_gap_us.max(gap_us);
        }
        while let Some(event) = player.client.poll_event() {
            match event {
                Event::Answered { sent_at_us } => player.answered_in_us = now_us - sent_at_us,
                Event::NeedsNewPort if !player.keeps_port => {
                    player.address.set_port(address.port() + 1)
                }
                Event::LinkMeasured(_) => {}
                other => player.events.push(other),
            }
        }
        for (to, datagram) in datagrams {
            if let Some(delay_us) = self
                .delay_us(index, Way::Up, &datagram)
                .filter(|_| self[index].dead_port != Some(address.port()))
            {
                self.send_to_gateway(delay_us, address, to, datagram);
            }
        }
    }

    pub(crate) fn send_to_gateway(
        &mut self,
        delay_us: u64,
        from: SocketAddr,
        to: SocketAddr,
        datagram: Vec<u8>,
    ) {
        if let Some(gateway) = self.gateway_at(to) {
            self.later(
                delay_us,
                gateway,
                Work::Gateway(AtGateway::Datagram(from, datagram)),
            );
        }
    }

    fn delay_us(&mut self, player: usize, way: Way, datagram: &[u8]) -> Option<u64> {
        let player = &mut self.players[player];
        (player.filter)(way, datagram).then(|| player.link.delay_us(&mut self.rng))?
    }

    pub(super) fn frame(&mut self, index: usize) {
        let player = &mut self.players[index];
        let (input, at_us) = (player.input, |frame: u64| frame * 1_000_000 / player.fps);
        self.agenda.after(
            at_us(player.frames + 1) - at_us(player.frames),
            Happening::Frame(index),
        );
        if self.agenda.now_us() < player.frozen_until_us {
            return;
        }
        (player.input, player.frames) = (input.with(Input::JUMP, false), player.frames + 1);
        self.with_client(index, |client, now_us, transmit| {
            client.update(now_us, input, transmit)
        });
    }

    pub(super) fn send_to_player(&mut self, from: SocketAddr, to: SocketAddr, datagram: Vec<u8>) {
        if let Some(delay_us) = self.delay_us(player_at(to), Way::Down, &datagram) {
            self.agenda
                .after(delay_us, Happening::ToPlayer { to, from, datagram });
        }
    }

    pub(super) fn deliver_to_player(
        &mut self,
        to: SocketAddr,
        from: SocketAddr,
        mut datagram: Vec<u8>,
    ) {
        let player = player_at(to);
        if self[player].address != to {
            return;
        } else if let Some(wait_us @ 1..) = self[player].frozen_until_us.checked_sub(self.now_us())
        {
            return self
                .agenda
                .after(wait_us, Happening::ToPlayer { to, from, datagram });
        }
        self.with_client(player, |client, now_us, transmit| {
            _ = client.receive(now_us, from, &mut datagram, transmit)
        });
    }
}
