//! What a test run showed.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How [`TestRun::unfinished`] starts where the run met a limit.
pub const RUN_REACHED: &str = "the run reached";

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
    /// How many files the collected tests stand in.
    #[serde(default)]
    pub files: usize,
    /// Files that skipped themselves whole at collection, each with its reason.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub skipped_files: BTreeMap<String, String>,
    /// Ids that were asked for and name no collected test.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unknown: Vec<String>,
    /// How many tests of a sample were left out to keep to its time budget.
    #[serde(default)]
    pub over_budget: usize,
}
