//! The pool of files that layers share as hard links.

use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use envbuild_model::{Context, Result, key_of};
use walkdir::WalkDir;

use crate::{Store, parallel, sha256_of_file};

/// The pool's area of the store.
pub const POOL: &str = "blobs";

/// A file's time within this span says only when an installer's script wrote it.
const JUST_WRITTEN: Duration = Duration::from_secs(3600);

impl Store {
    /// Makes each file of a draft, from `smallest` bytes on, a link to any equal file of another layer. Equal files
    /// have one content, mode and time, and one name in folders of one name.
    pub fn share(&self, draft: &Path, smallest: u64) -> Result<()> {
        let entries = WalkDir::new(draft).into_iter().flatten().filter(|entry| entry.file_type().is_file());
        let found = entries.filter_map(|entry| Some((entry.path().symlink_metadata().ok()?, entry.into_path())));
        let large = found.filter(|(file, _)| file.len() >= smallest);
        let mut names: Vec<Named> = large.map(|(file, path)| ((file.ino(), file.nlink()), path)).collect();
        names.sort();
        // A file with a name outside the draft is shared already.
        let is_own = |names: &&[Named]| matches!(names[0], ((_, links), _) if links == names.len() as u64);
        let files: Vec<_> = names.chunk_by(|one, other| one.0 == other.0).filter(is_own).collect();
        if files.is_empty() {
            return Ok(());
        }
        let (pool, scratch) = (self.area(POOL)?, self.scratch()?);
        let shared = parallel::map(&files, |names| share_file(names, &pool, scratch.path()));
        shared.map(drop).doing(|| format!("share the files of {}", draft.display()))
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

/// A file's inode and how many names it has, with one of them.
type Named = ((u64, u64), PathBuf);

fn share_file(names: &[Named], pool: &Path, scratch: &Path) -> io::Result<()> {
    let ((inode, _), path) = &names[0];
    let file = path.symlink_metadata()?;
    let time = (!file.modified()?.elapsed().is_ok_and(|age| age < JUST_WRITTEN)).then(|| file.mtime());
    let ending: Vec<_> = path.iter().rev().take(2).map(|name| name.as_encoded_bytes()).collect();
    let pooled = pool.join(key_of(&(sha256_of_file(path)?, file.mode(), time, ending)));
    if fs::hard_link(path, &pooled).is_ok() {
        return Ok(());
    }
    // Where the pool has it and it takes no more names, this one stays a copy.
    let twin = scratch.join(inode.to_string());
    names.iter().try_for_each(|(_, path)| fs::hard_link(&pooled, &twin).map_or(Ok(()), |()| fs::rename(&twin, path)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_equal_files_become_one() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path()).unwrap();
        let now = std::time::SystemTime::now();
        let layer = |key: u8, text: &str, age: u64| {
            let fill = |draft: &Path| {
                fs::write(draft.join("file"), text).unwrap();
                fs::File::open(draft.join("file")).unwrap().set_modified(now - Duration::from_secs(age)).unwrap();
                fs::hard_link(draft.join("file"), draft.join("other-name")).unwrap();
                store.share(draft, 0)
            };
            let file = store.layer("wheel", &key, fill).unwrap().path().join("file");
            assert_eq!(file.with_file_name("other-name").metadata().unwrap().ino(), file.metadata().unwrap().ino());
            assert_eq!(fs::read_to_string(&file).unwrap(), text);
            file.metadata().unwrap().ino()
        };
        let first = layer(1, "a", 8000);
        let others = [layer(2, "a", 8000), layer(3, "b", 8000), layer(4, "a", 9000), layer(5, "a", 60)];
        assert_eq!(others.map(|it| it == first), [true, false, false, false]);
        assert_eq!(layer(6, "a", 0), others[3], "both were just written");
    }
}
