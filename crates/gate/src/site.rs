//! An environment that is ready for patches, and the states that they put it in.

use std::collections::BTreeMap;
use std::time::Instant;

use envbuild_engine::{Borrowed, Engine, Environment, Foreign, Part, Patched, Progress, Request};
use envbuild_model::outcome::TestRun;
use envbuild_model::record::Record;
use envbuild_model::{Error, Fault, Requirement, Result, TESTBED};
use envbuild_runner::Mode;

use crate::patching::{Change, Patcher};
use crate::touched::Touched;
use crate::verdict::Rejection;
use crate::{Cause, Verdict};

pub struct Site<'a> {
    engine: &'a Engine,
    progress: &'a dyn Progress,
    /// Without its bytecode.
    pub(crate) environment: Environment,
    bytecode: BTreeMap<String, Vec<Part>>,
    /// Absent for someone else's environment.
    record: Option<Record>,
    pub(crate) label: String,
    pub(crate) notes: Vec<String>,
    pub(crate) has_pytest: bool,
}

/// The environment with its patches on.
pub(crate) struct State {
    pub environment: Environment,
    /// The modules with tests that the test patch wrote.
    pub test_files: Vec<String>,
}

fn why_unready(record: &Record) -> Option<String> {
    record.reason.as_ref().map(|reason| format!("the environment is {}: {reason}", record.status))
}

impl<'a> Site<'a> {
    /// Builds the environment. One whose probes fail is still tried, since the task's own tests are the judge.
    pub fn build(engine: &'a Engine, request: &Request, progress: &'a dyn Progress) -> Result<Self> {
        let record = engine.build(request, progress)?;
        let unready = why_unready(&record);
        if !record.probes.interpreter {
            return Err(Error::build(unready.unwrap_or_default()));
        }
        let site = Self::new(engine, engine.environment(&record, progress)?, &record.id, progress);
        let has_pytest = record.packages.keys().any(|name| name.as_str() == "pytest");
        Ok(Self { notes: unready.into_iter().collect(), has_pytest, record: Some(record), ..site })
    }

    /// Puts the request's commit into someone else's environment.
    pub fn borrow(
        engine: &'a Engine,
        request: &Request,
        foreign: &Foreign,
        progress: &'a dyn Progress,
    ) -> Result<Self> {
        let Borrowed { environment, installation, .. } = engine.borrow(request, foreign, progress)?;
        let label = match foreign {
            Foreign::Image { reference, .. } => reference,
            Foreign::Prefix(_) => &installation.prefix,
        };
        let has_pytest = installation.key.distributions.keys().any(|name| name.as_str() == "pytest");
        Ok(Self { has_pytest, ..Self::new(engine, environment, label, progress) })
    }

    fn new(engine: &'a Engine, mut environment: Environment, label: &str, progress: &'a dyn Progress) -> Self {
        let (bytecode, label) = (environment.take_bytecode(), label.to_owned());
        Self { engine, progress, environment, bytecode, record: None, label, notes: Vec::new(), has_pytest: false }
    }

    /// Why the environment is not ready.
    pub(crate) fn unready(&self) -> Option<String> {
        self.record.as_ref().and_then(why_unready)
    }

    fn patcher(&self) -> Patcher<'_> {
        Patcher { engine: self.engine, pristine: &self.environment }
    }

    /// The state with the test patch alone.
    pub(crate) fn before(&self, test_patch: &str) -> Result<State, Rejection> {
        self.with_tests(self.environment.clone(), &Touched::default(), test_patch)
    }

    /// The state with a patch, installed again if need be, and then the test patch.
    pub(crate) fn after(
        &self,
        patch: &str,
        test_patch: &str,
        extra_wheels: &[Requirement],
        verdict: &mut Verdict,
    ) -> Result<State, Rejection> {
        let (change, command) = self.patcher().patch(patch)?;
        let changes = change.testbed().path();
        let touched = Touched::of(&changes);
        verdict.applied_with = Some(command.to_owned());
        if verdict.model_name_or_path.is_some() {
            let before: Vec<_> = self.environment.stacks.get(TESTBED).into_iter().flatten().map(Part::path).collect();
            verdict.flags = touched.steering(&self.environment.setup, &changes, &before);
        }
        let environment = self.installed(&change, &touched, extra_wheels, verdict)?;
        self.with_tests(environment, &touched, test_patch)
    }

    fn installed(
        &self,
        change: &Change,
        touched: &Touched,
        extra_wheels: &[Requirement],
        verdict: &mut Verdict,
    ) -> Result<Environment, Rejection> {
        let patched = change.onto(self.environment.clone());
        let outdated: Vec<_> = self.environment.setup.projects.iter().filter(|it| touched.outdates(it)).collect();
        if outdated.is_empty() {
            return Ok(patched);
        }
        let Some(record) = &self.record else {
            let folders: Vec<&str> = outdated.iter().map(|project| project.dir.as_str()).collect();
            let is_compiled = outdated.iter().any(|project| touched.has_compiled_source(project));
            return match self.patcher().install(&patched, &folders) {
                Ok(installed) => {
                    verdict.rebuilt = true;
                    Ok(installed.onto(patched))
                }
                // The environment may just lack the build's tools, and the patched code is what runs all the same.
                Err(Rejection { cause: Cause::PatchDoesNotBuild, reason }) if !is_compiled => {
                    verdict.notes.push(reason);
                    Ok(patched)
                }
                Err(rejection) => Err(rejection),
            };
        };
        let order = Patched { changes: change.testbed(), written: &touched.written, extra_wheels };
        let rebuilt = self.engine.rebuild(record, &order, self.progress).map_err(|error| match error.fault {
            Fault::Build => Cause::PatchDoesNotBuild.because(format!("with the patch, {}", error.cause)),
            _ => error.into(),
        })?;
        verdict.rebuilt = true;
        verdict.notes.extend(rebuilt.added.iter().map(|pin| format!("installed {pin}, which the patch requires")));
        verdict.lacking = rebuilt.lacking.iter().map(ToString::to_string).collect();
        Ok(rebuilt.environment)
    }

    fn with_tests(&self, environment: Environment, patched: &Touched, test_patch: &str) -> Result<State, Rejection> {
        let change = self.patcher().test_patch(&environment, test_patch)?;
        let touched = Touched::of(&change.testbed().path());
        let mut environment = change.onto(environment);
        let is_outdated = patched.outdates_bytecode() || touched.outdates_bytecode();
        for (place, bytecode) in self.bytecode.iter().filter(|(place, _)| !(is_outdated && *place == TESTBED)) {
            environment.stacks.entry(place.clone()).or_default().splice(..0, bytecode.iter().cloned());
        }
        Ok(State { environment, test_files: touched.test_files(&change.testbed().path()) })
    }

    /// Runs tests in a fresh copy of a state.
    pub(crate) fn run(&self, environment: &Environment, mode: &Mode, what: &str) -> Result<TestRun> {
        let start = Instant::now();
        self.progress.begin(what);
        let observed = self.engine.observe(environment, mode.clone(), false, |_| {});
        self.progress.end(what, start.elapsed().as_secs_f64());
        Ok(observed?.run)
    }
}
