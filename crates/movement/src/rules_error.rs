//! `RulesError` names a setting whose value is not allowed, and says what would be.

use std::fmt::Display;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{name} is {value}, but must be {expected}")]
pub struct RulesError {
    name: String,
    value: String,
    expected: String,
}

impl RulesError {
    pub(crate) fn new(
        table: &str,
        name: &str,
        value: impl Display,
        expected: impl Display,
    ) -> Self {
        Self {
            name: format!("{table}.{name}"),
            value: value.to_string(),
            expected: expected.to_string(),
        }
    }
}
