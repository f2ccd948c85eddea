//! What the tests need and nothing lists: pytest's plugins, and the distributions behind imports.

use std::collections::BTreeMap;

use envbuild_model::evidence::Job;
use envbuild_model::plan::TestCommand;
use envbuild_model::{Cited, Name, Origin, Reasoned, Requirement, Source};

use super::{Wanted, declared, is_namesake};
use crate::Context;
use crate::knowledge::{distribution_for, plugin_for_fixture, plugin_for_ini_key, plugin_for_option};
use crate::notes::Notes;
use crate::suite::is_stray;

impl Wanted<'_> {
    pub(super) fn add_plugins(
        &mut self,
        tests: &Reasoned<TestCommand>,
        is_loaded: impl Fn(&str) -> bool,
        notes: &mut Notes,
    ) {
        let evidence = self.context.evidence;
        for (key, setting) in &evidence.test_config.pytest_options {
            match key.as_str() {
                "addopts" => self.add_option_plugins(&setting.value, &Origin::File(setting.at.clone()), notes),
                "required_plugins" => {
                    for plugin in setting.value.iter().filter_map(|word| word.parse::<Requirement>().ok()) {
                        self.want(&plugin, Origin::File(setting.at.clone()), notes);
                        self.insist(plugin.name());
                    }
                }
                // A filter that names a class of warning makes pytest import its module.
                "filterwarnings" => {
                    let classes = setting.value.iter().filter_map(|filter| filter.split(':').nth(2));
                    for class in classes.filter(|class| class.contains('.')) {
                        self.add_import(class, &setting.at, notes);
                    }
                }
                _ => self.imply(plugin_for_ini_key(key), &setting.at, &format!("the setting {key}"), notes),
            }
        }
        self.add_option_plugins(&tests.value.options, &tests.origin, notes);
        let marks = evidence.test_config.pytest_options.get("markers").map_or(&[][..], |marks| &marks.value);
        let is_own = |mark: &str| marks.iter().any(|word| word.split([':', '(']).next() == Some(mark));
        for fixture in evidence.code.fixtures.iter().filter(|fixture| is_loaded(&fixture.at.file)) {
            let mark = fixture.value.strip_prefix("mark.");
            // Projects register `asyncio` to quiet a warning, and still need the plugin to run the tests.
            if mark.is_none_or(|mark| mark == "asyncio" || !is_own(mark)) {
                self.imply(plugin_for_fixture(&fixture.value), &fixture.at, &fixture.value, notes);
            }
        }
    }

    fn add_option_plugins(&mut self, words: &[String], origin: &Origin, notes: &mut Notes) {
        for plugin in words.iter().filter_map(|word| plugin_for_option(word)) {
            self.restore(&plugin, notes);
            self.need(&plugin, origin.clone(), notes);
        }
    }

    /// Adds what the suite imports outright. Where the project lists nothing at all, so too what its code imports.
    pub(super) fn add_imports(&mut self, is_loaded: impl Fn(&str) -> bool, lists_nothing: bool, notes: &mut Notes) {
        let evidence = self.context.evidence;
        let stated = self.stated();
        for Cited { value: import, at } in &evidence.code.imports {
            let in_suite = import.in_tests && is_loaded(&at.file);
            let top = import.module.split('.').next().unwrap_or_default();
            let curated = distribution_for(&import.module, self.context.python, self.context.as_of);
            let name = curated.clone().unwrap_or_else(|| Name::new(top));
            // A tool that the project lists and its code imports is a dependency like any other.
            let is_used = in_suite || !import.in_tests && !is_stray(&at.file);
            if is_used && !self.has(&name) {
                self.restore(&name, notes);
            }
            if import.optional || !is_used {
                continue;
            }
            if (in_suite || lists_nothing) && !self.provides(&name) && !self.has(&Name::new(top)) {
                match stated.get(&name) {
                    Some(requirement) => self.want(&requirement.value, Origin::File(requirement.at.clone()), notes),
                    None if curated.is_some() => self.add_import(&import.module, at, notes),
                    None => {}
                }
            } else if in_suite {
                self.insist(&name);
            }
        }
    }

    /// Adds what another job installs and tests skip without. Its versions are those of its own interpreter.
    pub fn add_skipped_for(&mut self, job: &Job, notes: &mut Notes) {
        let Context { evidence, python, as_of } = self.context;
        let mut theirs = Wanted::new(self.context);
        theirs.install(&job.installs, &mut Notes::default());
        for Cited { value: import, at } in evidence.code.imports.iter().filter(|import| import.value.in_tests) {
            // Tests take Cython as a sign that the project was compiled with it.
            let is_added = |name: &Name| theirs.has(name) && name.as_str() != "cython";
            let name = distribution_for(&import.module, python, as_of).filter(is_added);
            self.imply(name, at, &format!("the job `{}` with the import of {}", job.name, import.module), notes);
        }
    }

    fn add_import(&mut self, module: &str, at: &Source, notes: &mut Notes) {
        let Some(name) = distribution_for(module, self.context.python, self.context.as_of) else { return };
        if !self.context.evidence.code.local_modules.iter().any(|local| is_namesake(module, &Name::new(local))) {
            self.imply(Some(name), at, &format!("the import of {module}"), notes);
        }
    }

    fn imply(&mut self, name: Option<Name>, at: &Source, by: &str, notes: &mut Notes) {
        if let Some(name) = name.filter(|name| !self.provides(name) && self.own(name).is_none()) {
            notes.mention(at, format!("{by} implies {name}"));
            self.want(&Requirement::named(&name), Origin::File(at.clone()), notes);
        }
    }

    /// Takes back a tool that was left out.
    fn restore(&mut self, name: &Name, notes: &mut Notes) {
        let tools: Vec<_> = self.tooling.extract_if(.., |tool| tool.value.name() == name).collect();
        tools.into_iter().for_each(|tool| self.want(&tool.value, Origin::File(tool.at), notes));
    }

    /// The first requirement on each distribution that the repository states anywhere, for this interpreter.
    fn stated(&self) -> BTreeMap<Name, Cited<Requirement>> {
        let mut stated = BTreeMap::new();
        for (requirement, at) in declared::everywhere(self.context.evidence) {
            let name = requirement.name();
            if !stated.contains_key(name) && self.own(name).is_none() && requirement.applies(self.context.python, &[]) {
                // A pin in a set that was not taken belongs to that set's purpose, such as the oldest versions.
                let is_loose = requirement.url().is_none() && requirement.specifiers().pinned().is_none();
                stated.insert(
                    name.clone(),
                    at.cite(if is_loose { requirement.clone() } else { Requirement::named(name) }),
                );
            }
        }
        stated
    }
}
