//! The pipes, or the terminal, between envbuild and a sandbox.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::fs::{OpenOptionsExt, fchown};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::thread;

use envbuild_model::text::decode;
use envbuild_store::Owner;
use rustix::termios::tcsetwinsize;

use crate::container::Container;
use crate::streams::{CHUNK, Channel, Streams, Wiring, relay_input};
use crate::terminal::Mirror;

/// Enough for any complaint of bubblewrap's.
const COMPLAINT: usize = 1024;

pub(super) struct Pipes {
    outputs: Vec<Outlet>,
    terminal: Option<(File, Mirror)>,
    /// Input is relayed for as long as this lives.
    alive: Arc<()>,
}

/// Our end of something that the job writes.
pub(super) struct Outlet(Channel, File);

impl Pipes {
    pub fn connect(command: &mut Command, streams: &Streams) -> io::Result<Self> {
        let mut pipes = Self { outputs: Vec::new(), terminal: None, alive: Arc::new(()) };
        if streams.wiring() == Wiring::Terminal {
            let (ours, theirs) = open_terminal()?;
            command.stdin(theirs.try_clone()?).stdout(theirs.try_clone()?).stderr(theirs);
            pipes.outputs.push(Outlet(Channel::Out, ours.try_clone()?));
            pipes.terminal = Some((ours.try_clone()?, Mirror::begin()));
            pipes.follow_window();
            pipes.feed(ours);
            return Ok(pipes);
        }
        let out = pipes.outlet(Channel::Out)?;
        let err = if streams.wiring() == Wiring::Apart { pipes.outlet(Channel::Err)? } else { out.try_clone()? };
        command.stdin(Stdio::null()).stdout(out).stderr(err);
        if streams.has_input() {
            let (theirs, ours) = io::pipe()?;
            command.stdin(for_the_job(theirs.into())?);
            pipes.feed(OwnedFd::from(ours).into());
        }
        Ok(pipes)
    }

    /// Standard error, if it is apart, comes last.
    pub fn take_outputs(&mut self) -> Vec<Outlet> {
        std::mem::take(&mut self.outputs)
    }

    pub fn follow_window(&mut self) {
        if let Some((terminal, mirror)) = &mut self.terminal
            && let Some(size) = mirror.new_size()
        {
            let _ = tcsetwinsize(terminal, size);
        }
    }

    fn outlet(&mut self, channel: Channel) -> io::Result<OwnedFd> {
        let (ours, theirs) = io::pipe()?;
        self.outputs.push(Outlet(channel, OwnedFd::from(ours).into()));
        for_the_job(theirs.into())
    }

    fn feed(&self, mut input: File) {
        let alive = Arc::downgrade(&self.alive);
        thread::spawn(move || relay_input(|| alive.strong_count() == 0, |bytes| input.write_all(bytes).is_ok()));
    }
}

impl Outlet {
    /// Delivers until the job's end closes. Returns how the output began, which may be why nothing started.
    pub fn pump(mut self, container: &Container) -> String {
        let (mut buffer, mut beginning) = (vec![0; CHUNK], Vec::new());
        loop {
            match self.1.read(&mut buffer) {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                // A terminal ends with an error, not with an empty read.
                Ok(0) | Err(_) => return decode(&beginning),
                Ok(length) => {
                    beginning.extend(&buffer[..length.min(COMPLAINT - beginning.len())]);
                    container.streams.deliver(self.0, &buffer[..length], &container.watch);
                }
            }
        }
    }
}

/// A job that opens `/dev/stdout` opens the pipe anew, and so must own it.
fn for_the_job(end: OwnedFd) -> io::Result<OwnedFd> {
    fchown(&end, Some(Owner::current().uid), None)?;
    Ok(end)
}

fn open_terminal() -> io::Result<(File, OwnedFd)> {
    let ours = File::options().read(true).write(true).custom_flags(libc::O_NOCTTY).open("/dev/ptmx")?;
    let flags = libc::O_RDWR | libc::O_NOCTTY | libc::O_CLOEXEC;
    // SAFETY: the descriptor is open, and the one that the kernel returns belongs to nobody else.
    let theirs = unsafe {
        libc::unlockpt(ours.as_raw_fd());
        match libc::ioctl(ours.as_raw_fd(), libc::TIOCGPTPEER, flags) {
            -1 => return Err(io::Error::last_os_error()),
            fd => OwnedFd::from_raw_fd(fd),
        }
    };
    Ok((ours, for_the_job(theirs)?))
}
