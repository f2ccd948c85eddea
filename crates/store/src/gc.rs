//! Freeing disk: what killed processes left, then whatever was used longest ago.

pub(crate) mod boot;
mod usage;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use envbuild_model::{Context, Result};
use schemars::JsonSchema;
use serde::Serialize;

use self::usage::{Usage, last_used};
use crate::{Store, remove_tree};

/// A file this young may have been made for a step that has yet to open or lock it.
const YOUNG: Duration = Duration::from_secs(600);

/// What may go, and how much may stay.
pub struct Policy<'a> {
    /// Bytes. Without one, nothing is evicted.
    pub budget: Option<u64>,
    pub dry_run: bool,
    /// The kinds of layer that are never evicted.
    pub kept_kinds: &'a [&'a str],
    pub caches: Vec<Cached>,
}

/// A file or folder that is no layer, and whose loss costs only time.
pub struct Cached {
    pub path: PathBuf,
    /// It is in use while a hold is taken whose name starts with one of these.
    pub used_under: &'static [&'static str],
    /// Whether it stays until everything else has gone.
    pub is_last: bool,
}

/// Sizes are bytes on disk, with each hard-linked file counted once.
#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Collected {
    pub dry_run: bool,
    pub budget: Option<u64>,
    pub before: u64,
    pub after: u64,
    /// How many scratch folders killed processes had left.
    pub swept: usize,
    /// How many layers and caches would have gone, had they not been in use.
    pub in_use: usize,
    pub evicted: Vec<Evicted>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Evicted {
    /// Within the store.
    pub path: PathBuf,
    pub bytes: u64,
}

impl Store {
    /// Sweeps, then evicts until the store fits its budget. It is safe beside any other work.
    pub fn collect(&self, policy: Policy) -> Result<Collected> {
        let Policy { budget, dry_run, kept_kinds, caches } = policy;
        let _alone = self.hold(COLLECTING)?;
        let mut usage = Usage::of(&self.root, crate::POOL);
        let mut collected = Collected { dry_run, budget, before: usage.total(), ..Collected::default() };
        usage.release_pool();
        collected.swept = self.sweep(&mut usage, dry_run);
        if !dry_run {
            // Whoever has one open and locks it next sees that it is gone, and makes it again.
            let unheld = entries(&self.root.join("holds")).into_iter().filter_map(|path| Some((unused(&path)?, path)));
            unheld.for_each(|(_lock, path)| drop(fs::remove_file(path)));
        }

        let is_over = |usage: &Usage| budget.is_some_and(|budget| usage.total() > budget);
        let candidates = if is_over(&usage) { self.candidates(kept_kinds, caches) } else { Vec::new() };
        for (used, Cached { path, used_under, .. }) in candidates {
            if !is_over(&usage) {
                break;
            }
            let is_needed = || self.is_held(used_under) || (is_young(used) && self.is_held(&[""]));
            let Some(lock) = unused(&path).filter(|_| used_under.is_empty() || !is_needed()) else {
                collected.in_use += 1;
                continue;
            };
            let bytes = if dry_run { usage.release(&path) } else { self.evict(&path, lock, &mut usage)? };
            collected.evicted.push(Evicted { path: path.strip_prefix(&self.root).unwrap_or(&path).to_owned(), bytes });
        }
        if !dry_run {
            self.prune_pool()?;
        }
        Ok(Collected { after: usage.total(), ..collected })
    }

    /// Removes the scratch folders of killed processes, and counts them.
    fn sweep(&self, usage: &mut Usage, dry_run: bool) -> usize {
        let is_swept = |(path, _lock): &(PathBuf, File)| {
            usage.release(path);
            dry_run || remove_tree(path).is_ok()
        };
        entries(&self.root.join("scratch")).into_iter().filter_map(abandoned).filter(is_swept).count()
    }

    fn layers(&self, but_kinds: &[&str]) -> Vec<PathBuf> {
        let mut kinds = entries(&self.root.join("layers"));
        kinds.retain(|kind| !but_kinds.iter().any(|but| kind.ends_with(but)));
        kinds.iter().flat_map(|kind| keyed_entries(kind)).collect()
    }

    /// Each with its last use, in the order in which they go.
    fn candidates(&self, kept_kinds: &[&str], caches: Vec<Cached>) -> Vec<(SystemTime, Cached)> {
        let layers = self.layers(kept_kinds).into_iter().filter_map(|path| {
            Some((path.symlink_metadata().ok()?.modified().ok()?, Cached { path, used_under: &[], is_last: false }))
        });
        let mut all: Vec<_> = layers.chain(caches.into_iter().map(|cache| (last_used(&cache.path), cache))).collect();
        all.sort_by_key(|(used, cached)| (cached.is_last, *used));
        all
    }

    /// It leaves its name in one step, so nobody ever finds half a layer.
    fn evict(&self, path: &Path, lock: File, usage: &mut Usage) -> Result<u64> {
        let bin = self.scratch()?;
        let moved = bin.path().join("evicted");
        fs::rename(path, &moved).doing(|| format!("evict {}", path.display()))?;
        drop(lock);
        Ok(usage.release(&moved))
    }

    fn is_held(&self, prefixes: &[&str]) -> bool {
        let matches = |name: &str| name != COLLECTING && prefixes.iter().any(|prefix| name.starts_with(prefix));
        entries(&self.root.join("holds")).iter().any(|path| matches(name_of(path)) && unused(path).is_none())
    }
}

const COLLECTING: &str = "gc";

/// What a folder holds, if it exists.
pub fn entries(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

/// The entries that are named by a digest, so that nothing of a user's is taken for one of ours.
pub fn keyed_entries(folder: &Path) -> Vec<PathBuf> {
    let is_key = |name: &str| name.len() >= 32 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
    entries(folder).into_iter().filter(|path| is_key(name_of(path))).collect()
}

fn name_of(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// The lock on something that nobody else has locked.
fn unused(path: &Path) -> Option<File> {
    File::open(path).ok().filter(|file| file.try_lock().is_ok())
}

/// A scratch folder is locked just after it is made, and before anything is put in it. One that was being
/// removed in the background has an extension.
fn abandoned(path: PathBuf) -> Option<(PathBuf, File)> {
    let is_new = entries(&path).is_empty() && is_young(last_used(&path));
    let lock = (!is_new && path.file_stem()?.len() == crate::scratch::NAME_LENGTH).then(|| unused(&path))??;
    Some((path, lock))
}

fn is_young(time: SystemTime) -> bool {
    !time.elapsed().is_ok_and(|age| age >= YOUNG)
}

#[cfg(test)]
mod tests;
