//! A page's roster says who is in each slot, with all that is drawn of them besides a pose.

use crate::codec::{Malformed, put, take};
use crate::{Animation, Cell, PAGE_SLOTS, Stamp, Status};
use serde::Serialize;

// The top two bits of an entry's first byte, whose other bits are the slot.
const ASSIGN: u8 = 0 << 6;
const ANIMATE: u8 = 1 << 6;
const MOVED: u8 = 2 << 6;
const GONE: u8 = 3 << 6;

const HAS_PROFILE: u8 = 1 << 0;
const HAS_TEAM: u8 = 1 << 1;
const HAS_ANIMATION: u8 = 1 << 2;
const HAS_BODY: u8 = 1 << 3;
const HAS_SEAT: u8 = 1 << 4;

/// A change to one slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RosterEntry {
    Assign {
        character: u64,
        profile: u8,
        status: Status,
    },
    Animate(Animation),
    /// The character has left the page, probably for another.
    Moved,
    /// It has logged out, been hidden or been teleported.
    Gone,
}

/// The start goes as the low bits of a stamp.
fn short_animation(animation: Animation) -> (u32, [u8; 4]) {
    let stamp = Stamp::at(animation.started_at_us).0 as u32;
    (animation.number, stamp.to_le_bytes())
}

fn take_animation(input: &mut &[u8], present: Stamp) -> Result<Animation, Malformed> {
    let (number, low_bits) = take(input)?;
    let later = u32::from_le_bytes(low_bits).wrapping_sub(present.0 as u32);
    let stamp = Stamp(present.0.saturating_add_signed(later.cast_signed().into()));
    Ok(Animation {
        number,
        started_at_us: stamp.time_us(),
    })
}

/// Returns `bit` if there was a value.
fn put_if_some(out: &mut Vec<u8>, value: Option<impl Serialize>, bit: u8) -> u8 {
    value.map_or(0, |value| {
        put(out, &value);
        bit
    })
}

impl RosterEntry {
    pub fn append_to(&self, slot: u8, out: &mut Vec<u8>) {
        match *self {
            Self::Assign {
                character,
                profile,
                status,
            } => {
                put(out, &(ASSIGN | slot, character, 0u8));
                let bits_at = out.len() - 1;
                let animation = Some(status.animation).filter(|it| it.started_at_us != 0);
                out[bits_at] = put_if_some(out, (profile != 0).then_some(profile), HAS_PROFILE)
                    | put_if_some(out, (status.team != 0).then_some(status.team), HAS_TEAM)
                    | put_if_some(out, animation.map(short_animation), HAS_ANIMATION)
                    | put_if_some(out, status.body, HAS_BODY)
                    | put_if_some(out, status.seat, HAS_SEAT);
            }
            Self::Animate(animation) => put(out, &(ANIMATE | slot, short_animation(animation))),
            Self::Moved => out.push(MOVED | slot),
            Self::Gone => out.push(GONE | slot),
        }
    }

    fn take_assignment(input: &mut &[u8], present: Stamp) -> Result<Self, Malformed> {
        let (character, bits): (u64, u8) = take(input)?;
        let has = |bit| bits & bit != 0;
        let profile = has(HAS_PROFILE).then(|| take(input)).transpose()?;
        let team = has(HAS_TEAM).then(|| take(input)).transpose()?;
        let animation = has(HAS_ANIMATION).then(|| take_animation(input, present));
        let status = Status {
            is_pinned: false,
            team: team.unwrap_or(0),
            animation: animation.transpose()?.unwrap_or_default(),
            body: has(HAS_BODY).then(|| take(input)).transpose()?,
            seat: has(HAS_SEAT).then(|| take(input)).transpose()?,
        };
        Ok(Self::Assign {
            character,
            profile: profile.unwrap_or(0),
            status,
        })
    }

    /// Each entry with its slot. `present` is within 100 days of the animations' starts.
    pub fn read_all(mut bytes: &[u8], present: Stamp) -> Result<Vec<(u8, Self)>, Malformed> {
        let mut entries = Vec::new();
        while let Some(&tag) = bytes.split_off_first() {
            let slot = tag % PAGE_SLOTS as u8;
            let entry = match tag - slot {
                ASSIGN => Self::take_assignment(&mut bytes, present)?,
                ANIMATE => Self::Animate(take_animation(&mut bytes, present)?),
                MOVED => Self::Moved,
                _ => Self::Gone,
            };
            entries.push((slot, entry));
        }
        Ok(entries)
    }
}

/// A whole roster is the page's cell, and then an entry for each of its characters.
impl Cell {
    pub fn start_roster(self) -> Vec<u8> {
        let mut out = Vec::new();
        put(&mut out, &self);
        out
    }

    pub fn take_from_roster(roster: &mut &[u8]) -> Result<Self, Malformed> {
        take(roster)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{BodyShape, Seat};

    #[test]
    fn entries_come_back_the_same_and_defaults_take_no_bytes() {
        let present = Stamp((7 << 32) + 5);
        let animation = Animation {
            number: 300,
            started_at_us: Stamp(present.0 - 10).time_us(),
        };
        let assign = |character, profile, status| RosterEntry::Assign {
            character,
            profile,
            status,
        };
        let status = Status {
            is_pinned: false,
            team: u32::MAX,
            animation,
            body: Some(BodyShape::Sphere { radius_mm: 9 }),
            seat: Some(Seat {
                carrier: 8,
                offset_cm: [1, -2, 3],
            }),
        };
        let entries = [
            (5, assign(127, 0, Status::default())),
            (63, assign(u64::MAX, 2, status)),
            (0, RosterEntry::Animate(animation)),
            (1, RosterEntry::Moved),
            (2, RosterEntry::Gone),
        ];
        let mut bytes = Vec::new();
        for (slot, entry) in entries {
            entry.append_to(slot, &mut bytes);
        }
        assert_eq!(bytes[..4], [5, 127, 0, 63]);
        assert_eq!(RosterEntry::read_all(&bytes, present).unwrap(), entries);
    }
}
