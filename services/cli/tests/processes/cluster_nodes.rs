//! Starts a temporary Redis Cluster, and reads and moves its keys.

use crate::certificates::Certificates;
use crate::process::{Process, eventually, free_address};
use crate::redis_servers::{PASSWORD, Redis, documented_rule};
use std::collections::BTreeMap;
use std::process::Command;

/// Shorter than the default of 15 s, so that a failover is over soon.
const NODE_TIMEOUT_MS: u32 = 1500;

pub(crate) struct RedisCluster {
    /// Three primaries, and then their replicas if they have any.
    pub(crate) nodes: Vec<Redis>,
}

impl Redis {
    pub(crate) fn cluster_node(tls: Option<&Certificates>) -> Self {
        let config = format!(
            "cluster-enabled yes\ncluster-port {}\ncluster-node-timeout {NODE_TIMEOUT_MS}\ntls-cluster {}\n\
             repl-diskless-sync-delay 0\nsave \"\"\n{}",
            free_address().port(),
            if tls.is_some() { "yes" } else { "no" },
            documented_rule("throng-cluster")
        );
        Self::start(&config, tls)
    }

    pub(crate) fn node_id(&self) -> String {
        self.ask("CLUSTER MYID")
    }

    /// Waits until the node's answer to `command` holds `text`.
    #[track_caller]
    pub(crate) fn reports(&self, command: &str, text: &str) {
        let answer = || self.try_ask::<String>(command).ok();
        eventually(
            || answer().filter(|answer| answer.contains(text)),
            || format!("{:?}\n{}", answer(), self.process.output()),
        );
    }

    /// This node's keys that match `pattern`, by slot.
    pub(crate) fn keys_by_slot(&self, pattern: &str) -> BTreeMap<u16, Vec<String>> {
        let mut slots = BTreeMap::<_, Vec<_>>::new();
        for key in self.ask::<Vec<String>>(&format!("KEYS {pattern}")) {
            let slot = self.ask(&format!("CLUSTER KEYSLOT {key}"));
            slots.entry(slot).or_default().push(key);
        }
        slots
    }

    /// Moves a slot by the steps that `redis-cli --cluster reshard` takes, but a key at a time.
    /// `midway` runs once the first key has moved.
    pub(crate) fn move_slot(&self, slot: u16, to: &Self, midway: impl FnOnce()) {
        let new_owner = to.node_id();
        to.ask::<()>(&format!(
            "CLUSTER SETSLOT {slot} IMPORTING {}",
            self.node_id()
        ));
        self.ask::<()>(&format!("CLUSTER SETSLOT {slot} MIGRATING {new_owner}"));
        let mut midway = Some(midway);
        let next_key = || {
            self.ask::<Vec<String>>(&format!("CLUSTER GETKEYSINSLOT {slot} 1"))
                .pop()
        };
        while let Some(key) = next_key() {
            let port = to.address.port();
            self.ask::<()>(&format!("MIGRATE 127.0.0.1 {port} {key} 0 60000"));
            if let Some(midway) = midway.take() {
                midway();
            }
        }
        for node in [to, self] {
            node.ask::<()>(&format!("CLUSTER SETSLOT {slot} NODE {new_owner}"));
        }
    }
}

impl RedisCluster {
    pub(crate) fn start(replicas_each: usize, tls: Option<&Certificates>) -> Self {
        let count = 3 * (1 + replicas_each);
        let nodes: Vec<_> = (0..count).map(|_| Redis::cluster_node(tls)).collect();
        let mut create = Command::new("redis-cli");
        if let Some(certificates) = tls {
            create.args(["--tls", "--cacert", &certificates.ca]);
        }
        create
            .args(["--cluster", "create"])
            .args(nodes.iter().map(|node| node.address.to_string()))
            .args(["--cluster-replicas", &replicas_each.to_string()])
            .arg("--cluster-yes");
        Process::start(&mut create).succeeds();
        for node in &nodes {
            node.process.says("Cluster state changed: ok");
        }
        for replica in &nodes[3..] {
            replica.reports("INFO replication", "master_link_status:up");
            // A primary votes only for a node that it knows to be a replica.
            let id = replica.node_id();
            let is_known = |node: &Redis| {
                let listed: String = node.ask("CLUSTER NODES");
                let mut lines = listed.lines();
                lines.any(|line| line.starts_with(&id) && line.contains("slave"))
            };
            eventually(
                || nodes.iter().all(is_known).then_some(()),
                || replica.process.output(),
            );
        }
        Self { nodes }
    }

    /// Names only the first node, and the user with the documented permissions.
    pub(crate) fn url(&self) -> String {
        let address = self.nodes[0].address;
        format!("redis+cluster://throng-cluster:{PASSWORD}@{address}")
    }

    pub(crate) fn replica_of(&self, primary: &Redis) -> &Redis {
        let line = format!("master_port:{}\r", primary.address.port());
        let follows = |node: &&Redis| node.ask::<String>("INFO replication").contains(&line);
        self.nodes[3..].iter().find(follows).unwrap()
    }
}
