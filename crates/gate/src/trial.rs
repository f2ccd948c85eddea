//! One row, taken through the gate.

use envbuild_model::Requirement;
use envbuild_model::outcome::TestRun;
use envbuild_model::plan::TestCommand;
use envbuild_runner::Mode;

use crate::judge::Runs;
use crate::selection::{calls_for_pytest, select};
use crate::site::State;
use crate::verdict::Rejection;
use crate::{Cause, Lists, Prediction, Site, Verdict};

/// The answers of a row: all that the making of its environment must not see.
#[derive(Clone, Debug, Default)]
pub struct Task {
    pub instance_id: String,
    pub patch: String,
    pub test_patch: String,
    pub lists: Lists,
    /// Wheels that are installed if, and only if, a patched project requires them.
    pub extra_wheels: Vec<Requirement>,
    /// Whether to run every test, and not only the files that the row points to.
    pub whole_suite: bool,
}

/// A task in its environment, with the run that every patch is compared to.
struct Trial<'a> {
    site: &'a Site<'a>,
    task: &'a Task,
    mode: Mode,
    tests: TestCommand,
    before: TestRun,
}

impl Site<'_> {
    /// Whether the task's own patch resolves it.
    pub fn gate(&self, task: &Task) -> Verdict {
        let mut verdict = self.blank(task);
        let outcome = match task.patch.trim() {
            "" => Err(Cause::MalformedRow.because("the row has no `patch`; hint: add one, or pass `--predictions`")),
            _ => Trial::begin(self, task).and_then(|trial| trial.gold(&mut verdict)),
        };
        verdict.close(outcome);
        verdict
    }

    /// Whether a predicted patch resolves the task.
    pub fn grade(&self, task: &Task, prediction: &Prediction) -> Verdict {
        let mut verdict = Verdict { model_name_or_path: Some(prediction.model.clone()), ..self.blank(task) };
        let outcome = match prediction.patch.trim() {
            "" => Err(Cause::EmptyPatch.because("the prediction has no patch")),
            _ => Trial::begin(self, task).and_then(|trial| trial.prediction(&prediction.patch, &mut verdict)),
        };
        verdict.close(outcome);
        verdict
    }

    fn blank(&self, task: &Task) -> Verdict {
        let ignored = task.lists.ignored.iter().map(|name| format!("the listed `{name}` is no test, and is left out"));
        Verdict {
            instance_id: task.instance_id.clone(),
            environment: Some(self.label.clone()),
            notes: self.notes.iter().cloned().chain(ignored).collect(),
            ..Verdict::default()
        }
    }
}

impl<'a> Trial<'a> {
    fn begin(site: &'a Site<'a>, task: &'a Task) -> Result<Self, Rejection> {
        let state = site.before(&task.test_patch)?;
        let own = &site.environment.setup.tests;
        let tests =
            if site.has_pytest && calls_for_pytest(own, &task.lists) { Default::default() } else { own.clone() };
        let mode = if task.whole_suite { Mode::Suite } else { select(&state.test_files, &task.lists) };
        let mut trial = Self { site, task, mode, tests, before: TestRun::default() };
        trial.before = trial.run(&state, "testing without the patch")?;
        Ok(trial)
    }

    fn run(&self, state: &State, what: &str) -> Result<TestRun, Rejection> {
        let mut environment = state.environment.clone();
        environment.setup.tests = self.tests.clone();
        Ok(self.site.run(&environment, &self.mode, what)?)
    }

    /// Runs the tests with a patch, twice. A run that was cut short settles the matter, and is not repeated.
    fn twice(&self, patch: &str, verdict: &mut Verdict) -> Result<[TestRun; 2], Rejection> {
        let state = self.site.after(patch, &self.task.test_patch, &self.task.extra_wheels, verdict)?;
        let first = self.run(&state, "testing with the patch")?;
        let second = match first.unfinished {
            Some(_) => first.clone(),
            None => self.run(&state, "testing with the patch again")?,
        };
        Ok([first, second])
    }

    fn gold(&self, verdict: &mut Verdict) -> Result<(), Rejection> {
        let lists = &self.task.lists;
        let after = self.twice(&self.task.patch, verdict)?;
        let runs = Runs::new(&self.before, after.each_ref());
        runs.describe(verdict);
        let outcome = runs.check(lists, verdict).and_then(|()| runs.discriminates(lists, verdict));
        let outcome = outcome.map_err(|rejection| self.blame_environment(rejection, verdict));
        outcome.map_err(|rejection| blame_dependency(rejection, verdict))?;
        if lists.fail_to_pass.is_empty() {
            verdict.derived_fail_to_pass = Some(verdict.fail_to_pass.clone());
            verdict.derived_pass_to_pass = lists.pass_to_pass.is_empty().then(|| verdict.pass_to_pass.clone());
        }
        Ok(())
    }

    /// A runner that dies in both states of an environment that is not ready says nothing about the gold patch.
    fn blame_environment(&self, mut rejection: Rejection, verdict: &mut Verdict) -> Rejection {
        let always_dies = rejection.cause == Cause::NoSummary && self.before.unfinished.is_some();
        if let Some(unready) = self.site.unready().filter(|_| always_dies) {
            verdict.environment_fault = true;
            rejection.reason = format!("{}; {unready}", rejection.reason);
        }
        rejection
    }

    /// The gold patch's verdict, where the row has one.
    fn control(&self) -> Option<Verdict> {
        (!self.task.patch.trim().is_empty()).then(|| {
            let mut verdict = Verdict::default();
            let outcome = self.gold(&mut verdict);
            verdict.close(outcome);
            verdict
        })
    }

    fn prediction(&self, patch: &str, verdict: &mut Verdict) -> Result<(), Rejection> {
        let after = self.twice(patch, verdict)?;
        let runs = Runs::new(&self.before, after.each_ref());
        runs.describe(verdict);
        if self.task.lists.fail_to_pass.is_empty() {
            let outcome = runs.check(&self.derive(verdict)?, verdict);
            verdict.environment_fault = false;
            return outcome.map_err(|rejection| blame_dependency(rejection, verdict));
        }
        let outcome = runs.check(&self.task.lists, verdict);
        match &outcome {
            Ok(()) => verdict.notes.extend(runs.discriminates(&self.task.lists, verdict).err().map(|it| it.reason)),
            // A wrong patch breaks imports too. The environment is at fault when the right one fares no better.
            Err(rejection) => {
                if let Some(gold) = self.control() {
                    let shared = verdict.unmet.keys().all(|name| gold.unmet.contains_key(name));
                    verdict.environment_fault = shared && gold.cause == Some(rejection.cause);
                    verdict
                        .notes
                        .extend(gold.reason.map(|why| format!("the gold patch is not resolved either: {why}")));
                }
            }
        }
        outcome.map_err(|rejection| blame_dependency(rejection, verdict))
    }

    /// The lists that the gold patch gives a row without any.
    fn derive(&self, verdict: &mut Verdict) -> Result<Lists, Rejection> {
        let gold =
            self.control().ok_or_else(|| Cause::MalformedRow.because("the row has no test lists and no patch"))?;
        if let Some((cause, reason)) = gold.cause.zip(gold.reason) {
            verdict.environment_fault = gold.environment_fault;
            return Err(cause.because(format!("the gold patch gives no lists to grade by: {reason}")));
        }
        let pass_to_pass = gold.derived_pass_to_pass.clone().unwrap_or_else(|| self.task.lists.pass_to_pass.clone());
        verdict.derived_fail_to_pass = gold.derived_fail_to_pass;
        verdict.derived_pass_to_pass = gold.derived_pass_to_pass;
        Ok(Lists::new(gold.fail_to_pass, pass_to_pass))
    }
}

/// A requirement that the patch added explains whatever went wrong after it, short of the network or a limit.
fn blame_dependency(rejection: Rejection, verdict: &Verdict) -> Rejection {
    let Rejection { cause, reason } = &rejection;
    if verdict.lacking.is_empty() || matches!(cause, Cause::NeedsNetwork | Cause::Timeout | Cause::Limit) {
        return rejection;
    }
    let lacking = verdict.lacking.join(", ");
    Cause::NeedsDependency.because(format!("the patch requires {lacking}, which `--extra-wheel` can name; {reason}"))
}
