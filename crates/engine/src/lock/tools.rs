//! The tools that a build runs with: those it declares, and those it asks for once it runs.

use std::collections::BTreeMap;

use chrono::{TimeDelta, TimeZone, Utc};
use envbuild_checkout::Oid;
use envbuild_index::{Metadata, Pick, Query};
use envbuild_model::lock::{Package, SourceBuild};
use envbuild_model::repair::{Failure, Stage};
use envbuild_model::{Date, Error, INSTALLERS, Minor, Name, Requirement};
use envbuild_plan::knowledge::released;
use serde::{Deserialize, Serialize};

use super::solve::Solver;
use crate::build::{Asking, Installed, Unbuilt, declared_build};
use crate::{Halt, Step};

/// How deep tools may themselves need building.
const DEEPEST: usize = 4;
/// How many times one build may ask for more tools.
const MOST_REQUESTS: usize = 8;

/// The first date on which pip, setuptools and wheel came as wheels that work together on this Python.
fn first_usable(python: Minor) -> Date {
    let wheels = Utc.with_ymd_and_hms(2016, 6, 1, 0, 0, 0).single().unwrap_or_default();
    released(python).map_or(wheels, |released| wheels.max(released + TimeDelta::days(30)))
}

/// Moves pip, setuptools and wheel forward where the query's date is too early for them.
pub(super) fn keep_installers_usable(query: &mut Query) {
    let first = first_usable(query.python);
    for name in INSTALLERS.into_iter().filter(|_| query.as_of < first) {
        query.dates.entry(Name::new(name)).or_insert(first);
    }
}

/// What a build asked for while it ran.
#[derive(Default, Serialize, Deserialize)]
struct Asked {
    lines: Vec<String>,
    /// The files that it had opened by then, with their blobs. It asks for the same wherever those are the same.
    reads: BTreeMap<String, String>,
}

impl Asked {
    fn holds_for(&self, files: &BTreeMap<String, Oid>) -> bool {
        self.reads.iter().all(|(path, blob)| files.get(path).is_some_and(|here| here.to_string() == *blob))
    }

    fn add(&mut self, lines: Vec<String>, reads: Option<Vec<String>>, files: &BTreeMap<String, Oid>) {
        self.lines.extend(lines);
        let reads = reads.unwrap_or_else(|| files.keys().cloned().collect());
        self.reads.extend(reads.into_iter().filter_map(|path| files.get(&path).map(|blob| (path, blob.to_string()))));
    }
}

impl Solver<'_> {
    /// Builds with the tools of `query`, and again with more for as long as the build asks. What it asked for is
    /// remembered under `subject`, so that it need not ask twice. `files` are those of its checkout, if it has one.
    pub(super) fn with_tools(
        &self,
        query: Query,
        subject: &impl Serialize,
        files: &BTreeMap<String, Oid>,
        build: impl Fn(&[Package], Asking) -> Result<Installed, Unbuilt>,
    ) -> Step<(Vec<Package>, Installed)> {
        let store = &self.task.engine.store;
        let subject = (subject, self.ground.python, &query.requirements);
        let remembered = store.recall::<Asked>("build-needs", &subject);
        let mut asked = remembered.filter(|asked| asked.holds_for(files)).unwrap_or_default();
        for _ in 0..MOST_REQUESTS {
            let mut query = query.clone();
            query.requirements.extend(asked.lines.iter().filter_map(|line| line.parse().ok()));
            let tools = Self { depth: self.depth + 1, ..*self }.solve(query)?.packages;
            match build(&tools, Asking::Beyond(&asked.lines)) {
                Ok(installed) => return Ok((tools, installed)),
                Err(Unbuilt::Halt(halt)) => return Err(halt),
                Err(Unbuilt::Needs(needs, reads)) => asked.add(needs, reads, files),
            }
            store.remember("build-needs", &subject, &asked)?;
        }
        Err(Error::build(format!("a build keeps asking for tools: {}", asked.lines.join(", "))).into())
    }

    /// Locks and builds a dependency that comes as source.
    ///
    /// Its tools are those of its own day. They are the ones it was released with, and they are the same for every
    /// commit that needs it, so it is built once. A tool that is among the `runtime` picks too, as numpy may be, is
    /// never newer than there.
    pub(super) fn lock_source(&self, package: Package, released: Date, runtime: &[Pick]) -> Step<(Package, Metadata)> {
        let pin = Requirement::pin(&package.name, &package.version);
        let failed = |halt: Halt| match halt.at(Stage::Dependency(vec![pin.clone()])) {
            Halt::Failed(Failure { stage: Stage::Resolve(_), summary, log }) => {
                let summary = format!("the tools that build {pin} cannot be installed: {summary}");
                Halt::Failed(Failure { stage: Stage::Dependency(vec![pin.clone()]), summary, log })
            }
            other => other,
        };
        if self.depth > DEEPEST {
            return Err(failed(Error::build(format!("the tools that build {pin} need each other")).into()));
        }
        let help = self.plan.packages.builds.get(&package.name).cloned().unwrap_or_default();
        let declared = declared_build(&self.task, &package.name, &package.artifact).map_err(|e| failed(e.into()))?;
        let crates_as_of = self.ground.package("rust").map(|_| released);
        let with = |tools: &[Package]| {
            let build = SourceBuild { variables: help.variables.clone(), crates_as_of, tools: tools.to_vec() };
            Package { build: Some(build), ..package.clone() }
        };
        let attempt = |date: Date| {
            let mut query = Query::new(self.ground.python, &self.ground.version, date);
            query.requirements = declared.iter().chain(&help.requires).cloned().collect();
            query.dates = self.plan.packages.dates.iter().map(|(name, moved)| (name.clone(), moved.value)).collect();
            let numpy = runtime.iter().filter(|pick| pick.name.as_str() == "numpy" && pick.name != package.name);
            query.dates.extend(numpy.map(|pick| (pick.name.clone(), pick.released)));
            query.local = self.ground.distributions();
            keep_installers_usable(&mut query);
            let build = |tools: &[Package], asking: Asking| self.task.install(self.ground, &with(tools), asking);
            self.with_tools(query, &package.artifact, &BTreeMap::new(), build)
        };
        let own_day = (released + TimeDelta::days(1)).max(first_usable(self.ground.python));
        let (tools, installed) = match attempt(own_day) {
            Err(Halt::Failed(Failure { stage: Stage::Resolve(_), .. })) if self.plan.as_of > own_day => {
                attempt(self.plan.as_of)
            }
            built => built,
        }
        .map_err(failed)?;
        Ok((with(&tools), installed.metadata()?))
    }
}
