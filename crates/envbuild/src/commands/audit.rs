//! `audit`, of one environment or of a batch's records.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use clap::{ArgGroup, Args};
use envbuild_engine::Engine;
use envbuild_keys::{Audit, Installation, Key, Pins, Row, Score, Snapshot, audit, audit_record};
use envbuild_model::record::Record;
use envbuild_model::{Context, Error, Result, sha256};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::mine::mine;
use super::verdict;
use crate::flags::Global;
use crate::{output, table};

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
    /// The data set's revision, for the report [default: a hash of the --keys file]
    #[arg(long, value_name = "TEXT")]
    revision: Option<String>,
    /// The digest snapshot that the keys were mined under
    #[arg(long, value_name = "FILE")]
    snapshot: Option<PathBuf>,
}

#[derive(Serialize)]
struct Report {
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
            (Some(image), prefix) => audit(&mine(&global.engine()?, image, prefix.as_deref())?, &key),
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
        let (keys, hash) = self.keys.as_deref().map(key_paths).transpose()?.unzip();
        let pins = Pins { dataset: pins.dataset.clone().or(hash), ..pins.clone() };
        let mut scores = Vec::new();
        for file in &self.records {
            let (doing, hint) = (|| format!("read {}", file.display()), "give the output of `envbuild batch`");
            for document in table::read(file)? {
                if document.get("pins").is_some() {
                    scores.push(Score::deserialize(document).given(doing, hint)?);
                    continue;
                }
                let instance_id = table::cell(&document, "instance_id").unwrap_or_default().to_owned();
                let missing = || Error::input(format!("there is no key for `{instance_id}`"), "name one in `--keys`");
                let key = read_key(keys.as_ref().and_then(|keys| keys.get(&instance_id)).ok_or_else(missing)?, snapshot)?;
                let envbuild = table::cell(&document, "envbuild").unwrap_or(&pins.envbuild).to_owned();
                let (spec, audit) = audit_line(engine, &document, &key).given(doing, hint)?;
                scores.push(Score::new(Pins { envbuild, ..pins.clone() }, vec![Row { instance_id, spec, audit }]));
            }
        }
        Score::merge(scores)
    }
}

/// A row that came to no environment still counts: everything in its key is missing.
fn audit_line(engine: &Engine, line: &Value, key: &Key) -> serde_json::Result<(Option<String>, Audit)> {
    match Record::deserialize(line) {
        Ok(record) => Ok((record.spec.clone(), audit_record(&record, engine.records().lock(&record).ok().as_ref(), key))),
        Err(_) if line["status"] == "error" => Ok((None, audit(&Key::default(), key))),
        Err(error) => Err(error),
    }
}

/// The path of each instance's key, and a hash of the file that names them.
fn key_paths(file: &Path) -> Result<(BTreeMap<String, PathBuf>, String)> {
    let rows = table::read(file)?;
    let folder = file.parent().unwrap_or(Path::new(""));
    let pair = |row| Some((table::cell(row, "instance_id")?.to_owned(), folder.join(table::cell(row, "key")?)));
    let hash = sha256(Value::from(rows.as_slice()).to_string());
    Ok((rows.iter().filter_map(pair).collect(), format!("sha256:{}", &hash[..16])))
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
