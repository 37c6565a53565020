//! `Pages` holds the newest edition of each page that hosts send, encoded once for all clients.

use rustc_hash::FxHashMap;
use std::borrow::Cow;
use std::collections::{BTreeMap, VecDeque};
use throng_domain::messages::PageEdition;
use throng_domain::{Duration, HostId, WorldId, WorldTime, ZoneId};
use throng_netcode::{CELL_M, CELL_MARGIN_M, MAX_PAGE_BYTES, PageUpdate, Roster};
use throng_runtime::metrics::Counters;

/// A page that its host no longer sends is kept this long, which outlasts an NPC's failover.
const EXPIRY: Duration = Duration::from_secs(3);
/// A page's number is not used again for this long, by when every client's pages are chosen anew.
const QUARANTINE: Duration = Duration::from_secs(1);
/// A client that is more editions behind gets the whole page.
const KEPT_EDITIONS: usize = 100;
/// Changes are preferred even if they are this much longer than the whole page, since only they say
/// who has gone for good.
const REMOVALS_BYTES: usize = 64;

#[derive(Default)]
pub(crate) struct Page {
    /// Goes on counting when the page's number is used again, so that no client takes the changes of
    /// the new page for those of the old.
    pub(crate) edition: u32,
    pub(crate) characters: usize,
    bounds: [[f64; 3]; 2],
    hosts_edition: u32,
    heard_at: WorldTime,
    poses: Vec<u8>,
    /// What the last editions have changed of the roster and the poses, oldest first.
    changes: VecDeque<(Vec<u8>, Vec<u8>)>,
    /// The updates for a client that lacks the page, and for one that is one edition behind.
    whole_update: Vec<u8>,
    next_update: Vec<u8>,
}

impl Page {
    /// Copies the bytes, which would otherwise keep their whole batch in memory.
    fn take_edition(&mut self, number: u16, next: PageEdition, follows_the_last: bool) {
        if follows_the_last {
            if self.changes.len() == KEPT_EDITIONS {
                self.changes.pop_front();
            }
            let changes = (next.roster_changes.to_vec(), next.pose_changes.to_vec());
            self.changes.push_back(changes);
        } else {
            self.changes.clear();
        }
        self.edition += 1;
        self.hosts_edition = next.edition;
        self.characters = next.characters as usize;
        self.poses = next.poses.to_vec();
        self.whole_update = self.encode(number, Roster::Whole(&next.roster), &next.poses);
        self.next_update = self.catch_up(number, 1).into_owned();
    }

    fn encode(&self, page: u16, roster: Roster, poses: &[u8]) -> Vec<u8> {
        let update = PageUpdate {
            page,
            edition: self.edition as u8,
            roster,
            poses,
        };
        update.encode()
    }

    /// The shortest update for a client that is so many editions behind.
    fn catch_up(&self, number: u16, editions: usize) -> Cow<'_, [u8]> {
        let Some(first) = self.changes.len().checked_sub(editions) else {
            return Cow::Borrowed(&self.whole_update);
        };
        let missed = self.changes.range(first..);
        let (rosters, poses): (_, Vec<_>) = missed.map(|(a, b)| (&a[..], &b[..])).unzip();
        let changed_bytes: usize = poses.iter().map(|poses| poses.len()).sum();
        let changed = (changed_bytes < self.poses.len()).then(|| poses.concat());
        let poses = changed.as_ref().unwrap_or(&self.poses);
        let update = self.encode(number, Roster::Changes(rosters), poses);
        if update.len() <= self.whole_update.len() + REMOVALS_BYTES {
            Cow::Owned(update)
        } else {
            Cow::Borrowed(&self.whole_update)
        }
    }

    /// `has` is the client's edition, if it has the page.
    pub(crate) fn update_from(&self, number: u16, has: Option<u32>) -> Cow<'_, [u8]> {
        match has.map(|edition| self.edition - edition) {
            None => Cow::Borrowed(&self.whole_update),
            Some(1) => Cow::Borrowed(&self.next_update),
            Some(editions) => self.catch_up(number, editions as usize),
        }
    }

    /// From `eye` to the nearest and to the farthest place at which one of its characters may be.
    pub(crate) fn distances_m(&self, eye: [f64; 3]) -> (f64, f64) {
        let [min, max] = self.bounds;
        let (mut nearest_m2, mut farthest_m2) = (0.0, 0.0);
        for axis in 0..3 {
            let outside_m = (min[axis] - eye[axis]).max(eye[axis] - max[axis]);
            nearest_m2 += outside_m.max(0.0).powi(2);
            farthest_m2 += (outside_m + max[axis] - min[axis]).powi(2);
        }
        (f64::sqrt(nearest_m2), f64::sqrt(farthest_m2))
    }
}

/// A page's maker, and its serial there.
type Source = (HostId, ZoneId, u64);

pub(crate) struct Pages {
    /// By number, with those whose numbers are free.
    pages: Vec<Page>,
    numbers: BTreeMap<(WorldId, [i32; 2]), FxHashMap<Source, u16>>,
    /// Each with the time from which it may be used.
    free_numbers: VecDeque<(WorldTime, u16)>,
    shed: Counters,
}

impl Pages {
    pub(crate) fn new(shed: Counters) -> Self {
        Self {
            pages: Vec::new(),
            numbers: BTreeMap::new(),
            free_numbers: VecDeque::new(),
            shed,
        }
    }

    /// Sheds a page that is too large, or for which there is no number.
    pub(crate) fn receive(&mut self, now: WorldTime, host: HostId, next: PageEdition) {
        if next.roster.len() + next.poses.len() > MAX_PAGE_BYTES {
            return self.shed.add("page", 1);
        }
        let in_cell = self.numbers.entry((next.zone.world, next.cell));
        let in_cell = in_cell.or_default();
        let source = (host, next.zone, next.serial);
        let known = in_cell.get(&source).copied();
        let free = || {
            let freed = self.free_numbers.pop_front_if(|(time, _)| now >= *time);
            freed.map(|(_, number)| number)
        };
        let unused = u16::try_from(self.pages.len()).ok();
        let Some(number) = known.or_else(free).or(unused) else {
            return self.shed.add("page", 1);
        };
        if Some(number) == unused {
            self.pages.push(Page::default());
        }
        in_cell.insert(source, number);
        let page = &mut self.pages[usize::from(number)];
        page.heard_at = now;
        page.bounds = next.bounds;
        match known.map(|_| next.edition.wrapping_sub(page.hosts_edition)) {
            Some(0) => {}
            later => page.take_edition(number, next, later == Some(1)),
        }
    }

    pub(crate) fn expire(&mut self, now: WorldTime) {
        self.numbers.retain(|_, in_cell| {
            in_cell.retain(|_, &mut number| {
                let page = &mut self.pages[usize::from(number)];
                let is_kept = now < page.heard_at + EXPIRY;
                if !is_kept {
                    page.changes = VecDeque::new();
                    self.free_numbers.push_back((now + QUARANTINE, number));
                }
                is_kept
            });
            !in_cell.is_empty()
        });
    }

    pub(crate) fn get(&self, number: u16) -> &Page {
        &self.pages[usize::from(number)]
    }

    /// The numbers of the pages whose cells are within `reach_m` of `eye` along x and z.
    pub(crate) fn around(
        &self,
        world: WorldId,
        [x, _, z]: [f64; 3],
        reach_m: f64,
    ) -> impl Iterator<Item = u16> {
        let cell = |coordinate_m: f64| (coordinate_m / CELL_M).floor() as i32;
        let reach_m = reach_m + CELL_MARGIN_M;
        let [first_z, last_z] = [cell(z - reach_m), cell(z + reach_m)];
        (cell(x - reach_m)..=cell(x + reach_m))
            .flat_map(move |x| {
                self.numbers
                    .range((world, [x, first_z])..=(world, [x, last_z]))
            })
            .flat_map(|(_, in_cell)| in_cell.values().copied())
    }
}
