//! Exports the `throng_level_*` functions, which load a level and list its geometry for drawing.

use crate::pointers::{free, non_null, read_bytes, read_text, write_list, write_output};
use crate::status::ThrongStatus;
use crate::values::{ThrongBounds, ThrongLadder, ThrongVec3};
use std::ffi::c_char;
use std::mem::MaybeUninit;
use std::sync::Arc;
use throng_client::{Bounds, World};

/// A baked level, with its movement settings.
pub struct ThrongLevel(pub(crate) Arc<World>);

/// Reads the file that `throng level bake` writes, or the director serves. It keeps no pointer to
/// `baked`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_level_load(
    baked: *const u8,
    length: usize,
    level: Option<&mut MaybeUninit<Box<ThrongLevel>>>,
) -> ThrongStatus {
    write_output("level", level, || {
        let baked = unsafe { read_bytes("baked", baked, length) }?;
        let world = World::load(baked).map_err(|error| ThrongStatus::BadLevel.because(error))?;
        Ok(Box::new(ThrongLevel(Arc::new(world))))
    })
}

/// Frees the handle. Clients and simulations that use the level go on working.
#[unsafe(no_mangle)]
pub extern "C" fn throng_level_free(level: Option<Box<ThrongLevel>>) {
    free(level);
}

/// The level's hash. Levels with equal hashes simulate identically.
#[unsafe(no_mangle)]
pub extern "C" fn throng_level_hash(
    level: Option<&ThrongLevel>,
    hash: Option<&mut MaybeUninit<u64>>,
) -> ThrongStatus {
    write_output("hash", hash, || Ok(non_null("level", level)?.0.hash()))
}

/// The box around all the level's triangles.
#[unsafe(no_mangle)]
pub extern "C" fn throng_level_bounds(
    level: Option<&ThrongLevel>,
    bounds: Option<&mut MaybeUninit<ThrongBounds>>,
) -> ThrongStatus {
    write_output("bounds", bounds, || {
        Ok((&non_null("level", level)?.0.bounds()).into())
    })
}

/// The flag to set in an input to use an ability, such as "sprint", from the cluster's config file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_level_ability_flag(
    level: Option<&ThrongLevel>,
    name: *const c_char,
    flag: Option<&mut MaybeUninit<u8>>,
) -> ThrongStatus {
    write_output("flag", flag, || {
        let name = unsafe { read_text("name", name) }?;
        let flag = non_null("level", level)?.0.rules().ability_flag(name);
        flag.ok_or_else(|| {
            ThrongStatus::NotFound.because(format_args!("the level has no ability {name:?}"))
        })
    })
}

/// Lists three corners for each triangle that touches `within`, and maybe for a few more.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_level_triangles(
    level: Option<&ThrongLevel>,
    within: Option<&ThrongBounds>,
    corners: *mut ThrongVec3,
    capacity: usize,
    count: Option<&mut MaybeUninit<usize>>,
) -> ThrongStatus {
    write_output("count", count, || {
        let &ThrongBounds { min, max } = non_null("within", within)?;
        let triangles = non_null("level", level)?.0.triangles(&Bounds {
            min: min.into(),
            max: max.into(),
        });
        unsafe { write_list("corners", corners, capacity, triangles.into_flattened()) }
    })
}

/// Lists three corners for each triangle of a platform, around its pivot. Platforms are numbered
/// from 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_level_platform_triangles(
    level: Option<&ThrongLevel>,
    platform: u16,
    corners: *mut ThrongVec3,
    capacity: usize,
    count: Option<&mut MaybeUninit<usize>>,
) -> ThrongStatus {
    write_output("count", count, || {
        let missing =
            || ThrongStatus::NotFound.because(format_args!("the level has no platform {platform}"));
        let triangles = non_null("level", level)?
            .0
            .platform_triangles(platform)
            .ok_or_else(missing)?;
        unsafe { write_list("corners", corners, capacity, triangles.into_flattened()) }
    })
}

/// Lists the level's ladders.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_level_ladders(
    level: Option<&ThrongLevel>,
    ladders: *mut ThrongLadder,
    capacity: usize,
    count: Option<&mut MaybeUninit<usize>>,
) -> ThrongStatus {
    write_output("count", count, || {
        let all = non_null("level", level)?.0.ladders();
        unsafe { write_list("ladders", ladders, capacity, all) }
    })
}

/// Lists the boxes of water. The top of each is its surface.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_level_water(
    level: Option<&ThrongLevel>,
    boxes: *mut ThrongBounds,
    capacity: usize,
    count: Option<&mut MaybeUninit<usize>>,
) -> ThrongStatus {
    write_output("count", count, || unsafe {
        write_list(
            "boxes",
            boxes,
            capacity,
            non_null("level", level)?.0.water(),
        )
    })
}
