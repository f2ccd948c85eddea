//! A digest snapshot: what a list of tags named on one day.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::path::Path;

use chrono::{SubsecRound, Utc};
use envbuild_model::text::decode;
use envbuild_model::{Context, Date, Error, Fault, Result, key_of, parse_stored};
use envbuild_store::parallel;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::image::{REGISTRY_ONLY, Registry};

/// Few enough for a public registry's rate limit.
const THREADS: usize = 4;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Snapshot {
    pub format: u32,
    pub taken: Date,
    /// The digest of each tag.
    pub images: BTreeMap<String, String>,
}

/// A tag that no longer names what it did.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Moved {
    pub tag: String,
    pub was: String,
    /// Absent if the registry no longer gives the tag.
    pub now: Option<String>,
}

impl Snapshot {
    pub const FORMAT: u32 = 1;

    /// Asks each tag's registry, and writes the answers to `path`, which must not exist.
    pub fn take(tags: &[String], path: &Path) -> Result<Self> {
        if path.symlink_metadata().is_ok() {
            let cause = format!("{} exists, and a snapshot is never overwritten", path.display());
            return Err(Error::input(cause, "give another name, or compare it with `--check`"));
        }
        let digests = parallel::map_on(THREADS, tags, |tag| Registry::new(tag)?.digest())?;
        let images = tags.iter().map(|tag| tag.trim_start_matches(REGISTRY_ONLY).to_owned()).zip(digests).collect();
        let snapshot = Self { format: Self::FORMAT, taken: Utc::now().trunc_subsecs(0), images };
        snapshot.write_new(path).given(|| format!("write {}", path.display()), "give `--out` a new file")?;
        Ok(snapshot)
    }

    fn write_new(&self, path: &Path) -> io::Result<()> {
        let json = serde_json::to_string_pretty(self)?;
        writeln!(fs::File::create_new(path)?, "{json}")
    }

    pub fn read(path: &Path) -> Result<Self> {
        let what = format!("the snapshot {}", path.display());
        let (doing, hint) = (|| format!("read {what}"), "give a file that `envbuild snapshot` wrote");
        let text = decode(&fs::read(path).given(doing, hint)?);
        parse_stored(&what, text.as_bytes(), Self::FORMAT)?.given(doing, hint)
    }

    /// What a report calls this snapshot. It follows from the digests alone.
    pub fn id(&self) -> String {
        key_of(&self.images)
    }

    /// The reference that names the image which `tag` named.
    pub fn pinned(&self, tag: &str) -> Result<String> {
        let missing = || Error::input(format!("the snapshot does not pin {tag}"), "spell the tag as the snapshot does");
        let digest = self.images.get(tag.trim_start_matches(REGISTRY_ONLY)).ok_or_else(missing)?;
        Ok(format!("{}@{digest}", tag.split('@').next().unwrap_or(tag)))
    }

    pub fn moved(&self) -> Result<Vec<Moved>> {
        let images: Vec<_> = self.images.iter().collect();
        let all = parallel::map_on(THREADS, &images, |&(tag, was)| {
            let now = match Registry::new(tag)?.digest() {
                Err(error) if error.fault == Fault::Input => None,
                digest => Some(digest?),
            };
            Ok::<_, Error>(Moved { tag: tag.clone(), was: was.clone(), now })
        })?;
        Ok(all.into_iter().filter(|tag| tag.now.as_ref() != Some(&tag.was)).collect())
    }
}
