//! Exports the `throng_simulation_*` functions, which move one character offline, with no cluster.

use crate::level::ThrongLevel;
use crate::pointers::{free, non_null, write_output};
use crate::status::{ThrongStatus, guard};
use crate::values::{ThrongInput, ThrongMode, ThrongPose};
use std::mem::MaybeUninit;
use throng_client::{Mode, Simulation};

/// One character with no cluster: for a menu, a test, or to check that a platform gets the same
/// bits as the servers.
pub struct ThrongSimulation(Simulation);

/// Drops a character at the level's first spawn point, at world time 0.
#[unsafe(no_mangle)]
pub extern "C" fn throng_simulation_new(
    level: Option<&ThrongLevel>,
    simulation: Option<&mut MaybeUninit<Box<ThrongSimulation>>>,
) -> ThrongStatus {
    write_output("simulation", simulation, || {
        Ok(Box::new(ThrongSimulation(Simulation::new(
            non_null("level", level)?.world.clone(),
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
        non_null("simulation", simulation)?
            .0
            .step(non_null("input", input)?.checked()?, duration_us);
        Ok(())
    })
}

/// Sets the `ThrongMode` at the start of the next move, as a game's backend would: walking, flying
/// or none.
#[unsafe(no_mangle)]
pub extern "C" fn throng_simulation_set_mode(
    simulation: Option<&mut ThrongSimulation>,
    mode: i32,
) -> ThrongStatus {
    guard(|| {
        let modes = [Mode::Walking, Mode::Flying, Mode::None];
        let found = modes
            .into_iter()
            .find(|&it| ThrongMode::from(it) as i32 == mode);
        let cause = "mode must be THRONG_MODE_WALKING, THRONG_MODE_FLYING or THRONG_MODE_NONE";
        let mode = found.ok_or_else(|| ThrongStatus::InvalidArgument.because(cause))?;
        non_null("simulation", simulation)?.0.set_mode(mode);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn throng_simulation_pose(
    simulation: Option<&ThrongSimulation>,
    pose: Option<&mut MaybeUninit<ThrongPose>>,
) -> ThrongStatus {
    write_output("pose", pose, || {
        Ok(non_null("simulation", simulation)?.0.pose().into())
    })
}

/// A hash of every bit of the character's state.
#[unsafe(no_mangle)]
pub extern "C" fn throng_simulation_hash(
    simulation: Option<&ThrongSimulation>,
    hash: Option<&mut MaybeUninit<u64>>,
) -> ThrongStatus {
    write_output("hash", hash, || {
        Ok(non_null("simulation", simulation)?.0.state().hash())
    })
}
