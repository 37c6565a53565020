//! This file starts a `throng dev` with a flat floor, on free loopback ports.

use anyhow::{Context, bail};
use std::fs::{self, File};
use std::process::{Child, Command};
use std::time::Duration;
use tempfile::TempDir;
use throng_rpc::v1::IssueTicketRequest;
use throng_rpc::v1::game_service_client::GameServiceClient;
use throng_rpc::{Authorized, Tokens};

pub(crate) type Api = GameServiceClient<Authorized>;

pub(crate) const TOP_SPEED_M_S: f64 = 12.0;
const FLOOR: &str = "v -200 0 -200\nv -200 0 200\nv 200 0 200\nv 200 0 -200\nf 1 2 3 4\n";
const START_ATTEMPTS: u32 = 200;
const START_PAUSE: Duration = Duration::from_millis(100);

pub(crate) struct DevCluster {
    process: Child,
    folder: TempDir,
}

impl DevCluster {
    pub(crate) fn start(binary: &str) -> anyhow::Result<Self> {
        let folder = tempfile::tempdir()?;
        let level = folder.path().join("floor.obj");
        fs::write(&level, FLOOR)?;
        let log = File::create(folder.path().join("log"))?;
        let mut command = Command::new(binary);
        command.arg("dev").arg("--level").arg(level);
        for flag in ["--udp", "--api", "--http"] {
            command.args([flag, "127.0.0.1:0"]);
        }
        command
            .env_clear()
            .env("THRONG_MOVEMENT_WALK_SPEED_M_S", TOP_SPEED_M_S.to_string());
        command.stdout(log.try_clone()?).stderr(log);
        let process = command
            .spawn()
            .with_context(|| format!("cannot start {binary}"))?;
        Ok(Self { process, folder })
    }

    /// Waits until the cluster issues tickets.
    pub(crate) async fn connect(&self) -> anyhow::Result<Api> {
        let mut log = String::new();
        for _ in 0..START_ATTEMPTS {
            tokio::time::sleep(START_PAUSE).await;
            log = fs::read_to_string(self.folder.path().join("log"))?;
            let banner = log
                .lines()
                .find_map(|line| line.trim_start().strip_prefix("API "));
            let Some(address) = banner.and_then(|line| line.split_whitespace().next()) else {
                continue;
            };
            let mut api = Api::new(throng_rpc::connect_lazily(
                address,
                &Tokens::new("THRONG_API_TOKEN", &[])?,
            )?);
            match api
                .issue_ticket(IssueTicketRequest {
                    character_id: 1,
                    ..Default::default()
                })
                .await
            {
                Ok(_) => return Ok(api),
                Err(status) => log += status.message(),
            }
        }
        bail!("the cluster did not start:\n{log}")
    }
}

impl Drop for DevCluster {
    fn drop(&mut self) {
        if let Err(error) = self.process.kill().and_then(|()| self.process.wait()) {
            eprintln!("cannot stop process {}: {error}", self.process.id());
        }
    }
}
