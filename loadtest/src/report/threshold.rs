//! A threshold is a condition on a report, such as `ack_ms.p99<100`. Thresholds decide whether a
//! run passed.

use super::schema::{Capacity, Report, Verdict};
use crate::parse::unknown;
use std::cmp::Ordering::{self, Equal, Greater, Less};
use std::str::FromStr;

/// They are tried in order, so `<=` must come before `<`.
const COMPARISONS: [(&str, &[Ordering]); 5] = [
    ("<=", &[Less, Equal]),
    (">=", &[Greater, Equal]),
    ("==", &[Equal]),
    ("<", &[Less]),
    (">", &[Greater]),
];

#[derive(Clone, Debug, PartialEq)]
pub struct Threshold {
    field: String,
    comparison: (&'static str, &'static [Ordering]),
    limit: f64,
}

impl FromStr for Threshold {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parts = COMPARISONS
            .into_iter()
            .find_map(|comparison| Some((text.split_once(comparison.0)?, comparison)));
        let ((field, limit), comparison) = parts
            .ok_or("write a field, one of < <= > >= ==, and a number, as in ack_ms.p99<100")?;
        let field = field.trim().to_lowercase();
        let known = Report::fields();
        if !known.contains(&field) {
            return Err(unknown("field", &field, known.iter().map(String::as_str)));
        }
        let number = limit
            .trim()
            .parse()
            .ok()
            .filter(|limit: &f64| limit.is_finite());
        Ok(Self {
            field,
            comparison,
            limit: number.ok_or_else(|| {
                format!(
                    "`{}` is not a number; the field's name gives its unit",
                    limit.trim()
                )
            })?,
        })
    }
}

impl Threshold {
    pub(crate) fn judge(&self, report: &Report) -> Verdict {
        let value = report.figures().get(&self.field).copied();
        let held =
            value.is_some_and(|value| self.comparison.1.contains(&value.total_cmp(&self.limit)));
        Verdict {
            threshold: format!("{}{}{}", self.field, self.comparison.0, self.limit),
            value,
            held,
        }
    }
}

impl Report {
    /// Judges the report's own thresholds again, and `more` as well.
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
        let mut faults: Vec<_> = self
            .thresholds
            .iter()
            .filter(|verdict| !verdict.held)
            .map(|verdict| verdict.threshold.clone())
            .collect();
        if self.refused > 0 {
            faults.push(format!("{} logins failed", self.refused));
        }
        if self.generator.is_bottleneck {
            faults.push("the generator fell behind".to_owned());
        }
        faults
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_threshold_compares_its_field_and_fails_without_samples() {
        let mut report = Report {
            disconnects: 2,
            ..Report::default()
        };
        let holds =
            |report: &Report, text: &str| text.parse::<Threshold>().unwrap().judge(report).held;
        let texts = [
            "disconnects<2",
            "Disconnects <= 2",
            "disconnects==2",
            "disconnects>=2.5",
            "disconnects>1",
        ];
        assert_eq!(
            texts.map(|text| holds(&report, text)),
            [false, true, true, false, true]
        );
        assert!(
            !holds(&report, "ack_ms.p99<100") && holds(&report, "corrections_by_reason.loss==0")
        );
        report.ack_ms.record(99_000);
        assert!(holds(&report, "ack_ms.p99<100") && !holds(&report, "ack_ms.max<98"));
        assert!(
            ["moves", "moves<", "moves<1ms", "moves<NaN", "ack_ms<1"]
                .iter()
                .all(|text| text.parse::<Threshold>().is_err())
        );
    }
}
