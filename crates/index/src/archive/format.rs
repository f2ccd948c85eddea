//! Opening an archive by its content, since the name of an old file often does not tell the format.

use std::io::{BufReader, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;

use envbuild_model::{Context, Result};
use flate2::bufread::MultiGzDecoder;
use lzma_rust2::XzReader;

use super::bzip::bunzip;
use super::{Zip, damaged, open, open_zip};

/// Four times what `xz -9` needs.
const XZ_MEMORY_KIB: u32 = 256 << 10;

pub enum Format {
    Zip(Zip),
    /// Decompressed.
    Tar(Box<dyn Read>),
}

impl Format {
    pub fn of(archive: &Path) -> Result<Self> {
        let (file, mut magic) = (open(archive)?, [0; 4]);
        file.read_exact_at(&mut magic, 0).map_err(|error| damaged(archive, error))?;
        Ok(Self::Tar(match magic {
            [b'P', b'K', 3, 4] => return open_zip(archive).map(Self::Zip),
            [0x1f, 0x8b, ..] => Box::new(MultiGzDecoder::new(BufReader::new(file))),
            [b'B', b'Z', b'h', _] => bunzip(file).doing(|| format!("read {}", archive.display()))?,
            [0xfd, b'7', b'z', b'X'] => Box::new(XzReader::new_mem_limit(BufReader::new(file), true, XZ_MEMORY_KIB)),
            _ => Box::new(BufReader::new(file)),
        }))
    }
}
