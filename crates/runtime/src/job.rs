//! What is run, and how it ended.

use std::collections::BTreeMap;
use std::path::PathBuf;

use envbuild_model::{Error, Result};
use envbuild_store::Layer;

use crate::watch::KILLED;

/// The name of the account that every job runs as.
pub const USER: &str = "tester";
/// That account's home folder: empty, writable and private to one job.
pub const HOME: &str = "/home/tester";
/// The `PATH` of a job that sets none.
pub const PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
pub(crate) const HOSTNAME: &str = "envbuild";

/// One command in one container. It has no network but its own loopback.
#[derive(Clone, Debug)]
pub struct Job<Root = Layer> {
    /// The root file system, which the job cannot write.
    pub root: Root,
    /// Of two at one place the later counts. `TESTBED`, `PREFIX`, `/opt/envbuild` and `/envbuild/{in,out,src}` always exist.
    pub mounts: Vec<Mount>,
    pub argv: Vec<String>,
    /// Set on top of `PATH`, `HOME`, `USER`, `LOGNAME`, `HOSTNAME`, `PWD` and `LANG`. Nothing comes from the host.
    pub variables: BTreeMap<String, String>,
    pub cwd: String,
    pub limits: Limits,
    pub output: Output,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mount {
    ReadOnly {
        from: PathBuf,
        to: String,
    },
    /// Edits last. New files belong to whoever owns `from`.
    Writable {
        from: PathBuf,
        to: String,
    },
    /// A writable view of folders that stay as they are.
    Overlay {
        /// Top first.
        lower: Vec<PathBuf>,
        /// An empty folder in a `Scratch` that receives the changes. Without one they are thrown away.
        keep: Option<PathBuf>,
        to: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Output {
    /// Standard output and error, in one file. Of a long log the head and the tail are kept.
    Log(PathBuf),
    /// The caller's own standard input, output, error and terminal.
    Inherit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub seconds: Option<u64>,
    /// Bytes in use by all processes together. Address space that is merely reserved does not count.
    pub memory: u64,
    /// Processes and threads at one time.
    pub processes: u64,
    /// Bytes that a job with [`Output::Log`] may print before it is stopped.
    pub output: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Exit {
    /// As a shell gives it: 128 plus the number of a fatal signal, 127 for a missing program.
    pub code: i32,
    /// The limit that stopped the job, such as `the time limit of 60 s`.
    pub limit: Option<String>,
}

impl<Root> Job<Root> {
    /// A job that starts in `/`, with the default limits and the caller's own streams.
    pub fn new(root: Root, argv: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            root,
            mounts: Vec::new(),
            argv: argv.into_iter().map(Into::into).collect(),
            variables: BTreeMap::new(),
            cwd: "/".into(),
            limits: Limits::default(),
            output: Output::Inherit,
        }
    }

    /// Refuses what no process can be given. These texts may come from a repository.
    pub(crate) fn check(&self) -> Result<()> {
        if self.argv.first().is_none_or(String::is_empty) {
            return Err(Error::input("there is no command to run", "give one after `--`"));
        }
        if let Some(name) = self.variables.keys().find(|name| name.is_empty() || name.contains(['=', '\0'])) {
            return Err(Error::build(format!("{name:?} cannot be the name of a variable")));
        }
        let mut texts = self.argv.iter().chain(self.variables.values()).chain([&self.cwd]);
        match texts.find(|text| text.contains('\0')) {
            Some(text) => Err(Error::build(format!("{text:?} holds a null character, which no program can take"))),
            None => Ok(()),
        }
    }
}

impl Mount {
    pub(crate) fn target(&self) -> &str {
        let (Self::ReadOnly { to, .. } | Self::Writable { to, .. } | Self::Overlay { to, .. }) = self;
        to
    }
}

impl Limits {
    /// Where the kernel refuses to fork: enough above `processes` that a runaway is seen to pass the limit.
    pub(crate) fn process_ceiling(&self) -> u64 {
        self.processes.saturating_add(self.processes / 4 + 16)
    }

    /// The size of `/dev/shm`.
    pub(crate) fn shared_memory(&self) -> u64 {
        (self.memory / 2).max(1 << 20)
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self { seconds: Some(3600), memory: 8 << 30, processes: 4096, output: 1 << 30 }
    }
}

impl Exit {
    pub fn success(&self) -> bool {
        self.code == 0 && self.limit.is_none()
    }

    /// A kill that no limit explains came from a person or from the kernel, and says nothing about the command.
    pub fn unless_killed(self) -> Result<Self> {
        if self.code == KILLED && self.limit.is_none() { Err(Self::killed()) } else { Ok(self) }
    }

    pub fn killed() -> Error {
        let hint = "run the same command again; if the machine ran out of memory, lower `--jobs`";
        Error::infrastructure("a container's command was killed from outside", hint)
    }
}
