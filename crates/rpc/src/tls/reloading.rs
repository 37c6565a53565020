//! Loads TLS files again when they change, and keeps the last good ones when that fails.

use super::files::{Identity, TlsError};
use std::path::{Path, PathBuf};
use std::time::Duration;
use tokio::sync::watch;

/// A change counts once two polls in a row have seen it, so it takes up to twice this.
const POLL_EVERY: Duration = Duration::from_millis(500);

/// What was last loaded from some files. A thread follows them until every clone is dropped.
#[derive(Clone, Debug)]
pub struct Reloading<T>(watch::Receiver<T>);

impl Reloading<Identity> {
    pub fn identity(cert_path: &Path, key_path: &Path) -> Result<Self, TlsError> {
        let cert_path = cert_path.to_owned();
        let key_path = key_path.to_owned();
        let paths = vec![cert_path.clone(), key_path.clone()];
        Self::start(paths, move || Identity::read(&cert_path, &key_path))
    }
}

impl<T: Clone + Send + Sync + 'static> Reloading<T> {
    /// Calls `load` now, and again whenever one of `paths` has changed.
    pub(super) fn start(
        paths: Vec<PathBuf>,
        load: impl Fn() -> Result<T, TlsError> + Send + 'static,
    ) -> Result<Self, TlsError> {
        let file = paths[0].display().to_string();
        // This reads the files before `load` does, so that no change falls between the two.
        let mut changes = Changes::new(paths);
        let (sender, receiver) = watch::channel(load()?);
        let follow = move || {
            while !sender.is_closed() {
                std::thread::sleep(POLL_EVERY);
                if !changes.poll() {
                    continue;
                }
                match load() {
                    Ok(loaded) => {
                        sender.send_replace(loaded);
                        tracing::info!(file, "reloaded a TLS file");
                    }
                    Err(cause) => {
                        tracing::warn!(%cause, "cannot reload a TLS file; the last good one stays");
                    }
                }
            }
        };
        std::thread::Builder::new()
            .name("tls-reload".to_owned())
            .spawn(follow)
            .map_err(TlsError::Thread)?;
        Ok(Self(receiver))
    }

    pub fn current(&self) -> T {
        self.0.borrow().clone()
    }

    /// Waits until the files have been loaded again.
    pub async fn changed(&mut self) {
        let changed = self.0.changed().await;
        changed.expect("the thread outlives every receiver");
    }
}

/// The bytes of each file, or `None` for one that cannot be read.
type Contents = Vec<Option<Vec<u8>>>;

/// Compares contents, since Kubernetes renews a Secret by swapping a symlink above its files, which
/// a watch on those files would miss.
struct Changes {
    paths: Vec<PathBuf>,
    last_seen: Contents,
    last_reported: Contents,
}

impl Changes {
    fn new(paths: Vec<PathBuf>) -> Self {
        let contents = read_all(&paths);
        Self {
            paths,
            last_seen: contents.clone(),
            last_reported: contents,
        }
    }

    /// True once for each change, after the writer has finished with all the files.
    fn poll(&mut self) -> bool {
        let contents = read_all(&self.paths);
        if contents != self.last_seen {
            self.last_seen = contents;
            return false;
        }
        let is_new = contents != self.last_reported;
        self.last_reported = contents;
        is_new
    }
}

fn read_all(paths: &[PathBuf]) -> Contents {
    paths.iter().map(|path| std::fs::read(path).ok()).collect()
}
