//! Issues and reads tickets, which are netcode's connect tokens, and opens the connection requests
//! that clients make from them.

use crate::admission::Admission;
use crate::cipher::{Key, TAG_BYTES};
use crate::packet::{Dropped, PROTOCOL, REQUEST_PREFIX};
use bytes::{Buf, BufMut};
use chacha20poly1305::{AeadInOut, KeyInit, XChaCha20Poly1305};
use rand::{CryptoRng, RngExt};
use std::fmt;
use std::net::{IpAddr, SocketAddr};

pub const TICKET_BYTES: usize = 2048;
/// The standard allows 32, but that many IPv6 addresses would leave little to spare in the sealed
/// part.
pub const MAX_TICKET_ADDRESSES: usize = 16;
const SEALED_BYTES: usize = 1024;
const NONCE_BYTES: usize = 24;
const USER_DATA_BYTES: usize = 256;
const REQUEST_BYTES: usize = 1 + PROTOCOL.len() + 8 + NONCE_BYTES + SEALED_BYTES;

/// The secret that directors and gateways share.
#[derive(Clone)]
pub struct TicketKey(Key);

impl From<[u8; 32]> for TicketKey {
    fn from(key: [u8; 32]) -> Self {
        Self(key)
    }
}

impl fmt::Debug for TicketKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("TicketKey(..)")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TicketError {
    #[error("a ticket has {TICKET_BYTES} bytes, not {0}")]
    Length(usize),
    #[error("the ticket is corrupt, or was not issued by a Throng director")]
    Corrupt,
    #[error("a ticket lists 1 to {MAX_TICKET_ADDRESSES} gateways, not {0}")]
    Addresses(usize),
    #[error("the admission does not fit a ticket's {USER_DATA_BYTES} bytes of user data")]
    AdmissionTooLong,
}

/// What a ticket grants, where and for how long.
#[derive(Clone, Debug)]
pub struct TicketClaims {
    pub admission: Admission,
    /// Clients try these in order.
    pub gateways: Vec<SocketAddr>,
    pub issued_unix_s: u64,
    pub expires_unix_s: u64,
    /// How long either side waits in silence before it gives the connection up.
    pub timeout_s: u32,
}

/// The timeout, addresses and packet keys, which both the client's and the gateway's half of a
/// ticket hold.
pub(crate) struct ConnectInfo {
    pub(crate) timeout_s: u32,
    pub(crate) gateways: Vec<SocketAddr>,
    pub(crate) client_key: Key,
    pub(crate) gateway_key: Key,
}

impl ConnectInfo {
    fn write(&self, out: &mut Vec<u8>) {
        out.put_u32_le(self.timeout_s);
        out.put_u32_le(self.gateways.len() as u32);
        for address in &self.gateways {
            match address.ip() {
                IpAddr::V4(ip) => {
                    out.put_u8(1);
                    out.put_slice(&ip.octets());
                }
                IpAddr::V6(ip) => {
                    out.put_u8(2);
                    for segment in ip.segments() {
                        out.put_u16_le(segment);
                    }
                }
            }
            out.put_u16_le(address.port());
        }
        out.put_slice(&self.client_key);
        out.put_slice(&self.gateway_key);
    }

    fn read(input: &mut &[u8]) -> Result<Self, Dropped> {
        let timeout_s = input.try_get_u32_le()?;
        let count = input.try_get_u32_le()?;
        if !(1..=32).contains(&count) {
            return Err(Dropped::Malformed);
        }
        let gateways = (0..count)
            .map(|_| read_address(input))
            .collect::<Result<_, _>>()?;
        Ok(Self {
            timeout_s,
            gateways,
            client_key: read_array(input)?,
            gateway_key: read_array(input)?,
        })
    }
}

fn read_address(input: &mut &[u8]) -> Result<SocketAddr, Dropped> {
    let ip = match input.try_get_u8()? {
        1 => IpAddr::from(read_array::<4>(input)?),
        2 => {
            let mut segments = [0; 8];
            for segment in &mut segments {
                *segment = input.try_get_u16_le()?;
            }
            IpAddr::from(segments)
        }
        _ => return Err(Dropped::Malformed),
    };
    Ok(SocketAddr::new(ip, input.try_get_u16_le()?))
}

fn read_array<const N: usize>(input: &mut &[u8]) -> Result<[u8; N], Dropped> {
    let mut array = [0; N];
    input.try_copy_to_slice(&mut array)?;
    Ok(array)
}

fn associated_data(expires_unix_s: u64) -> Vec<u8> {
    [&PROTOCOL[..], &expires_unix_s.to_le_bytes()].concat()
}

impl TicketKey {
    /// Makes a ticket with fresh packet keys. It must reach the client over a private channel.
    pub fn issue(
        &self,
        claims: &TicketClaims,
        rng: &mut impl CryptoRng,
    ) -> Result<Vec<u8>, TicketError> {
        if !(1..=MAX_TICKET_ADDRESSES).contains(&claims.gateways.len()) {
            return Err(TicketError::Addresses(claims.gateways.len()));
        }
        let mut user_data = [0; USER_DATA_BYTES];
        claims
            .admission
            .write(&mut user_data)
            .ok_or(TicketError::AdmissionTooLong)?;
        let connect_info = ConnectInfo {
            timeout_s: claims.timeout_s,
            gateways: claims.gateways.clone(),
            client_key: rng.random(),
            gateway_key: rng.random(),
        };
        let client_id: u64 = rng.random();
        let nonce: [u8; NONCE_BYTES] = rng.random();

        let mut sealed = client_id.to_le_bytes().to_vec();
        connect_info.write(&mut sealed);
        sealed.put_slice(&user_data);
        sealed.resize(SEALED_BYTES - TAG_BYTES, 0);
        let associated = associated_data(claims.expires_unix_s);
        let tag = self.cipher().encrypt_inout_detached(
            &nonce.into(),
            &associated,
            sealed.as_mut_slice().into(),
        );
        sealed.put_slice(&tag.expect("the ticket is short"));

        let mut ticket = PROTOCOL.to_vec();
        ticket.put_u64_le(claims.issued_unix_s);
        ticket.put_u64_le(claims.expires_unix_s);
        ticket.put_slice(&nonce);
        ticket.put_slice(&sealed);
        connect_info.write(&mut ticket);
        ticket.resize(TICKET_BYTES, 0);
        Ok(ticket)
    }

    fn cipher(&self) -> XChaCha20Poly1305 {
        XChaCha20Poly1305::new(&self.0.into())
    }
}

/// Splits a ticket into what the client forwards, the client's half, and the padding after that.
pub(crate) fn split_ticket(ticket: &[u8]) -> Result<(&[u8], ConnectInfo, &[u8]), TicketError> {
    if ticket.len() != TICKET_BYTES {
        return Err(TicketError::Length(ticket.len()));
    }
    let after_issue_time = &ticket.strip_prefix(PROTOCOL).ok_or(TicketError::Corrupt)?[8..];
    let (forwarded, mut rest) = after_issue_time.split_at(8 + NONCE_BYTES + SEALED_BYTES);
    let connect_info = ConnectInfo::read(&mut rest).or(Err(TicketError::Corrupt))?;
    Ok((forwarded, connect_info, rest))
}

/// The connection request that a ticket allows, and the client's half.
pub(crate) fn read_ticket(ticket: &[u8]) -> Result<(Vec<u8>, ConnectInfo), TicketError> {
    let (forwarded, connect_info, _) = split_ticket(ticket)?;
    let request = [&[REQUEST_PREFIX], &PROTOCOL[..], forwarded].concat();
    Ok((request, connect_info))
}

/// When a ticket says that it expires, in seconds of Unix time.
pub fn ticket_expiry_unix_s(ticket: &[u8]) -> Option<u64> {
    ticket
        .strip_prefix(PROTOCOL)?
        .get(8..)?
        .try_get_u64_le()
        .ok()
}

/// The gateway's half of a ticket.
pub(crate) struct Request {
    pub(crate) client_id: u64,
    pub(crate) expires_unix_s: u64,
    pub(crate) connect_info: ConnectInfo,
    pub(crate) admission: Admission,
}

impl Request {
    /// Opens a connection request with the first of `keys` that fits, doing the cheap checks first.
    pub(crate) fn open(datagram: &[u8], keys: &[TicketKey]) -> Result<Self, Dropped> {
        if datagram.len() != REQUEST_BYTES {
            return Err(Dropped::Malformed);
        }
        let mut input = datagram[1..]
            .strip_prefix(PROTOCOL)
            .ok_or(Dropped::Malformed)?;
        let expires_unix_s = input.try_get_u64_le()?;
        let nonce = read_array::<NONCE_BYTES>(&mut input)?.into();
        let sealed = read_array::<{ SEALED_BYTES - TAG_BYTES }>(&mut input)?;
        let tag = read_array::<TAG_BYTES>(&mut input)?.into();
        let associated = associated_data(expires_unix_s);
        let open = |key: &TicketKey| {
            let mut plain = sealed;
            let opened = key.cipher().decrypt_inout_detached(
                &nonce,
                &associated,
                plain.as_mut_slice().into(),
                &tag,
            );
            opened.ok().map(|()| plain)
        };
        let plain = keys.iter().find_map(open).ok_or(Dropped::Forged)?;
        let mut input = &plain[..];
        let client_id = input.try_get_u64_le()?;
        let connect_info = ConnectInfo::read(&mut input)?;
        let admission = Admission::read(&read_array::<USER_DATA_BYTES>(&mut input)?)
            .ok_or(Dropped::Malformed)?;
        Ok(Self {
            client_id,
            expires_unix_s,
            connect_info,
            admission,
        })
    }
}
