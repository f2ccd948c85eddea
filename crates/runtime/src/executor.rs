//! The choice between the two executors, and what they do alike.

use std::path::{Path, PathBuf};

use envbuild_model::Result;
use envbuild_model::record::Backend;
use envbuild_store::Store;

use crate::container::{Container, Network};
use crate::docker::{Docker, Engine};
use crate::sandbox::Sandbox;
use crate::watch::Running;
use crate::{Exit, Job, disk};

/// Runs jobs, from any number of threads.
pub struct Executor {
    store: Store,
    kind: Kind,
}

enum Kind {
    Docker(Docker),
    Sandbox(Sandbox),
}

impl Executor {
    /// Opens the executor that is `wanted`, or else Docker if it can serve this store, or else the sandbox.
    /// `bwrap` is asked for the bubblewrap program when the sandbox first needs it.
    pub fn open(
        store: &Store,
        wanted: Option<Backend>,
        bwrap: impl Fn() -> Result<PathBuf> + Send + Sync + 'static,
    ) -> Result<Self> {
        let docker = match wanted {
            Some(Backend::Docker) => Some(Docker::open(store)?),
            Some(Backend::Sandbox) => None,
            None => Docker::open(store).ok(),
        };
        let kind = docker.map_or_else(|| Kind::Sandbox(Sandbox::new(bwrap)), Kind::Docker);
        Ok(Self { store: store.clone(), kind })
    }

    pub fn backend(&self) -> Backend {
        match self.kind {
            Kind::Docker(_) => Backend::Docker,
            Kind::Sandbox(_) => Backend::Sandbox,
        }
    }

    /// Docker where an engine answers that can run jobs. [`Executor::open`] also asks whether that engine can see the store.
    pub fn default_backend() -> Backend {
        Engine::connect().and_then(|engine| engine.check_runs_jobs()).map_or(Backend::Sandbox, |_| Backend::Docker)
    }

    /// Runs a job to its end. A command that fails or meets a limit is an [`Exit`], not an error.
    pub fn run(&self, job: &Job) -> Result<Exit> {
        self.run_on(job.root.path(), job, Network::Loopback)
    }

    pub(crate) fn run_on<Root>(&self, root: &Path, job: &Job<Root>, network: Network) -> Result<Exit> {
        job.check()?;
        let _running = Running::begin()?;
        let container = Container::prepare(&self.store, root, job, network)?;
        let code = match &self.kind {
            Kind::Docker(docker) => docker.run(&container),
            Kind::Sandbox(sandbox) => sandbox.run(&container),
        };
        let room = disk::room(self.store.root());
        let exit = container.finish(code)?;
        disk::check(self.store.root(), room, &job.output).map(|()| exit)
    }

    pub(crate) fn store(&self) -> &Store {
        &self.store
    }
}
