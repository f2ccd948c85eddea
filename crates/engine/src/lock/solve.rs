//! Resolving to a fixed point: only a build tells what a source release requires.

use std::collections::BTreeMap;

use envbuild_index::{Metadata, Pick, Query};
use envbuild_model::lock::{Artifact, Package};
use envbuild_model::plan::Plan;
use envbuild_model::repair::{Edit, Failure, Repair, Stage};
use envbuild_model::{Error, Minor, Name, Requirement, Version};
use envbuild_store::parallel;

use crate::ground::Ground;
use crate::{Halt, Step, Task};

/// How many times the metadata of built releases may change the answer.
const MOST_ROUNDS: usize = 30;

#[derive(Clone, Copy)]
pub(super) struct Solver<'a> {
    pub task: Task<'a>,
    pub ground: &'a Ground,
    pub plan: &'a Plan,
    /// How many builds wait for the packages that this solver locks.
    pub depth: usize,
    /// The interpreters that are taken rather than compile for long, best first.
    pub rather: &'a [Minor],
}

pub(super) struct Solution {
    /// By name.
    pub packages: Vec<Package>,
    pub picks: Vec<Pick>,
}

impl<'a> Solver<'a> {
    pub fn new(task: Task<'a>, ground: &'a Ground, plan: &'a Plan, rather: &'a [Minor]) -> Self {
        Self { task, ground, plan, depth: 0, rather }
    }

    pub fn solve(&self, mut query: Query) -> Step<Solution> {
        let mut packages = self.lock_direct(&mut query)?;
        let mut built: BTreeMap<(Name, Version), Package> = BTreeMap::new();
        for _ in 0..MOST_ROUNDS {
            let picks = self.resolve(&query)?;
            let guessed: Vec<&Pick> = picks.iter().filter(|pick| pick.guessed).collect();
            if guessed.is_empty() {
                packages.extend(picks.iter().map(|pick| Package {
                    build: built.remove(&(pick.name.clone(), pick.version.clone())).and_then(|package| package.build),
                    requires: names(&pick.requires),
                    ..bare(&pick.name, &pick.version, &pick.artifact)
                }));
                packages.sort_by(|a, b| a.name.cmp(&b.name));
                return Ok(Solution { packages, picks });
            }
            self.prefer_wheels(&guessed)?;
            let build = |pick: &&Pick| {
                let package = bare(&pick.name, &pick.version, &pick.artifact);
                self.lock_source(package, pick.released, &picks).map_err(|halt| led_to(halt, pick, &picks))
            };
            for (package, metadata) in parallel::map(&guessed, build)? {
                let (name, version) = (package.name.clone(), package.version.clone());
                query.built.push(Metadata { name: name.clone(), version: version.clone(), ..metadata });
                built.insert((name, version), package);
            }
        }
        let gave_up = Error::build(format!("the requirements do not settle in {MOST_ROUNDS} rounds of builds"));
        Err(Halt::from(gave_up).at(Stage::Resolve(Vec::new())))
    }

    /// Stops where another interpreter has wheels of all that would be slow to compile for this one.
    fn prefer_wheels(&self, sources: &[&Pick]) -> Step<()> {
        let slow: Vec<_> = sources.iter().filter(|pick| !pick.wheels_for.is_empty()).collect();
        let has_wheels = |python: &&Minor| slow.iter().all(|pick| pick.wheels_for.contains(python));
        let (Some(pick), Some(&python)) = (slow.first(), self.rather.iter().find(has_wheels)) else { return Ok(()) };
        let line = format!("{} {} has no wheel for Python {}", pick.name, pick.version, self.ground.python);
        Err(Halt::Rather(Box::new(Repair {
            rule: "lack-of-wheels".into(),
            line,
            edit: Edit::Python(python),
            ledger: None,
        })))
    }

    pub fn resolve(&self, query: &Query) -> Step<Vec<Pick>> {
        let resolved = self.task.engine.sources.resolve(query);
        resolved.map_err(|error| Halt::from(error).at(Stage::Resolve(Vec::new())))?.map_err(|unsolvable| {
            let summary = unsolvable.message.lines().next().unwrap_or_default().to_owned();
            Halt::Failed(Failure { stage: Stage::Resolve(unsolvable.names), summary, log: unsolvable.message })
        })
    }
}

pub(crate) fn bare(name: &Name, version: &Version, artifact: &Artifact) -> Package {
    Package {
        name: name.clone(),
        version: version.clone(),
        artifact: artifact.clone(),
        requires: Vec::new(),
        wanted: Vec::new(),
        limited_by: Vec::new(),
        build: None,
    }
}

pub(super) fn names<'r>(requirements: impl IntoIterator<Item = &'r Requirement>) -> Vec<Name> {
    let mut names: Vec<Name> = requirements.into_iter().map(|requirement| requirement.name().clone()).collect();
    names.sort();
    names.dedup();
    names
}

/// Adds to a dependency's failure the distributions that led to it, nearest first.
fn led_to(mut halt: Halt, failed: &Pick, picks: &[Pick]) -> Halt {
    if let Halt::Failed(Failure { stage: Stage::Dependency(chain), .. }) = &mut halt {
        let mut queue = vec![failed];
        let mut next = 0;
        while let Some(&pick) = queue.get(next) {
            if chain.iter().all(|known| *known.name() != pick.name) {
                chain.push(Requirement::pin(&pick.name, &pick.version));
            }
            let requires_it = |other: &&Pick| other.requires.iter().any(|required| *required.name() == pick.name);
            let parents: Vec<_> = picks.iter().filter(requires_it).filter(|other| !queue.contains(other)).collect();
            queue.extend(parents);
            next += 1;
        }
    }
    halt
}
