//! A spec file as it is written. The doc comments here are the descriptions in the JSON Schema.

use std::collections::BTreeMap;

use chrono::NaiveDate;
use envbuild_model::plan::Runner;
use envbuild_model::{Date, Minor, Name, Requirement};
use schemars::JsonSchema;
use serde::Deserialize;
use toml::Spanned;

/// The JSON Schema of a spec file.
pub fn schema() -> schemars::Schema {
    schemars::schema_for!(Document)
}

/// The recipes of one repository.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "envbuild spec")]
pub(crate) struct Document {
    /// As `owner/name`.
    pub repository: Option<String>,
    /// The root commits by which a clone or a fork is recognised.
    #[serde(default)]
    pub roots: Vec<Commit>,
    /// What every version starts from. In a file with no version, the recipe for every commit.
    #[serde(default)]
    pub common: Recipe,
    /// Requirements that a stage takes in as `@name`.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, Vec<String>>", skip_serializing)]
    pub lists: BTreeMap<String, Vec<Spanned<String>>>,
    /// Oldest first.
    #[serde(default)]
    #[schemars(with = "Vec<Recipe>")]
    pub version: Vec<Spanned<Recipe>>,
}

/// How to build and test. A field that is given replaces the inherited one whole; the evidence fills those left open.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Recipe {
    /// What a row's `version` is compared with. Every version has one.
    pub label: Option<String>,
    /// The first commit of the version's range. Without it, only the label selects the version.
    pub from: Option<Commit>,
    /// The first commit past the range. Without it, the range ends where a later version's starts.
    pub until: Option<Commit>,
    /// The label of an earlier version to start from, in place of `common`.
    pub like: Option<String>,
    /// Such as "3.9".
    pub python: Option<Minor>,
    /// The package index is seen as it stood at the end of this day.
    pub date: Option<Day>,
    /// Everything to install, in order: a later stage wins, and the project comes last.
    /// An entry is a requirement, `@list`, or `-r FILE` for a requirements file of the commit.
    #[schemars(with = "Option<Vec<Vec<String>>>")]
    pub stages: Option<Vec<Vec<Spanned<String>>>>,
    /// Limits that count as the project's own requirements do, and so outrank the stages.
    pub constraints: Option<Vec<Requirement>>,
    /// Distributions that are seen as of another day.
    pub dates: Option<BTreeMap<Name, Day>>,
    /// The extras of the main project.
    pub extras: Option<Vec<Name>>,
    pub build: Option<BuildOptions>,
    /// Debian packages.
    pub system: Option<Vec<String>>,
    /// Libraries and programs from conda-forge, as match specs.
    pub conda: Option<Vec<String>>,
    /// Variables for everything that runs in the environment.
    pub variables: Option<BTreeMap<String, String>>,
    pub tests: Option<Tests>,
    /// Where this spec cannot follow the recipe that it stands for: the text by which a failure shows it, and why.
    pub departures: Option<BTreeMap<String, String>>,
}

impl Recipe {
    /// Takes from `base` what is left open. A range is never inherited.
    pub fn or(self, base: &Self) -> Self {
        let base = base.clone();
        Self {
            python: self.python.or(base.python),
            date: self.date.or(base.date),
            stages: self.stages.or(base.stages),
            constraints: self.constraints.or(base.constraints),
            dates: self.dates.or(base.dates),
            extras: self.extras.or(base.extras),
            build: self.build.or(base.build),
            system: self.system.or(base.system),
            conda: self.conda.or(base.conda),
            variables: self.variables.or(base.variables),
            tests: self.tests.or(base.tests),
            departures: self.departures.or(base.departures),
            ..self
        }
    }
}

/// How the main project is built.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct BuildOptions {
    /// With `false`, the build runs among what the stages install, as under `--no-build-isolation`.
    pub isolation: Option<bool>,
    /// Build tools, each in place of what the project declares for that distribution.
    pub requires: Vec<Requirement>,
    pub variables: BTreeMap<String, String>,
    pub config_settings: BTreeMap<String, String>,
    /// Untracked files that the build reads, by path from the root.
    pub files: BTreeMap<String, String>,
}

/// The test command.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Tests {
    pub runner: Runner,
    /// The script of the runners `django`, `sympy` and `script`, with its leading arguments.
    #[serde(default)]
    pub program: Vec<String>,
    #[serde(default)]
    pub options: Vec<String>,
    /// The paths or dotted names that make up the suite.
    pub targets: Option<Vec<String>>,
    /// The folder to run in, from the root.
    pub dir: Option<String>,
}

/// A full commit hash.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(extend("pattern" = "^[0-9a-f]{40}$"))]
pub(crate) struct Commit(pub String);

impl TryFrom<String> for Commit {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let is_hash = text.len() == 40 && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
        if is_hash { Ok(Self(text)) } else { Err(format!("`{text}` is not a commit hash of 40 digits")) }
    }
}

/// A day in UTC, in quotes, such as "2024-10-09".
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(extend("format" = "date"))]
pub(crate) struct Day(pub Date);

impl TryFrom<String> for Day {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let end = text.parse::<NaiveDate>().ok().and_then(|day| day.and_hms_opt(23, 59, 59));
        end.map(|end| Self(end.and_utc())).ok_or_else(|| format!("`{text}` is not a day such as 2024-10-09"))
    }
}
