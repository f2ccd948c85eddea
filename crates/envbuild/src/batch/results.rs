//! The output file: one line a row, one writer at a time, sound after a kill at any point.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File, TryLockError};
use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};
use std::ops::Range;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use envbuild_model::{Context, Error, Result, VERSION, check_format};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::line::{Answer, FORMAT, Line, OPENING, Stamp, Stamped};
use crate::rows::Row;

pub const ANOTHER: &str = "give `--out` another file, or remove this one to start afresh";

pub struct Results {
    pub path: PathBuf,
    /// By the key of their row.
    pub lines: HashMap<String, Line>,
    pub is_resumed: bool,
    command: String,
    /// Locked, and at its end.
    file: File,
}

/// A line, and where its text is.
pub struct Found {
    pub line: Line,
    span: Range<u64>,
}

impl Found {
    /// Its text, which ends in a newline.
    pub fn text(&self, file: &File) -> io::Result<Vec<u8>> {
        let mut text = vec![0; (self.span.end - self.span.start) as usize];
        file.read_exact_at(&mut text, self.span.start)?;
        text.truncate(text.trim_ascii_end().len());
        text.push(b'\n');
        Ok(text)
    }
}

impl Results {
    /// Keeps the first final line of each row, and drops errors, repeats and a torn end.
    pub fn open(path: &Path, command: &str, rows: &[Row]) -> Result<Self> {
        let file = claim(path)?;
        let found = scan(&file, path, ANOTHER)?;
        let is_resumed = !found.is_empty();
        let rows: HashMap<&str, &Row> = rows.iter().map(|row| (row.key.as_str(), row)).collect();
        let (mut kept, mut seen) = (Vec::new(), HashSet::new());
        for found in found.into_iter().filter(|found| found.line.is_final()) {
            let (stamp, shown) = (&found.line.batch, path.display());
            if stamp.command != command {
                let cause = format!("{shown} was written by `{}`, and this is `{command}`", stamp.command);
                return Err(Error::input(cause, format!("pass the same flags to resume, or {ANOTHER}")));
            }
            let Some(row) = rows.get(stamp.row.as_str()) else {
                let cause = format!("{shown} has a result for {}, which is not among these rows", found.line.name());
                return Err(Error::input(cause, format!("give the same rows to resume, or {ANOTHER}")));
            };
            if stamp.columns.as_deref() == row.digest() && seen.insert(&row.key) {
                kept.push(found);
            }
        }
        let file = replace(path, &file, kept.iter().map(|found| found.text(&file)))?;
        let lines = kept.into_iter().map(|found| (found.line.batch.row.clone(), found.line)).collect();
        Ok(Self { path: path.to_owned(), lines, is_resumed, command: command.to_owned(), file })
    }

    pub fn has(&self, row: &Row) -> bool {
        self.lines.contains_key(&row.key)
    }

    pub fn add(&mut self, row: &Row, answer: Answer<impl Serialize>) -> Result<&Line> {
        let doing = || format!("write {}", self.path.display());
        let columns = row.digest().map(str::to_owned);
        let batch = Stamp {
            format: FORMAT,
            envbuild: Some(VERSION.to_owned()),
            command: self.command.clone(),
            row: row.key.clone(),
            columns,
        };
        let mut text = serde_json::to_vec(&Stamped { batch, answer }).doing(doing)?;
        text.push(b'\n');
        let line = Line::parse(&text).doing(doing)?;
        let end = self.file.stream_position().doing(doing)?;
        if let Err(error) = self.file.write_all(&text) {
            // Another row may still finish, and must not be written behind half a line.
            let _ = self.file.set_len(end).and_then(|()| self.file.seek(io::SeekFrom::Start(end)));
            return Err(error).doing(doing);
        }
        Ok(self.lines.entry(row.key.clone()).or_insert(line))
    }
}

/// Opens an output, which is made if it does not exist, and locks it against other processes.
pub fn claim(path: &Path) -> Result<File> {
    let (doing, hint) = (|| format!("write {}", path.display()), "give `--out` a file that you can write");
    if path.metadata().is_ok_and(|found| !found.is_file()) {
        return Err(Error::input(format!("{} is not a plain file", path.display()), hint));
    }
    loop {
        path.parent().map_or(Ok(()), fs::create_dir_all).given(doing, hint)?;
        let file = File::options().read(true).append(true).create(true).open(path).given(doing, hint)?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => {
                let cause = format!("another envbuild is writing {}", path.display());
                return Err(Error::input(cause, "wait for it, or give each process its own `--out` and `--shard`"));
            }
            locked => locked.doing(doing)?,
        }
        // Whoever held it before may have replaced it since it was opened.
        if file.metadata().doing(doing)?.ino() == path.metadata().doing(doing)?.ino() {
            return Ok(file);
        }
    }
}

/// Puts these lines in the place of a claimed file in one step, and gives the new file, claimed.
pub fn replace(path: &Path, claimed: &File, lines: impl Iterator<Item = io::Result<Vec<u8>>>) -> Result<File> {
    let write = || -> io::Result<File> {
        let path = path.canonicalize()?;
        let draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
        let mut writer = BufWriter::new(draft.as_file());
        lines.into_iter().try_for_each(|line| writer.write_all(&line?))?;
        let file = writer.into_inner()?;
        file.set_permissions(claimed.metadata()?.permissions())?;
        file.sync_all()?;
        file.lock()?;
        Ok(draft.persist(path)?)
    };
    write().doing(|| format!("write {}", path.display()))
}

/// An output that is only to be read, and its lines.
pub fn read(path: &Path, hint: &str) -> Result<(File, Vec<Found>)> {
    let file = File::open(path).given(|| format!("read {}", path.display()), hint)?;
    scan(&file, path, hint).map(|found| (file, found))
}

/// The whole lines of an output. Anything else in the file is refused, with `hint`.
pub fn scan(file: &File, path: &Path, hint: &str) -> Result<Vec<Found>> {
    let (mut reader, mut found, mut text, mut end) = (BufReader::new(file), Vec::new(), Vec::new(), 0);
    for number in 1.. {
        text.clear();
        let span =
            end..end + reader.read_until(b'\n', &mut text).given(|| format!("read {}", path.display()), hint)? as u64;
        end = span.end;
        let parsed = Line::parse(&text);
        // A later release's line may not parse, and must not pass for a torn one.
        let peek = |_| u32::deserialize(&serde_json::from_slice::<Value>(&text)?["batch"]["format"]);
        let format = parsed.as_ref().map(|line| line.batch.format).or_else(peek);
        check_format(&path.display().to_string(), format.unwrap_or(0), FORMAT)?;
        match parsed {
            Ok(line) => found.push(Found { line, span }),
            Err(_) if text.is_empty() => break,
            Err(_) if is_torn(&text) => {}
            Err(_) => {
                let cause = format!("{} is not the output of a batch: line {number} is something else", path.display());
                return Err(Error::input(cause, hint));
            }
        }
    }
    Ok(found)
}

/// Whether this is what a kill leaves of a line: its start, and after a power cut perhaps zeros.
fn is_torn(text: &[u8]) -> bool {
    let written = text.split(|byte| *byte == 0).next().unwrap_or_default().trim_ascii_end();
    let is_blank = text.iter().all(|byte| *byte == 0 || byte.is_ascii_whitespace());
    is_blank
        || (!written.is_empty() && OPENING.starts_with(written) && !text.ends_with(b"\n"))
        || written.starts_with(OPENING)
}
