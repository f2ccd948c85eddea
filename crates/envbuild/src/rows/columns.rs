//! The cells of one row by name, and the file in which they wait.

use std::collections::BTreeMap;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use envbuild_model::{Context, Result, sha256};
use serde::{Deserialize, Serialize};

/// Every cell is text, as in CSV: a number keeps its digits (`3.10`), a list is JSON, and a null is absent.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Columns(BTreeMap<String, String>);

impl Columns {
    /// A cell exactly as it was written.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.0.get(&plain(name)).map(String::as_str)
    }

    /// A cell without the space around it, unless that leaves nothing.
    pub fn word(&self, name: &str) -> Option<&str> {
        self.text(name).map(str::trim).filter(|word| !word.is_empty())
    }

    /// An array of strings, or JSON for one in a string. An empty cell is an empty list.
    pub fn list(&self, name: &str) -> Result<Vec<String>> {
        let parse = |json| serde_json::from_str(json).given(|| format!("read `{name}`"), "write it as a JSON list");
        self.word(name).map_or(Ok(Vec::new()), parse)
    }

    pub(super) fn only(mut self, names: &[&str]) -> Self {
        Self(names.iter().filter_map(|name| self.0.remove_entry(&plain(name))).collect())
    }
}

impl<N: AsRef<str>> FromIterator<(N, String)> for Columns {
    fn from_iter<I: IntoIterator<Item = (N, String)>>(cells: I) -> Self {
        Self(cells.into_iter().map(|(name, text)| (plain(name.as_ref()), text)).collect())
    }
}

/// A column's name as it is compared: `Base Commit` is `base_commit`.
pub(super) fn plain(name: &str) -> String {
    name.trim().to_lowercase().replace([' ', '-'], "_")
}

/// A nameless temporary file of columns.
pub(super) struct Shelf {
    file: Arc<File>,
    end: u64,
}

pub(super) struct Shelved {
    file: Arc<File>,
    start: u64,
    length: usize,
    digest: String,
}

const DOING: fn() -> &'static str = || "keep the rows in a temporary file";

impl Shelf {
    pub fn new() -> Result<Self> {
        Ok(Self { file: Arc::new(tempfile::tempfile().doing(DOING)?), end: 0 })
    }

    pub fn put(&mut self, columns: &Columns) -> Result<Shelved> {
        let (json, start) = (serde_json::to_string(columns).doing(DOING)?, self.end);
        self.file.write_all_at(json.as_bytes(), start).doing(DOING)?;
        self.end += json.len() as u64;
        Ok(Shelved { file: self.file.clone(), start, length: json.len(), digest: sha256(&json)[..16].to_owned() })
    }
}

impl Shelved {
    pub fn read(&self) -> Result<Columns> {
        let mut json = vec![0; self.length];
        self.file.read_exact_at(&mut json, self.start).doing(DOING)?;
        serde_json::from_slice(&json).doing(DOING)
    }

    pub fn digest(&self) -> &str {
        &self.digest
    }
}
