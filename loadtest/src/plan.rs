//! What a run is to do: which bots, on which links, and how many at each moment.

use crate::words::{link_time, nearest, percentage, unknown};
use crate::{Link, LinkProfile, Scenario, Threshold};
use anyhow::{Context, anyhow, ensure};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::time::Duration;

pub const MAX_BOTS: usize = 100_000;
const MAX_DURATION: Duration = Duration::from_secs(366 * 86_400);

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Group {
    pub(crate) scenario: Scenario,
    /// The shares of all groups add up to 1.
    pub(crate) share: f64,
    pub(crate) link: Link,
}

/// The number of bots goes in a straight line from `from` to `to`.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Stage {
    from: usize,
    to: usize,
    duration: Duration,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    pub(crate) groups: Vec<Group>,
    stages: Vec<Stage>,
    pub seed: u64,
    pub thresholds: Vec<Threshold>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PlanFile {
    seed: Option<u64>,
    #[serde(default)]
    thresholds: Vec<String>,
    #[serde(default)]
    groups: Vec<GroupEntry>,
    #[serde(default)]
    stages: Vec<StageEntry>,
    #[serde(default)]
    links: BTreeMap<String, LinkEntry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct GroupEntry {
    scenario: String,
    weight: Option<f64>,
    link: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct StageEntry {
    kind: String,
    bots: Option<usize>,
    duration: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct LinkEntry {
    rtt: Option<String>,
    jitter: Option<String>,
    loss: Option<String>,
    burst: Option<String>,
    burst_every: Option<String>,
}

impl LinkEntry {
    fn link(&self) -> anyhow::Result<Link> {
        let time_us = |name: &str, text: &Option<String>| {
            link_time(text.as_deref().unwrap_or("0s"))
                .map(|time| time.as_micros() as u64)
                .map_err(|error| anyhow!("{name}: {error}"))
        };
        let loss = percentage(self.loss.as_deref().unwrap_or("0"))
            .map_err(|error| anyhow!("loss: {error}"))?;
        ensure!(
            self.burst.is_some() == self.burst_every.is_some(),
            "burst and burst_every go together"
        );
        let every = humantime::parse_duration(self.burst_every.as_deref().unwrap_or("0s"))
            .context("burst_every")?;
        let profile = LinkProfile {
            round_trip_us: time_us("rtt", &self.rtt)?,
            jitter_us: time_us("jitter", &self.jitter)?,
            loss,
        };
        Ok(Link {
            profile,
            burst_every_us: every.min(MAX_DURATION).as_micros() as u64,
            burst_us: time_us("burst", &self.burst)?,
        })
    }
}

impl StageEntry {
    /// `level` is the number of bots before it, and then after it.
    fn stage(&self, level: &mut Option<usize>, usual: usize) -> anyhow::Result<Stage> {
        let (duration, before) = (
            humantime::parse_duration(&self.duration).context("duration")?,
            *level,
        );
        ensure!(duration <= MAX_DURATION, "duration is over a year");
        ensure!(
            self.bots.is_none_or(|bots| bots <= MAX_BOTS),
            "bots is over the limit of {MAX_BOTS}"
        );
        let bots = self.bots.context("it needs `bots`");
        let (from, to) = match self.kind.to_lowercase().as_str() {
            "ramp" => (before.unwrap_or(0), *level.insert(bots?)),
            "hold" => [*level.insert(self.bots.or(before).unwrap_or(usual)); 2].into(),
            "spike" => [bots?; 2].into(),
            other => return Err(anyhow!(unknown("kind", other, ["ramp", "hold", "spike"]))),
        };
        Ok(Stage { from, to, duration })
    }
}

/// serde lists the fields that it knows. This adds the likeliest.
fn with_suggestion(message: String) -> anyhow::Error {
    let mut names = message.split('`').skip(1).step_by(2);
    match names
        .next()
        .filter(|_| message.contains("unknown field"))
        .and_then(|wrong| nearest(wrong, names))
    {
        Some(name) => anyhow!(
            "{}; did you mean `{name}`?",
            message.split(", expected").next().unwrap_or_default()
        ),
        None => anyhow!("{}", message.trim()),
    }
}

impl Plan {
    /// So many bots join, and then play for `duration`.
    pub fn steady(
        scenario: Scenario,
        link: Link,
        bots: usize,
        duration: Duration,
        seed: u64,
    ) -> Self {
        let (groups, stages) = (
            vec![Group {
                scenario,
                share: 1.0,
                link,
            }],
            vec![Stage {
                from: bots,
                to: bots,
                duration,
            }],
        );
        Self {
            groups,
            stages,
            seed,
            thresholds: Vec::new(),
        }
    }

    /// Reads a scenario file. What that leaves out is as in `self`.
    pub fn amended<'de>(mut self, file: impl serde::Deserializer<'de>) -> anyhow::Result<Self> {
        let file =
            PlanFile::deserialize(file).map_err(|error| with_suggestion(error.to_string()))?;
        let mut links: BTreeMap<_, _> = Link::PRESETS
            .map(|(name, link)| (name.to_owned(), link))
            .into();
        for (name, entry) in file.links {
            links.insert(
                name.clone(),
                entry.link().with_context(|| format!("[links.{name}]"))?,
            );
        }
        let group = |entry: &GroupEntry| {
            let named = |name: &String| {
                let found = links
                    .get(&name.to_lowercase().replace('-', "_"))
                    .copied()
                    .or(Link::named(name).ok());
                found.with_context(|| unknown("link", name, links.keys().map(String::as_str)))
            };
            let (share, link) = (
                entry.weight.unwrap_or(1.0),
                entry.link.as_ref().map_or(Ok(self.groups[0].link), named)?,
            );
            ensure!(
                share > 0.0 && share <= 1e9,
                "weight must be above 0, and at most a billion"
            );
            Ok(Group {
                scenario: entry.scenario.parse().map_err(anyhow::Error::msg)?,
                share,
                link,
            })
        };
        let groups = (1..)
            .zip(&file.groups)
            .map(|(nth, entry)| group(entry).with_context(|| format!("group {nth}")));
        let mut groups = groups.collect::<anyhow::Result<Vec<_>>>()?;
        let total: f64 = groups.iter().map(|group| group.share).sum();
        groups.iter_mut().for_each(|group| group.share /= total);
        let (mut level, usual) = (None, self.peak());
        let stages = (1..).zip(&file.stages).map(|(nth, entry)| {
            entry
                .stage(&mut level, usual)
                .with_context(|| format!("stage {nth}"))
        });
        let stages = stages.collect::<anyhow::Result<Vec<_>>>()?;
        for text in file.thresholds {
            self.thresholds.push(
                text.parse()
                    .map_err(|error| anyhow!("the threshold {text:?}: {error}"))?,
            );
        }
        self.groups = if groups.is_empty() {
            self.groups
        } else {
            groups
        };
        self.stages = if stages.is_empty() {
            self.stages
        } else {
            stages
        };
        ensure!(self.peak() > 0, "no stage has any bots");
        Ok(Self {
            seed: file.seed.unwrap_or(self.seed),
            ..self
        })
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
                return (from as f64
                    + (to as f64 - from as f64) * elapsed.div_duration_f64(duration))
                .round() as usize;
            }
            elapsed -= duration;
        }
        self.stages.last().map_or(0, |stage| stage.to)
    }

    /// Any run of consecutive bots has about the right share of each group.
    pub(crate) fn group_of(&self, bot: usize) -> usize {
        let mut rest = (bot as f64 * std::f64::consts::GOLDEN_RATIO).fract();
        let is_reached = |group: &Group| {
            rest -= group.share;
            rest < 0.0
        };
        self.groups.iter().position(is_reached).unwrap_or(0)
    }

    /// Such as `80% roam, 20% crowd`.
    pub(crate) fn describe(&self) -> String {
        let describe = |Group {
                            scenario, share, ..
                        }: &Group| match self.groups.len() {
            1 => scenario.name().to_owned(),
            _ => format!("{:.0}% {}", share * 100.0, scenario.name()),
        };
        self.groups
            .iter()
            .map(describe)
            .collect::<Vec<_>>()
            .join(", ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{Value, json};

    fn read(file: Value) -> Result<Plan, String> {
        let usual = Plan::steady(
            Scenario::Roam,
            Link::default(),
            7,
            Duration::from_secs(1),
            1,
        );
        usual.amended(file).map_err(|error| format!("{error:#}"))
    }

    #[test]
    fn a_ramp_climbs_a_spike_passes_and_a_hold_returns_to_the_level_before() {
        let stage =
            |kind, bots: Option<u32>| json!({"kind": kind, "bots": bots, "duration": "10s"});
        let stages = [
            stage("ramp", Some(100)),
            stage("Spike", Some(500)),
            stage("hold", None),
            stage("ramp", Some(0)),
        ];
        let plan = read(json!({"stages": stages})).unwrap();
        let bots = [0, 5, 10, 19, 20, 29, 35, 40]
            .map(|seconds| plan.bots_at(Duration::from_secs(seconds)));
        assert_eq!(
            (bots, plan.peak(), plan.duration().as_secs()),
            ([0, 50, 500, 500, 100, 100, 50, 0], 500, 40)
        );
    }

    #[test]
    fn groups_share_any_number_of_bots_by_weight() {
        let groups =
            json!([{"scenario": "roam", "weight": 3}, {"scenario": "churn", "link": "moon"}]);
        let plan = read(json!({"groups": groups, "links": {"moon": {"rtt": "2600ms"}}})).unwrap();
        for bots in [20, 100, 1000] {
            assert!(
                (0..bots)
                    .filter(|&bot| plan.group_of(bot) == 1)
                    .count()
                    .abs_diff(bots / 4)
                    <= 1
            );
        }
        assert_eq!(
            (plan.groups[1].link.profile.round_trip_us, plan.peak()),
            (2_600_000, 7)
        );
    }

    #[test]
    fn a_misspelling_gets_the_nearest_right_name() {
        let cases = [
            (json!({"stage": []}), "stages"),
            (
                json!({"groups": [{"scenario": "roam", "wieght": 1}]}),
                "weight",
            ),
            (json!({"groups": [{"scenario": "cheater"}]}), "cheaters"),
            (
                json!({"groups": [{"scenario": "roam", "link": "mobil"}]}),
                "mobile",
            ),
            (
                json!({"stages": [{"kind": "spiky", "duration": "1s"}]}),
                "spike",
            ),
            (json!({"thresholds": ["ack.p99<1"]}), "ack_ms.p99"),
        ];
        for (file, meant) in cases {
            let error = read(file).unwrap_err();
            assert!(
                error.ends_with(&format!("did you mean `{meant}`?")),
                "{error}"
            );
        }
    }
}
