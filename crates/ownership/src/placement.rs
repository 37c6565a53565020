//! Which host should run a zone. It is only a preference: any host can run any zone.

use crate::{NodeId, ZoneId};
use rustc_hash::FxHashMap;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Placement {
    /// The live hosts.
    pub hosts: Vec<NodeId>,
    /// A director's choices.
    pub assigned: FxHashMap<ZoneId, NodeId>,
}

/// Every service must compute the same weight, in every release, so this uses no library's hash.
fn rendezvous_weight(zone: ZoneId, host: NodeId) -> u64 {
    let mix = |hash: u64, word: u32| {
        let product = (hash ^ u64::from(word)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (product ^ product >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93).rotate_left(29)
    };
    [host, zone.world, zone.x.cast_unsigned(), zone.z.cast_unsigned()].into_iter().fold(1, mix)
}

impl Placement {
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
