//! Who is playing, and on which gateway.

use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use throng_ownership::{Epoch, NodeId, Record};
use throng_rpc::Facts;
use throng_rpc::cluster::Seat;

/// Longer than a client tries to resume.
const LOST_US: u64 = 15_000_000;
/// For how long one that has left is remembered, so that a late report cannot bring it back.
const MEMORY_US: u64 = 30_000_000;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Standing {
    /// Its gateway is the one in its epoch.
    Present,
    /// It may yet resume, or be adopted.
    Absent,
    /// It will not, and its checkpoint is being fetched.
    Lost,
    Left(Option<Box<Record>>),
}

#[derive(Clone)]
pub(super) struct Seated {
    pub(super) epoch: Epoch,
    pub(super) world: u32,
    pub(super) is_npc: bool,
    /// A zone has had it, in this session or in one that this continues or replaces.
    pub(super) has_played: bool,
    /// A zone has had it in this session.
    is_served: bool,
    pub(super) standing: Standing,
}

#[derive(Default)]
pub(super) struct Roll {
    seats: FxHashMap<u64, Seated>,
    /// Since when each has not been present.
    away: BTreeMap<u64, u64>,
}

impl Roll {
    pub(super) fn get(&self, character: u64) -> Option<&Seated> {
        self.seats.get(&character)
    }

    /// One that is in a world, or may be back in a moment.
    pub(super) fn living(&self, character: u64) -> Option<&Seated> {
        self.get(character).filter(|seated| !matches!(seated.standing, Standing::Left(_)))
    }

    pub(super) fn gateway_of(&self, character: u64) -> Option<NodeId> {
        self.get(character).filter(|seated| seated.standing == Standing::Present).map(|seated| seated.epoch.gateway)
    }

    pub(super) fn is_served(&self, character: u64) -> bool {
        self.get(character).is_some_and(|seated| seated.is_served && seated.standing == Standing::Present)
    }

    pub(super) fn inhabitants(&self, world: u32) -> Vec<u64> {
        let there = self.seats.iter().filter(|(id, seated)| seated.world == world && self.living(**id).is_some());
        there.map(|(&character, _)| character).collect()
    }

    /// Returns whether there is a new way to the character.
    pub(super) fn seat(&mut self, now_us: u64, gateway: NodeId, seat: Seat) -> bool {
        let (character, epoch) = (seat.character, Epoch { gateway, ..seat.epoch.unwrap_or_default() });
        let before = self.get(character);
        let is_over =
            |before: &Seated| matches!(before.standing, Standing::Left(_)) && before.epoch.login == epoch.login;
        if before.is_some_and(|before| before.epoch > epoch || (is_over(before) && !seat.is_served)) {
            return false;
        }
        let is_new = before.is_none_or(|before| (before.epoch, &before.standing) != (epoch, &Standing::Present));
        let has_played = seat.is_served || self.living(character).is_some_and(|before| before.has_played);
        // Until a zone has it, its gateway knows only the world of its ticket.
        let known = before.filter(|before| !seat.is_served && before.epoch.login == epoch.login);
        let world = known.map_or(seat.world, |before| before.world);
        let standing = match seat.record {
            _ if !seat.is_gone => Standing::Present,
            None if has_played => Standing::Absent,
            last => Standing::Left(last.map(|record| Box::new(record.detached()))),
        };
        let Seat { is_npc, is_served, .. } = seat;
        self.seats.insert(character, Seated { epoch, world, is_npc, has_played, is_served, standing });
        _ = if seat.is_gone { self.away.insert(character, now_us) } else { self.away.remove(&character) };
        is_new && !seat.is_gone
    }

    pub(super) fn lose_gateway(&mut self, now_us: u64, gateway: NodeId) {
        for (&character, seated) in &mut self.seats {
            if seated.epoch.gateway == gateway && seated.standing == Standing::Present {
                seated.standing = Standing::Absent;
                self.away.insert(character, now_us);
            }
        }
    }

    /// Returns those that have been lost, by world and id.
    pub(super) fn poll(&mut self, now_us: u64, facts: &Facts) -> Vec<(u32, u64)> {
        let mut lost = Vec::new();
        self.away.retain(|&character, &mut since_us| {
            let seated = self.seats.get_mut(&character).expect("whoever is away has a seat");
            let is_overdue = !seated.is_npc && now_us >= since_us + LOST_US;
            match seated.standing {
                Standing::Absent if is_overdue || facts.removal(character, seated.epoch.login).is_some() => {
                    seated.standing = Standing::Lost;
                    lost.push((seated.world, character));
                }
                Standing::Left(_) if now_us >= since_us + MEMORY_US => return self.seats.remove(&character).is_none(),
                _ => {}
            }
            true
        });
        lost
    }

    /// Returns it if it is still lost, and had played.
    pub(super) fn bury(&mut self, now_us: u64, character: u64, last: Option<Record>) -> Option<Seated> {
        let seated = self.seats.get_mut(&character).filter(|seated| seated.standing == Standing::Lost)?;
        seated.standing = Standing::Left(last.map(Box::new));
        self.away.insert(character, now_us);
        seated.has_played.then(|| seated.clone())
    }
}
