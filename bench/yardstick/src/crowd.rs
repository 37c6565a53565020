//! Models the `roam` workload: where bots go and who sees whom.

use crate::measure::Rng;
use rapier3d::math::Vector;
use std::f32::consts::PI;

pub const SPEED_M_S: f32 = 6.0;
pub const MOVE_HZ: usize = 30;
pub const TICK_HZ: usize = 20;
pub const VISIBLE: usize = 100;
pub const VIEW_M: f32 = 100.0;
/// Characters farther than this may be updated less often.
pub const NEAR_M: f32 = 50.0;
/// Each viewer's visible set is refreshed once in this many ticks; viewers take turns.
pub const REFRESH_TICKS: usize = 5;

pub struct Bot {
    pub position: Vector,
    pub heading: Vector,
    yaw: f32,
    turn_in_s: f32,
}

impl Bot {
    /// Eight bytes: x and z at 3 cm over 2 km, y at 3 cm over 128 m, yaw, ground speed, and
    /// vertical speed (zero here). A bot runs where it faces, so yaw and speed give its velocity.
    pub fn encode(&self) -> [u8; 8] {
        let field = |value: f32, limit: f32, bits: u32| {
            (((value + limit) / (2.0 * limit) * (1 << bits) as f32) as u64).min((1 << bits) - 1)
        };
        let bits = field(self.position.x, 1024.0, 16)
            | field(self.position.z, 1024.0, 16) << 16
            | field(self.position.y, 64.0, 12) << 32
            | field(self.yaw, PI, 8) << 44
            | field(SPEED_M_S, 16.0, 6) << 52
            | field(0.0, 16.0, 6) << 58;
        bits.to_le_bytes()
    }
}

pub struct Crowd {
    pub bots: Vec<Bot>,
    half_side_m: f32,
    rng: Rng,
}

impl Crowd {
    /// Scatters bots over a square sized so that each sees [`VISIBLE`] others, edges included.
    pub fn new(players: usize) -> Self {
        // The chance that two points in a unit square lie within `r` of each other.
        let chance = |r: f32| PI * r * r - 8.0 / 3.0 * r.powi(3) + r.powi(4) / 2.0;
        let side_m = (VIEW_M as u32..)
            .find(|&side| chance(VIEW_M / side as f32) * (players - 1) as f32 <= VISIBLE as f32)
            .expect("a large enough square exists");
        let half_side_m = side_m as f32 / 2.0;
        let mut rng = Rng(1);
        let bots = (0..players)
            .map(|_| Bot {
                position: Vector::new(rng.within(half_side_m), 0.0, rng.within(half_side_m)),
                heading: Vector::ZERO,
                yaw: 0.0,
                turn_in_s: 0.0,
            })
            .collect();
        Self {
            bots,
            half_side_m,
            rng,
        }
    }

    /// Turns each bot every 1 to 3 s, and back when it leaves the square.
    pub fn steer(&mut self, dt: f32) {
        for bot in &mut self.bots {
            bot.turn_in_s -= dt;
            if bot.turn_in_s <= 0.0 {
                bot.turn_in_s = self.rng.range(1.0, 3.0);
                bot.yaw = self.rng.within(PI);
                bot.heading = Vector::new(bot.yaw.sin(), 0.0, bot.yaw.cos());
            }
            for axis in [0, 2] {
                let at = bot.position[axis];
                if at.abs() > self.half_side_m && at * bot.heading[axis] > 0.0 {
                    bot.heading[axis] = -bot.heading[axis];
                    bot.yaw = bot.heading.x.atan2(bot.heading.z);
                }
            }
        }
    }

    /// One zone tick of movement on a plane, for measurements that leave physics out.
    pub fn glide(&mut self) {
        let dt = 1.0 / TICK_HZ as f32;
        self.steer(dt);
        for bot in &mut self.bots {
            bot.position += bot.heading * SPEED_M_S * dt;
        }
    }
}

/// A uniform grid on the ground plane, rebuilt every tick.
pub struct Grid {
    cells: Vec<Vec<(u32, Vector)>>,
    side: usize,
    half_side_m: f32,
}

impl Grid {
    const CELL_M: f32 = VIEW_M / 2.0;

    pub fn new(crowd: &Crowd) -> Self {
        let side = (2.0 * crowd.half_side_m / Self::CELL_M) as usize + 1;
        Self {
            cells: vec![Vec::new(); side * side],
            side,
            half_side_m: crowd.half_side_m,
        }
    }

    fn index(&self, coordinate: f32) -> usize {
        (((coordinate + self.half_side_m) / Self::CELL_M) as usize).min(self.side - 1)
    }

    pub fn rebuild(&mut self, crowd: &Crowd) {
        for cell in &mut self.cells {
            cell.clear();
        }
        for (id, bot) in crowd.bots.iter().enumerate() {
            let cell = self.index(bot.position.z) * self.side + self.index(bot.position.x);
            self.cells[cell].push((id as u32, bot.position));
        }
    }

    /// Fills `ids` with the bots in view of `eye`, the viewer included.
    pub fn visible(&self, eye: Vector, ids: &mut Vec<u32>) {
        ids.clear();
        let left = self.index(eye.x - VIEW_M);
        let right = self.index(eye.x + VIEW_M);
        for row in self.index(eye.z - VIEW_M)..=self.index(eye.z + VIEW_M) {
            for cell in &self.cells[row * self.side..][left..=right] {
                let in_view = cell
                    .iter()
                    .filter(|(_, at)| at.distance_squared(eye) <= VIEW_M * VIEW_M);
                ids.extend(in_view.map(|&(id, _)| id));
            }
        }
    }
}

/// The viewers whose visible set is due on `tick`.
pub fn due(tick: usize, players: usize) -> impl Iterator<Item = usize> {
    (tick % REFRESH_TICKS..players).step_by(REFRESH_TICKS)
}

/// The ids that entered (`true`) and left (`false`) a sorted visible set.
pub fn changes<'a>(old: &'a [u32], new: &'a [u32]) -> impl Iterator<Item = (u32, bool)> + 'a {
    let only_in = |these: &'a [u32], others: &'a [u32], entered| {
        these
            .iter()
            .filter(move |id| others.binary_search(id).is_err())
            .map(move |&id| (id, entered))
    };
    only_in(new, old, true).chain(only_in(old, new, false))
}
