//! Fetches a version of a level: from the cache, or else through the gateway. Then it is loaded, a
//! slice in each update.

mod cache;
mod download;
mod shared;
mod window;

pub use cache::LevelCache;
pub use shared::SharedLevels;

use cache::CacheFolder;
use download::Download;
use shared::{Claim, Shared};
use std::sync::Arc;
use throng_movement::{CustomModes, GeometrySource, LevelLoader, World, WorldError};
use throng_netcode::{Chunk, ChunkRequest, LevelPart, LevelVersion};

/// A slice takes about a millisecond.
const SLICES_PER_UPDATE: usize = 3;
/// While it asks for no chunks, a client tells the gateway this often that it is still busy.
const BUSY_EVERY_US: u64 = 500_000;

/// How far the client has got with a level. Once all bytes are there, it is being loaded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct LevelProgress {
    pub level_hash: u64,
    pub received_bytes: u64,
    pub total_bytes: u64,
}

struct Fetch {
    version: LevelVersion,
    /// A level that the client has, with the same geometry.
    same_geometry: Option<Arc<World>>,
    /// The parts that have been read or downloaded, until the loader takes them.
    parts: Vec<(LevelPart, Vec<u8>)>,
    /// A part has come from the cache, and so a failure may be the cache's.
    has_used_cache: bool,
    skips_cache: bool,
    loader: Option<LevelLoader>,
    claim: Option<Claim>,
}

impl Fetch {
    fn new(version: LevelVersion, same_geometry: Option<Arc<World>>) -> Self {
        Self {
            version,
            same_geometry,
            parts: Vec::new(),
            has_used_cache: false,
            skips_cache: false,
            loader: None,
            claim: None,
        }
    }

    /// The geometry comes first, so that a push of settings meanwhile does not interrupt it.
    fn needed_parts(&self) -> impl Iterator<Item = LevelPart> + use<> {
        let geometry = self
            .same_geometry
            .is_none()
            .then_some(self.version.geometry);
        geometry.into_iter().chain([self.version.settings])
    }

    fn lacks(&self, part: LevelPart) -> bool {
        self.loader.is_none() && self.parts.iter().all(|(held, _)| *held != part)
    }

    fn load(&mut self, modes: &CustomModes) -> Result<Option<World>, WorldError> {
        let Some(loader) = &mut self.loader else {
            let mut take = || self.parts.pop().unwrap_or_default().1;
            let settings = take();
            let geometry = match &self.same_geometry {
                Some(world) => GeometrySource::Loaded(world.clone()),
                None => GeometrySource::Part(take(), self.version.geometry_hash),
            };
            let checksum = self.version.checksum;
            self.loader = Some(LevelLoader::new(
                checksum,
                &settings,
                geometry,
                modes.clone(),
            )?);
            return Ok(None);
        };
        for _ in 0..SLICES_PER_UPDATE {
            match loader.advance()? {
                Some(world) if world.hash() == self.version.hash => return Ok(Some(world)),
                Some(_) => return Err(WorldError::OtherStep),
                None => {}
            }
        }
        Ok(None)
    }
}

pub(crate) struct Fetcher {
    cache: Option<CacheFolder>,
    shared: Option<SharedLevels>,
    fetch: Option<Box<Fetch>>,
    download: Option<Box<Download>>,
    busy_at_us: u64,
}

impl Fetcher {
    pub(crate) fn new(cache: &LevelCache, shared: Option<SharedLevels>) -> Self {
        Self {
            cache: CacheFolder::new(cache),
            shared,
            fetch: None,
            download: None,
            busy_at_us: 0,
        }
    }

    /// The hash of the version that is being fetched.
    pub(crate) fn target(&self) -> Option<u64> {
        Some(self.fetch.as_ref()?.version.hash)
    }

    /// Turns to another version. What has arrived of its geometry is kept.
    pub(crate) fn start(&mut self, version: LevelVersion, same_geometry: Option<Arc<World>>) {
        let mut fetch = Fetch::new(version, same_geometry);
        if let Some(old) = self.fetch.take().filter(|_| fetch.same_geometry.is_none()) {
            fetch.has_used_cache = old.has_used_cache;
            fetch.parts = old.parts;
            fetch.parts.retain(|(part, _)| *part == version.geometry);
        }
        self.fetch = Some(Box::new(fetch));
    }

    pub(crate) fn stop(&mut self) {
        self.fetch = None;
        self.download = None;
    }

    pub(crate) fn progress(&self) -> Option<LevelProgress> {
        let fetch = self.fetch.as_ref()?;
        let mut progress = LevelProgress {
            level_hash: fetch.version.hash,
            ..LevelProgress::default()
        };
        for part in fetch.needed_parts() {
            progress.total_bytes += u64::from(part.bytes);
            progress.received_bytes += match &self.download {
                _ if !fetch.lacks(part) => part.bytes.into(),
                Some(download) if download.part == part => download.received_bytes(),
                _ => 0,
            };
        }
        Some(progress)
    }

    pub(crate) fn receive(&mut self, now_us: u64, chunk: Chunk) {
        if let Some(download) = &mut self.download {
            download.receive(now_us, chunk);
        }
    }

    /// What to send the gateway now, if anything.
    pub(crate) fn request(&mut self, now_us: u64) -> Option<ChunkRequest> {
        self.fetch.as_ref()?;
        let request = self.download.as_mut().and_then(|it| it.request(now_us));
        let request = request.or((now_us >= self.busy_at_us).then(ChunkRequest::default))?;
        self.busy_at_us = now_us + BUSY_EVERY_US;
        Some(request)
    }

    /// Does one update's work. Returns the outcome once there is one, and then stops.
    pub(crate) fn advance(
        &mut self,
        modes: &CustomModes,
    ) -> Option<Result<Arc<World>, WorldError>> {
        let fetch = self.fetch.as_mut()?;
        if let Some(shared) = self.shared.as_ref().filter(|_| fetch.claim.is_none()) {
            match shared.get_or_claim(fetch.version.hash)? {
                Shared::Loaded(world) => {
                    self.stop();
                    return Some(Ok(world));
                }
                Shared::Claimed(claim) => fetch.claim = Some(claim),
            }
        }
        if !self.gather_parts() {
            return None;
        }
        let mut fetch = self.fetch.take()?;
        match fetch.load(modes) {
            Ok(None) => self.fetch = Some(fetch),
            Ok(Some(world)) => {
                let world = Arc::new(world);
                if let Some(shared) = &self.shared {
                    shared.insert(&world);
                }
                return Some(Ok(world));
            }
            Err(WorldError::Corrupt) if fetch.has_used_cache => {
                self.fetch = Some(Box::new(Fetch {
                    skips_cache: true,
                    ..Fetch::new(fetch.version, fetch.same_geometry)
                }));
            }
            Err(error) => return Some(Err(error)),
        }
        None
    }

    /// Returns whether all parts are there.
    fn gather_parts(&mut self) -> bool {
        let Some(fetch) = &mut self.fetch else {
            return false;
        };
        while let Some(part) = fetch.needed_parts().find(|&part| fetch.lacks(part)) {
            let cache = self.cache.as_ref();
            let bytes = match self.download.take().filter(|it| it.part == part) {
                Some(download) if download.is_complete() => {
                    let bytes = download.into_bytes();
                    if let Some(cache) = cache {
                        cache.write(part, &bytes);
                    }
                    bytes
                }
                Some(download) => {
                    self.download = Some(download);
                    return false;
                }
                None => {
                    let cached = cache
                        .filter(|_| !fetch.skips_cache)
                        .and_then(|it| it.read(part));
                    let Some(bytes) = cached else {
                        self.download = Some(Box::new(Download::new(part)));
                        return false;
                    };
                    fetch.has_used_cache = true;
                    bytes
                }
            };
            fetch.parts.push((part, bytes));
        }
        self.download = None;
        true
    }
}
