//! Hatch's environments and their scripts.

use std::rc::Rc;

use envbuild_model::evidence::Job;
use envbuild_model::{Cited, TESTBED};

use super::aside;
use super::commands::options::Options;
use super::project::{MAX_CALL_DEPTH, Project};
use super::run::Run;
use super::text::{UNKNOWN, UNSET, interpolate, join_words, split_words};
use crate::toml_file::Toml;

/// The environment of `hatch test`, and what Hatch puts into it unasked.
const TEST_ENV: &str = "hatch-test";
const TEST_PACKAGES: [&str; 4] = ["pytest", "pytest-mock", "pytest-rerunfailures", "pytest-xdist"];

/// An environment's table, then those of its templates.
struct Env<'a>(Vec<&'a Toml>);

impl<'a> Env<'a> {
    fn named(envs: Option<&'a Toml>, name: &str) -> Self {
        let table = |name: &str| envs?.key(name);
        let base = |name: &&str| match table(name).and_then(|table| table.str_at("template")) {
            Some(template) => Some(template).filter(|template| template != name),
            None if table(name).and_then(|table| table.key("detached")?.as_bool()) == Some(true) => None,
            None => Some("default").filter(|_| !["default", TEST_ENV].contains(name)),
        };
        Self(std::iter::successors(Some(name), base).take(MAX_CALL_DEPTH).filter_map(table).collect())
    }

    fn get(&self, key: &str) -> Option<&'a Toml> {
        self.0.iter().find_map(|table| table.key(key))
    }

    fn strings(&self, key: &str) -> Vec<Cited<String>> {
        self.get(key).map(Toml::strings).unwrap_or_default()
    }

    fn script(&self, name: &str) -> Option<&'a Toml> {
        self.0.iter().find_map(|table| ["scripts", "extra-scripts"].iter().find_map(|key| table.key(key)?.key(name)))
    }

    fn pythons(&self) -> Vec<Cited<String>> {
        let matrices = self.0.first().map_or(&[][..], |table| table.items_at("matrix"));
        let listed = matrices.iter().flat_map(|matrix| [matrix.strings_at("python"), matrix.strings_at("py")].concat());
        listed.chain(self.strings("python")).collect()
    }
}

/// The document that holds the environments, and their path in it.
fn document(project: &Project) -> Option<(Rc<Toml>, &'static str)> {
    let own = project.toml("hatch.toml").filter(|document| document.key("envs").is_some());
    own.map(|document| (document, "envs")).or_else(|| Some((project.toml("pyproject.toml")?, "tool.hatch.envs")))
}

/// The test scripts of each environment, as tasks.
pub fn read(project: &Project) -> Vec<Job> {
    let Some((document, path)) = document(project) else { return Vec::new() };
    let mut jobs = Vec::new();
    for (name, table) in project.capped(document.entries_at(path), &document.at) {
        let scripts = table.entries_at("scripts").iter().map(|(script, _)| script.as_str());
        let is_plain = |script: &&str| ["test", "tests", "cov", "run"].contains(script);
        let script =
            scripts.clone().find(is_plain).or_else(|| scripts.clone().find(|script| aside::speaks_of_tests(script)));
        let args = match script {
            _ if name == TEST_ENV => vec!["test".into()],
            Some(script) => vec!["run".into(), format!("{name}:{script}")],
            None => continue,
        };
        let mut run = Run::task(project, "Hatch", "", table.at.clone());
        run.hatch(&args);
        jobs.extend(run.finish().into_iter().filter(|job| !job.tests.is_empty()));
    }
    jobs
}

impl Run<'_> {
    pub fn hatch(&mut self, args: &[String]) -> Option<()> {
        let (document, path) = document(self.project)?;
        let global = Options::leading(args, "-e --env");
        let (verb, args) = global.rest.split_first()?;
        let chosen = global.value("-e --env").map(String::from).or_else(|| self.value("HATCH_ENV"));
        let (name, command) = match verb.as_str() {
            "test" => {
                self.use_python(Options::parse(args, "-py --python").value("-py --python").unwrap_or_default());
                (TEST_ENV, vec!["run".to_owned()])
            }
            "run" => {
                let mut command: Vec<String> =
                    args.iter().skip_while(|word| word.starts_with(['+', '-'])).cloned().collect();
                let first = args.get(args.len() - command.len())?;
                let (name, script) = first.split_once(':').unwrap_or((chosen.as_deref().unwrap_or("default"), first));
                command[0] = script.into();
                // `test.py3.9` is a cell of the environment `test`.
                (name.split('.').next()?, command)
            }
            _ => return None,
        };
        let env = Env::named(document.get(path), name);
        let pythons = env.pythons().into_iter().filter(|_| self.job.python.is_none()).map(Some);
        let pythons = self.project.capped(pythons, &self.at);
        for python in if pythons.is_empty() { vec![None] } else { pythons } {
            self.isolated(name, |run| {
                run.set_aside(aside::by_name(name).or(aside::by_name(&command[0])));
                if let Some(python) = python {
                    run.on(&python.at, |run| run.use_python(&python.value));
                }
                run.hatch_env(&env, name);
                if name == TEST_ENV && command[0] == "run" && env.script("run").is_none() {
                    let args = [env.strings("default-args"), env.strings("extra-args")].concat();
                    run.command(
                        &["pytest".into()].into_iter().chain(args.into_iter().map(|arg| arg.value)).collect::<Vec<_>>(),
                    );
                } else {
                    run.hatch_script(&env, &command);
                }
            });
        }
        Some(())
    }

    fn hatch_env(&mut self, env: &Env, name: &str) {
        if name == TEST_ENV && env.get("dependencies").is_none() {
            self.pip_install(&TEST_PACKAGES.map(String::from));
        }
        for line in [env.strings("dependencies"), env.strings("extra-dependencies")].concat() {
            self.on(&line.at, |run| run.requirement_line(&line.value));
        }
        for group in env.strings("dependency-groups") {
            self.on(&group.at, |run| run.install_groups(".", &[&group.value]));
        }
        if ["skip-install", "detached"].iter().all(|key| env.get(key).and_then(Toml::as_bool) != Some(true)) {
            self.install_local(
                ".",
                &env.strings("features").iter().map(|extra| extra.value.as_str()).collect::<Vec<_>>(),
            );
        }
        for (variable, value) in env.0.iter().rev().flat_map(|table| table.entries_at("env-vars")) {
            let text = self.hatch_fields(value.as_str().unwrap_or(UNKNOWN), &[]);
            self.on(&value.at, |run| run.export(variable, &text));
        }
        for line in env.strings("post-install-commands") {
            self.on(&line.at, |run| run.script(&line.value));
        }
    }

    fn hatch_script(&mut self, env: &Env, argv: &[String]) {
        let Some(script) = argv.first().and_then(|name| env.script(name)) else {
            self.command(argv);
            return;
        };
        for line in script.strings() {
            let text = self.hatch_fields(line.value.trim_start_matches("- "), &argv[1..]);
            let words = split_words(&text);
            self.at = line.at;
            match words.first().filter(|name| **name != argv[0]).and_then(|name| env.script(name)) {
                Some(_) => self.call(|run| run.hatch_script(env, &words)),
                None => _ = self.process(|run| run.script(&text)),
            }
        }
    }

    /// Fills in `{args:default}`, `{env:NAME:default}` and `{root}`.
    fn hatch_fields(&self, text: &str, args: &[String]) -> String {
        interpolate(text, "{", "}", |field| {
            let (name, rest) = field.split_once(':').unwrap_or((field, ""));
            let (variable, default) = rest.split_once(':').unwrap_or((rest, UNSET));
            Some(match name {
                "args" if args.is_empty() => rest.into(),
                "args" => join_words(args),
                "env" => self.value(variable).unwrap_or_else(|| default.into()),
                "root" => TESTBED.into(),
                _ => UNKNOWN.into(),
            })
        })
    }
}
