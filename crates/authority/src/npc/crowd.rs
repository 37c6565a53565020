//! A `Crowd` indexes the characters in and around a zone, for its NPCs to avoid, notice and share a
//! target with.

use rustc_hash::FxHashMap;
use std::cell::RefCell;
use throng_domain::{CharacterId, Duration, WorldTime};
use throng_grid::{Point, PointGrid};
use throng_movement::{Rect, Vec3};
use throng_navigation::{Clearance, Disc, Vec2, ground, raised};
use throng_protocol::{Appearance, Pose, Visibility};

const NPC_CELL_CM: f32 = 400.0;
const PLAYER_CELL_CM: f32 = 1600.0;
/// Just under the time between two moves of an NPC, so that each move has a newer crowd.
const FRESH_FOR: Duration = Duration::from_millis(75);
/// A neighbour's pose is extrapolated by up to this.
const MAX_GUESS_S: f64 = 0.2;

/// Whom an NPC chases, as far as the zone knows.
#[derive(Clone, Copy, PartialEq)]
pub enum Chasing {
    Nobody,
    Character(CharacterId),
    /// It is a ghost.
    Unknown,
}

#[derive(Clone, Copy)]
pub struct Neighbour {
    pub(super) disc: Disc,
    pub(super) y: f64,
    time_us: u64,
    /// Only this team sees it.
    only_for_team: Option<u32>,
}

impl Neighbour {
    pub fn new(id: CharacterId, pose: &Pose, radius_m: f64) -> Self {
        let feet = pose.feet();
        Self {
            disc: Disc {
                id: id.0,
                centre: ground(feet),
                velocity: ground(pose.velocity()),
                radius_m,
            },
            y: feet.y,
            time_us: pose.stamp.time_us(),
            only_for_team: None,
        }
    }

    /// None for a player whom nobody sees. An NPC that stepped aside would give it away.
    pub fn seen_as(self, appearance: &Appearance) -> Option<Self> {
        let is_for_team = appearance.visibility == Visibility::Team;
        appearance.is_visible_to(appearance.team).then_some(Self {
            only_for_team: is_for_team.then_some(appearance.team),
            ..self
        })
    }

    /// Where it is at `time_us`, since zones move their NPCs at different times.
    pub(super) fn disc_at(&self, time_us: u64) -> Disc {
        let later_s = time_us.wrapping_sub(self.time_us).cast_signed() as f64 / 1e6;
        let stride = self.disc.velocity * later_s.clamp(-MAX_GUESS_S, MAX_GUESS_S);
        Disc {
            centre: self.disc.centre + stride,
            ..self.disc
        }
    }

    pub(super) fn id(&self) -> CharacterId {
        CharacterId(self.disc.id)
    }

    pub(super) fn feet(&self) -> Vec3 {
        raised(self.disc.centre, self.y)
    }

    fn point(&self) -> Point {
        centimetres(self.feet())
    }
}

fn centimetres(point: Vec3) -> Point {
    (point * 100.0).as_vec3().to_array()
}

struct Group {
    members: Vec<Neighbour>,
    grid: PointGrid,
}

impl Group {
    fn new(area: Rect, cell_cm: f32) -> Self {
        let corner_cm = area.min.map(|axis| axis as f32 * 100.0);
        let side_cm = (area.max[0] - area.min[0]) as f32 * 100.0;
        Self {
            members: Vec::new(),
            grid: PointGrid::new(corner_cm, side_cm, cell_cm),
        }
    }

    fn index(&mut self) {
        self.grid
            .rebuild(self.members.iter().map(Neighbour::point).zip(0..));
    }

    fn within(&self, centre: Vec3, radius_m: f64, mut visit: impl FnMut(&Neighbour)) {
        if !self.members.is_empty() {
            let radius_cm = radius_m as f32 * 100.0;
            self.grid
                .within(centimetres(centre), radius_cm, |index, _| {
                    visit(&self.members[index as usize]);
                });
        }
    }
}

pub(super) type Places = FxHashMap<CharacterId, Vec2>;

/// What `packs.rs` has worked out for those who chase one target.
#[derive(Default)]
pub(super) struct Packs {
    /// By the target, and the bits of the first ring's radius.
    pub(super) places: FxHashMap<(CharacterId, u64), Places>,
    /// For each target, with where it stood and until when that holds.
    pub(super) clearances: FxHashMap<CharacterId, (Clearance, Vec3, WorldTime)>,
}

impl Packs {
    /// Call it when the characters have moved.
    fn clear(&mut self, now: WorldTime) {
        self.places.clear();
        self.clearances.retain(|_, (_, _, until)| now < *until);
    }
}

pub struct Crowd {
    npcs: Group,
    players: Group,
    stale_at: WorldTime,
    pub(super) packs: RefCell<Packs>,
}

impl Default for Crowd {
    fn default() -> Self {
        Self::new(Rect::default())
    }
}

impl Crowd {
    /// The square `area` should hold most of the characters.
    pub fn new(area: Rect) -> Self {
        Self {
            npcs: Group::new(area, NPC_CELL_CM),
            players: Group::new(area, PLAYER_CELL_CM),
            stale_at: WorldTime::ZERO,
            packs: RefCell::default(),
        }
    }

    pub fn is_fresh(&self, now: WorldTime) -> bool {
        now < self.stale_at
    }

    /// Replaces everyone. Each comes with whether it is an NPC.
    pub fn refill(&mut self, now: WorldTime, everyone: impl Iterator<Item = (Neighbour, bool)>) {
        self.stale_at = now + FRESH_FOR;
        self.npcs.members.clear();
        self.players.members.clear();
        self.packs.get_mut().clear(now);
        for (neighbour, is_npc) in everyone {
            if is_npc {
                self.npcs.members.push(neighbour);
            } else {
                self.players.members.push(neighbour);
            }
        }
        for group in [&mut self.npcs, &mut self.players] {
            if !group.members.is_empty() {
                group.index();
            }
        }
    }

    pub(super) fn npcs_within(&self, centre: Vec3, radius_m: f64, visit: impl FnMut(&Neighbour)) {
        self.npcs.within(centre, radius_m, visit);
    }

    /// Visits those that `team` can see.
    pub(super) fn players_within(
        &self,
        centre: Vec3,
        radius_m: f64,
        team: u32,
        mut visit: impl FnMut(&Neighbour),
    ) {
        self.players.within(centre, radius_m, |player| {
            if player.only_for_team.is_none_or(|only| only == team) {
                visit(player);
            }
        });
    }
}
