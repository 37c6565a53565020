//! `WebAccess` says how a browser reaches a gateway. A ticket lists it in the padding at its end,
//! which netcode's own clients ignore.

use crate::ticket::{TICKET_BYTES, split_ticket};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};

/// A gateway's listeners for browsers. The URL of one that it lacks is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct WebAccess {
    pub webtransport_url: String,
    pub websocket_url: String,
    /// The SHA-256 of each self-signed certificate that WebTransport may present. There are none if
    /// an authority has signed it.
    pub certificate_hashes: Vec<[u8; 32]>,
}

/// The listeners of the gateway at each address.
pub type WebDirectory = BTreeMap<SocketAddr, WebAccess>;

#[derive(Serialize, Deserialize)]
struct Entry {
    /// Bit n is set if the ticket's nth address is this gateway's. Zero ends the list.
    #[serde(with = "postcard::fixint::le")]
    addresses: u16,
    access: WebAccess,
}

impl WebAccess {
    /// In a URL, this stands for whichever of the gateway's IP addresses is dialled.
    pub const IP: &str = "{ip}";

    pub fn is_empty(&self) -> bool {
        self.webtransport_url.is_empty() && self.websocket_url.is_empty()
    }

    /// Puts `ip` in place of [`Self::IP`].
    pub fn at(&self, ip: IpAddr) -> Self {
        let host = match ip {
            IpAddr::V4(ip) => ip.to_string(),
            IpAddr::V6(ip) => format!("[{ip}]"),
        };
        Self {
            webtransport_url: self.webtransport_url.replace(Self::IP, &host),
            websocket_url: self.websocket_url.replace(Self::IP, &host),
            certificate_hashes: self.certificate_hashes.clone(),
        }
    }

    /// What a ticket lists for one of its addresses.
    pub fn in_ticket(ticket: &[u8], gateway: SocketAddr) -> Option<Self> {
        let (_, connect_info, mut rest) = split_ticket(ticket).ok()?;
        let index = connect_info.gateways.iter().position(|&it| it == gateway)?;
        let bit = 1u16.checked_shl(index as u32)?;
        loop {
            let entry: Entry;
            (entry, rest) = postcard::take_from_bytes(rest).ok()?;
            if entry.addresses == 0 {
                return None;
            } else if entry.addresses & bit != 0 {
                return Some(entry.access.at(gateway.ip()));
            }
        }
    }
}

/// Writes its gateways' listeners into a ticket that has just been issued, as many as fit.
pub fn list_web_access(ticket: &mut [u8], directory: &WebDirectory) {
    let (_, connect_info, padding) = split_ticket(ticket).expect("it has just been issued");
    let mut end = TICKET_BYTES - padding.len();
    let mut entries = Vec::<Entry>::new();
    for (index, address) in connect_info.gateways.iter().enumerate() {
        let Some(access) = directory.get(address) else {
            continue;
        };
        match entries.iter_mut().find(|entry| entry.access == *access) {
            Some(entry) => entry.addresses |= 1 << index,
            None => entries.push(Entry {
                addresses: 1 << index,
                access: access.clone(),
            }),
        }
    }
    for entry in entries {
        let bytes = postcard::to_stdvec(&entry).expect("a vector grows as needed");
        if let Some(room) = ticket.get_mut(end..end + bytes.len()) {
            room.copy_from_slice(&bytes);
            end += bytes.len();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Admission, TicketClaims, TicketKey};
    use rand::SeedableRng;

    fn ticket(gateways: &[SocketAddr], directory: &WebDirectory) -> Vec<u8> {
        let claims = TicketClaims {
            admission: Admission::default(),
            gateways: gateways.to_vec(),
            issued_unix_s: 0,
            expires_unix_s: 30,
            timeout_s: 10,
        };
        let rng = &mut rand::rngs::StdRng::seed_from_u64(1);
        let mut ticket = TicketKey::from([1; 32]).issue(&claims, rng).unwrap();
        list_web_access(&mut ticket, directory);
        ticket
    }

    fn access(websocket_url: &str, hash: u8) -> WebAccess {
        WebAccess {
            webtransport_url: "https://{ip}:65535".into(),
            websocket_url: websocket_url.into(),
            certificate_hashes: vec![[hash; 32]],
        }
    }

    #[test]
    fn a_ticket_gives_each_address_its_gateways_urls_and_none_to_one_without() {
        let gateways = ["10.0.0.1:1", "10.0.0.2:1", "[fd00::3]:1"].map(|it| it.parse().unwrap());
        let shared = access("ws://{ip}:1", 9);
        let directory = [(gateways[0], shared.clone()), (gateways[2], shared)].into();
        let ticket = ticket(&gateways, &directory);
        let [first, second, third] = gateways.map(|it| WebAccess::in_ticket(&ticket, it));
        assert_eq!(first.unwrap().webtransport_url, "https://10.0.0.1:65535");
        assert_eq!(second, None);
        assert_eq!(third.unwrap().websocket_url, "ws://[fd00::3]:1");
        let entry = [
            &[0b101, 0, 18][..],
            b"https://{ip}:65535\x0bws://{ip}:1\x01",
            &[9; 32],
            &[0; 2],
        ];
        let after_keys = 21 + 16 + 24 + 1024 + 8 + (7 + 7 + 19) + 64;
        assert!(ticket[after_keys..].starts_with(&entry.concat()));
    }

    #[test]
    fn eight_gateways_with_two_ipv6_addresses_each_fit_and_longer_urls_leave_the_last_out() {
        let address = |nth| SocketAddr::from(([0xfd00, 0, 0, 0, 0, 0, 0, nth], 1));
        let gateways = Vec::from_iter((0..16).map(address));
        let listed = |url: &str| {
            let entry = |nth| (address(nth), access(url, nth as u8 % 8));
            let ticket = ticket(&gateways, &(0..16).map(entry).collect());
            let is_listed =
                |&address: &SocketAddr| WebAccess::in_ticket(&ticket, address).is_some();
            Vec::from_iter(gateways.iter().map(is_listed))
        };
        assert_eq!(listed("ws://{ip}:65535"), [true; 16]);
        // 587 bytes are left, and each entry takes 2 + 19 + 101 + 33.
        let first_three = Vec::from_iter((0..16).map(|nth| nth % 8 < 3));
        assert_eq!(listed(&"w".repeat(100)), first_three);
    }
}
