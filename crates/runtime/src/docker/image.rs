//! The two images that envbuild deals with: its own skeleton, and Debian's.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::pin::pin;
use std::time::Duration;

use bollard::query_parameters::{CreateContainerOptions, CreateImageOptions, InspectImageOptions};
use envbuild_model::{Context, Result, key_of};
use futures_util::{StreamExt, TryStreamExt};
use oci_client::Reference;
use tar::{Builder, EntryType, Header};
use tokio::time::timeout;

use super::engine::{Engine, failure};
use super::{Lifeline, config};
use crate::layout::{FOLDERS, LINKS};
use crate::watch::{interrupted, interruption};

const SKELETON: &str = "envbuild-skeleton";
/// How long a registry may take to answer at all.
const FIRST_ANSWER: Duration = Duration::from_secs(8);
/// How long a pull may then go without progress.
const STALL: Duration = Duration::from_secs(120);

/// The image of every job: links and mount points, a few kilobytes. All else is mounted from the store.
pub(super) fn skeleton_name() -> String {
    format!("{SKELETON}:{}", &key_of(&(FOLDERS, LINKS))[..12])
}

fn skeleton_archive() -> io::Result<Vec<u8>> {
    let header = |kind| {
        let mut header = Header::new_gnu();
        header.set_entry_type(kind);
        header.set_mode(0o755);
        header.set_size(0);
        header
    };
    let mut archive = Builder::new(Vec::new());
    let folders = FOLDERS.iter().flat_map(|folder| Path::new(&folder[1..]).ancestors());
    for folder in folders.filter(|folder| folder.parent().is_some()).collect::<BTreeSet<_>>() {
        archive.append_data(&mut header(EntryType::Directory), folder, io::empty())?;
    }
    for link in LINKS {
        archive.append_link(&mut header(EntryType::Symlink), link, format!("usr/{link}"))?;
    }
    archive.into_inner()
}

/// The digest under which the repository of `image` serves it. An engine lists one for each repository that it has
/// seen the image in: Docker under short names, Podman under full ones.
pub fn digest_among(repo_digests: &[String], image: &str) -> Option<String> {
    let image: Reference = image.parse().ok()?;
    let mut known = repo_digests.iter().filter_map(|known| known.parse::<Reference>().ok());
    let own = known.find(|known| (known.registry(), known.repository()) == (image.registry(), image.repository()));
    image.digest().or_else(|| own.as_ref()?.digest()).map(str::to_owned)
}

impl Engine {
    pub(super) fn import_skeleton(&self) -> Result<()> {
        let name = skeleton_name();
        if self.block_on(self.api.inspect_image(&name, None::<InspectImageOptions>)).is_ok() {
            return Ok(());
        }
        let archive = bollard::body_full(skeleton_archive().doing(|| "pack the skeleton image")?.into());
        let options = CreateImageOptions { from_src: Some("-".into()), repo: Some(name), ..Default::default() };
        let import = self.api.create_image(Some(options), Some(archive), None).try_collect::<Vec<_>>();
        self.block_on(import).map(drop).map_err(|error| failure("import an image", error))
    }

    /// Pulls `image` from wherever the engine pulls. Returns its `name@digest`.
    pub fn pull(&self, image: &str) -> Result<String> {
        let cannot = |why: String| failure(&format!("pull {image}"), why);
        self.block_on(async {
            let options = CreateImageOptions { from_image: Some(image.into()), ..Default::default() };
            let mut progress = pin!(self.api.create_image(Some(options), None, None));
            let mut patience = FIRST_ANSWER;
            while let Some(step) = timeout(patience, progress.next()).await.map_err(|_| cannot("no answer".into()))? {
                step.map_err(|error| cannot(error.to_string()))?;
                patience = STALL;
            }
            let found = self
                .api
                .inspect_image(image, None::<InspectImageOptions>)
                .await
                .map_err(|error| cannot(error.to_string()))?;
            let name = image.split([':', '@']).next().unwrap_or(image);
            let digest = digest_among(&found.repo_digests.unwrap_or_default(), image);
            digest.map(|digest| format!("{name}@{digest}")).ok_or_else(|| cannot("it has no digest".into()))
        })
    }

    /// Writes the files of `image` as a tar archive into `scratch`, and returns it opened.
    pub fn export(&self, image: &str, scratch: &Path) -> Result<File> {
        let cannot = |error| failure(&format!("export {image}"), error);
        let (lifeline, path) = (Lifeline::new(scratch)?, scratch.join("image.tar"));
        let doing = || format!("write {}", path.display());
        let mut archive = File::create(&path).doing(doing)?;
        let mut config = config::idle(image, &lifeline.path);
        // Exporting works even with an engine that cannot see the store.
        config.host_config = None;
        let id = self.block_on(self.api.create_container(None::<CreateContainerOptions>, config)).map_err(cannot)?.id;
        let exported = self.block_on(async {
            let mut chunks = pin!(self.api.export_container(&id));
            while let Some(chunk) = chunks.try_next().await.map_err(cannot)? {
                archive.write_all(&chunk).doing(doing)?;
                if interrupted() {
                    return Err(interruption());
                }
            }
            Ok(())
        });
        self.block_on(self.remove(&id));
        exported.and_then(|()| File::open(&path).doing(doing))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_digest_is_that_of_the_repository_that_was_asked() {
        let [a, b] = ["a", "b"].map(|digit| format!("sha256:{}", digit.repeat(64)));
        let in_full = format!("debian@{b}").parse::<Reference>().unwrap().whole();
        for own in [format!("debian@{b}"), in_full] {
            let known = [format!("mirror.example/library/debian@{a}"), own];
            assert_eq!(digest_among(&known, "debian:12").as_ref(), Some(&b));
            assert_eq!(digest_among(&known, &format!("debian@{a}")).as_ref(), Some(&a));
            assert_eq!(digest_among(&known, "other:12"), None);
        }
    }
}
