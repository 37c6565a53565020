//! The recent events of all gateways. Each numbers its own, so a cursor means the same to every director.

use super::checks::wrong;
use super::repeats::{Identity, Repeats};
use prost::Message;
use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use throng_ownership::NodeId;
use throng_rpc::cluster::Cursor;
use throng_rpc::v1::{Event, EventKind, WatchRequest, WatchResponse};
use tonic::Status;

const KEPT_EVENTS: usize = 65_536;
/// It keeps more for a watcher that has yet to read them, as after a burst, up to this much memory in all.
const MAX_BYTES: usize = 192 << 20;
/// With the largest actions, a response is still about a quarter of gRPC's limit.
const EVENTS_PER_RESPONSE: usize = 1000;
/// After this long, a gateway that has gone is dropped from cursors.
const SOURCE_LIFE_US: u64 = 600_000_000;

struct Entry {
    source: NodeId,
    number: u64,
    event: Event,
}

impl Entry {
    fn bytes(&self) -> usize {
        size_of::<Self>()
            + self
                .event
                .action
                .as_ref()
                .map_or(0, |action| action.payload.len())
    }
}

#[derive(Default)]
struct Source {
    last: u64,
    /// The last that is no longer kept, or never came.
    missing: u64,
    heard_at_us: u64,
}

pub(super) struct Journal {
    own: NodeId,
    entries: VecDeque<Entry>,
    /// How many have been dropped from the front.
    dropped: u64,
    sources: BTreeMap<NodeId, Source>,
    bytes: usize,
    repeats: Repeats,
    /// The next entry of each watcher.
    positions: Vec<Weak<AtomicU64>>,
    opened_at_us: Option<u64>,
    /// It has run for long enough to have heard from every living gateway.
    is_seasoned: bool,
}

pub struct Watcher {
    cursor: Cursor,
    kinds: Vec<i32>,
    next_entry: Arc<AtomicU64>,
    has_been_answered: bool,
}

impl Journal {
    pub(super) fn new(own: NodeId) -> Self {
        Self {
            own,
            entries: VecDeque::new(),
            dropped: 0,
            sources: BTreeMap::from([(own, Source::default())]),
            bytes: 0,
            repeats: Repeats::default(),
            positions: Vec::new(),
            opened_at_us: None,
            is_seasoned: false,
        }
    }

    pub(super) fn last(&self, source: NodeId) -> u64 {
        self.sources.get(&source).map_or(0, |source| source.last)
    }

    pub(super) fn add(
        &mut self,
        now_us: u64,
        source: NodeId,
        number: u64,
        identity: Option<Identity>,
        mut event: Event,
    ) {
        let known = self.sources.entry(source).or_default();
        if number <= known.last {
            return;
        } else if number > known.last + 1 {
            known.missing = number - 1;
        }
        (known.last, known.heard_at_us) = (number, now_us);
        // A slice would keep its whole batch alive.
        event
            .action
            .iter_mut()
            .for_each(|action| action.payload = action.payload.to_vec().into());
        if identity.is_none_or(|identity| self.repeats.note(now_us, identity)) {
            let entry = Entry {
                source,
                number,
                event,
            };
            self.bytes += entry.bytes();
            self.entries.push_back(entry);
            self.trim();
        }
    }

    fn trim(&mut self) {
        if self.entries.len() <= KEPT_EVENTS {
            return;
        }
        let positions = self
            .positions
            .iter()
            .filter_map(|position| Some(position.upgrade()?.load(Relaxed)));
        let first_unread = positions.min().unwrap_or(u64::MAX);
        while self.entries.len() > KEPT_EVENTS
            && (self.dropped < first_unread || self.bytes > MAX_BYTES)
        {
            let oldest = self.entries.pop_front().expect("there are entries");
            self.dropped += 1;
            self.bytes -= oldest.bytes();
            self.sources
                .entry(oldest.source)
                .and_modify(|source| source.missing = source.missing.max(oldest.number));
        }
    }

    pub(super) fn expire(&mut self, now_us: u64, is_linked: impl Fn(NodeId) -> bool) {
        self.positions
            .retain(|position| position.strong_count() > 0);
        self.trim();
        self.entries.shrink_to(2 * self.entries.len());
        self.repeats.expire(now_us);
        self.is_seasoned = now_us >= *self.opened_at_us.get_or_insert(now_us) + SOURCE_LIFE_US;
        self.sources.retain(|&id, source| {
            id == self.own || is_linked(id) || now_us < source.heard_at_us + SOURCE_LIFE_US
        });
    }

    pub(super) fn open(
        &mut self,
        WatchRequest { cursor, kinds }: &WatchRequest,
    ) -> Result<Watcher, Status> {
        if kinds.len() > 64
            || kinds
                .iter()
                .any(|&kind| kind == 0 || EventKind::try_from(kind).is_err())
        {
            return Err(wrong("kinds", "must be values of EventKind"));
        }
        let (cursor, next_entry) = if cursor.is_empty() {
            let notices = self
                .sources
                .iter()
                .map(|(&id, source)| (id, source.last))
                .collect();
            (Cursor { notices }, self.dropped + self.entries.len() as u64)
        } else {
            let cursor = Cursor::decode(&cursor[..])
                .ok()
                .filter(|cursor| (1..=65_536).contains(&cursor.notices.len()));
            (
                cursor.ok_or_else(|| wrong("cursor", "must be from a response of Watch"))?,
                0,
            )
        };
        let next_entry = Arc::new(AtomicU64::new(next_entry));
        self.positions.push(Arc::downgrade(&next_entry));
        Ok(Watcher {
            cursor,
            kinds: kinds.clone(),
            next_entry,
            has_been_answered: false,
        })
    }

    pub(super) fn read(&self, watcher: &mut Watcher) -> Option<WatchResponse> {
        let (reached, mut response) = (&mut watcher.cursor.notices, WatchResponse::default());
        let mut next_entry = watcher.next_entry.load(Relaxed).max(self.dropped);
        for (&id, source) in &self.sources {
            let reached = reached.entry(id).or_default();
            response.fell_behind |= source.missing > *reached;
            *reached = source.missing.max(*reached);
        }
        for Entry {
            source,
            number,
            event,
        } in self.entries.range((next_entry - self.dropped) as usize..)
        {
            if response.events.len() == EVENTS_PER_RESPONSE {
                break;
            }
            next_entry += 1;
            if let Some(reached) = reached
                .get_mut(source)
                .filter(|reached| *number > **reached && self.sources.contains_key(source))
            {
                *reached = *number;
                response.events.extend(
                    (watcher.kinds.is_empty() || watcher.kinds.contains(&event.kind))
                        .then(|| event.clone()),
                );
            }
        }
        watcher.next_entry.store(next_entry, Relaxed);
        if next_entry == self.dropped + self.entries.len() as u64 {
            // Past repeats too, which have numbers but no entries.
            self.sources.iter().for_each(|(&id, source)| {
                _ = reached
                    .entry(id)
                    .and_modify(|number| *number = source.last.max(*number))
            });
        }
        reached.retain(|id, _| !self.is_seasoned || self.sources.contains_key(id));
        let is_news = !std::mem::replace(&mut watcher.has_been_answered, true)
            || response != WatchResponse::default();
        is_news.then(|| WatchResponse {
            cursor: watcher.cursor.encode_to_vec().into(),
            ..response
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn add(journal: &mut Journal, source: NodeId, numbers: std::ops::RangeInclusive<u64>) {
        numbers.for_each(|number| {
            journal.add(
                0,
                source,
                number,
                None,
                Event {
                    time_us: number,
                    world: source,
                    ..Event::default()
                },
            )
        });
    }

    fn resume(journal: &mut Journal, from: &WatchResponse) -> Watcher {
        journal
            .open(&WatchRequest {
                cursor: from.cursor.clone(),
                kinds: vec![],
            })
            .unwrap()
    }

    #[test]
    fn a_cursor_resumes_on_a_director_that_heard_the_gateways_in_another_order() {
        let (mut first, mut second) = (Journal::new(1), Journal::new(2));
        add(&mut first, 7, 1..=2);
        let mut watcher = first.open(&WatchRequest::default()).unwrap();
        add(&mut first, 8, 1..=1);
        add(&mut first, 7, 1..=3);
        let response = first.read(&mut watcher).unwrap();
        assert_eq!((response.events.len(), first.read(&mut watcher)), (2, None));
        add(&mut second, 7, 1..=4);
        add(&mut second, 8, 1..=2);
        let mut resumed = resume(&mut second, &response);
        let rest = second.read(&mut resumed).unwrap();
        let seen: Vec<_> = rest
            .events
            .iter()
            .map(|event| (event.world, event.time_us))
            .collect();
        assert_eq!((seen, rest.fell_behind), (vec![(7, 4), (8, 2)], false));
    }

    #[test]
    fn a_cursor_from_before_the_kept_events_is_told_once_that_it_fell_behind_and_goes_on_from_the_oldest()
     {
        let mut journal = Journal::new(1);
        let mut watcher = journal.open(&WatchRequest::default()).unwrap();
        let start = journal.read(&mut watcher).unwrap();
        drop(watcher);
        add(&mut journal, 7, 1..=KEPT_EVENTS as u64 + 5);
        let mut watcher = resume(&mut journal, &start);
        let parts = [(); 2].map(|()| journal.read(&mut watcher).unwrap());
        assert_eq!(
            parts.map(|part| (part.fell_behind, part.events[0].time_us)),
            [(true, 6), (false, 1006)]
        );
    }

    #[test]
    fn a_repeat_is_left_out_after_the_first_has_been_read_and_dropped() {
        let mut journal = Journal::new(1);
        let identity = Some(Identity::Report {
            character: 5,
            time_us: 9,
            number: 1,
        });
        journal.add(0, 7, 1, identity, Event::default());
        add(&mut journal, 7, 2..=100_000);
        let mut watcher = journal.open(&WatchRequest::default()).unwrap();
        journal.add(0, 8, 1, identity, Event::default());
        assert_eq!(journal.read(&mut watcher).unwrap().events, []);
    }

    #[test]
    fn a_burst_waits_for_an_open_watcher_until_memory_runs_out() {
        let mut journal = Journal::new(1);
        let mut watcher = journal.open(&WatchRequest::default()).unwrap();
        let room = (MAX_BYTES / size_of::<Entry>()) as u64;
        add(&mut journal, 7, 1..=room);
        let first = journal.read(&mut watcher).unwrap();
        assert_eq!((first.fell_behind, first.events[0].time_us), (false, 1));
        add(&mut journal, 7, room + 1..=room + 1005);
        let parts = [(); 2].map(|()| journal.read(&mut watcher).unwrap());
        assert_eq!(
            parts.map(|part| (part.fell_behind, part.events[0].time_us)),
            [(true, 1006), (false, 2006)]
        );
    }
}
