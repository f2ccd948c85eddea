//! Tells a job that ran out of disk from one that failed.

use std::fs;
use std::path::Path;

use envbuild_model::text::decode;
use envbuild_model::{Error, Result};

use crate::Output;

/// With fewer bytes than this left, nothing that a job wrote can be taken for whole.
const FULL: u64 = 4 << 20;
/// A program that runs out of room may remove what it wrote, so below this its complaint is believed. Above it,
/// the complaint is more likely that of a test about full disks.
const TIGHT: u64 = 2 << 30;
const COMPLAINTS: [&str; 3] = ["No space left on device", "Disk quota exceeded", "enough free space"];

/// The bytes that a job could still write in `folder`.
pub fn room(folder: &Path) -> u64 {
    rustix::fs::statvfs(folder).map_or(u64::MAX, |disk| match disk.f_files > 0 && disk.f_favail == 0 {
        true => 0,
        false => disk.f_bavail.saturating_mul(disk.f_frsize),
    })
}

/// Refuses the result of a logged job that ended with `room` left in the `store`, if that was too little.
pub(crate) fn check(store: &Path, room: u64, output: &Output) -> Result<()> {
    let Output::Log(log) = output else { return Ok(()) };
    let complained = || {
        let log = decode(&fs::read(log).unwrap_or_default());
        COMPLAINTS.iter().any(|complaint| log.contains(complaint))
    };
    if room < FULL || room < TIGHT && complained() {
        let cause = format!("the disk of the store {} is full", store.display());
        return Err(Error::infrastructure(
            cause,
            "free some of it with `envbuild gc`, then run the same command again",
        ));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_complaint_counts_only_on_a_disk_that_is_nearly_full() {
        let log = tempfile::NamedTempFile::new().unwrap();
        let is_full = |room| check(Path::new("/"), room, &Output::Log(log.path().into())).is_err();
        assert_eq!([0, FULL, TIGHT].map(is_full), [true, false, false]);
        fs::write(&log, "OSError: [Errno 28] No space left on device").unwrap();
        assert_eq!([0, FULL, TIGHT].map(is_full), [true, true, false]);
    }
}
