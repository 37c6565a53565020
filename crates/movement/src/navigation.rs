//! `Navigation` is what a level tells pathfinding besides its geometry. The step reads none of it.

use crate::extent::{check_box, is_in_range};
use crate::{Bounds, Vec3};
use serde::{Deserialize, Serialize};

const MAX_LINKS: usize = 16_384;
const MAX_AREAS: usize = 4096;
const MAX_DROP_M: f64 = 50.0;
const MAX_LINK_M: f64 = 100.0;
const MAX_COST: f64 = 1000.0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Navigation {
    /// Paths step off ledges up to this high.
    pub max_drop_m: f64,
    pub links: Vec<Link>,
    /// Where they overlap, the later one counts.
    pub areas: Vec<Area>,
}

/// A jump that NPCs may make.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Link {
    pub from: Vec3,
    pub to: Vec3,
    pub is_two_way: bool,
    /// How far the middle of the jump is over the straight line.
    pub arc_m: f64,
}

/// A box whose ground paths shun.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Area {
    pub bounds: Bounds,
    /// How many metres of detour one metre in it is worth. None forbids it.
    pub cost: Option<f64>,
}

impl Default for Navigation {
    fn default() -> Self {
        Self {
            max_drop_m: 4.0,
            links: Vec::new(),
            areas: Vec::new(),
        }
    }
}

impl Navigation {
    /// Says what is wrong, if anything is. Links and areas are counted from 1.
    pub(crate) fn check(&self) -> Result<(), String> {
        if !(0.0..=MAX_DROP_M).contains(&self.max_drop_m) {
            return Err(format!("`max_drop_m` must be from 0 to {MAX_DROP_M}"));
        }
        let counts = [
            ("links", self.links.len(), MAX_LINKS),
            ("areas", self.areas.len(), MAX_AREAS),
        ];
        for (name, count, limit) in counts {
            if count > limit {
                return Err(format!(
                    "the level has {count} {name}, and the limit is {limit}"
                ));
            }
        }
        for (number, link) in (1..).zip(&self.links) {
            let check = link.check();
            check.map_err(|cause| format!("link {number}: {cause}"))?;
        }
        for (number, area) in (1..).zip(&self.areas) {
            let check = area.check();
            check.map_err(|cause| format!("area {number}: {cause}"))?;
        }
        Ok(())
    }

    pub fn is_forbidden(&self, point: Vec3) -> bool {
        let point = Bounds::around([point]);
        let last = self.areas.iter().rfind(|area| area.bounds.contains(&point));
        last.is_some_and(|area| area.cost.is_none())
    }
}

impl Link {
    fn check(&self) -> Result<(), &'static str> {
        if !is_in_range(self.from) || !is_in_range(self.to) {
            Err("`from` and `to` must be within ±32768 m")
        } else if !(0.1..=MAX_LINK_M).contains(&self.from.distance(self.to)) {
            Err("`from` and `to` must be from 0.1 to 100 m apart")
        } else if !(0.0..=MAX_LINK_M).contains(&self.arc_m) {
            Err("`arc_m` must be from 0 to 100")
        } else {
            Ok(())
        }
    }
}

impl Area {
    fn check(&self) -> Result<(), &'static str> {
        check_box(self.bounds)?;
        if !(1.0..=MAX_COST).contains(&self.cost.unwrap_or(1.0)) {
            Err("`cost` must be from 1 to 1000")
        } else {
            Ok(())
        }
    }
}
