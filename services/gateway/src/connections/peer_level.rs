//! What one client has been told of its level, and what it has asked for of that.

use crate::levels::{Levels, Waiter};
use crate::rate_limit::{Rate, RateLimiter};
use std::collections::VecDeque;
use throng_domain::registry::Registry;
use throng_domain::{Duration, LevelId, LevelVersion, WorldId, WorldTime};
use throng_netcode::{
    CHUNK_REQUEST_INTERVAL_US, ChunkRequest, GatewayMessage, LevelSchedule, MAX_AWAITED_CHUNKS,
};

/// The burst allows for a stall of the client's network or of this gateway.
const REQUEST_RATE: Rate = Rate::new(Duration::from_micros(CHUNK_REQUEST_INTERVAL_US), 100);
/// A push does not wait for a client that has shown no sign of loading it for this long.
const IDLE_AFTER: Duration = Duration::from_secs(2);

pub(super) struct PeerLevel {
    /// The world and the [`Levels::edition`] for which the schedule is up to date.
    checked_for: Option<(WorldId, u32)>,
    /// Boxed, since a peer is read for every packet and this seldom is.
    details: Box<Details>,
}

#[derive(Default)]
struct Details {
    schedule: Option<LevelSchedule>,
    connected_at: WorldTime,
    /// The staged version that the client has said it is ready for.
    ready_for: Option<u64>,
    busy_at: WorldTime,
    /// The hash of a part and an index, for each chunk that is yet to be sent.
    requested: VecDeque<(u64, u32)>,
    request_limit: RateLimiter,
}

impl PeerLevel {
    pub(super) fn new(now: WorldTime) -> Self {
        Self {
            checked_for: None,
            details: Box::new(Details {
                connected_at: now,
                ..Details::default()
            }),
        }
    }

    /// The schedule of `world`, if the client has another.
    pub(super) fn take_message(
        &mut self,
        now: WorldTime,
        world: WorldId,
        levels: &Levels,
        registry: &Registry,
    ) -> Option<GatewayMessage> {
        let checked_for = Some((world, levels.edition()));
        if self.checked_for == checked_for {
            return None;
        }
        let schedule = levels.schedule(now, registry, world)?;
        self.checked_for = checked_for;
        let details = &mut self.details;
        if details.schedule.as_ref() == Some(&schedule) {
            return None;
        }
        details.schedule = Some(schedule.clone());
        details.ready_for = None;
        details.busy_at = now;
        Some(GatewayMessage::Level(Box::new(schedule)))
    }

    pub(super) fn note_ready(&mut self, hash: u64) {
        self.details.ready_for = Some(hash);
    }

    pub(super) fn waiter(&self, now: WorldTime) -> Option<Waiter> {
        let details = &self.details;
        let schedule = details.schedule.as_ref()?;
        let is_ready = schedule
            .staged
            .is_none_or(|staged| details.ready_for == Some(staged.hash));
        Some(Waiter {
            level: LevelId(schedule.level),
            connected_at: details.connected_at,
            is_loading: !is_ready && now < details.busy_at + IDLE_AFTER,
        })
    }

    pub(super) fn may_request(&mut self, now: WorldTime) -> bool {
        self.details.request_limit.allows(now, REQUEST_RATE)
    }

    /// Queues the chunks, if they are of the level that the character is in. Returns whether they are
    /// the only ones.
    pub(super) fn request(&mut self, now: WorldTime, request: ChunkRequest) -> bool {
        let details = &mut self.details;
        details.busy_at = now;
        let versions = details.schedule.iter().flat_map(LevelSchedule::versions);
        let mut parts = versions.flat_map(LevelVersion::parts);
        if !parts.any(|part| part.hash == request.part) {
            return false;
        }
        let queued = details.requested.len();
        let chunks = request.chunks.into_iter().take(MAX_AWAITED_CHUNKS - queued);
        details
            .requested
            .extend(chunks.map(|index| (request.part, index)));
        queued == 0 && !details.requested.is_empty()
    }

    pub(super) fn take_requested(&mut self) -> Option<(u64, u32)> {
        let requested = &mut self.details.requested;
        let next = requested.pop_front();
        if requested.is_empty() {
            requested.shrink_to_fit();
        }
        next
    }

    pub(super) fn has_requested(&self) -> bool {
        !self.details.requested.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use throng_domain::LevelPart;

    fn ask(peer: &mut PeerLevel, part: u64) {
        let chunks = Vec::from_iter(0..64);
        peer.request(WorldTime::ZERO, ChunkRequest { part, chunks });
    }

    #[test]
    fn a_client_gets_only_its_own_level_and_has_few_chunks_queued() {
        let mut peer = PeerLevel::new(WorldTime::ZERO);
        ask(&mut peer, 1);
        assert_eq!(peer.take_requested(), None);

        let [settings, geometry] = [1, 2].map(|hash| LevelPart { hash, bytes: 9 });
        peer.details.schedule = Some(LevelSchedule {
            world: 0,
            level: 0,
            current: LevelVersion {
                settings,
                geometry,
                ..LevelVersion::default()
            },
            since_us: 0,
            earlier: None,
            staged: None,
        });
        ask(&mut peer, 3);
        assert_eq!(peer.take_requested(), None);
        for _ in 0..100 {
            ask(&mut peer, 2);
        }
        let queued = std::iter::from_fn(|| peer.take_requested());
        assert_eq!(queued.count(), MAX_AWAITED_CHUNKS);
    }
}
