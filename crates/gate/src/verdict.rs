//! One line of the gate's results.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use envbuild_model::outcome::Outcome;
use envbuild_model::{Error, Fault};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Prediction;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Verdict {
    pub instance_id: String,
    pub resolved: bool,
    /// Why not, whenever it is not resolved.
    pub reason: Option<String>,
    /// The kind of `reason`, for grouping.
    pub cause: Option<Cause>,
    /// Whether `reason` lies with the environment or the machine, and so says nothing about the patch.
    #[serde(default)]
    pub environment_fault: bool,
    /// The id of the record, or the image or prefix.
    pub environment: Option<String>,
    /// Whose prediction was graded. Absent for a gold patch.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model_name_or_path: Option<String>,
    /// The command that applied the patch.
    pub applied_with: Option<String>,
    /// Whether the project was built again with the patch.
    #[serde(default)]
    pub rebuilt: bool,
    /// What the patched project requires and the environment does not have.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lacking: Vec<String>,
    /// Exact ids, over all the tests that ran.
    pub fail_to_pass: Vec<String>,
    pub pass_to_pass: Vec<String>,
    #[serde(default)]
    pub pass_to_fail: Vec<String>,
    /// The tests that differ between the two runs with the patch.
    pub unstable: Vec<String>,
    /// The list that was derived for a row without one.
    #[serde(rename = "FAIL_TO_PASS", default, skip_serializing_if = "Option::is_none")]
    pub derived_fail_to_pass: Option<Vec<String>>,
    #[serde(rename = "PASS_TO_PASS", default, skip_serializing_if = "Option::is_none")]
    pub derived_pass_to_pass: Option<Vec<String>>,
    /// The listed tests that do not pass with the patch, as the row spells them.
    #[serde(default)]
    pub unmet: BTreeMap<String, Status>,
    /// One line of why, for each test or file that does not pass or collect with the patch.
    #[serde(default)]
    pub failures: BTreeMap<String, String>,
    /// The files of a prediction that can change what a test run reports.
    #[serde(default)]
    pub flags: Vec<String>,
    #[serde(default)]
    pub notes: Vec<String>,
    #[serde(default)]
    pub tests: BTreeMap<String, Seen>,
    #[serde(default)]
    pub seconds: f64,
}

/// One test in both states.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Seen {
    pub before: Status,
    pub after: Status,
}

/// Mildest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Skipped,
    Passed,
    /// No test of that name ran.
    Missing,
    /// It differs between the two runs with the patch.
    Unstable,
    Errored,
    Failed,
    /// It failed for want of the internet.
    Network,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub enum Cause {
    #[serde(rename = "bad input")]
    MalformedRow,
    #[serde(rename = "infrastructure")]
    Infrastructure,
    #[serde(rename = "no environment")]
    NoEnvironment,
    #[serde(rename = "the test patch does not apply")]
    TestPatchDoesNotApply,
    #[serde(rename = "no patch")]
    EmptyPatch,
    #[serde(rename = "the patch does not apply")]
    PatchDoesNotApply,
    #[serde(rename = "the patch does not build")]
    PatchDoesNotBuild,
    #[serde(rename = "needs a dependency")]
    NeedsDependency,
    #[serde(rename = "timeout")]
    Timeout,
    #[serde(rename = "a limit was reached")]
    Limit,
    #[serde(rename = "no summary")]
    NoSummary,
    #[serde(rename = "needs the internet")]
    NeedsNetwork,
    #[serde(rename = "tests fail")]
    TestsFail,
    #[serde(rename = "tests are missing")]
    TestsMissing,
    #[serde(rename = "tests are skipped")]
    TestsSkipped,
    #[serde(rename = "tests are unstable")]
    Unstable,
    #[serde(rename = "passes without the patch")]
    PassesWithoutPatch,
}

/// Why a patch is not resolved.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Rejection {
    pub cause: Cause,
    pub reason: String,
}

impl Cause {
    pub(crate) fn because(self, reason: impl Into<String>) -> Rejection {
        Rejection { cause: self, reason: reason.into() }
    }
}

impl From<Error> for Rejection {
    fn from(error: Error) -> Self {
        let cause = match error.fault {
            Fault::Input => Cause::MalformedRow,
            Fault::Build => Cause::NoEnvironment,
            Fault::Infrastructure => Cause::Infrastructure,
        };
        cause.because(error.to_string().replace('\n', "; "))
    }
}

impl Verdict {
    /// The line of a row whose environment could not be provisioned.
    pub fn without_environment(instance_id: &str, prediction: Option<&Prediction>, error: Error) -> Self {
        let model_name_or_path = prediction.map(|prediction| prediction.model.clone());
        let mut verdict = Self { instance_id: instance_id.to_owned(), model_name_or_path, ..Self::default() };
        verdict.close(Err(error.into()));
        verdict
    }

    /// The verdict, unless it says nothing about the patch and the row is worth another try.
    pub fn settled(self) -> Result<Self, Error> {
        let Some(fault) = self.error() else { return Ok(self) };
        Err(Error { fault, cause: self.reason.unwrap_or_default(), hint: None })
    }

    /// Whose fault it is that the row was not judged at all.
    pub(crate) fn error(&self) -> Option<Fault> {
        match self.cause? {
            Cause::MalformedRow => Some(Fault::Input),
            Cause::Infrastructure => Some(Fault::Infrastructure),
            _ => None,
        }
    }

    pub(crate) fn close(&mut self, outcome: Result<(), Rejection>) {
        self.resolved = outcome.is_ok();
        (self.cause, self.reason) = outcome.err().map(|rejection| (rejection.cause, rejection.reason)).unzip();
        self.environment_fault |=
            matches!(self.cause, Some(Cause::Infrastructure | Cause::NoEnvironment | Cause::NeedsDependency));
    }
}

impl From<Outcome> for Status {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Passed => Self::Passed,
            Outcome::Failed => Self::Failed,
            Outcome::Errored => Self::Errored,
            Outcome::Skipped => Self::Skipped,
            Outcome::Network => Self::Network,
        }
    }
}

impl Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}
