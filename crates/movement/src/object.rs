//! Objects are the doors, platforms and triggers that a game sets while people play. Each change is
//! tied to a world time, so the owner and the authority apply it on the same move.

use crate::course::Course;
use crate::deck::Decks;
use crate::object_table::ground_of;
use crate::platform::{MAX_PLATFORMS, Mover};
use crate::{Bounds, Helm, Platform, PlatformError, PlatformPose, Vec3};
use serde::{Deserialize, Serialize};
use throng_collision::Mesh;
use throng_grid::Rect;

pub const MAX_OBJECT_ID: u32 = 1_000_000;
/// Each object has this many platform numbers, which its successive shapes use in rotation.
const MAX_PHASES: u8 = 16;
/// The most helms that a course keeps: twenty a second over its history and the usual lead.
pub const MAX_HELMS: usize = 140;
const FORMAT_VERSION: u8 = 1;
/// Covers the rounding of a collider's corners.
const REACH_SLACK_M: f64 = 0.01;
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

    /// Where the block is at `time_us`, if `mover` moves it.
    pub(crate) fn pose_on(&self, mover: Option<&Mover>, time_us: u64) -> PlatformPose {
        let unmoved = PlatformPose::new(self.centre, 0.0);
        let moved = mover.map_or(unmoved, |mover| mover.pose(time_us));
        if mover.is_some_and(|mover| mover.start_yaw_rad.is_some()) {
            return moved;
        }
        PlatformPose::new(moved.pivot, moved.yaw_rad + self.yaw_rad)
    }

    fn mesh(&self, yaw_rad: f64) -> Mesh {
        let mut mesh = Mesh::default();
        let turned = PlatformPose::new(Vec3::ZERO, yaw_rad);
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
    /// The platform stays at its last waypoint.
    pub is_one_way: bool,
    /// A steered platform has these, and none of the rest.
    pub course: Vec<Helm>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Shape {
    Door {
        block: Block,
        is_open: bool,
    },
    Platform {
        block: Block,
        route: Route,
        /// One of [`crate::World::deck_names`]. That model takes the place of the block's box.
        deck: Option<String>,
    },
    Trigger(Block),
}

impl Shape {
    /// The shape's box, where it is first placed.
    pub fn block(&self) -> Block {
        let (Self::Door { block, .. } | Self::Platform { block, .. } | Self::Trigger(block)) = self;
        *block
    }

    pub(crate) fn is_trigger(&self) -> bool {
        matches!(self, Self::Trigger(_))
    }

    /// The ground that the shape may ever cover. It holds the `range` of the shape's collider at
    /// any yaw, which keeps the step's results from depending on what its cache has listed.
    pub(crate) fn reach(&self) -> Rect {
        let Block { centre, size, .. } = self.block();
        let mut centres = Rect::at([centre.x, centre.z]);
        if let Self::Platform { route, .. } = self {
            for point in &route.waypoints {
                centres = centres.union(Rect::at([point.x, point.z]));
            }
        }
        if let Some(course) = self.course() {
            centres = ground_of(&course.range());
        }
        centres.grown((size.x + size.z) / 2.0 + REACH_SLACK_M)
    }

    fn course(&self) -> Option<Course> {
        match self {
            Self::Platform { block, route, .. } => Course::new(*block, &route.course),
            _ => None,
        }
    }

    /// The shape's collider, or none if characters pass through the shape. A platform whose deck
    /// is not among `decks` is its box.
    fn mover(&self, decks: &Decks) -> Option<Result<Mover, PlatformError>> {
        let (route, deck) = match self {
            Self::Door { is_open: false, .. } => (&Route::default(), None),
            Self::Platform { route, deck, .. } => (route, deck.as_deref()),
            _ => return None,
        };
        let block = self.block();
        let course = self.course();
        let start_yaw_rad = (deck.is_some() || course.is_some()).then_some(block.yaw_rad);
        let platform = Platform {
            mesh: block.mesh(block.yaw_rad - start_yaw_rad.unwrap_or(0.0)),
            waypoints: [&[block.centre], &route.waypoints[..]].concat(),
            speed_m_s: route.speed_m_s,
            pause_s: route.pause_s,
            is_loop: route.is_loop,
            turn_deg_s: route.turn_deg_s,
            phase_s: 0.0,
        };
        let deck = deck.and_then(|name| decks.get(name)).cloned();
        Some(Mover::with_shape(platform, deck).map(|mut mover| {
            mover.start_yaw_rad = start_yaw_rad;
            if route.is_one_way {
                mover.stop_after(route.waypoints.len());
            }
            if let Some(course) = course {
                mover.follow(course);
            }
            mover
        }))
    }

    pub fn check(&self) -> Result<(), PlatformError> {
        self.mover(&Decks::default()).transpose().map(drop)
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
        self.keep_phases(now_us, from_us);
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

    /// Drops the phases that are long over, and those that would begin at `until_us` or later.
    fn keep_phases(&mut self, now_us: u64, until_us: u64) {
        self.phases.retain(|phase| phase.from_us < until_us);
        let later_phases = self.phases.iter().skip(1);
        let expired = later_phases
            .take_while(|next| next.from_us + HISTORY_US < now_us)
            .count();
        self.phases.drain(..expired);
    }

    /// Whether the object is a steered platform just before `time_us`.
    #[doc(hidden)]
    pub fn is_steered_before(&self, time_us: u64) -> bool {
        let shape = self.shape_at(time_us.saturating_sub(1));
        matches!(shape, Some(Shape::Platform { route, .. }) if !route.course.is_empty())
    }

    /// Gives a steered platform another `helm` from `from_us` on. It stays in its phase, and so
    /// keeps its platform number. Returns false if it has had too many helms lately.
    #[doc(hidden)]
    pub fn steer(&mut self, now_us: u64, from_us: u64, helm: Helm) -> bool {
        self.keep_phases(now_us, from_us);
        let Some(phase) = self.phases.last_mut() else {
            return false;
        };
        let course = phase.shape.as_ref().and_then(Shape::course);
        let (Some(course), Some(Shape::Platform { block, route, .. })) = (course, &mut phase.shape)
        else {
            return false;
        };
        let keep_from_us = now_us.saturating_sub(HISTORY_US + phase.from_us);
        (*block, route.course) =
            course.steered(*block, keep_from_us, from_us - phase.from_us, helm);
        route.course.len() <= MAX_HELMS
    }

    /// Whether this is a later version of `earlier`, which has only been steered on since.
    #[doc(hidden)]
    pub fn continues_course_of(&self, earlier: &Self) -> bool {
        let last_start_us = |object: &Self| object.phases.last().map(|last| last.from_us);
        self.is_steered_before(u64::MAX) && last_start_us(self) == last_start_us(earlier)
    }

    pub fn shape_at(&self, time_us: u64) -> Option<&Shape> {
        self.phase_at(time_us)?.shape.as_ref()
    }

    pub(crate) fn phase_at(&self, time_us: u64) -> Option<&Phase> {
        self.phases.iter().rfind(|phase| phase.from_us <= time_us)
    }

    /// Where the object is at `time_us`. A platform's block is turned by its own yaw, and then by
    /// that of its route.
    #[doc(hidden)]
    pub fn pose_at(&self, time_us: u64) -> Option<PlatformPose> {
        let phase = self.phase_at(time_us)?;
        let shape = phase.shape.as_ref()?;
        let mover = shape.mover(&Decks::default()).and_then(Result::ok);
        let mover = mover.map(|mover| mover.during(phase.from_us..u64::MAX));
        Some(shape.block().pose_on(mover.as_ref(), time_us))
    }

    /// The ground that its shapes, recent and to come, may cover. None if it has none.
    #[doc(hidden)]
    pub fn reach(&self) -> Option<Rect> {
        self.reach_of(|_| true)
    }

    pub(crate) fn reach_of(&self, counts: impl Fn(&Shape) -> bool) -> Option<Rect> {
        let shapes = self.phases.iter().filter_map(|phase| phase.shape.as_ref());
        shapes
            .filter(|shape| counts(shape))
            .map(Shape::reach)
            .reduce(Rect::union)
    }

    /// The world time of its last change.
    #[doc(hidden)]
    pub fn changes_at_us(&self) -> u64 {
        self.phases.last().map_or(0, |last| {
            let course = last.shape.as_ref().and_then(Shape::course);
            let later_us = course.map_or(0, |course| course.last_helm_us());
            last.from_us.saturating_add(later_us)
        })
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
    pub(crate) fn movers(&self, id: u32, decks: &Decks) -> impl Iterator<Item = (u32, Mover)> {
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
                let mover = phase.shape.as_ref()?.mover(decks)?.ok()?;
                let platform =
                    MAX_PLATFORMS as u32 + id * u32::from(MAX_PHASES) + u32::from(phase.turn);
                Some((platform, mover.during(phase.from_us..until_us)))
            })
    }
}

/// The object that has this platform number. Those of objects come after the level's own.
pub fn object_of(platform: u32) -> Option<u32> {
    Some(platform.checked_sub(MAX_PLATFORMS as u32)? / u32::from(MAX_PHASES))
}
