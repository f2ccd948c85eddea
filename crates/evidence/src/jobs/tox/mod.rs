//! tox: which environments a command selects, and what each installs and runs.

mod config;
mod env;
mod factors;

use std::rc::Rc;

use envbuild_model::evidence::{Install, Job};
use envbuild_model::{Cited, Minor, TESTBED};

pub use self::config::Config;
use self::env::Env;
use super::aside;
use super::commands::options::Options;
use super::project::Project;
use super::run::Run;
use super::text::{UNKNOWN, UNSET, is_resolved, list, matches, split_words};
use crate::path;

const VALUED: &str =
    "-e -c --conf -f -m -x --override --installpkg --workdir --root --result-json --discover --hashseed -i";
/// Variables that tox hands on unasked.
const ALWAYS_PASSED: [&str; 3] = ["LANG", "LANGUAGE", "PIP_*"];

fn config(project: &Project, place: &str) -> Option<Rc<Config>> {
    project.tox.get(place, || Config::read(project, place).map(Rc::new))
}

/// Every environment, as a task.
pub fn read(project: &Project) -> Vec<Job> {
    let Some(config) = config(project, "") else { return Vec::new() };
    let mut names = all(&config);
    if config.listed.is_empty() {
        names.insert(0, config.at.cite("py".into()));
    }
    let task = |name: &Cited<String>| {
        let mut run = Run::task(project, "tox", "", name.at.clone());
        let is_listed = config.listed.is_empty() || config.listed.iter().any(|listed| listed.value == name.value);
        let is_plain = factors::interpreter(&name.value).is_some() || aside::speaks_of_tests(&name.value);
        run.set_aside((!is_listed && !is_plain).then_some(aside::ON_REQUEST));
        run.tox_env(Env { config: &config, name: &name.value, root: TESTBED, posargs: &[], depth: 0 });
        run.finish()
    };
    names.iter().flat_map(task).filter(|job| !job.tests.is_empty()).collect()
}

fn all(config: &Config) -> Vec<Cited<String>> {
    let is_new = |name: &&Cited<String>| {
        !name.value.starts_with('.') && config.listed.iter().all(|listed| listed.value != name.value)
    };
    config.listed.iter().chain(config.defined.iter().filter(is_new)).cloned().collect()
}

fn python_of(env: &str) -> Option<Minor> {
    aside::interpreter(factors::interpreter(env)?).0
}

impl Run<'_> {
    pub fn tox(&mut self, args: &[String]) {
        let options = Options::parse(args, VALUED);
        let only_prepares =
            options.has("--notest -n -l -a --listenvs --listenvs-all --version --showconfig --sdistonly");
        if only_prepares
            || matches!(options.operands.first(), Some(&("list" | "l" | "config" | "c" | "devenv" | "exec")))
        {
            return;
        }
        let place = self.place.locate(options.value("-c --conf").unwrap_or("."));
        let Some(config) = place.and_then(|place| config(self.project, &place)) else { return };
        let root = format!("{TESTBED}/{}", path::parent(&config.at.file));

        self.set_aside(options.has("--pre").then_some(aside::PRERELEASE));
        for name in self.project.capped(self.tox_selection(&config, &options), &self.at) {
            self.tox_env(Env {
                config: &config,
                name: &name,
                root: root.trim_end_matches('/'),
                posargs: options.rest,
                depth: 0,
            });
        }
    }

    fn tox_selection(&self, config: &Config, options: &Options) -> Vec<String> {
        let names = |names: &[Cited<String>]| names.iter().map(|name| name.value.clone()).collect::<Vec<_>>();
        let asked: Vec<&str> = options.values("-e").collect();
        let asked = if asked.is_empty() { self.get("TOXENV").into() } else { asked.join(",") }.replace(UNSET, "");
        if is_resolved(&asked) && !asked.is_empty() && asked != "ALL" {
            return factors::expand_list(&asked);
        }
        let mut chosen = if !is_resolved(&asked) {
            // The name is computed, nearly always from the interpreter's version.
            let fits = |name: &String| list(&asked).any(|pattern| matches(&pattern.replace(UNKNOWN, "*"), name));
            names(&config.listed).into_iter().filter(fits).collect()
        } else if options.has("-f") {
            let extra =
                || options.operands.iter().copied().filter(|word| !["run", "r", "p", "run-parallel"].contains(word));
            let wanted = |first| {
                [first].into_iter().chain(extra()).filter(|word| is_resolved(word)).collect::<Vec<_>>().join("-")
            };
            let fits = |name: &String| {
                options.values("-f").map(wanted).any(|wanted| wanted.is_empty() || factors::holds(&wanted, name))
            };
            names(&all(config)).into_iter().filter(fits).collect()
        } else if let Some(label) = options.value("-m") {
            self.tox_labelled(config, label)
        } else {
            self.tox_mapped(config, names(&config.listed))
        };
        if let Some(python) = self.job.python.as_ref().map(|python| python.value) {
            chosen
                .retain(|name| factors::interpreter(name).is_none() || python_of(name).is_none_or(|own| own == python));
        }
        if chosen.iter().all(|name| aside::by_name(name).is_some()) && !options.has("-f -m") && self.job.aside.is_none()
        {
            chosen.push(
                self.job
                    .python
                    .as_ref()
                    .map_or("py".into(), |python| format!("py{}{}", python.value.0, python.value.1)),
            );
        }
        chosen
    }

    fn tox_labelled(&self, config: &Config, label: &str) -> Vec<String> {
        let lines = config.get("tox", "labels").into_iter().flatten().filter_map(|line| line.value.split_once('='));
        let central = lines.filter(|(name, _)| name.trim() == label).flat_map(|(_, names)| factors::expand_list(names));
        let has_label = |name: &String| {
            list(&Env { config, name, root: TESTBED, posargs: &[], depth: 0 }.text(self, "labels"))
                .any(|own| own == label)
        };
        central.chain(all(config).into_iter().map(|name| name.value).filter(has_label)).collect()
    }

    /// What tox-gh, tox-gh-actions and tox-travis choose for the job's interpreter and variables.
    fn tox_mapped(&self, config: &Config, mut names: Vec<String>) -> Vec<String> {
        let mapped = |lines: &config::Lines, key: &str| {
            let entries = lines.iter().filter_map(|line| line.value.split_once([':', '=']));
            entries.filter(|(own, _)| own.trim() == key).map(|(_, names)| names.to_owned()).next()
        };
        let python = self.job.python.as_ref().map(|python| python.value.to_string()).unwrap_or_default();
        if let Some(exact) = config.get("gh", "python").and_then(|lines| mapped(lines, &python)) {
            return factors::expand_list(&exact);
        }
        let plugin = if self.value("TRAVIS").is_some() { "travis" } else { "gh-actions" };
        let section = format!("{plugin}:env");
        let by_variable = config.keys(&section).filter_map(|(variable, lines)| {
            let (_, own) = self.variables.iter().find(|(name, _)| config::normal(name) == *variable)?;
            mapped(lines, &own.value)
        });
        for condition in
            config.get(plugin, "python").and_then(|lines| mapped(lines, &python)).into_iter().chain(by_variable)
        {
            names.retain(|name| factors::holds(&condition, name));
        }
        names
    }

    fn tox_env(&mut self, env: Env) {
        self.isolated(env.name, |run| {
            run.place.enter(env.root);
            run.set_aside(aside::by_machine(env.name).or(aside::by_variant(env.name)).or(aside::by_name(env.name)));
            run.set_aside(env.is(run, "ignore_outcome").then_some(aside::MAY_FAIL));
            run.set_aside(env.is(run, "pip_pre").then_some(aside::PRERELEASE));
            run.set_aside(env.text(run, "uv_resolution").starts_with("lowest").then_some(aside::MINIMUM));
            match (factors::interpreter(env.name), env.get(run, "basepython").first()) {
                (Some(factor), _) => run.use_python(factor),
                (None, Some(line)) => run.on(&line.at, |run| run.use_python(path::name(&line.value))),
                (None, None) => {}
            }
            run.tox_settings(env);
        });
    }

    fn tox_settings(&mut self, env: Env) {
        let mut kept: Vec<String> = list(&env.text(self, "passenv")).chain(ALWAYS_PASSED).map(String::from).collect();
        for line in env.get(self, "setenv") {
            if let Some((name, value)) = line.value.split_once('=') {
                self.on(&line.at, |run| run.export(name.trim(), value.trim()));
                kept.push(name.trim().into());
            }
        }
        let commands = [env.get(self, "commands_pre"), env.get(self, "commands")].concat();
        let folder = env.text(self, "changedir");
        self.tox_installs(env);
        self.variables.retain(|name, _| kept.iter().any(|pattern| matches(pattern, name)));
        self.place.enter(&folder);
        for line in commands {
            self.at = line.at;
            self.command(&split_words(line.value.trim_start_matches(['-', '!'])));
        }
    }

    fn tox_installs(&mut self, env: Env) {
        for line in env.get(self, "deps") {
            self.on(&line.at, |run| run.requirement_line(&line.value));
        }
        for line in env.get(self, "constraints") {
            self.on(&line.at, |run| run.install_file(&line.value, Install::ConstraintFile));
        }
        for line in env.get(self, "conda_deps") {
            self.on(&line.at, |run| run.conda_spec(&line.value));
        }
        for line in env.get(self, "install_command") {
            self.on(&line.at, |run| run.command(&split_words(&line.value)));
        }
        for line in env.get(self, "dependency_groups") {
            self.on(&line.at, |run| run.install_groups(".", &list(&line.value).collect::<Vec<_>>()));
        }
        let extras = env.get(self, "extras");
        let at = extras.first().map_or(&env.config.at, |line| &line.at);
        if env.text(self, "runner").contains("lock") {
            let verb = if env.is(self, "with_dev") || extras.is_empty() { "uv sync" } else { "uv sync --no-dev" };
            self.on(at, |run| run.command(&split_words(verb)));
        }
        let no_sdist = env
            .config
            .get("tox", "skipsdist")
            .is_some_and(|lines| lines.iter().any(|line| line.value.eq_ignore_ascii_case("true")));
        if !env.is(self, "skip_install")
            && env.text(self, "package") != "skip"
            && (!no_sdist || env.is(self, "usedevelop"))
        {
            let extras: Vec<&str> =
                extras.iter().flat_map(|line| list(&line.value)).filter(|extra| is_resolved(extra)).collect();
            self.on(at, |run| run.install_local(".", &extras));
        }
    }
}
