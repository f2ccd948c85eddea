//! Carries bytes between a job and its log or its caller. A job never holds a descriptor of the host.

use std::fs::File;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::os::fd::AsFd;
use std::sync::{Mutex, PoisonError};

use envbuild_model::{Context, Result};
use rustix::fs::fstat;

use crate::Output;
use crate::log::Log;
use crate::watch::{Stop, TICK, Watch, is_readable};

/// How much of a log's head is kept, and as much of its tail.
const LOG_PART: usize = 4 << 20;
pub(crate) const CHUNK: usize = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Wiring {
    /// Output and errors go to one place, so they share a pipe and keep their order.
    Merged,
    Apart,
    /// The job has a terminal of its own, which mirrors the caller's.
    Terminal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Channel {
    Out,
    Err,
}

pub(crate) enum Streams {
    Log { log: Mutex<Log<File>>, limit: u64 },
    Caller(Wiring),
}

impl Streams {
    pub fn open(output: &Output, limit: u64) -> Result<Self> {
        let Output::Log(path) = output else { return Ok(Self::Caller(callers_wiring())) };
        let file = File::create(path).doing(|| format!("write {}", path.display()))?;
        Ok(Self::Log { log: Mutex::new(Log::new(file, LOG_PART)), limit })
    }

    pub fn wiring(&self) -> Wiring {
        match self {
            Self::Log { .. } => Wiring::Merged,
            Self::Caller(wiring) => *wiring,
        }
    }

    pub fn has_input(&self) -> bool {
        matches!(self, Self::Caller(_))
    }

    /// Passes on what the job printed, and stops the job if that cannot go on.
    pub fn deliver(&self, channel: Channel, bytes: &[u8], watch: &Watch) {
        let written = match (self, channel) {
            (Self::Log { log, limit }, _) => {
                let mut log = log.lock().unwrap_or_else(PoisonError::into_inner);
                let written = log.write(bytes);
                if log.received() > *limit {
                    watch.stop(Stop::Output);
                }
                written
            }
            (Self::Caller(_), Channel::Out) => io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()),
            (Self::Caller(_), Channel::Err) => io::stderr().write_all(bytes),
        };
        match written {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => watch.stop(Stop::ReaderGone),
            written => {
                written.doing(|| "write a command's output").unwrap_or_else(|error| watch.stop(Stop::Fault(error)))
            }
        }
    }

    /// Completes the log, with the `limit` that stopped the job if one did.
    pub fn finish(self, limit: Option<&str>) -> Result<()> {
        let Self::Log { log, .. } = self else { return Ok(()) };
        let finished = log.into_inner().unwrap_or_else(PoisonError::into_inner).finish();
        finished
            .and_then(|mut file| limit.map_or(Ok(()), |limit| writeln!(file, "\n[stopped at {limit}]")))
            .doing(|| "write a command's log")
    }
}

fn callers_wiring() -> Wiring {
    let identity = |stream: &dyn AsFd| fstat(stream).ok().map(|found| (found.st_dev, found.st_ino));
    if identity(&io::stdout()) != identity(&io::stderr()) {
        Wiring::Apart
    } else if io::stdin().is_terminal() && io::stdout().is_terminal() {
        Wiring::Terminal
    } else {
        Wiring::Merged
    }
}

/// Hands our standard input to `send` until it ends, `send` refuses, or the job is over.
pub(crate) fn relay_input(is_over: impl Fn() -> bool, mut send: impl FnMut(&[u8]) -> bool) {
    let mut buffer = vec![0; CHUNK];
    while !is_over() {
        // A read that blocked would outlive the job and swallow input that is meant for the caller.
        if is_readable(io::stdin(), TICK) && !is_over() {
            match rustix::io::read(io::stdin(), &mut buffer) {
                Ok(length) if length > 0 && send(&buffer[..length]) => {}
                Err(rustix::io::Errno::INTR | rustix::io::Errno::AGAIN) => {}
                _ => return,
            }
        }
    }
}
