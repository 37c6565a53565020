//! `RedisStore` runs each command, times it, reports its failure and decodes its answer.

use super::connection::SharedConnection;
use super::keys::Keys;
use super::link::Link;
use super::settings::{Location, RedisOptions, Target};
use crate::error::StoreError;
use crate::metrics::Metrics;
use prost::Message;
use redis::{Cmd, FromRedisValue, RedisResult, ScriptInvocation};
use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Instant;
use throng_runtime::timed;

pub struct RedisStore {
    pub(super) connection: SharedConnection,
    /// A cluster's buckets have a connection of their own. The library holds up all calls while it
    /// looks for a lost node, and members would expire if their refreshes were among them.
    bucket_connection: Option<SharedConnection>,
    pub(super) keys: Keys,
    metrics: Option<Metrics>,
    /// Why each kind of call is failing, so that a cause is logged once.
    failures: Mutex<HashMap<&'static str, String>>,
    /// Held while old records are indexed.
    pub(super) indexing: tokio::sync::Mutex<()>,
    /// When the buckets were last searched for idle bots.
    pub(super) bots_expired_at: Mutex<Option<Instant>>,
}

impl RedisStore {
    /// Connects on first use, and again after each failure. Use it from one runtime, which its
    /// connections live on.
    pub fn new(url: &str, options: &RedisOptions) -> Result<Self, StoreError> {
        let prefix = options.checked_prefix()?;
        let target = Target::parse(url, options)?;
        let is_cluster = matches!(target.location, Location::Cluster(_));
        Ok(Self {
            keys: if is_cluster {
                Keys::for_cluster(prefix)
            } else {
                Keys::for_one_server(prefix)
            },
            bucket_connection: is_cluster.then(|| SharedConnection::new(target.clone())),
            connection: SharedConnection::new(target),
            metrics: None,
            failures: Mutex::default(),
            indexing: Default::default(),
            bots_expired_at: Mutex::default(),
        })
    }

    pub fn measured(self, metrics: Metrics) -> Self {
        Self {
            metrics: Some(metrics),
            ..self
        }
    }

    pub(super) fn is_cluster(&self) -> bool {
        self.bucket_connection.is_some()
    }

    pub(super) fn times_opened(&self) -> u64 {
        let connections = self.bucket_connection.iter().chain([&self.connection]);
        connections.map(SharedConnection::times_opened).sum()
    }

    /// Runs one command on shared keys. `call` is its label in metrics and logs.
    pub(super) async fn query<T: FromRedisValue>(
        &self,
        call: &'static str,
        command: Cmd,
    ) -> Result<T, StoreError> {
        self.run(&self.connection, call, |link| link.query(command))
            .await
    }

    /// Runs one script on shared keys.
    pub(super) async fn invoke<T: FromRedisValue>(
        &self,
        call: &'static str,
        script: ScriptInvocation<'_>,
    ) -> Result<T, StoreError> {
        self.run(&self.connection, call, |link| link.invoke(script))
            .await
    }

    pub(super) async fn query_in_buckets<T: FromRedisValue>(
        &self,
        call: &'static str,
        commands: Vec<Cmd>,
    ) -> Result<Vec<T>, StoreError> {
        if commands.is_empty() {
            return Ok(Vec::new());
        }
        self.run_in_buckets(call, |link| link.query_each(commands))
            .await
    }

    pub(super) async fn invoke_in_buckets(
        &self,
        call: &'static str,
        scripts: Vec<ScriptInvocation<'_>>,
    ) -> Result<(), StoreError> {
        if scripts.is_empty() {
            return Ok(());
        }
        self.run_in_buckets(call, |link| link.invoke_each(scripts))
            .await
    }

    pub(super) async fn run_in_buckets<T, F>(
        &self,
        call: &'static str,
        command: impl FnOnce(Link) -> F,
    ) -> Result<T, StoreError>
    where
        F: Future<Output = RedisResult<T>>,
    {
        let connection = self.bucket_connection.as_ref().unwrap_or(&self.connection);
        self.run(connection, call, command).await
    }

    async fn run<T, F>(
        &self,
        connection: &SharedConnection,
        call: &'static str,
        command: impl FnOnce(Link) -> F,
    ) -> Result<T, StoreError>
    where
        F: Future<Output = RedisResult<T>>,
    {
        let (time, result) = timed(connection.run(command)).await;
        if let Some(metrics) = &self.metrics {
            metrics
                .call_seconds
                .observe(call, (time.end - time.start).as_secs_f64());
        }
        self.report(call, result.as_ref().err());
        result
    }

    /// Counts every failure, and logs each new cause.
    fn report(&self, call: &'static str, error: Option<&StoreError>) {
        if let Some(metrics) = &self.metrics {
            metrics.errors.add(call, error.is_some().into());
        }
        let mut failures = self.failures.lock().expect("no holder panics");
        let Some(cause) = error.map(ToString::to_string) else {
            failures.remove(call);
            return;
        };
        if !failures.values().any(|known| *known == cause) {
            tracing::warn!(call, cause, "a call to the store failed");
        }
        // A call that reads something corrupt succeeds first, which would clear its entry each
        // time.
        let is_corrupt = matches!(error, Some(StoreError::Corrupt(_)));
        failures.insert(if is_corrupt { "decode" } else { call }, cause);
    }

    pub(super) fn decode<M: Message + Default>(
        &self,
        call: &'static str,
        bytes: &[u8],
    ) -> Result<M, StoreError> {
        let result = M::decode(bytes).map_err(StoreError::from);
        if let Err(error) = &result {
            self.report(call, Some(error));
        }
        result
    }

    pub(super) fn decode_all<M: Message + Default>(
        &self,
        call: &'static str,
        all: &[Vec<u8>],
    ) -> Result<Vec<M>, StoreError> {
        all.iter().map(|bytes| self.decode(call, bytes)).collect()
    }

    /// The answer to a command on a bucket that returns one message or none.
    pub(super) async fn fetch<M: Message + Default>(
        &self,
        call: &'static str,
        command: Cmd,
    ) -> Result<Option<M>, StoreError> {
        let bytes: Option<Vec<u8>> = self
            .run_in_buckets(call, |link| link.query(command))
            .await?;
        bytes.map(|bytes| self.decode(call, &bytes)).transpose()
    }

    /// The host and port of each server that the URL names. A Unix socket has none.
    pub fn tcp_addresses(&self) -> Vec<(&str, u16)> {
        self.connection.target().tcp_addresses()
    }
}
