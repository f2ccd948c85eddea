//! Loading an image into the Docker engine.

use std::io::{self, Write};
use std::time::Duration;

use bollard::Docker;
use bollard::errors::Error as Failure;
use bollard::query_parameters::{ImportImageOptions, InspectImageOptions, TagImageOptions};
use bytes::Bytes;
use envbuild_model::{Context, Error, Result};
use futures_util::{TryStreamExt, stream};
use tokio::sync::mpsc;

use super::{Image, ImageName, Published, digest};

const LOADING: Duration = Duration::from_secs(3600);
/// The memo of an image that was loaded with these lowest layers.
const LOADED: &str = "loaded-layers";

impl Image {
    /// Sends only the layers that the engine lacks. An image that had the name stays under another.
    pub fn load(&self, name: &ImageName) -> Result<Published> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().doing(|| "start a thread")?;
        let connect = async { Docker::connect_with_defaults()?.negotiate_version().await };
        let api = runtime.block_on(connect).map_err(|why| {
            Error::infrastructure(format!("no Docker engine answers: {why}"), "start one, or pass `--out FILE`")
        })?;
        let api = api.with_timeout(LOADING);
        let doing = || format!("load {name} into the Docker engine");
        let find = |name: &str| runtime.block_on(id_of(&api, name)).doing(doing);

        // An engine calls an image by the digest of its configuration or, if it stores with containerd, of its manifest.
        let ours = [digest(&self.config), digest(&self.manifest)];
        let previous = find(&name.to_string())?.filter(|id| !ours.contains(id)).map(|id| (name.keeping(&id), id));
        if let Some((kept, id)) = &previous {
            let options = TagImageOptions { repo: Some(kept.repository.clone()), tag: Some(kept.tag.clone()) };
            runtime.block_on(api.tag_image(id, Some(options))).doing(doing)?;
        }

        let layers: Vec<&str> = self.blobs.iter().map(|blob| blob.digests.plain.as_str()).collect();
        let is_held = |count: &usize| {
            let id = self.store.recall::<String>(LOADED, &&layers[..*count]);
            id.is_some_and(|id| matches!(find(&id), Ok(Some(_))))
        };
        let held = (1..=layers.len()).rev().find(is_held).unwrap_or(0);
        let (sender, mut chunks) = mpsc::channel(4);
        std::thread::scope(|scope| {
            let writer = scope.spawn(move || self.write_archive(name, held, Chunks(sender)));
            let body = bollard::body_stream(stream::poll_fn(move |context| chunks.poll_recv(context)));
            let options = ImportImageOptions { quiet: true, ..Default::default() };
            let loaded = runtime.block_on(api.import_image(options, body, None).try_collect::<Vec<_>>()).doing(doing);
            let id = loaded.and_then(|_| runtime.block_on(id_of(&api, &name.to_string())).doing(doing));
            // This frees a writer that waits for a reader that has gone.
            drop(runtime);
            let written = writer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            let id = id?.filter(|id| ours.contains(id)).ok_or("the engine did not take it").doing(doing);
            let id = written.doing(doing).and(id)?;
            (1..=layers.len()).try_for_each(|count| self.store.remember(LOADED, &&layers[..count], &id))
        })?;
        Ok(self.published(name, previous.map(|(kept, _)| kept), layers.len() - held))
    }
}

async fn id_of(api: &Docker, name: &str) -> Result<Option<String>, Failure> {
    match api.inspect_image(name, None::<InspectImageOptions>).await {
        Err(Failure::DockerResponseServerError { status_code: 404, .. }) => Ok(None),
        found => found.map(|found| found.id),
    }
}

struct Chunks(mpsc::Sender<Bytes>);

impl Write for Chunks {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.blocking_send(Bytes::copy_from_slice(bytes)).map(|()| bytes.len()).map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
