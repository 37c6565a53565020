//! Bots inside a cluster can reach gateways at their private addresses. This file maps between
//! those and the public addresses that tickets carry.

use std::net::SocketAddr;
use throng_client::WebAccess;
use throng_rpc::cluster::Member;

#[derive(Clone)]
struct Pair {
    public: SocketAddr,
    private: SocketAddr,
    private_web_access: WebAccess,
}

/// An address that is not listed maps to itself.
#[derive(Clone, Default)]
pub(crate) struct DirectAddresses(Vec<Pair>);

impl DirectAddresses {
    pub(crate) fn of(members: &[Member]) -> Self {
        let mut pairs = Vec::new();
        for gateway in members {
            let Ok(private) = gateway.private_address.parse() else {
                continue;
            };
            let web_access = gateway.private_web_access.clone();
            let web_access = web_access.map(WebAccess::from).unwrap_or_default();
            for address in std::iter::once(&gateway.address).chain(&gateway.more_addresses) {
                if let Ok(public) = address.parse() {
                    pairs.push(Pair {
                        public,
                        private,
                        private_web_access: web_access.clone(),
                    });
                }
            }
        }
        Self(pairs)
    }

    pub(super) fn to_private(&self, address: SocketAddr) -> SocketAddr {
        let pair = self.0.iter().find(|pair| pair.public == address);
        pair.map_or(address, |pair| pair.private)
    }

    pub(super) fn web_access(&self, public: SocketAddr) -> Option<WebAccess> {
        let pair = self.0.iter().find(|pair| pair.public == public)?;
        Some(pair.private_web_access.at(pair.private.ip()))
    }

    pub(super) fn to_public(&self, address: SocketAddr) -> SocketAddr {
        let pair = self.0.iter().find(|pair| pair.private == address);
        pair.map_or(address, |pair| pair.public)
    }
}
