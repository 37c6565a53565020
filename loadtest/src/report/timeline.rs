//! A run second by second, or more coarsely if it is long.

use super::Report;
use super::sums::ratio;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

const MAX_POINTS: usize = 2000;
/// The figures that add up over generators. Of the others, the worst stands.
const ADDING: [&str; 3] = ["connected", "corrections_per_s", "handoffs_per_s"];
/// A shorter sample has too little in it.
const MIN_SECONDS: f64 = 0.5;

type Point = BTreeMap<String, f64>;

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(transparent)]
pub(crate) struct Timeline {
    /// By Unix second. Each has the worst of the time from then until the next.
    pub(super) points: BTreeMap<u64, Point>,
    #[serde(skip)]
    halvings: u32,
}

fn combine(point: &mut Point, other: Point, adds: impl Fn(&str) -> bool) {
    for (name, value) in other {
        let (adds, held) = (adds(&name), point.entry(name).or_default());
        *held = if adds { *held + value } else { held.max(value) };
    }
}

impl Timeline {
    /// Adds the time that `lately` covers, which ended at `unix_s`.
    pub(super) fn push(&mut self, unix_s: f64, lately: &Report) {
        if lately.duration_s < MIN_SECONDS {
            return;
        }
        let figures = [
            ("connected", lately.connected as f64),
            (
                "corrections_per_s",
                ratio(lately.corrections as f64, lately.duration_s),
            ),
            (
                "handoffs_per_s",
                ratio(lately.handoffs as f64, lately.duration_s),
            ),
            ("ack_ms_p50", lately.ack_ms.at(0.5)),
            ("ack_ms_p99", lately.ack_ms.at(0.99)),
            ("snapshot_gap_ms_max", lately.snapshot_gap_ms.at(1.0)),
            ("down_kb_per_s", lately.down_bytes_per_s / 1e3),
            ("up_kb_per_s", lately.up_bytes_per_s / 1e3),
            ("generator_cores", lately.generator.cores),
            ("server_cores", lately.servers.cores),
            ("server_memory_mb", lately.servers.memory_mb),
            ("tick_ms_p50", lately.servers.tick_ms.at(0.5)),
            ("tick_ms_p99", lately.servers.tick_ms.at(0.99)),
        ];
        self.insert(
            unix_s as u64,
            figures
                .map(|(name, value)| (name.to_owned(), (value * 1e3).round() / 1e3))
                .into(),
        );
        if self.points.len() > MAX_POINTS {
            self.halvings += 1;
            std::mem::take(&mut self.points)
                .into_iter()
                .for_each(|(unix_s, point)| self.insert(unix_s, point));
        }
    }

    fn insert(&mut self, unix_s: u64, point: Point) {
        combine(
            self.points
                .entry(unix_s >> self.halvings << self.halvings)
                .or_default(),
            point,
            |_| false,
        );
    }

    /// The point that covers `unix_s`, if the run does.
    fn at(&self, unix_s: u64) -> Option<&Point> {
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
