//! The executor that asks a Docker engine, with one container for each job.

mod config;
mod engine;
mod image;
mod session;
mod sweep;

use std::fs::{self, File};
use std::path::Path;

use bollard::errors::Error as ApiError;
use bollard::models::ContainerCreateBody;
use bollard::query_parameters::CreateContainerOptions;
use envbuild_model::{Context, Error, Result};
use envbuild_store::Store;

pub(crate) use self::engine::Engine;
use self::engine::{USE_THE_SANDBOX, failure};
pub use self::image::digest_among;
use crate::container::Container;
use crate::layout::{as_text, set_mode};

pub(crate) struct Docker {
    engine: Engine,
    store: Store,
}

/// A file that is locked for as long as envbuild cares about a container, however envbuild ends.
struct Lifeline {
    path: String,
    _locked: File,
}

impl Docker {
    pub fn open(store: &Store) -> Result<Self> {
        let docker = Self { engine: Engine::connect()?, store: store.clone() };
        let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
        // Where the engine is may also follow from `docker context use`.
        let setting = (as_text(store.root())?, boot, bollard::context::resolve_host("").ok());
        if store.recall::<bool>("engine", &setting).is_none() {
            docker.engine.check_runs_jobs()?;
            docker.check_sees_store()?;
            store.remember("engine", &setting, &true)?;
        }
        docker.engine.block_on(sweep::remove_abandoned(&docker.engine));
        Ok(docker)
    }

    /// The job's exit code, or none if it was killed.
    pub fn run(&self, container: &Container) -> Result<Option<i32>> {
        let lifeline = Lifeline::new(container.layout.scratch())?;
        let id = self.create(config::for_job(container, &lifeline.path)?)?;
        self.engine.block_on(session::run(&self.engine, &id, container))
    }

    /// An engine checks the sources of a container's mounts when it creates it.
    fn check_sees_store(&self) -> Result<()> {
        let scratch = self.store.scratch()?;
        let lifeline = Lifeline::new(scratch.path())?;
        let id = self.create(config::idle(&image::skeleton_name(), &lifeline.path))?;
        self.engine.block_on(self.engine.remove(&id));
        Ok(())
    }

    fn create(&self, config: ContainerCreateBody) -> Result<String> {
        let attempt =
            || self.engine.block_on(self.engine.api.create_container(None::<CreateContainerOptions>, config.clone()));
        let created = match attempt() {
            Err(ApiError::DockerResponseServerError { status_code: 404, .. }) => {
                let _importing = self.store.hold("skeleton")?;
                self.engine.import_skeleton()?;
                attempt()
            }
            created => created,
        };
        created.map(|created| created.id).map_err(|error| match error {
            ApiError::DockerResponseServerError { message, .. } if message.contains("source path does not exist") => {
                Error::infrastructure(
                    format!("the Docker engine cannot see the store {}: {message}", self.store.root().display()),
                    format!("give `--store` a folder that has the same path for the engine, {USE_THE_SANDBOX}"),
                )
            }
            error => failure("create a container", error),
        })
    }
}

impl Lifeline {
    fn new(scratch: &Path) -> Result<Self> {
        let path = scratch.join("lifeline");
        let locked =
            File::create(&path).and_then(|file| file.lock().and_then(|()| set_mode(&path, 0o644)).map(|()| file));
        Ok(Self { path: as_text(&path)?.to_owned(), _locked: locked.doing(|| format!("lock {}", path.display()))? })
    }
}
