//! Files whose content a partial clone lacks. Mirrors often leave out large ones.
//!
//! A few data files can be done without, as long as the record says so. Code cannot.

use std::path::Path;

use envbuild_model::{Context, Error, Result};
use git2::Repository;

use crate::Repo;
use crate::changes::Change;
use crate::repo::INCOMPLETE;

const CODE: [&str; 15] =
    ["py", "pyi", "pyx", "pxd", "c", "cc", "cpp", "h", "hpp", "f90", "rs", "toml", "cfg", "ini", "lock"];
/// At most one file in this many may be absent.
const RARITY: usize = 5;
const MOST_NAMED: usize = 10;

impl Repo {
    /// Those among all the files of a tree that the clone lacks, unless the checkout cannot do without them.
    pub(crate) fn absent<'a>(&self, git: &Repository, all: &'a [Change]) -> Result<Vec<&'a Path>> {
        let objects = git.odb().doing(|| format!("read {}", self.label))?;
        let files =
            all.iter().filter_map(|change| Some((change.path.as_path(), change.new.filter(|new| !new.is_folder())?)));
        let absent: Vec<&Path> =
            files.clone().filter(|(_, entry)| !objects.exists(entry.id)).map(|(path, _)| path).collect();
        let is_code = |path: &&Path| path.extension().is_some_and(|end| CODE.iter().any(|code| end == *code));
        if absent.iter().any(is_code) || absent.len() * RARITY > files.count() {
            return Err(self.lacking(&absent));
        }
        Ok(absent)
    }

    pub(crate) fn lacking(&self, paths: &[&Path]) -> Error {
        Error::input(format!("this copy of {} lacks the content of {}", self.label, named(paths)), INCOMPLETE)
    }
}

pub(crate) fn note(paths: &[&Path]) -> String {
    format!("the clone lacks the content of these files, so the checkout does too: {}", named(paths))
}

fn named(paths: &[&Path]) -> String {
    let names = paths.iter().take(MOST_NAMED).map(|path| path.display().to_string());
    let rest = (paths.len() > MOST_NAMED).then(|| format!("and {} more", paths.len() - MOST_NAMED));
    names.chain(rest).collect::<Vec<_>>().join(", ")
}
