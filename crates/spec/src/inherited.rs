//! Which failures an official recipe brings with it.

use envbuild_model::record::Counts;
use envbuild_model::repair::{Failure, Stage};

use crate::Spec;

/// How many tests must collect for each file that does not.
const TESTS_AN_ERROR: usize = 10;
/// Failures that come from the system and the compiler, where this environment is not the official one.
const OF_OUR_BASE: [&str; 5] =
    ["shared library", "shared object", "binary incompatibility", "undefined symbol", "without a summary"];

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
    /// Only a suite that mostly works is excused. Any other could not have served a benchmark.
    pub fn blame(&self, failure: &Failure, counts: &Counts, lines: &[&str]) -> Blame<'_> {
        let shows = |sign: &str| failure.log.contains(sign) || lines.iter().any(|line| line.contains(sign));
        let mut departures = self.recipe.departures.iter().flatten();
        if let Some((_, why)) = departures.find(|(sign, _)| shows(sign)) {
            return Blame::Departure(why);
        }
        let works = match failure.stage {
            Stage::Collect => counts.collected > TESTS_AN_ERROR * counts.errors && counts.passed >= counts.failed,
            Stage::Run => counts.passed > counts.failed,
            _ => false,
        };
        let is_ours = OF_OUR_BASE.iter().any(|words| failure.summary.contains(words));
        if self.official && works && !is_ours { Blame::Recipe } else { Blame::Open }
    }
}
