//! What a finding quotes, and what it suggests.

use jiff::Timestamp;
use serde::Serialize;

use super::{Amounts, Name};

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Evidence {
    pub text: String,
    /// A file's name, `api` or `log`; none for schedwatch's own arithmetic.
    pub source: Option<Name>,
    pub line: Option<u64>,
    pub time: Option<Timestamp>,
}

impl Evidence {
    pub fn derived(text: impl Into<String>) -> Self {
        Self { text: text.into(), source: None, line: None, time: None }
    }

    pub fn quoted(text: &str, source: &Name, time: Option<Timestamp>) -> Self {
        Self { text: super::words::clipped(text, 600), source: Some(source.clone()), line: None, time }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Fix {
    pub text: String,
    /// What the person types.
    pub setting: Option<String>,
    /// Runs as printed. schedwatch never runs it.
    pub command: Option<String>,
    /// It would cut the request so far that the job could hardly work. Only the JSON report shows it.
    #[serde(skip)]
    pub is_drastic: bool,
    /// The largest effective request that fits now.
    pub lower_to: Option<Amounts>,
}

impl Fix {
    pub fn with_command(self, command: Option<String>) -> Self {
        Self { command, ..self }
    }

    pub fn advice(text: impl Into<String>) -> Self {
        Self { text: text.into(), setting: None, command: None, is_drastic: false, lower_to: None }
    }

    pub fn setting(text: impl Into<String>, setting: impl Into<String>) -> Self {
        Self { setting: Some(setting.into()), ..Self::advice(text) }
    }
}
