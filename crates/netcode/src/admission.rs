//! `Admission` is what a director writes into a ticket for the gateway: who logs in, and where.

use serde::{Deserialize, Serialize};

const ADMISSION_VERSION: u8 = 2;

/// A ticket's user data. The client can neither read nor change it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Admission {
    pub character: u64,
    /// Tells this login of the character from earlier ones.
    pub login: u64,
    /// 0 in a director's ticket, and higher in each resume ticket that follows it.
    pub resume: u32,
    pub world: u32,
    /// The column and row of the zone that a character with no saved record starts in.
    pub zone: [i32; 2],
    /// Where the character starts, in a form that only zones read.
    pub spawn: Vec<u8>,
    /// The character's attributes did not fit in `spawn`. The store has them, to be appended to it.
    pub has_stored_attributes: bool,
}

impl Admission {
    /// What a ticket's 256 bytes of user data leave for `spawn`, whatever the other fields are.
    pub const MAX_SPAWN_BYTES: usize = 192;

    pub(crate) fn write(&self, user_data: &mut [u8]) -> Option<()> {
        postcard::to_slice(&(ADMISSION_VERSION, self), user_data).ok()?;
        Some(())
    }

    pub(crate) fn read(user_data: &[u8]) -> Option<Self> {
        postcard::from_bytes(user_data.strip_prefix(&[ADMISSION_VERSION])?).ok()
    }
}
