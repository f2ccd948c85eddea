//! A root file system whose links are resolved inside it, never by the host.

use std::fs::{self, File};
use std::io::Read;
use std::path::PathBuf;

use envbuild_model::text::decode;

/// The kernel gives up after as many.
const MAX_LINKS: usize = 40;
/// The most that is read of a file of metadata.
pub(crate) const MAX_FILE_BYTES: u64 = 64 << 20;

/// The required methods take real paths: absolute, with no link above the last name. The root is the empty path.
pub(crate) trait Tree {
    fn link_at(&self, real: &str) -> Option<String>;
    fn bytes_at(&self, real: &str) -> Option<Vec<u8>>;
    /// Sorted.
    fn names_at(&self, real: &str) -> Vec<String>;

    /// Where `path` leads, whether or not anything is there. A circle of links leads nowhere.
    fn resolve(&self, path: &str) -> Option<String> {
        let mut ahead: Vec<String> = path.rsplit('/').map(str::to_owned).collect();
        let (mut real, mut links) = (String::new(), 0);
        while let Some(name) = ahead.pop() {
            match name.as_str() {
                "" | "." => {}
                ".." => real.truncate(parent(&real).len()),
                _ => {
                    real = format!("{real}/{name}");
                    let Some(target) = self.link_at(&real) else { continue };
                    links += 1;
                    if links > MAX_LINKS {
                        return None;
                    }
                    real.truncate(if target.starts_with('/') { 0 } else { parent(&real).len() });
                    ahead.extend(target.rsplit('/').map(str::to_owned));
                }
            }
        }
        Some(real)
    }

    fn text(&self, path: &str) -> Option<String> {
        Some(decode(&self.bytes_at(&self.resolve(path)?)?))
    }

    fn names(&self, path: &str) -> Vec<String> {
        self.resolve(path).map(|real| self.names_at(&real)).unwrap_or_default()
    }
}

pub(crate) fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}

pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// A root in a folder of the host.
pub(crate) struct Folder(pub PathBuf);

impl Folder {
    pub fn place(&self, real: &str) -> PathBuf {
        self.0.join(real.trim_start_matches('/'))
    }
}

impl Tree for Folder {
    fn link_at(&self, real: &str) -> Option<String> {
        // A target that is not UTF-8 must still count as a link, or the host would follow it.
        Some(fs::read_link(self.place(real)).ok()?.to_string_lossy().into_owned())
    }

    fn bytes_at(&self, real: &str) -> Option<Vec<u8>> {
        let place = Some(self.place(real)).filter(|place| place.symlink_metadata().is_ok_and(|it| it.is_file()))?;
        let mut bytes = Vec::new();
        File::open(place).ok()?.take(MAX_FILE_BYTES).read_to_end(&mut bytes).ok()?;
        Some(bytes)
    }

    fn names_at(&self, real: &str) -> Vec<String> {
        let entries = fs::read_dir(self.place(real)).into_iter().flatten().flatten();
        let mut names: Vec<_> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        names.sort();
        names
    }
}
