//! Attributes are the names and values that the game's backend sets on a character. A client gets
//! them as patches: first all of them, and then what has changed.

use crate::codec::{Malformed, put, take};
use std::collections::BTreeMap;

pub const MAX_ATTRIBUTES: usize = 64;
/// The limit on all of a character's attribute names and values together.
pub const MAX_ATTRIBUTE_BYTES: usize = 1024;

pub type Attributes = BTreeMap<String, String>;

/// The size that [`MAX_ATTRIBUTE_BYTES`] limits.
pub fn attribute_bytes(attributes: &Attributes) -> usize {
    let pairs = attributes.iter();
    pairs.map(|(name, value)| name.len() + value.len()).sum()
}

pub fn attributes_fit(attributes: &Attributes) -> bool {
    attributes.len() <= MAX_ATTRIBUTES && attribute_bytes(attributes) <= MAX_ATTRIBUTE_BYTES
}

/// Names and values in turn, in the order of the names. None at all take no bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct EncodedAttributes<'a>(pub &'a [u8]);

impl<'a> EncodedAttributes<'a> {
    pub fn append(attributes: &Attributes, out: &mut Vec<u8>) {
        for pair in attributes {
            put(out, &pair);
        }
    }

    pub fn decode(self) -> Result<Attributes, Malformed> {
        let mut attributes = Attributes::new();
        let mut bytes = self.0;
        while !bytes.is_empty() {
            let (name, value) = take(&mut bytes)?;
            attributes.insert(name, value);
        }
        Ok(attributes)
    }

    pub fn checksum(self) -> u32 {
        crc32fast::hash(self.0)
    }

    fn pairs(self) -> impl Iterator<Item = (&'a [u8], &'a [u8])> {
        let mut bytes = self.0;
        std::iter::from_fn(move || take(&mut bytes).ok())
    }

    /// The patch that gives a client these attributes. `known` are those that it has, if that is
    /// certain.
    pub fn patch_from(self, known: Option<Self>) -> Vec<u8> {
        let mut patch = vec![known.is_none().into()];
        let mut old = known.unwrap_or_default().pairs().peekable();
        for (name, value) in self.pairs() {
            while let Some((removed, _)) = old.next_if(|&(other, _)| other < name) {
                put(&mut patch, &(removed, ""));
            }
            if old.next_if(|&(other, _)| other == name) != Some((name, value)) {
                put(&mut patch, &(name, value));
            }
        }
        for (removed, _) in old {
            put(&mut patch, &(removed, ""));
        }
        patch
    }
}

pub fn attributes_checksum(attributes: &Attributes) -> u32 {
    let mut bytes = Vec::new();
    EncodedAttributes::append(attributes, &mut bytes);
    EncodedAttributes(&bytes).checksum()
}

/// What `patch` makes of `attributes`.
pub fn apply_patch(attributes: &Attributes, mut patch: &[u8]) -> Result<Attributes, Malformed> {
    let replaces_all: bool = take(&mut patch)?;
    let mut patched = if replaces_all {
        Attributes::new()
    } else {
        attributes.clone()
    };
    patched.extend(EncodedAttributes(patch).decode()?);
    patched.retain(|_, value| !value.is_empty());
    Ok(patched)
}
