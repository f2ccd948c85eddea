//! Whose caches a commit may read and write.
//!
//! Project builds, compiler objects, bytecode and the ledger are written by a repository's code. Anyone can start a
//! repository from another's root commit, so they belong to a history and to the place that it came from.

use std::fs;
use std::io::ErrorKind;

use envbuild_checkout::{Oid, Repo};
use envbuild_model::{Context, Result, key_of};
use envbuild_store::write_atomically;

use crate::Engine;

impl Engine {
    /// The first place from which a store sees a history has its root commit for a name, so that a ledger can move
    /// between machines that keep their clones at different paths.
    pub(crate) fn identity(&self, repo: &Repo, commit: Oid) -> Result<String> {
        let root = repo.identity(commit)?;
        let own = key_of(&(&root, repo.label()));
        let claim = self.store.area("identities")?.join(&root);
        let _alone = self.store.hold("identities")?;
        let first = match fs::read_to_string(&claim) {
            Err(error) if error.kind() == ErrorKind::NotFound => write_atomically(&claim, &own).map(|()| own.clone()),
            first => first.doing(|| format!("read {}", claim.display())),
        }?;
        Ok(if first == own { root } else { own })
    }
}
