//! The repair loop: one edit at a time, depth first, until the environment is ready.

use envbuild_model::plan::Plan;
use envbuild_model::record::Depth;
use envbuild_model::repair::{Edit, Repair};
use envbuild_model::{Fault, Name, Requirement, Result};

use crate::attempt::Attempt;
use crate::planning::Planner;
use crate::{Ledger, Task};

/// How many plans are tried for one commit. A count, unlike a time, gives the same answer on every machine.
const BUDGET: usize = 14;

/// An attempt and the repairs that led to it.
pub(crate) struct Found {
    pub attempt: Attempt,
    pub repairs: Vec<Repair>,
}

pub(crate) struct Search<'a> {
    task: Task<'a>,
    planner: &'a Planner,
    depth: Depth,
    ci_installed: Vec<Name>,
    tried: Vec<Plan>,
    best: Option<Found>,
}

impl<'a> Search<'a> {
    /// The first attempt that is ready, or else the best one.
    pub fn run(task: Task<'a>, planner: &'a Planner, depth: Depth, ledger: Option<&Ledger>) -> Result<Found> {
        let plain = planner.plan(&[])?;
        let ci_installed = wanted(&plain, planner);
        let mut search = Self { task, planner, depth, ci_installed, tried: Vec::new(), best: None };
        let first = search.probe(plain)?;
        let signature = first.failure().map(envbuild_repair::signature);
        search.explore(first, Vec::new())?;

        if let (Some(ledger), Some(signature)) = (ledger, &signature) {
            for repairs in ledger.suggestions(&task, signature) {
                if !search.is_done() && repairs.iter().all(|repair| planner.permits(&repair.edit)) {
                    search.follow(repairs)?;
                }
            }
        }
        let is_done = search.is_done();
        let mut found = search.best.take().expect("the plain plan was tried");
        if found.attempt.depth != depth && found.attempt.environment.is_some() {
            found.attempt = search.attempt(found.attempt.plan, depth)?;
        }
        if let (Some(_), Some(signature), true) = (ledger, signature, is_done) {
            Ledger::write(&task, signature, &found.repairs)?;
        }
        Ok(found)
    }

    fn is_done(&self) -> bool {
        self.best.as_ref().is_some_and(|best| best.attempt.failure().is_none())
    }

    /// Keeps `attempt` if it is the best so far, and tries each repair of it in turn.
    fn explore(&mut self, attempt: Attempt, repairs: Vec<Repair>) -> Result<()> {
        let proposals = attempt.failure().map(|failure| {
            let (evidence, lock) = (&self.planner.evidence, attempt.lock.as_ref());
            let failed = envbuild_repair::Attempt { evidence, plan: &attempt.plan, lock, failure, done: &repairs };
            envbuild_repair::propose(&failed)
        });
        let (python, as_of) = (attempt.plan.python.chosen, attempt.plan.as_of);
        if self.best.as_ref().is_none_or(|best| attempt.merit() > best.attempt.merit()) {
            self.best = Some(Found { attempt, repairs: repairs.clone() });
        }
        for mut repair in proposals.into_iter().flatten().filter(|repair| self.planner.permits(&repair.edit)) {
            if self.is_done() || self.tried.len() >= BUDGET {
                break;
            }
            if let Edit::AddNamesake { module } = repair.edit.clone() {
                let name = Name::new(&module);
                match self.task.engine.sources.provides(&name, &module, python, as_of) {
                    Ok(true) => repair.edit = Edit::Add(vec![Requirement::named(&name)]),
                    Err(error) if error.fault != Fault::Build => return Err(error),
                    _ => continue,
                }
            }
            self.follow(repairs.iter().cloned().chain([repair]).collect())?;
        }
        Ok(())
    }

    /// Tries the plan with these repairs, unless it has been tried.
    fn follow(&mut self, repairs: Vec<Repair>) -> Result<()> {
        let Ok(plan) = self.planner.plan(&repairs) else { return Ok(()) };
        let is_same = |other: &Plan| {
            (other.python.chosen, other.as_of, &other.packages, &other.setup)
                == (plan.python.chosen, plan.as_of, &plan.packages, &plan.setup)
        };
        let Some(last) = repairs.last().filter(|_| !self.tried.iter().any(is_same)) else { return Ok(()) };
        self.task.journal.say(&format!("repair {} ({}): {}", repairs.len(), last.rule, last.edit));
        let attempt = self.probe(plan)?;
        self.explore(attempt, repairs)
    }

    /// A whole suite may take an hour, so it runs only once a sample of it passes.
    fn probe(&mut self, plan: Plan) -> Result<Attempt> {
        self.tried.push(plan.clone());
        let attempt = self.attempt(plan, self.depth.min(Depth::Smoke))?;
        match attempt.failure() {
            None if attempt.depth != self.depth => self.attempt(attempt.plan, self.depth),
            _ => Ok(attempt),
        }
    }

    fn attempt(&self, plan: Plan, depth: Depth) -> Result<Attempt> {
        let locked = self.task.lock(&plan, &self.planner.evidence);
        let attempt = self.task.attempt(plan, locked, depth, &self.ci_installed)?;
        attempt.failure().inspect(|failure| self.task.journal.say(&failure.summary));
        Ok(attempt)
    }
}

/// The distributions that a plan asks for by name or through an extra.
fn wanted(plan: &Plan, planner: &Planner) -> Vec<Name> {
    let extras = plan.setup.projects.iter().flat_map(|project| {
        let packages = planner.evidence.packages.iter().filter(|package| package.dir == project.dir);
        packages.flat_map(|package| project.extras.iter().filter_map(|extra| package.extras.get(extra)).flatten())
    });
    let all = plan.packages.wants.iter().map(|want| &want.requirement).chain(extras.map(|cited| &cited.value));
    all.filter(|wanted| wanted.applies(plan.python.chosen, &[])).map(|wanted| wanted.name().clone()).collect()
}
