//! `History` decides which names the numbers and hashes of format 1 stood for. Whatever a hash does
//! not prove is logged.

use super::format1;
use super::search::{self, Origin};
use super::survey::Survey;
use crate::level::Level;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use throng_domain::{CharacterId, LoginId, WorldId};
use throng_movement::Names;

/// How many ids one warning lists.
const LISTED_NPCS: usize = 100;

pub(crate) struct History {
    survey: Survey,
    origins: BTreeMap<u64, Origin>,
    newest_hash: Option<u64>,
    present: Arc<Names>,
    /// The one unexplained hash of a world, if there is just one level that it can be.
    by_elimination: Option<(u64, String)>,
    /// NPCs, by the number of a profile and the name that was assumed for it.
    guesses: BTreeMap<(u8, String), BTreeSet<CharacterId>>,
    unidentified_worlds: BTreeSet<WorldId>,
}

impl History {
    pub(crate) fn new(survey: Survey, levels: &[Level]) -> Self {
        let newest_hash = survey.newest_hash();
        // Players' older hashes are many, and decide nothing that outlasts a login but a cooldown.
        let mut wanted =
            BTreeSet::from_iter(survey.world_hashes.iter().copied().chain(newest_hash));
        wanted.extend(survey.npc_hashes.values());
        if !survey.has_old_values {
            wanted.retain(|hash| survey.world_hashes.contains(hash));
        }
        let origins = search::origins(levels, wanted);
        Self {
            by_elimination: eliminate(&survey, &origins, levels),
            survey,
            origins,
            newest_hash,
            present: levels[0].world.names().clone(),
            guesses: BTreeMap::new(),
            unidentified_worlds: BTreeSet::new(),
        }
    }

    fn names_under(&self, hash: Option<u64>) -> Option<&Names> {
        self.origins.get(&hash?).map(|origin| &origin.names)
    }

    /// The names of a record's clips, abilities, modes and waiting effects. These are brief, so an
    /// NPC's are from the last run.
    pub(super) fn names_in_record(&self, record: &format1::Record) -> &Names {
        let own = self.names_under(Some(record.level_hash));
        let newest = self.names_under(self.newest_hash);
        let known = if record.appearance.is_npc {
            newest.or(own)
        } else {
            own.or(newest)
        };
        known.unwrap_or(&self.present)
    }

    pub(super) fn profile_in_record(
        &mut self,
        character: CharacterId,
        record: &format1::Record,
    ) -> String {
        let number = record.state.profile;
        if !record.appearance.is_npc {
            // A player's next ticket replaces its profile.
            return self.names_in_record(record).profiles.name(number);
        }
        let at_spawn = self
            .survey
            .profiles_at_spawn
            .get(&(character, LoginId(record.login)));
        let was_updated = at_spawn.is_some_and(|&at_spawn| at_spawn != number);
        self.profile(
            character,
            number,
            if was_updated {
                self.newest_hash
            } else {
                Some(record.level_hash)
            },
        )
    }

    pub(super) fn profile_in_spawn(
        &mut self,
        character: CharacterId,
        login: LoginId,
        number: u8,
    ) -> String {
        let hash = self.survey.npc_hashes.get(&(character, login)).copied();
        self.profile(character, number, hash.or(self.newest_hash))
    }

    /// Without proof, a number means what format 1 would have taken it for. No two numbers get one
    /// name.
    fn profile(&mut self, character: CharacterId, number: u8, hash: Option<u64>) -> String {
        if let Some(names) = self.names_under(hash) {
            return names.profiles.name(number);
        }
        let name = self
            .names_under(self.newest_hash)
            .unwrap_or(&self.present)
            .profiles
            .name(number);
        if number != 0 {
            self.guesses
                .entry((number, name.clone()))
                .or_default()
                .insert(character);
        }
        name
    }

    pub(super) fn level_of_world(&mut self, world: WorldId, hash: u64) -> Option<String> {
        if let Some(Origin {
            level, has_twin, ..
        }) = self.origins.get(&hash)
        {
            if *has_twin {
                tracing::warn!(
                    world = world.0,
                    level,
                    "several levels are the same as a world's; it follows the first"
                );
            }
            return Some(level.clone());
        }
        if self
            .survey
            .hashes
            .get(&hash)
            .is_some_and(|usage| usage.is_of_main_world)
        {
            return Some(String::new());
        }
        if let Some((_, level)) = self
            .by_elimination
            .as_ref()
            .filter(|(unexplained, _)| *unexplained == hash)
        {
            tracing::warn!(
                world = world.0,
                level,
                "a world's level has changed; it follows the only one that it can have had"
            );
            return Some(level.clone());
        }
        if self.survey.world_hashes.contains(&hash) && self.unidentified_worlds.insert(world) {
            tracing::warn!(
                world = world.0,
                "a world's level cannot be identified; call CreateWorld to name it. Nothing is lost"
            );
        }
        None
    }

    pub(crate) fn log_guesses(&mut self) {
        for ((number, profile), npcs) in std::mem::take(&mut self.guesses) {
            let first_ids = Vec::from_iter(npcs.iter().take(LISTED_NPCS).map(|npc| npc.0));
            tracing::warn!(
                number,
                profile,
                npcs = npcs.len(),
                ?first_ids,
                "NPCs were stored under unknown settings, so their profile is assumed from its number; if profiles \
                 have been added or removed since, correct it with Update"
            );
        }
    }
}

/// A level whose files or importer have changed matches no hash, but it may be the only one left.
fn eliminate(
    survey: &Survey,
    origins: &BTreeMap<u64, Origin>,
    levels: &[Level],
) -> Option<(u64, String)> {
    let is_unexplained =
        |hash: &u64| !origins.contains_key(hash) && !survey.hashes[hash].is_of_main_world;
    let [hash] = Vec::from_iter(survey.world_hashes.iter().copied().filter(is_unexplained))[..]
    else {
        return None;
    };
    // If the world was still in use once world 0 had its last hash, then its level is another.
    let main = survey
        .hashes
        .values()
        .filter(|usage| usage.is_of_main_world)
        .max_by_key(|usage| usage.last_begun_at);
    let is_not_main =
        main.is_some_and(|main| main.first_begun_at <= survey.hashes[&hash].last_heard_at);
    let is_possible = |level: &&Level| match level.name.as_str() {
        "" => !is_not_main,
        name => origins.values().all(|origin| origin.level != name),
    };
    let [level] = Vec::from_iter(levels.iter().filter(is_possible))[..] else {
        return None;
    };
    Some((hash, level.name.clone()))
}
