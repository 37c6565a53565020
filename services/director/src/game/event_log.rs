//! The event log keeps the recent events of all gateways. Each gateway numbers its own events, so a
//! cursor means the same to every director.

use super::duplicates::{DuplicateFilter, EventKey};
use bytes::Bytes;
use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use throng_domain::{Duration, Event, EventKind, NodeId, WorldTime};

const KEPT_EVENTS: usize = 65_536;
/// More events are kept for a reader that has yet to read them, as after a burst, up to this much
/// memory in all.
const MAX_BYTES: usize = 192 << 20;
/// With the largest actions, a page is still about a quarter of gRPC's limit.
const EVENTS_PER_PAGE: usize = 1000;
/// After this long, a gateway that has gone is dropped from cursors.
const SOURCE_LIFE: Duration = Duration::from_secs(600);

/// For each source, the number of the last event that a reader has passed.
pub(crate) type Cursor = BTreeMap<NodeId, u64>;

struct Entry {
    source: NodeId,
    number: u64,
    event: Event,
}

impl Entry {
    fn bytes(&self) -> usize {
        match &self.event.kind {
            EventKind::Action(action) => size_of::<Self>() + action.payload.len(),
            _ => size_of::<Self>(),
        }
    }
}

/// A gateway, or this director, which reports the characters that are lost.
#[derive(Default)]
struct Source {
    last_number: u64,
    /// The number of the last event that is no longer kept, or never came.
    last_missing: u64,
    heard_at: WorldTime,
}

pub(crate) struct EventLog {
    own_id: NodeId,
    entries: VecDeque<Entry>,
    /// How many entries have been dropped from the front.
    dropped: u64,
    sources: BTreeMap<NodeId, Source>,
    bytes: usize,
    duplicates: DuplicateFilter,
    /// The next entry of each reader.
    positions: Vec<Weak<AtomicU64>>,
    started_at: Option<WorldTime>,
    /// The log has run for long enough to have heard from every living gateway.
    knows_all_sources: bool,
}

pub(crate) struct EventReader {
    pub(crate) cursor: Cursor,
    next_entry: Arc<AtomicU64>,
}

#[derive(Debug, Default, PartialEq)]
pub(crate) struct EventPage {
    pub(crate) events: Vec<Event>,
    /// Events after the reader's cursor are missing from the log.
    pub(crate) fell_behind: bool,
}

impl EventLog {
    pub(super) fn new(own_id: NodeId) -> Self {
        Self {
            own_id,
            entries: VecDeque::new(),
            dropped: 0,
            sources: BTreeMap::from([(own_id, Source::default())]),
            bytes: 0,
            duplicates: DuplicateFilter::default(),
            positions: Vec::new(),
            started_at: None,
            knows_all_sources: false,
        }
    }

    pub(super) fn last_number(&self, source: NodeId) -> u64 {
        self.sources
            .get(&source)
            .map_or(0, |known| known.last_number)
    }

    /// The position after the newest entry.
    fn end(&self) -> u64 {
        self.dropped + self.entries.len() as u64
    }

    pub(super) fn add(
        &mut self,
        now: WorldTime,
        source: NodeId,
        number: u64,
        key: Option<EventKey>,
        mut event: Event,
    ) {
        let known = self.sources.entry(source).or_default();
        if number <= known.last_number {
            return;
        }
        if number > known.last_number + 1 {
            known.last_missing = number - 1;
        }
        known.last_number = number;
        known.heard_at = now;
        if let Some(key) = key
            && !self.duplicates.insert(now, key)
        {
            return;
        }
        if let EventKind::Action(action) = &mut event.kind {
            // A slice would keep its whole batch alive.
            action.payload = Bytes::copy_from_slice(&action.payload);
        }
        let entry = Entry {
            source,
            number,
            event,
        };
        self.bytes += entry.bytes();
        self.entries.push_back(entry);
        self.trim();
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
            if let Some(source) = self.sources.get_mut(&oldest.source) {
                source.last_missing = source.last_missing.max(oldest.number);
            }
        }
    }

    pub(super) fn expire(&mut self, now: WorldTime, is_connected: impl Fn(NodeId) -> bool) {
        self.positions
            .retain(|position| position.strong_count() > 0);
        self.trim();
        self.entries.shrink_to(2 * self.entries.len());
        self.duplicates.expire(now);
        let started_at = *self.started_at.get_or_insert(now);
        self.knows_all_sources = now >= started_at + SOURCE_LIFE;
        self.sources.retain(|&id, source| {
            id == self.own_id || is_connected(id) || now < source.heard_at + SOURCE_LIFE
        });
    }

    /// Opens a reader that goes on from `cursor`, or without one sees only new events.
    pub(crate) fn open(&mut self, cursor: Option<Cursor>) -> EventReader {
        let next_entry = if cursor.is_some() { 0 } else { self.end() };
        let next_entry = Arc::new(AtomicU64::new(next_entry));
        self.positions.push(Arc::downgrade(&next_entry));
        let cursor = cursor.unwrap_or_else(|| {
            let sources = self.sources.iter();
            sources
                .map(|(&id, source)| (id, source.last_number))
                .collect()
        });
        EventReader { cursor, next_entry }
    }

    pub(crate) fn read(
        &self,
        reader: &mut EventReader,
        is_wanted: impl Fn(&Event) -> bool,
    ) -> EventPage {
        let cursor = &mut reader.cursor;
        let mut page = EventPage::default();
        for (&id, source) in &self.sources {
            let passed = cursor.entry(id).or_default();
            page.fell_behind |= source.last_missing > *passed;
            *passed = source.last_missing.max(*passed);
        }
        let mut next_entry = reader.next_entry.load(Relaxed).max(self.dropped);
        for entry in self.entries.range((next_entry - self.dropped) as usize..) {
            if page.events.len() == EVENTS_PER_PAGE {
                break;
            }
            next_entry += 1;
            if let Some(passed) = cursor.get_mut(&entry.source)
                && entry.number > *passed
                && self.sources.contains_key(&entry.source)
            {
                *passed = entry.number;
                if is_wanted(&entry.event) {
                    page.events.push(entry.event.clone());
                }
            }
        }
        reader.next_entry.store(next_entry, Relaxed);
        if next_entry == self.end() {
            // The cursor also passes duplicates, which have numbers but no entries.
            for (&id, source) in &self.sources {
                let passed = cursor.entry(id).or_default();
                *passed = source.last_number.max(*passed);
            }
        }
        if self.knows_all_sources {
            cursor.retain(|id, _| self.sources.contains_key(id));
        }
        page
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::ops::RangeInclusive;
    use throng_domain::{CharacterId, WorldId};

    const NOW: WorldTime = WorldTime::ZERO;

    /// An event that shows its source as its world, and its number as its character.
    fn event(source: u32, number: u64) -> Event {
        Event {
            kind: EventKind::Joined,
            character: CharacterId(number),
            world: WorldId(source),
            time: NOW,
            position: None,
            is_npc: false,
        }
    }

    fn add(log: &mut EventLog, source: u32, numbers: RangeInclusive<u64>) {
        for number in numbers {
            log.add(NOW, NodeId(source), number, None, event(source, number));
        }
    }

    fn read(log: &EventLog, reader: &mut EventReader) -> EventPage {
        log.read(reader, |_| true)
    }

    /// Reads a page, and returns whether the reader fell behind, and the first event's number.
    fn page_start(log: &EventLog, reader: &mut EventReader) -> (bool, u64) {
        let page = read(log, reader);
        (page.fell_behind, page.events[0].character.0)
    }

    #[test]
    fn a_cursor_resumes_on_a_director_that_heard_the_gateways_in_another_order() {
        let mut first = EventLog::new(NodeId(1));
        add(&mut first, 7, 1..=2);
        let mut reader = first.open(None);
        add(&mut first, 8, 1..=1);
        add(&mut first, 7, 1..=3);
        assert_eq!(read(&first, &mut reader).events.len(), 2);
        let cursor = reader.cursor.clone();
        assert_eq!(read(&first, &mut reader), EventPage::default());

        let mut second = EventLog::new(NodeId(2));
        add(&mut second, 7, 1..=4);
        add(&mut second, 8, 1..=2);
        let mut resumed = second.open(Some(cursor));
        let rest = read(&second, &mut resumed);
        assert_eq!(rest.events, [event(7, 4), event(8, 2)]);
        assert!(!rest.fell_behind);
    }

    #[test]
    fn a_cursor_from_before_the_kept_events_falls_behind_once_and_goes_on_from_the_oldest() {
        let mut log = EventLog::new(NodeId(1));
        let start = log.open(None).cursor;
        add(&mut log, 7, 1..=KEPT_EVENTS as u64 + 5);
        let mut reader = log.open(Some(start));
        assert_eq!(page_start(&log, &mut reader), (true, 6));
        assert_eq!(page_start(&log, &mut reader), (false, 1006));
    }

    #[test]
    fn a_duplicate_is_left_out_after_the_first_has_been_read_and_dropped() {
        let mut log = EventLog::new(NodeId(1));
        let key = Some(EventKey::Report {
            character: CharacterId(5),
            time: WorldTime::from_micros(9),
            number: 1,
        });
        log.add(NOW, NodeId(7), 1, key, event(7, 1));
        add(&mut log, 7, 2..=100_000);
        let mut reader = log.open(None);
        log.add(NOW, NodeId(8), 1, key, event(7, 1));
        assert_eq!(read(&log, &mut reader).events, []);
    }

    #[test]
    fn a_burst_waits_for_an_open_reader_until_memory_runs_out() {
        let mut log = EventLog::new(NodeId(1));
        let mut reader = log.open(None);
        let room = (MAX_BYTES / size_of::<Entry>()) as u64;
        add(&mut log, 7, 1..=room);
        assert_eq!(page_start(&log, &mut reader), (false, 1));
        add(&mut log, 7, room + 1..=room + 1005);
        assert_eq!(page_start(&log, &mut reader), (true, 1006));
        assert_eq!(page_start(&log, &mut reader), (false, 2006));
    }
}
