//! Which host should run a zone. It is only a preference: any host can run any zone.

use crate::{NodeId, ZoneId};
use std::collections::BTreeMap;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Placement {
    /// The live hosts.
    pub hosts: Vec<NodeId>,
    /// A director's choices.
    pub assigned: BTreeMap<ZoneId, NodeId>,
}

/// Every service must compute the same weight, in every release, so this uses no library's hash.
fn weight<const N: usize>(words: [u32; N]) -> u64 {
    let mix = |hash: u64, word: u32| {
        let product = (hash ^ u64::from(word)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (product ^ product >> 32)
            .wrapping_mul(0xd6e8_feb8_6659_fd93)
            .rotate_left(29)
    };
    words.into_iter().fold(1, mix)
}

fn rendezvous_weight(zone: ZoneId, host: NodeId) -> u64 {
    weight([
        host,
        zone.world,
        zone.x.cast_unsigned(),
        zone.z.cast_unsigned(),
    ])
    .wrapping_mul(2 * u64::from(zone.actor) + 1)
}

/// Which of a zone's `actors` should own a character. Adding one moves only the characters that go to it.
pub fn actor_of(character: u64, actors: u32) -> u32 {
    (0..actors)
        .max_by_key(|&actor| weight([actor, character as u32, (character >> 32) as u32]))
        .unwrap_or(0)
}

/// Which of the `gateways` should hold an NPC. Losing one moves only its own.
pub fn keeper_of(character: u64, gateways: &[NodeId]) -> Option<NodeId> {
    gateways.iter().copied().max_by_key(|&gateway| {
        (
            weight([gateway, character as u32, (character >> 32) as u32]),
            gateway,
        )
    })
}

impl Placement {
    /// How many actors the zone should have.
    pub fn actors(&self, zone: ZoneId) -> u32 {
        self.assigned.range(zone.all_actors()).count().max(1) as u32
    }

    /// The actor of `zone` that should own `character`.
    pub fn home_of(&self, character: u64, zone: ZoneId) -> ZoneId {
        zone.with_actor(actor_of(character, self.actors(zone)))
    }

    pub fn host_of(&self, zone: ZoneId) -> Option<NodeId> {
        self.choose(zone, self.hosts.iter().copied())
    }

    /// The assigned host if it is a candidate. Otherwise a rendezvous hash decides, so that everyone with the same
    /// candidates agrees, and losing a host moves only its own zones.
    pub fn choose(&self, zone: ZoneId, candidates: impl Iterator<Item = NodeId>) -> Option<NodeId> {
        let assigned = self.assigned.get(&zone).copied();
        candidates.max_by_key(|&host| (Some(host) == assigned, rendezvous_weight(zone, host), host))
    }
}
