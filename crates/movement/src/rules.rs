//! All that owner and authority must share besides the level: settings, profiles, abilities and clips.

use crate::{Input, Network, Tunables, Vec3};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt::Display;

/// Profiles and clips are named by one byte.
const MAX_NAMED: usize = 255;
const MAX_CLIP_KEYS: usize = 1024;
const MAX_CLIP_REACH_M: f64 = 1000.0;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{name} is {value}, but must be {expected}")]
pub struct RulesError {
    name: String,
    value: String,
    expected: String,
}

impl RulesError {
    pub(crate) fn new(
        table: &str,
        name: &str,
        value: impl Display,
        expected: impl Display,
    ) -> Self {
        Self {
            name: format!("{table}.{name}"),
            value: value.to_string(),
            expected: expected.to_string(),
        }
    }
}

/// The form in which settings and names are kept: lower case, with underscores for dashes.
pub fn plain_name(name: &str) -> String {
    name.to_lowercase().replace('-', "_")
}

/// What one spare move flag does.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Ability {
    /// From 0 to 5, as [`Input::spare`] takes it.
    pub flag: u8,
    /// Multiplies the speed limit while the flag is held.
    pub speed_scale: f64,
    /// Pressing the flag dashes at this speed, along the input or else the facing. Zero is none.
    pub dash_speed_m_s: f64,
    /// Pressing the flag plays this clip instead.
    pub clip: Option<String>,
    /// Of the dash or the clip.
    pub duration_s: f64,
    /// From the start of one dash or clip until the next is allowed.
    pub cooldown_s: f64,
}

impl Default for Ability {
    fn default() -> Self {
        Self {
            flag: 0,
            speed_scale: 1.0,
            dash_speed_m_s: 0.0,
            clip: None,
            duration_s: 0.2,
            cooldown_s: 1.0,
        }
    }
}

impl Ability {
    fn check(&self, table: &str, rules: &Rules) -> Result<(), RulesError> {
        let ranges = [
            ("flag", self.flag.into(), 0.0, 5.0),
            ("speed_scale", self.speed_scale, 0.0, 16.0),
            ("dash_speed_m_s", self.dash_speed_m_s, 0.0, 100.0),
            ("duration_s", self.duration_s, 0.001, 60.0),
            ("cooldown_s", self.cooldown_s, 0.0, 3600.0),
        ];
        if let Some((name, value, low, high)) = ranges
            .into_iter()
            .find(|range| !(range.2..=range.3).contains(&range.1))
        {
            return Err(RulesError::new(
                table,
                name,
                value,
                format!("from {low} to {high}"),
            ));
        } else if rules
            .abilities
            .values()
            .filter(|other| other.flag == self.flag)
            .count()
            > 1
        {
            return Err(RulesError::new(
                table,
                "flag",
                self.flag,
                "one that no other ability has",
            ));
        }
        let unknown_clip = self
            .clip
            .as_ref()
            .filter(|name| !rules.clips.contains_key(*name));
        unknown_clip.map_or(Ok(()), |name| {
            Err(RulesError::new(table, "clip", name, "a name in [clips]"))
        })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Rules {
    /// For a character that has been given no profile.
    pub movement: Tunables,
    pub network: Network,
    pub profiles: BTreeMap<String, Tunables>,
    pub abilities: BTreeMap<String, Ability>,
    /// Animations' root motion: where the root is at even intervals, with +Z ahead.
    pub clips: BTreeMap<String, Vec<Vec3>>,
}

impl Rules {
    pub fn check(&self) -> Result<(), RulesError> {
        self.movement.check("movement")?;
        self.network.check_ranges("network")?;
        self.check_patience()?;
        for (table, count) in [
            ("profiles", self.profiles.len()),
            ("clips", self.clips.len()),
        ] {
            if count > MAX_NAMED {
                return Err(RulesError::new(
                    table,
                    "count",
                    count,
                    format!("at most {MAX_NAMED}"),
                ));
            }
        }
        self.profiles
            .iter()
            .try_for_each(|(name, profile)| profile.check(&format!("profiles.{name}")))?;
        for (name, keys) in &self.clips {
            if !(2..=MAX_CLIP_KEYS).contains(&keys.len())
                || !keys.iter().all(|key| key.length() <= MAX_CLIP_REACH_M)
            {
                let expected = format!("2 to {MAX_CLIP_KEYS} points within {MAX_CLIP_REACH_M} m");
                return Err(RulesError::new(
                    "clips",
                    name,
                    format!("{} points", keys.len()),
                    expected,
                ));
            }
        }
        self.abilities
            .iter()
            .try_for_each(|(name, ability)| ability.check(&format!("abilities.{name}"), self))
    }

    /// An honest client must neither run out of budget nor count as silent between two of its packets.
    fn check_patience(&self) -> Result<(), RulesError> {
        let Network {
            send_interval_us,
            stationary_send_interval_us,
            throttled_send_interval_us,
            ..
        } = self.network;
        let longest_us = send_interval_us
            .max(stationary_send_interval_us)
            .max(throttled_send_interval_us);
        let spans = [
            ("budget_burst_us", self.network.budget_burst_us),
            ("forced_after_us", self.network.forced_after_us),
        ];
        spans
            .into_iter()
            .find(|(_, span_us)| (1..=longest_us).contains(span_us))
            .map_or(Ok(()), |(name, span_us)| {
                Err(RulesError::new(
                    "network",
                    name,
                    span_us,
                    format!("over the longest send interval, {longest_us}"),
                ))
            })
    }

    /// The number by which states and effects name a profile. The empty name is 0, for `movement`.
    pub fn profile_index(&self, name: &str) -> Option<u8> {
        std::iter::once("")
            .chain(self.profiles.keys().map(String::as_str))
            .position(|key| key == plain_name(name))?
            .try_into()
            .ok()
    }

    pub fn clip_index(&self, name: &str) -> Option<u8> {
        self.clips
            .keys()
            .position(|key| key == name)?
            .try_into()
            .ok()
    }

    /// The flag to set in an [`Input`] to use an ability.
    pub fn ability_flag(&self, name: &str) -> Option<u8> {
        self.abilities
            .get(&plain_name(name))
            .map(|ability| Input::spare(ability.flag))
    }
}
