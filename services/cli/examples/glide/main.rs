//! Builds the `throng` command with one more movement mode.
//!
//! The game's clients pass the same list of modes to `World::load_with`.

mod mode;

fn main() -> std::process::ExitCode {
    throng::main(vec![std::sync::Arc::new(mode::Glide)])
}
