//! The probe of what a program in an environment can reach.

use envbuild_model::plan::Setup;

const PROBE: &str = include_str!("../image/isolation.py");

/// A command that prints the probe's JSON, and exits 0 if everything holds.
pub fn command(commit: &str, setup: &Setup) -> Vec<String> {
    ["python", "-c", PROBE].map(String::from).into_iter().chain(arguments(commit, setup)).collect()
}

/// A variable that the project itself sets is no secret, whatever it is called.
pub(crate) fn arguments(commit: &str, setup: &Setup) -> impl Iterator<Item = String> {
    [commit.to_owned()].into_iter().chain(setup.variables.keys().cloned())
}
