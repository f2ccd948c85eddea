//! The folders that packaging files describe. Each format adds to one [`Draft`], and the first to state a fact wins.

mod discover;
mod modules;
mod native;
mod poetry;
mod pyproject;
pub mod ranges;
mod setup_cfg;
mod setup_py;
mod switches;
mod version;

use envbuild_model::evidence::{Bound, Install, Package};
use envbuild_model::{Cited, Name, Requirement, Source};

pub use self::discover::read;
pub use self::modules::{module_in, top_level_modules};
use crate::names::NAMES;
use crate::tree::Tree;
use crate::{path, pip, versions};

const TESTS_REQUIRE: &str = "tests-require";

/// A package while its files are being read.
pub struct Draft<'t> {
    tree: &'t Tree,
    pub package: Package,
    pub test_suite: Option<Cited<String>>,
    /// The interpreters on which `setup.py` refuses to run.
    pub bounds: Vec<Cited<Bound>>,
    /// Whether the build rewrites Python 2 into 3, so that the source's syntax proves nothing.
    pub translates: bool,
    /// Whether the build runs a script that speaks of extensions.
    may_compile: bool,
    /// Folders of other packages that this one depends on by path.
    neighbours: Vec<String>,
    /// The import roots and the dotted modules that the files name, whether or not they exist.
    stated_roots: Vec<String>,
    stated_modules: Vec<String>,
}

impl<'t> Draft<'t> {
    fn read(tree: &'t Tree, dir: &str) -> Self {
        let mut draft = Self {
            tree,
            package: Package { dir: dir.to_owned(), ..Package::default() },
            test_suite: None,
            bounds: Vec::new(),
            translates: false,
            may_compile: false,
            neighbours: Vec::new(),
            stated_roots: Vec::new(),
            stated_modules: Vec::new(),
        };
        let pyproject = crate::toml_file::read(tree, &draft.file("pyproject.toml"));
        pyproject.iter().for_each(|file| draft.pyproject(file));
        draft.setup_py();
        draft.setup_cfg();
        draft.find_modules();
        pyproject.iter().for_each(|file| draft.decide_buildable(file));
        draft.pipfile();
        draft.find_native_parts();
        draft.find_switches();
        let asks_git = draft.build_tools().any(|tool| NAMES.git_versioners.has(tool.value.name().as_str()));
        draft.package.version_from_git |= asks_git;
        draft.find_name();
        draft.find_version();
        draft
    }

    fn file(&self, name: &str) -> String {
        path::child(&self.package.dir, name)
    }

    /// A path that a packaging file gives, from the root.
    fn resolve(&self, relative: &str) -> Option<String> {
        path::join(&self.package.dir, relative)
    }

    /// Notes that the folder is a package, and which line says so.
    fn declare(&mut self, at: &Source) {
        if !self.is_declared() {
            self.package.at = at.clone();
        }
    }

    fn is_declared(&self) -> bool {
        !self.package.at.file.is_empty()
    }

    fn build_tools(&self) -> impl Iterator<Item = &Cited<Requirement>> {
        self.package.build_requires.iter().flatten().chain(&self.package.setup_requires)
    }

    fn set_name(&mut self, name: Option<Cited<String>>) {
        let Some(name) = name.filter(|_| self.package.name.is_none()) else { return };
        match name.value.trim().replace(' ', "-").parse() {
            Ok(valid) => self.package.name = Some(name.at.cite(valid)),
            Err(_) => self.tree.warn(name.at, format!("`{}` is not the name of a distribution", name.value)),
        }
    }

    fn set_version(&mut self, version: Option<Cited<String>>) {
        let version = version.map(|version| version.at.cite(version.value.trim().to_owned()));
        let is_version =
            |text: &str| text.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit()) && text.len() < 64;
        self.package.version = self.package.version.take().or(version.filter(|version| is_version(&version.value)));
    }

    fn set_requires_python(&mut self, range: Option<Cited<String>>) {
        let Some(range) = range.filter(|_| self.package.requires_python.is_none()) else { return };
        match ranges::python_range(&range.value) {
            Some(specifiers) => self.package.requires_python = Some(range.at.cite(specifiers)),
            None => self.tree.warn(range.at, format!("`{}` is not a range of versions", range.value)),
        }
    }

    fn add_classifiers(&mut self, classifiers: Vec<Cited<String>>) {
        self.package.classifiers.extend(classifiers.iter().filter_map(|classifier| {
            let version = classifier.value.trim().strip_prefix("Programming Language :: Python ::")?;
            Some(classifier.at.cite(versions::first_in(version)?))
        }));
    }

    fn add_root(&mut self, relative: &str) {
        self.stated_roots.extend(self.resolve(relative.trim()));
    }

    /// A module by the path of its folder or file, such as `src/name`.
    fn add_module_path(&mut self, relative: &str) {
        let relative = relative.trim_end_matches('/');
        self.add_root(path::parent(relative));
        self.stated_modules.push(path::name(relative).trim_end_matches(".py").to_owned());
    }

    fn extra(&mut self, name: &str) -> &mut Vec<Cited<Requirement>> {
        self.package.extras.entry(Name::new(name)).or_default()
    }

    fn group(&mut self, name: &str) -> &mut Vec<Cited<Requirement>> {
        self.package.groups.entry(Name::new(name)).or_default()
    }

    /// setuptools' `extra:marker` keys. With no extra before the colon, they are plain requirements.
    fn add_keyed_extra(&mut self, key: &str, requirements: Vec<Cited<Requirement>>) {
        let (name, marker) = key.split_once(':').map_or((key, None), |(name, marker)| (name, Some(marker)));
        let list = if name.trim().is_empty() { &mut self.package.requires } else { self.extra(name.trim()) };
        list.extend(requirements.into_iter().map(|Cited { value, at }| Cited {
            value: marker.map_or_else(|| value.clone(), |marker| value.and_marker(marker)),
            at,
        }));
    }

    /// Each line of these texts as a requirement. One that is a folder becomes a neighbour.
    fn requirements(&mut self, texts: Vec<Cited<String>>) -> Vec<Cited<Requirement>> {
        let mut found = Vec::new();
        for text in texts {
            for (offset, line) in (0..).zip(text.value.lines()) {
                let at = Source::new(&text.at.file, text.at.line + offset);
                let dir = &self.package.dir;
                let installs = pip::line(line, dir, dir).inspect_err(|why| self.tree.warn(at.clone(), why.clone()));
                for install in installs.unwrap_or_default() {
                    match install {
                        Install::Requirement(requirement) => found.push(at.cite(requirement)),
                        Install::Local { dir, .. } => {
                            let named = line.split_once('@').and_then(|(name, _)| pip::requirement(name).ok());
                            found.extend(named.map(|requirement| at.cite(requirement)));
                            self.neighbours.push(dir);
                        }
                        _ => {}
                    }
                }
            }
        }
        found
    }

    /// The requirements of files that the packaging names.
    fn requirements_in<'a>(&self, files: impl IntoIterator<Item = &'a str>) -> Vec<Cited<Requirement>> {
        let mut reader = crate::requirements::Reader::new(self.tree, &[]);
        let files: std::collections::BTreeSet<_> =
            files.into_iter().filter_map(|file| self.resolve(file.trim())).collect();
        files.iter().flat_map(|file| reader.requirements(file)).collect()
    }
}
