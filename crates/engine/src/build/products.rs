//! What a project's build added to the checkout and the tests may need.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::Path;

use envbuild_checkout::Oid;
use envbuild_model::{Context, Result};
use envbuild_store::{make_plain, stamp};
use walkdir::WalkDir;

use crate::environment::checksum;

/// A larger module is not read, and keeps the time at which it was written.
const LARGEST_SOURCE: u64 = 64 << 20;

/// Moves the new files among a build's `changes` to `products`. Its changes to tracked files are left behind.
pub(super) fn gather(changes: &Path, tracked: &BTreeMap<String, Oid>, products: &Path) -> Result<()> {
    let doing = || format!("keep what the build made in {}", changes.display());
    fs::create_dir(products).doing(doing)?;
    let relative = |path: &Path| path.strip_prefix(changes).unwrap_or(path).to_string_lossy().into_owned();
    let entries = WalkDir::new(changes).min_depth(1).into_iter();
    let wanted = entries.filter_entry(|entry| {
        let path = relative(entry.path());
        !tracked.contains_key(&path) && !is_waste(&path) && (entry.file_type().is_dir() || !has_below(tracked, &path))
    });
    for entry in wanted.flatten() {
        let kind = entry.file_type();
        if kind.is_file() || kind.is_symlink() {
            let target = products.join(entry.path().strip_prefix(changes).doing(doing)?);
            fs::create_dir_all(target.parent().unwrap_or(products)).doing(doing)?;
            fs::hard_link(entry.path(), &target).doing(doing)?;
            make_plain(&target).doing(doing)?;
            let is_small = target.symlink_metadata().is_ok_and(|metadata| metadata.len() <= LARGEST_SOURCE);
            if kind.is_file() && is_small && target.extension().is_some_and(|end| end == "py") {
                let content = fs::read(&target).doing(doing)?;
                stamp(&File::open(&target).doing(doing)?, checksum(&content)).doing(doing)?;
            }
        }
    }
    Ok(())
}

fn has_below(tracked: &BTreeMap<String, Oid>, folder: &str) -> bool {
    let start = format!("{folder}/");
    tracked.range(start.clone()..).next().is_some_and(|(path, _)| path.starts_with(&start))
}

/// Whether nothing reads a path after the build. `SOURCES.txt` would name the files of the commit that was built,
/// which need not be the one that uses the build.
fn is_waste(path: &str) -> bool {
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
    let in_build = folder == "build" || folder.ends_with("/build");
    matches!(name, ".git" | "__pycache__" | ".eggs")
        || name.ends_with(".pyc")
        || path.ends_with(".egg-info/SOURCES.txt")
        || (in_build && (name.starts_with("temp.") || name.starts_with("bdist.")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tracked_files_are_never_replaced() {
        let root = tempfile::tempdir().unwrap();
        let (changes, products) = (root.path().join("changes"), root.path().join("products"));
        for path in ["pkg/__init__.py", "pkg/_speed.so", "pkg/__pycache__/a.pyc", "docs", "setup.py/x", ".git/index"] {
            fs::create_dir_all(changes.join(path).parent().unwrap()).unwrap();
            fs::write(changes.join(path), "").unwrap();
        }
        let tracked = ["pkg/__init__.py", "docs/index.rst", "setup.py"].map(|path| (path.to_owned(), Oid::ZERO_SHA1));
        gather(&changes, &tracked.into(), &products).unwrap();
        let kept: Vec<_> = WalkDir::new(&products).min_depth(1).into_iter().map(|e| e.unwrap().into_path()).collect();
        assert_eq!(kept, [products.join("pkg"), products.join("pkg/_speed.so")]);
    }
}
