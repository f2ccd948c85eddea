//! The documents that describe an image, wherever they are kept.

use chrono::{Datelike, SubsecRound};
use envbuild_model::{Context, Date, Error, Result, sha256};
use envbuild_store::is_sha256;
use serde::Deserialize;
use serde::de::DeserializeOwned;

/// The most that is read of a manifest or a configuration.
pub(super) const MAX_DOCUMENT_BYTES: u64 = 16 << 20;
/// An index may list an index.
const MAX_INDEXES: usize = 4;
pub(super) const DAMAGED: &str = "the image is damaged; save or push it again";

pub(super) struct Description {
    pub digest: String,
    pub config: Config,
    /// Lowest first.
    pub layers: Vec<Descriptor>,
}

#[derive(Clone, Default, Deserialize)]
pub(super) struct Descriptor {
    pub digest: String,
    pub size: Option<u64>,
    /// Where `docker save` put a layer. Its digest is then that of the bytes before or after decompression.
    #[serde(skip)]
    pub file: Option<String>,
    pub platform: Option<Platform>,
}

#[derive(Clone, Deserialize)]
pub(super) struct Platform {
    os: String,
    architecture: String,
}

#[derive(Deserialize)]
struct Manifest {
    #[serde(default)]
    manifests: Vec<Descriptor>,
    config: Option<Descriptor>,
    #[serde(default)]
    layers: Vec<Descriptor>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Config {
    #[serde(alias = "Created")]
    created: Option<String>,
    #[serde(alias = "Config")]
    config: Option<Process>,
    pub(super) rootfs: RootFs,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Process {
    env: Option<Vec<String>>,
    working_dir: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct RootFs {
    pub diff_ids: Vec<String>,
}

impl Config {
    /// Reproducible builds put 1970 or 1980 in place of a date.
    pub fn created(&self) -> Option<Date> {
        self.created.as_ref()?.parse::<Date>().ok().filter(|date| date.year() > 2000).map(|date| date.trunc_subsecs(0))
    }

    pub fn variables(&self) -> impl Iterator<Item = (&str, &str)> {
        self.config.iter().flat_map(|process| process.env.iter().flatten()).filter_map(|pair| pair.split_once('='))
    }

    pub fn variable(&self, name: &str) -> Option<&str> {
        self.variables().find_map(|(other, value)| (other == name).then_some(value))
    }

    pub fn working_dir(&self) -> Option<&str> {
        self.config.as_ref()?.working_dir.as_deref().filter(|dir| !["", "/"].contains(dir))
    }
}

pub(super) fn digest_of(bytes: &[u8]) -> String {
    format!("sha256:{}", sha256(bytes))
}

/// The hexadecimal part of a digest, which is then safe in a path or an address.
pub(super) fn hex_of(digest: &str) -> Result<&str> {
    let hex = digest.strip_prefix("sha256:").filter(|hex| is_sha256(hex));
    hex.ok_or_else(|| Error::input(format!("{digest:?} is not a SHA-256 digest"), DAMAGED))
}

pub(super) fn parse<T: DeserializeOwned>(bytes: &[u8], what: &str) -> Result<T> {
    serde_json::from_slice(bytes).given(|| format!("read the image's {what}"), DAMAGED)
}

#[derive(Clone, Copy)]
pub(super) enum Document {
    Manifest,
    Config,
}

/// Follows an index or a manifest, `top`, to the image for this machine. What `fetch` gives is checked here.
pub(super) fn describe(top: &[u8], fetch: impl Fn(Document, &str) -> Result<Vec<u8>>) -> Result<Description> {
    let checked = |document, Descriptor { digest, .. }: &Descriptor| {
        hex_of(digest)?;
        let bytes = fetch(document, digest)?;
        match digest_of(&bytes) {
            found if found == *digest => Ok(bytes),
            found => Err(Error::input(format!("the image's document {digest} has the wrong digest, {found}"), DAMAGED)),
        }
    };
    let mut manifest: Manifest = parse(top, "manifest")?;
    for _ in 0..MAX_INDEXES {
        if let Some(config) = &manifest.config {
            let config = parse(&checked(Document::Config, config)?, "configuration")?;
            manifest.layers.iter().try_for_each(|layer| hex_of(&layer.digest).map(drop))?;
            return Ok(Description { digest: digest_of(top), config, layers: manifest.layers });
        }
        manifest = parse(&checked(Document::Manifest, for_this_machine(&manifest.manifests)?)?, "manifest")?;
    }
    Err(Error::input(format!("the image's indexes are nested more than {MAX_INDEXES} deep"), DAMAGED))
}

/// Metadata reads alike on any architecture, so an image for another will do where there is no better.
fn for_this_machine(manifests: &[Descriptor]) -> Result<&Descriptor> {
    let ours = if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" };
    let linux = || manifests.iter().filter(|it| it.platform.as_ref().is_none_or(|platform| platform.os == "linux"));
    let native = linux().find(|it| it.platform.as_ref().is_some_and(|platform| platform.architecture == ours));
    let missing = || Error::input("there is no image for Linux in an OCI or Docker v2 manifest", "give another image");
    native.or_else(|| linux().next()).ok_or_else(missing)
}
