//! The user that owns layers and runs whatever runs in a container.

use std::os::unix::fs::lchown;
use std::path::Path;

use envbuild_model::{Context, Result};
use rustix::process::{getegid, geteuid};
use walkdir::WalkDir;
use walkdir::os::unix::MetadataExt;

/// An id that no distribution gives to an account.
const NOBODY_ELSE: u32 = 65_123;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Owner {
    pub uid: u32,
    pub gid: u32,
}

impl Owner {
    /// The user who runs envbuild or, since other people's code never runs as root, a stand-in for root.
    pub fn current() -> Self {
        match geteuid().as_raw() {
            0 => Self { uid: NOBODY_ELSE, gid: NOBODY_ELSE },
            uid => Self { uid, gid: getegid().as_raw() },
        }
    }

    /// Gives a folder to this owner without looking inside, where a container may be at work.
    pub fn adopt_top(self, folder: &Path) -> Result<()> {
        if !geteuid().is_root() {
            return Ok(());
        }
        lchown(folder, Some(self.uid), Some(self.gid)).doing(|| format!("change the owner of {}", folder.display()))
    }

    /// Gives `root` and everything below it to this owner, following no link.
    pub fn adopt(self, root: &Path) -> Result<()> {
        if !geteuid().is_root() {
            return Ok(());
        }
        let doing = || format!("change the owner of {}", root.display());
        for entry in WalkDir::new(root).follow_root_links(false) {
            let entry = entry.doing(doing)?;
            if entry.metadata().doing(doing)?.uid() != self.uid {
                lchown(entry.path(), Some(self.uid), Some(self.gid)).doing(doing)?;
            }
        }
        Ok(())
    }
}
