//! One self-contained page for builds, batches, gates and audits.
//!
//! [`Report`] sorts results into rows. The page carries the rows as data, and its script draws them.

mod page;
mod pins;
mod rows;
mod view;

use envbuild_keys::Score;
use envbuild_model::record::Record;
use envbuild_model::{Context, Error, Result, check_format};
use serde::Deserialize;
use serde_json::Value;

use crate::pins::Pinned;
use crate::rows::{Part, Rows};

/// The next step when a file is not a result.
pub const HINT: &str = "give what `batch` or `gate` wrote, or the `--json` output of a build, `audit` or `check`";

#[derive(Default)]
pub struct Report {
    files: Vec<String>,
    pinned: Pinned,
    rows: Rows,
    scores: Vec<Score>,
}

impl Report {
    /// Takes in one JSON document of `file`. Refuses one whose pins differ from those of an earlier one.
    pub fn add(&mut self, file: &str, document: &Value) -> Result<()> {
        let name = file.rsplit('/').next().unwrap_or(file);
        if self.files.last().is_none_or(|last| last != name) {
            self.files.push(name.to_owned());
        }
        for format in [&document["format"], &document["batch"]["format"]] {
            check_format(file, u32::deserialize(format).unwrap_or(0), Record::FORMAT)?;
        }
        self.pinned.admit(file, document)?;
        let doing = || format!("read a result of {file}");
        if document.get("with_spec").is_some() {
            self.scores.push(Score::deserialize(document).given(doing, HINT)?);
            return Ok(());
        }
        let checks = document.get("stand_up").and(document["rows"].as_array());
        for result in checks.map_or(std::slice::from_ref(document), Vec::as_slice) {
            let unknown = || Error::input(format!("{file} holds something that is not a result"), HINT);
            self.rows.add(rows::name(result), Part::read(result, document).ok_or_else(unknown)?.given(doing, HINT)?);
        }
        Ok(())
    }

    /// The page, and how many rows it has.
    pub fn finish(mut self) -> Result<(String, usize)> {
        let mut score = (!self.scores.is_empty()).then(|| Score::merge(self.scores)).transpose()?;
        for row in score.iter_mut().flat_map(|score| score.rows.drain(..)) {
            self.rows.add(Some(row.instance_id), Part::audit(row.audit, Some(row.spec.is_some())));
        }
        let rows = self.rows.finish();
        if rows.is_empty() {
            return Err(Error::input("there is no result to report", HINT));
        }
        Ok((page::render(&self.files, &self.pinned, score.as_ref(), &rows)?, rows.len()))
    }
}

#[cfg(test)]
mod tests;
