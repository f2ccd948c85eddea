//! An image in the local Docker engine.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::time::Duration;

use bollard::Docker;
use bollard::query_parameters::{ExportImageOptions, InspectImageOptions};
use envbuild_model::{Context, Result};
use envbuild_runtime::digest_among;
use futures_util::TryStreamExt;
use tokio::runtime::{Builder, Runtime};

use super::REGISTRY_ONLY;
use super::archive::Archive;
use super::manifest::Description;

const FIRST_ANSWER: Duration = Duration::from_secs(10);
/// An old engine copies the whole image before it sends the first byte.
const SAVING: Duration = Duration::from_secs(3600);

pub(super) struct Local {
    api: Docker,
    runtime: Runtime,
    id: String,
    scratch: PathBuf,
}

impl Local {
    /// Nothing, if no engine answers or it lacks the image. The layers are listed only once the image is saved.
    pub fn find(reference: &str, scratch: &Path) -> Option<(Description, Self)> {
        if reference.starts_with(REGISTRY_ONLY) {
            return None;
        }
        let runtime = Builder::new_current_thread().enable_all().build().ok()?;
        let ask = async {
            let api = Docker::connect_with_defaults().ok()?.negotiate_version().await.ok()?;
            let found = api.inspect_image(reference, None::<InspectImageOptions>).await.ok()?;
            Some((api.with_timeout(SAVING), found))
        };
        let (api, found) = runtime.block_on(async { tokio::time::timeout(FIRST_ANSWER, ask).await }).ok()??;
        let id = found.id.clone()?;
        let known = found.repo_digests.as_deref().unwrap_or_default();
        let elsewhere = || Some(known.first()?.split_once('@')?.1.to_owned());
        let digest = digest_among(known, reference).or_else(elsewhere).unwrap_or_else(|| id.clone());
        let config = serde_json::to_value(&found).and_then(serde_json::from_value).ok()?;
        Some((
            Description { digest, config, layers: Vec::new() },
            Self { api, runtime, id, scratch: scratch.to_owned() },
        ))
    }

    pub fn save(&self) -> Result<Archive> {
        let writing = || format!("write in {}", self.scratch.display());
        let mut spool = tempfile::tempfile_in(&self.scratch).doing(writing)?;
        self.runtime.block_on(async {
            let mut chunks = pin!(self.api.export_image(&self.id, None::<ExportImageOptions>));
            while let Some(chunk) = chunks.try_next().await.doing(|| "save it from the engine")? {
                spool.write_all(&chunk).doing(writing)?;
            }
            Ok(())
        })?;
        Archive::of(spool).doing(|| "read what the engine saved")
    }
}
