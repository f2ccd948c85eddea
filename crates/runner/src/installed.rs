//! The installed distributions, and whether their requirements hold.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use envbuild_model::{Minor, Name, Requirement, Version};
use serde::Deserialize;

/// Old releases require these, and every supported interpreter ships them.
const IN_THE_STANDARD_LIBRARY: &[&str] = &["argparse", "wsgiref"];

#[derive(Deserialize)]
pub(crate) struct Distribution {
    name: String,
    pub version: String,
    requires: Vec<String>,
    /// Whether it is installed from the checkout.
    pub local: bool,
}

/// A requirement of an installed distribution that does not hold.
#[derive(Clone, Debug, PartialEq)]
pub struct Conflict {
    pub of: Name,
    pub requirement: Requirement,
    /// The version that is installed, if any is.
    pub found: Option<String>,
}

impl Display for Conflict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} requires {}, ", self.of, self.requirement.without_marker())?;
        match &self.found {
            Some(version) => write!(f, "but {} {version} is installed", self.requirement.name()),
            None => f.write_str("which is not installed"),
        }
    }
}

/// Of two distributions with one name, the first on the path counts.
pub(crate) fn by_name(distributions: Vec<Distribution>) -> BTreeMap<Name, Distribution> {
    distributions.into_iter().rev().map(|distribution| (Name::new(&distribution.name), distribution)).collect()
}

/// The distributions that are installed in two versions, a line each. Their files are then a mix of both.
pub(crate) fn doubled(distributions: &[Distribution]) -> Vec<String> {
    let mut first = BTreeMap::new();
    let line = |Distribution { name, version, .. }: &Distribution| {
        let name = Name::new(name);
        let other = first.entry(name.clone()).or_insert_with(|| version.clone());
        (!same_version(other, version)).then(|| format!("{name} is installed as both {other} and {version}"))
    };
    distributions.iter().filter(|distribution| !distribution.local).filter_map(line).collect()
}

pub(crate) fn conflicts(installed: &BTreeMap<Name, Distribution>, python: Minor) -> Vec<Conflict> {
    let mut conflicts = Vec::new();
    for (name, distribution) in installed {
        let requirements = distribution.requires.iter().filter_map(|text| text.parse::<Requirement>().ok());
        for requirement in requirements.filter(|requirement| requirement.applies(python, &[])) {
            let found = installed.get(requirement.name()).map(|found| &found.version);
            let holds = match found {
                Some(text) => text.parse().ok().is_none_or(|version| requirement.specifiers().contains(&version)),
                None => IN_THE_STANDARD_LIBRARY.contains(&requirement.name().as_str()),
            };
            if !holds {
                conflicts.push(Conflict { of: name.clone(), requirement, found: found.cloned() });
            }
        }
    }
    conflicts
}

/// How what is installed differs from the lock, a line each. The checkout's own `projects` are in no lock.
pub(crate) fn differences(
    locked: &BTreeMap<Name, String>,
    installed: &BTreeMap<Name, String>,
    projects: &[&Name],
) -> Vec<String> {
    let wrong = locked.iter().filter_map(|(name, version)| match installed.get(name) {
        None => Some(format!("{name} {version} is locked but not installed")),
        Some(found) if same_version(found, version) => None,
        Some(found) => Some(format!("{name} {version} is locked but {found} is installed")),
    });
    let extra = installed.iter().filter(|(name, _)| !locked.contains_key(name) && !projects.contains(name));
    wrong.chain(extra.map(|(name, version)| format!("{name} {version} is installed but not locked"))).collect()
}

fn same_version(one: &str, other: &str) -> bool {
    one == other || matches!((one.parse::<Version>(), other.parse::<Version>()), (Ok(a), Ok(b)) if a.cmp(&b).is_eq())
}
