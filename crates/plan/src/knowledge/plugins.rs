//! Which pytest plugin adds an option, an ini key, a fixture or a mark.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use envbuild_model::Name;
use envbuild_model::plan::Runner;
use serde::Deserialize;

use super::Words;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Plugin {
    options: Words,
    keys: Words,
    fixtures: Words,
    marks: Words,
}

static TABLE: LazyLock<BTreeMap<String, Plugin>> =
    LazyLock::new(|| super::load(include_str!("../../data/plugins.toml")));

fn find(adds: impl Fn(&Plugin) -> bool) -> Option<Name> {
    TABLE.iter().find(|(_, plugin)| adds(plugin)).map(|(name, _)| Name::new(name))
}

/// The plugin behind a word of pytest's command line, such as `--cov=pkg` or `-n4`.
pub fn plugin_for_option(word: &str) -> Option<Name> {
    let option = if word.starts_with("--") { word.split(['=', ' ']).next()? } else { word.get(..2)? };
    find(|plugin| plugin.options.has(option))
}

/// The plugin behind a key of pytest's configuration.
pub fn plugin_for_ini_key(key: &str) -> Option<Name> {
    find(|plugin| plugin.keys.has(key))
}

/// The plugin behind a fixture, or behind a mark that is written `mark.NAME`.
pub fn plugin_for_fixture(fixture: &str) -> Option<Name> {
    match fixture.strip_prefix("mark.") {
        Some(mark) => plugin_for_mark(mark),
        None => find(|plugin| plugin.fixtures.has(fixture)),
    }
}

/// The plugin behind a mark.
pub fn plugin_for_mark(mark: &str) -> Option<Name> {
    find(|plugin| plugin.marks.has(mark))
}

/// The distribution that a runner comes in, unless the standard library or the checkout has it.
pub fn runner_distribution(runner: Runner) -> Option<Name> {
    match runner {
        Runner::Pytest => Some(Name::new("pytest")),
        Runner::Nose => Some(Name::new("nose")),
        Runner::Trial => Some(Name::new("twisted")),
        Runner::Django => Some(Name::new("django")),
        Runner::Unittest | Runner::Sympy | Runner::Script => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plugins_are_known_by_what_they_add() {
        assert_eq!(plugin_for_option("--cov-report=xml"), Some(Name::new("pytest-cov")));
        assert_eq!(plugin_for_option("-nauto"), Some(Name::new("pytest-xdist")));
        assert_eq!(plugin_for_ini_key("asyncio_mode"), Some(Name::new("pytest-asyncio")));
        assert_eq!(plugin_for_fixture("mocker"), Some(Name::new("pytest-mock")));
        assert_eq!(plugin_for_fixture("mark.django_db"), Some(Name::new("pytest-django")));
        assert_eq!(plugin_for_option("--strict"), None);
        assert_eq!(plugin_for_option("é"), None);
    }
}
