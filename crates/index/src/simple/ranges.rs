//! Reading a large wheel's metadata without downloading the wheel.

use std::io::{self, Read, Seek, SeekFrom};

use envbuild_model::Result;
use url::Url;
use zip::ZipArchive;

use crate::archive::small_member;
use crate::http::{Http, Part, unless_refused};

const FIRST_READ: u64 = 128 << 10;
const ROUNDS: u32 = 5;

/// The `METADATA` of the wheel at `url`, or nothing if the server or the wheel does not play along.
pub async fn metadata(http: &Http, url: &Url) -> Result<Option<Vec<u8>>> {
    let (mut parts, mut span) = (Vec::new(), format!("-{FIRST_READ}"));
    for round in 1..=ROUNDS {
        let Some(part) = unless_refused(http.range(url, &span).await)? else { break };
        let total = part.total;
        parts.push(part);
        let mut file = Sparse { parts: &parts, total, position: 0, missed: None };
        match (read_metadata(&mut file), file.missed) {
            (Some(metadata), None) => return Ok(Some(metadata)),
            (_, Some(at)) => span = format!("{at}-{}", at.saturating_add(FIRST_READ << (2 * round)).min(total) - 1),
            (None, None) => break,
        }
    }
    Ok(None)
}

/// Nothing if the wheel has several `.dist-info` folders: then the whole file decides.
fn read_metadata(file: &mut Sparse) -> Option<Vec<u8>> {
    let mut zip = ZipArchive::new(file).ok()?;
    let is_metadata = |name: &str| name.strip_suffix(".dist-info/METADATA").is_some_and(|stem| !stem.contains('/'));
    let names: Vec<String> = zip.file_names().flatten().filter(|name| is_metadata(name)).map(Into::into).collect();
    let [name] = &names[..] else { return None };
    small_member(name.as_ref(), zip.by_name(name).ok()?).ok()
}

/// A file of which only some parts are here. It notes the first place where a read found nothing.
struct Sparse<'a> {
    parts: &'a [Part],
    total: u64,
    position: u64,
    missed: Option<u64>,
}

impl Read for Sparse<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.position >= self.total {
            return Ok(0);
        }
        let mut rests = self
            .parts
            .iter()
            .filter_map(|part| part.bytes.get(usize::try_from(self.position.checked_sub(part.start)?).ok()?..));
        let Some(mut rest) = rests.find(|rest| !rest.is_empty()) else {
            self.missed.get_or_insert(self.position);
            return Err(io::ErrorKind::NotFound.into());
        };
        let count = rest.read(buffer)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Sparse<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => self.total.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
