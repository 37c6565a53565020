//! A report's numbers by name, for thresholds and comparisons.

use super::{Capacity, Cheating, Report};
use crate::Threshold;
use serde_json::Value;
use std::collections::BTreeMap;

const REASONS: [&str; 8] = [
    "loss",
    "forced_update",
    "budget",
    "position",
    "velocity",
    "mode",
    "effect",
    "forced",
];
const REFUSALS: [&str; 8] = [
    "denied",
    "no_answer",
    "no_ticket",
    "unfinished",
    "overloaded",
    "unavailable",
    "replaced",
    "wrong_world",
];

/// A histogram without samples has no figures, unless `keeps_empty`.
fn flatten(path: &str, value: &Value, keeps_empty: bool, figures: &mut BTreeMap<String, f64>) {
    match value {
        Value::Object(fields)
            if keeps_empty || fields.get("count").is_none_or(|count| count != 0) =>
        {
            let separator = if path.is_empty() { "" } else { "." };
            fields.iter().for_each(|(name, inner)| {
                flatten(
                    &[path, separator, name].concat(),
                    inner,
                    keeps_empty,
                    figures,
                )
            });
        }
        Value::Bool(truth) => _ = figures.insert(path.to_owned(), f64::from(*truth)),
        other => figures.extend(other.as_f64().map(|number| (path.to_owned(), number))),
    }
}

impl Report {
    fn flattened(&self, keeps_empty: bool) -> BTreeMap<String, f64> {
        let labels = REASONS
            .map(|reason| format!("corrections_by_reason.{reason}"))
            .into_iter();
        let labels =
            labels.chain(crate::backend::VERDICTS.map(|verdict| format!("shots.{verdict}")));
        let mut figures = labels
            .chain(REFUSALS.map(|label| format!("refusals.{label}")))
            .map(|name| (name, 0.0))
            .collect();
        flatten(
            "",
            &serde_json::to_value(self).expect("its keys are text"),
            keeps_empty,
            &mut figures,
        );
        figures
    }

    /// Every name that a threshold may use.
    pub(crate) fn fields() -> Vec<String> {
        let cheating = ["honest", "fast_clock", "false_position"]
            .map(|trick| (trick.to_owned(), Cheating::default()))
            .into();
        Self {
            cheating,
            ..Self::default()
        }
        .flattened(true)
        .into_keys()
        .collect()
    }

    pub(crate) fn figures(&self) -> BTreeMap<String, f64> {
        let mut figures = self.flattened(false);
        figures.retain(|name, _| self.servers.processes > 0 || !name.starts_with("servers."));
        figures
    }

    /// Judges the thresholds that it has already again, and these as well.
    pub fn judge(&mut self, more: &[Threshold]) {
        let old: Vec<Threshold> = self
            .thresholds
            .drain(..)
            .filter_map(|verdict| verdict.threshold.parse().ok())
            .collect();
        for threshold in old.iter().chain(more) {
            let verdict = threshold.judge(self);
            if self
                .thresholds
                .iter()
                .all(|other| other.threshold != verdict.threshold)
            {
                self.thresholds.push(verdict);
            }
        }
    }

    /// Whether every threshold held, and a search for capacity found any.
    pub fn has_passed(&self) -> bool {
        self.thresholds.iter().all(|verdict| verdict.held)
            && !matches!(self.capacity, Some(Capacity { bots: 0, .. }))
    }

    pub fn has_players(&self) -> bool {
        self.joins > 0
    }

    /// The commonest cause of a failed login or a disconnect.
    pub fn main_failure(&self) -> Option<&str> {
        self.failures
            .iter()
            .max_by_key(|(_, count)| **count)
            .map(|(cause, _)| cause.as_str())
    }

    /// Why the run does not show that the cluster holds its bots.
    pub(crate) fn faults(&self) -> Vec<String> {
        let failed = self
            .thresholds
            .iter()
            .filter(|verdict| !verdict.held)
            .map(|verdict| verdict.threshold.clone());
        let refused = (self.refused > 0).then(|| format!("{} logins failed", self.refused));
        failed
            .chain(refused)
            .chain(
                self.generator
                    .is_bottleneck
                    .then(|| "the generator fell behind".to_owned()),
            )
            .collect()
    }
}
