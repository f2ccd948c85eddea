//! `check`, of one environment or of rows that each name one.

use std::path::{Path, PathBuf};

use clap::Args;
use envbuild_engine::{Checked, Choices, Engine, Foreign, Quiet, Request};
use envbuild_keys::{Pins, Snapshot, Tally};
use envbuild_model::record::{Depth, Status};
use envbuild_model::{Error, Result};
use envbuild_store::parallel;
use serde::Serialize;

use super::verdict;
use crate::flags::{Global, Planning, one_of};
use crate::output::brief;
use crate::progress::Stages;
use crate::rows::{self, Row};
use crate::{output, summary};

const EXAMPLES: &str = "\
Examples:
  envbuild check . HEAD~100 --prefix .venv
  envbuild check pallets/click 7.0 --image attempt:1
  envbuild check attempts.jsonl";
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
}

#[derive(Serialize)]
struct Rate {
    pins: Pins,
    total: usize,
    /// The rows whose tests collect and run.
    stand_up: usize,
    stand_up_rate: f64,
    /// Those of them whose interpreter and packages fit the commit too.
    ready: usize,
    rows: Vec<Line>,
}

#[derive(Serialize)]
struct Line {
    instance_id: String,
    #[serde(flatten)]
    outcome: Outcome,
}

#[derive(Serialize)]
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
            let rate = self.rate(&engine, snapshot.as_ref(), global.jobs.map_or_else(parallel::cores, usize::from))?;
            output::print(global, &rate, Rate::render)?;
            return Ok(verdict(rate.ready == rate.total));
        }
        let foreign = foreign(self.image.as_deref(), self.prefix.as_deref(), snapshot.as_ref())?;
        let checked = engine.check(&self.request(&self.repo, &self.commit), &foreign, &Stages::new())?;
        output::print(global, &checked, render)?;
        Ok(verdict(checked.status == Status::Ready))
    }

    fn request<'a>(&self, repo: &'a str, revision: &'a str) -> Request<'a> {
        Request { choices: self.planning.choices(), depth: self.probe, ..Request::new(repo, revision) }
    }

    fn check_row(&self, engine: &Engine, row: &Row, snapshot: Option<&Snapshot>) -> Result<Checked> {
        row.problem.clone().map_or(Ok(()), Err)?;
        let (columns, mut request) = (row.columns()?, self.request(&row.repo, &row.base_commit));
        let Choices { as_of, version, .. } = &mut request.choices;
        (*as_of, *version) = (as_of.or(row.as_of), version.take().or_else(|| row.version.clone()));
        engine.check(&request, &foreign(columns.word("image"), columns.word("prefix"), snapshot)?, &Quiet)
    }

    fn rate(&self, engine: &Engine, snapshot: Option<&Snapshot>, jobs: usize) -> Result<Rate> {
        let rows: Vec<_> = rows::read(Path::new(&self.repo), &["image", "prefix"])?.into_iter().zip(1..).collect();
        let rows = parallel::map_on(jobs, &rows, |(row, number)| {
            let instance_id = row.instance_id.clone().unwrap_or_else(|| format!("row {number}"));
            let outcome = match self.check_row(engine, row, snapshot) {
                Ok(checked) => Outcome::Checked(Box::new(checked)),
                Err(error) => Outcome::Unchecked { status: Status::Error, reason: error.cause },
            };
            let line = Line { instance_id, outcome };
            output::say(&line.render());
            Ok::<_, Error>(line)
        })?;
        let count = |holds: fn(&Checked) -> bool| {
            rows.iter().filter(|line| matches!(&line.outcome, Outcome::Checked(checked) if holds(checked))).count()
        };
        let (stand_up, ready) = (count(|it| it.stands_up), count(|it| it.status == Status::Ready));
        let pins = Pins::new(self.revision.clone(), snapshot.map(Snapshot::id));
        Ok(Rate { pins, total: rows.len(), stand_up, stand_up_rate: stand_up as f64 / rows.len() as f64, ready, rows })
    }
}

fn foreign(image: Option<&str>, prefix: Option<&str>, snapshot: Option<&Snapshot>) -> Result<Foreign> {
    match (image, prefix) {
        (Some(image), prefix) => {
            let reference = snapshot.map_or_else(|| Ok(image.to_owned()), |snapshot| snapshot.pinned(image))?;
            Ok(Foreign::Image { reference, prefix: prefix.map(str::to_owned) })
        }
        (None, Some(prefix)) => Ok(Foreign::Prefix(prefix.into())),
        (None, None) => Err(Error::input("there is no environment to check", WHICH)),
    }
}

impl Line {
    fn render(&self) -> String {
        let (status, reason) = match &self.outcome {
            Outcome::Checked(checked) => (checked.status, checked.reason.as_deref().unwrap_or_default()),
            Outcome::Unchecked { status, reason } => (*status, reason.as_str()),
        };
        format!("{status:<8}  {}  {}", self.instance_id, brief(reason, 120))
    }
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
