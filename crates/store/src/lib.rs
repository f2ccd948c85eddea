//! The content-addressed layer store.
//!
//! A layer is a folder that is named by what determines it, built once, and never changed. Everything is
//! written under a temporary name and renamed, so a process may die at any point and many may share a store.

mod files;
pub mod gc;
mod layer;
mod owner;
pub mod parallel;
mod scratch;

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use envbuild_model::{Context, Error, Result, check_format, key_of};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use files::{link_tree, make_plain, remove_tree, stamp, write_atomically};
pub use layer::Layer;
pub use owner::Owner;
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
            Ok(text) => {
                let found = text.trim().parse().given(doing, "give `--store` an empty folder or a store")?;
                check_format(&format!("the store {}", root.display()), found, FORMAT)?;
            }
            Err(_) => write_atomically(&marker, format!("{FORMAT}\n")).map_err(|e| Error::input(e.cause, hint))?,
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
        write_atomically(&self.area(&format!("memo/{kind}"))?.join(key_of(inputs)), json)
    }
}
