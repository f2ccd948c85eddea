//! One layer: its digest, its compression and its whiteouts.

use std::collections::HashSet;
use std::io::{self, BufRead, BufReader, Read};

use envbuild_store::Hashed;
use tar::{Entry, EntryType};

use super::manifest::Descriptor;
use crate::tree::{Tree, file_name, parent};

const WHITEOUT: &str = ".wh.";
const OPAQUE: &str = ".wh..wh..opq";
const MAX_PATH: usize = 4096;
const MAX_ENTRIES: usize = 8_000_000;

/// A root that layers are applied to. Its methods take real paths, as [`Tree`]'s do.
pub(crate) trait Root: Tree {
    /// Removes whatever is there, if anything is.
    fn remove(&mut self, real: &str) -> io::Result<()>;
    /// Keeps a folder that is there, and replaces anything else.
    fn folder(&mut self, real: &str) -> io::Result<()>;
    fn file(&mut self, real: &str, entry: &mut Entry<impl Read>) -> io::Result<()>;
    fn symlink(&mut self, real: &str, target: &str) -> io::Result<()>;
    fn hard_link(&mut self, real: &str, original: &str) -> io::Result<()>;
}

pub(super) enum Flaw {
    /// Fewer bytes came than the manifest promises. Another try may bring them.
    Truncated(String),
    Wrong(String),
    /// The layer is intact, and could not be applied.
    Unusable(String),
}

/// Applies a layer and checks it. Applying it again after a [`Flaw::Truncated`] gives the same root as once.
pub(super) fn apply(layer: &Descriptor, stream: impl Read, root: &mut impl Root) -> Result<(), Flaw> {
    let mut raw = Hashed::new(stream.take(layer.size.map_or(u64::MAX, |size| size.saturating_add(1))));
    let applied = decompressed(&mut raw).and_then(|plain| match layer.file {
        None => entries(plain, root).map(|()| None),
        Some(_) => {
            let mut plain = Hashed::new(plain);
            entries(&mut plain, root).and_then(|()| io::copy(&mut plain, &mut io::sink()))?;
            Ok(Some(digest(plain)))
        }
    });
    // A damaged stream fails in the decoder first, so its length and digest are the better diagnosis.
    let drained = io::copy(&mut raw, &mut io::sink());
    let (name, length) = (&layer.digest, raw.length());
    if let Some(size) = layer.size.filter(|size| length < *size) {
        return Err(Flaw::Truncated(format!("layer {name} is truncated: {length} of {size} bytes came")));
    }
    let found = digest(raw);
    if found != *name && !applied.as_ref().is_ok_and(|plain| plain.as_ref() == Some(name)) {
        return Err(match drained {
            Err(error) if layer.size.is_none() => Flaw::Truncated(format!("layer {name} is truncated: {error}")),
            _ => Flaw::Wrong(format!("layer {name} has the wrong digest, {found}")),
        });
    }
    applied.map(drop).map_err(|error| Flaw::Unusable(format!("layer {name}: {error}")))
}

pub(super) fn is_compressed(head: &[u8]) -> bool {
    head.starts_with(GZIP) || head.starts_with(ZSTD)
}

const GZIP: &[u8] = &[0x1f, 0x8b];
const ZSTD: &[u8] = &[0x28, 0xb5, 0x2f, 0xfd];

/// Goes by the first bytes, since a saved archive states no media types.
pub(super) fn decompressed<'a>(mut stream: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
    let mut head = Vec::new();
    stream.by_ref().take(ZSTD.len() as u64).read_to_end(&mut head)?;
    let (is_gzip, is_zstd) = (head.starts_with(GZIP), head.starts_with(ZSTD));
    let whole = buffered(io::Cursor::new(head).chain(stream));
    Ok(match (is_gzip, is_zstd) {
        (true, _) => Box::new(buffered(flate2::bufread::MultiGzDecoder::new(whole))),
        (_, true) => Box::new(buffered(zstd::Decoder::with_buffer(whole)?)),
        _ => Box::new(whole),
    })
}

fn buffered(stream: impl Read) -> impl BufRead {
    BufReader::with_capacity(1 << 17, stream)
}

fn entries(tar: impl Read, root: &mut impl Root) -> io::Result<()> {
    // A whiteout hides only what lower layers hold, wherever it stands in its own.
    let mut own = HashSet::new();
    for entry in tar::Archive::new(tar).entries()? {
        let mut entry = entry?;
        let Some(real) = locate(root, &entry.path_bytes())? else { continue };
        let (folder, name) = (parent(&real), file_name(&real));
        if name == OPAQUE {
            hide_within(root, folder, &own)?;
            own.extend(ancestors(folder).map(str::to_owned));
            continue;
        }
        if let Some(hidden) = name.strip_prefix(WHITEOUT) {
            if !["", ".", ".."].contains(&hidden) {
                hide(root, &format!("{folder}/{hidden}"), &own)?;
            }
            continue;
        }
        let target = entry.link_name_bytes().unwrap_or_default().into_owned();
        match entry.header().entry_type() {
            EntryType::Directory => root.folder(&real)?,
            EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => root.file(&real, &mut entry)?,
            EntryType::Symlink => root.symlink(&real, path_text(&target)?.as_str())?,
            EntryType::Link => match locate(root, &target)? {
                Some(original) if original != real => root.hard_link(&real, &original)?,
                _ => {}
            },
            EntryType::Char | EntryType::Block | EntryType::Fifo => root.remove(&real)?,
            _ => continue,
        }
        let new: Vec<_> = ancestors(&real).take_while(|path| !own.contains(*path)).map(str::to_owned).collect();
        own.extend(new);
        if own.len() > MAX_ENTRIES {
            return Err(io::Error::other(format!("it has more than {MAX_ENTRIES} entries")));
        }
    }
    Ok(())
}

fn ancestors(real: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(real), |path| Some(parent(path))).take_while(|path| !path.is_empty())
}

fn path_text(bytes: &[u8]) -> io::Result<String> {
    if bytes.len() > MAX_PATH {
        return Err(io::Error::other(format!("a path is longer than {MAX_PATH} bytes")));
    }
    Ok(String::from_utf8_lossy(bytes).into_owned())
}

/// The real path of an entry, whose last name is not followed. The root itself has none.
fn locate(root: &impl Tree, path: &[u8]) -> io::Result<Option<String>> {
    let path = path_text(path)?;
    let path = path.trim_end_matches('/');
    let name = Some(file_name(path)).filter(|name| !["", ".", ".."].contains(name));
    Ok(name.and_then(|name| Some(format!("{}/{name}", root.resolve(parent(path))?))))
}

fn hide(root: &mut impl Root, real: &str, own: &HashSet<String>) -> io::Result<()> {
    match own.contains(real) {
        false => root.remove(real),
        true if root.link_at(real).is_none() => hide_within(root, real, own),
        true => Ok(()),
    }
}

fn hide_within(root: &mut impl Root, folder: &str, own: &HashSet<String>) -> io::Result<()> {
    root.names_at(folder).iter().try_for_each(|name| hide(root, &format!("{folder}/{name}"), own))
}

fn digest<S>(hashed: Hashed<S>) -> String {
    format!("sha256:{}", hashed.finish().1)
}
