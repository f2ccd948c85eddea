//! CI jobs and the tasks of task runners, each with the scripts and tasks that it calls followed.
//!
//! A reader for each format sets up a [`run::Run`] for each cell of its matrix and feeds it the cell's scripts.
//! [`shell`] turns those into command lines, and [`commands`] turns command lines into installs and tests.

mod appveyor;
mod aside;
mod azure;
mod circleci;
mod commands;
mod docker;
mod github;
mod gitlab;
mod hatch;
mod invoke;
mod just;
mod knowledge;
mod make;
mod matrix;
mod nox;
mod place;
mod project;
mod run;
mod scripts;
mod services;
mod shell;
#[cfg(test)]
mod tests;
mod text;
mod tox;
mod travis;
mod variables;

use envbuild_model::evidence::{Evidence, Job};

use self::project::Project;
use crate::tree::Tree;

const READERS: [fn(&Project) -> Vec<Job>; 14] = [
    github::read,
    travis::read,
    circleci::read,
    gitlab::read,
    azure::read,
    appveyor::read,
    tox::read,
    nox::read,
    hatch::read,
    scripts::read,
    make::read,
    just::read,
    invoke::read,
    docker::read,
];

/// `evidence` holds the packages, whose extras some commands need.
pub fn read(tree: &Tree, evidence: &Evidence) -> Vec<Job> {
    let project = Project::new(tree, evidence);
    let mut jobs: Vec<Job> = READERS.iter().flat_map(|read| read(&project)).collect();
    jobs.retain(|job| !job.tests.is_empty() || !job.installs.is_empty() || job.python.is_some());
    for job in jobs.iter_mut().filter(|job| job.ci && job.tests.is_empty() && !aside::speaks_of_tests(&job.name)) {
        job.aside.get_or_insert_with(|| "runs no tests".into());
    }
    reprieve(&mut jobs);
    jobs
}

/// Where every job that installs and tests was set aside, those with the mildest reason are all that the project has.
fn reprieve(jobs: &mut [Job]) {
    let is_whole = |job: &Job| !job.tests.is_empty() && !job.installs.is_empty();
    let testing = |job: &Job, reason: Option<&str>| is_whole(job) && job.aside.as_deref() == reason;
    let mut reasons = [None].into_iter().chain(aside::MILD.map(Some));
    if let Some(reason) = reasons.find(|reason| jobs.iter().any(|job| testing(job, *reason))) {
        jobs.iter_mut().filter(|job| testing(job, reason)).for_each(|job| job.aside = None);
    }
}
