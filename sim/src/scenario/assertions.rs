//! These assertions end many scenarios: they check that clients and zones have come to agree.

use crate::cluster::Cluster;
use crate::nodes::player::Player;
use std::collections::BTreeSet;
use throng_client::{Event, Input};

impl Cluster {
    /// Stops everyone. Then each character must have one player and one authority, and all must
    /// agree on where it is.
    #[track_caller]
    pub fn assert_agreement(&mut self) {
        for player in &mut self.players {
            player.input = Input::default();
        }
        self.run(3.0);
        // Hosts count at their ticks, so a character that is moving to another host is missing for
        // a moment.
        let players = self.playing().len();
        for _ in 0..20 {
            if self.character_count() != players {
                self.run(0.01);
            }
        }
        let playing = self.playing();
        let characters: BTreeSet<_> = playing.iter().map(|player| player.character).collect();
        assert_eq!(
            [characters.len(), self.character_count()],
            [playing.len(); 2],
            "characters and authorities, against players"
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

    /// Nobody was disconnected, corrected or lost from sight, or went longer than `gap_s` without a
    /// snapshot.
    #[track_caller]
    pub fn assert_nobody_noticed(&mut self, gap_s: f64) {
        self.assert_agreement();
        for player in &self.players {
            assert_eq!(player.disconnect(), None);
            assert_eq!(player.corrections(), []);
            let has_lost_sight = player
                .events
                .iter()
                .any(|event| matches!(event, Event::Disappeared { .. }));
            assert!(!has_lost_sight, "{:?}", player.events);
            let gap_us = player.longest_snapshot_gap_us;
            assert!(gap_us as f64 <= gap_s * 1e6, "a gap of {gap_us} µs");
        }
    }

    fn playing(&self) -> Vec<&Player> {
        self.players
            .iter()
            .filter(|player| player.client.is_playing())
            .collect()
    }
}
