//! A [`Player`] is a real client, with a clock, a frame rate and a link to the gateways that a
//! scenario may change.

use super::websocket::WebSockets;
use crate::event::{Datagram, Event as SimEvent};
use crate::network::Network;
use crate::traffic::Link;
use cpu_time::ThreadTime;
use std::net::{Ipv4Addr, SocketAddr};
use throng_client::{Client, Disconnect, Event, Input, Reason, State, Transmit, Vec3};
use throng_domain::{Duration, WorldTime, micros};
use throng_loadtest::LinkProfile;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    /// From the client to a gateway.
    Up,
    /// From a gateway to the client.
    Down,
}

pub type Filter = dyn FnMut(Direction, &[u8]) -> bool;

pub struct Player {
    pub character: u64,
    pub client: Client,
    /// Held from frame to frame, except that a jump is pressed for one frame only.
    pub input: Input,
    pub fps: u64,
    /// The client runs no frame, and reads no datagram, before this time.
    pub frozen_until_us: u64,
    /// How many microseconds the client's clock counts in a true one.
    pub clock_rate: f64,
    pub link: LinkProfile,
    websockets: Option<WebSockets>,
    /// What the link carries to the client. Datagrams wait their turn, and none is dropped.
    pub downlink_bytes_per_s: Option<f64>,
    downlink_free_at: WorldTime,
    /// Says whether a datagram passes. The link may still lose one that does.
    pub filter: Box<Filter>,
    /// The address that gateways see. The last three bytes of its IP are the player's index.
    pub address: SocketAddr,
    /// All that the client sends from this port is lost.
    pub dead_port: Option<u16>,
    /// The player ignores the client's requests for a new port.
    pub keeps_port: bool,

    /// All that the client has reported, except answers, measurements and changes of port.
    pub events: Vec<Event>,
    /// How long the newest answered move waited.
    pub answered_in_us: u64,
    pub longest_snapshot_gap_us: u64,
    /// Of the datagrams that have reached the client.
    pub received_bytes: u64,
    /// The last move and the state in the newest snapshot that a zone made.
    pub authority: Option<(Option<u32>, State)>,
    /// While this is set, the CPU time of the client's calls is added to it.
    pub busy: Option<Duration>,

    last_snapshot_at_us: Option<u64>,
    clock_us: f64,
    clock_read_at: WorldTime,
    frames: u64,
}

/// The index of the player that has, or once had, this address.
pub(crate) fn player_at(address: SocketAddr) -> usize {
    let SocketAddr::V4(address) = address else {
        unreachable!("players have IPv4 addresses")
    };
    (address.ip().to_bits() & 0xff_ffff) as usize
}

impl Player {
    /// Where the client predicts its own character.
    pub fn feet(&self) -> Vec3 {
        self.client.owner().unwrap().feet
    }

    /// Makes it a browser without UDP, whose connection to its present gateway is open. Its link
    /// must then not lose everything.
    pub fn use_websockets(&mut self) {
        let ends = (self.address, self.client.gateways()[0]);
        self.websockets = Some(WebSockets::connected(ends));
    }

    pub fn authority_feet(&self) -> Vec3 {
        self.authority.as_ref().unwrap().1.feet
    }

    pub fn count(&self, event: &Event) -> usize {
        self.events.iter().filter(|&other| other == event).count()
    }

    pub fn corrections(&self) -> Vec<Reason> {
        let reason = |event: &Event| match event {
            Event::Corrected { reason, .. } => Some(*reason),
            _ => None,
        };
        self.events.iter().filter_map(reason).collect()
    }

    /// How far the largest correction moved the character.
    pub fn rollback_m(&self) -> f64 {
        let distance_m = |event: &Event| match event {
            Event::Corrected { from, to, .. } => from.distance(*to),
            _ => 0.0,
        };
        self.events.iter().map(distance_m).fold(0.0, f64::max)
    }

    pub fn disconnect(&self) -> Option<&Disconnect> {
        self.events.iter().find_map(|event| match event {
            Event::Disconnected(cause) => Some(cause),
            _ => None,
        })
    }

    pub(crate) fn start(
        network: &mut Network,
        index: usize,
        character: u64,
        client: Client,
    ) -> Self {
        let phase = network.random_delay(Duration::from_millis(16));
        network.queue.schedule(phase, SimEvent::Frame(index));
        Self {
            character,
            client,
            input: Input::default(),
            fps: 60,
            frozen_until_us: 0,
            clock_rate: 1.0,
            link: LinkProfile {
                round_trip_us: 2_000,
                ..LinkProfile::default()
            },
            websockets: None,
            downlink_bytes_per_s: None,
            downlink_free_at: WorldTime::ZERO,
            filter: Box::new(|_, _| true),
            address: (Ipv4Addr::from_bits(index as u32), 1).into(),
            dead_port: None,
            keeps_port: false,
            events: Vec::new(),
            answered_in_us: 0,
            longest_snapshot_gap_us: 0,
            received_bytes: 0,
            authority: None,
            busy: None,
            last_snapshot_at_us: None,
            clock_us: 0.0,
            clock_read_at: network.now(),
            frames: 0,
        }
    }

    pub(crate) fn run_frame(&mut self, network: &mut Network) {
        let start_us = |frame: u64| frame * 1_000_000 / self.fps;
        let frame_time = Duration::from_micros(start_us(self.frames + 1) - start_us(self.frames));
        network
            .queue
            .schedule(frame_time, SimEvent::Frame(player_at(self.address)));
        if !self.frozen_for(network.now()).is_zero() {
            return;
        }
        let input = self.input;
        self.input = input.with(Input::JUMP, false);
        self.frames += 1;
        self.with_client(network, |client, now_us, transmit| {
            client.update(now_us, input, transmit)
        });
    }

    /// Puts a gateway's datagram on the link to this player.
    pub(crate) fn send_down(&mut self, network: &mut Network, datagram: Datagram) {
        network
            .traffic
            .count(Link::GatewayToClient, datagram.bytes.len());
        if let Some(mut delay) = self.link_delay(network, Direction::Down, &datagram) {
            if let Some(bytes_per_s) = self.downlink_bytes_per_s {
                let sending = Duration::from_secs_f64(datagram.bytes.len() as f64 / bytes_per_s);
                self.downlink_free_at = self.downlink_free_at.max(network.now()) + sending;
                delay += self.downlink_free_at - network.now();
            }
            network.queue.schedule(delay, SimEvent::ToPlayer(datagram));
        }
    }

    pub(crate) fn receive(&mut self, network: &mut Network, mut datagram: Datagram) {
        if datagram.to != self.address {
            return;
        }
        let wait = self.frozen_for(network.now());
        if !wait.is_zero() {
            network.queue.schedule(wait, SimEvent::ToPlayer(datagram));
            return;
        }
        self.received_bytes += datagram.bytes.len() as u64;
        self.with_client(network, |client, now_us, transmit| {
            // Late and repeated datagrams are refused, which is routine.
            _ = client.receive(now_us, datagram.from, &mut datagram.bytes, transmit);
        });
    }

    /// Calls the client with its own time, notes what it reports, and sends what it transmits.
    pub(crate) fn with_client(
        &mut self,
        network: &mut Network,
        call: impl FnOnce(&mut Client, u64, &mut Transmit),
    ) {
        let now_us = self.read_clock_us(network.now());
        let from = self.address;
        let snapshots_before = self.client.snapshots();
        let mut datagrams = Vec::new();
        let started = self.busy.map(|_| ThreadTime::now());
        call(&mut self.client, now_us, &mut |to, bytes| {
            datagrams.push(Datagram {
                from,
                to,
                bytes: bytes.to_vec(),
            });
        });
        if let Some((busy, started)) = self.busy.as_mut().zip(started) {
            *busy += started.elapsed();
        }
        if self.client.snapshots() > snapshots_before {
            let gap_us = now_us - self.last_snapshot_at_us.unwrap_or(now_us);
            self.longest_snapshot_gap_us = self.longest_snapshot_gap_us.max(gap_us);
            self.last_snapshot_at_us = Some(now_us);
        }
        while let Some(event) = self.client.poll_event() {
            match event {
                Event::Answered { sent_at_us } => self.answered_in_us = now_us - sent_at_us,
                Event::NeedsNewPort if !self.keeps_port => self.address.set_port(from.port() + 1),
                Event::LinkMeasured(_) => {}
                other => self.events.push(other),
            }
        }
        for datagram in datagrams {
            let delay = self.link_delay(network, Direction::Up, &datagram);
            if let Some(delay) = delay
                && self.dead_port != Some(from.port())
            {
                network.send_to_gateway(delay, datagram);
            }
        }
    }

    /// None if the datagram is lost.
    fn link_delay(
        &mut self,
        network: &mut Network,
        direction: Direction,
        datagram: &Datagram,
    ) -> Option<Duration> {
        if !(self.filter)(direction, &datagram.bytes) {
            return None;
        }
        if let Some(websockets) = &mut self.websockets {
            let ends = match direction {
                Direction::Up => (datagram.from, datagram.to),
                Direction::Down => (datagram.to, datagram.from),
            };
            let is_listed = self.client.web_access(ends.1).is_some();
            return websockets.delay(network, self.link, ends, direction, is_listed);
        }
        self.link
            .delay_us(&mut network.rng)
            .map(Duration::from_micros)
    }

    fn frozen_for(&self, now: WorldTime) -> Duration {
        WorldTime::from_micros(self.frozen_until_us) - now
    }

    fn read_clock_us(&mut self, now: WorldTime) -> u64 {
        self.clock_us += micros(now - self.clock_read_at) as f64 * self.clock_rate;
        self.clock_read_at = now;
        self.clock_us as u64
    }
}
