//! Downloads one part of a level. The client asks for each chunk, and again if it does not come, so
//! a download goes on unbroken over a new connection.

use super::window::Window;
use std::collections::{BTreeMap, BTreeSet};
use throng_netcode::{
    CHUNK_BYTES, CHUNK_REQUEST_INTERVAL_US, Chunk, ChunkRequest, LevelPart, MAX_REQUESTED_CHUNKS,
};

struct Awaited {
    asked_at_us: u64,
    is_repeat: bool,
}

pub(super) struct Download {
    pub(super) part: LevelPart,
    bytes: Vec<u8>,
    received_bytes: usize,
    /// The first chunk that has never been asked for.
    next_chunk: u32,
    awaited: BTreeMap<u32, Awaited>,
    lost: BTreeSet<u32>,
    window: Window,
    request_at_us: u64,
}

impl Download {
    pub(super) fn new(part: LevelPart) -> Self {
        Self {
            part,
            bytes: vec![0; part.bytes as usize],
            received_bytes: 0,
            next_chunk: 0,
            awaited: BTreeMap::new(),
            lost: BTreeSet::new(),
            window: Window::default(),
            request_at_us: 0,
        }
    }

    pub(super) fn received_bytes(&self) -> u64 {
        self.received_bytes as u64
    }

    pub(super) fn is_complete(&self) -> bool {
        self.received_bytes == self.bytes.len()
    }

    pub(super) fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }

    pub(super) fn receive(&mut self, now_us: u64, chunk: Chunk) {
        let place = self.bytes.chunks_mut(CHUNK_BYTES).nth(chunk.index as usize);
        let fits = |place: &&mut [u8]| place.len() == chunk.bytes.len();
        let Some(place) = place.filter(fits).filter(|_| chunk.part == self.part.hash) else {
            return;
        };
        let awaited = self.awaited.remove(&chunk.index);
        if awaited.is_none() && !self.lost.remove(&chunk.index) {
            return;
        }
        place.copy_from_slice(chunk.bytes);
        self.received_bytes += chunk.bytes.len();
        let timed = awaited.filter(|awaited| !awaited.is_repeat);
        self.window
            .note_received(timed.map(|it| now_us.saturating_sub(it.asked_at_us)));
    }

    /// Asks for as many chunks as the window has room for.
    pub(super) fn request(&mut self, now_us: u64) -> Option<ChunkRequest> {
        if now_us < self.request_at_us {
            return None;
        }
        let timeout_us = self.window.timeout_us;
        let is_overdue = |_: &u32, it: &mut Awaited| now_us >= it.asked_at_us + timeout_us;
        for (index, _) in self.awaited.extract_if(.., is_overdue) {
            self.lost.insert(index);
            self.window.note_lost();
        }
        self.window.adjust(now_us);

        let room = self.window.chunks.saturating_sub(self.awaited.len());
        let mut chunks = Vec::new();
        while chunks.len() < room.min(MAX_REQUESTED_CHUNKS) {
            let lost = self.lost.pop_first();
            let index = lost.unwrap_or(self.next_chunk);
            if index as usize * CHUNK_BYTES >= self.bytes.len() {
                break;
            }
            self.next_chunk += u32::from(lost.is_none());
            let awaited = Awaited {
                asked_at_us: now_us,
                is_repeat: lost.is_some(),
            };
            self.awaited.insert(index, awaited);
            chunks.push(index);
        }
        (!chunks.is_empty()).then(|| {
            self.request_at_us = now_us + CHUNK_REQUEST_INTERVAL_US;
            ChunkRequest {
                part: self.part.hash,
                chunks,
            }
        })
    }
}
