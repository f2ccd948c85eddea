//! Repositories written inline, for tests.
//!
//! A fixture is text in which `//- path` starts a file. The indentation of that line is taken off the file's lines.

use envbuild_model::evidence::Evidence;

use crate::tree::Tree;

/// The evidence of a fixture, with no commit, date or tag.
pub fn evidence(fixture: &str) -> Evidence {
    crate::gather(&tree(fixture))
}

/// The paths and contents of a fixture's files.
pub fn files(fixture: &str) -> Vec<(String, String)> {
    let mut files: Vec<(String, String)> = Vec::new();
    let mut indent = "";
    for line in fixture.trim_end().lines() {
        if let Some((before, path)) = line.split_once("//- ").filter(|(before, _)| before.trim().is_empty()) {
            indent = before;
            files.push((path.trim().trim_start_matches('/').to_owned(), String::new()));
        } else if let Some((_, text)) = files.last_mut() {
            text.push_str(line.strip_prefix(indent).unwrap_or(line));
            text.push('\n');
        }
    }
    files
}

pub(crate) fn tree(fixture: &str) -> Tree {
    Tree::of(files(fixture).into_iter().map(|(path, text)| (path, text.into_bytes())))
}
