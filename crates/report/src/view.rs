//! What the page shows of each kind of result. Fields that it does not show stay out of it.

use std::collections::BTreeMap;

use envbuild_keys::Audit;
use envbuild_model::Date;
use envbuild_model::plan::{Citation, Python};
use envbuild_model::record::{Counts, Probes, Status};
use envbuild_model::repair::Repair;
use serde::{Deserialize, Serialize};

/// How many tests of one list a row names. A gate sees thousands pass in each row.
const MOST_TESTS: usize = 50;

/// A record, the result of `check`, or a row that ended in an error.
#[derive(Serialize, Deserialize)]
pub struct Build {
    pub status: Status,
    pub id: Option<String>,
    repo: Option<String>,
    commit: Option<String>,
    as_of: Option<Date>,
    reason: Option<String>,
    hint: Option<String>,
    cause: Option<String>,
    backend: Option<String>,
    probe: Option<String>,
    pub spec: Option<String>,
    from_key: Option<String>,
    /// Only `check` has it.
    pub stands_up: Option<bool>,
    pub python: Option<Python>,
    probes: Option<Probes>,
    tests: Option<Counts>,
    seconds: Option<f64>,
    #[serde(flatten)]
    lists: Lists,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Lists {
    evidence: Vec<Citation>,
    packages: BTreeMap<String, String>,
    failures: Clipped<(String, String)>,
    skips: BTreeMap<String, usize>,
    repairs: Vec<Mended>,
    inherited: Vec<String>,
    notes: Vec<String>,
    stages: BTreeMap<String, f64>,
}

#[derive(Serialize, Deserialize)]
#[serde(from = "Repair")]
struct Mended {
    rule: String,
    line: String,
    edit: String,
    ledger: Option<String>,
}

impl From<Repair> for Mended {
    fn from(Repair { rule, line, edit, ledger }: Repair) -> Self {
        Self { rule, line, edit: edit.to_string(), ledger }
    }
}

/// A line of `gate`, or a row of it that ended in an error.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Gate {
    resolved: bool,
    pub status: Option<String>,
    reason: Option<String>,
    hint: Option<String>,
    cause: Option<String>,
    environment_fault: bool,
    environment: Option<String>,
    pub model_name_or_path: Option<String>,
    fail_to_pass: Clipped<String>,
    pass_to_pass: Clipped<String>,
    pass_to_fail: Clipped<String>,
    unstable: Clipped<String>,
    unmet: Clipped<(String, String)>,
    failures: Clipped<(String, String)>,
    flags: Vec<String>,
    notes: Vec<String>,
    seconds: Option<f64>,
}

#[derive(Serialize)]
pub struct Compared {
    pub agrees: bool,
    /// Whether the environment was built from a spec, where the result tells.
    #[serde(skip)]
    pub with_spec: Option<bool>,
    #[serde(flatten)]
    pub audit: Audit,
}

/// The start of a long list, and its whole length.
#[derive(Default, Serialize)]
struct Clipped<T> {
    total: usize,
    first: Vec<T>,
}

impl<T> Clipped<T> {
    fn of(all: impl ExactSizeIterator<Item = T>) -> Self {
        Self { total: all.len(), first: all.take(MOST_TESTS).collect() }
    }
}

impl<'de> Deserialize<'de> for Clipped<String> {
    fn deserialize<D: serde::Deserializer<'de>>(list: D) -> Result<Self, D::Error> {
        Vec::deserialize(list).map(|all| Self::of(all.into_iter()))
    }
}

impl<'de> Deserialize<'de> for Clipped<(String, String)> {
    fn deserialize<D: serde::Deserializer<'de>>(map: D) -> Result<Self, D::Error> {
        BTreeMap::deserialize(map).map(|all| Self::of(all.into_iter()))
    }
}
