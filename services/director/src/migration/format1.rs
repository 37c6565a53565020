//! These types are the layouts of format 1. It is postcard, which has no tags: never add, remove or
//! reorder anything here.

use ring::digest::{SHA256, digest};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use std::collections::BTreeMap;
use throng_stored::Unreadable;

const FORMAT_VERSION: u8 = 1;
const STEP_VERSION: u32 = 1;

/// None if the bytes are empty, or of another format.
pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<Option<T>, Unreadable> {
    let body = bytes.strip_prefix(&[FORMAT_VERSION]);
    body.map(|body| postcard::from_bytes(body).or(Err(Unreadable::Corrupt)))
        .transpose()
}

/// The hash of a baked level that ends in `checksum`.
pub(crate) fn level_hash(checksum: &[u8]) -> u64 {
    let hash = digest(&SHA256, &[checksum, &STEP_VERSION.to_le_bytes()].concat());
    u64::from_le_bytes(*hash.as_ref().first_chunk().expect("a digest has 32 bytes"))
}

pub(crate) type Vector = [f64; 3];

#[derive(Deserialize)]
pub(crate) struct Record {
    pub(crate) state: State,
    pub(crate) login: u64,
    pub(crate) connection: u64,
    pub(crate) heard_at_us: u64,
    /// The move's number and the owner's clock.
    pub(crate) last_move: Option<(u32, u32)>,
    pub(crate) budget: Budget,
    pub(crate) forced_us: u64,
    pub(crate) hung_us: u64,
    /// Scheduled effects, each preceded by its time.
    pub(crate) effects: Vec<(u32, Effect)>,
    pub(crate) effect_deadlines_us: Vec<u64>,
    pub(crate) corrections: CorrectionState,
    pub(crate) world: u32,
    /// The hash of the level at the login, or at the last change of world.
    #[serde(with = "postcard::fixint::le")]
    pub(crate) level_hash: u64,
    pub(crate) appearance: Appearance,
    pub(crate) applied_commands: Vec<AppliedCommand>,
    pub(crate) triggers: Vec<u16>,
    pub(crate) suspicion_clear_at_us: u64,
    pub(crate) steering: Option<Steering>,
}

#[derive(Deserialize)]
pub(crate) struct State {
    pub(crate) feet: Vector,
    pub(crate) velocity: Vector,
    pub(crate) mode: Mode,
    pub(crate) footing_normal: Vector,
    pub(crate) contact_rise_m: f64,
    pub(crate) yaw: u16,
    pub(crate) time_us: u64,
    pub(crate) platform: Option<u16>,
    pub(crate) is_crouched: bool,
    pub(crate) profile: u8,
    pub(crate) cooldowns_us: [u32; 6],
    pub(crate) custom_memory: u64,
    pub(crate) effects_taken: u8,
    pub(crate) view_yaw: u16,
    pub(crate) held_flags: u8,
    pub(crate) jumps: u8,
    pub(crate) jump_hold_us: u32,
    /// Each influence, with the time that has elapsed.
    pub(crate) influences: Vec<(Influence, u32)>,
}

#[derive(Deserialize)]
pub(crate) enum Mode {
    Walking,
    Falling,
    Swimming,
    Flying,
    None,
    Custom(u8),
}

#[derive(Deserialize)]
pub(crate) enum Effect {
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
pub(crate) struct Influence {
    pub(crate) key: u32,
    pub(crate) duration_us: u32,
    pub(crate) kind: InfluenceKind,
}

#[derive(Deserialize)]
pub(crate) enum InfluenceKind {
    SpeedScale(f64),
    Force(Vector),
    Follow(Vector),
    Override { source: Source, priority: u8 },
    Add(Source),
    Clip(u8),
}

#[derive(Deserialize)]
pub(crate) enum Source {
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
pub(crate) struct Budget {
    pub(crate) balance_us: u32,
    pub(crate) filled_to_us: u64,
    pub(crate) credit_us: u32,
    pub(crate) credit_until_us: u64,
    pub(crate) absent_us: u64,
}

#[derive(Deserialize)]
pub(crate) struct CorrectionState {
    pub(crate) correction_id: u8,
    /// `pending` and `suspected` count from 0, in the order of [`throng_stored::Reason`].
    pub(crate) pending: Option<u8>,
    pub(crate) suspected: Option<u8>,
    pub(crate) is_ready: bool,
    /// These two flags are read past, since format 2 has no use for them.
    _must_correct: bool,
    _ignores_errors: bool,
    pub(crate) corrected_at_us: Option<u64>,
}

#[derive(Deserialize)]
pub(crate) struct Appearance {
    pub(crate) attributes: BTreeMap<String, String>,
    /// Numbered as [`throng_stored::Visibility`] is.
    pub(crate) visibility: u8,
    pub(crate) team: u32,
    pub(crate) is_npc: bool,
}

#[derive(Deserialize)]
pub(crate) struct AppliedCommand {
    #[serde(with = "postcard::fixint::le")]
    pub(crate) id: u64,
    pub(crate) unix_s: u32,
}

#[derive(Deserialize)]
pub(crate) struct Steering {
    pub(crate) goal: Goal,
    pub(crate) arrival_radius_m: f64,
    pub(crate) speed_m_s: f64,
}

#[derive(Deserialize)]
pub(crate) enum Goal {
    Waypoints { points: Vec<Vector>, is_loop: bool },
    Chase { character: u64, has_arrived: bool },
}

#[derive(Deserialize)]
pub(crate) struct Spawn {
    pub(crate) world: u32,
    pub(crate) feet: Option<Vector>,
    pub(crate) relocate: bool,
    pub(crate) profile: u8,
    pub(crate) appearance: Appearance,
}

pub(crate) type Object = Vec<Phase>;

#[derive(Deserialize)]
pub(crate) struct Phase {
    pub(crate) from_us: u64,
    pub(crate) turn: u8,
    pub(crate) shape: Option<Shape>,
}

#[derive(Deserialize)]
pub(crate) enum Shape {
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
pub(crate) struct Block {
    pub(crate) centre: Vector,
    pub(crate) size: Vector,
    pub(crate) yaw_rad: f64,
}
