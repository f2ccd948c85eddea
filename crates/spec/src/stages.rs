//! Installs that ran one after another, as one resolution.
//!
//! pip leaves alone what is satisfied and replaces what is not. It honours every requirement within one install, and
//! ignores those of packages that an earlier one brought.

use std::collections::BTreeMap;

use envbuild_model::evidence::{Evidence, Install};
use envbuild_model::plan::{Packages, Want};
use envbuild_model::{Error, Minor, Name, Origin, Requirement, Result};

#[derive(Clone, Debug)]
pub(crate) enum Entry {
    Requirement(Requirement),
    /// The path of a requirements file.
    File(String),
}

/// The requirements of a stage that apply to an interpreter.
pub(crate) fn requirements(
    stage: &[Entry],
    evidence: &Evidence,
    python: Minor,
    origin: &Origin,
) -> Result<Vec<Requirement>> {
    let mut all: Vec<&Requirement> = Vec::new();
    for entry in stage {
        if let Entry::Requirement(listed) = entry {
            all.push(listed);
        } else if let Entry::File(path) = entry {
            let hint = "list the requirements in the stage itself";
            let unknown = || Error::input(format!("{origin} names `{path}`, which is no requirements file here"), hint);
            let file = evidence.requirement_files.get(path).ok_or_else(unknown)?;
            all.extend(file.installs.iter().filter_map(|install| match &install.value {
                Install::Requirement(requirement) => Some(requirement),
                _ => None,
            }));
        }
    }
    Ok(all.into_iter().filter(|listed| listed.applies(python, &[])).map(Requirement::without_marker).collect())
}

/// What is asked for once every stage has run.
pub(crate) fn fold(stages: &[Vec<Requirement>], origin: &Origin) -> Packages {
    let mut standing: BTreeMap<&Name, Vec<Requirement>> = BTreeMap::new();
    let mut forced: BTreeMap<&Name, &Requirement> = BTreeMap::new();
    for (place, stage) in stages.iter().enumerate() {
        // An override would also silence the stage's own packages, which pip fits to the pins where it has a choice.
        let forces = place > 0 && stage.iter().all(|listed| listed.specifiers().pinned().is_some());
        for later in stage {
            let known = standing.entry(later.name()).or_default();
            for earlier in known.iter_mut().filter(|earlier| is_replaced(earlier, later)) {
                *earlier = earlier.unlimited();
                forced.remove(later.name());
            }
            known.retain(|earlier| earlier != later && *earlier != Requirement::named(later.name()));
            if known.is_empty() || *later != Requirement::named(later.name()) {
                known.push(later.clone());
            }
            if forces {
                forced.insert(later.name(), later);
            }
        }
    }
    let want = |requirement: Requirement| {
        let optional = requirement.specifiers().pinned().is_none();
        Want { requirement, origin: origin.clone(), optional }
    };
    Packages {
        wants: standing.into_values().flatten().map(want).collect(),
        overrides: forced.into_values().map(|pin| origin.decides(pin.clone())).collect(),
        ..Packages::default()
    }
}

/// Lifts a spec's limits where the project, which is installed last, requires something else. Says what it lifted.
pub fn yield_to<'a>(packages: &mut Packages, required: impl IntoIterator<Item = &'a Requirement>) -> Vec<String> {
    let mut lifted = Vec::new();
    for later in required {
        let yields =
            |earlier: &Requirement, origin: &Origin| matches!(origin, Origin::Spec(_)) && is_replaced(earlier, later);
        packages.overrides.retain(|forced| !yields(&forced.value, &forced.origin));
        for want in packages.wants.iter_mut().filter(|want| yields(&want.requirement, &want.origin)) {
            let (earlier, later) = (want.requirement.plain(), later.plain());
            lifted.push(format!("the spec installs {earlier}, but the project comes last: {later} wins"));
            want.requirement = want.requirement.unlimited();
        }
    }
    lifted
}

/// Whether nothing that satisfied `earlier` satisfies `later`.
pub(crate) fn is_replaced(earlier: &Requirement, later: &Requirement) -> bool {
    if earlier.name() != later.name() {
        return false;
    }
    if later.url().is_some() {
        return earlier != later;
    }
    let ranges = [earlier.specifiers(), later.specifiers()];
    !ranges.iter().any(|range| range.is_empty()) && !ranges[0].meets(ranges[1])
}
