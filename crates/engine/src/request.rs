//! One request for an environment, from its arguments to its record.

use std::collections::BTreeMap;
use std::time::{Instant, SystemTime};

use chrono::{SubsecRound, Utc};
use envbuild_checkout::Repo;
use envbuild_model::lock::Lock;
use envbuild_model::record::{Cause, Depth, Record, Status};
use envbuild_model::text::decode;
use envbuild_model::{Context, Error, Result, VERSION, key_of, sha256};

use crate::journal::{Journal, Written};
use crate::planning::Planner;
use crate::search::{Found, Search, wanted};
use crate::{Choices, Engine, Environment, Ledger, Progress, Task};

#[derive(Clone)]
pub struct Request<'a> {
    pub repo: &'a str,
    pub revision: &'a str,
    pub instance_id: Option<&'a str>,
    pub choices: Choices,
    pub depth: Depth,
    /// A lock to replay, in place of planning and repair.
    pub lock: Option<Lock>,
    pub no_ledger: bool,
    /// The ledger that a batch froze. Without one it is read as it stands.
    pub ledger: Option<&'a Ledger>,
    /// Whether to probe again even if the store has the answer.
    pub fresh: bool,
}

impl<'a> Request<'a> {
    pub fn new(repo: &'a str, revision: &'a str) -> Self {
        Self {
            repo,
            revision,
            instance_id: None,
            choices: Choices::default(),
            depth: Depth::Smoke,
            lock: None,
            no_ledger: false,
            ledger: None,
            fresh: false,
        }
    }
}

impl Engine {
    /// Plans, locks, provisions, probes, repairs and records. A commit that cannot be stood up is a record too.
    pub fn build(&self, request: &Request, progress: &dyn Progress) -> Result<Record> {
        let start = Instant::now();
        let repo = Repo::open(request.repo, &self.settings.access)?;
        let commit = repo.resolve(request.revision)?;
        if let Some(lock) = request.lock.as_ref().filter(|lock| lock.commit != commit.to_string()) {
            let cause = format!("the lock is that of commit {}, not of {commit}", lock.commit);
            return Err(Error::input(cause, "give that commit, or leave out `--lock`"));
        }
        let question = key_of(&(
            (commit.to_string(), &request.choices, request.depth, &request.lock, request.no_ledger),
            (repo.label(), tags(&repo)?),
            (self.executor()?.backend(), &self.settings.index_url, this_program()),
            (self.settings.limits.seconds, self.settings.limits.memory),
        ));
        // Whoever asks the same at the same time waits, and then finds the answer.
        let _alone = self.store.hold(&format!("request-{question}"))?;
        let for_request = |record| Record {
            instance_id: request.instance_id.map(str::to_owned),
            repo: repo.label().to_owned(),
            seconds: rounded(start.elapsed().as_secs_f64()),
            ..record
        };
        if let Some(record) = self.answered(&question).filter(|_| !request.fresh) {
            return Ok(for_request(record));
        }

        let journal = Journal::new(progress);
        let planner =
            journal.stage("plan", "reading the evidence", || Planner::new(&repo, commit, &request.choices))?;
        let task =
            Task { engine: self, repo: &repo, commit, identity: &self.identity(&repo, commit)?, journal: &journal };
        let current;
        let ledger = match request.ledger {
            // What is learnt under a key must not reach the plans that it grades.
            _ if request.no_ledger || request.lock.is_some() || request.choices.from_key.is_some() => None,
            Some(frozen) => Some(frozen),
            None => {
                current = Ledger::of(&task)?;
                Some(&current)
            }
        };
        let found = match &request.lock {
            Some(lock) => task.replay_lock(&planner, lock, request.depth)?,
            None => Search::run(task, &planner, request.depth, ledger)?,
        };

        let lock = found.attempt.lock.as_ref().map(Lock::to_text);
        let environment = found.attempt.environment.clone();
        let Written { log, stages } = journal.take();
        let mut record = task.record(&planner, found, request.depth, lock.as_deref(), &question)?;
        if let Some(key) = &request.choices.from_key {
            record.from_key = Some(key.name.clone());
            record.notes.splice(0..0, key.notes.iter().cloned());
        }
        record.ledger = ledger.and_then(|ledger| ledger.snapshot(&task));
        record.stages = stages.into_iter().map(|(stage, seconds)| (stage, rounded(seconds))).collect();
        let record = for_request(record);
        environment.map(|environment| environment.keep(&self.store, &record)).transpose()?;
        let number = self.records().add(&record, lock.as_deref(), &log)?;
        self.store.remember("request", &question, &(&record.id, number))?;
        Ok(record)
    }

    /// The record of a usable environment that the same question led to, while its layers last.
    fn answered(&self, question: &str) -> Option<Record> {
        let (id, number): (String, usize) = self.store.recall("request", &question)?;
        let record = self.records().numbered(&id, number).ok().filter(|record| record.status <= Status::Degraded)?;
        Environment::kept(&self.store, &record).map(|_| record)
    }
}

impl Task<'_> {
    fn replay_lock(&self, planner: &Planner, lock: &Lock, depth: Depth) -> Result<Found> {
        let mut plan = planner.plan(&[])?;
        let ci_installed = wanted(&plan, planner);
        // A repair may have changed the spec's setup, but the extent of the suite is still the spec's.
        if plan.spec.is_some() {
            plan.test_files = 0;
        }
        plan.spec.take_if(|_| (plan.as_of, plan.python.chosen, &plan.setup) != (lock.as_of, lock.python, &lock.setup));
        (plan.as_of, plan.python.chosen, plan.setup) = (lock.as_of, lock.python, lock.setup.clone());
        plan.python.why = "the lock has it".to_owned();
        let mut attempt = self.attempt(plan, self.replay(lock.clone()), depth.into(), &ci_installed)?;
        if attempt.plan.spec.is_some() {
            planner.excuse(&mut attempt);
        }
        Ok(Found { attempt, repairs: Vec::new() })
    }

    /// The record of an attempt, less what only the request knows.
    fn record(
        &self,
        planner: &Planner,
        found: Found,
        depth: Depth,
        lock: Option<&str>,
        question: &str,
    ) -> Result<Record> {
        let Found { attempt, repairs } = found;
        let (status, backend) = (attempt.status(), self.engine.executor()?.backend());
        let verdict = attempt.failure().map(|failure| {
            let (evidence, plan, lock) = (&planner.evidence, &attempt.plan, attempt.lock.as_ref());
            envbuild_repair::verdict(&envbuild_repair::Attempt { evidence, plan, lock, failure, done: &repairs })
        });
        // What a container had not got to when it was stopped looks like a failure of its own.
        let limited = |verdict| match (verdict, &attempt.cut_short) {
            ((cause, _), Some(limit)) if cause != Cause::Limit => (Cause::Limit, limit.clone()),
            (verdict, _) => verdict,
        };
        let (cause, reason) = verdict.map(limited).unzip();
        let (mut plan, mut judgement) = (attempt.plan, attempt.judgement);
        plan.python.version = attempt.lock.as_ref().and_then(Lock::python_version).map(str::to_owned);
        // What the checkout lacks may be why nothing could be provisioned.
        if attempt.environment.is_none() {
            judgement.notes.extend(self.tree().into_iter().flat_map(|tree| tree.notes));
        }
        let inherited = if plan.spec.is_some() { std::mem::take(&mut judgement.excused) } else { Vec::new() };
        Ok(Record {
            format: Record::FORMAT,
            envbuild: VERSION.to_owned(),
            id: key_of(&(lock.unwrap_or(question), backend, depth))[..12].to_owned(),
            instance_id: None,
            repo: String::new(),
            commit: plan.commit,
            as_of: plan.as_of,
            built_at: Utc::now().trunc_subsecs(3),
            status,
            reason,
            cause,
            backend,
            probe: depth,
            spec: plan.spec,
            python: plan.python,
            evidence: plan.evidence,
            packages: attempt.packages,
            projects: attempt.projects,
            probes: judgement.probes,
            tests: judgement.counts,
            failures: judgement.failures,
            skips: judgement.skips,
            repairs,
            inherited,
            notes: judgement.notes.into_iter().chain(judgement.excused).collect(),
            lock: lock.map(sha256),
            ledger: None,
            from_key: None,
            cores: std::thread::available_parallelism().map_or(1, usize::from),
            stages: Default::default(),
            seconds: 0.0,
        })
    }
}

/// The repository's tags, from which a build may take its version.
fn tags(repo: &Repo) -> Result<BTreeMap<String, Option<String>>> {
    let git = repo.git()?;
    let tags = git.references_glob("refs/tags/*").doing(|| format!("read the tags of {}", repo.label()))?;
    Ok(tags.flatten().map(|tag| (decode(tag.name_bytes()), tag.target().map(|id| id.to_string()))).collect())
}

/// What tells this build of envbuild from another, whose rules may give another answer.
fn this_program() -> (&'static str, Option<(u64, SystemTime)>) {
    let file = std::fs::metadata("/proc/self/exe").ok();
    (VERSION, file.and_then(|file| Some((file.len(), file.modified().ok()?))))
}

fn rounded(seconds: f64) -> f64 {
    (seconds * 1000.0).round() / 1000.0
}
