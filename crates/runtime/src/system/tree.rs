//! File operations on a root. None follows a link, since a root's links point into the host when read from it.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::{FileTypeExt, MetadataExt, symlink};
use std::path::{Component, Path, PathBuf};

use envbuild_model::{Context, Result};
use envbuild_store::{is_opaque, remove_tree};
use tar::{Archive, EntryType};

use crate::layout::set_mode;

/// Unpacks files, folders and links. Owners, devices and set-id bits are dropped, and nothing lands outside.
pub(super) fn unpack(archive: impl Read, root: &Path) -> io::Result<()> {
    for entry in Archive::new(archive).entries()? {
        let mut entry = entry?;
        let owners_rights = match entry.header().entry_type() {
            EntryType::Directory => Some(0o700),
            EntryType::Regular => Some(0o600),
            EntryType::Symlink | EntryType::Link => None,
            _ => continue,
        };
        let path: PathBuf = root.components().chain(entry.path()?.components().filter(is_name)).collect();
        if entry.unpack_in(root)?
            && let Some(rights) = owners_rights
            && !path.is_symlink()
        {
            set_mode(&path, entry.header().mode()? & 0o755 | rights)?;
        }
    }
    Ok(())
}

fn is_name(component: &Component) -> bool {
    matches!(component, Component::Normal(_))
}

/// Makes the folder `path` of a root, and returns where it is.
pub(super) fn make_folder(root: &Path, path: &str) -> Result<PathBuf> {
    let mut folder = root.to_owned();
    for name in path.split('/').filter(|name| !name.is_empty()) {
        folder.push(name);
        ensure_folder(&folder, 0o755).doing(|| format!("make {}", folder.display()))?;
    }
    Ok(folder)
}

/// Replaces the file `path` of a root with a new one, which is executable if it is a script.
pub(super) fn put(root: &Path, path: &str, text: &str) -> Result<()> {
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
    let file = make_folder(root, folder)?.join(name);
    remove(&file)
        .and_then(|()| fs::write(&file, text))
        .and_then(|()| set_mode(&file, if text.starts_with("#!") { 0o755 } else { 0o644 }))
        .doing(|| format!("write {}", file.display()))
}

/// Lays `upper` over `target` as an overlay would, deletions included. Files are hard-linked where the file
/// system allows it, and a file that `target` shares with another tree is replaced, never written.
pub(super) fn overlay_onto(upper: &Path, target: &Path) -> Result<()> {
    overlay_entries(upper, target).doing(|| format!("link {} into {}", upper.display(), target.display()))
}

fn overlay_entries(upper: &Path, target: &Path) -> io::Result<()> {
    for entry in fs::read_dir(upper)? {
        let entry = entry?;
        let (from, to, kind) = (entry.path(), target.join(entry.file_name()), entry.file_type()?);
        if kind.is_dir() {
            if is_opaque(&from) {
                remove(&to)?;
            }
            ensure_folder(&to, entry.metadata()?.mode() & 0o755 | 0o700)?;
            overlay_entries(&from, &to)?;
        } else if kind.is_char_device() {
            remove(&to)?;
        } else if kind.is_file() || kind.is_symlink() {
            fs::hard_link(&from, &to).or_else(|_| replace(&from, &to))?;
        }
    }
    Ok(())
}

fn replace(from: &Path, to: &Path) -> io::Result<()> {
    remove(to)?;
    if fs::hard_link(from, to).is_ok() {
        Ok(())
    } else if from.is_symlink() {
        symlink(fs::read_link(from)?, to)
    } else {
        fs::copy(from, to)?;
        File::open(to)?.set_modified(from.metadata()?.modified()?)
    }
}

fn ensure_folder(path: &Path, mode: u32) -> io::Result<()> {
    if path.symlink_metadata().is_ok_and(|found| found.is_dir()) {
        return Ok(());
    }
    remove(path)?;
    fs::create_dir(path)?;
    set_mode(path, mode)
}

pub(super) fn remove(path: &Path) -> io::Result<()> {
    remove_tree(path).or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

#[cfg(test)]
mod tests {
    use tar::{Builder, Header};

    use super::*;

    /// Entries of name, kind, mode and link target. Names are written raw, as a hostile archive would.
    fn archive(entries: &[(&str, EntryType, u32, &Path)]) -> Vec<u8> {
        let mut builder = Builder::new(Vec::new());
        for (name, kind, mode, link) in entries {
            let mut header = Header::new_gnu();
            header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
            header.set_link_name_literal(link.as_os_str().as_encoded_bytes()).unwrap();
            header.set_entry_type(*kind);
            header.set_mode(*mode);
            header.set_size(0);
            header.set_cksum();
            builder.append(&header, io::empty()).unwrap();
        }
        builder.into_inner().unwrap()
    }

    fn folders() -> (tempfile::TempDir, PathBuf, PathBuf) {
        let top = tempfile::tempdir().unwrap();
        let [root, outside] = ["root", "outside"].map(|name| make_folder(top.path(), name).unwrap());
        (top, root, outside)
    }

    #[test]
    fn nothing_is_unpacked_outside_the_root() {
        let (_top, root, outside) = folders();
        let (none, victim) = (Path::new(""), outside.join("victim"));
        fs::write(&victim, "safe").unwrap();
        let door = ("door", EntryType::Symlink, 0o777, outside.as_path());
        unpack(&archive(&[("../outside/a", EntryType::Regular, 0o644, none)])[..], &root).unwrap();
        assert!(unpack(&archive(&[door, ("door/b", EntryType::Regular, 0o644, none)])[..], &root).is_err());
        assert!(unpack(&archive(&[("hard", EntryType::Link, 0o644, &victim)])[..], &root).is_err());
        let _ = unpack(&archive(&[door, ("door", EntryType::Directory, 0o700, none)])[..], &root);
        assert_eq!(fs::read_dir(&outside).unwrap().count(), 1);
        assert_eq!(outside.metadata().unwrap().mode() & 0o777, 0o755);
    }

    #[test]
    fn devices_and_set_id_bits_are_dropped() {
        let (_top, root, _) = folders();
        let none = Path::new("");
        unpack(
            &archive(&[("su", EntryType::Regular, 0o4755, none), ("disk", EntryType::Block, 0o666, none)])[..],
            &root,
        )
        .unwrap();
        assert_eq!(root.join("su").metadata().unwrap().mode() & 0o7777, 0o755);
        assert!(!root.join("disk").exists());
    }

    #[test]
    fn writing_follows_no_link() {
        let (_top, root, outside) = folders();
        symlink(&outside, root.join("etc")).unwrap();
        put(&root, "/etc/hosts", "ours").unwrap();
        assert_eq!(fs::read_to_string(root.join("etc/hosts")).unwrap(), "ours");
        assert_eq!(fs::read_dir(&outside).unwrap().count(), 0);
    }

    #[test]
    fn an_overlay_replaces_shared_files_and_leaves_the_original() {
        let (top, root, base) = folders();
        let upper = make_folder(top.path(), "upper").unwrap();
        put(&base, "/etc/passwd", "old").unwrap();
        put(&upper, "/etc/passwd", "new").unwrap();
        overlay_onto(&base, &root).unwrap();
        overlay_onto(&upper, &root).unwrap();
        assert_eq!([base, root].map(|tree| fs::read_to_string(tree.join("etc/passwd")).unwrap()), ["old", "new"]);
    }
}
