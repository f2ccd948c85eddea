//! The values that the expressions of a workflow see, and the cells of its matrices.

use envbuild_model::{Source, TESTBED};

use super::expression::{descend, holds, resolve, spelled_list, truth, unknown};
use crate::jobs::matrix::{self, Cell};
use crate::jobs::run::Run;
use crate::jobs::text::UNSET;
use crate::yaml::Yaml;

/// What expressions can see, and what a called workflow takes from its caller.
#[derive(Clone, Default)]
pub struct Scope {
    /// The workflow that holds the matrix.
    pub file: String,
    pub event: &'static str,
    pub matrix: Cell,
    pub inputs: Cell,
    /// The names of the calling jobs.
    pub callers: Vec<String>,
    pub aside: Option<String>,
    pub action_path: String,
}

impl Scope {
    fn lookup(&self, run: &Run, path: &[&str]) -> Yaml {
        let text = |text: &str| Yaml::new_text(text, 0);
        let within = |cell, key, rest| matrix::value(cell, key).map(|value| descend(value, rest));
        match *path {
            ["matrix", key, ref rest @ ..] => {
                within(&self.matrix, key, rest).or_else(|| within(&self.matrix, "*", &[])).unwrap_or_default()
            }
            ["inputs", key, ref rest @ ..] | ["github", "event", "inputs", key, ref rest @ ..] => {
                within(&self.inputs, key, rest).unwrap_or_default()
            }
            ["env", name] => text(&run.get(name).replace(UNSET, "")),
            ["steps", _, "outputs", _] => run.value(&path.join(".")).map_or_else(unknown, |value| text(&value)),
            ["runner", "os"] => text(run.get("RUNNER_OS")),
            ["github", "workspace"] => text(TESTBED),
            ["github", "event_name"] => text(self.event),
            ["github", "action_path"] => text(&self.action_path),
            _ => unknown(),
        }
    }

    pub fn resolve(&self, run: &Run, node: &Yaml) -> Yaml {
        resolve(node, &|path| self.lookup(run, path))
    }

    pub fn text(&self, run: &Run, node: &Yaml) -> String {
        self.resolve(run, node).text().unwrap_or_default().into()
    }

    pub fn allows(&self, run: &Run, owner: &Yaml) -> bool {
        holds(owner.get("if"), &|path| self.lookup(run, path)) != Some(false)
    }

    pub fn forgives(&self, run: &Run, owner: &Yaml) -> bool {
        truth(&self.resolve(run, owner.get("continue-on-error"))) == Some(true)
    }

    pub fn resolved(&self, run: &Run, map: &Yaml) -> Cell {
        map.entries().map(|(key, value)| (key.into(), self.resolve(run, value))).collect()
    }

    pub fn export(&self, run: &mut Run, env: &Yaml) {
        let line = env.line;
        for (name, value) in self.resolve(run, env).entries() {
            run.at.line = value.line.max(line);
            run.export(name, &self.text(run, value));
        }
    }

    /// The defaults of the declared inputs, then the values given.
    pub fn bind(&self, run: &Run, declared: &Yaml, given: &Yaml) -> Cell {
        let defaults = declared.entries().map(|(key, input)| (key.into(), self.resolve(run, input.get("default"))));
        defaults.chain(self.resolved(run, given)).collect()
    }
}

/// The product of the axes, less `exclude`, extended by `include` under GitHub's rules.
pub fn cells(run: &Run, scope: &Scope, node: &Yaml) -> Vec<Cell> {
    let node = scope.resolve(run, node);
    let mut axes = scope.resolved(run, &node);
    let [include, exclude] = ["include", "exclude"].map(|key| matrix::value(&axes, key).cloned().unwrap_or_default());
    if node.text().or(include.text()).is_some() {
        // An earlier job computes the matrix, so any key may hold anything.
        return vec![vec![("*".into(), unknown())]];
    }
    axes.retain(|(key, _)| key != "include" && key != "exclude");
    // With an unknown value, steps that exclude each other would all count.
    for (key, values) in axes.iter_mut().filter(|(_, values)| !values.is_list()) {
        if let Some(list) = spelled_list(node.get(key)) {
            *values = list;
        }
    }
    let at = Source::new(&scope.file, node.line);
    let mut cells =
        if axes.is_empty() && !include.is_null() { Vec::new() } else { matrix::cells(run.project, &axes, &at) };
    let exclude = run.project.capped(exclude.items(), &at);
    cells.retain(|cell| !exclude.iter().any(|pattern| matrix::selects(pattern, cell)));
    let combinations = cells.len();
    for extra in run.project.capped(include.items(), &at) {
        let (original, added): (Cell, Cell) =
            matrix::cell_of(extra).into_iter().partition(|(key, _)| matrix::value(&axes, key).is_some());
        let agrees = |cell: &&mut Cell| {
            original.iter().all(|(key, value)| matrix::value(cell, key).is_some_and(|own| matrix::fits(value, own)))
        };
        let extended = cells[..combinations].iter_mut().filter(agrees).map(|cell| {
            cell.retain(|(key, _)| matrix::value(&added, key).is_none());
            cell.extend(added.iter().cloned());
        });
        if extended.count() == 0 {
            cells.push(matrix::cell_of(extra));
        }
    }
    for (_, value) in cells.iter_mut().flatten() {
        *value = scope.resolve(run, value);
    }
    run.project.capped(cells, &at)
}
