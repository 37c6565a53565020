//! This benchmark measures the CPU time of the step, of view building and of the codecs, in hot
//! loops over 1,000 roaming characters.
//!
//!     cargo run --release --example micro

use cpu_time::ThreadTime;
use std::collections::BTreeMap;
use std::hint::black_box;
use throng_domain::{CharacterId, WorldTime};
use throng_loadtest::{Area, Roamer};
use throng_movement::{Cache, State, World, step};
use throng_netcode::Acks;
use throng_protocol::{Move, MovePacket, MoveResult, Pose, Reply, ViewAcks, read_snapshot};
use throng_replication::{PackedPose, Scene, View, ViewContext, Viewer};

const CHARACTERS: usize = 1000;
const TICKS: u32 = 600;
const TICK_US: u32 = 50_000;

struct Runner {
    roamer: Roamer,
    state: State,
    cache: Cache,
    movement: Move,
    pose: Pose,
    view: View,
    snapshot: Vec<u8>,
    acks: ViewAcks,
}

fn main() {
    let world = World::load(&throng_level::builtin(throng_level::BUILTIN_SIDE_M, 1).bake())
        .expect("it is valid");
    let half_m = Area::side_m(CHARACTERS, 100.0) / 2.0;
    let runner = |seed| {
        let mut roamer = Roamer::new(
            Area {
                min: [-half_m; 2],
                max: [half_m; 2],
            },
            seed as u64,
        );
        let state = State::dropped_at(roamer.find_spawn(&world).expect("there is ground"), 0);
        let acks = ViewAcks {
            view: 0,
            snapshots: Acks::starting_at(u16::MAX - 100),
            wants_steady_updates: false,
            unwanted_slots: 0,
            lacks_attributes: None,
        };
        Runner {
            roamer,
            state,
            cache: Cache::default(),
            movement: Move::default(),
            pose: Pose::default(),
            view: View::new(WorldTime::ZERO, 0),
            snapshot: Vec::new(),
            acks,
        }
    };
    let mut runners: Vec<_> = (0..CHARACTERS).map(runner).collect();
    let mut scene = Scene::new([-half_m; 2], 2.0 * half_m, 100.0);
    let mut context = ViewContext::new(100.0, 256, 20);
    let mut seconds = BTreeMap::new();
    for tick in 1..=TICKS {
        let now_us = u64::from(tick * TICK_US);
        let now = WorldTime::from_micros(now_us);
        let mut measure = |name: &'static str, work: &mut dyn FnMut(u64, &mut Runner)| {
            let started = ThreadTime::now();
            for (character, runner) in (0..).zip(&mut runners) {
                work(character, runner);
            }
            *seconds.entry(name).or_insert(0.0) += started.elapsed().as_secs_f64();
        };
        measure("steer a bot", &mut |_, runner| {
            let input = runner.roamer.steer(now_us, &world, &runner.state);
            runner.movement = Move {
                number: tick,
                end_us: tick * TICK_US,
                duration_us: TICK_US,
                world_time_us: now_us,
                input,
                contacts: Default::default(),
                view_lag: Default::default(),
            };
        });
        measure("step one move", &mut |_, runner| {
            let input = runner.movement.input;
            _ = step(
                &world,
                &mut runner.cache,
                &mut runner.state,
                input,
                TICK_US,
                now_us,
                &[],
            );
        });
        measure("encode and decode a packet of 3 moves", &mut |_, runner| {
            let packet = MovePacket {
                acks: runner.acks,
                correction: 1,
                outcome: MoveResult::of(&runner.state),
                moves: vec![runner.movement; 3],
            };
            black_box(MovePacket::decode(&packet.encode())).expect("it is well formed");
        });
        measure("encode and publish a frame", &mut |character, runner| {
            runner.pose = Pose::of(&runner.state, &world);
            scene.publish(
                now,
                &PackedPose::new(
                    CharacterId(character),
                    Default::default(),
                    runner.pose,
                    false,
                ),
                || true,
            );
            if character + 1 == CHARACTERS as u64 {
                scene.prepare(now, &context);
            }
        });
        measure(
            "write a snapshot of 100 in sight",
            &mut |character, runner| {
                let viewer = Viewer {
                    character: CharacterId(character),
                    team: 0,
                    party: 0,
                    pose: runner.pose,
                    reply: Reply::Ack(tick),
                    effects: Vec::new(),
                    carrier: None,
                };
                runner
                    .view
                    .write_snapshot(now, &scene, &mut context, viewer, &mut runner.snapshot);
            },
        );
        measure("decode a snapshot", &mut |_, runner| {
            let (header, entries) = read_snapshot(&runner.snapshot).expect("it is well formed");
            for entry in entries {
                _ = black_box(entry);
            }
            runner.acks.snapshots.take(header.sequence);
            runner.view.acknowledge(&runner.acks);
        });
    }
    for (name, total_s) in seconds {
        let each_ns = total_s * 1e9 / f64::from(TICKS) / CHARACTERS as f64;
        println!("{each_ns:7.0} ns  {name}");
    }
}
