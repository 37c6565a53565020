//! The cache keeps the parts of levels on disk, each in a file that is named by its hash. A cache
//! that cannot be read or written only costs a download.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::time::SystemTime;
use throng_netcode::LevelPart;

/// Beyond this, the files that were used longest ago are deleted.
const MAX_BYTES: u64 = 512 << 20;
const EXTENSION: &str = "throng-part";

/// Where a client keeps the levels that it has downloaded.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum LevelCache {
    /// For a [`crate::Session`], `throng/levels` in the user's cache folder. A bare [`crate::Client`]
    /// keeps none.
    #[default]
    Usual,
    Folder(PathBuf),
    Off,
}

impl LevelCache {
    /// What [`Self::Usual`] means for a session.
    pub(crate) fn for_session(&self) -> Self {
        match self {
            Self::Usual => dirs::cache_dir().map_or(Self::Off, |folder| {
                Self::Folder(folder.join("throng").join("levels"))
            }),
            other => other.clone(),
        }
    }
}

pub(super) struct CacheFolder(PathBuf);

impl CacheFolder {
    pub(super) fn new(cache: &LevelCache) -> Option<Self> {
        match cache {
            LevelCache::Folder(folder) => Some(Self(folder.clone())),
            LevelCache::Usual | LevelCache::Off => None,
        }
    }

    fn path(&self, part: LevelPart) -> PathBuf {
        self.0.join(format!("{:016x}.{EXTENSION}", part.hash))
    }

    /// A file that is being written is too short. Other damage shows as the part is decoded.
    pub(super) fn read(&self, part: LevelPart) -> Option<Vec<u8>> {
        let path = self.path(part);
        let bytes = fs::read(&path).ok()?;
        let file = File::options().append(true).open(path);
        _ = file.and_then(|file| file.set_modified(SystemTime::now()));
        (bytes.len() == part.bytes as usize).then_some(bytes)
    }

    pub(super) fn write(&self, part: LevelPart, bytes: &[u8]) {
        _ = fs::create_dir_all(&self.0)
            .and_then(|()| self.make_room(bytes.len() as u64))
            .and_then(|()| fs::write(self.path(part), bytes));
    }

    /// Deletes only the cache's own files, whatever else is in the folder.
    fn make_room(&self, mut total_bytes: u64) -> io::Result<()> {
        let mut files = Vec::new();
        for entry in fs::read_dir(&self.0)? {
            let path = entry?.path();
            if path.extension().is_some_and(|it| it == EXTENSION) {
                let metadata = path.metadata()?;
                files.push((Reverse(metadata.modified()?), metadata.len(), path));
            }
        }
        files.sort();
        for (_, bytes, path) in files {
            total_bytes += bytes;
            if total_bytes > MAX_BYTES {
                fs::remove_file(path)?;
            }
        }
        Ok(())
    }
}
