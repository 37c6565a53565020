//! Implements `throng explain` and `throng trace`, which ask a cluster about one character.

use crate::api_flags::ApiFlags;
use anyhow::{Context, bail};
use clap::Args;
use std::fmt::Write as _;
use std::io::{Write, stdout};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use throng_authority::Replay;
use throng_movement::Vec3;
use throng_rpc::Authorized;
use throng_rpc::cluster::operator_service_client::OperatorServiceClient;
use throng_rpc::cluster::{Correction, ExplainCharacterRequest, TraceCharacterRequest};
use throng_rpc::v1::Vector3;
use tonic::{Response, Status};

#[derive(Args)]
pub(crate) struct Target {
    /// The character's id
    character: u64,
    #[command(flatten)]
    pub(crate) api: ApiFlags,
}

#[derive(Args)]
pub(crate) struct ExplainArgs {
    /// Shows only the correction nearest to a UTC time such as 2030-01-31T18:04:05Z, or to so long
    /// ago, such as 90s
    #[arg(long, value_name = "TIME", value_parser = moment)]
    at: Option<SystemTime>,
    /// Writes the moves before that correction, or else the newest large one, as a script for
    /// `throng simulate`
    #[arg(long, value_name = "FILE")]
    export: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) target: Target,
}

#[derive(Args)]
pub(crate) struct TraceArgs {
    /// For how long, up to 10m; 0s stops it
    #[arg(long = "for", id = "for", value_name = "TIME", default_value = "30s", value_parser = humantime::parse_duration)]
    duration: Duration,
    #[command(flatten)]
    pub(crate) target: Target,
}

fn moment(text: &str) -> Result<SystemTime, &'static str> {
    let ago = humantime::parse_duration(text.trim_end_matches(" ago")).ok();
    let time = ago.and_then(|ago| SystemTime::now().checked_sub(ago));
    time.or(humantime::parse_rfc3339_weak(text).ok())
        .ok_or("write a UTC time such as 2030-01-31T18:04:05Z, or an age such as 90s")
}

impl Target {
    fn call<T>(
        &self,
        call: impl AsyncFnOnce(OperatorServiceClient<Authorized>) -> Result<Response<T>, Status>,
    ) -> anyhow::Result<T> {
        self.api
            .call(async |channel| call(OperatorServiceClient::new(channel)).await)
    }
}

pub(crate) fn trace(args: TraceArgs) -> anyhow::Result<()> {
    let TraceArgs { duration, target } = args;
    let character = target.character;
    let duration_us = duration.as_micros().try_into().unwrap_or(u64::MAX);
    target.call(async |mut api| {
        api.trace_character(TraceCharacterRequest {
            character,
            duration_us,
        })
        .await
    })?;
    let duration = humantime::format_duration(duration);
    _ = writeln!(
        stdout(),
        "Tracing character {character} for {duration}. Its spans have the tag throng.character={character}."
    );
    Ok(())
}

pub(crate) fn explain(args: ExplainArgs) -> anyhow::Result<()> {
    let ExplainArgs { at, export, target } = args;
    let character = target.character;
    let answer = target.call(async |mut api| {
        api.explain_character(ExplainCharacterRequest { character })
            .await
    })?;
    let mut corrections = answer.corrections;
    if answer.silent_hosts > 0 {
        eprintln!(
            "warning: {} of the zone hosts did not answer, and may know more",
            answer.silent_hosts
        );
    }
    if corrections.is_empty() && !answer.is_playing {
        bail!(
            "character {character} is not playing, and no zone host remembers a correction of it"
        );
    } else if corrections.is_empty() {
        _ = writeln!(
            stdout(),
            "Character {character} is playing, and has not been corrected lately."
        );
    }
    if let Some(at) = at {
        let at_us = at
            .duration_since(SystemTime::UNIX_EPOCH)
            .unwrap_or_default()
            .as_micros() as u64;
        corrections.sort_by_key(|correction| correction.time_us.abs_diff(at_us));
        corrections.truncate(1);
    }
    for correction in corrections.iter().rev() {
        _ = writeln!(stdout(), "{}", describe(correction));
    }
    if let Some(path) = export {
        write_script(&corrections, &path)?;
    }
    Ok(())
}

fn time_of(correction: &Correction) -> humantime::Rfc3339Timestamp {
    humantime::format_rfc3339_millis(
        SystemTime::UNIX_EPOCH + Duration::from_micros(correction.time_us),
    )
}

fn describe(correction: &Correction) -> String {
    let Correction {
        reason,
        explanation,
        from,
        to,
        replay,
        ..
    } = correction;
    let [from, to] =
        [from, to].map(|point| point.map_or(Vec3::ZERO, |Vector3 { x, y, z }| Vec3::new(x, y, z)));
    let mut text = format!(
        "{}  {reason}, {:.3} m\n",
        time_of(correction),
        from.distance(to)
    );
    _ = writeln!(text, "  From {from:.3} to {to:.3}.\n  {explanation}");
    if let Ok(replay) = Replay::decode(replay) {
        _ = writeln!(
            text,
            "  The {} moves before it are kept, for --export.",
            replay.moves.len()
        );
    }
    text
}

fn write_script(corrections: &[Correction], path: &Path) -> anyhow::Result<()> {
    let correction = corrections
        .iter()
        .find(|correction| !correction.replay.is_empty());
    let correction = correction.context(
        "there is nothing to export: moves are kept only for corrections over `large_correction_m`",
    )?;
    let replay = Replay::decode(&correction.replay).context("cannot read the kept moves")?;
    let script = serde_json::to_string_pretty(
        &serde_json::json!({"version": crate::script::REPLAY_VERSION, "replay": replay}),
    )?;
    std::fs::write(path, script + "\n")
        .with_context(|| format!("cannot write --export {}", path.display()))?;
    _ = writeln!(
        stdout(),
        "Wrote the moves before {} to {}.",
        time_of(correction),
        path.display()
    );
    Ok(())
}
