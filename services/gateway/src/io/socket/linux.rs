//! On Linux, `recvmmsg` and `sendmmsg` move datagrams in batches. Where the socket has several
//! local addresses, they also carry the one that each datagram uses.

use super::wire::{Arrival, BATCH, Buffer, Departure, Wire};
use nix::libc::{in_addr, in_pktinfo, in6_addr, in6_pktinfo};
use nix::sys::socket::{
    ControlMessage, ControlMessageOwned, MsgFlags, MultiHeaders, SockaddrStorage, recvmmsg,
    sendmmsg, setsockopt, sockopt,
};
use std::io::{self, IoSlice, IoSliceMut};
use std::net::{IpAddr, SocketAddr, UdpSocket};
use std::os::fd::AsRawFd;

type Headers = MultiHeaders<SockaddrStorage>;

pub(crate) struct SystemWire {
    socket: UdpSocket,
    incoming: Headers,
    outgoing: Headers,
    /// Like `outgoing`, but with room for a source address.
    outgoing_from: Headers,
}

impl SystemWire {
    pub(super) fn socket(&self) -> &UdpSocket {
        &self.socket
    }

    pub(crate) fn new(socket: UdpSocket) -> io::Result<Self> {
        let bound = socket.local_addr()?.ip();
        match bound {
            _ if !bound.is_unspecified() => {}
            IpAddr::V4(_) => setsockopt(&socket, sockopt::Ipv4PacketInfo, &true)?,
            IpAddr::V6(_) => setsockopt(&socket, sockopt::Ipv6RecvPacketInfo, &true)?,
        }
        let space = || {
            if bound.is_ipv4() {
                nix::cmsg_space!(in_pktinfo)
            } else {
                nix::cmsg_space!(in6_pktinfo)
            }
        };
        Ok(Self {
            socket,
            incoming: Headers::preallocate(BATCH, Some(space())),
            outgoing: Headers::preallocate(BATCH, None),
            outgoing_from: Headers::preallocate(BATCH, Some(space())),
        })
    }
}

fn local_address(message: ControlMessageOwned) -> Option<IpAddr> {
    match message {
        ControlMessageOwned::Ipv4PacketInfo(info) => {
            Some(info.ipi_spec_dst.s_addr.to_ne_bytes().into())
        }
        ControlMessageOwned::Ipv6PacketInfo(info) => Some(info.ipi6_addr.s6_addr.into()),
        _ => None,
    }
}

impl Wire for SystemWire {
    const FILLS_BATCHES: bool = true;

    fn receive(&mut self, buffers: &mut [Buffer], arrivals: &mut Vec<Arrival>) -> io::Result<()> {
        let mut slices: Vec<_> = buffers
            .iter_mut()
            .map(|buffer| [IoSliceMut::new(buffer)])
            .collect();
        for message in recvmmsg(
            self.socket.as_raw_fd(),
            &mut self.incoming,
            &mut slices,
            MsgFlags::empty(),
            None,
        )? {
            let address = message.address.expect("every datagram has a sender");
            let v4 = address.as_sockaddr_in().map(|&v4| SocketAddr::from(v4));
            let from = v4
                .or(address.as_sockaddr_in6().map(|&v6| v6.into()))
                .expect("the socket speaks IP");
            let to = message
                .cmsgs()
                .into_iter()
                .flatten()
                .find_map(local_address);
            arrivals.push(Arrival {
                from,
                to,
                length: message.bytes,
            });
        }
        Ok(())
    }

    fn send(&mut self, departures: &[Departure], bytes: &[u8]) -> io::Result<usize> {
        // One call has one source address.
        let from = departures[0].from;
        let alike = departures
            .iter()
            .take(BATCH)
            .take_while(|departure| departure.from == from);
        let (slices, addresses): (Vec<_>, Vec<_>) = alike
            .map(|next| {
                (
                    [IoSlice::new(&bytes[next.bytes.clone()])],
                    Some(SockaddrStorage::from(next.to)),
                )
            })
            .unzip();
        let v4;
        let v6;
        let source = match from {
            None => None,
            Some(IpAddr::V4(ip)) => {
                let ipi_spec_dst = in_addr {
                    s_addr: u32::from_ne_bytes(ip.octets()),
                };
                v4 = in_pktinfo {
                    ipi_ifindex: 0,
                    ipi_spec_dst,
                    ipi_addr: in_addr { s_addr: 0 },
                };
                Some(ControlMessage::Ipv4PacketInfo(&v4))
            }
            Some(IpAddr::V6(ip)) => {
                v6 = in6_pktinfo {
                    ipi6_addr: in6_addr {
                        s6_addr: ip.octets(),
                    },
                    ipi6_ifindex: 0,
                };
                Some(ControlMessage::Ipv6PacketInfo(&v6))
            }
        };
        let headers = if source.is_some() {
            &mut self.outgoing_from
        } else {
            &mut self.outgoing
        };
        let sent = sendmmsg(
            self.socket.as_raw_fd(),
            headers,
            &slices,
            &addresses,
            source.as_slice(),
            MsgFlags::empty(),
        )?;
        Ok(sent.count())
    }
}
