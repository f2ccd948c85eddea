//! `setup.cfg`, as setuptools, pbr and d2to1 read it.

use envbuild_model::{Cited, Requirement};

use super::{Draft, TESTS_REQUIRE, module_in};
use crate::ini::{self, Entry, Ini};

/// pbr takes the first of each list that exists.
const PBR_REQUIRES: [&str; 2] = ["requirements.txt", "tools/pip-requires"];
const PBR_TESTS: [&str; 2] = ["test-requirements.txt", "tools/test-requires"];

fn value(entry: Option<&Entry>) -> Option<Cited<String>> {
    entry.map(|entry| entry.at.cite(entry.text()))
}

fn words(entry: Option<&Entry>) -> Vec<String> {
    let text = entry.map(Entry::text).unwrap_or_default();
    text.split([',', '\n', ' ']).filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

impl Draft<'_> {
    pub(super) fn setup_cfg(&mut self) {
        let Some(file) = ini::read(self.tree, &self.file("setup.cfg")) else { return };
        let metadata = |keys: &[&str]| keys.iter().find_map(|key| file.get("metadata", key));
        let option = |key| file.get("options", key);
        if let Some(name) = metadata(&["name"]) {
            self.declare(&name.at);
            self.package.buildable = true;
        }
        self.set_name(value(metadata(&["name"])));
        self.set_requires_python(value(
            option("python_requires").or(metadata(&["python_requires", "requires_python"])),
        ));
        self.add_classifiers(
            metadata(&["classifiers", "classifier"]).map(|entry| entry.lines.clone()).unwrap_or_default(),
        );
        self.test_suite =
            self.test_suite.take().or(value(option("test_suite").or(file.get("backwards_compat", "test_suite"))));
        self.translates |= option("use_2to3").or(file.get("backwards_compat", "use_2to3")).is_some();

        let dirs = option("package_dir").into_iter().flat_map(|entry| &entry.lines);
        dirs.filter_map(|line| line.value.strip_prefix('=')).for_each(|root| self.add_root(root));
        let roots = [file.get("options.packages.find", "where"), file.get("files", "packages_root")];
        roots.into_iter().flat_map(words).for_each(|root| self.add_root(&root));
        self.stated_modules.extend(
            [option("packages"), option("py_modules"), file.get("files", "packages")].into_iter().flat_map(words),
        );
        self.set_version(value(metadata(&["version"])).and_then(|version| self.directed_version(version)));

        let requires = self.listed(option("install_requires").or(metadata(&["requires_dist"])));
        self.package.requires.extend(requires);
        let tools = self.listed(option("setup_requires"));
        self.package.setup_requires.extend(tools);
        let for_tests = self.listed(option("tests_require"));
        self.add_tests_require(for_tests);
        for entry in file.section("options.extras_require").iter().flat_map(|section| &section.entries) {
            let members = self.listed(Some(entry));
            self.add_keyed_extra(&entry.key, members);
        }
        if self.build_tools().any(|tool| tool.value.name().as_str() == "pbr") {
            self.pbr(&file);
        }
    }

    pub(super) fn add_tests_require(&mut self, requirements: Vec<Cited<Requirement>>) {
        if !requirements.is_empty() {
            self.group(TESTS_REQUIRE).extend(requirements);
        }
    }

    fn listed(&mut self, entry: Option<&Entry>) -> Vec<Cited<Requirement>> {
        let Some(entry) = entry else { return Vec::new() };
        if let Some(files) = entry.text().strip_prefix("file:") {
            return self.requirements_in(files.split(','));
        }
        match &entry.lines[..] {
            // On the key's own line, `;` parts requirements, unless it plainly starts a marker.
            [line] if line.at == entry.at && !line.value.contains(['"', '\'']) => {
                self.requirements(line.value.split(';').map(|part| line.at.cite(part.to_owned())).collect())
            }
            lines => self.requirements(lines.iter().filter(|line| !line.value.starts_with("%(")).cloned().collect()),
        }
    }

    /// The version itself, or where its `file:` or `attr:` points.
    fn directed_version(&self, version: Cited<String>) -> Option<Cited<String>> {
        match version.value.split_once(':') {
            Some(("file", file)) => self.version_in_text(file),
            Some(("attr", dotted)) => {
                let module = dotted.trim().rsplit_once('.')?.0;
                let mut roots = self.stated_roots.iter().chain([&self.package.dir]);
                self.version_in_source(&roots.find_map(|root| module_in(self.tree, root, module))?)
            }
            _ => Some(version),
        }
    }

    fn pbr(&mut self, file: &Ini) {
        let [requires, for_tests] = [PBR_REQUIRES, PBR_TESTS]
            .map(|names| self.requirements_in(names.into_iter().find(|name| self.tree.has(&self.file(name)))));
        self.package.requires.extend(requires);
        self.add_tests_require(for_tests);
        for entry in file.section("extras").iter().flat_map(|section| &section.entries) {
            // pbr writes a marker after `:`.
            let lines = entry
                .lines
                .iter()
                .map(|line| line.at.cite(line.value.replacen(":python", ";python", 1).replacen(":(", ";(", 1)));
            let members = self.requirements(lines.collect());
            self.extra(&entry.key).extend(members);
        }
    }
}
