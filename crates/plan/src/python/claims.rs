//! Every place where the project names a version of Python.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use envbuild_model::evidence::Evidence;
use envbuild_model::{Cited, Date, Minor, Source};

use super::allowed::Allowed;
use crate::job::Candidate;
use crate::knowledge::can_build;
use crate::notes::Notes;

/// How firmly the project stands behind a version, weakest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Strength {
    /// A classifier, or a job that is not the Linux test job.
    Declared,
    /// `.python-version`, a conda file or an image.
    Pinned,
    /// A task of tox or nox, where CI names versions of its own.
    Task,
    Tested,
    /// Tested with about as much installed as in the fullest job.
    FullyTested,
}

pub(super) struct Claim {
    pub python: Minor,
    pub strength: Strength,
    pub at: Source,
    /// What the source does, to be followed by the version.
    verb: &'static str,
}

impl Claim {
    fn new(python: &Cited<Minor>, strength: Strength, verb: &'static str) -> Self {
        Self { python: python.value, strength, at: python.at.clone(), verb }
    }

    pub fn fact(&self) -> String {
        format!("{} Python {}", self.verb, self.python)
    }
}

/// The claims, strongest first.
pub(super) fn read(evidence: &Evidence, jobs: &[Candidate]) -> Vec<Claim> {
    let mut claims = tested(jobs);
    let pins = evidence.python_pins.iter().chain(evidence.conda_files.values().flat_map(|file| &file.python));
    claims.extend(pins.map(|python| Claim::new(python, Strength::Pinned, "pins")));
    let classifiers = evidence.packages.iter().take(1).flat_map(|package| &package.classifiers);
    claims.extend(classifiers.map(|python| Claim::new(python, Strength::Declared, "declares")));
    for job in &evidence.jobs {
        let Some(python) = &job.python else { continue };
        match &job.aside {
            None if job.tests.is_empty() => claims.push(Claim::new(python, Strength::Declared, "runs a job on")),
            Some(why) if why.starts_with("runs on") || why.starts_with("tests minimum") => {
                claims.push(Claim::new(python, Strength::Declared, "runs a job on"));
            }
            _ => {}
        }
    }
    claims.sort_by_key(|claim| Reverse(claim.strength));
    claims
}

fn tested(jobs: &[Candidate]) -> Vec<Claim> {
    let versioned = || jobs.iter().filter_map(|candidate| Some((candidate, candidate.python.as_ref()?)));
    let has_ci = versioned().any(|(candidate, _)| candidate.job.ci);
    let counts = |candidate: &Candidate| candidate.job.ci == has_ci;
    let buildable = versioned().filter(|(candidate, python)| counts(candidate) && can_build(python.value));
    let fullest = buildable.map(|(candidate, _)| candidate.fullness).max();
    let strength = |candidate: &Candidate| match fullest {
        _ if !counts(candidate) => Strength::Task,
        Some(fullest) if candidate.fullness.rivals(fullest) => Strength::FullyTested,
        _ => Strength::Tested,
    };
    versioned().map(|(candidate, python)| Claim::new(python, strength(candidate), "tested on")).collect()
}

/// The claims to versions that are allowed and were released by the date.
pub(super) fn standing(mut claims: Vec<Claim>, allowed: &Allowed, as_of: Date, notes: &mut Notes) -> Vec<Claim> {
    let mut reported = BTreeSet::new();
    claims.retain(|claim| {
        let Some(limit) = allowed.excluded_by(claim.python) else { return super::is_out(claim.python, as_of) };
        if can_build(claim.python) && reported.insert(claim.at.file.clone()) {
            notes.conflict(format!("{} {}, but {} {}: the latter wins", claim.at, claim.fact(), limit.at, limit.value));
        }
        false
    });
    claims
}

pub(super) fn strength(claims: &[Claim], python: Minor) -> Option<Strength> {
    claims.iter().find(|claim| claim.python == python).map(|claim| claim.strength)
}

/// Cites the strongest claim to each version, and says so where a pin lost.
pub(super) fn cite(claims: &[Claim], chosen: Minor, notes: &mut Notes) {
    let mut cited = BTreeSet::new();
    for claim in claims.iter().filter(|claim| cited.insert(claim.python)) {
        if claim.python == chosen {
            notes.cite(&claim.at, claim.fact());
        } else {
            notes.mention(&claim.at, claim.fact());
        }
    }
    let pins = || claims.iter().filter(|claim| claim.strength == Strength::Pinned);
    let winner = claims.iter().find(|claim| claim.python == chosen && claim.strength > Strength::Pinned);
    if let (Some(pin), Some(winner)) = (pins().next(), winner)
        && pins().all(|pin| pin.python != chosen)
    {
        notes.conflict(format!("{} {}, but {} {}: the latter wins", pin.at, pin.fact(), winner.at, winner.fact()));
    }
}
