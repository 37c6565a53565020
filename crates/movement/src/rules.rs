//! `Rules` holds everything besides the level that the owner and the authority must share:
//! settings, profiles, abilities and clips.

use crate::{Input, Network, RulesError, Tunables, Vec3};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Profiles and clips are named by one byte.
const MAX_NAMED: usize = 255;
const MAX_CLIP_KEYS: usize = 1024;
const MAX_CLIP_REACH_M: f64 = 1000.0;

/// The form in which settings and names are kept: lower case, with underscores for dashes.
pub fn normalize_name(name: &str) -> String {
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
    /// How long the dash or the clip lasts.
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
        for (name, value, low, high) in ranges {
            if !(low..=high).contains(&value) {
                let expected = format!("from {low} to {high}");
                return Err(RulesError::new(table, name, value, expected));
            }
        }
        let abilities = rules.abilities.values();
        if abilities.filter(|other| other.flag == self.flag).count() > 1 {
            let expected = "one that no other ability has";
            return Err(RulesError::new(table, "flag", self.flag, expected));
        }
        if let Some(name) = &self.clip
            && !rules.clips.contains_key(name)
        {
            return Err(RulesError::new(table, "clip", name, "a name in [clips]"));
        }
        Ok(())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Rules {
    /// The default profile, for a character that has been given no other.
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
        self.check_timeouts()?;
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
        for (name, profile) in &self.profiles {
            profile.check(&format!("profiles.{name}"))?;
        }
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
        for (name, ability) in &self.abilities {
            ability.check(&format!("abilities.{name}"), self)?;
        }
        Ok(())
    }

    /// The default profile, and then the others in the order of their indices.
    pub(crate) fn all_profiles(&self) -> impl Iterator<Item = &Tunables> {
        std::iter::once(&self.movement).chain(self.profiles.values())
    }

    pub(crate) fn all_profiles_mut(&mut self) -> impl Iterator<Item = &mut Tunables> {
        std::iter::once(&mut self.movement).chain(self.profiles.values_mut())
    }

    /// An honest client must neither run out of budget nor count as silent between two of its
    /// packets.
    fn check_timeouts(&self) -> Result<(), RulesError> {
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
        for (name, span_us) in spans {
            if (1..=longest_us).contains(&span_us) {
                let expected = format!("over the longest send interval, {longest_us}");
                return Err(RulesError::new("network", name, span_us, expected));
            }
        }
        Ok(())
    }

    /// The number by which states and effects name a profile. The empty name is 0, for `movement`.
    pub fn profile_index(&self, name: &str) -> Option<u8> {
        std::iter::once("")
            .chain(self.profiles.keys().map(String::as_str))
            .position(|key| key == normalize_name(name))?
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

    pub(crate) fn all_ability_flags(&self) -> u8 {
        let abilities = self.abilities.values();
        abilities.fold(0, |flags, ability| flags | Input::spare(ability.flag))
    }

    /// The flag to set in an [`Input`] to use an ability.
    pub fn ability_flag(&self, name: &str) -> Option<u8> {
        self.abilities
            .get(&normalize_name(name))
            .map(|ability| Input::spare(ability.flag))
    }
}
