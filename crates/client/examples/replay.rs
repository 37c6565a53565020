//! Plays recorded input offline, and prints the hash of the last state.
//!
//!     cargo run --example replay -- LEVEL_FILE RECORDING
//!
//! Each line of the recording is a frame: microseconds, the direction's x, y and z, yaw, pitch and
//! flags.

use std::sync::Arc;
use throng_client::{Input, Simulation, Vec3, World};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let argument = |nth| {
        std::env::args()
            .nth(nth)
            .ok_or("usage: replay LEVEL_FILE RECORDING")
    };
    let mut simulation = Simulation::new(Arc::new(World::load(&std::fs::read(argument(1)?)?)?));
    for line in std::fs::read_to_string(argument(2)?)?.lines() {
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
    }
    let Vec3 { x, y, z } = simulation.pose().feet;
    println!("{:016x} at {x:.3} {y:.3} {z:.3}", simulation.state().hash());
    Ok(())
}
