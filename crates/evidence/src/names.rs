//! What files, folders and distributions are, going by their names.

use std::sync::LazyLock;

use envbuild_model::words::Words;
use serde::Deserialize;

use crate::path;

pub static NAMES: LazyLock<Names> =
    LazyLock::new(|| toml::from_str(include_str!("../data/names.toml")).expect("the table of names is valid"));

#[derive(Deserialize)]
pub struct Names {
    test_folders: Words,
    stray_folders: Words,
    pub chores: Words,
    pub test_scripts: Words,
    pub top_test_scripts: Words,
    pub changelogs: Words,
    pub git_versioners: Words,
    pub frozen_strays: Words,
    pub namespaces: Words,
    pub builtin_fixtures: Words,
}

fn has_folder(names: &Words, folder: &str) -> bool {
    names.has(&folder.trim_matches('_').to_ascii_lowercase())
}

pub fn is_test_folder(folder: &str) -> bool {
    has_folder(&NAMES.test_folders, folder)
}

pub fn is_stray_folder(folder: &str) -> bool {
    has_folder(&NAMES.stray_folders, folder)
        || folder.starts_with('.')
        || folder.contains("{{")
        || folder.starts_with("example")
}

pub fn in_test_folder(file: &str) -> bool {
    path::folders(file).any(is_test_folder)
}

/// Whether a file lies among examples, documents, fixtures or other people's code.
pub fn is_stray(file: &str) -> bool {
    path::folders(file).any(is_stray_folder)
}

/// Whether some runner would take a Python file for tests, unasked.
pub fn looks_like_test(file: &str) -> bool {
    let Some(stem) = path::name(file).strip_suffix(".py") else { return false };
    let is_plain = stem.starts_with("test_") || stem.ends_with("_test") || stem.ends_with("_tests") || stem == "tests";
    is_plain || file == "test.py" || (stem.starts_with("test") || stem.starts_with("unittest_")) && in_test_folder(file)
}

pub fn is_identifier(word: &str) -> bool {
    word.starts_with(|c: char| !c.is_ascii_digit()) && word.chars().all(|c| c.is_alphanumeric() || c == '_')
}
