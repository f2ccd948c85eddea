mod github;
mod limits;
mod services;
mod shell;
mod tasks;
mod tox;

use envbuild_model::evidence::{Evidence, Install, Job};

use crate::testing;

fn jobs(fixture: &str) -> Vec<Job> {
    super::read(&testing::tree(fixture), &Evidence::default())
}

/// The jobs of one system, each on a line: `name [python] installs => tests (aside)`.
fn summaries(system: &str, fixture: &str) -> Vec<String> {
    let line = |job: &Job| {
        let python = job.python.as_ref().map(|python| python.value.to_string()).unwrap_or_default();
        let aside = job.aside.as_ref().map(|reason| format!(" ({reason})")).unwrap_or_default();
        format!("{} [{python}] {}{aside}", job.name, work(job))
    };
    jobs(fixture).iter().filter(|job| job.system == system).map(line).collect()
}

fn work(job: &Job) -> String {
    let installs: Vec<String> = job.installs.iter().map(|install| spelled(&install.value)).collect();
    let tests = job.tests.iter().map(|test| match test.value.dir.as_str() {
        "" => test.value.argv.join(" "),
        dir => format!("in {dir}: {}", test.value.argv.join(" ")),
    });
    format!("{} => {}", installs.join(" "), tests.collect::<Vec<_>>().join("; ")).trim().into()
}

fn spelled(install: &Install) -> String {
    match install {
        Install::Requirement(requirement) => requirement.to_string(),
        Install::File(path) => format!("-r{path}"),
        Install::ConstraintFile(path) => format!("-c{path}"),
        Install::Local { dir, extras } if extras.is_empty() => format!("./{dir}"),
        Install::Local { dir, extras } => {
            format!("./{dir}[{}]", extras.iter().map(|extra| extra.as_str()).collect::<Vec<_>>().join(","))
        }
        Install::Group { name, .. } => format!("group:{name}"),
        Install::Sync { default_groups: true, all_extras: false, .. } => "sync".into(),
        Install::Conda(text) | Install::CondaFile(text) => format!("conda:{text}"),
        Install::System(name) => format!("apt:{name}"),
        other => format!("{other:?}"),
    }
}

fn variables(job: &Job) -> Vec<String> {
    job.variables.iter().map(|(name, value)| format!("{name}={}", value.value)).collect()
}
