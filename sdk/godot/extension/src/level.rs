//! The `ThrongLevel` class loads a baked level, and gives its geometry to Godot for drawing.

use crate::convert::{from_godot, to_godot};
use godot::global::Error;
use godot::prelude::*;
use std::sync::Arc;
use throng_client::{Bounds, Vec3, World};

/// A baked level, with its movement settings. It is empty until it is loaded.
#[derive(GodotClass)]
#[class(init, base = RefCounted)]
pub(crate) struct ThrongLevel {
    pub(crate) world: Option<Arc<World>>,
    /// Why the last load failed.
    #[var(no_set)]
    error_message: GString,
}

impl ThrongLevel {
    pub(crate) fn of(world: Arc<World>) -> Gd<Self> {
        Gd::from_object(Self {
            world: Some(world),
            error_message: GString::new(),
        })
    }
}

/// Flattens triangles to corners, and reverses their winding: Godot's front faces are clockwise.
fn corners(triangles: Option<Vec<[Vec3; 3]>>) -> PackedVector3Array {
    triangles
        .into_iter()
        .flatten()
        .flat_map(|[a, b, c]| [a, c, b])
        .map(to_godot)
        .collect()
}

fn aabb(bounds: &Bounds) -> Aabb {
    Aabb::from_position_end(to_godot(bounds.min), to_godot(bounds.max))
}

#[godot_api]
impl ThrongLevel {
    /// Reads the file that `throng level bake` writes, or the director serves.
    #[func]
    fn load(&mut self, baked: PackedByteArray) -> Error {
        match World::load(baked.as_slice()) {
            Ok(world) => {
                self.world = Some(Arc::new(world));
                Error::OK
            }
            Err(error) => {
                self.error_message = (&error.to_string()).into();
                Error::ERR_FILE_CORRUPT
            }
        }
    }

    /// The level's hash. Levels with equal hashes simulate identically.
    #[func]
    fn get_hash(&self) -> i64 {
        self.world
            .as_ref()
            .map_or(0, |world| world.hash().cast_signed())
    }

    /// The box around all the level's triangles.
    #[func]
    fn get_bounds(&self) -> Aabb {
        self.world
            .as_ref()
            .map(|world| aabb(&world.bounds()))
            .unwrap_or_default()
    }

    /// Three corners for each triangle that touches `within`, and maybe for a few more.
    #[func]
    fn get_triangles(&self, within: Aabb) -> PackedVector3Array {
        let bounds = Bounds::around([within.position, within.end()].map(from_godot));
        corners(self.world.as_ref().map(|world| world.triangles(&bounds)))
    }

    #[func]
    fn get_platform_count(&self) -> u16 {
        self.world
            .as_ref()
            .map_or(0, |world| world.platform_count())
    }

    /// Three corners for each triangle of a platform, around its pivot.
    #[func]
    fn get_platform_triangles(&self, platform: u16) -> PackedVector3Array {
        corners(
            self.world
                .as_ref()
                .and_then(|world| world.platform_triangles(platform)),
        )
    }

    /// The names of the models that the game's backend can give to platforms, by number.
    #[func]
    fn get_deck_names(&self) -> PackedStringArray {
        let names = self.world.iter().flat_map(|world| world.deck_names());
        names.map(GString::from).collect()
    }

    /// Three corners for each triangle of a deck, which an object's `transform` places. It is empty
    /// if the level has no such deck.
    #[func]
    fn get_deck_triangles(&self, deck: i64) -> PackedVector3Array {
        let wanted = self.world.as_ref().zip(u16::try_from(deck).ok());
        corners(wanted.and_then(|(world, deck)| world.deck_triangles(deck)))
    }

    /// The boxes of water. The top of each is its surface.
    #[func]
    fn get_water(&self) -> Array<Aabb> {
        self.world
            .iter()
            .flat_map(|world| world.water())
            .map(aabb)
            .collect()
    }

    /// Each ladder has a `box`, and the `yaw` that a climber faces.
    #[func]
    fn get_ladders(&self) -> Array<VarDictionary> {
        let ladders = self.world.iter().flat_map(|world| world.ladders());
        ladders
            .map(|ladder| vdict! { "box" => aabb(&ladder.bounds), "yaw" => ladder.yaw_rad })
            .collect()
    }

    /// The flag for an ability, such as "sprint", or 0 if the level has no such ability.
    #[func]
    fn get_ability_flag(&self, name: GString) -> u8 {
        self.world
            .as_ref()
            .and_then(|world| world.rules().ability_flag(&name.to_string()))
            .unwrap_or(0)
    }
}
