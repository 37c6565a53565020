//! Defines the flags that go with `--redis`, and opens the store.
//!
//! Passwords come from a variable or a file, never from a flag that `ps` would show.

use anyhow::{Context, bail, ensure};
use clap::Args;
use std::env::VarError;
use std::path::{Path, PathBuf};
use throng_rpc::Authorities;
use throng_store::{RedisOptions, RedisStore};

#[derive(Args)]
#[command(next_help_heading = "Redis")]
#[group(skip)]
pub(crate) struct Flags {
    /// Holds the value of THRONG_REDIS_PASSWORD, which replaces the password in the URL
    #[arg(long, value_name = "FILE")]
    redis_password_file: Option<PathBuf>,
    /// The authorities to trust for a rediss URL, as PEM [default: the system's]
    #[arg(long, value_name = "FILE")]
    redis_ca_file: Option<PathBuf>,
    /// Starts every key, so that several clusters can share one Redis [default: throng]
    #[arg(long, value_name = "TEXT")]
    redis_prefix: Option<String>,
    /// The user on the sentinels of a redis+sentinel URL
    #[arg(long, value_name = "NAME")]
    redis_sentinel_user: Option<String>,
    /// Holds the value of THRONG_REDIS_SENTINEL_PASSWORD, the password on those sentinels
    #[arg(long, value_name = "FILE")]
    redis_sentinel_password_file: Option<PathBuf>,
}

impl Flags {
    pub(crate) fn open(&self, url: &str) -> anyhow::Result<RedisStore> {
        RedisStore::new(url, &self.options()?).context("--redis")
    }

    pub(crate) fn options(&self) -> anyhow::Result<RedisOptions> {
        Ok(RedisOptions {
            password: password("THRONG_REDIS_PASSWORD", self.redis_password_file.as_deref())?,
            sentinel_user: self.redis_sentinel_user.clone(),
            sentinel_password: password(
                "THRONG_REDIS_SENTINEL_PASSWORD",
                self.redis_sentinel_password_file.as_deref(),
            )?,
            authorities: self
                .redis_ca_file
                .as_deref()
                .map(Authorities::read)
                .transpose()
                .context("--redis-ca-file")?,
            prefix: self.redis_prefix.clone(),
        })
    }
}

/// Reads a password from `file`, or else from the variable `name`. Unlike the cluster's own
/// secrets, a password is one value that may hold commas and spaces.
pub(crate) fn password(name: &str, file: Option<&Path>) -> anyhow::Result<Option<String>> {
    let text = match (file, std::env::var(name)) {
        (Some(path), _) => std::fs::read_to_string(path)
            .with_context(|| format!("cannot read {name} from {}", path.display()))?,
        (None, Err(VarError::NotUnicode(_))) => bail!("{name} is not text"),
        (None, text) => text.unwrap_or_default(),
    };
    let password = text
        .trim_start_matches('\u{feff}')
        .trim_end_matches(['\r', '\n']);
    ensure!(
        file.is_none() || !password.is_empty(),
        "the file of {name} is empty"
    );
    Ok((!password.is_empty()).then(|| password.to_owned()))
}
