//! Divides the walkable cells into regions that have one run of cells in each row.
//!
//! Such a region has no hole and never lies over itself. Those of `rerecast`'s watershed can do both,
//! which its polygons do not allow for, and take longer than all the rest of a bake.

use anyhow::ensure;
use rerecast::{CompactHeightfield, RegionId};

const WEST: u8 = 0;
const SOUTH: u8 = 3;

/// What a run of cells touches in a neighbouring row.
#[derive(Clone, Copy, Default, PartialEq)]
enum Touches {
    #[default]
    Nothing,
    One(u16),
    Several,
}

impl Touches {
    fn add(&mut self, other: u16) {
        *self = match *self {
            Self::Nothing => Self::One(other),
            Self::One(first) if first == other => Self::One(other),
            _ => Self::Several,
        };
    }
}

/// Gives each walkable cell inside the border a region.
pub(super) fn partition(field: &mut CompactHeightfield) -> anyhow::Result<()> {
    let inside = field.border_size..field.width - field.border_size;
    let mut run_of = vec![0u16; field.spans.len()];
    let mut last_region = 0;
    // The region of each run in the row before.
    let mut regions = Vec::<u16>::new();
    for z in inside.clone() {
        let mut backward = Vec::<Touches>::new();
        let mut forward = vec![Touches::Nothing; regions.len()];
        for x in inside.clone() {
            for span in field.cell_at(x, z).index_range() {
                if !field.areas[span].is_walkable() {
                    continue;
                }
                let run = match alike_neighbour(field, [x, z], span, WEST) {
                    Some(west) if x > inside.start => run_of[west],
                    _ => {
                        backward.push(Touches::Nothing);
                        backward.len() as u16 - 1
                    }
                };
                run_of[span] = run;
                if let Some(south) = alike_neighbour(field, [x, z], span, SOUTH)
                    && z > inside.start
                {
                    backward[usize::from(run)].add(run_of[south]);
                    forward[usize::from(run_of[south])].add(run);
                }
            }
        }
        let region_of = |touches: &Touches| match *touches {
            Touches::One(run) if forward[usize::from(run)] != Touches::Several => {
                regions[usize::from(run)]
            }
            _ => {
                last_region += 1;
                last_region
            }
        };
        regions = backward.iter().map(region_of).collect();
        ensure!(
            last_region < RegionId::BORDER_REGION.bits(),
            "its ground is in too many pieces"
        );
        for x in inside.clone() {
            for span in field.cell_at(x, z).index_range() {
                if field.areas[span].is_walkable() {
                    field.spans[span].region = regions[usize::from(run_of[span])].into();
                }
            }
        }
    }
    field.max_region = last_region.into();
    mark_border(field);
    Ok(())
}

/// Two cells of one column may both step to a third, which steps back to only one. An outline that
/// followed the other would never close.
pub(super) fn cut_one_way_steps(field: &mut CompactHeightfield) {
    for z in 0..field.height {
        for x in 0..field.width {
            let spans = field.cell_at(x, z).index_range();
            if spans.len() < 2 {
                continue;
            }
            for (layer, span) in (0..).zip(spans) {
                for direction in 0..4 {
                    let Some(step) = field.spans[span].con(direction) else {
                        continue;
                    };
                    let (_, _, other) = field.con_indices(x.into(), z.into(), direction, step);
                    if field.spans[other].con(direction ^ 2) != Some(layer) {
                        field.spans[span].set_con(direction, None);
                    }
                }
            }
        }
    }
}

/// The cell that one steps to in `direction`, if it has the same area type.
fn alike_neighbour(
    field: &CompactHeightfield,
    [x, z]: [u16; 2],
    span: usize,
    direction: u8,
) -> Option<usize> {
    let layer = field.spans[span].con(direction)?;
    let (_, _, other) = field.con_indices(x.into(), z.into(), direction, layer);
    (field.areas[other] == field.areas[span]).then_some(other)
}

/// Gives the ground beyond each side a region of its own, so that outlines have a corner wherever
/// they reach a side or leave it.
fn mark_border(field: &mut CompactHeightfield) {
    let inside = field.border_size..field.width - field.border_size;
    let [before, beyond] = [inside.start - 1, inside.end];
    for along in inside {
        let cells = [
            [before, along],
            [beyond, along],
            [along, before],
            [along, beyond],
        ];
        for (side, [x, z]) in (1..).zip(cells) {
            for span in field.cell_at(x, z).index_range() {
                if field.areas[span].is_walkable() {
                    field.spans[span].region = RegionId::from(side) | RegionId::BORDER_REGION;
                }
            }
        }
    }
}
