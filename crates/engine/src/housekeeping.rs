//! What in a store may be evicted, and what is checked after a boot.

use envbuild_model::{Context, Result};
use envbuild_store::gc::{Cached, Collected, Policy, entries, keyed_entries};
use envbuild_store::{Store, remove_tree};

/// Mirrors drop superseded files, so these may be the only copies. So may `debs` and `clones`, which are no caches.
const KEPT_LAYERS: &[&str] = &["base", "conda-package"];
/// They say which of the kept files a new lock takes, so that it stays what it was.
const KEPT_MEMOS: &[&str] = &["base", "system", "conda-solve", "time-zones"];

/// The areas of caches, each with the holds that are taken while it is used.
const CACHES: &[(&str, &[&str])] = &[
    ("files", &["wheel-", "built-"]),
    ("objects", &["project-", "patched-"]),
    ("bytecode", &["bytecode-"]),
    ("apt", &["apt"]),
];
const ANY_WORK: &[&str] = &[""];

/// Sweeps a store, and evicts what was used longest ago until it fits `budget` bytes.
pub fn collect_garbage(store: &Store, budget: Option<u64>, dry_run: bool) -> Result<Collected> {
    let caches = if budget.is_some() { caches(store) } else { Vec::new() };
    store.collect(Policy { budget, dry_run, kept_kinds: KEPT_LAYERS, caches })
}

/// Removes what a loss of power may have torn, so that it is made again.
pub(crate) fn check_after_boot(store: &Store) -> Result<()> {
    store.once_a_boot(|| {
        store.remove_torn(&["files", "debs"])?;
        // Debian's package lists last only hours anyway.
        let _turn = store.hold("apt")?;
        keyed_entries(&store.root().join("apt"))
            .iter()
            .try_for_each(|lists| remove_tree(lists))
            .doing(|| "remove apt's lists")
    })
}

fn caches(store: &Store) -> Vec<Cached> {
    let root = store.root();
    let areas = CACHES.iter().flat_map(|&(area, used_under)| {
        keyed_entries(&root.join(area)).into_iter().map(move |path| Cached { path, used_under, is_last: false })
    });
    // Memos and the resolver's cache are small and save much, so they go last, and only when nothing is being built.
    let mut kinds = entries(&root.join("memo"));
    kinds.retain(|kind| !KEPT_MEMOS.iter().any(|kept| kind.ends_with(kept)));
    let resolver = Some(root.join("uv")).filter(|cache| cache.join("CACHEDIR.TAG").exists());
    let small = kinds.iter().flat_map(|kind| keyed_entries(kind)).chain(resolver);
    areas.chain(small.map(|path| Cached { path, used_under: ANY_WORK, is_last: true })).collect()
}
