//! [`Session`] wraps a [`Client`] with a UDP socket and a clock.

use crate::{
    ActionError, Client, Event, Input, MAX_DATAGRAM_BYTES, Options, Stats, TicketError,
    TraceContext, World,
};
use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::ops::Deref;
use std::sync::Arc;
use std::time::{Duration, Instant, UNIX_EPOCH};
use throng_netcode::ticket_expiry_unix_s;

/// Bounds the work of one frame. It is several seconds of snapshots.
const MAX_DATAGRAMS_PER_FRAME: usize = 512;

/// Why a session could not be started.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ConnectError {
    #[error(transparent)]
    Ticket(#[from] TicketError),
    #[error("cannot open a UDP socket: {0}")]
    Socket(#[from] io::Error),
}

/// One login. It starts no thread and never blocks: all its work is done in [`Self::update`].
///
/// It dereferences to the [`Client`] inside it, and logs out when it is dropped.
pub struct Session {
    client: Client,
    socket: UdpSocket,
    started: Instant,
    sent_bytes: u64,
    received_bytes: u64,
}

fn open_socket(client: &Client) -> io::Result<UdpSocket> {
    let is_ipv6 = client.gateways().first().is_some_and(SocketAddr::is_ipv6);
    let any: IpAddr = if is_ipv6 {
        Ipv6Addr::UNSPECIFIED.into()
    } else {
        Ipv4Addr::UNSPECIFIED.into()
    };
    let socket = UdpSocket::bind((any, 0))?;
    socket.set_nonblocking(true)?;
    Ok(socket)
}

impl Session {
    /// Starts to connect, and fetches the level. [`crate::Event::Joined`] or
    /// [`crate::Event::Disconnected`] says how that ends.
    pub fn join(ticket: &[u8], options: &Options) -> Result<Self, ConnectError> {
        Self::connect(Arc::new(World::empty()), ticket, options)
    }

    /// Like [`Self::join`], for a game that has a level. If the cluster has another, that is fetched.
    pub fn connect(
        level: Arc<World>,
        ticket: &[u8],
        options: &Options,
    ) -> Result<Self, ConnectError> {
        let mut options = options.clone();
        options.level_cache = options.level_cache.for_session();
        let mut client = Client::new(level, ticket, 0, &options)?;
        client.is_ticket_expired =
            UNIX_EPOCH.elapsed().ok() >= ticket_expiry_unix_s(ticket).map(Duration::from_secs);
        Ok(Self {
            socket: open_socket(&client)?,
            client,
            started: Instant::now(),
            sent_bytes: 0,
            received_bytes: 0,
        })
    }

    fn now_us(&self) -> u64 {
        self.started.elapsed().as_micros() as u64
    }

    /// Call it once a frame. It reads what has arrived, moves the owner by `input`, sends, and
    /// advances the proxies.
    pub fn update(&mut self, input: Input) {
        let now_us = self.now_us();
        let socket = &self.socket;
        let mut buffer = [0; MAX_DATAGRAM_BYTES];
        // A datagram that cannot be sent is treated like one lost on the way.
        let transmit = &mut |to, datagram: &[u8]| {
            self.sent_bytes += socket.send_to(datagram, to).unwrap_or(0) as u64
        };
        for _ in 0..MAX_DATAGRAMS_PER_FRAME {
            match socket.recv_from(&mut buffer) {
                Ok((length, from)) => {
                    self.received_bytes += length as u64;
                    _ = self
                        .client
                        .receive(now_us, from, &mut buffer[..length], transmit);
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                // Windows reports here that an earlier datagram found no listener.
                Err(_) => {}
            }
        }
        self.client.update(now_us, input, transmit);
        if self.client.take_new_port_request()
            && let Ok(socket) = open_socket(&self.client)
        {
            self.socket = socket;
        }
    }

    /// Takes the oldest unread event. After each update, call it until there is none.
    pub fn poll_event(&mut self) -> Option<Event> {
        self.client.poll_event()
    }

    /// See [`Client::act`].
    pub fn act(&mut self, payload: &[u8]) -> Result<u32, ActionError> {
        self.client.act(payload)
    }

    /// See [`Client::add_level`].
    pub fn add_level(&mut self, level: Arc<World>) {
        self.client.add_level(level);
    }

    /// See [`Client::set_max_visible`].
    pub fn set_max_visible(&mut self, characters: usize) {
        self.client.set_max_visible(characters);
    }

    /// See [`Client::trace_next_packet`].
    pub fn trace_next_packet(&mut self, context: TraceContext) {
        self.client.trace_next_packet(context);
    }

    /// The link's round trip, loss and bytes, and counts of what has happened, for an overlay.
    pub fn stats(&self) -> Stats {
        Stats {
            sent_bytes: self.sent_bytes,
            received_bytes: self.received_bytes,
            ..self.client.stats()
        }
    }

    /// Logs out. The character is saved where it is.
    pub fn disconnect(&mut self) {
        self.client.disconnect(self.now_us(), &mut |to, datagram| {
            _ = self.socket.send_to(datagram, to)
        });
    }
}

impl Deref for Session {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.disconnect();
    }
}
