//! The interpreters that the code rules out.
//!
//! A wrong bound excludes the interpreter that works, so only modules that are certain to be imported count.

use std::collections::BTreeSet;

use envbuild_model::evidence::Bound;
use envbuild_model::{Cited, Source};

use super::scan::Scan;
use super::syntax::Limit;
use super::{Survey, stdlib};
use crate::packaging::module_in;
use crate::path;

impl Survey<'_> {
    /// The strictest bound on each side.
    pub(super) fn bounds(&self, certain: &BTreeSet<&str>) -> Vec<Cited<Bound>> {
        let limits: Vec<_> = certain.iter().flat_map(|file| self.limits(file, &self.product[file])).collect();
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
