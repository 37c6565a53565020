//! What stands in for a zone host's actors and streams.

use super::Cluster;
use super::agenda::Happening;
use super::gateways::AtGateway;
use rand::RngExt;
use std::collections::BTreeMap;
use throng_authority::{Character, Order};
use throng_ownership::{NodeId, Record, ZoneId};
use throng_rpc::cluster::{self, LinkRequest, MirrorRequest};
use throng_zone::{Action, Host, Inbox, Terms, Zone};

pub(super) enum AtHost {
    /// Of the actor with this number, which may have stopped since.
    Tick(ZoneId, u64),
    Batch(LinkRequest),
    Ghosts(MirrorRequest),
    Handoff(Record),
}

struct Actor {
    number: u64,
    zone: Zone,
    inbox: Inbox,
}

pub(super) struct HostNode {
    pub(super) logic: Host,
    actors: BTreeMap<ZoneId, Actor>,
}

impl Cluster {
    fn terms(&self) -> Terms {
        Terms { world: self.definition.world.clone(), info: self.definition.info }
    }

    pub(super) fn start_host(&mut self, id: NodeId) {
        let mut logic = Host::new(id, self.terms(), self.zone_metrics.clone());
        logic.set_placement(self.placement.clone());
        self.hosts.insert(id, HostNode { logic, actors: BTreeMap::new() });
    }

    pub(super) fn at_host(&mut self, id: NodeId, happening: AtHost) {
        let (now_us, tick_us) = (self.now_us(), self.terms().tick_us());
        let Some(HostNode { logic, actors }) = self.hosts.get_mut(&id) else { return };
        match happening {
            AtHost::Batch(batch) => logic.receive_batch(now_us, batch),
            AtHost::Ghosts(ghosts) => logic.receive_ghosts(now_us, ghosts),
            AtHost::Handoff(record) => _ = logic.claim(record),
            AtHost::Tick(zone, number) => {
                let Some(actor) = actors.get_mut(&zone).filter(|actor| actor.number == number) else { return };
                logic.ticked(now_us, actor.zone.tick(now_us, actor.inbox.take()));
                self.agenda.after(tick_us, Happening::AtHost(id, AtHost::Tick(zone, number)));
            }
        }
        self.carry_out_actions(id);
    }

    fn carry_out_actions(&mut self, id: NodeId) {
        let (terms, delay_us) = (self.terms(), self.server_delay_us);
        for action in self.hosts.get_mut(&id).unwrap().logic.take_actions() {
            let actors = &mut self.hosts.get_mut(&id).unwrap().actors;
            match action {
                Action::Start(zone) => {
                    let (number, logic) =
                        (self.rng.random(), Zone::new(zone, terms.clone(), self.zone_metrics.clone()));
                    actors.insert(zone, Actor { number, zone: logic, inbox: Inbox::default() });
                    let phase_us = self.rng.random_range(0..terms.tick_us());
                    self.agenda.after(phase_us, Happening::AtHost(id, AtHost::Tick(zone, number)));
                }
                Action::Stop(zone) => drop(actors.remove(&zone)),
                Action::Deliver(zone, event) => actors.get_mut(&zone).unwrap().inbox.push(event, &self.zone_metrics),
                Action::Reply(gateway, batch) => {
                    batch.snapshots.iter().flat_map(|snapshot| &snapshot.record).for_each(|record| self.note(record));
                    self.agenda.after(delay_us, Happening::AtGateway(gateway, AtGateway::Batch(id, batch)));
                }
                Action::Handoff(host, record) => {
                    self.agenda.after(delay_us, Happening::AtHost(host, AtHost::Handoff(record)));
                }
                Action::Mirror(host, ghosts) => {
                    self.agenda.after(delay_us, Happening::AtHost(host, AtHost::Ghosts(ghosts)));
                }
            }
        }
    }

    /// Keeps what the authority says of a character with the player that plays it.
    fn note(&mut self, record: &Record) {
        let (world, id) = (&self.definition.world, record.character);
        let character = Character::attach(world, id, record.epoch().login, &record.state, &[], 0).unwrap();
        let player = self.players.iter_mut().rfind(|player| player.character == id).unwrap();
        player.authority = Some((character.last_move(), character.state().clone()));
    }

    /// Does to a character what the game's backend might.
    pub(crate) fn order(&mut self, character: u64, order: &Order) {
        let effect = cluster::Effect { character, effect: order.encode().into() };
        let relay = |(&id, host): (_, &mut HostNode)| host.logic.relay_effect(effect.clone()).then_some(id);
        let host = self.hosts.iter_mut().find_map(relay).expect("a host has the character");
        self.carry_out_actions(host);
    }

    /// How many zones run, and how many copies of characters they hold in any form.
    pub(crate) fn footprint(&self) -> (usize, usize) {
        let actors = || self.hosts.values().flat_map(|host| host.actors.values());
        (actors().count(), actors().map(|actor| actor.zone.footprint()).sum())
    }
}
