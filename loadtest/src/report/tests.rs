//! These tests cover merging, warnings, HTML escaping and the timeline.

use super::html::html;
use super::schema::{Part, Report, Servers};
use super::timeline::Timeline;
use crate::shard::Shard;
use crate::stats::counters::{Measurements, SessionStats};
/// A shard of two that ran for two seconds, with one answer for each of `ack_ms`.
fn shard(number: usize, ack_ms: std::ops::RangeInclusive<u64>, late_frames: u64) -> Report {
    let parts = vec![Part {
        first_character: 1,
        shard: Shard { number, of: 2 },
    }];
    let mut report = Report {
        version: 1,
        parts,
        bots: 10 * number,
        started_unix_s: Some(100.0),
        ..Report::default()
    };
    let mut measurements = Measurements {
        moves: 600,
        played_us: 20_000_000,
        down_bytes: 1000 * number as u64,
        late_frames,
        ..Measurements::default()
    };
    measurements.lateness_ms.record_many(0, 600);
    for ms in ack_ms {
        measurements.ack_ms.record(ms * 1000);
    }
    let sessions = SessionStats {
        playing: 10 * number as u64,
        failures: [("<script>".to_owned(), 1)].into(),
        ..SessionStats::default()
    };
    report.sample(2.0, sessions, &[measurements], Servers::default());
    Report::from_json(serde_json::to_value(report).unwrap()).unwrap()
}

#[test]
fn merged_shards_have_the_totals_of_both_and_the_percentiles_of_all_samples() {
    let mut report = shard(1, 1..=900, 0);
    assert!(
        report
            .to_string()
            .starts_with("WARNING: This covers 1 of the run's 2 shards")
    );
    report.merge(shard(2, 901..=1000, 0)).unwrap();
    assert_eq!(
        (
            report.bots,
            report.connected,
            report.moves,
            report.down_bytes_per_s
        ),
        (30, 30, 1200, 75.0)
    );
    for (quantile, expected_ms) in [(0.5, 500.0), (0.99, 990.0), (1.0, 1000.0)] {
        assert!((report.ack_ms.at(quantile) / expected_ms - 1.0).abs() <= 0.001);
    }
    assert_eq!(
        (report.timeline.series("connected"), report.warnings()),
        (vec![[0.0, 30.0]], vec![])
    );
    assert!(
        report
            .merge(shard(2, 1..=1, 0))
            .unwrap_err()
            .to_string()
            .contains("the same bots")
    );
}

#[test]
fn a_report_from_before_piles_and_passengers_is_read() {
    let mut json = serde_json::to_value(shard(1, 1..=1, 0)).unwrap();
    for field in [
        "pile",
        "passengers",
        "own_seat_error_m",
        "proxy_seat_error_m",
    ] {
        json.as_object_mut().unwrap().remove(field).unwrap();
    }
    json["tracks"] = serde_json::json!([{"character": 1, "first": [0, 0, 0], "last": [1, 0, 0]}]);
    assert_eq!(Report::from_json(json).unwrap().pile, None);
}

#[test]
fn one_starved_generator_marks_the_whole_report_at_its_top() {
    let mut report = shard(1, 1..=1, 6);
    assert!(!report.generator.is_bottleneck);
    report.merge(shard(2, 1..=1, 7)).unwrap();
    assert!(
        report
            .to_string()
            .starts_with("WARNING: The generator was the bottleneck: 1.2% of its frames")
    );
}

#[test]
fn text_from_a_report_stays_text_in_its_page() {
    let report = Report {
        scenario: "</p><img src=x>".into(),
        ..shard(1, 1..=1, 0)
    };
    let page = html(&report, Some(&Report::default()));
    assert!(page.contains("&lt;script&gt;") && !page.contains("<script") && !page.contains("<img"));
}

#[test]
fn a_long_run_keeps_few_points_and_its_worst_second() {
    let mut timeline = Timeline::default();
    for second in 0..10_000 {
        let sample = Report {
            duration_s: 1.0,
            connected: u64::from(second == 4321),
            ..Report::default()
        };
        timeline.push(f64::from(second), sample.timeline_point());
    }
    let series = timeline.series("connected");
    assert_eq!(
        (
            series.len(),
            series.iter().filter(|point| point[1] == 1.0).collect()
        ),
        (1250, vec![&[4320.0, 1.0]])
    );
}
