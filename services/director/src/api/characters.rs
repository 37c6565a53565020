//! `IssueTicket`, `Spawn` and `Remove` bring characters into a world and take them out.

use super::bodies;
use super::call::{Call, Wait};
use super::checks::{self, at_most, batch, batch_size, wrong};
use super::tickets::PendingTicket;
use crate::game::Game;
use crate::game::entries::CallContext;
use std::collections::BTreeSet;
use std::sync::Arc;
use throng_authority::SpawnOptions;
use throng_domain::registry::{EntryBody, Erasure, NpcEntry, RegistryEntry, RegistryKey};
use throng_domain::{CharacterId, LoginId, WorldId, WorldTime};
use throng_movement::{Mode, World};
use throng_protocol::Appearance;
use throng_rpc::v1::{IssueTicketRequest, Npc, RemoveRequest, SpawnRequest};
use tonic::Status;

const MAX_NPCS: usize = 100_000;

/// The ids of a request's NPCs, and then of its bodies.
pub(crate) fn spawned_ids(request: &SpawnRequest) -> impl Iterator<Item = u64> {
    let of_bodies = request.bodies.iter().map(|body| body.character_id);
    request
        .npcs
        .iter()
        .map(|npc| npc.character_id)
        .chain(of_bodies)
}

/// Takes out the bots whose ids belong to stored real characters, and returns those ids.
/// `stored_logins` has the last stored login for each of [`spawned_ids`].
pub(crate) fn leave_out_real_characters(
    request: &mut SpawnRequest,
    stored_logins: &[LoginId],
) -> Vec<u64> {
    let mut taken = BTreeSet::new();
    for (id, login) in spawned_ids(request).zip(stored_logins) {
        if !login.is_bot() {
            taken.insert(id);
        }
    }
    request.npcs.retain(|it| !taken.contains(&it.character_id));
    request
        .bodies
        .retain(|it| !taken.contains(&it.character_id));
    taken.into_iter().collect()
}

impl Game {
    /// Checks a request for a ticket. The store has yet to be asked about the character.
    pub fn admit(
        &mut self,
        now: WorldTime,
        request: &IssueTicketRequest,
    ) -> Result<PendingTicket, Status> {
        let character = CharacterId(request.character_id);
        let npc = self.registry().npc(character);
        if npc.is_some_and(|npc| request.is_bot || !npc.login.is_bot()) {
            return Err(Status::already_exists(format!(
                "character_id is {character}, which is an NPC"
            )));
        }
        // A ticket describes its character with the same fields as an NPC has.
        let described = Npc {
            character_id: request.character_id,
            world: request.world,
            position: request.position,
            profile: request.profile.clone(),
            attributes: request.attributes.clone(),
            visibility: request.visibility,
            team: request.team,
            abilities: request.abilities.clone(),
            party: request.party,
            view_range_m: request.view_range_m,
            yaw_deg: request.yaw_deg,
            mode: request.mode.clone(),
        };
        let (mut spawn, level) = self.spawn_options(now, &described)?;
        spawn.relocate = request.relocate;
        spawn.appearance.is_spectator = request.is_spectator;
        if request.is_spectator && !matches!(spawn.mode, None | Some(Mode::Flying | Mode::None)) {
            return Err(wrong(
                "mode",
                r#"must be "flying" or "none" for a spectator"#,
            ));
        }
        Ok(PendingTicket {
            character,
            spawn,
            level,
            last_login: self.last_login(character),
            playing_on: None,
            last_zone: None,
            is_bot: request.is_bot,
        })
    }

    /// Also returns the level of the character's world.
    fn spawn_options(
        &mut self,
        now: WorldTime,
        asked: &Npc,
    ) -> Result<(SpawnOptions, Arc<World>), Status> {
        let world = WorldId(asked.world);
        let level = self.world(world)?;
        if asked.character_id == 0 {
            return Err(wrong("character_id", "must be set, and not to 0"));
        }
        let profile = checks::profile(&level, &asked.profile)?;
        let mut attributes = checks::attributes(&asked.attributes)?;
        attributes.retain(|_, value| !value.is_empty());
        let visibility = checks::visibility(asked.visibility)?.unwrap_or_default();
        let feet = asked
            .position
            .map(|position| checks::spot(&level, now, profile, position))
            .transpose()?;
        let appearance = Appearance {
            attributes,
            visibility,
            team: asked.team,
            party: asked.party,
            view_range_m: checks::view_range_m(asked.view_range_m)?,
            abilities: checks::abilities(&level, asked.abilities.as_ref())?,
            ..Appearance::default()
        };
        let mode = (!asked.mode.is_empty()).then(|| checks::mode(&level, &asked.mode));
        let spawn = SpawnOptions {
            world,
            feet,
            relocate: true,
            profile,
            appearance,
            yaw: checks::yaw(asked.yaw_deg)?,
            mode: mode.transpose()?,
            ..SpawnOptions::default()
        };
        Ok((spawn, level))
    }

    pub fn spawn(&mut self, now: WorldTime, request: &SpawnRequest) -> Result<Call, Status> {
        let context = self.begin_call(now, "Spawn", &request.idempotency_key, request.are_bots)?;
        let mut call = Call::new(context);
        let mut ids = BTreeSet::new();
        let npcs = batch("npcs", &request.npcs, |npc| self.spawn_options(now, npc))?;
        let mut bodies = batch("bodies", &request.bodies, |body| {
            let (common, level) = self.spawn_options(now, &bodies::as_npc(body))?;
            Ok((bodies::spawn_options(now, &level, body, common)?, level))
        })?;
        bodies::mark_touching(bodies.iter_mut().map(|(spawn, _)| spawn));
        let mut named = spawned_ids(request).map(CharacterId);
        let mut add = |(spawn, level): &(SpawnOptions, Arc<World>)| {
            let character = named.next().expect("each has an id");
            if !ids.insert(character) {
                return Err(wrong("character_id", "is in the batch twice"));
            }
            match self.npc_entry(context, character, spawn.clone(), level)? {
                Some(entry) => {
                    if let Some(EntryBody::Npc(npc)) = &entry.body {
                        call.waits.push((character, Wait::Playing(npc.login)));
                    }
                    call.entries.push(entry);
                }
                None => call.miss(character),
            }
            Ok(())
        };
        batch("npcs", &npcs, &mut add)?;
        batch("bodies", &bodies, &mut add)?;
        let others = self
            .registry()
            .characters()
            .filter(|(id, entry)| entry.expires_at.is_none() && !ids.contains(id));
        if others.count() + call.entries.len() > MAX_NPCS {
            return Err(Status::resource_exhausted(format!(
                "npcs and bodies would bring the cluster over its limit of {MAX_NPCS}"
            )));
        }
        Ok(call)
    }

    /// None if the NPC is a bot whose id belongs to a real character.
    fn npc_entry(
        &self,
        context: CallContext,
        character: CharacterId,
        mut spawn: SpawnOptions,
        level: &World,
    ) -> Result<Option<RegistryEntry>, Status> {
        let key = RegistryKey::Character(character);
        if let Some(repeated) = context.already_written(self.registry(), key) {
            return Ok(Some(repeated.clone()));
        }
        let last_login = self.last_login(character);
        if context.bots_only && !last_login.is_bot() {
            return Ok(None);
        }
        let held = self.find("character_id", character, true)?;
        if held.is_some_and(|held| context.bots_only || !held.is_bot) {
            return Err(Status::already_exists(format!(
                "character_id is {character}, which is in a world already"
            )));
        }
        let feet = spawn.feet.unwrap_or_else(|| level.spawn_point(character.0));
        spawn.appearance.is_npc = true;
        let grid = self.layout.grid();
        let npc = NpcEntry {
            zone: grid.zone_at(spawn.world, [feet.x, feet.z]),
            spawn: spawn.store(level).into(),
            login: context.login().max(LoginId(last_login.0 + 1)),
        };
        let entry = context.entry(self.registry(), key, EntryBody::Npc(npc));
        Ok(Some(entry))
    }

    pub fn remove(&mut self, now: WorldTime, request: &RemoveRequest) -> Result<Call, Status> {
        let context =
            self.begin_call(now, "Remove", &request.idempotency_key, request.bots_only)?;
        batch_size("character_ids", request.character_ids.len())?;
        at_most("reason", request.reason.len(), 256, "bytes")?;
        let registry = self.registry();
        let mut call = Call::new(context);
        for (index, &id) in request.character_ids.iter().enumerate() {
            let character = CharacterId(id);
            let entry = match context.already_written(registry, RegistryKey::Character(character)) {
                Some(repeated) => repeated.clone(),
                None if request.bots_only && !self.last_login(character).is_bot() => {
                    call.miss(character);
                    continue;
                }
                None => {
                    let may_skip = request.skip_missing || request.delete_data;
                    self.find(&format!("character_ids[{index}]"), character, may_skip)?;
                    let mut entry =
                        context.removal(registry, &self.sessions, character, &request.reason);
                    if request.delete_data {
                        entry.erasure = Some(Erasure {
                            first: 0,
                            before: entry.version,
                        });
                    }
                    entry
                }
            };
            call.waits
                .push((character, Wait::Gone(LoginId(entry.version))));
            call.entries.push(entry);
        }
        Ok(call)
    }
}
