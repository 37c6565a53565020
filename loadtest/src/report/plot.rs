//! This file draws the HTML report's plots as inline SVG. They hold only numbers and fixed labels,
//! so nothing needs escaping.

use super::text::short;
use crate::stats::counters::Track;
use std::fmt::Write;

const WIDTH: f64 = 400.0;
const HEIGHT: f64 = 150.0;
const MAP_SIDE: f64 = 400.0;
const MAX_DOTS: usize = 10_000;

/// The least of 1, 2, 4 and 8 times a power of ten that is no less than `value`.
fn round_up(value: f64) -> f64 {
    let power = 10f64.powf(value.max(1e-3).log10().floor());
    [1.0, 2.0, 4.0, 8.0]
        .into_iter()
        .find(|step| step * power >= value)
        .unwrap_or(10.0)
        * power
}

/// Draws a line chart. `marks` label the x axis; without any, that axis is in seconds.
pub(super) fn lines(
    title: &str,
    series: &[(&str, Vec<[f64; 2]>)],
    marks: &[(f64, &str)],
) -> String {
    let largest = |axis: usize| {
        series
            .iter()
            .flat_map(|(_, points)| points)
            .map(|point| point[axis])
            .fold(0.0, f64::max)
    };
    let right = largest(0).max(1.0);
    let top = round_up(largest(1));
    let mut svg = format!("<figure><figcaption>{title}");
    if series.len() > 1 {
        for (index, (name, _)) in series.iter().enumerate() {
            _ = write!(svg, "<span class='s{index}'>{name}</span>");
        }
    }
    _ = write!(
        svg,
        "</figcaption><svg role='img' aria-label='{title}' viewBox='-44 -8 464 182'>"
    );
    for quarter in 0..=4 {
        let y = HEIGHT * f64::from(4 - quarter) / 4.0;
        let label = format!("{:.4}", top * f64::from(quarter) / 4.0);
        let label = label.trim_end_matches('0').trim_end_matches('.');
        _ = write!(
            svg,
            "<path class='grid' d='M0 {y}H{WIDTH}'/><text x='-6' y='{}' text-anchor='end'>{label}</text>",
            y + 4.0
        );
    }
    let seconds = [0.0, (right / 2.0).round(), right].map(|at| (at, format!("{} s", short(at))));
    let labels: Vec<_> = if marks.is_empty() {
        seconds.into()
    } else {
        marks
            .iter()
            .map(|&(at, text)| (at, text.to_owned()))
            .collect()
    };
    for (at, text) in labels {
        _ = write!(
            svg,
            "<text x='{:.1}' y='{}' text-anchor='middle'>{text}</text>",
            WIDTH * at / right,
            HEIGHT + 18.0
        );
    }
    for (index, (_, points)) in series.iter().enumerate() {
        let points = points
            .iter()
            .map(|[x, y]| format!("{:.1},{:.1} ", WIDTH * x / right, HEIGHT * (1.0 - y / top)));
        _ = write!(
            svg,
            "<polyline class='s{index}' points='{}'/>",
            String::from_iter(points)
        );
    }
    svg + "</svg></figure>"
}

/// Draws the bots from above, over the borders of zones.
pub(super) fn map(tracks: &[Track], zone_size_m: f64) -> String {
    let [[min_x, max_x], [min_z, max_z]] = [0, 2].map(|axis| {
        [f64::min, f64::max].map(|pick| {
            tracks
                .iter()
                .map(|track| track.last[axis])
                .reduce(pick)
                .unwrap_or(0.0)
        })
    });
    let side_m = 1.1 * (max_x - min_x).max(max_z - min_z).max(10.0);
    let corner = [min_x.midpoint(max_x), min_z.midpoint(max_z)].map(|centre| centre - side_m / 2.0);
    let place = |axis: usize, at_m: f64| (at_m - corner[axis]) / side_m * MAP_SIDE;
    let mut svg = format!(
        "<figure class='map'><figcaption>Bots at the end<span>{side_m:.0} m across; lines are zone borders</span></figcaption>\
         <svg role='img' aria-label='Map of the bots' viewBox='0 0 {MAP_SIDE} {MAP_SIDE}'>"
    );
    for axis in [0, 1] {
        let borders = (0..200).map(|nth| {
            place(
                axis,
                ((corner[axis] / zone_size_m).ceil() + f64::from(nth)) * zone_size_m,
            )
        });
        for at in borders.take_while(|&at| at < MAP_SIDE) {
            let line = if axis == 0 {
                format!("M{at:.1} 0V{MAP_SIDE}")
            } else {
                format!("M0 {at:.1}H{MAP_SIDE}")
            };
            _ = write!(svg, "<path class='border' d='{line}'/>");
        }
    }
    for Track {
        last: [x, _, z], ..
    } in tracks.iter().step_by(1 + tracks.len() / MAX_DOTS)
    {
        _ = write!(
            svg,
            "<circle cx='{:.1}' cy='{:.1}' r='2'/>",
            place(0, *x),
            place(1, *z)
        );
    }
    svg + "</svg></figure>"
}
