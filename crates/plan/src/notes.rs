//! The argument that goes with a plan, collected while it is decided.

use envbuild_model::plan::Citation;
use envbuild_model::{Cited, Source};

#[derive(Default)]
pub(crate) struct Notes {
    /// Facts that settled a decision.
    pub decisive: Vec<Citation>,
    /// Facts that only add to the picture.
    pub supporting: Vec<Citation>,
    pub conflicts: Vec<String>,
    pub warnings: Vec<Citation>,
}

impl Notes {
    pub fn cite(&mut self, at: &Source, fact: impl Into<String>) {
        self.decisive.push(citation(&at.cite(fact.into())));
    }

    pub fn mention(&mut self, at: &Source, fact: impl Into<String>) {
        self.supporting.push(citation(&at.cite(fact.into())));
    }

    pub fn warn(&mut self, at: &Source, fact: impl Into<String>) {
        self.warnings.push(citation(&at.cite(fact.into())));
    }

    pub fn conflict(&mut self, text: String) {
        self.conflicts.push(text);
    }
}

pub(crate) fn citation(fact: &Cited<String>) -> Citation {
    Citation { file: fact.at.file.clone(), line: fact.at.line, fact: fact.value.clone() }
}

/// Items with commas between them.
pub(crate) fn list<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
