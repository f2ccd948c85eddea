//! What the Python files show, from a lexical scan of a bounded choice of them.

mod bounds;
mod files;
mod lexer;
mod reach;
mod scan;
mod stdlib;
mod syntax;
pub mod warnings;

use std::collections::{BTreeMap, BTreeSet};

use envbuild_model::evidence::{Evidence, Import, Package};
use envbuild_model::{Cited, Source};

use self::scan::{Imported, Scan};
use crate::names::{self, NAMES};
use crate::packaging::{module_in, top_level_modules};
use crate::path;
use crate::tree::Tree;

/// Modules whose import tells what a test file is written for. The first that matches counts.
const FRAMEWORKS: [(&str, &str); 7] = [
    ("pytest", "pytest"),
    ("py.test", "pytest"),
    ("nose", "nose"),
    ("twisted.trial", "trial"),
    ("django.test", "django"),
    ("unittest", "unittest"),
    ("unittest2", "unittest"),
];

struct Survey<'t> {
    tree: &'t Tree,
    tests: Vec<(&'t str, Scan)>,
    product: BTreeMap<&'t str, Scan>,
    /// The folders from which the checkout's modules are imported, and those modules.
    roots: Vec<String>,
    local: BTreeSet<&'t str>,
}

/// Fills in `evidence.code`, and what else only the source can tell: Django's settings, and import roots.
pub fn read(tree: &Tree, evidence: &mut Evidence, syntax_counts: bool) {
    let files = files::classify(tree, evidence);
    let for_tests: BTreeSet<&str> = files.scanned_tests.iter().copied().collect();
    let scanned = [&files.scanned_tests[..], &files.scanned_product].concat();
    let scans = tree.map_texts(&scanned, |file, text| scan::scan(text, for_tests.contains(file)));
    let scans = scanned.iter().zip(scans).filter_map(|(file, scan)| Some((*file, scan?)));
    let (tests, product): (Vec<_>, Vec<_>) = scans.partition(|(file, _)| for_tests.contains(file));
    let mut survey =
        Survey { tree, tests, product: product.into_iter().collect(), roots: Vec::new(), local: BTreeSet::new() };

    evidence.packages.iter().flat_map(|package| &package.import_roots).for_each(|root| survey.add_root(root));
    survey.add_root(evidence.packages.first().map_or("", |package| &package.dir));
    if evidence.packages.first().is_none_or(|package| !package.buildable) {
        survey.find_roots(&mut evidence.packages);
    }
    let code = &mut evidence.code;
    code.python_files = files.count;
    code.test_files = files.tests.iter().map(|file| (*file).to_owned()).collect();
    code.test_scripts = files.scripts.iter().map(|file| (*file).to_owned()).collect();
    code.local_modules = survey.local.iter().map(|module| (*module).to_owned()).collect();
    let modules = evidence.packages.first().map_or(&[][..], |package| &package.modules);
    let reach = survey.reach(modules);
    code.imports = survey.imports(&reach.by_some_test);
    code.fixtures = survey.fixtures();
    code.has_test_case = survey.tests.iter().any(|(_, scan)| scan.has_subclass);
    code.variables = survey.variables();
    for (_, scan) in survey.tests.iter().filter(|(file, _)| files.tests.binary_search(file).is_ok()) {
        framework(scan).into_iter().for_each(|name| *code.frameworks.entry(name.to_owned()).or_default() += 1);
    }
    if syntax_counts {
        code.bounds.extend(survey.bounds(&reach.certain));
    }
    let settings = &mut evidence.test_config.django_settings;
    *settings = settings.take().or_else(|| survey.django_settings());
}

fn top(import: &Imported) -> &str {
    import.module.split('.').next().unwrap_or_default()
}

fn framework(scan: &Scan) -> Option<&'static str> {
    let imports = |module: &str| {
        scan.imports.iter().any(|import| {
            let is_member =
                |(parent, name)| import.module == parent && import.members.iter().any(|member| member == name);
            let is_inside =
                import.module.strip_prefix(module).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
            is_inside && import.module != "unittest.mock" || module.rsplit_once('.').is_some_and(is_member)
        })
    };
    let imported = FRAMEWORKS.iter().find(|(module, _)| imports(module)).map(|(_, name)| *name);
    let is_plain = scan.has_test_function && scan.has_assert;
    imported.filter(|name| !is_plain || *name != "unittest").or(is_plain.then_some("pytest"))
}

impl<'t> Survey<'t> {
    fn add_root(&mut self, root: &str) {
        if self.roots.iter().all(|known| known != root) {
            self.roots.push(root.to_owned());
            self.local.extend(top_level_modules(self.tree, root));
        }
    }

    /// Where no build says where the code lies, the tests do: it is in the folders that hold what they import.
    fn find_roots(&mut self, packages: &mut Vec<Package>) {
        let wanted: BTreeSet<String> =
            self.tests.iter().flat_map(|(_, scan)| &scan.imports).map(|import| top(import).to_owned()).collect();
        let dirs = self.product.keys().flat_map(|file| [path::parent(file), path::parent(path::parent(file))]);
        let is_root = |dir: &&str| {
            dir.matches('/').count() < 2 && (*dir == "src" || !self.tree.has(&path::child(dir, "__init__.py")))
        };
        let mut dirs: Vec<&str> = dirs.collect::<BTreeSet<_>>().into_iter().filter(is_root).collect();
        dirs.sort_by_key(|dir| dir.matches('/').count());
        for dir in dirs {
            let mut missing = wanted
                .iter()
                .filter(|module| !module.is_empty() && !self.local.contains(module.as_str()) && !stdlib::has(module));
            let Some(file) = missing.find_map(|module| module_in(self.tree, dir, module)) else { continue };
            if packages.is_empty() {
                packages.push(Package { at: Source::new(file, 1), ..Package::default() });
            }
            packages[0].import_roots.push(dir.to_owned());
            self.add_root(dir);
        }
    }

    /// For each module and side, the first import that is required, or else the first.
    /// What a module imports is optional if nothing is known to load that module.
    fn imports(&self, loaded: &BTreeSet<&str>) -> Vec<Cited<Import>> {
        let in_tests = self.tests.iter().map(|(file, scan)| (*file, scan, true));
        let mut files: Vec<_> = in_tests.chain(self.product.iter().map(|(file, scan)| (*file, scan, false))).collect();
        files.sort_by_key(|(file, ..)| (path::folders(file).count(), *file));
        let helpers = self.test_helpers();
        let mut found: BTreeMap<_, Cited<Import>> = BTreeMap::new();
        for (file, scan, in_tests) in files {
            for import in &scan.imports {
                let top = top(import);
                if top.is_empty() || stdlib::has(top) || self.local.contains(top) || in_tests && helpers.contains(top) {
                    continue;
                }
                // A neighbour of that name is what a script gets, and in Python 2 what a package's module gets.
                let has_neighbour = module_in(self.tree, path::parent(file), top).is_some_and(|other| other != file);
                if has_neighbour && !self.tree.has(&path::child(path::parent(file), "__init__.py")) {
                    continue;
                }
                let is_unused = !in_tests && !loaded.contains(file);
                let value = Import {
                    module: full_name(import),
                    in_tests,
                    optional: import.optional || has_neighbour || is_unused,
                };
                // The planner judges a test's import by its folder, so each outer folder keeps its own.
                let place = if in_tests { path::folders(file).take(2).collect() } else { Vec::new() };
                let key = (value.module.split('.').take(3).collect::<Vec<_>>().join("."), in_tests, place);
                if found.get(&key).is_none_or(|known| known.value.optional && !value.optional) {
                    found.insert(key, Source::new(file, import.line).cite(value));
                }
            }
        }
        found.into_values().collect()
    }

    /// Modules that tests import from folders which the runner puts on the path.
    fn test_helpers(&self) -> BTreeSet<&'t str> {
        let dirs: BTreeSet<_> =
            self.tests.iter().flat_map(|(file, _)| [path::parent(file), path::parent(path::parent(file))]).collect();
        let on_path =
            dirs.into_iter().filter(|dir| !dir.is_empty() && !self.tree.has(&path::child(dir, "__init__.py")));
        let modules = |dir: &'t str| {
            let is_module =
                move |module: &&str| names::is_test_folder(module) || module_in(self.tree, dir, module).is_some();
            top_level_modules(self.tree, dir).into_iter().filter(is_module)
        };
        on_path.flat_map(modules).collect()
    }

    fn fixtures(&self) -> Vec<Cited<String>> {
        let scans = self.tests.iter().map(|(_, scan)| scan).chain(self.product.values());
        let mut seen: BTreeSet<&String> = scans.flat_map(|scan| &scan.defined_fixtures).collect();
        let taken =
            self.tests.iter().flat_map(|(file, scan)| scan.fixtures.iter().map(move |(name, line)| (file, name, line)));
        let unknown = taken.filter(|(_, name, _)| !NAMES.builtin_fixtures.has(name) && seen.insert(name));
        unknown.map(|(file, name, line)| Source::new(*file, *line).cite(name.clone())).collect()
    }

    fn variables(&self) -> BTreeMap<String, Source> {
        let mut variables = BTreeMap::new();
        for (file, scan) in self.tests.iter().map(|(file, scan)| (file, scan)).chain(&self.product) {
            for (name, line) in &scan.variables {
                variables.entry(name.clone()).or_insert_with(|| Source::new(*file, *line));
            }
        }
        variables
    }

    /// The module that the tests' own set-up names, or else a settings module that lies among them.
    /// What lies deeper belongs to a sample site that some test starts for itself.
    fn django_settings(&self) -> Option<Cited<String>> {
        if self.local.contains("django") {
            return None;
        }
        let within = |depth| self.tests.iter().filter(move |(file, _)| path::folders(file).count() <= depth);
        let named = within(1).filter(|(file, _)| !names::looks_like_test(file)).find_map(|(file, scan)| {
            scan.django_settings.clone().map(|(module, line)| Source::new(*file, line).cite(module))
        });
        named.or_else(|| {
            let (file, _) = within(2).find(|(_, scan)| scan.is_django_settings)?;
            let inner = self.roots.iter().find_map(|root| path::within(file, root))?;
            let module = inner.trim_end_matches(".py").trim_end_matches("/__init__").replace('/', ".");
            Some(Source::new(*file, 1).cite(module))
        })
    }
}

/// In a namespace that many distributions share, `from google.cloud import storage` means `google.cloud.storage`.
fn full_name(import: &Imported) -> String {
    match import.members.first() {
        Some(member) if NAMES.namespaces.has(&import.module) => format!("{}.{member}", import.module),
        _ => import.module.clone(),
    }
}
