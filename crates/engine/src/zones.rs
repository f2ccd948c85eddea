//! A release of the time zones as a layer of the prefix.

use std::fs;

use envbuild_model::lock::{CondaPackage, ZONES};
use envbuild_model::text::decode;
use envbuild_model::{Error, Result};
use envbuild_runner::{DIR_IN, DIR_OUT};
use envbuild_runtime::{Job, Mount, Output};
use envbuild_store::{Layer, link_tree};

use crate::Task;

impl Task<'_> {
    /// conda-forge's files lack the old part of the format, and dateutil and pytz take such a file for UTC. So they
    /// are compiled again.
    pub(crate) fn zones(&self, package: &CondaPackage, root: &Layer) -> Result<Layer> {
        let store = &self.engine.store;
        store.layer("zones", package, |draft| {
            let (slim, scratch) = (self.engine.sources.conda_layer(std::slice::from_ref(package))?, store.scratch()?);
            let (fat, log) = (scratch.dir("fat")?, scratch.path().join("log"));
            let mut job = Job::new(root.clone(), ["/usr/sbin/zic", "-b", "fat", "-d", DIR_OUT, "tzdata.zi"]);
            job.mounts = vec![
                Mount::ReadOnly { from: slim.path().join(ZONES), to: DIR_IN.to_owned() },
                Mount::Writable { from: fat.clone(), to: DIR_OUT.to_owned() },
            ];
            (job.cwd, job.output) = (DIR_IN.to_owned(), Output::Log(log.clone()));
            if !self.engine.executor()?.run(&job)?.unless_killed()?.success() {
                let why = decode(&fs::read(log).unwrap_or_default());
                return Err(Error::build(format!("the time zones {} do not compile: {why}", package.version)));
            }
            link_tree(slim.path(), draft)?;
            link_tree(&fat, &draft.join(ZONES))
        })
    }
}
