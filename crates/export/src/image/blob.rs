//! A layer's compressed tar, made once and kept in the store.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use envbuild_model::{Context, Result};
use envbuild_store::{Hashed, Layer, Store};
use flate2::Compression;
use flate2::write::GzEncoder;
use serde::{Deserialize, Serialize};
use tar::{Builder, EntryType, Header};

use super::UID;
use super::files::{Entry, Files};

/// The store gives a source file a time that follows from its content and lies before this one. Bytecode and git's
/// index rely on those times. Any later time says only when the file was made, and is replaced.
const LATEST: i64 = 1_200_000_000;
/// The folders that the unprivileged user owns.
const OWNED: [&str; 3] = ["testbed", "opt/miniconda3/envs/testbed", "home/tester"];
/// Changes whenever the same files would give another tar.
const LAYOUT: u32 = 1;
const BUFFER: usize = 1 << 18;
const TAR: &str = "layer.tar.gz";
const DIGESTS: &str = "digests.json";

pub(super) struct Blob {
    pub digests: Digests,
    layer: Layer,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Digests {
    pub compressed: String,
    pub plain: String,
    pub size: u64,
}

impl Blob {
    pub fn of(store: &Store, files: &Files) -> Result<Self> {
        let layer = store.layer("image", &(LAYOUT, files.fingerprint()), |draft| {
            let digests = write(files, &draft.join(TAR)).doing(|| "pack a layer of the image")?;
            let json = serde_json::to_vec(&digests).doing(|| "write JSON")?;
            fs::write(draft.join(DIGESTS), json).doing(|| format!("write in {}", draft.display()))
        })?;
        let doing = || format!("read the layer {layer}");
        let digests = serde_json::from_slice(&fs::read(layer.path().join(DIGESTS)).doing(doing)?).doing(doing)?;
        Ok(Self { digests, layer })
    }

    pub fn path(&self) -> PathBuf {
        self.layer.path().join(TAR)
    }
}

fn write(files: &Files, to: &Path) -> io::Result<Digests> {
    let compressed = GzEncoder::new(Hashed::new(BufWriter::new(File::create(to)?)), Compression::new(2));
    let mut tar = Builder::new(BufWriter::with_capacity(BUFFER, Hashed::new(compressed)));
    let mut first_names = HashMap::new();
    for (path, entry) in &files.0 {
        let uid = if OWNED.iter().any(|owned| path.starts_with(owned)) { UID } else { 0 };
        let mut header = header(uid.into());
        match entry {
            Entry::Folder { mode } => {
                header.set_entry_type(EntryType::Directory);
                header.set_mode(*mode);
                tar.append_data(&mut header, path, io::empty())?;
            }
            Entry::Link(target) => {
                header.set_entry_type(EntryType::Symlink);
                header.set_mode(0o777);
                tar.append_link(&mut header, path, target)?;
            }
            Entry::Text(text) => {
                header.set_mode(if text.starts_with("#!") { 0o755 } else { 0o644 });
                header.set_size(text.len() as u64);
                tar.append_data(&mut header, path, text.as_bytes())?;
            }
            Entry::File { from, found } => {
                header.set_mode(if found.mode() & 0o100 == 0 { 0o644 } else { 0o755 });
                header.set_mtime(found.mtime().clamp(0, LATEST) as u64);
                // The store links equal files, and an edit of one of the user's must not change its twin.
                let first = *first_names.entry((found.dev(), found.ino())).or_insert(path);
                if first != path && uid == 0 {
                    header.set_entry_type(EntryType::Link);
                    tar.append_link(&mut header, path, first)?;
                } else {
                    header.set_size(found.size());
                    let content = BufReader::with_capacity(BUFFER, File::open(from)?).take(found.size());
                    tar.append_data(&mut header, path, content)?;
                }
            }
        }
    }
    let (compressed, plain) = tar.into_inner()?.into_inner()?.finish();
    let (mut file, compressed) = compressed.finish()?.finish();
    file.flush()?;
    let [compressed, plain] = [compressed, plain].map(|digits| format!("sha256:{digits}"));
    Ok(Digests { compressed, plain, size: to.metadata()?.len() })
}

/// That of an empty plain file.
pub(super) fn header(uid: u64) -> Header {
    let mut header = Header::new_gnu();
    header.set_entry_type(EntryType::Regular);
    header.set_mode(0o644);
    header.set_size(0);
    header.set_uid(uid);
    header.set_gid(uid);
    header.set_mtime(LATEST as u64);
    header
}
