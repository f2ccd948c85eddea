//! One line of an output.

use std::time::Duration;

use envbuild_model::record::{Cause, Status};
use envbuild_model::{Error, Fault};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::output::brief;
use crate::rows::{self, Row};

pub const FORMAT: u32 = 1;

/// Ties a line to its row and to the command that wrote it.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Stamp {
    pub format: u32,
    /// The release that wrote the line.
    pub envbuild: Option<String>,
    pub command: String,
    /// Names the row by what it asks for.
    pub row: String,
    /// A hash of the row's further columns.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub columns: Option<String>,
}

/// A line as it is written.
#[derive(Serialize, JsonSchema)]
pub struct Stamped<'a, T> {
    pub batch: Stamp,
    #[serde(flatten)]
    pub answer: Answer<'a, T>,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Answer<'a, T> {
    Finished(T),
    Stopped(Failure<'a>),
}

/// How every line starts, which tells a torn one from someone else's text.
pub const OPENING: &[u8] = br#"{"batch":{"#;

/// The little of a line that stays in memory.
#[derive(Deserialize)]
pub struct Line {
    pub batch: Stamp,
    instance_id: Option<String>,
    repo: Option<String>,
    commit: Option<String>,
    status: Option<String>,
    resolved: Option<bool>,
    pub cause: Option<String>,
    pub reason: Option<String>,
    pub seconds: Option<f64>,
}

impl Line {
    pub fn parse(json: &[u8]) -> serde_json::Result<Self> {
        let line: Self = serde_json::from_slice(json)?;
        Ok(Self { reason: line.reason.as_deref().map(|reason| brief(reason, 160)), ..line })
    }

    /// What the row came to, in a word.
    pub fn word(&self) -> &str {
        match (self.status.as_deref(), self.resolved) {
            (Some("error"), _) | (None, None) => "error",
            (_, Some(true)) => "resolved",
            (_, Some(false)) => "unresolved",
            (Some(status), None) => status,
        }
    }

    pub fn is_good(&self) -> bool {
        matches!(self.word(), "ready" | "resolved")
    }

    /// An error says nothing about the commit, so its row is tried again.
    pub fn is_final(&self) -> bool {
        self.word() != "error"
    }

    /// The row, as a person would call it.
    pub fn name(&self) -> String {
        let [repo, commit] = [&self.repo, &self.commit].map(|text| text.as_deref().unwrap_or_default());
        rows::name(self.instance_id.as_deref(), repo, commit)
    }
}

/// The line of a row that ended in an error.
#[derive(Serialize, JsonSchema)]
pub struct Failure<'a> {
    instance_id: Option<&'a str>,
    repo: Option<String>,
    commit: Option<&'a str>,
    status: Status,
    reason: String,
    hint: Option<String>,
    cause: Option<Cause>,
    seconds: f64,
    #[serde(flatten)]
    #[schemars(skip)]
    further: Value,
}

impl<'a> Failure<'a> {
    pub fn new(row: &'a Row, error: Error, took: Duration, further: Value) -> Self {
        let (status, cause) = match error.fault {
            _ if envbuild_engine::is_overtime(&error) => (Status::Failed, Some(Cause::Limit)),
            Fault::Build => (Status::Failed, None),
            Fault::Input => (Status::Error, Some(Cause::Input)),
            Fault::Infrastructure => (Status::Error, Some(Cause::Infrastructure)),
        };
        let given = |text: &'a String| Some(text.as_str()).filter(|text| !text.is_empty());
        Self {
            instance_id: row.instance_id.as_deref(),
            repo: given(&row.repo).map(envbuild_checkout::redact),
            commit: given(&row.base_commit),
            status,
            reason: error.cause,
            hint: error.hint,
            cause,
            seconds: super::seconds(took),
            further,
        }
    }
}
