//! `Watch` streams the event log to a game's backend.

use super::checks::wrong;
use crate::game::Game;
use crate::game::event_log::{Cursor, EventReader};
use prost::Message;
use throng_domain::{Event, EventKind, NodeId};
use throng_rpc::cluster as wire;
use throng_rpc::v1::{self, WatchRequest, WatchResponse};
use tonic::Status;

const MAX_KINDS: usize = 64;
const MAX_CURSOR_SOURCES: usize = 65_536;

pub struct Watcher {
    reader: EventReader,
    /// The kinds of event that are wanted. Empty for all.
    kinds: Vec<v1::EventKind>,
    has_been_answered: bool,
}

impl Game {
    pub fn watch(&mut self, request: &WatchRequest) -> Result<Watcher, Status> {
        let kinds = decode_kinds(&request.kinds)
            .ok_or_else(|| wrong("kinds", "must be values of EventKind"))?;
        let mut cursor = None;
        if !request.cursor.is_empty() {
            cursor = Some(decode_cursor(&request.cursor)?);
        }
        Ok(Watcher {
            reader: self.events.open(cursor),
            kinds,
            has_been_answered: false,
        })
    }

    /// None if there is nothing new. The first response always comes, to give the watcher a cursor.
    pub fn read(&self, watcher: &mut Watcher) -> Option<WatchResponse> {
        let is_wanted =
            |event: &Event| watcher.kinds.is_empty() || watcher.kinds.contains(&kind_of(event));
        let page = self.events.read(&mut watcher.reader, is_wanted);
        if watcher.has_been_answered && page.events.is_empty() && !page.fell_behind {
            return None;
        }
        watcher.has_been_answered = true;
        Some(WatchResponse {
            events: page.events.into_iter().map(Into::into).collect(),
            fell_behind: page.fell_behind,
            cursor: encode_cursor(&watcher.reader.cursor).into(),
        })
    }
}

fn decode_kinds(numbers: &[i32]) -> Option<Vec<v1::EventKind>> {
    if numbers.len() > MAX_KINDS || numbers.contains(&0) {
        return None;
    }
    numbers.iter().map(|&kind| kind.try_into().ok()).collect()
}

fn kind_of(event: &Event) -> v1::EventKind {
    match event.kind {
        EventKind::Joined => v1::EventKind::Joined,
        EventKind::Left { .. } => v1::EventKind::Left,
        EventKind::EnteredTrigger(_) => v1::EventKind::EnteredTrigger,
        EventKind::ExitedTrigger(_) => v1::EventKind::ExitedTrigger,
        EventKind::Arrived { .. } => v1::EventKind::Arrived,
        EventKind::Landed { .. } => v1::EventKind::Landed,
        EventKind::Suspected { .. } => v1::EventKind::Suspected,
        EventKind::Action(_) => v1::EventKind::Action,
        EventKind::Respawned => v1::EventKind::Respawned,
        EventKind::Blocked { .. } => v1::EventKind::Blocked,
        EventKind::Leashed { .. } => v1::EventKind::Leashed,
        EventKind::Noticed { .. } => v1::EventKind::Noticed,
        EventKind::Hit { .. } => v1::EventKind::Hit,
        EventKind::Expired { .. } => v1::EventKind::Expired,
        EventKind::Unseated { .. } => v1::EventKind::Unseated,
    }
}

fn encode_cursor(cursor: &Cursor) -> Vec<u8> {
    let events = cursor.iter().map(|(id, &number)| (id.0, number)).collect();
    wire::Cursor { events }.encode_to_vec()
}

fn decode_cursor(bytes: &[u8]) -> Result<Cursor, Status> {
    match wire::Cursor::decode(bytes) {
        Ok(wire::Cursor { events }) if (1..=MAX_CURSOR_SOURCES).contains(&events.len()) => {
            Ok(events
                .into_iter()
                .map(|(id, number)| (NodeId(id), number))
                .collect())
        }
        _ => Err(wrong("cursor", "must be from a response of Watch")),
    }
}
