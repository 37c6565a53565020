//! This benchmark prints the CPU time of `Query` and `Cast` among 500 characters and among 20,000,
//! and the ratio. It counts the director's and the hosts' logic, with the building of indexes, and
//! no gRPC. The characters are NPCs that walk, 8 m apart, on two hosts.
//!
//!     cargo run --release -p throng-sim --example queries

use cpu_time::ThreadTime;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use std::time::Duration;
use throng_domain::Layout;
use throng_rpc::v1::query_request::Choice;
use throng_rpc::v1::{Rewind, Sphere, SteerRequest, Steering, Sweep};
use throng_sim::{CHEST, Cluster, Setup, at, npc};

const SIZES: [u64; 2] = [500, 20_000];
const SPACING_M: f64 = 8.0;
/// The most that one call may name.
const BATCH_SIZE: usize = 1000;
const TICKS: u32 = 40;
/// 4,000 calls a second. Fewer would each build more indexes, and find colder caches.
const CALLS_PER_TICK: u32 = 200;
const REWIND_US: u64 = 150_000;

/// Makes one call about this character, and checks the answer.
type Call = fn(&mut Cluster, &Grid, u64);

const CALLS: [(&str, Call); 3] = [
    ("Query of one id", query_id),
    ("Query of a sphere", query_sphere),
    ("Rewound Cast", cast_rewound),
];

/// Characters 1 and up stand in rows, in a square around the origin.
struct Grid {
    characters: u64,
}

impl Grid {
    /// The x and z from which a character walks 2 m along x, and back.
    fn home(&self, character: u64) -> [f64; 2] {
        let side = self.characters.isqrt();
        let nth = character - 1;
        [nth % side, nth / side].map(|index| (index as f64 - side as f64 / 2.0) * SPACING_M)
    }

    fn populate(&self) -> Cluster {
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
        for ids in Vec::from_iter(1..=self.characters).chunks(BATCH_SIZE) {
            let mut npcs = Vec::new();
            let mut request = SteerRequest::default();
            for &character_id in ids {
                let [x, z] = self.home(character_id);
                npcs.push(npc(character_id, at(x, 0.0, z)));
                request.steerings.push(Steering {
                    character_id,
                    waypoints: at(x + 2.0, 0.0, z)
                        .into_iter()
                        .chain(at(x, 0.0, z))
                        .collect(),
                    is_loop: true,
                    ..Steering::default()
                });
            }
            cluster.spawn(npcs).unwrap();
            cluster.call(|game, now| game.steer(now, &request)).unwrap();
        }
        // A director asks every host in its first 6 s.
        cluster.run(6.0);
        cluster
    }
}

fn query_id(cluster: &mut Cluster, _: &Grid, character: u64) {
    assert_eq!(cluster.find(character).unwrap().character_id, character);
}

fn query_sphere(cluster: &mut Cluster, grid: &Grid, character: u64) {
    let [x, z] = grid.home(character);
    let sphere = Sphere {
        centre: at(x, 0.0, z),
        radius_m: 10.0,
    };
    let found = cluster.query(Choice::Sphere(sphere)).unwrap();
    assert_eq!(found[0].character_id, character);
}

/// Shoots along the character's row, from just behind it.
fn cast_rewound(cluster: &mut Cluster, grid: &Grid, character: u64) {
    let [x, z] = grid.home(character);
    let sweep = Sweep {
        from: at(x - 2.0, CHEST.y, z),
        to: at(x + 28.0, CHEST.y, z),
        ..Sweep::default()
    };
    let rewind = Rewind {
        character_id: character % grid.characters + 1,
        view_time_us: cluster.now_us() - REWIND_US,
    };
    let hit = cluster.cast(sweep, Some(rewind)).unwrap();
    assert_eq!(hit.character_id, character);
}

fn cost_us(cluster: &mut Cluster, grid: &Grid, call: Call) -> f64 {
    let mut rng = SmallRng::seed_from_u64(1);
    let mut spent = Duration::ZERO;
    for _ in 0..TICKS {
        cluster.run(0.05);
        let started = ThreadTime::now();
        for _ in 0..CALLS_PER_TICK {
            call(cluster, grid, rng.random_range(1..=grid.characters));
        }
        spent += started.elapsed();
    }
    spent.as_secs_f64() * 1e6 / f64::from(TICKS * CALLS_PER_TICK)
}

fn main() {
    let [few_us, many_us] = SIZES.map(|characters| {
        let grid = Grid { characters };
        let mut cluster = grid.populate();
        CALLS.map(|(_, call)| cost_us(&mut cluster, &grid, call))
    });
    println!(
        "| Call | Among {}, µs | Among {}, µs | Ratio |",
        SIZES[0], SIZES[1]
    );
    println!("|---|--:|--:|--:|");
    for (index, (name, _)) in CALLS.iter().enumerate() {
        let few_us = few_us[index];
        let many_us = many_us[index];
        let ratio = many_us / few_us;
        println!("| {name} | {few_us:.1} | {many_us:.1} | {ratio:.2} |");
    }
}
