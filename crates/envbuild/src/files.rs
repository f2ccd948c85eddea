//! The files that a user names. Trouble with one is bad input.

use std::path::Path;

use envbuild_model::text::decode;
use envbuild_model::{Context, Error, Result};
use envbuild_store::write_atomically;
use serde_json::{Deserializer, Value};

pub fn read(path: &Path, hint: &str) -> Result<String> {
    std::fs::read(path).map(|bytes| decode(&bytes)).given(|| format!("read {}", path.display()), hint)
}

/// Visits each JSON document of a file, and counts them.
pub fn each_document(path: &Path, hint: &str, mut visit: impl FnMut(Value) -> Result<()>) -> Result<usize> {
    let text = read(path, hint)?;
    Deserializer::from_str(&text).into_iter().try_fold(0, |count, document| {
        visit(document.given(|| format!("read {}", path.display()), hint)?).map(|()| count + 1)
    })
}

/// Refuses an `--out` that would take the place of the results that it is made from.
pub fn keep_apart(out: &Path, results: &Path) -> Result<()> {
    match out.canonicalize().is_ok_and(|out| results.canonicalize().is_ok_and(|results| results == out)) {
        true => Err(Error::input(format!("{} is one of the results", out.display()), "give `--out` another file")),
        false => Ok(()),
    }
}

/// Writes the file that `flag` names.
///
/// A device or a link is refused. The new file would take its place, even that of `/dev/null`; and a link that a
/// container left must not be followed.
pub fn write(flag: &str, path: &Path, text: impl AsRef<[u8]>) -> Result<()> {
    let refusal = |cause| Error::input(cause, format!("give `{flag}` a file that you can write"));
    if path.symlink_metadata().is_ok_and(|found| !found.is_file()) {
        return Err(refusal(format!("{} is not a plain file", path.display())));
    }
    write_atomically(path, text).map_err(|error| refusal(error.cause))
}

pub fn write_out(path: &Path, text: impl AsRef<[u8]>) -> Result<()> {
    write("--out", path, text)
}
