//! The layouts of format 1. They are postcard, which has no tags: never add, remove or reorder anything here.

use ring::digest::{SHA256, digest};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use std::collections::BTreeMap;
use throng_rpc::stored::Unreadable;

const FORMAT_VERSION: u8 = 1;
const STEP_VERSION: u32 = 1;

/// None if it is empty, or of another format.
pub(super) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<Option<T>, Unreadable> {
    let body = bytes.strip_prefix(&[FORMAT_VERSION]);
    body.map(|body| postcard::from_bytes(body).or(Err(Unreadable::Corrupt)))
        .transpose()
}

/// The hash of a baked level that ends in `checksum`.
pub(super) fn level_hash(checksum: &[u8]) -> u64 {
    let hash = digest(&SHA256, &[checksum, &STEP_VERSION.to_le_bytes()].concat());
    u64::from_le_bytes(*hash.as_ref().first_chunk().expect("a digest has 32 bytes"))
}

pub(super) type Vector = [f64; 3];

#[derive(Deserialize)]
pub(super) struct Record {
    pub(super) state: State,
    pub(super) login: u64,
    pub(super) connection: u64,
    pub(super) heard_at_us: u64,
    /// Its number and the owner's clock.
    pub(super) last_move: Option<(u32, u32)>,
    pub(super) budget: Budget,
    pub(super) forced_us: u64,
    pub(super) hung_us: u64,
    /// Each after its time.
    pub(super) effects: Vec<(u32, Effect)>,
    pub(super) effect_deadlines_us: Vec<u64>,
    pub(super) verdicts: Verdicts,
    pub(super) world: u32,
    /// Of the level at its login, or at its last change of world.
    #[serde(with = "postcard::fixint::le")]
    pub(super) level_hash: u64,
    pub(super) appearance: Appearance,
    pub(super) errands: Vec<Errand>,
    pub(super) triggers: Vec<u16>,
    pub(super) conduct_clear_at_us: u64,
    pub(super) course: Option<Course>,
}

#[derive(Deserialize)]
pub(super) struct State {
    pub(super) feet: Vector,
    pub(super) velocity: Vector,
    pub(super) mode: Mode,
    pub(super) footing_normal: Vector,
    pub(super) contact_rise_m: f64,
    pub(super) yaw: u16,
    pub(super) time_us: u64,
    pub(super) platform: Option<u16>,
    pub(super) is_crouched: bool,
    pub(super) profile: u8,
    pub(super) cooldowns_us: [u32; 6],
    pub(super) custom_memory: u64,
    pub(super) effects_taken: u8,
    pub(super) view_yaw: u16,
    pub(super) held_flags: u8,
    pub(super) jumps: u8,
    pub(super) jump_hold_us: u32,
    /// Each with the time that has elapsed.
    pub(super) influences: Vec<(Influence, u32)>,
}

#[derive(Deserialize)]
pub(super) enum Mode {
    Walking,
    Falling,
    Swimming,
    Flying,
    None,
    Custom(u8),
}

#[derive(Deserialize)]
pub(super) enum Effect {
    Impulse(Vector),
    Force(Vector),
    Launch {
        velocity: Vector,
        replaces_horizontal: bool,
        replaces_vertical: bool,
    },
    RequestVelocity {
        velocity: Vector,
        is_immediate: bool,
    },
    SetMode(Mode),
    SetProfile(u8),
    Begin(Influence),
    Cancel(u32),
}

#[derive(Deserialize)]
pub(super) struct Influence {
    pub(super) key: u32,
    pub(super) duration_us: u32,
    pub(super) kind: InfluenceKind,
}

#[derive(Deserialize)]
pub(super) enum InfluenceKind {
    SpeedScale(f64),
    Force(Vector),
    Follow(Vector),
    Override { source: Source, priority: u8 },
    Add(Source),
    Clip(u8),
}

#[derive(Deserialize)]
pub(super) enum Source {
    Constant(Vector),
    Radial {
        centre: Vector,
        radius_m: f64,
        speed_m_s: f64,
    },
    MoveTo(Vector),
    JumpArc {
        offset: Vector,
        height_m: f64,
    },
}

#[derive(Deserialize)]
pub(super) struct Budget {
    pub(super) balance_us: u32,
    pub(super) filled_to_us: u64,
    pub(super) credit_us: u32,
    pub(super) credit_until_us: u64,
    pub(super) absent_us: u64,
}

#[derive(Deserialize)]
pub(super) struct Verdicts {
    pub(super) correction_id: u8,
    /// This and the next count from 0, in the order of [`throng_rpc::stored::Reason`].
    pub(super) pending: Option<u8>,
    pub(super) suspected: Option<u8>,
    pub(super) is_ready: bool,
    pub(super) must_correct: bool,
    pub(super) ignores_errors: bool,
    pub(super) corrected_at_us: Option<u64>,
}

#[derive(Deserialize)]
pub(super) struct Appearance {
    pub(super) attributes: BTreeMap<String, String>,
    /// Numbered as [`throng_rpc::stored::Visibility`] is.
    pub(super) visibility: u8,
    pub(super) team: u32,
    pub(super) is_npc: bool,
}

#[derive(Deserialize)]
pub(super) struct Errand {
    #[serde(with = "postcard::fixint::le")]
    pub(super) id: u64,
    pub(super) unix_s: u32,
}

#[derive(Deserialize)]
pub(super) struct Course {
    pub(super) goal: Goal,
    pub(super) arrival_radius_m: f64,
    pub(super) speed_m_s: f64,
}

#[derive(Deserialize)]
pub(super) enum Goal {
    Waypoints { points: Vec<Vector>, is_loop: bool },
    Chase { character: u64, has_arrived: bool },
}

#[derive(Deserialize)]
pub(super) struct Arrival {
    pub(super) world: u32,
    pub(super) feet: Option<Vector>,
    pub(super) relocate: bool,
    pub(super) profile: u8,
    pub(super) appearance: Appearance,
}

pub(super) type Object = Vec<Phase>;

#[derive(Deserialize)]
pub(super) struct Phase {
    pub(super) from_us: u64,
    pub(super) turn: u8,
    pub(super) shape: Option<Shape>,
}

#[derive(Deserialize)]
pub(super) enum Shape {
    Door {
        block: Block,
        is_open: bool,
    },
    Platform {
        block: Block,
        waypoints: Vec<Vector>,
        speed_m_s: f64,
        pause_s: f64,
        is_loop: bool,
        turn_deg_s: f64,
    },
    Trigger(Block),
}

#[derive(Deserialize)]
pub(super) struct Block {
    pub(super) centre: Vector,
    pub(super) size: Vector,
    pub(super) yaw_rad: f64,
}
