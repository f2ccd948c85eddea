//! A matrix as its cells.

use envbuild_model::Source;

use super::aside;
use super::project::Project;
use super::run::Run;
use crate::yaml::Yaml;

/// One value from each axis.
pub type Cell = Vec<(String, Yaml)>;

pub fn cell_of(map: &Yaml) -> Cell {
    map.entries().map(|(key, value)| (key.into(), value.clone())).collect()
}

pub fn value<'c>(cell: &'c Cell, key: &str) -> Option<&'c Yaml> {
    cell.iter().rev().find(|(name, _)| name.eq_ignore_ascii_case(key)).map(|(_, value)| value)
}

/// Every combination of the axes, each of which is a list. No axes make one empty cell.
pub fn cells(project: &Project, axes: &Cell, at: &Source) -> Vec<Cell> {
    let axis =
        |(key, values): &(String, Yaml)| values.items().iter().map(|value| (key.clone(), value.clone())).collect();
    project.product(axes.iter().map(axis), at)
}

/// Whether a value has all that the pattern has.
pub fn fits(pattern: &Yaml, value: &Yaml) -> bool {
    if pattern.is_map() {
        pattern.entries().all(|(key, part)| fits(part, value.get(key)))
    } else {
        pattern.texts().map(str::trim).eq(value.texts().map(str::trim))
    }
}

/// Whether a cell has every value of the pattern.
pub fn selects(pattern: &Yaml, cell: &Cell) -> bool {
    pattern.is_map() && pattern.entries().all(|(key, part)| value(cell, key).is_some_and(|value| fits(part, value)))
}

/// Such as `test (3.9, ubuntu-latest)`.
pub fn title(job: &str, cell: &Cell) -> String {
    let values =
        cell.iter().flat_map(|(_, value)| value.texts().chain(value.entries().filter_map(|(_, part)| part.text())));
    let values: Vec<&str> = values.filter(|text| !text.is_empty() && text.len() <= 60).collect();
    if values.is_empty() { job.into() } else { format!("{job} ({})", values.join(", ")) }
}

impl Run<'_> {
    /// Sets the job aside if its cell says so, as `deps: minimal` and `nightly: true` do.
    pub fn judge_cell(&mut self, cell: &Cell) {
        for (key, value) in cell {
            match value.text() {
                Some("true") => self.set_aside(aside::by_sideline(key)),
                Some(text) if text.len() <= 60 && !text.contains("--") => self.set_aside(aside::by_variant(text)),
                Some(_) => {}
                None => self.judge_cell(&cell_of(value)),
            }
        }
    }
}
