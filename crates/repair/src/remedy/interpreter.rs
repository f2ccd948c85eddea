//! Another interpreter.

use envbuild_model::repair::Edit;
use envbuild_model::{Minor, Specifiers};
use envbuild_plan::Options;
use envbuild_plan::knowledge::{can_build, pythons};

use crate::Attempt;
use crate::tables::MODULES;

/// How many interpreters are tried when nothing says which one would do.
const MAX_BLIND_TRIES: usize = 2;

pub(super) fn at_least(attempt: &Attempt, oldest: Minor) -> Option<Edit> {
    let fitting = untried(attempt).into_iter().filter(|&python| python >= oldest && attempt.python() < oldest);
    fitting.min_by_key(|python| (!attempt.plan.python.bracket.contains(python), *python)).map(Edit::Python)
}

pub(super) fn at_most(attempt: &Attempt, newest: Minor) -> Option<Edit> {
    let fitting = untried(attempt).into_iter().filter(|&python| python <= newest && attempt.python() > newest);
    fitting.max_by_key(|python| (attempt.plan.python.bracket.contains(python), *python)).map(Edit::Python)
}

/// The nearest one whose standard library has this dotted name.
pub(super) fn with_name(attempt: &Attempt, name: &str) -> Option<Edit> {
    let newer = MODULES.since(name).and_then(|oldest| at_least(attempt, oldest));
    newer.or_else(|| at_most(attempt, MODULES.until(name)?))
}

/// The plan's next alternative that `fits`.
pub(super) fn next(attempt: &Attempt, fits: impl Fn(Minor) -> bool) -> Option<Edit> {
    if tried(attempt).count() >= MAX_BLIND_TRIES {
        return None;
    }
    let untried = untried(attempt);
    let mut alternatives = attempt.plan.python.alternatives.iter().copied();
    alternatives.find(|&python| fits(python) && untried.contains(&python)).map(Edit::Python)
}

pub(super) fn older(attempt: &Attempt) -> Option<Edit> {
    next(attempt, |python| python < attempt.python())
}

pub(super) fn newer(attempt: &Attempt) -> Option<Edit> {
    next(attempt, |python| python > attempt.python())
}

fn tried(attempt: &Attempt) -> impl Iterator<Item = Minor> {
    attempt.edits().filter_map(|edit| if let Edit::Python(python) = edit { Some(*python) } else { None })
}

fn untried(attempt: &Attempt) -> Vec<Minor> {
    let mut tried: Vec<Minor> = tried(attempt).collect();
    if !tried.is_empty() {
        // No repair names the interpreter of the first attempt.
        let options = Options { as_of: Some(attempt.plan.as_of), ..Options::default() };
        tried.extend(envbuild_plan::plan(attempt.evidence, &options).map(|first| first.python.chosen));
    }
    tried.push(attempt.python());
    let allowed: Specifiers = attempt.plan.python.allowed.parse().unwrap_or_default();
    pythons().filter(|&python| can_build(python) && allowed.admits(python) && !tried.contains(&python)).collect()
}
