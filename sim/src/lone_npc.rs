//! Walks one NPC on the real step, with no cluster around it, to check that a path can be followed.

use crate::nodes::host::NAVIGATOR;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use std::sync::Arc;
use throng_authority::{
    Character, CharacterCommand, Crowd, Goal, InputTime, MoveStats, SpawnOptions, Steering,
    Surroundings,
};
use throng_domain::{CharacterId, Duration, EventKind, LoginId, WorldTime};
use throng_movement::{Bounds, Cache, Rect, Vec3, World, standing_spot};
use throng_navigation::PathJob;
use throng_protocol::Appearance;

/// As often as a zone moves an NPC that a player can see.
const MOVE_PERIOD: Duration = Duration::from_millis(100);

pub struct Walk {
    /// The feet after each move.
    pub trail: Vec<Vec3>,
    /// The arrival, the block or the respawn that ended it. None if its time ran out.
    pub ending: Option<EventKind>,
}

impl Walk {
    pub fn has_arrived(&self) -> bool {
        matches!(self.ending, Some(EventKind::Arrived { .. }))
    }

    pub fn end(&self) -> Vec3 {
        self.trail[self.trail.len() - 1]
    }
}

/// Steers an NPC from `from` to the destination `to`, for up to `seconds`.
pub fn walk_alone(world: &Arc<World>, from: Vec3, to: Vec3, seconds: f64) -> Walk {
    let spawn = SpawnOptions {
        feet: Some(from),
        appearance: Appearance {
            is_npc: true,
            ..Appearance::default()
        },
        ..SpawnOptions::default()
    };
    let mut now = WorldTime::ZERO;
    let login = LoginId::default();
    let mut npc = Character::attach(
        world,
        CharacterId(1),
        login,
        &[],
        &spawn.encode(world.names()).concat(),
        now,
    )
    .unwrap();
    let steer = CharacterCommand::Steer(Some(Steering {
        goal: Goal::Destination(to),
        arrival_radius_m: 0.5,
        speed_m_s: f64::INFINITY,
        ..Steering::default()
    }));
    let time = InputTime {
        session_time: Duration::ZERO,
        now,
        answer_delay: Duration::ZERO,
    };
    let stats = &mut MoveStats::default();
    npc.apply_command(world, &steer, time, stats).unwrap();

    let crowd = Crowd::default();
    let mut walk = Walk {
        trail: vec![from],
        ending: None,
    };
    while walk.ending.is_none() && now < WorldTime::ZERO + Duration::from_secs_f64(seconds) {
        now += MOVE_PERIOD;
        npc.move_npc(world, now, Surroundings::nobody(&crowd), stats);
        if let Some(request) = npc.take_path_request() {
            let job = PathJob {
                world: world.clone(),
                time_us: now.as_micros(),
                request,
            };
            job.run(&NAVIGATOR);
        }
        walk.trail.push(npc.state().feet);
        let mut events = npc.take_events().into_iter().map(|(event, _)| event);
        walk.ending = events.find(|it| !matches!(it, EventKind::Joined | EventKind::Landed { .. }));
    }
    walk
}

/// Seeded pairs of places within `area` at which the real step lets a character stand, on any floor.
pub fn random_pairs(world: &World, area: Rect, count: usize, seed: u64) -> Vec<[Vec3; 2]> {
    let mut rng = StdRng::seed_from_u64(seed);
    let Bounds { min, max } = world.bounds();
    let mut cache = Cache::default();
    let mut place = || loop {
        let [x, z] = [0, 1].map(|axis| rng.random_range(area.min[axis]..area.max[axis]));
        let y = rng.random_range(min.y..max.y + 1.0);
        if let Some(feet) = standing_spot(world, &mut cache, Vec3::new(x, y, z), y - min.y + 1.0) {
            return feet;
        }
    };
    (0..count).map(|_| [place(), place()]).collect()
}
