//! On Windows, QUIC runs on a socket with no special options, since Wine lacks those that quinn sets.
//! It then does not probe for larger datagrams, so the longest packets always go on the stream.

use std::io::{self, IoSliceMut};
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use tokio::io::ReadBuf;
use tokio::net::UdpSocket;
use wtransport::quinn::udp::{RecvMeta, Transmit};
use wtransport::quinn::{AsyncUdpSocket, UdpPoller};

#[derive(Debug)]
pub(super) struct PlainSocket {
    receiver: UdpSocket,
    sender: std::net::UdpSocket,
}

impl PlainSocket {
    pub(super) fn new(socket: std::net::UdpSocket) -> io::Result<Self> {
        socket.set_nonblocking(true)?;
        Ok(Self {
            sender: socket.try_clone()?,
            receiver: UdpSocket::from_std(socket)?,
        })
    }
}

/// A datagram that cannot be sent at once is lost, so there is never anything to wait for.
#[derive(Debug)]
struct AlwaysWritable;

impl UdpPoller for AlwaysWritable {
    fn poll_writable(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}

impl AsyncUdpSocket for PlainSocket {
    fn create_io_poller(self: Arc<Self>) -> Pin<Box<dyn UdpPoller>> {
        Box::pin(AlwaysWritable)
    }

    fn try_send(&self, transmit: &Transmit) -> io::Result<()> {
        _ = self.sender.send_to(transmit.contents, transmit.destination);
        Ok(())
    }

    fn poll_recv(
        &self,
        context: &mut Context,
        buffers: &mut [IoSliceMut<'_>],
        arrivals: &mut [RecvMeta],
    ) -> Poll<io::Result<usize>> {
        loop {
            let mut buffer = ReadBuf::new(&mut buffers[0]);
            // An error is about one datagram, or an earlier one's peer. It would end the endpoint.
            if let Ok(from) = ready!(self.receiver.poll_recv_from(context, &mut buffer)) {
                arrivals[0].addr = from;
                arrivals[0].len = buffer.filled().len();
                arrivals[0].stride = arrivals[0].len;
                return Poll::Ready(Ok(1));
            }
        }
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.receiver.local_addr()
    }
}
