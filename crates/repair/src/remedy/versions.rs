//! A dependency is too new or too old.

use chrono::{Months, NaiveDate, NaiveTime};
use envbuild_model::repair::Edit;
use envbuild_model::{Date, Name, Requirement, Version};

use super::interpreter;
use crate::Attempt;
use crate::attempt::top_of;
use crate::log::{Frame, Place};
use crate::rules::Hit;
use crate::tables::MODULES;

/// How often one distribution is moved back without knowing which release is right.
const MAX_STEPS_BACK: usize = 2;
/// How long after a commit the release of a dependency that it was written against may come.
const AHEAD: u32 = 4;

/// The first moment at which everything of that day is out.
pub(super) fn after(day: NaiveDate) -> Option<Date> {
    Some(day.succ_opt()?.and_time(NaiveTime::MIN).and_utc())
}

/// Sees a distribution at a later date, if that date is later than its present one.
pub(super) fn forward(attempt: &Attempt, name: &Name, from: Date, months: u32) -> Option<Edit> {
    let date = from.checked_add_months(Months::new(months))?;
    (date > attempt.date_of(name)).then(|| Edit::MovePackage { name: name.clone(), date })
}

/// Whether the requirements that resolution starts from leave no other version.
pub(super) fn is_pinned(attempt: &Attempt, name: &Name) -> bool {
    let overriding = attempt.plan.packages.overrides.iter().map(|it| &it.value).find(|it| it.name() == name);
    let deciding = overriding.map_or_else(|| attempt.roots(name), |winner| vec![winner]);
    deciding.iter().any(|root| root.specifiers().pinned().is_some() || root.url().is_some())
}

pub(super) fn below(attempt: &Attempt, limit: &Requirement) -> Option<Edit> {
    if attempt.is_build() {
        return Some(attempt.require(vec![limit.clone()]));
    }
    attempt.locked(limit.name()).filter(|version| !limit.specifiers().contains(version))?;
    Some(if is_pinned(attempt, limit.name()) { Edit::Override(limit.clone()) } else { Edit::Constrain(limit.clone()) })
}

pub(super) fn at_least(attempt: &Attempt, release: &Requirement, on: NaiveDate) -> Option<Edit> {
    let name = release.name();
    if attempt.is_build() {
        return forward(attempt, name, after(on)?, 0).or_else(|| Some(attempt.require(vec![release.clone()])));
    }
    attempt.locked(name).filter(|version| !release.specifiers().contains(version))?;
    forward(attempt, name, after(on)?, 0).or_else(|| Some(Edit::Override(release.clone())))
}

/// Steps below the locked feature release, and the next time below the major one.
fn back(attempt: &Attempt, name: &Name) -> Option<Edit> {
    let steps = attempt.edits().filter(|edit| matches!(edit, Edit::Constrain(old) if old.name() == name)).count();
    let release = attempt.locked(name).filter(|_| steps < MAX_STEPS_BACK)?.release();
    let (major, minor) = (*release.first()?, release.get(1).copied().unwrap_or(0));
    let (ceiling, just_below) = match minor > 0 && (steps == 0 || major == 0) {
        true => (format!("{major}.{minor}"), format!("{major}.{}.999", minor - 1)),
        false => (major.to_string(), format!("{}.999", major.checked_sub(1)?)),
    };
    let just_below: Version = just_below.parse().ok()?;
    let is_open =
        attempt.roots(name).iter().all(|root| root.url().is_none() && root.specifiers().contains(&just_below));
    format!("{name}<{ceiling}").parse().ok().filter(|_| is_open).map(Edit::Constrain)
}

/// For a dependency whose interface is not the expected one: back, forward to its next release, and further back.
pub(super) fn shifts(attempt: &Attempt, name: &Name) -> Vec<Edit> {
    let mut edits = Vec::from_iter(back(attempt, name));
    // A limit that an earlier step left in the plan would hold it where it is.
    let is_held = attempt.plan.packages.constraints.iter().any(|limit| limit.value.name() == name);
    if !is_pinned(attempt, name) && !is_held {
        edits.extend(forward(attempt, name, attempt.plan.as_of, AHEAD));
    }
    edits
}

pub(super) fn missing_name(attempt: &Attempt, hit: &Hit) -> Vec<Edit> {
    let (place, name) = (hit.place, hit.group("name").unwrap_or_default());
    // Python 2 does not name the module, but the source line does.
    let before_name = place.source().split_once(&format!(".{name}")).map(|(before, _)| before);
    let quoted =
        before_name.and_then(|before| before.rsplit(|c: char| !c.is_alphanumeric() && !"_.".contains(c)).next());
    let module = hit.group("module").or(place.imported()).or(quoted);
    let Some(module) = module.filter(|module| !place.was_handled() && !attempt.is_own_module(module)) else {
        return Vec::new();
    };
    match interpreter::with_name(attempt, &format!("{module}.{name}")) {
        Some(edit) => vec![edit],
        None if attempt.is_build() => Vec::new(),
        None => attempt.owner(module).map(|owner| shifts(attempt, &owner)).unwrap_or_default(),
    }
}

pub(super) fn warning(attempt: &Attempt, place: Place) -> Vec<Edit> {
    let edit = match place.frames().next() {
        Some(Frame::Dependency(module)) => attempt.owner(&module).and_then(|owner| back(attempt, &owner)),
        _ => None,
    };
    // Otherwise it is the interpreter that warns.
    edit.into_iter().chain(interpreter::older(attempt)).collect()
}

pub(super) fn syntax(attempt: &Attempt, place: Place) -> Vec<Edit> {
    let back = match place.frames().next() {
        // It gave up this interpreter without saying so in its metadata.
        Some(Frame::Dependency(module)) if !attempt.is_build() => {
            attempt.owner(&module).and_then(|it| back(attempt, &it))
        }
        _ => None,
    };
    back.into_iter().chain(interpreter::newer(attempt)).collect()
}

pub(super) fn blame(attempt: &Attempt, place: Place) -> Vec<Edit> {
    if !place.leads() || place.was_handled() {
        return Vec::new();
    }
    let Some(Frame::Dependency(module)) = place.frames().find(|frame| *frame != Frame::Other) else {
        return Vec::new();
    };
    let owner = attempt.owner(&module).filter(|_| !MODULES.harness.has(top_of(&module)));
    Vec::from_iter(owner.and_then(|owner| back(attempt, &owner)))
}
