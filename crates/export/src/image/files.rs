//! The files of one image layer, listed before any is read.

use std::collections::BTreeMap;
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use envbuild_model::{Context, Result};
use envbuild_store::is_opaque;
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

#[derive(Clone)]
pub(super) enum Entry {
    Folder {
        mode: u32,
    },
    File {
        from: PathBuf,
        found: Box<Metadata>,
    },
    Link(PathBuf),
    /// Executable if it is a script.
    Text(String),
}

/// By path from the root, which puts each entry after its folder. Every entry's folders are listed too.
#[derive(Clone, Default)]
pub(super) struct Files(pub BTreeMap<PathBuf, Entry>);

impl Files {
    /// What an overlay of `stack`, top first, shows at `place`. What it hides is left out, as it may be from a later
    /// commit. No link is followed.
    pub fn of(place: &str, stack: impl DoubleEndedIterator<Item = PathBuf>) -> Result<Self> {
        let mut files = Self::default();
        stack.rev().try_for_each(|folder| files.lay(place, &folder).doing(|| format!("read {}", folder.display())))?;
        Ok(files)
    }

    fn lay(&mut self, place: &str, folder: &Path) -> Result<(), Box<dyn std::error::Error>> {
        self.put(place, Entry::Folder { mode: 0o755 });
        for entry in WalkDir::new(folder).min_depth(1) {
            let entry = entry?;
            let (path, found) =
                (relative(place).join(entry.path().strip_prefix(folder)?), entry.path().symlink_metadata()?);
            if entry.file_name().as_encoded_bytes().starts_with(WHITEOUT.as_bytes()) {
                return Err(format!("an image cannot hold a file named {}", path.display()).into());
            }
            let kind = found.file_type();
            // A whiteout is a device, which hides what is below like any file and is not listed itself.
            if !kind.is_dir() || is_opaque(entry.path()) {
                self.take(&path);
            }
            if kind.is_dir() {
                self.0.insert(path, Entry::Folder { mode: 0o755 });
            } else if kind.is_symlink() {
                self.0.insert(path, Entry::Link(fs::read_link(entry.path())?));
            } else if kind.is_file() {
                self.0.insert(path, Entry::File { from: entry.into_path(), found: found.into() });
            }
        }
        Ok(())
    }

    pub fn put(&mut self, path: impl AsRef<Path>, entry: Entry) {
        let path = relative(&path);
        for folder in path.ancestors().skip(1).filter(|folder| folder.parent().is_some()) {
            self.0.entry(folder.to_owned()).or_insert(Entry::Folder { mode: 0o755 });
        }
        if path.parent().is_some() {
            self.0.insert(path.to_owned(), entry);
        }
    }

    pub fn text(&mut self, path: &str, text: impl Into<String>) {
        self.put(path, Entry::Text(text.into()));
    }

    pub fn copy(&mut self, path: &str, from: PathBuf) -> Result<()> {
        let found = fs::metadata(&from).doing(|| format!("read {}", from.display()))?.into();
        self.put(path, Entry::File { from, found });
        Ok(())
    }

    /// Removes `path` and what lies below it, and returns them.
    pub fn take(&mut self, path: impl AsRef<Path>) -> Self {
        let path = relative(&path);
        let below = self.0.range(path.to_owned()..).map(|(below, _)| below).take_while(|below| below.starts_with(path));
        let mut taken = Self::default();
        for below in below.cloned().collect::<Vec<_>>() {
            self.0.remove(&below).into_iter().for_each(|entry| taken.put(&below, entry));
        }
        taken
    }

    /// The layer that turns `lower` into these files. The store links what two roots share.
    pub fn over(self, lower: &Self) -> Self {
        let mut changes = Self::default();
        for path in lower.0.keys().filter(|path| !self.0.contains_key(*path)) {
            if let (Some(folder), Some(name)) = (path.parent(), path.file_name())
                && (folder.parent().is_none() || matches!(self.0.get(folder), Some(Entry::Folder { .. })))
            {
                let name = format!("{WHITEOUT}{}", name.to_string_lossy());
                changes.put(folder.join(name), Entry::Text(String::new()));
            }
        }
        for (path, entry) in self.0 {
            if matches!(entry, Entry::Folder { .. })
                || lower.0.get(&path).map(Entry::identity) != Some(entry.identity())
            {
                changes.put(path, entry);
            }
        }
        changes
    }

    /// Equal for two listings only if their tars are equal.
    pub fn fingerprint(&self) -> String {
        let mut hash = Sha256::new();
        self.0.iter().for_each(|(path, entry)| hash.update(format!("{path:?} {}\n", entry.identity())));
        hex::encode(hash.finalize())
    }
}

impl Entry {
    fn identity(&self) -> String {
        match self {
            Self::Folder { mode } => format!("folder {mode}"),
            Self::Link(target) => format!("link {target:?}"),
            Self::Text(text) => format!("text {text:?}"),
            Self::File { found, .. } => {
                // Linking a file changes its change time, so that tells only of a file with one name.
                let changed = (found.nlink() == 1).then(|| (found.ctime(), found.ctime_nsec()));
                format!(
                    "file {:?}",
                    (found.ino(), found.size(), found.mode(), found.mtime(), found.mtime_nsec(), changed)
                )
            }
        }
    }
}

/// Before a name, it deletes that name from the layers below.
const WHITEOUT: &str = ".wh.";

fn relative(path: &(impl AsRef<Path> + ?Sized)) -> &Path {
    path.as_ref().strip_prefix("/").unwrap_or(path.as_ref())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn folder(paths: &[&str]) -> tempfile::TempDir {
        let folder = tempfile::tempdir().unwrap();
        for path in paths.iter().map(|path| folder.path().join(path)) {
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, "").unwrap();
        }
        folder
    }

    fn names(files: &Files) -> Vec<&str> {
        files.0.keys().map(|path| path.to_str().unwrap()).collect()
    }

    #[test]
    fn what_an_upper_layer_hides_is_left_out_and_no_link_is_followed() {
        let (upper, lower) = (folder(&["a"]), folder(&["a/later.py", "a.py", "b/c"]));
        std::os::unix::fs::symlink(lower.path(), upper.path().join("b")).unwrap();
        let files = Files::of("/t", [upper.path().into(), lower.path().into()].into_iter()).unwrap();
        assert_eq!(names(&files), ["t", "t/a", "t/a.py", "t/b"]);
    }

    #[test]
    fn a_layer_over_another_holds_the_differences() {
        let (upper, lower) = (folder(&["new"]), folder(&["same", "gone/too"]));
        fs::hard_link(lower.path().join("same"), upper.path().join("same")).unwrap();
        let [upper, lower] = [&upper, &lower].map(|it| Files::of("/", [it.path().into()].into_iter()).unwrap());
        assert_eq!(names(&upper.over(&lower)), [".wh.gone", "new"]);
    }

    #[test]
    fn nothing_may_be_named_like_a_whiteout() {
        for path in [".wh.file", ".wh.folder/file"] {
            let folder = folder(&[path]);
            assert!(Files::of("/", [folder.path().into()].into_iter()).is_err(), "{path}");
        }
    }
}
