//! Keeping the bytecode that a package ships valid, although its sources get new times.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use envbuild_store::stamp;

/// The magic numbers from which the header has the source's size (3.3), and flags (3.7).
const WITH_SIZE: u16 = 3210;
const WITH_FLAGS: u16 = 3392;
const PYTHON_2: u16 = 20_000;

/// Points a `.pyc` file at the present time of its source, or removes it if the source is not what it was.
pub fn refresh(bytecode: &Path, edited: &HashSet<PathBuf>) -> io::Result<()> {
    let Some(source) = source_of(bytecode) else { return Ok(()) };
    let (file, mut header) = (File::options().read(true).write(true).open(bytecode)?, [0; 16]);
    let (Ok(found), Ok(())) = (source.symlink_metadata(), file.read_exact_at(&mut header, 0)) else { return Ok(()) };
    let (time, size) = ((found.mtime() as u32).to_le_bytes(), (found.len() as u32).to_le_bytes());
    let (same_size, fields) = match u16::from_le_bytes([header[0], header[1]]) {
        PYTHON_2.. | ..WITH_SIZE => (true, time.to_vec()),
        WITH_SIZE..WITH_FLAGS => (header[8..12] == size, time.to_vec()),
        // One that is checked by hash becomes one that is checked by time, which is quicker.
        WITH_FLAGS.. => (header[4] != 0 || header[12..] == size, [[0; 4], time, size].concat()),
    };
    if !same_size || edited.contains(&source) {
        return fs::remove_file(bytecode);
    }
    file.write_all_at(&fields, 4)?;
    stamp(&file, 0)
}

fn source_of(bytecode: &Path) -> Option<PathBuf> {
    let folder = bytecode.parent()?;
    let folder = if folder.ends_with("__pycache__") { folder.parent()? } else { folder };
    Some(folder.join(format!("{}.py", bytecode.file_name()?.to_str()?.split('.').next()?)))
}
