//! One page: up to 64 characters of one cell, as clients have last been told of them.

use super::published::Published;
use throng_domain::messages::PageEdition;
use throng_domain::{CharacterId, WorldTime, ZoneId};
use throng_movement::{Bounds, Vec3};
use throng_netcode::MAX_PAGE_BYTES;
use throng_protocol::{
    Cell, MAX_FAR_EXTRAPOLATION_S, PAGE_SLOTS, PagePose, Posture, RosterEntry, SlotPose, Stamp,
    Status, write_page_poses,
};

/// A page takes no more characters past this size, which leaves room for theirs to grow.
const FULL_BYTES: usize = MAX_PAGE_BYTES - 100;
/// A change of velocity counts as the distance that it makes in this time.
const LOOKAHEAD_S: f64 = 0.3;
/// A character that is this far from where clients draw it has been teleported.
const TELEPORT_M: f64 = 32.0;
/// What a quarter turn counts as, beside an error of position.
const QUARTER_TURN_M: f64 = 0.8;
/// What a change of posture counts as, and a refresh that is due.
const NOTICEABLE_M: f64 = 0.3;
/// Clients hear of a character this often even at rest. Two hosts' clocks may differ, so that a
/// client has taken the old zone's pose for the newer.
const REFRESH_S: f64 = 10.0;

/// A character in a slot.
struct Member {
    character: CharacterId,
    profile: u8,
    status: Status,
    sent: SlotPose,
    /// Those of `sent`, as clients read them.
    feet: Vec3,
    velocity: Vec3,
    /// `sent` is new in this edition.
    has_changed: bool,
}

impl Member {
    fn assignment(&self) -> RosterEntry {
        RosterEntry::Assign {
            character: self.character.0,
            profile: self.profile,
            status: self.status,
        }
    }

    fn age_s(&self, now: WorldTime) -> f64 {
        (now - WorldTime::from_micros(self.sent.stamp.time_us())).as_secs_f64()
    }

    fn drawn_feet(&self, age_s: f64) -> Vec3 {
        self.feet + self.velocity * age_s.min(MAX_FAR_EXTRAPOLATION_S)
    }

    /// How wrong clients draw it, or soon will.
    fn error_m(&self, now: WorldTime, published: &Published) -> f64 {
        let (feet, velocity) = published.motion(now);
        let age_s = self.age_s(now);
        let off_m =
            |ahead_s: f64| (feet + velocity * ahead_s).distance(self.drawn_feet(age_s + ahead_s));
        let turn = self.sent.pose.yaw.wrapping_sub(published.pose.yaw);
        let turn_m = f64::from(turn.cast_signed().unsigned_abs()) / 64.0 * QUARTER_TURN_M;
        let mut error_m = off_m(0.0).max(off_m(LOOKAHEAD_S)).max(turn_m);
        let sent_at = self.sent.stamp;
        let is_unsettled =
            now >= published.settled_at && sent_at < Stamp::at(published.settled_at.as_micros());
        if is_unsettled || self.sent.pose.posture != Posture::of(&published.pose) {
            error_m += NOTICEABLE_M;
        }
        error_m + NOTICEABLE_M * (age_s / REFRESH_S).floor()
    }
}

fn pose_at(now: WorldTime, cell: Cell, slot: u8, published: &Published) -> SlotPose {
    let (feet, velocity) = published.motion(now);
    let posture = Posture::of(&published.pose);
    SlotPose {
        slot,
        stamp: Stamp::at(now.as_micros()),
        pose: PagePose::new(cell, feet, velocity, published.pose.yaw, posture),
    }
}

pub(super) struct Page {
    pub(super) cell: Cell,
    serial: u64,
    edition: u32,
    slots: [Option<Member>; PAGE_SLOTS],
    roster_changes: Vec<u8>,
    /// About what the whole page takes.
    bytes: usize,
    /// Stays as it was once the page is empty, so that its viewers hear of that.
    bounds: Bounds,
}

impl Page {
    pub(super) fn new(cell: Cell, serial: u64) -> Self {
        Self {
            cell,
            serial,
            edition: 0,
            slots: [const { None }; PAGE_SLOTS],
            roster_changes: Vec::new(),
            bytes: 0,
            bounds: Bounds::default(),
        }
    }

    fn members(&self) -> impl Iterator<Item = &Member> {
        self.slots.iter().flatten()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.members().next().is_none()
    }

    pub(super) fn character_in(&self, slot: usize) -> Option<CharacterId> {
        Some(self.slots[slot].as_ref()?.character)
    }

    pub(super) fn free_slot(&self) -> Option<usize> {
        let has_room = self.bytes < FULL_BYTES;
        has_room.then(|| self.slots.iter().position(Option::is_none))?
    }

    /// What this edition's changes take so far.
    pub(super) fn changed_bytes(&self) -> usize {
        let changed = self.members().filter(|member| member.has_changed);
        self.roster_changes.len() + changed.map(|it| it.sent.pose.bytes()).sum::<usize>()
    }

    pub(super) fn add(
        &mut self,
        now: WorldTime,
        slot: usize,
        character: CharacterId,
        status: Status,
        published: &Published,
    ) {
        let sent = pose_at(now, self.cell, slot as u8, published);
        let member = Member {
            character,
            profile: published.pose.profile,
            status,
            sent,
            feet: sent.pose.feet(self.cell),
            velocity: sent.pose.velocity(),
            has_changed: true,
        };
        let start = self.roster_changes.len();
        let assignment = member.assignment();
        assignment.append_to(sent.slot, &mut self.roster_changes);
        self.bytes += self.roster_changes.len() - start + sent.pose.bytes();
        self.slots[slot] = Some(member);
    }

    pub(super) fn vacate(&mut self, slot: usize, entry: RosterEntry) {
        entry.append_to(slot as u8, &mut self.roster_changes);
        self.slots[slot] = None;
    }

    /// Brings the roster up to date with a slot's character, and returns how wrong its pose is.
    /// None if it has left the page.
    pub(super) fn review(
        &mut self,
        now: WorldTime,
        slot: usize,
        published: &Published,
    ) -> Option<f64> {
        let member = self.slots[slot].as_mut()?;
        let (feet, _) = published.motion(now);
        let is_teleported = feet.distance(member.drawn_feet(member.age_s(now))) > TELEPORT_M;
        let Some(status) = published.status().filter(|_| !is_teleported) else {
            self.vacate(slot, RosterEntry::Gone);
            return None;
        };
        if !self.cell.holds(feet) {
            self.vacate(slot, RosterEntry::Moved);
            return None;
        }
        let profile = published.pose.profile;
        if (member.profile, member.status) != (profile, status) {
            member.status.animation = status.animation;
            let is_only_animation = (member.profile, member.status) == (profile, status);
            member.profile = profile;
            member.status = status;
            let entry = if is_only_animation {
                RosterEntry::Animate(status.animation)
            } else {
                member.assignment()
            };
            entry.append_to(slot as u8, &mut self.roster_changes);
        }
        Some(member.error_m(now, published))
    }

    /// Puts a slot's present pose in this edition, and returns what that takes.
    pub(super) fn refresh(&mut self, now: WorldTime, slot: usize, published: &Published) -> usize {
        let Some(member) = &mut self.slots[slot] else {
            return 0;
        };
        member.sent = pose_at(now, self.cell, slot as u8, published);
        member.feet = member.sent.pose.feet(self.cell);
        member.velocity = member.sent.pose.velocity();
        member.has_changed = true;
        member.sent.pose.bytes()
    }

    /// The whole roster and poses.
    fn whole(&self, now: WorldTime) -> (Vec<u8>, Vec<u8>) {
        let mut roster = self.cell.start_roster();
        let mut poses = Vec::with_capacity(PAGE_SLOTS);
        for member in self.members() {
            member.assignment().append_to(member.sent.slot, &mut roster);
            let mut sent = member.sent;
            // Any time will do for those at rest, and each different one takes bytes.
            if member.velocity == Vec3::ZERO {
                sent.stamp = Stamp::at(now.as_micros());
            }
            poses.push(sent);
        }
        poses.sort_unstable_by_key(|sent| (sent.stamp, sent.slot));
        (roster, write_page_poses(&poses))
    }

    /// Ends the edition. Characters for which the page has grown too large are passed to `evict`.
    pub(super) fn finish(
        &mut self,
        now: WorldTime,
        zone: ZoneId,
        mut evict: impl FnMut(CharacterId),
    ) -> PageEdition {
        let (mut roster, mut poses) = self.whole(now);
        while roster.len() + poses.len() > MAX_PAGE_BYTES
            && let Some(last) = self.members().last()
        {
            evict(last.character);
            self.vacate(last.sent.slot.into(), RosterEntry::Moved);
            (roster, poses) = self.whole(now);
        }
        self.bytes = roster.len() + poses.len();
        if !self.is_empty() {
            self.bounds = Bounds::around(self.members().map(|it| it.drawn_feet(it.age_s(now))));
        }
        let mut changed = Vec::new();
        for member in self.slots.iter_mut().flatten() {
            if std::mem::take(&mut member.has_changed) {
                changed.push(member.sent);
            }
        }
        self.edition += u32::from(!changed.is_empty() || !self.roster_changes.is_empty());
        let Cell([x, _, z]) = self.cell;
        PageEdition {
            zone,
            serial: self.serial,
            edition: self.edition,
            cell: [x.into(), z.into()],
            bounds: [self.bounds.min.to_array(), self.bounds.max.to_array()],
            characters: self.members().count() as u32,
            roster: roster.into(),
            poses: poses.into(),
            roster_changes: std::mem::take(&mut self.roster_changes).into(),
            pose_changes: write_page_poses(&changed).into(),
        }
    }
}
