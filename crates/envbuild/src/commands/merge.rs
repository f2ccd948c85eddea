//! `merge`.

use std::path::PathBuf;

use clap::Args;
use envbuild_model::Result;

use super::verdict;
use crate::flags::Global;
use crate::{batch, rows};

#[derive(Args)]
#[command(after_help = "Example:\n  envbuild merge shards/*.jsonl --rows rows.jsonl --out records.jsonl")]
pub struct Merge {
    /// The outputs of the shards
    #[arg(required = true)]
    shards: Vec<PathBuf>,
    /// Where to write each row once
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// The batch's rows: take their order, and exit 1 if one is in no shard
    #[arg(long, value_name = "FILE")]
    rows: Option<PathBuf>,
}

impl Merge {
    pub fn run(self, global: &Global) -> Result<u8> {
        let rows = self.rows.map(|path| rows::read(&path, &[])).transpose()?;
        let summary = batch::merge(&self.shards, &self.out, rows.as_deref())?;
        summary.close(global).map(|_| verdict(summary.missing.is_empty()))
    }
}
