//! On WebTransport, each datagram is one packet. A packet that is too long for a datagram goes on
//! the one stream that the client opens, after its length.

use crate::outbox::Outbox;
use bytes::Bytes;
use futures_util::{SinkExt, StreamExt};
use std::time::Duration;
use throng_netcode::MAX_DATAGRAM_BYTES;
use tokio_util::codec::{FramedRead, FramedWrite, LengthDelimitedCodec};
use wtransport::proto::datagram::Datagram;
use wtransport::proto::ids::QStreamId;
use wtransport::quinn::{SendDatagramError, TransportConfig, VarInt};
use wtransport::{Connection, RecvStream, SendStream};

/// Longer than a gateway waits for a silent client.
const IDLE_TIMEOUT: Duration = Duration::from_secs(15);
/// What the other end may have in flight on streams, or in datagrams that have not been read.
const WINDOW_BYTES: u32 = 32 << 10;

/// Bounds what one connection can make its peer hold.
pub(crate) fn limits() -> TransportConfig {
    let mut limits = TransportConfig::default();
    limits
        .max_idle_timeout(IDLE_TIMEOUT.try_into().ok())
        // The session's and the packets'.
        .max_concurrent_bidi_streams(VarInt::from_u32(2))
        // HTTP/3 needs three, and browsers open a few of unknown types.
        .max_concurrent_uni_streams(VarInt::from_u32(8))
        .receive_window(WINDOW_BYTES.into())
        .stream_receive_window(WINDOW_BYTES.into())
        .send_window(WINDOW_BYTES.into())
        .datagram_receive_buffer_size(Some(4 * WINDOW_BYTES as usize))
        // The rest wait in the outbox, where they can go stale.
        .datagram_send_buffer_size(4 * MAX_DATAGRAM_BYTES);
    limits
}

/// Frames the packets on the stream: each follows its length, as a little-endian `u16`.
pub fn stream_codec() -> LengthDelimitedCodec {
    LengthDelimitedCodec::builder()
        .length_field_type::<u16>()
        .little_endian()
        .max_frame_length(MAX_DATAGRAM_BYTES)
        .new_codec()
}

/// `wtransport` would write this header itself, but cannot wait for room to send.
fn with_header(connection: &Connection, packet: &[u8]) -> Bytes {
    let session = QStreamId::from_session_id(connection.session_id());
    let datagram = Datagram::new(session, packet);
    let mut bytes = vec![0; datagram.write_size()];
    datagram.write(&mut bytes).expect("there is room");
    bytes.into()
}

/// Moves packets both ways until the connection ends.
pub(crate) async fn carry<F: Future<Output = ()>>(
    connection: &Connection,
    (send_stream, receive_stream): (SendStream, RecvStream),
    outbox: &Outbox,
    deliver: impl Fn(Bytes) -> F,
) -> anyhow::Result<()> {
    let send = async {
        let quic = connection.quic_connection();
        let mut stream = FramedWrite::new(send_stream, stream_codec());
        loop {
            let packet = outbox.next().await;
            let datagram = with_header(connection, &packet);
            match quic.send_datagram_wait(datagram).await {
                Err(SendDatagramError::TooLarge) => stream.send(packet).await?,
                sent => sent?,
            }
        }
    };
    let receive_datagrams = async {
        loop {
            let datagram = connection.receive_datagram().await?;
            deliver(datagram.payload()).await;
        }
    };
    let read_stream = async {
        let mut packets =
            FramedRead::with_capacity(receive_stream, stream_codec(), MAX_DATAGRAM_BYTES);
        while let Some(packet) = packets.next().await {
            deliver(packet?.freeze()).await;
        }
        Ok(())
    };
    tokio::select! {
        result = send => result,
        result = receive_datagrams => result,
        result = read_stream => result,
    }
}
