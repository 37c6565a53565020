//! On a WebSocket, each binary message is one packet.

use crate::outbox::Outbox;
use bytes::Bytes;
use futures_util::{SinkExt, StreamExt};
use socket2::SockRef;
use std::io;
use throng_netcode::MAX_DATAGRAM_BYTES;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::tungstenite::{Error, Message};

const BUFFER_BYTES: usize = 2048;

pub(crate) fn config() -> WebSocketConfig {
    WebSocketConfig::default()
        .read_buffer_size(BUFFER_BYTES)
        .write_buffer_size(0)
        .max_write_buffer_size(4 * BUFFER_BYTES)
        .max_frame_size(Some(MAX_DATAGRAM_BYTES))
        .max_message_size(Some(MAX_DATAGRAM_BYTES))
}

/// Leaves the waiting to the [`Outbox`]. The system would queue megabytes, and drop none of them.
pub(crate) fn keep_queue_short(stream: &TcpStream) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let socket = SockRef::from(stream);
    #[cfg(target_os = "linux")]
    return socket.set_tcp_notsent_lowat(BUFFER_BYTES as u32);
    // This also bounds what is in flight, and so slows the download of a level.
    #[cfg(not(target_os = "linux"))]
    return socket.set_send_buffer_size(16 * BUFFER_BYTES);
}

/// Reads a client's HTTP request, and answers it.
pub async fn accept<S: AsyncRead + AsyncWrite + Unpin>(
    stream: S,
) -> Result<WebSocketStream<S>, Error> {
    tokio_tungstenite::accept_async_with_config(stream, Some(config())).await
}

/// Moves packets both ways until the connection ends. Any other message is delivered as an empty
/// packet, so that it counts towards the receiver's limits.
pub async fn carry<S: AsyncRead + AsyncWrite + Unpin, F: Future<Output = ()>>(
    socket: WebSocketStream<S>,
    outbox: &Outbox,
    deliver: impl Fn(Bytes) -> F,
) -> Result<(), Error> {
    let (mut sink, mut messages) = socket.split();
    let send = async {
        loop {
            sink.send(Message::Binary(outbox.next().await)).await?;
        }
    };
    let receive = async {
        while let Some(message) = messages.next().await {
            match message? {
                Message::Binary(packet) => deliver(packet).await,
                _ => deliver(Bytes::new()).await,
            }
        }
        Ok(())
    };
    tokio::select! {
        result = send => result,
        result = receive => result,
    }
}
