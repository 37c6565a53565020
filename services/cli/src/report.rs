//! Writes load test reports, and implements `throng report`, which merges and compares them.

use anyhow::{Context, ensure};
use clap::Args;
use std::fs::{File, OpenOptions};
use std::io::{Read, Write, stderr, stdin, stdout};
use std::path::{Path, PathBuf};
use throng_loadtest::{Report, Threshold};

const MAX_FILE_BYTES: u64 = 256 << 20;

/// The error for a failed threshold, which has an exit status of its own.
#[derive(Debug, thiserror::Error)]
#[error("a threshold did not hold")]
pub(crate) struct ThresholdFailed;

#[derive(Args)]
pub(crate) struct Outputs {
    /// A condition on the report, such as 'ack_ms.p99<100'. If one fails, the exit status is 3
    #[arg(long, value_name = "CONDITION", value_delimiter = ',')]
    pub(crate) threshold: Vec<Threshold>,
    /// Also writes the report to this file, or with - to standard output in place of the summary
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Also writes the report as a page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

#[derive(Args)]
pub(crate) struct ReportArgs {
    /// JSON reports of one run. A file may hold several, and - is standard input
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// A report of an earlier run to compare with; repeat it for each of its shards
    #[arg(long, value_name = "FILE")]
    baseline: Vec<PathBuf>,
    #[command(flatten)]
    outputs: Outputs,
}

fn is_stdio(path: &Path) -> bool {
    path == Path::new("-")
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

impl Outputs {
    /// Checks that the files can be written, so that a long run is not wasted. An existing report
    /// is left as it is.
    pub(crate) fn check(&self) -> anyhow::Result<()> {
        ensure!(
            self.html.is_none() || self.html != self.json,
            "--json and --html name the same file"
        );
        for path in self
            .json
            .iter()
            .filter(|path| !is_stdio(path))
            .chain(&self.html)
        {
            let is_new = !path.exists();
            OpenOptions::new()
                .append(true)
                .create(true)
                .open(path)
                .with_context(|| cannot_write(path))?;
            if is_new {
                std::fs::remove_file(path)?;
            }
        }
        Ok(())
    }

    pub(crate) fn write(&self, report: &Report, baseline: Option<&Report>) -> anyhow::Result<()> {
        let comparison =
            baseline.map(|baseline| format!("\n{}", throng_loadtest::comparison(baseline, report)));
        let summary = format!("{report}\n{}", comparison.unwrap_or_default());
        if self.json.as_deref().is_some_and(is_stdio) {
            _ = stderr().write_all(summary.as_bytes());
            writeln!(stdout(), "{}", serde_json::to_string(report)?)?;
        } else {
            _ = stdout().write_all(summary.as_bytes());
            if let Some(path) = &self.json {
                std::fs::write(path, serde_json::to_string_pretty(report)? + "\n")
                    .with_context(|| cannot_write(path))?;
            }
        }
        if let Some(path) = &self.html {
            std::fs::write(path, throng_loadtest::html(report, baseline))
                .with_context(|| cannot_write(path))?;
        }
        ensure!(report.has_passed(), ThresholdFailed);
        Ok(())
    }
}

fn add_file(merged: &mut Option<Report>, path: &Path) -> anyhow::Result<()> {
    let source: Box<dyn Read> = if is_stdio(path) {
        Box::new(stdin())
    } else {
        Box::new(File::open(path)?)
    };
    let text = std::io::read_to_string(source.take(MAX_FILE_BYTES + 1))?;
    ensure!(
        text.len() as u64 <= MAX_FILE_BYTES,
        "it is over the limit of {MAX_FILE_BYTES} bytes"
    );
    ensure!(!text.trim().is_empty(), "it is empty");
    for json in serde_json::Deserializer::from_str(text.trim_start_matches('\u{feff}')).into_iter()
    {
        match (merged.as_mut(), Report::from_json(json?)?) {
            (Some(merged), report) => merged.merge(report)?,
            (None, report) => *merged = Some(report),
        }
    }
    Ok(())
}

fn read(paths: &[PathBuf]) -> anyhow::Result<Option<Report>> {
    let mut merged = None;
    for path in paths {
        add_file(&mut merged, path).with_context(|| format!("the report {}", path.display()))?;
    }
    Ok(merged)
}

pub(crate) fn run(args: ReportArgs) -> anyhow::Result<()> {
    let mut report = read(&args.files)?.context("there is no report in those files")?;
    let baseline = read(&args.baseline)?;
    report.judge(&args.outputs.threshold);
    args.outputs.check()?;
    args.outputs.write(&report, baseline.as_ref())
}
