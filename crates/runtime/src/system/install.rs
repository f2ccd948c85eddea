//! Changes a root that is being made, by running its own programs in it with no network.

use std::fs;
use std::path::{Path, PathBuf};

use envbuild_model::lock::Deb;
use envbuild_model::text::{decode, tail};
use envbuild_model::{Context, Error, Result};
use envbuild_store::Owner;

use super::{debs, tree};
use crate::container::Network;
use crate::layout::{SYSTEM, within};
use crate::{Executor, Job, Mount, Output};

/// Installs package files that the store holds.
pub(super) fn packages(executor: &Executor, root: &Path, debs: &[Deb]) -> Result<()> {
    let scratch = executor.store().scratch()?;
    let given = scratch.dir("in")?;
    for deb in debs {
        let (kept, name) = (debs::path(executor.store(), deb), format!("{}_{}.deb", deb.name, deb.sha256));
        fs::hard_link(&kept, given.join(name)).doing(|| format!("link {}", kept.display()))?;
    }
    amend(executor, root, include_str!("../../data/install.sh"), Some(given), "install Debian's packages")
}

/// Runs a shell script that may write the root, with the folder `given` at `/envbuild/in`.
///
/// The root shares its files with the base, so the script writes to overlays, which are then laid onto it.
pub(super) fn amend(executor: &Executor, root: &Path, script: &str, given: Option<PathBuf>, doing: &str) -> Result<()> {
    Owner::current().adopt(root)?;
    let scratch = executor.store().scratch()?;
    let (changes, log) = (scratch.dir("changes")?, scratch.path().join("log"));
    let mut job = Job::new((), ["/bin/sh", "-ec", script]);
    for folder in SYSTEM {
        let keep = Some(scratch.dir(&format!("changes{folder}"))?);
        job.mounts.push(Mount::Overlay { lower: vec![within(root, folder)], keep, to: folder.into() });
    }
    job.mounts.extend(given.map(|from| Mount::ReadOnly { from, to: "/envbuild/in".into() }));
    job.output = Output::Log(log.clone());
    if !executor.run_on(root, &job, Network::Loopback)?.success() {
        let log = decode(&fs::read(&log).unwrap_or_default());
        let cause = format!("cannot {doing}:\n{}", tail(&log, 30));
        let is_disk_full = log.contains("No space left on device") || log.contains("enough free space");
        return Err(if is_disk_full {
            Error::infrastructure(cause, "free some disk with `envbuild gc`")
        } else {
            Error::build(cause)
        });
    }
    tree::overlay_onto(&changes, root)
}
