//! Which folders are the project's packages, and which of them is the main one.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use envbuild_model::Source;

use super::Draft;
use crate::tree::Tree;
use crate::{names, path};

const FILES: [&str; 4] = ["pyproject.toml", "setup.py", "setup.cfg", "Pipfile"];
const MAX_DEPTH: usize = 3;
const MAX_PACKAGES: usize = 64;

/// The main package first, then the others from the outside in.
pub fn read(tree: &Tree) -> Vec<Draft<'_>> {
    let mut dirs = candidates(tree);
    let mut drafts = Vec::new();
    let mut next = 0;
    while let Some(dir) = dirs.get(next).filter(|_| next < MAX_PACKAGES) {
        let draft = Draft::read(tree, dir);
        // What a package depends on by path is read before the folders that were merely found.
        for neighbour in draft.neighbours.iter().take(MAX_PACKAGES) {
            if !dirs[..=next].contains(neighbour) {
                dirs.retain(|dir| dir != neighbour);
                dirs.insert(next + 1, neighbour.clone());
            }
        }
        drafts.extend(Some(draft).filter(Draft::is_declared));
        next += 1;
    }
    if let Some(dir) = dirs.get(MAX_PACKAGES) {
        tree.warn(Source::new(dir, 1), format!("only the first {MAX_PACKAGES} packages are read"));
    }
    if let Some(main) = main(tree, &drafts) {
        drafts[..=main].rotate_right(1);
    }
    drafts
}

fn candidates(tree: &Tree) -> Vec<String> {
    let is_candidate = |file: &&String| {
        FILES.contains(&path::name(file))
            && path::folders(file).count() <= MAX_DEPTH
            && !names::is_stray(file)
            && !names::in_test_folder(file)
    };
    // A `setup.py` inside an importable package configures a part of it, or is just a module.
    let is_inner = |dir: &str| {
        !dir.is_empty() && tree.has(&path::child(dir, "__init__.py")) && !tree.has(&path::child(dir, "pyproject.toml"))
    };
    let dirs: BTreeSet<_> = tree.paths().iter().filter(is_candidate).map(|file| path::parent(file)).collect();
    let mut dirs: Vec<_> = dirs.into_iter().filter(|dir| !is_inner(dir)).map(str::to_owned).collect();
    dirs.sort_by_key(|dir| dir.matches('/').count() + usize::from(!dir.is_empty()));
    dirs
}

/// The root, unless it only holds a workspace together. Otherwise the package with the most tests, then the most code.
fn main(tree: &Tree, drafts: &[Draft]) -> Option<usize> {
    let count = |draft: &Draft, counts: fn(&str) -> bool| {
        tree.under(&draft.package.dir).iter().filter(|file| counts(file)).count()
    };
    let in_no_member =
        |file: &&String| drafts.iter().skip(1).all(|draft| path::within(file, &draft.package.dir).is_none());
    let root = drafts.first().map(|draft| &draft.package).filter(|package| package.dir.is_empty());
    let has_own_tests =
        || tree.paths().iter().filter(|file| names::looks_like_test(file)).any(|file| in_no_member(&file));
    if root.is_some_and(|root| root.buildable && !root.modules.is_empty() || has_own_tests()) {
        return Some(0);
    }
    let members = drafts.iter().enumerate().skip(usize::from(root.is_some()));
    let weight = |(place, draft): &(usize, &Draft)| {
        (count(draft, names::looks_like_test), count(draft, |file| file.ends_with(".py")), Reverse(*place))
    };
    members.max_by_key(weight).map(|(place, _)| place)
}
