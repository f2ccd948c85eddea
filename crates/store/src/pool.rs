//! The pool of files that layers share as hard links.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use envbuild_model::{Context, Result, key_of};
use walkdir::WalkDir;

use crate::{Hashed, Store, parallel};

/// The pool's area of the store.
pub const POOL: &str = "blobs";

impl Store {
    /// Makes each file of a draft, from `smallest` bytes on, a link to any equal file of another layer. Equal files
    /// have one content, mode and time, and one name in folders of one name.
    pub fn share(&self, draft: &Path, smallest: u64) -> Result<()> {
        let (pool, scratch) = (self.area(POOL)?, self.scratch()?);
        let entries = WalkDir::new(draft).into_iter().flatten().filter(|entry| entry.file_type().is_file());
        let found = entries.filter_map(|entry| Some((entry.path().symlink_metadata().ok()?, entry.into_path())));
        let files: Vec<_> = found.filter(|(file, _)| file.nlink() == 1 && file.len() >= smallest).collect();
        let share = |(file, path): &(fs::Metadata, PathBuf)| {
            let mut content = Hashed::new(File::open(path)?);
            io::copy(&mut content, &mut io::sink())?;
            let names: Vec<_> = path.iter().rev().take(2).map(|name| name.as_encoded_bytes()).collect();
            let pooled = pool.join(key_of(&(content.finish().1, file.mode(), file.mtime(), names)));
            let twin = scratch.path().join(file.ino().to_string());
            // Where the pool has it and it takes no more names, this one stays a copy.
            match fs::hard_link(path, &pooled).is_err() && fs::hard_link(&pooled, &twin).is_ok() {
                true => fs::rename(twin, path),
                false => Ok(()),
            }
        };
        parallel::map(&files, share).map(drop).doing(|| format!("share the files of {}", draft.display()))
    }

    /// Removes the pooled files that no layer holds any more. It is safe at any time.
    pub(crate) fn prune_pool(&self) -> Result<()> {
        let pool = self.area(POOL)?;
        let files = pool.read_dir().doing(|| format!("read {}", pool.display()))?.flatten();
        for file in files.filter(|file| file.metadata().is_ok_and(|found| found.nlink() == 1)) {
            let _ = fs::remove_file(file.path());
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_equal_files_become_one() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path()).unwrap();
        let layer = |key: u8, text: &str, time: u32| {
            let fill = |draft: &Path| {
                fs::write(draft.join("file"), text).unwrap();
                crate::stamp(&File::open(draft.join("file")).unwrap(), time).unwrap();
                store.share(draft, 0)
            };
            let file = store.layer("wheel", &key, fill).unwrap().path().join("file");
            assert_eq!(fs::read_to_string(&file).unwrap(), text);
            file.metadata().unwrap().ino()
        };
        let first = layer(1, "a", 8);
        assert_eq!([layer(2, "a", 8), layer(3, "b", 8), layer(4, "a", 16)].map(|it| it == first), [true, false, false]);
    }
}
