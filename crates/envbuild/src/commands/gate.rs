//! `gate`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Instant;

use clap::Args;
use envbuild_engine::{Engine, Foreign, Quiet, Request};
use envbuild_gate::{Disagreements, Lists, Prediction, Reports, Site, Task, Verdict, read_predictions, read_verdicts};
use envbuild_model::{Context, Error, Fault, Requirement, Result, key_of};
use serde_json::json;

use super::batch::deciding_flags;
use super::verdict;
use crate::batch::{Batch, ledger, seconds};
use crate::flags::{Building, Global, RowTimeout};
use crate::output::{self, brief};
use crate::rows::{self, Columns, Row};

const EXAMPLES: &str = "\
Examples:
  envbuild gate rows.jsonl --out gold.jsonl
  envbuild gate rows.jsonl --out home.jsonl --prefix .venv && envbuild compare gold.jsonl home.jsonl
  envbuild gate rows.jsonl --out graded.jsonl --predictions predictions.jsonl --reports logs/run_evaluation";
const COLUMNS: [&str; 9] = [
    "patch",
    "test_patch",
    "FAIL_TO_PASS",
    "PASS_TO_PASS",
    "PASS_TO_PASS_subset",
    "extra_wheels",
    "image",
    "prefix",
    "eval_script",
];

type Predictions = BTreeMap<String, Prediction>;

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Gate {
    /// JSON Lines, JSON, CSV or parquet with repo, base_commit, patch and test_patch
    rows: PathBuf,
    /// Where to write one result a line; the rows that it already has are kept
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Grade these patches in place of the rows' own
    #[arg(long, value_name = "FILE")]
    predictions: Option<PathBuf>,
    /// List disagreements with the official harness's summary, report.json or folder of reports
    #[arg(long, value_name = "PATH")]
    reports: Vec<PathBuf>,
    /// Run in this virtual environment or conda prefix; with --image, a folder in the image
    #[arg(long, value_name = "DIR")]
    prefix: Option<String>,
    /// Run in this image
    #[arg(long, value_name = "REF")]
    image: Option<String>,
    /// Take a row's `image` even where it is there for the official harness, beside an `eval_script`
    #[arg(long, conflicts_with_all = ["image", "prefix"])]
    row_images: bool,
    /// A wheel that is installed only with a patch that makes the project require it
    #[arg(long, value_name = "REQUIREMENT")]
    extra_wheel: Vec<Requirement>,
    /// Run every test, and not only the files of the test patch and of the listed tests
    #[arg(long)]
    whole_suite: bool,
    #[command(flatten)]
    building: Building,
    #[command(flatten)]
    row_timeout: RowTimeout,
}

impl Gate {
    pub fn run(self, global: &Global) -> Result<u8> {
        let mut rows = rows::read(&self.rows, &COLUMNS)?;
        let predictions = self.predictions.as_deref().map(read_predictions).transpose()?;
        predictions.iter().try_for_each(|predictions| keep_predicted(&mut rows, predictions))?;
        let reports = (!self.reports.is_empty()).then(|| Reports::read(&self.reports)).transpose()?;

        let engine = global.engine_for(&rows)?;
        let prediction = |row: &Row| predictions.as_ref()?.get(&name(row));
        let on_error = |row: &Row| {
            let mut fields = json!({"resolved": false, "fail_to_pass": [], "pass_to_pass": [], "unstable": []});
            prediction(row).into_iter().for_each(|prediction| fields["model_name_or_path"] = json!(prediction.model));
            fields
        };
        let mut batch = Batch::open(global, &self.spelled(global, predictions.as_ref()), &rows, &self.out)?;
        batch.on_error = &on_error;
        let frozen = (!self.building.no_ledger).then(|| ledger::beside(&self.out, batch.is_resumed(), engine.store()));
        let frozen = frozen.transpose()?;
        let mut summary = batch.run(|row| {
            let request = self.building.for_row(row, frozen.as_ref());
            self.judge(&self.row_timeout.start(&engine), &request, row, prediction(row))
        })?;

        let Some(reports) = reports else { return summary.close(global) };
        let verdicts: Vec<_> = read_verdicts(&self.out)?.into_values().collect();
        if !global.json {
            summary.close(global)?;
        }
        let official = reports.against(&verdicts);
        let (text, agrees) = (render(&official), official.agreed == verdicts.len());
        summary.official = Some(official);
        output::print(global, &summary, |_| text)?;
        Ok(verdict(agrees && verdicts.iter().all(|line| line.resolved)))
    }

    /// The command with all that bears on a row's answer.
    fn spelled(&self, global: &Global, predictions: Option<&Predictions>) -> String {
        let mut words = vec![format!("gate {}", deciding_flags(global, &self.building))];
        words.extend(predictions.map(|predictions| format!("--predictions {:.12}", key_of(predictions))));
        words.extend(self.image.iter().map(|image| format!("--image {image}")));
        words.extend(self.prefix.iter().map(|prefix| format!("--prefix {prefix}")));
        words.extend(self.row_images.then(|| "--row-images".to_owned()));
        words.extend(self.whole_suite.then(|| "--whole-suite".to_owned()));
        words.extend(self.extra_wheel.iter().map(|wheel| format!("--extra-wheel {wheel}")));
        words.join(" ")
    }

    fn judge(&self, engine: &Engine, request: &Request, row: &Row, prediction: Option<&Prediction>) -> Result<Verdict> {
        let (start, columns) = (Instant::now(), row.columns()?);
        let site = match self.foreign(&columns) {
            Some(foreign) => Site::borrow(engine, request, &foreign, &Quiet),
            None => Site::build(engine, request, &Quiet),
        };
        let line = match (site, prediction) {
            (Err(error), _) if error.fault == Fault::Build => {
                Verdict::without_environment(&name(row), prediction, error)
            }
            (Err(error), _) => return Err(error),
            (Ok(site), None) => site.gate(&self.task(row, &columns)?),
            (Ok(site), Some(prediction)) => site.grade(&self.task(row, &columns)?, prediction),
        };
        if !line.resolved {
            engine.in_time()?;
        }
        if !line.flags.is_empty() {
            output::say(&format!("flagged: {} touches {}", line.instance_id, line.flags.join(", ")));
        }
        Verdict { seconds: seconds(start.elapsed()), ..line }.settled()
    }

    /// The flags' environment, else the row's.
    fn foreign(&self, columns: &Columns) -> Option<Foreign> {
        let image = columns.word("image").filter(|_| self.row_images || columns.word("eval_script").is_none());
        let flagged = Foreign::named(self.image.as_deref(), self.prefix.as_deref());
        flagged.or_else(|| Foreign::named(image, columns.word("prefix")))
    }

    fn task(&self, row: &Row, columns: &Columns) -> Result<Task> {
        let text = |name| columns.text(name).unwrap_or_default().to_owned();
        let mut extra_wheels = self.extra_wheel.clone();
        for wheel in columns.list("extra_wheels")? {
            extra_wheels.push(wheel.parse().given(|| "read `extra_wheels`", "list requirements, such as `appdirs<2`")?);
        }
        Ok(Task {
            instance_id: name(row),
            patch: text("patch"),
            test_patch: text("test_patch"),
            lists: lists(columns)?,
            extra_wheels,
            whole_suite: self.whole_suite,
        })
    }
}

/// The tests that a row lists.
pub fn lists(columns: &Columns) -> Result<Lists> {
    let pass_to_pass = [columns.list("PASS_TO_PASS")?, columns.list("PASS_TO_PASS_subset")?].concat();
    Ok(Lists::new(columns.list("FAIL_TO_PASS")?, pass_to_pass))
}

fn name(row: &Row) -> String {
    let subject = || format!("{}@{}", envbuild_checkout::redact(&row.repo), row.base_commit);
    row.instance_id.clone().unwrap_or_else(subject)
}

/// Leaves out the rows that have no prediction, as the official harness does.
fn keep_predicted(rows: &mut Vec<Row>, predictions: &Predictions) -> Result<()> {
    let total = rows.len();
    rows.retain(|row| predictions.contains_key(&name(row)));
    if rows.is_empty() {
        return Err(Error::input("no prediction is for any of these rows", "check `instance_id` in both files"));
    }
    let counts = [
        (total - rows.len(), "rows without a prediction"),
        (predictions.len().saturating_sub(rows.len()), "predictions without a row"),
    ];
    for (count, what) in counts.into_iter().filter(|(count, _)| *count > 0) {
        output::say(&format!("{what}, which are left out: {count}"));
    }
    Ok(())
}

fn render(found: &Disagreements) -> String {
    let mut lines = vec![format!("The official harness agrees on {}.", found.agreed)];
    let groups = [
        ("Resolved only here", &found.only_here),
        ("Resolved only by the official harness", &found.only_official),
        ("Faults of the environment here", &found.faults_here),
        ("Faults of the official run", &found.faults_official),
    ];
    for (heading, group) in groups.into_iter().filter(|(_, group)| !group.is_empty()) {
        lines.push(format!("{heading}:"));
        lines.extend(group.iter().map(|one| format!("  {}  {}", one.instance_id, brief(&one.reason, 160))));
    }
    if !found.unreported.is_empty() {
        lines.push(format!("Not in its reports: {}", brief(&found.unreported.join(", "), 200)));
    }
    lines.join("\n")
}
