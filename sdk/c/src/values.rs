//! Defines the plain structs that cross the C interface. Their layout never changes.

use crate::status::{Failure, ThrongStatus};
use throng_client::{Bounds, DrawnObject, DrawnPose, Input, Ladder, Mode, PlatformPose, Vec3};

/// In `ThrongInput.flags`: jump, if the character can.
pub const THRONG_JUMP: u8 = 1;
/// In `ThrongInput.flags`: crouch for as long as it is set.
pub const THRONG_CROUCH: u8 = 2;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct ThrongVec3 {
    pub x: f64,
    pub y: f64,
    pub z: f64,
}

impl From<Vec3> for ThrongVec3 {
    fn from(Vec3 { x, y, z }: Vec3) -> Self {
        Self { x, y, z }
    }
}

impl From<ThrongVec3> for Vec3 {
    fn from(ThrongVec3 { x, y, z }: ThrongVec3) -> Self {
        Self { x, y, z }
    }
}

/// A box along the axes.
#[repr(C)]
pub struct ThrongBounds {
    pub min: ThrongVec3,
    pub max: ThrongVec3,
}

impl From<&Bounds> for ThrongBounds {
    fn from(bounds: &Bounds) -> Self {
        Self {
            min: bounds.min.into(),
            max: bounds.max.into(),
        }
    }
}

/// A box in which characters climb.
#[repr(C)]
pub struct ThrongLadder {
    pub bounds: ThrongBounds,
    /// Which way a climber faces: towards the wall.
    pub yaw_rad: f64,
}

impl From<&Ladder> for ThrongLadder {
    fn from(ladder: &Ladder) -> Self {
        Self {
            bounds: (&ladder.bounds).into(),
            yaw_rad: ladder.yaw_rad,
        }
    }
}

/// What the player wants during one frame. All zeros is standing still.
#[repr(C)]
pub struct ThrongInput {
    /// In world axes. Its length, up to 1, is the strength.
    pub direction: ThrongVec3,
    /// About +Y. Zero faces +Z, and a quarter turn +X.
    pub yaw_rad: f64,
    pub pitch_rad: f64,
    /// `THRONG_JUMP`, `THRONG_CROUCH`, and those from `throng_level_ability_flag`.
    pub flags: u8,
}

impl ThrongInput {
    pub(crate) fn checked(&self) -> Result<Input, Failure> {
        let direction = Vec3::from(self.direction);
        if !(direction.is_finite() && self.yaw_rad.is_finite() && self.pitch_rad.is_finite()) {
            return Err(
                ThrongStatus::InvalidArgument.because("input has a number that is not finite")
            );
        }
        Ok(Input::towards(direction)
            .looking(self.yaw_rad, self.pitch_rad)
            .with(self.flags, true))
    }
}

/// Later releases may add modes.
#[repr(i32)]
pub enum ThrongMode {
    Walking = 0,
    Falling = 1,
    Swimming = 2,
    Flying = 3,
    /// Nothing moves the character, as in a cutscene.
    None = 4,
    /// On a ladder.
    Climbing = 5,
}

impl From<Mode> for ThrongMode {
    fn from(mode: Mode) -> Self {
        match mode {
            Mode::Walking => Self::Walking,
            Mode::Falling => Self::Falling,
            Mode::Swimming => Self::Swimming,
            Mode::Flying => Self::Flying,
            Mode::Climbing => Self::Climbing,
            _ => Self::None,
        }
    }
}

/// A character as it should be drawn now. It is an upright capsule, unless `throng_client_body`
/// finds it. A body has the radius and the height of the sphere around it.
#[repr(C)]
pub struct ThrongPose {
    pub character: u64,
    /// The capsule's lowest point, or a body's centre.
    pub feet: ThrongVec3,
    /// In metres a second, and relative to its platform if it has one.
    pub velocity: ThrongVec3,
    pub yaw_rad: f64,
    pub radius_m: f64,
    pub height_m: f64,
    pub mode: ThrongMode,
    pub is_crouched: bool,
    /// The movement profile: 0 for none, and otherwise its place among the config file's profiles,
    /// in the order of their names.
    pub profile: u8,
}

impl From<DrawnPose> for ThrongPose {
    fn from(pose: DrawnPose) -> Self {
        let DrawnPose {
            character,
            feet,
            velocity,
            yaw_rad,
            radius_m,
            height_m,
            is_crouched,
            profile,
            ..
        } = pose;
        Self {
            character,
            feet: feet.into(),
            velocity: velocity.into(),
            yaw_rad,
            radius_m,
            height_m,
            mode: pose.mode.into(),
            is_crouched,
            profile,
        }
    }
}

/// What a character's animator needs besides its pose.
#[repr(C)]
pub struct ThrongAnimationState {
    /// How far up it looks, from minus to plus a quarter turn.
    pub pitch_rad: f64,
    /// How far into its animation it is. Zero if none has been set.
    pub animation_time_s: f64,
    /// The number that the game's backend has set. The player's own character has none.
    pub animation: u32,
}

impl From<DrawnPose> for ThrongAnimationState {
    fn from(pose: DrawnPose) -> Self {
        Self {
            pitch_rad: pose.pitch_rad,
            animation_time_s: pose.animation_time_s,
            animation: pose.animation,
        }
    }
}

/// Where to draw one of the level's platforms: turn its triangles about +Y, then add the pivot.
#[repr(C)]
pub struct ThrongPlatform {
    pub pivot: ThrongVec3,
    pub yaw_rad: f64,
}

impl From<PlatformPose> for ThrongPlatform {
    fn from(pose: PlatformPose) -> Self {
        Self {
            pivot: pose.pivot.into(),
            yaw_rad: pose.yaw_rad,
        }
    }
}

/// A door or a platform that the game's backend has set. It is an upright box, unless
/// `throng_client_object_deck` gives it a model.
#[repr(C)]
pub struct ThrongObject {
    pub centre: ThrongVec3,
    pub size: ThrongVec3,
    pub yaw_rad: f64,
    pub id: u32,
    pub is_door: bool,
    pub is_open: bool,
}

impl From<DrawnObject> for ThrongObject {
    fn from(
        DrawnObject {
            id,
            centre,
            size,
            yaw_rad,
            is_door,
            is_open,
            ..
        }: DrawnObject,
    ) -> Self {
        Self {
            centre: centre.into(),
            size: size.into(),
            yaw_rad,
            id,
            is_door,
            is_open,
        }
    }
}

/// Bytes that the library owns. A zero follows them, so text can be used as a C string. Text is
/// UTF-8.
#[repr(C)]
pub struct ThrongBytes {
    pub data: *const u8,
    pub length: usize,
}

impl ThrongBytes {
    pub(crate) fn copied_into(buffer: &mut Vec<u8>, bytes: &[u8]) -> Self {
        buffer.clear();
        buffer.extend(bytes.iter().chain(&[0]));
        Self {
            data: buffer.as_ptr(),
            length: bytes.len(),
        }
    }
}

/// A level that is being fetched. Once all bytes are there, it is being loaded.
#[repr(C)]
pub struct ThrongLevelProgress {
    pub level_hash: u64,
    pub received_bytes: u64,
    pub total_bytes: u64,
}

impl From<throng_client::LevelProgress> for ThrongLevelProgress {
    fn from(progress: throng_client::LevelProgress) -> Self {
        Self {
            level_hash: progress.level_hash,
            received_bytes: progress.received_bytes,
            total_bytes: progress.total_bytes,
        }
    }
}

/// How a session is going. The counts are since it began.
#[repr(C)]
pub struct ThrongStats {
    pub sent_bytes: u64,
    pub received_bytes: u64,
    /// Corrections of wrong predictions. Teleports and respawns do not count.
    pub corrections: u64,
    pub handoffs: u64,
    pub resumes: u64,
    /// As of the last ping, of which there is one every 5 s. Zero before the first.
    pub round_trip_us: u32,
    /// The share of the gateway's packets that were lost between the last two pings.
    pub loss: f32,
    /// The client is replacing its connection. The character goes on moving meanwhile.
    pub is_resuming: bool,
}
