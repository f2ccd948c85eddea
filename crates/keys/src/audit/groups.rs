//! Differences under the requirement that caused them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use envbuild_model::Name;
use petgraph::graphmap::DiGraphMap;
use petgraph::visit::{Bfs, Walker};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Key;
use crate::knowledge::TABLE;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Group {
    /// The distribution that was asked for, and that brought in the others.
    pub requirement: Name,
    /// Who asked for it, where the lock tells.
    pub wanted: Option<String>,
    pub differences: Vec<Difference>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Difference {
    pub name: Name,
    pub change: Change,
    pub key: Option<String>,
    pub here: Option<String>,
}

/// In rising order of the chance that it changes a test's outcome.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Patch,
    Extra,
    Minor,
    Missing,
    Major,
}

impl Difference {
    /// The test runner counts for more than other distributions, and a tool that no test imports for nothing.
    fn risk(&self) -> u8 {
        match self.name.as_str() {
            name if TABLE.tools.has(name) => 0,
            name if TABLE.runners.has(name) => 2 * self.change as u8 + 4,
            _ => 2 * self.change as u8 + 1,
        }
    }
}

/// Both sides' requirements count: only the key knows what brought in a distribution that is missing here.
pub(super) fn group(differences: Vec<Difference>, sides: [&Key; 2], wanted: &BTreeMap<&Name, String>) -> Vec<Group> {
    let mut required_by: DiGraphMap<&Name, ()> = DiGraphMap::new();
    for (name, distribution) in sides.iter().flat_map(|side| &side.distributions) {
        required_by.add_node(name);
        required_by.extend(distribution.requires.iter().map(|required| (required, name)));
    }
    let differing: BTreeSet<Name> = differences.iter().map(|difference| difference.name.clone()).collect();
    let is_asked_for = |name: &&Name| wanted.contains_key(name) || required_by.neighbors(name).next().is_none();

    let mut causes: BTreeMap<Name, Vec<Difference>> = BTreeMap::new();
    for difference in differences {
        // The nearest requirement that differs itself explains more than one that is as the key has it.
        let above = || Bfs::new(&required_by, &difference.name).iter(&required_by).filter(is_asked_for);
        let cause = above().find(|name| differing.contains(name)).or_else(|| above().next());
        causes.entry(cause.unwrap_or(&difference.name).clone()).or_default().push(difference);
    }
    let group = |(requirement, mut differences): (Name, Vec<Difference>)| {
        differences.sort_by_key(|difference| Reverse(difference.risk()));
        Group { wanted: wanted.get(&requirement).cloned(), requirement, differences }
    };
    let mut groups: Vec<_> = causes.into_iter().map(group).collect();
    groups.sort_by_key(|group| Reverse((group.differences.first().map(Difference::risk), group.differences.len())));
    groups
}
