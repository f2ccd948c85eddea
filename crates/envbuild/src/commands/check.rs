//! `check`, of one environment or of rows that each name one.

use std::path::{Path, PathBuf};

use clap::Args;
use envbuild_engine::{Checked, Engine, Foreign, Progress, Quiet, Request};
use envbuild_keys::{Pins, Snapshot, Tally};
use envbuild_model::record::{Depth, Status};
use envbuild_model::{Context, Error, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::batch::deciding_flags;
use super::verdict;
use crate::batch::{self, Batch};
use crate::flags::{Building, Global, Planning, RowTimeout, one_of};
use crate::output::brief;
use crate::progress::Stages;
use crate::rows::{self, Row};
use crate::{output, summary};

const EXAMPLES: &str = "\
Examples:
  envbuild check . HEAD~100 --prefix .venv
  envbuild check pallets/click 7.0 --image attempt:1
  envbuild check attempts.jsonl --out checks.jsonl";
const WHICH: &str = "give `--prefix DIR` or `--image REF`, or rows with a column of either name";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Check {
    /// A path, a git URL or owner/name; or rows with repo, base_commit, and image or prefix
    repo: String,
    /// Any revision
    #[arg(default_value = "HEAD")]
    commit: String,
    /// A virtual environment or a conda prefix; with --image, a folder in the image
    #[arg(long, value_name = "DIR")]
    prefix: Option<String>,
    /// An image of the local engine or of a registry, a saved archive or an OCI layout
    #[arg(long, value_name = "REF")]
    image: Option<String>,
    #[command(flatten)]
    planning: Planning,
    /// How far to prove it: collection, then a sample of up to 100 tests, or all of them
    #[arg(long, default_value = "smoke", value_parser = one_of::<Depth>(Depth::WORDS))]
    probe: Depth,
    /// The data set's revision, for the report on rows
    #[arg(long, value_name = "TEXT")]
    revision: Option<String>,
    /// Take the images that this digest snapshot pins the tags to
    #[arg(long, value_name = "FILE")]
    snapshot: Option<PathBuf>,
    /// Where to write one result a row as it finishes; the rows that it already has are kept
    #[arg(long, value_name = "FILE", conflicts_with_all = ["prefix", "image"])]
    out: Option<PathBuf>,
    #[command(flatten)]
    row_timeout: RowTimeout,
}

#[derive(Serialize, JsonSchema)]
pub struct Rate {
    pins: Pins,
    total: usize,
    /// The rows whose tests collect and run.
    stand_up: usize,
    stand_up_rate: f64,
    /// Those of them whose interpreter and packages fit the commit too.
    ready: usize,
    rows: Vec<Line>,
}

#[derive(Serialize, JsonSchema)]
pub struct Line {
    instance_id: String,
    #[serde(flatten)]
    outcome: Outcome,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
enum Outcome {
    Checked(Box<Checked>),
    Unchecked { status: Status, reason: String },
}

impl Check {
    pub fn run(self, global: &Global) -> Result<u8> {
        let engine = global.engine()?;
        let snapshot = self.snapshot.as_deref().map(Snapshot::read).transpose()?;
        if self.prefix.is_none() && self.image.is_none() && Path::new(&self.repo).is_file() {
            let rate = self.rate(global, &engine, snapshot.as_ref())?;
            output::print(global, &rate, Rate::render)?;
            return Ok(verdict(rate.ready == rate.total));
        }
        let foreign = foreign(self.image.as_deref(), self.prefix.as_deref(), snapshot.as_ref())?;
        let request = self.building().request(&self.repo, &self.commit);
        let checked = self.check(&engine, &request, &foreign, &Stages::new())?;
        output::print(global, &checked, render)?;
        Ok(verdict(checked.status == Status::Ready))
    }

    /// Nothing is built, so the flags that are about building do not apply.
    fn building(&self) -> Building {
        Building { planning: self.planning.clone(), probe: self.probe, no_ledger: false, fresh: false }
    }

    fn check(&self, engine: &Engine, request: &Request, foreign: &Foreign, shown: &dyn Progress) -> Result<Checked> {
        let engine = self.row_timeout.start(engine);
        let checked = engine.check(request, foreign, shown)?;
        if checked.status != Status::Ready {
            engine.in_time()?;
        }
        Ok(checked)
    }

    fn rate(&self, global: &Global, engine: &Engine, snapshot: Option<&Snapshot>) -> Result<Rate> {
        let (rows, building) = (rows::read(Path::new(&self.repo), &["image", "prefix"])?, self.building());
        let (scratch, pins) = (engine.store().scratch()?, Pins::new(self.revision.clone(), snapshot.map(Snapshot::id)));
        let out = self.out.clone().unwrap_or_else(|| scratch.path().join("checks.jsonl"));
        let pinned = pins.snapshot.as_ref().map(|id| format!(" --snapshot {id:.12}")).unwrap_or_default();
        let command = format!("check {}{pinned}", deciding_flags(global, &building));
        Batch::open(global, &command, &rows, &out)?.run(|row| {
            let columns = row.columns()?;
            let foreign = foreign(columns.word("image"), columns.word("prefix"), snapshot)?;
            let checked = self.check(engine, &building.for_row(row, None), &foreign, &Quiet)?;
            Ok(Line { instance_id: row.name(), outcome: Outcome::Checked(Box::new(checked)) })
        })?;

        let mut lines = batch::lines(&out)?;
        let line = |(row, number): (&Row, usize)| {
            let outcome = serde_json::from_value(lines.remove(&row.key).unwrap_or_default());
            let outcome = outcome.given(|| format!("read {}", out.display()), "remove it to start afresh")?;
            Ok(Line { instance_id: row.instance_id.clone().unwrap_or_else(|| format!("row {number}")), outcome })
        };
        let rows = rows.iter().zip(1..).map(line).collect::<Result<Vec<_>>>()?;
        let count = |holds: fn(&Checked) -> bool| {
            rows.iter().filter(|line| matches!(&line.outcome, Outcome::Checked(checked) if holds(checked))).count()
        };
        let (stand_up, ready) = (count(|it| it.stands_up), count(|it| it.status == Status::Ready));
        Ok(Rate { pins, total: rows.len(), stand_up, stand_up_rate: stand_up as f64 / rows.len() as f64, ready, rows })
    }
}

fn foreign(image: Option<&str>, prefix: Option<&str>, snapshot: Option<&Snapshot>) -> Result<Foreign> {
    let pinned = image.zip(snapshot).map(|(image, snapshot)| snapshot.pinned(image)).transpose()?;
    Foreign::named(pinned.as_deref().or(image), prefix)
        .ok_or_else(|| Error::input("there is no environment to check", WHICH))
}

impl Rate {
    fn render(&self) -> String {
        let [stand_up, ready] = [self.stand_up, self.ready].map(|exact| Tally { exact, total: self.total });
        format!("stand up  {stand_up}\nready     {ready}\n{}", self.pins)
    }
}

fn render(checked: &Checked) -> String {
    let Checked { status, prefix, commit, python, seconds, backend, .. } = checked;
    let mut lines = vec![format!("{status}: {prefix} at {commit:.10}, in {seconds:.1} s on {backend}")];
    let mut field = |name: &str, value: String| lines.push(format!("  {name:<9} {}", brief(&value, 160)));
    checked.reason.iter().for_each(|reason| field("why", reason.clone()));
    let fit = if checked.probes.interpreter { "fits the commit" } else { "is the wrong interpreter" };
    python.version.iter().for_each(|version| field("python", format!("{version} {fit}")));
    field("tests", summary::tests(&checked.tests, checked.probe));
    for newer in &checked.newer {
        field("newer", format!("{} {}, released {}", newer.name, newer.version, newer.released.date_naive()));
    }
    checked.failures.iter().take(5).for_each(|(test, why)| field("failed", format!("{test}: {why}")));
    checked.notes.iter().for_each(|note| field("note", note.clone()));
    lines.join("\n")
}
