//! A table in JSON Lines, JSON, CSV or parquet, one row at a time. The content tells which.

use std::fs::File;
use std::io::{BufRead, BufReader, Cursor, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use envbuild_model::{Context, Error, Result};

use super::{Columns, delimited, json, parquet};

/// How much of a text is looked at to tell its format and find its header.
const HEAD: u64 = 1 << 16;
const HINT: &str = "give a file of JSON Lines, JSON, CSV or parquet";

/// Takes a row's place, such as `line 3`, and its cells or what is wrong with it.
pub type Visit<'a> = dyn FnMut(&str, Result<Columns, String>) -> Result<()> + 'a;

/// Visits every row. The header of a CSV file is the first line that has all the `required` columns.
pub fn each(path: &Path, required: &[&str], visit: &mut Visit) -> Result<()> {
    let doing = || format!("read {}", path.display());
    let file = File::open(path).given(doing, HINT)?;
    let mut magic = [0; 4];
    let read = if file.read_exact_at(&mut magic, 0).is_ok() && &magic == b"PAR1" {
        parquet::each(file, visit)
    } else {
        let mut text = DecodeReaderBytesBuilder::new()
            .encoding(Some(encoding_rs::UTF_8))
            .bom_override(true)
            .strip_bom(true)
            .build(file);
        let mut head = Vec::new();
        text.by_ref().take(HEAD).read_to_end(&mut head).given(doing, HINT)?;
        each_of_text(&String::from_utf8_lossy(&head), BufReader::new(Cursor::new(&head).chain(text)), required, visit)
    };
    read.map_err(|error| Error { cause: format!("{}: {}", path.display(), error.cause), ..error })
}

fn each_of_text(head: &str, text: impl BufRead, required: &[&str], visit: &mut Visit) -> Result<()> {
    let mut lines = head.lines().map(str::trim).filter(|line| !line.is_empty());
    let Some(first) = lines.next() else { return Ok(()) };
    // In an indented document, the line after the first starts with a name.
    let is_indented = first.starts_with('{') && lines.next().is_some_and(|second| second.starts_with('"'));
    if first.starts_with('[') || is_indented {
        json::documents(text, visit)
    } else if let Some(header) = delimited::Header::find(head, required).filter(|_| !first.starts_with('{')) {
        delimited::each(text, &header, visit)
    } else if head.lines().any(|line| line.trim_start().starts_with('{')) {
        json::lines(text, visit)
    } else {
        let cause = format!("it is neither JSON nor parquet, and no line has the columns {}", required.join(" and "));
        Err(Error::input(cause, HINT))
    }
}

/// The error of a file that cannot be read any further.
pub(super) fn broken(why: impl std::fmt::Display) -> Error {
    Error::input(why.to_string(), "mend the file, or fetch it again")
}
