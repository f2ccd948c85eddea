//! From the files of an image or a prefix to its key.

mod distributions;
mod prefix;
mod system;

use std::collections::BTreeMap;
use std::path::Path;

use envbuild_model::{Context, Error, Result, TESTBED};

use self::prefix::Prefix;
use crate::image::Memory;
use crate::tree::{Folder, Tree, file_name, parent};
use crate::{Image, Key};

/// A Python environment, as its files describe it.
#[derive(Clone, Debug)]
pub struct Installation {
    pub key: Key,
    /// Where it stands. This path and the others are absolute within its root, and hold no link.
    pub prefix: String,
    /// The interpreter's path.
    pub python: String,
    /// The prefix of the interpreter that a virtual environment points to, under each name that leads to it.
    /// Only the last is free of links.
    pub bases: Vec<String>,
    /// Whether conda installed the interpreter, which then needs no library of the system but C's.
    pub self_contained: bool,
    /// The checkout that its projects are installed from.
    pub checkout: Option<String>,
}

/// The key of an image. Without a `prefix`, the environment is the one that the image's tests would run in.
pub fn mine(image: &Image, prefix: Option<&str>) -> Result<Key> {
    let mut root = Memory::default();
    image.apply(&mut root)?;
    Ok(Installation::within(&root, image, prefix)?.key)
}

impl Installation {
    /// A virtual environment or a conda prefix on this machine.
    pub fn at(dir: &Path) -> Result<Self> {
        let hint = "give `--prefix` the folder of a virtual environment or a conda environment";
        let real = dir.canonicalize().given(|| format!("open {}", dir.display()), hint)?;
        let root = Folder("/".into());
        let prefix = real.to_str().and_then(|real| Prefix::at(&root, real));
        let prefix = prefix.ok_or_else(|| Error::input(format!("{} has no bin/python", dir.display()), hint))?;
        Ok(Self::read(&root, prefix, &BTreeMap::new(), None))
    }

    /// The environment in the folder that [`Image::unpack`] filled.
    pub fn unpacked(root: &Path, image: &Image, prefix: Option<&str>) -> Result<Self> {
        Self::within(&Folder(root.to_owned()), image, prefix)
    }

    fn within(root: &impl Tree, image: &Image, wanted: Option<&str>) -> Result<Self> {
        let (provenance, debian) = (image.provenance(), system::debian(root));
        let places = wanted.map_or_else(|| prefix::candidates(root, image.config()), |place| vec![place.to_owned()]);
        let prefixes = places.iter().filter_map(|place| Prefix::at(root, place));
        let mut all: Vec<_> = prefixes.map(|it| Self::read(root, it, &debian, image.config().working_dir())).collect();
        if all.is_empty() {
            let cause =
                format!("{} has no Python environment at {}", provenance.reference, wanted.unwrap_or("a usual place"));
            return Err(Error::input(cause, "name the environment's folder in the image with `--prefix`"));
        }
        let mut found = all.swap_remove(all.iter().position(|it| !it.key.projects.is_empty()).unwrap_or(0));
        (found.key.debian, found.key.date, found.key.image) = (debian, provenance.created, Some(provenance));
        Ok(found)
    }

    fn read(root: &impl Tree, prefix: Prefix, debian: &BTreeMap<String, String>, workdir: Option<&str>) -> Self {
        let mut key = Key::empty();
        let conda = system::conda(root, &prefix.path);
        let mut checkouts = distributions::read(root, &prefix, &conda, &mut key);
        let native = conda.iter().filter(|package| package.name != "python" && package.metadata.is_empty());
        key.conda = native.map(|package| (package.name.clone(), package.version.clone())).collect();
        key.python = Some(prefix.version(root, debian));
        // Only an image has a working folder, and only there is the usual place worth a look.
        let usual = workdir.into_iter().chain((!debian.is_empty() || workdir.is_some()).then_some(TESTBED));
        checkouts.extend(usual.map(str::to_owned));
        let checkout = checkouts.iter().find_map(|place| system::checkout(root, place));
        key.commit = checkout.as_ref().and_then(|checkout| system::commit(root, checkout));
        let base = prefix.bases.last().unwrap_or(&prefix.path);
        let self_contained = !root.names(&format!("{base}/conda-meta")).is_empty();
        Self { key, prefix: prefix.path, python: prefix.python, bases: prefix.bases, self_contained, checkout }
    }
}

/// Whether the file at `path` may be read for a key.
pub(crate) fn is_metadata(path: &str) -> bool {
    const NAMES: &[&str] = &[
        "METADATA",
        "PKG-INFO",
        "requires.txt",
        "direct_url.json",
        "pyvenv.cfg",
        "patchlevel.h",
        "packed-refs",
        "os.py",
    ];
    let name = file_name(path);
    NAMES.contains(&name)
        || [".egg-info", ".egg-link", ".pth", "/.git/HEAD", system::DPKG_STATUS].iter().any(|end| path.ends_with(end))
        || name.ends_with(".json") && parent(path).ends_with("/conda-meta")
        || path.contains("/.git/refs/heads/")
}

/// The value of the first line that reads `name: value` or `name = value`.
fn field<'a>(text: &'a str, separator: char, name: &'a str) -> Option<&'a str> {
    fields(text, separator, name).next()
}

fn fields<'a>(text: &'a str, separator: char, name: &'a str) -> impl Iterator<Item = &'a str> {
    let pairs = text.lines().filter_map(move |line| line.split_once(separator));
    pairs.filter(move |(other, _)| other.trim_end().eq_ignore_ascii_case(name)).map(|(_, value)| value.trim())
}
