//! The private mount namespace from which bubblewrap starts.
//!
//! Overlays are mounted here because bubblewrap cannot make them `volatile`. When envbuild is root, every
//! source is also bound to a place that the job's user can reach, which a store under `/root` is not.

use std::ffi::{CStr, CString};
use std::fs::{self, File};
use std::io::{self, PipeWriter};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use envbuild_model::{Context, Result};
use envbuild_store::Owner;
use rustix::fs::{Gid, Mode, OFlags, Uid};
use rustix::io::{FdFlags, fcntl_setfd};
use rustix::mount::{MountFlags, MountPropagationFlags, mount, mount_bind_recursive, mount_change};
use rustix::process::{Signal, geteuid, set_parent_process_death_signal, setsid, umask};
use rustix::thread::{UnshareFlags, set_thread_gid, set_thread_groups, set_thread_uid, unshare_unsafe};

use crate::layout::set_mode;

/// Where the stage appears when envbuild is root. Every system has it, and everyone can enter it.
const REACHABLE: &str = "/tmp";
const JOIN_SESSION_KEYRING: libc::c_int = 1;

enum Step {
    Bind { from: CString, to: CString },
    Overlay { options: CString, to: CString },
}

pub(super) struct Stage {
    folder: PathBuf,
    is_root: bool,
    steps: Vec<Step>,
}

impl Stage {
    pub fn new(scratch: &Path) -> Self {
        Self { folder: scratch.join("stage"), is_root: geteuid().is_root(), steps: Vec::new() }
    }

    /// The path by which bubblewrap finds `source`.
    pub fn reachable(&mut self, source: &Path) -> Result<PathBuf> {
        if !self.is_root {
            return Ok(source.to_owned());
        }
        let (to, seen) = self.mount_point(source.is_dir())?;
        self.steps.push(Step::Bind { from: c_path(source)?, to });
        Ok(seen)
    }

    /// The path of a program that may load libraries from `../lib`.
    pub fn program(&mut self, program: &Path) -> Result<PathBuf> {
        let prefix = program.ancestors().nth(2).unwrap_or(Path::new("/"));
        Ok(self.reachable(prefix)?.join(program.strip_prefix(prefix).unwrap_or(program)))
    }

    /// The path at which bubblewrap finds an overlay with these mount options.
    pub fn overlay(&mut self, options: &str) -> Result<PathBuf> {
        let (to, seen) = self.mount_point(true)?;
        self.steps.push(Step::Overlay { options: c_path(Path::new(options))?, to });
        Ok(seen)
    }

    /// What the child does between fork and exec. Of our descriptors it passes on only `report`.
    pub fn into_entry(mut self, report: PipeWriter) -> Result<impl FnMut() -> io::Result<()> + Send + Sync + use<>> {
        if self.is_root {
            set_mode(&self.folder, 0o755).doing(|| format!("prepare {}", self.folder.display()))?;
            self.steps.push(Step::Bind { from: c_path(&self.folder)?, to: c_path(Path::new(REACHABLE))? });
        }
        let identity = Identity::current();
        Ok(move || {
            leave_the_caller()?;
            fcntl_setfd(&report, FdFlags::empty())?;
            if self.is_root {
                // SAFETY: the flag leaves the table of descriptors alone.
                unsafe { unshare_unsafe(UnshareFlags::NEWNS) }?;
            } else {
                identity.enter_namespaces()?;
            }
            mount_change(c"/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?;
            self.steps.iter().try_for_each(Step::take)?;
            if self.is_root {
                identity.assume()?;
            }
            Ok(set_parent_process_death_signal(Some(Signal::KILL))?)
        })
    }

    /// A new mount point: where it is made, and where bubblewrap sees it.
    fn mount_point(&self, is_dir: bool) -> Result<(CString, PathBuf)> {
        let name = self.steps.len().to_string();
        let point = self.folder.join(&name);
        fs::create_dir_all(&self.folder)
            .and_then(|()| if is_dir { fs::create_dir(&point) } else { File::create(&point).map(drop) })
            .doing(|| format!("make {}", point.display()))?;
        Ok((c_path(&point)?, if self.is_root { Path::new(REACHABLE).join(name) } else { point }))
    }
}

impl Step {
    fn take(&self) -> rustix::io::Result<()> {
        match self {
            Self::Bind { from, to } => mount_bind_recursive(from.as_c_str(), to.as_c_str()),
            Self::Overlay { options, to } => {
                mount(c"overlay", to.as_c_str(), c"overlay", MountFlags::empty(), options.as_c_str())
            }
        }
    }
}

/// The job's user, with texts made ready because a forked child must not allocate.
struct Identity {
    owner: Owner,
    uid_map: String,
    gid_map: String,
}

impl Identity {
    fn current() -> Self {
        let owner = Owner::current();
        Self { owner, uid_map: format!("{0} {0} 1", owner.uid), gid_map: format!("{0} {0} 1", owner.gid) }
    }

    /// Gives up root.
    fn assume(&self) -> io::Result<()> {
        set_thread_groups(&[])?;
        set_thread_gid(Gid::from_raw(self.owner.gid))?;
        Ok(set_thread_uid(Uid::from_raw(self.owner.uid))?)
    }

    /// Gains the right to mount, in namespaces of our own. It is lost again at exec.
    fn enter_namespaces(&self) -> io::Result<()> {
        // SAFETY: the flags leave the table of descriptors alone.
        unsafe { unshare_unsafe(UnshareFlags::NEWUSER | UnshareFlags::NEWNS) }?;
        write_setting(c"/proc/self/setgroups", "deny")?;
        write_setting(c"/proc/self/uid_map", &self.uid_map)?;
        write_setting(c"/proc/self/gid_map", &self.gid_map)
    }
}

/// Sheds what a child inherits besides variables: the terminal, descriptors, kernel keys and the umask.
fn leave_the_caller() -> io::Result<()> {
    setsid()?;
    umask(Mode::from_raw_mode(0o022));
    // When the machine runs out of memory, the kernel should end a job rather than envbuild.
    let _ = write_setting(c"/proc/self/oom_score_adj", "500");
    // SAFETY: neither call touches memory. A kernel without keyrings has none to hide.
    let marked = unsafe {
        libc::syscall(libc::SYS_keyctl, JOIN_SESSION_KEYRING, 0usize);
        libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC)
    };
    if marked == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

fn write_setting(path: &CStr, value: &str) -> io::Result<()> {
    let file = rustix::fs::open(path, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?;
    Ok(rustix::io::write(file, value.as_bytes()).map(drop)?)
}

fn c_path(path: &Path) -> Result<CString> {
    CString::new(path.as_os_str().as_bytes()).doing(|| format!("mount {}", path.display()))
}

/// Whether the job's user may make namespaces and mount in them, as a sandbox does.
pub(crate) fn try_namespaces() -> io::Result<()> {
    let (identity, is_root) = (Identity::current(), geteuid().is_root());
    let attempt = move || {
        if is_root {
            // SAFETY: the flag leaves the table of descriptors alone.
            unsafe { unshare_unsafe(UnshareFlags::NEWNS) }?;
            identity.assume()?;
        }
        // SAFETY: as above.
        unsafe { unshare_unsafe(UnshareFlags::NEWUSER | UnshareFlags::NEWNS) }?;
        Ok(mount_change(c"/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?)
    };
    let mut shell = Command::new("/bin/sh");
    // SAFETY: the closure makes system calls only.
    unsafe { shell.args(["-c", ":"]).current_dir("/").pre_exec(attempt) }.status().map(drop)
}
