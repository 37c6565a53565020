//! `throng loadtest`.

use crate::args::{self, Scenario};
use crate::status_line::StatusLine;
use crate::supervisor::Supervisor;
use anyhow::{Context, bail};
use std::fs::OpenOptions;
use std::io::{Write, stderr, stdout};
use std::path::Path;
use throng_loadtest::{LinkProfile, Options, Report};
use throng_movement::CustomModes;
use tokio_util::sync::CancellationToken;

pub(crate) fn run(args: args::Loadtest, modes: CustomModes) -> anyhow::Result<()> {
    let Scenario::Roam = args.scenario;
    let [round_trip_us, jitter_us] = [args.rtt, args.jitter].map(|time| time.as_micros() as u64);
    let traced_share = args.sampling.share()?;
    let mut supervisor = Supervisor::new("throng-loadtest", traced_share > 0.0)?;
    let options = Options {
        api: args.api,
        api_tokens: args.secrets.api_token()?.tokens()?,
        bots: args.bots as usize,
        first_character: args.first_character,
        duration: Some(args.duration),
        link: LinkProfile { round_trip_us, jitter_us, loss: args.loss },
        keep_positions: args.keep_positions,
        seed: args.seed,
        modes,
        threads: args::threads(args.threads, 1),
        tracer: supervisor.registry.tracer("throng-loadtest"),
        traced_share,
    };
    if let Some(path) = &args.json {
        check_writable(path).with_context(|| cannot_write(path))?;
    }
    supervisor.start("load test", move |stop| {
        let mut line = StatusLine::new(stderr());
        let report = throng_loadtest::run(&options, &stop, |progress| line.show(progress))?;
        drop(line);
        _ = writeln!(stdout(), "{report}");
        if let Some(path) = &args.json {
            std::fs::write(path, serde_json::to_string_pretty(&report)? + "\n").with_context(|| cannot_write(path))?;
        }
        require_players(&report, &stop)
    })?;
    supervisor.finish()
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write --json {}", path.display())
}

/// Finds out before the run rather than after it, and leaves an earlier report as it is.
fn check_writable(path: &Path) -> std::io::Result<()> {
    let is_new = !path.exists();
    OpenOptions::new().append(true).create(true).open(path)?;
    if is_new { std::fs::remove_file(path) } else { Ok(()) }
}

/// A run that nobody joined has failed, unless it was stopped first.
pub(crate) fn require_players(report: &Report, stop: &CancellationToken) -> anyhow::Result<()> {
    if report.connected + report.disconnects == 0 && !stop.is_cancelled() {
        bail!(
            "no bot could join: {}",
            report.failures.keys().next().map_or("none was given a zone in time", String::as_str)
        );
    }
    Ok(())
}
