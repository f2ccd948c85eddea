//! `audit`, of one environment or of a batch's records.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use clap::{ArgGroup, Args};
use envbuild_engine::Engine;
use envbuild_keys::{Audit, Installation, Key, Pins, Row, Score, Snapshot, audit, audit_record};
use envbuild_model::record::Record;
use envbuild_model::{Context, Error, Result, key_of};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::mine::mine;
use super::verdict;
use crate::flags::Global;
use crate::rows::table;
use crate::{files, output};

const EXAMPLES: &str = "\
Examples:
  envbuild audit 3f9a --key key.json
  envbuild audit --prefix .venv --key freeze.txt
  envbuild audit --records records.jsonl --keys keys.csv";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
#[command(group = ArgGroup::new("subject").required(true).multiple(true).args(["env", "prefix", "image", "records"]))]
pub struct Compare {
    /// The id of a record, or a unique prefix of it
    #[arg(conflicts_with_all = ["prefix", "image"])]
    env: Option<String>,
    /// A virtual environment or a conda prefix, read without running it; with --image, a folder in the image
    #[arg(long, value_name = "DIR")]
    prefix: Option<String>,
    /// An image of the local engine or of a registry, a saved archive or an OCI layout
    #[arg(long, value_name = "REF")]
    image: Option<String>,
    /// The output of `envbuild mine`, `pip freeze`, `pip list` or `conda env export`
    #[arg(long, value_name = "FILE", required_unless_present = "records")]
    key: Option<PathBuf>,
    /// Score the records that `batch` wrote, or merge earlier scores in JSON
    #[arg(long, value_name = "FILE", num_args = 1.., conflicts_with_all = ["env", "prefix", "image", "key"])]
    records: Vec<PathBuf>,
    /// Rows with the columns instance_id and key, a path from this file's folder
    #[arg(long, value_name = "ROWS", conflicts_with = "key")]
    keys: Option<PathBuf>,
    /// The data set's revision, for the report [default: a hash of the --keys rows]
    #[arg(long, value_name = "TEXT")]
    revision: Option<String>,
    /// The digest snapshot that the keys were mined under
    #[arg(long, value_name = "FILE")]
    snapshot: Option<PathBuf>,
}

#[derive(Serialize, JsonSchema)]
pub struct Report {
    #[serde(flatten)]
    audit: Audit,
    pins: Pins,
}

impl Compare {
    pub fn run(self, global: &Global) -> Result<u8> {
        let snapshot = self.snapshot.as_deref().map(Snapshot::read).transpose()?;
        let pins = Pins::new(self.revision.clone(), snapshot.as_ref().map(Snapshot::id));
        let Some(key) = &self.key else {
            let score = self.score(&global.engine()?, &pins, snapshot.as_ref())?;
            output::print(global, &score, Score::to_string)?;
            return Ok(verdict(score.agrees()));
        };
        let key = read_key(key, snapshot.as_ref())?;
        let audit = match (&self.image, &self.prefix) {
            (Some(image), prefix) => audit(&mine(global, image, prefix.as_deref())?, &key),
            (_, Some(prefix)) => audit(&Installation::at(Path::new(prefix))?.key, &key),
            _ => {
                let engine = global.engine()?;
                let record = engine.records().find(self.env.as_deref().unwrap_or_default())?;
                audit_record(&record, Some(&engine.records().lock(&record)?), &key)
            }
        };
        let report = Report { audit, pins };
        output::print(global, &report, |report| format!("{}\n{}", report.audit, report.pins))?;
        Ok(verdict(report.audit.agrees()))
    }

    fn score(&self, engine: &Engine, pins: &Pins, snapshot: Option<&Snapshot>) -> Result<Score> {
        let keys = self.keys.as_deref().map(key_paths).transpose()?;
        let pins = Pins { dataset: pins.dataset.clone().or_else(|| keys.as_ref().map(revision)), ..pins.clone() };
        let mut scores = Vec::new();
        for file in &self.records {
            let (doing, hint) = (|| format!("read {}", file.display()), "give the output of `envbuild batch`");
            files::each_document(file, hint, |document| {
                let instance_id = document["instance_id"].as_str().unwrap_or_default().to_owned();
                scores.push(if document["pins"].is_object() {
                    Score::deserialize(document).given(doing, hint)?
                } else if document["status"].is_string() && document["id"].is_null() {
                    Score { unrecorded: [instance_id].into(), ..Score::new(pins.clone(), Vec::new()) }
                } else {
                    let record = Record::deserialize(document).given(doing, hint)?;
                    let missing =
                        || Error::input(format!("there is no key for `{instance_id}`"), "name one in `--keys`");
                    let path = keys.as_ref().and_then(|keys| keys.get(&instance_id)).ok_or_else(missing)?;
                    // Records may come from another store. Their locks would add only the grouping.
                    let lock = engine.records().lock(&record).ok();
                    let audit = audit_record(&record, lock.as_ref(), &read_key(path, snapshot)?);
                    let row = Row { instance_id, spec: record.spec, audit };
                    Score::new(Pins { envbuild: record.envbuild, ..pins.clone() }, vec![row])
                });
                Ok(())
            })?;
        }
        Score::merge(scores)
    }
}

/// The path of each instance's key.
fn key_paths(file: &Path) -> Result<BTreeMap<String, PathBuf>> {
    let (folder, mut paths) = (file.parent().unwrap_or(Path::new("")), BTreeMap::new());
    table::each(file, &["instance_id", "key"], &mut |place, row| {
        let row = row.map_err(|why| Error::input(format!("{place} {why}"), "mend the file that `--keys` names"))?;
        paths.extend(row.word("instance_id").zip(row.word("key")).map(|(id, key)| (id.to_owned(), folder.join(key))));
        Ok(())
    })?;
    Ok(paths)
}

/// Stands in for the revision of a data set. It follows from which instance has which key, wherever the keys lie.
fn revision(keys: &BTreeMap<String, PathBuf>) -> String {
    key_of(&Vec::from_iter(keys.iter().map(|(id, key)| (id, key.file_name().map(OsStr::to_string_lossy)))))
}

fn read_key(path: &Path, snapshot: Option<&Snapshot>) -> Result<Key> {
    let key = Key::read(path)?;
    match (snapshot, &key.image) {
        (Some(snapshot), Some(image)) if !snapshot.images.values().any(|digest| *digest == image.digest) => {
            let cause = format!("{} was mined from {}, which the snapshot does not pin", path.display(), image.digest);
            Err(Error::input(cause, "mine it again with `--snapshot`"))
        }
        _ => Ok(key),
    }
}
