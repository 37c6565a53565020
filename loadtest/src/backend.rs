//! Plays a game's backend: it keeps NPCs, and settles the shots that bots fire.

use crate::run::patiently;
use crate::{Area, Options, Roamer};
use anyhow::Context;
use std::ops::Range;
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
const KNOCK_BACK_M_S: f64 = 4.0;

/// What a bot is told of its shot.
pub(crate) const VERDICTS: [&str; 4] = ["hit", "blocked", "missed", "failed"];

#[derive(Clone)]
pub(crate) struct Backend {
    api: GameServiceClient<Authorized>,
    npcs: Vec<u64>,
}

impl Backend {
    pub(crate) fn new(api: Authorized, options: &Options) -> Self {
        let (shard, first) = (options.shard, options.first_character.wrapping_add(NPC_OFFSET));
        let npcs =
            (0..shard.part_of(options.npcs + options.idle_npcs)).map(|nth| first.wrapping_add(shard.bot(nth) as u64));
        Self { api: GameServiceClient::new(api), npcs: npcs.collect() }
    }

    /// Those that walk go round a few points of the area.
    pub(crate) async fn populate(&self, options: &Options, world: &World, info: &WorldInfo) -> anyhow::Result<()> {
        // An earlier run may have been killed.
        self.clear().await?;
        let area = Area::for_bots(options.plan.peak().max(options.npcs + options.idle_npcs), world, info);
        for part in self.npcs.chunks(BATCH) {
            let (mut spawn, mut steer) = (SpawnRequest::default(), SteerRequest::default());
            for &character_id in part {
                let mut roamer = Roamer::new(area, options.plan.seed ^ character_id);
                let spots = (0..WAYPOINTS).map(|_| Some(Vector3::from(roamer.find_spawn(world)?.to_array())));
                let waypoints: Vec<_> =
                    spots.collect::<Option<_>>().context("the NPCs found no walkable ground in the level")?;
                let attributes = [("name".into(), "Wolf".into())].into();
                spawn.npcs.push(Npc { character_id, position: Some(waypoints[0]), attributes, ..Npc::default() });
                if character_id.wrapping_sub(options.first_character).wrapping_sub(NPC_OFFSET) < options.npcs as u64 {
                    steer.steerings.push(Steering {
                        character_id,
                        waypoints,
                        is_loop: true,
                        speed_m_s: WALK_M_S,
                        ..Steering::default()
                    });
                }
            }
            spawn.idempotency_key = rand::random::<u128>().to_string();
            patiently(|| async { self.api.clone().spawn(spawn.clone()).await }).await?;
            patiently(|| async { self.api.clone().steer(steer.clone()).await }).await?;
        }
        Ok(())
    }

    pub(crate) async fn clear(&self) -> Result<(), Status> {
        for part in self.npcs.chunks(BATCH) {
            let request = RemoveRequest { character_ids: part.into(), skip_missing: true, ..RemoveRequest::default() };
            patiently(|| async { self.api.clone().remove(request.clone()).await }).await?;
        }
        Ok(())
    }

    /// Answers the shots of this shard's `bots`, for as long as it is polled.
    pub(crate) async fn referee(self, bots: Range<u64>, shard: crate::Shard) {
        let mut request = WatchRequest { kinds: vec![EventKind::Action.into()], ..WatchRequest::default() };
        loop {
            if let Ok(mut responses) = self.api.clone().watch(request.clone()).await.map(tonic::Response::into_inner) {
                while let Ok(Some(WatchResponse { events, cursor, .. })) = responses.message().await {
                    request.cursor = cursor;
                    let is_own =
                        |id: u64| bots.contains(&id) && (id - bots.start) as usize % shard.of == shard.number - 1;
                    for shot in events.into_iter().filter(|event| is_own(event.character_id)) {
                        tokio::spawn(answer(self.api.clone(), shot.character_id, shot.action.unwrap_or_default()));
                    }
                }
            }
            tokio::time::sleep(std::time::Duration::from_millis(200)).await;
        }
    }
}

async fn answer(mut api: GameServiceClient<Authorized>, shooter: u64, shot: Action) -> Result<(), Status> {
    let verdict = settle(&mut api, shooter, &shot).await.unwrap_or("failed");
    let message = Message { payload: verdict.into(), character_ids: vec![shooter], ..Message::default() };
    api.send(SendRequest { messages: vec![message], skip_missing: true, ..SendRequest::default() }).await.map(drop)
}

async fn settle(api: &mut GameServiceClient<Authorized>, shooter: u64, shot: &Action) -> Result<&'static str, Status> {
    let [eye, aim]: [Vec3; 2] = serde_json::from_slice(&shot.payload).or(Err(Status::invalid_argument("no aim")))?;
    let direction = (aim - eye).normalize_or(Vec3::X);
    let sweep =
        Sweep { from: Some(eye.to_array().into()), to: Some((aim + direction).to_array().into()), ..Sweep::default() };
    let rewind = Some(Rewind { character_id: shooter, view_time_us: shot.view_time_us });
    let first = api
        .cast(CastRequest { sweeps: vec![sweep], rewind, ..CastRequest::default() })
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
    let launch =
        Launch { velocity: Some((direction.with_y(1.0) * KNOCK_BACK_M_S).to_array().into()), ..Launch::default() };
    let effect = Effect {
        character_id: first.character_id,
        lead_s: 0.3,
        kind: Some(effect::Kind::Launch(launch)),
        ..Effect::default()
    };
    api.apply_effect(ApplyEffectRequest { effects: vec![effect], skip_missing: true, ..Default::default() }).await?;
    let attributes = [("hit_by".into(), shooter.to_string())].into();
    let changes = vec![Change { character_id: first.character_id, attributes, ..Change::default() }];
    api.update(UpdateRequest { changes, skip_missing: true, ..Default::default() }).await.map(|_| "hit")
}
