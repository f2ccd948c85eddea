//! What pulled a package in, and what fixed its version.

use envbuild_model::lock::Lock;
use envbuild_model::{Date, Error, Name, Result};
use petgraph::algo::astar;
use petgraph::graphmap::DiGraphMap;
use schemars::JsonSchema;
use serde::Serialize;

#[derive(Debug, Serialize, JsonSchema)]
pub struct Why {
    pub package: Name,
    pub version: String,
    /// One for each requirement of the plan or the project that leads to the package.
    pub chains: Vec<Chain>,
    /// What fixed its version. With nothing here, it was the newest on the date.
    pub limited_by: Vec<String>,
    pub as_of: Date,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Chain {
    /// The requirement at its start, with its origin.
    pub wanted: String,
    /// The shortest way from that requirement's distribution to the package.
    pub through: Vec<Name>,
}

pub fn why(lock: &Lock, package: &str) -> Result<Why> {
    let name = Name::new(package);
    let place = |name: &Name| lock.packages.iter().position(|package| package.name == *name);
    let absent =
        || Error::input(format!("the lock has no package `{name}`"), "`envbuild show` lists those that it has");
    let target = place(&name).ok_or_else(absent)?;
    let mut graph = DiGraphMap::<usize, ()>::new();
    for (from, package) in lock.packages.iter().enumerate() {
        graph.add_node(from);
        graph.extend(package.requires.iter().filter_map(place).map(|to| (from, to)));
    }
    let mut chains = Vec::new();
    for (start, root) in lock.packages.iter().enumerate().filter(|(_, root)| !root.wanted.is_empty()) {
        let Some((_, path)) = astar(&graph, start, |node| node == target, |_| 1, |_| 0) else { continue };
        let through: Vec<Name> = path.into_iter().map(|node| lock.packages[node].name.clone()).collect();
        chains.extend(root.wanted.iter().map(|wanted| Chain { wanted: wanted.clone(), through: through.clone() }));
    }
    chains.sort_by_key(|chain| chain.through.len());
    let found = &lock.packages[target];
    let (version, limited_by) = (found.version.to_string(), found.limited_by.clone());
    Ok(Why { package: name, version, chains, limited_by, as_of: lock.as_of })
}
