//! Which Python files are tests, and which are scanned.

use envbuild_model::evidence::{Evidence, Package};
use globset::{Glob, GlobSet};

use crate::names::{self, NAMES};
use crate::path;
use crate::tree::Tree;

/// How many files are scanned on each side. With the scanner's limit per file, this bounds the bytes.
const MAX_TEST_FILES: usize = 300;
const MAX_PRODUCT_FILES: usize = 200;
const MAX_SCRIPT_DEPTH: usize = 3;

pub struct Files<'t> {
    pub count: usize,
    pub tests: Vec<&'t str>,
    pub scripts: Vec<&'t str>,
    /// Tests with their helpers, and the code under test.
    pub scanned_tests: Vec<&'t str>,
    pub scanned_product: Vec<&'t str>,
}

pub fn classify<'t>(tree: &'t Tree, evidence: &Evidence) -> Files<'t> {
    let main = evidence.packages.first();
    let home = main.map_or("", |package| &package.dir);
    let patterns = configured_patterns(evidence);
    let python: Vec<&str> = tree.paths().iter().map(String::as_str).filter(|file| file.ends_with(".py")).collect();
    let scripts: Vec<&str> =
        tree.paths().iter().map(String::as_str).filter(|file| is_script(tree, file, home)).collect();
    let (mut tests, mut setups, mut suite, mut product) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for &file in &python {
        let name = path::name(file);
        let is_configured =
            || name != "__init__.py" && patterns.as_ref().is_some_and(|set| set.is_match(name) || set.is_match(file));
        let is_setup = name == "conftest.py" || scripts.contains(&file);
        let is_test = names::looks_like_test(file) && !NAMES.test_scripts.has(name) || !is_setup && is_configured();
        tests.extend(Some(file).filter(|_| is_test));
        // A package may well have a `templates` or a `testing` of its own.
        let is_shipped = main.is_some_and(|package| ships(package, file));
        let in_tests = path::folders(file)
            .any(|dir| names::is_test_folder(dir) && !(is_shipped && matches!(dir, "test" | "testing")));
        if names::is_stray(file) && !is_shipped {
            continue;
        } else if is_setup || in_tests && name.contains("settings") {
            setups.push(file);
        } else if is_test || in_tests {
            suite.push((is_test, file));
        } else if is_shipped || !NAMES.chores.has(file.split(['/', '.']).next().unwrap_or_default()) {
            product.push((!is_shipped, file));
        }
    }
    setups.sort_by_key(|file| path::folders(file).count());
    setups.truncate(MAX_TEST_FILES / 3);
    let room = MAX_TEST_FILES - setups.len();
    if suite.len() > room {
        suite.retain(|(is_test, file)| *is_test || path::folders(file).count() <= 1);
    }
    let spread = (0..suite.len().min(room)).map(|index| suite[index * suite.len() / suite.len().min(room)].1);
    product.sort_by_key(|(is_other, file)| {
        (*is_other, path::folders(file).count() - usize::from(file.ends_with("/__init__.py")))
    });
    Files {
        count: python.len(),
        tests,
        scripts,
        scanned_tests: setups.iter().copied().chain(spread).collect(),
        scanned_product: product.into_iter().take(MAX_PRODUCT_FILES).map(|(_, file)| file).collect(),
    }
}

fn configured_patterns(evidence: &Evidence) -> Option<GlobSet> {
    let patterns = evidence.test_config.pytest_options.get("python_files")?.value.iter().take(16);
    // `*.py` would make a test of every module.
    let globs = patterns
        .filter(|pattern| *pattern != "*.py" && pattern.len() < 100)
        .filter_map(|pattern| Glob::new(pattern).ok());
    GlobSet::new(globs).ok()
}

fn ships(package: &Package, file: &str) -> bool {
    let inner = package.import_roots.iter().filter_map(|root| path::within(file, root)?.split(['/', '.']).next());
    inner.into_iter().any(|top| package.modules.iter().any(|module| module.split('.').next() == Some(top)))
}

fn is_script(tree: &Tree, file: &str, home: &str) -> bool {
    let is_named = NAMES.test_scripts.has(path::name(file)) && path::folders(file).count() < MAX_SCRIPT_DEPTH;
    let is_at_top = path::within(file, home).is_some_and(|inner| NAMES.top_test_scripts.has(inner));
    (is_named || is_at_top) && {
        // A module of tests, or a library's runner, may have the same name.
        let text = tree.text(file).unwrap_or_default();
        let holds_tests =
            text.contains("def test") && (text.contains("TestCase):") || is_at_top && text.contains("assert"));
        !holds_tests
            && (text.contains("\nif __name__")
                || text.lines().next().is_some_and(|line| line.starts_with("#!") && line.contains("python")))
    }
}
