//! An NPC with a sense radius notices each player that comes into its sight, once.

use super::crowd::Neighbour;
use super::goals::Pilot;
use super::situation::Situation;
use super::steering::Goal;
use throng_domain::{CharacterId, Duration, EventKind};
use throng_movement::Vec3;
use throng_navigation::ground;

const LOOK_EVERY: Duration = Duration::from_millis(400);
/// How many players one look casts a ray at. The others have their turn in the next looks.
const RAYS_PER_LOOK: usize = 2;
/// For this many looks in a new zone, a player who is missing may only be late.
const SETTLING_LOOKS: usize = 8;
/// While it has noticed this many, it notices no more.
const MAX_NOTICED: usize = 16;
/// A player is forgotten this many sense radii away, so one on the edge is not noticed over and over.
const FORGET_RADII: f64 = 1.25;
/// The crowd may be a tick older than a pose.
const SAME_SPOT_M: f64 = 5.0;

impl Pilot<'_, '_> {
    pub(super) fn sense(&mut self) {
        let Situation {
            state, now, others, ..
        } = *self.situation;
        let steering = &mut *self.steering;
        let is_busy = match steering.goal {
            Goal::Return => true,
            Goal::Chase { .. } => steering.chases_noticed,
            _ => false,
        };
        if steering.sense_radius_m == 0.0 || is_busy || now < self.progress.next_look_at {
            return;
        }
        // A little early, or a turn that comes every 0.4 s would miss every other look.
        self.progress.next_look_at = now + LOOK_EVERY * 7 / 8;
        let forget_m = steering.sense_radius_m * FORGET_RADII;
        steering.noticed.retain(|&player| {
            (others.pose_of)(player).map_or(self.progress.looks < SETTLING_LOOKS, |pose| {
                pose.feet().distance(state.feet) <= forget_m
            })
        });

        let strangers = self.strangers();
        for turn in 0..strangers.len().min(RAYS_PER_LOOK) {
            // The nearest is always tried.
            let skipped = self.progress.looks % (strangers.len() - 1).max(1);
            let player = strangers[if turn == 0 { 0 } else { turn + skipped }];
            if (others.pose_of)(player).is_some_and(|pose| self.situation.sees(&pose)) {
                self.situation.emit(EventKind::Noticed { target: player });
                self.steering.noticed.push(player);
                if self.steering.chases_noticed {
                    self.set_goal(Goal::chase(player));
                }
                if self.steering.chases_noticed || self.steering.noticed.len() >= MAX_NOTICED {
                    break;
                }
            }
        }
        self.progress.looks += 1;
    }

    /// Whether the character at `feet` is one that the NPC's team can see.
    pub(super) fn can_notice(&self, character: CharacterId, feet: Vec3) -> bool {
        let Situation { team, others, .. } = *self.situation;
        let mut is_found = false;
        let mut look = |other: &Neighbour| is_found |= other.id() == character;
        others
            .crowd
            .players_within(feet, SAME_SPOT_M, team, &mut look);
        is_found
    }

    /// The players in range that it has yet to notice, nearest first.
    fn strangers(&self) -> Vec<CharacterId> {
        let Situation {
            state,
            team,
            others,
            ..
        } = *self.situation;
        let steering = &*self.steering;
        if steering.noticed.len() >= MAX_NOTICED {
            return Vec::new();
        }
        let mut strangers = Vec::new();
        let radius_m = steering.sense_radius_m;
        others
            .crowd
            .players_within(state.feet, radius_m, team, |it| {
                // It would only run to the end of its leash and back.
                let is_beyond_leash = steering.chases_noticed
                    && steering.home.is_some_and(|home| {
                        it.disc.centre.distance(ground(home)) > steering.leash_m
                    });
                let is_known =
                    steering.noticed.contains(&it.id()) || steering.chased() == Some(it.id());
                if !is_known && !is_beyond_leash {
                    strangers.push((it.disc.centre.distance(ground(state.feet)), it.id()));
                }
            });
        strangers.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        strangers.into_iter().map(|(_, id)| id).collect()
    }
}
