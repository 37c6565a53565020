//! What stands in for a zone host's actors and streams.

use super::agenda::Work;
use super::gateways::AtGateway;
use super::{Cluster, SECOND_US, Sabotage};
use rand::RngExt;
use std::collections::BTreeMap;
use throng_ownership::{NodeId, Record, ZoneId};
use throng_rpc::cluster::{self, LinkRequest, Member, MirrorRequest, Role};
use throng_store::Recollection;
use throng_zone::{Action, Host, Inbox, Terms, Zone};

const HANDOFF_TIMEOUT_US: u64 = 400_000;
const DRAIN_US: u64 = 5 * SECOND_US;

pub(super) enum AtHost {
    /// Of the actor with this number, which may have stopped since.
    Tick(ZoneId, u64),
    /// On the stream with this number.
    Batch(u64, LinkRequest),
    Ghosts(MirrorRequest),
    /// This and the next have the number of the call.
    Handoff(u64, Record),
    HandoffEnded(u64, bool),
}

struct Actor {
    number: u64,
    zone: Zone,
    inbox: Inbox,
    ticked_at_us: Option<u64>,
}

pub(super) struct HostNode {
    pub(super) logic: Host,
    actors: BTreeMap<ZoneId, Actor>,
    recollection: Recollection,
    handoffs: BTreeMap<u64, Record>,
    stops_at_us: Option<u64>,
}

impl Cluster {
    pub(crate) fn start_host(&mut self) -> NodeId {
        let id = self.new_server();
        let logic = Host::new(
            id,
            self.definition.named_levels(),
            self.definition.info,
            self.zone_metrics.clone(),
        );
        let (actors, recollection, handoffs) = Default::default();
        self.hosts.insert(
            id,
            HostNode {
                logic,
                actors,
                recollection,
                handoffs,
                stops_at_us: None,
            },
        );
        id
    }

    pub(crate) fn drain_host(&mut self, id: NodeId) {
        let clock_us = self.clock_us(id);
        let node = self.hosts.get_mut(&id).unwrap();
        node.logic.drain(clock_us);
        node.stops_at_us = Some(self.agenda.now_us() + DRAIN_US);
        self.carry_out_actions(id);
    }

    pub(super) fn at_host(&mut self, id: NodeId, from: NodeId, work: AtHost) {
        let now_us = self.clock_us(id);
        let HostNode {
            logic, handoffs, ..
        } = self.hosts.get_mut(&id).unwrap();
        match work {
            AtHost::Batch(stream, _) if self.network.stream(id, from) != Some(stream) => {}
            AtHost::Batch(_, mut batch) => {
                match self.setup.sabotage {
                    Some(Sabotage::Fencing) => batch.echo_us = u64::MAX,
                    Some(Sabotage::Resending) => batch
                        .attaches
                        .iter_mut()
                        .for_each(|attach| attach.inputs.clear()),
                    _ => {}
                }
                self.meter
                    .route(|| logic.receive_batch(now_us, from, batch));
            }
            AtHost::Ghosts(ghosts) => self.meter.route(|| logic.receive_ghosts(now_us, ghosts)),
            AtHost::Handoff(call, record) => {
                let is_accepted = logic.accept(now_us, record);
                self.post(
                    id,
                    from,
                    Work::Host(AtHost::HandoffEnded(call, is_accepted)),
                );
            }
            AtHost::HandoffEnded(call, is_accepted) => {
                handoffs
                    .remove(&call)
                    .filter(|_| !is_accepted)
                    .map(|record| logic.claim(now_us, record));
            }
            AtHost::Tick(zone, number) => self.tick(id, zone, number),
        }
        self.carry_out_actions(id);
    }

    fn tick(&mut self, id: NodeId, zone: ZoneId, number: u64) {
        let (now_us, tick_us, mut spent_us) = (
            self.clock_us(id),
            1_000_000 / u64::from(self.setup.layout.tick_hz),
            0,
        );
        let HostNode { logic, actors, .. } = self.hosts.get_mut(&id).unwrap();
        let Some(actor) = actors.get_mut(&zone).filter(|actor| actor.number == number) else {
            return;
        };
        if self.stalled_zone != Some(zone) {
            let mut clock = (0..)
                .map(|reads| reads * self.us_per_clock_read)
                .inspect(|&us| spent_us = us);
            let output = self.meter.tick(zone, || {
                actor
                    .zone
                    .tick(actor.inbox.take(), || now_us + clock.next().unwrap())
            });
            output
                .published()
                .filter(|_| !self.setup.is_metered)
                .for_each(|frame| self.judge.published(self.agenda.now_us(), frame));
            self.meter.route(|| logic.ticked(now_us, output));
            let gap_us = actor
                .ticked_at_us
                .replace(now_us)
                .map_or(0, |last_us| now_us - last_us);
            self.longest_tick_gap_us = self.longest_tick_gap_us.max(gap_us);
        }
        self.later(
            tick_us.max(spent_us + 1000),
            id,
            Work::Host(AtHost::Tick(zone, number)),
        );
    }

    fn carry_out_actions(&mut self, id: NodeId) {
        for action in self.hosts.get_mut(&id).unwrap().logic.take_actions() {
            match action {
                Action::Start(zone, terms) => self.start_actor(id, zone, terms),
                Action::Stop(zone) => drop(self.hosts.get_mut(&id).unwrap().actors.remove(&zone)),
                Action::Deliver(zone, event) => {
                    let actor = self.hosts.get_mut(&id).unwrap().actors.get_mut(&zone);
                    actor
                        .into_iter()
                        .zip([event])
                        .for_each(|(actor, event)| actor.inbox.push(event, &self.zone_metrics));
                }
                Action::Reply(gateway, mut batch) => {
                    if let Some(Sabotage::Claiming) = self.setup.sabotage {
                        for claim in &mut batch.claims {
                            claim.reports.clear();
                        }
                    }
                    batch
                        .snapshots
                        .iter()
                        .flat_map(|snapshot| &snapshot.record)
                        .for_each(|record| self.note(id, record));
                    if let Some(stream) = self.network.stream(id, gateway) {
                        self.post(id, gateway, Work::Gateway(AtGateway::Batch(stream, batch)));
                    }
                }
                Action::Handoff(host, record) => {
                    let (call, is_refused) = (
                        self.rng.random(),
                        !self.hosts.contains_key(&host) && !self.network.is_silent(id, host),
                    );
                    self.hosts
                        .get_mut(&id)
                        .unwrap()
                        .handoffs
                        .insert(call, record.clone());
                    self.post(id, host, Work::Host(AtHost::Handoff(call, record)));
                    let patience_us = if is_refused {
                        2 * self.setup.server_delay_us
                    } else {
                        HANDOFF_TIMEOUT_US
                    };
                    self.later(
                        patience_us,
                        id,
                        Work::Host(AtHost::HandoffEnded(call, false)),
                    );
                }
                Action::Mirror(host, ghosts) => {
                    self.post(id, host, Work::Host(AtHost::Ghosts(ghosts)))
                }
            }
        }
    }

    fn start_actor(&mut self, id: NodeId, zone: ZoneId, terms: Terms) {
        let (number, phase_us) = (self.rng.random(), self.rng.random_range(0..terms.tick_us()));
        let logic = Zone::new(zone, terms, self.zone_metrics.clone());
        let actor = Actor {
            number,
            zone: logic,
            inbox: Inbox::default(),
            ticked_at_us: None,
        };
        self.hosts.get_mut(&id).unwrap().actors.insert(zone, actor);
        self.later(phase_us, id, Work::Host(AtHost::Tick(zone, number)));
    }

    pub(super) fn check_host_streams(&mut self, id: NodeId) {
        for gateway in self.network.close_broken_streams(self.now_us(), id) {
            self.hosts.get_mut(&id).unwrap().logic.link_closed(gateway);
        }
    }

    pub(super) fn refresh_host(&mut self, id: NodeId) {
        self.check_host_streams(id);
        let (now_us, clock_us) = (self.now_us(), self.clock_us(id));
        let HostNode {
            logic,
            recollection,
            stops_at_us,
            ..
        } = self.hosts.get_mut(&id).unwrap();
        if stops_at_us.is_some_and(|at_us| now_us >= at_us || logic.is_drained()) {
            return self.kill(id);
        }
        let (zones, is_closing) = (logic.loads(), stops_at_us.is_some());
        let member = Member {
            id,
            role: Role::ZoneHost.into(),
            zones,
            is_closing,
            threads: 2,
            ..Member::default()
        };
        if let Some(shown) = self.store.refresh(now_us, id, Some(member)) {
            logic.follow(clock_us, &recollection.refresh(shown));
        }
        self.carry_out_actions(id);
    }

    /// How many characters each actor has that has any.
    pub(crate) fn crowds(&self) -> Vec<u32> {
        self.hosts
            .values()
            .flat_map(|host| host.logic.loads())
            .map(|load| load.characters)
            .filter(|&count| count > 0)
            .collect()
    }

    /// Spreads the actors of `zone` over the hosts.
    pub(crate) fn divide(&mut self, zone: ZoneId, actors: u32) {
        let hosts = (0..actors).zip(self.hosts().into_iter().cycle());
        let assign = |(actor, host)| cluster::Assignment {
            zone: Some(zone.with_actor(actor)),
            host,
            resting_rounds: 0,
        };
        self.store.assignments.zones = hosts.map(assign).collect();
    }

    /// How many characters a host owns, frozen ones included.
    pub(crate) fn characters_on(&self, host: NodeId) -> usize {
        self.hosts[&host]
            .logic
            .loads()
            .iter()
            .map(|load| load.characters as usize)
            .sum()
    }

    /// How many zones run, and how many copies of characters they hold in any form.
    pub(crate) fn footprint(&self) -> (usize, usize) {
        let actors = || self.hosts.values().flat_map(|host| host.actors.values());
        (
            actors().count(),
            actors().map(|actor| actor.zone.footprint()).sum(),
        )
    }
}
