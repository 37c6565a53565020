//! Chooses the host for a zone, the actor for a character and the gateway for an NPC.
//!
//! Each choice is a rendezvous hash, so services that know the same members agree without talking,
//! and losing a member moves only what was on it.

use crate::ids::{CharacterId, GatewayId, HostId};
use crate::record::Record;
use crate::zone::ZoneId;
use std::collections::BTreeMap;

/// Which host should run each zone. It is only a preference: any host can run any zone.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Placement {
    /// The hosts that may be given zones.
    pub hosts: Vec<HostId>,
    /// A director's choices, which come before the hash.
    pub assigned: BTreeMap<ZoneId, HostId>,
}

impl Placement {
    /// How many actors the zone's square should have.
    pub fn actors(&self, zone: ZoneId) -> u32 {
        self.assigned.range(zone.all_actors()).count().max(1) as u32
    }

    /// The actor of the zone's square that should simulate `character`.
    pub fn actor_of(&self, character: CharacterId, zone: ZoneId) -> ZoneId {
        zone.with_actor(actor_for(character, self.actors(zone)))
    }

    /// The actor that should continue from `record`.
    pub fn actor_for_record(&self, record: &Record) -> ZoneId {
        if record.is_body {
            record.zone.with_actor(0)
        } else {
            self.actor_of(record.character, record.zone)
        }
    }

    pub fn host_of(&self, zone: ZoneId) -> Option<HostId> {
        let preferred = self.preferred_host(zone);
        preferred
            .filter(|host| self.hosts.contains(host))
            .or_else(|| self.choose(zone, self.hosts.iter().copied()))
    }

    /// The zone's assigned host. An empty square has none, and goes with a square that it touches,
    /// so that the edge of a patch is no border to send ghosts across.
    fn preferred_host(&self, zone: ZoneId) -> Option<HostId> {
        let touching = zone.beside().into_iter().chain(zone.diagonal());
        std::iter::once(zone)
            .chain(touching.filter(|_| zone.actor == 0))
            .find_map(|zone| self.assigned.get(&zone).copied())
    }

    /// The zone's preferred host if that is a candidate, and otherwise the one that the hash picks.
    pub fn choose(&self, zone: ZoneId, candidates: impl Iterator<Item = HostId>) -> Option<HostId> {
        let preferred = self.preferred_host(zone);
        candidates.max_by_key(|&host| (Some(host) == preferred, zone_weight(zone, host), host))
    }
}

/// Which of a zone's `actors` should simulate a character.
pub fn actor_for(character: CharacterId, actors: u32) -> u32 {
    (0..actors)
        .max_by_key(|&actor| character_weight(character, actor))
        .unwrap_or(0)
}

/// Which of the `gateways` should hold an NPC's session.
pub fn gateway_for_npc(character: CharacterId, gateways: &[GatewayId]) -> Option<GatewayId> {
    gateways
        .iter()
        .copied()
        .max_by_key(|&gateway| (character_weight(character, gateway.0), gateway))
}

fn zone_weight(zone: ZoneId, host: HostId) -> u64 {
    let x = zone.x.cast_unsigned();
    let z = zone.z.cast_unsigned();
    hash([host.0, zone.world.0, x, z]).wrapping_mul(2 * u64::from(zone.actor) + 1)
}

fn character_weight(character: CharacterId, candidate: u32) -> u64 {
    hash([candidate, character.0 as u32, (character.0 >> 32) as u32])
}

/// Every service must compute the same weight in every release, so this uses no library's hash.
pub(crate) fn hash<const N: usize>(words: [u32; N]) -> u64 {
    let mut hash = 1u64;
    for word in words {
        let product = (hash ^ u64::from(word)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        hash = (product ^ product >> 32)
            .wrapping_mul(0xd6e8_feb8_6659_fd93)
            .rotate_left(29);
    }
    hash
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::zone::ZoneGrid;

    #[test]
    fn the_fallback_spreads_zones_and_moves_only_those_of_a_lost_host() {
        let grid = ZoneGrid { size_m: 1.0 };
        let zones: Vec<_> = grid.around(ZoneId::default(), 15.0).collect();
        let placement = |hosts: &[u32]| Placement {
            hosts: hosts.iter().copied().map(HostId).collect(),
            ..Placement::default()
        };
        let three = placement(&[1, 2, 3]);
        let two = placement(&[3, 1]);
        for &host in &three.hosts {
            let share = zones
                .iter()
                .filter(|&&zone| three.host_of(zone) == Some(host));
            assert!((270..370).contains(&share.count()));
        }
        for zone in zones {
            let before = three.host_of(zone);
            assert!(before == Some(HostId(2)) || before == two.host_of(zone));
        }
    }

    #[test]
    fn the_empty_squares_around_an_assigned_one_go_with_it() {
        let grid = ZoneGrid { size_m: 1.0 };
        let placement = Placement {
            hosts: (1..=64).map(HostId).collect(),
            assigned: [(ZoneId::default(), HostId(7))].into(),
        };
        for zone in grid.around(ZoneId::default(), 1.0) {
            assert_eq!(placement.host_of(zone), Some(HostId(7)));
        }
    }

    #[test]
    fn actors_share_characters_evenly_and_a_new_one_takes_only_its_own_share() {
        let choices = |actors| -> Vec<_> {
            (1..=6000)
                .map(|id| actor_for(CharacterId(id), actors))
                .collect()
        };
        let five = choices(5);
        let six = choices(6);
        for actor in 0..6 {
            let share = six.iter().filter(|&&chosen| chosen == actor).count();
            assert!((900..1100).contains(&share));
        }
        for (before, after) in five.into_iter().zip(six) {
            assert!(before == after || after == 5);
        }
    }
}
