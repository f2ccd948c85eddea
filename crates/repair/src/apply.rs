//! Makes an edit to a plan.

use envbuild_model::evidence::{Evidence, Switch};
use envbuild_model::plan::{Build, Packages, Plan, Project, Want};
use envbuild_model::repair::{Edit, Repair};
use envbuild_model::{Name, Origin, Reasoned, Requirement, in_testbed};
use envbuild_plan::knowledge::{debian_packages, runner_distribution, service_distributions};

use crate::declared::is_fixed_by_spec;

/// Edits the plan. An edit that is made already, or that would move what a spec pinned, changes nothing.
///
/// [`Edit::Python`] and [`Edit::MoveDate`] only set their field: plan again, and apply the other repairs to that.
/// [`Edit::AddNamesake`] does nothing until the index has turned it into [`Edit::Add`].
pub fn apply(plan: &mut Plan, repair: &Repair, evidence: &Evidence) {
    if moved(&repair.edit).into_iter().any(|name| is_fixed_by_spec(plan, name)) {
        return;
    }
    let origin = &Origin::Repair(repair.rule.clone());
    let Plan { packages, setup, .. } = plan;
    match &repair.edit {
        Edit::Add(requirements) => requirements.iter().for_each(|added| want(packages, added, true, origin)),
        Edit::AddNamesake { .. } => {}
        Edit::Drop(names) => drop_all(plan, names, evidence, origin),
        Edit::Extra { dir, extra } => {
            if let Some(project) = setup.projects.iter_mut().find(|project| project.dir == *dir) {
                add(&mut project.extras, extra);
            }
        }
        Edit::Constrain(limit) => add_reasoned(&mut packages.constraints, limit, origin),
        Edit::Override(winner) => {
            packages.overrides.retain(|old| old.value.name() != winner.name() || old.value == *winner);
            forget_limits(packages, winner.name());
            add_reasoned(&mut packages.overrides, winner, origin);
        }
        Edit::MovePackage { name, date } => {
            if packages.dates.get(name).is_none_or(|old| old.value != *date) {
                packages.pins.retain(|pin| pin.value.name() != name);
                packages.dates.insert(name.clone(), origin.decides(*date));
            }
        }
        Edit::Precompile => setup.precompiled = true,
        Edit::MoveDate(date) => plan.as_of = *date,
        Edit::System(names) => names.iter().for_each(|name| add_reasoned(&mut packages.system, name, origin)),
        Edit::Conda(specs) => {
            for spec in specs {
                packages.conda.retain(|old| native_name(&old.value) != native_name(spec) || old.value == *spec);
                add_reasoned(&mut packages.conda, spec, origin);
            }
        }
        Edit::BuildRequires { of: Some(of), requires } => {
            let help = packages.builds.entry(of.clone()).or_default();
            requires.iter().for_each(|tool| add(&mut help.requires, tool));
        }
        Edit::BuildRequires { of: None, requires } => {
            builds(plan).for_each(|build| requires.iter().for_each(|tool| add(&mut build.requires, tool)));
        }
        Edit::BuildVariable { of: Some(of), name, value } => {
            packages.builds.entry(of.clone()).or_default().variables.insert(name.clone(), value.clone());
        }
        Edit::BuildVariable { of: None, name, value } => {
            for build in builds(plan) {
                build.variables.insert(name.clone(), value.clone());
            }
        }
        Edit::Unbundle { dir, switch, conda } => {
            add_reasoned(&mut packages.conda, conda, origin);
            let projects = setup.projects.iter_mut().filter(|project| project.dir == *dir);
            projects.filter_map(|project| project.build.as_mut()).for_each(|build| turn_on(switch, build));
        }
        Edit::Unbuilt { dir } => {
            for project in setup.projects.iter_mut().filter(|project| project.dir == *dir) {
                leave_unbuilt(project, packages, evidence, origin);
            }
        }
        Edit::ImportRoot(root) => match setup.projects.iter_mut().find(|project| project.build.is_none()) {
            Some(project) => add(&mut project.import_roots, root),
            None => setup.projects.push(Project {
                dir: root.clone(),
                import_roots: vec![root.clone()],
                ..Project::default()
            }),
        },
        Edit::Variable { name, value } => {
            setup.variables.insert(name.clone(), value.clone());
        }
        Edit::Service(service) => {
            if setup.services.iter().all(|known| known.kind != service.kind) {
                setup.services.push(service.clone());
                debian_packages(service.kind).iter().for_each(|name| add_reasoned(&mut packages.system, name, origin));
                service_distributions(service.kind).iter().for_each(|name| need(plan, name, origin));
            }
        }
        Edit::Python(python) => plan.python.chosen = *python,
        Edit::Tests(tests) => {
            setup.tests = tests.clone();
            runner_distribution(tests.runner).iter().for_each(|runner| need(plan, runner, origin));
        }
    }
}

/// The distributions whose version an edit may change.
fn moved(edit: &Edit) -> Vec<&Name> {
    match edit {
        Edit::Drop(names) => names.iter().collect(),
        Edit::Constrain(requirement) | Edit::Override(requirement) => vec![requirement.name()],
        Edit::MovePackage { name, .. } => vec![name],
        _ => Vec::new(),
    }
}

/// The name in a conda match spec, or of a Debian package.
pub(crate) fn native_name(spec: &str) -> &str {
    spec.split(['=', '<', '>', '!', ' ', '[']).next().unwrap_or(spec)
}

fn add<T: Clone + PartialEq>(list: &mut Vec<T>, item: &T) {
    if !list.contains(item) {
        list.push(item.clone());
    }
}

fn add_reasoned<T: Clone + PartialEq>(list: &mut Vec<Reasoned<T>>, item: &T, origin: &Origin) {
    if list.iter().all(|known| known.value != *item) {
        list.push(origin.decides(item.clone()));
    }
}

fn builds(plan: &mut Plan) -> impl Iterator<Item = &mut Build> {
    plan.setup.projects.iter_mut().filter_map(|project| project.build.as_mut())
}

fn turn_on(Switch { file, section, option, .. }: &Switch, build: &mut Build) {
    let (heading, line) = (format!("[{section}]\n"), format!("{option} = true\n"));
    let text = build.files.entry(file.clone()).or_default();
    if !text.contains(&heading) {
        text.push_str(&heading);
    }
    if !text.contains(&line) {
        *text = text.replacen(&heading, &(heading.clone() + &line), 1);
    }
    if section == Switch::OF_MESON {
        build.config_settings.insert("setup-args".into(), format!("--native-file={}", in_testbed(file)));
    }
}

fn want(packages: &mut Packages, requirement: &Requirement, optional: bool, origin: &Origin) {
    match packages.wants.iter_mut().find(|want| want.requirement == *requirement) {
        Some(want) => want.optional &= optional,
        None => packages.wants.push(Want { requirement: requirement.clone(), origin: origin.clone(), optional }),
    }
}

fn need(plan: &mut Plan, name: &Name, origin: &Origin) {
    if plan.setup.projects.iter().all(|project| project.name.as_ref() != Some(name)) {
        want(&mut plan.packages, &Requirement::named(name), false, origin);
    }
}

fn forget_limits(packages: &mut Packages, name: &Name) {
    packages.constraints.retain(|limit| limit.value.name() != name);
    packages.pins.retain(|pin| pin.value.name() != name);
}

/// Turns a project's extras into wants, which can be dropped one by one.
fn spell_out_extras(project: &mut Project, packages: &mut Packages, evidence: &Evidence, origin: &Origin) {
    evidence.of_extras(project).into_iter().for_each(|requirement| want(packages, requirement, true, origin));
    project.extras.clear();
}

fn drop_all(plan: &mut Plan, names: &[Name], evidence: &Evidence, origin: &Origin) {
    let packages = &mut plan.packages;
    for project in &mut plan.setup.projects {
        if evidence.of_extras(project).iter().any(|requirement| names.contains(requirement.name())) {
            spell_out_extras(project, packages, evidence, origin);
        }
    }
    let stays = |name: &Name, origin: &Origin| !names.contains(name) || matches!(origin, Origin::Spec(_));
    packages.wants.retain(|want| !want.optional || stays(want.requirement.name(), &want.origin));
    names.iter().for_each(|name| forget_limits(packages, name));
    for native in [&mut packages.system, &mut packages.conda] {
        native.retain(|spec| stays(&Name::new(native_name(&spec.value)), &spec.origin));
    }
}

/// Without a build there is no metadata, so what the project declares must be wanted.
fn leave_unbuilt(project: &mut Project, packages: &mut Packages, evidence: &Evidence, origin: &Origin) {
    if project.build.take().is_none() {
        return;
    }
    evidence.outright(project).for_each(|requirement| want(packages, requirement, false, origin));
    spell_out_extras(project, packages, evidence, origin);
    if project.import_roots.is_empty() {
        project.import_roots.push(project.dir.clone());
    }
}
