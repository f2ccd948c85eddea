//! The variables of a job.

use std::collections::BTreeMap;

use envbuild_model::{Cited, Source, in_testbed};

use super::knowledge::KNOWN;
use super::matrix::Cell;
use super::run::Run;
use super::text::{UNKNOWN, UNSET, bounded, is_identifier, is_resolved, is_shareable, known};
use crate::yaml::Yaml;

#[derive(Clone)]
pub struct Variable {
    pub value: String,
    pub at: Source,
    pub exported: bool,
}

impl Run<'_> {
    pub fn get(&self, name: &str) -> &str {
        match (self.variables.get(name), name) {
            (Some(variable), _) => &variable.value,
            (None, "PWD") => &self.place.cwd,
            (None, "OSTYPE") => "linux-gnu",
            (None, _) if KNOWN.ambient.has(name) => UNKNOWN,
            (None, _) => UNSET,
        }
    }

    /// The value of a variable, if it is known and not empty.
    pub fn value(&self, name: &str) -> Option<String> {
        known(self.get(name)).filter(|value| !value.is_empty())
    }

    pub fn set(&mut self, name: &str, value: &str) {
        let exported = self.variables.get(name).is_some_and(|variable| variable.exported);
        self.variables.insert(name.into(), Variable { value: bounded(value.into()), at: self.at.clone(), exported });
    }

    pub fn export(&mut self, name: &str, value: &str) {
        self.variables
            .insert(name.into(), Variable { value: bounded(value.into()), at: self.at.clone(), exported: true });
    }

    /// Exports a YAML map of the current file, whose values may refer to variables.
    pub fn export_map(&mut self, map: &Yaml) {
        for (name, value) in map.entries() {
            self.at.line = value.line;
            if let Some(text) = value.text().or(value.get("value").text()) {
                let text = self.expand_text(text);
                self.export(name, &text);
            }
        }
    }

    /// Exports the values of a matrix cell that are text.
    pub fn export_cell(&mut self, cell: &Cell) {
        for (name, value) in cell {
            self.at.line = value.line;
            self.export(name, value.text().unwrap_or(UNKNOWN));
        }
    }

    /// The variables that say something of the tests' environment.
    pub fn exported(&self) -> BTreeMap<String, Cited<String>> {
        let cite = |(name, variable): (&String, &Variable)| {
            let value = if name == "PYTHONPATH" { self.search_path(&variable.value) } else { variable.value.clone() };
            let wanted = variable.exported && is_identifier(name) && !KNOWN.private.has(name) && !self.is_helper(name);
            (wanted && !value.is_empty() && is_resolved(&value) && is_shareable(&value, &self.job))
                .then(|| (name.clone(), variable.at.cite(value)))
        };
        self.variables.iter().filter_map(cite).collect()
    }

    /// Whether a variable only serves the job's scripts: they expand it, and nothing that the tests load is likely to.
    fn is_helper(&self, name: &str) -> bool {
        let code = &self.project.evidence.code;
        let is_of_module = || {
            let Some((prefix, _)) = name.split_once('_') else { return false };
            let imported = code.imports.iter().filter_map(|import| import.value.module.split('.').next());
            imported.chain(code.local_modules.iter().map(String::as_str)).any(|top| top.eq_ignore_ascii_case(prefix))
        };
        self.expanded.contains(name) && !code.variables.contains_key(name) && !KNOWN.read.has(name) && !is_of_module()
    }

    /// The entries of a search path that lie in the checkout.
    fn search_path(&self, value: &str) -> String {
        let entries = value.split(':').filter(|entry| !entry.is_empty()).filter_map(|entry| self.place.locate(entry));
        let entries = entries.map(|dir| in_testbed(&dir));
        entries.collect::<Vec<_>>().join(":")
    }
}
