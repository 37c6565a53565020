//! Measures how compact the hosts' patches are, for the balancer.
//!
//! A patch is one host's zones in one world. Its cost is its border, and the squared distances of
//! its zones from its centre. The border is what ghosts and handoffs cross. The distances draw the
//! parts of a scattered patch together, which no single step along a border would.

use std::collections::{BTreeMap, BTreeSet};
use throng_domain::{HostId, WorldId, ZoneId};

/// What one side of a zone on a border costs, in squared zone widths.
const BORDER_COST: f64 = 2.0;
/// Besides its neighbours' patches, a zone may suit this many of those with the nearest centres.
const NEAREST_PATCHES: usize = 3;

/// A world, and an actor's number. A crowd's further actors form patches of their own.
type Layer = (WorldId, u32);

fn layer(zone: ZoneId) -> Layer {
    (zone.world, zone.actor)
}

/// The number of a patch's zones, and the sums of their coordinates.
#[derive(Clone, Copy, Default)]
struct Moments {
    count: f64,
    x: f64,
    z: f64,
}

impl Moments {
    /// A `sign` of 1 adds the zone, and -1 takes it away.
    fn with(self, zone: ZoneId, sign: f64) -> Self {
        Self {
            count: self.count + sign,
            x: self.x + sign * f64::from(zone.x),
            z: self.z + sign * f64::from(zone.z),
        }
    }

    /// The squared distances from the centre are those from the origin, less this. No move changes
    /// the total of the latter.
    fn cohesion(self) -> f64 {
        (self.x * self.x + self.z * self.z) / self.count.max(1.0)
    }

    fn distance_squared(self, zone: ZoneId) -> f64 {
        let x = self.x / self.count - f64::from(zone.x);
        let z = self.z / self.count - f64::from(zone.z);
        x * x + z * z
    }
}

#[derive(Default)]
struct Patch {
    zones: Vec<ZoneId>,
    moments: Moments,
}

/// The patches as a round begins. A move between two hosts changes no figure about two others.
pub(crate) struct Patches {
    hosts: BTreeMap<ZoneId, HostId>,
    layers: BTreeMap<Layer, BTreeMap<HostId, Patch>>,
}

impl Patches {
    pub(crate) fn new(hosts: BTreeMap<ZoneId, HostId>) -> Self {
        let mut layers = BTreeMap::<Layer, BTreeMap<HostId, Patch>>::new();
        for (&zone, &host) in &hosts {
            let patches = layers.entry(layer(zone)).or_default();
            let patch = patches.entry(host).or_default();
            patch.zones.push(zone);
            patch.moments = patch.moments.with(zone, 1.0);
        }
        Self { hosts, layers }
    }

    /// The host of each occupied zone that shares a side with this one.
    pub(crate) fn hosts_beside(&self, zone: ZoneId) -> impl Iterator<Item = HostId> {
        let beside = zone.beside().into_iter();
        beside.filter_map(|other| self.hosts.get(&other).copied())
    }

    /// How many more of the zone's neighbours are on `host` than on its own.
    pub(crate) fn borders_saved(&self, zone: ZoneId, host: HostId) -> i32 {
        let own = self.hosts[&zone];
        self.hosts_beside(zone)
            .map(|other| i32::from(other == host) - i32::from(other == own))
            .sum()
    }

    /// The other hosts whose patches might suit the zone.
    pub(crate) fn hosts_near(&self, zone: ZoneId) -> BTreeSet<HostId> {
        let patches = self.layers[&layer(zone)].iter();
        let mut by_distance: Vec<_> = patches
            .map(|(&host, patch)| (patch.moments.distance_squared(zone), host))
            .collect();
        if by_distance.len() > NEAREST_PATCHES {
            by_distance.select_nth_unstable_by(NEAREST_PATCHES, |a, b| a.0.total_cmp(&b.0));
            by_distance.truncate(NEAREST_PATCHES);
        }
        let nearest = by_distance.into_iter().map(|(_, host)| host);
        let near = nearest.chain(self.hosts_beside(zone));
        near.filter(|&host| host != self.hosts[&zone]).collect()
    }

    /// The zones that `host`, one of [`Self::hosts_near`], could give in exchange for this one.
    pub(crate) fn partners(&self, zone: ZoneId, host: HostId) -> &[ZoneId] {
        &self.layers[&layer(zone)][&host].zones
    }

    /// How much less the patches cost once the zone is on `host`, one of [`Self::hosts_near`], and
    /// any `partner` has come from there in its place.
    pub(crate) fn gain(&self, zone: ZoneId, host: HostId, partner: Option<ZoneId>) -> f64 {
        let own = self.hosts[&zone];
        let patches = &self.layers[&layer(zone)];
        let [giver, taker] = [own, host].map(|host| patches[&host].moments);
        let mut left = giver.with(zone, -1.0);
        let mut joined = taker.with(zone, 1.0);
        let mut borders_saved = self.borders_saved(zone, host);
        if let Some(partner) = partner {
            left = left.with(partner, 1.0);
            joined = joined.with(partner, -1.0);
            borders_saved += self.borders_saved(partner, own);
            // Each has counted a side between them as saved, but it stays a border.
            borders_saved -= 2 * i32::from(zone.beside().contains(&partner));
        }
        let cohesion = left.cohesion() + joined.cohesion() - giver.cohesion() - taker.cohesion();
        cohesion + BORDER_COST * f64::from(borders_saved)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gain_is_the_fall_in_squared_distances_and_in_border() {
        let at = |x| ZoneId {
            x,
            ..ZoneId::default()
        };
        let row = (0..4).map(|x| (at(x), HostId(1 + x as u32 % 2)));
        let patches = Patches::new(row.collect());
        // Hosts 1 2 1 2 have distances of 2 + 2 and three borders. 1 1 2 2 have 0.5 + 0.5 and one,
        // and 1 1 1 2 have 2 + 0 and one.
        let swapped = patches.gain(at(1), HostId(1), Some(at(2)));
        assert_eq!(swapped, 3.0 + 2.0 * BORDER_COST);
        let moved = patches.gain(at(1), HostId(1), None);
        assert_eq!(moved, 2.0 + 2.0 * BORDER_COST);
    }
}
