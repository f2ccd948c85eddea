//! Source archives, as pip of any era would unpack them.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use envbuild_model::{Context, Result};

use crate::archive::{Format, Times, Unpacker, Zip, confined, damaged, small_member, zip_names};

/// Unpacks a source archive and returns the folder that holds the project.
pub fn unpack_source(archive: &Path, into: &Path) -> Result<PathBuf> {
    let mut unpacker = Unpacker::new(archive, into, Times::Equal)?;
    match Format::of(archive)? {
        Format::Zip(zip) => unzip(archive, zip, &mut unpacker),
        Format::Tar(stream) => unpacker.tar(stream),
    }?;
    unpacker.finish()?;
    project_folder(into)
}

fn unzip(archive: &Path, mut zip: Zip, unpacker: &mut Unpacker) -> Result<()> {
    for (index, name) in zip_names(&zip).iter().enumerate() {
        let Some(path) = confined(name.as_bytes()) else { continue };
        let member = zip.by_index(index).map_err(|error| damaged(archive, error))?;
        if name.ends_with('/') {
            unpacker.folder(&path)?;
        } else if member.is_symlink() {
            unpacker.link(&path, Path::new(OsStr::from_bytes(&small_member(archive, member)?)))?;
        } else {
            unpacker.file(&path, member.unix_mode().is_some_and(|mode| mode & 0o111 != 0), member)?;
        }
    }
    Ok(())
}

fn project_folder(root: &Path) -> Result<PathBuf> {
    let is_project = |folder: &Path| ["setup.py", "pyproject.toml"].iter().any(|name| folder.join(name).is_file());
    let entries = root.read_dir().doing(|| format!("read {}", root.display()))?.flatten();
    let mut folders: Vec<PathBuf> =
        entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).map(|entry| entry.path()).collect();
    folders.sort();
    let only = folders.first().filter(|_| folders.len() == 1 && !is_project(root)).map(PathBuf::as_path);
    let project = std::iter::once(root).chain(folders.iter().map(PathBuf::as_path)).find(|folder| is_project(folder));
    Ok(project.or(only).unwrap_or(root).to_owned())
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::io::Read;

    use envbuild_model::Fault;

    use super::*;
    use crate::archive::testing::{bzip, tar, xz, zip};

    fn unpack(bytes: &[u8]) -> (tempfile::TempDir, Result<PathBuf>) {
        let dir = tempfile::tempdir().unwrap();
        fs::write(dir.path().join("archive"), bytes).unwrap();
        let found = unpack_source(&dir.path().join("archive"), &dir.path().join("out"));
        (dir, found)
    }

    #[test]
    fn every_format_unpacks_odd_names_and_leaves_out_what_escapes() {
        let members = [("./a-1/setup.py", "ok"), ("a-1/data/b.com:80?\n", ""), ("../up", ""), ("__MACOSX/._a", "")];
        let (plain, mut gzip) = (tar(&members), Vec::new());
        flate2::read::GzEncoder::new(&plain[..], flate2::Compression::fast()).read_to_end(&mut gzip).unwrap();
        for archive in [gzip, bzip(&plain), zip(&members), plain] {
            let (dir, found) = unpack(&archive);
            assert_eq!(found, Ok(dir.path().join("out/a-1")));
            assert!(dir.path().join("out/a-1/data/b.com:80?\n").is_file() && !dir.path().join("up").exists());
        }
    }

    #[test]
    fn xz_unpacks() {
        let (_dir, found) = unpack(&xz());
        assert_eq!(fs::read_to_string(found.unwrap().join("setup.py")).unwrap(), "ok");
    }

    #[test]
    fn links_inside_are_kept() {
        let members = [("a/README", "->doc/x"), ("a/doc/x", "text"), ("a/y", "=>a/doc/x"), ("a/out", "->../..")];
        let (_dir, found) = unpack(&tar(&members));
        let found = found.unwrap();
        assert_eq!(["README", "y"].map(|name| fs::read_to_string(found.join(name)).unwrap()), ["text", "text"]);
        assert!(found.join("out").symlink_metadata().is_err());
    }

    #[test]
    fn a_page_in_place_of_an_archive_is_the_package_s_fault() {
        assert_eq!(unpack("<html>gone</html>".repeat(99).as_bytes()).1.unwrap_err().fault, Fault::Build);
    }
}
