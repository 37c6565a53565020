//! Thresholds and comparisons look up a report's numbers by name, such as `ack_ms.p99`. This file
//! lists those names and their values.

use super::pile::Pile;
use super::schema::Report;
use crate::stats::counters::{Cheating, FALSE_POSITION, FAST_CLOCK, HONEST, SHOT_RESULTS};
use serde_json::Value;
use std::collections::BTreeMap;

const CORRECTION_REASONS: [&str; 9] = [
    "loss",
    "forced_update",
    "budget",
    "position",
    "velocity",
    "mode",
    "effect",
    "forced",
    "level",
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
            for (name, inner) in fields {
                let inner_path = [path, separator, name].concat();
                flatten(&inner_path, inner, keeps_empty, figures);
            }
        }
        Value::Bool(truth) => {
            figures.insert(path.to_owned(), f64::from(*truth));
        }
        other => {
            if let Some(number) = other.as_f64() {
                figures.insert(path.to_owned(), number);
            }
        }
    }
}

impl Report {
    fn flattened(&self, keeps_empty: bool) -> BTreeMap<String, f64> {
        // A label that never occurred is missing from the JSON, but counts as zero.
        let mut figures = BTreeMap::new();
        for reason in CORRECTION_REASONS {
            figures.insert(format!("corrections_by_reason.{reason}"), 0.0);
        }
        for result in SHOT_RESULTS {
            figures.insert(format!("shots.{result}"), 0.0);
        }
        for label in REFUSALS {
            figures.insert(format!("refusals.{label}"), 0.0);
        }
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
        let cheating = [HONEST, FAST_CLOCK, FALSE_POSITION]
            .map(|kind| (kind.to_owned(), Cheating::default()))
            .into();
        Self {
            cheating,
            pile: Some(Pile::default()),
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
}
