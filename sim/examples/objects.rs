//! This benchmark prints what a world's objects cost among 100 and among 100,000, and the ratio:
//! the CPU time of one `SetObject` and of a second of play, and the bytes that a login downloads.
//! It counts the logic of every server and client, and no gRPC or Redis. The same 100 doors are
//! around 20 players in both worlds, and the rest are farther off.
//!
//!     cargo run --release -p throng-sim --example objects

use cpu_time::ThreadTime;
use throng_domain::Layout;
use throng_loadtest::Area;
use throng_rpc::v1::object::Kind;
use throng_rpc::v1::{Object, SetObjectRequest};
use throng_sim::{Cluster, Roamers, Setup, door, v};

const SIZES: [u32; 2] = [100, 100_000];
const NEAR_DOORS: u32 = 100;
const PLAYERS: u64 = 20;
const PLAY_AREA: Area = Area {
    min: [-50.0; 2],
    max: [50.0; 2],
};
/// The two worlds take turns, so that a busy machine slows both.
const ROUNDS: u32 = 10;
const TICKS_PER_ROUND: u32 = 40;
const TICK_S: f64 = 0.05;
/// 100 calls a second, which change each door once in that time.
const CALLS_PER_TICK: u32 = 5;

/// The near doors are 10 m apart around the origin, and the others 5 m apart from 400 m on.
fn doors(count: u32) -> impl Iterator<Item = (u32, Kind)> {
    (0..count).map(|nth| {
        let (side, spacing_m, from_m) = if nth < NEAR_DOORS {
            (10, 10.0, -45.0)
        } else {
            (317, 5.0, 400.0)
        };
        let [x, z] = [nth % side, nth / side].map(|index| from_m + f64::from(index) * spacing_m);
        (nth + 1, door(x, z))
    })
}

struct Town {
    cluster: Cluster,
    roamers: Roamers,
    calls: u32,
    login_bytes: u64,
    quiet_s: f64,
    busy_s: f64,
}

impl Town {
    fn new(objects: u32) -> Self {
        let mut cluster = Cluster::new(Setup {
            layout: Layout {
                zone_size_m: 256.0,
                view_radius_m: 100.0,
                max_visible: 256,
                tick_hz: 20,
            },
            is_benchmark: true,
            ..Setup::default()
        });
        cluster.set_objects(doors(objects));
        cluster.run(10.0);
        let first = cluster.join(PLAYERS + 1, v(1.0, 0.0, 1.0));
        let client = &cluster[first].client;
        assert_eq!(client.objects().count(), NEAR_DOORS as usize);
        let login_bytes = cluster[first].received_bytes;
        cluster.log_out(first);
        let roamers = Roamers::join_in(&mut cluster, PLAY_AREA, PLAYERS, 1);
        Self {
            cluster,
            roamers,
            calls: 0,
            login_bytes,
            quiet_s: 0.0,
            busy_s: 0.0,
        }
    }

    /// Returns the CPU time of one round.
    fn play(&mut self, calls_per_tick: u32) -> f64 {
        let started = ThreadTime::now();
        for _ in 0..TICKS_PER_ROUND {
            for _ in 0..calls_per_tick {
                self.toggle_a_door();
            }
            self.roamers.roam(&mut self.cluster, TICK_S);
        }
        started.elapsed().as_secs_f64()
    }

    fn toggle_a_door(&mut self) {
        let request = SetObjectRequest {
            objects: vec![Object {
                object_id: self.calls % NEAR_DOORS + 1,
                kind: Some(Kind::IsOpen((self.calls / NEAR_DOORS).is_multiple_of(2))),
            }],
            ..Default::default()
        };
        self.calls += 1;
        self.cluster
            .begin_call(|game, now| Ok(game.set_object(now, &request)?.0))
            .unwrap();
    }
}

fn main() {
    let mut towns = SIZES.map(Town::new);
    for _ in 0..ROUNDS {
        for town in &mut towns {
            town.quiet_s += town.play(0);
            town.busy_s += town.play(CALLS_PER_TICK);
        }
    }
    let played_s = f64::from(ROUNDS * TICKS_PER_ROUND) * TICK_S;
    let [few, many] = towns.map(|town| {
        let call_us = (town.busy_s - town.quiet_s) * 1e6 / f64::from(town.calls);
        let play_us = town.quiet_s * 1e6 / played_s / PLAYERS as f64;
        [call_us, play_us, town.login_bytes as f64]
    });
    println!("| | Among {} | Among {} | Ratio |", SIZES[0], SIZES[1]);
    println!("|---|--:|--:|--:|");
    let names = [
        "One `SetObject`, µs",
        "A second of one player, µs",
        "A login, bytes",
    ];
    for ((name, few), many) in names.iter().zip(few).zip(many) {
        println!("| {name} | {few:.0} | {many:.0} | {:.2} |", many / few);
    }
}
