//! What stands in for a gateway's socket, streams and store.

use super::agenda::Work;
use super::hosts::AtHost;
use super::{Cluster, SECOND_US, TICKET_KEY};
use rand::RngExt;
use std::net::SocketAddr;
use throng_gateway::{Gateway, Lookup, Settings};
use throng_netcode::Transmit;
use throng_ownership::{NodeId, Record};
use throng_rpc::cluster::{AttendResponse, LinkResponse, Member, Role};
use throng_store::Recollection;

const PACE_US: u64 = 10_000;
const STORE_DELAY_US: u64 = 1_000;
const DRAIN_US: u64 = 6 * SECOND_US;

pub(super) enum AtGateway {
    Turn,
    Datagram(SocketAddr, Vec<u8>),
    /// On the stream with this number.
    Batch(u64, LinkResponse),
    Errands(u64, AttendResponse),
    LookedUp(Lookup),
}

impl AtGateway {
    pub(super) fn is_datagram(&self) -> bool {
        matches!(self, Self::Datagram(..))
    }
}

pub(super) struct GatewayNode {
    pub(super) logic: Gateway,
    pub(super) address: SocketAddr,
    recollection: Recollection,
    /// As last listed.
    hosts: Vec<NodeId>,
    unsaved: Vec<Record>,
    drained_at_us: Option<u64>,
}

impl Cluster {
    /// On the lowest port that is free.
    pub(crate) fn start_gateway(&mut self) -> NodeId {
        let id = self.new_server();
        let mut addresses = (1..).map(|port| SocketAddr::from(([10, 0, 0, 1], port)));
        let address = addresses
            .find(|&address| self.gateway_at(address).is_none())
            .unwrap();
        let (ticket_keys, max_players, seed) = (
            vec![TICKET_KEY.into()],
            self.setup.max_players,
            self.rng.random(),
        );
        let settings = Settings {
            id,
            ticket_keys,
            public_address: address,
            max_players,
            traced_share: self.setup.traced_share,
            seed,
        };
        let logic = Gateway::new(settings, self.gateway_metrics.clone());
        let (recollection, hosts, unsaved) = Default::default();
        self.gateways.insert(
            id,
            GatewayNode {
                logic,
                address,
                recollection,
                hosts,
                unsaved,
                drained_at_us: None,
            },
        );
        let phase_us = self.rng.random_range(0..PACE_US);
        self.later(phase_us, id, Work::Gateway(AtGateway::Turn));
        id
    }

    pub(super) fn gateway_at(&self, address: SocketAddr) -> Option<NodeId> {
        self.gateways
            .iter()
            .find(|(_, node)| node.address == address)
            .map(|(&id, _)| id)
    }

    pub(crate) fn drain_gateway(&mut self, id: NodeId) {
        let node = self.gateways.get_mut(&id).unwrap();
        node.logic.drain();
        node.drained_at_us.get_or_insert(self.agenda.now_us());
    }

    fn with_gateway(&mut self, id: NodeId, call: impl FnOnce(&mut Gateway, u64, &mut Transmit)) {
        let (now_us, mut datagrams) = (self.clock_us(id), Vec::new());
        let GatewayNode { logic, address, .. } = self.gateways.get_mut(&id).unwrap();
        self.meter.route(|| {
            call(logic, now_us, &mut |to, datagram| {
                datagrams.push((to, datagram.to_vec()))
            })
        });
        let from = *address;
        datagrams
            .into_iter()
            .for_each(|(to, datagram)| self.send_to_player(from, to, datagram));
    }

    pub(super) fn at_gateway(&mut self, id: NodeId, from: NodeId, work: AtGateway) {
        match work {
            AtGateway::Datagram(sender, mut datagram) => {
                self.with_gateway(id, |logic, now_us, transmit| {
                    _ = logic.receive(now_us, sender, &mut datagram, transmit)
                });
            }
            AtGateway::Batch(stream, _) | AtGateway::Errands(stream, _)
                if self.network.stream(id, from) != Some(stream) => {}
            AtGateway::Errands(_, batch) => {
                self.with_gateway(id, |logic, now_us, transmit| {
                    logic.receive_errands(now_us, batch, transmit)
                });
            }
            AtGateway::Batch(_, batch) => {
                self.with_gateway(id, |logic, now_us, transmit| {
                    logic.receive_batch(now_us, from, batch, transmit)
                });
            }
            AtGateway::LookedUp(lookup) => {
                let answer = if self.store.is_down {
                    Err(())
                } else {
                    Ok(self
                        .store
                        .records
                        .get(&(lookup.world, lookup.character))
                        .cloned())
                };
                self.with_gateway(id, |logic, now_us, transmit| {
                    logic.looked_up(now_us, lookup, answer, transmit)
                });
            }
            AtGateway::Turn => self.turn(id),
        }
    }

    fn turn(&mut self, id: NodeId) {
        self.with_gateway(id, |logic, now_us, transmit| logic.poll(now_us, transmit));
        let (now_us, clock_us) = (self.now_us(), self.clock_us(id));
        let GatewayNode {
            logic,
            unsaved,
            drained_at_us,
            ..
        } = self.gateways.get_mut(&id).unwrap();
        // As in the service, it stops waiting as soon as its clients have nowhere to go.
        let patience_us = if logic.has_alternative() { DRAIN_US } else { 0 };
        let stops = drained_at_us
            .is_some_and(|at_us| now_us >= at_us + patience_us || logic.footprint().1 == 0);
        if stops {
            logic.abandon_sessions(clock_us);
        }
        unsaved.extend(
            logic
                .take_checkpoints()
                .into_iter()
                .map(|checkpoint| checkpoint.record),
        );
        if self.store.is_reached_by(id) {
            unsaved.drain(..).for_each(|record| self.store.save(record));
        }
        let (batches, lookups): (Vec<_>, _) =
            (logic.take_batches().collect(), logic.take_lookups());
        logic.end_spans(|| clock_us);
        for (director, batch) in logic.take_reports() {
            self.post(
                id,
                director,
                Work::Report(self.network.stream(id, director).unwrap(), batch),
            );
        }
        for (host, batch) in batches {
            self.post(
                id,
                host,
                Work::Host(AtHost::Batch(self.network.stream(id, host).unwrap(), batch)),
            );
        }
        lookups.into_iter().for_each(|lookup| {
            self.later(
                STORE_DELAY_US,
                id,
                Work::Gateway(AtGateway::LookedUp(lookup)),
            )
        });
        if stops {
            self.kill(id)
        } else {
            self.later(PACE_US, id, Work::Gateway(AtGateway::Turn))
        }
    }

    pub(super) fn check_gateway_streams(&mut self, id: NodeId) {
        for peer in self.network.close_broken_streams(self.now_us(), id) {
            self.with_gateway(id, |logic, now_us, transmit| {
                logic.director_closed(peer);
                logic.link_closed(now_us, peer, transmit);
            });
        }
    }

    pub(super) fn refresh_gateway(&mut self, id: NodeId) {
        self.check_gateway_streams(id);
        self.link_to_director(id);
        let node = self.gateways.get_mut(&id).unwrap();
        let member = Member {
            id,
            role: Role::Gateway.into(),
            address: node.address.to_string(),
            ..Member::default()
        };
        let is_listed = node.logic.linked_hosts() > 0 && node.drained_at_us.is_none();
        if let Some(shown) =
            self.store
                .refresh(self.agenda.now_us(), id, is_listed.then_some(member))
        {
            let topology = node.recollection.refresh(shown);
            node.logic.follow(&topology);
            node.hosts = topology
                .with_role(Role::ZoneHost)
                .map(|host| host.id)
                .collect();
        }
        for host in node.hosts.clone() {
            if self.network.stream(id, host).is_none()
                && !self.network.is_silent(id, host)
                && self.hosts.contains_key(&host)
            {
                self.network.open_stream(id, host, self.rng.random());
                let host_clock_us = self.clock_us(host);
                self.hosts
                    .get_mut(&host)
                    .unwrap()
                    .logic
                    .link_opened(host_clock_us, id);
                self.with_gateway(id, |logic, now_us, _| logic.link_opened(now_us, host));
            }
        }
    }
}
