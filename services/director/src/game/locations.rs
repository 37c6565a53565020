//! `Locations` knows which hosts have each character and each square, or had them lately enough to
//! hold a pose. A search asks only those.

use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, BTreeSet};
use throng_domain::messages::{LAST_POSE_LIFE, Location};
use throng_domain::{CharacterId, HostId, SquareRange, Topology, WorldTime, ZoneId};

/// One host's part in one square.
#[derive(Default)]
struct Occupancy {
    characters: usize,
    /// The host may have poses in the square until then, even with no character left.
    remembered_until: WorldTime,
}

#[derive(Default)]
pub(crate) struct Locations {
    present: FxHashMap<CharacterId, Location>,
    /// Until when each host that a character has left remembers it.
    former_hosts: BTreeMap<(CharacterId, HostId), WorldTime>,
    squares: BTreeMap<ZoneId, BTreeMap<HostId, Occupancy>>,
    /// The zones that hosts list in the store. They stand in for a gateway whose news is late.
    listed: BTreeMap<ZoneId, Vec<HostId>>,
}

impl Locations {
    /// None if the character has left.
    pub(super) fn set(
        &mut self,
        now: WorldTime,
        character: CharacterId,
        location: Option<Location>,
    ) {
        let before = match location {
            Some(location) => {
                self.occupancy(location).characters += 1;
                self.present.insert(character, location)
            }
            None => self.present.remove(&character),
        };
        let Some(before) = before else { return };
        let remembered_until = now + LAST_POSE_LIFE;
        let occupancy = self.occupancy(before);
        occupancy.characters -= 1;
        occupancy.remembered_until = remembered_until;
        if location.is_none_or(|location| location.host != before.host) {
            self.former_hosts
                .insert((character, before.host), remembered_until);
        }
    }

    fn occupancy(&mut self, location: Location) -> &mut Occupancy {
        let hosts = self.squares.entry(location.square).or_default();
        hosts.entry(location.host).or_default()
    }

    pub(super) fn follow(&mut self, topology: &Topology) {
        self.listed.clear();
        for (host, member) in topology.hosts() {
            for load in &member.zones {
                self.listed.entry(load.zone).or_default().push(host);
            }
        }
    }

    pub(crate) fn hosts_of(
        &self,
        now: WorldTime,
        character: CharacterId,
    ) -> impl Iterator<Item = HostId> {
        let former = self
            .former_hosts
            .range((character, HostId(0))..=(character, HostId(u32::MAX)))
            .filter(move |&(_, &until)| now < until)
            .map(|(&(_, host), _)| host);
        let present = self.present.get(&character);
        former.chain(present.map(|location| location.host))
    }

    pub(crate) fn hosts_in(&self, now: WorldTime, squares: SquareRange) -> BTreeSet<HostId> {
        let reported = squares
            .select(&self.squares)
            .flat_map(|(_, hosts)| hosts)
            .filter(|(_, occupancy)| occupancy.may_have_poses(now))
            .map(|(host, _)| host);
        let listed = squares.select(&self.listed).flat_map(|(_, hosts)| hosts);
        reported.chain(listed).copied().collect()
    }

    pub(super) fn expire(&mut self, now: WorldTime) {
        self.former_hosts.retain(|_, until| now < *until);
        self.squares.retain(|_, hosts| {
            hosts.retain(|_, occupancy| occupancy.may_have_poses(now));
            !hosts.is_empty()
        });
    }
}

impl Occupancy {
    fn may_have_poses(&self, now: WorldTime) -> bool {
        self.characters > 0 || now < self.remembered_until
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use throng_domain::{WorldId, ZoneGrid};

    const GRID: ZoneGrid = ZoneGrid { size_m: 100.0 };
    const WALKER: CharacterId = CharacterId(1);

    fn location(host: u32, x_m: f64) -> Option<Location> {
        Some(Location {
            host: HostId(host),
            square: GRID.zone_at(WorldId::MAIN, [x_m, 0.0]),
        })
    }

    #[test]
    fn a_host_is_asked_until_its_last_pose_has_expired() {
        let mut locations = Locations::default();
        locations.set(WorldTime::ZERO, WALKER, location(7, 50.0));
        locations.set(WorldTime::from_unix_secs(10), WALKER, location(8, 150.0));
        let first_square = GRID.squares_between(WorldId::MAIN, [0.0; 2], [99.0; 2]);
        for (seconds, of_walker, of_square) in [(15, vec![7, 8], 1), (16, vec![8], 0)] {
            let now = WorldTime::from_unix_secs(seconds);
            let hosts = locations.hosts_of(now, WALKER).map(|host| host.0);
            assert_eq!(Vec::from_iter(hosts), of_walker);
            assert_eq!(locations.hosts_in(now, first_square).len(), of_square);
        }

        locations.set(WorldTime::from_unix_secs(20), WALKER, None);
        locations.expire(WorldTime::from_unix_secs(26));
        assert!(locations.present.is_empty());
        assert!(locations.former_hosts.is_empty());
        assert!(locations.squares.is_empty());
    }
}
