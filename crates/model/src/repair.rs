//! A failure, and the edit to the plan that answers it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::plan::{Service, TestCommand};
use crate::{Date, Minor, Name, Requirement};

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
    /// Stop asking for distributions that the suite can do without.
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
    Python(Minor),
    Tests(TestCommand),
}
