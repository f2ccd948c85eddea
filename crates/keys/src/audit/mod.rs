//! An environment against a key, in both directions.

mod groups;
mod render;
mod score;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use envbuild_model::lock::Lock;
use envbuild_model::record::Record;
use envbuild_model::{Name, Version};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::groups::{Change, Difference, Group};
pub use self::score::{Pins, Row, Score, Totals};
use crate::{Installer, Key};

/// The counts and lists cover Python distributions, whichever tool installed them, less the project itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Audit {
    /// Whether the interpreters have the same minor version. Absent if the key names none.
    pub python_matches: Option<bool>,
    pub python_key: Option<String>,
    pub python_here: Option<String>,
    pub exact: usize,
    pub different: Vec<Name>,
    /// Only in the key.
    pub missing: Vec<Name>,
    /// Only here.
    pub extra: Vec<Name>,
    /// In both, where the key gives no version.
    pub unversioned: Vec<Name>,
    /// The entries that the key took from pip.
    pub from_pip: Tally,
    /// The Python distributions that the key took from conda.
    pub from_conda: Tally,
    /// conda's packages that are not Python distributions.
    pub native: Libraries,
    /// Compared only where both sides list all their Debian packages.
    pub debian: Libraries,
    /// The differences by their cause, those likeliest to change a test's outcome first.
    pub groups: Vec<Group>,
    /// Whether the environment was planned as of a key's date, as every spec is.
    pub date_from_key: bool,
    /// Whether the environment replays a key, and so is never scored.
    pub replayed: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Tally {
    pub exact: usize,
    pub total: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Libraries {
    pub exact: usize,
    pub different: Vec<String>,
    pub missing: Vec<String>,
    pub extra: Vec<String>,
}

impl Audit {
    /// Whether the interpreter and the Python distributions agree. Native libraries do not count.
    pub fn agrees(&self) -> bool {
        self.python_matches != Some(false) && self.groups.is_empty()
    }
}

impl Tally {
    fn count(&mut self, is_exact: bool) {
        self.exact += usize::from(is_exact);
        self.total += 1;
    }
}

/// Compares what is `here`, read from a prefix or an image, with `key`.
pub fn audit(here: &Key, key: &Key) -> Audit {
    compare(here, key, &BTreeMap::new())
}

/// Compares an environment that envbuild built with `key`. Its lock tells what asked for each distribution.
pub fn audit_record(record: &Record, lock: Option<&Lock>, key: &Key) -> Audit {
    let asked = lock.iter().flat_map(|lock| &lock.packages).filter(|package| !package.wanted.is_empty());
    let wanted = asked.map(|package| (&package.name, package.wanted.join("; "))).collect();
    Audit {
        date_from_key: record.spec.is_some() || record.from_key.is_some() || key.date == Some(record.as_of),
        replayed: record.from_key.is_some(),
        ..compare(&Key::of_record(record, lock), key, &wanted)
    }
}

fn compare(here: &Key, key: &Key, wanted: &BTreeMap<&Name, String>) -> Audit {
    let mut audit = Audit {
        python_matches: key.minor().map(|minor| here.minor() == Some(minor)),
        python_key: key.python.clone(),
        python_here: here.python.clone(),
        native: libraries(&here.conda, &key.conda),
        debian: libraries(&here.debian, &key.debian),
        ..Audit::default()
    };
    let mut differences = Vec::new();
    let names: BTreeSet<_> = key.distributions.keys().chain(here.distributions.keys()).collect();
    for name in names.into_iter().filter(|name| !here.projects.contains(name) && !key.projects.contains(name)) {
        let (ours, theirs) = (here.distributions.get(name), key.distributions.get(name));
        let [our_version, their_version] = [ours, theirs].map(|entry| entry.and_then(|it| it.version.as_deref()));
        let change = match (ours, theirs, our_version.zip(their_version)) {
            (_, None, _) if key.unlisted.contains(name) => continue,
            (_, None, _) => Some(Change::Extra),
            (None, _, _) => Some(Change::Missing),
            (_, _, Some((ours, theirs))) => change(ours, theirs),
            (_, _, None) => {
                audit.unversioned.push(name.clone());
                continue;
            }
        };
        match theirs.map(|entry| entry.installer) {
            Some(Installer::Pip) => audit.from_pip.count(change.is_none()),
            Some(Installer::Conda) => audit.from_conda.count(change.is_none()),
            _ => {}
        }
        match change {
            None => audit.exact += 1,
            Some(Change::Extra) => audit.extra.push(name.clone()),
            Some(Change::Missing) => audit.missing.push(name.clone()),
            Some(_) => audit.different.push(name.clone()),
        }
        let [here, key] = [our_version, their_version].map(|version| version.map(str::to_owned));
        differences.extend(change.map(|change| Difference { name: name.clone(), change, key, here }));
    }
    audit.groups = groups::group(differences, [here, key], wanted);
    audit
}

fn change(ours: &str, theirs: &str) -> Option<Change> {
    let (Ok(ours), Ok(theirs)) = (ours.parse::<Version>(), theirs.parse::<Version>()) else {
        return (ours != theirs).then_some(Change::Major);
    };
    let part = |version: &Version, index: usize| version.release().get(index).copied().unwrap_or(0);
    // Before 1.0, the second number is the one that breaks things.
    match (0..2).find(|&index| part(&ours, index) != part(&theirs, index)) {
        _ if ours == theirs => None,
        Some(index) if index == 0 || part(&ours, 0) == 0 => Some(Change::Major),
        Some(_) => Some(Change::Minor),
        None => Some(Change::Patch),
    }
}

/// A side that lists nothing knows nothing, so then there is nothing to compare.
fn libraries(here: &BTreeMap<String, String>, key: &BTreeMap<String, String>) -> Libraries {
    let mut libraries = Libraries::default();
    if here.is_empty() || key.is_empty() {
        return libraries;
    }
    for (name, version) in key {
        match here.get(name) {
            Some(ours) if ours == version => libraries.exact += 1,
            Some(_) => libraries.different.push(name.clone()),
            None => libraries.missing.push(name.clone()),
        }
    }
    libraries.extra = here.keys().filter(|name| !key.contains_key(*name)).cloned().collect();
    libraries
}
