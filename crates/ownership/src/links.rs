//! The hosts that a gateway can reach, how each is doing, and the batches waiting to go to each.

use crate::{NodeId, Placement, ZoneId};
use std::collections::BTreeMap;
use throng_rpc::cluster::fact_key::Kind;
use throng_rpc::cluster::{LinkRequest, Ping, Pulse, Span};
use throng_rpc::{Batches, Facts, Message};

const PING_US: u64 = 200_000;
/// A host that has said nothing for this long is chosen last.
const UNRESPONSIVE_US: u64 = 600_000;

#[derive(Default)]
struct Link {
    batches: Batches<LinkRequest>,
    /// None until the host's first answer.
    pulse: Option<Pulse>,
    heard_at_us: u64,
    ping_at_us: u64,
    /// By how much its clock differs, at the least.
    skew_us: u64,
    /// The last change of the facts that it has been sent.
    told: u64,
}

impl Link {
    fn is_responsive(&self, now_us: u64) -> bool {
        now_us < self.heard_at_us + UNRESPONSIVE_US
    }

    fn may_serve(&self, world_hash: u64) -> bool {
        self.pulse
            .is_none_or(|pulse| pulse.world_hash == world_hash)
    }

    fn is_draining(&self) -> bool {
        self.pulse.is_some_and(|pulse| pulse.is_draining)
    }
}

#[derive(Default)]
pub struct Links {
    pub placement: Placement,
    links: BTreeMap<NodeId, Link>,
}

impl Links {
    pub fn open(&mut self, now_us: u64, host: NodeId) {
        self.links.insert(
            host,
            Link {
                heard_at_us: now_us,
                ..Link::default()
            },
        );
    }

    /// Discards what was waiting for `host`.
    pub fn close(&mut self, host: NodeId) {
        self.links.remove(&host);
    }

    pub fn heard(&mut self, now_us: u64, host: NodeId, pulse: Option<Pulse>) {
        if let Some(link) = self.links.get_mut(&host) {
            (link.heard_at_us, link.pulse) = (now_us, pulse.or(link.pulse));
        }
    }

    /// Takes the answer to the ping of `sent_us`, after [`Self::heard`]. Returns the round trip.
    pub fn ponged(&mut self, now_us: u64, host: NodeId, sent_us: u64) -> u64 {
        if let Some(link) = self.links.get_mut(&host) {
            let clock_us = link.pulse.map_or(now_us, |pulse| pulse.clock_us);
            link.skew_us = sent_us
                .saturating_sub(clock_us)
                .max(clock_us.saturating_sub(now_us));
        }
        now_us.saturating_sub(sent_us)
    }

    pub fn largest_skew_us(&self) -> u64 {
        self.links
            .values()
            .map(|link| link.skew_us)
            .max()
            .unwrap_or(0)
    }

    pub fn send_span(&mut self, host: NodeId, span: Span) {
        self.send(host, span, |batch, span| batch.spans.push(span));
    }

    /// Sends each host the worlds and objects that are new to it. They then come before any later attach.
    pub fn tell(&mut self, facts: &Facts) {
        let is_behind = |(&host, link): (&NodeId, &mut Link)| {
            (link.told < facts.changes())
                .then(|| (host, std::mem::replace(&mut link.told, facts.changes())))
        };
        for (host, told) in self
            .links
            .iter_mut()
            .filter_map(is_behind)
            .collect::<Vec<_>>()
        {
            for (fact, _) in facts
                .since(told)
                .filter(|(fact, _)| fact.key().kind() != Kind::Character)
            {
                self.send(host, fact.clone(), |batch, fact| batch.facts.push(fact));
            }
        }
    }

    pub fn hosts(&self) -> impl ExactSizeIterator<Item = NodeId> {
        self.links.keys().copied()
    }

    pub fn has_responsive_host(&self, now_us: u64) -> bool {
        self.links.values().any(|link| link.is_responsive(now_us))
    }

    pub(crate) fn is_open(&self, host: NodeId) -> bool {
        self.links.contains_key(&host)
    }

    /// Tells each host that is due for it which hosts can be given zones.
    pub fn ping(&mut self, now_us: u64) {
        let due = self
            .links
            .iter()
            .filter(|(_, link)| now_us >= link.ping_at_us);
        for (host, pulse) in due
            .map(|(&host, link)| (host, link.pulse))
            .collect::<Vec<_>>()
        {
            let is_fit = |link: &Link| {
                link.is_responsive(now_us)
                    && !link.is_draining()
                    && pulse.is_none_or(|own| link.may_serve(own.world_hash))
            };
            let hosts: Vec<_> = self
                .links
                .iter()
                .filter(|(_, link)| is_fit(link))
                .map(|(&host, _)| host)
                .collect();
            self.send(
                host,
                Ping {
                    hosts,
                    sent_us: now_us,
                },
                |batch, ping| batch.ping = Some(ping),
            );
            self.links
                .entry(host)
                .and_modify(|link| link.ping_at_us = now_us + PING_US);
        }
    }

    pub(crate) fn all_refuse(&self, world_hash: u64) -> bool {
        !self.links.is_empty() && !self.links.values().any(|link| link.may_serve(world_hash))
    }

    /// The best reachable host of that world for `zone`. One that is unfit, or the `suspect`, only if there is no better.
    pub(crate) fn choose(
        &self,
        now_us: u64,
        zone: ZoneId,
        world_hash: u64,
        suspect: Option<NodeId>,
    ) -> Option<NodeId> {
        let fitness = |(&host, link): (&NodeId, &Link)| {
            [
                link.is_responsive(now_us),
                Some(host) != suspect,
                !link.is_draining(),
            ]
        };
        // Until a host has answered, there is no clock to echo, and so no lease to give it.
        let candidates = || {
            self.links
                .iter()
                .filter(|(_, link)| link.pulse.is_some() && link.may_serve(world_hash))
        };
        let best = candidates().map(fitness).max()?;
        self.placement.choose(
            zone,
            candidates()
                .filter(|&link| fitness(link) == best)
                .map(|(&host, _)| host),
        )
    }

    /// Has `put` place `entry` in the batch for `host`, if that is reachable.
    pub(crate) fn send<T: Message>(
        &mut self,
        host: NodeId,
        entry: T,
        put: impl FnOnce(&mut LinkRequest, T),
    ) {
        if let Some(link) = self.links.get_mut(&host) {
            link.batches.add(entry, put);
        }
    }

    pub fn take_batches(&mut self) -> impl Iterator<Item = (NodeId, LinkRequest)> {
        self.links.iter_mut().flat_map(|(&host, link)| {
            let echo_us = link.pulse.map_or(0, |pulse| pulse.clock_us);
            link.batches
                .drain()
                .map(move |batch| (host, LinkRequest { echo_us, ..batch }))
        })
    }
}
