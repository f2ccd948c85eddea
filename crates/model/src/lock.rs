//! Exactly what an environment holds: files and hashes, never a mirror's address.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::plan::Setup;
use crate::{Context, Date, Minor, Name, Result, Version, check_format};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Lock {
    pub format: u32,
    pub commit: String,
    pub as_of: Date,
    pub python: Minor,
    /// The distributions whose version was forced against what another requires.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub overridden: Vec<Name>,
    pub system: System,
    /// The interpreter and the native packages beside it.
    pub conda: Vec<CondaPackage>,
    /// Every Python distribution but the checkout's own.
    #[serde(default)]
    pub packages: Vec<Package>,
    /// What the checkout's own builds ran with, by folder.
    #[serde(default)]
    pub build_tools: BTreeMap<String, Vec<Package>>,
    pub setup: Setup,
}

/// The root file system.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct System {
    /// The Debian release, such as `bookworm`.
    pub release: String,
    /// The digest of the image that was pulled, or of the bootstrapped root's package list.
    pub base: String,
    /// Debian packages on top of the base.
    #[serde(default)]
    pub debs: Vec<Deb>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Deb {
    pub name: String,
    pub version: String,
    pub sha256: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct CondaPackage {
    pub name: String,
    pub version: String,
    /// The path within the channel, such as `linux-64/zlib-1.3.1-h0_2.conda`.
    pub file: String,
    /// `sha256:…`, or `md5:…` where the channel gives nothing better.
    pub hash: String,
}

/// Where the time zones stand, in the prefix and in `/usr`.
pub const ZONES: &str = "share/zoneinfo";

impl CondaPackage {
    pub const TIME_ZONES: &str = "tzdata";

    pub fn is_time_zones(&self) -> bool {
        self.name == Self::TIME_ZONES
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Package {
    pub name: Name,
    pub version: Version,
    #[serde(flatten)]
    pub artifact: Artifact,
    /// The locked distributions that it requires.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub requires: Vec<Name>,
    /// The requirements on it that no other distribution made, each with its origin.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub wanted: Vec<String>,
    /// What fixed its version, where the date alone did not.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub limited_by: Vec<String>,
    /// How it is built, where the artifact is source.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub build: Option<SourceBuild>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Artifact {
    /// A wheel or a source archive of the package index.
    File { file: String, sha256: String },
    /// A commit of a git repository. The address holds no credentials.
    Git {
        git: String,
        commit: String,
        #[serde(default, skip_serializing_if = "String::is_empty")]
        subdirectory: String,
    },
    /// A wheel or a source archive at an address that the repository gives.
    Url { url: String, sha256: String },
}

impl Artifact {
    pub fn is_wheel(&self) -> bool {
        matches!(self, Self::File { file: name, .. } | Self::Url { url: name, .. } if name.ends_with(".whl"))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct SourceBuild {
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub variables: BTreeMap<String, String>,
    /// The date of the Rust crates that its source leaves open.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub crates_as_of: Option<Date>,
    pub tools: Vec<Package>,
}

impl Lock {
    pub const FORMAT: u32 = 1;

    pub fn to_text(&self) -> String {
        toml::to_string(self).expect("a lock is made of TOML values")
    }

    /// Reads the lock whose text came from `path`.
    pub fn from_text(text: &str, path: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Head {
            format: u32,
        }
        let (doing, hint) = (|| format!("read the lock {path}"), "write it again with `envbuild lock`");
        let head: Head = toml::from_str(text).given(doing, hint)?;
        check_format(&format!("the lock {path}"), head.format, Self::FORMAT)?;
        toml::from_str(text).given(doing, hint)
    }

    /// The interpreter's exact version.
    pub fn python_version(&self) -> Option<&str> {
        self.conda.iter().find(|package| package.name == "python").map(|package| package.version.as_str())
    }
}
