//! The variables of a job that its tests may read.

use std::collections::BTreeMap;

use envbuild_model::evidence::{Evidence, Job};
use envbuild_model::plan::{Runner, TestCommand};
use envbuild_model::{Cited, TESTBED, in_testbed};

use crate::packages::{authority, has_password};
use crate::suite::{TABLE, join};

const DJANGO_SETTINGS: &str = "DJANGO_SETTINGS_MODULE";

pub(crate) fn decide(evidence: &Evidence, job: Option<&Job>, tests: &TestCommand) -> BTreeMap<String, String> {
    let has_services = job.is_some_and(|job| !job.services.is_empty());
    let hosts: Vec<_> = job.iter().flat_map(|job| &job.services).filter_map(|service| service.value.host()).collect();
    let mut variables = BTreeMap::new();
    for (name, cited) in job.into_iter().flat_map(|job| &job.variables) {
        let value = if name == "PYTHONPATH" { python_path(&cited.value) } else { cited.value.clone() };
        if is_useful(name, has_services) && is_portable(&value, &hosts) {
            variables.insert(name.clone(), value);
        }
    }
    let is_needed = |settings: &&Cited<String>| match tests.runner {
        Runner::Django => tests.program.first().is_some_and(|word| word == "-m"),
        // A job, pytest's configuration and a conftest.py each see to it themselves.
        Runner::Pytest => {
            job.is_none() && settings.at.file.ends_with(".py") && !settings.at.file.ends_with("conftest.py")
        }
        _ => false,
    };
    if let Some(settings) = evidence.test_config.django_settings.as_ref().filter(is_needed) {
        variables.entry(DJANGO_SETTINGS.to_owned()).or_insert_with(|| settings.value.clone());
    }
    variables
}

fn is_useful(name: &str, has_services: bool) -> bool {
    let table = &TABLE.variables;
    let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let is_secret = table.secret.has(&name.to_uppercase()) && !(has_services && table.service.has(name));
    is_name && !is_secret && !table.dropped.has(name)
}

/// Whether a value means the same here: it holds no variable, no path of CI's machine and no login to another host.
fn is_portable(value: &str, services: &[&str]) -> bool {
    let is_host_path = value.starts_with(['/', '~']) && !value.starts_with(TESTBED);
    let host = authority(value).and_then(|authority| authority.rsplit('@').next()?.split(':').next());
    let is_loopback = host.is_some_and(|host| ["localhost", "127.0.0.1"].contains(&host) || services.contains(&host));
    !value.is_empty() && !value.contains(['$', '`', '\n']) && !is_host_path && (is_loopback || !has_password(value))
}

/// The entries that lie in the checkout, made absolute so that they hold in any folder.
fn python_path(value: &str) -> String {
    let inside = value.split(':').filter(|entry| is_portable(entry, &[]) && !entry.contains('{'));
    let absolute = inside.map(|entry| in_testbed(&join("", entry)));
    absolute.collect::<Vec<_>>().join(":")
}
