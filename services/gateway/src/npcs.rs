//! NPC adoption decides which NPCs this gateway takes on, as sessions without a client.
//!
//! The listed gateways share the NPCs by a hash. A gateway that adopts an NPC does so with a higher
//! epoch, so the gateway that had it before loses it.

use crate::session_start::SessionStart;
use throng_domain::registry::{NpcEntry, Registry};
use throng_domain::{CharacterId, Duration, Epoch, GatewayId, WorldTime, gateway_for_npc, micros};

/// The registry is scanned for missing NPCs at most this often.
const SCAN_INTERVAL: Duration = Duration::from_secs(1);
/// Spreads the adoption of many NPCs over time.
const ADOPTIONS_PER_UPKEEP: usize = 250;
/// An adoption is a resume, numbered by the NPC's age in this unit.
const AGE_PER_RESUME: Duration = Duration::from_millis(250);

pub(crate) struct NpcAdoption {
    gateway: GatewayId,
    /// The gateways that share the NPCs.
    gateways: Vec<GatewayId>,
    /// The characters that this gateway may have to adopt.
    candidates: Vec<CharacterId>,
    needs_scan: bool,
    scan_at: WorldTime,
}

impl NpcAdoption {
    pub(crate) fn new(gateway: GatewayId) -> Self {
        Self {
            gateway,
            gateways: Vec::new(),
            candidates: Vec::new(),
            needs_scan: false,
            scan_at: WorldTime::ZERO,
        }
    }

    pub(crate) fn set_gateways(&mut self, gateways: Vec<GatewayId>) {
        if gateways != self.gateways {
            self.gateways = gateways;
            self.needs_scan = true;
        }
    }

    pub(crate) fn add_candidate(&mut self, character: CharacterId) {
        self.candidates.push(character);
    }

    /// Has the whole registry checked for NPCs that this gateway should hold and does not.
    pub(crate) fn request_scan(&mut self) {
        self.needs_scan = true;
    }

    /// Returns a login for each of the next NPCs that fall to this gateway. Some may already have
    /// a session here.
    pub(crate) fn take_starts(
        &mut self,
        now: WorldTime,
        registry: &Registry,
        is_held: impl Fn(CharacterId) -> bool,
    ) -> Vec<SessionStart> {
        if !self.gateways.contains(&self.gateway) {
            return Vec::new();
        }
        if self.candidates.is_empty() && self.needs_scan && now >= self.scan_at {
            self.needs_scan = false;
            self.scan_at = now + SCAN_INTERVAL;
            for (character, _) in registry.characters() {
                if !is_held(character) && self.is_own(character) {
                    self.candidates.push(character);
                }
            }
        }
        let first = self.candidates.len().saturating_sub(ADOPTIONS_PER_UPKEEP);
        let mut logins = Vec::new();
        for character in self.candidates.split_off(first) {
            if let Some(npc) = registry.npc(character)
                && self.is_own(character)
            {
                logins.push(SessionStart {
                    character,
                    epoch: self.epoch(now, npc),
                    zone: npc.zone.with_actor(0),
                    spawn: npc.spawn.clone(),
                    has_stored_attributes: false,
                    is_npc: true,
                });
            }
        }
        logins
    }

    fn is_own(&self, character: CharacterId) -> bool {
        gateway_for_npc(character, &self.gateways) == Some(self.gateway)
    }

    fn epoch(&self, now: WorldTime, npc: &NpcEntry) -> Epoch {
        let resume = micros(now - npc.login.time()) / micros(AGE_PER_RESUME);
        Epoch {
            login: npc.login,
            resume: resume.try_into().unwrap_or(u32::MAX),
            gateway: self.gateway,
            hop: 0,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use throng_domain::LoginId;
    use throng_domain::registry::{EntryBody, RegistryEntry, RegistryKey};

    #[test]
    fn a_listed_gateway_adopts_250_npcs_at_a_time_with_a_resume_for_each_quarter_second() {
        let mut registry = Registry::default();
        for id in 0..300 {
            let npc = NpcEntry {
                login: LoginId::FIRST_REAL,
                ..NpcEntry::default()
            };
            registry.merge(RegistryEntry {
                key: RegistryKey::Character(CharacterId(id)),
                version: 1,
                request: 0,
                expires_at: None,
                body: Some(EntryBody::Npc(npc)),
                erasure: None,
            });
        }
        let now = LoginId::FIRST_REAL.time() + Duration::from_secs(10);
        let is_held = |character: CharacterId| character.0 < 20;
        let take = |npcs: &mut NpcAdoption| npcs.take_starts(now, &registry, is_held);
        let mut npcs = NpcAdoption::new(GatewayId(1));
        npcs.set_gateways(vec![GatewayId(2)]);
        assert!(take(&mut npcs).is_empty());
        npcs.set_gateways(vec![GatewayId(1)]);
        assert_eq!(take(&mut npcs).len(), 250);
        let rest = take(&mut npcs);
        assert_eq!(rest.len(), 300 - 20 - 250);
        assert_eq!(rest[0].epoch.resume, 10 * 4);
        npcs.request_scan();
        assert!(take(&mut npcs).is_empty(), "a scan must wait a second");
    }
}
