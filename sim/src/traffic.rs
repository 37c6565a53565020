//! Counts the messages and bytes on each kind of link, for the benchmark.
//!
//! A size is that of the encoded message. Nothing is added for gRPC, Redis's protocol, TCP or UDP.

use crate::event::{GatewayWork, HostWork, Work};
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Link {
    GatewayToHost,
    HostToGateway,
    Ghosts,
    /// Offers, and their answers.
    Handoffs,
    GatewayToDirector,
    DirectorToGateway,
    DirectorToHost,
    HostToDirector,
    /// Calls that save or fetch characters' records. A call to the store is one message, and its
    /// bytes are those of both ways.
    StoreRecords,
    /// Calls that list a member, or read or write the topology.
    StoreTopology,
    StoreRegistry,
    ClientToGateway,
    GatewayToClient,
}

impl Link {
    /// None for work that no server sends.
    pub(crate) fn of(work: &Work) -> Option<Self> {
        Some(match work {
            Work::Host(HostWork::FromGateway(..)) => Self::GatewayToHost,
            Work::Gateway(GatewayWork::FromHost(..)) => Self::HostToGateway,
            Work::Host(HostWork::Ghosts(..)) => Self::Ghosts,
            Work::Host(HostWork::Handoff(..) | HostWork::HandoffEnded { .. }) => Self::Handoffs,
            Work::Director(..) => Self::GatewayToDirector,
            Work::Gateway(GatewayWork::FromDirector(..)) => Self::DirectorToGateway,
            _ => return None,
        })
    }

    pub fn is_between_services(self) -> bool {
        !matches!(self, Self::ClientToGateway | Self::GatewayToClient)
    }

    pub fn is_to_store(self) -> bool {
        matches!(
            self,
            Self::StoreRecords | Self::StoreTopology | Self::StoreRegistry
        )
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Flow {
    pub messages: u64,
    pub bytes: u64,
}

#[derive(Default)]
pub struct Traffic(BTreeMap<Link, Flow>);

impl Traffic {
    /// Counts one message.
    pub(crate) fn count(&mut self, link: Link, bytes: usize) {
        let flow = self.0.entry(link).or_default();
        flow.messages += 1;
        flow.bytes += bytes as u64;
    }

    /// Counts a part of a message.
    pub(crate) fn count_bytes(&mut self, link: Link, bytes: usize) {
        self.0.entry(link).or_default().bytes += bytes as u64;
    }

    /// Takes in the counts of other kinds of link.
    pub(crate) fn join(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    pub fn on(&self, link: Link) -> Flow {
        self.0.get(&link).copied().unwrap_or_default()
    }

    /// The links that have carried anything.
    pub fn flows(&self) -> impl Iterator<Item = (Link, Flow)> {
        self.0.iter().map(|(&link, &flow)| (link, flow))
    }

    pub fn total(&self, includes: impl Fn(Link) -> bool) -> Flow {
        let mut total = Flow::default();
        for (_, flow) in self.flows().filter(|&(link, _)| includes(link)) {
            total.messages += flow.messages;
            total.bytes += flow.bytes;
        }
        total
    }
}
