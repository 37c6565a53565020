//! This file places the targets and the shooters, and runs their frames.

use crate::cases::{DISTANCES_M, MODES, TARGETS, Target, Volley, shooter_id};
use crate::cluster::{Api, TOP_SPEED_M_S};
use crate::player::Player;
use std::sync::Arc;
use std::time::{Duration, Instant};
use throng_client::{Client, Input, Options, SmoothingMode, Vec3, World};
use throng_rpc::v1::{
    Block, GetWorldRequest, IssueTicketRequest, Npc, Object, Platform, SetObjectRequest,
    SpawnRequest, SteerRequest, Steering, Vector3, object,
};

/// Targets turn this far to either side of the zone border at x = 0.
const TURN_X_M: f64 = 45.0;
/// Targets are shot at only this near to the border, and so in steady motion.
const WINDOW_X_M: f64 = 15.0;
const LANE_Z_M: f64 = 20.0;
/// The moving platform is behind the lane, so that it is in nobody's line of fire.
const PLATFORM_Z_M: f64 = 17.0;
const PLATFORM_M_S: f64 = 5.0;
const PLATFORM_TURN_X_M: f64 = 40.0;
const FRAME_US: u64 = 16_667;
const RELOAD_US: u64 = 90_000;
/// For logging in and getting up to speed.
const WARM_UP_US: u64 = 4_000_000;

impl Target {
    fn place_at(&self, x: f64) -> Vector3 {
        if self.rides {
            Vector3 {
                x,
                y: 0.55,
                z: PLATFORM_Z_M,
            }
        } else {
            Vector3 {
                x,
                y: 0.05,
                z: LANE_Z_M,
            }
        }
    }
}

pub(crate) async fn set_up(api: &mut Api) -> anyhow::Result<Vec<Player>> {
    let parts = api
        .get_world(GetWorldRequest::default())
        .await?
        .into_inner();
    let (_, baked) = throng_rpc::collect_world(parts).await?;
    let level = Arc::new(World::load(&baked)?);
    build_platform(api).await?;
    let mut players = Vec::new();
    for target in TARGETS {
        let start = target.place_at(-PLATFORM_TURN_X_M);
        if target.is_npc {
            spawn(api, target, start).await?;
        } else {
            players.push(log_in(api, &level, target.id, start, SmoothingMode::Exponential).await?);
        }
    }
    for distance_m in DISTANCES_M {
        for (index, mode) in MODES.into_iter().enumerate() {
            let start = Vector3 {
                x: 5.0,
                y: 0.05,
                z: LANE_Z_M + distance_m as f64,
            };
            players.push(log_in(api, &level, shooter_id(distance_m, index), start, mode).await?);
        }
    }
    Ok(players)
}

/// Builds the platform, long enough to stay under those who walk on it wherever it moves.
async fn build_platform(api: &mut Api) -> anyhow::Result<()> {
    let centre = Vector3 {
        x: -PLATFORM_TURN_X_M,
        y: 0.25,
        z: PLATFORM_Z_M,
    };
    let platform = Platform {
        block: Some(Block {
            centre: Some(centre),
            size: Some(Vector3 {
                x: 200.0,
                y: 0.5,
                z: 3.0,
            }),
            yaw_deg: 0.0,
        }),
        waypoints: vec![Vector3 {
            x: PLATFORM_TURN_X_M,
            ..centre
        }],
        speed_m_s: PLATFORM_M_S,
        pause_s: 3.0,
        ..Platform::default()
    };
    let objects = vec![Object {
        object_id: 1,
        kind: Some(object::Kind::Platform(platform)),
    }];
    api.set_object(SetObjectRequest {
        objects,
        ..Default::default()
    })
    .await?;
    // An object appears 0.3 s after the call.
    tokio::time::sleep(Duration::from_millis(500)).await;
    Ok(())
}

async fn spawn(api: &mut Api, target: Target, start: Vector3) -> anyhow::Result<()> {
    let npcs = vec![Npc {
        character_id: target.id,
        position: Some(start),
        ..Npc::default()
    }];
    api.spawn(SpawnRequest {
        npcs,
        ..Default::default()
    })
    .await?;
    if target.speed_m_s > 0.0 {
        let steering = Steering {
            character_id: target.id,
            waypoints: vec![target.place_at(TURN_X_M), target.place_at(-TURN_X_M)],
            is_loop: true,
            arrival_radius_m: 2.0,
            speed_m_s: target.speed_m_s,
            ..Steering::default()
        };
        api.steer(SteerRequest {
            steerings: vec![steering],
            ..Default::default()
        })
        .await?;
    }
    Ok(())
}

async fn log_in(
    api: &mut Api,
    level: &Arc<World>,
    id: u64,
    start: Vector3,
    mode: SmoothingMode,
) -> anyhow::Result<Player> {
    let request = IssueTicketRequest {
        character_id: id,
        position: Some(start),
        relocate: true,
        ..Default::default()
    };
    let ticket = api.issue_ticket(request).await?.into_inner().ticket;
    let mut options = Options::default();
    options.smoothing.mode = mode;
    Player::new(id, Client::new(level.clone(), &ticket, 0, &options)?)
}

/// Controls one player: a target runs, and anybody else shoots.
struct Bot {
    player: Player,
    frame_at_us: u64,
    reloaded_at_us: u64,
    /// Along x: 1 or -1.
    heading: f64,
}

impl Bot {
    fn frame(&mut self, now_us: u64) -> anyhow::Result<()> {
        match TARGETS.iter().find(|target| target.id == self.player.id) {
            Some(target) => self.run(now_us, target.speed_m_s),
            None => self.shoot(now_us),
        }
    }

    fn run(&mut self, now_us: u64, speed_m_s: f64) -> anyhow::Result<()> {
        if let Some(owner) = self.player.client.owner()
            && owner.feet.x * self.heading > TURN_X_M
        {
            self.heading = -self.heading;
        }
        let input = Input::towards(Vec3::X * self.heading * speed_m_s / TOP_SPEED_M_S);
        self.player.frame(now_us, input)
    }

    fn shoot(&mut self, now_us: u64) -> anyhow::Result<()> {
        self.player.frame(now_us, Input::default())?;
        let client = &mut self.player.client;
        if now_us >= self.reloaded_at_us
            && let Some(own) = client.own_pose()
        {
            self.reloaded_at_us = now_us + RELOAD_US;
            let targets = client
                .proxy_poses()
                .filter(|pose| pose.feet.x.abs() < WINDOW_X_M)
                .filter(|pose| TARGETS.iter().any(|target| target.id == pose.character));
            let volley = Volley {
                feet: own.feet,
                targets: targets.map(|pose| (pose.character, pose.feet)).collect(),
            };
            if !volley.targets.is_empty() {
                client.act(&serde_json::to_vec(&volley)?)?;
            }
        }
        Ok(())
    }
}

/// Runs everyone at 60 frames a second, each at a moment of its own.
pub(crate) fn play(players: Vec<Player>, duration: Duration) -> anyhow::Result<()> {
    let mut bots = Vec::new();
    for (index, player) in (0..).zip(players) {
        bots.push(Bot {
            player,
            frame_at_us: index * 1300,
            reloaded_at_us: WARM_UP_US,
            heading: 1.0,
        });
    }
    let started = Instant::now();
    while started.elapsed() < duration {
        for bot in &mut bots {
            let now_us = started.elapsed().as_micros() as u64;
            bot.player.carry_datagrams(now_us)?;
            if now_us >= bot.frame_at_us {
                bot.frame_at_us = now_us + FRAME_US - (now_us - bot.frame_at_us) % FRAME_US;
                bot.frame(now_us)?;
            }
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    Ok(())
}
