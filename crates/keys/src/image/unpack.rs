//! A root on disk. Every path has been resolved inside it, so no operation here meets a link on its way.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use envbuild_store::remove_tree;
use tar::Entry;

use super::layer::Root;
use crate::tree::{Folder, parent};

impl Folder {
    /// The place of a new entry, with nothing there and its folder made.
    fn vacate(&mut self, real: &str) -> io::Result<PathBuf> {
        self.remove(real)?;
        fs::create_dir_all(self.place(parent(real)))?;
        Ok(self.place(real))
    }
}

impl Root for Folder {
    fn remove(&mut self, real: &str) -> io::Result<()> {
        match remove_tree(&self.place(real)) {
            Err(error) if [ErrorKind::NotFound, ErrorKind::NotADirectory].contains(&error.kind()) => Ok(()),
            removed => removed,
        }
    }

    fn folder(&mut self, real: &str) -> io::Result<()> {
        if self.place(real).symlink_metadata().is_ok_and(|there| there.is_dir()) {
            return Ok(());
        }
        fs::create_dir(self.vacate(real)?)
    }

    fn file(&mut self, real: &str, entry: &mut Entry<impl Read>) -> io::Result<()> {
        let mut file = File::create_new(self.vacate(real)?)?;
        io::copy(entry, &mut file)?;
        file.set_permissions(Permissions::from_mode(entry.header().mode()? & 0o755 | 0o600))?;
        // The image's bytecode holds only while its sources keep their times.
        let time = SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(entry.header().mtime().unwrap_or(0)));
        time.map_or(Ok(()), |time| file.set_modified(time))
    }

    fn symlink(&mut self, real: &str, target: &str) -> io::Result<()> {
        symlink(target, self.vacate(real)?)
    }

    fn hard_link(&mut self, real: &str, original: &str) -> io::Result<()> {
        let place = self.vacate(real)?;
        match fs::hard_link(self.place(original), place) {
            // The original was a device, or never existed.
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            linked => linked,
        }
    }
}
