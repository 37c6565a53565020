//! This file renders a report as one HTML page that needs no other file and runs no script.

use super::plot;
use super::schema::Report;
use super::text::short;
use crate::stats::samples::Samples;
use std::time::{Duration, SystemTime};

/// Each plot's title, and the names and timeline figures of its lines.
const PLOTS: [(&str, &[(&str, &str)]); 8] = [
    ("Bots playing", &[("", "connected")]),
    (
        "Move answered, ms",
        &[("p50", "ack_ms_p50"), ("p99", "ack_ms_p99")],
    ),
    ("Longest snapshot gap, ms", &[("", "snapshot_gap_ms_max")]),
    (
        "Events a second",
        &[
            ("handoffs", "handoffs_per_s"),
            ("corrections", "corrections_per_s"),
        ],
    ),
    (
        "Traffic per bot, kB/s",
        &[("down", "down_kb_per_s"), ("up", "up_kb_per_s")],
    ),
    (
        "Cores in use",
        &[
            ("servers", "server_cores"),
            ("generator", "generator_cores"),
        ],
    ),
    (
        "Zone tick, ms",
        &[("p50", "tick_ms_p50"), ("p99", "tick_ms_p99")],
    ),
    ("Server memory, MB", &[("", "server_memory_mb")]),
];

fn escape(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
}

/// A table without rows is left out altogether.
fn table<Row: AsRef<[String]>>(
    title: &str,
    class: &str,
    header: &[&str],
    rows: impl IntoIterator<Item = Row>,
) -> String {
    let cells = |row: Row| {
        String::from_iter(
            row.as_ref()
                .iter()
                .map(|cell| format!("<td>{}</td>", escape(cell))),
        )
    };
    let rows: String = rows
        .into_iter()
        .map(|row| format!("<tr>{}</tr>", cells(row)))
        .collect();
    let header: String = header
        .iter()
        .map(|name| format!("<th>{name}</th>"))
        .collect();
    if rows.is_empty() {
        rows
    } else {
        format!(
            "<section><h2>{title}</h2><table class='{class}'><tr>{header}</tr>{rows}</table></section>"
        )
    }
}

fn percentile_row<const PER_UNIT: u32>(
    name: &str,
    samples: &Samples<PER_UNIT>,
) -> Option<Vec<String>> {
    let figures = [0.5, 0.9, 0.99, 0.999, 1.0].map(|at| short(samples.at(at)));
    (samples.count() > 0).then(|| {
        [
            &[name.to_owned(), samples.count().to_string()],
            &figures[..],
        ]
        .concat()
    })
}

fn tables(report: &Report, baseline: Option<&Report>) -> String {
    let verdicts = report.thresholds.iter().map(|verdict| {
        let word = if verdict.held { "held" } else { "FAILED" };
        [
            verdict.threshold.clone(),
            verdict.value.map_or("not measured".into(), short),
            word.to_owned(),
        ]
    });
    let percentiles = [
        percentile_row("Move answered, ms", &report.ack_ms),
        percentile_row("Round trip, ms", &report.rtt_ms),
        percentile_row("Snapshot gap, ms", &report.snapshot_gap_ms),
        percentile_row("Join, ms", &report.join_ms),
        percentile_row("Shot settled, ms", &report.shot_ms),
        percentile_row("Proxy error, m", &report.proxy_error_m),
        percentile_row("Proxy delay, ms", &report.proxy_delay_ms),
        percentile_row("Proxy age, ms", &report.proxy_age_ms),
        percentile_row("Far proxy error, m", &report.far_proxy_error_m),
        percentile_row("Far proxy age, ms", &report.far_proxy_age_ms),
        percentile_row("Own seat error, m", &report.own_seat_error_m),
        percentile_row("Proxy seat error, m", &report.proxy_seat_error_m),
        percentile_row("Zone tick, ms", &report.servers.tick_ms),
        percentile_row("Generator's lateness, ms", &report.generator.lateness_ms),
    ];
    let changes = baseline
        .map(|baseline| report.changes_from(baseline))
        .unwrap_or_default();
    [
        table(
            "Search for capacity",
            "words",
            &[],
            report
                .capacity
                .iter()
                .flat_map(|found| found.lines())
                .map(|line| [line]),
        ),
        table("Thresholds", "numbers", &["", "Measured", ""], verdicts),
        table(
            "Against the baseline",
            "numbers",
            &["", "Baseline", "This run", "Change"],
            changes,
        ),
        table(
            "Percentiles",
            "numbers",
            &["", "Samples", "p50", "p90", "p99", "p99.9", "Max"],
            percentiles.into_iter().flatten(),
        ),
        table(
            "Totals",
            "words",
            &[],
            report
                .totals()
                .into_iter()
                .map(|(label, text)| [label.to_owned(), text]),
        ),
    ]
    .concat()
}

fn plots(report: &Report, baseline: Option<&Report>) -> String {
    let over_time = PLOTS.map(|(title, lines)| {
        plot::lines(
            title,
            &Vec::from_iter(
                lines
                    .iter()
                    .map(|&(name, figure)| (name, report.timeline.series(figure))),
            ),
            &[],
        )
    });
    // Along this axis, each unit adds a nine to the percentile: 90%, 99%, 99.9%.
    let curve = |of: &Report| {
        (0..=80)
            .map(|step| f64::from(step) / 20.0)
            .map(|nines| [nines, of.ack_ms.at(1.0 - 0.1f64.powf(nines))])
            .collect()
    };
    let mut curves = vec![("this run", curve(report))];
    if let Some(baseline) = baseline {
        curves.push(("baseline", curve(baseline)));
    }
    let marks = [
        (0.3, "50%"),
        (1.0, "90%"),
        (2.0, "99%"),
        (3.0, "99.9%"),
        (4.0, "99.99%"),
    ];
    over_time.concat() + &plot::lines("Move answered by percentile, ms", &curves, &marks)
}

pub fn html(report: &Report, baseline: Option<&Report>) -> String {
    // humantime cannot write a year past 9999.
    let started = report
        .started_unix_s
        .filter(|unix_s| (0.0..2e11).contains(unix_s));
    let started = started.map(|unix_s| {
        humantime::format_rfc3339_seconds(SystemTime::UNIX_EPOCH + Duration::from_secs_f64(unix_s))
    });
    let failed = report
        .thresholds
        .iter()
        .filter(|verdict| !verdict.held)
        .count();
    let badge = match (failed, report.thresholds.len()) {
        (_, 0) => String::new(),
        (0, _) => "<b class='held'>Every threshold held</b>".into(),
        (_, all) => format!("<b class='failed'>{failed} of {all} thresholds failed</b>"),
    };
    let warnings = report
        .warnings()
        .into_iter()
        .map(|warning| format!("<p role='alert'>{}</p>", escape(&warning)));
    format!(
        "<!doctype html><html lang='en'><meta charset='utf-8'><meta name='viewport' content='width=device-width'>\
         <meta http-equiv='Content-Security-Policy' content=\"default-src 'none'; style-src 'unsafe-inline'\">\
         <title>Throng load test</title><style>{style}</style>{warnings}<h1>{headline}{badge}</h1>\
         <p class='note'>Throng load test · {scenario} · {started}</p>\
         <div class='top'><div>{tables}</div>{map}</div><div class='plots'>{plots}</div></html>\n",
        style = include_str!("report.css"),
        warnings = String::from_iter(warnings),
        headline = report.headline(),
        scenario = escape(&report.scenario),
        started = started.map_or("never started".into(), |time| time.to_string()),
        tables = tables(report, baseline),
        map = plot::map(&report.tracks, report.zone_size_m),
        plots = plots(report, baseline),
    )
}
