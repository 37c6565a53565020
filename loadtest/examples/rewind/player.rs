//! A player is a real client on a real socket, whose datagrams are delayed to make a round trip of
//! 100 ms.

use anyhow::bail;
use std::collections::VecDeque;
use std::io::ErrorKind;
use std::net::{SocketAddr, UdpSocket};
use throng_client::{Client, Event, Input, MAX_DATAGRAM_BYTES};

const ONE_WAY_US: u64 = 50_000;

/// Each datagram with the time at which it is due, and the gateway's address.
type DelayLine = VecDeque<(u64, SocketAddr, Vec<u8>)>;

pub(crate) struct Player {
    pub(crate) id: u64,
    pub(crate) client: Client,
    socket: UdpSocket,
    up: DelayLine,
    down: DelayLine,
}

impl Player {
    pub(crate) fn new(id: u64, client: Client) -> anyhow::Result<Self> {
        let socket = UdpSocket::bind("127.0.0.1:0")?;
        socket.set_nonblocking(true)?;
        Ok(Self {
            id,
            client,
            socket,
            up: DelayLine::new(),
            down: DelayLine::new(),
        })
    }

    /// Sends the datagrams that are due, and queues those that have arrived. Call this about every
    /// millisecond.
    pub(crate) fn carry_datagrams(&mut self, now_us: u64) -> anyhow::Result<()> {
        while let Some((_, to, datagram)) = self.up.pop_front_if(|(due_us, ..)| *due_us <= now_us) {
            self.socket.send_to(&datagram, to)?;
        }
        let mut buffer = [0; MAX_DATAGRAM_BYTES];
        loop {
            match self.socket.recv_from(&mut buffer) {
                Ok((length, from)) => {
                    self.down
                        .push_back((now_us + ONE_WAY_US, from, buffer[..length].to_vec()))
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(()),
                Err(error) => return Err(error.into()),
            }
        }
    }

    /// Reads what has arrived and then updates, as a `Session` does.
    pub(crate) fn frame(&mut self, now_us: u64, input: Input) -> anyhow::Result<()> {
        let transmit = &mut |to, datagram: &[u8]| {
            self.up
                .push_back((now_us + ONE_WAY_US, to, datagram.to_vec()))
        };
        while let Some((_, from, mut datagram)) =
            self.down.pop_front_if(|(due_us, ..)| *due_us <= now_us)
        {
            // Late repeats of the handshake are ignored, and are no fault.
            _ = self.client.receive(now_us, from, &mut datagram, transmit);
        }
        self.client.update(now_us, input, transmit);
        while let Some(event) = self.client.poll_event() {
            if let Event::Disconnected(cause) = event {
                bail!("player {} was disconnected: {cause}", self.id);
            }
        }
        Ok(())
    }
}
