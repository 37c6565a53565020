//! Reads the cluster's three secrets, and makes them for `throng keygen`.
//!
//! Each secret comes from a variable or a file, never from a flag that `ps` would show.

use anyhow::{Context, anyhow, ensure};
use clap::Args;
use hex::FromHex;
use std::env::VarError;
use std::io::Write;
use std::path::{Path, PathBuf};
use throng_netcode::TicketKey;
use throng_rpc::Tokens;

const TICKET_KEY: &str = "THRONG_TICKET_KEY";
const CLUSTER_TOKEN: &str = "THRONG_CLUSTER_TOKEN";
const API_TOKEN: &str = "THRONG_API_TOKEN";
const REDIS_PASSWORD: &str = "THRONG_REDIS_PASSWORD";
/// The variable and the file name of each secret that `keygen` stores, which include a password for
/// the cluster's Redis.
pub(crate) const STORED: [(&str, &str); 4] = [
    (TICKET_KEY, "ticket-key"),
    (CLUSTER_TOKEN, "cluster-token"),
    (API_TOKEN, "api-token"),
    (REDIS_PASSWORD, "redis-password"),
];

/// What a secret's variable says, if it is set.
pub(crate) fn given(name: &'static str) -> anyhow::Result<Option<String>> {
    if name == REDIS_PASSWORD {
        return crate::redis::password(name, None);
    }
    let secret = Secret::read(name, None)?;
    Ok(secret.is_set().then(|| secret.values.join(",")))
}

pub(crate) fn new_value() -> String {
    hex::encode(rand::random::<[u8; 32]>())
}

pub(crate) fn print_new() -> anyhow::Result<()> {
    let lines =
        [TICKET_KEY, CLUSTER_TOKEN, API_TOKEN].map(|name| format!("{name}={}\n", new_value()));
    Ok(std::io::stdout().write_all(lines.concat().as_bytes())?)
}

/// Gives each secret a file in `folder`, which only its owner can read. An existing file is kept,
/// unless its variable is set.
pub(crate) fn fill_folder(folder: &Path) -> anyhow::Result<()> {
    for (name, file) in STORED {
        let path = folder.join(file);
        let given = given(name)?;
        if given.is_some() || !path.exists() {
            let write = || {
                std::fs::create_dir_all(folder)?;
                let mut draft = tempfile::NamedTempFile::new_in(folder)?;
                writeln!(draft, "{}", given.unwrap_or_else(new_value))?;
                draft.persist(&path)?.sync_all()
            };
            write().with_context(|| format!("cannot write {}", path.display()))?;
        }
    }
    Ok(())
}

/// A secret's values: none if it is not set, or two while it is being replaced. The first is used,
/// and both accepted.
pub(crate) struct Secret {
    name: &'static str,
    values: Vec<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Secrets")]
pub(crate) struct SecretFiles {
    /// Holds the value of THRONG_TICKET_KEY
    #[arg(long, value_name = "FILE")]
    ticket_key_file: Option<PathBuf>,
    /// Holds the value of THRONG_CLUSTER_TOKEN
    #[arg(long, value_name = "FILE")]
    cluster_token_file: Option<PathBuf>,
    /// Holds the value of THRONG_API_TOKEN
    #[arg(long, value_name = "FILE")]
    api_token_file: Option<PathBuf>,
}

impl SecretFiles {
    pub(crate) fn ticket_key(&self) -> anyhow::Result<Secret> {
        Secret::read(TICKET_KEY, self.ticket_key_file.as_ref())
    }

    pub(crate) fn cluster_token(&self) -> anyhow::Result<Secret> {
        Secret::read(CLUSTER_TOKEN, self.cluster_token_file.as_ref())
    }

    pub(crate) fn api_token(&self) -> anyhow::Result<Secret> {
        Secret::read(API_TOKEN, self.api_token_file.as_ref())
    }
}

impl Secret {
    fn read(name: &'static str, file: Option<&PathBuf>) -> anyhow::Result<Self> {
        let text = match (file, std::env::var(name)) {
            (Some(path), _) => std::fs::read_to_string(path)
                .with_context(|| format!("cannot read {name} from {}", path.display()))?,
            (None, Err(VarError::NotUnicode(_))) => return Err(anyhow!("{name} is not text")),
            (None, text) => text.unwrap_or_default(),
        };
        let values = text
            .trim_start_matches('\u{feff}')
            .split([',', '\n'])
            .map(str::trim)
            .filter(|value| !value.is_empty());
        let values: Vec<_> = values.map(str::to_owned).collect();
        ensure!(
            values.len() <= 2,
            "{name} has {} values, but takes one, or two during a rotation",
            values.len()
        );
        ensure!(
            file.is_none() || !values.is_empty(),
            "the file of {name} is empty"
        );
        Ok(Self { name, values })
    }

    pub(crate) fn is_set(&self) -> bool {
        !self.values.is_empty()
    }

    pub(crate) fn required(self) -> anyhow::Result<Self> {
        let name = self.name;
        ensure!(
            self.is_set(),
            "{name} is not set: set it or {name}_FILE to the cluster's value; `throng keygen` makes one"
        );
        Ok(self)
    }

    /// Makes up a value if none is set, which suits a cluster that no other process joins.
    pub(crate) fn or_random(self) -> Self {
        if self.is_set() {
            self
        } else {
            Self {
                values: vec![new_value()],
                ..self
            }
        }
    }

    pub(crate) fn tokens(&self) -> anyhow::Result<Tokens> {
        Tokens::new(self.name, &self.values).context(self.name)
    }

    pub(crate) fn keys(&self) -> anyhow::Result<Vec<TicketKey>> {
        // The decoder's own message would quote part of the key.
        let wrong = |_| {
            anyhow!(
                "{} must be 64 hexadecimal digits, as `throng keygen` prints",
                self.name
            )
        };
        self.values
            .iter()
            .map(|value| {
                <[u8; 32]>::from_hex(value)
                    .map(TicketKey::from)
                    .map_err(wrong)
            })
            .collect()
    }
}
