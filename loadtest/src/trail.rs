//! Where each bot has lately been, to judge how others draw it.

use crate::traces::Sampled;
use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard};
use throng_movement::Vec3;

const LENGTH_US: u64 = 1_000_000;

/// Every bot's trail, by character.
pub(crate) struct Trails {
    first_character: u64,
    trails: Vec<Mutex<Trail>>,
}

impl Trails {
    pub(crate) fn new(first_character: u64, bots: usize) -> Self {
        Self {
            first_character,
            trails: (0..bots).map(|_| Mutex::default()).collect(),
        }
    }

    /// None for a character that is not one of this run's bots.
    pub(crate) fn of(&self, character: u64) -> Option<MutexGuard<'_, Trail>> {
        let index = usize::try_from(character.checked_sub(self.first_character)?).ok()?;
        Some(self.trails.get(index)?.lock().expect("no holder panics"))
    }
}

#[derive(Default)]
pub(crate) struct Trail {
    points: VecDeque<(u64, Vec3)>,
    /// Traced moves that no watcher has seen yet.
    pub(crate) unseen: VecDeque<Sampled>,
}

impl Trail {
    pub(crate) fn push(&mut self, now_us: u64, feet: Vec3) {
        while self
            .points
            .pop_front_if(|(at_us, _)| *at_us + LENGTH_US < now_us)
            .is_some()
        {}
        self.unseen.pop_front_if(|sampled| sampled.is_stale(now_us));
        self.points.push_back((now_us, feet));
    }

    /// The distance from `point` to the trail, and when the bot was at the nearest place. Of equals, the latest.
    pub(crate) fn nearest(&self, point: Vec3) -> Option<(f64, u64)> {
        let mut points = self.points.iter().rev();
        let (mut later, mut least_m2, mut best) = (points.next()?, f64::INFINITY, None);
        for earlier in points {
            let (way, offset) = (later.1 - earlier.1, point - earlier.1);
            let (reach, length_m2) = (offset.dot(way), way.length_squared());
            // Most segments are nearest at an end, and need no division.
            let along = match reach {
                _ if reach >= length_m2 => 1.0,
                _ if reach <= 0.0 => 0.0,
                _ => reach / length_m2,
            };
            let distance_m2 = offset.distance_squared(way * along);
            if distance_m2 < least_m2 {
                (least_m2, best) = (distance_m2, Some((earlier.0, later.0, along)));
            }
            later = earlier;
        }
        best.map(|(from_us, to_us, along)| {
            (
                least_m2.sqrt(),
                from_us + ((to_us - from_us) as f64 * along) as u64,
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_nearest_point_lies_between_samples_of_the_last_second() {
        let mut trail = Trail::default();
        (0..=20).for_each(|tenth| trail.push(tenth * 100_000, Vec3::X * tenth as f64));
        assert_eq!(
            trail.nearest(Vec3::new(15.5, 3.0, 4.0)),
            Some((5.0, 1_550_000))
        );
        assert_eq!(trail.nearest(Vec3::X * 2.0), Some((8.0, 1_000_000)));
    }
}
