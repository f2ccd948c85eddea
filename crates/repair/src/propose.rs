//! Gathers the edits that may answer a failure, and keeps those worth an attempt.

use envbuild_model::repair::{Edit, Repair};
use envbuild_model::{Name, Requirement};

use crate::log::printable;
use crate::remedy::{self, fallback};
use crate::rules::RULES;
use crate::{Attempt, apply};

/// The repairs worth trying, best first. Each is new and changes the plan. There are none when no edit can help.
pub fn propose(attempt: &Attempt) -> Vec<Repair> {
    let mut repairs = Vec::new();
    if let Some(edit) = fallback::dispense(attempt) {
        offer(attempt, &mut repairs, "dispensable-dependency", printable(&attempt.failure.summary), edit);
    }
    for rule in RULES.iter() {
        let hits = rule.hits(attempt.failure);
        for action in &rule.edits {
            for hit in &hits {
                for edit in remedy::edits(attempt, action, hit) {
                    offer(attempt, &mut repairs, &rule.name, hit.place.line(), edit);
                }
            }
        }
    }
    prefer_an_extra(attempt, &mut repairs);
    for (rule, edit) in fallback::edits(attempt) {
        offer(attempt, &mut repairs, rule, printable(&attempt.failure.summary), edit);
    }
    repairs
}

fn offer(attempt: &Attempt, repairs: &mut Vec<Repair>, rule: &str, line: String, edit: Edit) {
    let Some(edit) = untried(attempt, edit) else { return };
    let repair = Repair { rule: rule.to_owned(), line, edit, ledger: None };
    if is_worthwhile(attempt, &repair) && !repairs.iter_mut().any(|known| absorb(&mut known.edit, &repair.edit)) {
        repairs.push(repair);
    }
}

/// The part of an edit that no earlier repair has made or undone.
fn untried(attempt: &Attempt, mut edit: Edit) -> Option<Edit> {
    let was_dropped =
        |name: &Name| attempt.edits().any(|done| matches!(done, Edit::Drop(names) if names.contains(name)));
    let was_done = |part: Edit| attempt.edits().any(|done| holds(done, &part));
    let is_left = match &mut edit {
        Edit::Add(added) => {
            added.retain(|one| !was_dropped(one.name()) && !was_done(Edit::Add(vec![one.clone()])));
            !added.is_empty()
        }
        Edit::AddNamesake { module } => {
            let name = Name::new(module);
            !was_dropped(&name) && !was_done(Edit::Add(vec![Requirement::named(&name)]))
        }
        _ => true,
    };
    (is_left && !was_done(edit.clone())).then_some(edit)
}

fn is_worthwhile(attempt: &Attempt, repair: &Repair) -> bool {
    match repair.edit {
        Edit::AddNamesake { .. } => true,
        Edit::BuildRequires { of: Some(ref of), ref requires } if requires.iter().any(|tool| tool.name() == of) => {
            false
        }
        Edit::Python(_) | Edit::MoveDate(_) if attempt.plan.spec.is_some() => false,
        _ => {
            let mut edited = attempt.plan.clone();
            apply(&mut edited, repair, attempt.evidence);
            edited != *attempt.plan
        }
    }
}

/// Whether `whole` does all that `part` does.
fn holds(whole: &Edit, part: &Edit) -> bool {
    let mut joined = whole.clone();
    absorb(&mut joined, part) && joined == *whole
}

/// Joins edits that add the same kind of thing, so that one attempt brings all that a log misses.
fn absorb(into: &mut Edit, other: &Edit) -> bool {
    fn join<T: Clone + PartialEq>(into: &mut Vec<T>, other: &[T]) -> bool {
        let new: Vec<T> = other.iter().filter(|item| !into.contains(item)).cloned().collect();
        into.extend(new);
        true
    }
    match (into, other) {
        (Edit::Add(into), Edit::Add(other)) => join(into, other),
        (Edit::System(into), Edit::System(other)) => join(into, other),
        (Edit::BuildRequires { of, requires }, Edit::BuildRequires { of: other, requires: more }) if of == other => {
            join(requires, more)
        }
        (into, other) => into == other,
    }
}

fn prefer_an_extra(attempt: &Attempt, repairs: &mut Vec<Repair>) {
    let found = repairs.iter().enumerate().find_map(|(place, repair)| {
        let Edit::Add(missing) = &repair.edit else { return None };
        Some((place, Repair { edit: untried(attempt, attempt.extra_with(missing)?)?, ..repair.clone() }))
    });
    if let Some((place, extra)) = found.filter(|(_, extra)| is_worthwhile(attempt, extra)) {
        repairs.insert(place, extra);
    }
}
