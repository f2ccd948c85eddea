//! The repairs that wait to be tried, least doubtful first.
//!
//! A chain of first choices in which each step gets further is followed at once. Doubt grows with each second
//! choice, each step that changed nothing or made things worse, and each interpreter outside the bracket.

use envbuild_model::Date;
use envbuild_model::repair::{Edit, Repair};

use crate::attempt::Attempt;

/// Beyond this, a plan that works is more likely a wrong environment than the right one.
const MOST_DOUBT: usize = 5;

#[derive(Default)]
pub(crate) struct Lead {
    pub repairs: Vec<Repair>,
    doubt: usize,
    /// The attempt that the last repair answers.
    pub answers: Option<Standing>,
}

/// How an attempt ended.
#[derive(Clone)]
pub(crate) struct Standing {
    summary: String,
    reached: u8,
    /// Its failed tests and the files that did not collect.
    troubles: usize,
    pub python: envbuild_model::Minor,
    pub as_of: Date,
}

#[derive(Default)]
pub(crate) struct Frontier(Vec<Lead>);

impl Lead {
    pub fn of(repairs: Vec<Repair>) -> Self {
        Self { repairs, ..Self::default() }
    }
}

impl Frontier {
    /// Takes the `proposals` for the attempt that `lead` came to, best first.
    pub fn extend(&mut self, lead: &Lead, attempt: &Attempt, proposals: Vec<Repair>) {
        let counts = attempt.judgement.counts;
        let standing = Standing {
            summary: attempt.failure().map(|failure| failure.summary.clone()).unwrap_or_default(),
            reached: attempt.reached(),
            troubles: counts.errors + counts.failed,
            python: attempt.plan.python.chosen,
            as_of: attempt.plan.as_of,
        };
        let setback = match &lead.answers {
            Some(before) if before.summary == standing.summary && before.troubles <= standing.troubles => 2,
            Some(before) if before.reached > standing.reached => 1,
            _ => 0,
        };
        for (rank, repair) in proposals.into_iter().enumerate().rev() {
            let is_stray =
                matches!(repair.edit, Edit::Python(python) if !attempt.plan.python.bracket.contains(&python));
            let doubt = lead.doubt + setback + rank.min(2) + usize::from(is_stray);
            let kept = lead.repairs.iter().filter(|earlier| outlasts(&earlier.edit, &repair.edit));
            let repairs = kept.cloned().chain([repair.clone()]).collect();
            self.0.push(Lead { repairs, doubt, answers: Some(standing.clone()) });
        }
    }

    /// Of equally doubtful leads the newest comes first.
    pub fn next(&mut self) -> Option<Lead> {
        let (place, _) = self.0.iter().enumerate().rev().min_by_key(|(_, lead)| lead.doubt)?;
        Some(self.0.remove(place)).filter(|lead| lead.doubt <= MOST_DOUBT)
    }
}

/// Whether an edit still holds after a later one. What was moved or given up for one interpreter is not for the next.
fn outlasts(earlier: &Edit, later: &Edit) -> bool {
    use Edit::{BuildVariable, Conda, Constrain, Drop, MovePackage, Override, Python};
    let is_a_workaround =
        matches!(earlier, BuildVariable { .. } | Conda(_) | Constrain(_) | Drop(_) | MovePackage { .. } | Override(_));
    !(is_a_workaround && matches!(later, Python(_)))
}
