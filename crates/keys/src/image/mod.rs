//! Container images, read without running them.

mod archive;
mod engine;
mod layer;
mod manifest;
mod memory;
mod registry;
mod unpack;

use std::path::Path;

use envbuild_model::{Error, Result};

use self::archive::Archive;
use self::layer::Root;
pub(crate) use self::manifest::Config;
use self::manifest::Description;
pub(crate) use self::memory::Memory;
pub use self::registry::Registry;
use crate::Provenance;
use crate::tree::Folder;

/// Before a reference, it passes over the local engine.
pub(crate) const REGISTRY_ONLY: &str = "docker://";
const ARCHIVE_ENDINGS: [&str; 5] = [".tar", ".tgz", ".gz", ".zst", ".oci"];

/// An image whose manifest has been read. Its layers are streamed when they are wanted.
pub struct Image {
    reference: String,
    description: Description,
    source: Source,
}

enum Source {
    Archive(Archive),
    Engine(engine::Local),
    Registry(Box<Registry>),
}

impl Image {
    /// Opens a saved archive or an OCI layout at this path, or else the local engine's image of this name, or else a
    /// registry's, unless `offline`. An archive that cannot be read in place is spooled in `scratch`.
    pub fn open(reference: &str, scratch: &Path, offline: bool) -> Result<Self> {
        let path = Path::new(reference);
        let is_path = reference.starts_with(['/', '.'])
            || path.is_file()
            || path.join("index.json").is_file()
            || !reference.contains(':') && ARCHIVE_ENDINGS.iter().any(|ending| reference.ends_with(ending));
        let (description, source) = if is_path {
            let archive = Archive::open(path, scratch)?;
            (archive.describe()?, Source::Archive(archive))
        } else {
            registry::parse(reference)?;
            match engine::Local::find(reference, scratch) {
                Some((description, local)) => (description, Source::Engine(local)),
                None if offline => {
                    let cause = format!("only a registry has the image {reference}, and `--offline` asks none");
                    return Err(Error::infrastructure(cause, "give a local image or an archive, or drop `--offline`"));
                }
                None => {
                    let registry = Registry::new(reference)?;
                    (registry.describe()?, Source::Registry(Box::new(registry)))
                }
            }
        };
        Ok(Self { reference: reference.trim_start_matches(REGISTRY_ONLY).to_owned(), description, source })
    }

    pub fn provenance(&self) -> Provenance {
        let Description { digest, config, .. } = &self.description;
        Provenance { reference: self.reference.clone(), digest: digest.clone(), created: config.created() }
    }

    /// The variables that the image sets.
    pub fn variables(&self) -> impl Iterator<Item = (&str, &str)> {
        self.config().variables()
    }

    pub(crate) fn config(&self) -> &Config {
        &self.description.config
    }

    /// Writes the image's root into an empty folder. Owners, devices and set-id bits are dropped, and whatever its
    /// paths and links say, nothing lands outside.
    pub fn unpack(&self, into: &Path) -> Result<()> {
        self.apply(&mut Folder(into.to_owned()))
    }

    pub(crate) fn apply(&self, root: &mut impl Root) -> Result<()> {
        let layers = &self.description.layers;
        match &self.source {
            Source::Archive(archive) => archive.apply(layers, root),
            Source::Engine(local) => local.save().and_then(|saved| saved.apply(&saved.describe()?.layers, root)),
            Source::Registry(registry) => layers.iter().try_for_each(|layer| registry.apply(layer, root)),
        }
        .map_err(|error| Error { cause: format!("cannot read the image {}: {}", self.reference, error.cause), ..error })
    }
}

fn unusable(cause: String) -> Error {
    Error::infrastructure(cause, "check that the disk has room and that this is a layer of a file system")
}
