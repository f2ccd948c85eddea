//! Lends a user's folder to a job when envbuild is root and the job is not.
//!
//! An idmapped mount shows the folder's owner as the job's user, and writes the job's files as that owner.
//! So the job gains one folder, and no identity or capability.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, SystemTime};

use envbuild_model::{Context, Result};
use envbuild_store::Owner;
use rustix::fs::{CWD, Mode, OFlags};
use rustix::mount::{MountFlags, MoveMountFlags, OpenTreeFlags, UnmountFlags, mount, move_mount, open_tree, unmount};
use rustix::process::geteuid;
use rustix::thread::{UnshareFlags, unshare_unsafe};
use walkdir::WalkDir;

/// Outside the store, so that nothing which clears the store can ever walk into a user's folder.
const LOANS: &str = "/run/envbuild";
const SET_ID: u32 = 0o6000;

pub(crate) struct Loan {
    folder: PathBuf,
    since: SystemTime,
    slot: PathBuf,
    /// Locked while the loan lasts, which tells it from one that a killed process left.
    _in_use: File,
}

impl Loan {
    /// Lends `folder`, unless the job's user owns it or envbuild has no more rights than that user.
    pub fn if_needed(folder: &Path) -> Result<Option<Self>> {
        let found = folder.metadata().doing(|| format!("read {}", folder.display()))?;
        if !geteuid().is_root() || found.uid() == Owner::current().uid {
            return Ok(None);
        }
        let hint = "use a folder on ext4, XFS or Btrfs, or run envbuild as a user who is not root and owns the folder";
        let owner = Owner { uid: found.uid(), gid: found.gid() };
        Self::new(folder, owner).map(Some).given(|| format!("lend {} to a container", folder.display()), hint)
    }

    /// The folder as the job's user can write it. An engine that does not share our mounts finds no such path.
    pub fn view(&self) -> PathBuf {
        self.slot.join("folder")
    }

    fn new(folder: &Path, owner: Owner) -> io::Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(LOANS)?;
        let turn = File::open(LOANS)?;
        turn.lock()?;
        for slot in fs::read_dir(LOANS)?.flatten().map(|entry| entry.path()) {
            if File::open(&slot).is_ok_and(|slot| slot.try_lock().is_ok()) {
                release(&slot);
            }
        }
        let slot = tempfile::tempdir_in(LOANS)?.keep();
        mount("tmpfs", &slot, "tmpfs", MountFlags::empty(), c"size=4k,mode=700")?;
        let in_use = File::open(&slot)?;
        in_use.lock()?;
        let loan = Self { folder: folder.to_owned(), since: SystemTime::now(), slot, _in_use: in_use };
        fs::create_dir(loan.view())?;
        mount_mapped(folder, &loan.view(), &mapping(owner, Owner::current())?)?;
        Ok(loan)
    }

    /// A program that the job marked set-user-id would run as the folder's owner, who may be root.
    fn clear_set_id_bits(&self) {
        let since = self.since - Duration::from_secs(1);
        let is_marked = |found: &fs::Metadata| {
            let changed = SystemTime::UNIX_EPOCH + Duration::from_secs(found.ctime().unsigned_abs());
            found.is_file() && found.mode() & SET_ID != 0 && changed >= since
        };
        for entry in WalkDir::new(&self.folder).into_iter().flatten() {
            if let Some(found) = entry.path().symlink_metadata().ok().filter(is_marked)
                && let Ok(file) = rustix::fs::open(entry.path(), OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty())
            {
                let _ = rustix::fs::fchmod(file, Mode::from_raw_mode(found.mode() & !SET_ID));
            }
        }
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        release(&self.slot);
        self.clear_set_id_bits();
    }
}

fn release(slot: &Path) {
    let _ = unmount(slot, UnmountFlags::DETACH);
    let _ = fs::remove_dir(slot);
}

/// A user namespace that maps one owner to another. Only a process can make one, so an idle one is started.
fn mapping(on_disk: Owner, shown: Owner) -> io::Result<File> {
    let mut command = Command::new("cat");
    // SAFETY: one system call, in a child that has a single thread.
    unsafe { command.pre_exec(|| Ok(unshare_unsafe(UnshareFlags::NEWUSER)?)) };
    let mut holder = command.stdin(Stdio::piped()).spawn()?;
    let process = PathBuf::from(format!("/proc/{}", holder.id()));
    let namespace = fs::write(process.join("uid_map"), format!("{} {} 1", on_disk.uid, shown.uid))
        .and_then(|()| fs::write(process.join("gid_map"), format!("{} {} 1", on_disk.gid, shown.gid)))
        .and_then(|()| File::open(process.join("ns/user")));
    holder.wait()?;
    namespace
}

fn mount_mapped(from: &Path, to: &Path, mapping: &File) -> io::Result<()> {
    let tree = open_tree(CWD, from, OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::OPEN_TREE_CLOEXEC)?;
    let attributes = libc::mount_attr {
        attr_set: libc::MOUNT_ATTR_IDMAP,
        attr_clr: 0,
        propagation: libc::MS_PRIVATE,
        userns_fd: mapping.as_raw_fd().unsigned_abs().into(),
    };
    let (fd, size) = (tree.as_raw_fd(), size_of_val(&attributes));
    // SAFETY: the path and the attributes outlive the call, which only reads them.
    if unsafe { libc::syscall(libc::SYS_mount_setattr, fd, c"".as_ptr(), libc::AT_EMPTY_PATH, &attributes, size) } != 0
    {
        return Err(io::Error::last_os_error());
    }
    Ok(move_mount(&tree, "", CWD, to, MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH)?)
}
