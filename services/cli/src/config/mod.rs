//! Merges the three sources of settings: flags beat `THRONG_*` variables, which beat the config
//! file.

mod origins;
mod rules;

use crate::api_flags::ApiFlags;
use crate::args::Cli;
use anyhow::{Context, anyhow, bail, ensure};
use clap::error::{ContextKind, ContextValue};
use clap::{Arg, Args, CommandFactory, FromArgMatches};
pub(crate) use origins::Origins;
use origins::{BadValue, ConfigFile, variable_name};
use rules::RULE_TABLES;
pub(crate) use rules::{differences, has_rule_tables, overridden};
use std::path::{Path, PathBuf};

use throng_movement::Rules;
use toml::{Table, Value};

/// Parses this process's arguments, variables and config file.
pub(crate) fn parse() -> anyhow::Result<(Cli, Rules, Origins)> {
    let mut command = command_with_variables();
    // A first, lenient pass finds the config file, whose values become defaults for the second.
    let early = command.clone().ignore_errors(true).get_matches();
    let path = early.get_one::<PathBuf>("config").map(PathBuf::as_path);
    let mut table = Table::new();
    if let Some(path) = path {
        let name = || format!("the config file {}", path.display());
        table = crate::toml_file::read(path).with_context(name)?;
        command = with_file_defaults(command, &table).with_context(name)?;
    }
    let file = path.map(|path| ConfigFile {
        path,
        table: &table,
    });
    let matches = command.try_get_matches().map_err(|error| {
        let command = early.subcommand_name().unwrap_or_default();
        locate_bad_value(&error, command, file.as_ref())
            .unwrap_or_else(|| without_credentials(error).exit())
    })?;
    let origins = Origins::new(&matches, file.as_ref());
    Ok((
        Cli::from_arg_matches(&matches)?,
        rules::read(table, path)?,
        origins,
    ))
}

/// Reads the rules again, from the config file as it is now.
pub(crate) fn reread_rules(path: &Path) -> anyhow::Result<Rules> {
    let name = || format!("the config file {}", path.display());
    let table = crate::toml_file::read(path).with_context(name)?;
    with_file_defaults(command_with_variables(), &table).with_context(name)?;
    rules::read(table, Some(path))
}

/// clap quotes an argument that it did not expect, which may be a URL whose flag was forgotten.
fn without_credentials(mut error: clap::Error) -> clap::Error {
    for kind in [ContextKind::InvalidArg, ContextKind::InvalidSubcommand] {
        if let Some(ContextValue::String(text)) = error.get(kind)
            && let Some((_, host)) = text.rsplit_once('@')
        {
            error.insert(kind, ContextValue::String(format!("...@{host}")));
        }
    }
    error
}

/// Names the variable or config key that holds a bad value. clap blames a flag wherever the value
/// came from, so this parses again with one more source each time. Returns `None` if the fault is
/// on the command line.
fn locate_bad_value(
    error: &clap::Error,
    command: &str,
    file: Option<&ConfigFile>,
) -> Option<anyhow::Error> {
    let bad = BadValue::of(error)?;
    if BadValue::given_to(Cli::command()).is_some() {
        return None;
    }
    if let Some(BadValue { id, complaint }) = BadValue::given_to(command_with_variables()) {
        return Some(anyhow!(
            "{}, which sets --{}, {complaint}",
            variable_name(&id),
            id.replace('_', "-")
        ));
    }
    Some(anyhow!(
        "{} {}",
        file?.origin(command, &bad.id)?,
        bad.complaint
    ))
}

fn command_with_variables() -> clap::Command {
    Cli::command()
        .mut_args(with_variable)
        .mut_subcommands(|command| command.mut_args(with_variable))
        .mut_subcommand("level", |level| mut_api_flags(level, with_variable))
}

/// Changes the flags by which the subcommands of `throng level` reach a director. Their other flags
/// are no settings.
fn mut_api_flags(level: clap::Command, change: impl Fn(Arg) -> Arg) -> clap::Command {
    let api_flags = ApiFlags::augment_args(clap::Command::new("api"));
    let change_if_of_api = |arg: Arg| {
        if has_setting(&api_flags, arg.get_id().as_str()) {
            change(arg)
        } else {
            arg
        }
    };
    level.mut_subcommands(|inner| inner.mut_args(change_if_of_api))
}

fn with_variable(arg: Arg) -> Arg {
    let name = variable_name(arg.get_id().as_str());
    // Compose and Kubernetes can leave a variable empty more easily than unset.
    if arg.is_positional() || std::env::var_os(&name).is_some_and(|value| value.is_empty()) {
        return arg;
    }
    // Help must not show the values: a Redis URL may hold a password.
    arg.env(name).hide_env_values(true)
}

fn has_setting(command: &clap::Command, key: &str) -> bool {
    key != "config" && command.get_arguments().any(|arg| arg.get_id() == key)
}

/// Makes the file's values the flags' defaults. A command's own table beats the top level.
fn with_file_defaults(mut command: clap::Command, file: &Table) -> anyhow::Result<clap::Command> {
    let (tables, shared): (Vec<_>, Vec<_>) = file.iter().partition(|(_, value)| value.is_table());
    for (key, value) in shared {
        let is_known = has_setting(&command, key)
            || command
                .get_subcommands()
                .any(|inner| has_setting(inner, key));
        ensure!(is_known, "`{key}` is not a setting of any command");
        let text = flag_text(key, value)?;
        command = with_default(command, key, &text)
            .mut_subcommands(|inner| with_default(inner, key, &text))
            .mut_subcommand("level", |level| {
                mut_api_flags(level, |arg| arg_with_default(arg, key, &text))
            });
    }
    for (name, table) in tables
        .into_iter()
        .filter(|(name, _)| !RULE_TABLES.contains(&name.as_str()))
    {
        let name = name.replace('_', "-");
        let inner = command
            .find_subcommand(&name)
            .with_context(|| format!("[{name}] is neither a command nor one of {RULE_TABLES:?}"))?;
        let mut inner = inner.clone();
        for (key, value) in table.as_table().into_iter().flatten() {
            ensure!(
                !has_setting(&command, key),
                "`{key}` belongs at the top of the file, not in [{name}]"
            );
            ensure!(
                has_setting(&inner, key),
                "`{key}` is not a setting of `throng {name}`"
            );
            inner = with_default(inner, key, &flag_text(key, value)?);
        }
        command = command.mut_subcommand(name, |_| inner);
    }
    Ok(command)
}

fn with_default(command: clap::Command, key: &str, text: &str) -> clap::Command {
    command.mut_args(|arg| arg_with_default(arg, key, text))
}

fn arg_with_default(arg: Arg, key: &str, text: &str) -> Arg {
    if arg.get_id() != key {
        return arg;
    }
    // Help must not show the value, and shows none for a switch.
    let takes_value = arg.get_action().takes_values();
    arg.default_value(text.to_owned())
        .hide_default_value(takes_value)
        .required(false)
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
