//! A host's routing: from gateways and other hosts to its zones, and from its zones' ticks back out.

use crate::ledger::{Holding, Ledger};
use crate::mirror::Publication;
use crate::zone::Replies;
use crate::{Event, Metrics, Terms, TickOutput};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use throng_ownership::{Epoch, NodeId, Placement, Record, ZoneId};
use throng_rpc::cluster::{
    Attach, Detach, Effect, LinkRequest, LinkResponse, MirrorRequest, Recall, ZoneLoad, refusal,
};

/// An empty zone's actor is stopped after this long.
const LINGER_US: u64 = 2_000_000;
/// How old a publication may be, and still be shown to a zone that has just started.
const RECENT_US: u64 = 500_000;
const EXPIRE_EVERY_US: u64 = 5_000_000;

/// What the shell must do, in this order.
pub enum Action {
    Start(ZoneId),
    Deliver(ZoneId, Event),
    Stop(ZoneId),
    Reply(NodeId, LinkResponse),
    /// If it fails, pass the record to [`Host::claim`].
    Handoff(NodeId, Record),
    Mirror(NodeId, MirrorRequest),
}

struct Running {
    characters: usize,
    occupied_at_us: u64,
    is_placed_here: bool,
}

pub struct Host {
    id: NodeId,
    terms: Terms,
    placement: Placement,
    gateways: BTreeSet<NodeId>,
    ledger: Ledger,
    zones: BTreeMap<ZoneId, Running>,
    /// The last publication of each zone, and when it came.
    recent: BTreeMap<ZoneId, (u64, Arc<Publication>)>,
    expire_at_us: u64,
    actions: Vec<Action>,
    metrics: Metrics,
}

impl Host {
    pub fn new(id: NodeId, terms: Terms, metrics: Metrics) -> Self {
        let (placement, gateways, ledger, zones, recent, actions) = Default::default();
        Self { id, terms, placement, gateways, ledger, zones, recent, expire_at_us: 0, actions, metrics }
    }

    pub fn take_actions(&mut self) -> Vec<Action> {
        let next = Vec::with_capacity(self.actions.len());
        std::mem::replace(&mut self.actions, next)
    }

    pub fn loads(&self) -> Vec<ZoneLoad> {
        let load =
            |(&zone, running): (_, &Running)| ZoneLoad { zone: Some(zone), characters: running.characters as u32 };
        self.zones.iter().map(load).collect()
    }

    pub fn set_placement(&mut self, placement: Placement) {
        self.placement = placement;
        self.zones.keys().copied().collect::<Vec<_>>().into_iter().for_each(|zone| self.tell_placement(zone));
    }

    fn tell_placement(&mut self, zone: ZoneId) {
        let is_here = self.placement.host_of(zone).is_none_or(|host| host == self.id);
        if let Some(running) = self.zones.get_mut(&zone).filter(|running| running.is_placed_here != is_here) {
            running.is_placed_here = is_here;
            self.actions.push(Action::Deliver(zone, Event::Placed(is_here)));
        }
    }

    pub fn link_opened(&mut self, gateway: NodeId) {
        self.gateways.insert(gateway);
    }

    /// Its characters are held for a while, and dropped unless it attaches them again.
    pub fn link_closed(&mut self, gateway: NodeId) {
        self.gateways.remove(&gateway);
    }

    /// The running zone that has `character` under `epoch`.
    fn zone_of(&self, character: u64, epoch: Option<Epoch>) -> Option<ZoneId> {
        self.ledger.holding(character).filter(|holding| Some(holding.epoch) == epoch).map(|holding| holding.zone)
    }

    pub fn receive_batch(&mut self, now_us: u64, batch: LinkRequest) {
        let mut replies = Replies::default();
        batch.attaches.into_iter().for_each(|attach| self.attach(now_us, attach, &mut replies));
        for forward in batch.inputs {
            // Inputs that crossed a handoff end here. The gateway has sent them again, with the attach.
            if let Some(zone) = self.zone_of(forward.character, forward.epoch) {
                self.actions.push(Action::Deliver(zone, Event::Input(forward)));
            }
        }
        batch.recalls.into_iter().for_each(|recall| self.recall(now_us, recall, &mut replies));
        for detach in batch.detaches {
            if let Some(zone) = self.zone_of(detach.character, detach.epoch) {
                self.actions.push(Action::Deliver(zone, Event::Detach(detach)));
            }
        }
        self.send(replies);
        self.expire(now_us);
    }

    fn attach(&mut self, now_us: u64, attach: Attach, replies: &mut Replies) {
        let (Some(epoch), Some(record)) = (attach.epoch, &attach.record) else { return };
        let (character, zone) = (record.character, record.zone());
        if attach.world_hash != self.terms.world.hash() || zone.world != self.terms.info.world {
            return replies.refuse(character, epoch, refusal::Reason::WrongWorld);
        }
        let newest = self.ledger.fence(now_us, character, epoch);
        if newest > epoch {
            // An earlier hop of the same session is merely late.
            if (Epoch { hop: epoch.hop, ..newest }) != epoch {
                replies.refuse(character, epoch, refusal::Reason::Superseded);
            }
            return;
        }
        if let Some(old) = self.ledger.hold(character, Holding { epoch, zone }).filter(|old| old.zone != zone) {
            let detach = Detach { character, epoch: Some(old.epoch), is_logout: false };
            self.actions.push(Action::Deliver(old.zone, Event::Detach(detach)));
        }
        self.occupy(now_us, zone);
        self.actions.push(Action::Deliver(zone, Event::Attach(Box::new(attach))));
    }

    fn occupy(&mut self, now_us: u64, zone: ZoneId) {
        if let Some(running) = self.zones.get_mut(&zone) {
            running.occupied_at_us = now_us;
            return;
        }
        self.zones.insert(zone, Running { characters: 0, occupied_at_us: now_us, is_placed_here: true });
        self.metrics.zones.inc();
        self.actions.push(Action::Start(zone));
        self.tell_placement(zone);
        for source in self.terms.grid().around(zone, self.terms.neighbour_reach_m()) {
            if let Some((_, publication)) = self.recent.get(&source).filter(|(at_us, _)| now_us < at_us + RECENT_US) {
                self.actions.push(Action::Deliver(zone, Event::Ghosts(publication.clone())));
            }
        }
    }

    fn recall(&mut self, now_us: u64, recall: Recall, replies: &mut Replies) {
        self.ledger.fence(now_us, recall.character, recall.epoch.unwrap_or_default());
        match self.ledger.holding(recall.character).filter(|holding| self.zones.contains_key(&holding.zone)) {
            Some(holding) => self.actions.push(Action::Deliver(holding.zone, Event::Recall(recall))),
            None => replies.answer(recall, None),
        }
    }

    fn send(&mut self, replies: Replies) {
        self.actions.extend(replies.0.into_iter().map(|(gateway, batch)| Action::Reply(gateway, batch)));
    }

    /// Asks a frozen character's gateway to attach it here. Returns false if that gateway has no stream to this host.
    pub fn claim(&mut self, record: Record) -> bool {
        let gateway = record.epoch().gateway;
        self.reply(gateway, LinkResponse { claims: vec![record], ..LinkResponse::default() })
    }

    /// Passes an effect to its character's gateway. Returns false if this host does not know which that is.
    pub fn relay_effect(&mut self, effect: Effect) -> bool {
        let holding = self.ledger.holding(effect.character);
        let batch = LinkResponse { effects: vec![effect], ..LinkResponse::default() };
        holding.is_some_and(|holding| self.reply(holding.epoch.gateway, batch))
    }

    fn reply(&mut self, gateway: NodeId, batch: LinkResponse) -> bool {
        let is_linked = self.gateways.contains(&gateway);
        if is_linked {
            self.actions.push(Action::Reply(gateway, batch));
        }
        is_linked
    }

    pub fn receive_ghosts(&mut self, now_us: u64, request: MirrorRequest) {
        self.share(now_us, Arc::new(Publication::received(request)), None);
        self.expire(now_us);
    }

    /// Shows a publication to the running zones near its source, except the one that made it.
    fn share(&mut self, now_us: u64, publication: Arc<Publication>, maker: Option<ZoneId>) {
        for zone in self.terms.grid().around(publication.source, self.terms.neighbour_reach_m()) {
            if Some(zone) != maker && self.zones.contains_key(&zone) {
                self.actions.push(Action::Deliver(zone, Event::Ghosts(publication.clone())));
            }
        }
        self.recent.insert(publication.source, (now_us, publication));
    }

    pub fn ticked(&mut self, now_us: u64, output: TickOutput) {
        let TickOutput { replies, publication, handoffs, vacated, characters } = output;
        let zone = publication.source;
        self.send(replies);
        handoffs.into_iter().for_each(|record| self.hand_off(record));
        vacated.into_iter().for_each(|(character, epoch)| self.ledger.vacate(now_us, character, epoch));
        if !publication.frames.is_empty() {
            let requests = publication.for_other_hosts(&self.terms, &self.placement, self.id);
            self.actions.extend(requests.into_iter().map(|(host, request)| Action::Mirror(host, request)));
            self.share(now_us, publication, Some(zone));
        }

        let Some(running) = self.zones.get_mut(&zone) else { return };
        self.metrics.characters.inc_by(characters as i64 - running.characters as i64);
        running.characters = characters;
        if characters > 0 {
            running.occupied_at_us = now_us;
        } else if now_us >= running.occupied_at_us + LINGER_US {
            self.zones.remove(&zone);
            self.metrics.zones.dec();
            self.actions.push(Action::Stop(zone));
        }
    }

    fn hand_off(&mut self, record: Record) {
        match self.placement.host_of(record.zone()).filter(|&host| host != self.id) {
            Some(host) => {
                self.metrics.handoffs.add("another_host", 1);
                self.actions.push(Action::Handoff(host, record));
            }
            None => {
                self.metrics.handoffs.add("this_host", 1);
                self.claim(record);
            }
        }
    }

    fn expire(&mut self, now_us: u64) {
        if now_us >= self.expire_at_us {
            self.expire_at_us = now_us + EXPIRE_EVERY_US;
            self.ledger.expire(now_us, |zone| self.zones.contains_key(&zone));
            self.recent.retain(|_, (at_us, _)| now_us < *at_us + RECENT_US);
        }
    }
}
