//! The settings that a gateway's logic is started with.

use std::net::SocketAddr;
use throng_domain::GatewayId;
use throng_netcode::TicketKey;

pub struct Settings {
    pub id: GatewayId,
    /// A ticket may be sealed with any of these keys. The first also seals resume tickets.
    pub ticket_keys: Vec<TicketKey>,
    /// The gateway's address, as tickets list it.
    pub public_address: SocketAddr,
    pub max_players: usize,
    /// What all clients' downloads of levels may take together.
    pub download_bytes_per_s: f64,
    /// The share of packets to trace, among those whose clients ask for no trace.
    pub traced_share: f64,
    /// Secret, and new at every start.
    pub seed: [u8; 32],
}

/// The usual [`Settings::download_bytes_per_s`], which takes about a tenth of a core.
pub const DOWNLOAD_BYTES_PER_S: f64 = 20e6;
