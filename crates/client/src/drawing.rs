//! Gives an engine the poses of characters, platforms and objects that it draws in one frame.

use crate::{BodyShape, Client, Mode, PlatformPose, Proxy, Quat, Shape, State, Vec3, World};
use std::f64::consts::{FRAC_PI_2, PI, TAU};
use throng_movement::angle_rad;

/// A rigid body as it should be drawn now.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct DrawnBody {
    pub shape: BodyShape,
    pub centre: Vec3,
    pub rotation: Quat,
}

/// A character as it should be drawn now. It is an upright capsule, unless it is a body.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct DrawnPose {
    pub character: u64,
    /// The capsule's lowest point, or a body's centre.
    pub feet: Vec3,
    /// Relative to its platform, if it has one.
    pub velocity: Vec3,
    /// About +Y, from 0 to a full turn. Zero faces +Z, and a quarter turn +X.
    pub yaw_rad: f64,
    pub radius_m: f64,
    pub height_m: f64,
    pub mode: Mode,
    pub is_crouched: bool,
    /// The movement profile: 0 for none, and otherwise its place among the config file's profiles,
    /// in the order of their names.
    pub profile: u8,
    /// How far up it looks, from minus to plus a quarter turn.
    pub pitch_rad: f64,
    /// The number that the game's backend has set. The player's own character has none.
    pub animation: u32,
    /// How far into that animation it is, by the view time. Zero if none has been set.
    pub animation_time_s: f64,
    /// Set for a rigid body. Its `radius_m` and `height_m` are those of the sphere around it.
    pub body: Option<DrawnBody>,
    /// The character that it is a passenger of.
    pub carrier: Option<u64>,
    /// The team that the game's backend has set. The player's own character has 0.
    pub team: u32,
    /// See [`Proxy::is_far`].
    pub is_far: bool,
}

impl DrawnPose {
    pub(crate) fn of_state(world: &World, state: &State) -> Self {
        let &State {
            feet,
            velocity,
            mode,
            is_crouched,
            ..
        } = state;
        let yaw_rad = angle_rad(state.yaw);
        let pitch_rad = (angle_rad(state.pitch) + PI) % TAU - PI;
        Self {
            pitch_rad: pitch_rad.clamp(-FRAC_PI_2, FRAC_PI_2),
            feet,
            velocity,
            yaw_rad,
            mode,
            is_crouched,
            ..Self::default()
        }
        .sized(world, state.profile)
    }

    fn of_proxy(client: &Client, character: u64, proxy: &Proxy) -> Self {
        let animation = proxy.animation();
        let view_time_us = client
            .view_time_us()
            .filter(|_| animation.started_at_us > 0);
        let animation_time_us = view_time_us
            .unwrap_or(0)
            .saturating_sub(animation.started_at_us);
        Self {
            pitch_rad: proxy.pitch_rad(),
            animation: animation.number,
            animation_time_s: animation_time_us as f64 / 1e6,
            character,
            feet: proxy.feet(),
            velocity: proxy.velocity(),
            yaw_rad: proxy.yaw_rad().rem_euclid(TAU),
            mode: proxy.mode(),
            is_crouched: proxy.is_crouched(),
            team: proxy.team(),
            is_far: proxy.is_far(),
            body: proxy.body(),
            carrier: proxy.seat().map(|seat| seat.carrier),
            ..Self::default()
        }
        .sized(client.world(), proxy.profile())
    }

    fn sized(self, world: &World, profile: u8) -> Self {
        let capsule = world.tunables(profile).capsule(self.is_crouched);
        let body_radius_m = self.body.map(|body| body.shape.outer_radius_m());
        Self {
            radius_m: body_radius_m.unwrap_or(capsule.radius_m),
            height_m: 2.0 * body_radius_m.unwrap_or(capsule.half_height_m),
            profile,
            ..self
        }
    }
}

/// A door or a platform that the game's backend has set, as it should be drawn now. It is an
/// upright box, unless it has a deck.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct DrawnObject {
    pub id: u32,
    pub centre: Vec3,
    pub size: Vec3,
    pub yaw_rad: f64,
    pub is_door: bool,
    pub is_open: bool,
    /// The number for [`World::deck_triangles`], of a platform that has a model.
    pub deck: Option<u16>,
}

impl Client {
    /// The player's own character, once it has joined. It eases out of corrections instead of
    /// jumping.
    pub fn own_pose(&self) -> Option<DrawnPose> {
        let character = self.character()?;
        let feet = self.drawn_feet()?;
        Some(DrawnPose {
            character,
            feet,
            carrier: self.seat().map(|seat| seat.carrier),
            ..DrawnPose::of_state(self.world(), self.owner()?)
        })
    }

    /// Every other character in sight, the near ones first.
    pub fn proxy_poses(&self) -> impl ExactSizeIterator<Item = DrawnPose> {
        self.proxies()
            .map(|(character, proxy)| DrawnPose::of_proxy(self, character, proxy))
    }

    /// One character, which may be the player's own. None if it is out of sight.
    pub fn pose_of(&self, character: u64) -> Option<DrawnPose> {
        match self.proxy(character) {
            Some(proxy) => Some(DrawnPose::of_proxy(self, character, proxy)),
            None => self.own_pose().filter(|own| own.character == character),
        }
    }

    /// The level's own platforms, in the order of [`World::platform_triangles`]. There are none
    /// before joining.
    pub fn platform_poses(&self) -> impl Iterator<Item = PlatformPose> {
        (0..self.world().platform_count())
            .filter_map(|index| self.world().platform_pose(index, self.world_time_us()?))
    }

    /// The doors and platforms that the game's backend has set around the player, in order of id.
    pub fn objects(&self) -> impl Iterator<Item = DrawnObject> {
        self.world().objects().filter_map(|(id, object)| {
            let time_us = self.world_time_us()?;
            let shape = object.shape_at(time_us)?;
            let pose = self.world().object_pose(id, time_us)?;
            let is_door = matches!(shape, Shape::Door { .. });
            let is_open = matches!(shape, Shape::Door { is_open: true, .. });
            let mut decks = self.world().deck_names();
            let deck = match shape {
                Shape::Platform { deck, .. } => decks.position(|it| Some(it) == deck.as_deref()),
                _ => None,
            };
            Some(DrawnObject {
                id,
                deck: deck.map(|index| index as u16),
                centre: pose.pivot,
                size: shape.block().size,
                yaw_rad: pose.yaw_rad,
                is_door,
                is_open,
            })
        })
    }
}
