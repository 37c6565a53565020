//! Each bot records its last two seconds of positions, so that watchers can measure how accurately and
//! how late they draw it.

use super::move_traces::TracedMove;
use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard};
use throng_movement::Vec3;

/// How much of its path a near proxy is compared with, and a far one.
pub(super) const NEAR_PATH_US: u64 = 1_000_000;
pub(super) const FAR_PATH_US: u64 = 2_000_000;
/// Two seconds of frames. Every bot writes and few read, so only readers check a point's age.
const MAX_POINTS: usize = 61;

/// Every bot's history, by character.
pub(crate) struct PositionHistories {
    first_character: u64,
    histories: Vec<Mutex<PositionHistory>>,
}

impl PositionHistories {
    pub(crate) fn new(first_character: u64, bots: usize) -> Self {
        Self {
            first_character,
            histories: (0..bots).map(|_| Mutex::default()).collect(),
        }
    }

    /// None for a character that is not one of this run's bots.
    pub(crate) fn of(&self, character: u64) -> Option<MutexGuard<'_, PositionHistory>> {
        let index = usize::try_from(character.checked_sub(self.first_character)?).ok()?;
        Some(self.histories.get(index)?.lock().expect("no holder panics"))
    }
}

#[derive(Default)]
pub(crate) struct PositionHistory {
    points: VecDeque<(u64, Vec3)>,
    /// Traced moves that no watcher has seen yet.
    pub(crate) unseen: VecDeque<TracedMove>,
}

impl PositionHistory {
    pub(crate) fn clear(&mut self) {
        *self = Self::default();
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.points.is_empty()
    }

    pub(crate) fn push(&mut self, now_us: u64, feet: Vec3) {
        if self.points.len() == MAX_POINTS {
            self.points.pop_front();
        }
        self.unseen.pop_front_if(|traced| traced.is_stale(now_us));
        self.points.push_back((now_us, feet));
    }

    /// The distance from `point` to the path of the last `span_us`, and when the bot was at the
    /// nearest place. The latest wins a tie.
    pub(crate) fn nearest(&self, point: Vec3, span_us: u64) -> Option<(f64, u64)> {
        let mut points = self.points.iter().rev();
        let mut later = points.next()?;
        let oldest_us = later.0.saturating_sub(span_us);
        let mut least_m2 = f64::INFINITY;
        let mut best = None;
        for earlier in points.take_while(|(at_us, _)| *at_us >= oldest_us) {
            let segment = later.1 - earlier.1;
            let offset = point - earlier.1;
            let reach = offset.dot(segment);
            let length_m2 = segment.length_squared();
            // Most segments are nearest at an end, and need no division.
            let along = match reach {
                _ if reach >= length_m2 => 1.0,
                _ if reach <= 0.0 => 0.0,
                _ => reach / length_m2,
            };
            let distance_m2 = offset.distance_squared(segment * along);
            if distance_m2 < least_m2 {
                least_m2 = distance_m2;
                best = Some((earlier.0, later.0, along));
            }
            later = earlier;
        }
        let (from_us, to_us, along) = best?;
        let at_us = from_us + ((to_us - from_us) as f64 * along) as u64;
        Some((least_m2.sqrt(), at_us))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_nearest_point_lies_between_samples_of_the_span() {
        let mut history = PositionHistory::default();
        for tenth in 0..=20 {
            history.push(tenth * 100_000, Vec3::X * tenth as f64);
        }
        assert_eq!(
            history.nearest(Vec3::new(15.5, 3.0, 4.0), NEAR_PATH_US),
            Some((5.0, 1_550_000))
        );
        assert_eq!(
            history.nearest(Vec3::X * 2.0, NEAR_PATH_US),
            Some((8.0, 1_000_000))
        );
        assert_eq!(
            history.nearest(Vec3::X * 2.0, FAR_PATH_US),
            Some((0.0, 200_000))
        );
    }
}
