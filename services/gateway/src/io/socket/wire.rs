//! The `Wire` trait hides which system calls move a batch of datagrams.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::ops::Range;
use throng_netcode::MAX_DATAGRAM_BYTES;

/// The most datagrams that one call moves.
pub(super) const BATCH: usize = 64;

/// One byte more than is legal, so that a longer datagram is seen to be too long.
pub(crate) type Buffer = [u8; MAX_DATAGRAM_BYTES + 1];

#[derive(Clone, Copy)]
pub(crate) struct Arrival {
    pub(crate) from: SocketAddr,
    /// The local address that the datagram was sent to, if the socket is bound to all of them.
    pub(crate) to: Option<IpAddr>,
    pub(crate) length: usize,
}

pub(crate) struct Departure {
    #[cfg_attr(
        not(target_os = "linux"),
        expect(dead_code, reason = "only Linux sets it")
    )]
    pub(crate) from: Option<IpAddr>,
    pub(crate) to: SocketAddr,
    pub(crate) bytes: Range<usize>,
}

pub(crate) trait Wire {
    /// Whether a call that leaves a buffer unused has emptied the socket.
    const FILLS_BATCHES: bool = false;

    /// Fills the first buffers, and adds an arrival for each.
    fn receive(&mut self, buffers: &mut [Buffer], arrivals: &mut Vec<Arrival>) -> io::Result<()>;
    /// Sends the first datagrams, and returns how many. An error means that the first failed.
    fn send(&mut self, departures: &[Departure], bytes: &[u8]) -> io::Result<usize>;
}
