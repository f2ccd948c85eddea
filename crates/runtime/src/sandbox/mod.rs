//! The executor that needs no daemon and no root: bubblewrap.

mod arguments;
mod pipes;
mod stage;
mod usage;

use std::io::{self, BufRead, BufReader, PipeReader};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus};
use std::sync::OnceLock;
use std::thread;
use std::time::Duration;

use envbuild_model::{Context, Error, Result};
use rustix::process::{Pid, PidfdFlags, Signal, pidfd_open, pidfd_send_signal};

use self::pipes::Pipes;
use self::stage::Stage;
pub(crate) use self::stage::try_namespaces;
use crate::container::Container;
use crate::watch::{TICK, is_readable};

/// How long the processes of a killed sandbox are waited for.
const TEARDOWN: Duration = Duration::from_secs(10);

pub(crate) struct Sandbox {
    find_bwrap: Box<dyn Fn() -> Result<PathBuf> + Send + Sync>,
    bwrap: OnceLock<PathBuf>,
}

/// The first process of a sandbox. The kernel ends all the others with it.
struct Init {
    pid: Pid,
    handle: OwnedFd,
}

impl Sandbox {
    pub fn new(find_bwrap: impl Fn() -> Result<PathBuf> + Send + Sync + 'static) -> Self {
        Self { find_bwrap: Box::new(find_bwrap), bwrap: OnceLock::new() }
    }

    /// The job's exit code, or none if it was killed.
    pub fn run(&self, container: &Container) -> Result<Option<i32>> {
        let (mut child, mut pipes, mut status) = self.start(container)?;
        let init = next_report(&mut status, "child-pid").and_then(Init::find);
        let outputs = pipes.take_outputs();
        let (ended, last_words) = thread::scope(|scope| {
            let pumps: Vec<_> = outputs.into_iter().map(|output| scope.spawn(|| output.pump(container))).collect();
            let ended = supervise(&mut child, init.as_ref(), container, &mut pipes);
            (ended, pumps.into_iter().filter_map(|pump| pump.join().ok()).last().unwrap_or_default())
        });
        let ended = ended.doing(|| "wait for the sandbox")?;
        let was_killed = ended.signal().is_some() || ended.code().is_some_and(|code| code > 128);
        // Bubblewrap reports an exit code only for a command that it got to start.
        match next_report(&mut status, "exit-code") {
            None if !was_killed => Err(cannot_start(last_words.trim())),
            code => Ok(code),
        }
    }

    fn start(&self, container: &Container) -> Result<(Child, Pipes, BufReader<PipeReader>)> {
        let mut stage = Stage::new(container.layout.scratch());
        let mut command = Command::new(stage.program(self.bwrap()?)?);
        let (status, report) = io::pipe().doing(|| "make a pipe")?;
        command.env_clear().current_dir("/").args(["--json-status-fd", &report.as_raw_fd().to_string()]);
        arguments::add(&mut command, container, &mut stage)?;
        let pipes = Pipes::connect(&mut command, &container.streams).doing(|| "connect to the sandbox")?;
        let enter = stage.into_entry(report)?;
        // SAFETY: both make system calls on data that was prepared beforehand, and allocate nothing.
        unsafe { command.pre_exec(enter).pre_exec(heed_signals) };
        Ok((command.spawn().map_err(cannot_start)?, pipes, BufReader::new(status)))
    }

    fn bwrap(&self) -> Result<&PathBuf> {
        if let Some(bwrap) = self.bwrap.get() {
            return Ok(bwrap);
        }
        let found = (self.find_bwrap)()?;
        let found = found.canonicalize().doing(|| format!("find {}", found.display()))?;
        Ok(self.bwrap.get_or_init(|| found))
    }
}

impl Init {
    fn find(pid: i32) -> Option<Self> {
        let pid = Pid::from_raw(pid)?;
        Some(Self { pid, handle: pidfd_open(pid, PidfdFlags::empty()).ok()? })
    }
}

/// A shell's `&` and `nohup` ignore these for all that they start. A job must not depend on how envbuild was started.
fn heed_signals() -> io::Result<()> {
    for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT] {
        // SAFETY: the default action runs none of our code.
        unsafe { libc::signal(signal, libc::SIG_DFL) };
    }
    Ok(())
}

/// Waits until bubblewrap ends or the job must stop, and leaves no process of the sandbox alive.
fn supervise(
    child: &mut Child,
    init: Option<&Init>,
    container: &Container,
    pipes: &mut Pipes,
) -> io::Result<ExitStatus> {
    let watched = pidfd_open(Pid::from_child(child), PidfdFlags::empty()).map(|bwrap| {
        let mut meter = init.map(|init| usage::Meter::new(init.pid, container.limits));
        while !is_readable(&bwrap, TICK) && !container.watch.must_stop() {
            pipes.follow_window();
            if let Some(reason) = meter.as_mut().and_then(usage::Meter::excess) {
                container.watch.stop(reason);
            }
        }
    });
    if let Some(init) = init {
        let _ = pidfd_send_signal(&init.handle, Signal::KILL);
        is_readable(&init.handle, TEARDOWN);
    }
    child.kill()?;
    let ended = child.wait();
    watched?;
    ended
}

/// Reads bubblewrap's reports up to the one that gives `field`.
fn next_report(status: &mut impl BufRead, field: &str) -> Option<i32> {
    status
        .lines()
        .map_while(io::Result::ok)
        .find_map(|line| serde_json::from_str::<serde_json::Value>(&line).ok()?.get(field)?.as_i64()?.try_into().ok())
}

fn cannot_start(why: impl std::fmt::Display) -> Error {
    let hint = "run `envbuild doctor`; the sandbox needs user namespaces, and a store on a local disk";
    Error::infrastructure(format!("cannot start the sandbox: {why}"), hint)
}
