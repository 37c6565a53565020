//! The backend spawns NPCs that stand, walk, hunt or besiege.

use super::BATCH;
use super::spawner::Spawner;
use crate::behaviour::area::Area;
use crate::behaviour::roamer::Roamer;
use crate::behaviour::scenario::Scenario;
use crate::behaviour::siege::{self, Army};
use crate::ids::NPC_OFFSET;
use crate::options::Options;
use crate::retry::retry_while_unavailable;
use anyhow::Context;
use throng_movement::World;
use throng_rpc::v1::{Npc, SteerRequest, Steering, Vector3, Wander, WorldInfo};
use tonic::Status;

const WAYPOINTS: usize = 4;
const WALK_M_S: f64 = siege::MARCH_M_S;
const HUNT_M_S: f64 = 5.0;
const TERRITORY_M: f64 = 15.0;
const SENSE_M: f64 = 10.0;
const LEASH_M: f64 = 30.0;

/// An NPC that is to be spawned.
struct PlannedNpc {
    npc: Npc,
    waypoints: Vec<Vector3>,
    habit: Habit,
}

#[derive(Clone, Copy)]
enum Habit {
    Stands,
    Walks,
    /// It wanders, and chases the bots that it notices within this distance.
    Hunts(f64),
}

impl PlannedNpc {
    /// The NPC starts at the first waypoint.
    fn new(character_id: u64, waypoints: Vec<Vector3>, habit: Habit) -> Self {
        let npc = Npc {
            character_id,
            position: Some(waypoints[0]),
            attributes: [("name".into(), "Wolf".into())].into(),
            ..Npc::default()
        };
        Self {
            npc,
            waypoints,
            habit,
        }
    }

    fn steering(&self) -> Option<Steering> {
        let character_id = self.npc.character_id;
        match self.habit {
            Habit::Stands => None,
            Habit::Walks => Some(Steering {
                character_id,
                waypoints: self.waypoints.clone(),
                is_loop: true,
                speed_m_s: WALK_M_S,
                ..Steering::default()
            }),
            Habit::Hunts(sense_radius_m) => Some(Steering {
                character_id,
                wander: Some(Wander {
                    radius_m: TERRITORY_M,
                    speed_m_s: WALK_M_S,
                    ..Wander::default()
                }),
                speed_m_s: HUNT_M_S,
                sense_radius_m,
                leash_m: LEASH_M,
                chases_noticed: true,
                ..Steering::default()
            }),
        }
    }
}

/// Spawns this shard's NPCs. Those that walk go round a few points of the area, or hunt. In a siege,
/// those points are in their own camp and in the enemy's by turns.
pub(super) async fn spawn(
    spawner: &Spawner,
    options: &Options,
    world: &World,
    info: &WorldInfo,
) -> anyhow::Result<()> {
    let total = options.npcs + options.idle_npcs;
    let bots = options.plan.peak();
    // Hunters keep to the bots' own area, however many they are.
    let (habit, spread_for) = if options.plan.has(Scenario::Hunt) {
        (Habit::Hunts(SENSE_M.min(info.view_radius_m)), bots)
    } else {
        (Habit::Walks, bots.max(total))
    };
    let area = Area::for_bots(spread_for, world, info);
    let has_siege = options.plan.has(Scenario::Siege);
    let field = has_siege.then(|| siege::field(world, info));
    let indices: Vec<_> = (0..options.shard.part_of(total))
        .map(|nth| options.shard.bot(nth))
        .collect();
    for part in indices.chunks(BATCH) {
        let mut planned = Vec::new();
        for &index in part {
            let character_id = options
                .first_character
                .wrapping_add(NPC_OFFSET)
                .wrapping_add(index as u64);
            let army = field.map(|field| (Army::of(index), field));
            let spots = (0..WAYPOINTS).map(|nth| {
                let area = army.map_or(area, |(army, field)| {
                    [army, army.enemy()][nth % 2].camp(field)
                });
                let seed = (options.plan.seed ^ character_id).wrapping_mul(WAYPOINTS as u64);
                let mut roamer = Roamer::new(area, seed.wrapping_add(nth as u64));
                Some(Vector3::from(roamer.find_spawn(world)?.to_array()))
            });
            let waypoints = spots
                .collect::<Option<_>>()
                .context("the NPCs found no walkable ground in the level")?;
            let habit = if index < options.npcs {
                habit
            } else {
                Habit::Stands
            };
            let mut next = PlannedNpc::new(character_id, waypoints, habit);
            next.npc.team = army.map_or(0, |(army, _)| army.team());
            planned.push(next);
        }
        spawn_and_steer(spawner, planned).await?;
    }
    Ok(())
}

async fn spawn_and_steer(spawner: &Spawner, mut planned: Vec<PlannedNpc>) -> Result<(), Status> {
    let npcs = planned.iter_mut().map(|planned| &mut planned.npc);
    spawner.spawn(npcs.collect()).await?;
    let request = SteerRequest {
        steerings: planned.iter().filter_map(PlannedNpc::steering).collect(),
        skip_missing: true,
        bots_only: true,
        ..SteerRequest::default()
    };
    retry_while_unavailable(|| async { spawner.api.clone().steer(request.clone()).await }).await?;
    Ok(())
}
