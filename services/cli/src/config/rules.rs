//! Reads the movement rules from the config file's tables, which `THRONG_*` variables override.

use anyhow::{Context, anyhow};
use serde_json::json;
use std::collections::BTreeSet;
use std::path::Path;
use throng_movement::Rules;
use toml::{Table, Value};

/// The tables that hold [`Rules`]. Their settings have no flags, and only those of the first two
/// have variables.
pub(super) const RULE_TABLES: [&str; 5] = ["movement", "network", "profiles", "abilities", "clips"];

/// Returns the checked rules. `file` was read from `path`, and is empty if there is no config file.
pub(super) fn read(mut file: Table, path: Option<&Path>) -> anyhow::Result<Rules> {
    file.retain(|key, _| RULE_TABLES.contains(&key));
    let mut merged = file.clone();
    let variables = apply_variables(&mut merged)?;
    let error = match checked(merged) {
        Ok(rules) => return Ok(rules),
        Err(error) => error,
    };
    let message = error.to_string();
    if let Some(path) = path
        && checked(file).is_err_and(|alone| alone.to_string() == message)
    {
        return Err(error.context(format!("the config file {}", path.display())));
    }
    // If the error names no variable's key, some variable has made another setting wrong.
    let is_any_named = variables.iter().any(|(_, key)| message.contains(key));
    let suspects = variables
        .iter()
        .filter(|(_, key)| !is_any_named || message.contains(key));
    Err(error.context(
        suspects
            .map(|(name, _)| name.as_str())
            .collect::<Vec<_>>()
            .join(", "),
    ))
}

/// `rules` with what the variables set. None if there are no such variables.
pub(crate) fn overridden(rules: &Rules) -> anyhow::Result<Option<Rules>> {
    let mut table = Table::try_from(rules)?;
    let applied = apply_variables(&mut table)?;
    (!applied.is_empty()).then(|| checked(table)).transpose()
}

/// Whether the config file says anything of the rules.
pub(crate) fn has_rule_tables(path: &Path) -> anyhow::Result<bool> {
    let file = crate::toml_file::read(path)?;
    Ok(RULE_TABLES.iter().any(|&name| file.contains_key(name)))
}

/// A line for each setting that differs, and for each profile, ability or clip that comes or goes.
pub(crate) fn differences(old: &Rules, new: &Rules) -> anyhow::Result<Vec<String>> {
    let mut lines = Vec::new();
    list_differences(
        "",
        &Table::try_from(old)?,
        &Table::try_from(new)?,
        &mut lines,
    );
    Ok(lines)
}

fn list_differences(prefix: &str, old: &Table, new: &Table, lines: &mut Vec<String>) {
    for key in BTreeSet::from_iter(old.keys().chain(new.keys())) {
        let name = format!("{prefix}{key}");
        match (old.get(key), new.get(key)) {
            (old, new) if old == new => {}
            (Some(Value::Table(old)), Some(Value::Table(new))) => {
                list_differences(&format!("{name}."), old, new, lines);
            }
            (Some(Value::Array(_)), Some(_)) => lines.push(format!("{name}: changed")),
            (Some(old), Some(new)) => {
                lines.push(format!("{name}: from {} to {}", json!(old), json!(new)))
            }
            (Some(_), None) => lines.push(format!("{name}: removed")),
            (None, _) => lines.push(format!("{name}: added")),
        }
    }
}

/// Writes the variables into `file`. Returns the name of each, with the key that it set.
fn apply_variables(file: &mut Table) -> anyhow::Result<Vec<(String, String)>> {
    let mut applied = Vec::new();
    for (name, text) in std::env::vars_os()
        .filter_map(|(name, text)| name.into_string().ok().zip(text.into_string().ok()))
    {
        let setting = name.to_lowercase();
        let Some((table_name, key)) = setting
            .strip_prefix("throng_")
            .and_then(|rest| rest.split_once('_'))
        else {
            continue;
        };
        if RULE_TABLES[..2].contains(&table_name)
            && !text.is_empty()
            && let Value::Table(table) = file.entry(table_name).or_insert(Table::new().into())
        {
            let word = (key == "contact").then(|| text.as_str().into());
            let value = text.trim().parse().ok().or(word);
            let value = value.with_context(|| {
                format!("{name} is {text:?}, which is not a number, true or false")
            })?;
            table.insert(key.to_owned(), value);
            applied.push((name, format!("{table_name}.{key}")));
        }
    }
    Ok(applied)
}

/// Parses and checks the rules. Profiles inherit what they do not set from `[movement]`.
fn checked(mut file: Table) -> anyhow::Result<Rules> {
    let defaults = file
        .get("movement")
        .and_then(Value::as_table)
        .cloned()
        .unwrap_or_default();
    let profiles = file
        .get_mut("profiles")
        .and_then(Value::as_table_mut)
        .into_iter()
        .flatten();
    for profile in profiles.filter_map(|(_, profile)| profile.as_table_mut()) {
        for (key, value) in &defaults {
            profile.entry(key).or_insert(value.clone());
        }
    }
    let rules: Rules = serde_path_to_error::deserialize(Value::Table(file))
        .map_err(|error| anyhow!("`{}`: {}", error.path(), error.inner().message()))?;
    rules.check()?;
    Ok(rules)
}
