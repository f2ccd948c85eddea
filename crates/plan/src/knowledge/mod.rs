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

use envbuild_model::Date;
pub(crate) use envbuild_model::words::Words;
use serde::de::DeserializeOwned;

/// Reads a table that is compiled in. Tests load each one, so this cannot fail at run time.
pub(crate) fn load<T: DeserializeOwned>(text: &str) -> T {
    toml::from_str(text).expect("a built-in table is well formed")
}

/// The first moment of a day.
fn midnight(day: chrono::NaiveDate) -> Date {
    day.and_time(chrono::NaiveTime::MIN).and_utc()
}
