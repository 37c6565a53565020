//! Implements `throng simulate`, which runs a script of inputs through the movement step offline.

use crate::flags::LevelFlags;
use crate::level_baker::LevelBaker;
use crate::script::{Script, ScriptFile};
use anyhow::{Context, ensure};
use clap::Args;
use serde::Serialize;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use throng_authority::{Replay, ReplayMove};
use throng_movement::{Cache, Effect, Input, Mode, State, Vec3, WORLD_EXTENT_M, World, place};

#[derive(Args)]
pub(crate) struct SimulateArgs {
    #[command(flatten)]
    level: LevelFlags,
    /// The inputs as JSON, or what `throng explain --export` wrote
    #[arg(long, value_name = "FILE")]
    script: PathBuf,
}

/// The JSON line that is printed for each frame.
#[derive(Serialize)]
struct Line {
    t: f64,
    feet: Vec3,
    velocity: Vec3,
    mode: &'static str,
    crouched: bool,
}

/// One entry of a script, checked against the world.
struct Segment {
    frames: u64,
    input: Input,
    jumps: bool,
    effects: Vec<Effect>,
}

pub(crate) fn run(args: SimulateArgs, baker: LevelBaker) -> anyhow::Result<()> {
    let name = || format!("the script {}", args.script.display());
    let script = ScriptFile::read(&args.script).with_context(name)?;
    let world = World::load_with(&baker.bake(&args.level, 0)?, &baker.modes)?;
    let played = match script {
        ScriptFile::Script(script) => {
            let state = first_state(&world, &script).with_context(name)?;
            let segments = segments(&world, &script).with_context(name)?;
            play(&world, state, frames(&world, &segments, script.fps))
        }
        ScriptFile::Replay(Replay {
            world_hash,
            state,
            moves,
        }) => {
            if world_hash != world.hash() {
                eprintln!(
                    "warning: these moves were made in another world; give the director's --level and --config"
                );
            }
            let timed = |elapsed_us: &mut u64, stride: ReplayMove| {
                *elapsed_us += u64::from(stride.duration_us);
                Some((*elapsed_us as f64 / 1e6, stride))
            };
            play(&world, state, moves.into_iter().scan(0, timed))
        }
    };
    match played {
        // The reader has gone, as `head` does when it has enough.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        played => Ok(played?),
    }
}

/// A character that starts on the ground is walking already, and so can jump on its first frame.
fn first_state(world: &World, script: &Script) -> anyhow::Result<State> {
    let start = script.start.unwrap_or_else(|| world.spawn_point(0));
    ensure!(
        start.abs().max_element() <= WORLD_EXTENT_M,
        "start is outside the supported range of ±{WORLD_EXTENT_M} m"
    );
    let mut dropped = State::dropped_at(start, 0);
    let profile = world.rules().profile_index(&script.profile);
    dropped.profile =
        profile.with_context(|| format!("the config file has no profile {:?}", script.profile))?;
    let mut standing = dropped.clone();
    standing.mode = Mode::Walking;
    place(world, &mut Cache::default(), &mut standing, start);
    Ok(
        if start.y - standing.feet.y <= world.tunables(dropped.profile).max_hover_m {
            standing
        } else {
            dropped
        },
    )
}

fn segments(world: &World, script: &Script) -> anyhow::Result<Vec<Segment>> {
    let check = |(index, entry): (usize, &crate::script::Entry)| {
        let which = || format!("inputs[{index}]");
        let input = entry.input(world.rules()).with_context(which)?;
        let effects = entry.effects(world).with_context(which)?;
        Ok(Segment {
            frames: (entry.seconds * script.fps).round() as u64,
            input,
            jumps: entry.jump,
            effects,
        })
    };
    script.inputs.iter().enumerate().map(check).collect()
}

/// Each frame's move, with the time in seconds at its end.
fn frames(
    world: &World,
    segments: &[Segment],
    fps: f64,
) -> impl Iterator<Item = (f64, ReplayMove)> {
    let frames = segments
        .iter()
        .flat_map(|segment| (0..segment.frames).map(move |nth| (segment, nth == 0)));
    let end_us = move |number: u32| (f64::from(number) / fps * 1e6).round() as u64;
    (1..).zip(frames).map(move |(number, (segment, is_first))| {
        let stride = ReplayMove {
            number: Some(number),
            input: segment.input.with(Input::JUMP, is_first && segment.jumps),
            duration_us: ((end_us(number) - end_us(number - 1)) as u32)
                .min(world.rules().network.max_move_us),
            time_us: end_us(number),
            effects: if is_first {
                segment.effects[..].into()
            } else {
                Box::default()
            },
            contacts: Default::default(),
        };
        (f64::from(number) / fps, stride)
    })
}

fn play(
    world: &World,
    mut state: State,
    moves: impl Iterator<Item = (f64, ReplayMove)>,
) -> io::Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    let mut cache = Cache::default();
    for (t, next) in moves {
        next.step(world, &mut cache, &mut state);
        let line = Line {
            t,
            feet: state.feet,
            velocity: state.velocity,
            mode: state.mode.label(),
            crouched: state.is_crouched,
        };
        serde_json::to_writer(&mut out, &line)?;
        writeln!(out)?;
    }
    out.flush()
}
