//! `report`.

use std::path::{Path, PathBuf};

use clap::Args;
use envbuild_model::{Error, Result};
use envbuild_report::{HINT, Report};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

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
        let out = self.out.display().to_string();
        let mut report = Report::default();
        for path in &self.results {
            files::keep_apart(&self.out, path)?;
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
    let documents = files::each_document(path, HINT, |document| match document {
        Value::Array(results) => results.iter().try_for_each(|result| report.add(&name, result)),
        result => report.add(&name, &result),
    })?;
    if documents == 0 { Err(Error::input(format!("{name} is empty"), HINT)) } else { Ok(()) }
}
