//! What stands in for a gateway's socket, streams and store.

use super::agenda::Happening;
use super::hosts::AtHost;
use super::{Cluster, TICKET_KEY};
use rand::RngExt;
use std::net::SocketAddr;
use throng_gateway::{Gateway, Lookup, Settings};
use throng_ownership::NodeId;
use throng_rpc::cluster::LinkResponse;

const PACE_US: u64 = 5_000;
const STORE_DELAY_US: u64 = 1_000;

pub(super) enum AtGateway {
    Turn,
    Datagram(SocketAddr, Vec<u8>),
    Batch(NodeId, LinkResponse),
    LookedUp(Lookup),
}

pub(super) struct GatewayNode {
    logic: Gateway,
}

pub(super) fn gateway_address(id: NodeId) -> SocketAddr {
    SocketAddr::from(([10, 0, 0, 1], id as u16))
}

impl Cluster {
    pub(super) fn start_gateway(&mut self, id: NodeId) {
        let settings = Settings {
            id,
            ticket_keys: vec![TICKET_KEY.into()],
            public_address: gateway_address(id),
            max_players: 10_000,
            seed: self.rng.random(),
        };
        let mut logic = Gateway::new(settings, self.gateway_metrics.clone());
        logic.set_placement(self.placement.clone());
        for (&host, node) in &mut self.hosts {
            logic.link_opened(host);
            node.logic.link_opened(id);
        }
        self.gateways.insert(id, GatewayNode { logic });
        self.agenda.after(self.rng.random_range(0..PACE_US), Happening::AtGateway(id, AtGateway::Turn));
    }

    pub(super) fn at_gateway(&mut self, id: NodeId, happening: AtGateway) {
        let (now_us, mut datagrams) = (self.now_us(), Vec::new());
        let Some(GatewayNode { logic }) = self.gateways.get_mut(&id) else { return };
        let transmit = &mut |to, datagram: &[u8]| datagrams.push((to, datagram.to_vec()));
        match happening {
            AtGateway::Datagram(from, mut datagram) => logic.receive(now_us, from, &mut datagram, transmit),
            AtGateway::Batch(host, batch) => logic.receive_batch(now_us, host, batch, transmit),
            AtGateway::LookedUp(lookup) => {
                logic.looked_up(now_us, lookup, Ok::<_, ()>(self.stored.get(&lookup.character).cloned()), transmit);
            }
            AtGateway::Turn => {
                logic.poll(now_us, transmit);
                for (host, batch) in logic.take_batches() {
                    self.agenda.after(self.server_delay_us, Happening::AtHost(host, AtHost::Batch(batch)));
                }
                for lookup in logic.take_lookups() {
                    self.agenda.after(STORE_DELAY_US, Happening::AtGateway(id, AtGateway::LookedUp(lookup)));
                }
                for record in logic.take_checkpoints().into_iter().map(|checkpoint| checkpoint.record) {
                    if self.stored.get(&record.character).is_none_or(|held| held.rank() <= record.rank()) {
                        self.stored.insert(record.character, record);
                    }
                }
                self.agenda.after(PACE_US, Happening::AtGateway(id, AtGateway::Turn));
            }
        }
        datagrams.into_iter().for_each(|(to, datagram)| self.send_to_player(gateway_address(id), to, datagram));
    }
}
