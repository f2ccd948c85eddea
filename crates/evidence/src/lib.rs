//! Reads what a commit says about its environment, from git objects alone and without running anything.
#![allow(dead_code)]

mod ini;
mod jobs;
mod path;
mod pip;
mod python;
pub mod testing;
mod toml_file;
mod tree;
mod yaml;

use envbuild_model::Result;
use envbuild_model::evidence::Evidence;

use crate::tree::Tree;

/// Everything that the commit's files, date and tags say.
pub fn read(repo: &git2::Repository, commit: git2::Oid) -> Result<Evidence> {
    Ok(gather(&Tree::at(repo, commit)?))
}

fn gather(tree: &Tree) -> Evidence {
    let mut evidence = Evidence::default();
    evidence.jobs = jobs::read(tree, &evidence);
    (evidence.warnings, evidence.gaps) = tree.problems();
    evidence
}
