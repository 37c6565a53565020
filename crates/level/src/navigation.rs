//! These are the parts of a world file that guide paths: `[navigation]`, `[[links]]` and `[[areas]]`.

use anyhow::{Result, bail};
use serde::Deserialize;
use throng_collision::{Bounds, Vec3};
use throng_movement::{Area, Link, NEEDLE, Navigation, World, cast};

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

/// Warns of the first link that no path will take, because one of its ends is in the air.
pub(crate) fn dangling_link(world: &World) -> Option<String> {
    let reach = Vec3::Y * world.rules().movement.half_height_m;
    let is_in_air = |&end: &Vec3| {
        let span = Bounds::around([end - reach, end + reach]);
        cast(world, 0, NEEDLE, span.max, -2.0 * reach).is_none() && !world.touches_water(&span)
    };
    let mut links = (1..).zip(&world.navigation().links);
    links.find_map(|(number, link)| {
        let end = [link.from, link.to].into_iter().find(is_in_air)?;
        Some(format!("link {number} has no ground at {end:.2}"))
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
