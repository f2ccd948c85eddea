//! What goes into the container: the harness, and what it is asked to do.

use std::fs;
use std::path::Path;

use envbuild_model::plan::{Service, Setup};
use envbuild_model::record::Depth;
use envbuild_model::{Context, Result, TESTBED};
use serde_json::json;

/// Where the harness is mounted.
pub const HARNESS: &str = "/opt/envbuild";
/// Where the folder that [`Request::write`] filled is mounted.
pub const DIR_IN: &str = "/envbuild/in";
/// Where the folder for [`crate::observe`] is mounted, writable.
pub const DIR_OUT: &str = "/envbuild/out";

const REQUEST: &str = "request.json";
pub(crate) const EVENTS: &str = "events.jsonl";

macro_rules! harness {
    ($($path:literal,)+) => { &[$(($path, include_str!(concat!("../harness/", $path)))),+] };
}

/// The harness: each file's path under [`HARNESS`], and its text. Some stand in subfolders.
pub const FILES: &[(&str, &str)] = harness![
    "_envbuild/__init__.py",
    "_envbuild/discovery.py",
    "_envbuild/distributions.py",
    "_envbuild/django_runner.py",
    "_envbuild/events.py",
    "_envbuild/frameworks.py",
    "_envbuild/imports.py",
    "_envbuild/locate.py",
    "_envbuild/patching.py",
    "_envbuild/pytest_plugin.py",
    "_envbuild/pytest_runner.py",
    "_envbuild/results.py",
    "_envbuild/selection.py",
    "_envbuild/services.py",
    "_envbuild/session.py",
    "_envbuild/suites.py",
    "_envbuild/supervisor.py",
    "_envbuild/sympy_runner.py",
    "_envbuild/tracebacks.py",
    "_envbuild/worker.py",
    "loopback_httpbin.py",
    "probe.py",
    "serve.py",
];

/// Which tests to run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mode {
    /// None: collect only.
    Collect,
    /// A fixed sample, spread over the files.
    Smoke,
    /// That sample, or none if a file does not collect.
    Trial,
    Suite,
    /// Those with these exact ids or aliases, or in these files, folders, modules or classes.
    Ids(Vec<String>),
}

impl Mode {
    /// How far a run in this mode proves an environment.
    pub fn depth(&self) -> Depth {
        match self {
            Self::Collect => Depth::Collect,
            Self::Smoke | Self::Trial => Depth::Smoke,
            Self::Suite | Self::Ids(_) => Depth::Suite,
        }
    }
}

impl From<Depth> for Mode {
    fn from(depth: Depth) -> Self {
        match depth {
            Depth::Collect => Self::Collect,
            Depth::Smoke => Self::Smoke,
            Depth::Suite => Self::Suite,
        }
    }
}

/// One run of the harness. It starts the setup's services itself; the setup's variables are the caller's to set.
#[derive(Clone, Debug)]
pub struct Request<'a> {
    pub setup: &'a Setup,
    pub mode: Mode,
    /// Whether to observe the interpreter, the installed distributions and the projects' imports too.
    pub inspect: bool,
}

impl Request<'_> {
    pub fn write(&self, dir_in: &Path) -> Result<()> {
        let (mode, ids, test_seconds) = match &self.mode {
            Mode::Collect => ("collect", &[][..], 60),
            Mode::Smoke | Mode::Trial => ("smoke", &[][..], 60),
            Mode::Suite => ("suite", &[][..], 300),
            Mode::Ids(ids) => ("ids", &ids[..], 300),
        };
        let request = json!({
            "root": TESTBED,
            "mode": mode,
            "trial": self.mode == Mode::Trial,
            "ids": ids,
            "inspect": self.inspect,
            "projects": self.setup.projects,
            "services": self.setup.services,
            "tests": self.setup.tests,
            "limits": { "sample": 100, "sample_seconds": 120, "test_seconds": test_seconds, "silent_seconds": 300 },
        });
        let path = dir_in.join(REQUEST);
        fs::write(&path, request.to_string()).doing(|| format!("write {}", path.display()))
    }
}

/// Runs the request under the `python` on `PATH`. Exits 0 when tests were collected and none failed.
pub fn command() -> Vec<String> {
    let (request, events) = (format!("{DIR_IN}/{REQUEST}"), format!("{DIR_OUT}/{EVENTS}"));
    vec!["python".into(), format!("{HARNESS}/probe.py"), request, events]
}

/// A command that starts the services, waits until they answer and then becomes `argv`. It needs [`FILES`] mounted.
pub fn with_services(services: &[Service], argv: Vec<String>) -> Vec<String> {
    if services.is_empty() {
        return argv;
    }
    ["python".into(), format!("{HARNESS}/serve.py"), json!(services).to_string()].into_iter().chain(argv).collect()
}
