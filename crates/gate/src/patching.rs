//! Changing a checkout. A container makes each change, and what it wrote becomes a layer.

use std::fs;
use std::path::Path;

use envbuild_engine::{Engine, Environment, Part};
use envbuild_model::text::decode;
use envbuild_model::{Context, Error, TESTBED, key_of};
use envbuild_runner::{DIR_IN, DIR_OUT};
use envbuild_runtime::{Mount, Output};
use envbuild_store::Layer;

use crate::Cause;
use crate::verdict::Rejection;

/// The official harness's chain. Each starts from the untouched checkout.
const CHAIN: [&str; 5] = [
    "git apply --verbose",
    "git apply --verbose --3way",
    "git apply --verbose --reject",
    "patch --batch --forward --fuzz=5 -p1 -i",
    "git apply --check --reverse",
];
const TEST_PATCH: &str = include_str!("../data/test-patch.sh");
const INSTALL: &str = include_str!("../data/install.sh");
/// Where a step sees the checkout as it was before any patch.
const PRISTINE: &str = DIR_OUT;

/// What one step wrote, in a folder for each place.
pub(crate) struct Change(Layer);

impl Change {
    pub fn testbed(&self) -> Part {
        Part::of(&self.0, &key_of(&TESTBED))
    }

    pub fn onto(&self, mut environment: Environment) -> Environment {
        for (place, stack) in &mut environment.stacks {
            stack.insert(0, Part::of(&self.0, &key_of(place)));
        }
        environment
    }
}

enum Stop {
    /// The script failed, with this line of its output.
    Refused(String),
    Error(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

impl Stop {
    fn into_rejection(self, cause: Cause, lead: &str) -> Rejection {
        match self {
            Self::Refused(line) => cause.because(format!("{lead}: {line}")),
            Self::Error(error) => error.into(),
        }
    }
}

pub(crate) struct Patcher<'a> {
    pub engine: &'a Engine,
    pub pristine: &'a Environment,
}

impl Patcher<'_> {
    /// Applies a patch to the untouched checkout, and says which command did it.
    pub fn patch(&self, patch: &str) -> Result<(Change, &'static str), Rejection> {
        let mut first = None;
        for command in CHAIN {
            // A three-way merge trusts only an index that knows the files' times.
            let refresh = if command.ends_with("--3way") { "git update-index -q --refresh; " } else { "" };
            match self.step(self.pristine, &format!("{refresh}exec {command} \"$1\""), patch) {
                Ok(change) => return Ok((change, command)),
                Err(Stop::Refused(line)) => first = first.or(Some(line)),
                Err(Stop::Error(error)) => return Err(error.into()),
            }
        }
        Err(Cause::PatchDoesNotApply.because(format!("the patch does not apply: {}", first.unwrap_or_default())))
    }

    /// Resets the test patch's files, whatever was done to them in `environment`, and applies it.
    pub fn test_patch(&self, environment: &Environment, patch: &str) -> Result<Change, Rejection> {
        let script = if patch.trim().is_empty() { ":" } else { TEST_PATCH };
        let change = self.step(environment, script, patch);
        change.map_err(|stop| stop.into_rejection(Cause::TestPatchDoesNotApply, "the test patch does not apply"))
    }

    /// Installs the projects in these folders again with the environment's own pip, as the official script does.
    pub fn install(&self, environment: &Environment, folders: &[&str]) -> Result<Change, Rejection> {
        let folders: String = folders.iter().map(|folder| format!("{folder}\n")).collect();
        let change = self.step(environment, INSTALL, &folders);
        change.map_err(|stop| stop.into_rejection(Cause::PatchDoesNotBuild, "the patched project does not install"))
    }

    /// Runs a shell script in the checkout. `$1` is a file that holds `input`, and `$2` the pristine checkout.
    fn step(&self, environment: &Environment, script: &str, input: &str) -> Result<Change, Stop> {
        let store = self.engine.store();
        let fill = |draft: &Path| {
            let scratch = store.scratch()?;
            let (dir_in, log) = (scratch.dir("in")?, scratch.path().join("log"));
            // git calls a patch corrupt when its last line has no end.
            let end = if input.ends_with('\n') { "" } else { "\n" };
            fs::write(dir_in.join("input"), [input, end].concat())
                .doing(|| format!("write in {}", dir_in.display()))?;
            let argv = ["sh", "-c", script, "sh", &format!("{DIR_IN}/input"), PRISTINE].map(str::to_owned);
            let mut job = environment.job(argv.into(), self.engine.limits());
            job.output = Output::Log(log.clone());
            job.mounts.push(Mount::ReadOnly { from: dir_in, to: DIR_IN.to_owned() });
            job.mounts.extend(view(self.pristine, TESTBED, PRISTINE, None));
            for place in environment.stacks.keys() {
                job.mounts.extend(view(environment, place, place, Some(scratch.dir(&key_of(place))?)));
            }
            let exit = self.engine.executor()?.run(&job)?.unless_killed()?;
            if !exit.success() {
                let log = decode(&fs::read(&log).unwrap_or_default());
                let line = exit.limit.map_or_else(|| complaint(&log).to_owned(), |limit| format!("it reached {limit}"));
                return Err(Stop::Refused(line));
            }
            for folder in environment.stacks.keys().map(key_of) {
                let keep = fs::rename(scratch.path().join(&folder), draft.join(&folder));
                keep.doing(|| format!("keep a patched checkout in {}", draft.display()))?;
            }
            Ok(())
        };
        store.layer("patched", &(environment, script, input), fill).map(Change)
    }
}

/// What `environment` has at `place`, mounted at `to`.
fn view(environment: &Environment, place: &str, to: &str, keep: Option<std::path::PathBuf>) -> Option<Mount> {
    let lower = environment.stacks.get(place)?.iter().map(Part::path).collect();
    Some(Mount::Overlay { lower, keep, to: to.to_owned() })
}

/// The line of a log that says best what went wrong.
fn complaint(log: &str) -> &str {
    let lines = || log.lines().map(str::trim).filter(|line| !line.is_empty());
    let errors =
        lines().filter_map(|line| line.strip_prefix("error: ").or_else(|| line.split_once(": error: ").map(|_| line)));
    let mut errors = errors.filter(|line| !line.ends_with(':'));
    errors.next().or_else(|| lines().next_back()).unwrap_or("it gave no reason")
}
