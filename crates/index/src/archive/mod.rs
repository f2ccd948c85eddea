//! Writing the members of an archive into a folder that they cannot leave.

mod bzip;
mod format;
#[cfg(test)]
pub mod testing;

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, BufReader, ErrorKind, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Component, Path, PathBuf};

use envbuild_model::{Context, Error, Result};
use envbuild_store::stamp;
use zip::ZipArchive;

pub use format::Format;

const MOST_BYTES: u64 = 16 << 30;
const MOST_MEMBERS: usize = 1_000_000;
const MOST_TEXT: u64 = 16 << 20;

pub type Zip = ZipArchive<BufReader<File>>;

/// The modification time that files get.
#[derive(Clone, Copy, PartialEq)]
pub enum Times {
    /// One that follows from the content, so that bytecode can be shared.
    ByContent,
    /// The same for all, so that no generated file looks older than its source.
    Equal,
}

/// Symbolic links are made last, so nothing is ever written through one.
pub struct Unpacker<'a> {
    archive: &'a Path,
    root: &'a Path,
    times: Times,
    folders: HashSet<PathBuf>,
    links: Vec<(PathBuf, PathBuf)>,
    bytes: u64,
    members: usize,
    buffer: Vec<u8>,
}

impl<'a> Unpacker<'a> {
    pub fn new(archive: &'a Path, root: &'a Path, times: Times) -> Result<Self> {
        fs::create_dir_all(root).doing(|| format!("make {}", root.display()))?;
        let folders = HashSet::from([PathBuf::new()]);
        Ok(Self { archive, root, times, folders, links: Vec::new(), bytes: 0, members: 0, buffer: vec![0; 1 << 17] })
    }

    /// Writes a file at a path that [`confined`] gave, in place of any that is there, and returns its size.
    pub fn file(&mut self, path: &Path, executable: bool, mut content: impl Read) -> Result<u64> {
        let target = self.place(path)?;
        let mode = if executable { 0o755 } else { 0o644 };
        let create = || File::options().write(true).create_new(true).mode(mode).open(&target);
        let mut file = replacing(&target, create).map_err(|error| self.refusal(path, error))?;
        let (mut checksum, before) = (crc32fast::Hasher::new(), self.bytes);
        loop {
            let count = content.read(&mut self.buffer).map_err(|error| damaged(self.archive, error))?;
            if count == 0 {
                break;
            }
            self.bytes += count as u64;
            if self.bytes > MOST_BYTES {
                return Err(damaged(self.archive, format!("it holds more than {} GiB", MOST_BYTES >> 30)));
            }
            if self.times == Times::ByContent {
                checksum.update(&self.buffer[..count]);
            }
            file.write_all(&self.buffer[..count]).map_err(|error| self.refusal(path, error))?;
        }
        stamp(&file, checksum.finalize()).map_err(|error| self.refusal(path, error))?;
        Ok(self.bytes - before)
    }

    pub fn folder(&mut self, path: &Path) -> Result<()> {
        let missing: Vec<&Path> = path.ancestors().take_while(|folder| !self.folders.contains(*folder)).collect();
        for folder in missing.into_iter().rev() {
            self.count()?;
            let target = self.root.join(folder);
            match fs::create_dir(&target) {
                Err(_) if target.symlink_metadata().is_ok_and(|found| found.is_dir()) => {}
                made => made.map_err(|error| self.refusal(folder, error))?,
            }
            self.folders.insert(folder.to_owned());
        }
        Ok(())
    }

    /// Notes a symbolic link, unless it points out of the folder.
    pub fn link(&mut self, path: &Path, target: &Path) -> Result<()> {
        self.place(path)?;
        let (ups, down) = normalised(target);
        if target.is_relative() && ups < path.components().count() {
            // With every `..` in front, no other link on the way can lead it astray.
            let target: PathBuf = std::iter::repeat_n(OsStr::new(".."), ups).chain(&down).collect();
            self.links.push((path.to_owned(), if target.as_os_str().is_empty() { ".".into() } else { target }));
        }
        Ok(())
    }

    /// Unpacks a tar stream. Devices, and members that would land outside, are left out.
    pub fn tar(&mut self, stream: impl Read) -> Result<()> {
        let archive = self.archive;
        let mut tar = tar::Archive::new(stream);
        for entry in tar.entries().map_err(|error| damaged(archive, error))? {
            let entry = entry.map_err(|error| damaged(archive, error))?;
            let Some(path) = confined(&entry.path_bytes()) else { continue };
            let kind = entry.header().entry_type();
            let target = entry.link_name_bytes().unwrap_or_default().into_owned();
            if kind.is_dir() || entry.path_bytes().ends_with(b"/") {
                self.folder(&path)?;
            } else if kind.is_symlink() {
                self.link(&path, Path::new(OsStr::from_bytes(&target)))?;
            } else if kind.is_hard_link() {
                self.hard_link(&path, &target)?;
            } else if kind.is_file() || kind.is_contiguous() || kind.is_gnu_sparse() {
                self.file(&path, entry.header().mode().is_ok_and(|mode| mode & 0o111 != 0), entry)?;
            }
        }
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        for (path, target) in self.links.iter().filter(|(path, _)| !self.folders.contains(path)) {
            let link = self.root.join(path);
            replacing(&link, || symlink(target, &link)).map_err(|error| self.refusal(path, error))?;
        }
        Ok(())
    }

    fn hard_link(&mut self, path: &Path, original: &[u8]) -> Result<()> {
        let ours = |original: &PathBuf| original != path && original.parent().is_some_and(|p| self.folders.contains(p));
        let Some(original) = confined(original).filter(ours).map(|path| self.root.join(path)) else { return Ok(()) };
        if original.symlink_metadata().is_ok_and(|found| found.is_file()) {
            let link = self.place(path)?;
            replacing(&link, || fs::hard_link(&original, &link)).map_err(|error| self.refusal(path, error))?;
        }
        Ok(())
    }

    fn place(&mut self, path: &Path) -> Result<PathBuf> {
        self.count()?;
        self.folder(path.parent().unwrap_or(Path::new("")))?;
        Ok(self.root.join(path))
    }

    fn count(&mut self) -> Result<()> {
        self.members += 1;
        if self.members > MOST_MEMBERS {
            return Err(damaged(self.archive, format!("it holds more than {MOST_MEMBERS} members")));
        }
        Ok(())
    }

    /// A name that no file system takes is the archive's fault; anything else is the disk's.
    fn refusal(&self, path: &Path, error: io::Error) -> Error {
        use ErrorKind::{AlreadyExists, InvalidFilename, InvalidInput, IsADirectory, NotADirectory};
        if matches!(error.kind(), AlreadyExists | InvalidFilename | InvalidInput | IsADirectory | NotADirectory) {
            return damaged(self.archive, format!("{}: {error}", path.display()));
        }
        let cause = format!("cannot write {}: {error}", self.root.join(path).display());
        Error::infrastructure(cause, "check the store's disk, then run the same command again")
    }
}

/// What is there may be a hard link into a layer, so it is removed and never overwritten.
fn replacing<T>(path: &Path, create: impl Fn() -> io::Result<T>) -> io::Result<T> {
    match create() {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => fs::remove_file(path).and_then(|()| create()),
        created => created,
    }
}

/// A member's name as a plain relative path, unless it names the root or something outside it.
pub fn confined(name: &[u8]) -> Option<PathBuf> {
    let (ups, path) = normalised(Path::new(OsStr::from_bytes(name)));
    (ups == 0 && !path.as_os_str().is_empty()).then_some(path)
}

/// How many folders a path goes up, and where it goes down from there.
fn normalised(path: &Path) -> (usize, PathBuf) {
    let (mut ups, mut down) = (0, PathBuf::new());
    for component in path.components() {
        match component {
            Component::Normal(name) => down.push(name),
            Component::ParentDir => ups += usize::from(!down.pop()),
            _ => {}
        }
    }
    (ups, down)
}

pub fn damaged(archive: &Path, why: impl Display) -> Error {
    Error::build(format!("cannot unpack {}: {why}", archive.file_name().unwrap_or_default().display()))
}

fn open(archive: &Path) -> Result<File> {
    File::open(archive).doing(|| format!("read {}", archive.display()))
}

pub fn open_zip(archive: &Path) -> Result<Zip> {
    ZipArchive::new(BufReader::with_capacity(1 << 16, open(archive)?)).map_err(|error| damaged(archive, error))
}

/// The names in a zip archive, by index. Some that were made on Windows have backslashes.
pub fn zip_names(zip: &Zip) -> Vec<String> {
    zip.file_names().map(|name| name.unwrap_or_default().replace('\\', "/")).collect()
}

/// A member that is read into memory.
pub fn small_member(archive: &Path, member: impl Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    member.take(MOST_TEXT + 1).read_to_end(&mut bytes).map_err(|error| damaged(archive, error))?;
    if bytes.len() as u64 > MOST_TEXT {
        return Err(damaged(archive, format!("its metadata is larger than {} MiB", MOST_TEXT >> 20)));
    }
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 64, rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn nothing_is_written_or_reachable_outside(
            members in prop::collection::vec(("/?([ab.]/|\\.\\./){0,3}[ab]", "(->|=>|)/?([ab]/|\\.\\./){0,3}([ab]|\\.\\.)"), 1..10)
        ) {
            let outside = tempfile::tempdir().unwrap();
            let root = outside.path().canonicalize().unwrap().join("root");
            let members: Vec<_> = members.iter().map(|(name, content)| (name.as_str(), content.as_str())).collect();
            let mut unpacker = Unpacker::new(Path::new("x.tar"), &root, Times::Equal).unwrap();
            let _ = unpacker.tar(&testing::tar(&members)[..]).and_then(|()| unpacker.finish());
            prop_assert_eq!(outside.path().read_dir().unwrap().count(), 1);
            for entry in walkdir::WalkDir::new(&root) {
                prop_assert!(entry.unwrap().path().canonicalize().map_or(true, |real| real.starts_with(&root)));
            }
        }
    }
}
