//! On systems other than Linux, each datagram takes one system call, and replies leave from
//! whichever address the system picks.

use super::wire::{Arrival, Buffer, Departure, Wire};
use std::io;
use std::net::UdpSocket;

pub(crate) struct SystemWire(UdpSocket);

impl SystemWire {
    pub(super) fn socket(&self) -> &UdpSocket {
        &self.0
    }

    pub(crate) fn new(socket: UdpSocket) -> io::Result<Self> {
        Ok(Self(socket))
    }
}

impl Wire for SystemWire {
    fn receive(&mut self, buffers: &mut [Buffer], arrivals: &mut Vec<Arrival>) -> io::Result<()> {
        for buffer in buffers {
            match self.0.recv_from(buffer) {
                Ok((length, from)) => arrivals.push(Arrival {
                    from,
                    to: None,
                    length,
                }),
                Err(error) if arrivals.is_empty() => return Err(error),
                Err(_) => break,
            }
        }
        Ok(())
    }

    fn send(&mut self, departures: &[Departure], bytes: &[u8]) -> io::Result<usize> {
        self.0
            .send_to(&bytes[departures[0].bytes.clone()], departures[0].to)
            .map(|_| 1)
    }
}
