//! Writes and reads snapshots. A zone sends one to each of its players every tick, with the reply
//! to their moves and the characters that they see.

use crate::codec::{Malformed, put, take};
use crate::{Anchor, Attributes, Pose, Reply, ScheduledEffect, ShortPose};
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

/// A change to one of a view's 256 slots.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Entry {
    /// Assigns a slot to a character. It is sent again when the character's attributes change.
    Announce {
        slot: u8,
        character: u64,
        attributes: Attributes,
        pose: Pose,
    },
    Update {
        slot: u8,
        pose: Pose,
    },
    Remove {
        slot: u8,
    },
}

// The byte after an entry's slot, where that does not start a short pose.
const LONG_POSE: u8 = 0b010;
const REMOVE: u8 = 0b011;
const ANNOUNCE: u8 = 0b111;
const ANNOUNCE_WITH_ATTRIBUTES: u8 = 0b110;

/// Fills one snapshot. Each method returns false, and adds nothing, if its entry does not fit.
pub struct SnapshotWriter<'a> {
    out: &'a mut Vec<u8>,
    anchor: Anchor,
}

impl<'a> SnapshotWriter<'a> {
    /// Replaces the contents of `out`.
    pub fn new(out: &'a mut Vec<u8>, header: &Header) -> Self {
        out.clear();
        put(out, header);
        Self {
            out,
            anchor: header.anchor,
        }
    }

    pub fn room_bytes(&self) -> usize {
        MAX_BODY_BYTES.saturating_sub(self.out.len())
    }

    pub fn remove(&mut self, slot: u8) -> bool {
        let start = self.out.len();
        self.out.extend([slot, REMOVE]);
        self.keep_if_it_fits(start)
    }

    /// Writes an update, or an announcement if `announced` holds a character and its encoded
    /// attributes. `short` is the short form of `pose`, if it has one.
    #[inline]
    pub fn pose(
        &mut self,
        slot: u8,
        announced: Option<(u64, &[u8])>,
        pose: &Pose,
        short: Option<&ShortPose>,
    ) -> bool {
        let start = self.out.len();
        self.out.push(slot);
        if let Some((character, attributes)) = announced {
            let tag = if attributes.is_empty() {
                ANNOUNCE
            } else {
                ANNOUNCE_WITH_ATTRIBUTES
            };
            put(self.out, &(tag, character));
            self.out.extend_from_slice(attributes);
        }
        match short {
            Some(short) if self.anchor.reaches(pose) => short.append_to(self.out),
            _ => put(self.out, &(LONG_POSE, pose)),
        }
        self.keep_if_it_fits(start)
    }

    fn keep_if_it_fits(&mut self, start: usize) -> bool {
        let fits = self.out.len() <= MAX_BODY_BYTES;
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

impl Entries<'_> {
    /// The slots that the remaining entries name, found without decoding the usual ones.
    #[inline]
    pub fn slots(&self) -> impl Iterator<Item = u8> {
        let mut rest = self.clone();
        std::iter::from_fn(move || {
            let &[slot, first_byte] = rest.bytes.first_chunk()?;
            match ShortPose::length(first_byte) {
                Some(length) => rest.bytes = rest.bytes.get(1 + length..)?,
                None => drop(rest.entry().ok()?),
            }
            Some(slot)
        })
    }

    fn entry(&mut self) -> Result<Entry, Malformed> {
        match *self.bytes {
            [slot, REMOVE, ..] => {
                self.bytes = &self.bytes[2..];
                Ok(Entry::Remove { slot })
            }
            [slot, tag @ (ANNOUNCE | ANNOUNCE_WITH_ATTRIBUTES), ..] => {
                self.bytes = &self.bytes[2..];
                let character = take(&mut self.bytes)?;
                let attributes = if tag == ANNOUNCE {
                    Attributes::new()
                } else {
                    take(&mut self.bytes)?
                };
                Ok(Entry::Announce {
                    slot,
                    character,
                    attributes,
                    pose: self.pose()?,
                })
            }
            _ => Ok(Entry::Update {
                slot: take(&mut self.bytes)?,
                pose: self.pose()?,
            }),
        }
    }

    fn pose(&mut self) -> Result<Pose, Malformed> {
        let first_byte = *self.bytes.first().ok_or(Malformed)?;
        if first_byte == LONG_POSE {
            return take::<(u8, Pose)>(&mut self.bytes).map(|(_, pose)| pose);
        }
        ShortPose::take(&mut self.bytes, &self.anchor).ok_or(Malformed)
    }
}

impl Iterator for Entries<'_> {
    type Item = Result<Entry, Malformed>;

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
