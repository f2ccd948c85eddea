//! `batch`.

use std::path::PathBuf;

use clap::Args;
use envbuild_engine::{Engine, Quiet};
use envbuild_export::{Image, ImageName, Options};
use envbuild_model::record::{Record, Status};
use envbuild_model::{Error, Result, key_of};
use envbuild_runtime::Executor;
use schemars::JsonSchema;
use serde::Serialize;

use crate::batch::budget::{Budget, size};
use crate::batch::shard::{self, Shard};
use crate::batch::{Batch, ledger};
use crate::flags::{Building, Global, RowTimeout};
use crate::rows::{self, Row};

const EXAMPLES: &str = "\
Examples:
  envbuild batch rows.jsonl --out records.jsonl --jobs 4 --budget 50G
  envbuild batch rows.parquet --shard 2/8 --seconds earlier.jsonl --out shard-2.jsonl";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct BuildMany {
    /// JSON Lines, JSON, CSV or parquet with the columns repo and base_commit
    rows: PathBuf,
    /// Where to write one record a line; the rows that it already has are kept
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    #[command(flatten)]
    building: Building,
    #[command(flatten)]
    row_timeout: RowTimeout,
    /// Evict what was used longest ago whenever the store outgrows this, such as 50G
    #[arg(long, value_name = "SIZE", value_parser = size)]
    budget: Option<u64>,
    /// Do only the I-th of N shares of the rows, counting from 1
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// An earlier output, by whose seconds shards are balanced and the longest rows go first
    #[arg(long, value_name = "FILE")]
    seconds: Option<PathBuf>,
    /// The snapshot of the ledger, frozen there if it is not yet [default: beside the output]
    #[arg(long, value_name = "FILE", conflicts_with = "no_ledger")]
    ledger: Option<PathBuf>,
    /// Send each usable environment to a registry, as the image REPOSITORY:<id>
    #[arg(long, value_name = "REPOSITORY")]
    push: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Built {
    #[serde(flatten)]
    record: Record,
    #[serde(skip_serializing_if = "Option::is_none")]
    image: Option<String>,
}

impl BuildMany {
    pub fn run(self, global: &Global) -> Result<u8> {
        if let Some(repository) = &self.push {
            global.online("--push")?;
            ImageName::parse(&format!("{repository}:id"))?;
        }
        let rows = self.own_rows()?;
        let engine = global.engine_for(&rows)?;
        let push = self.push.as_ref().map(|repository| format!(" --push {repository}")).unwrap_or_default();
        let command = format!("batch {}{push}", deciding_flags(global, &self.building));
        let batch = Batch::open(global, &command, &rows, &self.out)?;
        let frozen = match &self.ledger {
            _ if self.building.no_ledger => None,
            Some(path) => Some(ledger::at(path, engine.store())?),
            None => Some(ledger::beside(&self.out, batch.is_resumed(), engine.store())?),
        };
        let budget = self.budget.map(|bytes| Budget::new(engine.store(), bytes));
        let summary = batch.run(|row| {
            budget.iter().for_each(Budget::tend);
            let record = self.row_timeout.start(&engine).build(&self.building.for_row(row, frozen.as_ref()), &Quiet)?;
            let repository = self.push.as_ref().filter(|_| record.status <= Status::Degraded);
            let image = repository.map(|repository| publish(&engine, &record, repository)).transpose()?;
            Ok(Built { record, image })
        })?;
        budget.into_iter().for_each(Budget::close);
        summary.close(global)
    }

    fn own_rows(&self) -> Result<Vec<Row>> {
        let rows = rows::read(&self.rows, &[])?;
        if self.shard.is_none() && self.seconds.is_none() {
            return Ok(rows);
        }
        if self.shard.is_some() && self.seconds.as_ref() == Some(&self.out) {
            let cause = "the shards would change as `--out` grows, since it is `--seconds` too";
            return Err(Error::input(cause, "give every worker the same earlier output, which none of them writes"));
        }
        let measured = self.seconds.as_deref().map(shard::measured).transpose()?.unwrap_or_default();
        Ok(shard::take(rows, self.shard.unwrap_or(Shard::WHOLE), &measured))
    }
}

/// Pushes a record's image, and gives its name.
fn publish(engine: &Engine, record: &Record, repository: &str) -> Result<String> {
    let name = format!("{repository}:{}", record.id);
    let image = Image::of(engine, record, &Options { instance_id: None, tools: None }, &Quiet)?;
    image.push(&ImageName::parse(&name)?).map(|_| name)
}

/// The flags that bear on a row's answer, with their defaults spelled out.
pub fn deciding_flags(global: &Global, building: &Building) -> String {
    let (backend, planning) = (global.backend.unwrap_or_else(Executor::default_backend), &building.planning);
    let flags = [
        Some(format!("--backend {backend} --probe {}", building.probe)),
        planning.python.map(|python| format!("--python {python}")),
        planning.as_of.map(|date| format!("--as-of {}", date.format("%FT%TZ"))),
        planning.spec_version.as_ref().map(|label| format!("--spec-version {label}")),
        planning.specs.as_ref().map(|specs| format!("--specs <{:.12}>", key_of(specs))),
        planning.no_spec.then(|| "--no-spec".to_owned()),
        building.no_ledger.then(|| "--no-ledger".to_owned()),
    ];
    flags.into_iter().flatten().collect::<Vec<_>>().join(" ")
}
