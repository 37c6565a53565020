//! This file reads a scenario file into a plan.

use crate::network::link::{Link, LinkProfile};
use crate::parse::{link_time, nearest, percentage, unknown};
use crate::plan::{Group, MAX_BOTS, Plan, Stage};
use anyhow::{Context, anyhow, ensure};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::time::Duration;

const MAX_DURATION: Duration = Duration::from_secs(366 * 86_400);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PlanFile {
    seed: Option<u64>,
    bodies: Option<usize>,
    sleeping_bodies: Option<usize>,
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
    /// `level` is the number of bots that the last ramp or hold ended with, and is updated. A spike
    /// leaves it alone.
    fn stage(&self, level: &mut Option<usize>, default_bots: usize) -> anyhow::Result<Stage> {
        let duration = humantime::parse_duration(&self.duration).context("duration")?;
        ensure!(duration <= MAX_DURATION, "duration is over a year");
        ensure!(
            self.bots.is_none_or(|bots| bots <= MAX_BOTS),
            "bots is over the limit of {MAX_BOTS}"
        );
        let bots = self.bots.context("it needs `bots`");
        let (from, to) = match self.kind.to_lowercase().as_str() {
            "ramp" => {
                let from = level.unwrap_or(0);
                let to = bots?;
                *level = Some(to);
                (from, to)
            }
            "hold" => {
                let bots = self.bots.or(*level).unwrap_or(default_bots);
                *level = Some(bots);
                (bots, bots)
            }
            "spike" => {
                let bots = bots?;
                (bots, bots)
            }
            other => return Err(anyhow!(unknown("kind", other, ["ramp", "hold", "spike"]))),
        };
        Ok(Stage { from, to, duration })
    }
}

/// Replaces the list of known fields in serde's error message with the likeliest one.
fn with_suggestion(message: String) -> anyhow::Error {
    let mut names = message.split('`').skip(1).step_by(2);
    if message.contains("unknown field")
        && let Some(wrong) = names.next()
        && let Some(name) = nearest(wrong, names)
    {
        let problem = message.split(", expected").next().unwrap_or_default();
        return anyhow!("{problem}; did you mean `{name}`?");
    }
    anyhow!("{}", message.trim())
}

impl GroupEntry {
    /// The group's `share` is its weight, which the caller must scale.
    fn group(&self, links: &BTreeMap<String, Link>, default_link: Link) -> anyhow::Result<Group> {
        let link = match &self.link {
            Some(name) => links
                .get(&name.to_lowercase().replace('-', "_"))
                .copied()
                .or(Link::named(name).ok())
                .with_context(|| unknown("link", name, links.keys().map(String::as_str)))?,
            None => default_link,
        };
        let share = self.weight.unwrap_or(1.0);
        ensure!(
            share > 0.0 && share <= 1e9,
            "weight must be above 0, and at most a billion"
        );
        Ok(Group {
            scenario: self.scenario.parse().map_err(anyhow::Error::msg)?,
            share,
            link,
        })
    }
}

impl Plan {
    /// Reads a scenario file. Whatever the file leaves out stays as it is in `self`.
    pub fn amended<'de>(mut self, file: impl serde::Deserializer<'de>) -> anyhow::Result<Self> {
        let file =
            PlanFile::deserialize(file).map_err(|error| with_suggestion(error.to_string()))?;
        let mut links: BTreeMap<_, _> = Link::PRESETS
            .map(|(name, link)| (name.to_owned(), link))
            .into();
        for (name, entry) in file.links {
            let link = entry.link().with_context(|| format!("[links.{name}]"))?;
            links.insert(name, link);
        }

        let mut groups = Vec::new();
        for (nth, entry) in (1..).zip(&file.groups) {
            let group = entry.group(&links, self.groups[0].link);
            groups.push(group.with_context(|| format!("group {nth}"))?);
        }
        let total: f64 = groups.iter().map(|group| group.share).sum();
        for group in &mut groups {
            group.share /= total;
        }
        if !groups.is_empty() {
            self.groups = groups;
        }

        let mut stages = Vec::new();
        let mut level = None;
        for (nth, entry) in (1..).zip(&file.stages) {
            let stage = entry.stage(&mut level, self.peak());
            stages.push(stage.with_context(|| format!("stage {nth}"))?);
        }
        if !stages.is_empty() {
            self.stages = stages;
        }

        for text in file.thresholds {
            let threshold = text
                .parse()
                .map_err(|error| anyhow!("the threshold {text:?}: {error}"))?;
            self.thresholds.push(threshold);
        }
        ensure!(self.peak() > 0, "no stage has any bots");
        ensure!(
            file.bodies.max(file.sleeping_bodies) <= Some(MAX_BOTS),
            "bodies and sleeping_bodies may each be up to {MAX_BOTS}"
        );
        self.bodies = file.bodies.or(self.bodies);
        self.sleeping_bodies = file.sleeping_bodies.or(self.sleeping_bodies);
        self.seed = file.seed.unwrap_or(self.seed);
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::behaviour::scenario::Scenario;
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
