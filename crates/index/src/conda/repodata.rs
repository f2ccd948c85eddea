//! A channel's index, kept on disk so that one name's records can be read without the rest.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;

use envbuild_model::{Context, Error, Result, key_of};
use envbuild_store::Layer;
use rattler_conda_types::{PackageRecord, RepoDataRecord};
use serde_json::Value;
use url::Url;

use super::{channel, scanner};
use crate::Sources;
use crate::http::{redact, unless_refused};

const COMPRESSED: &str = "repodata.json.zst";
/// How long a copy serves new solves. A solve that was made once is kept for good.
const FRESH_SECONDS: i64 = 7 * 24 * 3600;

/// The start and the end of each run of a name's records in the file `records`.
type Places = BTreeMap<String, Vec<(u64, u64)>>;

pub struct Repodata {
    url: Url,
    subdir: String,
    places: Places,
    records: File,
}

impl Sources {
    pub(super) fn repodata(&self, subdir: &str) -> Result<Repodata> {
        let url = channel::address(&format!("{subdir}/{COMPRESSED}"))?;
        let (layer, shown) = (self.repodata_layer(&url)?, redact(&url));
        // The address only tells records apart, and may be quoted in a solver's message.
        let url = shown.parse().doing(|| format!("read {shown}"))?;
        Repodata::open(layer.path(), url, subdir).doing(|| format!("read {}", layer.path().display()))
    }

    /// Where a package is, if the index beside `file` says that the channel keeps them elsewhere (CEP 15).
    pub(super) fn relocated(&self, file: &Url) -> Result<Option<Url>> {
        let layer = self.repodata_layer(&file.join(COMPRESSED).doing(|| "find the channel's index")?)?;
        let info: Value =
            serde_json::from_slice(&fs::read(layer.path().join("info")).unwrap_or_default()).unwrap_or_default();
        let name = file.path().rsplit('/').next().unwrap_or_default();
        Ok(info["base_url"].as_str().and_then(|base| file.join(&format!("{}/{name}", base.trim_end_matches('/'))).ok()))
    }

    fn repodata_layer(&self, url: &Url) -> Result<Layer> {
        let (shown, now) = (redact(url), chrono::Utc::now().timestamp());
        let _fetching = self.store.hold(&format!("repodata-{}", key_of(&shown)))?;
        let kept = self.store.recall::<(String, i64)>("repodata", &shown);
        let kept = kept.filter(|(_, fetched)| self.config.offline || now - fetched < FRESH_SECONDS);
        if let Some(layer) = kept.and_then(|(name, _)| self.store.layer_named(&name)) {
            return Ok(layer);
        }
        let layer = self.fetch_repodata(url)?;
        self.store.remember("repodata", &shown, &(&layer, now)).map(|()| layer)
    }

    fn fetch_repodata(&self, compressed: &Url) -> Result<Layer> {
        let scratch = self.store.scratch()?;
        let file = scratch.path().join("repodata");
        let plain = compressed.join("repodata.json").doing(|| "find the channel's index")?;
        for url in [compressed, &plain] {
            let answer = self.http.block_on(self.http.download(url, &file, None));
            // The compressed index is optional, and an object store answers 403 for what it lacks.
            let Some(hash) = if url == compressed { unless_refused(answer) } else { answer }? else { continue };
            return self.store.layer("repodata", &hash, |folder| {
                let split = |file| match url == compressed {
                    true => split(zstd::Decoder::new(file)?, folder),
                    false => split(file, folder),
                };
                File::open(&file).and_then(split).doing(|| format!("index {}", redact(url)))
            });
        }
        let cause = format!("there is no conda channel at {}", redact(&plain));
        Err(Error::infrastructure(cause, "check CONDA_CHANNEL_ALIAS and channel_alias in .condarc"))
    }
}

/// Writes each record after its file name, both ended by a NUL, which JSON never holds.
pub fn split(json: impl Read, folder: &Path) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 18, File::create(folder.join("records"))?);
    let (mut places, mut end) = (Places::new(), 0);
    let info = scanner::records(json, |file, record| {
        let Some(name) = file.rsplitn(3, '-').nth(2).filter(|_| !file.contains('\0')) else { return Ok(()) };
        let start = end;
        for part in [file.as_bytes(), b"\0", record, b"\0"] {
            out.write_all(part)?;
            end += part.len() as u64;
        }
        let runs = places.entry(name.to_lowercase()).or_default();
        match runs.last_mut() {
            Some(run) if run.1 == start => run.1 = end,
            _ => runs.push((start, end)),
        }
        Ok(())
    })?;
    out.flush()?;
    fs::write(folder.join("info"), info)?;
    fs::write(folder.join("places"), serde_json::to_vec(&places)?)
}

impl Repodata {
    pub fn open(folder: &Path, url: Url, subdir: &str) -> io::Result<Self> {
        let places = serde_json::from_slice(&fs::read(folder.join("places"))?)?;
        Ok(Self { url, subdir: subdir.to_owned(), places, records: File::open(folder.join("records"))? })
    }

    /// The records of one name that `keep` takes. One that cannot be read is left out.
    pub fn records(&self, name: &str, mut keep: impl FnMut(&PackageRecord) -> bool) -> Result<Vec<RepoDataRecord>> {
        let mut found = Vec::new();
        for (start, end) in self.places.get(name).into_iter().flatten() {
            let mut run = vec![0; (end - start) as usize];
            self.records.read_exact_at(&mut run, *start).doing(|| "read the conda index in the store")?;
            let run = String::from_utf8_lossy(&run);
            let mut parts = run.split('\0');
            while let (Some(file), Some(json)) = (parts.next(), parts.next()) {
                let record = serde_json::from_str(json).ok().filter(&mut keep);
                found.extend(record.and_then(|record| self.located(file, record)));
            }
        }
        Ok(found)
    }

    fn located(&self, file: &str, mut package_record: PackageRecord) -> Option<RepoDataRecord> {
        package_record.subdir.clone_from(&self.subdir);
        Some(RepoDataRecord {
            package_record,
            identifier: file.parse().ok()?,
            url: self.url.join(file).ok()?,
            channel: None,
        })
    }
}
