//! An executor with the base, and short ways to use it.

use std::fs;
use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::Duration;

use envbuild_index::{Config, Sources, Tool};
use envbuild_runtime::{Backend, Executor, Exit, Job, Output, lock_system, system_root};
use envbuild_store::{Layer, Owner, Scratch, Store};

pub struct Rig {
    pub executor: Executor,
    pub store: Store,
    pub root: Layer,
    pub scratch: Scratch,
}

pub fn shared_store() -> Store {
    Store::open(&Path::new(env!("CARGO_TARGET_TMPDIR")).join("store")).unwrap()
}

pub fn executor(store: &Store, backend: Backend) -> Executor {
    let bwrap = || Sources::new(shared_store(), Config::default()).tool(Tool::Bubblewrap);
    Executor::open(store, Some(backend), bwrap).unwrap()
}

impl Rig {
    pub fn new(backend: Backend) -> Self {
        Self::in_store(shared_store(), backend)
    }

    pub fn in_store(store: Store, backend: Backend) -> Self {
        let executor = executor(&store, backend);
        let root = system_root(&executor, &lock_system(&executor, &[], false).unwrap(), false).unwrap();
        Self { executor, scratch: store.scratch().unwrap(), store, root }
    }

    /// The same executor on an empty store, which lasts as long as `self`.
    pub fn with_new_store(&self, name: &str) -> Self {
        Self::in_store(Store::open(&self.scratch.path().join(name)).unwrap(), self.executor.backend())
    }

    /// A job that runs a bash script.
    pub fn job(&self, script: &str) -> Job {
        let mut job = Job::new(self.root.clone(), ["bash", "-c", script]);
        job.output = Output::Log(self.scratch.path().join("log"));
        job.limits.seconds = Some(120);
        job
    }

    pub fn run(&self, job: &Job) -> (Exit, String) {
        (self.executor.run(job).unwrap(), fs::read_to_string(self.scratch.path().join("log")).unwrap())
    }

    /// The log of a job that must succeed.
    pub fn output(&self, job: &Job) -> String {
        let (exit, log) = self.run(job);
        assert!(exit.success(), "{exit:?}\n{log}");
        log
    }

    /// A folder of these files, owned as a layer is.
    pub fn folder(&self, name: &str, files: &[(&str, &str)]) -> PathBuf {
        let folder = self.scratch.dir(name).unwrap();
        files.iter().for_each(|(name, text)| fs::write(folder.join(name), text).unwrap());
        Owner::current().adopt(&folder).unwrap();
        folder
    }

    /// A word that no other test's command line holds.
    pub fn marker(&self) -> String {
        format!("marker-{}", self.scratch.path().file_name().unwrap().display())
    }
}

/// Whether any process of this machine is named `marker`.
pub fn is_running(marker: &str) -> bool {
    let mut commands =
        fs::read_dir("/proc").unwrap().flatten().filter_map(|entry| fs::read(entry.path().join("cmdline")).ok());
    commands.any(|command| command.starts_with(marker.as_bytes()))
}

/// The containers whose command holds `marker`.
pub fn containers(marker: &str) -> Vec<String> {
    let listed = docker(&[
        "ps",
        "--all",
        "--no-trunc",
        "--filter",
        "label=envbuild.lifeline",
        "--format",
        "{{.ID}} {{.Command}}",
    ]);
    listed.lines().filter(|line| line.contains(marker)).map(|line| line.split(' ').next().unwrap().to_owned()).collect()
}

pub fn docker(arguments: &[&str]) -> String {
    let output = std::process::Command::new("docker").args(arguments).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// Waits for something that another process does, however slow the machine is.
#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    for _ in 0..1200 {
        if holds() {
            return;
        }
        sleep(Duration::from_millis(100));
    }
    panic!("it never happened");
}
