//! Finds a repository and lays out a commit with no trace of its future.
//!
//! Objects are read with libgit2, which runs nothing. The `git` program only ever works in folders of the
//! store, so a repository's hooks, filters and configuration have no say.

mod absent;
mod address;
mod blobs;
mod changes;
mod checkout;
mod clone;
mod dependency;
mod dot_git;
mod endings;
mod git;
mod history;
mod packs;
mod repo;
mod submodules;
mod tree;

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use envbuild_store::parallel;

pub use address::redact;
pub use checkout::Checkout;
pub use dependency::{archive_as_git, git_dependency};
pub use git2::Oid;
pub use repo::Repo;

/// How repositories may be reached.
#[derive(Clone)]
pub struct Access {
    /// The store's root. It is opened only when needed, so reading a local clone writes nothing anywhere.
    pub store: PathBuf,
    /// Where `owner/name` lives: a path or a URL with `{owner}` and `{name}` in it. Without one, on GitHub.
    pub mirror: Option<String>,
    /// Never clone or fetch.
    pub offline: bool,
    /// The commits, of any repository, that this process will lay out. It changes only how history is cut into packs.
    pub expected: Arc<HashSet<Oid>>,
}
