//! Exports the `throng_level_*` functions, which load a level and list its geometry for drawing.

use crate::pointers::{free, non_null, read_bytes, read_text, write_list, write_output};
use crate::status::{Failure, ThrongStatus};
use crate::values::{ThrongBounds, ThrongBytes, ThrongLadder, ThrongVec3};
use std::ffi::c_char;
use std::mem::MaybeUninit;
use std::sync::Arc;
use throng_client::{Bounds, World};

/// A baked level, with its movement settings.
pub struct ThrongLevel {
    pub(crate) world: Arc<World>,
    /// Each ends with a zero, for C.
    deck_names: Vec<String>,
}

impl ThrongLevel {
    pub(crate) fn of(world: Arc<World>) -> Box<Self> {
        Box::new(Self {
            deck_names: world.deck_names().map(|name| format!("{name}\0")).collect(),
            world,
        })
    }
}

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
        Ok(ThrongLevel::of(Arc::new(world)))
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
    write_output("hash", hash, || Ok(non_null("level", level)?.world.hash()))
}

/// The box around all the level's triangles.
#[unsafe(no_mangle)]
pub extern "C" fn throng_level_bounds(
    level: Option<&ThrongLevel>,
    bounds: Option<&mut MaybeUninit<ThrongBounds>>,
) -> ThrongStatus {
    write_output("bounds", bounds, || {
        Ok((&non_null("level", level)?.world.bounds()).into())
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
        let flag = non_null("level", level)?.world.rules().ability_flag(name);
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
        let triangles = non_null("level", level)?.world.triangles(&Bounds {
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
            .world
            .platform_triangles(platform)
            .ok_or_else(missing)?;
        unsafe { write_list("corners", corners, capacity, triangles.into_flattened()) }
    })
}

/// How many decks the level has. A deck is a model that the game's backend can give to a platform.
/// They are numbered from 0.
#[unsafe(no_mangle)]
pub extern "C" fn throng_level_deck_count(
    level: Option<&ThrongLevel>,
    count: Option<&mut MaybeUninit<usize>>,
) -> ThrongStatus {
    write_output("count", count, || {
        Ok(non_null("level", level)?.deck_names.len())
    })
}

/// A deck's name in the world file. The text lasts until the level's handle is freed.
#[unsafe(no_mangle)]
pub extern "C" fn throng_level_deck_name(
    level: Option<&ThrongLevel>,
    deck: u16,
    name: Option<&mut MaybeUninit<ThrongBytes>>,
) -> ThrongStatus {
    write_output("name", name, || {
        let names = &non_null("level", level)?.deck_names;
        let text = names.get(usize::from(deck)).ok_or_else(|| no_deck(deck))?;
        Ok(ThrongBytes {
            data: text.as_ptr(),
            length: text.len() - 1,
        })
    })
}

/// Lists three corners for each triangle of a deck. Turn them about +Y by the object's yaw, then
/// add its centre.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_level_deck_triangles(
    level: Option<&ThrongLevel>,
    deck: u16,
    corners: *mut ThrongVec3,
    capacity: usize,
    count: Option<&mut MaybeUninit<usize>>,
) -> ThrongStatus {
    write_output("count", count, || {
        let world = &non_null("level", level)?.world;
        let triangles = world.deck_triangles(deck).ok_or_else(|| no_deck(deck))?;
        unsafe { write_list("corners", corners, capacity, triangles.into_flattened()) }
    })
}

fn no_deck(deck: u16) -> Failure {
    ThrongStatus::NotFound.because(format_args!("the level has no deck {deck}"))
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
        let all = non_null("level", level)?.world.ladders();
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
            non_null("level", level)?.world.water(),
        )
    })
}
