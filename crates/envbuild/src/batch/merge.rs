//! The outputs of several shards as one.

use std::collections::HashMap;
use std::io::{BufWriter, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::Instant;

use envbuild_model::{Context, Error, Result};

use super::Summary;
use super::line::Line;
use super::results::{self, Found};
use crate::rows::Row;

const HINT: &str = "give `merge` the outputs of one batch's shards";

/// Writes each row once, an answer rather than an error. What `out` holds already counts as one more shard.
///
/// With `rows`, the lines come in their order, and the summary names those that no shard has.
pub fn merge(shards: &[PathBuf], out: &Path, rows: Option<&[Row]>) -> Result<Summary> {
    let (start, doing) = (Instant::now(), || "gather the shards in a temporary file");
    let mut gathered = BufWriter::new(tempfile::tempfile().doing(doing)?);
    let mut first: Option<(&Path, String)> = None;
    let mut gather = |path, hint| {
        let (file, found) = results::read(path, hint)?;
        found.iter().try_for_each(|found| {
            let command = &found.line.batch.command;
            let (other, expected) = first.get_or_insert_with(|| (path, command.clone()));
            if command != expected {
                let (path, other) = (path.display(), other.display());
                return Err(Error::input(format!("{path} was written by `{command}`, {other} by `{expected}`"), hint));
            }
            found.text(&file).and_then(|text| gathered.write_all(&text)).doing(doing)
        })
    };
    shards.iter().try_for_each(|shard| gather(shard, HINT))?;
    let claimed = results::claim(out)?;
    gather(out, results::ANOTHER)?;
    let mut gathered = gathered.into_inner().doing(doing)?;
    gathered.rewind().doing(doing)?;

    let mut best: HashMap<String, Found> = HashMap::new();
    for found in results::scan(&gathered, out, HINT)? {
        if best.get(&found.line.batch.row).is_none_or(|known| !known.line.is_final()) {
            best.insert(found.line.batch.row.clone(), found);
        }
    }
    let missing = rows.into_iter().flatten().filter(|row| !best.contains_key(&row.key)).map(Row::name).collect();
    let mut ordered: Vec<Found> = rows.into_iter().flatten().filter_map(|row| best.remove(&row.key)).collect();
    let mut rest: Vec<Found> = best.into_values().collect();
    rest.sort_by_cached_key(|found| (found.line.name(), found.line.batch.row.clone()));
    if let Some(stray) = rest.first().filter(|_| rows.is_some()) {
        return Err(Error::input(
            format!("there is a result for {}, which is not among the rows", stray.line.name()),
            HINT,
        ));
    }
    ordered.append(&mut rest);

    results::replace(out, &claimed, ordered.iter().map(|found| found.text(&gathered)))?;
    let lines: Vec<&Line> = ordered.iter().map(|found| &found.line).collect();
    let mut summary = Summary::new(out, &lines, 0, start.elapsed());
    summary.missing = missing;
    Ok(summary)
}
