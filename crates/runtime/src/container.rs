//! A job made ready for either executor, so that both show it the same world.

use std::collections::BTreeMap;
use std::path::Path;

use envbuild_model::Result;
use envbuild_store::Store;
use rustix::process::{Resource, getrlimit};

use crate::job::HOSTNAME;
use crate::layout::Layout;
use crate::streams::{Streams, Wiring};
use crate::watch::Watch;
use crate::{Exit, HOME, Job, Limits, PATH, USER};

/// Enough for a test suite, and few enough for old programs that close every possible descriptor.
const OPEN_FILES: u64 = 8192;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Network {
    Loopback,
    /// For Debian's apt alone.
    Host,
}

pub(crate) struct Container {
    pub layout: Layout,
    /// Sets the folder and the variables, then becomes the job's command.
    pub command: Vec<String>,
    pub network: Network,
    pub limits: Limits,
    pub streams: Streams,
    pub watch: Watch,
}

impl Container {
    pub fn prepare<Root>(store: &Store, root: &Path, job: &Job<Root>, network: Network) -> Result<Self> {
        let streams = Streams::open(&job.output, job.limits.output)?;
        Ok(Self {
            layout: Layout::prepare(store, root, &job.mounts)?,
            command: command(job, streams.wiring()),
            network,
            limits: job.limits,
            streams,
            watch: Watch::start(job.limits),
        })
    }

    /// Takes what the executor made of the job: its exit code, or none if it was stopped.
    pub fn finish(self, code: Result<Option<i32>>) -> Result<Exit> {
        let exit = code.and_then(|code| self.watch.exit(code));
        let logged = self.streams.finish(exit.as_ref().ok().and_then(|exit| exit.limit.as_deref()));
        let kept = self.layout.finish();
        let exit = exit?;
        logged.and(kept).map(|()| exit)
    }
}

/// No shell stands between us and the command, so every name and value arrives as it is.
fn command<Root>(job: &Job<Root>, wiring: Wiring) -> Vec<String> {
    let mut variables = BTreeMap::from([
        ("HOME", HOME),
        ("HOSTNAME", HOSTNAME),
        ("LANG", "C.UTF-8"),
        ("LOGNAME", USER),
        ("PATH", PATH),
        ("PWD", &job.cwd),
        ("USER", USER),
    ]);
    if wiring == Wiring::Terminal {
        variables.insert("TERM", "xterm");
    }
    variables.extend(job.variables.iter().map(|(name, value)| (name.as_str(), value.as_str())));
    let open_files = format!("--nofile={}:", attainable(Resource::Nofile, OPEN_FILES));

    let mut command = Vec::from(["/usr/bin/env", "-i", "-C", &job.cwd, "--"].map(String::from));
    command.extend(variables.iter().map(|(name, value)| format!("{name}={value}")));
    command.extend(["/usr/bin/prlimit", "--core=0", &open_files, "--"].map(String::from));
    command.extend(job.argv.iter().cloned());
    command
}

/// `wanted`, or this process's own hard limit if that is lower.
pub(crate) fn attainable(resource: Resource, wanted: u64) -> u64 {
    getrlimit(resource).maximum.map_or(wanted, |hard| hard.min(wanted))
}
