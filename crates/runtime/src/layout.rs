//! The file system that a job sees, as a list of mounts on a skeleton.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use envbuild_model::{Context, Error, PREFIX, Result, TESTBED};
use envbuild_store::{Scratch, Store};

use crate::discard::discard;
use crate::loan::Loan;
use crate::{HOME, Mount};

/// The folders of a root layer that a job sees. With a merged `/usr`, they are all of Debian.
pub(crate) const SYSTEM: [&str; 3] = ["/etc", "/usr", "/var"];
/// The skeleton's links, each to its namesake in `/usr`.
pub(crate) const LINKS: [&str; 4] = ["bin", "lib", "lib64", "sbin"];
/// A mount point for whatever else a job needs to see.
pub const SPARE: &str = "/envbuild/src";
/// The skeleton's empty folders.
pub(crate) const FOLDERS: [&str; 11] =
    [TESTBED, PREFIX, HOME, "/opt/envbuild", "/envbuild/in", "/envbuild/out", SPARE, "/mnt", "/root", "/srv", "/sys"];
/// Folders that start empty for each job. They lie on the store's disk, where they cost no memory.
const PRIVATE: [(&str, u32); 4] = [("/tmp", 0o1777), ("/var/tmp", 0o1777), ("/run", 0o755), (HOME, 0o755)];
/// The kernel reads one page of mount options.
const MAX_OPTIONS: usize = 4095;

pub(crate) enum Source {
    Bind { from: PathBuf, writable: bool },
    Overlay { options: String },
}

pub(crate) struct Layout {
    /// By target, which puts every mount after the one that it lies in.
    pub mounts: BTreeMap<String, Source>,
    /// Each overlay's upper folder, with the place where the caller wants it.
    kept: Vec<(PathBuf, PathBuf)>,
    loans: Vec<Loan>,
    scratch: Scratch,
}

impl Layout {
    pub fn prepare(store: &Store, root: &Path, mounts: &[Mount]) -> Result<Self> {
        let mut layout =
            Self { mounts: BTreeMap::new(), kept: Vec::new(), loans: Vec::new(), scratch: store.scratch()? };
        for folder in SYSTEM {
            layout
                .mounts
                .insert(folder.into(), Source::Bind { from: existing(&within(root, folder))?, writable: false });
        }
        for (index, (folder, mode)) in PRIVATE.into_iter().enumerate() {
            let from = layout.folder(&format!("private-{index}"), mode)?;
            layout.mounts.insert(folder.into(), Source::Bind { from, writable: true });
        }
        for (index, mount) in mounts.iter().enumerate() {
            let source = match mount {
                Mount::ReadOnly { from, .. } => Source::Bind { from: existing(from)?, writable: false },
                Mount::Writable { from, .. } => {
                    Source::Bind { from: layout.writable(existing(from)?)?, writable: true }
                }
                Mount::Overlay { lower, keep, .. } => layout.overlay(index, lower, keep.as_deref())?,
            };
            layout.mounts.insert(mount.target().into(), source);
        }
        Ok(layout)
    }

    /// A folder that lasts as long as the job, for the executor's own files.
    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    /// Whether the caller will read what the job wrote to an overlay.
    pub fn keeps_changes(&self) -> bool {
        !self.kept.is_empty()
    }

    /// Hands the overlays' changes to the caller, once the job has ended.
    pub fn finish(self) -> Result<()> {
        let kept = self.kept.iter().try_for_each(|(upper, keep)| {
            // The job may have taken away the permission that moving its top folder needs.
            set_mode(upper, 0o755).and_then(|()| fs::rename(upper, keep)).doing(|| format!("keep {}", keep.display()))
        });
        discard(self.scratch);
        kept
    }

    fn folder(&self, name: &str, mode: u32) -> Result<PathBuf> {
        let folder = self.scratch.dir(name)?;
        set_mode(&folder, mode).doing(|| format!("prepare {}", folder.display()))?;
        Ok(folder)
    }

    fn writable(&mut self, from: PathBuf) -> Result<PathBuf> {
        let Some(loan) = Loan::if_needed(&from)? else { return Ok(from) };
        let view = loan.view();
        self.loans.push(loan);
        Ok(view)
    }

    fn overlay(&mut self, index: usize, lower: &[PathBuf], keep: Option<&Path>) -> Result<Source> {
        let upper = self.folder(&format!("upper-{index}"), 0o755)?;
        let work = self.folder(&format!("work-{index}"), 0o755)?;
        if let Some(keep) = keep {
            fs::rename(keep, &upper).doing(|| format!("collect changes in {}", keep.display()))?;
            self.kept.push((upper.clone(), keep.to_owned()));
        }
        let mut layers = Vec::new();
        for folder in lower {
            // The kernel refuses a layer that is named twice.
            let layer = escape(&existing(folder)?)?;
            if !layers.contains(&layer) {
                layers.push(layer);
            }
        }
        if layers.is_empty() {
            layers.push(escape(&self.folder(&format!("lower-{index}"), 0o755)?)?);
        }
        // Without `volatile`, unmounting waits until the store's whole file system is written out.
        let (lower, upper, work) = (layers.join(":"), escape(&upper)?, escape(&work)?);
        let options = format!("lowerdir={lower},upperdir={upper},workdir={work},userxattr,index=off,volatile");
        if options.len() > MAX_OPTIONS {
            let cause = format!("the paths of {} layers are too long for one mount", layers.len());
            return Err(Error::input(cause, "give `--store` a shorter path"));
        }
        Ok(Source::Overlay { options })
    }
}

/// Where the absolute `path` of a job lies under `root`.
pub(crate) fn within(root: &Path, path: &str) -> PathBuf {
    root.join(path.trim_start_matches('/'))
}

pub(crate) fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(mode))
}

/// A path for mount options and for Docker's API, which take text.
pub(crate) fn as_text(path: &Path) -> Result<&str> {
    path.to_str().ok_or_else(|| Error::input(format!("{} is not valid UTF-8", path.display()), "rename the folder"))
}

fn existing(path: &Path) -> Result<PathBuf> {
    path.canonicalize().doing(|| format!("mount {}", path.display()))
}

fn escape(path: &Path) -> Result<String> {
    Ok(as_text(path)?.replace('\\', r"\\").replace(',', r"\,").replace(':', r"\:"))
}
