//! Working in an environment that exists: commands and tests.

use std::fs;
use std::os::unix::fs::{MetadataExt, lchown};
use std::path::{Path, PathBuf};

use envbuild_checkout::Repo;
use envbuild_model::outcome::{RUN_REACHED, TestRun};
use envbuild_model::record::{Counts, Record};
use envbuild_model::text::decode;
use envbuild_model::{Context, Result, TESTBED};
use envbuild_runner::{DIR_IN, DIR_OUT, Mode, Observed, counts};
use envbuild_runtime::{Exit, Job, Limits, Mount, Output};
use envbuild_store::make_plain;
use serde::Serialize;
use walkdir::WalkDir;

use crate::journal::Journal;
use crate::lock::Locked;
use crate::{Engine, Environment, Halt, Progress, Step, Task};

/// The harness outlives a runner that is killed, and says so in these words.
const RUNNER_KILLED: &str = "the runner died of SIGKILL";

/// An environment, and the user's own checkout to work in, if any.
pub struct Workplace {
    pub environment: Environment,
    /// What else of the host is seen there.
    pub mounts: Vec<Mount>,
    tree: Option<PathBuf>,
}

/// What `envbuild test` saw.
#[derive(Debug, Serialize, schemars::JsonSchema)]
pub struct Tested {
    pub tests: Counts,
    #[serde(flatten)]
    pub run: TestRun,
}

impl Tested {
    pub fn passed(&self) -> bool {
        let Self { tests, run } = self;
        run.unfinished.is_none() && run.unknown.is_empty() && tests.failed + tests.errors == 0 && tests.collected > 0
    }
}

impl Workplace {
    /// With a `tree`, that folder stands at `/testbed`. It is given the build's products that it lacks, as an
    /// editable install would have left them.
    pub fn new(environment: Environment, tree: Option<&Path>) -> Result<Self> {
        let tree = tree.map(|tree| {
            let (doing, hint) = (|| format!("open {}", tree.display()), "give `--tree` the folder of a checkout");
            fs::read_dir(tree).given(doing, hint)?;
            tree.canonicalize().given(doing, hint)
        });
        let tree = tree.transpose()?;
        let products = environment.stacks[TESTBED].iter().filter(|part| !part.folder.is_empty());
        for (tree, part) in tree.iter().flat_map(|tree| products.clone().map(move |part| (tree, part))) {
            copy_missing(&part.path(), tree).doing(|| format!("write in {}", tree.display()))?;
        }
        Ok(Self { environment, mounts: Vec::new(), tree })
    }

    fn enter(&self, job: &mut Job) {
        job.mounts.extend(self.mounts.iter().cloned());
        job.mounts.extend(self.tree.iter().map(|tree| Mount::Writable { from: tree.clone(), to: TESTBED.to_owned() }));
    }
}

impl Engine {
    /// The environment of a record. If its layers were evicted, it is provisioned again from its lock.
    pub fn environment(&self, record: &Record, progress: &dyn Progress) -> Result<Environment> {
        if let Some(environment) = Environment::kept(&self.store, record) {
            return Ok(environment);
        }
        let environment = self.replaying(record, progress, |task, locked| task.provision(&locked))?.environment;
        environment.keep(&self.store, record)?;
        Ok(environment)
    }

    /// Does `work` on what lies under a record's lock.
    pub(crate) fn replaying<T>(
        &self,
        record: &Record,
        progress: &dyn Progress,
        work: impl FnOnce(Task, Locked) -> Step<T>,
    ) -> Result<T> {
        let lock = self.records().lock(record)?;
        let repo = Repo::open(&record.repo, &self.settings.access)?;
        let commit = repo.resolve(&record.commit)?;
        let (identity, journal) = (self.identity(&repo, commit)?, Journal::new(progress));
        let task = Task { engine: self, repo: &repo, commit, identity: &identity, journal: &journal };
        task.replay(lock).and_then(|locked| work(task, locked)).map_err(Halt::into_error)
    }

    /// Runs a command beside the environment's services, on the caller's streams and with no limit on time.
    pub fn run(&self, place: &Workplace, argv: Vec<String>) -> Result<Exit> {
        let argv = envbuild_runner::with_services(&place.environment.setup.services, argv);
        let mut job = place.environment.job(argv, Limits { seconds: None, ..self.settings.limits });
        place.enter(&mut job);
        self.executor()?.run(&job)
    }

    /// Runs the tests with these ids, or the whole suite. Unless it is `shown`, the runner's output is dropped.
    pub fn test(&self, place: &Workplace, ids: Vec<String>, shown: bool) -> Result<Tested> {
        let mode = if ids.is_empty() { Mode::Suite } else { Mode::Ids(ids) };
        let observed = self.observe(&place.environment, mode, false, |job| {
            place.enter(job);
            if shown {
                job.output = Output::Inherit;
            }
        })?;
        Ok(Tested { tests: counts(&observed.run), run: observed.run })
    }

    /// Runs the harness in one container. `adjust` may change the job before the harness's own folders are added.
    pub fn observe(
        &self,
        environment: &Environment,
        mode: Mode,
        inspect: bool,
        adjust: impl FnOnce(&mut Job),
    ) -> Result<Observed> {
        let scratch = self.store.scratch()?;
        let (dir_in, dir_out, log) = (scratch.dir("in")?, scratch.dir("out")?, scratch.path().join("log"));
        envbuild_runner::Request { setup: &environment.setup, mode, inspect }.write(&dir_in)?;
        let mut job = environment.job(envbuild_runner::command(), self.limits());
        job.output = Output::Log(log.clone());
        adjust(&mut job);
        job.mounts.push(Mount::ReadOnly { from: dir_in, to: DIR_IN.to_owned() });
        job.mounts.push(Mount::Writable { from: dir_out.clone(), to: DIR_OUT.to_owned() });
        let exit = self.executor()?.run(&job)?.unless_killed()?;
        let mut observed = envbuild_runner::observe(&dir_out, &decode(&fs::read(&log).unwrap_or_default()));
        if let Some(limit) = exit.limit {
            observed.run.unfinished = Some(format!("{RUN_REACHED} {limit}"));
        } else if observed.run.unfinished.as_ref().is_some_and(|reason| reason.starts_with(RUNNER_KILLED)) {
            return Err(Exit::killed());
        }
        Ok(observed)
    }
}

/// Copies plain files into a user's folder, as that folder's owner. It replaces nothing and follows no link there.
fn copy_missing(from: &Path, to: &Path) -> Result<(), Box<dyn std::error::Error>> {
    let owner = to.metadata()?;
    let target = |path: &Path| to.join(path.strip_prefix(from).unwrap_or(path));
    let is_open = |path: &Path| target(path).symlink_metadata().map_or(true, |there| there.is_dir());
    for entry in WalkDir::new(from).min_depth(1).into_iter().filter_entry(|entry| is_open(entry.path())) {
        let entry = entry?;
        let (kind, target) = (entry.file_type(), target(entry.path()));
        if target.exists() || kind.is_symlink() {
            continue;
        }
        if kind.is_dir() { fs::create_dir(&target) } else { fs::copy(entry.path(), &target).map(drop) }?;
        make_plain(&target)?;
        if target.metadata()?.uid() != owner.uid() {
            lchown(&target, Some(owner.uid()), Some(owner.gid()))?;
        }
    }
    Ok(())
}
