//! The connection to a Docker engine.

use std::fmt::Display;
use std::time::Duration;

use bollard::query_parameters::RemoveContainerOptions;
use envbuild_model::{Context, Error, Result};
use tokio::runtime::{Builder, Runtime};
use tokio::time::timeout;

pub(super) const USE_THE_SANDBOX: &str = "or pass `--backend sandbox`";
/// How long an engine may take to show that it is there.
const PATIENCE: Duration = Duration::from_secs(10);

pub(crate) struct Engine {
    pub(super) api: bollard::Docker,
    runtime: Runtime,
}

impl Engine {
    pub fn connect() -> Result<Self> {
        // A worker of its own keeps connections moving while a job's thread is blocked on its caller's output.
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().doing(|| "start a thread")?;
        let mut engine = Self { api: bollard::Docker::connect_with_defaults().map_err(silence)?, runtime };
        engine.api = engine.greet(engine.api.clone().negotiate_version())?;
        Ok(engine)
    }

    /// Jobs use the store's files in place and as their owner, which takes our kernel and our user ids.
    /// Returns the engine's version.
    pub fn check_runs_jobs(&self) -> Result<String> {
        let (info, version) = (self.greet(self.api.info())?, self.greet(self.api.version())?);
        let cause = if version.components.iter().flatten().any(|part| part.name.starts_with("Podman")) {
            // It would take each overlay for an empty volume, and it has no event for a job that ran out of memory.
            "the engine is Podman, whose Docker API cannot mount the store's layers"
        } else if info.kernel_version.is_some_and(|theirs| theirs != crate::doctor::kernel_release()) {
            "the Docker engine runs on another machine or in a virtual one, and cannot mount the store"
        } else if info.security_options.iter().flatten().any(|option| option.contains("rootless")) {
            "the Docker engine is rootless, and cannot run a job as the store's owner"
        } else {
            return Ok(info.server_version.unwrap_or_default());
        };
        Err(Error::infrastructure(
            cause,
            format!("set DOCKER_HOST to this machine's system-wide Docker engine, {USE_THE_SANDBOX}"),
        ))
    }

    pub(super) fn block_on<T>(&self, work: impl Future<Output = T>) -> T {
        self.runtime.block_on(work)
    }

    /// Kills a container and removes it with its volumes. One that resists is left to a later sweep.
    pub(super) async fn remove(&self, id: &str) {
        let options = RemoveContainerOptions { v: true, force: true, link: false };
        let _ = self.api.remove_container(id, Some(options)).await;
    }

    fn greet<T>(&self, request: impl Future<Output = Result<T, bollard::errors::Error>>) -> Result<T> {
        self.block_on(async { timeout(PATIENCE, request).await }).map_err(silence)?.map_err(silence)
    }
}

fn silence(why: impl Display) -> Error {
    let hint = format!("start the engine and check that `docker version` works for this user, {USE_THE_SANDBOX}");
    Error::infrastructure(format!("no Docker engine answers: {why}"), hint)
}

pub(super) fn failure(doing: &str, why: impl Display) -> Error {
    let hint = format!("run `envbuild doctor` and the same command again, {USE_THE_SANDBOX}");
    Error::infrastructure(format!("the Docker engine cannot {doing}: {why}"), hint)
}
