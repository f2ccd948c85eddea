//! Which of the project's modules get imported, going by the imports that stand outside any condition.

use std::collections::{BTreeMap, BTreeSet};

use super::Survey;
use super::scan::{Imported, Scan};
use crate::packaging::module_in;
use crate::{names, path};

/// A module is certain to be imported if one test file in this many imports it.
const SHARE: usize = 3;

/// Both sets hold the package itself, and all that their members import.
pub struct Reach<'t> {
    pub certain: BTreeSet<&'t str>,
    pub by_some_test: BTreeSet<&'t str>,
}

impl<'t> Survey<'t> {
    pub(super) fn reach(&self, modules: &[String]) -> Reach<'t> {
        let mut importers: BTreeMap<String, usize> = BTreeMap::new();
        let mut tests = 0;
        for (file, scan) in &self.tests {
            let weight = usize::from(names::looks_like_test(file));
            tests += weight;
            self.loaded_by(file, scan).into_iter().for_each(|loaded| *importers.entry(loaded).or_default() += weight);
        }
        let own =
            modules.iter().flat_map(|module| self.roots.iter().filter_map(|root| module_in(self.tree, root, module)));
        let popular =
            importers.iter().filter(|(_, count)| **count * SHARE >= tests.max(1)).map(|(file, _)| file.clone());
        let certain = self.close(BTreeSet::new(), popular.chain(own).collect());
        Reach { by_some_test: self.close(certain.clone(), importers.into_keys().collect()), certain }
    }

    fn close(&self, mut reached: BTreeSet<&'t str>, mut pending: Vec<String>) -> BTreeSet<&'t str> {
        while let Some(next) = pending.pop() {
            if let Some((file, scan)) = self.product.get_key_value(next.as_str())
                && reached.insert(*file)
            {
                pending.extend(self.loaded_by(file, scan));
            }
        }
        reached
    }

    /// The files of the checkout that importing a file is certain to run.
    fn loaded_by(&self, file: &str, scan: &Scan) -> BTreeSet<String> {
        let mut loaded = BTreeSet::new();
        for Imported { module, members, .. } in scan.imports.iter().filter(|import| !import.optional) {
            let name = module.trim_start_matches('.');
            let levels = module.len() - name.len();
            let base = (levels > 0).then(|| (0..levels).fold(file, |path, _| path::parent(path)));
            let roots = base.map_or_else(|| self.roots.iter().map(String::as_str).collect(), |base| vec![base]);
            if base.is_none() && !self.local.contains(name.split('.').next().unwrap_or_default()) {
                continue;
            }
            let parents = name.match_indices('.').map(|(at, _)| name[..at].to_owned()).chain([name.to_owned()]);
            let inner = members.iter().map(|member| format!("{name}.{member}").trim_start_matches('.').to_owned());
            for dotted in parents.take(16).chain(inner) {
                loaded.extend(roots.iter().find_map(|root| module_in(self.tree, root, &dotted)));
            }
        }
        loaded
    }
}
