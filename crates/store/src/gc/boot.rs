//! Finding what a loss of power tore.
//!
//! Forcing a layer to the disk would take longer than making it. A journal keeps names in the order in which they were
//! given, and a file whose data was still in memory comes back short. So the last work is checked after each boot.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use envbuild_model::Result;
use rustix::fs::{XattrFlags, getxattr, setxattr};

use super::usage::{Usage, walk};
use super::{COLLECTING, YOUNG, entries, unused};
use crate::{Store, is_sha256, parallel, remove_tree, sha256_of_file, write_atomically};

/// The attribute of a layer's folder that says how many bytes its files had when it was made.
const BYTES: &str = "user.envbuild.bytes";

impl Store {
    /// Runs `check` unless it has run since the machine started, or the store cannot be written. Others wait for it.
    pub fn once_a_boot(&self, check: impl FnOnce() -> Result<()>) -> Result<()> {
        let (boot, marker) = (fs::read("/proc/sys/kernel/random/boot_id").unwrap_or_default(), self.root.join("boot"));
        let is_done = || fs::read(&marker).is_ok_and(|checked| checked == boot);
        match (!is_done()).then(|| self.hold("boot")) {
            Some(Ok(_alone)) if !is_done() => check().and_then(|()| write_atomically(&marker, &boot)),
            _ => Ok(()),
        }
    }

    /// Removes the layers that have lost bytes, and what in the areas of `downloads` is named by another SHA-256 than its own.
    pub fn remove_torn(&self, downloads: &[&str]) -> Result<()> {
        let _alone = self.hold(COLLECTING)?;
        parallel::map(&latest(self.layers(&[])), |layer| {
            let mut noted = [0; 8];
            let is_torn = getxattr(layer, BYTES, &mut noted[..]).is_ok() && bytes_of(layer) < u64::from_be_bytes(noted);
            match unused(layer).filter(|_| is_torn) {
                Some(lock) => self.evict(layer, lock, &mut Usage::default()).map(drop),
                None => Ok(()),
            }
        })?;
        for download in latest(downloads.iter().flat_map(|area| entries(&self.root.join(area))).collect()) {
            let Some(named) = download.file_stem().and_then(|stem| stem.to_str()).filter(|stem| is_sha256(stem)) else {
                continue;
            };
            let files = if download.is_dir() { entries(&download) } else { vec![download.clone()] };
            if files.iter().any(|file| sha256_of_file(file).is_ok_and(|found| found != named)) {
                let _ = remove_tree(&download);
            }
        }
        // A torn file leaves the pool once no layer and no draft holds it.
        self.sweep(&mut Usage::default(), false);
        self.prune_pool()
    }
}

/// Notes a draft's size. On a file system without attributes, the layer goes unchecked.
pub(crate) fn note_size(draft: &Path) {
    let _ = setxattr(draft, BYTES, &bytes_of(draft).to_be_bytes(), XattrFlags::empty());
}

fn bytes_of(layer: &Path) -> u64 {
    let mut bytes = 0;
    walk(layer, |file| bytes += if file.is_file() { file.len() } else { 0 });
    bytes
}

/// Those that changed shortly before the last of them did. The kernel writes the data of a file within a minute.
fn latest(paths: Vec<PathBuf>) -> Vec<PathBuf> {
    let timed: Vec<_> =
        paths.into_iter().filter_map(|path| Some((path.symlink_metadata().ok()?.ctime(), path))).collect();
    let last = timed.iter().map(|(time, _)| *time).max().unwrap_or_default();
    timed.into_iter().filter(|(time, _)| last.abs_diff(*time) < YOUNG.as_secs()).map(|(_, path)| path).collect()
}
