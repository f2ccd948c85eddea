//! The five probes.

use std::collections::BTreeMap;

use envbuild_model::Name;
use envbuild_model::outcome::{Outcome, TestRun};
use envbuild_model::record::{Counts, Depth, Probes};
use envbuild_model::repair::{Failure, NO_TESTS, ONLY_A_CORNER, Stage};

use crate::classify::Kind;
use crate::installed;
use crate::observe::Observed;
use crate::skips::{self, Wanted};
use crate::traceback::{headline, last_words};
use crate::trouble::{self, Trouble};

/// A run that reaches fewer than one in this many test files proves too little.
const CORNER: usize = 5;
/// Among fewer files, those that only look like tests weigh too much.
const FILES_TO_JUDGE: usize = 10;

/// What the environment ought to be.
#[derive(Clone, Debug)]
pub struct Expected {
    /// The interpreters that will do, each as `3.7.12` or as `3.7` for any patch release.
    pub python: Vec<String>,
    /// Where the interpreter must stand, if that was planned.
    pub prefix: Option<String>,
    /// The locked distributions with their versions. Without a lock, only consistency is checked.
    pub packages: Option<BTreeMap<Name, String>>,
    /// The checkout's own distributions, which no lock lists.
    pub projects: Vec<Name>,
    /// Distributions whose version was forced on purpose. Conflicts over them are reported and fail no probe.
    pub overridden: Vec<Name>,
    pub depth: Depth,
    /// The distributions that the project's CI installed, for the rule on skips.
    pub ci_installed: Vec<Name>,
    /// How many files look like tests, or 0 where the suite's extent is given and not judged.
    pub test_files: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Judgement {
    pub probes: Probes,
    pub counts: Counts,
    /// Why the earliest failing probe fails. `None` exactly when every probe holds.
    pub failure: Option<Failure>,
    /// The tests that failed and the files that did not collect, each with one line of why.
    pub failures: BTreeMap<String, String>,
    /// How many tests, or whole files, skipped for each reason.
    pub skips: BTreeMap<String, usize>,
    /// The conflicts over `overridden` distributions.
    pub excused: Vec<String>,
    /// What a user should know, though it fails no probe.
    pub notes: Vec<String>,
}

pub fn counts(run: &TestRun) -> Counts {
    let count = |outcome| run.results.iter().filter(|result| result.outcome == outcome).count();
    Counts {
        collected: run.collected,
        errors: run.errors.len(),
        passed: count(Outcome::Passed),
        failed: count(Outcome::Failed) + count(Outcome::Errored),
        skipped: count(Outcome::Skipped),
        network: count(Outcome::Network),
    }
}

/// Judges a run that was made with `inspect`.
pub fn judge(expected: &Expected, observed: &Observed) -> Judgement {
    let run = &observed.run;
    let errors: Vec<_> = run.errors.iter().map(|error| Trouble::new(&error.id, &error.message)).collect();
    let failed = troubles(run, &[Outcome::Failed, Outcome::Errored]);
    let (excused, conflicts): (Vec<_>, Vec<_>) =
        observed.conflicts.iter().partition(|conflict| expected.overridden.contains(conflict.requirement.name()));

    let interpreter = interpreter(expected, observed);
    let dependencies = dependencies(expected, observed, conflicts.iter().map(ToString::to_string).collect());
    let project = project(observed);
    let collects = collects(expected, observed, &errors);
    let runs = (expected.depth != Depth::Collect).then(|| runs(expected, observed, &failed));
    // A harness that never started has observed nothing, which proves nothing.
    let inspected = observed.interpreter.is_some();
    Judgement {
        probes: Probes {
            interpreter: interpreter.is_none(),
            dependencies: inspected && dependencies.is_none(),
            project: inspected && project.is_none(),
            collects: collects.is_none(),
            runs: runs.as_ref().map(Option::is_none),
        },
        counts: counts(run),
        failure: interpreter.or(dependencies).or(project).or(collects).or(runs.flatten()),
        failures: errors.iter().chain(&failed).map(|trouble| (trouble.id.to_owned(), trouble.line())).collect(),
        skips: skips::by_reason(run),
        excused: excused.iter().map(ToString::to_string).collect(),
        notes: notes(observed, &failed),
    }
}

fn troubles<'a>(run: &'a TestRun, outcomes: &[Outcome]) -> Vec<Trouble<'a>> {
    let results = run.results.iter().filter(|result| outcomes.contains(&result.outcome));
    results.map(|result| Trouble::new(&result.id, &result.message)).collect()
}

fn interpreter(expected: &Expected, observed: &Observed) -> Option<Failure> {
    let summary = match (&observed.interpreter, &expected.prefix) {
        (None, _) => format!("python does not start: {}", last_words(&observed.log)),
        (Some(found), _) if !expected.python.iter().any(|version| is_release_of(&found.version, version)) => {
            format!("python is {}, not {}", found.version, expected.python.join(" or "))
        }
        (Some(found), Some(prefix)) if found.prefix != *prefix => {
            format!("python stands in {}, not in {prefix}", found.prefix)
        }
        _ => return None,
    };
    Some(Failure { stage: Stage::Interpreter, log: format!("{summary}\n{}", observed.log), summary })
}

/// Whether `3.7.12` is `3.7`, `3.7.12` or `3.7.12rc1`.
fn is_release_of(found: &str, wanted: &str) -> bool {
    let wanted = wanted.split(char::is_alphabetic).next().unwrap_or_default();
    found.strip_prefix(wanted).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

fn dependencies(expected: &Expected, observed: &Observed, mut problems: Vec<String>) -> Option<Failure> {
    if let Some(locked) = &expected.packages {
        let projects: Vec<_> = expected.projects.iter().chain(&observed.projects).collect();
        problems.extend(installed::differences(locked, &observed.installed, &projects));
        problems.extend(observed.doubled.iter().cloned());
    }
    Some(Failure { stage: Stage::Installed, summary: problems.first()?.clone(), log: problems.join("\n") })
}

fn project(observed: &Observed) -> Option<Failure> {
    let broken =
        observed.imports.iter().filter_map(|import| Some(Trouble::new(&import.module, import.error.as_ref()?)));
    let broken: Vec<_> = broken.collect();
    let (first, _) = *trouble::distinct(&broken).first()?;
    let summary = format!("{} does not import: {}", first.id, first.headline);
    Some(Failure { stage: Stage::Import, summary, log: trouble::log(&broken) })
}

fn collects(expected: &Expected, observed: &Observed, errors: &[Trouble]) -> Option<Failure> {
    let run = &observed.run;
    let unfinished = run.unfinished.as_ref().filter(|_| run.collected == 0 || expected.depth == Depth::Collect);
    let seen = run.files + run.skipped_files.len();
    let mut log = trouble::log(errors);
    let summary = if let Some((first, _)) = trouble::distinct(errors).first() {
        format!("{} did not collect: {}", quantity(errors.len(), "file"), first.headline)
    } else if let Some(reason) = unfinished {
        match reason.contains('\n') {
            true => format!("the runner stopped: {}", headline(reason)),
            false => format!("{}: {}", headline(reason), last_words(&observed.log)),
        }
    } else if run.collected == 0 {
        log += &trouble::log(&troubles(run, &[Outcome::Network]));
        log += &skip_lines(run, |_| true);
        NO_TESTS.into()
    } else if expected.test_files >= FILES_TO_JUDGE && seen * CORNER < expected.test_files {
        format!("{ONLY_A_CORNER}: {seen} of {} test files", expected.test_files)
    } else {
        return None;
    };
    if unfinished.is_some() || errors.is_empty() {
        log += &format!("{}\n{}", unfinished.unwrap_or(&summary), observed.log);
    }
    Some(Failure { stage: Stage::Collect, summary, log })
}

fn runs(expected: &Expected, observed: &Observed, failed: &[Trouble]) -> Option<Failure> {
    let run = &observed.run;
    let (counts, total) = (counts(run), run.results.len());
    let wanted = Wanted::new(&expected.ci_installed, &observed.installed);
    let skipping = wanted.share(run);
    let worst = trouble::distinct(failed).first().map(|(trouble, _)| *trouble);

    let mut log = trouble::log(failed);
    if counts.passed == 0 {
        log += &trouble::log(&troubles(run, &[Outcome::Network]));
    }
    if counts.passed == 0 || skipping > 0.25 {
        log += &skip_lines(run, |reason| counts.passed == 0 || wanted.is_named_by(reason));
    }
    if let Some(reason) = &run.unfinished {
        log += &format!("{reason}\n{}", observed.log);
    }
    let summary = match (worst, &run.unfinished) {
        (Some(worst), _) if worst.kind.is_environment() => {
            let alike = failed.iter().filter(|trouble| trouble.kind == worst.kind).count();
            format!("{} failed on {}: {}", quantity(alike, "test"), worst.kind, worst.headline)
        }
        (_, Some(reason)) => headline(reason),
        (Some(worst), _) if counts.passed == 0 || counts.failed > (total / 5).max(3) => {
            format!("{} of {} failed: {}", counts.failed, quantity(total, "test"), worst.line())
        }
        _ if counts.passed == 0 => {
            format!("no test passed: {} skipped, {} needed the internet", counts.skipped, counts.network)
        }
        _ if skipping > 0.25 => {
            format!("{:.0}% of the tests skip for want of what the project's CI installed", skipping * 100.0)
        }
        _ => return None,
    };
    Some(Failure { stage: Stage::Run, summary, log })
}

/// The commonest reasons for skips, in the form of pytest's summary.
fn skip_lines(run: &TestRun, keep: impl Fn(&str) -> bool) -> String {
    let mut reasons: Vec<_> = skips::by_reason(run).into_iter().filter(|(reason, _)| keep(reason)).collect();
    reasons.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    reasons.iter().take(50).map(|(reason, count)| format!("SKIPPED [{count}] {reason}\n")).collect()
}

fn notes(observed: &Observed, failed: &[Trouble]) -> Vec<String> {
    let mut notes = observed.notes.clone();
    if observed.run.over_budget > 0 {
        notes.push(format!("the time budget cut {} from the sample", quantity(observed.run.over_budget, "test")));
    }
    match failed.iter().filter(|trouble| trouble.kind == Kind::Certificate).count() {
        0 => {}
        expired => notes.push(format!("{} failed on {}", quantity(expired, "test"), Kind::Certificate)),
    }
    notes
}

fn quantity(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
