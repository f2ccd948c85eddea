//! Tables of facts about Python's world, each parsed on first use from a file under `data/`.

mod debian;
mod imports;
mod plugins;
mod python;

pub(crate) use debian::service_is_released;
pub use debian::{debian_name, debian_packages, service_distributions};
pub use imports::distribution_for;
pub(crate) use imports::is_distribution;
pub use plugins::{plugin_for_fixture, plugin_for_ini_key, plugin_for_mark, plugin_for_option, runner_distribution};
pub use python::{can_build, pythons, released};

use std::collections::BTreeSet;

use envbuild_model::Date;
use serde::Deserialize;
use serde::de::DeserializeOwned;

/// Reads a table that is compiled in. Tests load each one, so this cannot fail at run time.
pub(crate) fn load<T: DeserializeOwned>(text: &str) -> T {
    toml::from_str(text).expect("a built-in table is well formed")
}

/// Names that stand between white space. One that ends in `*` covers all that start so, and one
/// that starts with `*` all that end so.
#[derive(Debug, Default, Deserialize)]
#[serde(from = "String")]
pub(crate) struct Words {
    exact: BTreeSet<String>,
    patterns: Vec<String>,
}

impl From<String> for Words {
    fn from(text: String) -> Self {
        let (patterns, exact): (Vec<_>, Vec<_>) =
            text.split_whitespace().map(str::to_owned).partition(|word| word.contains('*'));
        Self { exact: exact.into_iter().collect(), patterns }
    }
}

impl Words {
    pub(crate) fn has(&self, name: &str) -> bool {
        self.exact.contains(name) || self.patterns.iter().any(|pattern| covers(pattern, name))
    }

    /// The names that are no patterns.
    pub(crate) fn iter(&self) -> impl Iterator<Item = &str> {
        self.exact.iter().map(String::as_str)
    }
}

fn covers(pattern: &str, name: &str) -> bool {
    match (pattern.strip_prefix('*'), pattern.strip_suffix('*')) {
        (Some(_), Some(_)) => name.contains(pattern.trim_matches('*')),
        (Some(end), None) => name.ends_with(end),
        (None, Some(start)) => name.starts_with(start),
        (None, None) => pattern == name,
    }
}

/// The first moment of a day.
fn midnight(day: chrono::NaiveDate) -> Date {
    day.and_time(chrono::NaiveTime::MIN).and_utc()
}
