//! What a zone gathers between two ticks, and what it hands to the router at the end of one.

use super::far_poses::FarPose;
use super::publication::{Publication, PublishedPose};
use super::replies::Replies;
use super::spans::TickSpans;
use std::sync::{Arc, Weak};
use throng_authority::{CorrectionDetail, MoveStats};
use throng_domain::messages::{PackedResult, Recall, ResultItem, ZoneGhosts};
use throng_domain::{
    CharacterId, Duration, Epoch, GatewayId, HostId, Record, SpanRecord, WorldTime,
};
use throng_navigation::{Path, PathJob};
use throng_replication::PackedPose;

/// Reads the time. The shell passes the world clock, and the simulator a made-up one.
pub(crate) type Clock<'a> = &'a mut dyn FnMut() -> WorldTime;

/// What the handlers and the stages have produced since the last tick ended.
#[derive(Default)]
pub(crate) struct Pending {
    pub(crate) replies: Replies,
    pub(crate) packed_poses: Vec<PublishedPose>,
    pub(crate) ghosts: Vec<(HostId, ZoneGhosts)>,
    pub(crate) far_poses: Vec<FarPose>,
    pub(crate) handoffs: Vec<Record>,
    pub(crate) released: Vec<Record>,
    pub(crate) unpublished: Vec<CharacterId>,
    pub(crate) recalls: Vec<FinishedRecall>,
    pub(crate) path_jobs: Vec<PathJob>,
    pub(crate) new_paths: Vec<(CharacterId, Weak<Path>)>,
    pub(crate) spans: TickSpans,
    pub(crate) stats: MoveStats,
    /// How many inputs, publications and other messages have been handled.
    pub(crate) messages: usize,
    /// The time that handlers have taken ahead of the tick.
    pub(crate) busy: Duration,
    pub(crate) unreadable_inputs: u64,
    pub(crate) shed_inputs: u64,
    pub(crate) shed_reports: u64,
}

pub(crate) struct FinishedRecall {
    pub(crate) recall: Recall,
    /// The gateway whose lease the character was under, if the zone was still its authority.
    pub(crate) leased_by: Option<GatewayId>,
}

impl Pending {
    /// Tells the router that the zone does not have a character, and has no state of it to keep.
    pub(crate) fn release_without_record(&mut self, character: CharacterId, epoch: Epoch) {
        self.released.push(Record {
            character,
            epoch,
            ..Record::default()
        });
    }
}

pub struct TickOutput {
    pub(crate) results: Vec<(GatewayId, ResultItem)>,
    /// The refusals and the pages for each gateway.
    pub(crate) replies: Replies,
    pub(crate) ghosts: Vec<(HostId, ZoneGhosts)>,
    pub(crate) far_poses: Vec<FarPose>,
    pub(crate) publication: Arc<Publication>,
    /// The records of characters that have just been frozen, each naming its next zone.
    pub(crate) handoffs: Vec<Record>,
    /// The last records of characters that the zone no longer holds.
    pub(crate) released: Vec<Record>,
    /// Others that the zone has stopped publishing: their leases have run out, or it has panicked.
    pub(crate) unpublished: Vec<CharacterId>,
    /// Recalls that can be answered, now that the zone has given up their characters.
    pub(crate) recalls: Vec<FinishedRecall>,
    /// The searches that NPCs have asked for.
    pub(crate) path_jobs: Vec<PathJob>,
    /// The paths that NPCs have set out on. Each lives for as long as its NPC keeps it.
    pub(crate) new_paths: Vec<(CharacterId, Weak<Path>)>,
    pub(crate) corrections: Vec<CorrectionDetail>,
    /// The spans of watched characters.
    pub(crate) spans: Vec<SpanRecord>,
    pub(crate) characters: usize,
    pub(crate) busy_us_per_s: u32,
    /// The time that the tick and the handlers before it took.
    pub(crate) busy: Duration,
}

impl TickOutput {
    /// The characters whose gateways get a result.
    pub fn answered(&self) -> Vec<CharacterId> {
        let mut characters = Vec::new();
        for (_, item) in &self.results {
            match item {
                ResultItem::Packed(items) => {
                    characters.extend(
                        PackedResult::read_all(&items.bytes).map(|result| result.character),
                    );
                }
                ResultItem::Single(result) => characters.push(result.record.character),
            }
        }
        characters
    }

    /// The characters that the tick shows to others.
    pub fn published(&self) -> impl Iterator<Item = &PackedPose> {
        self.publication.packed_poses()
    }
}
