//! The interpreter: what is allowed, what the project stood behind, and which one to build.

mod allowed;
mod claims;

use std::cmp::Reverse;
use std::collections::BTreeSet;

use chrono::Months;
use envbuild_model::evidence::Evidence;
use envbuild_model::plan::Python;
use envbuild_model::{Date, Error, Minor, Result};

use self::allowed::Allowed;
use self::claims::{Claim, Strength};
use crate::job::Candidate;
use crate::knowledge::{can_build, pythons, released};
use crate::notes::{Notes, list};

const LAST_OF_PYTHON_2: Minor = Minor(2, 7);
/// How long a release of Python 3 is in common use.
const LIFETIME: Months = Months::new(60);
/// How long it takes until the packages that people pin have wheels for a release.
const SETTLING: Months = Months::new(15);
/// How long it takes until a job that asks for the newest release gets it, and passes.
const ADOPTION: Months = Months::new(6);
/// How many versions from outside the bracket are worth a try.
const LONG_SHOTS: usize = 3;

pub(crate) fn decide(
    evidence: &Evidence,
    jobs: &[Candidate],
    as_of: Date,
    flag: Option<Minor>,
    notes: &mut Notes,
) -> Result<Python> {
    let claims = claims::read(evidence, jobs);
    let allowed = Allowed::decide(evidence, &claims, notes);
    let claims = claims::standing(claims, &allowed, as_of, notes);
    let bracket = bracket(&claims, &allowed, as_of);
    let ranked = rank(&claims, &bracket, &allowed, as_of);

    let (chosen, why) = match (flag, ranked.first()) {
        (Some(python), _) if can_build(python) => (python, "asked for in place of the evidence"),
        (Some(python), _) => return Err(unavailable(format!("envbuild cannot provide Python {python}"))),
        (None, Some(&python)) => (python, reason(python, &claims, &bracket)),
        (None, None) => return Err(unavailable(format!("the project needs Python {allowed}, which envbuild lacks"))),
    };
    if flag.is_some() && !allowed.has(chosen) {
        notes.conflict(format!("Python {chosen} was asked for, but the project allows {allowed}: the request wins"));
    }
    claims::cite(&claims, chosen, notes);
    Ok(Python {
        allowed: allowed.to_string(),
        bracket,
        chosen,
        why: why.to_owned(),
        alternatives: ranked.into_iter().filter(|&python| python != chosen).collect(),
        version: None,
    })
}

fn unavailable(cause: String) -> Error {
    Error::input(cause, format!("pass --python with one of {}", list(pythons().filter(|&python| can_build(python)))))
}

/// Whether a version had been out for that long on the date.
fn aged(python: Minor, age: Months, as_of: Date) -> bool {
    released(python).and_then(|day| day.checked_add_months(age)).is_some_and(|day| day <= as_of)
}

fn is_out(python: Minor, as_of: Date) -> bool {
    aged(python, Months::new(0), as_of)
}

/// The version that a job which asks for the newest ran on.
pub(crate) fn newest_on(as_of: Date) -> Option<Minor> {
    pythons().rfind(|&python| aged(python, ADOPTION, as_of))
}

fn in_use(python: Minor, as_of: Date) -> bool {
    match python {
        // Python 2 was retired when 3.8 was a quarter of a year old.
        LAST_OF_PYTHON_2 => !aged(Minor(3, 8), Months::new(3), as_of),
        _ => can_build(python) && is_out(python, as_of) && !aged(python, LIFETIME, as_of),
    }
}

/// The versions that the project names, those between them, and those in use that its `requires-python` declares.
fn bracket(claims: &[Claim], allowed: &Allowed, as_of: Date) -> Vec<Minor> {
    let named: BTreeSet<Minor> = claims.iter().map(|claim| claim.python).collect();
    let between = |python: Minor| {
        named.range(Minor(python.0, 0)..=python).next().is_some()
            && named.range(python..=Minor(python.0, u8::MAX)).next().is_some()
    };
    let open = named.is_empty() || allowed.is_declared();
    let bracket: Vec<Minor> = allowed
        .versions()
        .filter(|&python| is_out(python, as_of) && (between(python) || open && in_use(python, as_of)))
        .collect();
    if !bracket.is_empty() {
        return bracket;
    }
    let nearest = allowed.versions().rfind(|&python| is_out(python, as_of)).or(allowed.versions().next());
    nearest.into_iter().collect()
}

/// The versions that can be built, best first.
fn rank(claims: &[Claim], bracket: &[Minor], allowed: &Allowed, as_of: Date) -> Vec<Minor> {
    let (mut inside, mut outside): (Vec<Minor>, Vec<Minor>) =
        allowed.versions().filter(|&python| can_build(python)).partition(|python| bracket.contains(python));
    inside.sort_by_key(|&python| {
        let strength = claims::strength(claims, python);
        // With no word from the project, Python 2 is the safer guess until 3.6, and then a release with wheels.
        let usual = match strength {
            Some(_) => true,
            None if is_out(Minor(3, 6), as_of) => aged(python, SETTLING, as_of),
            None => python == LAST_OF_PYTHON_2,
        };
        (Reverse(strength), !usual, if usual { -place(python) } else { place(python) })
    });
    let anchor = inside.first().or(bracket.last()).map_or(0, |&python| place(python));
    let other_major = |python: Minor| bracket.iter().all(|known| known.0 != python.0);
    outside.sort_by_key(|&python| (!is_out(python, as_of), other_major(python), (place(python) - anchor).abs()));
    // Python 2 is no way out for a project that had left it behind.
    outside.retain(|&python| inside.is_empty() || python != LAST_OF_PYTHON_2 || in_use(python, as_of));
    inside.into_iter().chain(outside.into_iter().take(LONG_SHOTS)).collect()
}

/// A number that orders versions and measures the distance between them.
pub(crate) fn place(python: Minor) -> i32 {
    i32::from(python.0) * 100 + i32::from(python.1)
}

fn reason(python: Minor, claims: &[Claim], bracket: &[Minor]) -> &'static str {
    match claims::strength(claims, python) {
        Some(Strength::FullyTested) => "the newest that the project tested most fully",
        Some(Strength::Tested | Strength::Task) => "the newest that the project tested",
        Some(Strength::Pinned) => "the version that the project pins",
        Some(Strength::Declared) => "the newest that the project declares",
        None if !bracket.contains(&python) => "the nearest to the project's own that can be built",
        None => "in common use on the date, and the project names none",
    }
}
