//! What to install: what the job installed, else what the project declares, and then what the tests imply.

mod conda;
mod declared;
mod implied;
mod install;
mod lock;
mod ranges;
mod siblings;
mod table;
mod wanted;

use std::collections::BTreeSet;

use envbuild_model::evidence::Job;
use envbuild_model::plan::{Runner, Service, TestCommand};
use envbuild_model::{INSTALLERS, Name, Origin, Reasoned, Requirement};

pub(crate) use self::declared::everywhere;
pub(crate) use self::lock::committed_lock;
pub(crate) use self::ranges::{cap, floor};
pub(crate) use self::table::{TABLE, is_variant};
pub(crate) use self::wanted::Wanted;
use crate::Context;
use crate::knowledge::{debian_packages, runner_distribution, service_distributions, service_is_released};
use crate::notes::{Notes, list};
use crate::suite::Layout;

pub(crate) fn gather<'a>(
    context: Context<'a>,
    layout: &Layout,
    job: Option<&Job>,
    tests: &Reasoned<TestCommand>,
    services: &[Service],
    notes: &mut Notes,
) -> Wanted<'a> {
    let evidence = context.evidence;
    let mut wanted = Wanted::new(context);
    if !evidence.packages.is_empty() {
        wanted.add_project(0, &[], notes);
    }
    siblings::explain(evidence, notes);
    let runner = runner_distribution(tests.value.runner);
    let before = wanted.requirements().count();
    if let Some(job) = job {
        wanted.install(&job.installs, notes);
        if job.tests.iter().any(|test| test.value.argv.iter().any(|word| word.ends_with("setup.py"))) {
            wanted.add_tests_require(notes);
        }
    }
    // A job that adds nothing, or not even its runner, relies on something that could not be read.
    let has_runner = runner.as_ref().is_none_or(|runner| wanted.provides_runner(runner));
    match job.filter(|_| has_runner && wanted.requirements().count() > before) {
        Some(job) => notes.cite(&job.at, format!("the fullest test job is {} `{}`", job.system, job.name)),
        None => {
            wanted.add_base_sets(notes);
            wanted.add_test_sets(notes);
        }
    }
    let lists_nothing = evidence.packages.iter().all(|package| !package.buildable) && wanted.weight() <= 1;

    if let Some(runner) = &runner {
        wanted.need(runner, Origin::Default("the test runner".into()), notes);
    }
    let is_loaded = layout.loaded_by(&tests.value);
    if tests.value.runner == Runner::Pytest || wanted.has(&Name::new("pytest")) && runner.is_none() {
        wanted.add_plugins(tests, &is_loaded, notes);
    }
    wanted.add_imports(&is_loaded, lists_nothing, notes);
    for service in services {
        let origin = Origin::Default(format!("the {} service", crate::render::service_name(service.kind)));
        debian_packages(service.kind).into_iter().for_each(|package| wanted.add_system(package, origin.clone()));
        let is_released = service_is_released(service.kind, context.as_of);
        for name in service_distributions(service.kind).into_iter().filter(|_| is_released) {
            wanted.want(&Requirement::named(&name), origin.clone(), notes);
        }
    }
    for installer in INSTALLERS {
        wanted.need(&Name::new(installer), Origin::Default("in every environment".into()), notes);
    }
    if let Some(first) = wanted.tooling.first() {
        let names: BTreeSet<_> = wanted.tooling.iter().map(|tool| tool.value.name()).collect();
        notes.mention(&first.at, format!("left out as tooling: {}", list(names)));
    }
    wanted
}

impl Wanted<'_> {
    /// Whether a runner is asked for, outright or through one of its plugins.
    fn provides_runner(&self, runner: &Name) -> bool {
        let plugins = format!("{runner}-");
        self.has(runner) || self.requirements().any(|wanted| wanted.name().as_str().starts_with(&plugins))
    }

    /// Whether the code or its tests import a module of this name.
    fn is_imported(&self, name: &Name) -> bool {
        self.context.evidence.code.imports.iter().any(|import| is_namesake(&import.value.module, name))
    }

    /// `setup.py test` installs these by itself.
    fn add_tests_require(&mut self, notes: &mut Notes) {
        if !self.context.evidence.packages.is_empty() {
            self.add_group(0, &Name::new("tests-require"), notes);
        }
    }
}

/// Whether a dotted module's first part is spelled like a distribution.
fn is_namesake(module: &str, name: &Name) -> bool {
    let top = module.split('.').next().unwrap_or_default();
    top.len() == name.as_str().len() && Name::new(top) == *name
}

/// The `user:password@host` part of an address.
pub(crate) fn authority(url: &str) -> Option<&str> {
    url.split_once("://")?.1.split(['/', '?', '#']).next()
}

/// Whether an address holds a login, other than the customary `git@`.
pub(crate) fn has_password(url: &str) -> bool {
    authority(url).and_then(|authority| authority.rsplit_once('@')).is_some_and(|(login, _)| login != "git")
}
