//! File operations that layers are made with.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use envbuild_model::{Context, Result};

/// Writes a file so that readers see all of it or none of it, even after a loss of power.
pub fn write_atomically(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    write_whole(path, contents.as_ref(), File::sync_data)
}

/// Gives a file its name once it is written, and `settled`.
pub(crate) fn write_whole(path: &Path, contents: &[u8], settled: fn(&File) -> io::Result<()>) -> Result<()> {
    let doing = || format!("write {}", path.display());
    let dir = path.parent().filter(|dir| !dir.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut draft =
        tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(dir).doing(doing)?;
    draft.write_all(contents).and_then(|()| settled(draft.as_file())).doing(doing)?;
    draft.persist(path).map(drop).doing(doing)
}

/// The text of a stranger's file, unless it is a link, no file at all, or larger than 4 MiB.
pub fn plain_text(path: &Path) -> Option<String> {
    path.symlink_metadata().ok().filter(|file| file.is_file() && file.len() <= 4 << 20)?;
    Some(envbuild_model::text::decode(&fs::read(path).ok()?))
}

/// The names in a folder, less those of files that are still being written.
pub fn sorted_names(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<String> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.retain(|name| !name.starts_with('.'));
    names.sort();
    names
}

/// Gives a file a modification time that follows from a `checksum` of its content.
///
/// Python and pytest check bytecode against the time and size of its source, so bytecode made for one
/// copy of a file holds for every copy with the same content, and for no other.
pub fn stamp(file: &File, checksum: u32) -> io::Result<()> {
    // 1990 to 2007: zip archives can hold it, and anything that a build makes is newer.
    file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(631_152_000 + u64::from(checksum >> 3)))
}

/// Leaves a plain file that a container wrote only the choice of being executable, so no set-id bit survives.
pub fn make_plain(file: &Path) -> io::Result<()> {
    let metadata = file.symlink_metadata()?;
    let mode = metadata.permissions().mode() & 0o7777;
    let plain = if mode & 0o100 == 0 { 0o644 } else { 0o755 };
    if metadata.is_file() && mode != plain { fs::set_permissions(file, Permissions::from_mode(plain)) } else { Ok(()) }
}

/// Whether a folder in an overlay's layer hides what the layers below have there.
pub fn is_opaque(folder: &Path) -> bool {
    let mut value = [0];
    rustix::fs::lgetxattr(folder, "user.overlay.opaque", &mut value[..]).is_ok() && value == *b"y"
}

/// Hard-links everything in `from` into `to`. What is there already is replaced, and no link is followed.
pub fn link_tree(from: &Path, to: &Path) -> Result<()> {
    link_entries(from, to).doing(|| format!("link {} into {}", from.display(), to.display()))
}

fn link_entries(from: &Path, to: &Path) -> io::Result<()> {
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (source, target) = (entry.path(), to.join(entry.file_name()));
        let is_dir = entry.file_type()?.is_dir();
        let place = || if is_dir { fs::create_dir(&target) } else { link_or_copy(&source, &target) };
        match place() {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                if !(is_dir && target.symlink_metadata()?.is_dir()) {
                    remove_tree(&target)?;
                    place()?;
                }
            }
            placed => placed?,
        }
        if is_dir {
            link_entries(&source, &target)?;
        }
    }
    Ok(())
}

fn link_or_copy(source: &Path, target: &Path) -> io::Result<()> {
    match fs::hard_link(source, target) {
        Err(error) if error.kind() == ErrorKind::TooManyLinks && source.symlink_metadata()?.is_file() => {
            fs::copy(source, target)?;
            File::open(target)?.set_modified(source.metadata()?.modified()?)
        }
        linked => linked,
    }
}

/// Removes a file or a folder, even one that a container made unreadable.
pub fn remove_tree(path: &Path) -> io::Result<()> {
    if !path.symlink_metadata()?.is_dir() {
        return fs::remove_file(path);
    }
    if fs::remove_dir_all(path).is_ok() || fs::remove_dir(path).is_ok() {
        return Ok(());
    }
    fs::set_permissions(path, Permissions::from_mode(0o700))?;
    fs::read_dir(path)?.try_for_each(|entry| remove_tree(&entry?.path()))?;
    fs::remove_dir(path)
}
