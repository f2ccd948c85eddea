//! What to build: decisions, each with what it rests on.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Date, Minor, Name, Origin, Reasoned, Requirement};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Plan {
    pub commit: String,
    pub as_of: Date,
    pub python: Python,
    /// The name of the spec that came first, if any.
    pub spec: Option<String>,
    /// The facts that the decisions rest on.
    pub evidence: Vec<Citation>,
    /// Where sources disagree, and which one won.
    pub conflicts: Vec<String>,
    /// What only the build can tell.
    pub gaps: Vec<Citation>,
    /// Files that could not be read whole, and lines that were dropped.
    pub warnings: Vec<Citation>,
    pub packages: Packages,
    pub setup: Setup,
    /// Other ways to run the tests, best first.
    pub other_tests: Vec<Reasoned<TestCommand>>,
    /// How many files of the checkout look like tests of the everyday suite.
    pub test_files: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Citation {
    pub file: String,
    pub line: u32,
    pub fact: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Python {
    /// What the code can run on at all, as PEP 440 specifiers.
    pub allowed: String,
    /// What the project declared or tested, within `allowed` and released by the date.
    pub bracket: Vec<Minor>,
    pub chosen: Minor,
    /// Why `chosen`, in a few words.
    pub why: String,
    /// What to try next, best first.
    pub alternatives: Vec<Minor>,
    /// The exact version that was built.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
}

/// What to install, before versions are fixed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Packages {
    /// Python distributions, beyond what the projects' own metadata requires.
    pub wants: Vec<Want>,
    /// Limits on a distribution, should anything require it.
    pub constraints: Vec<Reasoned<Requirement>>,
    /// Versions from a committed lock. They outrank the date, and yield to a requirement that excludes them.
    pub pins: Vec<Reasoned<Requirement>>,
    /// Requirements that replace all others on their distribution.
    pub overrides: Vec<Reasoned<Requirement>>,
    /// Distributions that are seen at another date than the plan's.
    pub dates: BTreeMap<Name, Reasoned<Date>>,
    /// What a dependency's build from source needs beyond what it declares.
    pub builds: BTreeMap<Name, BuildHelp>,
    /// Debian packages.
    pub system: Vec<Reasoned<String>>,
    /// Match specs for conda-forge: native libraries, compilers and programs.
    pub conda: Vec<Reasoned<String>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Want {
    pub requirement: Requirement,
    pub origin: Origin,
    /// Whether the suite could run without it, so that it may be dropped when it cannot be installed.
    pub optional: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct BuildHelp {
    pub requires: Vec<Requirement>,
    pub variables: BTreeMap<String, String>,
}

/// How the checkout is installed and tested. A lock carries it whole.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Setup {
    /// The main project first.
    pub projects: Vec<Project>,
    /// Variables for everything that runs in the environment.
    pub variables: BTreeMap<String, String>,
    pub services: Vec<Service>,
    /// Whether every module is compiled beforehand, as pip does, and not when it is first imported.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub precompiled: bool,
    pub tests: TestCommand,
}

/// A folder of the checkout that is made importable.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Project {
    /// Relative to the root; empty for the root itself.
    pub dir: String,
    pub name: Option<Name>,
    pub extras: Vec<Name>,
    /// How it is installed editable. Without a build, `import_roots` go on the path.
    pub build: Option<Build>,
    /// Relative to the root.
    pub import_roots: Vec<String>,
    /// The modules that must import from the checkout.
    pub modules: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Build {
    /// A PEP 517 backend; without one, `setup.py`.
    pub backend: Option<String>,
    pub backend_path: Vec<String>,
    pub requires: Vec<Requirement>,
    /// Whether the build sees everything that the plan wants, as under `--no-build-isolation`.
    pub sees_wants: bool,
    /// Whether it compiles code.
    pub native: bool,
    pub variables: BTreeMap<String, String>,
    pub config_settings: BTreeMap<String, String>,
    /// Untracked files that the build reads, by path from the root.
    pub files: BTreeMap<String, String>,
}

impl Build {
    /// Debugging symbols cost a quarter of the time and most of the size. Old C reads a variable after its block has
    /// ended: the compilers of its day let that work, and today's drop what was stored there without a word.
    pub const FLAGS: &str = "-g0 -fstack-reuse=none";

    /// The variables of a build, with the compiler's flags.
    pub fn with_flags(variables: &BTreeMap<String, String>) -> BTreeMap<String, String> {
        [("CPPFLAGS".to_owned(), Self::FLAGS.to_owned())].into_iter().chain(variables.clone()).collect()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct TestCommand {
    pub runner: Runner,
    /// The script of [`Runner::Script`], [`Runner::Django`] or [`Runner::Sympy`], relative to `dir`, or `-m MODULE`.
    pub program: Vec<String>,
    /// Options, which hold whichever tests are run.
    pub options: Vec<String>,
    /// Paths or dotted names that make up the whole suite. Without any, the runner finds it.
    pub targets: Vec<String>,
    /// Relative to the root; empty for the root itself.
    pub dir: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Runner {
    #[default]
    Pytest,
    Unittest,
    Nose,
    Trial,
    /// Django's runner, through `runtests.py`, `manage.py test` or `-m django test`.
    Django,
    /// sympy's `bin/test`.
    Sympy,
    /// A project's own script, which in the end drives unittest, nose or pytest.
    Script,
}

/// A server on the environment's loopback.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Service {
    pub kind: ServiceKind,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub port: Option<u16>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub password: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub databases: Vec<String>,
    /// That of MySQL's `root`, where `user` is another.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub root_password: Option<String>,
    /// The name by which CI's tests reach it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
}

impl Service {
    /// Its host name, if that is one plain word, and so no machine's on the internet.
    pub fn host(&self) -> Option<&str> {
        let is_word = |host: &&str| host.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        self.host.as_deref().filter(|host| !host.is_empty()).filter(is_word)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ServiceKind {
    Postgres,
    Mysql,
    Redis,
    Memcached,
    Xvfb,
    Httpbin,
}

impl From<ServiceKind> for Service {
    fn from(kind: ServiceKind) -> Self {
        Self { kind, port: None, user: None, password: None, databases: Vec::new(), root_password: None, host: None }
    }
}
