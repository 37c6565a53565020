//! Defines the flags of the commands that call a director, and makes their calls.

use crate::secrets::SecretFiles;
use anyhow::anyhow;
use clap::Args;
use std::time::Duration;
use throng_rpc::Authorized;
use tonic::{Response, Status};

const CALL_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Args)]
pub(crate) struct ApiFlags {
    /// The director's gRPC API
    #[arg(long, value_name = "URL", default_value = "http://127.0.0.1:7700")]
    api: String,
    #[command(flatten)]
    secrets: SecretFiles,
    #[command(flatten)]
    pub(crate) tls: crate::tls::Trust,
}

impl ApiFlags {
    /// Runs `calls`, for as long as they take.
    pub(crate) fn run<T>(
        &self,
        calls: impl AsyncFnOnce(Authorized) -> Result<T, Status>,
    ) -> anyhow::Result<T> {
        let tokens = self.secrets.api_token()?.tokens()?;
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        runtime
            .block_on(async { calls(throng_rpc::connect_lazily(&self.api, &tokens)?).await })
            .map_err(|status| anyhow!("the API at {}: {}", self.api, throng_rpc::explain(&status)))
    }

    /// Makes one short call.
    pub(crate) fn call<T>(
        &self,
        call: impl AsyncFnOnce(Authorized) -> Result<Response<T>, Status>,
    ) -> anyhow::Result<T> {
        self.run(async |channel| {
            let answer = tokio::time::timeout(CALL_TIMEOUT, call(channel)).await;
            let answer = answer.or(Err(Status::unavailable("it does not answer")))?;
            answer.map(Response::into_inner)
        })
    }
}
