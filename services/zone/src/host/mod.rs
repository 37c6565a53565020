//! A host's routing: from gateways and other hosts to its zones, and from its zones' ticks back out.

mod inquiries;

use crate::history::History;
use crate::ledger::{Holding, Ledger};
use crate::mirror::Publication;
use crate::replies::Replies;
use crate::witnesses::Witnesses;
use crate::{Event, Metrics, Post, Terms, TickOutput};
use std::collections::BTreeMap;
use std::sync::Arc;
use throng_authority::Order;
use throng_movement::World;
use throng_ownership::{Epoch, NodeId, Placement, Record, ZoneId};
use throng_rpc::cluster::input::Content;
use throng_rpc::cluster::{
    Attach, Detach, Input, LinkRequest, LinkResponse, MirrorRequest, Pulse, Recall, ZoneLoad,
    refusal,
};
use throng_rpc::v1::WorldInfo;
use throng_store::Topology;
use throng_worlds::{NamedLevel, Worlds};

/// An empty zone's actor is stopped after this long.
const LINGER_US: u64 = 2_000_000;
/// How old a publication may be, and still be shown to a zone that has just started.
const RECENT_US: u64 = 500_000;
const EXPIRE_EVERY_US: u64 = 5_000_000;
/// How long after a moment that its gateway echoes a character may be published. Gateways wait longer than this for
/// a silent owner, so a host that wakes from a pause shows nothing that another has taken over.
const LEASE_US: u64 = 600_000;
/// A zone that has not ticked for this long is handed nobody.
const STALLED_US: u64 = 400_000;

/// What the shell must do, in this order.
pub enum Action {
    Start(ZoneId, Terms),
    Deliver(ZoneId, Event),
    Stop(ZoneId),
    Reply(NodeId, LinkResponse),
    /// If it fails, pass the record to [`Host::claim`].
    Handoff(NodeId, Record),
    Mirror(NodeId, MirrorRequest),
}

struct Running {
    characters: usize,
    busy_us_per_s: u32,
    occupied_at_us: u64,
    ticked_at_us: u64,
    post: Post,
}

pub struct Host {
    id: NodeId,
    /// Those of world 0, as it is before any object is set.
    terms: Terms,
    worlds: Worlds,
    history: History,
    /// With the hosts that gateways find fit, and not those that the store lists.
    placement: Placement,
    is_draining: bool,
    witnesses: Witnesses,
    ledger: Ledger,
    zones: BTreeMap<ZoneId, Running>,
    /// The last publication of each zone on each host, and when it came.
    recent: BTreeMap<(ZoneId, NodeId), (u64, Arc<Publication>)>,
    expire_at_us: u64,
    actions: Vec<Action>,
    archive: inquiries::Archive,
    metrics: Metrics,
}

/// Hosts that share a process share their metrics.
impl Drop for Host {
    fn drop(&mut self) {
        self.metrics.zones.dec_by(self.zones.len() as i64);
        self.metrics.characters.dec_by(
            self.zones
                .values()
                .map(|running| running.characters as i64)
                .sum(),
        );
    }
}

impl Host {
    /// The first of the `levels` is that of world 0, which `info` describes.
    pub fn new(id: NodeId, levels: Vec<NamedLevel>, info: WorldInfo, metrics: Metrics) -> Self {
        let (placement, witnesses, ledger, zones, recent, actions, archive) = Default::default();
        Self {
            id,
            terms: Terms {
                world: levels[0].world.clone(),
                info,
            },
            worlds: Worlds::new(levels),
            history: History::default(),
            placement,
            is_draining: false,
            witnesses,
            ledger,
            zones,
            recent,
            expire_at_us: 0,
            actions,
            archive,
            metrics,
        }
    }

    pub fn take_actions(&mut self) -> Vec<Action> {
        let next = Vec::with_capacity(self.actions.len());
        std::mem::replace(&mut self.actions, next)
    }

    pub fn loads(&self) -> Vec<ZoneLoad> {
        let load = |(
            &zone,
            &Running {
                characters,
                busy_us_per_s,
                ..
            },
        )| ZoneLoad {
            zone: Some(zone),
            characters: characters as u32,
            busy_us_per_s,
        };
        self.zones.iter().map(load).collect()
    }

    /// How many characters it remembers in any way.
    pub fn footprint(&self) -> usize {
        self.ledger.len()
    }

    /// Takes a director's choices. Call it a few times a second.
    pub fn follow(&mut self, now_us: u64, topology: &Topology) {
        self.placement.assigned = topology.placement().assigned;
        self.review_placement(now_us);
        self.expire(now_us);
    }

    fn review_placement(&mut self, now_us: u64) {
        let fit = self.witnesses.fit_hosts(now_us).into_iter();
        self.placement.hosts = fit
            .filter(|&host| !self.is_draining || host != self.id)
            .collect();
        self.zones
            .keys()
            .copied()
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|zone| self.tell_placement(zone));
    }

    /// From now on it hands its characters over, and takes new ones only if no other can.
    pub fn drain(&mut self, now_us: u64) {
        self.is_draining = true;
        self.review_placement(now_us);
    }

    /// Whether it has no character left, or nobody to hand one to.
    pub fn is_drained(&self) -> bool {
        self.placement.hosts.is_empty()
            || self.zones.values().all(|running| running.characters == 0)
    }

    fn tell_placement(&mut self, zone: ZoneId) {
        let is_here = self
            .placement
            .host_of(zone)
            .is_none_or(|host| host == self.id);
        let post = Post {
            is_here,
            actors: self.placement.actors(zone),
        };
        if let Some(running) = self
            .zones
            .get_mut(&zone)
            .filter(|running| running.post != post)
        {
            running.post = post;
            self.actions
                .push(Action::Deliver(zone, Event::Placed(post)));
        }
    }

    pub fn link_opened(&mut self, now_us: u64, gateway: NodeId) {
        self.witnesses.open(now_us, gateway);
    }

    /// Its characters are held for a while, and dropped unless it attaches them again.
    pub fn link_closed(&mut self, gateway: NodeId) {
        self.witnesses.close(gateway);
    }

    /// The running zone that has `character` under `epoch`.
    fn zone_of(&self, character: u64, epoch: Option<Epoch>) -> Option<ZoneId> {
        self.ledger
            .holding(character)
            .filter(|holding| Some(holding.epoch) == epoch)
            .map(|holding| holding.zone)
    }

    pub fn receive_batch(&mut self, now_us: u64, gateway: NodeId, batch: LinkRequest) {
        let (mut replies, leased_until_us) =
            (Replies::default(), batch.echo_us.saturating_add(LEASE_US));
        for changed in self.worlds.learn(batch.facts) {
            let zones = self.zones.keys().filter(|zone| zone.world == changed);
            let news = zones.filter_map(|&zone| {
                Some(Action::Deliver(
                    zone,
                    Event::World(self.worlds.get(changed)?),
                ))
            });
            self.actions.extend(news);
        }
        batch
            .attaches
            .into_iter()
            .for_each(|attach| self.attach(now_us, attach, leased_until_us, &mut replies));
        for mut forward in batch.inputs {
            // Inputs that crossed a handoff end here. The gateway has sent them again, with the attach.
            if let Some(zone) = self.zone_of(forward.character, forward.epoch) {
                if let Some(input) = &mut forward.input {
                    input
                        .trace
                        .iter_mut()
                        .for_each(|trace| trace.queued_us = now_us);
                    self.ledger.measured(forward.character, input.link);
                    self.deliver_destination(zone, input);
                }
                self.actions.push(Action::Deliver(
                    zone,
                    Event::Input(forward, leased_until_us),
                ));
            }
        }
        batch
            .recalls
            .into_iter()
            .for_each(|recall| self.recall(now_us, recall, &mut replies));
        for detach in batch.detaches {
            if let Some(zone) = self.zone_of(detach.character, detach.epoch) {
                self.actions
                    .push(Action::Deliver(zone, Event::Detach(detach)));
            }
        }
        if let Some(ping) = batch.ping {
            self.witnesses.heard(now_us, gateway, ping.hosts);
            self.review_placement(now_us);
            replies.add(gateway, ping.sent_us, |batch, sent_us| {
                batch.pinged_us = sent_us
            });
        }
        self.archive.keep_spans(batch.spans);
        self.send(now_us, replies);
    }

    fn attach(
        &mut self,
        now_us: u64,
        mut attach: Attach,
        leased_until_us: u64,
        replies: &mut Replies,
    ) {
        let (Some(epoch), Some(record)) = (attach.epoch, &attach.record) else {
            return;
        };
        let (character, zone) = (record.character, record.zone());
        if attach.world_hash != self.worlds.hash() {
            return replies.refuse(character, epoch, refusal::Reason::WrongWorld);
        }
        // A world that is new may be on its way here. The gateway attaches again when it hears nothing.
        let Some(world) = self.worlds.get(zone.world) else {
            return;
        };
        let newest = self.ledger.fence(now_us, character, epoch);
        if newest > epoch {
            // An earlier hop of the same session is merely late.
            if (Epoch {
                hop: epoch.hop,
                ..newest
            }) != epoch
            {
                replies.refuse(character, epoch, refusal::Reason::Superseded);
            }
            return;
        } else if self
            .ledger
            .copy(character)
            .is_some_and(|copy| copy.epoch() == epoch)
        {
            return;
        }
        if let Some(old) = self
            .ledger
            .hold(character, Holding { epoch, zone })
            .filter(|old| old.zone != zone)
        {
            let detach = Detach {
                character,
                epoch: Some(old.epoch),
                is_logout: false,
            };
            self.actions
                .push(Action::Deliver(old.zone, Event::Detach(detach)));
        }
        self.occupy(now_us, zone, world);
        self.ledger.measured(character, attach.link);
        for input in &attach.inputs {
            self.deliver_destination(zone, input);
        }
        let of_inputs = attach
            .inputs
            .iter_mut()
            .filter_map(|input| input.trace.as_deref_mut());
        of_inputs
            .chain(&mut attach.trace)
            .for_each(|trace| trace.queued_us = now_us);
        self.actions.push(Action::Deliver(
            zone,
            Event::Attach(Box::new(attach), leased_until_us),
        ));
    }

    /// A zone knows only its own world, and must find room in another before it lets a character go there.
    fn deliver_destination(&mut self, zone: ZoneId, input: &Input) {
        if let Some(Content::Effect(order)) = &input.content
            && let Some(id) = Order::decode(order)
                .ok()
                .and_then(|order| order.destination())
            && let Some(world) = self.worlds.get(id)
        {
            self.actions
                .push(Action::Deliver(zone, Event::Destination(id, world)));
        }
    }

    fn occupy(&mut self, now_us: u64, zone: ZoneId, world: Arc<World>) {
        if let Some(running) = self.zones.get_mut(&zone) {
            running.occupied_at_us = now_us;
            return;
        }
        let (occupied_at_us, ticked_at_us) = (now_us, now_us);
        self.zones.insert(
            zone,
            Running {
                characters: 0,
                busy_us_per_s: 0,
                occupied_at_us,
                ticked_at_us,
                post: Post::default(),
            },
        );
        self.metrics.zones.inc();
        self.actions.push(Action::Start(
            zone,
            Terms {
                world,
                info: WorldInfo {
                    world: zone.world,
                    ..self.terms.info
                },
            },
        ));
        self.tell_placement(zone);
        let sources = self
            .terms
            .grid()
            .around(zone, self.terms.neighbour_reach_m());
        let ghosts: Vec<_> = sources
            .flat_map(|source| self.recent_of(now_us, source))
            .map(|(_, ghosts)| ghosts.clone())
            .collect();
        self.actions.extend(
            ghosts
                .into_iter()
                .map(|ghosts| Action::Deliver(zone, Event::Ghosts(ghosts))),
        );
    }

    /// Those of all the zone's actors.
    fn recent_of(
        &self,
        now_us: u64,
        zone: ZoneId,
    ) -> impl Iterator<Item = (NodeId, &Arc<Publication>)> {
        let all = self
            .recent
            .range((zone.with_actor(0), NodeId::MIN)..=(zone.with_actor(u32::MAX), NodeId::MAX));
        all.filter(move |(_, (at_us, _))| now_us < at_us + RECENT_US)
            .map(|(&(_, host), (_, ghosts))| (host, ghosts))
    }

    fn recall(&mut self, now_us: u64, recall: Recall, replies: &mut Replies) {
        self.ledger
            .fence(now_us, recall.character, recall.epoch.unwrap_or_default());
        match self
            .ledger
            .holding(recall.character)
            .filter(|holding| self.zones.contains_key(&holding.zone))
        {
            Some(holding) => self
                .actions
                .push(Action::Deliver(holding.zone, Event::Recall(recall))),
            None => replies.answer(recall, self.ledger.copy(recall.character).cloned()),
        }
    }

    fn send(&mut self, now_us: u64, replies: Replies) {
        for (gateway, batches) in replies.0 {
            for batch in batches {
                self.send_batch(now_us, gateway, batch);
            }
        }
    }

    fn send_batch(&mut self, now_us: u64, gateway: NodeId, batch: LinkResponse) {
        let pulse = Some(Pulse {
            clock_us: now_us,
            world_hash: self.worlds.hash(),
            is_draining: self.is_draining,
        });
        self.actions
            .push(Action::Reply(gateway, LinkResponse { pulse, ..batch }));
    }

    /// Takes another host's offer of a frozen character. Returns false if that should keep it.
    pub fn accept(&mut self, now_us: u64, record: Record) -> bool {
        let is_stalled = self
            .zones
            .get(&record.zone())
            .is_some_and(|running| now_us > running.ticked_at_us + STALLED_US);
        !is_stalled && !self.is_draining && self.claim(now_us, record)
    }

    /// Asks a frozen character's gateway to attach it here. Returns false if that gateway cannot be reached.
    pub fn claim(&mut self, now_us: u64, record: Record) -> bool {
        let gateway = record.epoch().gateway;
        self.reply(
            now_us,
            gateway,
            LinkResponse {
                claims: vec![record],
                ..LinkResponse::default()
            },
        )
    }

    fn tell_gateway_of(&mut self, now_us: u64, character: u64, batch: LinkResponse) -> bool {
        self.ledger
            .holding(character)
            .is_some_and(|holding| self.reply(now_us, holding.epoch.gateway, batch))
    }

    fn reply(&mut self, now_us: u64, gateway: NodeId, batch: LinkResponse) -> bool {
        let is_live = self.witnesses.is_live(now_us, gateway);
        if is_live {
            self.send_batch(now_us, gateway, batch);
        }
        is_live
    }

    pub fn receive_ghosts(&mut self, now_us: u64, request: MirrorRequest) {
        self.share(
            now_us,
            request.host,
            Arc::new(Publication::received(request)),
        );
    }

    /// Shows a publication to the running zones near its source, except the one that made it.
    fn share(&mut self, now_us: u64, maker: NodeId, publication: Arc<Publication>) {
        let near = self
            .terms
            .grid()
            .around(publication.source, self.terms.neighbour_reach_m());
        for (&zone, _) in near.flat_map(|zone| self.zones.range(zone.all_actors())) {
            if (zone, self.id) != (publication.source, maker) {
                self.actions
                    .push(Action::Deliver(zone, Event::Ghosts(publication.clone())));
            }
        }
        self.recent
            .insert((publication.source, maker), (now_us, publication));
    }

    pub fn ticked(&mut self, now_us: u64, output: TickOutput) {
        let TickOutput {
            mut replies,
            publication,
            handoffs,
            vacated,
            recalls,
            characters,
            busy_us_per_s,
            ..
        } = output;
        output
            .incidents
            .iter()
            .for_each(|incident| self.archive.keep_incident(now_us, incident));
        self.archive.keep_spans(output.spans);
        self.archive.count_tick(output.spent_us);
        let zone = publication.source;
        vacated
            .iter()
            .for_each(|record| self.ledger.vacate(now_us, record));
        recalls
            .into_iter()
            .for_each(|recall| replies.answer(recall, self.ledger.copy(recall.character).cloned()));
        self.send(now_us, replies);
        handoffs
            .into_iter()
            .for_each(|record| self.hand_off(now_us, record));
        if !publication.frames.is_empty() {
            let strays = |zone| self.recent_of(now_us, zone).map(|(host, _)| host).collect();
            let requests =
                publication.for_other_hosts(&self.terms, &self.placement, self.id, strays);
            self.actions.extend(
                requests
                    .into_iter()
                    .map(|(host, request)| Action::Mirror(host, request)),
            );
            self.history.keep(now_us, publication.clone());
            self.share(now_us, self.id, publication);
        }

        let Some(running) = self.zones.get_mut(&zone) else {
            return;
        };
        self.metrics
            .characters
            .inc_by(characters as i64 - running.characters as i64);
        (
            running.characters,
            running.busy_us_per_s,
            running.ticked_at_us,
        ) = (characters, busy_us_per_s, now_us);
        if characters > 0 {
            running.occupied_at_us = now_us;
        } else if now_us >= running.occupied_at_us + LINGER_US {
            self.zones.remove(&zone);
            self.metrics.zones.dec();
            self.actions.push(Action::Stop(zone));
        }
    }

    fn hand_off(&mut self, now_us: u64, mut record: Record) {
        record.zone = Some(self.placement.home_of(record.character, record.zone()));
        match self
            .placement
            .host_of(record.zone())
            .filter(|&host| host != self.id)
        {
            Some(host) => {
                self.metrics.handoffs.add("another_host", 1);
                self.actions.push(Action::Handoff(host, record));
            }
            None => {
                self.metrics.handoffs.add("this_host", 1);
                self.claim(now_us, record);
            }
        }
    }

    fn expire(&mut self, now_us: u64) {
        if now_us >= self.expire_at_us {
            self.expire_at_us = now_us + EXPIRE_EVERY_US;
            self.history.expire(now_us);
            self.worlds.expire(now_us);
            self.ledger
                .expire(now_us, |zone| self.zones.contains_key(&zone));
            self.recent
                .retain(|_, (at_us, _)| now_us < *at_us + RECENT_US);
        }
    }
}
