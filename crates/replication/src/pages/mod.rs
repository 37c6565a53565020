//! A `Pager` packs one zone's own characters into pages, once for all viewers.
//!
//! Clients extrapolate far characters as they do near ones. Each edition therefore has new poses of
//! only those that are drawn wrongly, the worst first, for as long as a budget of bytes lasts.

mod page;
mod published;

use crate::packed_pose::PackedPose;
use page::Page;
use published::Published;
use rustc_hash::FxHashMap;
use throng_domain::messages::PageEdition;
use throng_domain::{CharacterId, Duration, WorldTime, ZoneId};
use throng_protocol::{Cell, PAGE_SLOTS, RosterEntry};

/// What a whole crowd's pages may take. With the fullest snapshots, that comes to about 50 kB/s.
const CROWD_BYTES_PER_S: f64 = 25_000.0;
/// Each character's share of that stays within these, however large or small the crowd is.
const MIN_BYTES_PER_S: f64 = 5.0;
const MAX_BYTES_PER_S: f64 = 15.0;
/// A zone with few characters has this much in any case, since its pages are sparse.
const MIN_ZONE_BYTES_PER_S: f64 = 1250.0;
/// However much rosters change, this share of the budget is left for poses.
const MIN_POSES_SHARE: f64 = 0.5;
/// What a page's envelope takes in each edition.
const ENVELOPE_BYTES: usize = 10;
/// A smaller error needs no new pose.
const TOLERANCE_M: f64 = 0.25;
/// Smaller errors leave a reserve of the budget unspent, for when a whole army turns at once.
const URGENT_M: f64 = 0.75;
const RESERVE_S: f64 = 2.0;
/// Every character is published within 0.4 s, unless it has left the zone.
const SILENCE_S: f64 = 0.6;

/// A character that is drawn wrongly.
struct Wrong {
    error_m: f64,
    character: CharacterId,
    page: usize,
    slot: usize,
}

pub struct Pager {
    zone: ZoneId,
    max_silent_ticks: u64,
    published: FxHashMap<CharacterId, Published>,
    pages: Vec<Page>,
    last_serial: u64,
    budget_bytes: f64,
}

impl Pager {
    /// The time between two editions.
    pub const PERIOD: Duration = Duration::from_millis(250);

    pub fn new(zone: ZoneId, tick_hz: u32) -> Self {
        Self {
            zone,
            max_silent_ticks: (SILENCE_S * f64::from(tick_hz)) as u64,
            published: FxHashMap::default(),
            pages: Vec::new(),
            last_serial: 0,
            budget_bytes: f64::INFINITY,
        }
    }

    pub fn publish(&mut self, now: WorldTime, tick: u64, packed: &PackedPose) {
        let entry = self.published.entry(packed.character);
        let published = entry.or_insert_with(|| Published::new(now, packed));
        published.update(tick, packed);
    }

    /// The next edition of every page. `crowd` is how many characters are in and around the zone, if
    /// that is known.
    pub fn make_editions(
        &mut self,
        now: WorldTime,
        tick: u64,
        crowd: Option<usize>,
    ) -> Vec<PageEdition> {
        let oldest_tick = tick.saturating_sub(self.max_silent_ticks);
        let wrong = self.review(now, oldest_tick);
        self.published
            .retain(|_, published| published.tick >= oldest_tick && published.status().is_some());
        self.add_newcomers(now);
        let share = crowd.map_or(0.0, |crowd| CROWD_BYTES_PER_S / crowd as f64);
        let bytes_per_s =
            share.clamp(MIN_BYTES_PER_S, MAX_BYTES_PER_S) * self.published.len() as f64;
        self.refresh_worst(now, wrong, bytes_per_s.max(MIN_ZONE_BYTES_PER_S));
        let mut evict = |character| {
            if let Some(published) = self.published.get_mut(&character) {
                published.is_in_a_page = false;
            }
        };
        let pages = self.pages.iter_mut();
        let editions = pages.map(|page| page.finish(now, self.zone, &mut evict));
        let editions = editions.collect();
        self.pages.retain(|page| !page.is_empty());
        editions
    }

    /// Takes those who have left out of their pages, and lists those who need a new pose.
    fn review(&mut self, now: WorldTime, oldest_tick: u64) -> Vec<Wrong> {
        let mut wrong = Vec::new();
        for (index, page) in self.pages.iter_mut().enumerate() {
            for slot in 0..PAGE_SLOTS {
                let Some(character) = page.character_in(slot) else {
                    continue;
                };
                let published = self.published.get_mut(&character);
                let Some(published) = published.filter(|it| it.tick >= oldest_tick) else {
                    page.vacate(slot, RosterEntry::Moved);
                    continue;
                };
                // A guess from an old pose must not replace what the character's next zone says.
                let is_fresh = std::mem::take(&mut published.is_fresh);
                match page.review(now, slot, published) {
                    None => published.is_in_a_page = false,
                    Some(error_m) if is_fresh && error_m > TOLERANCE_M => wrong.push(Wrong {
                        error_m,
                        character,
                        page: index,
                        slot,
                    }),
                    Some(_) => {}
                }
            }
        }
        wrong
    }

    /// New pages go at the end, so that the indices of the others hold.
    fn add_newcomers(&mut self, now: WorldTime) {
        let mut with_room = FxHashMap::<[i16; 3], Vec<usize>>::default();
        for (index, page) in self.pages.iter().enumerate().rev() {
            with_room.entry(page.cell.0).or_default().push(index);
        }
        for (&character, published) in &mut self.published {
            let Some(status) = published.status().filter(|_| !published.is_in_a_page) else {
                continue;
            };
            let cell = Cell::at(published.motion(now).0);
            let candidates = with_room.entry(cell.0).or_default();
            let (index, slot) = loop {
                let Some(&index) = candidates.last() else {
                    // Serials are times, so that a restarted zone repeats none.
                    self.last_serial = now.as_micros().max(self.last_serial + 1);
                    candidates.push(self.pages.len());
                    self.pages.push(Page::new(cell, self.last_serial));
                    continue;
                };
                match self.pages[index].free_slot() {
                    Some(slot) => break (index, slot),
                    None => _ = candidates.pop(),
                }
            };
            self.pages[index].add(now, slot, character, status, published);
            published.is_in_a_page = true;
        }
    }

    fn refresh_worst(&mut self, now: WorldTime, mut wrong: Vec<Wrong>, bytes_per_s: f64) {
        let edition_bytes = bytes_per_s * Self::PERIOD.as_secs_f64();
        let pages = self.pages.iter();
        let spent_bytes: usize = pages.map(|it| ENVELOPE_BYTES + it.changed_bytes()).sum();
        let left_bytes = (edition_bytes - spent_bytes as f64).max(MIN_POSES_SHARE * edition_bytes);
        let reserve_bytes = bytes_per_s * RESERVE_S;
        self.budget_bytes = self.budget_bytes.min(reserve_bytes + edition_bytes) + left_bytes;

        wrong.sort_unstable_by(|a, b| b.error_m.total_cmp(&a.error_m));
        for next in wrong {
            let is_urgent = next.error_m >= URGENT_M;
            if self.budget_bytes <= if is_urgent { 0.0 } else { reserve_bytes } {
                break;
            }
            let published = &self.published[&next.character];
            self.budget_bytes -= self.pages[next.page].refresh(now, next.slot, published) as f64;
        }
    }
}
