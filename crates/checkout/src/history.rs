//! Questions about ancestry.

use envbuild_model::Result;
use envbuild_store::Store;
use git2::{Commit, Oid, Repository};

use crate::Repo;

impl Repo {
    /// The root commit along first parents, which is the same in every full clone and fork of a project.
    pub fn identity(&self, commit: Oid) -> Result<String> {
        let (git, store, shallow) = (self.git()?, Store::open(&self.access.store)?, self.shallow());
        let (mut passed, mut root) = (Vec::new(), commit.to_string());
        for ancestor in self.first_parents(&git, commit) {
            let ancestor = ancestor?.id();
            root = ancestor.to_string();
            // One commit in 256 keeps the answer, so that the walk from any other is short.
            if ancestor == commit || ancestor.as_bytes()[0] == 0 {
                if let Some(known) = store.recall("root-commit", &(&root, &shallow)) {
                    root = known;
                    break;
                }
                passed.push(root.clone());
            }
        }
        passed.iter().try_for_each(|commit| store.remember("root-commit", &(commit, &shallow), &root))?;
        Ok(root)
    }

    /// A commit, its first parent, and so on.
    pub(crate) fn first_parents<'a>(
        &'a self,
        git: &'a Repository,
        commit: Oid,
    ) -> impl Iterator<Item = Result<Commit<'a>>> {
        let read = |id| git.find_commit(id).map_err(|error| self.lacks(&error));
        std::iter::successors(Some(read(commit)), move |child| Some(read(child.as_ref().ok()?.parent_id(0).ok()?)))
    }
}
