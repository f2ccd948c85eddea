//! From evidence to decisions. Nothing here does I/O, so the same evidence always gives the same plan.

mod job;
pub mod knowledge;
mod notes;
mod openssl;
mod packages;
mod projects;
mod python;
mod render;
mod suite;
mod variables;

use envbuild_model::evidence::{Evidence, Job};
use envbuild_model::plan::{Plan, Service, ServiceKind, Setup};
use envbuild_model::{Date, Minor, Result};

use crate::notes::Notes;
pub use crate::render::{command_line, render};
use crate::suite::Layout;

const HTTPBIN_URL: &str = "HTTPBIN_URL";

/// What the user decides in place of the evidence.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub as_of: Option<Date>,
    /// The job, the installs and the runner are then chosen for this interpreter.
    pub python: Option<Minor>,
}

/// What every decision after the interpreter's starts from.
#[derive(Clone, Copy)]
struct Context<'a> {
    evidence: &'a Evidence,
    python: Minor,
    as_of: Date,
}

/// Decides the interpreter, what to install and how to run the tests.
pub fn plan(evidence: &Evidence, options: &Options) -> Result<Plan> {
    let as_of = options.as_of.unwrap_or(evidence.committed_at);
    let mut notes = Notes::default();
    let layout = Layout::new(evidence);
    let jobs = job::candidates(&layout, as_of);
    let python = python::decide(evidence, &jobs, as_of, options.python, &mut notes)?;
    let context = Context { evidence, python: python.chosen, as_of };

    let job = job::best(&jobs, python.chosen);
    let (tests, other_tests) = suite::decide(&layout, job, &mut notes);
    let services = services(evidence, job, &mut notes);
    let mut wanted = packages::gather(context, &layout, job, &tests, &services, &mut notes);
    for other in job.into_iter().flat_map(|job| job::complements(&jobs, job)) {
        wanted.add_skipped_for(other, &mut notes);
    }
    let projects = projects::decide(&mut wanted, &mut notes);
    let variables = variables::decide(evidence, job, &tests.value);
    let mut packages = wanted.finish(&mut notes);
    packages.conda.extend(openssl::limit(context));

    let Notes { mut decisive, supporting, conflicts, mut warnings } = notes;
    decisive.extend(supporting);
    warnings.splice(0..0, evidence.warnings.iter().map(notes::citation));
    Ok(Plan {
        commit: evidence.commit.clone(),
        as_of,
        python,
        spec: None,
        evidence: decisive,
        conflicts,
        gaps: evidence.gaps.iter().map(notes::citation).collect(),
        warnings,
        packages,
        setup: Setup { projects, variables, services, precompiled: false, tests: tests.value },
        other_tests,
        test_files: layout.core.len(),
    })
}

/// The job's servers, one of each kind, and httpbin wherever the tests can be pointed at it.
fn services(evidence: &Evidence, job: Option<&Job>, notes: &mut Notes) -> Vec<Service> {
    let mut services: Vec<Service> = Vec::new();
    for service in job.into_iter().flat_map(|job| &job.services) {
        if services.iter().all(|known| known.kind != service.value.kind) {
            notes.cite(&service.at, format!("the tests run beside {}", render::service_name(service.value.kind)));
            services.push(service.value.clone());
        }
    }
    let of_job = job.and_then(|job| job.variables.get(HTTPBIN_URL)).map(|address| &address.at);
    if let Some(at) = of_job.or(evidence.code.variables.get(HTTPBIN_URL)) {
        notes.cite(at, "the tests take the address of httpbin, which is then served on loopback");
        services.retain(|known| known.kind != ServiceKind::Httpbin);
        services.push(ServiceKind::Httpbin.into());
    }
    services
}
