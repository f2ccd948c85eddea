//! The versions that the code can run on at all.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};

use envbuild_model::evidence::{Bound, Evidence};
use envbuild_model::{Cited, Minor};

use super::claims::{Claim, Strength};
use crate::knowledge::{can_build, pythons};
use crate::notes::Notes;

#[derive(Default)]
pub(super) struct Allowed {
    /// Each version that is ruled out, with the first fact that does so.
    excluded: BTreeMap<Minor, Cited<String>>,
    declared: bool,
}

impl Allowed {
    /// Starts from `requires-python`, and narrows it by each bound in the code that the project's word leaves standing.
    pub fn decide(evidence: &Evidence, claims: &[Claim], notes: &mut Notes) -> Self {
        let mut allowed = Self::default();
        let of_package = evidence.packages.first().and_then(|package| package.requires_python.as_ref());
        let of_lock = crate::packages::committed_lock(evidence).and_then(|lock| lock.requires_python.as_ref());
        if let Some(required) = of_package.or(of_lock).filter(|required| !required.value.is_empty()) {
            let fact = required.at.cite(format!("requires Python {}", required.value));
            allowed.declared = allowed.narrow(|python| required.value.admits(python), &fact);
            if allowed.declared {
                notes.cite(&fact.at, fact.value);
            } else {
                notes.warn(&fact.at, format!("{}, which no known release satisfies", fact.value));
            }
        }
        let mut overruled = BTreeSet::new();
        for bound in &evidence.code.bounds {
            let fact = bound.at.cite(describe(&bound.value));
            let before = allowed.excluded.len();
            if let Some(claim) = claims.iter().find(|claim| allowed.has(claim.python) && refutes(claim, &bound.value)) {
                if overruled.insert(claim.python) {
                    let (at, claimed) = (&claim.at, claim.fact());
                    notes.conflict(format!("{} {}, but {at} {claimed}: the latter wins", fact.at, fact.value));
                }
            } else if allowed.narrow(|python| within(&bound.value, python), &fact) && allowed.excluded.len() > before {
                notes.mention(&fact.at, fact.value);
            }
        }
        allowed
    }

    /// Applies a limit, unless it would leave nothing to build.
    fn narrow(&mut self, admits: impl Fn(Minor) -> bool, fact: &Cited<String>) -> bool {
        let possible = self.versions().any(|python| admits(python) && can_build(python));
        for python in pythons().filter(|&python| possible && !admits(python)) {
            self.excluded.entry(python).or_insert_with(|| fact.clone());
        }
        possible
    }

    /// Whether the project states a range of its own.
    pub fn is_declared(&self) -> bool {
        self.declared
    }

    pub fn has(&self, python: Minor) -> bool {
        !self.excluded.contains_key(&python)
    }

    pub fn excluded_by(&self, python: Minor) -> Option<&Cited<String>> {
        self.excluded.get(&python)
    }

    pub fn versions(&self) -> impl DoubleEndedIterator<Item = Minor> {
        pythons().filter(|&python| self.has(python))
    }
}

impl Display for Allowed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Some(oldest), Some(newest)) = (self.versions().next(), self.versions().next_back()) else { return Ok(()) };
        write!(f, ">={oldest}")?;
        for python in self.excluded.keys().filter(|&&python| oldest < python && python < newest) {
            write!(f, ",!={python}.*")?;
        }
        pythons().find(|&python| python > newest).map_or(Ok(()), |limit| write!(f, ",<{limit}"))
    }
}

fn within(bound: &Bound, python: Minor) -> bool {
    bound.oldest.is_none_or(|oldest| python >= oldest) && bound.newest.is_none_or(|newest| python <= newest)
}

/// Code that a tested version cannot run is code that this version never loads. A mere declaration
/// refutes only an upper bound, since projects forget to withdraw old versions but do not add new ones idly.
fn refutes(claim: &Claim, bound: &Bound) -> bool {
    let too_new = bound.newest.is_some_and(|newest| claim.python > newest);
    too_new || claim.strength >= Strength::Tested && !within(bound, claim.python)
}

fn describe(bound: &Bound) -> String {
    let range = match (bound.oldest, bound.newest) {
        (Some(oldest), Some(newest)) => format!("{oldest} to {newest}"),
        (Some(oldest), None) => format!("{oldest} or newer"),
        (None, Some(newest)) => format!("{newest} or older"),
        (None, None) => "of any version".to_owned(),
    };
    format!("needs Python {range} ({})", bound.because)
}
