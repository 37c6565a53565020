//! The backend creates, steers and removes the ships of the `ship` scenario.

use super::{Api, BATCH, unless_passing};
use crate::behaviour::circuit::{Circuit, SHIPS_PER_CIRCUIT, turn_deg_s};
use crate::behaviour::scenario::Scenario;
use crate::options::Options;
use crate::retry::retry_while_unavailable;
use anyhow::ensure;
use std::collections::BTreeSet;
use std::f64::consts::TAU;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use throng_movement::{MAX_OBJECT_ID, Vec3, World};
use throng_rpc::v1::object::Kind;
use throng_rpc::v1::*;
use tokio::time::{Instant, MissedTickBehavior, interval, sleep};
use tonic::Status;

const BOTS_PER_SHIP: usize = 20;
const SHIP_SIZE: [f64; 3] = [14.0, 1.0, 26.0];
/// Bots start in rows of this many, this far apart and this far over the ship's centre.
const ROW_BOTS: usize = 4;
const ROW_SPACING_M: f64 = 1.5;
const DROP_M: f64 = 0.7;
/// About how long it takes from a ticket to the landing.
const JOINING_US: u64 = 300_000;
/// A new ship appears after the API's default lead, which is shorter than this.
const APPEARING: Duration = Duration::from_millis(500);

const STEER_EVERY: Duration = Duration::from_millis(100);
/// The speed swings about its mean, so that the helm keeps changing.
const MEAN_M_S: f64 = 6.0;
const SWING_M_S: f64 = 2.0;
const SWING_PERIOD_S: f64 = 10.0;
const ACCELERATION_M_S2: f64 = 3.0;

struct Ship {
    object_id: u32,
    circuit: Circuit,
    /// Its place among the ships of that circuit.
    place: usize,
}

/// How far the ships had sailed when their last helm took over.
#[derive(Clone, Copy, Default)]
struct Reckoning {
    time_us: u64,
    sailed_m: f64,
    speed_m_s: f64,
}

impl Reckoning {
    fn sailed_m_at(self, time_us: u64) -> f64 {
        let elapsed_s = (time_us as f64 - self.time_us as f64) / 1e6;
        self.sailed_m + self.speed_m_s * elapsed_s
    }
}

/// This shard's ships. They all have the same helm, so those of one circuit never meet.
#[derive(Default)]
pub(crate) struct Fleet {
    ships: Vec<Ship>,
    reckoning: Mutex<Reckoning>,
}

impl Fleet {
    /// Chooses ids and circuits that the world's objects leave free.
    pub(super) async fn plan(
        api: &Api,
        options: &Options,
        world: &World,
        info: &WorldInfo,
    ) -> anyhow::Result<Self> {
        let bots = options.plan.bots_of(Scenario::Ship, options.shard).len();
        if bots == 0 {
            return Ok(Self::default());
        }
        let count = bots.div_ceil(BOTS_PER_SHIP);
        let listed = list_objects(api).await?;
        let objects = listed.iter().filter_map(|listed| listed.object.as_ref());
        let mut taken_ids = BTreeSet::from_iter(objects.map(|object| object.object_id));
        ensure!(
            taken_ids.len() + count <= MAX_OBJECT_ID as usize,
            "the world has no free object ids for {count} ships"
        );
        // Random ids keep clear of other shards' ships, and of what the game creates meanwhile.
        let mut free_ids = std::iter::repeat_with(|| rand::random_range(1..=MAX_OBJECT_ID))
            .filter(|&id| taken_ids.insert(id));
        let circuit_count = count.div_ceil(SHIPS_PER_CIRCUIT);
        let circuits = Circuit::for_shard(circuit_count, options.shard, world, info, &listed)?;
        let ships = (0..count).zip(&mut free_ids).map(|(nth, object_id)| Ship {
            object_id,
            circuit: circuits[nth / SHIPS_PER_CIRCUIT],
            place: nth % SHIPS_PER_CIRCUIT,
        });
        Ok(Self {
            ships: ships.collect(),
            reckoning: Mutex::default(),
        })
    }

    /// Creates the ships, and waits until they can be stood on.
    pub(super) async fn launch(&self, api: &Api) -> Result<(), Status> {
        if self.ships.is_empty() {
            return Ok(());
        }
        let objects = self.ships.iter().map(|ship| {
            let pose = ship.circuit.pose(ship.place, 0.0);
            let block = Block {
                centre: Some(pose.pivot.to_array().into()),
                size: Some(SHIP_SIZE.into()),
                yaw_deg: pose.yaw_rad.to_degrees(),
            };
            let platform = Platform {
                block: Some(block),
                ..Platform::default()
            };
            Object {
                object_id: ship.object_id,
                kind: Some(Kind::Platform(platform)),
            }
        });
        set_objects(api, objects.collect()).await?;
        sleep(APPEARING).await;
        Ok(())
    }

    /// The ship of this shard's `nth` sailor, and where on its deck that bot starts.
    pub(crate) fn berth(&self, nth: usize, now_us: u64) -> (u32, Vec3) {
        let ship = &self.ships[nth / BOTS_PER_SHIP];
        let reckoning = *self.reckoning.lock().expect("no holder panics");
        let sailed_m = reckoning.sailed_m_at(now_us + JOINING_US);
        let pose = ship.circuit.pose(ship.place, sailed_m);
        let from_middle_m =
            |place: usize, of: usize| (place as f64 - (of - 1) as f64 / 2.0) * ROW_SPACING_M;
        let x = from_middle_m(nth % ROW_BOTS, ROW_BOTS);
        let z = from_middle_m(nth % BOTS_PER_SHIP / ROW_BOTS, BOTS_PER_SHIP / ROW_BOTS);
        (ship.object_id, pose.to_world(Vec3::new(x, DROP_M, z)))
    }

    pub(super) async fn steer(self: Arc<Self>, mut api: Api) -> Result<(), Status> {
        if self.ships.is_empty() {
            return Ok(());
        }
        let started = Instant::now();
        let mut rounds = interval(STEER_EVERY);
        rounds.set_missed_tick_behavior(MissedTickBehavior::Skip);
        loop {
            rounds.tick().await;
            let helm = helm_after(started.elapsed().as_secs_f64());
            for (batch, part) in self.ships.chunks(BATCH).enumerate() {
                let objects = part.iter().map(|ship| Object {
                    object_id: ship.object_id,
                    kind: Some(Kind::Helm(helm)),
                });
                let request = SetObjectRequest {
                    objects: objects.collect(),
                    ..SetObjectRequest::default()
                };
                let answer = unless_passing(api.set_object(request).await)?;
                if let Some(answer) = answer.filter(|_| batch == 0) {
                    self.note_helm(answer.into_inner().time_us, helm);
                }
            }
        }
    }

    fn note_helm(&self, time_us: u64, helm: Helm) {
        let mut reckoning = self.reckoning.lock().expect("no holder panics");
        *reckoning = Reckoning {
            time_us,
            sailed_m: reckoning.sailed_m_at(time_us),
            speed_m_s: helm.speed_m_s,
        };
    }

    /// Removes the ships. An id that the game has since given to an object of its own is left alone.
    pub(super) async fn remove(&self, api: &Api) -> Result<(), Status> {
        if self.ships.is_empty() {
            return Ok(());
        }
        let own_ids = BTreeSet::from_iter(self.ships.iter().map(|ship| ship.object_id));
        let removals = list_objects(api)
            .await?
            .into_iter()
            .filter_map(|listed| listed.object)
            .filter(|object| own_ids.contains(&object.object_id) && has_ship_size(object))
            .map(|object| Object {
                kind: None,
                ..object
            });
        set_objects(api, removals.collect()).await
    }
}

fn has_ship_size(object: &Object) -> bool {
    let Some(Kind::Platform(platform)) = &object.kind else {
        return false;
    };
    platform.block.and_then(|block| block.size) == Some(SHIP_SIZE.into())
}

fn helm_after(elapsed_s: f64) -> Helm {
    let cruising_m_s = MEAN_M_S + SWING_M_S * (TAU * elapsed_s / SWING_PERIOD_S).sin();
    let speed_m_s = cruising_m_s.min(ACCELERATION_M_S2 * elapsed_s);
    // The API rounds to hundredths, which must not change the ratio of the turn to the speed.
    let speed_m_s = (speed_m_s * 100.0).round() / 100.0;
    Helm {
        speed_m_s,
        turn_deg_s: turn_deg_s(speed_m_s),
    }
}

async fn set_objects(api: &Api, objects: Vec<Object>) -> Result<(), Status> {
    for part in objects.chunks(BATCH) {
        let request = SetObjectRequest {
            objects: part.into(),
            idempotency_key: rand::random::<u128>().to_string(),
            ..SetObjectRequest::default()
        };
        retry_while_unavailable(|| async { api.clone().set_object(request.clone()).await }).await?;
    }
    Ok(())
}

async fn list_objects(api: &Api) -> Result<Vec<ListedObject>, Status> {
    let mut listed: Vec<ListedObject> = Vec::new();
    loop {
        let last = listed.last().and_then(|last| last.object.as_ref());
        let request = ListObjectsRequest {
            after_object_id: last.map_or(0, |object| object.object_id),
            ..ListObjectsRequest::default()
        };
        let list = || async { api.clone().list_objects(request).await };
        let page = retry_while_unavailable(list).await?.into_inner();
        listed.extend(page.objects);
        if !page.has_more {
            return Ok(listed);
        }
    }
}
