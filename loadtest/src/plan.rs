//! A plan says what a run does: which bots play, on which links, and how many at each moment.

use crate::behaviour::scenario::Scenario;
use crate::network::link::Link;
use crate::report::threshold::Threshold;
use crate::shard::Shard;
use std::time::Duration;

pub const MAX_BOTS: usize = 100_000;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Group {
    pub(crate) scenario: Scenario,
    /// The shares of all groups add up to 1.
    pub(crate) share: f64,
    pub(crate) link: Link,
}

/// The number of bots goes in a straight line from `from` to `to`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Stage {
    pub(crate) from: usize,
    pub(crate) to: usize,
    pub(crate) duration: Duration,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    pub(crate) groups: Vec<Group>,
    pub(crate) stages: Vec<Stage>,
    /// How many bodies stay awake, and how many sleep, over all shards. None leaves it to the
    /// scenario.
    pub bodies: Option<usize>,
    pub sleeping_bodies: Option<usize>,
    pub seed: u64,
    pub thresholds: Vec<Threshold>,
}

impl Plan {
    /// A plan in which all `bots` join first, and then play for `duration`.
    pub fn steady(
        scenario: Scenario,
        link: Link,
        bots: usize,
        duration: Duration,
        seed: u64,
    ) -> Self {
        let groups = vec![Group {
            scenario,
            share: 1.0,
            link,
        }];
        let stages = vec![Stage {
            from: bots,
            to: bots,
            duration,
        }];
        Self {
            groups,
            stages,
            bodies: None,
            sleeping_bodies: None,
            seed,
            thresholds: Vec::new(),
        }
    }

    pub(crate) fn with_bots(&self, bots: usize) -> Self {
        Self {
            stages: vec![Stage {
                from: bots,
                to: bots,
                duration: self.duration(),
            }],
            ..self.clone()
        }
    }

    pub fn is_steady(&self) -> bool {
        self.stages
            .iter()
            .all(|stage| [stage.from, stage.to] == [self.peak(); 2])
    }

    pub(crate) fn has(&self, scenario: Scenario) -> bool {
        self.groups.iter().any(|group| group.scenario == scenario)
    }

    /// The indices of a shard's bots that play `scenario`, in the order in which they join.
    pub(crate) fn bots_of(&self, scenario: Scenario, shard: Shard) -> Vec<usize> {
        (0..shard.part_of(self.peak()))
            .map(|nth| shard.bot(nth))
            .filter(|&bot| self.groups[self.group_of(bot)].scenario == scenario)
            .collect()
    }

    pub(crate) fn awake_body_count(&self) -> usize {
        self.bodies.unwrap_or(self.default_body_count())
    }

    pub(crate) fn sleeping_body_count(&self) -> usize {
        self.sleeping_bodies.unwrap_or(self.default_body_count())
    }

    fn default_body_count(&self) -> usize {
        if self.has(Scenario::Bodies) {
            self.peak().div_ceil(2)
        } else {
            0
        }
    }

    pub(crate) fn peak(&self) -> usize {
        self.stages
            .iter()
            .map(|stage| stage.from.max(stage.to))
            .max()
            .unwrap_or(0)
    }

    pub(crate) fn duration(&self) -> Duration {
        self.stages.iter().fold(Duration::ZERO, |sum, stage| {
            sum.saturating_add(stage.duration)
        })
    }

    pub(crate) fn bots_at(&self, mut elapsed: Duration) -> usize {
        for &Stage { from, to, duration } in &self.stages {
            if elapsed < duration {
                let progress = elapsed.div_duration_f64(duration);
                return (from as f64 + (to as f64 - from as f64) * progress).round() as usize;
            }
            elapsed -= duration;
        }
        self.stages.last().map_or(0, |stage| stage.to)
    }

    /// The index of a bot's group. Any range of consecutive bots has about the right share of each
    /// group.
    pub(crate) fn group_of(&self, bot: usize) -> usize {
        let mut rest = (bot as f64 * std::f64::consts::GOLDEN_RATIO).fract();
        for (index, group) in self.groups.iter().enumerate() {
            rest -= group.share;
            if rest < 0.0 {
                return index;
            }
        }
        0
    }

    /// The mix of scenarios, such as `80% roam, 20% crowd`.
    pub(crate) fn describe(&self) -> String {
        let describe = |group: &Group| match self.groups.len() {
            1 => group.scenario.name().to_owned(),
            _ => format!("{:.0}% {}", group.share * 100.0, group.scenario.name()),
        };
        self.groups
            .iter()
            .map(describe)
            .collect::<Vec<_>>()
            .join(", ")
    }
}
