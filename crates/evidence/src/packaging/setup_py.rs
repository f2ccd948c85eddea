//! `setup.py`: the arguments of its `setup` call. A script that asks which Python runs it is followed once for each
//! version, and the differences become markers.

use std::collections::{BTreeMap, HashMap};

use envbuild_model::evidence::{Bound, Language};
use envbuild_model::{Cited, Minor, Requirement, Source};

use super::Draft;
use crate::python::{Call, Data, Machine, Value};
use crate::{path, versions};

/// The version that is tried first.
const USUAL: Minor = Minor(3, 8);
const COMPILING_WORDS: [&str; 6] =
    ["ext_modules", "Extension", "cythonize", "numpy.distutils", "get_package_info", "cffi_modules"];

/// One reading of the script.
struct Reading {
    python: Minor,
    setup: Option<Call>,
    calls: Vec<Call>,
    exit: Option<Source>,
}

fn follow(machine: &mut Machine, script: &str, python: Minor) -> Reading {
    machine.run(script);
    let calls = machine.take_calls();
    let setup =
        calls.iter().filter(|call| call.short_name() == "setup").max_by_key(|call| call.keywords.len()).cloned();
    Reading { python, setup, calls, exit: machine.take_exit() }
}

impl Draft<'_> {
    pub(super) fn setup_py(&mut self) {
        let script = self.file("setup.py");
        let Some(text) = self.tree.text(&script) else { return };
        let readings = self.readings(&script);
        let newest = readings.iter().rfind(|reading| reading.setup.is_some());
        let Some((reading, setup)) = newest.and_then(|reading| Some((reading, reading.setup.as_ref()?))) else {
            if ["setuptools", "distutils", "setup("].iter().any(|word| text.contains(word)) {
                self.tree
                    .gap(Source::new(&script, 1), "the arguments of `setup` are known only by running it".to_owned());
                self.adopt(&Source::new(&script, 1), &text);
            }
            return;
        };
        self.adopt(&setup.at, &text);
        self.arguments(setup);
        self.lists(&readings);
        self.refusals(&readings);
        reading.calls.iter().for_each(|call| self.helper_call(call));
    }

    fn adopt(&mut self, at: &Source, text: &str) {
        self.declare(at);
        self.package.buildable = true;
        self.translates = text.contains("2to3");
        self.may_compile |= COMPILING_WORDS.iter().any(|word| text.contains(word));
        self.package.version_from_git |= text.contains("versioneer") || text.contains("use_scm_version");
    }

    fn readings(&self, script: &str) -> Vec<Reading> {
        let mut machine = Machine::new(self.tree, USUAL);
        let mut readings = vec![follow(&mut machine, script, USUAL)];
        if machine.asked_version() {
            for python in versions::pythons().filter(|python| *python != USUAL) {
                machine = machine.restart(python);
                readings.push(follow(&mut machine, script, python));
            }
            readings.sort_by_key(|reading| reading.python);
        }
        // It may have stopped for want of something that a real build has.
        if readings.iter().all(|reading| reading.setup.is_none()) {
            return vec![follow(&mut machine.restart(USUAL).ignoring_exits(), script, USUAL)];
        }
        readings
    }

    fn arguments(&mut self, setup: &Call) {
        let text = |key| setup.keyword(key).and_then(Value::cited);
        let strings = |key| setup.keyword(key).map(Value::strings).unwrap_or_default();
        self.set_name(text("name"));
        self.set_version(text("version"));
        self.set_requires_python(text("python_requires"));
        self.add_classifiers(strings("classifiers"));
        self.stated_modules
            .extend([strings("packages"), strings("py_modules")].concat().into_iter().map(|name| name.value));
        for (module, dir) in setup.keyword("package_dir").map_or(&[][..], Value::entries) {
            match (module.as_str(), dir.as_str()) {
                (Some(""), Some(dir)) => self.add_root(dir),
                (Some(module), Some(dir)) if path::name(dir) == module => self.add_module_path(dir),
                _ => {}
            }
        }
        self.test_suite = own_test_command(setup).or(text("test_suite"));
        if setup.keyword("pbr").is_some() && strings("setup_requires").is_empty() {
            self.package.setup_requires.extend(crate::pip::requirement("pbr").map(|pbr| setup.at.cite(pbr)));
        }
        for key in ["install_requires", "extras_require", "tests_require", "setup_requires", "python_requires"] {
            if let Some(value) = setup.keyword(key).filter(|value| !value.is_known()) {
                self.tree.gap(value.at.clone(), format!("`{key}` is known in full only by running setup.py"));
            }
        }
        if setup.args.iter().any(|arg| !arg.is_known()) {
            self.tree.gap(setup.at.clone(), "some arguments of `setup` are known only by running it".to_owned());
        }
    }

    fn helper_call(&mut self, call: &Call) {
        match call.short_name() {
            "RustExtension" => self.compiles(Language::Rust, &call.at),
            name if name.ends_with("Extension") => {
                let sources = call.keyword("sources").or(call.args.get(1)).map(Value::strings).unwrap_or_default();
                let is_cython = sources.iter().any(|source| source.value.ends_with(".pyx"));
                self.compiles(if is_cython { Language::Cython } else { Language::C }, &call.at);
            }
            "find_packages" | "find_namespace_packages" => {
                call.keyword("where")
                    .or(call.args.first())
                    .and_then(Value::as_str)
                    .into_iter()
                    .for_each(|root| self.add_root(root));
            }
            _ => {}
        }
    }

    /// Adds every list of requirements, each requirement for the versions whose reading has it.
    fn lists(&mut self, readings: &[Reading]) {
        let setups: Vec<_> =
            readings.iter().filter_map(|reading| Some((reading.python, reading.setup.as_ref()?))).collect();
        let mut lists: BTreeMap<(&str, &str), Vec<(Minor, &Value)>> = BTreeMap::new();
        for (python, setup) in &setups {
            let plain = ["install_requires", "setup_requires", "tests_require"]
                .map(|key| Some(((key, ""), setup.keyword(key)?)));
            let extras = setup.keyword("extras_require").map_or(&[][..], Value::entries);
            let extras = extras.iter().map(|(name, list)| Some((("extras_require", name.as_str()?), list)));
            for (key, list) in plain.into_iter().chain(extras).flatten() {
                lists.entry(key).or_default().push((*python, list));
            }
        }
        let among: Vec<_> = setups.iter().map(|(python, _)| *python).collect();
        for ((key, extra), variants) in lists {
            let merged = self.merge(&variants, &among);
            match key {
                "setup_requires" => self.package.setup_requires.extend(merged),
                "tests_require" => self.add_tests_require(merged),
                _ => self.add_keyed_extra(extra, merged),
            }
        }
    }

    fn merge(&mut self, variants: &[(Minor, &Value)], among: &[Minor]) -> Vec<Cited<Requirement>> {
        let mut texts = Vec::new();
        let mut listed_for: HashMap<String, Vec<Minor>> = HashMap::new();
        for (python, list) in variants {
            for text in list.strings() {
                let pythons = listed_for.entry(text.value.clone()).or_default();
                texts.extend(Some(text).filter(|_| pythons.is_empty()));
                pythons.push(*python);
            }
        }
        let mut merged = Vec::new();
        for text in texts {
            let pythons = &listed_for[&text.value];
            merged.extend(self.requirements(vec![text]).iter().filter_map(|found| {
                Some(found.at.cite(versions::only_for(&found.value, among, |python| pythons.contains(&python))?))
            }));
        }
        merged
    }

    /// A script that exits below some version, or above one, bounds the interpreter.
    fn refusals(&mut self, readings: &[Reading]) {
        let accepts = |reading: &Reading| reading.setup.is_some();
        let (Some(first), Some(last)) = (readings.iter().position(accepts), readings.iter().rposition(accepts)) else {
            return;
        };
        let sides = [
            (readings[..first].last(), Some(readings[first].python), None),
            (readings.get(last + 1), None, Some(readings[last].python)),
        ];
        for (refused, oldest, newest) in sides {
            let exit = refused.and_then(|reading| reading.exit.as_ref());
            self.bounds
                .extend(exit.map(|at| at.cite(Bound { oldest, newest, because: "the check in setup.py".to_owned() })));
        }
    }
}

/// What a `test` command of the project's own hands over to, spelled as a `test_suite`.
fn own_test_command(setup: &Call) -> Option<Cited<String>> {
    let commands = setup.keyword("cmdclass")?.entries();
    let (_, command) = commands.iter().find(|(name, _)| name.as_str() == Some("test"))?;
    let Data::Class(text) = &command.data else { return None };
    let runners = [("pytest", "pytest"), ("py.test", "pytest"), ("nose", "nose.collector")];
    runners.iter().find(|(word, _)| text.contains(word)).map(|(_, suite)| command.at.cite((*suite).to_owned()))
}
