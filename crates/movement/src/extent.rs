//! These checks keep a level's points and boxes within the supported range.

use crate::{Bounds, Vec3, WORLD_EXTENT_M};

pub(crate) fn is_in_range(point: Vec3) -> bool {
    point.abs().cmple(Vec3::splat(WORLD_EXTENT_M)).all()
}

/// Says what is wrong with a box, if anything is.
pub(crate) fn check_box(Bounds { min, max }: Bounds) -> Result<(), &'static str> {
    if min.cmplt(max).all() && is_in_range(min) && is_in_range(max) {
        Ok(())
    } else {
        Err("`min` must be below `max` on every axis, and both within ±32768 m")
    }
}
