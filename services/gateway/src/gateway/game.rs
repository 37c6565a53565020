//! What directors send: facts and errands. A gateway also holds its share of the NPCs, as sessions without a client.

use super::{Gateway, Lookup, Session};
use std::collections::BTreeMap;
use throng_netcode::{GameMessage, Goodbye, Transmit};
use throng_ownership::{Custody, Epoch, Login, NodeId, ZoneId, keeper_of};
use throng_rpc::cluster::errand::Content;
use throng_rpc::cluster::fact::Body;
use throng_rpc::cluster::fact_key::Kind;
use throng_rpc::cluster::{AttendRequest, AttendResponse, Errand, Fact, Receipt};
use throng_rpc::{Facts, is_bot_login, is_outdated, login_time_us};

/// An NPC that it should hold and does not is tried for again after this long.
const ADOPT_AGAIN_US: u64 = 1_000_000;
/// Spreads the adopting of many over time.
const ADOPTIONS_PER_UPKEEP: usize = 250;
/// An adoption is a resume, numbered by the NPC's age in this unit.
const US_PER_RESUME: u64 = 250_000;
/// A director may not have had time to write facts this new again, after a failover of the store.
const RECENT_US: u64 = 120_000_000;

/// How far the gateway's copy of the facts can be trusted.
#[derive(Default)]
pub(super) struct Freshness {
    /// When a director last found it whole.
    read_at_us: Option<u64>,
    /// For each director with a stream, what `read_at_us` was when that opened.
    directors: BTreeMap<NodeId, u64>,
    pub(super) is_director_listed: bool,
}

impl Freshness {
    /// Whether the facts may hold NPCs that were removed long ago, and a director is there to say which.
    fn awaits_check(&self, now_us: u64) -> bool {
        let has_director = self.is_director_listed || !self.directors.is_empty();
        has_director
            && self
                .read_at_us
                .is_some_and(|read_at_us| is_outdated(read_at_us, now_us))
    }
}

impl Gateway {
    pub fn facts(&self) -> &Facts {
        &self.facts
    }

    /// When its facts were last known to be whole.
    pub(crate) fn facts_read_at_us(&self) -> Option<u64> {
        self.freshness.read_at_us
    }

    pub fn director_opened(&mut self, director: NodeId) {
        let seats = self
            .sessions
            .iter()
            .map(|(&character, session)| session.seat(character))
            .collect();
        self.reports.open(
            director,
            seats,
            self.facts.since(0).map(|(fact, _)| fact.clone()).collect(),
        );
        self.freshness
            .directors
            .insert(director, self.freshness.read_at_us.unwrap_or(0));
    }

    /// The others are handed the newest facts, of which it may have had the only other copy.
    pub fn director_closed(&mut self, director: NodeId) {
        self.reports.close(director);
        if self.freshness.directors.remove(&director).is_some() {
            let since_us = self
                .freshness
                .read_at_us
                .unwrap_or(0)
                .saturating_sub(RECENT_US);
            let recent = self
                .facts
                .since(0)
                .map(|(fact, _)| fact)
                .filter(|fact| fact.version >= since_us);
            self.reports.hand_back(&recent.cloned().collect::<Vec<_>>());
        }
    }

    pub fn take_reports(&mut self) -> Vec<(NodeId, AttendRequest)> {
        let mut batches = self.reports.take_batches();
        for (director, batch) in batches
            .iter_mut()
            .filter(|(_, batch)| !batch.facts.is_empty())
        {
            batch.facts_read_at_us = self.freshness.directors.get(director).copied().unwrap_or(0);
        }
        batches
    }

    pub fn receive_errands(&mut self, now_us: u64, batch: AttendResponse, transmit: &mut Transmit) {
        self.notice_stall(now_us);
        (self.reports.heard, self.world_hash) =
            (self.reports.heard.max(batch.heard), batch.world_hash);
        batch
            .facts
            .into_iter()
            .for_each(|fact| self.learn(now_us, fact, transmit));
        if batch.facts_read_at_us > 0 {
            self.freshness.read_at_us = self.freshness.read_at_us.max(Some(batch.facts_read_at_us));
        }
        self.links.tell(&self.facts);
        batch
            .errands
            .into_iter()
            .for_each(|errand| self.run_errand(now_us, errand));
    }

    fn learn(&mut self, now_us: u64, fact: Fact, transmit: &mut Transmit) {
        let (key, is_birth) = (fact.key(), matches!(fact.body, Some(Body::Birth(_))));
        match self.facts.merge(fact).then(|| key.kind()) {
            Some(Kind::Object) => self.objects_changed = self.facts.changes(),
            Some(Kind::Character) => {
                self.strays.extend(is_birth.then_some(key.id));
                let Some(session) = self.sessions.get(&key.id) else {
                    return;
                };
                if let Some(reason) = self.facts.removal(key.id, session.custody.epoch().login) {
                    let peer = session
                        .client
                        .and_then(|address| self.peers.get_mut(&address));
                    peer.into_iter()
                        .for_each(|peer| peer.kick(now_us, reason, transmit));
                    self.release(key.id, now_us, Goodbye::Removed.label());
                }
            }
            _ => {}
        }
    }

    /// One for a character that is not here is dropped. Its director sends it again wherever that turns up.
    fn run_errand(
        &mut self,
        now_us: u64,
        Errand {
            character,
            id,
            content,
            bots_only,
        }: Errand,
    ) {
        let Some(session) = self
            .sessions
            .get_mut(&character)
            .filter(|session| now_us < session.leaves_at_us)
        else {
            return;
        };
        if bots_only && !is_bot_login(session.custody.epoch().login) {
            return self.reports.receipt(&Receipt {
                character,
                errand: id,
                refusal: "it is not a bot".into(),
            });
        }
        match (content, session.client) {
            (Some(Content::Order(order)), _) => {
                let is_logged =
                    session
                        .custody
                        .order(now_us, id, order.to_vec().into(), &mut self.links);
                self.metrics.shed.add("input", (!is_logged).into());
            }
            (Some(Content::Message(payload)), Some(client)) => {
                if let Some(refusal) = self.post(
                    client,
                    GameMessage {
                        id,
                        payload: payload.into(),
                    },
                ) {
                    self.reports.receipt(&Receipt {
                        character,
                        errand: id,
                        refusal: refusal.into(),
                    });
                }
            }
            _ => {}
        }
    }

    /// Takes over the NPCs that fall to it among the listed gateways. Whoever had one before then loses it.
    pub(super) fn adopt_npcs(&mut self, now_us: u64) {
        if self.is_draining
            || self.is_cut_off
            || !self.keepers.contains(&self.id)
            || self.freshness.awaits_check(now_us)
        {
            return;
        }
        if self.strays.is_empty() && self.must_count_npcs && now_us >= self.count_npcs_at_us {
            (self.must_count_npcs, self.count_npcs_at_us) = (false, now_us + ADOPT_AGAIN_US);
            let all = self.facts.characters().map(|fact| fact.key().id);
            self.strays.extend(all.filter(|&id| {
                !self.sessions.contains_key(&id) && keeper_of(id, &self.keepers) == Some(self.id)
            }));
        }
        for character in self
            .strays
            .split_off(self.strays.len().saturating_sub(ADOPTIONS_PER_UPKEEP))
        {
            let Some(birth) = self.facts.birth(character) else {
                continue;
            };
            if keeper_of(character, &self.keepers) != Some(self.id)
                || self.sessions.contains_key(&character)
            {
                continue;
            }
            let age_us = now_us.saturating_sub(login_time_us(birth.login));
            let resume = (age_us / US_PER_RESUME).try_into().unwrap_or(u32::MAX);
            let epoch = Epoch {
                login: birth.login,
                resume,
                gateway: self.id,
                hop: 0,
            };
            let zone = ZoneId {
                world: birth.world,
                x: birth.zone_x,
                z: birth.zone_z,
                actor: 0,
            };
            let login = Login {
                character,
                epoch,
                zone,
                arrival: birth.arrival.clone(),
                world_hash: self.world_hash,
                is_npc: true,
            };
            let session =
                Session::new(now_us, Custody::begin(now_us, login, &mut self.links), None);
            self.begin_session(
                character,
                session,
                Lookup {
                    world: zone.world,
                    character,
                    trace: None,
                    epoch,
                },
            );
        }
    }
}
