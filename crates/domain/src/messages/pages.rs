//! A page as a host sends it to a gateway.

use crate::zone::ZoneId;
use bytes::Bytes;

/// One edition of a page, both whole and as its changes from the edition before. The gateway passes
/// on whichever a client needs, and decodes neither.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PageEdition {
    pub zone: ZoneId,
    /// Tells the page from all others that the zone has had on this host.
    pub serial: u64,
    /// It stays the same while nothing changes.
    pub edition: u32,
    /// The indices of the page's cell, along x and z.
    pub cell: [i32; 2],
    /// The corners of the box around its characters.
    pub bounds: [[f64; 3]; 2],
    pub characters: u32,
    pub roster: Bytes,
    pub poses: Bytes,
    pub roster_changes: Bytes,
    pub pose_changes: Bytes,
}
