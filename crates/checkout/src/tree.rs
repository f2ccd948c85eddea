//! A commit's files and git's index of them: a full layer, or a thin one over the full layer of another commit.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use envbuild_model::{Context, Result, key_of};
use envbuild_store::{Layer, Store};
use git2::{Index, IndexEntry, IndexEntryExtendedFlag, IndexTime, Oid, Repository};
use rustix::fs::{CWD, FileType, Mode, mknodat};

use crate::Repo;
use crate::changes::{Change, Entry, Kind};
use crate::endings::ATTRIBUTES;

const FULL: &str = "tree";
const LACKING: &str = "tree-lacking";
const THIN: &str = "tree-changes";
/// Rises whenever a tree is laid out in another way.
const LAYOUT: u8 = 1;
/// How many of a repository's full trees are remembered as bases.
const BASES: usize = 32;
/// A thin layer may change this many paths, or a quarter of its base's.
const ALWAYS_THIN: usize = 32;

impl Repo {
    /// The layers of a tree, top first, and a note on the files that they lack. `time` picks the nearest base.
    pub(crate) fn tree_layers(&self, store: &Store, tree: Oid, time: i64) -> Result<(Vec<Layer>, Option<String>)> {
        if let Some(layers) = existing(store, tree) {
            return Ok((layers, None));
        }
        // One at a time, so that the commits of a batch find the first one's tree.
        let repository = key_of(&self.common_dir.as_os_str().as_bytes());
        let _choosing = store.hold(&format!("trees-{repository}"))?;
        if let Some(layers) = existing(store, tree) {
            return Ok((layers, None));
        }
        let git = self.git()?;
        let mut bases: Vec<(String, i64)> = store.recall("tree-bases", &repository).unwrap_or_default();
        bases.sort_by_key(|(_, then)| then.abs_diff(time));
        let nearest =
            bases.iter().find_map(|(base, _)| Some((base.parse().ok()?, store.find_layer(FULL, &key(base))?)));
        if let Some((base_tree, base)) = nearest.filter(|(base, _)| git.find_tree(*base).is_ok())
            && let Some(thin) = self.thin_layer(store, &git, base_tree, &base, tree)?
        {
            let layers = vec![thin, base];
            store.remember(THIN, &key(tree), &layers)?;
            return Ok((layers, None));
        }
        let all = self.changes(&git, None, tree)?;
        let absent = self.absent(&git, &all)?;
        let fill = |root: &Path| self.write(store, root, &all, None, &absent);
        if !absent.is_empty() {
            let note = self.excuse(&absent, &all)?;
            return Ok((vec![store.layer(LACKING, &(key(tree), &note, absent.len()), fill)?], Some(note)));
        }
        let full = store.layer(FULL, &key(tree), fill)?;
        bases.truncate(BASES - 1);
        bases.push((tree.to_string(), time));
        store.remember("tree-bases", &repository, &bases)?;
        Ok((vec![full], None))
    }

    fn thin_layer(&self, store: &Store, git: &Repository, from: Oid, base: &Layer, to: Oid) -> Result<Option<Layer>> {
        let changes = self.changes(git, Some(from), to)?;
        let is_large = changes.len() > ALWAYS_THIN && changes.len() > index_of(base.path())?.len() / 4;
        let removes = changes.iter().any(|change| change.new.is_none());
        // New attributes may convert files that did not change.
        let converts = changes.iter().any(|change| change.path.ends_with(ATTRIBUTES));
        if is_large
            || converts
            || !self.absent(git, &changes)?.is_empty()
            || (removes && whiteout(&store.scratch()?.path().join("trial")).is_err())
        {
            return Ok(None);
        }
        let fill = |root: &Path| self.write(store, root, &changes, Some(base), &BTreeSet::new());
        store.layer(THIN, &(to.to_string(), base), fill).map(Some)
    }

    fn write(
        &self,
        store: &Store,
        root: &Path,
        changes: &[Change],
        base: Option<&Layer>,
        absent: &BTreeSet<&Path>,
    ) -> Result<()> {
        let mut blobs = Vec::new();
        for Change { path, new, endings, .. } in changes {
            let doing = || format!("make {}", root.join(path).display());
            match new {
                None => whiteout(&root.join(path)).doing(doing)?,
                Some(entry) if entry.is_folder() => fs::create_dir(root.join(path)).doing(doing)?,
                Some(_) if absent.contains(path.as_path()) => {}
                Some(entry) => blobs.push((path.as_path(), *entry, *endings)),
            }
        }
        self.write_blobs(store, root, &blobs)?;
        write_index(root, changes, base)
    }
}

fn key(tree: impl ToString) -> (String, u8) {
    (tree.to_string(), LAYOUT)
}

/// The layers of a tree that has been laid out.
pub fn existing(store: &Store, tree: Oid) -> Option<Vec<Layer>> {
    let thin = || store.recall::<Vec<String>>(THIN, &key(tree))?.iter().map(|n| store.layer_named(n)).collect();
    store.find_layer(FULL, &key(tree)).map(|full| vec![full]).or_else(thin)
}

pub fn index_of(root: &Path) -> Result<Index> {
    Index::open(&root.join(".git/index")).doing(|| format!("read git's index in {}", root.display()))
}

/// What an overlay takes for "this path is gone".
fn whiteout(path: &Path) -> rustix::io::Result<()> {
    mknodat(CWD, path, FileType::CharacterDevice, Mode::empty(), 0)
}

/// The index has each file's size and stamped time, so `git status` reads no file.
fn write_index(root: &Path, changes: &[Change], base: Option<&Layer>) -> Result<()> {
    let doing = || format!("write git's index in {}", root.display());
    fs::create_dir(root.join(".git")).doing(doing)?;
    if let Some(base) = base {
        fs::copy(base.path().join(".git/index"), root.join(".git/index")).doing(doing)?;
    }
    let mut index = index_of(root)?;
    for Change { path, old, new, .. } in changes {
        let [was_folder, is_folder] = [old, new].map(|entry| entry.is_some_and(|entry| entry.kind == Kind::Folder));
        if was_folder && !is_folder {
            index.remove_dir(path, 0).doing(doing)?;
        } else if old.is_some() {
            // It is gone already if its folder became a submodule.
            let _ = index.remove(path, 0);
        }
        if let Some(entry) = new.filter(|_| !is_folder) {
            let refused = || format!("check out {}", path.display());
            index.add(&index_entry(root, path, entry)).given(refused, "take another commit")?;
        }
    }
    index.write().doing(doing)
}

fn index_entry(root: &Path, path: &Path, entry: Entry) -> IndexEntry {
    let found = root.join(path).symlink_metadata().ok();
    let time = IndexTime::new(found.as_ref().filter(|found| found.is_file()).map_or(0, |file| file.mtime() as i32), 0);
    IndexEntry {
        ctime: time,
        mtime: time,
        file_size: found.as_ref().filter(|found| !found.is_dir()).map_or(0, |file| file.len() as u32),
        // A file that the clone lacks must not show as deleted.
        flags_extended: if found.is_some() { 0 } else { IndexEntryExtendedFlag::SKIP_WORKTREE.bits() },
        ..entry.in_index(path)
    }
}
