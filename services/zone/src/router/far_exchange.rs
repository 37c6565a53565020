//! Passes far poses between zones and hosts.
//!
//! A host that has a player of some party subscribes to that party at every other host. A character
//! with a view range goes to every host. Each zone then picks what it needs from its world's poses.

use super::outbox::Outbox;
use crate::ghosts::GhostWriter;
use crate::state::far_poses::FarPose;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use throng_domain::messages::FarGhosts;
use throng_domain::{Duration, HostId, PartyId, WorldId, WorldTime};
use throng_replication::PackedPose;

const RENEW_EVERY: Duration = Duration::from_secs(1);
/// A subscription outlasts two lost renewals.
const SUBSCRIPTION_LIFE: Duration = Duration::from_millis(3500);
/// A host keeps subscribing this long after it last published a player of the party.
const VIEWER_LIFE: Duration = Duration::from_secs(1);

type Party = (WorldId, PartyId);

pub(super) struct FarExchange {
    this_host: HostId,
    /// Until when this host counts as having a player of each party.
    viewed_until: FxHashMap<Party, WorldTime>,
    /// The other hosts that want each party's members, and until when.
    subscribers: FxHashMap<Party, Vec<(HostId, WorldTime)>>,
    renew_at: WorldTime,
    /// The poses for the next tick of each world's zones.
    arrived: BTreeMap<WorldId, Vec<PackedPose>>,
}

impl FarExchange {
    pub(super) fn new(this_host: HostId) -> Self {
        Self {
            this_host,
            viewed_until: FxHashMap::default(),
            subscribers: FxHashMap::default(),
            renew_at: WorldTime::ZERO,
            arrived: BTreeMap::new(),
        }
    }

    /// Takes the far poses of one of this host's zones. `hosts` are all the healthy ones.
    pub(super) fn publish(
        &mut self,
        now: WorldTime,
        world: WorldId,
        poses: Vec<FarPose>,
        hosts: &[HostId],
        outbox: &mut Outbox,
    ) {
        let this_host = self.this_host;
        let others = || hosts.iter().copied().filter(|&host| host != this_host);
        let mut writers = BTreeMap::<HostId, GhostWriter>::new();
        let mut subscriptions = Vec::new();
        for pose in poses {
            let party = pose.audience.party.map(|party| (world, party));
            if let Some(party) = party.filter(|_| pose.is_viewer) {
                let until = self.viewed_until.insert(party, now + VIEWER_LIFE);
                if until.is_none_or(|until| until <= now) {
                    subscriptions.push(party);
                }
            }
            let mut send = |host| writers.entry(host).or_default().write(&pose.packed);
            if pose.audience.is_everyone {
                others().for_each(send);
            } else if let Some(subscribers) = party.and_then(|party| self.subscribers.get(&party)) {
                for &(host, until) in subscribers {
                    if now < until {
                        send(host);
                    }
                }
            }
            self.arrived.entry(world).or_default().push(pose.packed);
        }
        for (host, writer) in writers {
            let far = writer.finish().map(|ghosts| FarGhosts { world, ghosts });
            outbox.for_host(host).far.extend(far);
        }
        if now >= self.renew_at {
            self.renew_at = now + RENEW_EVERY;
            self.viewed_until.retain(|_, until| now < *until);
            subscriptions = self.viewed_until.keys().copied().collect();
        }
        if !subscriptions.is_empty() {
            for host in others() {
                outbox.for_host(host).subscriptions.extend(&subscriptions);
            }
        }
    }

    pub(super) fn subscribe(&mut self, now: WorldTime, host: HostId, parties: Vec<Party>) {
        for party in parties {
            let subscribers = self.subscribers.entry(party).or_default();
            subscribers.retain(|&(other, _)| other != host);
            subscribers.push((host, now + SUBSCRIPTION_LIFE));
        }
    }

    /// Takes another host's far poses.
    pub(super) fn receive(&mut self, world: WorldId, poses: Vec<PackedPose>) {
        self.arrived.entry(world).or_default().extend(poses);
    }

    pub(super) fn take_arrived(&mut self) -> BTreeMap<WorldId, Vec<PackedPose>> {
        std::mem::take(&mut self.arrived)
    }

    pub(super) fn expire(&mut self, now: WorldTime) {
        self.viewed_until.retain(|_, until| now < *until);
        self.subscribers.retain(|_, subscribers| {
            subscribers.retain(|&(_, until)| now < until);
            !subscribers.is_empty()
        });
    }
}
