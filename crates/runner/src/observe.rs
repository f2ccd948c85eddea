//! Reads the events that the harness streamed. The tests could write to that file, so none of it is trusted.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::{File, OpenOptions};
use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use envbuild_model::outcome::{CollectError, Outcome, TestResult, TestRun};
use envbuild_model::{Name, text};
use serde::Deserialize;

use crate::classify::{Kind, classify};
use crate::installed::{self, Conflict, Distribution};
use crate::request::EVENTS;
use crate::traceback::clip;

const MAX_EVENT_BYTES: u64 = 1 << 20;
const MAX_FILE_BYTES: u64 = 512 << 20;
const LOG_LINES: usize = 80;

/// What one run of the harness saw. Without `inspect`, only `run` and `log` are filled.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Observed {
    pub interpreter: Option<Interpreter>,
    /// Every Python distribution, with its version as its metadata spells it.
    pub installed: BTreeMap<Name, String>,
    /// The distributions among `installed` that are installed from the checkout.
    pub projects: Vec<Name>,
    pub conflicts: Vec<Conflict>,
    /// A line for each distribution that is installed in two versions.
    pub doubled: Vec<String>,
    pub imports: Vec<Import>,
    pub run: TestRun,
    pub notes: Vec<String>,
    /// The end of the run's output.
    pub log: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Interpreter {
    /// Such as `3.7.12`.
    pub version: String,
    pub prefix: String,
}

/// A module of the project, compiled or not.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Import {
    pub module: String,
    /// Why it does not import from the checkout, if it does not.
    pub error: Option<String>,
}

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
enum Event {
    Interpreter(Interpreter),
    Distribution(Distribution),
    /// The modules whose imports will follow.
    Modules {
        names: Vec<String>,
    },
    Import(Import),
    Collected {
        tests: usize,
        files: usize,
    },
    CollectError(CollectError),
    SkippedFile {
        id: String,
        reason: String,
    },
    Start {
        id: String,
        aliases: Vec<String>,
    },
    Result(TestResult),
    /// The test whose result comes next asked for a host on the internet.
    LookedUp {
        id: String,
    },
    Unknown {
        id: String,
    },
    OverBudget {
        tests: usize,
    },
    Note {
        text: String,
    },
    Unfinished {
        reason: String,
    },
    Finished,
}

/// Reads what the harness left in `dir_out`; `log` is its output. A run that was killed keeps what it had seen.
pub fn observe(dir_out: &Path, log: &str) -> Observed {
    match open_regular(&dir_out.join(EVENTS)) {
        Some(file) => from_events(file, log),
        None => from_events(&[][..], log),
    }
}

fn open_regular(path: &Path) -> Option<File> {
    let file = OpenOptions::new().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path).ok()?;
    file.metadata().ok()?.is_file().then_some(file)
}

pub(crate) fn from_events(events: impl Read, log: &str) -> Observed {
    let mut events = BufReader::new(events.take(MAX_FILE_BYTES));
    let (mut reader, mut line) = (Reader::default(), Vec::new());
    while events.by_ref().take(MAX_EVENT_BYTES).read_until(b'\n', &mut line).is_ok_and(|read| read > 0) {
        if let Ok(event) = serde_json::from_slice(&line) {
            reader.take(event);
        }
        line.clear();
    }
    reader.finish(log)
}

#[derive(Default)]
struct Reader {
    observed: Observed,
    distributions: Vec<Distribution>,
    imports: BTreeMap<String, Option<String>>,
    /// The test that started and has no result yet, with its aliases.
    running: Option<(String, Vec<String>)>,
    positions: HashMap<String, usize>,
    uncollected: HashSet<String>,
    looked_up: Option<String>,
    finished: bool,
}

impl Reader {
    fn take(&mut self, event: Event) {
        let run = &mut self.observed.run;
        match event {
            Event::Interpreter(interpreter) => self.observed.interpreter = Some(interpreter),
            Event::Distribution(distribution) => self.distributions.push(distribution),
            Event::Modules { names } => {
                for name in names {
                    self.imports.entry(name).or_insert_with(|| Some("the run ended before it was imported".into()));
                }
            }
            Event::Import(Import { module, error }) => drop(self.imports.insert(module, error.as_deref().map(clip))),
            Event::Collected { tests, files } => {
                run.collected = run.collected.saturating_add(tests);
                run.files = run.files.saturating_add(files);
            }
            // With doctests on, pytest imports a file twice.
            Event::CollectError(error) if !self.uncollected.insert(error.id.clone()) => {}
            Event::CollectError(CollectError { id, message }) => match classify(&message) {
                Kind::Network => self.record(failure(id, Vec::new(), message)),
                _ => run.errors.push(CollectError { id, message: clip(&message) }),
            },
            Event::SkippedFile { id, reason } => drop(run.skipped_files.insert(id, clip(&reason))),
            Event::Start { id, aliases } => self.running = Some((id, aliases)),
            Event::Result(result) => {
                self.running = None;
                self.record(result);
            }
            Event::LookedUp { id } => self.looked_up = Some(id),
            Event::Unknown { id } => run.unknown.push(id),
            Event::OverBudget { tests } => run.over_budget = run.over_budget.saturating_add(tests),
            Event::Note { text } => self.observed.notes.push(clip(&text)),
            Event::Unfinished { reason } => drop(run.unfinished.get_or_insert(clip(&reason))),
            Event::Finished => self.finished = true,
        }
    }

    /// Keeps one result an id. Where a suite holds a test twice, its worse result counts.
    fn record(&mut self, mut result: TestResult) {
        let looked_up = self.looked_up.take().is_some_and(|id| id == result.id);
        let is_network = |kind| kind == Kind::Network || (kind == Kind::Plain && looked_up);
        if matches!(result.outcome, Outcome::Failed | Outcome::Errored) && is_network(classify(&result.message)) {
            result.outcome = Outcome::Network;
        }
        result.message = clip(&result.message);
        let results = &mut self.observed.run.results;
        let position = *self.positions.entry(result.id.clone()).or_insert(results.len());
        match results.get_mut(position) {
            None => results.push(result),
            Some(earlier) if severity(result.outcome) > severity(earlier.outcome) => *earlier = result,
            Some(_) => {}
        }
    }

    fn finish(mut self, log: &str) -> Observed {
        if !self.finished || self.observed.run.unfinished.is_some() {
            let stated = self.observed.run.unfinished.take();
            let mut reason = stated.unwrap_or_else(|| "the runner ended without a summary".into());
            if let Some((id, aliases)) = self.running.take() {
                reason = format!("{reason}, during {id}");
                self.record(failure(id, aliases, reason.clone()));
            }
            self.observed.run.unfinished = Some(reason);
        }
        let mut observed = self.observed;
        let python = observed.interpreter.as_ref().and_then(|interpreter| interpreter.version.parse().ok());
        observed.doubled = installed::doubled(&self.distributions);
        let by_name = installed::by_name(self.distributions);
        observed.conflicts = python.map(|python| installed::conflicts(&by_name, python)).unwrap_or_default();
        observed.projects = by_name.iter().filter(|(_, found)| found.local).map(|(name, _)| name.clone()).collect();
        observed.installed = by_name.into_iter().map(|(name, found)| (name, found.version)).collect();
        observed.imports = self.imports.into_iter().map(|(module, error)| Import { module, error }).collect();
        observed.log = clip(&text::tail(log, LOG_LINES));
        observed
    }
}

fn failure(id: String, aliases: Vec<String>, message: String) -> TestResult {
    TestResult { id, aliases, outcome: Outcome::Errored, seconds: 0.0, message }
}

fn severity(outcome: Outcome) -> u8 {
    match outcome {
        Outcome::Skipped => 0,
        Outcome::Passed => 1,
        Outcome::Network => 2,
        Outcome::Errored => 3,
        Outcome::Failed => 4,
    }
}
