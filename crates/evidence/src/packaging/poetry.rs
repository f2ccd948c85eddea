//! Poetry's tables, and the Pipfile, which writes dependencies much the same way.

use envbuild_model::{Cited, Name, Requirement};

use super::Draft;
use super::ranges::{hull, python_range};
use crate::toml_file::{self, Toml};
use crate::{pip, versions};

impl Draft<'_> {
    pub(super) fn poetry(&mut self, tool: &Toml) {
        let has_standard_list = !self.package.requires.is_empty();
        self.declare(&tool.at);
        self.set_name(tool.key("name").and_then(Toml::cited));
        self.set_version(tool.key("version").and_then(Toml::cited));
        self.set_requires_python(tool.get("dependencies.python").and_then(Toml::cited));
        self.add_classifiers(tool.strings_at("classifiers"));
        if self.package.backend.is_none() && !self.tree.has(&self.file("setup.py")) {
            self.package.backend = Some(tool.at.cite("poetry.core.masonry.api".to_owned()));
            self.package.build_requires = Some(vec![tool.at.cite(Requirement::named(&Name::new("poetry-core")))]);
        }
        for package in tool.items_at("packages") {
            let include = package.str_at("include").unwrap_or_default().split("/*").next().unwrap_or_default();
            self.add_root(package.str_at("from").unwrap_or_default());
            self.stated_modules.push(include.trim_end_matches(".py").replace('/', "."));
        }
        self.may_compile |= tool.key("build").is_some();

        let mut by_name = std::collections::BTreeMap::new();
        for (name, entry) in tool.entries_at("dependencies").iter().filter(|(name, _)| name != "python") {
            let found = self.dependency(name, entry);
            let is_optional = |entry: &Toml| entry.key("optional").and_then(Toml::as_bool) == Some(true);
            if !has_standard_list && !is_optional(entry) && !entry.items().iter().any(is_optional) {
                self.package.requires.extend_from_slice(&found);
            }
            by_name.insert(Name::new(name), found);
        }
        for (extra, names) in tool.entries_at("extras") {
            let names = names.strings().into_iter().filter_map(|name| pip::requirement(&name.value).ok());
            self.extra(extra).extend(names.filter_map(|named| by_name.get(named.name())).flatten().cloned());
        }
        self.dependency_table("dev", tool.entries_at("dev-dependencies"));
        for (group, table) in tool.entries_at("group") {
            self.dependency_table(group, table.entries_at("dependencies"));
        }
    }

    /// A build knows nothing of a Pipfile, so there its `packages` join the group `dev`.
    pub(super) fn pipfile(&mut self) {
        let Some(file) = toml_file::read(self.tree, &self.file("Pipfile")) else { return };
        self.declare(&file.at);
        for (name, entry) in file.entries_at("packages") {
            let found = self.dependency(name, entry);
            if self.package.buildable { self.group("dev") } else { &mut self.package.requires }.extend(found);
        }
        self.dependency_table("dev", file.entries_at("dev-packages"));
    }

    fn dependency_table(&mut self, group: &str, entries: &[(String, Toml)]) {
        for (name, entry) in entries.iter().filter(|(name, _)| name != "python") {
            let found = self.dependency(name, entry);
            self.group(group).extend(found);
        }
    }

    /// An entry is a range, a table, or a list of tables for different interpreters.
    fn dependency(&mut self, name: &str, entry: &Toml) -> Vec<Cited<Requirement>> {
        let variants = if entry.items().is_empty() { std::slice::from_ref(entry) } else { entry.items() };
        variants.iter().filter_map(|variant| Some(variant.at.cite(self.variant(name, variant)?))).collect()
    }

    fn variant(&mut self, name: &str, entry: &Toml) -> Option<Requirement> {
        // Pipenv names the project's own folder by a hash.
        if entry.str_at("path").and_then(|dir| self.resolve(dir)).is_some_and(|dir| dir == self.package.dir) {
            return None;
        }
        let extras: Vec<_> = entry.strings_at("extras").into_iter().map(|extra| extra.value).collect();
        let extras = if extras.is_empty() { String::new() } else { format!("[{}]", extras.join(",")) };
        let range = entry.as_str().or(entry.str_at("version")).unwrap_or("*");
        let tail = self.source_address(entry).unwrap_or_else(|| hull(range));
        let parsed = pip::requirement(&format!("{name}{extras}{tail}"));
        let mut requirement = parsed.inspect_err(|why| self.tree.warn(entry.at.clone(), why.clone())).ok()?;
        let platform = entry.str_at("platform").map(|platform| format!("sys_platform == '{platform}'"));
        let pipenv = entry.str_at("sys_platform").map(|test| format!("sys_platform {test}"));
        for marker in [entry.str_at("markers"), platform.as_deref(), pipenv.as_deref()].into_iter().flatten() {
            requirement = requirement.and_marker(marker);
        }
        match entry.str_at("python").and_then(python_range) {
            Some(range) => {
                versions::only_for(&requirement, &Vec::from_iter(versions::pythons()), |python| range.admits(python))
            }
            None => Some(requirement),
        }
    }
}
