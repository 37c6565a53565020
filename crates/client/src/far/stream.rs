//! Asks the gateway for pages while the player is in a crowd, and takes those that come.

use super::pages::Pages;
use super::proxies::FarProxies;
use crate::event::Events;
use std::collections::VecDeque;
use throng_netcode::{
    Acks, MAX_NEAR, PAGE_REQUEST_INTERVAL_US, PageRequest, PageUpdate, PagesHeader,
};
use throng_protocol::{Malformed, Stamp};

/// Pages are asked for from this many near characters on, so that they are there before a view is
/// full. They are dropped again below the second number.
const CROWDED: usize = 192;
const UNCROWDED: usize = 128;
/// A datagram may be overtaken by fewer others than this.
const MAX_REORDERING: usize = 8;

#[derive(Default)]
pub(crate) struct PageStream {
    /// The cluster's, as the gateway has said. Both are zero in a cluster without pages.
    pub(crate) max_visible: u16,
    pub(crate) view_radius_m: f64,
    is_open: bool,
    number: u8,
    acks: Option<Acks>,
    /// The pages of the newest datagrams that were taken, in the order of their sequence numbers.
    recent: VecDeque<(u16, Vec<u16>)>,
    /// Of the snapshots since the last request, and of the last one.
    least_delay_ms: Option<u16>,
    last_delay_ms: u16,
    /// Keeps delays comparable when a new view comes from a host with another clock.
    delay_offset_ms: u16,
    request_at_us: u64,
    /// As the last datagram has said.
    pub(crate) backlog_s: u8,
    pages: Pages,
}

impl PageStream {
    /// Drops all pages. Their characters stay for a while, in case the next stream has them.
    pub(crate) fn close(&mut self, far: &mut FarProxies) {
        self.pages.close_all(far);
        self.is_open = false;
        self.backlog_s = 0;
    }

    /// The request that is due, if any. `wanted` is the client's own limit.
    pub(crate) fn poll(
        &mut self,
        now_us: u64,
        world: u32,
        (near, wanted): (usize, u16),
        far: &mut FarProxies,
    ) -> Option<PageRequest> {
        let least_near = if self.is_open { UNCROWDED } else { CROWDED };
        if near < least_near || wanted.min(self.max_visible) <= MAX_NEAR {
            self.close(far);
            return None;
        }
        if !std::mem::replace(&mut self.is_open, true) {
            self.number = self.number.wrapping_add(1);
            self.acks = None;
            self.recent.clear();
            self.least_delay_ms = None;
            self.request_at_us = now_us;
        }
        if now_us < self.request_at_us {
            return None;
        }
        self.request_at_us = now_us + PAGE_REQUEST_INTERVAL_US;
        Some(PageRequest {
            stream: self.number,
            world,
            max_visible: wanted,
            acks: self.acks,
            delay_ms: self.least_delay_ms.take(),
        })
    }

    /// Notes how long a snapshot that was made at `world_us` has taken. Pages must not add to that.
    pub(crate) fn time_snapshot(&mut self, now_us: u64, world_us: u64, is_new_view: bool) {
        let elapsed_ms = (now_us / 1000).wrapping_sub(world_us / 1000) as u16;
        if is_new_view {
            self.delay_offset_ms = self.last_delay_ms.wrapping_sub(elapsed_ms);
        }
        self.last_delay_ms = elapsed_ms.wrapping_add(self.delay_offset_ms);
        let least_ms = self.least_delay_ms.get_or_insert(self.last_delay_ms);
        if self.last_delay_ms.wrapping_sub(*least_ms).cast_signed() < 0 {
            *least_ms = self.last_delay_ms;
        }
    }

    /// Returns false for a repeat, and for a datagram that a later one about any of the same pages
    /// has overtaken. The gateway takes that for lost.
    fn acknowledge(&mut self, sequence: u16, updates: &[PageUpdate]) -> bool {
        let numbers: Vec<_> = updates.iter().map(|update| update.page).collect();
        if let Some(acks) = &mut self.acks
            && !acks.take(sequence)
        {
            let is_later = |other: u16| other.wrapping_sub(sequence).cast_signed() > 0;
            let mut later = self.recent.iter().filter(|(other, _)| is_later(*other));
            let is_overtaken = later.any(|(_, pages)| pages.iter().any(|it| numbers.contains(it)));
            let is_remembered = self
                .recent
                .front()
                .is_some_and(|(first, _)| !is_later(*first));
            if is_overtaken || !is_remembered || !acks.take_late(sequence) {
                return false;
            }
        }
        self.acks.get_or_insert(Acks::starting_at(sequence));
        let earlier = |(other, _): &(u16, _)| sequence.wrapping_sub(*other).cast_signed() > 0;
        let place = self.recent.partition_point(earlier);
        self.recent.insert(place, (sequence, numbers));
        if self.recent.len() > MAX_REORDERING {
            self.recent.pop_front();
        }
        true
    }

    /// `present` is about the world time.
    pub(crate) fn receive(
        &mut self,
        datagram: &[u8],
        present: Stamp,
        far: &mut FarProxies,
        events: &mut Events,
    ) -> Result<(), Malformed> {
        let (header, updates) = PagesHeader::read(datagram).ok_or(Malformed)?;
        let is_this_stream = self.is_open && header.stream == self.number;
        if !is_this_stream || !self.acknowledge(header.sequence, &updates) {
            return Ok(());
        }
        self.backlog_s = header.backlog_s;
        let mut updates = updates.iter();
        updates.try_for_each(|update| self.pages.apply(update, present, far, events))
    }
}
