//! A checkout's files, as links into the store's pool.
//!
//! A file is pooled under its content and its path, so two paths of one tree are never the same file.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use envbuild_model::{Context, Error, Result, sha256};
use envbuild_store::{POOL, Store, stamp};
use git2::ErrorCode;

use crate::changes::{Entry, Kind};
use crate::endings::Endings;
use crate::{Repo, parallel};

const MOST_BYTES: u64 = 16 << 30;
const FEWEST_FOR_A_THREAD: usize = 64;

impl Repo {
    /// Puts files and links under `root`, whose folders exist.
    pub(crate) fn write_blobs(&self, store: &Store, root: &Path, blobs: &[(&Path, Entry, Endings)]) -> Result<()> {
        let (pool, written) = (store.area(POOL)?, AtomicU64::new(0));
        let shares: Vec<_> = blobs.chunks(blobs.len().div_ceil(parallel::cores()).max(FEWEST_FOR_A_THREAD)).collect();
        let missing = parallel::map(&shares, |share| {
            let (git, mut missing) = (self.git()?, Vec::new());
            for &(path, entry, endings) in *share {
                let form = [entry.kind as u8, endings as u8];
                let key = sha256([entry.id.as_bytes(), &form, path.as_os_str().as_bytes()].concat());
                let (pooled, target) = (pool.join(&key[..32]), root.join(path));
                if entry.kind != Kind::Link && fs::hard_link(&pooled, &target).is_ok() {
                    continue;
                }
                match git.find_blob(entry.id) {
                    Err(error) if error.code() == ErrorCode::NotFound => missing.push(path),
                    Err(error) => return Err(self.lacks(&error)),
                    Ok(blob) if written.fetch_add(blob.size() as u64, Ordering::Relaxed) > MOST_BYTES => {
                        let cause = format!("this commit of {} has over {} GiB", self.label, MOST_BYTES >> 30);
                        return Err(Error::input(cause, "take another commit"));
                    }
                    Ok(blob) => {
                        write(&target, entry, &endings.convert(blob.content()), &pooled)
                            .doing(|| format!("write {}", target.display()))?;
                    }
                }
            }
            Ok(missing)
        })?;
        let missing = missing.concat();
        if missing.is_empty() { Ok(()) } else { Err(self.lacking(&missing)) }
    }
}

fn write(target: &Path, entry: Entry, content: &[u8], pooled: &Path) -> io::Result<()> {
    // What cannot be a link's target becomes a file, as it does where git has no links.
    if entry.kind == Kind::Link && (1..4096).contains(&content.len()) && !content.contains(&0) {
        return symlink(OsStr::from_bytes(content), target);
    }
    let mode = if entry.kind == Kind::Executable { 0o755 } else { 0o644 };
    let mut file = File::options().write(true).create_new(true).mode(mode).open(target)?;
    file.write_all(content)?;
    stamp(&file, entry.id.as_bytes().first_chunk().copied().map_or(0, u32::from_be_bytes))?;
    // Only a finished file enters the pool. If another process was first, this one stays a copy.
    let _ = fs::hard_link(target, pooled);
    Ok(())
}
