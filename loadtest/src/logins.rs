//! The login scheduler logs bots in and out, so that as many play as the plan says.

use crate::backend::ships::Fleet;
use crate::behaviour::area::Area;
use crate::behaviour::rider::{Rider, Vessel};
use crate::behaviour::scenario::{Scenario, Steering};
use crate::behaviour::siege::Army;
use crate::bot::cheat::CheatKind;
use crate::bot::passenger::Passenger;
use crate::bot::player::BotSpec;
use crate::ids::bot_ticket;
use crate::options::Options;
use crate::workers::pool::WorkerPool;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;
use std::sync::Arc;
use throng_domain::WorldId;
use throng_movement::Vec3;
use throng_rpc::Authorized;
use throng_rpc::v1::game_service_client::GameServiceClient;
use throng_rpc::v1::{IssueTicketRequest, Vector3, WorldInfo};
use tokio::task::JoinSet;
use tonic::{Code, Status};

/// 500 logins a second.
const US_PER_JOIN: u64 = 2000;
const TICKETS_AT_ONCE: usize = 64;
/// One bot in this many simulates its proxies.
const WATCHER_EVERY: usize = 50;
/// One `game` bot in this many shoots, and so must simulate its proxies too.
const SHOOTER_EVERY: usize = 10;
const CHURN_STAY_US: Range<u64> = 2_000_000..12_000_000;
const CHURN_AWAY_US: Range<u64> = 200_000..1_000_000;

/// A login or logout of this shard's `nth` bot.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct ScheduledChange {
    due_us: u64,
    nth: usize,
    generation: u32,
    is_login: bool,
}

pub(crate) struct LoginScheduler<'a> {
    options: &'a Options,
    workers: &'a WorkerPool,
    api: GameServiceClient<Authorized>,
    /// By group.
    areas: Vec<Area>,
    fleet: Arc<Fleet>,
    /// This shard's bots of `ship`, and of `mounts`.
    sailors: Vec<usize>,
    mounted: Vec<usize>,
    pub(crate) wanted: usize,
    /// For each bot, a number that each logout raises. That cancels its scheduled changes, and any
    /// ticket that is still on its way.
    generations: Vec<u32>,
    changes: BinaryHeap<Reverse<ScheduledChange>>,
    next_join_us: u64,
    tickets: JoinSet<Result<(), Status>>,
    has_had_a_ticket: bool,
    rng: SmallRng,
}

impl<'a> LoginScheduler<'a> {
    pub(crate) fn new(
        options: &'a Options,
        workers: &'a WorkerPool,
        api: Authorized,
        info: &WorldInfo,
        fleet: Arc<Fleet>,
    ) -> Self {
        let plan = &options.plan;
        let area = |scenario: Scenario| {
            let shares_area = |other: Scenario| {
                other == scenario || (other.is_spread_out() && scenario.is_spread_out())
            };
            let share: f64 = plan
                .groups
                .iter()
                .filter(|other| shares_area(other.scenario))
                .map(|other| other.share)
                .sum();
            scenario.area(
                (share * plan.peak() as f64).round() as usize,
                &workers.context.world(),
                info,
            )
        };
        Self {
            options,
            workers,
            api: GameServiceClient::new(api),
            areas: plan
                .groups
                .iter()
                .map(|group| area(group.scenario))
                .collect(),
            fleet,
            sailors: plan.bots_of(Scenario::Ship, options.shard),
            mounted: plan.bots_of(Scenario::Mounts, options.shard),
            wanted: 0,
            generations: vec![0; options.shard.part_of(plan.peak())],
            changes: BinaryHeap::new(),
            next_join_us: 0,
            tickets: JoinSet::new(),
            has_had_a_ticket: false,
            rng: SmallRng::seed_from_u64(plan.seed),
        }
    }

    /// Aims at this shard's part of `bots`, and does what is due.
    pub(crate) fn update(&mut self, bots: usize) -> anyhow::Result<()> {
        let now_us = self.workers.context.now_us();
        let wanted = self.options.shard.part_of(bots);
        for nth in self.wanted..wanted {
            self.next_join_us = now_us.max(self.next_join_us + US_PER_JOIN);
            self.schedule(nth, self.next_join_us, true);
        }
        for nth in wanted..self.wanted {
            self.log_out(nth);
        }
        self.wanted = wanted;
        self.check_ticket_requests()?;
        self.apply_due_changes(now_us)
    }

    /// Once any ticket has been issued, an unavailable API counts as a refused login. Any other
    /// error ends the run.
    fn check_ticket_requests(&mut self) -> anyhow::Result<()> {
        while let Some(answer) = self.tickets.try_join_next() {
            match answer? {
                Ok(()) => self.has_had_a_ticket = true,
                Err(status) if self.has_had_a_ticket && status.code() == Code::Unavailable => {
                    self.workers.record_refusal(
                        "no_ticket",
                        format!("the API gave no ticket: {}", throng_rpc::explain(&status)),
                    );
                }
                Err(status) => return Err(status.into()),
            }
        }
        Ok(())
    }

    fn apply_due_changes(&mut self, now_us: u64) -> anyhow::Result<()> {
        while self.tickets.len() < TICKETS_AT_ONCE
            && let Some(&Reverse(change)) = self.changes.peek()
            && change.due_us <= now_us
        {
            self.changes.pop();
            let nth = change.nth;
            if change.generation != self.generations[nth] {
                continue;
            }
            if change.is_login {
                self.log_in(change)?;
            } else {
                self.log_out(nth);
                let away_us = self.rng.random_range(CHURN_AWAY_US);
                self.schedule(nth, now_us + away_us, true);
            }
        }
        Ok(())
    }

    /// When the last bot that is wanted is due to ask for its ticket.
    pub(crate) fn last_join_us(&self) -> u64 {
        self.next_join_us
    }

    fn schedule(&mut self, nth: usize, due_us: u64, is_login: bool) {
        self.changes.push(Reverse(ScheduledChange {
            due_us,
            nth,
            generation: self.generations[nth],
            is_login,
        }));
    }

    fn log_out(&mut self, nth: usize) {
        self.generations[nth] += 1;
        let set_slot = self.workers.slot_setter(nth, self.generations[nth]);
        set_slot(None);
    }

    /// The bot that `bot` sits on, if it is a passenger. That one joins before it, and leaves after.
    fn carrier_of(&self, bot: usize) -> Option<usize> {
        let rank = self.mounted.binary_search(&bot).ok()?;
        (rank % 2 == 1).then(|| self.mounted[rank - 1])
    }

    /// A bot's steering, and where its feet start.
    fn place(&self, bot: usize, seed: u64) -> anyhow::Result<(Steering, Vec3)> {
        let plan = &self.options.plan;
        let world_us = throng_runtime::now().as_micros();
        if let Ok(rank) = self.sailors.binary_search(&bot) {
            let (ship, feet) = self.fleet.berth(rank, world_us);
            let rider = Rider::new(Vessel::Ship(ship), SmallRng::seed_from_u64(seed));
            return Ok((Steering::Ride(rider), feet));
        }
        let group = plan.group_of(bot);
        let scenario = plan.groups[group].scenario;
        // With one seed, all bots of a pile find the same spot, in every shard.
        let seed = if scenario == Scenario::Pile {
            plan.seed
        } else {
            seed
        };
        let world = &self.workers.context.world();
        let (steering, feet) =
            scenario.place_bot(world, self.areas[group], Army::of(bot), seed, world_us)?;
        match self.carrier_of(bot) {
            Some(_) => Ok((Steering::Idle, feet)),
            None => Ok((steering, feet)),
        }
    }

    fn log_in(&mut self, change: ScheduledChange) -> anyhow::Result<()> {
        let ScheduledChange {
            nth, generation, ..
        } = change;
        let plan = &self.options.plan;
        let bot = self.options.shard.bot(nth);
        let group = plan.group_of(bot);
        let character = self.options.first_character + bot as u64;
        let scenario = plan.groups[group].scenario;
        let link = plan.groups[group].link;
        let seed = plan.seed.rotate_left(32) ^ u64::from(generation).rotate_left(48) ^ character;
        let (steering, feet) = self.place(bot, seed)?;
        let is_returning =
            self.options.keep_positions || (generation > 0 && scenario == Scenario::Churn);
        let is_named = self.options.has_names || scenario == Scenario::Game;
        let request = IssueTicketRequest {
            character_id: character,
            world: WorldId::MAIN.0,
            position: Some(Vector3 {
                x: feet.x,
                y: feet.y,
                z: feet.z,
            }),
            // A ship does not wait where its bot left it.
            relocate: !is_returning || scenario == Scenario::Ship,
            attributes: is_named
                .then(|| ("name".into(), format!("Bot {}", bot + 1)))
                .into_iter()
                .collect(),
            team: if scenario == Scenario::Siege {
                Army::of(bot).team()
            } else {
                0
            },
            ..IssueTicketRequest::default()
        };
        let is_shooter = scenario == Scenario::Game && nth.is_multiple_of(SHOOTER_EVERY);
        let cheat = (scenario == Scenario::Cheaters).then(|| CheatKind::of(bot));
        let is_watcher = is_shooter || nth.is_multiple_of(WATCHER_EVERY);
        let passenger = self.carrier_of(bot).map(Passenger::new);
        let api = self.api.clone();
        let set_slot = self.workers.slot_setter(nth, generation);
        let context = self.workers.context.clone();
        self.tickets.spawn(async move {
            let (character, ticket) = bot_ticket(api, request).await?;
            context.ids.set(bot, character);
            set_slot(Some(Box::new(BotSpec {
                character,
                ticket,
                steering,
                cheat,
                link,
                is_watcher,
                is_shooter,
                is_piled: scenario == Scenario::Pile,
                passenger,
                asked_at_us: change.due_us,
            })));
            Ok(())
        });
        if scenario == Scenario::Churn {
            let stay_us = self.rng.random_range(CHURN_STAY_US);
            self.schedule(nth, self.workers.context.now_us() + stay_us, false);
        }
        Ok(())
    }
}
