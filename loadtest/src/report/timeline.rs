//! The timeline keeps a run's figures second by second, or more coarsely if the run is long.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

const MAX_POINTS: usize = 2000;
/// The figures that add up over generators. For the others, the largest value is kept.
const ADDING: [&str; 3] = ["connected", "corrections_per_s", "handoffs_per_s"];

/// Figures by name.
pub(super) type Point = BTreeMap<String, f64>;

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(transparent)]
pub(crate) struct Timeline {
    /// By Unix second. Each point has the largest values from that second until the next point.
    points: BTreeMap<u64, Point>,
    /// Each point covers two to the power of this many seconds.
    #[serde(skip)]
    halvings: u32,
}

fn combine(point: &mut Point, other: Point, adds: impl Fn(&str) -> bool) {
    for (name, value) in other {
        let adds = adds(&name);
        let held = point.entry(name).or_default();
        *held = if adds { *held + value } else { held.max(value) };
    }
}

impl Timeline {
    /// Adds the figures of a sample that ended at `unix_s`.
    pub(super) fn push(&mut self, unix_s: f64, point: Point) {
        self.insert(unix_s as u64, point);
        if self.points.len() > MAX_POINTS {
            self.halvings += 1;
            for (unix_s, point) in std::mem::take(&mut self.points) {
                self.insert(unix_s, point);
            }
        }
    }

    fn insert(&mut self, unix_s: u64, point: Point) {
        let start_s = unix_s >> self.halvings << self.halvings;
        combine(self.points.entry(start_s).or_default(), point, |_| false);
    }

    /// The point that covers `unix_s`, if the run does.
    fn at(&self, unix_s: u64) -> Option<&Point> {
        // Nothing covers the time after the last point.
        self.points.range(unix_s..).next()?;
        self.points
            .range(..=unix_s)
            .next_back()
            .map(|(_, point)| point)
    }

    pub(super) fn merge(&mut self, other: Self) {
        let merged = |&unix_s: &u64| {
            let mut point = self.at(unix_s).cloned().unwrap_or_default();
            combine(
                &mut point,
                other.at(unix_s).cloned().unwrap_or_default(),
                |name| ADDING.contains(&name),
            );
            (unix_s, point)
        };
        self.points = self
            .points
            .keys()
            .chain(other.points.keys())
            .map(merged)
            .collect();
    }

    /// One figure against the seconds since the first point.
    pub(super) fn series(&self, name: &str) -> Vec<[f64; 2]> {
        let first_s = self.points.keys().next().copied().unwrap_or(0);
        self.points
            .iter()
            .filter_map(|(unix_s, point)| Some([(unix_s - first_s) as f64, *point.get(name)?]))
            .collect()
    }
}
