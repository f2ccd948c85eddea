//! `batch`.

use std::path::PathBuf;

use clap::Args;
use envbuild_engine::{Ledger, Quiet, Request};
use envbuild_model::Result;
use envbuild_runtime::Executor;

use crate::batch::{Batch, ledger};
use crate::flags::{Building, Global};
use crate::rows::{self, Row};

#[derive(Args)]
#[command(after_help = "Example:\n  envbuild batch rows.jsonl --out records.jsonl --jobs 4")]
pub struct BuildMany {
    /// JSON Lines, JSON, CSV or parquet with the columns repo and base_commit
    rows: PathBuf,
    /// Where to write one record a line; the rows that it already has are kept
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    #[command(flatten)]
    building: Building,
}

impl BuildMany {
    pub fn run(self, global: &Global) -> Result<u8> {
        let rows = rows::read(&self.rows, &[])?;
        let engine = global.engine()?;
        let batch =
            Batch::open(global, &format!("batch {}", deciding_flags(global, &self.building)), &rows, &self.out)?;
        let frozen = (!self.building.no_ledger).then(|| ledger::beside(&self.out, batch.is_resumed(), engine.store()));
        let frozen = frozen.transpose()?;
        batch.run(|row| engine.build(&request(&self.building, row, frozen.as_ref()), &Quiet))?.close(global)
    }
}

/// The request for a row's environment. `--as-of` overrides the row's own date.
pub fn request<'a>(building: &Building, row: &'a Row, ledger: Option<&'a Ledger>) -> Request<'a> {
    let mut request = building.request(&row.repo, &row.base_commit);
    request.choices.as_of = request.choices.as_of.or(row.as_of);
    request.choices.version = row.version.clone();
    Request { instance_id: row.instance_id.as_deref(), ledger, ..request }
}

/// The flags that bear on a row's answer, with their defaults spelled out.
pub fn deciding_flags(global: &Global, building: &Building) -> String {
    let (backend, planning) = (global.backend.unwrap_or_else(Executor::default_backend), &building.planning);
    let flags = [
        Some(format!("--backend {backend} --probe {}", building.probe)),
        planning.python.map(|python| format!("--python {python}")),
        planning.as_of.map(|date| format!("--as-of {}", date.format("%FT%TZ"))),
        planning.no_spec.then(|| "--no-spec".to_owned()),
        building.no_ledger.then(|| "--no-ledger".to_owned()),
    ];
    flags.into_iter().flatten().collect::<Vec<_>>().join(" ")
}
