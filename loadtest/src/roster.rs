//! Logs bots in and out, so that as many play as the plan says.

use crate::cheat::Trick;
use crate::crew::Crew;
use crate::worker::Recruit;
use crate::{Area, Options, Scenario, bot_ticket};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;
use std::str::FromStr;
use throng_rpc::v1::game_service_client::GameServiceClient;
use throng_rpc::v1::{IssueTicketRequest, Vector3, WorldInfo};
use throng_rpc::{Authorized, MAIN_WORLD};
use tokio::task::JoinSet;
use tonic::{Code, Status};

/// 500 logins a second.
const US_PER_JOIN: u64 = 2000;
const TICKETS_AT_ONCE: usize = 64;
/// One bot in this many simulates its proxies.
const WATCHER_EVERY: usize = 50;
/// One `game` bot in this many shoots, and so must simulate its proxies too.
const GUN_EVERY: usize = 10;
const CHURN_STAY_US: Range<u64> = 2_000_000..12_000_000;
const CHURN_AWAY_US: Range<u64> = 200_000..1_000_000;

/// One of several generators that share a run's bots.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq, Serialize)]
pub struct Shard {
    /// From 1.
    pub number: usize,
    pub of: usize,
}

impl Default for Shard {
    fn default() -> Self {
        Self { number: 1, of: 1 }
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = text
            .split_once('/')
            .and_then(|(number, of)| number.parse().ok().zip(of.parse().ok()));
        let (number, of) = numbers
            .filter(|&(number, of)| of > 0 && number <= of)
            .ok_or("write it as 2/4 for the second of four")?;
        Ok(Self {
            number: if number == 0 { of } else { number },
            of,
        })
    }
}

impl Shard {
    /// How many of a run's first `bots` are this shard's.
    pub(crate) fn part_of(self, bots: usize) -> usize {
        bots.saturating_sub(self.number - 1).div_ceil(self.of)
    }

    /// The place in the whole run of its `nth` bot.
    pub(crate) fn bot(self, nth: usize) -> usize {
        nth * self.of + self.number - 1
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Errand {
    due_us: u64,
    nth: usize,
    turn: u32,
    is_login: bool,
}

pub(crate) struct Roster<'a> {
    options: &'a Options,
    crew: &'a Crew,
    api: GameServiceClient<Authorized>,
    /// By group.
    areas: Vec<Area>,
    pub(crate) wanted: usize,
    /// For each bot, raised whenever what was planned for it no longer holds.
    turns: Vec<u32>,
    errands: BinaryHeap<Reverse<Errand>>,
    next_join_us: u64,
    tickets: JoinSet<Result<(), Status>>,
    has_had_a_ticket: bool,
    rng: SmallRng,
}

impl<'a> Roster<'a> {
    pub(crate) fn new(
        options: &'a Options,
        crew: &'a Crew,
        api: Authorized,
        info: &WorldInfo,
    ) -> Self {
        let (plan, (errands, tickets)) = (&options.plan, Default::default());
        let area = |scenario: Scenario| {
            let is_neighbour = |other: Scenario| {
                other == scenario || (other.is_spread_out() && scenario.is_spread_out())
            };
            let share: f64 = plan
                .groups
                .iter()
                .filter(|other| is_neighbour(other.scenario))
                .map(|other| other.share)
                .sum();
            scenario.area(
                (share * plan.peak() as f64).round() as usize,
                &crew.shared.world,
                info,
            )
        };
        Self {
            options,
            crew,
            api: GameServiceClient::new(api),
            areas: plan
                .groups
                .iter()
                .map(|group| area(group.scenario))
                .collect(),
            wanted: 0,
            turns: vec![0; options.shard.part_of(plan.peak())],
            errands,
            next_join_us: 0,
            tickets,
            has_had_a_ticket: false,
            rng: SmallRng::seed_from_u64(plan.seed),
        }
    }

    /// Aims at this shard's part of `bots`, and does what is due.
    pub(crate) fn keep(&mut self, bots: usize) -> anyhow::Result<()> {
        let (now_us, wanted) = (self.crew.shared.now_us(), self.options.shard.part_of(bots));
        for nth in self.wanted..wanted {
            self.next_join_us = now_us.max(self.next_join_us + US_PER_JOIN);
            self.plan(nth, self.next_join_us, true);
        }
        (wanted..std::mem::replace(&mut self.wanted, wanted)).for_each(|nth| self.log_out(nth));
        while let Some(answer) = self.tickets.try_join_next() {
            match answer? {
                Ok(()) => self.has_had_a_ticket = true,
                Err(status) if self.has_had_a_ticket && status.code() == Code::Unavailable => {
                    self.crew.refuse(
                        "no_ticket",
                        format!("the API gave no ticket: {}", throng_rpc::explain(&status)),
                    );
                }
                Err(status) => return Err(status.into()),
            }
        }
        while self.tickets.len() < TICKETS_AT_ONCE
            && let Some(&Reverse(errand @ Errand { nth, .. })) =
                self.errands.peek().filter(|next| next.0.due_us <= now_us)
        {
            self.errands.pop();
            if errand.turn == self.turns[nth] && errand.is_login {
                self.log_in(errand)?;
            } else if errand.turn == self.turns[nth] {
                self.log_out(nth);
                let away_us = self.rng.random_range(CHURN_AWAY_US);
                self.plan(nth, now_us + away_us, true);
            }
        }
        Ok(())
    }

    /// When the last bot that is wanted is due to ask for its ticket.
    pub(crate) fn last_join_us(&self) -> u64 {
        self.next_join_us
    }

    fn plan(&mut self, nth: usize, due_us: u64, is_login: bool) {
        self.errands.push(Reverse(Errand {
            due_us,
            nth,
            turn: self.turns[nth],
            is_login,
        }));
    }

    fn log_out(&mut self, nth: usize) {
        self.turns[nth] += 1;
        self.crew.seat(nth, self.turns[nth])(None);
    }

    fn log_in(
        &mut self,
        Errand {
            due_us: asked_at_us,
            nth,
            turn,
            ..
        }: Errand,
    ) -> anyhow::Result<()> {
        let (
            Options {
                plan,
                shard,
                first_character,
                keep_positions,
                ..
            },
            world,
        ) = (self.options, &self.crew.shared.world);
        let (bot, index) = (shard.bot(nth), plan.group_of(shard.bot(nth)));
        let (character, scenario, link) = (
            first_character + bot as u64,
            plan.groups[index].scenario,
            plan.groups[index].link,
        );
        let seed = plan.seed.rotate_left(32) ^ u64::from(turn).rotate_left(48) ^ character;
        let (steering, feet) =
            scenario.cast(world, self.areas[index], seed, throng_runtime::now_us())?;
        let is_named = self.options.has_names || scenario == Scenario::Game;
        let request = IssueTicketRequest {
            character_id: character,
            world: MAIN_WORLD,
            position: Some(Vector3 {
                x: feet.x,
                y: feet.y,
                z: feet.z,
            }),
            relocate: !keep_positions && (turn == 0 || scenario != Scenario::Churn),
            attributes: is_named
                .then(|| ("name".into(), format!("Bot {}", bot + 1)))
                .into_iter()
                .collect(),
            ..IssueTicketRequest::default()
        };
        let is_armed = scenario == Scenario::Game && nth.is_multiple_of(GUN_EVERY);
        let (trick, is_watcher) = (
            (scenario == Scenario::Cheaters).then(|| Trick::of(bot)),
            is_armed || nth.is_multiple_of(WATCHER_EVERY),
        );
        let (api, seat) = (self.api.clone(), self.crew.seat(nth, turn));
        let shared = self.crew.shared.clone();
        self.tickets.spawn(async move {
            let (character, ticket) = bot_ticket(api, request).await?;
            shared.ids.set(bot, character);
            seat(Some(Box::new(Recruit {
                character,
                ticket,
                steering,
                trick,
                link,
                is_watcher,
                is_armed,
                asked_at_us,
            })));
            Ok(())
        });
        if scenario == Scenario::Churn {
            let stay_us = self.rng.random_range(CHURN_STAY_US);
            self.plan(nth, self.crew.shared.now_us() + stay_us, false);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shards_have_every_bot_once() {
        for bots in [1, 2, 10, 12] {
            let shards = ["1/3", "2/3", "0/3"].map(|text| text.parse::<Shard>().unwrap());
            let mut all: Vec<_> = shards
                .iter()
                .flat_map(|shard| (0..shard.part_of(bots)).map(|nth| shard.bot(nth)))
                .collect();
            all.sort_unstable();
            assert!(all.into_iter().eq(0..bots));
        }
        assert!(
            ["4/3", "0/0", "2", "a/b"]
                .iter()
                .all(|text| text.parse::<Shard>().is_err())
        );
    }
}
