//! Keeps one client's doors and platforms up to date: those around it and ahead of it, nearest
//! first.

use super::window::Window;
use crate::directors::DirectorLinks;
use crate::object_index::object_entry;
use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use throng_domain::registry::RegistryKey;
use throng_domain::{ObjectId, Rect, WorldId, WorldTime};
use throng_netcode::GatewayMessage;

/// Objects are sent this far beyond the view radius, so that they are there before they are seen.
const SEND_MARGIN_M: f64 = 64.0;
/// They are taken back only this much farther off, so that a player who turns round is not sent
/// them again.
const KEEP_MARGIN_M: f64 = 64.0;
/// The objects around a player are looked up again once it has moved this far.
const RESCAN_AFTER_M: f64 = 16.0;
/// A fast player is also sent the objects around its way for this long.
const LOOKAHEAD_S: f64 = 2.0;
/// Changes that make the queue longer than this have it built afresh, without its repeats.
const MAX_BACKLOG: usize = 16_384;
/// No effect makes a character faster.
const MAX_SPEED_M_S: f64 = 500.0;

/// Where the player was when its objects were last looked up.
#[derive(Clone, Copy)]
struct Scan {
    time: WorldTime,
    point: [f64; 2],
    /// Since the scan before.
    speed_m_s: f64,
    /// The client gets the objects that touch this.
    area: Rect,
}

#[derive(Default)]
pub(super) struct NearbyObjects {
    world: Option<WorldId>,
    /// The rank of the entry that the client has been sent, for each object.
    sent: FxHashMap<ObjectId, (u64, u64)>,
    /// The objects whose copy on the client may be missing, old or no longer needed.
    due: VecDeque<ObjectId>,
    scan: Option<Scan>,
    /// How many of the index's changes have been looked at.
    changes: u64,
    /// The client may have objects from an earlier connection or visit, which it keeps until told.
    owes_completion: bool,
}

impl NearbyObjects {
    pub(super) fn new(is_resume: bool) -> Self {
        Self {
            owes_completion: is_resume,
            ..Self::default()
        }
    }

    /// The next message for a client whose character is in `world`, at the `feet` that a zone last
    /// reported.
    pub(super) fn take_next(
        &mut self,
        now: WorldTime,
        world: WorldId,
        feet: impl FnOnce() -> Option<[f64; 3]>,
        directors: &DirectorLinks,
    ) -> Option<GatewayMessage> {
        if self.world.replace(world).is_some_and(|last| last != world) {
            *self = Self {
                world: Some(world),
                ..Self::new(true)
            };
        }
        if directors.objects().has_any_in(world) || !self.sent.is_empty() {
            let [x, _, z] = feet()?;
            self.follow(now, world, [x, z], directors);
        } else {
            self.scan = None;
            self.due.clear();
        }
        let objects = self.take_due(world, directors);
        // A gateway that no director has reached knows of no object, though there may be many.
        let is_complete =
            self.owes_completion && self.due.is_empty() && directors.registry_synced_at().is_some();
        self.owes_completion &= !is_complete;
        (is_complete || !objects.is_empty()).then_some(GatewayMessage::Objects {
            world: world.0,
            objects,
            is_complete,
        })
    }

    /// Queues what the player's way and the latest changes call for.
    fn follow(
        &mut self,
        now: WorldTime,
        world: WorldId,
        point: [f64; 2],
        directors: &DirectorLinks,
    ) {
        let index = directors.objects();
        let changes = index.since(self.changes);
        self.changes = index.changes();
        let (Some(scan), Some(changes)) = (self.scan, changes) else {
            return self.rescan(now, world, point, directors);
        };
        if Rect::at(scan.point).gap_m(Rect::at(point)) >= RESCAN_AFTER_M {
            return self.rescan(now, world, point, directors);
        }
        let kept = scan.area.grown(KEEP_MARGIN_M);
        let queued = self.due.len();
        for change in changes.filter(|change| change.world == world) {
            let mut reaches = change.reaches.into_iter().flatten();
            if self.sent.contains_key(&change.id) {
                // It takes effect in a moment, so it must not wait behind a download.
                self.due.push_front(change.id);
            } else if reaches.any(|reach| reach.touches(kept)) {
                self.queue_new(change.id, change.reaches[1], point);
            }
        }
        if self.due.len() > queued.max(MAX_BACKLOG) {
            self.rescan(now, world, point, directors);
        }
    }

    fn queue_new(&mut self, id: ObjectId, reach: Option<Rect>, point: [f64; 2]) {
        if reach.is_some_and(|reach| reach.gap_m(Rect::at(point)) <= SEND_MARGIN_M) {
            self.due.push_front(id);
        } else {
            self.due.push_back(id);
        }
    }

    /// Queues all that differs between the client's objects and those around `point`.
    fn rescan(
        &mut self,
        now: WorldTime,
        world: WorldId,
        point: [f64; 2],
        directors: &DirectorLinks,
    ) {
        let (speed_m_s, ahead) = self
            .scan
            .map_or((0.0, point), |last| last.look_ahead(now, point));
        let way = Rect::at(point).union(Rect::at(ahead));
        let area = way.grown(directors.view_radius_m() + SEND_MARGIN_M);
        self.scan = Some(Scan {
            time: now,
            point,
            speed_m_s,
            area,
        });
        let mut unwanted = self.sent.clone();
        let mut wanted = Vec::new();
        for (id, reach) in directors
            .objects()
            .touching(world, area.grown(KEEP_MARGIN_M))
        {
            let id = ObjectId(id);
            let is_due = match unwanted.remove(&id) {
                Some(rank) => {
                    let entry = directors.registry().get(RegistryKey::Object(world, id));
                    entry.is_none_or(|entry| entry.rank() != rank)
                }
                None => reach.touches(area),
            };
            if is_due {
                // What is beside the way matters less than what is on it.
                let rank_m = reach.gap_m(Rect::at(point)) + 4.0 * reach.gap_m(way);
                wanted.push((rank_m.to_bits(), id));
            }
        }
        wanted.sort_unstable();
        self.due = wanted.into_iter().map(|(_, id)| id).collect();
        self.due.extend(unwanted.into_keys());
    }

    /// As many of the due objects as may be in flight at once.
    fn take_due(&mut self, world: WorldId, directors: &DirectorLinks) -> Vec<(u32, Vec<u8>)> {
        let mut objects = Vec::new();
        let mut window = Window::default();
        while window.has_room()
            && let Some(scan) = self.scan
            && let Some(id) = self.due.pop_front()
        {
            let margin_m = if self.sent.contains_key(&id) {
                KEEP_MARGIN_M
            } else {
                0.0
            };
            let entry = directors.registry().get(RegistryKey::Object(world, id));
            let near = entry
                .zip(entry.and_then(object_entry))
                .filter(|(_, object)| {
                    let area = scan.area.grown(margin_m);
                    object.reach.is_some_and(|reach| reach.touches(area))
                });
            let bytes = match near {
                Some((entry, _)) if self.sent.get(&id) == Some(&entry.rank()) => continue,
                Some((entry, object)) => {
                    self.sent.insert(id, entry.rank());
                    object.for_clients.to_vec()
                }
                None if self.sent.remove(&id).is_some() => Vec::new(),
                None => continue,
            };
            window.add(bytes.len());
            objects.push((id.0, bytes));
        }
        objects
    }
}

impl Scan {
    /// The player's speed since this scan, and where it is heading.
    fn look_ahead(self, now: WorldTime, point: [f64; 2]) -> (f64, [f64; 2]) {
        let way = [0, 1].map(|axis| point[axis] - self.point[axis]);
        let distance_m = way[0].hypot(way[1]);
        if distance_m < RESCAN_AFTER_M {
            return (0.0, point);
        }
        let speed_m_s = (distance_m / (now - self.time).as_secs_f64()).min(MAX_SPEED_M_S);
        // A teleport looks fast only once.
        let ahead_m = speed_m_s.min(self.speed_m_s) * LOOKAHEAD_S;
        let ahead = [0, 1].map(|axis| point[axis] + way[axis] * (ahead_m / distance_m));
        (speed_m_s, ahead)
    }
}
