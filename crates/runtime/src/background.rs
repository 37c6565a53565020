//! Runs long work, such as loading a level, on what CPU time the players leave over.

use tokio::sync::oneshot;

/// Runs `work` on a thread of its own, at a low priority.
///
/// # Panics
/// If `work` does.
pub async fn in_background<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let (sender, result) = oneshot::channel();
    std::thread::spawn(|| {
        // Only on Linux does this leave the process's other threads alone.
        #[cfg(target_os = "linux")]
        let _ = rustix::process::nice(10);
        let _ = sender.send(work());
    });
    result.await.expect("the work has panicked")
}
