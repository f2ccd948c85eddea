//! What a commit says about its environment: facts, with no decision taken yet.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::plan::{Project, Service};
use crate::{Cited, Date, Minor, Name, Requirement, Source, Specifiers, Version};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Evidence {
    pub commit: String,
    pub committed_at: Date,
    /// The nearest ancestor tag that reads as a version.
    pub tag: Option<String>,
    /// Installable folders, the main one first. Empty where there is no packaging.
    pub packages: Vec<Package>,
    /// Requirements and constraints files, by path.
    pub requirement_files: BTreeMap<String, RequirementFile>,
    pub locks: Vec<CommittedLock>,
    pub conda_files: BTreeMap<String, CondaFile>,
    /// `.python-version`, `runtime.txt`, a Pipfile's version and the like.
    pub python_pins: Vec<Cited<Minor>>,
    /// CI jobs, and the tasks of tox, nox, Hatch, Makefiles and Dockerfiles.
    pub jobs: Vec<Job>,
    pub code: Code,
    pub test_config: TestConfig,
    /// What only running code could tell.
    pub gaps: Vec<Cited<String>>,
    /// Files that could not be read whole.
    pub warnings: Vec<Cited<String>>,
}

impl Evidence {
    pub fn package_in(&self, dir: &str) -> Option<&Package> {
        self.packages.iter().find(|package| package.dir == dir)
    }

    /// What a project requires without any extra.
    pub fn outright<'a>(&'a self, project: &Project) -> impl Iterator<Item = &'a Requirement> + use<'a> {
        self.package_in(&project.dir).into_iter().flat_map(|package| &package.requires).map(|cited| &cited.value)
    }

    /// What a project's chosen extras require, with the extras that they name in turn followed.
    pub fn of_extras(&self, project: &Project) -> Vec<&Requirement> {
        let Some(package) = self.package_in(&project.dir) else { return Vec::new() };
        let (mut pending, mut seen, mut found) = (project.extras.clone(), BTreeSet::new(), Vec::new());
        while let Some(extra) = pending.pop() {
            let listed = package.extras.get(&extra).filter(|_| seen.insert(extra.clone()));
            for requirement in listed.into_iter().flatten().map(|cited| &cited.value) {
                match project.name.as_ref() == Some(requirement.name()) {
                    true => pending.extend_from_slice(requirement.extras()),
                    false => found.push(requirement),
                }
            }
        }
        found
    }
}

/// A folder with packaging files.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Package {
    /// Relative to the root; empty for the root itself.
    pub dir: String,
    pub at: Source,
    pub name: Option<Cited<Name>>,
    pub version: Option<Cited<String>>,
    /// Whether the build takes its version from git.
    pub version_from_git: bool,
    /// False where the files only list dependencies and no backend could build the folder.
    pub buildable: bool,
    pub backend: Option<Cited<String>>,
    pub backend_path: Vec<String>,
    /// `build-system.requires`, where the table exists.
    pub build_requires: Option<Vec<Cited<Requirement>>>,
    pub setup_requires: Vec<Cited<Requirement>>,
    pub requires_python: Option<Cited<Specifiers>>,
    pub classifiers: Vec<Cited<Minor>>,
    pub requires: Vec<Cited<Requirement>>,
    pub extras: BTreeMap<Name, Vec<Cited<Requirement>>>,
    /// Dependency groups of any tool, with includes followed. `tests_require` is the group `tests-require`.
    pub groups: BTreeMap<Name, Vec<Cited<Requirement>>>,
    /// The groups that a bare `uv sync` or `poetry install` takes, where the files say.
    pub default_groups: Option<Vec<Name>>,
    /// Folders that hold the importable code, relative to the root, such as `src`.
    pub import_roots: Vec<String>,
    /// The top-level modules that it installs.
    pub modules: Vec<String>,
    /// Languages of its compiled parts.
    pub native: Vec<Cited<Language>>,
    /// The Bazel file that compiles what `setup.py` only packs.
    pub bazel: Option<Source>,
    pub switches: Vec<Cited<Switch>>,
}

/// An option by which a build takes a library from the system, and no copy of its own.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Switch {
    pub library: String,
    /// The untracked INI file that sets it, from the root.
    pub file: String,
    pub section: String,
    pub option: String,
}

impl Switch {
    /// The section of a file that Meson reads only when it is told to.
    pub const OF_MESON: &str = "project options";
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Language {
    C,
    Cython,
    Fortran,
    Rust,
}

/// A requirements file, with its `-r` and `-c` lines followed.
#[derive(Clone, Debug, Default, Serialize)]
pub struct RequirementFile {
    pub installs: Vec<Cited<Install>>,
}

/// One thing that an installer is told to install.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub enum Install {
    Requirement(Requirement),
    Constraint(Requirement),
    /// A key of [`Evidence::requirement_files`].
    File(String),
    /// A key of [`Evidence::requirement_files`], given as constraints.
    ConstraintFile(String),
    /// A folder of the checkout, as in `-e .[test]`.
    Local {
        dir: String,
        extras: Vec<Name>,
    },
    /// A dependency group of the package in `dir`.
    Group {
        dir: String,
        name: Name,
    },
    /// `uv sync`, `poetry install`, `pdm install` or `pipenv install`.
    Sync {
        dir: String,
        default_groups: bool,
        all_extras: bool,
        all_groups: bool,
    },
    /// A conda match spec.
    Conda(String),
    /// A key of [`Evidence::conda_files`].
    CondaFile(String),
    /// A Debian or Ubuntu package.
    System(String),
}

/// `uv.lock`, `poetry.lock`, `pdm.lock`, `Pipfile.lock` or `pylock.toml`.
#[derive(Clone, Debug, Default, Serialize)]
pub struct CommittedLock {
    pub file: String,
    pub requires_python: Option<Cited<Specifiers>>,
    /// Each is `name==version` or `name @ address`, with a marker where the lock forks.
    pub pins: Vec<Cited<Requirement>>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct CondaFile {
    pub python: Option<Cited<Minor>>,
    pub installs: Vec<Cited<Install>>,
}

/// One cell of a CI matrix or one task, with the tasks and scripts that it calls followed.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Job {
    /// Such as "GitHub Actions" or "tox".
    pub system: String,
    /// Whether a CI service runs it, as opposed to a task that someone may run.
    pub ci: bool,
    pub name: String,
    pub at: Source,
    pub python: Option<Cited<Minor>>,
    /// Where it asks for whichever interpreter is newest, as `3.x` and conda's `python=*` do.
    pub newest_python: Option<Source>,
    /// Why it is not the Linux test job: "runs on Windows", "may fail", "PyPy", "nightly" and the like.
    pub aside: Option<String>,
    pub installs: Vec<Cited<Install>>,
    /// The distributions that it goes on without when their install fails.
    pub dispensable: BTreeSet<Name>,
    pub variables: BTreeMap<String, Cited<String>>,
    pub services: Vec<Cited<Service>>,
    /// The commands that run tests, with wrappers (coverage, xvfb-run, `uv run`) taken off.
    pub tests: Vec<Cited<Command>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Command {
    pub argv: Vec<String>,
    /// Relative to the root; empty for the root itself.
    pub dir: String,
}

/// What the Python files show.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Code {
    pub python_files: usize,
    /// Paths of the files that look like tests.
    pub test_files: Vec<String>,
    /// Top-level names that the checkout itself provides.
    pub local_modules: Vec<String>,
    /// Imports of modules that neither the checkout nor the standard library provides.
    pub imports: Vec<Cited<Import>>,
    /// Fixtures that tests take and the checkout does not define, and marks as `mark.NAME`.
    pub fixtures: Vec<Cited<String>>,
    /// The variables that the code reads or sets, each where it is first named. Tests come first.
    pub variables: BTreeMap<String, Source>,
    /// Syntax and standard-library use that bound the interpreter.
    pub bounds: Vec<Cited<Bound>>,
    /// Scripts such as `runtests.py`, `manage.py` and `bin/test`.
    pub test_scripts: Vec<String>,
    /// Test frameworks that the test files import or are written for, with the number of files.
    pub frameworks: BTreeMap<String, usize>,
    /// Whether any test stands in a class with a base, where unittest may find it.
    pub has_test_case: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Import {
    /// The dotted name.
    pub module: String,
    pub in_tests: bool,
    /// Under `try`, a condition, a function or `importorskip`.
    pub optional: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Bound {
    pub oldest: Option<Minor>,
    pub newest: Option<Minor>,
    pub because: String,
}

/// How the test runners are configured.
#[derive(Clone, Debug, Default, Serialize)]
pub struct TestConfig {
    /// The section that configures pytest.
    pub pytest: Option<Source>,
    /// That section's options, with their values split into words.
    pub pytest_options: BTreeMap<String, Cited<Vec<String>>>,
    pub pytest_minversion: Option<Cited<Version>>,
    pub nose: Option<Source>,
    /// setuptools' `test_suite`. A `test` command of the project's own counts as `pytest` or `nose.collector`.
    pub test_suite: Option<Cited<String>>,
    /// A dotted module that holds Django settings for the tests.
    pub django_settings: Option<Cited<String>>,
}
