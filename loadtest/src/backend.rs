//! The load tester plays a game's backend here: it spawns NPCs, and resolves the shots that bots
//! fire.

use crate::behaviour::area::Area;
use crate::behaviour::roamer::Roamer;
use crate::behaviour::scenario::Scenario;
use crate::bot::context::BotContext;
use crate::ids::{MAX_SUBSTITUTES, no_free_id, substitute};
use crate::options::Options;
use crate::retry::retry_while_unavailable;
use anyhow::Context;
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use throng_movement::{Vec3, World};
use throng_rpc::Authorized;
use throng_rpc::v1::game_service_client::GameServiceClient;
use throng_rpc::v1::*;
use tonic::Status;

/// NPCs' ids are this far above those of the bots.
const NPC_OFFSET: u64 = 1 << 40;
const BATCH: usize = 1000;
const WAYPOINTS: usize = 4;
const WALK_M_S: f64 = 3.0;
const HUNT_M_S: f64 = 5.0;
const TERRITORY_M: f64 = 15.0;
const SENSE_M: f64 = 10.0;
const LEASH_M: f64 = 30.0;
const KNOCK_BACK_M_S: f64 = 4.0;

#[derive(Clone)]
pub(crate) struct Backend {
    api: GameServiceClient<Authorized>,
    /// The NPCs that this backend may have spawned.
    npcs: Arc<Mutex<Vec<u64>>>,
}

/// An NPC that is to be spawned.
struct PlannedNpc {
    character_id: u64,
    /// The NPC starts at the first waypoint.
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
    fn npc(&self) -> Npc {
        let attributes = [("name".into(), "Wolf".into())].into();
        Npc {
            character_id: self.character_id,
            position: Some(self.waypoints[0]),
            attributes,
            ..Npc::default()
        }
    }

    fn steering(&self) -> Option<Steering> {
        let character_id = self.character_id;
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

impl Backend {
    pub(crate) fn new(api: Authorized) -> Self {
        Self {
            api: GameServiceClient::new(api),
            npcs: Arc::default(),
        }
    }

    /// Spawns this shard's NPCs. Those that walk go round a few points of the area, or hunt.
    pub(crate) async fn spawn_npcs(
        &self,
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
                let mut roamer = Roamer::new(area, options.plan.seed ^ character_id);
                let spots = (0..WAYPOINTS)
                    .map(|_| Some(Vector3::from(roamer.find_spawn(world)?.to_array())));
                let waypoints = spots
                    .collect::<Option<_>>()
                    .context("the NPCs found no walkable ground in the level")?;
                planned.push(PlannedNpc {
                    character_id,
                    waypoints,
                    habit: if index < options.npcs {
                        habit
                    } else {
                        Habit::Stands
                    },
                });
            }
            self.spawn(planned).await?;
        }
        Ok(())
    }

    /// An NPC whose id belongs to a real character takes a substitute id.
    async fn spawn(&self, mut planned: Vec<PlannedNpc>) -> Result<(), Status> {
        for _ in 0..=MAX_SUBSTITUTES {
            let ids: Vec<_> = planned.iter().map(|npc| npc.character_id).collect();
            // An earlier run may have been killed before it removed its NPCs.
            self.remove(&ids).await?;
            self.npcs.lock().expect("no holder panics").extend(ids);
            let npcs = planned.iter().map(PlannedNpc::npc).collect();
            let spawn = SpawnRequest {
                npcs,
                idempotency_key: rand::random::<u128>().to_string(),
                are_bots: true,
                bodies: Vec::new(),
            };
            let spawned =
                retry_while_unavailable(|| async { self.api.clone().spawn(spawn.clone()).await })
                    .await?;
            let taken = BTreeSet::from_iter(spawned.into_inner().missed);

            let placed = planned
                .iter()
                .filter(|npc| !taken.contains(&npc.character_id));
            let steerings = placed.filter_map(PlannedNpc::steering).collect();
            let steer = SteerRequest {
                steerings,
                skip_missing: true,
                bots_only: true,
                ..SteerRequest::default()
            };
            retry_while_unavailable(|| async { self.api.clone().steer(steer.clone()).await })
                .await?;

            planned.retain(|npc| taken.contains(&npc.character_id));
            if planned.is_empty() {
                return Ok(());
            }
            for npc in &mut planned {
                npc.character_id = substitute(npc.character_id);
            }
        }
        Err(no_free_id())
    }

    async fn remove(&self, ids: &[u64]) -> Result<(), Status> {
        for part in ids.chunks(BATCH) {
            let character_ids = part.into();
            let request = RemoveRequest {
                character_ids,
                skip_missing: true,
                bots_only: true,
                ..Default::default()
            };
            retry_while_unavailable(|| async { self.api.clone().remove(request.clone()).await })
                .await?;
        }
        Ok(())
    }

    pub(crate) async fn remove_npcs(&self) -> Result<(), Status> {
        let npcs = std::mem::take(&mut *self.npcs.lock().expect("no holder panics"));
        self.remove(&npcs).await
    }

    /// Answers the shots of this generator's bots, for as long as it is polled.
    pub(crate) async fn answer_shots(self, context: Arc<BotContext>) {
        let mut request = WatchRequest {
            kinds: vec![EventKind::Action.into()],
            ..WatchRequest::default()
        };
        loop {
            if let Ok(response) = self.api.clone().watch(request.clone()).await {
                let mut responses = response.into_inner();
                while let Ok(Some(WatchResponse { events, cursor, .. })) = responses.message().await
                {
                    request.cursor = cursor;
                    let is_own = |id: u64| context.ids.first_choice(id).is_some();
                    for shot in events
                        .into_iter()
                        .filter(|event| is_own(event.character_id))
                    {
                        tokio::spawn(answer_shot(
                            self.api.clone(),
                            shot.character_id,
                            shot.action.unwrap_or_default(),
                        ));
                    }
                }
            }
            tokio::time::sleep(std::time::Duration::from_millis(200)).await;
        }
    }
}

async fn answer_shot(
    mut api: GameServiceClient<Authorized>,
    shooter: u64,
    shot: Action,
) -> Result<(), Status> {
    let result = resolve_shot(&mut api, shooter, &shot)
        .await
        .unwrap_or("failed");
    let message = Message {
        payload: result.into(),
        character_ids: vec![shooter],
        ..Message::default()
    };
    let request = SendRequest {
        messages: vec![message],
        skip_missing: true,
        bots_only: true,
        ..Default::default()
    };
    api.send(request).await?;
    Ok(())
}

/// Casts the shot in the world as the shooter saw it, and knocks back whoever is hit. Returns one
/// of `SHOT_RESULTS`.
async fn resolve_shot(
    api: &mut GameServiceClient<Authorized>,
    shooter: u64,
    shot: &Action,
) -> Result<&'static str, Status> {
    let [eye, aim]: [Vec3; 2] =
        serde_json::from_slice(&shot.payload).or(Err(Status::invalid_argument("no aim")))?;
    let direction = (aim - eye).normalize_or(Vec3::X);
    let sweep = Sweep {
        from: Some(eye.to_array().into()),
        to: Some((aim + direction).to_array().into()),
        ..Sweep::default()
    };
    let rewind = Some(Rewind {
        character_id: shooter,
        view_time_us: shot.view_time_us,
    });
    let first = api
        .cast(CastRequest {
            sweeps: vec![sweep],
            rewind,
            ..CastRequest::default()
        })
        .await?
        .into_inner()
        .hits
        .pop()
        .unwrap_or_default();
    match first.kind() {
        hit::Kind::Character => {}
        hit::Kind::Nothing => return Ok("missed"),
        _ => return Ok("blocked"),
    }
    let launch = Launch {
        velocity: Some((direction.with_y(1.0) * KNOCK_BACK_M_S).to_array().into()),
        ..Launch::default()
    };
    let effect = Effect {
        character_id: first.character_id,
        lead_s: 0.3,
        kind: Some(effect::Kind::Launch(launch)),
        ..Effect::default()
    };
    api.apply_effect(ApplyEffectRequest {
        effects: vec![effect],
        skip_missing: true,
        bots_only: true,
        ..Default::default()
    })
    .await?;
    let attributes = [("hit_by".into(), shooter.to_string())].into();
    let changes = vec![Change {
        character_id: first.character_id,
        attributes,
        ..Change::default()
    }];
    api.update(UpdateRequest {
        changes,
        skip_missing: true,
        bots_only: true,
        ..Default::default()
    })
    .await?;
    Ok("hit")
}
