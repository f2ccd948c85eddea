//! What all jobs of one commit share: its files, each parsed once, and the limits on the work.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use envbuild_model::Source;
use envbuild_model::evidence::Evidence;

use super::shell::syntax::{self, Block};
use super::{invoke, just, make, nox, tox};
use crate::toml_file::{self, Toml};
use crate::tree::Tree;
use crate::yaml::{self, Yaml};

/// The most cells taken from one matrix or list of environments. GitHub's own limit is the same.
pub const MAX_CELLS: usize = 256;
/// How deep scripts, tasks, functions and workflows may call each other.
pub const MAX_CALL_DEPTH: usize = 16;
/// The most statements, substitutions and jobs evaluated for one commit.
const MAX_STEPS: usize = 500_000;

pub struct Project<'a> {
    pub tree: &'a Tree,
    pub evidence: &'a Evidence,
    pub tox: Memo<Option<Rc<tox::Config>>>,
    pub makefiles: Memo<Option<Rc<make::Makefile>>>,
    pub noxfiles: Memo<Option<Rc<nox::Noxfile>>>,
    pub justfile: Memo<Rc<just::Justfile>>,
    pub tasks: Memo<Rc<invoke::Tasks>>,
    pub scripts: Memo<Option<Block>>,
    commands: Memo<Block>,
    documents: Memo<Option<Yaml>>,
    tables: Memo<Option<Rc<Toml>>>,
    parser: RefCell<tree_sitter::Parser>,
    steps: Cell<usize>,
}

impl<'a> Project<'a> {
    pub fn new(tree: &'a Tree, evidence: &'a Evidence) -> Self {
        Self {
            tree,
            evidence,
            tox: Memo::default(),
            makefiles: Memo::default(),
            noxfiles: Memo::default(),
            tables: Memo::default(),
            justfile: Memo::default(),
            tasks: Memo::default(),
            scripts: Memo::default(),
            commands: Memo::default(),
            documents: Memo::default(),
            parser: syntax::parser().into(),
            steps: Cell::new(0),
        }
    }

    pub fn shell(&self, text: &str) -> Block {
        self.commands.get(text, || syntax::parse(&mut self.parser.borrow_mut(), text))
    }

    pub fn yaml(&self, path: &str) -> Option<Yaml> {
        self.documents.get(path, || yaml::read(self.tree, path))
    }

    pub fn toml(&self, path: &str) -> Option<Rc<Toml>> {
        self.tables.get(path, || toml_file::read(self.tree, path).map(Rc::new))
    }

    /// Counts work, and says whether the limit allows it.
    pub fn spend(&self, steps: usize, at: &Source) -> bool {
        let before = self.steps.replace(self.steps.get().saturating_add(steps));
        if before <= MAX_STEPS && self.steps.get() > MAX_STEPS {
            self.tree.warn(at.clone(), format!("stopped following jobs here, after {MAX_STEPS} steps"));
        }
        self.steps.get() <= MAX_STEPS
    }

    /// The first [`MAX_CELLS`] items, with a warning if there are more.
    pub fn capped<T>(&self, items: impl IntoIterator<Item = T>, at: &Source) -> Vec<T> {
        let mut items: Vec<T> = items.into_iter().take(MAX_CELLS + 1).collect();
        if items.len() > MAX_CELLS {
            items.pop();
            self.tree.warn(at.clone(), format!("only the first {MAX_CELLS} combinations are read"));
        }
        items
    }

    /// Every way to take one item from each axis, up to [`MAX_CELLS`].
    pub fn product<T: Clone>(&self, axes: impl IntoIterator<Item = Vec<T>>, at: &Source) -> Vec<Vec<T>> {
        let mut cells = vec![Vec::new()];
        for axis in axes.into_iter().filter(|axis| !axis.is_empty()).take(MAX_CELLS) {
            let longer =
                cells.iter().flat_map(|cell| axis.iter().map(|item| [cell, std::slice::from_ref(item)].concat()));
            cells = self.capped(longer, at);
        }
        cells
    }
}

/// Values that are made once for each key.
pub struct Memo<T>(RefCell<HashMap<String, T>>);

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<T: Clone> Memo<T> {
    pub fn get(&self, key: &str, make: impl FnOnce() -> T) -> T {
        if let Some(value) = self.0.borrow().get(key) {
            return value.clone();
        }
        let value = make();
        self.0.borrow_mut().insert(key.into(), value.clone());
        value
    }
}
