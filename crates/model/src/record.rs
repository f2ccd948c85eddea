//! What one request for an environment came to.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::plan::{Citation, Python};
use crate::repair::Repair;
use crate::{Date, Name};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Record {
    pub format: u32,
    /// The release of envbuild that wrote it.
    pub envbuild: String,
    pub id: String,
    pub instance_id: Option<String>,
    /// The repository as it was asked for, without credentials.
    pub repo: String,
    pub commit: String,
    pub as_of: Date,
    pub built_at: Date,
    pub status: Status,
    /// Why not, whenever the status is not ready.
    pub reason: Option<String>,
    /// The kind of `reason`, for grouping.
    pub cause: Option<Cause>,
    pub backend: Backend,
    pub probe: Depth,
    pub spec: Option<String>,
    pub python: Python,
    pub evidence: Vec<Citation>,
    /// Every Python distribution that is installed.
    pub packages: BTreeMap<Name, String>,
    /// The distributions among `packages` that are the checkout's own.
    pub projects: Vec<Name>,
    pub probes: Probes,
    pub tests: Counts,
    /// The tests that failed and the files that did not collect, each with one line of why.
    pub failures: BTreeMap<String, String>,
    /// How many tests skipped for each reason.
    pub skips: BTreeMap<String, usize>,
    pub repairs: Vec<Repair>,
    /// Conflicts and failures that a spec's own recipe causes.
    pub inherited: Vec<String>,
    /// Whatever else a user of the environment should know.
    pub notes: Vec<String>,
    /// The SHA-256 of the lock's text, where there is a lock.
    pub lock: Option<String>,
    /// The snapshot of the ledger that was at hand.
    pub ledger: Option<String>,
    /// The key that was replayed. Such a record is never scored.
    pub from_key: Option<String>,
    pub cores: usize,
    /// Seconds in each stage.
    pub stages: BTreeMap<String, f64>,
    pub seconds: f64,
}

impl Record {
    pub const FORMAT: u32 = 1;
}

/// Defines an enum that is written, shown and parsed as the given words.
macro_rules! words {
    ($(#[$doc:meta])* $name:ident { $($(#[$about:meta])* $variant:ident = $word:literal,)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
        pub enum $name { $($(#[$about])* #[serde(rename = $word)] $variant,)+ }

        impl $name {
            pub const WORDS: &[&str] = &[$($word),+];
        }

        impl Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(match self { $(Self::$variant => $word,)+ })
            }
        }

        impl std::str::FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                match text {
                    $($word => Ok(Self::$variant),)+
                    _ => Err(format!("`{text}` is not one of {}", Self::WORDS.join(", "))),
                }
            }
        }
    };
}

words! {
    /// Best first.
    Status {
        Ready = "ready",
        Degraded = "degraded",
        Failed = "failed",
        Error = "error",
    }
}

words! {
    Backend {
        Docker = "docker",
        Sandbox = "sandbox",
    }
}

words! {
    /// How far an environment is proved.
    Depth {
        Collect = "collect",
        Smoke = "smoke",
        Suite = "suite",
    }
}

words! {
    /// The kind of reason for which an environment is not ready.
    Cause {
        NeedsGpu = "needs a GPU",
        NeedsCredentials = "needs credentials",
        NeedsInternet = "needs the internet",
        DependencyGone = "a dependency is gone from the index",
        BrokenCommit = "the commit itself is broken",
        ExpiredCertificate = "a bundled certificate has expired",
        NoTests = "no tests",
        Interpreter = "no interpreter or system package",
        Conflict = "requirements conflict",
        DependencyBuild = "a dependency does not build",
        ProjectBuild = "the project does not build",
        Import = "the project does not import",
        Collect = "tests do not collect",
        Run = "tests fail",
        Limit = "a limit was reached",
        Input = "bad input",
        Infrastructure = "infrastructure",
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Probes {
    pub interpreter: bool,
    pub dependencies: bool,
    pub project: bool,
    pub collects: bool,
    /// Absent under `--probe collect`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub runs: Option<bool>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Counts {
    pub collected: usize,
    /// Files that did not collect.
    pub errors: usize,
    pub passed: usize,
    pub failed: usize,
    pub skipped: usize,
    pub network: usize,
}
