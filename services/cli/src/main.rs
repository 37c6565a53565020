//! Builds the stock `throng` binary, which has no custom movement modes.

/// Batches are allocated on one thread and freed on another, which the system's allocator does
/// slowly.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    throng::main(Vec::new())
}
