//! [`Roamers`] steers a group of players as the load tester steers its roaming bots.

use crate::cluster::Cluster;
use throng_client::Options;
use throng_loadtest::{Area, Roamer};

/// The corner of four zones. All who roam here are in sight of each other.
const ZONE_CORNER: Area = Area {
    min: [-12.0; 2],
    max: [12.0; 2],
};

/// The roamers of characters 1 and up. Players with higher ids are left to the scenario.
pub struct Roamers {
    roamers: Vec<Roamer>,
    /// Those of the players that log in from now on.
    pub options: Options,
}

impl Roamers {
    /// Logs nobody in.
    pub fn new(area: Area, characters: u64, seed: u64) -> Self {
        let roamers = (0..characters).map(|nth| Roamer::new(area, seed * characters + nth));
        let mut options = Options::default();
        options.simulate_proxies = false;
        Self {
            roamers: roamers.collect(),
            options,
        }
    }

    pub fn set_speed(&mut self, speed_m_s: f64) {
        for roamer in &mut self.roamers {
            roamer.speed_m_s = Some(speed_m_s);
        }
    }

    /// Logs everyone in at the corner of four zones, and roams for a moment.
    pub fn join(cluster: &mut Cluster, characters: u64, seed: u64) -> Self {
        Self::join_in(cluster, ZONE_CORNER, characters, seed)
    }

    pub fn join_in(cluster: &mut Cluster, area: Area, characters: u64, seed: u64) -> Self {
        let mut roamers = Self::new(area, characters, seed);
        for character in 1..=characters {
            roamers.log_in(cluster, character);
        }
        roamers.roam(cluster, 1.5);
        roamers
    }

    /// Returns the new player's index.
    pub fn log_in(&mut self, cluster: &mut Cluster, character: u64) -> usize {
        let world = cluster.definition.world.clone();
        let feet = self.roamers[character as usize - 1]
            .find_spawn(&world)
            .unwrap();
        cluster.dial(character, feet, world, &self.options)
    }

    pub fn roam(&mut self, cluster: &mut Cluster, seconds: f64) {
        let world = cluster.definition.world.clone();
        cluster.run_with_frames(seconds, |player, now_us| {
            if let Some(owner) = player.client.owner()
                && player.client.is_playing()
                && let Some(roamer) = self.roamers.get_mut(player.character as usize - 1)
            {
                player.input = roamer.steer(now_us, &world, owner);
            }
        });
    }
}
