//! What turns one git tree into another. A whole tree is the change from nothing.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use envbuild_model::{Error, Result};
use git2::{IndexEntry, IndexTime, Oid, Repository};

use crate::Repo;
use crate::endings::{ATTRIBUTES, Attributes, Endings};

const MOST_ENTRIES: usize = 500_000;
const DEEPEST: usize = 100;
const LONGEST_NAME: usize = 255;
const LONGEST_PATH: usize = 3000;

/// Each has the value of its mode in git.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Folder = 0o040_000,
    File = 0o100_644,
    Executable = 0o100_755,
    Link = 0o120_000,
    Submodule = 0o160_000,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    pub kind: Kind,
    pub id: Oid,
}

impl Entry {
    pub fn is_folder(self) -> bool {
        matches!(self.kind, Kind::Folder | Kind::Submodule)
    }

    /// As git's index has it, with no size and no time.
    pub fn in_index(self, path: &Path) -> IndexEntry {
        let never = IndexTime::new(0, 0);
        IndexEntry {
            ctime: never,
            mtime: never,
            dev: 0,
            ino: 0,
            mode: self.kind as u32,
            uid: 0,
            gid: 0,
            file_size: 0,
            id: self.id,
            flags: 0,
            flags_extended: 0,
            path: path.as_os_str().as_bytes().to_vec(),
        }
    }

    fn is_file(self) -> bool {
        matches!(self.kind, Kind::File | Kind::Executable)
    }

    fn tree(self) -> Option<Oid> {
        (self.kind == Kind::Folder).then_some(self.id)
    }
}

/// Paths are unique and safe, and a folder comes before what it holds.
pub struct Change {
    pub path: PathBuf,
    pub old: Option<Entry>,
    pub new: Option<Entry>,
    pub endings: Endings,
}

impl Repo {
    pub(crate) fn changes(&self, git: &Repository, old: Option<Oid>, new: Oid) -> Result<Vec<Change>> {
        let mut walk = Walk { repo: self, git, changes: Vec::new(), attributes: Vec::new() };
        walk.folder(Path::new(""), old, Some(new))?;
        if let Some(attributes) = Attributes::read(git, &walk.attributes)? {
            let files = walk.changes.iter_mut().filter(|change| change.new.is_some_and(Entry::is_file));
            files.for_each(|change| change.endings = attributes.endings(&change.path));
        }
        Ok(walk.changes)
    }
}

struct Walk<'a> {
    repo: &'a Repo,
    git: &'a Repository,
    changes: Vec<Change>,
    /// The attribute files of the folders that hold a change.
    attributes: Vec<(PathBuf, Entry)>,
}

impl Walk<'_> {
    fn folder(&mut self, folder: &Path, old: Option<Oid>, new: Option<Oid>) -> Result<()> {
        let mut before = self.entries(old)?;
        for (name, entry) in self.entries(new)? {
            let (path, old) = (folder.join(OsStr::from_bytes(&name)), before.remove(&name));
            if name == ATTRIBUTES.as_bytes() && entry.is_file() {
                self.attributes.push((path.clone(), entry));
            }
            if old == Some(entry) {
                continue;
            }
            self.check(&name, &path)?;
            self.changes.push(Change { path: path.clone(), old, new: Some(entry), endings: Endings::default() });
            if entry.is_folder() {
                self.folder(&path, old.and_then(Entry::tree), entry.tree())?;
            }
        }
        for (name, old) in before {
            let path = folder.join(OsStr::from_bytes(&name));
            self.changes.push(Change { path, old: Some(old), new: None, endings: Endings::default() });
        }
        Ok(())
    }

    /// By name, so that a crafted tree cannot hold both a link and a folder under one.
    fn entries(&self, tree: Option<Oid>) -> Result<BTreeMap<Vec<u8>, Entry>> {
        let Some(tree) = tree else { return Ok(BTreeMap::new()) };
        let tree = self.git.find_tree(tree).map_err(|error| self.repo.lacks(&error))?;
        let read = |entry: git2::TreeEntry| {
            let kinds = [Kind::Folder, Kind::Executable, Kind::Link, Kind::Submodule];
            let kind = kinds.into_iter().find(|kind| *kind as i32 == entry.filemode()).unwrap_or(Kind::File);
            (entry.name_bytes().to_vec(), Entry { kind, id: entry.id() })
        };
        Ok(tree.iter().map(read).collect())
    }

    fn check(&self, name: &[u8], path: &Path) -> Result<()> {
        let fault = if !is_safe(name) {
            format!("the unsafe path {path:?}")
        } else if name.len() > LONGEST_NAME || path.as_os_str().len() > LONGEST_PATH || path.iter().count() > DEEPEST {
            format!("a path that is too long or too deep, {path:?}")
        } else if self.changes.len() >= MOST_ENTRIES {
            format!("more than {MOST_ENTRIES} files and folders")
        } else {
            return Ok(());
        };
        Err(Error::input(format!("this commit of {} has {fault}", self.repo.label), "take another commit"))
    }
}

pub fn is_safe(name: &[u8]) -> bool {
    !matches!(name, b"" | b"." | b"..") && !name.eq_ignore_ascii_case(b".git") && !name.contains(&b'/')
}
