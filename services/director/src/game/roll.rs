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
    /// NPCs that a second gateway serves under a lower epoch, each with that gateway.
    ///
    /// Its clock may be behind the first one's. If every record was lost too, nothing tells it to count higher.
    outranked: BTreeMap<u64, (NodeId, Seat)>,
}

impl Roll {
    pub(super) fn get(&self, character: u64) -> Option<&Seated> {
        self.seats.get(&character)
    }

    /// One that is in a world, or may be back in a moment.
    pub(super) fn living(&self, character: u64) -> Option<&Seated> {
        self.get(character)
            .filter(|seated| !matches!(seated.standing, Standing::Left(_)))
    }

    pub(super) fn gateway_of(&self, character: u64) -> Option<NodeId> {
        self.get(character)
            .filter(|seated| seated.standing == Standing::Present)
            .map(|seated| seated.epoch.gateway)
    }

    pub(super) fn is_served(&self, character: u64) -> bool {
        self.get(character)
            .is_some_and(|seated| seated.is_served && seated.standing == Standing::Present)
    }

    pub(super) fn inhabitants(&self, world: u32) -> Vec<u64> {
        let there = self
            .seats
            .iter()
            .filter(|(id, seated)| seated.world == world && self.living(**id).is_some());
        there.map(|(&character, _)| character).collect()
    }

    /// Returns whether there is a new way to the character.
    pub(super) fn seat(&mut self, now_us: u64, gateway: NodeId, seat: Seat) -> bool {
        let (character, epoch) = (
            seat.character,
            Epoch {
                gateway,
                ..seat.epoch.unwrap_or_default()
            },
        );
        self.note_outranked(gateway, epoch, &seat);
        let before = self.get(character);
        let is_over = |before: &Seated| {
            matches!(before.standing, Standing::Left(_)) && before.epoch.login == epoch.login
        };
        if before.is_some_and(|before| before.epoch > epoch || (is_over(before) && !seat.is_served))
        {
            return false;
        }
        let is_new = before
            .is_none_or(|before| (before.epoch, &before.standing) != (epoch, &Standing::Present));
        let has_played = seat.is_served
            || self
                .living(character)
                .is_some_and(|before| before.has_played);
        // Until a zone has it, its gateway knows only the world of its ticket.
        let known = before.filter(|before| !seat.is_served && before.epoch.login == epoch.login);
        let world = known.map_or(seat.world, |before| before.world);
        let standing = match seat.record {
            _ if !seat.is_gone => Standing::Present,
            None if has_played => Standing::Absent,
            last => Standing::Left(last.map(|record| Box::new(record.detached()))),
        };
        let Seat {
            is_npc, is_served, ..
        } = seat;
        self.seats.insert(
            character,
            Seated {
                epoch,
                world,
                is_npc,
                has_played,
                is_served,
                standing,
            },
        );
        _ = if seat.is_gone {
            self.away.insert(character, now_us)
        } else {
            self.away.remove(&character)
        };
        is_new && !seat.is_gone
    }

    fn note_outranked(&mut self, gateway: NodeId, epoch: Epoch, seat: &Seat) {
        let is_outranked = self
            .get(seat.character)
            .is_some_and(|held| held.epoch > epoch);
        if is_outranked && seat.is_npc && seat.is_served && !seat.is_gone {
            self.outranked
                .insert(seat.character, (gateway, seat.clone()));
        } else if self
            .outranked
            .get(&seat.character)
            .is_some_and(|(holder, _)| *holder == gateway)
        {
            self.outranked.remove(&seat.character);
        }
    }

    /// Returns the outranked seats whose rivals have gone. [`Self::seat`] now accepts them.
    pub(super) fn take_successors(&mut self) -> Vec<(NodeId, Seat)> {
        let mut successors = Vec::new();
        self.outranked.retain(|character, (gateway, seat)| {
            let epoch = Epoch {
                gateway: *gateway,
                ..seat.epoch.unwrap_or_default()
            };
            let Some(held) = self
                .seats
                .get_mut(character)
                .filter(|held| held.epoch.login == epoch.login)
            else {
                return false;
            };
            if held.standing == Standing::Absent {
                held.epoch = epoch;
                successors.push((*gateway, seat.clone()));
            }
            held.standing == Standing::Present
        });
        successors
    }

    pub(super) fn lose_gateway(&mut self, now_us: u64, gateway: NodeId) {
        self.outranked.retain(|_, (holder, _)| *holder != gateway);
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
            let seated = self
                .seats
                .get_mut(&character)
                .expect("whoever is away has a seat");
            let is_overdue = !seated.is_npc && now_us >= since_us + LOST_US;
            match seated.standing {
                Standing::Absent
                    if is_overdue || facts.removal(character, seated.epoch.login).is_some() =>
                {
                    seated.standing = Standing::Lost;
                    lost.push((seated.world, character));
                }
                Standing::Left(_) if now_us >= since_us + MEMORY_US => {
                    return self.seats.remove(&character).is_none();
                }
                _ => {}
            }
            true
        });
        lost
    }

    /// Returns it if it is still lost, and had played.
    pub(super) fn bury(
        &mut self,
        now_us: u64,
        character: u64,
        last: Option<Record>,
    ) -> Option<Seated> {
        let seated = self
            .seats
            .get_mut(&character)
            .filter(|seated| seated.standing == Standing::Lost)?;
        seated.standing = Standing::Left(last.map(Box::new));
        self.away.insert(character, now_us);
        seated.has_played.then(|| seated.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NPC: u64 = 7;
    const AHEAD: NodeId = 1;
    const BEHIND: NodeId = 2;

    fn served(resume: u32) -> Seat {
        let epoch = Some(Epoch {
            login: 100,
            resume,
            gateway: 0,
            hop: 0,
        });
        Seat {
            character: NPC,
            epoch,
            is_npc: true,
            is_served: true,
            ..Seat::default()
        }
    }

    fn served_twice() -> Roll {
        let mut roll = Roll::default();
        roll.seat(0, AHEAD, served(8));
        roll.seat(0, BEHIND, served(3));
        roll
    }

    fn gateway_after_succession(mut roll: Roll) -> Option<NodeId> {
        for (gateway, seat) in roll.take_successors() {
            roll.seat(0, gateway, seat);
        }
        roll.gateway_of(NPC)
    }

    #[test]
    fn an_npc_under_a_lower_epoch_is_reached_once_the_higher_one_has_gone() {
        assert_eq!(gateway_after_succession(served_twice()), Some(AHEAD));
        let mut roll = served_twice();
        assert!(roll.take_successors().is_empty());
        roll.lose_gateway(0, AHEAD);
        assert_eq!(gateway_after_succession(roll), Some(BEHIND));
    }

    #[test]
    fn a_gateway_that_has_given_an_npc_up_does_not_succeed_to_it() {
        let mut roll = served_twice();
        roll.seat(
            0,
            BEHIND,
            Seat {
                is_gone: true,
                ..served(3)
            },
        );
        roll.lose_gateway(0, AHEAD);
        assert_eq!(gateway_after_succession(roll), None);
    }
}
