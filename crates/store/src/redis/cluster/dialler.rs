//! `ClusterDialler` opens a connection to a cluster through whichever of its nodes answers first.

use super::primaries::{Primaries, policy_of};
use super::watcher::{ASK_EVERY, HEAR_WITHIN, Watcher};
use crate::error::StoreError;
use crate::redis::eviction;
use crate::redis::link::Link;
use crate::redis::server::{Access, TIMEOUT, explain};
use futures_util::StreamExt;
use futures_util::future::join_all;
use futures_util::stream::FuturesUnordered;
use redis::cluster::ClusterClient;
use redis::cluster_async::ClusterConnection;
use redis::{ConnectionAddr, ProtocolVersion, PushInfo, PushKind, RedisError, RedisResult};
use std::convert::Infallible;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio::sync::Notify;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

/// The library holds up all calls while it tries to reach a lost node, so this must leave them most
/// of their time.
const CONNECT_WITHIN: Duration = Duration::from_millis(300);
/// How long a call may still take once its connection is outdated.
const FINISH_WITHIN: Duration = Duration::from_millis(200);
/// Enough to follow a slot that is moving. Callers repeat a call that fails.
const RETRIES: u32 = 8;
const MIN_RETRY_WAIT_MS: u64 = 10;
const MAX_RETRY_WAIT_MS: u64 = 100;

pub(in crate::redis) struct OpenCluster {
    connection: ClusterConnection,
    /// The URL's nodes, for messages.
    name: String,
    trouble: Arc<Notify>,
    outdated: CancellationToken,
    _watcher: AbortOnDropHandle<()>,
}

impl OpenCluster {
    /// How long it takes to notice a failover that has just ended.
    pub(in crate::redis) const NOTICE_WITHIN: Duration = ASK_EVERY.saturating_add(HEAR_WITHIN);

    pub(in crate::redis) fn is_outdated(&self) -> bool {
        self.outdated.is_cancelled()
    }

    /// The connection outlasts a failure, since the other nodes may be well.
    pub(in crate::redis) async fn run<T, F>(
        &self,
        command: impl FnOnce(Link) -> F,
    ) -> Result<T, StoreError>
    where
        F: Future<Output = RedisResult<T>>,
    {
        let abandoned = async {
            self.outdated.cancelled().await;
            sleep(FINISH_WITHIN).await;
        };
        let cause = tokio::select! {
            answer = command(Link::Cluster(self.connection.clone())) => match answer {
                Ok(value) => return Ok(value),
                Err(error) => explain_in_cluster(&error),
            },
            () = abandoned => "the cluster changed during the call".to_owned(),
        };
        self.trouble.notify_one();
        Err(refusal(&self.name, cause))
    }
}

fn refusal(address: impl ToString, cause: String) -> StoreError {
    StoreError::Redis {
        address: address.to_string(),
        cause,
    }
}

/// Leaves out slot numbers, which would make each failure a new cause to log.
fn explain_in_cluster(error: &RedisError) -> String {
    match error.code() {
        Some("MOVED" | "ASK") => "a primary of the cluster cannot be reached".to_owned(),
        Some("TRYAGAIN") => "a slot is being moved".to_owned(),
        Some("CLUSTERDOWN") => "the cluster is down: some slots have no primary".to_owned(),
        _ => explain(error),
    }
}

pub(in crate::redis) struct ClusterDialler {
    /// The nodes in the URL.
    seeds: Vec<ConnectionAddr>,
    access: Access,
    /// Every node that the cluster had at the last connection. They serve if the seeds are gone.
    known: Mutex<Vec<ConnectionAddr>>,
    /// Raised whenever a node may have lost writes.
    reconnections: Arc<AtomicU64>,
}

impl ClusterDialler {
    pub(in crate::redis) fn new(
        seeds: Vec<ConnectionAddr>,
        access: Access,
        reconnections: Arc<AtomicU64>,
    ) -> Self {
        Self {
            seeds,
            access,
            known: Mutex::default(),
            reconnections,
        }
    }

    pub(in crate::redis) async fn open(&self) -> Result<OpenCluster, StoreError> {
        let (entry, primaries) = self.find_entry().await?;
        let name = Vec::from_iter(self.seeds.iter().map(ToString::to_string)).join(",");
        let connection = self
            .connect_through(entry)
            .await
            .map_err(|error| refusal(&name, explain_in_cluster(&error)))?;
        let policies = visible_policies(&connection, &primaries).await;
        if let Some(cause) = policies.iter().find_map(|one| eviction::objection(one)) {
            return Err(refusal(&name, cause));
        }
        let trouble = Arc::<Notify>::default();
        let outdated = CancellationToken::new();
        let watcher = Watcher {
            cluster: connection.clone(),
            primaries,
            shows_policy: !policies.is_empty(),
            turn: 0,
            trouble: trouble.clone(),
        };
        let watcher = tokio::spawn({
            let outdated = outdated.clone();
            let reconnections = self.reconnections.clone();
            async move {
                let cause = watcher.until_outdated().await;
                tracing::info!(cause, "connecting to the Redis Cluster again");
                // In this order, so that repeated writes take the next connection.
                outdated.cancel();
                reconnections.fetch_add(1, Ordering::SeqCst);
            }
        });
        Ok(OpenCluster {
            connection,
            name,
            trouble,
            outdated,
            _watcher: AbortOnDropHandle::new(watcher),
        })
    }

    /// A node that answers, and what it says. A failure is that of the first seed.
    async fn find_entry(&self) -> Result<(ConnectionAddr, Primaries), StoreError> {
        let mut addresses = self.seeds.clone();
        let known = self.known.lock().expect("no holder panics").clone();
        addresses.extend(known.into_iter().filter(|one| !self.seeds.contains(one)));
        let mut answers = FuturesUnordered::new();
        for (index, address) in addresses.iter().enumerate() {
            answers.push(async move { (index, self.ask(address).await) });
        }
        let mut failures = Vec::new();
        while let Some((index, answer)) = answers.next().await {
            match answer {
                Ok(primaries) => {
                    self.remember(&primaries);
                    return Ok((addresses[index].clone(), primaries));
                }
                Err(error) => failures.push((index, error)),
            }
        }
        let first = failures.into_iter().min_by_key(|&(index, _)| index);
        Err(first.expect("a URL has a node").1)
    }

    async fn ask(&self, address: &ConnectionAddr) -> Result<Primaries, StoreError> {
        let mut node = self.access.connect_to_cluster_node(address).await?;
        let primaries = Primaries::ask(&mut node)
            .await
            .map_err(|error| refusal(address, explain(&error)))?;
        if primaries.first_slots().is_empty() {
            let cause = "it knows of no slots; form the cluster with redis-cli --cluster create";
            return Err(refusal(address, cause.to_owned()));
        }
        Ok(primaries)
    }

    fn remember(&self, primaries: &Primaries) {
        let named = primaries.with_replicas().filter(|one| !one.host.is_empty());
        let addresses = named.map(|node| self.access.address(node.host.clone(), node.port));
        *self.known.lock().expect("no holder panics") = addresses.collect();
    }

    /// The library would wait for every node that it is given, so it gets only one.
    async fn connect_through(&self, entry: ConnectionAddr) -> RedisResult<ClusterConnection> {
        let reconnections = self.reconnections.clone();
        // A primary that restarts keeps its place in the cluster, but not its last writes.
        let count_disconnections = move |push: PushInfo| {
            if push.kind == PushKind::Disconnection {
                reconnections.fetch_add(1, Ordering::SeqCst);
            }
            Ok::<_, Infallible>(())
        };
        let mut builder = ClusterClient::builder([self.access.connection_info(&entry)?])
            // The library reports a disconnection only under RESP3.
            .use_protocol(ProtocolVersion::RESP3)
            .push_sender(count_disconnections)
            .connection_timeout(CONNECT_WITHIN)
            .response_timeout(TIMEOUT)
            .retries(RETRIES)
            .min_retry_wait(MIN_RETRY_WAIT_MS)
            .max_retry_wait(MAX_RETRY_WAIT_MS);
        if let Some(certificates) = self.access.certificates() {
            builder = builder.certs(certificates);
        }
        builder.build()?.get_async_connection().await
    }
}

/// The eviction policies of the primaries that answer and show theirs.
async fn visible_policies(cluster: &ClusterConnection, primaries: &Primaries) -> Vec<String> {
    let slots = primaries.first_slots().into_iter();
    let asked = slots.map(|slot| policy_of(cluster, slot));
    let answers = join_all(asked).await.into_iter();
    answers.filter_map(|answer| answer.ok()?).collect()
}
