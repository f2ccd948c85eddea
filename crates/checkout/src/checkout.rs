//! A commit as the layers of `/testbed`.

use std::collections::BTreeMap;
use std::path::Path;

use envbuild_model::{Context, Result};
use envbuild_store::{Layer, Store, link_tree};
use git2::Oid;
use walkdir::WalkDir;

use crate::changes::Kind;
use crate::submodules::MOST_SUBMODULES;
use crate::{Repo, parallel, tree};

#[derive(Clone, Debug)]
pub struct Checkout {
    /// The lower folders of an overlay, top first. What they show together depends only on the commit and its
    /// tags, but how it is split depends on what the store held, so their names identify nothing.
    pub layers: Vec<Layer>,
    /// What is missing, such as a submodule.
    pub notes: Vec<String>,
}

impl Checkout {
    /// Merges the layers in a folder on the store's file system, as hard links that must not be written.
    pub fn link_into(&self, folder: &Path) -> Result<()> {
        self.layers.iter().rev().try_for_each(|layer| link_tree(layer.path(), folder))?;
        let entries = WalkDir::new(folder).into_iter().flatten();
        let is_ordinary = |kind: walkdir::FileType| kind.is_file() || kind.is_dir() || kind.is_symlink();
        let mut whiteouts = entries.filter(|entry| !is_ordinary(entry.file_type()));
        whiteouts
            .try_for_each(|entry| std::fs::remove_file(entry.path()))
            .doing(|| format!("write {}", folder.display()))
    }
}

impl Repo {
    pub fn checkout(&self, store: &Store, commit: Oid) -> Result<Checkout> {
        self.lay_out(store, commit, &mut { MOST_SUBMODULES })
    }

    pub(crate) fn lay_out(&self, store: &Store, commit: Oid, submodules_left: &mut usize) -> Result<Checkout> {
        let (tree, time) = self.tree_and_time(commit)?;
        let ((files, absent), dot_git) =
            parallel::both(|| self.tree_layers(store, tree, time), || self.dot_git(store, commit))?;
        let (submodules, mut notes) = self.submodules(store, tree, submodules_left)?;
        notes.extend(absent);
        if dot_git.path().join(".git/shallow").exists() {
            notes.push("the clone is shallow, so a version that comes from git tags may be wrong".to_owned());
        }
        Ok(Checkout { layers: submodules.into_iter().chain([dot_git]).chain(files).collect(), notes })
    }

    /// The blob of every file and link, and the commit of every submodule, by path.
    pub fn files(&self, commit: Oid) -> Result<BTreeMap<String, Oid>> {
        let (tree, _) = self.tree_and_time(commit)?;
        // After a checkout its index has the answer, and is much quicker to read than every tree.
        if let Some(layers) = tree::existing(&Store::open(&self.access.store)?, tree) {
            let index = tree::index_of(layers[0].path())?;
            return Ok(index
                .iter()
                .map(|entry| (String::from_utf8_lossy(&entry.path).into_owned(), entry.id))
                .collect());
        }
        let changes = self.changes(&self.git()?, None, tree)?;
        let entries = changes.iter().filter_map(|change| Some((change.path.to_string_lossy(), change.new?)));
        Ok(entries
            .filter(|(_, entry)| entry.kind != Kind::Folder)
            .map(|(path, entry)| (path.into(), entry.id))
            .collect())
    }

    fn tree_and_time(&self, commit: Oid) -> Result<(Oid, i64)> {
        let git = self.git()?;
        let commit = git.find_commit(commit).map_err(|error| self.lacks(&error))?;
        Ok((commit.tree_id(), commit.time().seconds()))
    }
}
