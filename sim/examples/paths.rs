//! Compares Throng's paths with Detour's on the same levels and pairs, and walks them on the real
//! step. `scripts/bench-paths` builds the referee and runs this.

use clap::Parser;
use cpu_time::ThreadTime;
use std::io::Write;
use std::path::{Path as FilePath, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::sync::Arc;
use throng_movement::{Bounds, LevelData, Rect, Rules, Vec3, World};
use throng_navigation::{Navigator, Path, PathQuery};
use throng_sim::{random_pairs, walk_alone};

const TIMED_ROUNDS: usize = 40;
/// The referee is given the triangles within this of the pairs.
const MARGIN_M: f64 = 80.0;

#[derive(Parser)]
struct Args {
    /// The program built from bench/detour
    #[arg(long)]
    referee: PathBuf,
    /// The folder of public levels
    #[arg(long)]
    levels: PathBuf,
    #[arg(long, default_value_t = 1000)]
    pairs: usize,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// On a larger level, the pairs are in a square of this side around the origin
    #[arg(long, default_value_t = 400.0)]
    side_m: f64,
    /// Only the levels whose names hold this
    #[arg(long, default_value = "")]
    only: String,
    /// Lists each pair that the two disagree on, and each that the NPC fails
    #[arg(long)]
    verbose: bool,
}

struct Verdicts {
    /// None for a pair with no path.
    lengths_m: Vec<Option<f64>>,
    bake_s: f64,
    path_us: f64,
}

fn ask_referee(program: &FilePath, triangles: &[[Vec3; 3]], pairs: &[[Vec3; 2]]) -> Verdicts {
    let mut input = Vec::new();
    for count in [triangles.len(), pairs.len()] {
        input.extend((count as u32).to_ne_bytes());
    }
    for point in triangles.as_flattened().iter().chain(pairs.as_flattened()) {
        input.extend(point.as_vec3().to_array().map(f32::to_ne_bytes).concat());
    }
    let mut command = Command::new(program);
    let pipes = command.stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut referee = pipes.spawn().expect("the referee starts");
    referee.stdin.take().unwrap().write_all(&input).unwrap();
    let output = referee.wait_with_output().unwrap();
    assert!(output.status.success(), "the referee has failed");
    let text = String::from_utf8(output.stdout).unwrap();
    let numbers = Vec::from_iter(text.split_whitespace().map(|it| it.parse::<f64>().unwrap()));
    let (&[bake_s, path_us], lines) = numbers.as_chunks().0.split_last().unwrap();
    let length_m = |&[is_complete, length_m]: &[f64; 2]| (is_complete > 0.0).then_some(length_m);
    Verdicts {
        lengths_m: lines.iter().map(length_m).collect(),
        bake_s,
        path_us,
    }
}

/// The paths, the CPU seconds of the first round, and the least microseconds for one path after it.
fn find_all(world: &World, queries: &[PathQuery]) -> (Vec<Path>, f64, f64, usize) {
    let navigator = Navigator::default();
    let round = || {
        let began = ThreadTime::now();
        let paths = Vec::from_iter(queries.iter().map(|it| navigator.find_path(world, 0, it)));
        (paths, began.elapsed().as_secs_f64())
    };
    let (paths, first_s) = round();
    let least_s = (0..TIMED_ROUNDS).map(|_| round().1).fold(first_s, f64::min);
    let path_us = least_s * 1e6 / queries.len() as f64;
    (paths, first_s, path_us, navigator.bytes())
}

fn percent(part: usize, whole: usize) -> f64 {
    100.0 * part as f64 / whole as f64
}

/// Returns whether the paths are as good and as fast as the referee's.
fn compare(args: &Args, world: &World, area: Rect, pairs: &[[Vec3; 2]]) -> bool {
    let Rect { min, max } = area.grown(MARGIN_M);
    let reach = Bounds {
        min: Vec3::new(min[0], f64::MIN, min[1]),
        max: Vec3::new(max[0], f64::MAX, max[1]),
    };
    let referee = ask_referee(&args.referee, &world.triangles(&reach), pairs);
    let plain = |&[from, to]: &[Vec3; 2]| PathQuery {
        explains: false,
        ..PathQuery::new(0, from, to)
    };
    let queries = Vec::from_iter(pairs.iter().map(plain));
    let (paths, first_s, path_us, bytes) = find_all(world, &queries);
    let explained = pairs.iter().map(|&[from, to]| PathQuery::new(0, from, to));
    let (_, _, explained_us, _) = find_all(world, &Vec::from_iter(explained));

    let mut agreed = 0;
    let mut excesses = Vec::new();
    for ((path, theirs_m), [from, to]) in paths.iter().zip(&referee.lengths_m).zip(pairs) {
        let ours_m = path.failure.is_none().then(|| path.length_m());
        agreed += usize::from(ours_m.is_some() == theirs_m.is_some());
        let excess = ours_m
            .zip(*theirs_m)
            .map(|(ours, theirs)| ours / theirs - 1.0);
        excesses.extend(excess.map(|excess| 100.0 * excess));
        let differs = excess.map_or(ours_m != *theirs_m, |excess| excess.abs() > 0.05);
        if args.verbose && differs {
            let reason = path.reason();
            println!("    {from:.2} to {to:.2}: {ours_m:.1?} {reason}, against {theirs_m:.1?}");
        }
    }
    let p95 = |values: &mut Vec<f64>| {
        values.sort_by(f64::total_cmp);
        values[values.len() * 95 / 100]
    };
    let longer = p95(&mut excesses);
    let apart = p95(&mut excesses.iter().map(|it| it.abs()).collect());
    let agreed = percent(agreed, pairs.len());
    let complete = excesses.len();
    println!("  reachability  {agreed:.1}% agree; both complete {complete} paths");
    println!("  length, p95   {apart:.1}% from the referee's; {longer:+.1}% over it");
    println!(
        "  one path      {path_us:.1} µs, or {explained_us:.1} with reasons; Detour {:.1} µs",
        referee.path_us
    );
    println!(
        "  baking        {first_s:.2} s for {:.1} MB; Recast {:.2} s",
        bytes as f64 / 1e6,
        referee.bake_s
    );
    agreed >= 99.0 && apart <= 5.0 && path_us <= referee.path_us
}

/// Returns whether nearly every NPC with a complete path arrives.
fn walk(args: &Args, world: &Arc<World>, pairs: &[[Vec3; 2]]) -> bool {
    let navigator = Navigator::default();
    let [mut complete, mut linked, mut arrived] = [0; 3];
    for &[from, to] in pairs {
        let path = navigator.find_path(world, 0, &PathQuery::new(0, from, to));
        if path.failure.is_some() {
            continue;
        }
        complete += 1;
        linked += usize::from(path.links().next().is_some());
        // At half of the walking speed.
        let walk = walk_alone(world, from, to, 10.0 + path.length_m() / 3.0);
        if walk.has_arrived() && walk.end().distance(to) <= 1.5 {
            arrived += 1;
        } else if args.verbose {
            let (ending, end) = (&walk.ending, walk.end());
            println!("    {from:.2} to {to:.2}: {ending:?} at {end:.2}");
        }
    }
    let share = percent(arrived, complete);
    println!(
        "  real step     {share:.1}% arrive, of {complete} complete paths; {linked} have links"
    );
    share >= 99.0
}

fn judge(args: &Args, mut level: LevelData) -> bool {
    let world = Arc::new(World::load(&level.bake()).unwrap());
    let Bounds { min, max } = world.bounds();
    let half_m = args.side_m / 2.0;
    let area = Rect {
        min: [min.x.max(-half_m), min.z.max(-half_m)],
        max: [max.x.min(half_m), max.z.min(half_m)],
    };
    let pairs = random_pairs(&world, area, args.pairs, args.seed);
    // Recast has no drops and no water, so the comparison goes without them.
    level.navigation.max_drop_m = 0.0;
    level.water.clear();
    let is_as_good = compare(args, &World::load(&level.bake()).unwrap(), area, &pairs);
    walk(args, &world, &pairs) && is_as_good
}

fn main() -> ExitCode {
    let args = Args::parse();
    let names = [
        "recast/dungeon.obj",
        "recast/nav_test.obj",
        "godot/town_model.gltf",
        "built-in",
    ];
    let mut status = ExitCode::SUCCESS;
    for name in names.into_iter().filter(|name| name.contains(&args.only)) {
        println!("{name}");
        let level = match name {
            "built-in" => throng_level::builtin(throng_level::BUILTIN_SIDE_M, 1),
            _ => {
                let import = throng_level::import(&args.levels.join(name), Rules::default());
                import.unwrap().level_data
            }
        };
        if !judge(&args, level) {
            println!("  A TARGET IS MISSED");
            status = ExitCode::FAILURE;
        }
    }
    status
}
