//! What is left to try at each stage when no rule knows the log.

use chrono::{Months, TimeZone, Utc};
use envbuild_model::evidence::Install;
use envbuild_model::plan::Runner;
use envbuild_model::record::Cause;
use envbuild_model::repair::{Edit, NO_TESTS, ONLY_A_CORNER, Stage};
use envbuild_model::{Name, Origin, Requirement};
use envbuild_plan::knowledge::released;

use super::resolve::{drop_optional, drop_unused, involved};
use super::{interpreter, versions};
use crate::apply::native_name;
use crate::log::leading;
use crate::{Attempt, verdict};

/// The months after which a later release of a dependency is looked for.
const STEPS_FORWARD: [u32; 2] = [6, 24];
/// How long it takes until most projects have wheels for an interpreter.
const SETTLING: Months = Months::new(15);
/// By the start of this year, wheels for Linux were common.
const YEAR_OF_WHEELS: i32 = 2017;
/// Words of a failure that another interpreter would meet in the same way.
const SAME_EVERYWHERE: [&str; 10] = [
    ONLY_A_CORNER,
    "a missing program",
    "No module named",
    "SKIPPED [",
    "not found",
    "No such file",
    "Connection refused",
    "shared object file",
    // Tables of leap seconds run out.
    "dubious year",
    "is expired",
];

type Named = (&'static str, Option<Edit>);

/// Edits, each with the name of its rule.
pub(crate) fn edits(attempt: &Attempt) -> Vec<(&'static str, Edit)> {
    let mut edits = match &attempt.failure.stage {
        Stage::Interpreter => vec![("unknown-native-package", drop_native(attempt))],
        Stage::Dependency(chain) => chain.first().map(|pin| dependency(attempt, pin)).unwrap_or_default(),
        Stage::Build(_) => vec![("pure-project", unbuilt(attempt))],
        Stage::Collect | Stage::Run if is_runner_at_fault(attempt) => vec![("other-runner", other_tests(attempt))],
        _ => Vec::new(),
    };
    if interpreter_could_matter(attempt) {
        edits.push(("next-interpreter", interpreter::next(attempt, |_| true)));
    }
    edits.into_iter().filter_map(|(rule, edit)| Some((rule, edit?))).collect()
}

/// What the project's CI goes on without is not worth a compiler's hour, or another interpreter.
pub(crate) fn dispense(attempt: &Attempt) -> Option<Edit> {
    let is_dispensable = |name: &Name| attempt.evidence.jobs.iter().any(|job| job.dispensable.contains(name));
    let asked: Vec<Name> = involved(attempt).into_iter().filter(|name| !attempt.roots(name).is_empty()).collect();
    (attempt.is_build() && asked.iter().all(is_dispensable)).then(|| drop_optional(attempt, asked))?
}

pub(super) fn other_tests(attempt: &Attempt) -> Option<Edit> {
    let others = attempt.plan.other_tests.iter().map(|other| &other.value);
    let mut edits = others.filter(|tests| **tests != attempt.plan.setup.tests).cloned().map(Edit::Tests);
    edits.find(|edit| attempt.edits().all(|done| done != edit))
}

/// Only where no test ran, since another runner that merely finds fewer tests would hide a true failure.
fn is_runner_at_fault(attempt: &Attempt) -> bool {
    let summary = &attempt.failure.summary;
    let is_lost = |target: &String| target.contains('.') && summary.contains(&format!("No module named '{target}'"));
    summary.starts_with(NO_TESTS)
        || attempt.plan.setup.tests.targets.iter().any(is_lost)
        || summary.starts_with(ONLY_A_CORNER)
        || attempt.failure.stage == Stage::Collect
            && !summary.contains("did not collect")
            && !is_same_everywhere(attempt)
}

fn is_same_everywhere(attempt: &Attempt) -> bool {
    SAME_EVERYWHERE.iter().any(|words| attempt.failure.summary.contains(words))
}

fn interpreter_could_matter(attempt: &Attempt) -> bool {
    match verdict(attempt).0 {
        Cause::Interpreter | Cause::Conflict | Cause::DependencyBuild | Cause::ProjectBuild | Cause::BrokenCommit => {
            attempt.failure.stage != Stage::Installed && !attempt.failure.summary.contains("Debian")
        }
        Cause::Import | Cause::Collect | Cause::Run => {
            !is_same_everywhere(attempt) && !leading(&attempt.failure.log).starts_with("SKIPPED [")
        }
        // A project's own script may find its tests under one of CI's cells and not under another.
        Cause::NoTests => attempt.plan.setup.tests.runner == Runner::Script,
        _ => false,
    }
}

fn drop_native(attempt: &Attempt) -> Option<Edit> {
    let is_separator = |c: char| !c.is_ascii_alphanumeric() && !"-_+.".contains(c);
    let words = || attempt.failure.log.split(is_separator).map(|word| word.trim_end_matches('.'));
    let packages = &attempt.plan.packages;
    // Undoing a repair would only lead back to where the search has been.
    let planned =
        packages.system.iter().chain(&packages.conda).filter(|spec| !matches!(spec.origin, Origin::Repair(_)));
    let native = planned.map(|spec| native_name(&spec.value));
    let named: Vec<Name> = native.filter(|name| words().any(|word| word == *name)).map(Name::new).collect();
    (!named.is_empty()).then_some(Edit::Drop(named))
}

/// Compiled parts cannot be left out: the project would import, and test something else.
fn unbuilt(attempt: &Attempt) -> Option<Edit> {
    let project = attempt.project().filter(|project| project.build.as_ref().is_some_and(|build| !build.native))?;
    Some(Edit::Unbuilt { dir: project.dir.clone() })
}

/// That release or the last before it from conda-forge, if the project itself took that distribution from conda.
fn from_conda(attempt: &Attempt, pin: &Requirement) -> Option<Edit> {
    let evidence = attempt.evidence;
    let files = evidence.conda_files.values().map(|file| &file.installs);
    let installs = files.chain(evidence.jobs.iter().map(|job| &job.installs)).flatten();
    let mut names = installs.filter_map(|install| match &install.value {
        Install::Conda(spec) => spec.rsplit("::").next().map(native_name),
        _ => None,
    });
    let name = names.find(|name| Name::new(name) == *pin.name())?;
    Some(Edit::Conda(vec![format!("{name}<={}", pin.specifiers().pinned()?)]))
}

fn dependency(attempt: &Attempt, pin: &Requirement) -> Vec<Named> {
    let (name, as_of, chain) = (pin.name(), attempt.plan.as_of, involved(attempt));
    let is_needed = chain.iter().any(|link| !attempt.roots(link).is_empty() && !attempt.is_optional(link));
    let is_used = chain.iter().any(|link| !attempt.is_own(link) && attempt.is_imported(link));
    let is_pinned = versions::is_pinned(attempt, name);
    let came_out = released(attempt.python()).unwrap_or(as_of);
    let is_young = came_out.checked_add_months(SETTLING).is_some_and(|settled| as_of < settled);
    let is_held = is_pinned || attempt.plan.packages.pins.iter().any(|locked| locked.value.name() == name);

    let mut edits = vec![
        ("optional-dependency", drop_unused(attempt, chain.clone()).filter(|_| !is_needed && !is_used)),
        ("conda-package", from_conda(attempt, pin)),
        ("interpreter-with-wheels", interpreter::older(attempt).filter(|_| is_held || is_young)),
    ];
    if is_pinned {
        let later = pin.specifiers().pinned().and_then(|version| format!("{name}>{version}").parse().ok());
        edits.push(("later-release", later.map(Edit::Override)));
    } else {
        let later = STEPS_FORWARD.map(|months| versions::forward(attempt, name, as_of.max(came_out), months));
        let with_wheels = Utc.with_ymd_and_hms(YEAR_OF_WHEELS, 1, 1, 0, 0, 0).single();
        let with_wheels = with_wheels.and_then(|date| versions::forward(attempt, name, date, 0));
        edits.extend(later.into_iter().chain([with_wheels]).map(|edit| ("later-release", edit)));
    }
    edits.push(("optional-dependency", drop_optional(attempt, chain).filter(|_| !is_needed)));
    edits
}
