//! The interpreters that the code rules out.
//!
//! A wrong bound excludes the interpreter that works, so only modules that are certain to be imported count: the
//! package itself, what a good share of the tests import, and all that those import outside any condition.

use std::collections::{BTreeMap, BTreeSet};

use envbuild_model::evidence::Bound;
use envbuild_model::{Cited, Source};

use super::scan::{Imported, Scan};
use super::syntax::Limit;
use super::{Survey, stdlib};
use crate::packaging::module_in;
use crate::path;

/// One test file in this many must import a module for it to count.
const SHARE: usize = 3;

impl Survey<'_> {
    /// The strictest bound on each side.
    pub(super) fn bounds(&self, modules: &[String]) -> Vec<Cited<Bound>> {
        let limits: Vec<_> =
            self.certain_files(modules).into_iter().flat_map(|(file, scan)| self.limits(file, scan)).collect();
        let (mut oldest, mut newest) = (None, None);
        for Cited { value: (limit, because), at } in limits {
            match limit {
                Limit::Since(python) if oldest.as_ref().is_none_or(|(known, _)| python > *known) => {
                    oldest = Some((python, at.cite(Bound { oldest: Some(python), newest: None, because })));
                }
                Limit::Until(python) if newest.as_ref().is_none_or(|(known, _)| python < *known) => {
                    newest = Some((python, at.cite(Bound { oldest: None, newest: Some(python), because })));
                }
                _ => {}
            }
        }
        match (oldest, newest) {
            // Code that no version could run has been misread.
            (Some((from, _)), Some((until, _))) if from > until => Vec::new(),
            (oldest, newest) => oldest.into_iter().chain(newest).map(|(_, bound)| bound).collect(),
        }
    }

    fn certain_files(&self, modules: &[String]) -> BTreeMap<&str, &Scan> {
        let tests: Vec<_> = self.tests.iter().filter(|(file, _)| crate::names::looks_like_test(file)).collect();
        let mut importers: BTreeMap<String, usize> = BTreeMap::new();
        for (file, scan) in &tests {
            self.loaded_by(file, scan).into_iter().for_each(|loaded| *importers.entry(loaded).or_default() += 1);
        }
        let popular = importers.into_iter().filter(|(_, count)| count * SHARE >= tests.len()).map(|(file, _)| file);
        let own =
            modules.iter().flat_map(|module| self.roots.iter().filter_map(|root| module_in(self.tree, root, module)));
        let mut pending: Vec<_> = popular.chain(own).collect();
        let mut certain = BTreeMap::new();
        while let Some(next) = pending.pop() {
            if let Some((file, scan)) = self.product.get_key_value(next.as_str())
                && certain.insert(*file, scan).is_none()
            {
                pending.extend(self.loaded_by(file, scan));
            }
        }
        certain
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

    fn limits(&self, file: &str, scan: &Scan) -> Vec<Cited<(Limit, String)>> {
        let cite = |limit, because, line| Source::new(file, line).cite((limit, because));
        let mut limits: Vec<_> =
            scan.features.iter().map(|((limit, what), line)| cite(*limit, (*what).to_owned(), *line)).collect();
        let imported = scan.imports.iter().filter(|import| !import.optional).flat_map(|import| {
            let members = import.members.iter().map(|member| format!("{}.{member}", import.module));
            members.chain([import.module.clone()]).map(|dotted| (dotted, import.line))
        });
        let is_plainly_imported = |dotted: &str| {
            let mut imports = scan.imports.iter().filter(|import| import.members.is_empty() && !import.optional);
            imports.any(|import| dotted.split('.').next() == Some(&import.module))
        };
        for (dotted, line) in
            imported.chain(scan.uses.iter().filter(|(dotted, _)| is_plainly_imported(dotted)).cloned())
        {
            let top = dotted.split('.').next().unwrap_or_default();
            for (limit, name) in stdlib::limits(&dotted) {
                if !self.local.contains(top) && module_in(self.tree, path::parent(file), top).is_none() {
                    limits.push(cite(limit, format!("the use of {name}"), line));
                }
            }
        }
        limits
    }
}
