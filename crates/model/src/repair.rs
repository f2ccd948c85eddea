//! A failure, and the edit to the plan that answers it.

use std::fmt::{self, Display};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::evidence::Switch;
use crate::plan::{Service, TestCommand};
use crate::{Date, Minor, Name, Requirement};

/// How the summary starts where the runner found no test, and where it found too few.
pub const NO_TESTS: &str = "no tests were collected";
pub const ONLY_A_CORNER: &str = "only a corner of the suite was collected";

/// Why an attempt is not ready.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub stage: Stage,
    /// One line for a person.
    pub summary: String,
    /// The text that repair rules read.
    pub log: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// No such interpreter, conda or Debian package, or the `interpreter` probe.
    Interpreter,
    /// No set of versions satisfies the requirements. Holds the distributions involved.
    Resolve(Vec<Name>),
    /// A dependency's build from source. Holds its pin, then the distributions that led to it.
    Dependency(Vec<Requirement>),
    /// The build of the checkout's folder.
    Build(String),
    /// The `dependencies` probe.
    Installed,
    /// The `project` probe.
    Import,
    /// The `collects` probe.
    Collect,
    /// The `runs` probe.
    Run,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Repair {
    pub rule: String,
    /// The line of the log behind it.
    pub line: String,
    pub edit: Edit,
    /// The commit whose ledger entry suggested it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ledger: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Edit {
    Add(Vec<Requirement>),
    /// Add the distribution of the module's own name, once the index shows that it provides the module.
    AddNamesake {
        module: String,
    },
    /// Stop asking for, and stop limiting, packages that the suite can do without.
    Drop(Vec<Name>),
    Extra {
        dir: String,
        extra: Name,
    },
    Constrain(Requirement),
    /// Let this requirement replace all others on its distribution.
    Override(Requirement),
    /// See one distribution at another date.
    MovePackage {
        name: Name,
        date: Date,
    },
    MoveDate(Date),
    System(Vec<String>),
    Conda(Vec<String>),
    /// Add to the build of a dependency or, without a name, to the checkout's own builds.
    BuildRequires {
        of: Option<Name>,
        requires: Vec<Requirement>,
    },
    BuildVariable {
        of: Option<Name>,
        name: String,
        value: String,
    },
    /// Have a folder's build take a library from conda-forge, in place of a copy that it would download.
    Unbundle {
        dir: String,
        switch: Switch,
        conda: String,
    },
    /// Put a folder on the path instead of building it.
    Unbuilt {
        dir: String,
    },
    /// Put one more folder on the path.
    ImportRoot(String),
    Variable {
        name: String,
        value: String,
    },
    Service(Service),
    /// Compile every module beforehand.
    Precompile,
    Python(Minor),
    Tests(TestCommand),
}

impl Display for Edit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn list(items: &[impl Display]) -> String {
            items.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
        }
        let whose = |of: &Option<Name>| of.as_ref().map_or("the project".to_owned(), Name::to_string);
        let folder = |dir: &str| format!("{}/{dir}", crate::TESTBED);
        match self {
            Self::Add(requirements) => write!(f, "add {}", list(requirements)),
            Self::AddNamesake { module } => write!(f, "add {module}"),
            Self::Drop(names) => write!(f, "do without {}", list(names)),
            Self::Extra { extra, .. } => write!(f, "add the extra {extra}"),
            Self::Constrain(requirement) => write!(f, "keep to {requirement}"),
            Self::Override(requirement) => write!(f, "force {requirement}"),
            Self::MovePackage { name, date } => write!(f, "take {name} as of {}", date.date_naive()),
            Self::MoveDate(date) => write!(f, "move the date to {}", date.date_naive()),
            Self::System(packages) => write!(f, "add Debian's {}", list(packages)),
            Self::Conda(specs) => write!(f, "add conda-forge's {}", list(specs)),
            Self::BuildRequires { of, requires } => write!(f, "build {} with {}", whose(of), list(requires)),
            Self::BuildVariable { of, name, value } => write!(f, "build {} with {name}={value}", whose(of)),
            Self::Unbundle { switch, conda, .. } => {
                write!(f, "build on conda-forge's {conda}, with {} on", switch.option)
            }
            Self::Unbuilt { dir } => write!(f, "put {} on the path without building it", folder(dir)),
            Self::ImportRoot(dir) => write!(f, "put {} on the path", folder(dir)),
            Self::Variable { name, value } => write!(f, "set {name}={value}"),
            Self::Service(service) => write!(f, "start {}", format!("{:?}", service.kind).to_lowercase()),
            Self::Precompile => write!(f, "compile every module beforehand, as pip does"),
            Self::Python(python) => write!(f, "take Python {python}"),
            Self::Tests(tests) => {
                let runner = format!("{:?}", tests.runner).to_lowercase();
                let words = [&[runner][..], &tests.program, &tests.options, &tests.targets].concat();
                write!(f, "run the tests with {}", words.join(" "))
            }
        }
    }
}
