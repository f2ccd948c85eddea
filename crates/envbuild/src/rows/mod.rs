//! The rows of a data set, under SWE-bench's column names.

mod columns;
mod delimited;
mod json;
mod parquet;
pub mod table;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::path::Path;

use envbuild_model::{Date, Error, Result, key_of};

pub use self::columns::Columns;
use self::columns::{Shelf, Shelved};
use crate::flags;

const REQUIRED: [&str; 2] = ["repo", "base_commit"];
const HINT: &str = "give every row a `repo` and a `base_commit`";

pub struct Row {
    /// Names the row by what it asks for, so it holds when rows are added or put in another order.
    pub key: String,
    pub instance_id: Option<String>,
    pub repo: String,
    pub base_commit: String,
    pub version: Option<String>,
    pub as_of: Option<Date>,
    /// Why the row cannot be worked on.
    pub problem: Option<Error>,
    further: Option<Shelved>,
}

impl Row {
    /// The columns that [`read`] was asked to keep.
    pub fn columns(&self) -> Result<Columns> {
        self.further.as_ref().map_or_else(|| Ok(Columns::default()), Shelved::read)
    }

    /// Changes whenever one of [`Row::columns`] does.
    pub fn digest(&self) -> Option<&str> {
        self.further.as_ref().map(Shelved::digest)
    }

    pub fn name(&self) -> String {
        name(self.instance_id.as_deref(), &self.repo, &self.base_commit)
    }

    fn new(place: &str, columns: &Result<Columns, String>) -> Self {
        let word = |name| columns.as_ref().ok()?.word(name).map(str::to_owned);
        let as_of = word("as_of").map(|text| flags::date(&text)).transpose();
        let missing = REQUIRED.into_iter().find(|name| word(name).is_none());
        let problem = match (columns, missing, &as_of) {
            (Err(why), ..) => Some(Error::input(format!("{place} {why}"), "mend it, and run the same command again")),
            (_, Some(name), _) => Some(Error::input(format!("{place} has no `{name}`"), HINT)),
            (.., Err(why)) => Some(Error::input(format!("{place}: {why}"), "mend its `as_of`, or leave it out")),
            _ => None,
        };
        Self {
            key: String::new(),
            instance_id: word("instance_id"),
            repo: word("repo").unwrap_or_default(),
            base_commit: word("base_commit").unwrap_or_default(),
            version: word("version"),
            as_of: as_of.unwrap_or_default(),
            problem,
            further: None,
        }
    }
}

/// Every row of a file, good or bad. The `further` columns wait on disk, since patches may outgrow memory.
pub fn read(path: &Path, further: &[&str]) -> Result<Vec<Row>> {
    let mut shelf = (!further.is_empty()).then(Shelf::new).transpose()?;
    let mut rows = Vec::new();
    let mut repeats: HashMap<String, usize> = HashMap::new();
    table::each(path, &REQUIRED, &mut |place, columns| {
        let mut row = Row::new(place, &columns);
        let asked = key_of(&(&row.instance_id, &row.repo, &row.base_commit, &row.version, row.as_of));
        let repeat = repeats.entry(asked.clone()).and_modify(|count| *count += 1).or_default();
        row.key = key_of(&(asked, repeat))[..16].to_owned();
        if let (Some(shelf), Ok(columns)) = (&mut shelf, columns) {
            row.further = Some(shelf.put(&columns.only(further))?);
        }
        rows.push(row);
        Ok(())
    })?;
    match rows.first() {
        None => Err(Error::input(format!("{} has no rows", path.display()), HINT)),
        Some(Row { problem: Some(problem), .. }) if rows.iter().all(is_blank) => {
            Err(Error::input(format!("{} has no usable row: {}", path.display(), problem.cause), HINT))
        }
        Some(_) => Ok(rows),
    }
}

/// A row as a person would call it.
pub fn name(instance_id: Option<&str>, repo: &str, commit: &str) -> String {
    match instance_id {
        Some(instance_id) => instance_id.to_owned(),
        None if repo.is_empty() => "(no name)".to_owned(),
        None => format!("{}@{commit:.10}", envbuild_checkout::redact(repo)),
    }
}

fn is_blank(row: &Row) -> bool {
    row.repo.is_empty() && row.base_commit.is_empty()
}
