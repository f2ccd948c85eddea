//! Rows with any columns, from JSON Lines, JSON or CSV.

use std::path::Path;

use envbuild_model::text::decode;
use envbuild_model::{Context, Error, Result};
use serde_json::Value;

const HINT: &str = "give JSON Lines, a JSON array, or CSV with a header";

/// Each row as an object. A file with none is an error.
pub fn read(path: &Path) -> Result<Vec<Value>> {
    let doing = || format!("read {}", path.display());
    let text = decode(&std::fs::read(path).given(doing, HINT)?);
    let rows = if text.trim_start().starts_with(['{', '[']) { json(&text).given(doing, HINT) } else { csv(&text).given(doing, HINT) }?;
    if rows.is_empty() {
        return Err(Error::input(format!("{} has no rows", path.display()), HINT));
    }
    Ok(rows)
}

/// The text in a row's column, unless there is none.
pub fn cell<'a>(row: &'a Value, column: &str) -> Option<&'a str> {
    row[column].as_str().filter(|text| !text.is_empty())
}

fn json(text: &str) -> serde_json::Result<Vec<Value>> {
    let mut rows = Vec::new();
    for document in serde_json::Deserializer::from_str(text).into_iter() {
        match document? {
            Value::Array(items) => rows.extend(items),
            row => rows.push(row),
        }
    }
    Ok(rows)
}

fn csv(text: &str) -> csv::Result<Vec<Value>> {
    let header = text.trim_start().lines().next().unwrap_or_default();
    let delimiter = [b',', b';', b'\t'].into_iter().find(|byte| header.as_bytes().contains(byte)).unwrap_or(b',');
    let mut reader = csv::ReaderBuilder::new().delimiter(delimiter).trim(csv::Trim::All).from_reader(text.as_bytes());
    let columns: Vec<_> = reader.headers()?.iter().map(str::to_lowercase).collect();
    let filled = reader.records().filter(|record| record.as_ref().map_or(true, |cells| !cells.as_slice().is_empty()));
    filled.map(|record| Ok(columns.iter().cloned().zip(&record?).collect())).collect()
}
