//! The entries of a snapshot, each of which is about the character in one slot.

use crate::codec::{Malformed, put, take};
use crate::{Animation, Appearance, BodyShape, Pose, Seat};
use serde::{Deserialize, Serialize};

// The byte after an entry's slot, where that does not start a short pose.
pub(crate) const LONG_POSE: u8 = 0b010;
pub(crate) const FRAGMENT: u8 = 0b110;
/// Alone it is a removal. With any of the bits below, it starts [`Details`].
pub(crate) const REMOVE: u8 = 0b011;
const HAS_ANNOUNCEMENT: u8 = 1 << 2;
const HAS_CHECKSUM: u8 = 1 << 3;
const HAS_PITCH: u8 = 1 << 4;
const HAS_STATUS: u8 = 1 << 5;

/// A change to one of a view's 256 slots.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Entry<'a> {
    Update {
        slot: u8,
        pose: Pose,
    },
    DetailedUpdate {
        slot: u8,
        details: Details,
        pose: Pose,
    },
    Attributes {
        slot: u8,
        fragment: Fragment<'a>,
    },
    Remove {
        slot: u8,
    },
}

/// What goes with a pose only when it has changed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Details {
    /// With this, a pitch or a status that is left out is the default one.
    pub announcement: Option<Announcement>,
    /// As in [`Pose::pitch`].
    pub pitch: Option<i8>,
    pub status: Option<Status>,
}

/// Assigns a slot to a character.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Announcement {
    pub character: u64,
    /// None if it has no attributes.
    pub attributes_checksum: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Status {
    /// The viewer sees it because of its party or its view range, and so beyond the view radius.
    pub is_pinned: bool,
    pub team: u32,
    pub animation: Animation,
    pub body: Option<BodyShape>,
    pub seat: Option<Seat>,
}

impl Status {
    /// Of a character that is not pinned.
    pub fn of(appearance: &Appearance) -> Self {
        Self {
            is_pinned: false,
            team: appearance.team,
            animation: appearance.animation,
            body: appearance.body,
            seat: appearance.seat,
        }
    }
}

/// A part of a patch of attributes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fragment<'a> {
    pub offset: u16,
    pub is_last: bool,
    pub bytes: &'a [u8],
}

impl Details {
    /// Writes nothing if there are none.
    pub(crate) fn append_to(&self, out: &mut Vec<u8>) {
        let start = out.len();
        out.push(REMOVE);
        if let Some(announcement) = self.announcement {
            out[start] |= HAS_ANNOUNCEMENT;
            put(out, &announcement.character);
            if let Some(checksum) = announcement.attributes_checksum {
                out[start] |= HAS_CHECKSUM;
                out.extend(checksum.to_le_bytes());
            }
        }
        if let Some(pitch) = self.pitch {
            out[start] |= HAS_PITCH;
            put(out, &pitch);
        }
        if let Some(status) = self.status {
            out[start] |= HAS_STATUS;
            put(out, &status);
        }
        if out[start] == REMOVE {
            out.pop();
        }
    }

    pub(crate) fn take(input: &mut &[u8]) -> Result<Self, Malformed> {
        let tag: u8 = take(input)?;
        let known = REMOVE | HAS_ANNOUNCEMENT | HAS_CHECKSUM | HAS_PITCH | HAS_STATUS;
        if tag & !known != 0 || tag & (HAS_ANNOUNCEMENT | HAS_CHECKSUM) == HAS_CHECKSUM {
            return Err(Malformed);
        }
        let has = |bit| tag & bit != 0;
        let character = has(HAS_ANNOUNCEMENT).then(|| take(input)).transpose()?;
        let checksum = has(HAS_CHECKSUM).then(|| take(input)).transpose()?;
        Ok(Self {
            announcement: character.map(|character| Announcement {
                character,
                attributes_checksum: checksum.map(u32::from_le_bytes),
            }),
            pitch: has(HAS_PITCH).then(|| take(input)).transpose()?,
            status: has(HAS_STATUS).then(|| take(input)).transpose()?,
        })
    }
}
