//! Exports the functions for a client with no socket and no clock: datagrams and the time go in,
//! and datagrams come out.

use crate::client::{ThrongClient, options_with_cache};
use crate::pointers::{non_null, read_bytes, write_output};
use crate::status::{Failure, ThrongStatus, guard};
use crate::transport::{Socketless, Transport};
use crate::values::{ThrongBytes, ThrongInput};
use std::ffi::c_char;
use std::mem::MaybeUninit;
use std::net::{IpAddr, SocketAddr};
use throng_client::{Client, ConnectError, MAX_DATAGRAM_BYTES};

/// No datagram is longer.
pub const THRONG_MAX_DATAGRAM_BYTES: usize = 1200;
const _: () = assert!(THRONG_MAX_DATAGRAM_BYTES == MAX_DATAGRAM_BYTES);
/// 146,000 years. Later times, such as negative ones, would overflow.
const MAX_TIME_US: u64 = 1 << 62;

/// A gateway's UDP address.
#[repr(C)]
#[derive(Default)]
pub struct ThrongAddress {
    /// In network order. An IPv4 address takes the first four.
    pub ip: [u8; 16],
    /// In the machine's own order.
    pub port: u16,
    pub is_ipv6: bool,
}

impl From<SocketAddr> for ThrongAddress {
    fn from(address: SocketAddr) -> Self {
        let mut ip = [0; 16];
        match address.ip() {
            IpAddr::V4(v4) => ip[..4].copy_from_slice(&v4.octets()),
            IpAddr::V6(v6) => ip = v6.octets(),
        }
        Self {
            ip,
            port: address.port(),
            is_ipv6: address.is_ipv6(),
        }
    }
}

impl From<&ThrongAddress> for SocketAddr {
    fn from(address: &ThrongAddress) -> Self {
        let [a, b, c, d, ..] = address.ip;
        if address.is_ipv6 {
            (address.ip, address.port).into()
        } else {
            ([a, b, c, d], address.port).into()
        }
    }
}

/// A datagram for the game to send.
#[repr(C)]
pub struct ThrongDatagram {
    /// Empty if there is none. The bytes last until the next poll.
    pub bytes: ThrongBytes,
    pub to: ThrongAddress,
}

/// How to reach a gateway without UDP. The URL of a listener that it lacks is empty.
#[repr(C)]
pub struct ThrongWebAccess {
    pub webtransport_url: ThrongBytes,
    pub websocket_url: ThrongBytes,
    /// 32 bytes for each self-signed certificate that WebTransport may present: its SHA-256.
    pub certificate_hashes: ThrongBytes,
}

fn checked_time(now_us: u64) -> Result<u64, Failure> {
    if now_us > MAX_TIME_US {
        return Err(ThrongStatus::InvalidArgument.because("now_us is negative"));
    }
    Ok(now_us)
}

/// Like `throng_client_join`, for a game that brings its own transport and clock. Each frame, call
/// `throng_client_receive`, `throng_client_update_at` and `throng_client_poll_datagram`. Times are
/// microseconds on any one clock. With a null `cache_folder`, no file is read or written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_client_join_socketless(
    ticket: *const u8,
    length: usize,
    smoothing: u32,
    cache_folder: *const c_char,
    now_us: u64,
    client: Option<&mut MaybeUninit<Box<ThrongClient>>>,
) -> ThrongStatus {
    write_output("client", client, || {
        let options = unsafe { options_with_cache(smoothing, cache_folder) }?;
        let ticket = unsafe { read_bytes("ticket", ticket, length) }?;
        let client = Client::join(ticket, checked_time(now_us)?, &options);
        let socketless = Socketless::new(client.map_err(ConnectError::from)?, now_us);
        Ok(ThrongClient::of(Transport::Socketless(socketless)))
    })
}

/// Gives a socketless client a datagram that arrived at `now_us`. One that is forged, repeated or
/// from a stranger is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_client_receive(
    client: Option<&mut ThrongClient>,
    now_us: u64,
    from: Option<&ThrongAddress>,
    datagram: *const u8,
    length: usize,
) -> ThrongStatus {
    guard(|| {
        let socketless = non_null("client", client)?.session.socketless()?;
        let now_us = checked_time(now_us)?;
        let from = non_null("from", from)?.into();
        let datagram = unsafe { read_bytes("datagram", datagram, length) }?;
        // It is decrypted in place.
        if let Some(copy) = [0; MAX_DATAGRAM_BYTES].get_mut(..length) {
            copy.copy_from_slice(datagram);
            socketless.receive(now_us, from, copy);
        }
        Ok(())
    })
}

/// Like `throng_client_update`, for a socketless client. A time before the last counts as the last.
#[unsafe(no_mangle)]
pub extern "C" fn throng_client_update_at(
    client: Option<&mut ThrongClient>,
    now_us: u64,
    input: Option<&ThrongInput>,
) -> ThrongStatus {
    guard(|| {
        let session = &mut non_null("client", client)?.session;
        let input = non_null("input", input)?.checked()?;
        session.socketless()?.update(checked_time(now_us)?, input);
        session.require_running()
    })
}

/// Takes the next datagram that a socketless client wants sent. After each update, and after
/// `throng_client_disconnect`, call it until the bytes are empty.
#[unsafe(no_mangle)]
pub extern "C" fn throng_client_poll_datagram(
    client: Option<&mut ThrongClient>,
    datagram: Option<&mut MaybeUninit<ThrongDatagram>>,
) -> ThrongStatus {
    write_output("datagram", datagram, || {
        let client = non_null("client", client)?;
        let next = client.session.socketless()?.outgoing.pop_front();
        let (to, bytes) = next
            .map(|(to, bytes)| (to.into(), bytes))
            .unwrap_or_default();
        Ok(ThrongDatagram {
            bytes: ThrongBytes::copied_into(&mut client.datagram_bytes, &bytes),
            to,
        })
    })
}

/// The WebTransport and WebSocket listeners of a gateway that a datagram is for. The status is
/// NotFound if it has neither. The bytes last until the next call of this function.
#[unsafe(no_mangle)]
pub extern "C" fn throng_client_web_access(
    client: Option<&mut ThrongClient>,
    gateway: Option<&ThrongAddress>,
    access: Option<&mut MaybeUninit<ThrongWebAccess>>,
) -> ThrongStatus {
    write_output("access", access, || {
        let client = non_null("client", client)?;
        let gateway = non_null("gateway", gateway)?.into();
        let access = client.session.web_access(gateway).ok_or_else(|| {
            ThrongStatus::NotFound
                .because(format_args!("the gateway at {gateway} takes no browsers"))
        })?;
        let [webtransport, websocket, hashes] = &mut client.web_access_bytes;
        let all_hashes = access.certificate_hashes.as_flattened();
        Ok(ThrongWebAccess {
            webtransport_url: ThrongBytes::copied_into(
                webtransport,
                access.webtransport_url.as_bytes(),
            ),
            websocket_url: ThrongBytes::copied_into(websocket, access.websocket_url.as_bytes()),
            certificate_hashes: ThrongBytes::copied_into(hashes, all_hashes),
        })
    })
}
