//! The index has nothing that satisfies a requirement.

use chrono::Days;
use envbuild_model::repair::{Edit, Stage};
use envbuild_model::{Name, Requirement};

use super::{interpreter, versions};
use crate::Attempt;
use crate::declared::is_limited;
use crate::rules::Hit;

/// A release this soon after the commit was what its author had in mind.
const SOON: Days = Days::new(120);
/// After this many distributions were too early, it is the commit's date that is wrong.
const MAX_MOVES: usize = 3;
/// How many months it may take a project to publish files for an interpreter.
const CATCHING_UP: u32 = 12;

/// The distributions that a failed resolution involves, or a dependency that did not build and those that led to it.
pub(super) fn involved(attempt: &Attempt) -> Vec<Name> {
    match &attempt.failure.stage {
        Stage::Resolve(names) => names.clone(),
        Stage::Dependency(chain) => chain.iter().map(|link| link.name().clone()).collect(),
        _ => Vec::new(),
    }
}

/// Drops those of the names that the plan can do without.
pub(super) fn drop_optional(attempt: &Attempt, names: impl IntoIterator<Item = Name>) -> Option<Edit> {
    let optional: Vec<Name> = names.into_iter().filter(|name| attempt.is_optional(name)).collect();
    (!optional.is_empty()).then_some(Edit::Drop(optional))
}

/// Drops those that the checkout's code does not import either.
pub(super) fn drop_unused(attempt: &Attempt, names: impl IntoIterator<Item = Name>) -> Option<Edit> {
    drop_optional(attempt, names.into_iter().filter(|name| !attempt.is_imported(name)))
}

/// The distribution itself where the plan asks for it, else whatever may have brought it in.
fn askers(attempt: &Attempt, name: &Name) -> Vec<Name> {
    if attempt.roots(name).is_empty() { involved(attempt) } else { vec![name.clone()] }
}

pub(super) fn too_early(attempt: &Attempt, hit: &Hit) -> Vec<Edit> {
    let name = Name::new(hit.group("name").unwrap_or_default());
    let Some(date) = hit.group("day").and_then(|day| versions::after(day.parse().ok()?)) else { return Vec::new() };
    let is_soon = attempt.plan.as_of.checked_add_days(SOON).is_some_and(|limit| date <= limit);
    let moves = attempt.plan.packages.dates.len();
    let edits = [
        drop_unused(attempt, [name.clone()]).filter(|_| !is_soon),
        (moves >= MAX_MOVES && date > attempt.plan.as_of).then_some(Edit::MoveDate(date)),
        versions::forward(attempt, &name, date, 0),
        drop_optional(attempt, askers(attempt, &name)),
    ];
    edits.into_iter().flatten().collect()
}

pub(super) fn gone(attempt: &Attempt, name: &Name) -> Vec<Edit> {
    let askers = askers(attempt, name);
    drop_unused(attempt, askers.clone()).into_iter().chain(drop_optional(attempt, askers)).collect()
}

pub(super) fn release_gone(attempt: &Attempt, name: &Name) -> Vec<Edit> {
    std::iter::once(Edit::Override(Requirement::named(name))).chain(gone(attempt, name)).collect()
}

pub(super) fn no_file(attempt: &Attempt, name: &Name) -> Vec<Edit> {
    let is_limited = attempt.roots(name).into_iter().any(is_limited);
    // A pinned release is more often too old for the interpreter than too new.
    let older = interpreter::older(attempt).filter(|_| versions::is_pinned(attempt, name));
    let edits = [
        drop_unused(attempt, [name.clone()]),
        older.or_else(|| interpreter::next(attempt, |_| true)),
        is_limited.then(|| Edit::Override(Requirement::named(name))),
        versions::forward(attempt, name, attempt.plan.as_of, CATCHING_UP),
    ];
    edits.into_iter().flatten().chain(gone(attempt, name)).collect()
}
