//! What directors send: facts and errands. A gateway also holds its share of the NPCs, as sessions without a client.

use super::{Gateway, Lookup, Session};
use throng_netcode::{Goodbye, Letter, Transmit};
use throng_ownership::{Custody, Epoch, Login, NodeId, ZoneId, keeper_of};
use throng_rpc::cluster::errand::Content;
use throng_rpc::cluster::fact::Body;
use throng_rpc::cluster::fact_key::Kind;
use throng_rpc::cluster::{AttendRequest, AttendResponse, Errand, Fact, Receipt};

/// An NPC that it should hold and does not is tried for again after this long.
const ADOPT_AGAIN_US: u64 = 1_000_000;
/// Spreads the adopting of many over time.
const ADOPTIONS_PER_UPKEEP: usize = 250;
/// An adoption is a resume, numbered by the NPC's age in this unit.
const US_PER_RESUME: u64 = 250_000;

impl Gateway {
    pub fn director_opened(&mut self, director: NodeId) {
        let seats = self.sessions.iter().map(|(&character, session)| session.seat(character)).collect();
        self.reports.open(director, seats, self.facts.since(0).map(|(fact, _)| fact.clone()).collect());
    }

    pub fn director_closed(&mut self, director: NodeId) {
        self.reports.close(director);
    }

    pub fn take_reports(&mut self) -> Vec<(NodeId, AttendRequest)> {
        self.reports.take_batches()
    }

    pub fn receive_errands(&mut self, now_us: u64, batch: AttendResponse, transmit: &mut Transmit) {
        self.notice_stall(now_us);
        (self.reports.heard, self.world_hash) = (self.reports.heard.max(batch.heard), batch.world_hash);
        batch.facts.into_iter().for_each(|fact| self.learn(now_us, fact, transmit));
        self.links.tell(&self.facts);
        batch.errands.into_iter().for_each(|errand| self.run_errand(now_us, errand));
    }

    fn learn(&mut self, now_us: u64, fact: Fact, transmit: &mut Transmit) {
        let (key, is_birth) = (fact.key(), matches!(fact.body, Some(Body::Birth(_))));
        match self.facts.merge(fact).then(|| key.kind()) {
            Some(Kind::Object) => self.objects_changed = self.facts.changes(),
            Some(Kind::Character) => {
                self.strays.extend(is_birth.then_some(key.id));
                let Some(session) = self.sessions.get(&key.id) else { return };
                if let Some(reason) = self.facts.removal(key.id, session.custody.epoch().login) {
                    let peer = session.client.and_then(|address| self.peers.get_mut(&address));
                    peer.into_iter().for_each(|peer| peer.kick(now_us, reason, transmit));
                    self.release(key.id, now_us, Goodbye::Removed.label());
                }
            }
            _ => {}
        }
    }

    /// One for a character that is not here is dropped. Its director sends it again wherever that turns up.
    fn run_errand(&mut self, now_us: u64, Errand { character, id, content }: Errand) {
        let Some(session) = self.sessions.get_mut(&character).filter(|session| now_us < session.leaves_at_us) else {
            return;
        };
        match (content, session.client) {
            (Some(Content::Order(order)), _) => {
                let is_logged = session.custody.order(now_us, id, order.to_vec().into(), &mut self.links);
                self.metrics.shed.add("input", (!is_logged).into());
            }
            (Some(Content::Message(payload)), Some(client)) => {
                if let Some(refusal) = self.post(client, Letter { id, payload: payload.into() }) {
                    self.reports.receipt(&Receipt { character, errand: id, refusal: refusal.into() });
                }
            }
            _ => {}
        }
    }

    /// Takes over the NPCs that fall to it among the listed gateways. Whoever had one before then loses it.
    pub(super) fn adopt_npcs(&mut self, now_us: u64) {
        if self.is_draining || self.is_cut_off || !self.keepers.contains(&self.id) {
            return;
        }
        if self.strays.is_empty() && self.must_count_npcs && now_us >= self.count_npcs_at_us {
            (self.must_count_npcs, self.count_npcs_at_us) = (false, now_us + ADOPT_AGAIN_US);
            let all = self.facts.characters().map(|fact| fact.key().id);
            self.strays.extend(
                all.filter(|&id| !self.sessions.contains_key(&id) && keeper_of(id, &self.keepers) == Some(self.id)),
            );
        }
        for character in self.strays.split_off(self.strays.len().saturating_sub(ADOPTIONS_PER_UPKEEP)) {
            let Some(birth) = self.facts.birth(character) else { continue };
            if keeper_of(character, &self.keepers) != Some(self.id) || self.sessions.contains_key(&character) {
                continue;
            }
            let resume = (now_us.saturating_sub(birth.login) / US_PER_RESUME).try_into().unwrap_or(u32::MAX);
            let epoch = Epoch { login: birth.login, resume, gateway: self.id, hop: 0 };
            let zone = ZoneId { world: birth.world, x: birth.zone_x, z: birth.zone_z, actor: 0 };
            let login = Login {
                character,
                epoch,
                zone,
                arrival: birth.arrival.clone(),
                world_hash: self.world_hash,
                is_npc: true,
            };
            let session = Session::new(now_us, Custody::begin(now_us, login, &mut self.links), None);
            self.begin_session(character, session, Lookup { world: zone.world, character, trace: None, epoch });
        }
    }
}
