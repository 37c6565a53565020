//! The capacity search finds the most bots for which a plan's thresholds hold.

use crate::options::Options;
use crate::plan::MAX_BOTS;
use crate::report::schema::{Report, Trial};
use crate::report::text::Progress;
use crate::run::run;
use tokio_util::sync::CancellationToken;

/// The thresholds for a plan that has none of its own.
const DEFAULT_THRESHOLDS: [&str; 3] = [
    "ack_ms.p99<150",
    "snapshot_gap_ms.p99<150",
    "disconnects==0",
];
/// The search stops once the answer is known to within this share.
const PRECISION: f64 = 0.1;

/// Doubles until a trial fails, and then halves the gap.
fn next_trial(trials: &[Trial]) -> Option<usize> {
    let bots = |held| {
        trials
            .iter()
            .filter(move |trial| trial.faults.is_empty() == held)
            .map(|trial| trial.bots)
    };
    match (bots(true).max().unwrap_or(0), bots(false).min()) {
        (held, None) => (held < MAX_BOTS).then_some((2 * held).min(MAX_BOTS)),
        (held, Some(failed)) => ((failed - held) as f64 > (held as f64 * PRECISION).max(1.0))
            .then_some(held.midpoint(failed)),
    }
}

/// Each trial is a run of its own. Returns the report of the largest that held, or else of the
/// last.
pub fn find_capacity(
    options: &Options,
    stop: &CancellationToken,
    mut show: impl FnMut(&Progress),
) -> anyhow::Result<Report> {
    let mut options = options.clone();
    let mut trials = Vec::new();
    let mut best = None;
    if options.plan.thresholds.is_empty() {
        options.plan.thresholds = DEFAULT_THRESHOLDS
            .map(|text| text.parse().expect("it is valid"))
            .into();
    }
    loop {
        let report = run(&options, stop, &mut show)?;
        let bots = options.plan.peak();
        let faults = report.faults();
        // A trial that was cut short proves nothing, and neither will more trials if nobody can
        // join.
        let is_over = stop.is_cancelled() || !report.has_players();
        if !is_over {
            if faults.is_empty() {
                best = Some(report.clone());
            }
            trials.push(Trial {
                bots,
                faults,
                was_generator_limited: report.generator.is_bottleneck,
            });
        }
        match next_trial(&trials) {
            Some(bots) if !is_over => options.plan = options.plan.with_bots(bots),
            _ => return Ok(best.unwrap_or(report).with_trials(trials)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_search_ends_within_a_tenth_below_the_limit_from_either_side() {
        for (first, limit) in [(100, 3000), (5000, 120), (100, 0), (100, 2 * MAX_BOTS)] {
            let mut trials = Vec::new();
            let mut next = Some(first);
            while let Some(bots) = next {
                let faults = Vec::from_iter((bots > limit).then(String::new));
                trials.push(Trial {
                    bots,
                    faults,
                    was_generator_limited: false,
                });
                next = next_trial(&trials);
            }
            let found = trials
                .iter()
                .filter(|trial| trial.faults.is_empty())
                .map(|trial| trial.bots)
                .max()
                .unwrap_or(0);
            assert!(
                found <= limit && found * 11 >= limit.min(MAX_BOTS) * 10 && trials.len() < 13,
                "{found} of {limit}"
            );
        }
    }
}
