//! How much disk a store takes, and how much the loss of one part would free.

use std::collections::HashMap;
use std::convert::Infallible;
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

use super::entries;
use crate::parallel;

#[derive(Default)]
pub struct Usage {
    total: u64,
    /// For each file with several names, by inode, how many of them the store has outside the pool.
    holders: HashMap<u64, u32>,
    /// The bytes that only the pool holds.
    unshared: u64,
}

impl Usage {
    pub fn of(root: &Path, pool: &str) -> Self {
        let (pool, layers) = (root.join(pool), root.join("layers"));
        let mut parts = entries(root);
        parts.retain(|part| *part != pool && *part != layers);
        parts.extend(entries(&layers).iter().flat_map(|kind| entries(kind)));

        let usage = Mutex::new(Self::default());
        let Ok(_) = parallel::map(&parts, |part| {
            let (mut own, mut linked) = (0, Vec::new());
            walk(part, |file| if is_linked(file) { linked.push((file.ino(), size(file))) } else { own += size(file) });
            let usage = &mut *usage.lock().unwrap_or_else(PoisonError::into_inner);
            usage.total += own;
            for (inode, bytes) in linked {
                let holders = usage.holders.entry(inode).or_default();
                usage.total += if *holders == 0 { bytes } else { 0 };
                *holders += 1;
            }
            Ok::<_, Infallible>(())
        });
        let mut usage = usage.into_inner().unwrap_or_else(PoisonError::into_inner);
        walk(&pool, |file| {
            if !usage.holders.contains_key(&file.ino()) {
                usage.total += size(file);
                usage.unshared += if file.is_dir() { 0 } else { size(file) };
            }
        });
        usage
    }

    pub fn total(&self) -> u64 {
        self.total
    }

    /// Counts the pool as pruned.
    pub fn release_pool(&mut self) {
        self.total -= std::mem::take(&mut self.unshared);
    }

    /// Counts a file or a folder as gone, and gives the bytes that nothing else holds.
    pub fn release(&mut self, path: &Path) -> u64 {
        let mut freed = 0;
        walk(path, |file| match self.holders.get_mut(&file.ino()) {
            Some(holders @ 2..) => *holders -= 1,
            _ => freed += size(file),
        });
        self.total = self.total.saturating_sub(freed);
        freed
    }
}

/// When anything in it was last written or read. Listing a folder is no use of it.
pub fn last_used(path: &Path) -> SystemTime {
    let mut latest = SystemTime::UNIX_EPOCH;
    walk(path, |file| {
        let read = file.accessed().ok().filter(|_| file.is_file());
        latest = file.modified().into_iter().chain(read).fold(latest, SystemTime::max);
    });
    latest
}

/// Visits a path and all below it, following no link. What vanishes meanwhile is passed over.
pub fn walk(path: &Path, mut visit: impl FnMut(&Metadata)) {
    let Ok(top) = path.symlink_metadata() else { return };
    visit(&top);
    let mut folders: Vec<PathBuf> = top.is_dir().then(|| path.to_owned()).into_iter().collect();
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let Ok(file) = entry.metadata() else { continue };
            visit(&file);
            if file.is_dir() {
                folders.push(entry.path());
            }
        }
    }
}

fn is_linked(file: &Metadata) -> bool {
    !file.is_dir() && file.nlink() > 1
}

fn size(file: &Metadata) -> u64 {
    file.blocks() * 512
}
