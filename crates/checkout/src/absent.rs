//! Files whose content a partial clone lacks. Mirrors often leave out large ones.
//!
//! A few data files can be done without, as long as the record says so. Code cannot.

use std::collections::BTreeSet;
use std::path::Path;

use envbuild_model::{Context, Error, Result};
use git2::Repository;

use crate::Repo;
use crate::changes::{Change, Entry};
use crate::repo::INCOMPLETE;

const CODE: [&str; 15] =
    ["py", "pyi", "pyx", "pxd", "c", "cc", "cpp", "h", "hpp", "f90", "rs", "toml", "cfg", "ini", "lock"];
/// At most one file in this many may be absent.
const RARITY: usize = 5;
const MOST_NAMED: usize = 10;

impl Repo {
    /// The files that `changes` bring and the clone lacks.
    pub(crate) fn absent<'a>(&self, git: &Repository, changes: &'a [Change]) -> Result<BTreeSet<&'a Path>> {
        if self.partial().is_none() {
            return Ok(BTreeSet::new());
        }
        let objects = git.odb().doing(|| format!("read {}", self.label))?;
        Ok(files(changes).filter(|(_, entry)| !objects.exists(entry.id)).map(|(path, _)| path).collect())
    }

    /// The record's note on the files that are `absent` from `all`, unless the checkout cannot do without them.
    pub(crate) fn excuse(&self, absent: &BTreeSet<&Path>, all: &[Change]) -> Result<String> {
        let absent: Vec<&Path> = absent.iter().copied().collect();
        let is_code = |path: &&Path| path.extension().is_some_and(|end| CODE.iter().any(|code| end == *code));
        if absent.iter().any(is_code) || absent.len() * RARITY > files(all).count() {
            return Err(self.lacking(&absent));
        }
        Ok(format!("the clone lacks the content of these files, so the checkout does too: {}", named(&absent)))
    }

    pub(crate) fn lacking(&self, paths: &[&Path]) -> Error {
        Error::input(format!("this copy of {} lacks the content of {}", self.label, named(paths)), INCOMPLETE)
    }
}

fn files(changes: &[Change]) -> impl Iterator<Item = (&Path, Entry)> {
    changes.iter().filter_map(|change| Some((change.path.as_path(), change.new.filter(|new| !new.is_folder())?)))
}

fn named(paths: &[&Path]) -> String {
    let names = paths.iter().take(MOST_NAMED).map(|path| path.display().to_string());
    let rest = (paths.len() > MOST_NAMED).then(|| format!("and {} more", paths.len() - MOST_NAMED));
    names.chain(rest).collect::<Vec<_>>().join(", ")
}
