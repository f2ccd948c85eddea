//! An environment as stacks of layers, and the container job that sees them.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::PathBuf;

use envbuild_model::plan::Setup;
use envbuild_model::record::Record;
use envbuild_model::{Context, PREFIX, Result, TESTBED, key_of};
use envbuild_runner::HARNESS;
use envbuild_runtime::{Job, Limits, Mount, PATH};
use envbuild_store::{Layer, Store, stamp};
use serde::{Deserialize, Serialize};

use crate::bytecode::{PRECOMPILED, WARM};

/// A layer, or one folder of it.
#[derive(Clone, Debug, Serialize)]
pub struct Part {
    pub layer: Layer,
    /// An absolute path is a folder of the host, lent by a foreign environment.
    pub folder: String,
}

impl Part {
    pub fn of(layer: &Layer, folder: &str) -> Self {
        Self { layer: layer.clone(), folder: folder.to_owned() }
    }

    pub fn path(&self) -> PathBuf {
        match self.folder.as_str() {
            "" => self.layer.path().to_owned(),
            folder => self.layer.path().join(folder),
        }
    }
}

impl From<Layer> for Part {
    fn from(layer: Layer) -> Self {
        Self { layer, folder: String::new() }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Environment {
    pub root: Layer,
    /// What is seen at each place, such as `TESTBED` and `PREFIX`, top first.
    pub stacks: BTreeMap<String, Vec<Part>>,
    pub setup: Setup,
}

/// An [`Environment`] as it serialises.
#[derive(Deserialize)]
struct Kept {
    root: String,
    stacks: BTreeMap<String, Vec<KeptPart>>,
    setup: Setup,
}

#[derive(Deserialize)]
struct KeptPart {
    layer: String,
    folder: String,
}

impl Environment {
    pub(crate) fn new(store: &Store, root: Layer, prefix: Vec<Part>, testbed: Vec<Part>, setup: Setup) -> Result<Self> {
        let harness = vec![files_layer(store, envbuild_runner::FILES)?.into()];
        let stacks = [(PREFIX, prefix), (TESTBED, testbed), (HARNESS, harness)];
        Ok(Self { root, stacks: stacks.map(|(place, parts)| (place.to_owned(), parts)).into(), setup })
    }

    /// A fork may come to the same id, with builds and bytecode that its other commits wrote, so it is kept apart.
    pub(crate) fn keep(&self, store: &Store, record: &Record) -> Result<()> {
        store.remember("environment", &(&record.id, &record.repo), self)
    }

    /// The environment that was kept for a record, unless one of its layers has been evicted.
    pub(crate) fn kept(store: &Store, record: &Record) -> Option<Self> {
        let kept: Kept = store.recall("environment", &(&record.id, &record.repo))?;
        let part = |part: KeptPart| Some(Part { layer: store.layer_named(&part.layer)?, folder: part.folder });
        let stack = |(place, parts): (_, Vec<_>)| Some((place, parts.into_iter().map(part).collect::<Option<_>>()?));
        let mut stacks: BTreeMap<String, Vec<Part>> = kept.stacks.into_iter().map(stack).collect::<Option<_>>()?;
        // The harness must be the one whose events this release reads.
        *stacks.get_mut(HARNESS)?.last_mut()? = files_layer(store, envbuild_runner::FILES).ok()?.into();
        Some(Self { root: store.layer_named(&kept.root)?, stacks, setup: kept.setup })
    }

    /// Takes the kept bytecode off each stack.
    pub fn take_bytecode(&mut self) -> BTreeMap<String, Vec<Part>> {
        let is_bytecode = |part: &mut Part| [WARM, PRECOMPILED].contains(&part.layer.kind());
        let stacks = self.stacks.iter_mut();
        stacks.map(|(place, parts)| (place.clone(), parts.extract_if(.., is_bytecode).collect())).collect()
    }

    /// The variables that everything in the environment sees.
    pub fn variables(&self) -> BTreeMap<String, String> {
        let mut variables = activated();
        variables.extend(self.setup.variables.clone());
        variables
    }

    /// A job that starts in a throwaway copy of the checkout.
    pub fn job(&self, argv: Vec<String>, limits: Limits) -> Job {
        let mounts = self.stacks.iter().map(|(place, parts)| overlay(place, parts, None)).collect();
        let job = Job::new(self.root.clone(), argv);
        Job { mounts, variables: self.variables(), cwd: TESTBED.to_owned(), limits, ..job }
    }
}

/// A writable view of `parts`, whose changes go to `keep` or are thrown away.
pub(crate) fn overlay(place: &str, parts: &[Part], keep: Option<PathBuf>) -> Mount {
    Mount::Overlay { lower: parts.iter().map(Part::path).collect(), keep, to: place.to_owned() }
}

/// What `conda activate` would set, and pip told that there is no index.
pub(crate) fn activated() -> BTreeMap<String, String> {
    let path = format!("{PREFIX}/bin:{PATH}");
    let variables = [
        ("PATH", path.as_str()),
        ("CONDA_PREFIX", PREFIX),
        // For a compiler, libraries from conda-forge come before Debian's.
        ("CPATH", &format!("{PREFIX}/include")),
        ("LIBRARY_PATH", &format!("{PREFIX}/lib")),
        ("PKG_CONFIG_PATH", &format!("{PREFIX}/lib/pkgconfig")),
        ("CONDA_DEFAULT_ENV", "testbed"),
        ("PIP_NO_INDEX", "1"),
        ("PIP_DISABLE_PIP_VERSION_CHECK", "1"),
    ];
    variables.map(|(name, value)| (name.to_owned(), value.to_owned())).into()
}

/// A layer of texts, each at its relative path.
pub(crate) fn files_layer(store: &Store, files: &[(impl AsRef<str> + Serialize, &str)]) -> Result<Layer> {
    store.layer("files", &files, |root| {
        files.iter().try_for_each(|(name, text)| {
            let path = root.join(name.as_ref());
            let write = || {
                fs::create_dir_all(path.parent().unwrap_or(root))?;
                fs::write(&path, text)?;
                stamp(&File::open(&path)?, checksum(text))
            };
            write().doing(|| format!("write {}", path.display()))
        })
    })
}

pub(crate) fn checksum(content: &impl Serialize) -> u32 {
    u32::from_str_radix(&key_of(content)[..8], 16).expect("a key is hexadecimal")
}
