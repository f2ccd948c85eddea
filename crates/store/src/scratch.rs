//! Folders that last as long as one step.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use envbuild_model::{Context, Result};

use crate::{Owner, Store, remove_tree};

pub(crate) const NAME_LENGTH: usize = 12;

/// A folder on the store's file system that is removed when dropped.
///
/// No other user can enter it: it may hold a proxy's password, or the set-id programs and open folders of a job.
#[derive(Debug)]
pub struct Scratch {
    path: PathBuf,
    /// Locked while the folder is in use, which tells it from one that a killed process left.
    _in_use: File,
}

impl Store {
    pub fn scratch(&self) -> Result<Scratch> {
        let area = self.area("scratch")?;
        let doing = || format!("make a folder in {}", area.display());
        let mut builder = tempfile::Builder::new();
        builder.prefix("").rand_bytes(NAME_LENGTH).permissions(Permissions::from_mode(0o700));
        let path = builder.tempdir_in(&area).doing(doing)?.keep();
        let in_use = File::open(&path).doing(doing)?;
        in_use.lock_shared().doing(doing)?;
        Ok(Scratch { path, _in_use: in_use })
    }
}

impl Scratch {
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// A folder inside this one that a container can write.
    pub fn dir(&self, name: &str) -> Result<PathBuf> {
        let dir = self.path.join(name);
        fs::create_dir_all(&dir).doing(|| format!("make {}", dir.display()))?;
        Owner::current().adopt(&dir)?;
        Ok(dir)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // What cannot be removed now is unlocked, and so left to `gc`.
        let _ = remove_tree(&self.path);
    }
}
