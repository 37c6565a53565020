//! Implements `throng level push` and `throng level list`, which change and list the levels of a
//! running cluster.

use crate::api_flags::ApiFlags;
use crate::config;
use crate::level_baker::LevelBaker;
use crate::status_line::StatusLine;
use anyhow::{Context, ensure};
use bytes::Bytes;
use clap::Args;
use std::io::{Write, stdout};
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};
use throng_movement::{LevelData, Rules};
use throng_rpc::Authorized;
use throng_rpc::cluster::GetLevelSettingsRequest;
use throng_rpc::cluster::operator_service_client::OperatorServiceClient;
use throng_rpc::v1::game_service_client::GameServiceClient;
use throng_rpc::v1::{
    ListLevelsRequest, ListedLevel, PushLevelRequest, PushLevelResponse, PushStage,
};
use tonic::Status;

const CHUNK_BYTES: usize = 1 << 20;

#[derive(Args)]
pub(crate) struct PushArgs {
    /// A glTF, GLB, OBJ, heightmap, world or baked file. Without it, only the settings of --config
    /// are pushed
    file: Option<PathBuf>,
    /// The level to replace or add [default: the main world's]
    #[arg(long, default_value = "", hide_default_value = true)]
    name: String,
    /// Pushes back the version before this one, with its own settings
    #[arg(long, conflicts_with_all = ["file", "to"])]
    back: bool,
    /// Pushes back the version that has this hash in `throng level list`
    #[arg(long, value_name = "HASH", conflicts_with = "file", value_parser = hash)]
    to: Option<u64>,
    /// How long to wait at most for players to download it
    #[arg(long, value_name = "TIME", default_value = "10m", value_parser = wait)]
    wait: Duration,
    #[command(flatten)]
    pub(crate) api: ApiFlags,
}

#[derive(Args)]
pub(crate) struct ListArgs {
    #[command(flatten)]
    pub(crate) api: ApiFlags,
}

fn hash(text: &str) -> Result<u64, &'static str> {
    u64::from_str_radix(text, 16).or(Err(
        "write the 16 hex digits that `throng level list` shows",
    ))
}

fn wait(text: &str) -> anyhow::Result<Duration> {
    let wait = humantime::parse_duration(text)?;
    ensure!(wait <= Duration::from_secs(3600), "the most is 1h");
    Ok(wait)
}

pub(crate) fn describe_level(name: &str) -> String {
    match name {
        "" => "the main level".to_owned(),
        name => format!("level {name:?}"),
    }
}

fn describe_size(bytes: u64) -> String {
    match bytes {
        ..1_000_000 => format!("{:.1} kB", bytes as f64 / 1e3),
        _ => format!("{:.1} MB", bytes as f64 / 1e6),
    }
}

/// Sends `first` and then `baked`. Passes each step to `show`, and returns the last.
pub(crate) async fn send(
    channel: Authorized,
    first: PushLevelRequest,
    baked: Bytes,
    mut show: impl FnMut(&PushLevelResponse),
) -> Result<PushLevelResponse, Status> {
    let mut requests = vec![PushLevelRequest {
        baked_level_bytes: baked.len() as u64,
        ..first
    }];
    requests.extend(baked.chunks(CHUNK_BYTES).map(|chunk| PushLevelRequest {
        chunk: baked.slice_ref(chunk),
        ..PushLevelRequest::default()
    }));
    let mut api = GameServiceClient::new(channel);
    let mut responses = api
        .push_level(tokio_stream::iter(requests))
        .await?
        .into_inner();
    while let Some(response) = responses.message().await? {
        if response.stage() == PushStage::Done {
            return Ok(response);
        }
        show(&response);
    }
    Err(Status::unavailable(
        "it has ended the push without an outcome",
    ))
}

fn list_levels(api: &ApiFlags) -> anyhow::Result<Vec<ListedLevel>> {
    let list = async |channel| {
        GameServiceClient::new(channel)
            .list_levels(ListLevelsRequest {})
            .await
    };
    Ok(api.call(list)?.levels)
}

impl PushArgs {
    fn previous_hash(&self) -> anyhow::Result<u64> {
        let name = throng_movement::normalize_name(self.name.trim());
        let levels = list_levels(&self.api)?;
        let level = levels.iter().find(|level| level.name == name);
        let level = level.with_context(|| format!("the cluster has no level {name:?}"))?;
        let earlier = level.earlier.first();
        let earlier =
            earlier.with_context(|| format!("{} has no earlier version", describe_level(&name)))?;
        Ok(earlier.hash)
    }

    fn running_rules(&self) -> anyhow::Result<Rules> {
        let request = GetLevelSettingsRequest {
            name: self.name.clone(),
        };
        let get = async |channel| {
            OperatorServiceClient::new(channel)
                .get_level_settings(request)
                .await
        };
        Ok(LevelData::from_baked(&self.api.call(get)?.baked)?.rules)
    }

    /// The settings to push: the config's, or else a baked file's or the level's own. Variables beat
    /// any of those. Says how they differ from the level's.
    fn choose_rules(&self, baker: LevelBaker) -> anyhow::Result<Rules> {
        let has_tables = match &baker.config {
            Some(path) => config::has_rule_tables(path)?,
            None => false,
        };
        ensure!(
            self.file.is_some() || has_tables || config::overridden(&baker.rules)?.is_some(),
            "name what to push: a FILE, --back, --to, or a --config with movement settings"
        );
        let baked = self.file.as_deref().map(throng_level::baked_rules);
        let baked = baked.transpose()?.flatten();
        let running = self.running_rules()?;
        let rules = if has_tables {
            baker.rules
        } else {
            let kept = baked.unwrap_or_else(|| running.clone());
            config::overridden(&kept)?.unwrap_or(kept)
        };
        for line in config::differences(&running, &rules)? {
            writeln!(stdout(), "{line}")?;
        }
        Ok(rules)
    }

    fn check(file: &Path, rules: Rules) -> anyhow::Result<LevelData> {
        let import = throng_level::import(file, rules)?;
        let triangles = import.report.triangles;
        writeln!(
            stdout(),
            "Checked {}: {triangles} triangles.",
            file.display()
        )?;
        for warning in &import.report.warnings {
            writeln!(stdout(), "warning: {warning}")?;
        }
        Ok(import.level_data)
    }
}

fn describe_progress(progress: &PushLevelResponse) -> String {
    match progress.stage() {
        PushStage::Loading => format!(
            "Loading: waiting for {} of {} players, and {} zone hosts",
            progress.loading_players, progress.players, progress.loading_hosts
        ),
        PushStage::Announced => "Announced".to_owned(),
        _ => "Checking".to_owned(),
    }
}

pub(crate) fn push(args: &PushArgs, baker: LevelBaker) -> anyhow::Result<()> {
    let mut first = PushLevelRequest {
        name: args.name.clone(),
        hash: args.to,
        wait_s: Some(args.wait.as_secs_f64()),
        ..PushLevelRequest::default()
    };
    let mut baked = Vec::new();
    if args.back {
        first.hash = Some(args.previous_hash()?);
    } else if args.to.is_none() {
        let rules = args.choose_rules(baker)?;
        first.settings_only = args.file.is_none();
        let level = match &args.file {
            Some(file) => PushArgs::check(file, rules)?,
            None => LevelData {
                rules,
                ..LevelData::default()
            },
        };
        baked = level.bake();
    }

    let mut line = StatusLine::new(stdout());
    let mut is_stored = false;
    let show = |progress: &PushLevelResponse| {
        is_stored = progress.stage() != PushStage::Checking;
        line.show(describe_progress(progress));
    };
    let mut done = args
        .api
        .run(async |channel| send(channel, first, baked.into(), show).await);
    drop(line);
    if is_stored {
        done =
            done.context("the push has not finished here; `throng level list` shows how it ends");
    }
    let done = done?;
    let level = describe_level(&args.name);
    let PushLevelResponse {
        hash,
        previous_hash,
        ..
    } = done;
    let size = describe_size(done.download_bytes);
    let outcome = match previous_hash {
        0 => format!("Added {level} as version {hash:016x} ({size})."),
        _ if previous_hash == hash => format!("Nothing to change: {level} is version {hash:016x}."),
        _ => format!("Changed {level} from {previous_hash:016x} to {hash:016x} ({size} a player)."),
    };
    Ok(writeln!(stdout(), "{outcome}")?)
}

pub(crate) fn list(args: &ListArgs) -> anyhow::Result<()> {
    let mut lines = Vec::new();
    for level in list_levels(&args.api)? {
        lines.push(describe_level(&level.name));
        if level.coming_hash != 0 {
            lines.push(format!("  {:016x}  being pushed", level.coming_hash));
        }
        if level.hash != 0 {
            let size = describe_size(level.download_bytes);
            lines.push(format!("  {:016x}  in force, {size}", level.hash));
        }
        for earlier in &level.earlier {
            let until = UNIX_EPOCH + Duration::from_micros(earlier.until_us);
            let until = humantime::format_rfc3339_seconds(until);
            lines.push(format!("  {:016x}  until {until}", earlier.hash));
        }
    }
    Ok(writeln!(stdout(), "{}", lines.join("\n"))?)
}
