//! Workflows of other repositories. They are not fetched, but those for tox take their jobs as inputs.

use envbuild_model::evidence::Job;

use super::Scope;
use crate::jobs::run::Run;
use crate::jobs::text::split_words;
use crate::yaml::{self, Yaml};

/// The input `envs` is a list in YAML, in which `linux: NAME` runs that environment of tox.
pub fn read(mut run: Run, scope: &Scope, with: &Yaml) -> Vec<Job> {
    let [envs, variables, libraries] =
        ["envs", "setenv", "libraries"].map(|key| yaml::parse(&scope.text(&run, with.get(key))).0);
    for (name, value) in variables.entries() {
        run.export(name, value.text().unwrap_or_default());
    }
    for env in run.project.capped(envs.items(), &run.at) {
        let Some(name) = env.get("linux").text() else { continue };
        let posargs = env.get("posargs").text().or(with.get("posargs").text()).unwrap_or_default();
        let libraries = Some(env.get("libraries")).filter(|own| !own.is_null()).unwrap_or(&libraries);
        run.isolated("linux", |run| {
            libraries.get("apt").texts().for_each(|package| run.system_package(package));
            run.tox(&split_words(&format!("-e {name} -- {posargs}")));
        });
    }
    run.finish()
}
