//! The reader drains a bot's socket, and says how long each datagram has waited there.
//!
//! A bot reads once a frame, as a game does. Where the operating system timestamps arrivals, that
//! wait is kept out of the bot's measurements.

pub(crate) use system::DatagramReader;

#[cfg(target_os = "linux")]
mod system {
    use nix::sys::socket::{
        ControlMessageOwned, MsgFlags, MultiHeaders, SockaddrStorage, recvmmsg, setsockopt, sockopt,
    };
    use nix::sys::time::{TimeVal, TimeValLike};
    use std::io::{self, IoSliceMut};
    use std::net::{SocketAddr, UdpSocket};
    use std::os::fd::AsRawFd;
    use std::time::SystemTime;
    use throng_client::MAX_DATAGRAM_BYTES;

    const BATCH: usize = 4;

    pub(crate) struct DatagramReader {
        headers: MultiHeaders<SockaddrStorage>,
        buffers: [[u8; MAX_DATAGRAM_BYTES]; BATCH],
    }

    impl DatagramReader {
        pub(crate) fn new() -> Self {
            Self {
                headers: MultiHeaders::preallocate(BATCH, Some(nix::cmsg_space!(TimeVal))),
                buffers: [[0; _]; _],
            }
        }

        /// Turns on arrival timestamps.
        pub(crate) fn prepare(socket: &UdpSocket) -> io::Result<()> {
            Ok(setsockopt(socket, sockopt::ReceiveTimestamp, &true)?)
        }

        /// `take` gets each datagram's sender, its age in microseconds, and its bytes.
        pub(crate) fn drain(
            &mut self,
            socket: &UdpSocket,
            mut take: impl FnMut(SocketAddr, u64, &[u8]),
        ) {
            loop {
                let mut slices = self
                    .buffers
                    .each_mut()
                    .map(|buffer| [IoSliceMut::new(buffer)]);
                let Ok(messages) = recvmmsg(
                    socket.as_raw_fd(),
                    &mut self.headers,
                    &mut slices,
                    MsgFlags::empty(),
                    None,
                ) else {
                    return;
                };
                let unix_us = SystemTime::UNIX_EPOCH
                    .elapsed()
                    .unwrap_or_default()
                    .as_micros() as u64;
                let mut count = 0;
                for message in messages {
                    count += 1;
                    let address = message.address.expect("every datagram has a sender");
                    let v4 = address.as_sockaddr_in().map(|&v4| SocketAddr::from(v4));
                    let from = v4
                        .or(address.as_sockaddr_in6().map(|&v6| v6.into()))
                        .expect("the socket speaks IP");
                    let age_us = match message.cmsgs().into_iter().flatten().next() {
                        Some(ControlMessageOwned::ScmTimestamp(stamp)) => {
                            unix_us.saturating_sub(stamp.num_microseconds() as u64)
                        }
                        _ => 0,
                    };
                    take(from, age_us, message.iovs().next().unwrap_or_default());
                }
                if count < BATCH {
                    return;
                }
            }
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use std::net::{SocketAddr, UdpSocket};
    use throng_client::MAX_DATAGRAM_BYTES;

    pub(crate) struct DatagramReader([u8; MAX_DATAGRAM_BYTES]);

    impl DatagramReader {
        pub(crate) fn new() -> Self {
            Self([0; _])
        }

        pub(crate) fn prepare(_: &UdpSocket) -> std::io::Result<()> {
            Ok(())
        }

        pub(crate) fn drain(
            &mut self,
            socket: &UdpSocket,
            mut take: impl FnMut(SocketAddr, u64, &[u8]),
        ) {
            while let Ok((length, from)) = socket.recv_from(&mut self.0) {
                take(from, 0, &self.0[..length]);
            }
        }
    }
}
