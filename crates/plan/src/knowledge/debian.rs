//! Debian's names for what CI installs, and what services are made of.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use chrono::NaiveDate;
use envbuild_model::plan::ServiceKind;
use envbuild_model::words::matches;
use envbuild_model::{Date, Name};
use serde::Deserialize;

use super::Words;

#[derive(Deserialize)]
struct Table {
    known: Words,
    renamed: BTreeMap<String, String>,
    services: BTreeMap<ServiceKind, Parts>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Parts {
    debian: Vec<String>,
    distributions: Vec<String>,
    since: Option<NaiveDate>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| super::load(include_str!("../../data/debian.toml")));

/// The base's name for a package of Ubuntu or of any Debian release, if it is one that tests may need.
pub fn debian_name(package: &str) -> Option<String> {
    let name = package.split(['=', ':']).next()?;
    if TABLE.known.has(name) {
        return Some(name.to_owned());
    }
    TABLE.renamed.iter().find(|(old, _)| matches(old, name)).map(|(_, new)| new.clone())
}

/// The Debian packages that hold a service's server.
pub fn debian_packages(service: ServiceKind) -> Vec<String> {
    TABLE.services.get(&service).map(|parts| parts.debian.clone()).unwrap_or_default()
}

/// The Python distributions that hold a service's server.
pub fn service_distributions(service: ServiceKind) -> Vec<Name> {
    TABLE
        .services
        .get(&service)
        .into_iter()
        .flat_map(|parts| &parts.distributions)
        .map(|name| Name::new(name))
        .collect()
}

/// Whether those distributions had been released on the date.
pub(crate) fn service_is_released(service: ServiceKind, as_of: Date) -> bool {
    TABLE.services.get(&service).and_then(|parts| parts.since).is_none_or(|day| super::midnight(day) <= as_of)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn old_names_lead_to_known_ones() {
        assert!(TABLE.renamed.values().all(|new| TABLE.known.has(new)));
        assert_eq!(debian_name("language-pack-de").unwrap(), "locales-all");
        assert_eq!(debian_name("graphviz=2.38").unwrap(), "graphviz");
        assert_eq!(debian_name("texlive-latex-extra"), None);
        assert_eq!(debian_packages(ServiceKind::Redis), ["redis-server"]);
    }
}
