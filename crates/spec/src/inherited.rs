//! Which failures an official recipe brings with it.

use envbuild_model::record::Counts;
use envbuild_model::repair::{Failure, Stage};

use crate::Spec;

/// Whose failure it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blame<'a> {
    /// The official image is made of the same packages, so it fails there too.
    Recipe,
    /// It shows a place where the spec cannot follow the recipe, for this reason.
    Departure(&'a str),
    /// The usual rules hold.
    Open,
}

impl Spec {
    /// Judges the first failure of an environment that is the spec's as it stands, with no repair or flag.
    /// `lines` say why each test or file failed, in whichever probe.
    ///
    /// Only a suite that works in part is excused. One that does not work at all could not have served a benchmark.
    pub fn blame(&self, failure: &Failure, counts: &Counts, lines: &[&str]) -> Blame<'_> {
        let shows = |sign: &str| failure.log.contains(sign) || lines.iter().any(|line| line.contains(sign));
        let mut departures = self.recipe.departures.iter().flatten();
        if let Some((_, why)) = departures.find(|(sign, _)| shows(sign)) {
            return Blame::Departure(why);
        }
        let works = match failure.stage {
            Stage::Collect => counts.collected > counts.errors && (counts.passed > 0 || counts.failed == 0),
            Stage::Run => counts.passed > 0,
            _ => false,
        };
        if self.official && works { Blame::Recipe } else { Blame::Open }
    }
}
