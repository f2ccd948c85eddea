//! The tables under `data/`, each parsed on first use.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use envbuild_model::Minor;
use envbuild_model::repair::Edit;
use envbuild_model::words::Words;
use serde::Deserialize;
use serde::de::DeserializeOwned;

pub(crate) static MODULES: LazyLock<Modules> = LazyLock::new(|| load(include_str!("../data/modules.toml")));
pub(crate) static NATIVE: LazyLock<Native> = LazyLock::new(|| load(include_str!("../data/native.toml")));

/// Reads a table that is compiled in. Tests load each one, so this cannot fail at run time.
pub(crate) fn load<T: DeserializeOwned>(text: &str) -> T {
    toml::from_str(text).expect("a built-in table is well formed")
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Modules {
    pub prefixes: Words,
    pub suffixes: Words,
    pub no_namesake: Words,
    pub harness: Words,
    pub carried_by: BTreeMap<String, String>,
    since: BTreeMap<Minor, Words>,
    until: BTreeMap<Minor, Words>,
}

impl Modules {
    /// The first Python whose standard library has this dotted name, unless all have it or none does.
    pub fn since(&self, name: &str) -> Option<Minor> {
        Self::find(&self.since, name)
    }

    /// The last Python whose standard library has this dotted name, unless the newest has it or none does.
    pub fn until(&self, name: &str) -> Option<Minor> {
        Self::find(&self.until, name)
    }

    fn find(table: &BTreeMap<Minor, Words>, name: &str) -> Option<Minor> {
        let mut parents = std::iter::successors(Some(name), |name| name.rsplit_once('.').map(|(parent, _)| parent));
        parents.find_map(|name| table.iter().find(|(_, names)| names.has(name)).map(|(python, _)| *python))
    }
}

/// What a native package can hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Part {
    Header,
    /// As the linker's `-l` takes it.
    Library,
    /// A shared object's file name, up to `.so`.
    Shared,
    Program,
    PkgConfig,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Native {
    debian: BTreeMap<String, BTreeMap<Part, Words>>,
    conda: BTreeMap<String, BTreeMap<Part, Words>>,
}

impl Native {
    /// The edit that installs whatever holds this part.
    pub fn provider(&self, part: Part, name: &str) -> Option<Edit> {
        let find = |table: &BTreeMap<String, BTreeMap<Part, Words>>| {
            let mut holders = table.iter().filter(|(_, parts)| parts.get(&part).is_some_and(|names| names.has(name)));
            holders.next().map(|(packages, _)| packages.split_whitespace().map(str::to_owned).collect())
        };
        find(&self.debian).map(Edit::System).or_else(|| find(&self.conda).map(Edit::Conda))
    }
}
