//! Where a package's importable code lies, and what it is called.

use std::collections::BTreeSet;

use envbuild_model::Name;

use super::Draft;
use crate::names::{self, NAMES};
use crate::path;
use crate::tree::Tree;

const USUAL_ROOTS: [&str; 4] = ["src", "", "lib", "python"];
const MAX_STATED_ROOTS: usize = 16;

/// The file that importing a dotted name from `root` would run.
pub fn module_in(tree: &Tree, root: &str, dotted: &str) -> Option<String> {
    let stem = path::child(root, &dotted.replace('.', "/"));
    [format!("{stem}/__init__.py"), format!("{stem}.py")].into_iter().find(|file| tree.has(file))
}

/// Every name that can be imported from `root`, folders without `__init__.py` included.
pub fn top_level_modules<'t>(tree: &'t Tree, root: &str) -> BTreeSet<&'t str> {
    let sources = tree.under(root).iter().filter_map(|file| file.strip_suffix(".py").or(file.strip_suffix(".pyx")));
    let mut modules: Vec<_> = sources.filter_map(|file| path::within(file, root)?.split('/').next()).collect();
    modules.dedup();
    modules.into_iter().filter(|name| names::is_identifier(name) && *name != "__init__").collect()
}

fn is_product(module: &str) -> bool {
    !names::is_test_folder(module) && !NAMES.chores.has(module) && !module.starts_with("test_")
}

impl Draft<'_> {
    /// The module named after the distribution and those that the files state, else the packages that are there.
    pub(super) fn find_modules(&mut self) {
        let usual = USUAL_ROOTS.iter().filter_map(|root| self.resolve(root));
        let mut seen = BTreeSet::new();
        let roots = self.stated_roots.iter().take(MAX_STATED_ROOTS).cloned().chain(usual);
        let roots: Vec<_> = roots.filter(|root| seen.insert(root.clone())).collect();
        let ways: [fn(&Self, &str) -> Vec<String>; 2] = [Self::named_in, Self::packages_in];
        let mut found = ways.iter().flat_map(|way| roots.iter().map(|root| (root, way(self, root))));
        if let Some((root, modules)) = found.find(|(_, modules)| !modules.is_empty()) {
            (self.package.import_roots, self.package.modules) = (vec![root.clone()], modules);
        }
    }

    /// Beside a namesake, a lone file is a launcher or a shim.
    fn named_in(&self, root: &str) -> Vec<String> {
        let Some(namesake) = self.namesake_in(root) else { return self.stated_in(root) };
        let is_other_package = |module: &String| *module != namesake && self.tree.has_dir(&path::child(root, module));
        [namesake.clone()].into_iter().chain(self.stated_in(root).into_iter().filter(is_other_package)).collect()
    }

    fn stated_in(&self, root: &str) -> Vec<String> {
        let outermost = self.stated_modules.iter().filter_map(|dotted| {
            let ends = dotted.match_indices('.').map(|(at, _)| at).chain([dotted.len()]);
            ends.take(4).map(|end| &dotted[..end]).find(|prefix| module_in(self.tree, root, prefix).is_some())
        });
        let modules: BTreeSet<_> =
            outermost.filter(|module| is_product(module) && !names::is_stray_folder(module)).collect();
        modules.into_iter().map(str::to_owned).collect()
    }

    fn namesake_in(&self, root: &str) -> Option<String> {
        let name = &self.package.name.as_ref()?.value;
        let plain = top_level_modules(self.tree, root).into_iter().filter(|module| Name::new(module) == *name);
        // `zope.interface` lies in a namespace.
        let nested = [name.as_str().replace('-', "."), name.as_str().replacen('-', ".", 1).replace('-', "_")];
        let mut modules = plain.map(str::to_owned).chain(nested);
        modules.find(|module| module_in(self.tree, root, module).is_some())
    }

    fn packages_in(&self, root: &str) -> Vec<String> {
        // A `src` with an `__init__.py` is itself the package.
        if root != self.package.dir && self.tree.has(&path::child(root, "__init__.py")) {
            return Vec::new();
        }
        let is_package = |module: &&str| self.tree.has(&path::child(root, &format!("{module}/__init__.py")));
        let modules = top_level_modules(self.tree, root).into_iter().filter(is_package);
        modules.filter(|module| is_product(module) && !names::is_stray_folder(module)).map(str::to_owned).collect()
    }
}
