//! The one snapshot of the ledger that a batch sees, however often it is resumed.

use std::fs::{self, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use envbuild_engine::Ledger;
use envbuild_model::{Context, Result, parse_stored};
use envbuild_store::Store;

/// The snapshot that lies beside an output. A new output gets a new one.
pub fn beside(out: &Path, is_resumed: bool, store: &Store) -> Result<Ledger> {
    let path = out.with_added_extension("ledger");
    if !is_resumed && path.exists() {
        at(&path, store)?;
        fs::remove_file(&path).doing(|| format!("remove {}", path.display()))?;
    }
    at(&path, store)
}

/// The snapshot in a file. Of the processes that find none there, the first freezes its store's for all.
pub fn at(path: &Path, store: &Store) -> Result<Ledger> {
    let doing = || format!("use {} as a snapshot of the ledger", path.display());
    let hint = "move that file away, or pass `--no-ledger`";
    if !path.exists() {
        let json = serde_json::to_vec(&Ledger::freeze(store)?).doing(doing)?;
        write_unless_present(path, &json).given(doing, hint)?;
    }
    parse_stored(&path.display().to_string(), &fs::read(path).given(doing, hint)?, Ledger::FORMAT)?.given(doing, hint)
}

fn write_unless_present(path: &Path, contents: &[u8]) -> io::Result<()> {
    let path = std::path::absolute(path)?;
    let mut draft = tempfile::Builder::new()
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(path.parent().unwrap_or(&path))?;
    draft.write_all(contents)?;
    match draft.persist_noclobber(&path) {
        Err(failed) if failed.error.kind() != ErrorKind::AlreadyExists => Err(failed.error),
        _ => Ok(()),
    }
}
