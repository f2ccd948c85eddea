//! The content-addressed layer store.
//!
//! A layer is a folder that is named by what determines it, built once, and never changed. Everything is
//! written under a temporary name and renamed, so a process may die at any point and many may share a store.

mod files;
pub mod gc;
mod hashed;
mod layer;
mod owner;
pub mod parallel;
mod pool;
mod scratch;

use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use envbuild_model::{Context, Error, Result, check_format, key_of};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use files::{is_opaque, link_tree, make_plain, plain_text, remove_tree, sorted_names, stamp, write_atomically};
pub use hashed::{Hashed, is_sha256, sha256_of_file};
pub use layer::Layer;
pub use owner::Owner;
pub use pool::POOL;
pub use scratch::Scratch;

const FORMAT: u32 = 1;

#[derive(Clone, Debug)]
pub struct Store {
    root: PathBuf,
}

impl Store {
    /// Opens the store at `root`, which is made if it does not exist.
    pub fn open(root: &Path) -> Result<Self> {
        let hint = "give `--store` a folder that you can write";
        let doing = || format!("open the store {}", root.display());
        fs::create_dir_all(root).given(doing, hint)?;
        let root = root.canonicalize().given(doing, hint)?;
        let marker = root.join("format");
        match fs::read_to_string(&marker) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                write_atomically(&marker, format!("{FORMAT}\n")).map_err(|e| Error::input(e.cause, hint))?;
            }
            text => {
                let hint = "give `--store` an empty folder or a store";
                let found = text.given(doing, hint)?.trim().parse().given(doing, hint)?;
                check_format(&format!("the store {}", root.display()), found, FORMAT)?;
            }
        }
        Ok(Self { root })
    }

    /// Whether a store has been opened at `root`.
    pub fn is_at(root: &Path) -> bool {
        root.join("format").is_file()
    }

    /// The store of a user who names none.
    pub fn default_root() -> Result<PathBuf> {
        let xdg = std::env::var_os("XDG_DATA_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
        let data = xdg.or_else(|| Some(std::env::home_dir()?.join(".local/share")));
        Ok(data.ok_or_else(|| Error::input("this user has no home folder", "pass `--store DIR`"))?.join("envbuild"))
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// A folder of the store for one kind of thing, made if it does not exist.
    pub fn area(&self, name: &str) -> Result<PathBuf> {
        let dir = self.root.join(name);
        fs::create_dir_all(&dir).doing(|| format!("make {}", dir.display()))?;
        Ok(dir)
    }

    /// Waits until no other thread or process holds `name`, and holds it until the file is dropped.
    pub fn hold(&self, name: &str) -> Result<fs::File> {
        let path = self.area("holds")?.join(name);
        loop {
            let file = fs::File::create(&path).doing(|| format!("write {}", path.display()))?;
            let locked = file.lock().and_then(|()| file.metadata()).doing(|| format!("lock {}", path.display()))?;
            // `gc` may have swept it between the opening and the locking.
            if locked.nlink() > 0 {
                return Ok(file);
            }
        }
    }

    /// What [`Store::remember`] kept under these inputs. It is a cache: losing it costs only time.
    pub fn recall<T: DeserializeOwned>(&self, kind: &str, inputs: &impl Serialize) -> Option<T> {
        serde_json::from_slice(&fs::read(self.root.join("memo").join(kind).join(key_of(inputs))).ok()?).ok()
    }

    pub fn remember(&self, kind: &str, inputs: &impl Serialize, value: &impl Serialize) -> Result<()> {
        let json = serde_json::to_vec(value).doing(|| format!("keep a {kind}"))?;
        files::write_whole(&self.area(&format!("memo/{kind}"))?.join(key_of(inputs)), &json, |_| Ok(()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_users_file_named_like_the_marker_is_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("format"), b"\xff").unwrap();
        assert_eq!(Store::open(folder.path()).unwrap_err().exit_code(), 2);
        assert_eq!(fs::read(folder.path().join("format")).unwrap(), b"\xff");
    }

    #[test]
    fn scratch_is_closed_to_other_users() {
        let folder = tempfile::tempdir().unwrap();
        let scratch = Store::open(folder.path()).unwrap().scratch().unwrap();
        assert_eq!(scratch.path().metadata().unwrap().mode() & 0o777, 0o700);
    }
}
