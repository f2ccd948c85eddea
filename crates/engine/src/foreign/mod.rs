//! An environment that someone else built, probed against a commit.

mod image;
mod layout;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Instant;

use envbuild_checkout::Repo;
use envbuild_keys::Installation;
use envbuild_model::plan::{Plan, Python};
use envbuild_model::record::{Backend, Counts, Depth, Probes, Status};
use envbuild_model::{Date, INSTALLERS, Name, Result, Version};
use envbuild_runner::{Expected, Observed, judge};
use envbuild_store::parallel;
use serde::{Deserialize, Serialize};

use crate::from_key::LOOKUPS;
use crate::journal::Journal;
use crate::{Choices, Engine, Environment, Progress, Request, Task};

#[derive(Clone, Debug)]
pub enum Foreign {
    /// A virtual environment or a conda prefix on this machine.
    Prefix(PathBuf),
    /// An image, and the environment in it if that is not the likeliest one.
    Image { reference: String, prefix: Option<String> },
}

impl Foreign {
    /// What an image's name and a prefix stand for together, if either is given.
    pub fn named(image: Option<&str>, prefix: Option<&str>) -> Option<Self> {
        match image {
            Some(image) => Some(Self::Image { reference: image.to_owned(), prefix: prefix.map(str::to_owned) }),
            None => prefix.map(|prefix| Self::Prefix(prefix.into())),
        }
    }
}

/// A foreign environment with a commit at `/testbed`.
pub struct Borrowed {
    pub environment: Environment,
    pub installation: Installation,
    /// The commit's plan, whatever the environment holds.
    pub plan: Plan,
}

/// What `envbuild check` found. The fields that a record has too mean the same here.
#[derive(Debug, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Checked {
    pub commit: String,
    pub as_of: Date,
    pub status: Status,
    pub reason: Option<String>,
    /// Whether the project imports and its tests collect and run, be the environment of their era or not.
    pub stands_up: bool,
    pub backend: Backend,
    pub probe: Depth,
    pub spec: Option<String>,
    pub python: Python,
    pub prefix: String,
    pub packages: BTreeMap<Name, String>,
    /// The distributions that were released after `as_of`, the latest first.
    pub newer: Vec<Newer>,
    pub probes: Probes,
    pub tests: Counts,
    pub failures: BTreeMap<String, String>,
    pub notes: Vec<String>,
    pub seconds: f64,
}

#[derive(Debug, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Newer {
    pub name: Name,
    pub version: Version,
    pub released: Date,
}

impl Engine {
    /// Puts the request's commit at `/testbed` of a foreign environment. Jobs see it through overlays, so it stays
    /// as it is.
    pub fn borrow(&self, request: &Request, foreign: &Foreign, progress: &dyn Progress) -> Result<Borrowed> {
        let repo = Repo::open(request.repo, &self.settings.access)?;
        let commit = repo.resolve(request.revision)?;
        let plan = crate::plan(&repo, commit, &request.choices)?;
        let (identity, journal) = (self.identity(&repo, commit)?, Journal::new(progress));
        let task = Task { engine: self, repo: &repo, commit, identity: &identity, journal: &journal };
        let site = match foreign {
            Foreign::Prefix(dir) => task.lend_prefix(dir, &plan)?,
            Foreign::Image { reference, prefix } => task.unpack_image(reference, prefix.as_deref())?,
        };
        // The runner and its options may depend on the interpreter.
        let python = site.installation.key.minor();
        let suited = (python != Some(plan.python.chosen)).then(|| Choices { python, ..request.choices.clone() });
        let suited = suited.and_then(|choices| crate::plan(&repo, commit, &choices).ok());
        let environment = task.lay_out(&site, suited.as_ref().unwrap_or(&plan).setup.clone())?;
        Ok(Borrowed { environment, installation: site.installation, plan })
    }

    /// Probes a foreign environment. Nothing is repaired, and no record is kept.
    pub fn check(&self, request: &Request, foreign: &Foreign, progress: &dyn Progress) -> Result<Checked> {
        let start = Instant::now();
        let Borrowed { environment, installation, mut plan } = self.borrow(request, foreign, progress)?;
        let (depth, journal) = (request.depth, Journal::new(progress));
        let probe = || self.observe(&environment, depth.into(), true, |_| {});
        let observed = journal.stage("probe", &format!("probing ({depth})"), probe)?;

        let is_decided = plan.spec.is_some() || request.choices.python.is_some() || plan.python.bracket.is_empty();
        let fitting = if is_decided { vec![plan.python.chosen] } else { plan.python.bracket.clone() };
        let expected = Expected {
            test_files: 0,
            python: fitting.iter().map(ToString::to_string).collect(),
            prefix: None,
            packages: None,
            projects: installation.key.projects.iter().cloned().collect(),
            overridden: plan.packages.overrides.iter().map(|forced| forced.value.name().clone()).collect(),
            depth,
            ci_installed: plan.packages.wants.iter().map(|want| want.requirement.name().clone()).collect(),
        };
        let judgement = judge(&expected, &observed);
        let mut notes: Vec<_> = judgement.notes.into_iter().chain(judgement.excused).collect();
        let newer = match self.newer(&observed, &plan) {
            Err(_) if self.settings.access.offline => {
                notes.push("the store lacks the release dates, so newer packages are not flagged".to_owned());
                Vec::new()
            }
            newer => newer?,
        };

        let mut probes = judgement.probes;
        probes.dependencies &= newer.is_empty();
        let too_new = newer.first().map(|Newer { name, version, released }| {
            let (day, others) = (released.date_naive(), newer.len() - 1);
            format!("{name} {version} of {day} and {others} more are newer than {}", plan.as_of.date_naive())
        });
        let reason = judgement.failure.map(|failure| failure.summary).or(too_new);
        plan.python.version = observed.interpreter.map(|found| found.version);
        Ok(Checked {
            commit: plan.commit,
            as_of: plan.as_of,
            status: match reason {
                None => Status::Ready,
                Some(_) if probes.project && judgement.counts.collected > 0 => Status::Degraded,
                Some(_) => Status::Failed,
            },
            reason,
            stands_up: probes.project && probes.collects && probes.runs != Some(false),
            backend: self.executor()?.backend(),
            probe: depth,
            spec: plan.spec,
            python: plan.python,
            prefix: installation.prefix,
            packages: observed.installed,
            newer,
            probes,
            tests: judgement.counts,
            failures: judgement.failures,
            notes,
            seconds: start.elapsed().as_millis() as f64 / 1000.0,
        })
    }

    fn newer(&self, observed: &Observed, plan: &Plan) -> Result<Vec<Newer>> {
        let is_own = |name: &Name| {
            observed.projects.contains(name) || plan.setup.projects.iter().any(|it| it.name.as_ref() == Some(name))
        };
        let others =
            observed.installed.iter().filter(|(name, _)| !is_own(name) && !INSTALLERS.contains(&name.as_str()));
        let others: Vec<(_, Version)> = others.filter_map(|(name, text)| Some((name, text.parse().ok()?))).collect();
        let dates = parallel::map_on(LOOKUPS, &others, |(name, version)| self.released(name, version))?;
        let late = others.into_iter().zip(dates).filter_map(|((name, version), released)| {
            Some(Newer { name: name.clone(), version, released: released.filter(|date| *date > plan.as_of)? })
        });
        let mut newer: Vec<_> = late.collect();
        newer.sort_by_key(|package| std::cmp::Reverse(package.released));
        Ok(newer)
    }
}
