//! Layers the three sources of settings: flags over `THRONG_*` variables over the config file.

use crate::args::Cli;
use anyhow::{Context, anyhow, bail, ensure};
use clap::{Arg, CommandFactory, FromArgMatches};
use std::path::{Path, PathBuf};
use throng_movement::{Rules, plain_name};
use toml::{Table, Value};

const FORMAT_VERSION: i64 = 1;
const MAX_FILE_BYTES: u64 = 1 << 20;
/// The tables that hold [`Rules`]. Their settings have no flags, and only those of the first two have variables.
const RULE_TABLES: [&str; 5] = ["movement", "network", "profiles", "abilities", "clips"];

pub(crate) fn parse() -> anyhow::Result<(Cli, Rules)> {
    let mut command = Cli::command().mut_args(with_variable).mut_subcommands(|command| command.mut_args(with_variable));
    let early = command.clone().ignore_errors(true).get_matches();
    let path = early.get_one::<PathBuf>("config");
    let mut file = Table::new();
    if let Some(path) = path {
        let name = || format!("the config file {}", path.display());
        file = read(path).with_context(name)?;
        command = with_file_defaults(command, &file).with_context(name)?;
    }
    let matches = command.try_get_matches().unwrap_or_else(|error| {
        if error.use_stderr() && error.kind() == clap::error::ErrorKind::ValueValidation {
            let file = path.map(|path| format!(" or in {}", path.display())).unwrap_or_default();
            _ = error.print();
            eprintln!("If you did not pass that flag, it is set by its THRONG_* variable{file}.");
            std::process::exit(error.exit_code());
        }
        error.exit()
    });
    Ok((Cli::from_arg_matches(&matches)?, rules(file)?))
}

fn with_variable(arg: Arg) -> Arg {
    let name = format!("THRONG_{}", arg.get_id().as_str().to_uppercase());
    // Compose and Kubernetes can leave a variable empty more easily than unset.
    if arg.is_positional() || std::env::var_os(&name).is_some_and(|value| value.is_empty()) {
        return arg;
    }
    // Help must not show the values: a Redis URL may hold a password.
    arg.env(name).hide_env_values(true)
}

/// A TOML file of version 1, with its keys in lower case.
pub(crate) fn read(path: &Path) -> anyhow::Result<Table> {
    ensure!(std::fs::metadata(path)?.len() <= MAX_FILE_BYTES, "it is over the limit of {MAX_FILE_BYTES} bytes");
    let text = std::fs::read_to_string(path)?;
    // The library's own message would quote the line, which may hold a password.
    let table = text.parse().map_err(|error: toml::de::Error| {
        let before = &text.as_bytes()[..error.span().map_or(0, |span| span.start)];
        anyhow!("line {}: {}", 1 + before.iter().filter(|&&byte| byte == b'\n').count(), error.message())
    })?;
    let mut table = with_plain_keys(table)?;
    match table.remove("version") {
        None | Some(Value::Integer(FORMAT_VERSION)) => Ok(table),
        Some(_) => bail!("its version is not {FORMAT_VERSION}, the only one that this build reads"),
    }
}

/// Keys may be written in any case, and with the dashes of their flags.
fn with_plain_keys(table: Table) -> anyhow::Result<Table> {
    let mut plain = Table::new();
    for (key, value) in table {
        let value = match value {
            Value::Table(inner) => with_plain_keys(inner)?.into(),
            Value::Array(items) => {
                let plain = |item| {
                    if let Value::Table(inner) = item { with_plain_keys(inner).map(Value::from) } else { Ok(item) }
                };
                items.into_iter().map(plain).collect::<anyhow::Result<Vec<_>>>()?.into()
            }
            Value::String(name) if plain_name(&key) == "clip" => plain_name(&name).into(),
            other => other,
        };
        ensure!(plain.insert(plain_name(&key), value).is_none(), "`{key}` is set twice");
    }
    Ok(plain)
}

fn has_setting(command: &clap::Command, key: &str) -> bool {
    key != "config" && command.get_arguments().any(|arg| arg.get_id() == key)
}

/// Makes the file's values the flags' defaults. A command's own table beats the top level.
fn with_file_defaults(mut command: clap::Command, file: &Table) -> anyhow::Result<clap::Command> {
    let (tables, shared): (Vec<_>, Vec<_>) = file.iter().partition(|(_, value)| value.is_table());
    for (key, value) in shared {
        let is_known = has_setting(&command, key) || command.get_subcommands().any(|inner| has_setting(inner, key));
        ensure!(is_known, "`{key}` is not a setting of any command");
        let text = flag_text(key, value)?;
        command = with_default(command, key, &text).mut_subcommands(|inner| with_default(inner, key, &text));
    }
    for (name, table) in tables.into_iter().filter(|(name, _)| !RULE_TABLES.contains(&name.as_str())) {
        let inner = command
            .find_subcommand(name)
            .with_context(|| format!("[{name}] is neither a command nor one of {RULE_TABLES:?}"))?;
        let mut inner = inner.clone();
        for (key, value) in table.as_table().into_iter().flatten() {
            ensure!(!has_setting(&command, key), "`{key}` belongs at the top of the file, not in [{name}]");
            ensure!(has_setting(&inner, key), "`{key}` is not a setting of `throng {name}`");
            inner = with_default(inner, key, &flag_text(key, value)?);
        }
        command = command.mut_subcommand(name, |_| inner);
    }
    Ok(command)
}

fn with_default(command: clap::Command, key: &str, text: &str) -> clap::Command {
    let set = |arg: Arg| arg.default_value(text.to_owned()).hide_default_value(true).required(false);
    command.mut_args(|arg| if arg.get_id() == key { set(arg) } else { arg })
}

fn flag_text(key: &str, value: &Value) -> anyhow::Result<String> {
    match value {
        Value::String(text) => Ok(text.clone()),
        Value::Integer(number) => Ok(number.to_string()),
        Value::Float(number) => Ok(number.to_string()),
        Value::Boolean(truth) => Ok(truth.to_string()),
        other => bail!("`{key}` takes one value, not {}", other.type_str()),
    }
}

fn rules(mut file: Table) -> anyhow::Result<Rules> {
    file.retain(|key, _| RULE_TABLES.contains(&key));
    for (name, text) in
        std::env::vars_os().filter_map(|(name, text)| name.into_string().ok().zip(text.into_string().ok()))
    {
        let setting = name.to_lowercase();
        let Some((table, key)) = setting.strip_prefix("throng_").and_then(|rest| rest.split_once('_')) else {
            continue;
        };
        if RULE_TABLES[..2].contains(&table)
            && let Value::Table(table) = file.entry(table).or_insert(Table::new().into())
        {
            table.insert(
                key.to_owned(),
                text.trim().parse().map_err(|_| anyhow!("{name} is {text:?}, which is not a number, true or false"))?,
            );
        }
    }
    let usual = file.get("movement").and_then(Value::as_table).cloned().unwrap_or_default();
    let profiles = file.get_mut("profiles").and_then(Value::as_table_mut).into_iter().flatten();
    for profile in profiles.filter_map(|(_, profile)| profile.as_table_mut()) {
        usual.iter().for_each(|(key, value)| _ = profile.entry(key).or_insert(value.clone()));
    }
    let rules: Rules =
        file.try_into().map_err(|error| anyhow!("a movement setting is wrong: {}", error.to_string().trim()))?;
    rules.check()?;
    Ok(rules)
}
