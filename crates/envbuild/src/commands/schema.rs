//! `schema`.

use std::fs;
use std::path::PathBuf;

use clap::Args;
use clap::builder::PossibleValuesParser;
use envbuild_engine::{Checked, Tested, Why};
use envbuild_export::Admission;
use envbuild_gate::{Comparison, Verdict};
use envbuild_keys::{Key, Score, Snapshot};
use envbuild_model::lock::Lock;
use envbuild_model::plan::Plan;
use envbuild_model::record::Record;
use envbuild_model::{Context, Result};
use envbuild_store::gc::Collected;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, schema_for};

use super::report::Written;
use super::{audit, batch, check, cluster, doctor, export, inspect, snapshot};
use crate::batch::{Stamped, Summary};
use crate::flags::Global;
use crate::output;

/// A name, what it describes, and its schema.
type Entry = (&'static str, &'static str, fn() -> Schema);

const SCHEMAS: &[Entry] = &[
    ("admission", "the manifest that `admit` writes", printed::<Admission>),
    ("audit", "`audit` of one environment", printed::<audit::Report>),
    ("batch", "a line of the file that `batch` writes", printed::<Stamped<batch::Built>>),
    ("check", "`check` of one environment", printed::<Checked>),
    ("check-line", "a line of the file that `check --out` writes", printed::<Stamped<check::Line>>),
    ("check-rows", "`check` of many rows", printed::<check::Rate>),
    ("cluster", "`cluster`", printed::<cluster::Job>),
    ("compare", "`compare`", printed::<Comparison>),
    ("doctor", "`doctor`", printed::<doctor::Diagnosis>),
    ("error", "any command that stops, unless on bad input", printed::<output::Stop>),
    ("export", "`export`", printed::<export::Exported>),
    ("gate", "a line of the file that `gate` writes", printed::<Stamped<Verdict>>),
    ("gc", "`gc`", printed::<Collected>),
    ("key", "an answer key, as `mine` writes it", || schema_for!(Key)),
    ("list", "`list`", printed::<Vec<Record>>),
    ("lock", "a lock file, which is TOML", || schema_for!(Lock)),
    ("logs", "`logs`", printed::<inspect::Log>),
    ("moved", "`snapshot --check`", printed::<snapshot::Drift>),
    ("plan", "`plan`", printed::<Plan>),
    ("record", "`build`, `lock` and `show`", printed::<Record>),
    ("report", "`report`", printed::<Written>),
    ("score", "`audit --records`", printed::<Score>),
    ("snapshot", "a digest snapshot", || schema_for!(Snapshot)),
    ("spec", "a spec file, which is TOML", envbuild_spec::schema),
    ("summary", "what `batch`, `gate` and `merge` print at their end", printed::<Summary>),
    ("test", "`test`", printed::<Tested>),
    ("why", "`why`", printed::<Why>),
];

#[derive(Args)]
#[command(after_help = "Examples:\n  envbuild schema\n  envbuild schema record > record.schema.json")]
pub struct ShowSchema {
    /// The schema to print [default: list them]
    #[arg(value_parser = PossibleValuesParser::new(SCHEMAS.iter().map(|(name, ..)| name)))]
    name: Option<String>,
    /// Write every schema into this folder, as NAME.json
    #[arg(long, value_name = "DIR", conflicts_with = "name")]
    out: Option<PathBuf>,
}

impl ShowSchema {
    pub fn run(self, global: &Global) -> Result<u8> {
        if let Some((.., schema)) = SCHEMAS.iter().find(|(name, ..)| Some(*name) == self.name.as_deref()) {
            return output::print(global, &schema(), text).map(|()| 0);
        }
        if let Some(folder) = &self.out {
            let write = |(name, _, schema): &Entry| fs::write(folder.join(format!("{name}.json")), text(&schema()));
            let written = fs::create_dir_all(folder).and_then(|()| SCHEMAS.iter().try_for_each(write));
            written.given(|| format!("write into {}", folder.display()), "give `--out` a folder that you can write")?;
        }
        let names: Vec<&str> = SCHEMAS.iter().map(|(name, ..)| *name).collect();
        let lines = SCHEMAS.iter().map(|(name, about, _)| format!("{name:<12}{about}\n"));
        output::print(global, &names, |_| lines.collect()).map(|()| 0)
    }
}

/// The schema of what is only ever written: a field that is always there is required, even if it may be null.
fn printed<T: JsonSchema>() -> Schema {
    SchemaSettings::default().for_serialize().into_generator().into_root_schema_for::<T>()
}

fn text(schema: &Schema) -> String {
    serde_json::to_string_pretty(schema).expect("a schema is made of JSON values") + "\n"
}
