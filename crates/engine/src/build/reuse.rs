//! Using one commit's build of a project for another.
//!
//! A build holds for any commit in which the files that it opened are the same and the tree has the same shape.
//! One that opened anything in `.git` holds for its own commit alone.

use std::collections::BTreeMap;

use envbuild_checkout::Oid;
use envbuild_model::{Result, key_of};
use envbuild_store::{Layer, Store};
use serde::{Deserialize, Serialize};

/// How many builds of one recipe are candidates.
const KEPT: usize = 16;

type Files = BTreeMap<String, Oid>;

#[derive(Serialize, Deserialize)]
struct Candidate {
    layer: String,
    reads: Vec<String>,
    fingerprint: String,
}

pub(super) fn find(store: &Store, recipe: &str, files: &Files) -> Option<Layer> {
    let candidates: Vec<Candidate> = store.recall("project-builds", &recipe)?;
    let shape = shape(files);
    let fits = |candidate: &&Candidate| fingerprint(&shape, &candidate.reads, files) == candidate.fingerprint;
    candidates.iter().filter(fits).find_map(|candidate| store.layer_named(&candidate.layer))
}

pub(super) fn keep(store: &Store, recipe: &str, files: &Files, mut reads: Vec<String>, layer: &Layer) -> Result<()> {
    if reads.iter().any(|path| path.split('/').any(|name| name == ".git")) {
        return Ok(());
    }
    // A file of a submodule is known by the submodule's commit, which is in the shape or among the files.
    let tracked = |path: &String| {
        let folders = path.match_indices('/').map(|(end, _)| &path[..end]);
        folders.chain([path.as_str()]).find(|path| files.contains_key(*path)).map(str::to_owned)
    };
    reads = reads.iter().filter_map(tracked).collect();
    reads.sort();
    reads.dedup();
    let fingerprint = fingerprint(&shape(files), &reads, files);
    let mut candidates: Vec<Candidate> = store.recall("project-builds", &recipe).unwrap_or_default();
    candidates.insert(0, Candidate { layer: layer.name().to_owned(), reads, fingerprint });
    candidates.truncate(KEPT);
    store.remember("project-builds", &recipe, &candidates)
}

/// The paths whose mere presence may change a build: all but the plain modules and the prose inside folders.
/// Builds list folders of requirements to find their extras.
fn shape(files: &Files) -> String {
    let is_idle = |path: &str| {
        let is_plain = [".py", ".rst", ".md", ".txt"].iter().any(|end| path.ends_with(end));
        is_plain && path.contains('/') && !path.ends_with("/__init__.py") && !path.contains("requirements")
    };
    let folder = |path: &str| path.rfind('/').unwrap_or(0);
    let mut shape: Vec<&str> =
        files.keys().map(|path| if is_idle(path) { &path[..folder(path)] } else { path }).collect();
    shape.sort_unstable();
    shape.dedup();
    key_of(&shape)
}

fn fingerprint(shape: &str, reads: &[String], files: &Files) -> String {
    key_of(&(shape, reads.iter().map(|path| files.get(path).map(Oid::to_string)).collect::<Vec<_>>()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_file_of_requirements_changes_the_shape_and_a_new_module_does_not() {
        let with = |path: &str| {
            let paths = ["pkg/a.py", "requirements/base.txt", path];
            shape(&paths.map(|path| (path.to_owned(), Oid::ZERO_SHA1)).into())
        };
        assert_eq!(with("pkg/a.py"), with("pkg/b.py"));
        assert_ne!(with("pkg/a.py"), with("requirements/test.txt"));
    }
}
