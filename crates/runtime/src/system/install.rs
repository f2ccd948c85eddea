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
use crate::{Executor, Exit, Job, Mount, Output};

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
    let exit = executor.run_on(root, &job, Network::Loopback)?.unless_killed()?;
    if !exit.success() {
        return Err(failure(doing, &exit, &decode(&fs::read(&log).unwrap_or_default())));
    }
    tree::overlay_onto(&changes, root)
}

/// Only a package that dpkg names, or that cannot be had with the others, is the fault of the plan that wants it.
fn failure(doing: &str, exit: &Exit, log: &str) -> Error {
    let cause = format!("cannot {doing} (exit code {}):\n{}", exit.code, tail(log, 30));
    let names_a_package = ["dpkg: error processing", "unmet dependencies"].iter().any(|words| log.contains(words));
    match names_a_package && exit.limit.is_none() {
        true => Error::build(cause),
        false => Error::infrastructure(cause, "run `envbuild doctor`, then the same command again"),
    }
}

#[cfg(test)]
mod tests {
    use envbuild_model::Fault;

    use super::*;

    #[test]
    fn a_log_that_names_no_package_is_not_the_commits_fault() {
        let fault = |log| failure("install", &Exit { code: 100, limit: None }, log).fault;
        assert_eq!(["", "E: Could not open lock file"].map(fault), [Fault::Infrastructure; 2]);
        assert_eq!(fault("dpkg: error processing package x (--configure):"), Fault::Build);
    }
}
