//! Writes and reads snapshots. A zone sends one to each of its players every tick, with the reply
//! to their moves and the characters that they see.

use crate::codec::{Malformed, put, take};
use crate::entry::{FRAGMENT, LONG_POSE, REMOVE};
use crate::{Anchor, Details, Entry, Fragment, Pose, Reply, ScheduledEffect, ShortPose};
use serde::{Deserialize, Serialize};
use throng_netcode::MAX_BODY_BYTES;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    /// Each attach starts a new view, with a higher number and empty slots.
    pub view: u8,
    pub sequence: u16,
    pub coverage: Coverage,
    pub anchor: Anchor,
    pub reply: Reply,
    /// The next few effects that come after the moves in `reply`, earliest first.
    pub effects: Vec<ScheduledEffect>,
}

/// How far a view has got with announcing the characters that were in sight when it began.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Coverage {
    /// More may come, but the client should not wait for any beyond the view radius.
    Partial { radius_m: u32 },
    /// All have been announced, and the client has acknowledged it.
    Complete,
}

/// The most that a fragment's entry takes besides its bytes.
const FRAGMENT_OVERHEAD_BYTES: usize = 7;
/// A patch is not cut into smaller fragments than this.
const MIN_FRAGMENT_BYTES: usize = 64;

/// Fills one snapshot. Each method returns false, and adds nothing, if its entry does not fit.
pub struct SnapshotWriter<'a> {
    out: &'a mut Vec<u8>,
    anchor: Anchor,
    limit_bytes: usize,
}

impl<'a> SnapshotWriter<'a> {
    /// Replaces the contents of `out`.
    pub fn new(out: &'a mut Vec<u8>, header: &Header) -> Self {
        out.clear();
        put(out, header);
        Self {
            out,
            anchor: header.anchor,
            limit_bytes: MAX_BODY_BYTES,
        }
    }

    /// Keeps the last `bytes` of the snapshot free, until this is called again.
    pub fn reserve(&mut self, bytes: usize) {
        self.limit_bytes = MAX_BODY_BYTES - bytes;
    }

    pub fn room_bytes(&self) -> usize {
        self.limit_bytes.saturating_sub(self.out.len())
    }

    pub fn remove(&mut self, slot: u8) -> bool {
        let start = self.out.len();
        self.out.extend([slot, REMOVE]);
        self.keep_if_it_fits(start)
    }

    /// `short` is the short form of `pose`, if it has one.
    #[inline]
    pub fn pose(
        &mut self,
        slot: u8,
        details: Option<&Details>,
        pose: &Pose,
        short: Option<&ShortPose>,
    ) -> bool {
        let start = self.out.len();
        self.out.push(slot);
        if let Some(details) = details {
            details.append_to(self.out);
        }
        match short {
            Some(short) if self.anchor.reaches(pose) => short.append_to(self.out),
            _ => put(self.out, &(LONG_POSE, pose)),
        }
        self.keep_if_it_fits(start)
    }

    /// Writes as much of a patch of attributes as fits, from `offset` on. Returns how much that is.
    pub fn fragment(&mut self, slot: u8, patch: &[u8], offset: usize) -> usize {
        let rest = &patch[offset..];
        let room_bytes = self.room_bytes().saturating_sub(FRAGMENT_OVERHEAD_BYTES);
        if room_bytes < rest.len().min(MIN_FRAGMENT_BYTES) {
            return 0;
        }
        let fragment = Fragment {
            offset: offset as u16,
            is_last: rest.len() <= room_bytes,
            bytes: &rest[..rest.len().min(room_bytes)],
        };
        put(self.out, &(slot, FRAGMENT, fragment));
        fragment.bytes.len()
    }

    fn keep_if_it_fits(&mut self, start: usize) -> bool {
        let fits = self.out.len() <= self.limit_bytes;
        if !fits {
            self.out.truncate(start);
        }
        fits
    }
}

pub fn read_snapshot(mut bytes: &[u8]) -> Result<(Header, Entries<'_>), Malformed> {
    let header: Header = take(&mut bytes)?;
    let anchor = header.anchor;
    Ok((header, Entries { bytes, anchor }))
}

/// Iterates over the entries of a snapshot, and stops after a malformed one.
#[derive(Clone)]
pub struct Entries<'a> {
    bytes: &'a [u8],
    anchor: Anchor,
}

impl<'a> Entries<'a> {
    /// The slots that the remaining entries name, found without decoding the usual ones.
    #[inline]
    pub fn slots(&self) -> impl Iterator<Item = u8> {
        let mut rest = self.clone();
        std::iter::from_fn(move || {
            let &[slot, first_byte] = rest.bytes.first_chunk()?;
            match ShortPose::length(first_byte) {
                Some(length) => rest.bytes = rest.bytes.get(1 + length..)?,
                None => _ = rest.entry().ok()?,
            }
            Some(slot)
        })
    }

    fn entry(&mut self) -> Result<Entry<'a>, Malformed> {
        let slot = take(&mut self.bytes)?;
        Ok(match *self.bytes.first().ok_or(Malformed)? {
            REMOVE => {
                self.bytes = &self.bytes[1..];
                Entry::Remove { slot }
            }
            FRAGMENT => {
                let (_, fragment): (u8, _) = take(&mut self.bytes)?;
                Entry::Attributes { slot, fragment }
            }
            tag if tag & REMOVE == REMOVE => Entry::DetailedUpdate {
                slot,
                details: Details::take(&mut self.bytes)?,
                pose: self.pose()?,
            },
            _ => Entry::Update {
                slot,
                pose: self.pose()?,
            },
        })
    }

    fn pose(&mut self) -> Result<Pose, Malformed> {
        let first_byte = *self.bytes.first().ok_or(Malformed)?;
        if first_byte == LONG_POSE {
            return take::<(u8, Pose)>(&mut self.bytes).map(|(_, pose)| pose);
        }
        ShortPose::take(&mut self.bytes, &self.anchor).ok_or(Malformed)
    }
}

impl<'a> Iterator for Entries<'a> {
    type Item = Result<Entry<'a>, Malformed>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let (&slot, mut rest) = self.bytes.split_first()?;
        // Nearly every entry is an update with a short pose.
        if let Some(pose) = ShortPose::take(&mut rest, &self.anchor) {
            self.bytes = rest;
            return Some(Ok(Entry::Update { slot, pose }));
        }
        let entry = self.entry();
        if entry.is_err() {
            self.bytes = &[];
        }
        Some(entry)
    }
}
