//! What a test run showed.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// An expected failure counts as passed.
    Passed,
    Failed,
    /// Its set-up or tear-down failed.
    Errored,
    Skipped,
    /// It failed for want of the internet.
    Network,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TestResult {
    /// The runner's exact id, which `envbuild test` takes.
    pub id: String,
    /// How the official harnesses spell the same test.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub aliases: Vec<String>,
    pub outcome: Outcome,
    pub seconds: f64,
    /// The failure with the end of its traceback, or the reason for the skip.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub message: String,
}

/// A file or module that did not collect.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CollectError {
    pub id: String,
    pub message: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TestRun {
    pub collected: usize,
    pub errors: Vec<CollectError>,
    pub results: Vec<TestResult>,
    /// Why the runner gave no summary, if it gave none. Such a run is never a pass.
    pub unfinished: Option<String>,
}
