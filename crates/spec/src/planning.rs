//! A plan in which the spec comes first and the evidence fills what it leaves open.

use std::collections::BTreeSet;
use std::iter::once;
use std::mem::take;

use envbuild_model::evidence::{Evidence, Package};
use envbuild_model::plan::{Build, Packages, Plan, Project, ServiceKind, TestCommand, Want};
use envbuild_model::{INSTALLERS, Minor, Name, Origin, Requirement, Result};
use envbuild_plan::knowledge::runner_distribution;
use envbuild_plan::{Options, command_line};

use crate::Spec;
use crate::format::{BuildOptions, Recipe, Tests};
use crate::stages::{self, Entry, is_replaced, yield_to};

/// `options` outrank the spec, as they do the evidence.
pub fn plan_with_spec(evidence: &Evidence, options: &Options, spec: &Spec) -> Result<Plan> {
    let (recipe, origin) = (&spec.recipe, Origin::Spec(spec.name.clone()));
    let python = options.python.or(recipe.python);
    // The evidence is read in its own era, so that the bracket stays what the project stood behind.
    let own_era = options.as_of.filter(|_| python.is_none()).map(|as_of| as_of.min(evidence.committed_at));
    let mut plan = envbuild_plan::plan(evidence, &Options { as_of: own_era, python })?;
    plan.as_of = options.as_of.or(recipe.date.map(|day| day.0)).unwrap_or(plan.as_of);
    plan.spec = Some(spec.name.clone());
    let of_evidence = take(&mut plan.conflicts);

    if options.python.is_none() && recipe.python.is_some() {
        take_python(&mut plan);
    }
    if let Some(tests) = &recipe.tests {
        take_tests(&mut plan, tests);
    }
    if let Some(stages) = &spec.stages {
        take_stages(&mut plan, stages, evidence, &origin)?;
    }
    add_rest(&mut plan, recipe, &origin);
    let required = required_by_projects(&plan, evidence);
    let lifted = yield_to(&mut plan.packages, recipe.constraints.iter().flatten().chain(&required));
    plan.conflicts.extend(lifted);
    add_essentials(&mut plan, evidence);

    let Plan { setup, packages, python, .. } = &mut plan;
    if let Some((project, package)) = setup.projects.first_mut().zip(evidence.packages.first())
        && let Some(build) = &mut project.build
    {
        if spec.stages.is_some() {
            fit_build(build, package, packages, python.chosen);
        }
        recipe.build.iter().for_each(|options| take_build(build, options));
    }
    let departures = recipe.departures.iter().flat_map(|departures| departures.values());
    plan.conflicts.extend(departures.map(|why| format!("unlike in the original recipe, {why}")));
    if spec.stages.is_none() {
        plan.conflicts.extend(of_evidence);
    }
    Ok(plan)
}

fn take_python(plan: &mut Plan) {
    let python = &mut plan.python;
    if !python.bracket.contains(&python.chosen) {
        let bracket: Vec<_> = python.bracket.iter().map(Minor::to_string).collect();
        let (chosen, bracket) = (python.chosen, bracket.join(", "));
        plan.conflicts.push(format!("the project stood behind Python {bracket}, not {chosen}: the spec wins"));
    }
    python.why = "the spec names it".to_owned();
    python.alternatives.clear();
}

/// A benchmark runs only the files that a patch touches, so where the whole suite lies is mostly left open.
fn take_tests(plan: &mut Plan, tests: &Tests) {
    let found = take(&mut plan.setup.tests);
    let others = plan.other_tests.iter().map(|way| &way.value);
    let is_alike = |way: &&TestCommand| {
        way.runner == tests.runner
            && way.program == tests.program
            && tests.dir.as_ref().is_none_or(|dir| *dir == way.dir)
    };
    let alike = once(&found).chain(others).find(is_alike).cloned().unwrap_or_default();
    plan.setup.tests = TestCommand {
        runner: tests.runner,
        program: tests.program.clone(),
        options: tests.options.clone(),
        targets: tests.targets.clone().unwrap_or(alike.targets),
        dir: tests.dir.clone().unwrap_or(alike.dir),
    };
    plan.other_tests.retain(|way| way.value.runner == tests.runner);
    if found.runner != tests.runner {
        plan.conflicts.push(format!("the project tests with `{}`: the spec's runner wins", command_line(&found)));
    }
}

/// Stages are the whole list: nothing that the project's CI installed, set or started stays.
fn take_stages(plan: &mut Plan, stages: &[Vec<Entry>], evidence: &Evidence, origin: &Origin) -> Result<()> {
    let stages = stages.iter().map(|stage| stages::requirements(stage, evidence, plan.python.chosen, origin));
    let stages = stages.collect::<Result<Vec<_>>>()?;
    let found = std::mem::replace(&mut plan.packages, stages::fold(&stages, origin));
    plan.setup.variables.clear();
    // The official tests reach a public httpbin, for which ours stands in.
    plan.setup.services.retain(|service| service.kind == ServiceKind::Httpbin);
    plan.setup.projects.iter_mut().for_each(|project| project.extras.clear());

    let is_for_compiling = |origin: &Origin| {
        let mut languages = evidence.packages.iter().flat_map(|package| &package.native);
        languages.any(|language| matches!(origin, Origin::File(at) if *at == language.at))
    };
    plan.packages.system = found.system.into_iter().filter(|package| is_for_compiling(&package.origin)).collect();
    plan.packages.conda = found.conda.into_iter().filter(|package| is_for_compiling(&package.origin)).collect();

    for Want { requirement, origin, .. } in &found.wants {
        if let Some(listed) = plan.packages.wants.iter().find(|want| is_replaced(requirement, &want.requirement)) {
            let (theirs, listed) = (requirement.plain(), listed.requirement.plain());
            plan.conflicts.push(format!("{origin} asks for {theirs}: the spec's {listed} wins"));
        }
    }
    Ok(())
}

fn add_rest(plan: &mut Plan, recipe: &Recipe, origin: &Origin) {
    let packages = &mut plan.packages;
    packages.constraints.extend(recipe.constraints.iter().flatten().map(|limit| origin.decides(limit.clone())));
    packages.dates.extend(recipe.dates.iter().flatten().map(|(name, day)| (name.clone(), origin.decides(day.0))));
    for (planned, listed) in [(&mut packages.system, &recipe.system), (&mut packages.conda, &recipe.conda)] {
        for package in listed.iter().flatten() {
            planned.retain(|known| known.value != *package);
            planned.push(origin.decides(package.clone()));
        }
    }
    plan.setup.variables.extend(recipe.variables.clone().unwrap_or_default());
    if let Some((project, extras)) = plan.setup.projects.first_mut().zip(recipe.extras.as_ref()) {
        project.extras.clone_from(extras);
    }
}

/// What a project's packaging files say that it requires.
fn required_by<'e>(project: &Project, evidence: &'e Evidence, python: Minor) -> Vec<&'e Requirement> {
    let all = evidence.outright(project).chain(evidence.of_extras(project));
    all.filter(|required| required.applies(python, &project.extras)).collect()
}

fn required_by_projects(plan: &Plan, evidence: &Evidence) -> Vec<Requirement> {
    plan.setup.projects.iter().flat_map(|project| required_by(project, evidence, plan.python.chosen)).cloned().collect()
}

/// Adds what no environment works without, and takes out the projects themselves.
fn add_essentials(plan: &mut Plan, evidence: &Evidence) {
    let Plan { setup, packages, python, .. } = plan;
    let unbuilt = setup.projects.iter().filter(|project| project.build.is_none());
    let required = unbuilt.flat_map(|project| required_by(project, evidence, python.chosen));
    let required = required.map(|required| (required.without_marker(), "required by the project"));
    let runner = runner_distribution(setup.tests.runner).map(|name| (Requirement::named(&name), "the test runner"));
    let installers = INSTALLERS.map(|name| (Requirement::named(&Name::new(name)), "in every environment"));
    for (requirement, why) in required.chain(runner).chain(installers) {
        let mut known =
            packages.wants.iter_mut().filter(|want| want.requirement.name() == requirement.name()).peekable();
        let is_new = known.peek().is_none() || !requirement.specifiers().is_empty();
        known.for_each(|want| want.optional = false);
        if is_new {
            packages.wants.push(Want { requirement, origin: Origin::Default(why.into()), optional: false });
        }
    }
    let own: BTreeSet<&Name> = setup.projects.iter().filter_map(|project| project.name.as_ref()).collect();
    packages.wants.retain(|want| !own.contains(want.requirement.name()));
    packages.overrides.retain(|forced| !own.contains(forced.value.name()));
}

/// Where a project declares no build system, pip runs `setup.py` with the tools that the stages installed.
fn fit_build(build: &mut Build, package: &Package, packages: &Packages, python: Minor) {
    if package.build_requires.is_some() {
        return;
    }
    let declared = package.setup_requires.iter().map(|cited| &cited.value).filter(|tool| tool.applies(python, &[]));
    let declared: Vec<_> = declared.map(Requirement::without_marker).collect();
    for tool in &mut build.requires {
        let listed = packages.wants.iter().map(|want| &want.requirement).find(|listed| listed.name() == tool.name());
        match listed {
            Some(listed) if !is_replaced(listed, tool) || !declared.contains(tool) => *tool = listed.clone(),
            _ if !declared.contains(tool) => *tool = tool.unlimited(),
            _ => {}
        }
    }
}

fn take_build(build: &mut Build, options: &BuildOptions) {
    if let Some(isolation) = options.isolation {
        build.sees_wants = !isolation;
    }
    if options.isolation == Some(false) {
        // The stages decide the versions. A tool that only pins another for isolated builds has no place.
        build.requires.retain(|tool| tool.name().as_str() != "oldest-supported-numpy");
        build.requires = build.requires.iter().map(Requirement::unlimited).collect();
    }
    build.requires.retain(|tool| options.requires.iter().all(|given| given.name() != tool.name()));
    build.requires.extend(options.requires.iter().cloned());
    build.variables.extend(options.variables.clone());
    build.config_settings.extend(options.config_settings.clone());
    build.files.extend(options.files.clone());
}
