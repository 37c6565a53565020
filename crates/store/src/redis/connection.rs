//! Calls share one connection to the primary or the cluster, and each attempt to open it.

use super::cluster::{ClusterDialler, OpenCluster};
use super::eviction;
use super::link::Link;
use super::sentinels::{Primary, Sentinels};
use super::server::explain;
use super::settings::{Location, Target};
use crate::error::StoreError;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use redis::aio::MultiplexedConnection;
use redis::{ConnectionAddr, RedisError, RedisResult};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

/// For this long a failed attempt answers for new calls too, so that a stream of calls is not a
/// stream of connections.
const RETRY_AFTER: Duration = Duration::from_millis(100);
/// `CONFIG SET` can change the eviction policy under an open connection.
const CHECK_POLICY_EVERY: Duration = Duration::from_secs(1);

struct OpenPrimary {
    connection: MultiplexedConnection,
    address: ConnectionAddr,
    /// What the sentinels said, if there are any.
    primary: Option<Primary>,
    is_broken: AtomicBool,
    /// When the eviction policy is next checked. None if the server does not show it.
    check_policy_at: Mutex<Option<Instant>>,
}

impl OpenPrimary {
    fn link(&self) -> Link {
        Link::Server(self.connection.clone())
    }

    fn refuse(&self, cause: String) -> StoreError {
        StoreError::Redis {
            address: self.address.to_string(),
            cause,
        }
    }

    fn fail(&self, error: &RedisError) -> StoreError {
        // A new connection would get these errors too.
        if !matches!(error.code(), Some("NOPERM" | "OOM" | "LOADING" | "BUSY")) {
            self.is_broken.store(true, Ordering::Relaxed);
        }
        self.refuse(explain(error))
    }

    async fn check_policy_if_due(&self) -> Result<(), StoreError> {
        let check_at = || self.check_policy_at.lock().expect("no holder panics");
        let now = Instant::now();
        match check_at().as_mut() {
            Some(at) if *at <= now => *at = now + CHECK_POLICY_EVERY,
            _ => return Ok(()),
        }
        let policy = eviction::policy(|command| self.link().query(command))
            .await
            .map_err(|error| self.fail(&error))?;
        let Some(policy) = policy else {
            *check_at() = None;
            return Ok(());
        };
        let Some(cause) = eviction::objection(&policy) else {
            return Ok(());
        };
        self.is_broken.store(true, Ordering::Relaxed);
        Err(self.refuse(cause))
    }
}

enum OpenConnection {
    Primary(OpenPrimary),
    Cluster(OpenCluster),
}

/// An attempt to connect. A failure comes with the time at which it happened.
type Attempt = Shared<BoxFuture<'static, Result<Arc<OpenConnection>, (StoreError, Instant)>>>;

struct Dialler {
    target: Target,
    /// Started by the first call, since there may be no runtime before it.
    sentinels: OnceLock<Sentinels>,
    cluster: OnceLock<ClusterDialler>,
    opened: Arc<AtomicU64>,
}

impl Dialler {
    async fn open(&self) -> Result<OpenConnection, StoreError> {
        let open = match &self.target.location {
            Location::Fixed(address) => self.open_primary(address.clone(), None).await?,
            Location::Cluster(seeds) => {
                let access = self.target.access.clone();
                let cluster = self.cluster.get_or_init(|| {
                    ClusterDialler::new(seeds.clone(), access, self.opened.clone())
                });
                OpenConnection::Cluster(cluster.open().await?)
            }
            Location::Sentinels {
                addresses,
                access,
                primary_name,
            } => {
                let sentinels = self
                    .sentinels
                    .get_or_init(|| Sentinels::follow(addresses, access, primary_name));
                let primary = sentinels.primary().await?;
                let address = self
                    .target
                    .access
                    .address(primary.host.clone(), primary.port);
                self.open_primary(address, Some(primary)).await?
            }
        };
        self.opened.fetch_add(1, Ordering::SeqCst);
        Ok(open)
    }

    async fn open_primary(
        &self,
        address: ConnectionAddr,
        primary: Option<Primary>,
    ) -> Result<OpenConnection, StoreError> {
        let connection = self.target.access.connect_to_primary(&address).await?;
        let check_policy_at = Mutex::new(Some(Instant::now()));
        let open = OpenPrimary {
            connection,
            address,
            primary,
            is_broken: AtomicBool::new(false),
            check_policy_at,
        };
        open.check_policy_if_due().await?;
        if open.primary.is_some() {
            tracing::info!(address = %open.address, "connected to the Redis primary");
        }
        Ok(OpenConnection::Primary(open))
    }

    fn is_usable(&self, open: &OpenConnection) -> bool {
        let open = match open {
            OpenConnection::Primary(open) => open,
            OpenConnection::Cluster(cluster) => return !cluster.is_outdated(),
        };
        let followed = self.sentinels.get().zip(open.primary.as_ref());
        let is_replaced =
            followed.is_some_and(|(sentinels, primary)| sentinels.have_replaced(primary));
        !is_replaced && !open.is_broken.load(Ordering::Relaxed)
    }
}

pub(super) struct SharedConnection {
    dialler: Arc<Dialler>,
    latest: Mutex<Option<Attempt>>,
}

impl SharedConnection {
    pub(super) fn new(target: Target) -> Self {
        let dialler = Dialler {
            target,
            sentinels: OnceLock::new(),
            cluster: OnceLock::new(),
            opened: Arc::default(),
        };
        Self {
            dialler: Arc::new(dialler),
            latest: Mutex::default(),
        }
    }

    pub(super) fn times_opened(&self) -> u64 {
        self.dialler.opened.load(Ordering::SeqCst)
    }

    pub(super) async fn until_no_failover(&self) {
        if let Some(sentinels) = self.dialler.sentinels.get() {
            sentinels.until_no_failover().await;
        }
    }

    pub(super) fn target(&self) -> &Target {
        &self.dialler.target
    }

    fn attempt(&self) -> Attempt {
        let mut latest = self.latest.lock().expect("no holder panics");
        latest.take_if(|attempt| match attempt.peek() {
            None => false,
            Some(Ok(open)) => !self.dialler.is_usable(open),
            Some(Err((_, failed_at))) => failed_at.elapsed() >= RETRY_AFTER,
        });
        let start = || {
            let dialler = self.dialler.clone();
            let open = async move {
                dialler
                    .open()
                    .await
                    .map(Arc::new)
                    .map_err(|error| (error, Instant::now()))
            };
            let attempt = open.boxed().shared();
            // Without a task of its own, the attempt would stall if its callers gave up, and hand
            // the next caller a stale timeout.
            tokio::spawn(attempt.clone());
            attempt
        };
        latest.get_or_insert_with(start).clone()
    }

    pub(super) async fn run<T, F>(&self, command: impl FnOnce(Link) -> F) -> Result<T, StoreError>
    where
        F: Future<Output = RedisResult<T>>,
    {
        let open = self.attempt().await.map_err(|(error, _)| error)?;
        match &*open {
            OpenConnection::Primary(primary) => {
                primary.check_policy_if_due().await?;
                let answer = command(primary.link()).await;
                answer.map_err(|error| primary.fail(&error))
            }
            OpenConnection::Cluster(cluster) => cluster.run(command).await,
        }
    }
}
