//! These are the parts of a world file that guide paths: `[navigation]`, `[[links]]` and `[[areas]]`.

use anyhow::{Result, bail};
use serde::Deserialize;
use throng_collision::{Bounds, Vec3};
use throng_movement::{Area, Link, Navigation};

/// Unless it is given, a jump's arc is this, plus the rise or fall that it has to clear.
const BASE_ARC_M: f64 = 1.0;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct NavigationTable {
    max_drop_m: Option<f64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct LinkEntry {
    from: Vec3,
    to: Vec3,
    #[serde(default)]
    two_way: bool,
    arc_m: Option<f64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct AreaEntry {
    min: Vec3,
    max: Vec3,
    cost: Option<f64>,
    #[serde(default)]
    forbidden: bool,
}

fn link(entry: LinkEntry) -> Link {
    let rise_m = (entry.to.y - entry.from.y).abs();
    Link {
        from: entry.from,
        to: entry.to,
        is_two_way: entry.two_way,
        arc_m: entry.arc_m.unwrap_or(BASE_ARC_M + rise_m / 2.0),
    }
}

fn area((number, entry): (usize, AreaEntry)) -> Result<Area> {
    if entry.forbidden == entry.cost.is_some() {
        bail!("area {number}: it needs either `cost` or `forbidden = true`");
    }
    Ok(Area {
        bounds: Bounds {
            min: entry.min,
            max: entry.max,
        },
        cost: entry.cost,
    })
}

pub(crate) fn navigation(
    table: NavigationTable,
    links: Vec<LinkEntry>,
    areas: Vec<AreaEntry>,
) -> Result<Navigation> {
    Ok(Navigation {
        max_drop_m: table.max_drop_m.unwrap_or(Navigation::default().max_drop_m),
        links: links.into_iter().map(link).collect(),
        areas: (1..).zip(areas).map(area).collect::<Result<_>>()?,
    })
}
