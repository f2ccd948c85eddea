//! The key itself.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Read;
use std::path::Path;

use envbuild_model::lock::Lock;
use envbuild_model::record::Record;
use envbuild_model::text::decode;
use envbuild_model::{Context, Date, Error, Minor, Name, Result, Version};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const MAX_BYTES: u64 = 16 << 20;

/// What an environment holds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Key {
    pub format: u32,
    /// The interpreter's version, such as `3.9.21`. The output of pip names none.
    pub python: Option<String>,
    /// Every Python distribution but the checkout's own, whichever tool installed it.
    pub distributions: BTreeMap<Name, Distribution>,
    /// The distributions that are installed from a checkout.
    #[serde(default)]
    pub projects: BTreeSet<Name>,
    /// Distributions that the key's source hides, so that their absence says nothing.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub unlisted: BTreeSet<Name>,
    /// The version of each conda package that is not a Python distribution.
    #[serde(default)]
    pub conda: BTreeMap<String, String>,
    /// The version of each Debian package.
    #[serde(default)]
    pub debian: BTreeMap<String, String>,
    /// The commit of the checkout.
    pub commit: Option<String>,
    pub image: Option<Provenance>,
    /// The image's creation date where known, else the newest release date among the entries from pip.
    pub date: Option<Date>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Distribution {
    /// Absent where `pip freeze` printed a path in its place.
    pub version: Option<String>,
    pub installer: Installer,
    /// The distributions that it requires, where the source tells.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub requires: Vec<Name>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Installer {
    /// pip, or any other tool that installs from a Python package index.
    Pip,
    Conda,
    Debian,
}

/// The image that a key was mined from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Provenance {
    pub reference: String,
    /// That of its manifest or, for an image that no registry has seen, of its configuration.
    pub digest: String,
    pub created: Option<Date>,
}

impl Distribution {
    pub(crate) fn new(version: Option<&str>, installer: Installer) -> Self {
        Self { version: version.map(str::to_owned), installer, requires: Vec::new() }
    }
}

impl Key {
    pub const FORMAT: u32 = 1;

    pub(crate) fn empty() -> Self {
        Self { format: Self::FORMAT, ..Self::default() }
    }

    /// Reads envbuild's JSON, or the output of `pip freeze`, `pip list`, `conda list` or `conda env export`.
    pub fn read(path: &Path) -> Result<Self> {
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
            .given(|| format!("read the key {}", path.display()), "give the path of a key")?;
        if bytes.len() as u64 > MAX_BYTES {
            let cause = format!("{} is larger than {} MiB, which no key is", path.display(), MAX_BYTES >> 20);
            return Err(Error::input(cause, "if it is an image, run `envbuild mine` on it first"));
        }
        Self::parse(&decode(&bytes), &path.display().to_string())
    }

    /// As [`Key::read`], for the text that came from `path`.
    pub fn parse(text: &str, path: &str) -> Result<Self> {
        crate::text::parse(text, path)
    }

    /// What envbuild found in an environment that it built.
    pub fn of_record(record: &Record, lock: Option<&Lock>) -> Self {
        let mut key =
            Self { python: record.python.version.clone(), commit: Some(record.commit.clone()), ..Self::empty() };
        key.projects.extend(record.projects.iter().cloned());
        for (name, version) in record.packages.iter().filter(|(name, _)| !record.projects.contains(name)) {
            key.distributions.insert(name.clone(), Distribution::new(Some(version), Installer::Pip));
        }
        let Some(lock) = lock else { return key };
        for package in &lock.packages {
            key.distributions
                .entry(package.name.clone())
                .and_modify(|found| found.requires.clone_from(&package.requires));
        }
        let native = lock.conda.iter().filter(|package| package.name != "python");
        key.conda = native.map(|package| (package.name.clone(), package.version.clone())).collect();
        key
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a key is made of JSON values") + "\n"
    }

    pub fn minor(&self) -> Option<Minor> {
        self.python.as_ref()?.parse().ok()
    }

    /// The distributions whose version is known.
    pub fn versions(&self) -> impl Iterator<Item = (&Name, Version)> {
        self.distributions.iter().filter_map(|(name, entry)| Some((name, entry.version.as_ref()?.parse().ok()?)))
    }

    /// The key's date, by the one rule. `released` is asked, about the entries from pip, only if the key has none yet.
    pub fn date(&self, released: impl Fn(&Name, &Version) -> Result<Option<Date>> + Sync) -> Result<Option<Date>> {
        if let Some(date) = self.image.as_ref().and_then(|image| image.created).or(self.date) {
            return Ok(Some(date));
        }
        let from_pip: Vec<_> =
            self.versions().filter(|(name, _)| self.distributions[*name].installer == Installer::Pip).collect();
        let dates = envbuild_store::parallel::map_on(8, &from_pip, |(name, version)| released(name, version))?;
        Ok(dates.into_iter().flatten().max())
    }
}
