//! Loading an image into the Docker engine.

use std::io::{self, Write};
use std::time::Duration;

use bollard::Docker;
use bollard::errors::Error as Failure;
use bollard::query_parameters::{ImportImageOptions, InspectImageOptions, TagImageOptions};
use bytes::Bytes;
use envbuild_model::{Context, Error, Result};
use futures_util::{TryStreamExt, stream};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::mpsc;

use super::{Image, ImageName, Published, digest};

const LOADING: Duration = Duration::from_secs(3600);
/// The memo of an image that was loaded with these lowest layers.
const LOADED: &str = "loaded-layers";

impl Image {
    /// Sends only the layers that the engine lacks. An image that had the name stays under another.
    pub fn load(&self, name: &ImageName) -> Result<Published> {
        self.load_into(Docker::connect_with_defaults(), name)
    }

    fn load_into(&self, api: Result<Docker, Failure>, name: &ImageName) -> Result<Published> {
        let runtime = runtime()?;
        let api = runtime.block_on(async { api?.negotiate_version().await }).map_err(|why| {
            Error::infrastructure(format!("no Docker engine answers: {why}"), "start one, or pass `--out FILE`")
        })?;
        let (api, doing) = (api.with_timeout(LOADING), || loading(name));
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
        let mut held = (1..=layers.len()).rev().find(is_held).unwrap_or(0);
        let mut sent = self.send(&api, name, held);
        // The API does not promise that an archive may leave out the layers that an engine has.
        if sent.is_err() && held > 0 {
            held = 0;
            sent = self.send(&api, name, held);
        }
        sent?;
        let id =
            find(&name.to_string())?.filter(|id| ours.contains(id)).ok_or("the engine did not take it").doing(doing)?;
        (1..=layers.len()).try_for_each(|count| self.store.remember(LOADED, &&layers[..count], &id))?;
        Ok(self.published(name, previous.map(|(kept, _)| kept), layers.len() - held))
    }

    /// Streams the archive, less its first `held` layers.
    fn send(&self, api: &Docker, name: &ImageName, held: usize) -> Result<()> {
        let (runtime, doing) = (runtime()?, || loading(name));
        let (sender, mut chunks) = mpsc::channel(4);
        std::thread::scope(|scope| {
            let writer = scope.spawn(move || self.write_archive(name, held, Chunks(sender)));
            let body = bollard::body_stream(stream::poll_fn(move |context| chunks.poll_recv(context)));
            let options = ImportImageOptions { quiet: true, ..Default::default() };
            let answers = runtime.block_on(api.import_image(options, body, None).try_collect::<Vec<_>>());
            // This frees a writer that waits for a reader that has gone.
            drop(runtime);
            let written = writer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            // An engine that stores with containerd reports this failure as progress.
            let mut lines = answers.doing(doing)?.into_iter().filter_map(|answer| answer.stream);
            match lines.find(|line| line.starts_with("Error unpacking image")) {
                Some(complaint) => Err(complaint.trim()).doing(doing),
                None => written.doing(doing),
            }
        })
    }
}

fn runtime() -> Result<Runtime> {
    Builder::new_current_thread().enable_all().build().doing(|| "start a thread")
}

fn loading(name: &ImageName) -> String {
    format!("load {name} into the Docker engine")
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

#[cfg(test)]
mod tests {
    use axum::Router;
    use axum::http::Uri;
    use envbuild_store::Store;
    use serde_json::json;

    use super::*;
    use crate::Sentinel;
    use crate::image::blob::Blob;
    use crate::image::files::Files;

    /// Loads an image of one layer twice, into an engine that gives `answer` to an archive with or without the layer.
    fn load_twice(answer: fn(bool) -> serde_json::Value) -> [Result<usize>; 2] {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path()).unwrap();
        let blob = Blob::of(&store, &Files::default()).unwrap();
        let layer = format!("blobs/{}", blob.digests.compressed.replace(':', "/"));
        let handler = move |uri: Uri, body: Bytes| {
            let mut archive = tar::Archive::new(&body[..]);
            let document = match uri.path().rsplit('/').next().unwrap() {
                "load" => answer(archive.entries().unwrap().any(|it| *it.unwrap().path_bytes() == *layer.as_bytes())),
                _ => json!({"ApiVersion": "1.41", "Id": digest("config")}),
            };
            std::future::ready(format!("{document}\n"))
        };
        let serving = Runtime::new().unwrap();
        let listener = serving.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let host = format!("tcp://{}", listener.local_addr().unwrap());
        serving.spawn(async { axum::serve(listener, Router::new().fallback(handler)).await });

        let sentinel = json!({"commit": "", "id": "", "lock": "", "base": "", "envbuild": ""});
        let sentinel: Sentinel = serde_json::from_value(sentinel).unwrap();
        let image = Image { sentinel, blobs: vec![blob], config: "config".into(), manifest: "manifest".into(), store };
        let name = ImageName::parse("a:1").unwrap();
        [(); 2].map(|()| Ok(image.load_into(Docker::connect_with_host(&host), &name)?.layers_sent))
    }

    #[test]
    fn only_an_engine_that_wants_every_layer_is_sent_them_again() {
        assert_eq!(load_twice(|_| json!({"stream": "Loaded"})), [Ok(1), Ok(0)]);
        let strict =
            |whole| if whole { json!({"stream": "Loaded"}) } else { json!({"errorDetail": {"message": "no"}}) };
        assert_eq!(load_twice(strict), [Ok(1), Ok(1)]);
    }

    #[test]
    fn an_image_that_was_not_unpacked_is_not_loaded() {
        let [loaded, _] = load_twice(|_| json!({"stream": "Error unpacking image a:1: no space left\n"}));
        assert!(loaded.unwrap_err().cause.ends_with("no space left"));
    }
}
