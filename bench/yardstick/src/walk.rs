//! Walks a crowd over a level with a given controller, timing its moves and auditing the result.

use crate::crowd::{Crowd, MOVE_HZ, SPEED_M_S};
use crate::distance;
use crate::level::{Level, STEP_M, swept_bounds};
use crate::measure::Meter;
use rapier3d::math::Vector;
use rapier3d::parry::bounding_volume::BoundingVolume;

pub const DT_S: f32 = 1.0 / MOVE_HZ as f32;
pub const GRAVITY_M_S2: f32 = 9.81;
/// Roughly how many positions are audited in one walk.
const AUDITS: usize = 20_000;

/// One character's controller and whatever it keeps between moves.
pub trait Controller: Clone {
    /// Returns the capsule's centre after trying to move by the horizontal `stride`.
    fn advance(&mut self, level: &Level, centre: Vector, stride: Vector) -> Vector;
}

/// Returns the microseconds that a move takes. Every character makes one move per frame, so each
/// move finds its data as cold as in a zone.
pub fn run(level: &Level, players: usize, moves: usize, controller: impl Controller) -> f64 {
    let mut crowd = Crowd::new(players);
    for bot in &mut crowd.bots {
        bot.position = level.drop_at(bot.position.x, bot.position.z);
    }
    let mut controllers = vec![controller; players];
    let frames = moves / players;
    let mut meter = Meter::default();
    let mut travelled_m = 0.0;
    let mut gaps_m = Vec::new();
    for frame in 0..frames {
        crowd.steer(DT_S);
        let before: Vec<_> = crowd.bots.iter().map(|bot| bot.position).collect();
        meter.time(|| {
            for (bot, controller) in crowd.bots.iter_mut().zip(&mut controllers) {
                bot.position =
                    controller.advance(level, bot.position, bot.heading * SPEED_M_S * DT_S);
            }
        });
        for (bot, before) in crowd.bots.iter().zip(before) {
            travelled_m += f64::from((bot.position - before).with_y(0.0).length());
        }
        if (frame + 1) % moves.div_ceil(AUDITS) == 0 {
            gaps_m.extend(crowd.bots.iter().map(|bot| gap_m(level, bot.position)));
        }
    }

    let moves = frames * players;
    let percent = |test: fn(f64) -> bool| {
        100.0 * gaps_m.iter().filter(|&&gap| test(gap)).count() as f64 / gaps_m.len() as f64
    };
    let speed_m_s = travelled_m / moves as f64 * MOVE_HZ as f64;
    let on_ground = percent(|gap| gap < 0.1);
    assert!(
        speed_m_s > 3.0 && on_ground > 80.0,
        "not a walk: {speed_m_s} m/s, {on_ground}% on ground"
    );
    assert!(
        crowd
            .bots
            .iter()
            .all(|bot| level.has_ground_below(bot.position)),
        "a bot fell through"
    );
    meter.us_per(moves)
}

/// Distance from the capsule to the level, negative when it has sunk in, and at most [`STEP_M`].
pub fn gap_m(level: &Level, centre: Vector) -> f64 {
    let mut gap = f64::from(STEP_M);
    level.triangles(
        &swept_bounds(centre, Vector::ZERO).loosened(STEP_M),
        |corners| {
            gap = gap.min(distance::gap_m(corners, centre));
        },
    );
    gap
}
