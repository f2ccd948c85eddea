//! Which commands run tests.

use envbuild_model::TESTBED;
use envbuild_model::evidence::Command;

use crate::jobs::aside;
use crate::jobs::knowledge::KNOWN;
use crate::jobs::run::{Run, Status};
use crate::jobs::text::{UNKNOWN, is_identifier, is_resolved, is_shareable};
use crate::path;

impl Run<'_> {
    /// A program that is no known tool: a runner, or a Python script of the checkout.
    pub(super) fn program(&mut self, path: &str, args: &[String]) -> Status {
        let name = path::name(path);
        if (path.contains('/') || path.ends_with(".py")) && self.file(path).is_some() {
            self.python_script(&[&[path.into()], args].concat())
        } else if KNOWN.runners.has(name) {
            let name =
                name.split_once('-').filter(|(_, end)| end.starts_with(['2', '3'])).map_or(name, |(name, _)| name);
            self.record(&[name], args)
        } else if name.starts_with("django-admin") {
            self.record(&["django-admin"], Some(args).filter(|args| has_test_verb(args))?)
        } else {
            None
        }
    }

    pub(super) fn test_module(&mut self, name: &str, args: &[String]) -> Status {
        let is_own = || {
            let path = name.replace('.', "/");
            let files =
                ["", "src/", "lib/"].map(|root| [format!("{root}{path}.py"), format!("{root}{path}/__main__.py")]);
            files.iter().flatten().any(|file| self.file(file).is_some() || self.project.tree.has(file))
        };
        let tests = KNOWN.runners.has(name)
            || (name == "django" && has_test_verb(args))
            || (aside::speaks_of_tests(name.rsplit('.').next()?) && is_own());
        if tests { self.record(&["python", "-m", name], args) } else { None }
    }

    pub(super) fn python_script(&mut self, argv: &[String]) -> Status {
        let (script, args) = argv.split_first()?;
        let name = path::name(script);
        if self.file(script).is_none() {
            // As in `coverage run $(which nosetests)`, or `env/bin/pytest`.
            return if name == UNKNOWN { None } else { self.call(|run| run.command(&[&[name.into()], args].concat())) };
        }
        let verb = |verbs: &[&str]| args.iter().position(|word| verbs.contains(&word.as_str()));
        if name == "setup.py" {
            if verb(&["develop", "install"]).is_some() {
                self.install_local(script.strip_suffix(name)?, &[]);
            }
            return verb(&["test", "nosetests", "pytest", "ptr", "trial", "testr"])
                .map_or(Some(true), |verb| self.record(&["python", script], &args[verb..]));
        }
        let is_tool =
            script.contains('/') && !aside::speaks_of_tests(path::parent(script)) && name.starts_with("test_");
        let is_named_so = is_runner_name(name) && !is_tool;
        let is_entry = aside::speaks_of_tests(script) && ["run.py", "__main__.py", "__init__.py"].contains(&name);
        if is_named_so || is_entry || (name.contains("manage") && has_test_verb(args)) {
            self.record(&["python", script], args)
        } else {
            None
        }
    }

    /// The path from the root, if the checkout has such a file.
    pub fn file(&self, path: &str) -> Option<String> {
        self.place.locate(path).filter(|path| self.project.tree.has(path))
    }

    fn record(&mut self, runner: &[&str], args: &[String]) -> Status {
        if args.iter().any(|word| KNOWN.not_testing.has(word)) {
            return Some(true);
        }
        let dir = self.place.locate(".").filter(|dir| self.project.tree.has_dir(dir));
        if dir.is_none() && self.cloned {
            self.set_aside(Some(aside::DOWNSTREAM));
        }
        let mut argv: Vec<String> =
            runner.iter().map(|word| self.relocated(word, dir.as_deref())).collect::<Option<_>>()?;
        let takes_value =
            |option: &str| KNOWN.runner_options.has(option) || (option == "-s" && runner.contains(&"unittest"));
        let mut previous = "";
        for word in args {
            let settings = word.strip_prefix("--settings=").or((previous == "--settings").then_some(word));
            let is_written = settings.is_some_and(|module| self.lacks_module(module, runner));
            self.set_aside(is_written.then_some(aside::OWN_SETTINGS));
            if let Some(word) = self.relocated(word, dir.as_deref()).filter(|_| !is_written) {
                argv.push(word);
            } else if takes_value(previous) && !word.starts_with('-') {
                argv.pop();
            }
            previous = word;
        }
        self.test(Command { argv, dir: dir.unwrap_or_default() });
        Some(true)
    }

    /// Whether a top-level module lies in none of the folders that a runner would look in, so that the job made it.
    fn lacks_module(&self, module: &str, runner: &[&str]) -> bool {
        let beside_script = runner.last().map_or("", |script| path::parent(script));
        let search_path = self.value("PYTHONPATH").unwrap_or_default();
        let mut dirs = ["", "src", beside_script].into_iter().chain(search_path.split(':'));
        let holds = |dir: &str| {
            let files = [format!("{module}.py"), format!("{module}/__init__.py")];
            files.iter().any(|file| self.file(&path::child(dir, file)).is_some())
        };
        is_identifier(module) && !dirs.any(holds)
    }

    /// A word as it must read when the command runs in `dir`, or at the root for want of the job's scratch folder.
    /// `None` for one that is unresolved, or names a place on the CI machine.
    fn relocated(&self, word: &str, dir: Option<&str>) -> Option<String> {
        let (option, value) = word.split_at(word.find('=').filter(|_| word.starts_with("--")).map_or(0, |at| at + 1));
        if word.is_empty() || !is_resolved(word) || !is_shareable(word, &self.job) {
            return None;
        }
        if !(value.starts_with(['/', '~']) || (dir.is_none() && value.starts_with(".."))) {
            return Some(word.into());
        }
        Some(match (self.place.locate(value)?.as_str(), dir.unwrap_or_default()) {
            ("", "") => format!("{option}."),
            (path, "") => format!("{option}{path}"),
            (path, _) => format!("{option}{TESTBED}/{path}"),
        })
    }
}

/// As in `manage.py test`.
fn has_test_verb(args: &[String]) -> bool {
    args.iter().find(|word| !word.starts_with('-')).is_some_and(|verb| verb == "test")
}

/// Tells `run_tests.py` and `test_all.py` from `download_test_data.py`.
fn is_runner_name(name: &str) -> bool {
    let stem = name.trim_end_matches(".py");
    if !stem.replace("latest", "").replace("doctest", "").contains("test") {
        return false;
    }
    let mut words = stem.split(['_', '-']);
    words.clone().count() == 1
        || words.next().is_some_and(|first| ["run", "test", "tests", "unit", "all"].contains(&first))
}
