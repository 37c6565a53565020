//! Holds the characters of a client's pages, and decides which of them are shown: those in range
//! that no snapshot shows, up to the client's limit.

use crate::Vec3;
use crate::event::{Event, Events};
use crate::frame::Frame;
use crate::proxy::Proxy;
use rustc_hash::FxHashMap;
use throng_protocol::{Animation, Pose, Status};

const SWEEP_INTERVAL_US: u64 = 250_000;
/// A character that has left a page is kept this long for its next, which outlasts an NPC's move
/// to another gateway.
const GRACE_US: u64 = 5_000_000;
/// A character is dropped only this far beyond the view radius, as a near one is.
const LEAVE_MARGIN_M: f64 = 2.0;
/// At the limit, a newcomer displaces only a character whose squared distance is this many times
/// its own.
const DISPLACE_RATIO: f32 = 1.5;
/// How many are kept ready between sweeps, to make way for near newcomers or to take their places.
const SPARE: usize = 128;

/// A character that is in a page, or has just left one.
struct Member {
    character: u64,
    proxy: Proxy,
    /// How many pages have it. It is in two for a moment when it moves.
    pages: u32,
    /// Its index in `shown`.
    shown_at: Option<u32>,
    /// When it was first found in no page.
    left_at_us: Option<u64>,
    has_pose: bool,
    /// A page has said that it will be in no other.
    is_gone: bool,
}

impl Member {
    fn may_appear(&self) -> bool {
        self.shown_at.is_none() && self.has_pose && self.pages > 0
    }
}

/// What a sweep goes by.
pub(crate) struct Outlook {
    pub(crate) now_us: u64,
    pub(crate) view_time_us: u64,
    pub(crate) own_character: u64,
    pub(crate) eye: Vec3,
    pub(crate) radius_m: f64,
    /// How long pages have been waiting to be sent.
    pub(crate) backlog_s: u8,
}

#[derive(Default)]
pub(crate) struct FarProxies {
    /// Pages name members by their indices here, which therefore never change.
    members: Vec<Option<Member>>,
    free_indices: Vec<u32>,
    indices: FxHashMap<u64, u32>,
    shown: Vec<u32>,
    /// The last to be shown by the last sweep, the farthest at the end.
    farthest: Vec<u32>,
    /// Some of those in range for which there is no room.
    left_out: Vec<u32>,
    /// Members to drop in the next frame, unless a page has them again by then.
    gone: Vec<u32>,
    sweep_at_us: u64,
    /// Some member may be a passenger.
    has_passengers: bool,
}

/// What pages say.
impl FarProxies {
    /// Notes that one more page has a character, and returns its index.
    pub(super) fn acquire(&mut self, character: u64) -> u32 {
        let index = *self.indices.entry(character).or_insert_with(|| {
            self.free_indices.pop().unwrap_or_else(|| {
                self.members.push(None);
                self.members.len() as u32 - 1
            })
        });
        let member = self.members[index as usize].get_or_insert_with(|| Member {
            character,
            proxy: Proxy::far(),
            pages: 0,
            shown_at: None,
            left_at_us: None,
            has_pose: false,
            is_gone: false,
        });
        member.pages += 1;
        member.left_at_us = None;
        member.is_gone = false;
        index
    }

    pub(super) fn release(&mut self, index: u32, is_gone: bool) {
        let member = self.member_mut(index);
        member.pages -= 1;
        member.is_gone |= is_gone;
        if member.pages == 0 && (member.is_gone || !member.has_pose) {
            self.gone.push(index);
        }
    }

    pub(super) fn describe(
        &mut self,
        index: u32,
        profile: u8,
        status: Status,
        events: &mut Events,
    ) {
        self.has_passengers |= status.seat.is_some();
        let proxy = &mut self.member_mut(index).proxy;
        proxy.set_profile(profile);
        proxy.set_status(Status {
            animation: proxy.animation(),
            ..status
        });
        self.animate(index, status.animation, events);
    }

    pub(super) fn animate(&mut self, index: u32, animation: Animation, events: &mut Events) {
        let member = self.member_mut(index);
        if member.proxy.set_later_animation(animation) && member.shown_at.is_some() {
            let character = member.character;
            events.push(Event::AnimationChanged { character });
        }
    }

    pub(super) fn place(&mut self, index: u32, pose: Pose, is_carried: bool) {
        let member = self.member_mut(index);
        let is_older = pose.stamp.time_us() < member.proxy.received_time_us();
        if !(is_older && member.pages > 1) {
            member.proxy.receive_far(pose, is_carried);
            member.has_pose = true;
        }
    }
}

/// What is shown.
impl FarProxies {
    fn member(&self, index: u32) -> &Member {
        let member = self.members[index as usize].as_ref();
        member.expect("an index is freed only once nothing has it")
    }

    fn member_mut(&mut self, index: u32) -> &mut Member {
        let member = self.members[index as usize].as_mut();
        member.expect("an index is freed only once nothing has it")
    }

    pub(crate) fn len(&self) -> usize {
        self.shown.len()
    }

    pub(crate) fn nth(&self, nth: usize) -> (u64, &Proxy) {
        let member = self.member(self.shown[nth]);
        (member.character, &member.proxy)
    }

    pub(crate) fn nth_mut(&mut self, nth: usize) -> &mut Proxy {
        &mut self.member_mut(self.shown[nth]).proxy
    }

    pub(crate) fn get(&self, character: u64) -> Option<&Proxy> {
        let member = self.member(*self.indices.get(&character)?);
        member.shown_at.map(|_| &member.proxy)
    }

    pub(crate) fn has_passengers(&self) -> bool {
        self.has_passengers
    }

    fn show(&mut self, index: u32) {
        self.member_mut(index).shown_at = Some(self.shown.len() as u32);
        self.shown.push(index);
    }

    /// Returns whether it was shown.
    fn hide(&mut self, index: u32) -> bool {
        let member = self.member_mut(index);
        let Some(shown_at) = member.shown_at.take() else {
            return false;
        };
        member.proxy.hide();
        self.shown.swap_remove(shown_at as usize);
        if let Some(&moved) = self.shown.get(shown_at as usize) {
            self.member_mut(moved).shown_at = Some(shown_at);
        }
        true
    }

    fn bring_into_sight(&mut self, index: u32, events: &mut Events) {
        self.show(index);
        let character = self.member(index).character;
        events.push(Event::Appeared { character });
    }

    fn take_out_of_sight(&mut self, index: u32, events: &mut Events) {
        if self.hide(index) {
            let character = self.member(index).character;
            events.push(Event::Disappeared { character });
        }
    }

    fn forget(&mut self, index: u32, events: &mut Events) {
        self.take_out_of_sight(index, events);
        if let Some(member) = self.members[index as usize].take() {
            self.indices.remove(&member.character);
            self.free_indices.push(index);
            // The index may next be that of a character out of range.
            self.left_out.retain(|&other| other != index);
        }
    }

    /// Call it only once no page has any of them.
    pub(crate) fn forget_all(&mut self, events: &mut Events) {
        while let Some(&index) = self.shown.last() {
            self.take_out_of_sight(index, events);
        }
        *self = Self::default();
    }

    /// Has `near` carry on from a character's far proxy. Returns false if none was shown.
    pub(crate) fn give_way_to(&mut self, character: u64, near: &mut Proxy) -> bool {
        let Some(&index) = self.indices.get(&character) else {
            return false;
        };
        let member = self.member_mut(index);
        if member.shown_at.is_some() {
            near.take_over_from(&mut member.proxy);
        }
        self.hide(index)
    }

    pub(crate) fn can_show(&self, character: u64) -> bool {
        let member = self.indices.get(&character).map(|&it| self.member(it));
        member.is_some_and(|member| member.has_pose && !member.is_gone)
    }

    /// Carries on from a near proxy that snapshots no longer show. Returns false if no page has it.
    pub(crate) fn take_over(
        &mut self,
        character: u64,
        near: &mut Proxy,
        events: &mut Events,
    ) -> bool {
        if !self.can_show(character) {
            return false;
        }
        let index = self.indices[&character];
        let member = self.member_mut(index);
        member.proxy.take_over_from(near);
        if near.set_later_animation(member.proxy.animation()) {
            events.push(Event::AnimationChanged { character });
        }
        self.show(index);
        true
    }

    /// Hides the farthest or shows the next, as near ones come and go at the limit.
    pub(crate) fn fit(&mut self, room: usize, is_near: impl Fn(u64) -> bool, events: &mut Events) {
        while let Some(&last) = self.shown.get(room..).and_then(<[u32]>::last) {
            let index = self.farthest.pop().unwrap_or(last);
            if self.members[index as usize].is_some() {
                self.take_out_of_sight(index, events);
            }
        }
        while self.shown.len() < room
            && let Some(index) = self.left_out.pop()
        {
            let member = self.members[index as usize].as_ref();
            if member.is_some_and(|it| it.may_appear() && !is_near(it.character)) {
                self.bring_into_sight(index, events);
                self.farthest.push(index);
            }
        }
    }

    /// Call it once a frame. `room` is how many may be shown.
    pub(crate) fn choose_shown(
        &mut self,
        outlook: &Outlook,
        room: usize,
        is_near: impl Fn(u64) -> bool,
        events: &mut Events,
    ) {
        while let Some(index) = self.gone.pop() {
            let member = self.members[index as usize].as_ref();
            if member.is_some_and(|member| member.pages == 0) {
                self.forget(index, events);
            }
        }
        if outlook.now_us >= self.sweep_at_us && !self.members.is_empty() {
            self.sweep_at_us = outlook.now_us + SWEEP_INTERVAL_US;
            self.sweep(outlook, room, is_near, events);
        }
    }

    fn sweep(
        &mut self,
        outlook: &Outlook,
        room: usize,
        is_near: impl Fn(u64) -> bool,
        events: &mut Events,
    ) {
        // While its next page waits, a character may move on to a third, which has just been sent.
        let grace_us = GRACE_US + 2 * u64::from(outlook.backlog_s) * 1_000_000;
        // Each has its rank, and whether it is shown already.
        let mut in_range = Vec::with_capacity(self.indices.len());
        self.has_passengers = false;
        for index in 0..self.members.len() as u32 {
            let Some(member) = &mut self.members[index as usize] else {
                continue;
            };
            if member.pages == 0
                && outlook.now_us >= *member.left_at_us.get_or_insert(outlook.now_us) + grace_us
            {
                self.forget(index, events);
                continue;
            }
            self.has_passengers |= member.proxy.seat().is_some();
            let feet = member.proxy.far_feet_at(outlook.view_time_us);
            let squared_m = feet.distance_squared(outlook.eye);
            if member.shown_at.is_none() {
                if squared_m <= outlook.radius_m.powi(2)
                    && member.may_appear()
                    && member.character != outlook.own_character
                    && !is_near(member.character)
                {
                    in_range.push((squared_m as f32, index, false));
                }
            } else if squared_m <= (outlook.radius_m + LEAVE_MARGIN_M).powi(2) {
                in_range.push((squared_m as f32 / DISPLACE_RATIO, index, true));
            } else {
                self.take_out_of_sight(index, events);
            }
        }
        self.keep_nearest(&mut in_range, room, events);
        for (_, index, is_shown) in in_range {
            if !is_shown {
                self.bring_into_sight(index, events);
            }
        }
        if self.indices.is_empty() {
            *self = Self::default();
        }
    }

    fn keep_nearest(
        &mut self,
        ranked: &mut Vec<(f32, u32, bool)>,
        room: usize,
        events: &mut Events,
    ) {
        let nearest_first = |a: &(f32, u32, bool), b: &(f32, u32, bool)| a.0.total_cmp(&b.0);
        self.left_out.clear();
        if ranked.len() > room {
            ranked.select_nth_unstable_by(room, nearest_first);
            let next = ranked[room..].iter().take(SPARE);
            self.left_out.extend(next.map(|it| it.1));
            for (_, index, _) in ranked.drain(room..) {
                self.take_out_of_sight(index, events);
            }
        }
        self.farthest.clear();
        if ranked.len() + SPARE > room && !ranked.is_empty() {
            let first = ranked.len().saturating_sub(SPARE);
            ranked.select_nth_unstable_by(first, nearest_first);
            ranked[first..].sort_unstable_by(nearest_first);
            self.farthest.extend(ranked[first..].iter().map(|it| it.1));
        }
    }

    pub(crate) fn advance(&mut self, frame: &Frame) {
        let members = self.members.iter_mut().flatten();
        for member in members.filter(|member| member.shown_at.is_some()) {
            member.proxy.advance(frame);
        }
    }
}
