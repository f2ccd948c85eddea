//! The repair loop: one edit at a time, until the environment is ready.

use envbuild_model::plan::Plan;
use envbuild_model::record::Depth;
use envbuild_model::repair::{Edit, Repair};
use envbuild_model::{Fault, Name, Requirement, Result};
use envbuild_runner::Mode;

use crate::attempt::Attempt;
use crate::frontier::{Frontier, Lead};
use crate::lock::Locked;
use crate::planning::Planner;
use crate::{Halt, Ledger, Step, Task};

/// How many plans are tried for one commit. A count, unlike a time, gives the same answer on every machine.
const BUDGET: usize = 14;

/// An attempt and the repairs that led to it.
pub(crate) struct Found {
    pub attempt: Attempt,
    pub repairs: Vec<Repair>,
}

impl Found {
    /// Of two that got equally far, the one that supplied what the other lacked has the truer reason for its failure.
    fn beats(&self, other: &Self) -> bool {
        let summary = |found: &Self| found.attempt.failure().map(|failure| failure.summary.to_lowercase());
        let supplied = |repair: &Repair| match &repair.edit {
            Edit::Add(added) => {
                !added.iter().any(|it| summary(self).is_some_and(|now| now.contains(it.name().as_str())))
            }
            edit => matches!(edit, Edit::System(_) | Edit::Conda(_) | Edit::Unbundle { .. } | Edit::Service(_)),
        };
        let gave_up = |repair: &Repair| matches!(repair.edit, Edit::Drop(_) | Edit::Python(_) | Edit::Tests(_));
        let further = self.repairs.strip_prefix(other.repairs.as_slice());
        let got_past = further.is_some_and(|further| further.iter().any(supplied) && !further.iter().any(gave_up))
            && summary(self) != summary(other);
        (self.attempt.merit(), got_past) > (other.attempt.merit(), false)
    }
}

pub(crate) struct Search<'a> {
    task: Task<'a>,
    planner: &'a Planner,
    depth: Depth,
    ci_installed: Vec<Name>,
    tried: Vec<Plan>,
    frontier: Frontier,
    /// The distributions that were added for their name alone.
    namesakes: Vec<Name>,
    best: Option<Found>,
}

impl<'a> Search<'a> {
    /// The first attempt that is ready, or else the best one.
    pub fn run(task: Task<'a>, planner: &'a Planner, depth: Depth, ledger: Option<&Ledger>) -> Result<Found> {
        let plain = planner.plan(&[])?;
        let ci_installed = wanted(&plain, planner);
        let (tried, frontier, namesakes) = Default::default();
        let mut search = Self { task, planner, depth, ci_installed, tried, frontier, namesakes, best: None };
        let signature = search.start(plain)?;

        if let (Some(ledger), Some(signature)) = (ledger, &signature) {
            for repairs in ledger.suggestions(&task, signature) {
                if !search.is_done() && repairs.iter().all(|repair| planner.permits(&repair.edit)) {
                    search.follow(Lead::of(repairs))?;
                }
            }
        }
        let is_done = search.is_done();
        let mut found = search.best.take().expect("the plain plan was tried");
        if found.attempt.depth != depth && found.attempt.environment.is_some() {
            found.attempt = search.deepen(found.attempt.plan)?;
        }
        if let (Some(_), Some(signature), true) = (ledger, signature, is_done) {
            Ledger::write(&task, signature, &found.repairs)?;
        }
        Ok(found)
    }

    /// Tries the plain plan and its repairs, and says how the plain plan failed.
    fn start(&mut self, plain: Plan) -> Result<Option<String>> {
        let mut rather = plain.python.alternatives.clone();
        rather.retain(|&python| plain.spec.is_none() && self.planner.permits(&Edit::Python(python)));
        let mut locked = self.task.lock(&plain, &self.planner.evidence, &rather);
        if let Err(Halt::Rather(repair)) = locked {
            self.follow(Lead::of(vec![*repair]))?;
            self.explore()?;
            if self.is_done() {
                return Ok(None);
            }
            locked = self.lock(&plain);
        }
        let first = self.probe(plain, locked)?;
        let signature = first.failure().map(envbuild_repair::signature);
        self.note(first, Lead::default());
        self.explore().map(|()| signature)
    }

    fn is_done(&self) -> bool {
        self.best.as_ref().is_some_and(|best| best.attempt.failure().is_none())
    }

    /// Keeps `attempt` if it is the best so far, and its repairs for later.
    fn note(&mut self, attempt: Attempt, lead: Lead) {
        if let Some(failure) = attempt.failure().filter(|_| attempt.cut_short.is_none()) {
            let (evidence, lock) = (&self.planner.evidence, attempt.lock.as_ref());
            let failed = envbuild_repair::Attempt { evidence, plan: &attempt.plan, lock, failure, done: &lead.repairs };
            let mut proposals = envbuild_repair::propose(&failed);
            proposals.retain(|repair| self.planner.permits(&repair.edit) && !self.moves_a_namesake(&repair.edit));
            self.frontier.extend(&lead, &attempt, proposals);
        }
        let found = Found { attempt, repairs: lead.repairs };
        if self.best.as_ref().is_none_or(|best| found.beats(best)) {
            self.best = Some(found);
        }
    }

    /// It provided the module on the date. Later its name may be another project's.
    fn moves_a_namesake(&self, edit: &Edit) -> bool {
        matches!(edit, Edit::MovePackage { name, .. } if self.namesakes.contains(name))
    }

    fn explore(&mut self) -> Result<()> {
        while let Some(mut lead) = self.frontier.next().filter(|_| !self.is_done() && self.tried.len() < BUDGET) {
            if self.confirm_namesake(&mut lead)? {
                self.follow(lead)?;
            }
        }
        Ok(())
    }

    /// A distribution that is merely named after a module is added only if it has that module.
    fn confirm_namesake(&mut self, lead: &mut Lead) -> Result<bool> {
        let (Some(repair), Some(before)) = (lead.repairs.last_mut(), &lead.answers) else { return Ok(true) };
        let Edit::AddNamesake { module } = repair.edit.clone() else { return Ok(true) };
        let name = Name::new(&module);
        repair.edit = Edit::Add(vec![Requirement::named(&name)]);
        self.namesakes.push(name.clone());
        match self.task.engine.sources.provides(&name, &module, before.python, before.as_of) {
            Err(error) if error.fault == Fault::Build => Ok(false),
            provides => provides,
        }
    }

    /// Tries the plan that a lead gives, unless it has been tried.
    fn follow(&mut self, lead: Lead) -> Result<()> {
        let Ok(plan) = self.planner.plan(&lead.repairs) else { return Ok(()) };
        let is_same = |other: &Plan| {
            (other.python.chosen, other.as_of, &other.packages, &other.setup)
                == (plan.python.chosen, plan.as_of, &plan.packages, &plan.setup)
        };
        let Some(last) = lead.repairs.last().filter(|_| !self.tried.iter().any(is_same)) else { return Ok(()) };
        self.task.journal.say(&format!("repair {} ({}): {}", lead.repairs.len(), last.rule, last.edit));
        let locked = self.lock(&plan);
        let attempt = self.probe(plan, locked)?;
        self.note(attempt, lead);
        Ok(())
    }

    /// A whole suite may take an hour, so it runs only once a sample of it passes, and a sample only once
    /// every file collects.
    fn probe(&mut self, plan: Plan, locked: Step<Locked>) -> Result<Attempt> {
        self.tried.push(plan.clone());
        let mode = if self.depth == Depth::Collect { Mode::Collect } else { Mode::Trial };
        let attempt = self.attempt(plan, locked, mode)?;
        match attempt.failure() {
            None if attempt.depth != self.depth => self.deepen(attempt.plan),
            _ => Ok(attempt),
        }
    }

    fn deepen(&self, plan: Plan) -> Result<Attempt> {
        let locked = self.lock(&plan);
        self.attempt(plan, locked, self.depth.into())
    }

    fn lock(&self, plan: &Plan) -> Step<Locked> {
        self.task.lock(plan, &self.planner.evidence, &[])
    }

    fn attempt(&self, plan: Plan, locked: Step<Locked>, mode: Mode) -> Result<Attempt> {
        let mut attempt = self.task.attempt(plan, locked, mode, &self.ci_installed)?;
        if self.tried.first() == Some(&attempt.plan) {
            self.planner.excuse(&mut attempt);
        }
        attempt.failure().inspect(|failure| self.task.journal.progress.say(&failure.summary));
        Ok(attempt)
    }
}

/// The distributions that a plan asks for by name or through an extra.
pub(crate) fn wanted(plan: &Plan, planner: &Planner) -> Vec<Name> {
    let extras = plan.setup.projects.iter().flat_map(|project| planner.evidence.of_extras(project));
    let all = plan.packages.wants.iter().map(|want| &want.requirement).chain(extras);
    all.filter(|wanted| wanted.applies(plan.python.chosen, &[])).map(|wanted| wanted.name().clone()).collect()
}
