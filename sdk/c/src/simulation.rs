//! One character with no cluster.

use crate::level::ThrongLevel;
use crate::pointers::{answer, free, given};
use crate::status::{ThrongStatus, guard};
use crate::values::{ThrongInput, ThrongPose};
use std::mem::MaybeUninit;
use throng_client::Simulation;

/// One character with no cluster: for a menu, a test, or to check that a platform gets the same bits as the servers.
pub struct ThrongSimulation(Simulation);

/// Drops a character at the level's first spawn point, at world time 0.
#[unsafe(no_mangle)]
pub extern "C" fn throng_simulation_new(
    level: Option<&ThrongLevel>,
    simulation: Option<&mut MaybeUninit<Box<ThrongSimulation>>>,
) -> ThrongStatus {
    answer("simulation", simulation, || {
        Ok(Box::new(ThrongSimulation(Simulation::new(
            given("level", level)?.0.clone(),
        ))))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn throng_simulation_free(simulation: Option<Box<ThrongSimulation>>) {
    free(simulation);
}

/// Makes one move.
#[unsafe(no_mangle)]
pub extern "C" fn throng_simulation_step(
    simulation: Option<&mut ThrongSimulation>,
    input: Option<&ThrongInput>,
    duration_us: u32,
) -> ThrongStatus {
    guard(|| {
        given("simulation", simulation)?
            .0
            .step(given("input", input)?.checked()?, duration_us);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn throng_simulation_pose(
    simulation: Option<&ThrongSimulation>,
    pose: Option<&mut MaybeUninit<ThrongPose>>,
) -> ThrongStatus {
    answer("pose", pose, || {
        Ok(given("simulation", simulation)?.0.pose().into())
    })
}

/// Of every bit of the character's state.
#[unsafe(no_mangle)]
pub extern "C" fn throng_simulation_hash(
    simulation: Option<&ThrongSimulation>,
    hash: Option<&mut MaybeUninit<u64>>,
) -> ThrongStatus {
    answer("hash", hash, || {
        Ok(given("simulation", simulation)?.0.state().hash())
    })
}
