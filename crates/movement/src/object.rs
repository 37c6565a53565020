//! Objects are the doors, platforms and triggers that a game sets while people play. Each change is
//! tied to a world time, so the owner and the authority apply it on the same move.

use crate::platform::{MAX_PLATFORMS, Mover};
use crate::{Bounds, Platform, PlatformError, PlatformPose, Vec3};
use serde::{Deserialize, Serialize};
use throng_collision::Mesh;

pub const MAX_OBJECT_ID: u16 = 2048;
/// Each object has this many platform numbers, which its successive shapes use in rotation.
const MAX_PHASES: u8 = 16;
const FORMAT_VERSION: u8 = 1;
/// How long a replaced shape is kept: longer than any move may trail the world's time.
const HISTORY_US: u64 = 6_000_000;

/// An upright box.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Block {
    pub centre: Vec3,
    pub size: Vec3,
    /// About +Y.
    pub yaw_rad: f64,
}

impl Block {
    pub fn bounds(&self) -> Bounds {
        let half_size = Vec3::splat(self.size.with_y(0.0).length()).with_y(self.size.y) / 2.0;
        Bounds::around([self.centre]).grown(half_size)
    }

    fn mesh(&self) -> Mesh {
        let mut mesh = Mesh::default();
        let turned = PlatformPose::new(Vec3::ZERO, self.yaw_rad);
        let side =
            |corner: usize| Vec3::from([0, 1, 2].map(|axis| (corner >> axis & 1) as f64 - 0.5));
        mesh.push_block(std::array::from_fn(|corner| {
            turned.to_world(side(corner) * self.size)
        }));
        mesh
    }
}

/// The path of a platform, with fields as in [`Platform`]. The path starts at the centre of the
/// platform's block.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Route {
    pub waypoints: Vec<Vec3>,
    pub speed_m_s: f64,
    pub pause_s: f64,
    pub is_loop: bool,
    pub turn_deg_s: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Shape {
    Door { block: Block, is_open: bool },
    Platform { block: Block, route: Route },
    Trigger(Block),
}

impl Shape {
    /// The shape's box, where it is first placed.
    pub fn block(&self) -> Block {
        let (Self::Door { block, .. } | Self::Platform { block, .. } | Self::Trigger(block)) = self;
        *block
    }

    /// The shape's collider, or none if characters pass through the shape.
    fn mover(&self) -> Option<Result<Mover, PlatformError>> {
        let Route {
            waypoints,
            speed_m_s,
            pause_s,
            is_loop,
            turn_deg_s,
        } = match self {
            Self::Door { is_open: false, .. } => Route::default(),
            Self::Platform { route, .. } => route.clone(),
            _ => return None,
        };
        let mesh = self.block().mesh();
        let waypoints = [vec![self.block().centre], waypoints].concat();
        Some(Mover::new(Platform {
            mesh,
            waypoints,
            speed_m_s,
            pause_s,
            is_loop,
            turn_deg_s,
            phase_s: 0.0,
        }))
    }

    pub fn check(&self) -> Result<(), PlatformError> {
        self.mover().transpose().map(drop)
    }
}

/// One shape of an object, or its absence, from a world time until the next phase.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Phase {
    pub from_us: u64,
    /// Which of the object's platform numbers this phase uses.
    pub turn: u8,
    pub shape: Option<Shape>,
}

/// One object's recent, current and scheduled shapes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Object {
    /// Earliest first.
    phases: Vec<Phase>,
}

impl Object {
    /// Gives the object `shape`, or none, from `from_us` on. Returns false if the object has
    /// changed so often lately that no platform number is free.
    #[doc(hidden)]
    pub fn change(&mut self, now_us: u64, from_us: u64, shape: Option<Shape>) -> bool {
        let turn = self
            .phases
            .last()
            .map_or(0, |last| (last.turn + 1) % MAX_PHASES);
        self.phases.retain(|phase| phase.from_us < from_us);
        let later_phases = self.phases.iter().skip(1);
        let expired = later_phases
            .take_while(|next| next.from_us + HISTORY_US < now_us)
            .count();
        self.phases.drain(..expired);
        let has_room = self.phases.iter().all(|phase| phase.turn != turn);
        if has_room {
            self.phases.push(Phase {
                from_us,
                turn,
                shape,
            });
        }
        has_room
    }

    pub fn shape_at(&self, time_us: u64) -> Option<&Shape> {
        self.phases
            .iter()
            .rfind(|phase| phase.from_us <= time_us)?
            .shape
            .as_ref()
    }

    /// The world time of its last change.
    #[doc(hidden)]
    pub fn changes_at_us(&self) -> u64 {
        self.phases.last().map_or(0, |last| last.from_us)
    }

    /// The world time of its first change after `time_us`.
    #[doc(hidden)]
    pub fn next_change_us(&self, time_us: u64) -> Option<u64> {
        self.phases
            .iter()
            .map(|phase| phase.from_us)
            .find(|&from_us| from_us > time_us)
    }

    #[doc(hidden)]
    pub fn without_triggers(mut self) -> Self {
        for phase in &mut self.phases {
            if matches!(phase.shape, Some(Shape::Trigger(_))) {
                phase.shape = None;
            }
        }
        self
    }

    #[doc(hidden)]
    pub fn encode(&self) -> Vec<u8> {
        postcard::to_stdvec(&(FORMAT_VERSION, self)).expect("a vector grows as needed")
    }

    #[doc(hidden)]
    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let object: Self = postcard::from_bytes(bytes.strip_prefix(&[FORMAT_VERSION])?).ok()?;
        Self::from_phases(object.phases)
    }

    #[doc(hidden)]
    pub fn phases(&self) -> &[Phase] {
        &self.phases
    }

    #[doc(hidden)]
    pub fn from_phases(phases: Vec<Phase>) -> Option<Self> {
        let is_valid = |phase: &Phase| phase.turn < MAX_PHASES;
        (phases.len() <= MAX_PHASES.into() && phases.iter().all(is_valid))
            .then_some(Self { phases })
    }

    /// A collider for each solid phase, with its platform number.
    pub(crate) fn movers(&self, id: u16) -> impl Iterator<Item = (u16, Mover)> {
        let ends_us = self
            .phases
            .iter()
            .skip(1)
            .map(|next| next.from_us)
            .chain([u64::MAX]);
        self.phases
            .iter()
            .zip(ends_us)
            .filter_map(move |(phase, until_us)| {
                let mover = phase.shape.as_ref()?.mover()?.ok()?;
                Some((
                    platforms_of(id).start + u16::from(phase.turn),
                    mover.during(phase.from_us..until_us),
                ))
            })
    }
}

/// The platform numbers of an object. They come after those of the level's own platforms.
pub(crate) fn platforms_of(id: u16) -> std::ops::Range<u16> {
    let first = MAX_PLATFORMS as u16 + id * u16::from(MAX_PHASES);
    first..first + u16::from(MAX_PHASES)
}

pub(crate) fn object_of(platform: u16) -> Option<u16> {
    Some(platform.checked_sub(MAX_PLATFORMS as u16)? / u16::from(MAX_PHASES))
}
