//! The shapes of the outputs that have no public type with a schema of its own.

#![expect(dead_code, reason = "only their schemas are used")]

use std::collections::BTreeMap;

use envbuild_engine::Checked;
use envbuild_gate::Disagreements;
use envbuild_keys::{Audit, Moved, Pins};
use envbuild_model::record::{Cause, Status};
use schemars::JsonSchema;

#[derive(JsonSchema)]
pub struct Audited {
    #[serde(flatten)]
    audit: Audit,
    pins: Pins,
}

#[derive(JsonSchema)]
pub struct Line<T> {
    batch: Stamp,
    #[serde(flatten)]
    answer: Answer<T>,
}

/// Ties a line to its row and to the command that wrote it.
#[derive(JsonSchema)]
struct Stamp {
    format: u32,
    command: String,
    row: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    columns: Option<String>,
}

#[derive(JsonSchema)]
#[serde(untagged)]
enum Answer<T> {
    Finished(T),
    /// The row ended in an error.
    Stopped {
        instance_id: Option<String>,
        repo: Option<String>,
        commit: Option<String>,
        #[serde(flatten)]
        stop: Stop,
        cause: Option<Cause>,
        seconds: f64,
    },
}

#[derive(JsonSchema)]
pub struct Stop {
    status: Status,
    reason: String,
    /// The next step.
    hint: Option<String>,
}

#[derive(JsonSchema)]
pub struct Summary {
    out: String,
    rows: usize,
    /// The rows that an earlier run had finished.
    kept: usize,
    /// How many rows came to each word, such as `ready`.
    statuses: BTreeMap<String, usize>,
    /// Commonest first.
    causes: Vec<Group>,
    /// The rows that no shard of a merge has.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    missing: Vec<String>,
    seconds: f64,
    /// Under `gate --reports`.
    #[serde(skip_serializing_if = "Option::is_none")]
    official: Option<Disagreements>,
}

#[derive(JsonSchema)]
struct Group {
    status: String,
    cause: Option<String>,
    rows: usize,
    examples: Vec<String>,
}

#[derive(JsonSchema)]
pub struct Rate {
    pins: Pins,
    total: usize,
    /// The rows whose tests collect and run.
    stand_up: usize,
    stand_up_rate: f64,
    /// Those of them whose interpreter and packages fit the commit too.
    ready: usize,
    rows: Vec<CheckedRow>,
}

#[derive(JsonSchema)]
#[serde(untagged)]
enum CheckedRow {
    Checked {
        instance_id: String,
        #[serde(flatten)]
        checked: Box<Checked>,
    },
    Unchecked {
        instance_id: String,
        status: Status,
        reason: String,
    },
}

#[derive(JsonSchema)]
pub struct Diagnosis {
    /// Whether every required check holds.
    ok: bool,
    checks: Vec<Check>,
}

#[derive(JsonSchema)]
struct Check {
    name: String,
    ok: bool,
    /// Whether envbuild is of no use while this fails.
    required: bool,
    detail: String,
    /// The step that mends it.
    hint: Option<String>,
}

#[derive(JsonSchema)]
pub struct Log {
    id: String,
    log: String,
}

#[derive(JsonSchema)]
pub struct Drift {
    snapshot: String,
    moved: Vec<Moved>,
}

#[derive(JsonSchema)]
#[serde(untagged)]
pub enum Exported {
    File {
        id: String,
        out: String,
    },
    Image {
        name: String,
        /// The manifest's.
        digest: String,
        /// The name under which the image that had this tag stays.
        previous: Option<String>,
        layers: Vec<String>,
        /// How many of the layers the destination lacked.
        layers_sent: usize,
        bytes: u64,
        sentinel: Box<Sentinel>,
    },
}

/// What an image was made for.
#[derive(JsonSchema)]
pub struct Sentinel {
    instance_id: Option<String>,
    commit: String,
    id: String,
    lock: String,
    base: String,
    envbuild: String,
}

#[derive(JsonSchema)]
pub struct Admission {
    format: u32,
    images: Vec<Admitted>,
    refused: Vec<Refused>,
}

#[derive(JsonSchema)]
struct Admitted {
    /// `REPOSITORY@DIGEST`.
    image: String,
    instance_id: String,
    commit: String,
    lock: String,
}

#[derive(JsonSchema)]
struct Refused {
    instance_id: String,
    reason: String,
}

/// Sizes are bytes on disk.
#[derive(JsonSchema)]
pub struct Collected {
    dry_run: bool,
    budget: Option<u64>,
    before: u64,
    after: u64,
    swept: usize,
    in_use: usize,
    evicted: Vec<Evicted>,
}

#[derive(JsonSchema)]
struct Evicted {
    path: String,
    bytes: u64,
}

#[derive(JsonSchema)]
pub struct Job {
    job: String,
    /// The command to run once the job has ended.
    merge: String,
}
