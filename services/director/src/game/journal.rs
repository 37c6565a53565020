//! The recent events of all gateways. Each numbers its own, so a cursor means the same to every director.

use super::checks::wrong;
use prost::Message;
use rustc_hash::FxHashSet;
use std::collections::{BTreeMap, VecDeque};
use throng_ownership::NodeId;
use throng_rpc::cluster::Cursor;
use throng_rpc::v1::{Event, EventKind, WatchRequest, WatchResponse};
use tonic::Status;

const KEPT_EVENTS: usize = 65_536;
const EVENTS_PER_RESPONSE: usize = 1000;
/// After this long, a gateway that has gone is dropped from cursors.
const SOURCE_LIFE_US: u64 = 600_000_000;

struct Entry {
    source: NodeId,
    number: u64,
    login: u64,
    event: Event,
}

impl Entry {
    fn action(&self) -> Option<(u64, u64, u32)> {
        Some((self.event.character_id, self.login, self.event.action.as_ref()?.number))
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
    actions: FxHashSet<(u64, u64, u32)>,
    opened_at_us: Option<u64>,
    /// It has run for long enough to have heard from every living gateway.
    is_seasoned: bool,
}

pub struct Watcher {
    cursor: Cursor,
    kinds: Vec<i32>,
    next_entry: u64,
    has_been_answered: bool,
}

impl Journal {
    pub(super) fn new(own: NodeId) -> Self {
        let (entries, dropped, actions, opened_at_us, is_seasoned) = Default::default();
        Self {
            own,
            entries,
            dropped,
            sources: BTreeMap::from([(own, Source::default())]),
            actions,
            opened_at_us,
            is_seasoned,
        }
    }

    pub(super) fn last(&self, source: NodeId) -> u64 {
        self.sources.get(&source).map_or(0, |source| source.last)
    }

    pub(super) fn add(&mut self, now_us: u64, source: NodeId, number: u64, login: u64, mut event: Event) {
        let known = self.sources.entry(source).or_default();
        if number <= known.last {
            return;
        } else if number > known.last + 1 {
            known.missing = number - 1;
        }
        (known.last, known.heard_at_us) = (number, now_us);
        // A slice would keep its whole batch alive.
        event.action.iter_mut().for_each(|action| action.payload = action.payload.to_vec().into());
        let entry = Entry { source, number, login, event };
        if entry.action().is_none_or(|action| self.actions.insert(action)) {
            self.entries.push_back(entry);
        }
        let is_full = self.entries.len() > KEPT_EVENTS;
        if let Some(oldest) = self.entries.pop_front_if(|_| is_full) {
            self.dropped += 1;
            self.sources.entry(oldest.source).and_modify(|source| source.missing = source.missing.max(oldest.number));
            oldest.action().map(|action| self.actions.remove(&action));
        }
    }

    pub(super) fn expire(&mut self, now_us: u64, is_linked: impl Fn(NodeId) -> bool) {
        self.is_seasoned = now_us >= *self.opened_at_us.get_or_insert(now_us) + SOURCE_LIFE_US;
        self.sources
            .retain(|&id, source| id == self.own || is_linked(id) || now_us < source.heard_at_us + SOURCE_LIFE_US);
    }

    pub(super) fn open(&self, WatchRequest { cursor, kinds }: &WatchRequest) -> Result<Watcher, Status> {
        if kinds.len() > 64 || kinds.iter().any(|&kind| kind == 0 || EventKind::try_from(kind).is_err()) {
            return Err(wrong("kinds", "must be values of EventKind"));
        }
        let (cursor, next_entry) = if cursor.is_empty() {
            let notices = self.sources.iter().map(|(&id, source)| (id, source.last)).collect();
            (Cursor { notices }, self.dropped + self.entries.len() as u64)
        } else {
            let cursor = Cursor::decode(&cursor[..]).ok().filter(|cursor| (1..=65_536).contains(&cursor.notices.len()));
            (cursor.ok_or_else(|| wrong("cursor", "must be from a response of Watch"))?, 0)
        };
        Ok(Watcher { cursor, kinds: kinds.clone(), next_entry, has_been_answered: false })
    }

    pub(super) fn read(&self, watcher: &mut Watcher) -> Option<WatchResponse> {
        let (reached, mut response) = (&mut watcher.cursor.notices, WatchResponse::default());
        watcher.next_entry = watcher.next_entry.max(self.dropped);
        for (&id, source) in &self.sources {
            let reached = reached.entry(id).or_default();
            response.fell_behind |= source.missing > *reached;
            *reached = source.missing.max(*reached);
        }
        for Entry { source, number, event, .. } in self.entries.range((watcher.next_entry - self.dropped) as usize..) {
            if response.events.len() == EVENTS_PER_RESPONSE {
                break;
            }
            watcher.next_entry += 1;
            if let Some(reached) =
                reached.get_mut(source).filter(|reached| *number > **reached && self.sources.contains_key(source))
            {
                *reached = *number;
                response
                    .events
                    .extend((watcher.kinds.is_empty() || watcher.kinds.contains(&event.kind)).then(|| event.clone()));
            }
        }
        if watcher.next_entry == self.dropped + self.entries.len() as u64 {
            // Past repeated actions too, which have numbers but no entries.
            self.sources.iter().for_each(|(&id, source)| {
                _ = reached.entry(id).and_modify(|number| *number = source.last.max(*number))
            });
        }
        reached.retain(|id, _| !self.is_seasoned || self.sources.contains_key(id));
        let is_news = !std::mem::replace(&mut watcher.has_been_answered, true) || response != WatchResponse::default();
        is_news.then(|| WatchResponse { cursor: watcher.cursor.encode_to_vec().into(), ..response })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn add(journal: &mut Journal, source: NodeId, numbers: std::ops::RangeInclusive<u64>) {
        numbers.for_each(|number| {
            journal.add(0, source, number, 0, Event { time_us: number, world: source, ..Event::default() })
        });
    }

    fn resume(journal: &Journal, from: &WatchResponse) -> Watcher {
        journal.open(&WatchRequest { cursor: from.cursor.clone(), kinds: vec![] }).unwrap()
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
        let rest = second.read(&mut resume(&second, &response)).unwrap();
        let seen: Vec<_> = rest.events.iter().map(|event| (event.world, event.time_us)).collect();
        assert_eq!((seen, rest.fell_behind), (vec![(7, 4), (8, 2)], false));
    }

    #[test]
    fn a_slow_watcher_is_told_once_that_it_fell_behind_and_goes_on_from_the_oldest_event() {
        let mut journal = Journal::new(1);
        let mut watcher = journal.open(&WatchRequest::default()).unwrap();
        let start = journal.read(&mut watcher).unwrap();
        add(&mut journal, 7, 1..=KEPT_EVENTS as u64 + 5);
        for watcher in [&mut resume(&journal, &start), &mut watcher] {
            let [first, second] = [(); 2].map(|()| journal.read(watcher).unwrap());
            assert_eq!(
                [first, second].map(|part| (part.fell_behind, part.events[0].time_us)),
                [(true, 6), (false, 1006)]
            );
        }
    }
}
