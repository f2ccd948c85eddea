//! Why an environment is not ready, once no repair is left.

use std::sync::LazyLock;

use envbuild_model::record::Cause;
use envbuild_model::repair::{Failure, NO_TESTS, Stage};
use envbuild_model::words::Words;
use regex::Regex;
use serde::Deserialize;

use crate::Attempt;
use crate::log::{Frame, Place, leading, pattern, printable};
use crate::rules::stage_word;
use crate::tables::load;

#[derive(Deserialize)]
pub(crate) struct Row {
    pub cause: Cause,
    pub stages: Words,
    pattern: String,
    #[cfg(test)]
    pub example: String,
}

pub(crate) static ROWS: LazyLock<Vec<Row>> = LazyLock::new(|| {
    #[derive(Deserialize)]
    struct File {
        verdict: Vec<Row>,
    }
    load::<File>(include_str!("../data/verdicts.toml")).verdict
});

static ADDRESS: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?:https?|ftp|git)://[^\s'"<>)]*[\w/]"#));
static OWN_MISTAKE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:E +)?(?:Syntax|Indentation|Tab|Name)Error: "));
/// The complaints in a build's log, most telling first.
static COMPLAINTS: LazyLock<[Regex; 3]> =
    LazyLock::new(|| [r":\d+: (?:fatal )?error: ", r"^ *[\w.]*(?:Error|Exception): ", r"(?i)\berror\b"].map(pattern));
/// Counts, versions, addresses in memory and temporary names.
static VARYING: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b\d+ (?:file|test)s?|\b\d[\w.+]*|/tmp/\S+"));

/// The kind of reason, and one sentence for a person.
pub fn verdict(attempt: &Attempt) -> (Cause, String) {
    let failure = attempt.failure;
    let summary = printable(&failure.summary);
    let text = format!("{}\n{}", leading(&failure.log), failure.summary);
    let mut rows = ROWS.iter().filter(|row| row.stages.has(stage_word(&failure.stage)));
    let known = rows.find_map(|row| Some((row.cause, pattern(&row.pattern).find(&text)?.start())));
    if let Some((cause, at)) = known.or_else(|| Some((Cause::BrokenCommit, own_mistake(&failure.stage, &text)?))) {
        let address = (cause == Cause::NeedsInternet).then(|| address(&text, at)).flatten();
        let what = address.map_or(String::new(), |address| format!(" for {}", printable(address)));
        return (cause, format!("{cause}{what}: {}", Place { log: &text, at }.line()));
    }
    let cause = match failure.stage {
        Stage::Interpreter => Cause::Interpreter,
        Stage::Resolve(_) | Stage::Installed => Cause::Conflict,
        Stage::Dependency(_) => Cause::DependencyBuild,
        Stage::Build(_) => Cause::ProjectBuild,
        Stage::Import => Cause::Import,
        Stage::Collect if summary.starts_with(NO_TESTS) => Cause::NoTests,
        Stage::Collect => Cause::Collect,
        Stage::Run => Cause::Run,
    };
    (cause, summary)
}

/// Equal when two commits fail in the same way.
pub fn signature(failure: &Failure) -> String {
    let subject = match &failure.stage {
        Stage::Interpreter => "interpreter".to_owned(),
        Stage::Resolve(names) => format!("resolve {}", names.first().map_or("", |name| name.as_str())),
        Stage::Dependency(chain) => format!("dependency {}", chain.first().map_or("", |pin| pin.name().as_str())),
        Stage::Build(dir) => format!("build {dir}"),
        Stage::Installed => "installed".to_owned(),
        Stage::Import => "import".to_owned(),
        Stage::Collect => "collect".to_owned(),
        Stage::Run => "run".to_owned(),
    };
    let line = complaint(failure).unwrap_or_else(|| printable(&failure.summary));
    format!("{}: {}", subject.trim_end(), VARYING.replace_all(&line, "#"))
}

/// The line that says why a build failed.
fn complaint(failure: &Failure) -> Option<String> {
    let log = Some(failure.log.as_str()).filter(|_| matches!(failure.stage, Stage::Dependency(_) | Stage::Build(_)))?;
    let last = COMPLAINTS.iter().find_map(|complaint| complaint.find_iter(log).last())?;
    Some(Place { log, at: last.start() }.line())
}

/// Where the checkout's own code is not valid Python, so that nothing imports or collects.
fn own_mistake(stage: &Stage, log: &str) -> Option<usize> {
    let at = OWN_MISTAKE.find(log).filter(|_| matches!(stage, Stage::Import | Stage::Collect))?.start();
    matches!(Place { log, at }.frames().next()?, Frame::Checkout(_)).then_some(at)
}

/// The address that a build is noted to have asked for, or else the nearest to a place in a log.
fn address(log: &str, at: usize) -> Option<&str> {
    let at = log.rfind("this one asked for ").unwrap_or(at);
    ADDRESS.find_iter(log).min_by_key(|found| found.start().abs_diff(at)).map(|found| found.as_str())
}
