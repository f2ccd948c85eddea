//! Which packages of the checkout are better taken from the index.

use envbuild_model::Source;
use envbuild_model::evidence::{Evidence, Language};

use crate::notes::Notes;

/// What stands in the way of building a sibling of the main project, if a release can take its place.
///
/// Cargo takes minutes, and Bazel cannot run without the network. A requirement that names versions is the
/// sign of releases: without one, whatever the index holds under that name may be a stranger's.
pub(super) fn obstacle(evidence: &Evidence, place: usize) -> Option<(&Source, &'static str)> {
    let (main, sibling) = (evidence.packages.first()?, evidence.packages.get(place).filter(|_| place > 0)?);
    let rust = sibling.native.iter().find(|language| language.value == Language::Rust);
    let obstacle = rust.map(|rust| (&rust.at, "Cargo")).or(sibling.bazel.as_ref().map(|at| (at, "Bazel")))?;
    let name = &sibling.name.as_ref()?.value;
    let mut required = main.requires.iter().chain(main.extras.values().flatten()).map(|cited| &cited.value);
    required.any(|required| required.name() == name && !required.specifiers().is_empty()).then_some(obstacle)
}

pub(super) fn explain(evidence: &Evidence, notes: &mut Notes) {
    for (place, package) in evidence.packages.iter().enumerate() {
        if let Some((at, tool)) = obstacle(evidence, place) {
            notes.conflict(format!("{at} builds {} with {tool}, but it has releases: the index wins", package.dir));
        }
    }
}
