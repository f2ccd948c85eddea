//! Lock, provision, probe, repair and record.

mod attempt;
mod build;
mod bytecode;
mod deadline;
mod environment;
mod foreign;
mod from_key;
mod frontier;
mod ground;
mod housekeeping;
mod identity;
mod journal;
mod ledger;
mod lock;
mod patched;
mod planning;
mod provision;
mod records;
mod request;
mod search;
mod specs;
mod why;
mod work;
mod zones;

use std::sync::{Arc, OnceLock};

use envbuild_checkout::{Access, Oid, Repo};
use envbuild_index::{Config, Sources, Tool};
use envbuild_model::record::Backend;
use envbuild_model::repair::{Failure, Repair, Stage};
use envbuild_model::{Error, Fault, Result};
use envbuild_runtime::{Executor, Limits};
use envbuild_store::Store;

use deadline::Deadline;
pub use deadline::is_overtime;
pub use environment::{Environment, Part};
pub use foreign::{Borrowed, Checked, Foreign, Newer};
pub use from_key::FromKey;
pub use housekeeping::collect_garbage;
use journal::Journal;
pub use journal::{Progress, Quiet};
pub use ledger::Ledger;
pub use patched::{Patched, Rebuilt};
pub use planning::{Choices, plan};
pub use records::Records;
pub use request::Request;
pub use specs::SpecFolder;
pub use why::{Why, why};
pub use work::{Tested, Workplace};

/// What holds for every request of one process.
#[derive(Clone)]
pub struct Settings {
    pub access: Access,
    pub index_url: Option<String>,
    pub backend: Option<Backend>,
    /// For each container.
    pub limits: Limits,
}

/// Builds environments, from any number of threads.
#[derive(Clone)]
pub struct Engine {
    settings: Settings,
    store: Store,
    sources: Sources,
    executor: Arc<OnceLock<Executor>>,
    deadline: Option<Deadline>,
}

impl Engine {
    pub fn open(settings: Settings) -> Result<Self> {
        let store = Store::open(&settings.access.store)?;
        housekeeping::check_after_boot(&store)?;
        let config = Config { index_url: settings.index_url.clone(), offline: settings.access.offline };
        let sources = Sources::new(store.clone(), config);
        Ok(Self { sources, store, settings, executor: Arc::default(), deadline: None })
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    pub fn sources(&self) -> &Sources {
        &self.sources
    }

    pub fn limits(&self) -> Limits {
        self.deadline.map_or(self.settings.limits, |deadline| deadline.shorten(self.settings.limits))
    }

    pub fn records(&self) -> Records<'_> {
        Records::new(&self.store)
    }

    pub fn executor(&self) -> Result<&Executor> {
        envbuild_runtime::unless_interrupted()?;
        self.in_time()?;
        if let Some(executor) = self.executor.get() {
            return Ok(executor);
        }
        let sources = self.sources.clone();
        let executor = Executor::open(&self.store, self.settings.backend, move || sources.tool(Tool::Bubblewrap))?;
        Ok(self.executor.get_or_init(|| executor))
    }
}

/// The work on one commit.
#[derive(Clone, Copy)]
struct Task<'a> {
    engine: &'a Engine,
    repo: &'a Repo,
    commit: Oid,
    /// Whose caches it uses; see [`Engine::identity`].
    identity: &'a str,
    journal: &'a Journal<'a>,
}

/// Why a step stopped.
#[derive(Debug)]
enum Halt {
    /// The plan does not work, and a repair may help.
    Failed(Failure),
    /// The plan might work after a long compile, and this repair would save it.
    Rather(Box<Repair>),
    Error(Error),
}

type Step<T> = Result<T, Halt>;

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

impl Halt {
    /// Makes an error that is the build's fault a failure of `stage`.
    fn at(self, stage: Stage) -> Self {
        match self {
            Self::Error(Error { fault: Fault::Build, cause, .. }) => {
                let summary = cause.lines().next().unwrap_or_default().to_owned();
                Self::Failed(Failure { stage, summary, log: cause })
            }
            other => other,
        }
    }

    fn into_error(self) -> Error {
        match self {
            Self::Failed(failure) => Error::build(failure.summary),
            Self::Rather(repair) => Error::build(repair.line),
            Self::Error(error) => error,
        }
    }
}
