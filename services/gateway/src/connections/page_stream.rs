//! A `PageStream` keeps one client's copies of its pages up to date, as fast as its link allows.

use super::page_choice::{Sight, choose_pages};
use super::page_rate::PageRate;
use crate::pages::Pages;
use std::borrow::Cow;
use std::collections::VecDeque;
use throng_domain::{Duration, WorldTime};
use throng_netcode::{MAX_BODY_BYTES, MAX_NEAR, PageRequest, PageUpdate, PagesHeader, Roster};

const CHOOSE_EVERY: Duration = Duration::from_millis(250);
/// Up to this many new pages wait at a time, so that the nearest come first.
const MAX_NEW_PAGES: usize = 24;
/// Nothing is sent to a client that has not asked for this long.
const REQUEST_LIFE: Duration = Duration::from_secs(1);
/// Only a later datagram shows that one was lost, so one goes this often in any case.
const HEARTBEAT: Duration = Duration::from_millis(500);
/// A datagram that is not acknowledged in this time counts as lost.
const ACK_TIMEOUT: Duration = Duration::from_secs(3);
/// What IP, UDP and encryption add to a datagram.
const OVERHEAD_BYTES: usize = 54;

/// One page of the client's.
#[derive(Clone, Copy)]
struct Subscription {
    number: u16,
    /// The edition that it has, or will have unless a datagram is lost.
    edition: Option<u32>,
    /// The client has yet to be told to drop the page.
    is_closing: bool,
    /// Since when it has been due.
    waiting_since: Option<WorldTime>,
}

impl Subscription {
    fn new(number: u16, wanted_since: WorldTime) -> Self {
        Self {
            number,
            edition: None,
            is_closing: false,
            waiting_since: Some(wanted_since),
        }
    }

    fn is_due(&self, pages: &Pages) -> bool {
        self.is_closing || self.edition != Some(pages.get(self.number).edition)
    }

    fn update<'a>(&self, pages: &'a Pages) -> Cow<'a, [u8]> {
        if !self.is_closing {
            let page = pages.get(self.number);
            return page.update_from(self.number, self.edition);
        }
        let closed = PageUpdate {
            page: self.number,
            edition: 0,
            roster: Roster::Closed,
            poses: &[],
        };
        Cow::Owned(closed.encode())
    }
}

struct SentDatagram {
    sequence: u16,
    sent_at: WorldTime,
    /// Its pages, as they were before it.
    before: Vec<Subscription>,
}

#[derive(Default)]
pub(super) struct PageStream {
    request: PageRequest,
    requested_at: WorldTime,
    /// In the order of their numbers.
    subscriptions: Vec<Subscription>,
    choose_at: WorldTime,
    /// Since when each choice has had more new pages than may wait.
    put_off_since: Option<WorldTime>,
    /// The page whose turn is next.
    next_number: u16,
    sequence: u16,
    sent_at: WorldTime,
    unacknowledged: VecDeque<SentDatagram>,
    rate: PageRate,
}

impl PageStream {
    pub(super) fn new(request: PageRequest) -> Self {
        Self {
            request,
            ..Self::default()
        }
    }

    pub(super) fn receive(&mut self, now: WorldTime, request: PageRequest) {
        let streams_later = request.stream.wrapping_sub(self.request.stream);
        match streams_later.cast_signed() {
            ..0 => return,
            0 => {}
            1.. => {
                self.subscriptions.clear();
                self.unacknowledged.clear();
            }
        }
        self.request = request;
        self.requested_at = now;
        while let Some(oldest) = self.unacknowledged.front() {
            let timed_out = (now >= oldest.sent_at + ACK_TIMEOUT).then_some(false);
            let acknowledged = request.acks.and_then(|acks| acks.arrived(oldest.sequence));
            let Some(has_arrived) = acknowledged.or(timed_out) else {
                break;
            };
            self.rate.count_datagram(has_arrived);
            if let Some(lost) = self.unacknowledged.pop_front().filter(|_| !has_arrived) {
                self.repair(lost);
            }
        }
        if let Some(delay_ms) = request.delay_ms {
            self.rate.adjust(now, delay_ms);
        }
    }

    fn find(&self, number: u16) -> Result<usize, usize> {
        self.subscriptions
            .binary_search_by_key(&number, |it| it.number)
    }

    fn repair(&mut self, lost: SentDatagram) {
        for before in lost.before {
            match self.find(before.number) {
                Ok(index) => {
                    let held = &mut self.subscriptions[index];
                    held.edition = before.edition.min(held.edition);
                    held.waiting_since = before.waiting_since;
                }
                Err(index) if before.is_closing => self.subscriptions.insert(index, before),
                Err(_) => {}
            }
        }
    }

    fn choose(&mut self, now: WorldTime, pages: &Pages, mut sight: Sight) {
        sight.max_visible = sight.max_visible.min(self.request.max_visible);
        let mut chosen = Vec::new();
        if sight.max_visible > MAX_NEAR {
            let is_open = |index: usize| !self.subscriptions[index].is_closing;
            chosen = choose_pages(pages, sight, |number| self.find(number).is_ok_and(is_open));
        }
        let mut new_pages = 0;
        chosen.retain(|&number| {
            let held = self
                .find(number)
                .ok()
                .map(|index| self.subscriptions[index]);
            new_pages += usize::from(held.is_none_or(|it| it.edition.is_none()));
            held.is_some() || new_pages <= MAX_NEW_PAGES
        });
        let wanted_since = self.put_off_since.unwrap_or(now);
        self.put_off_since = (new_pages > MAX_NEW_PAGES).then_some(wanted_since);
        chosen.sort_unstable();
        for subscription in &mut self.subscriptions {
            subscription.is_closing = chosen.binary_search(&subscription.number).is_err();
            subscription.edition.take_if(|_| subscription.is_closing);
        }
        for number in chosen {
            if let Err(index) = self.find(number) {
                self.subscriptions
                    .insert(index, Subscription::new(number, wanted_since));
            }
        }
    }

    /// Call it after each snapshot. `send` gets the body of each datagram.
    pub(super) fn send_due(
        &mut self,
        now: WorldTime,
        pages: &Pages,
        sight: Sight,
        mut send: impl FnMut(&[u8]),
    ) {
        if now >= self.requested_at + REQUEST_LIFE || self.request.world != sight.world.0 {
            return;
        }
        if now >= self.choose_at {
            self.choose_at = now + CHOOSE_EVERY;
            self.choose(now, pages, sight);
        }
        self.rate.refill(now);
        loop {
            let due = self.subscriptions.iter_mut().filter(|it| it.is_due(pages));
            let oldest = due.map(|it| *it.waiting_since.get_or_insert(now)).min();
            let is_due = oldest.is_some() || now >= self.sent_at + HEARTBEAT;
            if !is_due || !self.rate.allows_datagram() {
                return;
            }
            let oldest = oldest.into_iter().chain(self.put_off_since).min();
            let body = self.next_datagram(now, pages, now - oldest.unwrap_or(now));
            self.rate.spend(body.len() + OVERHEAD_BYTES);
            send(&body);
        }
    }

    /// Pages take turns, so that on a weak link all come less often, and none never. Every other
    /// datagram is kept for the pages that the client lacks, while there are any.
    fn next_datagram(&mut self, now: WorldTime, pages: &Pages, backlog: Duration) -> Vec<u8> {
        self.sequence = self.sequence.wrapping_add(1);
        self.sent_at = now;
        let header = PagesHeader {
            stream: self.request.stream,
            sequence: self.sequence,
            backlog_s: backlog.as_secs().try_into().unwrap_or(u8::MAX),
        };
        let mut body = Vec::with_capacity(MAX_BODY_BYTES);
        header.append_to(&mut body);
        let mut before = Vec::new();
        let is_for_lacking = self.sequence.is_multiple_of(2)
            && self.subscriptions.iter().any(|it| it.edition.is_none());
        let (Ok(first) | Err(first)) = self.find(self.next_number);
        let (earlier, later) = self.subscriptions.split_at_mut(first);
        let in_turn = later.iter_mut().chain(earlier);
        let is_meant = |it: &Subscription| match is_for_lacking {
            true => it.edition.is_none(),
            false => it.is_due(pages),
        };
        for subscription in in_turn.filter(|it| is_meant(it)) {
            if !is_for_lacking {
                self.next_number = subscription.number;
            }
            let update = subscription.update(pages);
            if body.len() + update.len() > MAX_BODY_BYTES {
                break;
            }
            body.extend_from_slice(&update);
            before.push(*subscription);
            subscription.waiting_since = None;
            subscription.edition = Some(pages.get(subscription.number).edition);
        }
        // A closing page has an edition only once its closing has been written.
        self.subscriptions
            .retain(|it| !it.is_closing || it.edition.is_none());
        self.unacknowledged.push_back(SentDatagram {
            sequence: self.sequence,
            sent_at: now,
            before,
        });
        body
    }
}
