//! Writes into a lock what pulled each package in and what fixed its version.

use envbuild_index::Metadata;
use envbuild_model::plan::{Plan, Project};
use envbuild_model::{Reasoned, Requirement};

use super::solve::Solution;

pub(super) fn annotate(solution: &mut Solution, plan: &Plan, projects: &[(&Project, Metadata)]) {
    let python = plan.python.chosen;
    let wants = plan.packages.wants.iter().map(|want| (&want.requirement, want.origin.to_string()));
    let mut roots: Vec<(&Requirement, String)> = wants.filter(|(wanted, _)| wanted.applies(python, &[])).collect();
    for (project, metadata) in projects {
        // An extra may ask for others of the same project.
        let mut extras = project.extras.clone();
        for _ in &metadata.extras {
            let own = metadata.requires.iter().filter(|r| *r.name() == metadata.name && r.applies(python, &extras));
            let more: Vec<_> = own.flat_map(Requirement::extras).filter(|extra| !extras.contains(extra)).collect();
            extras.extend(more.into_iter().cloned());
        }
        let required = metadata.requires.iter().filter(|requirement| requirement.applies(python, &extras));
        roots.extend(required.map(|requirement| (requirement, format!("the project {}", metadata.name))));
    }
    for package in &mut solution.packages {
        let name = &package.name;
        let on_it = roots.iter().filter(|(requirement, _)| requirement.name() == name);
        package.wanted = on_it.map(|(requirement, origin)| format!("{} ({origin})", requirement.plain())).collect();
        package.wanted.dedup();

        let Some(pick) = solution.picks.iter().find(|pick| pick.name == *name) else { continue };
        let holds = |item: &&Reasoned<Requirement>| {
            item.value.name() == name && item.value.specifiers().contains(&pick.version)
        };
        let packages = &plan.packages;
        let decided = packages.pins.iter().chain(&packages.overrides).chain(&packages.constraints).filter(holds);
        package.limited_by = decided.map(|item| format!("{} ({})", item.value.plain(), item.origin)).collect();
        let moved = packages.dates.get(name);
        package.limited_by.extend(moved.map(|date| format!("as of {} ({})", date.value.date_naive(), date.origin)));
        let Some(newer) = &pick.held_back else { continue };
        let from_picks = solution.picks.iter().flat_map(|other| {
            other.requires.iter().map(move |requirement| (requirement, format!("{} {}", other.name, other.version)))
        });
        let all = roots.iter().cloned().chain(from_picks);
        let limits =
            all.filter(|(requirement, _)| requirement.name() == name && !requirement.specifiers().contains(newer));
        package.limited_by.extend(limits.map(|(requirement, origin)| format!("{} ({origin})", requirement.plain())));
        if package.limited_by.is_empty() {
            package.limited_by.push(format!("{newer} requires what conflicts with the rest"));
        }
    }
}
