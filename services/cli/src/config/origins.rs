//! Tracks which variable or config key set each flag, so that an error can point there.

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::parser::ValueSource;
use clap::{ArgMatches, Command};
use std::error::Error;
use std::path::Path;
use toml::Table;

/// The variable of the flag `id`: `THRONG_TICK_RATE` for `tick_rate`.
pub(super) fn variable_name(id: &str) -> String {
    format!("THRONG_{}", id.to_uppercase())
}

/// Each flag, such as `--tick-rate`, with the variable or the key that set it.
pub(crate) struct Origins(Vec<(String, String)>);

pub(super) struct ConfigFile<'a> {
    pub(super) path: &'a Path,
    pub(super) table: &'a Table,
}

impl ConfigFile<'_> {
    /// The key that gives `command` the setting `id`, if there is one.
    pub(super) fn origin(&self, command: &str, id: &str) -> Option<String> {
        let key = if self
            .table
            .get(command)
            .is_some_and(|table| table.get(id).is_some())
        {
            format!("{command}.{id}")
        } else {
            self.table
                .get(id)
                .filter(|value| !value.is_table())
                .map(|_| id.to_owned())?
        };
        Some(format!("the config file {}: `{key}`", self.path.display()))
    }
}

impl Origins {
    pub(super) fn new(matches: &ArgMatches, file: Option<&ConfigFile>) -> Self {
        let mut origins = Vec::new();
        let Some((command, matches)) = matches.subcommand() else {
            return Self(origins);
        };
        for id in matches.ids().map(|id| id.as_str()) {
            let origin = match matches.value_source(id) {
                Some(ValueSource::EnvVariable) => Some(variable_name(id)),
                Some(ValueSource::DefaultValue) => file.and_then(|file| file.origin(command, id)),
                _ => None,
            };
            if let Some(origin) = origin {
                origins.push((format!("--{}", id.replace('_', "-")), origin));
            }
        }
        Self(origins)
    }

    /// Adds to `error` the variable or key that set the first flag it names. Commands name only the
    /// flag of a setting that they refuse.
    pub(crate) fn explain(&self, error: anyhow::Error) -> anyhow::Error {
        let message = format!("{error:#}");
        let mut words =
            message.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '-');
        let flag = words.find(|word| word.starts_with("--"));
        match self
            .0
            .iter()
            .find(|(other, _)| Some(other.as_str()) == flag)
        {
            Some((_, origin)) => error.context(origin.clone()),
            None => error,
        }
    }
}

/// A value that its flag's parser refused.
pub(super) struct BadValue {
    /// Such as `log_format`.
    pub(super) id: String,
    /// Such as `is "", but must be text or json`.
    pub(super) complaint: String,
}

impl BadValue {
    pub(super) fn of(error: &clap::Error) -> Option<Self> {
        if !matches!(
            error.kind(),
            ErrorKind::InvalidValue | ErrorKind::ValueValidation
        ) {
            return None;
        }
        let usage = error.get(ContextKind::InvalidArg)?.to_string();
        let id = usage
            .strip_prefix("--")?
            .split(' ')
            .next()?
            .replace('-', "_");
        let value = error.get(ContextKind::InvalidValue)?.to_string();
        let complaint = match (error.source(), error.get(ContextKind::ValidValue)) {
            (Some(cause), _) => format!("is {value:?}: {cause}"),
            (None, Some(ContextValue::Strings(valid))) if !valid.is_empty() => {
                format!("is {value:?}, but must be {}", valid.join(" or "))
            }
            (None, _) => format!("cannot be {value:?}"),
        };
        Some(Self { id, complaint })
    }

    /// The bad value, if any, that `command` finds in this process's arguments.
    pub(super) fn given_to(command: Command) -> Option<Self> {
        Self::of(&command.try_get_matches().err()?)
    }
}
