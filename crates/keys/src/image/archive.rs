//! An image on disk: the archive of `docker save`, or an OCI layout as an archive or a folder.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use envbuild_model::{Context, Error, Result};
use serde::Deserialize;

use super::layer::{self, Flaw, Root};
use super::manifest::{self, Config, DAMAGED, Description, Descriptor, MAX_DOCUMENT_BYTES, digest_of, hex_of, parse};
use crate::tree::{Folder, Tree};

const HINT: &str = "give the output of `docker save`, or an OCI layout";

pub(super) enum Archive {
    Folder(Folder),
    Tar(File, Members),
}

/// Where each file of a tar archive lies. `docker save` writes a layer that occurs twice as a link.
#[derive(Default)]
pub(super) struct Members {
    spans: HashMap<String, (u64, u64)>,
    links: Links,
}

#[derive(Default)]
struct Links(HashMap<String, String>);

impl Tree for Links {
    fn link_at(&self, real: &str) -> Option<String> {
        self.0.get(real).cloned()
    }

    fn bytes_at(&self, _: &str) -> Option<Vec<u8>> {
        None
    }

    fn names_at(&self, _: &str) -> Vec<String> {
        Vec::new()
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Saved {
    config: String,
    layers: Vec<String>,
}

#[derive(Deserialize)]
struct Index {
    manifests: Vec<Descriptor>,
}

impl Archive {
    pub fn open(path: &Path, scratch: &Path) -> Result<Self> {
        if path.is_dir() {
            return Ok(Self::Folder(Folder(path.to_owned())));
        }
        let doing = || format!("read the archive {}", path.display());
        let mut file = File::open(path).given(doing, HINT)?;
        let mut head = Vec::new();
        (&file).take(4).read_to_end(&mut head).given(doing, HINT)?;
        // The manifest may come last, so what cannot be read out of order is spooled.
        if layer::is_compressed(&head) || file.rewind().is_err() {
            let mut spool = tempfile::tempfile_in(scratch).doing(|| format!("write in {}", scratch.display()))?;
            let plain = layer::decompressed(head.chain(file));
            plain.and_then(|mut plain| io::copy(&mut plain, &mut spool)).given(doing, DAMAGED)?;
            file = spool;
        }
        Self::of(file).given(doing, HINT)
    }

    pub fn of(mut file: File) -> io::Result<Self> {
        file.rewind()?;
        let (mut members, length) = (Members::default(), file.metadata()?.len());
        let not_tar = |_| io::Error::other("it is truncated, or not a tar archive");
        for entry in tar::Archive::new(&file).entries_with_seek()? {
            let entry = entry.map_err(not_tar)?;
            let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
            let Some(path) = members.links.resolve(&name) else { continue };
            if entry.raw_file_position().saturating_add(entry.size()) > length {
                return Err(io::Error::other(format!("it is truncated in {name}")));
            }
            match entry.link_name_bytes() {
                Some(target) => drop(members.links.0.insert(path, String::from_utf8_lossy(&target).into_owned())),
                None => drop(members.spans.insert(path, (entry.raw_file_position(), entry.size()))),
            }
        }
        Ok(Self::Tar(file, members))
    }

    /// An OCI index is preferred: its digest is the one that a registry gives the image.
    pub fn describe(&self) -> Result<Description> {
        let several = |count| Error::input(format!("the archive holds {count} images"), "save one image at a time");
        if let Ok(index) = self.document("index.json") {
            let mut manifests = parse::<Index>(&index, "index")?.manifests;
            manifests.dedup_by(|one, other| one.digest == other.digest);
            let blob = |digest: &str| self.document(&blob_path(digest)?);
            return match &manifests[..] {
                [only] => manifest::describe(&blob(&only.digest)?, |_, digest| blob(digest)).and_then(|found| {
                    let wrong = || Error::input(format!("the manifest {} has the wrong digest", only.digest), DAMAGED);
                    if found.digest == only.digest { Ok(found) } else { Err(wrong()) }
                }),
                all if all.iter().all(|it| it.platform.is_some()) => manifest::describe(&index, |_, it| blob(it)),
                all => Err(several(all.len())),
            };
        }
        let listing = self.document("manifest.json").map_err(|error| Error::input(error.cause, HINT))?;
        let saved: Vec<Saved> = parse(&listing, "manifest")?;
        let [saved] = &saved[..] else { return Err(several(saved.len())) };
        let bytes = self.document(&saved.config)?;
        let config: Config = parse(&bytes, "configuration")?;
        if config.rootfs.diff_ids.len() != saved.layers.len() {
            return Err(Error::input("the image's manifest and configuration list different layers", DAMAGED));
        }
        let layers = config.rootfs.diff_ids.iter().zip(&saved.layers);
        let layers =
            layers.map(|(id, file)| Descriptor { digest: id.clone(), file: Some(file.clone()), ..Default::default() });
        Ok(Description { digest: digest_of(&bytes), layers: layers.collect(), config })
    }

    pub fn apply(&self, layers: &[Descriptor], root: &mut impl Root) -> Result<()> {
        layers.iter().try_for_each(|layer| {
            let stream = self.member(&layer.file.clone().map_or_else(|| blob_path(&layer.digest), Ok)?)?;
            layer::apply(layer, stream, root).map_err(|flaw| match flaw {
                Flaw::Truncated(cause) | Flaw::Wrong(cause) => Error::input(cause, DAMAGED),
                Flaw::Unusable(cause) => super::unusable(cause),
            })
        })
    }

    fn document(&self, name: &str) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.member(name)?
            .take(MAX_DOCUMENT_BYTES)
            .read_to_end(&mut bytes)
            .given(|| format!("read {name}"), DAMAGED)?;
        Ok(bytes)
    }

    fn member(&self, name: &str) -> Result<io::Take<File>> {
        let open = || match self {
            Self::Folder(folder) => {
                let place = Some(folder.place(&folder.resolve(name)?)).filter(|place| place.is_file())?;
                Some(File::open(place).ok()?.take(u64::MAX))
            }
            Self::Tar(file, members) => {
                let (start, size) = *members.spans.get(&members.links.resolve(name)?)?;
                let mut file = file.try_clone().ok()?;
                file.seek(SeekFrom::Start(start)).ok().map(|_| file.take(size))
            }
        };
        open().ok_or_else(|| Error::input(format!("the archive has no {name}"), DAMAGED))
    }
}

fn blob_path(digest: &str) -> Result<String> {
    Ok(format!("blobs/sha256/{}", hex_of(digest)?))
}
