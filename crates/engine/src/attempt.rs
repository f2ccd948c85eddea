//! One plan, taken as far as it goes: locked, provisioned and probed.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use envbuild_model::lock::Lock;
use envbuild_model::outcome::{Outcome, RUN_REACHED};
use envbuild_model::plan::Plan;
use envbuild_model::record::{Counts, Depth, Probes, Status};
use envbuild_model::repair::{Failure, Stage};
use envbuild_model::text::{tail, without_credentials};
use envbuild_model::{Name, PREFIX, Result};
use envbuild_runner::{Expected, Judgement, Mode, judge};

use crate::lock::Locked;
use crate::provision::Provisioned;
use crate::{Environment, Halt, Step, Task};

const LOGGED_LINES: usize = 400;

pub(crate) struct Attempt {
    pub plan: Plan,
    pub lock: Option<Lock>,
    pub environment: Option<Environment>,
    /// What was found installed.
    pub packages: BTreeMap<Name, String>,
    pub projects: Vec<Name>,
    pub judgement: Judgement,
    /// How far it was probed.
    pub depth: Depth,
    /// The limit that a container met, as a reason. It depends on the machine, so it is neither repaired nor excused.
    pub cut_short: Option<String>,
}

impl Attempt {
    fn failed(plan: Plan, lock: Option<Lock>, failure: Failure, depth: Depth) -> Self {
        let last = failure.log.lines().next_back().and_then(|line| line.strip_prefix("error: "));
        let cut_short = last.filter(|line| line.starts_with("the build reached ")).map(str::to_owned);
        let judgement = Judgement {
            probes: Probes { runs: (depth != Depth::Collect).then_some(false), ..Probes::default() },
            counts: Counts::default(),
            failure: Some(failure),
            failures: BTreeMap::new(),
            skips: BTreeMap::new(),
            excused: Vec::new(),
            notes: Vec::new(),
        };
        let (packages, projects) = Default::default();
        Self { plan, lock, environment: None, packages, projects, judgement, depth, cut_short }
    }

    pub fn failure(&self) -> Option<&Failure> {
        self.judgement.failure.as_ref()
    }

    pub fn status(&self) -> Status {
        let Judgement { probes, counts, .. } = &self.judgement;
        match self.failure() {
            None => Status::Ready,
            Some(_) if probes.interpreter && probes.project && counts.collected > 0 => Status::Degraded,
            Some(_) => Status::Failed,
        }
    }

    /// How many stages it got through.
    pub fn reached(&self) -> u8 {
        self.failure().map_or(5, |failure| match failure.stage {
            Stage::Interpreter => 0,
            Stage::Resolve(_) | Stage::Dependency(_) | Stage::Build(_) => 1,
            Stage::Installed | Stage::Import => 2,
            Stage::Collect => 3,
            Stage::Run => 4,
        })
    }

    /// Orders attempts, the best last.
    pub fn merit(&self) -> impl Ord + use<> {
        let Counts { collected, errors, passed, .. } = self.judgement.counts;
        // A runner that crashes at once has no errors to count.
        let errors = (collected > 0).then_some(errors);
        (Reverse(self.status()), passed > 0, self.reached(), collected, Reverse(errors), passed)
    }
}

impl Task<'_> {
    /// Provisions and probes what `locked` came to. `ci_installed` is what the first plan wanted.
    pub(crate) fn attempt(
        &self,
        plan: Plan,
        locked: Step<Locked>,
        mode: Mode,
        ci_installed: &[Name],
    ) -> Result<Attempt> {
        let depth = mode.depth();
        let stopped = |plan, lock, halt: Halt| match halt.at(Stage::Resolve(Vec::new())) {
            Halt::Failed(mut failure) => {
                redact(&mut failure);
                self.journal.log(&failure.summary, &tail(&failure.log, LOGGED_LINES));
                Ok(Attempt::failed(plan, lock, failure, depth))
            }
            other => Err(other.into_error()),
        };
        let locked = match locked {
            Ok(locked) => locked,
            Err(halt) => return stopped(plan, None, halt),
        };
        let Provisioned { environment, versions, projects } = match self.provision(&locked) {
            Ok(provisioned) => provisioned,
            Err(halt) => return stopped(plan, Some(locked.lock), halt),
        };
        let Locked { lock, ground, mut notes, tree, .. } = locked;
        let mut warmth = self.warmth(&ground, &lock.packages, &depth.to_string());
        if let Some((_, version)) = projects.iter().find(|(name, _)| name.as_str() == "pytest") {
            warmth = warmth.with_own_pytest(version.as_str(), &tree);
        }
        let projects: Vec<Name> = projects.into_iter().map(|(name, _)| name).collect();
        let forced = plan.packages.overrides.iter().map(|forced| forced.value.name());
        let mut expected = Expected {
            python: vec![ground.version.clone()],
            prefix: Some(PREFIX.to_owned()),
            packages: Some(versions),
            projects: projects.clone(),
            overridden: forced.chain(&lock.overridden).cloned().collect(),
            depth,
            ci_installed: ci_installed.to_vec(),
            test_files: if plan.spec.is_none() { plan.test_files } else { 0 },
        };

        let what = format!("probing ({depth})");
        let (observed, environment) = warmth.during(&environment, |set_up| {
            let observe = || self.engine.observe(&environment, mode.clone(), true, set_up);
            self.journal.stage("probe", &what, observe)
        })?;
        self.journal.log(&what, &tail(&observed.log, LOGGED_LINES));

        if mode == Mode::Trial && observed.run.results.iter().all(|result| result.outcome == Outcome::Network) {
            expected.depth = Depth::Collect;
        }
        let depth = expected.depth;
        let mut judgement = judge(&expected, &observed);
        judgement.failures.values_mut().for_each(|line| *line = without_credentials(line));
        if let Some(failure) = &mut judgement.failure {
            redact(failure);
            self.journal.log(&failure.summary, &tail(&failure.log, LOGGED_LINES));
        }
        notes.append(&mut judgement.notes);
        judgement.notes = notes;
        let (lock, environment) = (Some(lock), Some(environment));
        let cut_short = observed.run.unfinished.filter(|reason| reason.starts_with(RUN_REACHED));
        Ok(Attempt { plan, lock, environment, packages: observed.installed, projects, judgement, depth, cut_short })
    }
}

/// Repairs and verdicts quote a failure, and a build or a test may have printed an address with a password.
fn redact(failure: &mut Failure) {
    (failure.summary, failure.log) = (without_credentials(&failure.summary), without_credentials(&failure.log));
}
