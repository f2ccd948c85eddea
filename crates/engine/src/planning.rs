//! From a commit to its plan.

use envbuild_checkout::{Oid, Repo};
use envbuild_model::evidence::Evidence;
use envbuild_model::plan::Plan;
use envbuild_model::repair::{Edit, Repair};
use envbuild_model::{Date, Minor, Result};
use envbuild_plan::Options;
use envbuild_spec::{Blame, Spec, plan_with_spec};
use envbuild_store::parallel;
use serde::Serialize;

use crate::attempt::Attempt;
use crate::{FromKey, SpecFolder, specs};

/// What the user decides in place of the evidence.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Choices {
    pub as_of: Option<Date>,
    pub python: Option<Minor>,
    pub no_spec: bool,
    pub specs: SpecFolder,
    /// A row's `version`, which selects a spec.
    pub version: Option<String>,
    /// A key to replay, which overrules the plan.
    pub from_key: Option<FromKey>,
}

/// The plan of a commit before any repair. It runs no code and uses no network.
pub fn plan(repo: &Repo, commit: Oid, choices: &Choices) -> Result<Plan> {
    Planner::new(repo, commit, choices)?.plan(&[])
}

pub(crate) struct Planner {
    pub evidence: Evidence,
    options: Options,
    spec: Option<Spec>,
    from_key: Option<FromKey>,
}

impl Planner {
    pub fn new(repo: &Repo, commit: Oid, choices: &Choices) -> Result<Self> {
        let read = || envbuild_evidence::read(&repo.git()?, commit);
        let (spec, evidence) = parallel::both(|| specs::find(repo, commit, choices), read)?;
        let from_key = choices.from_key.clone();
        let (as_of, python) = from_key.as_ref().map_or((None, None), |key| (key.date, key.minor));
        let options = Options { as_of: choices.as_of.or(as_of), python: choices.python.or(python) };
        Ok(Self { evidence, spec, options, from_key })
    }

    /// Whether an edit leaves alone what the user and the spec decided.
    pub fn permits(&self, edit: &Edit) -> bool {
        match edit {
            _ if self.spec.as_ref().is_some_and(|spec| !spec.permits(edit)) => false,
            Edit::Python(_) => self.options.python.is_none(),
            Edit::MoveDate(_) => self.options.as_of.is_none(),
            _ => true,
        }
    }

    /// The plan with `repairs` made. Another interpreter or date means that everything is decided again.
    pub fn plan(&self, repairs: &[Repair]) -> Result<Plan> {
        let mut plan = self.decide(&self.options)?;
        let mut options = self.options.clone();
        let mut moved = None;
        for repair in repairs {
            match repair.edit {
                Edit::Python(python) => (options.python, moved) = (Some(python), Some(repair)),
                Edit::MoveDate(date) => {
                    (options.as_of, options.python) = (Some(date), options.python.or(Some(plan.python.chosen)))
                }
                _ => {}
            }
        }
        if (options.python, options.as_of) != (self.options.python, self.options.as_of) {
            let mut python = plan.python;
            plan = self.decide(&options)?;
            if let Some(repair) = moved {
                python.why = format!("in place of {}, since {}", python.chosen, repair.line);
                python.chosen = plan.python.chosen;
                python.alternatives.retain(|other| *other != plan.python.chosen);
            }
            plan.python = python;
        }
        for repair in repairs.iter().filter(|repair| !matches!(repair.edit, Edit::Python(_) | Edit::MoveDate(_))) {
            envbuild_repair::apply(&mut plan, repair, &self.evidence);
        }
        self.from_key.iter().for_each(|key| key.confine(&mut plan));
        Ok(plan)
    }

    /// Takes from an attempt with no repair the failures that its official recipe brings with it.
    pub fn excuse(&self, attempt: &mut Attempt) {
        let judgement = &mut attempt.judgement;
        let is_as_written = self.from_key.is_some() || self.options.python.is_none() && self.options.as_of.is_none();
        let Some((spec, failure)) = self.spec.as_ref().filter(|_| is_as_written).zip(judgement.failure.as_ref()) else {
            return;
        };
        let lines: Vec<&str> = judgement.failures.values().map(String::as_str).collect();
        match spec.blame(failure, &judgement.counts, &lines) {
            // The failure that is excused may hide that the run proved nothing.
            Blame::Recipe
                if attempt.cut_short.is_some() || judgement.probes.runs.is_some() && judgement.counts.passed == 0 => {}
            Blame::Recipe => {
                judgement.excused.extend(judgement.failure.take().map(|failure| failure.summary));
                judgement.probes.collects = true;
                judgement.probes.runs = judgement.probes.runs.map(|_| true);
            }
            Blame::Departure(why) => judgement.notes.push(format!("unlike in the original recipe, {why}")),
            Blame::Open => {}
        }
    }

    fn decide(&self, options: &Options) -> Result<Plan> {
        let mut plan = match &self.spec {
            Some(spec) => plan_with_spec(&self.evidence, options, spec),
            None => envbuild_plan::plan(&self.evidence, options),
        }?;
        self.from_key.iter().for_each(|key| key.overrule(&mut plan));
        Ok(plan)
    }
}
