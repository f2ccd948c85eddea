//! Which job shows best how the project is tested.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use envbuild_model::evidence::Job;
use envbuild_model::{Cited, Date, Minor, Name, Version};

use crate::notes::Notes;
use crate::packages::{self, Wanted};
use crate::python::{newest_on, place};
use crate::suite::Layout;
use crate::{Context, suite};

/// The interpreter by which markers are judged for a job that names none.
const ANY_PYTHON: Minor = Minor(3, 9);

/// A job that runs tests on Linux.
pub(crate) struct Candidate<'a> {
    pub job: &'a Job,
    pub python: Option<Cited<Minor>>,
    pub fullness: Fullness,
    /// Whether it installs anything for the tests' sake, as far as could be read.
    installs: bool,
    /// Whether its command swaps a part of the project or of its settings, as `--reactor=none` does.
    swaps: bool,
    /// The versions that it holds distributions to.
    caps: BTreeMap<Name, Version>,
}

/// How much of the project a job puts to the test. More is better, field by field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Fullness {
    /// Whether it runs most of the suite.
    whole: bool,
    /// Whether it is an everyday job, not one for the oldest or for unreleased dependencies.
    plain: bool,
    distributions: usize,
}

impl Fullness {
    /// Whether it falls short of the fullest by no more than the odd backport or plugin.
    pub fn rivals(self, fullest: Self) -> bool {
        let slack = (fullest.distributions / 4).max(3);
        (self.whole, self.plain) >= (fullest.whole, fullest.plain)
            && self.distributions + slack >= fullest.distributions
    }
}

pub(crate) fn candidates<'a>(layout: &Layout<'a>, as_of: Date) -> Vec<Candidate<'a>> {
    let evidence = layout.evidence;
    let mut reach = BTreeMap::new();
    let testing = evidence.jobs.iter().filter(|job| job.aside.is_none() && !job.tests.is_empty());
    let mut candidates: Vec<Candidate> = testing
        .map(|job| {
            let named = job.python.clone().or_else(|| Some(job.newest_python.as_ref()?.cite(newest_on(as_of)?)));
            let python = named.as_ref().map_or(ANY_PYTHON, |python| python.value);
            let mut wanted = Wanted::new(Context { evidence, python, as_of });
            wanted.install(&job.installs, &mut Notes::default());
            // The cells of a matrix mostly share their commands, and a large suite is slow to measure.
            let commands: Vec<_> = job.tests.iter().map(|test| (&test.value.dir, &test.value.argv)).collect();
            let (whole, swaps) =
                *reach.entry(commands).or_insert_with(|| (suite::runs_whole(layout, job), suite::swaps(layout, job)));
            let plain = !packages::is_variant(&job.name) && wanted.requirements().all(|wanted| wanted.url().is_none());
            let fullness = Fullness { whole, plain, distributions: wanted.weight() };
            Candidate { job, python: named, fullness, installs: wanted.adds_to_project(), swaps, caps: caps(&wanted) }
        })
        .collect();
    mark_swaps(&mut candidates);
    candidates
}

/// The lowest cap on each distribution: a cell's own counts, though the project has a looser one.
fn caps(wanted: &Wanted) -> BTreeMap<Name, Version> {
    let mut caps = BTreeMap::<Name, Version>::new();
    for (name, cap) in wanted.requirements().filter_map(|one| Some((one.name(), packages::cap(one)?))) {
        if caps.get(name).is_none_or(|known| cap < *known) {
            caps.insert(name.clone(), cap);
        }
    }
    caps
}

/// A job that swaps something is a variant, if one about as full on its interpreter does without.
fn mark_swaps(candidates: &mut [Candidate]) {
    let kind = |candidate: &Candidate| (candidate.job.ci, candidate.python.as_ref().map(|python| python.value));
    let mut fullest = BTreeMap::new();
    for usual in candidates.iter().filter(|candidate| !candidate.swaps && candidate.installs) {
        let known = fullest.entry(kind(usual)).or_insert(usual.fullness);
        *known = usual.fullness.max(*known);
    }
    for candidate in candidates.iter_mut().filter(|candidate| candidate.swaps) {
        candidate.fullness.plain &=
            !fullest.get(&kind(candidate)).is_some_and(|usual| usual.rivals(candidate.fullness));
    }
}

/// The fullest job for an interpreter: CI's before a task's, and failing both, that of the nearest version.
pub(crate) fn best<'a>(candidates: &[Candidate<'a>], python: Minor) -> Option<&'a Job> {
    let merit = |candidate: &Candidate| {
        let distance = candidate.python.as_ref().map(|named| (place(named.value) - place(python)).abs());
        let Fullness { whole, plain, distributions } = candidate.fullness;
        let job = candidate.job;
        (candidate.installs, whole, Reverse(distance.unwrap_or(0)), plain, job.ci, distance.is_some(), distributions)
    };
    let better = |one: &Candidate, other: &Candidate| {
        merit(one).cmp(&merit(other)).then_with(|| older_caps(other, one).cmp(&older_caps(one, other))).is_gt()
    };
    candidates.iter().reduce(|best, next| if better(next, best) { next } else { best }).map(|best| best.job)
}

/// The jobs that may run tests which `chosen` skips: the one that installs most, where `chosen` only rivals it, and
/// the everyday ones on its own interpreter.
pub(crate) fn complements<'a>(candidates: &[Candidate<'a>], chosen: &Job) -> Vec<&'a Job> {
    let Some(own) = candidates.iter().find(|candidate| std::ptr::eq(candidate.job, chosen)) else { return Vec::new() };
    let others = candidates.iter().filter(|other| other.job.ci == chosen.ci && !std::ptr::eq(other.job, chosen));
    let fullest = others.clone().max_by_key(|other| other.fullness);
    let fuller = fullest.filter(|fullest| fullest.fullness > own.fullness && own.fullness.rivals(fullest.fullness));
    let python = |candidate: &Candidate| candidate.python.as_ref().map(|python| python.value);
    let beside = others.filter(|other| python(other) == python(own) && other.fullness.whole && other.fullness.plain);
    fuller.into_iter().chain(beside).map(|other| other.job).collect()
}

/// How many distributions one job holds further back than another does.
fn older_caps(one: &Candidate, other: &Candidate) -> usize {
    one.caps.iter().filter(|(name, cap)| other.caps.get(name).is_none_or(|theirs| *cap < theirs)).count()
}
