//! Plays recorded input offline, and prints the hash of the last state, and then a hash of every
//! state.
//!
//!     cargo run --example replay -- LEVEL_FILE RECORDING
//!
//! Each line of the recording is a frame: microseconds, the direction's x, y and z, yaw, pitch and
//! flags. A line of `walking`, `flying` or `none` sets the mode.

use std::sync::Arc;
use throng_client::{Input, Mode, Simulation, Vec3, World};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let argument = |nth| {
        std::env::args()
            .nth(nth)
            .ok_or("usage: replay LEVEL_FILE RECORDING")
    };
    let mut simulation = Simulation::new(Arc::new(World::load(&std::fs::read(argument(1)?)?)?));
    let mut all_hashes = 0u64;
    for line in std::fs::read_to_string(argument(2)?)?.lines() {
        let modes = [Mode::Walking, Mode::Flying, Mode::None];
        if let Some(mode) = modes.into_iter().find(|mode| mode.label() == line) {
            simulation.set_mode(mode);
            continue;
        }
        let numbers = line
            .split_whitespace()
            .map(str::parse)
            .collect::<Result<Vec<f64>, _>>()?;
        let [duration_us, x, y, z, yaw_rad, pitch_rad, flags] = numbers[..] else {
            return Err(format!("{line:?} is not seven numbers").into());
        };
        let input = Input::towards(Vec3::new(x, y, z))
            .looking(yaw_rad, pitch_rad)
            .with(flags as u8, true);
        simulation.step(input, duration_us as u32);
        all_hashes = all_hashes
            .wrapping_mul(31)
            .wrapping_add(simulation.state().hash());
    }
    let Vec3 { x, y, z } = simulation.pose().feet;
    println!("{:016x} at {x:.3} {y:.3} {z:.3}", simulation.state().hash());
    println!("{all_hashes:016x} over all frames");
    Ok(())
}
