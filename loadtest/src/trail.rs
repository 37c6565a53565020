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
        Self { first_character, trails: (0..bots).map(|_| Mutex::default()).collect() }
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
        while self.points.pop_front_if(|(at_us, _)| *at_us + LENGTH_US < now_us).is_some() {}
        self.unseen.pop_front_if(|sampled| sampled.is_stale(now_us));
        self.points.push_back((now_us, feet));
    }

    /// The distance from `point` to the trail, and when the bot was at the nearest place. Of equals, the latest.
    pub(crate) fn nearest(&self, point: Vec3) -> Option<(f64, u64)> {
        let nearest_on = |(&(from_us, from), &(to_us, to)): (&(u64, Vec3), &(u64, Vec3))| {
            let length_squared = from.distance_squared(to);
            let along = if length_squared > 0.0 { (point - from).dot(to - from) / length_squared } else { 1.0 };
            let along = along.clamp(0.0, 1.0);
            (point.distance(from.lerp(to, along)), from_us + ((to_us - from_us) as f64 * along) as u64)
        };
        self.points.iter().zip(self.points.iter().skip(1)).rev().map(nearest_on).min_by(|a, b| a.0.total_cmp(&b.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_nearest_point_lies_between_samples_of_the_last_second() {
        let mut trail = Trail::default();
        (0..=20).for_each(|tenth| trail.push(tenth * 100_000, Vec3::X * tenth as f64));
        assert_eq!(trail.nearest(Vec3::new(15.5, 3.0, 4.0)), Some((5.0, 1_550_000)));
        assert_eq!(trail.nearest(Vec3::X * 2.0), Some((8.0, 1_000_000)));
    }
}
