//! `pyproject.toml`: the standard tables, and those of setuptools, Flit, Hatch, PDM and uv.

use std::collections::BTreeSet;

use envbuild_model::evidence::Language;
use envbuild_model::{Cited, Name, Requirement};

use super::Draft;
use crate::pip;
use crate::toml_file::Toml;

const MAX_GROUPS: usize = 200;

impl Draft<'_> {
    pub(super) fn pyproject(&mut self, file: &Toml) {
        if let Some(system) = file.key("build-system") {
            self.package.backend = system.key("build-backend").and_then(Toml::cited);
            self.package.backend_path = system.strings_at("backend-path").into_iter().map(|dir| dir.value).collect();
            self.package.build_requires = system.key("requires").map(|list| self.requirements(list.strings()));
        }
        if let Some(project) = file.key("project") {
            self.metadata(project, ["name", "dependencies", "optional-dependencies"]);
        }
        if let Some(flit) = file.get("tool.flit.metadata") {
            let name = if flit.key("dist-name").is_some() { "dist-name" } else { "module" };
            self.metadata(flit, [name, "requires", "requires-extra"]);
            self.add_group(flit, "dev-requires", "dev");
        }
        file.get("tool.poetry").into_iter().for_each(|poetry| self.poetry(poetry));
        self.dependency_groups(file);
        file.get("tool.setuptools").into_iter().for_each(|tool| self.setuptools(tool));
        file.key("tool").into_iter().for_each(|tool| self.other_tools(tool));
        file.get("tool.uv").into_iter().for_each(|tool| self.uv(tool));
        if !self.package.groups.is_empty() {
            self.declare(&file.at);
        }
        self.package.default_groups = self.default_groups(file);
    }

    /// uv lists them. Poetry takes all that are not optional.
    fn default_groups(&self, file: &Toml) -> Option<Vec<Name>> {
        let all = self.package.groups.keys().cloned();
        match file.get("tool.uv.default-groups") {
            Some(listed) if listed.as_str() == Some("all") => Some(all.collect()),
            Some(listed) => Some(listed.strings().iter().map(|name| Name::new(&name.value)).collect()),
            None => {
                let groups = file.get("tool.poetry.group")?.entries().iter();
                let optional = groups.filter(|(_, group)| group.key("optional").and_then(Toml::as_bool) == Some(true));
                let optional: BTreeSet<Name> = optional.map(|(name, _)| Name::new(name)).collect();
                Some(all.filter(|name| !optional.contains(name)).collect())
            }
        }
    }

    fn metadata(&mut self, table: &Toml, [name, requires, extras]: [&str; 3]) {
        self.declare(&table.at);
        self.set_name(table.key(name).and_then(Toml::cited));
        self.set_version(table.key("version").and_then(Toml::cited));
        self.set_requires_python(table.key("requires-python").and_then(Toml::cited));
        self.add_classifiers(table.strings_at("classifiers"));
        let requires = self.requirements(table.strings_at(requires));
        self.package.requires.extend(requires);
        for (extra, list) in table.entries_at(extras) {
            let members = self.requirements(list.strings());
            self.extra(extra).extend(members);
        }
    }

    fn add_group(&mut self, table: &Toml, key: &str, group: &str) {
        if let Some(list) = table.key(key) {
            let members = self.requirements(list.strings());
            self.group(group).extend(members);
        }
    }

    fn dependency_groups(&mut self, file: &Toml) {
        let groups = file.entries_at("dependency-groups");
        let groups: Vec<_> = groups
            .iter()
            .take(MAX_GROUPS)
            .map(|(name, list)| (Name::new(name), list, self.requirements(list.strings())))
            .collect();
        for (name, ..) in &groups {
            let (mut pending, mut seen) = (vec![name.clone()], BTreeSet::new());
            while let Some(next) = pending.pop() {
                let Some((_, list, members)) = groups.iter().find(|(name, ..)| *name == next) else { continue };
                if seen.insert(next) {
                    self.group(name.as_str()).extend_from_slice(members);
                    pending.extend(list.items().iter().filter_map(|item| item.str_at("include-group")).map(Name::new));
                }
            }
        }
    }

    fn setuptools(&mut self, tool: &Toml) {
        let roots = tool.strings_at("packages.find.where").into_iter();
        let roots = roots.chain(tool.get("package-dir").and_then(|dirs| dirs.key("")?.cited()));
        roots.for_each(|root| self.add_root(&root.value));
        let modules = [tool.strings_at("packages"), tool.strings_at("py-modules")].concat();
        self.stated_modules.extend(modules.into_iter().map(|module| module.value));
        tool.key("ext-modules").into_iter().for_each(|list| self.compiles(Language::C, &list.at));
        self.set_version(
            tool.strings_at("dynamic.version.file").first().and_then(|file| self.version_in_text(&file.value)),
        );
        self.lists_in_files(tool.get("dynamic.dependencies"), tool.entries_at("dynamic.optional-dependencies"));
    }

    /// Dependencies and extras that a backend reads from requirements files.
    fn lists_in_files(&mut self, requires: Option<&Toml>, extras: &[(String, Toml)]) {
        for (extra, source) in requires
            .map(|source| ("", source))
            .into_iter()
            .chain(extras.iter().map(|(name, source)| (name.as_str(), source)))
        {
            let files = [source.strings(), source.strings_at("file"), source.strings_at("files")].concat();
            self.add_keyed_extra(extra, self.requirements_in(files.iter().map(|file| file.value.as_str())));
        }
    }

    fn other_tools(&mut self, tool: &Toml) {
        for key in ["flit.metadata.module", "flit.module.name", "uv.build-backend.module-name", "maturin.module-name"] {
            self.stated_modules.extend(tool.strings_at(key).into_iter().map(|module| module.value));
        }
        for key in ["pdm.build.package-dir", "pdm.package-dir", "uv.build-backend.module-root", "maturin.python-source"]
        {
            tool.str_at(key).into_iter().for_each(|root| self.add_root(root));
        }
        for key in ["hatch.build.targets.wheel.packages", "hatch.build.packages", "scikit-build.wheel.packages"] {
            tool.strings_at(key).iter().for_each(|folder| self.add_module_path(&folder.value));
        }
        if let Some(hook) = tool.get("hatch.metadata.hooks.requirements_txt") {
            self.lists_in_files(Some(hook), hook.entries_at("optional-dependencies"));
        }
        if let Some(groups) = tool.get("pdm.dev-dependencies") {
            groups.entries().iter().for_each(|(name, _)| self.add_group(groups, name, name));
        }
        tool.key("rye").into_iter().for_each(|rye| self.add_group(rye, "dev-dependencies", "dev"));
        self.package.version_from_git |=
            tool.key("setuptools_scm").is_some() || tool.str_at("pdm.version.source") == Some("scm");
        let source = ["hatch.version.path", "pdm.version.path"].iter().find_map(|key| self.resolve(tool.str_at(key)?));
        self.set_version(source.and_then(|file| self.version_in_source(&file)));
    }

    fn uv(&mut self, tool: &Toml) {
        self.add_group(tool, "dev-dependencies", "dev");
        for member in
            tool.strings_at("workspace.members").iter().filter_map(|glob| self.resolve(&glob.value)).collect::<Vec<_>>()
        {
            let Some(parent) = member.strip_suffix("/*") else {
                self.neighbours.push(member);
                continue;
            };
            let dirs = self.tree.under(parent).iter().filter_map(|file| file.strip_suffix("/pyproject.toml"));
            self.neighbours.extend(dirs.filter(|dir| crate::path::parent(dir) == parent).map(str::to_owned));
        }
        for (name, source) in tool.entries_at("sources").iter().take(MAX_GROUPS) {
            let source = source.items().first().unwrap_or(source);
            let (Some(address), name) = (self.source_address(source), Name::new(name)) else { continue };
            let package = &mut self.package;
            let lists = [&mut package.requires]
                .into_iter()
                .chain(package.extras.values_mut())
                .chain(package.groups.values_mut());
            lists.flatten().filter(|listed| *listed.value.name() == name).for_each(|listed| redirect(listed, &address));
        }
    }

    /// ` @ ADDRESS` for a table of uv, Poetry or Pipenv that points outside the index. A folder becomes a neighbour.
    pub(super) fn source_address(&mut self, source: &Toml) -> Option<String> {
        self.neighbours.extend(source.str_at("path").and_then(|dir| self.resolve(dir)));
        let revision = ["rev", "tag", "branch", "ref"].iter().find_map(|key| source.str_at(key));
        let git = source.str_at("git").map(|url| pip::git_address(url, revision, source.str_at("subdirectory")));
        git.or_else(|| Some(format!(" @ {}", source.str_at("url")?)))
    }

    /// Many applications keep a `pyproject.toml` only to list dependencies, and no backend could build them.
    pub(super) fn decide_buildable(&mut self, file: &Toml) {
        let is_off = |key: &&str| file.get(key).and_then(Toml::as_bool) == Some(false);
        if ["tool.poetry.package-mode", "tool.uv.package", "tool.pdm.distribution"].iter().any(is_off) {
            self.package.buildable = self.tree.has(&self.file("setup.py"));
            return;
        }
        let package = &self.package;
        if package.buildable || package.name.is_none() {
            return;
        }
        let has_namesake =
            package.modules.iter().any(|module| package.name.iter().any(|name| name.value == Name::new(module)));
        let backend = package.backend.as_ref().map_or("setuptools", |backend| &backend.value);
        self.package.buildable = if backend.starts_with("setuptools") {
            // Left to find the packages, setuptools refuses to choose among several.
            file.get("tool.setuptools").is_some()
                || package.modules.len() == 1 && (has_namesake || package.backend.is_some())
        } else if backend.starts_with("poetry") {
            has_namesake || file.get("tool.poetry.packages").is_some()
        } else if backend.starts_with("hatchling") {
            has_namesake || file.get("tool.hatch.build").is_some() || self.tree.has(&self.file("hatch.toml"))
        } else {
            true
        };
    }
}

fn redirect(listed: &mut Cited<Requirement>, address: &str) {
    let old = &listed.value;
    let bare = Requirement::new(old.name(), old.extras(), &Default::default());
    if let Ok(new) = pip::requirement(&format!("{bare}{address}")) {
        listed.value = old.marker().map_or_else(|| new.clone(), |marker| new.and_marker(marker));
    }
}
