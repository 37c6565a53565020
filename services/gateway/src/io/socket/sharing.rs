//! Lets the threads of one gateway share its UDP port, each with a socket of its own.
//!
//! The system then picks a socket by the client's address. Clients that came while the first thread
//! had the port to itself stay with that thread, and the others forward their datagrams to it.

use super::wire::{Arrival, Buffer};
use rustc_hash::FxHashMap;
use std::io;
use std::net::{SocketAddr, UdpSocket};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use throng_domain::{Duration, WorldTime};

/// Several turns of the datagrams of all earlier clients.
const MAX_WAITING_DATAGRAMS: usize = 16_384;
/// An earlier client is forgotten after this long a silence.
const FORGET_AFTER: Duration = Duration::from_secs(60);

pub(crate) struct Forwarded {
    arrival: Arrival,
    bytes: Box<[u8]>,
}

impl Forwarded {
    pub(super) fn copy_to(self, buffer: &mut Buffer) -> Arrival {
        buffer[..self.bytes.len()].copy_from_slice(&self.bytes);
        self.arrival
    }
}

#[derive(Clone)]
pub(crate) struct Forwarder {
    /// When each of the first thread's earlier clients was last heard.
    clients: FxHashMap<SocketAddr, WorldTime>,
    first_thread: SyncSender<Forwarded>,
}

impl Forwarder {
    pub(crate) fn new(
        now: WorldTime,
        clients: impl Iterator<Item = SocketAddr>,
    ) -> (Self, Receiver<Forwarded>) {
        let (first_thread, forwarded) = sync_channel(MAX_WAITING_DATAGRAMS);
        let forwarder = Self {
            clients: clients.map(|client| (client, now)).collect(),
            first_thread,
        };
        (forwarder, forwarded)
    }

    /// None if the datagram is this thread's own, and otherwise whether it could be queued.
    pub(super) fn forward(
        &mut self,
        now: WorldTime,
        arrival: Arrival,
        bytes: &[u8],
    ) -> Option<bool> {
        *self.clients.get_mut(&arrival.from)? = now;
        let bytes = bytes.into();
        Some(
            self.first_thread
                .try_send(Forwarded { arrival, bytes })
                .is_ok(),
        )
    }

    pub(super) fn expire(&mut self, now: WorldTime) {
        self.clients
            .retain(|_, heard_at| now < *heard_at + FORGET_AFTER);
    }
}

/// Binds another socket to the address of `first`. That was bound without the option, so another
/// gateway that is started on the same port by mistake still fails.
#[cfg(target_os = "linux")]
pub(crate) fn bind_beside(first: &UdpSocket) -> io::Result<UdpSocket> {
    use socket2::{Domain, SockRef, Socket, Type};
    let address = first.local_addr()?;
    let first = SockRef::from(first);
    first.set_reuse_port(true)?;
    let socket = Socket::new(Domain::for_address(address), Type::DGRAM, None)?;
    if address.is_ipv6() {
        socket.set_only_v6(first.only_v6()?)?;
    }
    socket.set_reuse_port(true)?;
    socket.set_nonblocking(true)?;
    socket.bind(&address.into())?;
    Ok(socket.into())
}

/// Other systems do not spread a port's datagrams over its sockets.
#[cfg(not(target_os = "linux"))]
pub(crate) fn bind_beside(_: &UdpSocket) -> io::Result<UdpSocket> {
    Err(io::ErrorKind::Unsupported.into())
}
