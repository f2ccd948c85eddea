//! From a plan to exact files.

mod direct;
mod reasons;
mod solve;
mod tools;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use chrono::Datelike;
use envbuild_index::{Metadata, Query};
use envbuild_model::evidence::Evidence;
use envbuild_model::lock::{Lock, Package};
use envbuild_model::plan::{Build, Plan, Project};
use envbuild_model::{Minor, Name, Reasoned, Requirement, Specifiers};
use envbuild_store::parallel;

use self::solve::Solver;
pub(crate) use self::solve::bare;
use crate::build::Tree;
use crate::ground::Ground;
use crate::{Step, Task};

/// A lock, and what making it has laid out already.
pub(crate) struct Locked {
    pub lock: Lock,
    pub ground: Ground,
    pub tree: Tree,
    pub notes: Vec<String>,
}

impl Task<'_> {
    /// Stops with one of the `rather` interpreters if that has wheels which the plan's own lacks.
    pub(crate) fn lock(&self, plan: &Plan, evidence: &Evidence, rather: &[Minor]) -> Step<Locked> {
        let is_over = &AtomicBool::new(false);
        thread::scope(|scope| {
            let _ending = SetOnDrop(is_over);
            let below = || {
                let foundation = self.lock_foundation(plan)?;
                let query = query(plan, foundation.version()?);
                if self.is_first_time(plan)? {
                    let likely = likely(&query, plan, evidence);
                    scope.spawn(move || self.prefetch(&likely, is_over));
                }
                Ok((self.ground(&foundation)?, foundation, query))
            };
            let (tree, (ground, foundation, mut query)) = parallel::both(|| Ok::<_, crate::Halt>(self.tree()?), below)?;
            query.local = ground.distributions();
            let solver = Solver::new(*self, &ground, plan, rather);

            let mut build_tools = BTreeMap::new();
            let mut locals = Vec::new();
            for project in &plan.setup.projects {
                let Some(build) = &project.build else { continue };
                let (tools, metadata) = lock_project(&solver, &tree, (project, build), &query)?;
                build_tools.insert(project.dir.clone(), tools);
                locals.push((project, metadata));
            }
            let plan = &with_projects_last(plan, &locals);
            let mut query = self::query(plan, foundation.version()?);
            query.local = ground.distributions();
            for (project, metadata) in &locals {
                query.requirements.push(Requirement::new(&metadata.name, &project.extras, &Specifiers::default()));
                query.local.push(metadata.clone());
            }
            let mut solution = self.journal.stage("resolve", "resolving", || solver.solve(query))?;
            reasons::annotate(&mut solution, plan, &locals);
            let lock = Lock {
                format: Lock::FORMAT,
                commit: plan.commit.clone(),
                as_of: plan.as_of,
                python: foundation.python,
                overridden: solve::names(plan.packages.overrides.iter().map(|forced| &forced.value)),
                system: foundation.system,
                conda: foundation.conda,
                packages: solution.packages,
                build_tools,
                setup: plan.setup.clone(),
            };
            let notes = solution.picks.into_iter().filter_map(|pick| pick.doubt).chain(tree.notes.clone()).collect();
            Ok(Locked { lock, ground, tree, notes })
        })
    }

    /// Whether the store is likely to lack what this repository needs under this interpreter, in this month.
    fn is_first_time(&self, plan: &Plan) -> Step<bool> {
        let (store, key) =
            (&self.engine.store, (self.identity, plan.python.chosen, plan.as_of.year(), plan.as_of.month()));
        let first = store.recall::<bool>("visited", &key).is_none();
        if first {
            store.remember("visited", &key, &true)?;
        }
        Ok(first)
    }

    /// Fetches the wheels that a query leads to while the project is being built. Whatever goes wrong here goes
    /// wrong again in the real resolution, which reports it.
    fn prefetch(&self, query: &Query, is_over: &AtomicBool) {
        let Ok(Ok(picks)) = self.engine.sources.resolve(query) else { return };
        let wheels: Vec<_> = picks.iter().filter(|pick| pick.artifact.is_wheel()).collect();
        let _ = parallel::map_on(8, &wheels, |pick| match is_over.load(Ordering::Relaxed) {
            true => Err(()),
            false => self.install_wheel(query.python, &pick.name, &pick.artifact).map_err(drop),
        });
    }
}

struct SetOnDrop<'a>(&'a AtomicBool);

impl Drop for SetOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

fn lock_project(
    solver: &Solver,
    tree: &Tree,
    (project, build): (&Project, &Build),
    wanted: &Query,
) -> Step<(Vec<Package>, Metadata)> {
    let mut query = wanted.clone();
    if !build.sees_wants {
        (query.requirements, query.constraints, query.overrides) = Default::default();
    }
    query.requirements.extend(build.requires.iter().cloned());
    let packaging =
        ["pyproject.toml", "setup.cfg", "setup.py"].map(|name| std::path::Path::new(&project.dir).join(name));
    let blobs = packaging.map(|path| path.to_str().and_then(|path| tree.files.get(path)).map(ToString::to_string));
    let subject = (solver.task.identity, blobs, build);
    let (tools, installed) = solver.with_tools(query, &subject, &tree.files, |tools, asking| {
        solver.task.build_project(solver.ground, tree, (project, build), tools, asking)
    })?;
    Ok((tools, installed.metadata()?))
}

/// The plan, with a spec's versions yielding to what the projects turn out to require once they are built.
fn with_projects_last(plan: &Plan, projects: &[(&Project, Metadata)]) -> Plan {
    let mut settled = plan.clone();
    for (project, metadata) in projects {
        let required =
            metadata.requires.iter().filter(|required| required.applies(plan.python.chosen, &project.extras));
        envbuild_spec::yield_to(&mut settled.packages, required);
    }
    settled
}

/// What the plan asks of the index, less what the projects' metadata will add.
fn query(plan: &Plan, python_version: &str) -> Query {
    let values = |list: &[Reasoned<Requirement>]| list.iter().map(|item| item.value.clone()).collect();
    let packages = &plan.packages;
    let mut query = Query {
        requirements: packages.wants.iter().map(|want| want.requirement.clone()).collect(),
        constraints: values(&packages.constraints),
        overrides: values(&packages.overrides),
        pins: values(&packages.pins),
        dates: packages.dates.iter().map(|(name, date)| (name.clone(), date.value)).collect(),
        ..Query::new(plan.python.chosen, python_version, plan.as_of)
    };
    tools::keep_installers_usable(&mut query);
    query
}

/// The query with what the packaging files say that the projects' metadata will add.
fn likely(query: &Query, plan: &Plan, evidence: &Evidence) -> Query {
    let mut query = query.clone();
    let own: Vec<&Name> = plan.setup.projects.iter().filter_map(|project| project.name.as_ref()).collect();
    for project in &plan.setup.projects {
        query.requirements.extend(evidence.outright(project).chain(evidence.of_extras(project)).cloned());
    }
    query.requirements.retain(|requirement| requirement.url().is_none() && !own.contains(&requirement.name()));
    query
}
