//! The cluster's membership: which services are running, and which host is assigned each zone.

use crate::affinity::Affinity;
use crate::ids::{DirectorId, GatewayId, HostId, NodeId};
use crate::placement::Placement;
use crate::time::WorldTime;
use crate::zone::ZoneId;
use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::Duration;
use throng_netcode::{WebAccess, WebDirectory};

/// How often each service lists itself in the store, and reads the topology.
pub const REFRESH_INTERVAL: Duration = Duration::from_millis(250);
/// How long a member stays listed after its last refresh.
pub const MEMBER_LIFE: Duration = Duration::from_secs(3);
/// A member is believed gone once this many refreshes in a row have missed it.
const MISSES_UNTIL_GONE: u8 = 4;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    /// A role that this release does not know.
    #[default]
    Unknown,
    Director,
    ZoneHost,
    Gateway,
}

/// What a running service lists about itself in the store.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Member {
    pub id: NodeId,
    pub role: Role,
    /// `host:port`: a gateway's public UDP address, or another service's gRPC address.
    pub address: String,
    /// The version of the messages between services. Version 1 leaves it at 0.
    pub protocol: u32,
    pub usage: Option<Usage>,
    /// Directors: their `--revision`.
    pub revision: u32,
    /// Zone hosts: the zones that they run.
    pub zones: Vec<ZoneLoad>,
    /// Zone hosts and gateways: how many threads run zones, or shards.
    pub threads: u32,
    /// Zone hosts: draining. They are still dialled, but given no zones.
    pub is_closing: bool,
    /// Zone hosts: at each index i, how many ticks have taken about 2^(i/8) microseconds.
    pub ticks_by_time: Vec<u64>,
    /// Gateways: how many players they hold.
    pub players: u32,
    /// Gateways: how many players they may hold.
    pub max_players: u32,
    /// Gateways: their UDP address inside the cluster.
    pub private_address: String,
    /// Gateways: their public addresses besides `address`, as when a load balancer has several.
    pub more_addresses: Vec<String>,
    /// Gateways: the ids of their shards, besides the first, which has the member's own.
    pub shards: Vec<GatewayId>,
    /// Gateways: their listeners for browsers.
    pub web_access: WebAccess,
    /// Gateways: those listeners, as they are reached inside the cluster.
    pub private_web_access: WebAccess,
}

impl Member {
    fn public_addresses(&self) -> impl Iterator<Item = SocketAddr> {
        let listed = std::iter::once(&self.address).chain(&self.more_addresses);
        listed.filter_map(|address| address.parse().ok())
    }

    /// The ids under which a gateway holds sessions and opens streams.
    pub fn shard_ids(&self) -> impl Iterator<Item = GatewayId> {
        std::iter::once(GatewayId(self.id.0)).chain(self.shards.iter().copied())
    }
}

/// The CPU time and memory that a process takes. Members that share a process report the same.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Usage {
    /// Names the process. It is random, and new at every start.
    pub process: u32,
    /// User and system time since the process started.
    pub cpu_time: Duration,
    /// How many cores it has used lately.
    pub cores: f32,
    pub resident_bytes: u64,
    pub read_at: WorldTime,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ZoneLoad {
    pub zone: ZoneId,
    pub characters: u32,
    /// The time that the zone's ticks take, in microseconds a second.
    pub busy_us_per_s: u32,
}

/// A director's choice of host for one actor. A zone has as many actors as it has assignments.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Assignment {
    pub zone: ZoneId,
    pub host: HostId,
    /// The zone has been moved lately, and stays for this many more rounds of balancing.
    pub resting_rounds: u32,
}

/// The cluster as the store last showed it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Topology {
    pub members: Vec<Member>,
    pub assignments: Vec<Assignment>,
}

impl Topology {
    pub fn with_role(&self, role: Role) -> impl Iterator<Item = &Member> {
        self.members
            .iter()
            .filter(move |member| member.role == role)
    }

    pub fn is_listed(&self, node: impl Into<NodeId>) -> bool {
        let node = node.into();
        self.members.iter().any(|member| member.id == node)
    }

    pub fn directors(&self) -> impl Iterator<Item = (DirectorId, &Member)> {
        self.with_role(Role::Director)
            .map(|member| (DirectorId(member.id.0), member))
    }

    pub fn hosts(&self) -> impl Iterator<Item = (HostId, &Member)> {
        self.with_role(Role::ZoneHost)
            .map(|member| (HostId(member.id.0), member))
    }

    /// The zone hosts that may be given zones.
    pub fn open_hosts(&self) -> impl Iterator<Item = (HostId, &Member)> {
        self.hosts().filter(|(_, member)| !member.is_closing)
    }

    /// The gateways, each with one public address or more.
    pub fn gateways(&self) -> Vec<(GatewayId, Vec<SocketAddr>)> {
        let mut gateways = Vec::new();
        for gateway in self.with_role(Role::Gateway) {
            let addresses: Vec<_> = gateway.public_addresses().collect();
            if !addresses.is_empty() {
                gateways.push((GatewayId(gateway.id.0), addresses));
            }
        }
        gateways
    }

    /// A gateway that has restarted is listed twice for a moment. The newer listing counts.
    pub fn web_directory(&self) -> WebDirectory {
        let mut gateways: Vec<_> = self.with_role(Role::Gateway).collect();
        gateways.retain(|gateway| !gateway.web_access.is_empty());
        gateways.sort_by_key(|gateway| gateway.usage.map(|usage| usage.read_at));
        let mut directory = WebDirectory::new();
        for gateway in gateways {
            for address in gateway.public_addresses() {
                directory.insert(address, gateway.web_access.clone());
            }
        }
        directory
    }

    /// The ids of all shards of all gateways.
    pub fn gateway_shards(&self) -> Vec<GatewayId> {
        self.with_role(Role::Gateway)
            .flat_map(Member::shard_ids)
            .collect()
    }

    /// The listed gateway that `shard` belongs to.
    pub fn gateway_of_shard(&self, shard: GatewayId) -> Option<GatewayId> {
        let mut gateways = self.with_role(Role::Gateway);
        let gateway = gateways.find(|gateway| gateway.shard_ids().any(|id| id == shard))?;
        Some(GatewayId(gateway.id.0))
    }

    /// Brings `affinity` up to date with the open hosts and the gateways.
    pub fn update_affinity(&self, affinity: &mut Affinity) {
        let hosts = self
            .open_hosts()
            .map(|(host, member)| (host, member.threads.max(1)));
        let gateways = self.gateways().into_iter().map(|(gateway, _)| gateway);
        affinity.follow(hosts.collect(), gateways.collect());
    }

    pub fn placement(&self) -> Placement {
        let assignments = self.assignments.iter();
        Placement {
            hosts: self.open_hosts().map(|(host, _)| host).collect(),
            assigned: assignments.map(|entry| (entry.zone, entry.host)).collect(),
        }
    }
}

/// Remembers members and assignments for a moment after the store stops showing them, because a
/// store that has restarted empty lists nobody at first.
#[derive(Default)]
pub struct TopologyCache {
    /// Each member, with the number of refreshes that have missed it.
    members: BTreeMap<NodeId, (Member, u8)>,
    assignments: Vec<Assignment>,
}

impl TopologyCache {
    /// Takes what the store shows, and returns the topology to go by.
    pub fn refresh(&mut self, shown: Topology) -> Topology {
        for (_, misses) in self.members.values_mut() {
            *misses += 1;
        }
        for member in shown.members {
            self.members.insert(member.id, (member, 0));
        }
        self.members
            .retain(|_, (_, misses)| *misses < MISSES_UNTIL_GONE);
        if !shown.assignments.is_empty() {
            self.assignments = shown.assignments;
        }
        let members = self.members.values().map(|(member, _)| member.clone());
        Topology {
            members: members.collect(),
            assignments: self.assignments.clone(),
        }
    }
}
