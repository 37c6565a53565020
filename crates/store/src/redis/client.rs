//! `RedisStore` runs each command, times it, reports its failure and decodes its answer.

use super::connection::SharedConnection;
use super::keys::Keys;
use super::settings::{RedisOptions, Target};
use crate::error::StoreError;
use crate::metrics::Metrics;
use prost::Message;
use redis::aio::MultiplexedConnection;
use redis::{Cmd, FromRedisValue, Pipeline, RedisResult, ScriptInvocation};
use std::collections::HashMap;
use std::sync::Mutex;
use throng_runtime::timed;

pub struct RedisStore {
    pub(super) connection: SharedConnection,
    pub(super) keys: Keys,
    metrics: Option<Metrics>,
    /// Why each kind of call is failing, so that a cause is logged once.
    failures: Mutex<HashMap<&'static str, String>>,
    /// Held while old records are indexed.
    pub(super) indexing: tokio::sync::Mutex<()>,
}

impl RedisStore {
    /// Connects on first use, and again after each failure. Use it from one runtime, which its
    /// connections live on.
    pub fn new(url: &str, options: &RedisOptions) -> Result<Self, StoreError> {
        Ok(Self {
            keys: Keys::new(options.checked_prefix()?),
            connection: SharedConnection::new(Target::parse(url, options)?),
            metrics: None,
            failures: Mutex::default(),
            indexing: Default::default(),
        })
    }

    pub fn measured(self, metrics: Metrics) -> Self {
        Self {
            metrics: Some(metrics),
            ..self
        }
    }

    /// Runs one command. `call` is its label in metrics and logs.
    pub(super) async fn query<T: FromRedisValue>(
        &self,
        call: &'static str,
        command: Cmd,
    ) -> Result<T, StoreError> {
        self.run(call, |mut redis| async move {
            command.query_async(&mut redis).await
        })
        .await
    }

    pub(super) async fn query_all<T: FromRedisValue>(
        &self,
        call: &'static str,
        pipeline: Pipeline,
    ) -> Result<T, StoreError> {
        self.run(call, |mut redis| async move {
            pipeline.query_async(&mut redis).await
        })
        .await
    }

    pub(super) async fn invoke<T: FromRedisValue>(
        &self,
        call: &'static str,
        script: ScriptInvocation<'_>,
    ) -> Result<T, StoreError> {
        self.run(call, |mut redis| async move {
            script.invoke_async(&mut redis).await
        })
        .await
    }

    async fn run<T, F>(
        &self,
        call: &'static str,
        command: impl FnOnce(MultiplexedConnection) -> F,
    ) -> Result<T, StoreError>
    where
        F: Future<Output = RedisResult<T>>,
    {
        let (time, result) = timed(self.connection.run(command)).await;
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

    /// The answer to a command that returns one message or none.
    pub(super) async fn fetch<M: Message + Default>(
        &self,
        call: &'static str,
        command: Cmd,
    ) -> Result<Option<M>, StoreError> {
        let bytes: Option<Vec<u8>> = self.query(call, command).await?;
        bytes.map(|bytes| self.decode(call, &bytes)).transpose()
    }

    /// The host and port of the server or of each sentinel. A Unix socket has none.
    pub fn tcp_addresses(&self) -> Vec<(&str, u16)> {
        self.connection.target().tcp_addresses()
    }
}
