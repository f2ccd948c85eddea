//! The files that a user names. Trouble with one is bad input.

use std::path::Path;

use envbuild_model::text::decode;
use envbuild_model::{Context, Error, Result};
use envbuild_store::write_atomically;

pub fn read(path: &Path, hint: &str) -> Result<String> {
    std::fs::read(path).map(|bytes| decode(&bytes)).given(|| format!("read {}", path.display()), hint)
}

/// Writes the file that `flag` names.
pub fn write(flag: &str, path: &Path, text: impl AsRef<[u8]>) -> Result<()> {
    write_atomically(path, text)
        .map_err(|error| Error::input(error.cause, format!("give `{flag}` a file that you can write")))
}

pub fn write_out(path: &Path, text: impl AsRef<[u8]>) -> Result<()> {
    write("--out", path, text)
}
