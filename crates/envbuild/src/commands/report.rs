//! `report`.

use std::path::{Path, PathBuf};

use clap::Args;
use envbuild_model::{Context, Error, Result};
use envbuild_report::{HINT, Report};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Deserializer, Value};

use crate::flags::Global;
use crate::{files, output};

const EXAMPLES: &str = "\
Examples:
  envbuild show 3f9a --json > record.json && envbuild report record.json --out build.html
  envbuild report records.jsonl gate.jsonl score.json --out results.html";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct WriteReport {
    /// What `batch` or `gate` wrote, or the --json output of a build, `list`, `audit` or `check`
    #[arg(required = true)]
    results: Vec<PathBuf>,
    /// Where to write the page
    #[arg(long, value_name = "FILE.html")]
    out: PathBuf,
}

#[derive(Serialize, JsonSchema)]
pub struct Written {
    out: String,
    rows: usize,
}

impl WriteReport {
    pub fn run(self, global: &Global) -> Result<u8> {
        let (out, existing) = (self.out.display().to_string(), self.out.canonicalize().ok());
        let mut report = Report::default();
        for path in &self.results {
            if existing.is_some() && path.canonicalize().ok() == existing {
                return Err(Error::input(format!("{out} is one of the results"), "give `--out` another file"));
            }
            read(path, &mut report)?;
        }
        let (page, rows) = report.finish()?;
        files::write_out(&self.out, page)?;
        output::print(global, &Written { out, rows }, |written| format!("wrote {}", written.out)).map(|()| 0)
    }
}

/// Takes in JSON Lines, a JSON document, or a JSON array of documents.
fn read(path: &Path, report: &mut Report) -> Result<()> {
    let name = path.to_string_lossy();
    let doing = || format!("read {name}");
    let text = files::read(path, HINT)?;
    if text.trim().is_empty() {
        return Err(Error::input(format!("{name} is empty"), HINT));
    }
    for document in Deserializer::from_str(&text).into_iter() {
        match document.given(doing, HINT)? {
            Value::Array(results) => results.iter().try_for_each(|result| report.add(&name, result))?,
            result => report.add(&name, &result)?,
        }
    }
    Ok(())
}
