//! Players who roam around the corner of four zones, all in sight of each other.

use crate::sim::Cluster;
use std::collections::BTreeSet;
use throng_client::{Event, Input, Options};
use throng_loadtest::{Area, Roamer};

const STAGE: Area = Area {
    min: [-12.0; 2],
    max: [12.0; 2],
};

/// By character, from 1.
pub(crate) struct Troupe(Vec<Roamer>);

impl Troupe {
    /// They are the cluster's first players.
    pub(crate) fn join(cluster: &mut Cluster, characters: u64, seed: u64) -> Self {
        Self::join_in(cluster, STAGE, characters, seed)
    }

    pub(crate) fn new(area: Area, characters: u64, seed: u64) -> Self {
        Self(
            (0..characters)
                .map(|nth| Roamer::new(area, seed * characters + nth))
                .collect(),
        )
    }

    pub(crate) fn join_in(cluster: &mut Cluster, area: Area, characters: u64, seed: u64) -> Self {
        let mut troupe = Self::new(area, characters, seed);
        (1..=characters).for_each(|character| _ = troupe.log_in(cluster, character));
        troupe.roam(cluster, 1.5);
        troupe
    }

    pub(crate) fn log_in(&mut self, cluster: &mut Cluster, character: u64) -> usize {
        let world = cluster.definition.world.clone();
        let feet = self.0[character as usize - 1].find_spawn(&world).unwrap();
        let mut options = Options::default();
        options.simulate_proxies = false;
        cluster.dial(character, feet, world, &options)
    }

    pub(crate) fn roam(&mut self, cluster: &mut Cluster, seconds: f64) {
        let world = cluster.definition.world.clone();
        cluster.watch(seconds, |player, now_us| {
            if let Some(owner) = player.client.owner().filter(|_| player.client.is_playing()) {
                player.input = self.0[player.character as usize - 1].steer(now_us, &world, owner);
            }
        });
    }
}

impl Cluster {
    /// Stops everyone. Then each character must have one player and one owner, and all must agree on where it is.
    #[track_caller]
    pub(crate) fn assert_agreement(&mut self) {
        self.players
            .iter_mut()
            .for_each(|player| player.input = Input::default());
        self.run(3.0);
        // Hosts count at their ticks, so one that is being moved to another host is missing for a moment.
        let owned = |cluster: &Self| {
            cluster
                .hosts()
                .into_iter()
                .map(|host| cluster.characters_on(host))
                .sum::<usize>()
        };
        let players = self
            .players
            .iter()
            .filter(|player| player.client.is_playing())
            .count();
        for _ in 0..20 {
            self.run(if owned(self) == players { 0.0 } else { 0.01 });
        }
        let playing: Vec<_> = self
            .players
            .iter()
            .filter(|player| player.client.is_playing())
            .collect();
        let characters: BTreeSet<_> = playing.iter().map(|player| player.character).collect();
        assert_eq!(
            [characters.len(), owned(self)],
            [playing.len(); 2],
            "characters and owners, against players"
        );
        for player in &playing {
            let id = player.character;
            assert!(
                player.feet().distance(player.authority_feet()) < 0.018,
                "{id} and its authority disagree"
            );
            assert_eq!(
                player.client.proxies().len(),
                playing.len() - 1,
                "how many {id} sees"
            );
            for other in playing.iter().filter(|other| other.character != id) {
                let seen = player
                    .client
                    .proxy(other.character)
                    .map(|proxy| proxy.received_feet());
                assert!(
                    seen.is_some_and(|feet| feet.distance(other.feet()) < 0.04),
                    "{id} sees {} at {seen:?}",
                    other.character
                );
            }
        }
    }

    /// Nobody was disconnected, corrected or lost from sight, or went longer than `gap_s` without a snapshot.
    #[track_caller]
    pub(crate) fn assert_nobody_noticed(&mut self, gap_s: f64) {
        self.assert_agreement();
        for player in &self.players {
            assert_eq!((player.disconnect(), player.corrections()), (None, vec![]));
            assert!(
                !player
                    .events
                    .iter()
                    .any(|event| matches!(event, Event::Disappeared { .. })),
                "{:?}",
                player.events
            );
            assert!(
                player.longest_snapshot_gap_us as f64 <= gap_s * 1e6,
                "a gap of {} µs",
                player.longest_snapshot_gap_us
            );
        }
    }
}
