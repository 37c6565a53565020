//! Carries pages, through which a client sees the characters beyond its nearest. A gateway reads
//! only these envelopes; `throng-protocol` has what is inside a page.

use crate::Acks;
use serde::{Deserialize, Serialize};

/// The least limit on the characters that a player sees. Contact needs the nearest few.
pub const MIN_VISIBLE: u16 = 16;
/// Snapshots show this many characters at most, and pages show the rest.
pub const MAX_NEAR: u16 = 256;
pub const MAX_VISIBLE: u16 = 8192;
/// A page's whole roster and poses, which must fit one datagram.
pub const MAX_PAGE_BYTES: usize = 1080;
/// The side of a cell, on the ground. All characters of a page are in or next to one cell.
pub const CELL_M: f64 = 48.0;
/// How far outside its page's cell a character may stray.
pub const CELL_MARGIN_M: f64 = 8.0;
/// A client that wants pages says so this often.
pub const PAGE_REQUEST_INTERVAL_US: u64 = 200_000;

/// Asks for pages, and says how the last ones have fared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PageRequest {
    /// The client raises this whenever it has dropped all its pages.
    pub stream: u8,
    pub world: u32,
    pub max_visible: u16,
    pub acks: Option<Acks>,
    /// The client's clock less the snapshot's stamp, for the quickest snapshot since the last
    /// request. Only its changes mean anything.
    pub delay_ms: Option<u16>,
}

/// Starts a datagram of [`PageUpdate`]s.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PagesHeader {
    /// That of the request.
    pub stream: u8,
    #[serde(with = "postcard::fixint::le")]
    pub sequence: u16,
    /// How long the oldest page has been waiting for room on the link. A character that has left one
    /// page may take as long to turn up in the next.
    pub backlog_s: u8,
}

/// Brings a client's copy of one page up to an edition.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PageUpdate<'a> {
    /// The gateway's number for the page.
    pub page: u16,
    pub edition: u8,
    #[serde(borrow)]
    pub roster: Roster<'a>,
    pub poses: &'a [u8],
}

/// Says who is in a page.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Roster<'a> {
    /// The client is to drop the page.
    Closed,
    Whole(&'a [u8]),
    /// What each of the last editions has changed, oldest first.
    Changes(#[serde(borrow)] Vec<&'a [u8]>),
}

impl PagesHeader {
    pub fn append_to(&self, out: &mut Vec<u8>) {
        postcard::to_io(self, out).expect("a vector grows as needed");
    }

    /// Also returns the datagram's updates. None if any of it is malformed.
    pub fn read(datagram: &[u8]) -> Option<(Self, Vec<PageUpdate<'_>>)> {
        let (header, mut rest) = postcard::take_from_bytes(datagram).ok()?;
        let mut updates = Vec::new();
        while !rest.is_empty() {
            let update;
            (update, rest) = postcard::take_from_bytes(rest).ok()?;
            updates.push(update);
        }
        Some((header, updates))
    }
}

impl PageUpdate<'_> {
    pub fn encode(&self) -> Vec<u8> {
        postcard::to_stdvec(self).expect("a vector grows as needed")
    }
}
