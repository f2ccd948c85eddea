//! Decides when a job must stop, and what that makes of its result.

use std::os::fd::{AsFd, AsRawFd};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use envbuild_model::{Error, Result};

use crate::{Exit, Limits};

/// How often a running job is looked at.
pub(crate) const TICK: Duration = Duration::from_millis(50);
/// How long [`interrupt`] waits for jobs to clean up.
const GRACE: Duration = Duration::from_millis(1700);
pub(crate) const KILLED: i32 = 128 + libc::SIGKILL;

static INTERRUPTED: AtomicBool = AtomicBool::new(false);
static RUNNING: Mutex<usize> = Mutex::new(0);
static ONE_ENDED: Condvar = Condvar::new();

/// Stops every running job and refuses new ones, for the rest of this process. It returns when they have
/// cleaned up, or else within two seconds. Call it from a thread, not from a signal handler.
pub fn interrupt() {
    INTERRUPTED.store(true, Ordering::SeqCst);
    let running = RUNNING.lock().unwrap_or_else(PoisonError::into_inner);
    drop(ONE_ENDED.wait_timeout_while(running, GRACE, |running| *running > 0));
}

/// Whether [`interrupt`] has been called.
pub fn interrupted() -> bool {
    INTERRUPTED.load(Ordering::SeqCst)
}

/// For work outside a job, whose result may be that of a program which the same signal stopped.
pub fn unless_interrupted() -> Result<()> {
    if interrupted() { Err(interruption()) } else { Ok(()) }
}

pub(crate) fn interruption() -> Error {
    Error::infrastructure("interrupted", "run the same command again; finished steps are kept")
}

/// Work that [`interrupt`] waits for.
pub(crate) struct Running(());

impl Running {
    pub fn begin() -> Result<Self> {
        *RUNNING.lock().unwrap_or_else(PoisonError::into_inner) += 1;
        let running = Self(());
        unless_interrupted().map(|()| running)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        *RUNNING.lock().unwrap_or_else(PoisonError::into_inner) -= 1;
        ONE_ENDED.notify_all();
    }
}

#[derive(Debug)]
pub(crate) enum Stop {
    Time(u64),
    Memory,
    Processes,
    Output,
    /// Whoever read our output has closed it, as `head` does.
    ReaderGone,
    Fault(Error),
}

/// Holds the first reason to stop one job.
pub(crate) struct Watch {
    limits: Limits,
    started: Instant,
    stop: OnceLock<Stop>,
}

impl Watch {
    pub fn start(limits: Limits) -> Self {
        Self { limits, started: Instant::now(), stop: OnceLock::new() }
    }

    pub fn stop(&self, reason: Stop) {
        let _ = self.stop.set(reason);
    }

    pub fn must_stop(&self) -> bool {
        if interrupted() {
            self.stop(Stop::Fault(interruption()));
        }
        if let Some(seconds) = self.limits.seconds.filter(|seconds| self.started.elapsed().as_secs() >= *seconds) {
            self.stop(Stop::Time(seconds));
        }
        self.stop.get().is_some()
    }

    /// The result of a job that ended with `code`, or with none because it was killed.
    pub fn exit(&self, code: Option<i32>) -> Result<Exit> {
        let limit = match (self.stop.get(), code) {
            (None, Some(code)) => return Ok(Exit { code, limit: None }),
            (None, None) => {
                return Err(Error::infrastructure(
                    "the container was stopped from outside",
                    "run the same command again",
                ));
            }
            (Some(Stop::Fault(error)), _) => return Err(error.clone()),
            (Some(Stop::ReaderGone), _) => return Ok(Exit { code: 128 + libc::SIGPIPE, limit: None }),
            (Some(Stop::Time(seconds)), _) => format!("the time limit of {seconds} s"),
            (Some(Stop::Memory), _) => format!("the memory limit of {} MiB", self.limits.memory >> 20),
            (Some(Stop::Processes), _) => format!("the limit of {} processes", self.limits.processes),
            (Some(Stop::Output), _) => format!("the output limit of {} MiB", self.limits.output >> 20),
        };
        Ok(Exit { code: KILLED, limit: Some(limit) })
    }
}

/// Waits at most `patience` until a stream has data or has ended, or a process has exited.
pub(crate) fn is_readable(fd: impl AsFd, patience: Duration) -> bool {
    let mut wanted = libc::pollfd { fd: fd.as_fd().as_raw_fd(), events: libc::POLLIN, revents: 0 };
    // SAFETY: the call is given one entry, and told so.
    unsafe { libc::poll(&mut wanted, 1, patience.as_millis().try_into().unwrap_or(i32::MAX)) > 0 }
}
