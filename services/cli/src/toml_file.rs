//! Reads the TOML files that the command takes: the config file and load test scenarios.

use anyhow::{anyhow, bail, ensure};
use std::path::Path;
use throng_level::toml_file::{decode, describe_syntax_error, describe_wrong_version};
use throng_movement::normalize_name;
use toml::{Table, Value};

const FORMAT_VERSION: i64 = 1;
const MAX_FILE_BYTES: u64 = 1 << 20;

/// Reads a file, checks and removes its `version`, and normalises its keys.
pub(crate) fn read(path: &Path) -> anyhow::Result<Table> {
    ensure!(
        std::fs::metadata(path)?.len() <= MAX_FILE_BYTES,
        "it is over the limit of {MAX_FILE_BYTES} bytes"
    );
    let bytes = std::fs::read(path)?;
    let text = decode(&bytes);
    let table = text
        .parse()
        .map_err(|error| anyhow!(describe_syntax_error(&text, &error)))?;
    let mut table = with_plain_keys(table)?;
    match table.remove("version") {
        None | Some(Value::Integer(FORMAT_VERSION)) => Ok(table),
        Some(other) => {
            let written = other.as_str().map(|text| format!("{text:?}"));
            let written = written
                .or(other.as_integer().map(|number| number.to_string()))
                .unwrap_or_default();
            bail!(describe_wrong_version(
                &written,
                other.type_str(),
                FORMAT_VERSION
            ))
        }
    }
}

/// Keys may be written in any case, and with the dashes of their flags.
fn with_plain_keys(table: Table) -> anyhow::Result<Table> {
    let mut plain = Table::new();
    for (key, value) in table {
        let value = match value {
            Value::Table(inner) => with_plain_keys(inner)?.into(),
            Value::Array(items) => {
                let mut plain_items = Vec::new();
                for item in items {
                    plain_items.push(match item {
                        Value::Table(inner) => with_plain_keys(inner)?.into(),
                        other => other,
                    });
                }
                Value::Array(plain_items)
            }
            Value::String(name) if normalize_name(&key) == "clip" => normalize_name(&name).into(),
            other => other,
        };
        ensure!(
            plain.insert(normalize_name(&key), value).is_none(),
            "`{key}` is set twice"
        );
    }
    Ok(plain)
}
